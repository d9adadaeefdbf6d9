import random
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest

from agent.errors import UsageError
from agent.replay.table import Options, open_table
from agent.replay.table.signals import as_readings
from tests.replay.test_exports import EXPORTS


def at(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


A, B, C = "2024-01-13 10:00", "2024-01-13 10:01", "2024-01-13 10:02"
PLAIN = f"time,temp,valve\n{A},21.5,open\n{B},-3.25,shut\n{C},1200,open\n"
BODY = PLAIN.partition("\n")[2]
SAVED_AS = {
    "plain": PLAIN,
    "byte order mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "tabs": PLAIN.replace(",", "\t"),
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "points between thousands": PLAIN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "commas between thousands": PLAIN.replace("1200", '"1,200"'),
    "quoted decimal commas": PLAIN.replace("21.5", '"21,5"').replace("-3.25", '"−3,25"'),
    "units in the cells": PLAIN.replace(",open", " °C,open").replace(",shut", " °C,shut"),
    "spaces around cells": PLAIN.replace(",", " , "),
    "title rows": f"sep=,\nBoiler room,,\nExported,{A},\n,,\n{PLAIN}",
    "comments": f"# a logger\n{PLAIN}# the end\n",
    "a row of units": f"time,temp,valve\nUTC,°C,-\n{BODY}",
    "empty rows and columns": PLAIN.replace("\n", ",,\n\n,,,,\n"),
    "a repeated header": PLAIN.replace(B, f"time,temp,valve\n{B}"),
    "a footer": f"{PLAIN}Total,1218.25,\n",
    "pandas' index": f",time,temp,valve\n0,{A},21.5,open\n1,{B},-3.25,shut\n2,{C},1200,open\n",
    "pandas' time index": f",temp,valve\n{BODY}",
    "R's row names": f'"time","temp","valve"\n"7","{A}",21.5,open\n"8","{B}",-3.25,shut\n"9","{C}",1200,open\n',
    "split date and time": f"Date,Time,temp,valve\n{BODY.replace(' ', ',')}",
    "dotted times": "Date;Time;temp;valve\n13/01/2024;10.00.00;21,5;open\n13/01/2024;10.01.00;-3,25;shut\n"
    "13/01/2024;10.02.00;1200;open\n",
    "date in parts": "year,month,day,hour,minute,temp,valve\n" + BODY.replace("-01-13 10:", ",1,13,10,"),
    "time last": f"temp,valve,when\n21.5,open,{A}\n-3.25,shut,{B}\n1200,open,{C}",
    "newest first": f"time,temp,valve\n{C},1200,open\n{B},-3.25,shut\n{A},21.5,open\n",
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    table = read(text)
    assert table.names == ["temp", "valve"]
    assert table.rows == [(21.5, "open"), (-3.25, "shut"), (1200.0, "open")]
    assert table.times == [at(2024, 1, 13, 10, minute) for minute in range(3)]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-13T17:05:00Z",
        "2024-01-13T18:05:00.000+01:00",
        "2024-01-13 12:05:00 -0500 EST",
        "2024-01-13 17:05:00 UTC",
        "2024/1/13 17:05",
        "13/01/2024 17:05:00",
        "13.01.2024, 17:05",
        "1/13/2024 5:05 PM",
        "13-Jan-2024 17:05",
        "Jan 13, 2024 5:05:00 pm",
        "Sat, 13 Jan 2024 17:05:00 GMT",
        "Sat Jan 13 17:05:00 2024",
        "Sat Jan 13 2024 18:05:00 GMT+0100 (Central European Standard Time)",
        "20240113T170500Z",
        "20240113170500",
        "1705165500",
        "1705165500000",
        "1705165500000000000",
    ],
)
def test_a_time_reads_the_same_however_it_is_spelled(read, cell):
    assert read(f"time\tx\n{cell}\t1\n").times == [at(2024, 1, 13, 17, 5)]


