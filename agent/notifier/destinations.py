"""One URL as somewhere to send a notification. Only this module imports Apprise, and no URL leaves it."""

import hashlib
import logging
import re
from pathlib import Path

from apprise import Apprise, AppriseAsset, AppriseResult, NotifyBase, NotifyFormat

from agent.errors import UsageError
from agent.notifier import urls
from agent.notifier.wording import Notification

READ_TIMEOUT_S = 20  # at Apprise's 4 s, a slow service that has taken a message would be sent it again
HTTP_STATUS = re.compile(r"\berror=([1-5]\d\d)")  # ntfy adds two digits of its own
CAUSES = {
    "Connection refused": "the connection was refused",
    "timed out": "it did not answer in time",
    "Name or service not known": "its host name cannot be resolved",
    "failure in name resolution": "its host name cannot be resolved",
    "unreachable": "the network is unreachable",
    "CERTIFICATE_VERIFY_FAILED": "its certificate is not trusted",
    "[SSL": "TLS failed",
    "(535,": "it refused the login",
}

# Without a time limit of its own, Apprise sends on the caller's thread, not in a pool that one dead URL could fill.
ASSET = AppriseAsset(app_id="rulewatch", app_desc="rulewatch", image_url_mask="", async_mode=False, service_timeout=0)

# Apprise gives the cause of a failure only in its debug log. That log also quotes URLs, so it must go nowhere else.
logging.getLogger("apprise").setLevel(logging.DEBUG)
logging.getLogger("apprise").propagate = False


class Destination:
    def __init__(self, service: NotifyBase, url: str, line: int) -> None:
        # Even Apprise's private form of a URL shows an ntfy topic, or the path of a webhook.
        self.name = f"{service.service_name} on line {line}"
        self.key = hashlib.sha256(url.encode()).hexdigest()  # a queue follows its URL to another line
        if service.socket_read_timeout == NotifyBase.socket_read_timeout:
            service.socket_read_timeout = READ_TIMEOUT_S
        self._apprise = Apprise(service, asset=ASSET, log_level=logging.DEBUG)

    def send(self, notification: Notification) -> str | None:
        """Blocks until the service has answered. Returns why it failed, if it did."""
        # Only a body that is declared as text gets escaped for the services that take HTML or Markdown.
        parts = notification.body, notification.title, notification.tone
        with self._apprise.notify(*parts, body_format=NotifyFormat.TEXT) as result:
            return None if result else _cause(result)


def destinations_in(path: Path) -> list[Destination]:
    destinations, mistakes = [], []
    for url, line in urls.read(path).items():
        if service := _service(url):
            destinations.append(Destination(service, url, line))
        else:
            mistakes.append(f"{path}:{line}: Apprise cannot use this URL; write one a line, as in ntfys://HOST/TOPIC")
    if mistakes:
        raise UsageError("\n".join(mistakes))
    return destinations


def _service(url: str) -> NotifyBase | None:
    if len(re.findall(r"(?:^|[\s,;])\w+://", url)) > 1:  # the second would pass for the first one's path
        return None
    try:
        return Apprise.instantiate(url, asset=ASSET)
    except Exception:  # each service has a parser of its own, and what that raises may quote the URL
        return None


def _cause(result: AppriseResult) -> str:
    """In words of our own, since Apprise's may hold a secret."""
    said = " ".join(entry.message for entry in result.logs() if entry.level != "DEBUG" or "Exception" in entry.message)
    if status := HTTP_STATUS.search(said):
        return f"it answered with HTTP status {status[1]}"
    return next((cause for sign, cause in CAUSES.items() if sign in said), "it did not take the message")
