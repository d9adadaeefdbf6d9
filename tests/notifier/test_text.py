"""What a device has put into an alarm reaches each kind of service as text."""

import html
import re
from datetime import UTC

import markdown
import msgspec
import pytest

from agent.notifier import wording
from agent.notifier.destinations import destinations_in
from agent.notifier.payloads import Alarm
from tests.notifier.mail import Mail
from tools.harness.notifier import SECRET, record

NAME = "rooms:<b>hall</b> @all\r\nBcc: other@example.org"
TEXT = (
    "state is <img src=x> **on** [here](http://example.org) @channel <!here> <@1>\r\nBcc: other@example.org\n.\n\x1b[2J"
)


@pytest.fixture
def send(tmp_path):
    def send(url):
        (tmp_path / "urls").write_text(url)
        (destination,) = destinations_in(tmp_path / "urls")
        alarm = msgspec.convert(record(NAME, text=TEXT), Alarm)
        assert destination.send(wording.of_alarm("raised", alarm, "pi1", UTC)) is None

    return send


def as_read(text):
    return text.replace("\u200b", "").replace("&nbsp;", " ")


def test_it_reads_as_it_was_written(send, phone):
    send(phone.url)
    assert as_read(phone.taken[0]["message"]) == " ".join(TEXT.split()).replace("\x1b", "\\x1b")
    assert phone.titles == ["Alarm (warning): rooms: b hall b all Bcc: other example.org"]


@pytest.mark.parametrize(("form", "render"), [("html", str), ("markdown", markdown.markdown)])
def test_it_becomes_no_markup(send, phone, form, render):
    send(f"json://{phone.address}/?format={form}")
    page = render(phone.taken[0]["message"])
    assert set(re.findall(r"<(\w+)", page)) <= {"p"}
    assert "**on** [here](http://example.org)" in html.unescape(as_read(page))


def test_a_chat_that_renders_plain_text_finds_no_mention_link_or_tag(send, phone):
    send(f"mmost://{phone.address}/{SECRET}")
    text = phone.taken[0]["text"]
    assert "@channel" in as_read(text)
    assert not re.search(r"@\w|<[\w!@/]|\]\(|://", text)


@pytest.mark.parametrize("form", ["text", "html"])
def test_it_adds_no_header_or_recipient_to_a_mail(send, started, form):
    mail = started(Mail())
    send(f"{mail.url}&format={form}")
    (message,) = mail.taken
    assert (mail.recipients, message["Bcc"]) == (["me@example.org"], None)
    assert message["Subject"] == "Alarm (warning): rooms: b hall b all Bcc: other example.org"
    body = as_read(message.get_body().get_content())
    assert ("&lt;img src=x&gt;" if form == "html" else "<img src=x>") in body