def test_a_spreadsheets_day_numbers_are_dates(read):
    assert read("Date,x\n45304.25,1\n45304.5,2\n").times == [at(2024, 1, 13, 6), at(2024, 1, 13, 12)]


def test_day_and_month_are_told_apart_by_a_row_far_down(read):
    start = datetime(2014, 1, 6)
    table = read("t,x\n" + "".join(f"{start + timedelta(minutes=i):%d/%m/%y %H:%M},1\n" for i in range(11_000)))
    assert table.times[::10_999] == [at(2014, 1, 6), at(2014, 1, 6) + 60 * 10_999]


def test_a_two_digit_year_is_the_part_that_stays(read):
    assert read("d,x\n24-01-06,1\n24-01-07,2\n").times[0] == at(2024, 1, 6)
    assert read("d,x\n24-01-06,1\n25-01-06,2\n").times[0] == at(2006, 1, 24)
    assert read("d,x\n24/01/06 10,1\n24/01/06 11,2\n").times[0] == at(2006, 1, 24, 10)


def test_dates_that_read_both_ways_are_refused_with_the_option_that_settles_them(read):
    text = "time,x\n01/02/2024 10:00,1\n02/02/2024 10:00,2\n"
    with pytest.raises(UsageError, match=r"line 2: day and month .* --date-order"):
        read(text)
    assert read(text, date_order="dmy").times[0] == at(2024, 2, 1, 10)
    assert read(text, date_order="mdy").times[0] == at(2024, 1, 2, 10)


def test_local_times_run_on_when_summer_time_ends(read):
    clocks = "01:30", "02:00", "02:30", "02:00", "02:30", "03:00"
    table = read("time,x\n" + "".join(f"2024-10-27 {clock},1\n" for clock in clocks), timezone="Europe/Berlin")
    assert table.times == [at(2024, 10, 26, 23, 30) + 1800 * step for step in range(6)]


def test_numbers_that_read_both_ways_are_refused_with_the_option_that_settles_them(read):
    text = 'n,power\n1,900\n2,"1,250"\n'
    with pytest.raises(UsageError, match=r"line 3: .*'1,250'.*--decimal-mark"):
        read(text)
    assert read(text, decimal=".").rows[1][1] == 1250
    assert read(text, decimal=",").rows[1][1] == 1.25


def test_missing_marks_and_stray_text_are_missing_values(read):
    cells = ["NA", "", "nan", "inf", "-200", "err", *"1234567"]
    table = read("x,y\n" + "".join(f"{cell},0\n" for cell in cells), missing=("-200",))
    assert [x for x, _ in table.rows] == [*[None] * 6, *range(1, 8)]
    assert any("1 of its cells" in note and "'err'" in note for note in table.notes())


def test_categories_are_kept_as_written(read):
    table = read("door,children\n" + "ON,1\nOff,2\nnone,3\nTrue,more\n" * 20)
    assert table.rows[:4] == [("ON", "1"), ("Off", "2"), ("none", "3"), ("True", "more")]


def test_a_column_is_typed_by_its_first_values_however_late_they_come(read):
    table = read("x,late,never\n" + "1,,\n" * 5000 + "1,2.5,\n" * 20)
    assert (table.names, table.rows[-1]) == (["x", "late"], (1.0, 2.5))
    assert "left out 'never': no values" in table.notes()


def test_an_ignored_time_column_is_not_read(read):
    assert not read("date,x\n01/02/2024,1\n", ignore=("date",)).timed


def test_a_slow_sensors_empty_cells_do_not_end_its_value(read):
    table = read("fast,slow\n" + "1,5\n1,\n1,\n" * 20 + ",\n,5\n")
    readings = list(as_readings(table.names, table.fields, table.rows))
    assert (readings[1], readings[-1]) == ({"fast": 1}, {"fast": None, "slow": 5})


