"""Simulated signals, and a way to watch them."""

from itertools import groupby

import numpy as np

from agent import config
from agent.detect import Detector
from agent.models.columns import Column

MONDAY_S = 1_704_067_200
SPEED, FLOW, PRESSURE, POWER, AIR = range(5)
PUMP = [Column("speed", "rpm"), Column("flow", "l/min"), Column("pressure", "bar"), Column("power", "W"), Column("air")]
DOOR = [Column("door", labels=["shut", "open"]), Column("lamp", labels=["off", "on"])]


def pump(rows, seed=0, speed=None):
    """Three signals follow the speed, not in straight lines; the air has nothing to do with it."""
    rng, t = np.random.default_rng(seed), np.arange(rows)
    if speed is None:
        speed = 1 + 0.2 * np.sin(t / 7) + 0.1 * np.sin(t / 3.1 + seed)
    truth = np.c_[1500 * speed, 40 * speed, 2 * speed**2, 600 * speed**3, np.full(rows, 20)]
    return truth + rng.normal(0, [6, 0.2, 0.02, 8, 0.3], truth.shape)


def door(rows, seed=0):
    """The lamp is on exactly when the door is open."""
    state = np.cumsum(np.random.default_rng(seed).random(rows) < 0.15) % 2
    return np.c_[state, state].astype(float)


def detector(columns=PUMP, timezone="UTC", **settings):
    return Detector(columns, config.Stream(**{"warmup": 300} | settings), timezone)


def feed(watcher, values, period_s=1.0, fresh=None):
    """The verdicts without `ongoing` changes, and with each change's row counted from the start of the stream."""
    first = watcher.rows
    fresh = np.ones(values.shape, bool) if fresh is None else fresh
    verdicts = watcher.observe(values, fresh, MONDAY_S + period_s * (first + np.arange(len(values))))
    news = [change for change in verdicts.changes if change.reason != "ongoing"]
    return verdicts._replace(changes=[change._replace(row=first + change.row) for change in news])


def accept(watcher):
    return [told for kind in list(watcher.findings) for told in watcher.accept(kind)]


def story(changes):
    """Each change as (kind, the signals named or the reason for clearing), but for those of severity alone."""
    told = [(change.kind, change.finding.signals if change.finding else change.reason) for change in changes]
    return [each for each, _ in groupby(told)]
