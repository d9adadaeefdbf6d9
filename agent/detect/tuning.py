"""Every empirical constant of detection, with its reason."""

MINUTE_S, HOUR_S, DAY_S = 60.0, 3600.0, 86400.0

# Silence

HICCUP_S = MINUTE_S  # a long-serving sensor may lose its Wi-Fi for this long,
HICCUP_SHARE = 0.05  # but for no more than this share of its life, so that a trial on the bench answers at once
REBOOT_S = 90.0  # the grace after an offline notice: a firmware update, or a restart of Zigbee2MQTT on a Pi
BAD_READINGS = 4.0  # times its usual wait, for a sensor that still talks: failed reads come in bursts
BAD_READING_S = 10 * MINUTE_S  # the same for a sensor that has no cadence
MISSED_REPORT = 0.4  # of its wait: it has missed a report, which counts towards an outage
TOGETHER = 0.9  # of its wait: a device's topics come a moment apart, and are named in one alarm
OUTAGE_STREAMS = 3
CLOCK_SLACK_S = 75 * MINUTE_S  # how much earlier or later a habit may come; more than a change to summer time
HABIT_DAYS, HABIT_SHARE = 14, 0.25  # of like days: a machine that is often off at this hour is not expected
NIGHT_S = 4 * HOUR_S  # an absence at least this long may be a night
RECURRING_ABSENCES = 3  # within a week; two may be unrelated outages
SETTLED_S = 2 * HOUR_S  # a device that has been heard for less has not come to rest, but is being tried out
AT_REST = 0.05  # of the largest reading: standby power and a sensor's zero offset lie below it
