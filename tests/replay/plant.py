"""History of the simulated pump, whose pressure sensor fails for a while."""

import csv

from agent.demo.plant import Plant
from agent.text import iso

START_S = 1_767_600_000
FAULT = range(1500, 1560)


def readings(rows=1800, fault=FAULT):
    plant = Plant(seed=1)
    for row in range(rows):
        plant.offsets = {"pressure": -0.6} if row in fault else {}
        yield plant.read()


def write_csv(path, rows, step_s=10, names=None):
    rows = list(rows)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["time", *((names or {}).get(name, name) for name in rows[0])])
        writer.writerows([iso(START_S + step_s * index), *row.values()] for index, row in enumerate(rows))
    return path


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))