def test_columns_that_only_sound_like_times_are_signals(read):
    table = read("T,Time,uptime\n20.1,15,1\n20.2,15,2\n20.3,15,3\n20.4,25,4\n")
    assert (table.names, table.timed, table.times) == (["T", "Time", "uptime"], False, [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("text", "names", "first"),
    [
        ("1.5,2\n2.5,3\n", ["column 1", "column 2"], (1.5, 2)),
        ("  1.5   2e1\n  2.5   3e1\n", ["column 1", "column 2"], (1.5, 20)),
        ("temp\n21,5\n21,7\n", ["temp"], (21.5,)),
        ("temp\n21.5\n21.7\n", ["temp"], (21.5,)),
        ("x,x\n1,2\n3,4\n", ["x", "x (column 2)"], (1, 2)),
        ("time,1,2\n2024-01-01,5,6\n2024-01-02,7,8\n", ["1", "2"], (5, 6)),
        ("a,b\nred,up\nblue,down\n", ["a", "b"], ("red", "up")),
        ("a,b\nNA,NA\n1,2\n3,4\n", ["a", "b"], (None, None)),
        (f"t,a,b\n{A},1,2\nRestart,by,user\n{B},3,4\n{C},5,6\n{C},7,8\n", ["a", "b"], (1, 2)),
        ("a,b,c\n1,2,3\n4,5,6\n7,8\n", ["a", "b", "c"], (1, 2, 3)),
    ],
)
def test_odd_headers(read, text, names, first):
    table = read(text)
    assert (table.names, table.rows[0]) == (names, first)


def test_damaged_lines_are_skipped_and_named(read):
    table = read(f"time,x\n{A},1\n{A},1,2024,7\n{B},2\ngarbage,3\n{C},4\n{C},5\n{C},6\n")
    assert table.rows == [(1,), (2,), (4,), (5,), (6,)]
    assert [note.partition(":")[0] for note in table.notes()] == ["line 3", "line 5"]


def test_ignore_takes_names_patterns_and_lists(read):
    assert read("a,b [V],c1,c2,d,e\n1,2,3,4,5,6\n", ignore=("b [V]", "c*", "d,e")).names == ["a"]
    with pytest.raises(UsageError, match="did you mean 'valve'"):
        read(PLAIN, ignore=("valv",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("time,x\n", "no rows below"),
        ("temp °C\n1\n".encode("cp1252"), "--encoding"),
        ("temp\n1\n".encode("utf-16"), "--encoding"),
        ("a,b\n" + "1,2\n" * 300 + '3,"4\n5,6\n7,8\n', "line 302: a quote opens"),
        ("a,b\n" + "1" * 2_000_000, "a line of over"),
    ],
    ids=range(6),
)
def test_an_unreadable_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(text)


def test_another_encoding_can_be_named(read):
    assert read("temp °C\n1\n".encode("utf-16"), encoding="utf-16").names == ["temp °C"]


HOME = """entity_id,state,last_changed
sensor.temp,20.5,2024-01-13T10:00:10.000Z
sensor.temp,21,2024-01-13T10:01:10.000Z
sensor.temp,unavailable,2024-01-13T10:02:10.000Z
sensor.temp,22,2024-01-13T10:03:10.000Z
sensor.temp,23,2024-01-13T18:00:10.000Z
switch.pump,off,2024-01-13T10:00:20.000Z
switch.pump,on,2024-01-13T10:02:30.000Z
"""


def test_home_assistant_history_is_joined_by_time_and_states_hold(read):
    table = read(HOME)
    assert table.names == ["sensor.temp", "switch.pump"]
    assert table.rows == [(20.5, "off"), (21, "off"), (None, "on"), (22, "on"), (23, "on")]
    assert table.times == [*(at(2024, 1, 13, 10, minute) for minute in range(1, 5)), at(2024, 1, 13, 18, 1)]
    assert read(HOME, period_s=3600, ignore=("switch.*",)).rows == [(22,), (23,)]


FORMS = {
    "wide": ("time,x", "{},2.5"),
    "long": ("last_changed,state,entity_id", "{},2.5,a"),
    "JSON lines": ("", '{{"time": {}, "x": 2.5}}'),
}


@pytest.mark.parametrize(("header", "line"), FORMS.values(), ids=FORMS)
def test_memory_does_not_grow_with_the_file(tmp_path, header, line):
    def peak(rows):
        path = tmp_path / "history.csv"
        path.write_text("\n".join([header, *(line.format(1_700_000_000 + row) for row in range(rows))]))
        tracemalloc.start()
        table = open_table(path, Options())
        assert sum(len(batch.rows) for batch in table.batches(table.fields)) == rows
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(30_000) < 1.3 * peak(7_000)


def test_mangled_files_are_read_or_refused_but_never_crash(read):
    rng, outcomes = random.Random(1), set()
    texts = [*SAVED_AS.values(), HOME, *(path.read_text() for path in sorted(EXPORTS.iterdir()))]
    for _ in range(600):
        text = list(rng.choice(texts))
        for _ in range(rng.randint(1, 8)):
            where = rng.randrange(len(text))
            text[where : where + rng.randint(0, 3)] = rng.choice([*',;"\n .-:/09eTZ+²#\0', "Jan", "9" * 30, "1e999"])
        try:
            table = read("".join(text))
            assert all(0 <= time < 1e10 for time in table.times)
            outcomes.add("read")
        except UsageError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    "text",
    [
        "meter,Nov 2023,Dec 2023,Jan 2024,Total\ngas,1,2,3,6\n",
        "meter,Jan-24,Dec-23,Nov-23\ngas,3,2,1\n",
        "meter,2023-11,2023-12,2024-01\ngas,1,2,3\n",
        "Verbrauch 2023\nSensor;November;Dezember;Januar\ngas;1;2;3\n",
        "Year,meter,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec\n2023,gas,,,,,,,,,,,1,2\n2024,gas,3,,,,,,,,,,,\n",
    ],
)
def test_months_across_the_header_are_times(read, text):
    table = read(text)
    assert (table.names, table.rows) == (["gas"], [(1,), (2,), (3,)])
    assert table.times == [at(2023, 11, 1), at(2023, 12, 1), at(2024, 1, 1)]


