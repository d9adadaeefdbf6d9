from agent.replay.episodes import MAX_EPISODES, Episodes
from agent.text import iso


def record(name, event, time=0, signals=("a",)):
    state = "cleared" if event == "cleared" else "raised"
    return {"id": name, "stream": "s", "event": event, "state": state, "time": iso(time), "signals": list(signals)}


def test_ongoing_records_are_no_new_alarms_and_only_the_latest_is_kept():
    episodes = Episodes([record("1", "raised"), *(record("1", "ongoing", time) for time in range(1, 500))])
    assert episodes.counts.total() == 1
    assert episodes.records("s") == [record("1", "raised"), record("1", "ongoing", 499)]


def test_an_episode_remembers_when_each_signal_joined():
    records = [record("1", "raised"), record("1", "updated", 5, "ab"), record("1", "ongoing", 7, "ab")]
    (episode,) = Episodes(Episodes([*records, record("1", "cleared", 9, "ab")]).records("s"))
    assert episode.named_s == {"a": 0, "b": 5} and episode.cleared_s == 9


def test_a_long_alarm_outlasts_many_brief_ones():
    brief = [record(str(index), event) for index in range(2 * MAX_EPISODES) for event in ("raised", "cleared")]
    episodes = list(Episodes([record("long", "raised"), *brief]))
    assert len(episodes) == MAX_EPISODES and episodes[0].first["id"] == "long"


def test_an_alarm_that_was_dropped_does_not_come_back_with_its_next_record():
    episodes = Episodes(
        [*(record(f"n{index}", "raised") for index in range(MAX_EPISODES + 1)), record("n0", "ongoing")]
    )
    assert {episode.first["event"] for episode in episodes} == {"raised"} and episodes.counts["s"] == MAX_EPISODES + 1
