import gzip
import subprocess
import sys
import zlib

import msgpack
import pytest

from agent.config import Limits, Signal, Stream
from agent.decode import Availability, Decoder, Rebirth, Unreadable
from agent.decode.sparkplug import MAX_METRICS, MAX_REBIRTHS, REBIRTH_INTERVAL_S
from tests.decode import sparkplug as spb

DATA = "spBv1.0/g/DDATA/n/d"
LEVEL = spb.payload({"alias": 1, "float": 4.1})


@pytest.fixture
def decoder():
    born = Decoder(Limits())
    born.decode("spBv1.0/g/NBIRTH/n", spb.payload({"name": "bdSeq", "type": spb.INT64, "long": 7}), 0)
    level = {"name": "level", "alias": 1, "type": spb.FLOAT, "float": 1.0, "properties": spb.unit("m")}
    (sample,) = born.decode("spBv1.0/g/DBIRTH/n/d", spb.payload(level), 0)
    assert (sample.topic, sample.units) == (DATA, {"level": "m"})
    return born


@pytest.mark.parametrize(
    ("datatype", "slot", "wire", "value"),
    [
        (spb.INT8, "int", 2**8 - 5, -5),
        (spb.INT8, "int", 2**32 - 5, -5),
        (spb.INT16, "int", 2**16 - 300, -300),
        (spb.INT32, "int", 2**31 - 1, 2**31 - 1),
        (spb.INT64, "long", 2**64 - 9, -9),
        (spb.UINT32, "int", 2**32 - 5, 2**32 - 5),
        (spb.UINT32, "long", 2**32 - 5, 2**32 - 5),
        (spb.STRING, "text", "auto", "auto"),
        (spb.FLOAT, "float", float("nan"), None),
    ],
)
def test_each_type_reads_as_its_value(decoder, datatype, slot, wire, value):
    (sample,) = decoder.decode(DATA, spb.payload({"name": "x", "type": datatype, slot: wire}), 0)
    assert sample.readings == {"x": value}


def test_template_members_are_named_after_their_instance(decoder):
    members = spb.metrics({"name": "rpm", "type": spb.INT16, "int": 2**16 - 1})
    decoder.decode("spBv1.0/g/DBIRTH/n/d", spb.payload({"name": "M1", "alias": 4, "template": members}), 0)
    change = spb.payload({"alias": 4, "template": spb.metrics({"name": "rpm", "int": 2**16 - 2})})
    assert decoder.decode(DATA, change, 0)[0].readings == {"M1/rpm": -2}


@pytest.mark.parametrize("gap", ["checkpoint", "interruption"])
def test_after_a_gap_no_alias_is_trusted_but_names_and_types_are(decoder, gap):
    decoder.decode("spBv1.0/g/DBIRTH/n/e", spb.payload({"name": "offset", "type": spb.INT8, "int": 1}), 0)
    if gap == "checkpoint":
        state, decoder = msgpack.unpackb(msgpack.packb(decoder.state())), Decoder(Limits())
        decoder.restore(state)
    else:
        decoder.sparkplug.interrupt()
    assert isinstance(decoder.decode(DATA, LEVEL, 0), Rebirth)
    (sample,) = decoder.decode("spBv1.0/g/DDATA/n/e", spb.payload({"name": "offset", "int": 255}), 0)
    assert sample.readings == {"offset": -1}
    # The node may have connected anew in the gap, so its will is not taken for an earlier connection's.
    assert decoder.decode("spBv1.0/g/NDEATH/n", spb.payload({"name": "bdSeq", "long": 8}), 0).online is False


def test_a_damaged_state_is_refused():
    with pytest.raises(ValueError, match="Expected"):
        Decoder(Limits()).restore({"births": {DATA: {"types": []}}, "quantities": {}})


@pytest.mark.parametrize("topic", ["spBv1.0/g/DBIRTH/n/d", "spBv1.0/g/NBIRTH/n"])
@pytest.mark.parametrize("payload", [b"\xff", bytes(300_000)], ids=["damaged", "oversize"])
def test_a_birth_that_cannot_be_read_voids_the_aliases(decoder, topic, payload):
    with pytest.raises(Unreadable):
        decoder.decode(topic, payload, 0)
    assert isinstance(decoder.decode(DATA, LEVEL, 0), Rebirth)


@pytest.mark.parametrize("value", [4.1, 1234567.5, 16777215.0, 123456792.0, 0.10000001, 1.0000001, 100000.016, 1e-30])
def test_a_float_keeps_all_its_digits_and_gains_none(decoder, value):
    assert decoder.decode(DATA, spb.payload({"alias": 1, "float": value}), 0)[0].readings == {"level": value}


