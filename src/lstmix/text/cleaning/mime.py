"""The subject and the body of a whole MIME message, as a .eml file holds it."""

import re
from contextlib import suppress
from email import message_from_string
from email.errors import MessageError
from email.header import decode_header, make_header
from email.message import Message
from email.policy import Compat32

# The parser's time grows with the square of a header's length, and with the depth of the parts.
_MAX_HEADER_LENGTH = 1_000
_MAX_PARTS = 50

_HEADERS = re.compile(r"(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*+){2,}+\r?\n")


class _ShortHeaders(Compat32):
    def header_fetch_parse(self, name: str, value: str) -> str:
        return value[:_MAX_HEADER_LENGTH]


def subject_and_body(text: str) -> tuple[str, str] | None:
    """`None` unless the text is such a message, with a body of text. Attachments are left out."""
    if not _HEADERS.match(text) or text.lower().count("content-type:") > _MAX_PARTS:
        return None
    with suppress(RecursionError):
        message = message_from_string(text, policy=_ShortHeaders())
        # A request to a web server has a type too, but no sender.
        if not ("from" in message and ("mime-version" in message or "content-type" in message)):
            return None
        parts = [part for part in message.walk() if part.get_content_disposition() != "attachment"]
        for kind in ("text/plain", "text/html"):
            bodies = (_body(part) for part in parts if part.get_content_type() == kind)
            if body := next(filter(str.strip, bodies), None):
                return _subject(message), body
    return None


def _subject(message: Message) -> str:
    subject = " ".join(message.get("subject", "").split())
    with suppress(LookupError, ValueError, MessageError):
        return str(make_header(decode_header(subject)))
    return subject


def _body(part: Message) -> str:
    """Any other body was decoded with the file that it came in."""
    if part.get("content-transfer-encoding", "").strip().lower() in ("base64", "quoted-printable"):
        # Punycode is for host names, and takes quadratic time.
        for charset in (part.get_content_charset("utf-8").replace("punycode", ""), "utf-8"):
            with suppress(LookupError, ValueError):
                if isinstance(data := part.get_payload(decode=True), bytes):
                    return data.decode(charset, errors="replace")
    with suppress(ValueError):
        return str(part.get_payload())
    return ""
