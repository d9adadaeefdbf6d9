"""Every empirical constant of detection, with its reason. docs/detection.md says which data they were chosen on."""

MINUTE_S, HOUR_S, DAY_S = 60.0, 3600.0, 86400.0
WEEK_S = 7 * DAY_S

# Limits

FEW_ERAS = 8.0  # a margin is doubled at this many eras, as so few have shown little of the tail
NEIGHBOURS = 1  # eras on either side of the largest that may hold the same fault
LONGEST_ERA_S = 2 * DAY_S  # so that limits follow the last two months, and with them the season
FEWEST_ERAS = 6  # in which a signal must have moved before its ways are taken as known
YOUNG_DAYS = 5.0  # margins in time are doubled at this age, as a weekend may be yet to come
CREEP_S, CREEP_ERAS = WEEK_S, 14  # a creep lifts its own limit, so the eras before the last week set one too,
CREEP_MARGINS = 3.0, 1.2  # so much wider for a level and for a cycle; at 1.6 for a level, autumn raised alarms
AT_REST = 0.05  # of the largest reading: standby power and a sensor's zero offset lie below it

# Episodes

CALM = 0.6  # of the limit: the hysteresis
GROSS = 2.0  # times the limit
SIZE_STEPS, LARGEST_SIZE = 200, 8.0  # over which an episode's size is averaged, and the most that one step counts
BRIEF_S, BRIEF_SHARE = 40 * MINUTE_S, 0.02  # a defrost is shorter; and of the life so far, for a fast young stream
HABIT_DAYS_OF = 3, 4  # an episode that has come on three days of four is a routine, and stops alarming
HABIT_ROUNDS, ROUND_SLACK = 3, 0.3  # so is one at even intervals, whose ends move by less than this of its length
RELAPSE_TIMES, RELAPSE_S = 3, 12 * HOUR_S  # a fault that is back within so many of its lengths comes and goes
LULL_MARGIN, LULL_S = 1.5, 4 * HOUR_S  # times its longest lull, and at most: the calm that ends such a fault
# Off-delays, in the monitor's steps: the shortest, the longest, and between them this share of the episode so far.
DURATION_OFF_DELAY, CYCLE_OFF_DELAY = (3, 15, 0.25), (2, 4, 0.25)
DEVIATION_OFF_DELAY, PATTERN_OFF_DELAY = (3, 24, 0.1), (12, 12, 0.0)
IDLE_S = 18 * HOUR_S  # a fault stays raised through a night of rest, until the equipment has run well
ADOPTION_LIVES = 2.5  # a young stream adopts a mild change once it has lasted so many times the life so far,
ADOPTION_POWER = 3  # times its size to this power, so that only the mildest go quickly
ADOPTED_S = 3 * DAY_S  # for so long after an adoption, what other monitors find mild in that signal is the same change
MAJOR_S, CRITICAL_S = 15 * MINUTE_S, 2 * HOUR_S  # a gross fault's time from its onset, and from its alarm
MILD_MAJOR_S = 6 * HOUR_S  # a mild one that outlasts a shift
AFTERMATH_S = 30 * MINUTE_S  # what begins this soon after a repair may be the plant catching up,
SETTLING_S = 12 * HOUR_S  # which takes no longer than the fault did, nor than this
FOLLOW_SHARE, FOLLOW_S = 0.2, (MINUTE_S, 30 * MINUTE_S)  # of its age, within bounds: an alarm's record is renewed
WORSE = 1.25  # times the size that was accepted: more than noise adds to it
ACCEPTED_S = DAY_S  # a gross change that was accepted is the new normal once it has lasted through a night
PARDON_S = DAY_S  # an alarm that has cleared can still be accepted in the morning

# The user's own limits

LIMIT_DEADBAND = 0.05  # of the limit or of the range seen, whichever is larger: wider than a sensor's noise
LIMIT_OFF_DELAY_S = 10 * MINUTE_S  # so that a limit just beside the normal level still clears

# Silence

