"""An alarm's text, which has to stand alone on a phone."""

from datetime import datetime, tzinfo

from agent.detect import Finding

ENDINGS = {
    "recovered": "is back to normal",
    "adopted": "has settled into new behaviour, which now counts as normal",
    "accepted": "was accepted as normal by an operator",
    "reset": "is being learned again from scratch",
    "removed": "is no longer watched",
}


def raised_text(subject: str, finding: Finding, now_s: float, zone: tzinfo) -> str:
    since = datetime.fromtimestamp(finding.since, zone)
    today = datetime.fromtimestamp(now_s, zone).date()
    when = since.strftime("%H:%M:%S %Z" if since.date() == today else "%Y-%m-%d %H:%M %Z")
    rule = f" Rule: {finding.rule}" if finding.rule else ""
    return f"{subject}: {finding.text.rstrip('.')}. Since {when}.{rule}"


def cleared_text(subject: str, kind: str, signal: str | None, reason: str) -> str:
    if signal:
        return f"{subject}: {signal} {ENDINGS[reason]} ({kind} alarm cleared)."
    return f"{subject}: the {kind} alarm has cleared ({reason})."
