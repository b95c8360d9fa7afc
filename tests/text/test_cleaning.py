import html
import pickle
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.mail import CARD, HEADERS, LOG, STYLES
from lstmix import clean_text
from lstmix.data.memory import joined_text

MESSAGE = "The box hasn't come, & I paid <5 days ago"
OTHER = "Your invoice is attached. Please pay within thirty days."
KEEPS_MORE = ("Only a forward", "Above a log", "Below a log")


def words(text):
    return clean_text(text).split()


@pytest.mark.parametrize("style", [name for name in STYLES if name not in KEEPS_MORE])
def test_only_the_message_is_left_of_each_programs_mail(style):
    message = f"{MESSAGE}. {MESSAGE}"
    assert words(STYLES[style](message, OTHER)) == message.split()


@pytest.mark.parametrize(
    "below",
    [
        f"\n\nOn Monday, the shop wrote:\n> {OTHER}",
        f"\n\nOn Mon, Mar 3, 2026 at 10:00 AM A Long Name <\nshop@example.com> wrote:\n\n> {OTHER}",
        f"\n\n* Shop <shop@example.com> [2026-03-03 10:00]:\n> {OTHER}",
        f"\n\n---- On Tue, 03 Mar 2026 10:00:00 +0100 Shop <shop@example.com> wrote ----\n\n{OTHER}",
        f"\n\n在 2026年3月3日，10:00，Shop <shop@example.com> 写道：\n\n{OTHER}",
        f"\n\n*From:* Shop\n*Sent:* Tuesday\n*To:* Alex\n\n{OTHER}",
        f"\n\nNuo: Shop <shop@example.com>\nIšsiųsta: 2026-03-03 10:00\nKam: Alex\nTema: Labas\n\n{OTHER}",
        f" From: Shop Sent: Monday 9:14 To: Alex Subject: Hi {OTHER}",
        f"<br><br>On Monday, the shop wrote:<br>&gt; {OTHER}",
        "<br><br>Regards,<br>Alex",
        "\n\nThanks, Alex",
        "\n\nLinkėjimai,\nAlex Example",
        f"\n{CARD}",
        "\n\nThis message is confidential. If you are not the intended recipient, delete it.",
        "\n\nYou are receiving this email because you have an account.",
    ],
)
def test_other_quotations_and_signatures_are_left_out(below):
    assert words(MESSAGE + below) == MESSAGE.split()


@pytest.mark.parametrize(
    "text",
    [
        "The <div> tag is not rendered",
        "<select> does not open in Safari",
        "<html lang> is missing from the login page",
        '<a href="x">link</a> is shown as raw text in my invoice',
        'How do I centre this? <div class="a">hello</div>',
        "The page is blank: <html><body>hello</body></html>",
        "This fails\n\n```html\n<div>a</div>\n--\nThanks\n```",
        "A crash\n\n<!-- Describe it -->\n<b>Steps</b> one\n\ntwo <details><p>more</p></details>",
        "I get this error:\n> Payment declined",
        "It says\n> Payment declined\nwhenever I pay",
        "A crash\n\n>>> foo()\n3\n>>> bar()",
        "My trip\nFrom: London\nTo: Paris\nDate: 5 May\nPlease change it",
        "Name: Alex\nEmail: alex@example.com\nSubject: box\nMessage: not here",
        "Privacy\n\nI got this email in error, and it is confidential.",
        "It broke\n\nThanks,\nbut it still does not work",
        "Login\n\nExample Inc, our customer, cannot log in",
        "Sent from my iPhone\n",
        "Host: example.com\nContent-Type: text/plain\n\nThis request fails",
        "<div><img src='a.png'></div>",
        LOG,
    ],
)
def test_a_text_that_only_looks_like_mail_is_kept_whole(text):
    assert clean_text(text) == text


@pytest.mark.parametrize(
    "above",
    [
        f"FYI, see below.\n\n{HEADERS}\n\n",
        f"A customer called about this one\n\nBegin forwarded message:\n\n{HEADERS}\n\n",
        f"FW: a customer called about this one\n\n{HEADERS}\n\n",
        f"Can you take this one? The customer is upset.\n\n{HEADERS}\n\n",
        f"Sent from my iPhone\n\n-----Original Message-----\n{HEADERS}\n\nFYI\n\n{HEADERS}\n\n",
    ],
)
def test_a_forward_keeps_its_message_and_not_what_that_quotes(above):
    cleaned = clean_text(f"{above}{MESSAGE}\n\nBest regards,\n{CARD}\n\n> {OTHER}")
    assert cleaned.endswith(MESSAGE)
    assert "example.com" not in cleaned