HICCUP_S = MINUTE_S  # a long-serving sensor may lose its Wi-Fi for this long,
HICCUP_SHARE = 0.05  # but for no more than this share of its life, so that a trial on the bench answers at once
REBOOT_S = 3 * MINUTE_S  # the grace after an offline notice: a firmware update, or a restart of Zigbee2MQTT on a Pi
LONGEST_GRACE_S = 8 * MINUTE_S  # a slow sensor has missed nothing until its next report is due
BAD_READINGS = 4.0  # times its usual wait, for a sensor that still talks: failed reads come in bursts,
BAD_READING_S = 15 * MINUTE_S  # which are over within this time
MISSED_REPORT = 0.4  # of its wait: it has missed a report, which counts towards an outage
TOGETHER = 0.9  # of its wait: a device's topics come a moment apart, and are named in one alarm
OUTAGE_STREAMS = 3  # two may share a plug
CLOCK_SLACK_S = 75 * MINUTE_S  # how much earlier or later a habit may come; more than a change to summer time
HABIT_DAYS, HABIT_SHARE = 14, 0.25  # of like days: a machine that is often off at this hour is not expected
EARLY_LEAVE_S = 3 * HOUR_S  # a machine that is off each night may stop so much earlier, as on a Friday
NIGHT_S = 4 * HOUR_S  # an absence at least this long may be a night
RECURRING_ABSENCES = 3  # within a week; two may be unrelated outages
DROPOUT_S, DROPOUTS_S = 20 * MINUTE_S, 4 * WEEK_S  # brief ones count for longer: a weak link drops only now and then
SETTLED_S = 2 * HOUR_S  # a device that has been heard for less has not come to rest, but is being tried out

# Time and activity

TIMED_DAYS = 2.0  # nothing is judged in time before a day has come round twice
WINDOWS_SEEN = 14  # a window must fit into the life so far this often, or its record is chance
BRIDGE_S = 10 * MINUTE_S  # a failed read or a reboot does not end a run
REST_QUANTILE, RESTING = 0.02, 0.1  # the level of rest, past a few glitches; and how far towards running it reaches
OFF_THE_FLOOR = 0.02  # of the range: above it, equipment is not at rest
NOISE = 0.004  # of the running level: less is no running, though a washing machine's drum takes only 4% of its heater's
STANDBY = 0.25  # of the running level; a signal that rests higher is no switch, but a temperature or a speed
BETWEEN = 0.3  # a switch spends less than this between rest and running, for each minute at the rarer of the two
ON_LEVEL, OFF_LEVEL = 0.35, 0.2  # from rest to running; a pump that runs dry still draws half its power
IDLE_SHARE = 0.1  # of the time, at least: what rests so much and runs at any level modulates, as an inverter does
STAYS_MODULATING = 3  # times more cleanly before it counts as a switch: a clear day's sun rises steeply too
LOWEST_RUN = 0.08  # of its highest level, in place of the level of running: an overcast day still counts
FINE_STEPS = 10  # of its sensor: in a signal that spans more, a single step is a trickle and no stage of running
SWITCHING_MINUTES = 1080  # that are looked at for a switch: more than a night's rest, or a day's run
NEW_THRESHOLD = 2.0  # times higher or lower: other stages of a programme now count as running
SWITCHING_BLOCKS = 12  # three days of not switching cleanly end a signal's standing as a switch

# Duration

