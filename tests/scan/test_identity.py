from tests.scan.test_plan import message, streams_of


def test_senders_with_long_ids_are_a_fleet():
    heard = [message("t", {"device_id": 8944500102198304820 + n % 3, "level": n}) for n in range(12)]
    assert [stream.fleet.fields for stream in streams_of(heard).values()] == [("device_id",)]


def test_rooms_whose_numbers_have_leading_zeros_are_a_fleet():
    heard = [message("t", {"room": f"00{n % 3}", "level": n}) for n in range(12)]
    assert [stream.fleet.fields for stream in streams_of(heard).values()] == [("room",)]


def test_plain_json_with_model_id_and_time_is_no_passing_radio_sender():
    (stream,) = streams_of([message("t", {"time": "", "model": "VFD", "id": 7, "freq": 50, "noise": 61})]).values()
    assert {signal.field for signal in stream.signals.values()} == {"freq", "noise"}


def test_each_of_a_senml_names_units_is_drafted_by_its_unit():
    heard = [message("t", [{"n": "mast:a", "u": unit, "v": n}]) for n, unit in enumerate(["Cel", "m/s"] * 2)]
    (stream,) = streams_of(heard).values()
    assert {signal.field for signal in stream.signals.values()} == {"mast:a (Cel)", "mast:a (m/s)"}