@pytest.mark.parametrize("encoding", ["8bit", "quoted-printable", "base64"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
@pytest.mark.parametrize("kind", ["plain", "html"])
def test_a_whole_mime_message_gives_its_subject_and_its_message(encoding, charset, kind):
    mail = EmailMessage()
    mail["From"] = "alex@example.com"
    mail["Subject"] = "Größe falsch"
    body = "Die Größe passt nicht\n\nViele Grüße\nAlex"
    body = f"<p>{body}</p>".replace("\n", "<br>") if kind == "html" else body
    mail.set_content(body, subtype=kind, charset=charset, cte=encoding)
    mail.add_attachment(OTHER, filename="invoice.txt")
    assert " ".join(words(mail.as_bytes().decode(charset))) == "Größe falsch Die Größe passt nicht"


MIME_BITS = [
    *("Content-Type: multipart/mixed; boundary=b\n", "Content-Type: text/plain; charset=", "idna", "hex"),
    *("Content-Transfer-Encoding: base64\n", "Subject: =?none?b?", "?=", "--b\n", "\n", "é", "\ud800", "YQ"),
]


@given(st.lists(st.sampled_from(MIME_BITS)).map("".join))
def test_no_broken_mime_message_is_refused_or_emptied(rest):
    assert clean_text(f"From: alex@example.com\nMIME-Version: 1.0\n{rest}\n\n{rest}").strip()


def test_a_reply_between_quotations_and_a_postscript_are_kept():
    mail = "On Monday, the shop wrote:\n> Which?\nThe red\n> When?\nToday\n\nCheers,\nAlex\n\nPS: by post"
    assert words(mail) == ["The", "red", "Today", "PS:", "by", "post"]


def test_a_banner_and_a_greeting_are_left_out():
    banner = "CAUTION: This email originated from outside the firm. Do not click\nlinks in it."
    assert clean_text(f"{banner}\n\nDear Ms Example,\n\n{MESSAGE}") == MESSAGE


def test_logs_give_way_to_the_prose_around_them():
    trace = 'Traceback (most recent call last):\n  File "a.py", line 1, in main\n    raise error\n' * 20
    cleaned = clean_text(f"{LOG}\nIt fails at night\n{trace}OSError: [Errno 28] /var\nWhat should we do?")
    assert cleaned.startswith(f"It fails at night\n{LOG[:20]}")
    assert cleaned.endswith("[Errno 28] /var\nWhat should we do?")
    assert len(cleaned) < 100


def test_columns_are_cleaned_apart_and_a_long_one_goes_last():
    body = "It is late. " * 50
    joined = joined_text([f"{body}\n\n{HEADERS}\n\n{OTHER}", "Where is it", "<p>By post</p>"])
    assert words(pickle.loads(pickle.dumps(joined))) == f"Where is it By post {body}".split()


def test_a_subject_column_tells_that_the_body_forwards():
    body = f"A customer called about this one\n\n{HEADERS}\n\n{MESSAGE}"
    assert MESSAGE in clean_text(joined_text(["FW: a box", body]))
    assert MESSAGE not in clean_text(joined_text(["RE: a box", body]))


@given(st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn", "Co", "Z"]), min_size=1))
def test_any_word_comes_back_from_html(word):
    assert clean_text(f"<html><body><p>a{html.escape(word)}</p></body></html>") == f"a{word}"


BITS = ["<div>", "</p>", "<a b='", "<![", "<!--", "&#", "9", "<br>", "> ", "\n", "--\n", "\ud800", "From: a "]


@given(st.lists(st.sampled_from([*BITS, "<html>", "On Monday, it wrote:", "Thanks,", "word "])).map("".join))
def test_no_text_is_refused_or_emptied(text):
    assert bool(clean_text(text).strip()) == bool(text.strip())


@pytest.mark.parametrize("bit", BITS)
def test_a_message_survives_above_a_mass_of_broken_markup(bit):
    assert clean_text(f"<html><body>It is late<p>&#{bit * 10_000}").startswith("It is late")


@pytest.mark.parametrize(
    "fields",
    [
        "From: a@example.com\nSubject: Order\nMessage: ",
        "From: a@example.com\nDate: 3 June 2024\nSubject: Order\nYour message: ",
        "From: a@example.com\nSubject: Order\n\n",
    ],
)
def test_a_contact_form_keeps_its_message(fields):
    assert "the lamp never came" in clean_text(
        f"New submission from the website\n{fields}the lamp never came"
    )
