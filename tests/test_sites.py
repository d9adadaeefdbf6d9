"""The simulated sites of tools/sites keep the promises that a score on them relies on."""

from importlib import import_module
from pathlib import Path

import pytest


@pytest.fixture(params=["farm", "factory", "nursery", "bakery", "baths", "brewery", "waterworks", "hotel"])
def site(request, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "tools/sites")
    return import_module(request.param)


def test_each_group_sends_the_same_alone_and_no_other_group_uses_its_name(site):
    together = site.simulate(1, False, days=1).messages
    for group in site.GROUPS:
        alone = site.simulate(1, False, days=1, only={group}).messages
        assert alone
        assert alone == [message for message in together if group in (message[1] + message[2]).lower()]


@pytest.mark.parametrize("site", ["nursery", "bakery", "baths"], indirect=True)
def test_a_fault_keeps_its_time_of_day_when_the_clocks_change(site):
    world = getattr(site, site.__name__.title())(seed=1, days=56)
    world.plan_faults(site.KINDS)
    assert any(world.local[start] != start for start, _ in world.plan.values())
    for name, (start, _) in world.plan.items():
        earliest, latest = site.KINDS[name].hour
        assert earliest - 0.01 <= world.hour[start] <= latest