@pytest.mark.parametrize(("algorithm", "compress"), [("DEFLATE", zlib.compress), ("GZIP", gzip.compress)])
def test_a_compressed_payload_is_read(decoder, algorithm, compress):
    assert decoder.decode(DATA, spb.compressed(compress(LEVEL), algorithm), 0)[0].readings == {"level": 4.1}


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (spb.compressed(b"other", "LZ4"), "neither DEFLATE nor GZIP"),
        (spb.compressed(zlib.compress(LEVEL)[:-5]), "cut off"),
        (spb.compressed(zlib.compress(bytes(10**7))), "payload_bytes"),
        (spb.compressed(zlib.compress(spb.compressed(zlib.compress(LEVEL)))), "not known"),
        (spb.field(4, "other") + spb.field(5, LEVEL), "not known"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_a_body_that_cannot_be_read_is_refused(decoder, payload, cause):
    with pytest.raises(Unreadable, match=cause):
        decoder.decode(DATA, payload, 0)


def test_a_metric_that_is_no_reading_is_read_if_the_config_names_it():
    decoder = Decoder(Limits(), streams=[Stream(signals={"n": Signal(topic="spBv1.0/g/NDATA/n", field="bdSeq")})])
    birth = spb.payload({"name": "bdSeq", "type": spb.INT64, "long": 7}, {"name": "Node Control/Rebirth", "bool": 0})
    assert decoder.decode("spBv1.0/g/NBIRTH/n", birth, 0)[0].readings == {"bdSeq": 7}


def test_a_new_node_birth_voids_its_devices_aliases(decoder):
    decoder.decode("spBv1.0/g/NBIRTH/n", spb.payload(), 0)
    assert isinstance(decoder.decode(DATA, LEVEL, 0), Rebirth)


def test_the_late_will_of_an_earlier_connection_is_passed_over(decoder):
    def death(session):
        return decoder.decode("spBv1.0/g/NDEATH/n", spb.payload({"name": "bdSeq", "long": session}), 0)

    assert not death(6)
    assert death(7) == Availability(False, ("spBv1.0/g/NDATA/n", "spBv1.0/g/DDATA/n/+"))
    assert decoder.decode("spBv1.0/g/DDEATH/n/d", spb.payload(), 0) == Availability(False, (DATA,))


def test_a_node_is_asked_for_its_birth_once_an_interval():
    decoder = Decoder(Limits())
    request = {"name": "Node Control/Rebirth", "time": 1780000000250, "type": spb.BOOLEAN, "bool": 1}
    sent = spb.field(1, request["time"]) + spb.metrics(request)
    assert decoder.decode(DATA, LEVEL, 0, 1780000000.25) == Rebirth("spBv1.0/g/NCMD/n", sent)
    with pytest.raises(Unreadable, match="birth is awaited"):
        decoder.decode("spBv1.0/g/DDATA/n/other", LEVEL, REBIRTH_INTERVAL_S - 1)
    assert isinstance(decoder.decode(DATA, LEVEL, REBIRTH_INTERVAL_S), Rebirth)


def test_endless_new_nodes_cause_a_bounded_number_of_requests():
    decoder = Decoder(Limits())
    for node in range(MAX_REBIRTHS):
        decoder.decode(f"spBv1.0/g/NDATA/{node}", LEVEL, 0)
    with pytest.raises(Unreadable):
        decoder.decode(DATA, LEVEL, 0)


def test_endless_births_do_not_evict_a_node_that_keeps_talking(decoder):
    birth = spb.payload(*({"name": f"m{n}", "alias": n, "type": spb.FLOAT} for n in range(100)))
    for node in range(MAX_METRICS // 100 + 20):
        decoder.decode(f"spBv1.0/flood/NBIRTH/{node}", birth, 0)
        assert decoder.decode(DATA, LEVEL, 0)[0].readings == {"level": 4.1}
    assert sum(len(birth.aliases) for birth in decoder.sparkplug.births.values()) <= MAX_METRICS


def test_protobuf_is_needed_only_for_sparkplug_and_its_absence_names_the_extra():
    script = """
import sys
sys.modules["google.protobuf"] = None
from agent.config import Limits
from agent.decode import Decoder
decoder = Decoder(Limits())
print(decoder.decode("a", b"1", 0)[0].readings)
decoder.decode("spBv1.0/g/NDATA/n", b"", 0)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "{'': 1.0}\n"
    assert "rulewatch[sparkplug]" in result.stderr.splitlines()[-1]