FLAT_DAYS = 14.0  # before a state that has never changed is expected to stay so: two weekends
ACTIVE = 0.25  # of the usual range: an era with less saw the equipment idle
DURATION_MARGIN = 2.0  # spreads; with less, warm spells and busy evenings raise alarms
LEVEL_MARGIN = 0.3  # of the usual range, at least, for a thermostat whose eras are all alike
REST_MARGIN = 0.012  # the same from rest, where a leak is small beside the usual draw
BREVITY = 2.0  # short windows catch doors and glitches, so margins widen by this over the root of their readings
TOP_WINDOW, TOP_DAYS = 64, 8  # even one such run counts if it was so brief, or if it may be the first week's weekend
FIRST_USE = 5.0  # times all that a young signal has read: it was on standby, and nothing in its stream is known yet
SHORTER = 0.25  # any other may have been a fault, and counts as far as it would have passed in this share of the time
HEAVY_TAIL = 0.4, 6.0  # of the record's distance, and times the bulk: beyond both, a long excursion is always news,
TAIL_DAYS = 28.0  # once the tail has had time to show
FAR_SWINGS = 4.0  # times its usual range and wander: so far off is gross, though a weekly purge widens the limit
SUSPECT = 0.1  # of the time allowed: a run this long is not learned until it has ended
TIME_MARGINS = 1.35, 1.8  # times the window: where the longest runs are all alike, and where they vary widely
LATER_WINDOW = 100  # minutes: a slower check up to this can show a fault to be gross; beyond, a new setpoint would be
TIME_SLACK = 5  # minutes more, for a sensor's lag
NEAR_MISS = 1.4  # times the wait for its alarm: a run that ends by itself so soon is learned, as no fault
LONGEST_REST = 256  # minutes; what rests for longer is used by people, and may rest for a holiday
STOP_WINDOW, REST_WINDOW = 32, 120  # minutes: a number that is near zero for so long stops, and a state is its rest
SPACING_BLOCKS = 8  # two days, over which the gaps between readings are averaged
EVEN_PACE = 1.5  # the longest gap over the mean one, up to which a signal is sampled, and unknown in between
LONGEST_HEARTBEAT = 125  # minutes; a signal with longer pauses reports only its changes
TIGHT_SPANS, TIGHT_MINUTES = 3.0, 360  # a check that needs more of the usual range, or longer, watches only weakly
RANGE_MARGIN = 0.9  # of all that a temperature has spanned: the widest margin; at 0.8 a warm spell raised an alarm
COARSE_STEPS = 1.5, 0.1  # a margin exceeds so many of the sensor's steps, unless they are this share of the reading,
RELATIVE = 0.05  # and this share of the reading, up to its usual range: a sensor drifts by as much
REST_TIMES = 3  # times its longest stop: what runs at any level may rest so long
LONGEST_LEVEL = 720  # minutes; longer windows are only for a base load:
BASE_LOAD, BASE_DAYS = 0.25, 21.0  # what falls each day to this share of its peak, once three weekends have been seen
BASE_RISE = 1.0  # of itself: the least margin of a base load, however high the day's peaks are

# Cycle

CYCLE_MARGIN = 2.0  # spreads, as for a level
STARTS_TIMES, STARTS_MORE = 3.0, 4  # at least, beyond the record: a party trebles the uses of a door
SPARE_MORE, MANY_STARTS = 0.4, 10  # for each start of the record beyond so many: short parts are no short-cycling
BRIEFER = 2.0, 2.5  # times briefer than usual: where runs begin to count as brief, and where that is a fault
BUSY_DAY = 1.5  # times the usual starts, up to which brief runs are no short-cycling, but people in a hurry
MOSTLY_BRIEF = 0.2  # of the starts: with so many spare ones, the alarm is about brief runs
BRIEF_WINDOW = 16  # quarter hours: short-cycling is dense, and brief runs spread over a day are chance
COVERAGE = 0.75  # of a window that must be known
SHARE_ODDS, SHARE_MORE = 1.6, 0.08  # at least, in the odds of running and in the share itself: a hot day does less
LEAST_SHARE = 0.18  # of the day, beyond the record: a party keeps a motion sensor busy for less
RUNNING_LOST = 2 / 3  # of its least running, at least: mild weather halves a heat pump's
SHARE_WINDOW = 96  # quarter hours; over less than a day, people and weather swing the share too much
FULL_SHARE = 0.95  # a run or a rest without end is for `duration`
SHARE_STARTS = 2  # a day; with fewer there is no cycle to speak of
SHARE_DELAY = 3.0  # times longer before a share is adopted: it takes a day to measure, and may be creeping on
GROSS_CYCLE = 4.0  # times the usual starts or share: gross, however wide the limit
RECENT_QUARTERS = 16  # over which a recovery must show

# Load

LOAD_ERAS = 10  # with running, before its level is taken as known
LOAD_MARGIN = 3.0  # spreads: a compressor draws less on a cold day
LOAD_CHANGE = 0.25, 0.2  # of its record at least, down and up: a pump gives nearly a quarter less beside a second one
STEADY_LOAD = 1.4  # times its usual lowest level: what has run higher than this has several modes
HIGH_LOAD_SIZE = 1.9  # at most, so it stays mild: it may be a new setting; a gross rise passes the signal's own limit
LOAD_OFF_DELAY, LOAD_IDLE_S = (1, 1, 0.0), 3 * DAY_S  # quarter hours of running; and a rest longer than a weekend
LOAD_PASSING = 12  # quarter hours of running: a low that is over so soon was another mode, or a valve on its way
LEAST_RUN_S = 20.0  # in a quarter hour; less is only a start or a stop

# Timetable

