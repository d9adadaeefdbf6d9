import pytest

from tests.engine.rig import Rig


def fleet(**settings):
    return {"pump": {"topics": ["plant/+/data"], "warmup": 300, "fleet": {"segment": 2} | settings}}


def test_each_device_has_its_own_models_and_alarms():
    rig = Rig(fleet())
    for _ in range(100):
        rig.pump(4, "plant/a/data")
        rig.pump(4, "plant/b/data", flow=30)
    for _ in range(10):
        rig.pump(4, "plant/a/data", flow=30)
        rig.pump(4, "plant/b/data", flow=30)
    assert rig.alarms() == [("pump:a", "deviation", "raised")]
    assert rig.status("pump:b")["signals"] == ["speed", "flow", "power", "pressure"]


def test_shelving_a_whole_fleet_pushes_no_alarm_out_of_the_history():
    rig = Rig(fleet(), allow_commands=True)
    for device in range(200):
        rig.send(f"plant/{device}/data", {"flow": 1})
    rig.engine.trouble("storage", "the disk is full", rig.now)
    assert rig.ask("shelve", stream="pump")["ok"]
    assert len(rig.engine.board.shelved_until_s) > 1000
    assert rig.ask("resume", stream="pump")["ok"]
    assert [record["kind"] for record in rig.engine.history()] == ["storage"]


def test_a_name_from_the_payload_is_always_one_topic_level():
    rig = Rig({"probe": {"topics": ["all"], "fleet": {"fields": ["site", "unit"]}}})
    rig.send("all", {"site": "a/b+#%\nc", "unit": 7, "t": 1})
    assert list(rig.status()["streams"]) == ["probe:a%2Fb%2B%23%25%0Ac-7"]


def namesakes(**settings):
    return {"f": {"topics": ["t"], "fleet": {"fields": ["x", "y"]} | settings}}


def rows_by_name(rig):
    return {name: stream.rows for name, stream in rig.engine.streams.items()}


def test_ids_that_join_to_one_name_keep_their_own_streams_through_a_restart_and_an_expiry():
    rig, first, second = Rig(namesakes(expire=600)), {"x": "a-b", "y": "c", "t": 1}, {"x": "a", "y": "b-c", "t": 2}
    for payload in first, second, first, {"y": "a-b-c", "t": 3}:
        rig.send("t", payload)
    rig.restart(down_s=60)
    rig.wait(400)
    rig.send("t", second)
    assert rows_by_name(rig) == {"f:a-b-c": 2, "f:a-b-c%7E1.3": 2, "f:a-b-c%7E5": 1}
    rig.wait(400)
    rig.send("t", second)
    assert rows_by_name(rig) == {"f:a-b-c%7E1.3": 3}


@pytest.mark.parametrize("shards", [2, 3, 5])
def test_namesakes_are_watched_once_each_among_shards(shards):
    found = []
    for index in range(1, shards + 1):
        rig = Rig(namesakes(), shard={"index": index, "of": shards})
        for x, y in ("a-b", "c"), ("a", "b-c"):
            rig.send("t", {"x": x, "y": y, "t": 1})
        found += rows_by_name(rig).items()
    assert found == [("f:a-b-c", 1), ("f:a-b-c%7E1.3", 1)]


def test_a_device_from_an_older_checkpoint_keeps_its_name_whatever_hyphens_it_has():
    rig, payload = Rig(namesakes()), {"x": "hall-1", "y": "pump-2", "t": 1}
    rig.send("t", payload)
    rig.engine.streams["f:hall-1-pump-2"].id_lengths = ()
    rig.restart()
    rig.send("t", payload)
    assert rows_by_name(rig) == {"f:hall-1-pump-2": 2}


def test_where_picks_one_device_from_a_shared_topic():
    rig = Rig({"mine": {"topics": ["rtl_433/pi/events"], "where": {"id": "173"}}})
    for device, value in (173, 4.5), (9, 30.0):
        rig.send("rtl_433/pi/events", {"model": "Nexus-TH", "id": device, "temperature_C": value})
    assert rig.table() == [{"temperature_C": 4.5}]


def test_strangers_never_evict_an_established_device_but_a_regular_evicts_a_stranger():
    rig = Rig(fleet(max_devices=2))
    rig.pump(20, "plant/old/data")
    for index in range(1000):
        rig.send(f"plant/passing{index}/data", {"t": 1})
    assert list(rig.status()["streams"]) == ["pump:old", "pump:passing0"]
    assert rig.status()["counters"]["devices_over_limit"] == 999
    rig.pump(5, "plant/new/data")
    assert list(rig.status()["streams"]) == ["pump:old", "pump:new"]


def test_an_expired_device_leaves_nothing_behind():
    rig = Rig(fleet(expire=600), homeassistant=True)
    rig.pump(400, "plant/a/data")
    rig.wait(300)
    assert "rulewatch/pi1/alarms/pump:a/silent" in rig.retained()
    rig.wait(400)
    assert list(rig.retained()) == ["rulewatch/pi1/status"]
    assert rig.engine.piece_names() == ["_engine"]
    assert rig.status("pump")["waiting_for"] == "a first device on plant/+/data"


def test_time_spent_switched_off_expires_nothing():
    rig = Rig(fleet(expire=600))
    rig.pump(20, "plant/a/data")
    rig.restart(down_s=86400)
    rig.wait(10)
    assert rig.status("pump:a")["rows"] == 20


def test_shards_split_the_devices_with_none_left_out_or_shared():
    shares = []
    for index in 1, 2, 3:
        rig = Rig(fleet(), shard={"index": index, "of": 3})
        for device in range(60):
            rig.send(f"plant/{device}/data", {"t": 1})
        shares.append(list(rig.status()["streams"]))
        assert f"rulewatch/pi1-{index}/status" in rig.retained()
    assert sorted(name for share in shares for name in share) == sorted(f"pump:{device}" for device in range(60))
    assert min(map(len, shares)) >= 10


def test_a_snapshot_comes_whole_in_pages():
    rig = Rig(fleet())
    for device in range(12):
        rig.pump(200, f"plant/{device}/data")
    pages = [rig.ask("rules", recent=True)["data"]]
    while pages[-1]["next"]:
        pages.append(rig.ask("rules", recent=True, after=pages[-1]["next"])["data"])
    assert len(pages) > 1
    assert [name for page in pages for name in page["streams"]] == sorted(rig.status()["streams"])


def test_a_device_joins_with_a_live_reading_of_its_own_and_keeps_its_retained_setpoint():
    signals = {"t": {"topic": "rooms/+/state", "field": "t"}, "target": {"topic": "rooms/+/target"}}
    rig = Rig({"room": {"signals": signals, "fleet": {"segment": 2}}})
    for room in "hall", "gone":
        rig.send(f"rooms/{room}/target", 21, retain=True)
    rig.send("rooms/lamp/state", {"brightness": 80})
    rig.send("rooms/hall/state", {"t": 19})
    assert list(rig.status()["streams"]) == ["room:hall"]
    assert rig.table() == [{"t": 19, "target": 21}]


def test_the_fields_that_pick_a_device_are_not_signals():
    rig = Rig({"s": {"topics": ["t"], "where": {"hall": "a"}, "fleet": {"fields": ["press"]}}})
    rig.send("t", {"hall": "a", "press": 7, "force": 1.5})
    assert rig.table() == [{"force": 1.5}]
