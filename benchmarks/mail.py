"""Dresses a task's test texts as mail, and prints how many keep the labels of their plain texts.

    python -m benchmarks.mail DATA_FOLDER MODEL --task ag-200-alone

`python -m benchmarks.accuracy --keep` saves such a model. A quoted text is always of another class. The
mails are made up, after the layouts of the programs that they are named for.
"""

import argparse
import html
import textwrap
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.tasks import TASKS, load_task
from lstmix import Predictor

SENDER = "Support <support@example.com>"
CARD = "Alex Example\nSenior Market Analyst | Example Capital Ltd\nTel: +44 20 7946 0000\nwww.example.com"
DISCLAIMER = (
    "This email and any attachments are confidential and intended solely for the addressee. If you have "
    "received it in error, please notify the sender and delete it. The company accepts no liability for "
    "any damage caused by software viruses."
)
HEADERS = f"From: {SENDER}\nSent: Monday, January 5, 2026 9:14 AM\nTo: Alex Example\nSubject: Your news"
ATTRIBUTIONS = {
    "German": f"Am 05.01.2026 um 09:14 schrieb {SENDER}:",
    "French": f"Le lun. 5 janv. 2026 à 09:14, {SENDER} a écrit\u00a0:",
    "Spanish": f"El lun, 5 ene 2026 a las 9:14, {SENDER} escribió:",
    "Japanese": f"2026年1月5日(月) 9:14 {SENDER}:",
    "Lithuanian": f"2026-01-05, pr 09:14 {SENDER} rašė:",
}
LOG = "\n".join(
    f"2026-01-05 09:14:{n:02} ERROR [pool-{n}] db.connect: timeout after {n}ms" for n in range(60)
)


def tagged(text: str) -> str:
    return html.escape(text).replace("\n", "<br>")


def quoted(text: str) -> str:
    return textwrap.indent(textwrap.fill(text, 72, break_on_hyphens=False), "> ")


def page(body: str) -> str:
    head = '<meta charset="utf-8"><title>Mail</title><style>p {margin: 0; font-family: Arial}</style>'
    return f"<!DOCTYPE html>\n<html><head>{head}</head>\n<body>{body}</body></html>"


def in_word(text: str) -> str:
    """A paragraph for each line."""
    return "\n".join(f"<p class=MsoNormal>{tagged(line)}<o:p></o:p></p>" for line in text.splitlines())


