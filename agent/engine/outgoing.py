"""Where the engine's output gathers until a driver drains it."""

from collections import Counter
from typing import Any

import msgspec

from agent.config import Config, LinkName
from agent.events import Level, Output, Publication
from agent.text import printable

COMPLAINTS_A_MINUTE = 10

# numpy's scalars become plain ones, and NaN becomes null.
encode = msgspec.json.Encoder(enc_hook=lambda scalar: scalar.item()).encode


class Outgoing:
    def __init__(self, agent: Config) -> None:
        self.prefix = f"rulewatch/{agent.agent_id}"
        self.links: tuple[LinkName, ...] = ("broker", "upstream") if agent.upstream else ("broker",)
        self.output = Output()
        self.tally: Counter[str] = Counter(messages=0, dropped=0, errors=0)
        self._complained: set[str] = set()
        self._minute = 0.0

    def retained(self, subtopic: str, payload: Any, links: tuple[LinkName, ...] = ()) -> Publication:
        """Retained JSON under the agent's prefix, or with None its removal."""
        return Publication(
            f"{self.prefix}/{subtopic}", b"" if payload is None else encode(payload), True, links or self.links
        )

    def retain(self, subtopic: str, payload: Any, links: tuple[LinkName, ...] = (), durable: bool = False) -> int:
        """Publish it. Returns its size."""
        publication = self.retained(subtopic, payload, links)._replace(durable=durable)
        self.send(publication)
        return len(publication.payload)

    def send(self, publication: Publication) -> None:
        self.output.publications.append(publication)

    def log(self, level: Level, text: str) -> None:
        self.output.log.append((level, printable(text)))

    def complain(self, about: str, text: str, now_s: float) -> None:
        """Log bad input: once a minute about one thing, and about a few things at most."""
        if now_s // 60 != self._minute:
            self._minute = now_s // 60
            self._complained.clear()
        if about not in self._complained and len(self._complained) < COMPLAINTS_A_MINUTE:
            self._complained.add(about)
            self.log(Level.WARNING, text[:500])

    def drain(self) -> Output:
        output, self.output = self.output, Output()
        return output
