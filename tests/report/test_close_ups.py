"""Each kind of alarm, raised by the real engine, has a close-up whose pixels show what its text says."""

import json

import numpy as np
import pytest

from agent.cli import main
from tests.replay.plant import START_S, readings, write_csv
from tests.report.pages import Plot, live_page, raised_in, record, report_of, signal

DAY = 1440  # rows, a minute apart


def fridge(days, fault):
    """It runs for 20 minutes in 60. `fault` says whether it runs in the first minutes of its last day."""
    rng = np.random.default_rng(1)
    running = np.arange(days * DAY) % 60 < 20
    running[-DAY : -DAY + len(fault)] = fault
    return [{"power": round(value, 1)} for value in running * (90 + rng.normal(size=len(running)))]


def only_alarm(visit, report, width, kind):
    (raised,) = raised_in(report)
    assert raised["kind"] == kind
    card = visit(report, width).locator(".card.alarm")
    plot = Plot(card)
    left, right, _ = plot.mark(".breach")
    assert right - left > 0.04 and plot.mark(".raised")[0] == pytest.approx(right, abs=0.01)
    return raised, card, plot, (left, right)


def runs(line):
    """How often the line goes up from its lower half."""
    return int((np.diff((line[:, 0] < 0.5).astype(int)) == 1).sum())


def test_a_duration_shows_the_level_the_stretch_beyond_it_and_the_usual_returns(visit, tmp_path, width):
    report = report_of(tmp_path, fridge(10, [True] * 300), step_s=60)
    raised, card, plot, breach = only_alarm(visit, report, width, "duration")
    level = plot.mark(".limit")[2]
    assert float(card.locator(".limit").inner_text().split()[1]) == pytest.approx(raised["limit"], rel=0.01)
    assert (plot.line(*breach)[:, 1] < level).all() and (plot.line(0, breach[0])[:, 0] > level).any()
    assert raised["rule"] in card.locator(".rule").inner_text()


def test_a_cycle_shows_its_starts_above_those_of_an_ordinary_day(visit, tmp_path, width):
    report = report_of(tmp_path, fridge(12, np.arange(600) % 12 < 4), step_s=60)
    raised, card, plot, (left, right) = only_alarm(visit, report, width, "cycle")
    assert runs(plot.line(left, right)) == pytest.approx(raised["observed"], abs=1)
    assert runs(Plot(card.locator(".earlier-view")).line(left, right)) == pytest.approx(raised["expected"], abs=1)
    assert "7 days earlier" in card.inner_text() and "limit" in card.locator("dl").inner_text()


