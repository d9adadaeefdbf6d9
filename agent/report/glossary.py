"""The page's own words for what a reader may not know, and its advice."""

KINDS = {
    "deviation": "not what the other signals imply, or erratic",
    "duration": "high, low or in one state for much longer than ever",
    "cycle": "starts far more often, or runs a far different share of the time",
    "pattern": "off its timetable, or against a reliable rule",
    "stuck": "a reading that normally moves has frozen",
    "silent": "its readings have stopped, or are mostly unusable",
    "limit": "past a limit that you set",
    "outage": "several streams fell silent together",
    "flood": "more alarms than may be published at once",
}

REASONS = {
    "recovered": "it went back to normal",
    "adopted": "it did not go back, but was mild and lasted, so it now counts as normal",
    "accepted": "someone declared it normal",
    "shelved": "someone put it aside for a while",
    "superseded": "it went on, but another signal's breach took its place",
    "reset": "the stream began to learn afresh",
    "removed": "the stream is no longer watched",
}

STATES = {
    "warmup": "warm-up: still learning",
    "watched": "watched",
    "alarm": "in alarm",
    "unwatched": "no readings, or no check armed",
}

WATCH = {"well": "well watched", "weakly": "weakly watched", "not yet": "not watched yet", "context": "context only"}

VIEWS = {
    "difference": "Its distance from the expected value",
    "jumps": "Its jump from reading to reading",
    "magnified": "The same, magnified at the limit",
}

MEASURES = {
    "precision": "how often THEN holds when IF does",
    "recall": "how many of the rows where THEN holds the rule covers",
    "support": "how many of all rows the rule describes",
    "f1": "precision and recall in one figure, where 1 is best",
    "lift": "how many times likelier THEN is when IF holds",
}

# For each kind: what to do if the alarm was real, and if it was not. Backticks mark what a user types.
ADVICE = {
    "deviation": (
        "check the sensor, and what it measures",
        "give a setpoint or the weather `role: context`, or else lower the stream's `sensitivity` to 0.7",
    ),
    "duration": (
        "look for what keeps it there, such as an open door or a machine that has stopped",
        "run `rulewatch accept` while it is raised, or lower the stream's `sensitivity` to 0.7",
    ),
    "cycle": (
        "look for a leak, a failing switch or a heavier load",
        "run `rulewatch accept` while it is raised, or lower the stream's `sensitivity` to 0.7",
    ),
    "pattern": (
        "check the timer, or whatever switches it",
        "run `rulewatch accept` after a change of timetable, and `rulewatch shelve` before a holiday",
    ),
    "stuck": (
        "restart or replace the sensor",
        "give a value that may stand still `role: context`, or run `rulewatch accept` while it is raised",
    ),
    "silent": ("check the device's power and reception", "give the signal a `hold` that is longer than its pauses"),
    "limit": ("see to the equipment", "move the limit in `alarm_if`, or give it a longer `for`"),
    "outage": ("check the gateway and the network", "run `rulewatch shelve` before you switch the gateway off"),
}
