"""The text that a reader of an HTML mail sees, with its quotations and signature marked as in plain mail."""

import re
from collections import Counter
from html.parser import HTMLParser
from typing import NamedTuple

_DOCUMENT = {"!doctype", "html", "head", "body", "meta"}
_BLOCKS = {
    *("address", "article", "blockquote", "center", "dd", "div", "dt", "footer", "header", "hr", "li"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "main", "ol", "p", "pre", "section", "table", "tr", "ul"),
}
_CELLS = {"td", "th"}
_UNSEEN = {"script", "style", "template", "title", "xml"}
_NEVER_CLOSED = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"}

_NAMES = sorted({*_DOCUMENT, *_BLOCKS, *_CELLS, "a", "b", "br", "em", "font", "i", "img", "span", "strong"})
_TAG = re.compile(rf"<({'|'.join(_NAMES)}|style|title)(?=[\s/>])", re.IGNORECASE)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_FOLLOWED_BY_PROSE = re.compile(r"<\w+[^<>]{0,80}>(?: [a-z]|[,.:;'\"`])")
_MAIL_CLIENTS = re.compile(r"""<br\b|<blockquote|<body|\bdir=["'](?:ltr|rtl|auto)|Mso[A-Z]|gmail_""")
_HIDDEN = re.compile(r"display: ?none|visibility: ?hidden|mso-hide: ?all")
_KEEPS_LINES = re.compile(r"white-space: ?pre")
_QUOTE_NAME = re.compile(r"[a-z]_quote|[-_]quoted|^quoted")
_SPACES = re.compile(r"\s+")
# The parser raises an error on Word's conditional marks, and on a character's number if it is huge.
_UNPARSABLE = re.compile(r"<!(?=\[)|&#(?=\d{9})")


def visible_text(text: str) -> str:
    """`text` itself, unless it is written in HTML. One that only mentions or shows some markup is not."""
    first = _TAG.search(text)
    if not first or _is_mentioned(text, first):
        return text
    start = 0 if text.startswith(("<!--", "<?xml")) else first.start()
    subject = text[:start].strip()
    markup = text[start:]
    if "`" in subject or subject.endswith(":") or subject.count("\n") > 1:
        return text
    is_document = first[1].lower() in _DOCUMENT
    if subject and not (is_document or markup.rstrip().endswith(">") or _BREAK.match(markup)):
        return text
    reader = _Reader()
    # It is never closed, as that takes quadratic time on broken tags. A browser, too, drops an unended one.
    reader.feed(_UNPARSABLE.sub(r"\g<0> ", markup) + "\n")
    seen = "\n".join(reader.lines())
    loose = " ".join(reader.loose)
    if not seen.strip() or ("\n" in loose and not is_document):  # Such lines are Markdown's.
        return text
    # A question has more words around its sample of HTML than in it. A mail has few beside its subject.
    n_outside = len(subject.split()) + len(loose.split())
    if n_outside > len(seen.split()) - len(loose.split()) and not _MAIL_CLIENTS.search(markup):
        return text
    return f"{subject}\n{seen}".strip()


def _is_mentioned(text: str, tag: re.Match[str]) -> bool:
    """As in "the <table> tag": a sentence goes on after it, and nothing closes it."""
    if not _FOLLOWED_BY_PROSE.match(text, tag.start()):
        return False
    name = tag[1]
    return name.lower() not in _NEVER_CLOSED and text.count(f"<{name}") > text.count(f"</{name}>")


class _Element(NamedTuple):
    tag: str = ""
    is_hidden: bool = False
    keeps_lines: bool = False
    is_quoted: bool = False


class _Reader(HTMLParser):
    """It builds no tree, so depth costs nothing. `loose` has the text that is outside every element."""

    def __init__(self) -> None:
        super().__init__()
        self.loose: list[str] = []
        self._open = [_Element()]
        self._n_open: Counter[str] = Counter()
        self._lines: list[str] = []
        self._line: list[str] = []

    def lines(self) -> list[str]:
        self._end_line()
        return self._lines

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        parent = self._open[-1]
        given = {name: (value or "").lower() for name, value in attrs}
        style = given.get("style", "")
        names = f"{given.get('class', '')} {given.get('id', '')}"
        if tag in _BLOCKS:
            self._end_paragraph()
            if "signature" in names and not parent.is_quoted:
                self._lines.append("-- ")
        elif tag == "br":
            self._end_line()
        elif tag in _CELLS:
            self._line.append(" ")
        if tag not in _NEVER_CLOSED:
            is_hidden = tag in _UNSEEN or "hidden" in given or bool(_HIDDEN.search(style))
            keeps_lines = tag == "pre" or bool(_KEEPS_LINES.search(style))
            is_quoted = tag == "blockquote" or (tag == "div" and bool(_QUOTE_NAME.search(names)))
            self._n_open[tag] += 1
            self._open.append(
                _Element(
                    tag,
                    parent.is_hidden or is_hidden,
                    parent.keeps_lines or keeps_lines,
                    parent.is_quoted or is_quoted,
                )
            )

    def handle_endtag(self, tag: str) -> None:
        if not self._n_open[tag]:
            return
        if tag in _BLOCKS or self._open[-1].tag in _BLOCKS:
            self._end_paragraph()
        closed = None
        while closed != tag:  # It also closes whatever was left open inside it.
            closed = self._open.pop().tag
            self._n_open[closed] -= 1

    def handle_data(self, data: str) -> None:
        element = self._open[-1]
        if element.is_hidden:
            return
        if not element.tag:
            self.loose.append(data.strip())
        first, *others = data.split("\n") if element.keeps_lines else [data]
        self._line.append(first)
        for line in others:
            self._end_line()
            self._line.append(line)

    def _end_line(self) -> None:
        line = _SPACES.sub(" ", "".join(self._line)).strip()
        self._lines.append(f"> {line}" if line and self._open[-1].is_quoted else line)
        self._line.clear()

    def _end_paragraph(self) -> None:
        self._end_line()
        if self._lines[-1]:
            self._lines.append("")