def test_a_missed_run_is_shown_above_the_same_hours_a_week_earlier(visit, tmp_path, width):
    minutes = np.arange(22 * DAY)
    running = (minutes % DAY >= 300) & (minutes % DAY < 600) & (minutes // DAY != 21)
    report = report_of(tmp_path, [{"pump": "on" if on else "off"} for on in running[::5]], step_s=300)
    _, card, plot, (left, right) = only_alarm(visit, report, width, "pattern")
    late = (left + right) / 2, right
    assert plot.line(*late).min() > Plot(card.locator(".earlier-view")).line(*late).max() + 0.2


def room(spoil):
    values = np.round(20 + np.random.default_rng(1).normal(size=1000), 2).tolist()
    return [{"inside": spoil if 800 <= row < 900 else value, "count": row % 7} for row, value in enumerate(values)]


def test_a_stuck_signal_is_flat_after_it_has_moved(visit, tmp_path, width):
    _, _, plot, (left, right) = only_alarm(visit, report_of(tmp_path, room(20.5), step_s=60), width, "stuck")
    assert np.ptp(plot.line(left, right)) < 0.03 and np.ptp(plot.line(0, left)) > 0.5


def test_a_silence_is_a_gap_in_the_line(visit, tmp_path, width):
    _, _, plot, (left, _) = only_alarm(visit, report_of(tmp_path, room(None), step_s=60), width, "silent")
    assert np.isnan(plot.line(left, 1)).all() and not np.isnan(plot.line(0, left)).any()
    assert "no reading" in plot.readout.inner_text()


def test_a_deviation_shows_the_reading_beyond_the_limit_and_what_was_expected(visit, pump, width):
    raised, card, plot, _ = only_alarm(visit, pump, width, "deviation")
    assert float(plot.reading().split()[0]) == pytest.approx(raised["observed"])
    assert float(plot.readout.inner_text().split("expected ")[1].split()[0]) == pytest.approx(
        raised["expected"], abs=0.01
    )
    assert plot.mark(".dot")[2] > plot.mark(".limit")[2]
    difference = float(Plot(card.locator(".difference-view")).reading())
    assert difference == pytest.approx(raised["observed"] - raised["expected"], abs=0.01)


def test_added_noise_is_shown_as_jumps_against_their_limit(visit, tmp_path):
    values = [50 + (minute % 2) * (4 if minute >= 79 else 0.1) for minute in range(100)]
    alarm = record("deviation", "flow", 80, 90, observed=4, expected=0.1, limit=2)
    card = visit(live_page(tmp_path, {"flow": values}, [alarm])).locator(".card.alarm")
    jumps = Plot(card.locator(".jumps-view"))
    assert jumps.line(*jumps.mark(".breach")[:2]).max() < jumps.mark(".limit")[2]
    assert card.locator("dt").first.inner_text() == "jumps by" and not card.locator(".suspect-view .limit").count()


def test_a_users_limit_is_drawn_and_an_ongoing_record_gives_the_worst_but_no_second_alarm(visit, tmp_path, width):
    first = record("limit", "freezer", 60, 80, observed=-9.0, limit=-12.0)
    later = first | record("limit", "freezer", 60, 95, event="ongoing", observed=-9.0, limit=-12.0, worst=-4.5)
    page = visit(live_page(tmp_path, {"freezer": [-18.0] * 60 + [-9.0] * 40}, [first, later]), width)
    plot = Plot(page.locator(".card.alarm"))
    assert plot.line(*plot.mark(".breach")[:2]).max() < plot.mark(".limit")[2] < plot.line(0, 0.3).min()
    assert page.locator(".alarm dl").inner_text().split() == ["read", "-9", "limit", "-12", "worst", "-4.5"]
    assert (
        page.locator(".tiles b").first.inner_text() == "1" and "1 still raised" in page.locator(".tiles").inner_text()
    )


@pytest.mark.parametrize("role", ["watched", "limits"])
@pytest.mark.parametrize("as_capture", [False, True])
def test_a_limit_of_ones_own_has_a_close_up_also_on_a_signal_outside_the_models(visit, tmp_path, role, as_capture):
    rows = [{"heat": 20 + minute % 3, "battery": 100 - minute // 2} for minute in range(190)]
    battery = {"topic": "room", "field": "battery", "role": role, "alarm_if": [{"below": 20, "for": "15m"}]}
    signals = {"battery": battery, "heat": {"topic": "room", "field": "heat"}}
    (tmp_path / "a.yaml").write_text(json.dumps({"id": "pi", "streams": {"room": {"signals": signals}}}))
    source = write_csv(tmp_path / "a.csv", rows, 60)
    if as_capture:
        lines = ({"tst": START_S + 60 * index, "topic": "room", "payload": row} for index, row in enumerate(rows))
        source.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    assert main(["replay", str(source), f"--config={tmp_path}/a.yaml", f"--report={tmp_path}/a.html"]) == 0
    card = visit(tmp_path / "a.html").locator(".card.alarm")
    plot = Plot(card)
    left, right, _ = plot.mark(".breach")
    assert plot.line(0, left).max() < plot.mark(".limit")[2] + 0.02 < plot.line(left, right).min()
    assert plot.reading() == "12" and int(card.locator("dd").last.inner_text()) < 12  # the worst came later


def test_a_breach_that_came_and_went_within_a_period_is_shown(visit, tmp_path):
    heat = {"topic": "room", "field": "heat", "alarm_if": [{"above": 25}]}
    config = {"id": "pi", "streams": {"room": {"period": "1m", "signals": {"heat": heat}}}}
    (tmp_path / "a.yaml").write_text(json.dumps(config))
    source = write_csv(tmp_path / "a.csv", [{"heat": 26 if row == 302 else 24 * (row > 9)} for row in range(400)])
    assert main(["replay", str(source), f"--config={tmp_path}/a.yaml", f"--report={tmp_path}/a.html"]) == 0
    plot = Plot(visit(tmp_path / "a.html").locator(".card.alarm"))
    assert plot.reading() == "26" and np.nanmin(plot.line()) < plot.mark(".limit")[2]


def test_a_breach_that_is_slight_beside_the_signals_range_is_magnified(visit, tmp_path):
    alarm = record("duration", "flow", 60, 80, observed=42.0, expected=800.0, limit=50.0)
    page = visit(live_page(tmp_path, {"flow": [800.0] * 60 + [42.0] * 40}, [alarm]))
    plot = Plot(page.locator(".magnified-view"))
    assert plot.line(*plot.mark(".breach")[:2]).min() > plot.mark(".limit")[2] + 0.1


def test_what_follows_the_raising_does_not_flatten_the_breach(visit, tmp_path):
    alarm = record("duration", "level", 60, 80, observed=2.0, expected=1.0, limit=1.5)
    plot = Plot(
        visit(live_page(tmp_path, {"level": [1.0] * 60 + [2.0] * 25 + [500.0] * 40}, [alarm])).locator(".alarm.card")
    )
    assert plot.line(*plot.mark(".breach")[:2]).max() < plot.mark(".limit")[2] - 0.2
    assert plot.box.locator(".off-scale span").inner_text() == "500"


def test_a_share_of_the_time_is_shown_by_the_means_of_both_days(visit, tmp_path):
    values = [100.0 * (minute % 4 < (3 if minute >= 2 * DAY else 1)) for minute in range(3 * DAY)]
    alarm = record("cycle", "power", 2 * DAY, 2 * DAY + 360, observed=0.75, expected=0.25, limit=0.6)
    card = visit(live_page(tmp_path, {"power": values}, [alarm])).locator(".card.alarm")
    Plot(card.locator(".earlier-view"))
    assert [float(text.split()[1]) for text in card.locator(".mean").all_inner_texts()] == pytest.approx(
        [75, 25], abs=1
    )
    assert card.locator("dd").all_inner_texts() == ["75%", "25%", "60%"]


def test_an_alarm_during_a_long_one_has_its_own_rows_however_long_the_history(visit, tmp_path):
    rows = [row | {"level": 5.0 + index % 9} for index, row in enumerate(readings(30_000, range(3000, 30_000)))]
    for row in rows[20_000:20_100]:
        row["level"] = None
    page = visit(report_of(tmp_path, rows, "--warmup", "800", step_s=1))
    plot = Plot(page.locator(".card.alarm", has_text="silent"))
    for row in range(19_999, 19_981, -1):
        plot.box.press("ArrowLeft")
        assert plot.reading() == f"{5 + row % 9}"
    assert plot.mark(".in-alarm")[0] > 0.5


def test_every_signal_that_an_alarm_names_shows_it_from_when_it_joined(visit, tmp_path, width):
    first = record("duration", "door", 20, 30, signals=["door", "light"], observed="open")
    later = first | record("duration", "door", 20, 80, event="updated", signals=["door", "light", "warmth"])
    signals = {"idle": [1.0] * 101, "warmth": [4.0] * 101, "light": [1.0] * 101, "door": ["shut"] * 20 + ["open"] * 81}
    page = visit(live_page(tmp_path, signals, [first, later]), width)
    for name, start in ("door", 0.3), ("light", 0.3), ("warmth", 0.8):
        assert "1 alarm" in signal(page, name).inner_text()
        assert Plot(signal(page, name)).mark(".in-alarm")[:2] == pytest.approx((start, 1), abs=0.01)
    assert not Plot(signal(page, "idle")).box.locator(".in-alarm").count()
    page.locator(".joined a").click()
    assert Plot(signal(page, "warmth")).box.locator(".raised").inner_text() == "joined"


def test_an_outage_shows_the_gap_in_the_streams_that_it_names(visit, tmp_path, width):
    config = {"id": "pi", "streams": {"room": {"topics": ["rooms/+"], "fleet": {"segment": 2}}}}
    (tmp_path / "a.yaml").write_text(json.dumps(config))
    lines = (
        {"tst": START_S + 10 * step, "topic": f"rooms/{room}", "payload": {"heat": 20 + step % 3}}
        for step in (*range(100), *range(200, 220))
        for room in range(4)
    )
    (tmp_path / "a.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    assert main(["replay", f"{tmp_path}/a.jsonl", f"--config={tmp_path}/a.yaml", f"--report={tmp_path}/a.html"]) == 0
    page = visit(tmp_path / "a.html", width)
    plot = Plot(page.locator(".card.alarm"))
    left = plot.mark(".breach")[0]
    assert np.isnan(plot.line(left + 0.03, 1)).all() and not np.isnan(plot.line(0, left)).any()
    assert page.locator(".index .level").all_inner_texts() == ["1 alarm"] * 4


def test_a_close_up_or_a_chart_that_cannot_be_drawn_says_so(visit, tmp_path):
    listed = [{"name": "flow", "unit": "", "type": "numeric"}, {"name": "valve", "unit": "", "type": "categorical"}]
    alarm = record("stuck", "flow", -500, -400, observed=1.0)
    page = visit(live_page(tmp_path, {"flow": [1.0, 2.0] * 20}, [alarm], signals=listed))
    assert "not kept" in page.locator(".alarm .lack").inner_text()
    assert "no chart" in signal(page, "valve").locator(".lack").inner_text()