def test_months_need_a_year_and_other_words_are_no_months(read):
    with pytest.raises(UsageError, match=r"no year.*--wide"):
        read("meter,Jan,Feb,Mar\ngas,1,2,3\n")
    assert read("meter,Jan,Feb,Mar\ngas,1,2,3\n", wide=True).names == ["meter", "Jan", "Feb", "Mar"]
    assert read("marker,setpoint,output\n1,2,3\n").names == ["marker", "setpoint", "output"]


@pytest.mark.parametrize("names", [("P1", "P2"), ("1", "2", "3"), ("east", "west")])
def test_like_sensors_that_take_turns_under_one_time_are_not_mixed(read, names):
    rng = random.Random(1)
    rows = (f"2024-01-13 10:{n // 9:02},{names[n % len(names)]},{rng.gauss(20, 1):.2f}\n" for n in range(90))
    text = "time,pump,flow\n" + "".join(rows)
    with pytest.raises(UsageError, match=r"'pump' takes turns.*--name.*--wide"):
        read(text)
    assert read(text, names=["pump"]).names == [f"{name}/flow" for name in names]
    assert read(text, wide=True).names == ["pump", "flow"]


def test_json_lines_may_be_long(read):
    fields = ",".join(f'"a_rather_long_name_of_field_{n}":{n}.5' for n in range(2000))
    table = read("".join(f'{{"time":"{time}",{fields}}}\n' for time in (A, B, C)))
    assert (len(table.names), len(table.rows)) == (2000, 3)


def test_a_long_table_with_many_sensors_is_read_whole(read):
    table = read("time,name,value\n" + "".join(f"{1700000000 + n // 600},s{n % 600:03},{n}\n" for n in range(12_000)))
    assert table.rows == [tuple(range(start, start + 600)) for start in range(0, 12_000, 600)]