AGREEMENT = 0.6  # how much of its running the time of day must explain; timers reach 0.8, thermostats and people 0.3
HOURLY_AGREEMENT = 0.6  # the same for the hours with any running: an oven's element cycles, but only while it bakes
MODULATED_AGREEMENT = 0.75  # the sun reaches it, and heating that follows the weather does not
REGULAR = 0.8  # from here on it is a timer, and any missed hour counts; else it must lose
LOST_SHARE = 0.5  # this share of a stretch in which it is due, or miss a punctual start:
SOLID, QUIET_BEFORE = 0.7, 12  # so much of an hour's running, after so many quarter hours in which it never runs
TIMETABLE_DAYS = 7  # so that a weekend has been seen
FEWEST_RUNS, WEEKLY_DAYS = 5, 21  # days with running, or days in all: two washes may share an hour by chance
MOVED_DAYS = 2  # at the new times, before a timer is taken to have been moved; one may be a late morning
MOVED_FIT = 0.8, 1.5  # its old days, once moved, overlap the new ones so well, and so many times better than before
LIKE_DAYS, MANY_DAYS = 4, 12  # the fewest that a rule stands on; and among so many, one exception is a holiday
LAPSES = 0.1  # of all days, and one at least: a rule with more alarms than this was no timetable
TIMED_SHARE = 0.7  # what runs for more of the time than this keeps no timetable, but rests now and then
DUE_MARGIN = 1.0  # spreads by which the least running must lie above none
SHORTEST_DUE = 0.5  # quarter hours of running; a shorter habit is a kettle
STRAY_SHARE, LONGEST_STRAY = 0.25, 8  # of a day's running, and in quarter hours: less may be overtime
DEAD_OF_NIGHT, NIGHT_STRAY = 12, 2  # quarter hours: so far from any running, so much of it is no overtime

# Stuck

STUCK_READINGS, FEWEST_MOVES = 200, 20  # before a signal counts as one that moves
STUCK_MARGIN, STUCK_TIMES = 1.0, 2.5  # spreads, and times the record at least: a calm night doubles a flat stretch
CHANCE = 1e-9  # of so many repeats, if each were independent
FEWEST_REPEATS, SLOW_REPEATS, STUCK_S = 14.5, 5, 2.5 * HOUR_S  # loggers hiccup; but a slow sensor may wait no longer
SATURATED = 4.0  # times longer at an end of its range
MODAL = 0.1  # of its readings: a value that it holds so much is its rest
RARELY = 0.01  # of its readings: so few negative ones are noise around zero, and so few repeats make no mode
STUCK_YOUTH = 20.0  # at most so many times longer for a flat signal that has not seen a night
MOVING_RUN = 3  # repeats, below which a signal is still moving, and its range may grow
ONE_STEP, SETTLES = 1.5, 5.0  # times its resolution, for rounding; and times the run that ended with one such step
TURNING = 2.0  # times the wait for its alarm: the longest that a coarse sensor lingers at the top of a smooth curve
SUSPICIOUS_LIMIT = 60  # readings; where `stuck` will speak this soon, `deviation` waits for it

# Pattern

BROKEN_RATE = 0.25  # what the test weighs a rule's own miss rate against
FEWEST_MISSES = 10  # two signals that switch together may be read a few rows apart
SLOW_MISSES = 2.0  # times the rows for which its signals stay put, as such misses are far from independent
GROSS_MISSES = 0.8  # of its tries: a rule that nearly always fails is grossly broken
UNLEARNING, LONGEST_TAINT = 2, 4096  # sound rows for each faulty one, and at most: FGRI has then forgotten a fault
PATTERN_MARGIN = 2.0  # spreads

# Deviation: when it watches, and what it learns

EARLY_S, EARLY_ROWS = 10 * MINUTE_S, 600  # before a tight relation is watched
MATURE_S = WEEK_S  # after which most modes have been seen
ON_DELAY_S = 15 * MINUTE_S  # from then on, for a residual under twice its limit: an open door passes sooner
UNTRAINED_ROWS = 24  # the first residuals say more about the model than about the signal
RANGE_ROWS = 256  # before which the range seen means little
RELATED = 0.2  # the mean error, of the signal's own mean swing, up to which the others explain it
ROBUST, OUTLIER = 0.4, 5.0  # up to the first such share, a row so many mean errors off teaches nothing
SHARED_STEPS = 0.7  # of a young signal's steps, at most, that the others leave unexplained; or else so many swings
FEWEST_SWINGS = 4  # from high to low or back: two days of weather. With 3, unrelated rooms still raise alarms
NORTH = 2.0  # degrees from 0 and from 360; a signal of another kind hardly ever has both for its extremes
MILD_TRACE = 1.2  # times the record: the most that a lasting, mild episode leaves in the history
SPREAD_GROWTH = 1.02  # a block: the wider errors for want of an input are slow to become usual
ALLOWANCE = 1.3  # times what was accepted, as the next time it will not be exactly the same
UNSTEADY = 30.0  # how many times sooner a young stream adopts the change of a signal that wanders anyway

