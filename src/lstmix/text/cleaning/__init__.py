"""What a model with `text.clean` reads of a text: the message in a mail, and the prose around a log.

A saved model depends on these rules, and they do not travel with it. Whatever changes a plain text's
reading changes that model's answers.
"""

from dataclasses import replace

from lstmix.data import Dataset
from lstmix.data.memory import JoinedText
from lstmix.text.cutting import both_ends

# These bound the cost of one huge text. HTML may hold whole pictures.
_MAX_HTML_CHARACTERS = 2_000_000
_MAX_CHARACTERS = 100_000
# About what the encoder reads.
_LONG_COLUMN = 400


def clean_text(text: str) -> str:
    """The visible text of HTML, without quoted replies, signatures and disclaimers, and with logs shortened.

    Examples
    --------
    >>> clean_text("<p>Where is it?</p><blockquote>Your order has been sent.</blockquote>")
    'Where is it?'
    """
    if isinstance(text, JoinedText):
        # A cut falls in the middle, so short columns go first.
        return " ".join(sorted(map(clean_text, text.parts), key=lambda part: len(part) > _LONG_COLUMN))
    if _is_plain(text):
        return text
    from lstmix.text.cleaning.logs import with_short_logs

    return with_short_logs(without_mail(text))


def cleaned_dataset(data: Dataset) -> Dataset:
    """A relation's texts stay as they are."""
    if data.task == "relation":
        return data
    return replace(
        data, texts=list(map(clean_text, data.texts)), unlabeled=list(map(clean_text, data.unlabeled))
    )


def without_mail(text: str) -> str:
    """`text` itself if it shows no sign of being a mail."""
    # Only now, as their patterns are slow to compile.
    from lstmix.text.cleaning.mail import message_of
    from lstmix.text.cleaning.markup import visible_text

    return message_of(both_ends(visible_text(text[:_MAX_HTML_CHARACTERS]), _MAX_CHARACTERS))


def _is_plain(text: str) -> bool:
    if "\n" in text or "<" in text or "\r" in text:
        return False
    return not (":" in text and ("wrote:" in text or "Subject:" in text))