# Each makes a mail of a text and of another, which it may quote.
STYLES: dict[str, Callable[[str, str], str]] = {
    "HTML in tables, with a hidden preview": lambda text, other: page(
        f'<div style="display:none">{tagged(other)}</div><table><tr><td><font>{tagged(text)}</table>'
    ),
    "Gmail, HTML": lambda text, other: (
        f'<div dir="ltr">{tagged(text)}<br><div class="gmail_signature">{tagged(CARD)}</div></div><br>'
        '<div class="gmail_quote"><div class="gmail_attr">'
        f"On Mon, Jan 5, 2026 at 9:14\u202fAM {tagged(SENDER)} wrote:<br></div>"
        f'<blockquote class="gmail_quote">{tagged(other)}</blockquote></div>'
    ),
    "Gmail, plain": lambda text, other: (
        f"{text}\r\n\r\nOn Mon, Jan 5, 2026 at 9:14 AM {SENDER}\r\nwrote:\r\n\r\n{quoted(other)}"
    ),
    "Outlook, HTML": lambda text, other: page(
        "<!--[if gte mso 9]><xml><o:shapedefaults /></xml><![endif]-->"
        + in_word(f"Hi team,\n\n{text}\n\nKind regards,\n{CARD}")
        + f'<div style="border-top:solid"><p>{tagged(HEADERS)}</p></div>{in_word(other)}'
    ),
    "Outlook, plain": lambda text, other: f"{text}\n\n-----Original Message-----\n{HEADERS}\n\n{other}",
    "Outlook on a phone": lambda text, other: (
        f"{text}\n\nGet Outlook for iOS<https://example.com/o>\n{'_' * 32}\n{HEADERS}\n\n{other}"
    ),
    "Outlook, German": lambda text, other: (
        f"{text}\n\nMit freundlichen Grüßen\nAlex Example\n\nVon: {SENDER}\n"
        f"Gesendet: Montag, 5. Januar 2026 09:14\nAn: Alex Example\nBetreff: Neues\n\n{other}"
    ),
    "Apple Mail, HTML": lambda text, other: page(
        f'{tagged(text)}<br><br><div>Sent from my iPhone</div><blockquote type="cite">'
        f"On 5 Jan 2026, at 09:14, {tagged(SENDER)} wrote:<br><br></blockquote>"
        f'<blockquote type="cite"><div>{tagged(other)}</blockquote>'
    ),
    "Apple Mail, plain": lambda text, other: (
        f"{text}\n\nSent from my iPhone\n\n> On Jan 5, 2026, at 9:14 AM, {SENDER} wrote:\n> \n{quoted(other)}"
    ),
    "Thunderbird, HTML": lambda text, other: page(
        f'<p>{tagged(text)}</p><div class="moz-cite-prefix">On 1/5/26 09:14, Support wrote:<br></div>'
        f'<blockquote type="cite"><pre>{tagged(other)}</pre></blockquote>'
        f'<pre class="moz-signature">-- \n{CARD}</pre>'
    ),
    "Thunderbird, reply below": lambda text, other: (
        f"On 1/5/26 09:14, Support wrote:\n{quoted(other)}\n\n{text}\n\n-- \n{CARD}"
    ),
    "Bare quotation": lambda text, other: f"{text}\n\n{quoted(other)}",
    "On one line": lambda text, other: f"{text} On Mon, Jan 5, 2026 at 9:14 AM {SENDER} wrote: > {other}",
    **{
        f"Attribution in {language}": lambda text, other, line=line: f"{text}\n\n{line}\n{quoted(other)}"
        for language, line in ATTRIBUTIONS.items()
    },
    "Signature and disclaimer": lambda text, _: f"{text}\n\nBest regards,\n{CARD}\n\n{DISCLAIMER}",
    "Signature with no closing": lambda text, _: f"{text}\n\n{CARD}",
    "Wrapped disclaimer": lambda text, _: f"{text}\n\n{textwrap.fill(DISCLAIMER)}",
    "Only a quotation": lambda text, _: quoted(text),
    "Only a forward": lambda text, _: f"---------- Forwarded message ---------\n{HEADERS}\n\n{text}",
    "Above a log": lambda text, _: f"{text}\n\n{LOG}",
    "Below a log": lambda text, _: f"{LOG}\n\n{text}",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="see benchmarks/tasks.py")
    parser.add_argument("model", type=Path)
    parser.add_argument("--task", choices=TASKS, default="ag-200-alone")
    parser.add_argument("--rows", type=int, help="how many of the test rows")
    options = parser.parse_args()
    task = load_task(options.folder, options.task)
    texts = task.test_texts[: options.rows]
    truth = np.array(task.test_labels[: options.rows])
    random = np.random.default_rng(0)
    others = [texts[random.choice(np.flatnonzero(truth != label))] for label in truth]
    predictor = Predictor(options.model)

    def labels_of(texts: list[str]) -> np.ndarray:
        return np.array([str(prediction.label) for prediction in predictor.classify(texts)])

    plain = labels_of(texts)
    print("| Style | Keep their label % | Error % |\n|---|---|---|")
    print(f"| Plain | | {100 * np.mean(plain != truth):.1f} |")
    for name, dress in STYLES.items():
        labels = labels_of(list(map(dress, texts, others)))
        kept, wrong = 100 * np.mean(labels == plain), 100 * np.mean(labels != truth)
        print(f"| {name} | {kept:.1f} | {wrong:.1f} |", flush=True)


if __name__ == "__main__":
    main()
