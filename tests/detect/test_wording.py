import numpy as np

from agent.detect import wording
from agent.models.columns import Column


def test_a_deviation_is_told_by_its_average_when_the_last_reading_happens_to_fit():
    values = np.array([30.0] * 9 + [50.0])
    finding = wording.deviation(Column("flow", "l/s"), values, np.full(10, 50.0), 5.0, "", 0.0)
    assert finding.text.startswith("flow has lately averaged 32 l/s where 50 l/s is expected: 18 l/s too low")
    assert (finding.observed, finding.expected) == (32, 50)
