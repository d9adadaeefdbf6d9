"""An alarm's text. Its first sentence has to stand alone on a lock screen."""

from datetime import datetime, tzinfo

from agent.detect import Finding
from agent.text import duration

RECOVERIES = {"silent": "is reporting again", "limit": "is back within its limit"}
ENDINGS = {
    "recovered": "is back to normal",
    "adopted": "has settled into new behaviour, which now counts as normal,",
    "accepted": "was accepted as normal by an operator",
    "superseded": "is still beyond its limit, but gives way to another breach",
    "reset": "is being learned again from scratch",
    "removed": "is no longer watched",
}


def subject_of(stream: str) -> str:
    """The stream as a sentence names it. A bare number would be read as the alarm's number."""
    return stream if any(map(str.isalpha, stream)) else f"Stream {stream}"


def raised_text(subject: str, finding: Finding, since_s: float, now_s: float, zone: tzinfo) -> str:
    since = datetime.fromtimestamp(since_s, zone)
    today = datetime.fromtimestamp(now_s, zone).date()
    when = since.strftime("%H:%M:%S %Z" if since.date() == today else "%Y-%m-%d %H:%M %Z")
    return f"{subject}: {finding.text.rstrip('.')}. Since {when}."


def cleared_text(subject: str, kind: str, signal: str | None, reason: str, lasted_s: float) -> str:
    if not signal:
        return f"{subject}: the {kind} alarm has cleared ({reason})."
    ending = RECOVERIES.get(kind, ENDINGS[reason]) if reason == "recovered" else ENDINGS[reason]
    after = f" after {duration(lasted_s)}" if reason in ("recovered", "adopted") and lasted_s >= 1 else ""
    return f"{subject}: {signal} {ending}{after}".rstrip(",") + f" ({kind} alarm cleared)."
