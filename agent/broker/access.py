"""A broker's address, password and TLS files, and plain words for why a connection failed."""

import socket
import ssl
from collections.abc import Iterator
from pathlib import Path

from agent.broker.websocket import Closed
from agent.broker.wire import Malformed
from agent.config import Broker, Tls
from agent.errors import UsageError
from agent.text import printable

CLOSED = "it closed the connection"


def port(settings: Broker) -> int:
    return settings.port or (8883 if settings.tls else 1883)


def address(settings: Broker) -> str:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    return f"{host}:{port(settings)}"


def password(settings: Broker) -> str | None:
    if settings.password_file is None:
        return None
    try:
        return Path(settings.password_file).read_text(encoding="utf-8").rstrip("\r\n")
    except OSError as error:
        raise UsageError(f"cannot read the password_file {settings.password_file}: {error.strerror}") from None
    except UnicodeError:  # its message would quote a byte of the password
        raise UsageError(f"the password_file {settings.password_file} is not UTF-8 text") from None


def tls_context(settings: Broker) -> ssl.SSLContext | None:
    if not settings.tls:
        return None
    tls = settings.tls if isinstance(settings.tls, Tls) else Tls()
    # From Python 3.13, `create_default_context` turns down the home-made authorities that most brokers have.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if not tls.verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif tls.ca_file:
            context.load_verify_locations(tls.ca_file)
        else:
            context.load_default_certs()
    except OSError as error:
        raise UsageError(f"cannot load the ca_file {tls.ca_file}: {error.strerror}") from None
    try:
        if tls.cert_file:
            context.load_cert_chain(tls.cert_file, tls.key_file, password="")  # or OpenSSL asks on the terminal
    except OSError as error:
        files = f"{tls.cert_file} with the key in {tls.key_file or tls.cert_file}"
        raise UsageError(f"cannot load the cert_file {files} (PEM, no passphrase): {error.strerror}") from None
    return context


def faults(settings: Broker) -> Iterator[tuple[str, str]]:
    """Each key whose files this process cannot load, and why."""
    for key, load in ("password_file", password), ("tls", tls_context):
        try:
            load(settings)
        except UsageError as error:
            yield key, str(error)


def cause(error: Exception) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message}); check host, tls.ca_file and the clock"
        case ssl.SSLEOFError() | ConnectionResetError() | BrokenPipeError():
            return CLOSED
        case Closed():
            return f"{CLOSED} ({printable(str(error))})"
        case ssl.SSLError():
            reason = (getattr(error, "reason", None) or str(error)).lower().replace("_", " ")
            if "certificate" in reason or "unknown ca" in reason:
                return f"it did not accept the client certificate ({reason}); check tls.cert_file and tls.key_file"
            return f"TLS failed ({reason}); check that this port speaks TLS"
        case socket.gaierror() | UnicodeError():
            return "its host name cannot be resolved"
        case ConnectionRefusedError():
            return "connection refused; check that the broker is running, and its host and port"
        case TimeoutError():
            return "it did not answer in time"
        case Malformed():
            return "what it sent is not MQTT; check port, tls and websocket_path"
    return getattr(error, "strerror", None) or str(error)
