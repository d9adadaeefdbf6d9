"""What a person is sent. Devices choose their own names and values, so text from the broker is never left as markup."""

import re
from datetime import datetime, tzinfo
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from agent.events import AGENT
from agent.notifier.episodes import News
from agent.notifier.payloads import Alarm
from agent.text import duration, printable

Tone = Literal["info", "success", "warning", "failure"]  # Apprise's types, which services show as a colour or an icon
Trouble = Literal["broker", "offline", "unseen"]

MAX_NAME, MAX_BODY = 80, 900  # characters; Pushover takes 1,024, and ntfy 4,096 bytes
LATE_S = 300
ENDINGS = {
    "recovered": "Back to normal",
    "adopted": "Now counted as normal",
    "accepted": "Accepted as normal",
    "reset": "Being learned again",
    "removed": "No longer watched",
}
# (trouble, whether it is present): (title, body)
TROUBLES: dict[tuple[Trouble, bool], tuple[str, str]] = {
    ("offline", True): ("is offline", "has been offline for {grace} or more, so its sensors are not being watched."),
    ("offline", False): ("is back", "is online again, and is watching its sensors."),
    ("broker", True): ("cannot be heard", "cannot be heard: the notifier has had no broker for {grace} or more."),
    ("broker", False): ("can be heard again", "can be heard again: the notifier has reached the broker."),
    ("unseen", True): (
        "has an alarm that cannot be read",
        "reports an alarm that has not reached the notifier. Check that the broker lets it read the alarm topics.",
    ),
    ("unseen", False): ("has no unread alarm", "no longer reports an alarm that the notifier cannot read."),
}
# Apprise escapes nothing for the chat services that it sends plain text, though some of them render it. A zero-width
# space at these places breaks a mention, a tag, a Markdown link and a web address, and cannot be seen.
MARKUP = re.compile(r"(?<=[@<])(?=\S)|(?<=\])(?=[(\[:])|(?<=:)(?=//)")


class Notification(Struct, frozen=True):
    about: str  # notifications about the same thing must arrive in order
    title: str
    body: str
    tone: Tone
    wall_s: float  # when it happened


def of_alarm(news: News, alarm: Alarm, agent_id: str, zone: tzinfo) -> Notification:
    subject = f"rulewatch {agent_id}" if alarm.stream == AGENT else alarm.stream
    body = alarm.text
    tone: Tone
    if news != "cleared":
        heading = f"{'Worse' if news == 'worse' else 'Alarm'} ({alarm.severity})"
        tone = "warning" if alarm.severity == "warning" else "failure"
    elif alarm.reason == "shelved" or alarm.stage == "suppressed":
        # Such a record keeps the text that it had before.
        until = f" until {_when(alarm.shelved_until.timestamp(), zone)}" if alarm.shelved_until else ""
        body = f"{subject}: the {alarm.kind} alarm was shelved{until}. The fault may still be there."
        heading, tone = "Shelved", "info"
    else:
        heading = ENDINGS.get(alarm.reason or "", "Cleared")
        tone = "success" if alarm.reason == "recovered" else "info"
    about = f"{agent_id}/{alarm.stream}/{alarm.kind}"
    return Notification(about, f"{heading}: {_name(subject)}", _inert(body or subject), tone, alarm.time.timestamp())


def of_trouble(trouble: Trouble, present: bool, agent_id: str, grace_s: float, wall_s: float) -> Notification:
    title, body = TROUBLES[trouble, present]
    subject = f"rulewatch {_name(agent_id)}"
    body = body.format(grace=duration(grace_s))
    tone: Tone = "failure" if present else "success"
    return Notification(agent_id, f"{subject} {title}", f"{subject} {body}", tone, wall_s)


def trial(agent_id: str, wall_s: float) -> Notification:
    subject = f"rulewatch {_name(agent_id)}"
    body = f"This is a test. Alarms of {subject} come here."
    return Notification(agent_id, f"Test from {subject}", body, "info", wall_s)


def as_of(notification: Notification, wall_s: float, zone: tzinfo) -> Notification:
    """The notice as it should read if it is sent now, so that old news does not pass for fresh."""
    if wall_s - notification.wall_s < LATE_S:
        return notification
    when = _when(notification.wall_s, zone)
    return replace(notification, body=f"{notification.body} (Delayed: this is from {when}.)")


def _when(wall_s: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(wall_s, zone).strftime("%Y-%m-%d %H:%M %Z")


def _name(text: str) -> str:
    """Apprise hands most services the title as it is, and it becomes a mail's header, so it holds only plain signs."""
    return " ".join(re.sub(r"[^\w.:-]", " ", text[:MAX_NAME]).split())


def _inert(text: str) -> str:
    text = MARKUP.sub("\u200b", printable(" ".join(text[: 2 * MAX_BODY].split())))
    return text if len(text) <= MAX_BODY else f"{text[: MAX_BODY - 1]}…"
