"""The examples in the docstrings run. Those of the models are in tests/models."""

import doctest
import sys

import pytest

from agent.alarms import Board, FloodGate
from agent.broker.client import Client
from agent.broker.outbox import Outbox
from agent.config import Broker, Config
from agent.decode import Decoder
from agent.engine import Engine
from agent.replay.table import Table
from agent.scan.survey import Survey
from agent.topics import Filters


def run_example(public, **names):
    assert ">>>" in public.__doc__
    assert doctest.testmod(sys.modules[public.__module__], extraglobs=names).failed == 0


@pytest.mark.parametrize("public", [Board, Config, Decoder, Engine, Filters, FloodGate, Outbox, Survey])
def test_each_public_class_has_an_example_that_runs(public):
    run_example(public)


def test_the_example_of_a_table_runs_on_a_file(tmp_path):
    run_example(Table, path=tmp_path / "history.csv")


def test_the_example_of_a_client_runs_on_a_broker(mosquitto):
    run_example(Client, broker=Broker(host="127.0.0.1", port=mosquitto.port))