# Deviation: its limits. These trade caught faults for false alarms on the public benchmarks.

DEVIATION_MARGIN, DEVIATION_FLOOR = 1.5, 1.0  # spreads, and times the record at least
VIEW_MARGINS = 1.0, 1.1, 0.7, 2.5  # level, change, jitter, own: noise is steady, and a signal's own level is not
TOP_MARGIN, TOP_CAP = 1.3, 2.0  # over the very largest era, which counts up to so many times the second
GROSS_STEP, GROSS_STEP_TIMES = 2.4, 1.4  # standard deviations, and times the record: always news, however eras vary
FEW_ROWS, WANDER_ROWS = 80.0, 4500.0  # at which limits are doubled: for white noise, and for what stays on one side
WANDER_POWER, OWN_WANDER = 1.5, 3.0  # slight wander costs little; a signal's own level wanders longer than its residual
UNVOUCHED = 1.5  # times wider without a set `warmup`, which is the user's word that all modes have been seen
# The most that white noise reached in four million rows, in mean steps, by window and view; with a tenth to spare.
WHITE = (4.7, 5.3, 7.2, 4.7), (2.1, 2.3, 4.6, 2.1), (1.15, 1.7, 3.1, 1.15)
RESTLESS = 0.6  # standard deviations times the stream's wander: a slight flaw is no news where little is steady
COARSE = 1.2, 0.05  # steps of the sensor, or of its value if it has never moved: never news
SMALLEST_JUMP = 1.5  # standard deviations: a signal may be smooth for weeks, and then a window is opened
# Standard deviations by window, from which a tight relation is broken: at the least, and whatever its record.
BROKEN = (1.3, 0.9, 0.6), (1.3, 1.3, 0.72)
SELDOM = 0.35  # of its top, in place of a standard deviation that long rests have shrunk, as a vent's
RECURRING = 1.2  # times the record, between those: each cold start leaves much the same residual
BROKEN_TIMES, SUDDEN_TIMES = 3.5, 2.0  # it must also be so many times its usual era, or its record in the short window
ERRATIC = 4.0, 3.0, 0.1  # times the record, sensor steps and standard deviations: noise that no busy day explains
TURNS = 0.3  # of the rows, at least; white noise turns back on two of three
SLIGHT = 0.4  # standard deviations: a smaller offset counts half, however tight a mature relation is
STANDSTILL = 3.0  # the size of a rest where it should run: gross, even when averaged with a slow start
DROP = 0.25  # a fault that has fallen to this share of its size is over, though the long windows still hold it

# Deviation: who is at fault, and whether anyone is

MOST_SUSPECTS = 8  # more would not fit into a message
LEAST_SUSPICION = 0.15  # a sensor with a wide limit may be at fault long before its own score says so
MOVED_WEIGHT, JUMPED_WEIGHT, FLAT_WEIGHT = 2.0, 0.75, 2.0  # in fault isolation, as log-likelihoods
LIVELY, BASE_SCORE = 0.05, 0.1  # steps in standard deviations, for flatness to be odd; and what keeps a log finite
ACCOUNTS = 0.75  # a quiet suspect must bring the loudest residual down to this share
ABOVE_NOISE = 2.0  # and be off by so many of its own steps of noise, as a steep rule can be mended by a hair
RIVAL = 0.25  # another signal that explains all but this share as well is named too
PINNED = 0.02  # of its range: an input so near to either end is at rest or saturated
BAND, BAND_ROWS = 1.0, 30  # standard deviations, over so many rows: a signal that varies less follows from one input
NEW_REGION = 0.25  # of its range: an input so far outside shows a young stream a new mode
STRAYS = 0.03  # of the readings in a situation, at either end, which may have been faults
NEAR, FAR = 0.1, 0.35  # standard deviations between two rows' inputs: the same situation, and one never seen
UNLIKE = 1.0  # standard deviations: a row so far off is no neighbour, even of a situation that is rare
UNSEEN = 0.4  # of the residual: how far a reading must lie from all that were seen in that situation
