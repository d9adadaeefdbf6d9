"""Finding a running agent through its broker, and asking it things."""

import argparse
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from agent.broker.access import address
from agent.broker.client import Client
from agent.broker.shorten import joined
from agent.cli.options import add_broker_options, broker_from, count, seconds
from agent.errors import RunError, UsageError
from agent.events import Json, Message
from agent.loader import as_shard, load
from agent.loader.checks import name_mistake
from agent.text import printable

RETAINED_WAIT_S = 1.5  # for the first retained status
RETAINED_GAP_S = 0.01  # after which no more of them are coming
WAIT_S = {"offline": 0.5, None: 3.0}  # for an answer, by the state that the broker last heard from the agent
LEASE_SHARE = 0.8  # of --timeout, in which a command must begin; the rest is for it to run and be answered


def add_agent_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-c", "--config", type=Path, metavar="FILE", help="take the broker and the id from this config")
    parser.add_argument("--id", help="the agent's id; not needed if the broker has only one")
    parser.add_argument("--shard", type=count, metavar="N", help="with -c: shard N, whatever the config's shard.index")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--timeout", type=seconds, default=10.0, metavar="SECONDS", help="how long to wait for an answer (default: 10)"
    )
    add_broker_options(parser)


def print_json(data: Json) -> None:
    print(json.dumps(data, indent=2))


class Remote:
    def __init__(
        self, client: Client, agent_id: str | None, where: str, timeout_s: float, commands: bool = False
    ) -> None:
        self._client, self._where, self._timeout_s, self._commands = client, where, timeout_s, commands
        self._state: str | None = None
        self.id = agent_id or self._only_agent()
        self._prefix = f"rulewatch/{self.id}"
        client.subscribe([f"{self._prefix}/status", f"{self._prefix}/response/+"])

    def ask(self, verb: str, arguments: Json | None = None) -> Json:
        """The agent's answer. Arguments that are None are left out."""
        request = {name: value for name, value in (arguments or {}).items() if value is not None}
        if self._commands:
            return self._command(verb, request)
        return self._exchange(verb, request, self._wait_s, self._why_no_answer)

    def ask_for_streams(self, verb: str, arguments: Json) -> Json:
        """By name. They come page by page, so that no message outgrows a broker's limit."""
        page = self.ask(verb, arguments)
        streams: Json = page["streams"]
        while page["next"] is not None:
            page = self.ask(verb, arguments | {"after": page["next"]})
            streams |= page["streams"]
        return streams

    def _command(self, verb: str, request: Json) -> Json:
        """Takes a lease first and sends the command under it, so that it cannot run once the wait is over."""
        asking = {"lease_s": LEASE_SHARE * self._timeout_s}
        lease = self._exchange(verb, asking, self._wait_s, self._why_no_answer).get("lease")
        unknown = (
            f"the agent {self.id} gave no answer in {self._timeout_s:g} s; "
            f"the {verb} may have run, but will not run later"
        )
        return self._exchange(verb, request | {"lease": lease}, lambda: self._timeout_s, lambda: unknown)

    def _exchange(self, verb: str, request: Json, wait_s: Callable[[], float], why: Callable[[], str]) -> Json:
        transaction = os.urandom(8).hex()
        # In MQTT 3.1.1 an acknowledgement cannot tell of a refusal, and a broker without QoS 1 would hang up.
        qos = 1 if self._client.mqtt5 else 0
        self._client.publish(
            f"{self._prefix}/request/{verb}", json.dumps(request | {"transaction": transaction}), qos=qos
        )
        asked = time.monotonic()
        parts: list[Json] = []
        while (left_s := asked + wait_s() - time.monotonic()) > 0:
            for message in self._client.receive(min(left_s, 1.0)):
                if message.topic == f"{self._prefix}/status":
                    self._state = _state(message)
                elif (reply := _json(message.payload)).get("transaction") == transaction:
                    if "part" not in reply:
                        return self._data(reply)
                    parts = [reply] if reply["part"] == 1 else [*parts, reply]  # it starts again with smaller parts
                    if len(parts) == reply.get("parts"):
                        with suppress(ValueError):
                            return self._data(_json(joined(parts)))
        raise RunError(printable(why()))

    def _data(self, reply: Json) -> Json:
        if not reply.get("ok"):
            raise RunError(printable(f"{self.id} refused: {reply.get('error')}"))
        data: Json = reply["data"]
        return data

    def _wait_s(self) -> float:
        return min(self._timeout_s, WAIT_S.get(self._state, self._timeout_s))

    def _why_no_answer(self) -> str:
        if self._state == "offline":
            return (
                f"the broker at {self._where} is up, but the agent {self.id} is offline; start it with `rulewatch run`"
            )
        if self._state:
            return (
                f"the agent {self.id} is online but gave no answer in {self._timeout_s:g} s; "
                f"raise --timeout, or see that the broker's ACL allows {self._prefix}/request/+ and response/+"
            )
        advice = "is `rulewatch run` running, with this id and this broker?"
        with suppress(RunError):  # a broker may refuse the wildcard
            if others := self._agents():
                advice = f"it knows {_listed(others)}; choose with --id"
        return f"the broker at {self._where} is up, but has no agent {self.id}; {advice}"

    def _only_agent(self) -> str:
        agents = self._agents()
        if not agents:
            raise RunError(
                f"the broker at {self._where} is up, but has no agent; is `rulewatch run` running? "
                "If the broker keeps no retained messages, name the agent with -c or --id"
            )
        candidates = [name for name, state in agents.items() if state == "online"] or list(agents)
        if len(candidates) > 1:
            raise UsageError(printable(f"the broker has several agents: {_listed(agents)}; choose one with --id"))
        return candidates[0]

    def _agents(self) -> dict[str, str]:
        """The state of each agent that has left a status on the broker."""
        self._client.subscribe(["rulewatch/+/status"])
        # A second round trip, whose answer queues behind the retained messages however slow the network is.
        self._client.subscribe(["rulewatch/_/status"])
        agents: dict[str, str] = {}
        deadline = time.monotonic() + RETAINED_WAIT_S
        while True:
            messages = self._client.receive(RETAINED_GAP_S)
            agents |= {message.topic.split("/")[1]: state for message in messages if (state := _state(message))}
            if time.monotonic() > deadline or (agents and not messages):
                return agents


@contextmanager
def connect(args: argparse.Namespace, for_commands: bool = False) -> Iterator[Remote]:
    """The agent that the options name. Options win over the config."""
    if args.id is not None and (fix := name_mistake(args.id)):
        raise UsageError(f"--id: {fix}")
    if args.shard is not None and not args.config:
        raise UsageError("--shard needs -c; without a config, give the shard's whole id, such as --id pi1-2")
    agent_id, base = args.id, None
    if args.config:
        config = as_shard(load(args.config), args.shard)
        agent_id = agent_id or config.agent_id
        base = config.upstream if for_commands and config.commands_on == "upstream" else config.broker
    broker = broker_from(args, base)
    with Client(broker) as client:
        yield Remote(client, agent_id, address(broker), args.timeout, for_commands)


def _json(payload: bytes) -> Json:
    """Anyone may publish on these topics, and what is no JSON object is not from an agent."""
    try:
        return msgspec.json.decode(payload, type=Json)
    except (ValueError, RecursionError):
        return {}


def _state(message: Message) -> str | None:
    state = _json(message.payload).get("state") if message.topic.endswith("/status") else None
    return state if state in ("online", "offline") else None


def _listed(agents: dict[str, str]) -> str:
    return ", ".join(f"{name} ({state})" for name, state in sorted(agents.items()))
