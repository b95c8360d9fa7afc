"""What a model with `text.clean` reads of a text: the message in a mail, and the prose around a log.

A saved model depends on these rules, and they do not travel with it. Whatever changes a plain text's
reading changes that model's answers.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from lstmix.data import Dataset
from lstmix.data.memory import JoinedText
from lstmix.text.cutting import both_ends

# These bound the cost of one huge text. HTML may hold whole pictures.
_MAX_HTML_CHARACTERS = 2_000_000
_MAX_CHARACTERS = 100_000
# A column of more characters goes last. This is about as many as the encoder reads.
_LONG_COLUMN = 400

# Any tag but a <br> between sentences. A word in capitals, such as <IBM>, is mostly no tag.
_MARKUP = re.compile(
    r"<(?:(?!br)[a-z!]|(?:HTML|HEAD|BODY|META|TABLE|DIV|FONT|BR|P)[ >]"
    r"|(?<=,<)|(?<=--<)|(?<=-- <)|br ?/?>(?:&gt;|>|Sent ))"
)
_HEADER = re.compile(r"From |[\w-]+:")
_SENTENCE_ENDS = (".", "!", "?", '"', ")")
_WRAPPED_LENGTH = 50
# A banner, a disclaimer and a footer are whole sentences too, but have one of these.
_NOTICE_WORDS = ("mail", "this message", "confiden", "vertr", "recipient", "reserved")


def clean_text(text: str) -> str:
    """The visible text of HTML, without quoted replies, signatures and disclaimers, and with logs shortened.

    Examples
    --------
    >>> clean_text("<p>Where is it?</p><blockquote>Your order has been sent.</blockquote>")
    'Where is it?'
    """
    if not isinstance(text, JoinedText):
        return text if _is_plain(text) else _cleaned(text, text)
    parts = [part if _is_plain(part) else _cleaned(part, text) for part in text.parts]
    # A cut falls in the middle, so short columns go first.
    return " ".join(sorted(parts, key=lambda part: len(part) > _LONG_COLUMN))


def cleaned_dataset(data: Dataset) -> Dataset:
    """A relation's texts stay as they are."""
    if data.task == "relation":
        return data
    return replace(
        data, texts=list(map(clean_text, data.texts)), unlabeled=list(map(clean_text, data.unlabeled))
    )


def is_mail(text: str) -> bool:
    """Whether it has HTML, a quotation, a signature or the like for `clean_text` to take out."""
    if isinstance(text, JoinedText):
        return any(map(is_mail, text.parts))
    return not _is_plain(text) and _without_mail(text, text) != both_ends(text, _MAX_CHARACTERS)


def readable_texts(texts: Sequence[str]) -> list[str] | None:
    """What a mail program would show of each, with quotations and signatures. `None` if none has markup."""
    columns = [text.parts if isinstance(text, JoinedText) else [text] for text in texts]
    shown = [list(map(_shown, parts)) for parts in columns]
    if shown == columns:
        return None
    return ["\n".join(filter(str.strip, "\n".join(parts).splitlines())) for parts in shown]


def _shown(text: str) -> str:
    return text if _is_plain(text) else "\n".join(filter(None, _opened(text)))


def _cleaned(text: str, subject: str) -> str:
    from lstmix.text.cleaning.logs import with_short_logs

    return with_short_logs(_without_mail(text, subject))


def _without_mail(text: str, subject: str) -> str:
    # Only now, as their patterns are slow to compile.
    from lstmix.text.cleaning.mail import message_of

    own_subject, body = _opened(text)
    message = message_of(both_ends(body, _MAX_CHARACTERS), own_subject or subject)
    return f"{own_subject}\n{message}" if own_subject else message


def _opened(text: str) -> tuple[str, str]:
    """The subject, if the text is a whole MIME message, and the visible text of the rest."""
    from lstmix.text.cleaning.markup import visible_text

    subject = ""
    text = both_ends(text, _MAX_HTML_CHARACTERS)
    if _HEADER.match(text):
        from lstmix.text.cleaning.mime import subject_and_body

        subject, text = subject_and_body(text) or (subject, text)
    return subject, visible_text(text)


def _is_plain(text: str) -> bool:
    """Most texts are one line, or paragraphs of sentences. The rules would take longer than the model."""
    if ":" in text and ("wrote:" in text or "Subject:" in text):
        return False
    if "<" in text and _MARKUP.search(text):
        return False
    if "\n" not in text:
        return True
    for line in text.splitlines():
        is_wrapped = len(line) >= _WRAPPED_LENGTH and ":" not in line
        if line and not (line[0].isalpha() and (is_wrapped or line.endswith(_SENTENCE_ENDS))):
            return False
    return text.rstrip().endswith(_SENTENCE_ENDS) and not any(map(text.lower().__contains__, _NOTICE_WORDS))
