"""What a field's name says about it."""

import re
from functools import lru_cache

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[-\s]")
_LEVEL_BREAK = re.compile(r"[./]")

_IDENTITY = re.compile(
    r"(.*_)?(id|ids|uuid|guid|eui|imei|imsi|iccid|mac|serial|serial_?(no|number)|addr|address|ip|b?ssid|ss_id|hostname)"
    r"|(device|dev|sensor|node|client|chip|msg|message)(id|eui)|(device_|friendly_|host_)?name|device|host|sn|model"
)
_BOOKKEEPING = re.compile(
    # link quality
    r"(.*_)?(rssi|snr|lqi|link_?quality|signal_(strength|quality|level))(_.*)?|wifi(_.*)?|rsrp|rsrq"
    # clocks
    r"|(.*_)?(uptime|timestamp)(_?(s|sec|seconds|ms|utc))?|time|date|date_?time|epoch|millis|(.*_)?ts|unix_?time"
    r"|(received|created|updated|sent|measured)_at|last_?(seen|changed|updated?|reported|reset|boot|active)"
    r"|total_start_time"
    # message counts and envelopes
    r"|seq|sequence|seq_(no|num)|f_?cnt|f_?port|(msg|message|mqtt|boot|packet)_count|src|dst|method|source|mic|crc"
    r"|checksum|channel|log"
    r"|(.*_)?[rt]x_(re_)?(requests?|success|fail|errors?|bytes|packets)(_.*)?|(commands|messages)_(dropped_)?[rt]x"
    # what Domoticz and historians say about a value
    r"|idx|hwid|dtype|stype|(switch|data)_?type|description"
    # firmware
    r"|(.*_)?(version|firmware)|(fw|hw|sw|bootloader)_?(build|version|part).*|fw|ver"
    r"|(free_)?heap(_.*)?|free_?(mem|ram)|load_avg|sleep_mode|(restart|reset)_reason"
    r"|update_available|(temp|pressure|speed)_unit|unit|units|unit_of_measurement|device_class|state_class|icon"
)
# Everything below these is bookkeeping. Lists of past samples are not the present value of anything.
_BRANCH = re.compile(
    r"(^|\.)(wifi|wifi_sta|update|sys|berry|_system|properties|rx_metadata|rx_info|by_minute|(history|events)\.\d+)\."
)


def snake_case(field: str) -> str:
    """A field path in one spelling: `ENERGY.TotalStartTime` is `energy.total_start_time`."""
    return _LEVEL_BREAK.sub(".", _WORD_BREAK.sub("_", field)).lower()


def leaf_name(field: str) -> str:
    return snake_case(field).rpartition(".")[2]


@lru_cache(maxsize=2048)
def is_identity(field: str) -> bool:
    return bool(_IDENTITY.fullmatch(leaf_name(field)))


@lru_cache(maxsize=2048)
def is_bookkeeping(field: str) -> bool:
    """Link quality, uptime, ids, timestamps and versions: they describe the device, not what it measures."""
    return is_identity(field) or bool(_BOOKKEEPING.fullmatch(leaf_name(field)) or _BRANCH.search(snake_case(field)))
