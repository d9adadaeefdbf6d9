"""One table of handlers, and one envelope for their answers."""

from collections.abc import Callable
from math import inf

import msgspec

from agent.config import LinkName
from agent.engine.outgoing import encode
from agent.engine.requests.controls import ack, freeze, resume, shelve
from agent.engine.requests.questions import alarms, explain, rules, status
from agent.engine.requests.request import Envelope, Refused, Request
from agent.engine.requests.teaching import accept, reset, undo
from agent.engine.site import Site
from agent.events import Json, Level, Message, Now, Publication, Receipt

LARGEST_REQUEST_BYTES = 4096
# Answers are paid for from a budget, so that endless requests cannot crowd out the sensors.
BUDGET_BYTES, BUDGET_BYTES_A_SECOND, REQUEST_FEE_BYTES = 64_000_000, 1_000_000, 50_000

Handler = Callable[[Site, Request, Now], Json]
QUESTIONS: dict[str, Handler] = {each.__name__: each for each in (status, alarms, rules, explain)}
COMMANDS: dict[str, Handler] = {each.__name__: each for each in (ack, shelve, accept, freeze, resume, reset, undo)}
VERBS = QUESTIONS | COMMANDS


class Dispatcher:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._budget, self._budget_at_s = float(BUDGET_BYTES), -inf

    def answer(self, verb: str, message: Message, link: LinkName) -> None:
        site, outgoing = self._site, self._site.outgoing
        if message.retain:
            outgoing.complain(message.topic, f"ignored a retained request on {message.topic}", message.at.mono)
            return
        if not (verb.isascii() and verb.isidentifier() and len(verb) < 32):
            return
        before = {name: stream.revision for name, stream in site.streams.items()} if verb in COMMANDS else {}
        reply = self._reply(verb, message, link)
        site.pass_on(message.at)
        response = Publication(f"{outgoing.prefix}/response/{verb}", encode(reply), False, (link,))
        self._budget -= len(response.payload)
        if reply["ok"] and verb in COMMANDS:
            outgoing.log(Level.INFO, f"{verb}: {reply['data']['text']}")
            changed = [name for name, stream in site.streams.items() if stream.revision != before[name]]
            outgoing.output.receipts.append(Receipt(response, changed))
        else:
            outgoing.send(response)

    def _reply(self, verb: str, message: Message, link: LinkName) -> Json:
        reply: Json = {"transaction": None}
        try:
            if len(message.payload) > LARGEST_REQUEST_BYTES:
                raise Refused(f"a request may have {LARGEST_REQUEST_BYTES} bytes at most")
            payload = message.payload or b"{}"
            reply["transaction"] = msgspec.json.decode(payload, type=Envelope).transaction
            handler = self._handler(verb, link, message.at.mono)
            return reply | {
                "ok": True,
                "data": handler(self._site, msgspec.json.decode(payload, type=Request), message.at),
            }
        except (Refused, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            self._site.outgoing.tally["requests_refused"] += 1
            return reply | {"ok": False, "error": str(error)}

    def _handler(self, verb: str, link: LinkName, now_s: float) -> Handler:
        agent = self._site.config
        if verb not in VERBS:
            raise Refused(f"there is no request {verb!r}; there are {', '.join(VERBS)}")
        if verb in COMMANDS and not agent.allow_commands:
            raise Refused(f"{verb} changes the agent's state, which its config forbids; set `allow_commands: true`")
        if verb in COMMANDS and link != agent.commands_on:
            raise Refused(f"this agent takes commands on its `{agent.commands_on}` connection only; see `commands_on`")
        self._budget = min(BUDGET_BYTES, self._budget + (now_s - self._budget_at_s) * BUDGET_BYTES_A_SECOND)
        self._budget_at_s = now_s
        if self._budget < REQUEST_FEE_BYTES:
            raise Refused("the agent is getting too many requests; try again in a few seconds")
        self._budget -= REQUEST_FEE_BYTES
        return VERBS[verb]
