"""What every job's result has in common, and how one shows in a notebook."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from lstmix.core.messages import printable


@dataclass(frozen=True, kw_only=True)
class Result:
    """`warnings` has a sentence for each kind of problem that the job met.

    A field with `repr=False` is a working part, such as a model, and is left out of `to_dict`.
    """

    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, under the keys that the command prints as JSON. What is `None` is left out."""
        names = [each.name for each in fields(self) if each.repr and each.name != "warnings"]
        return {name: _plain(value) for name in names if (value := getattr(self, name)) is not None}

    def _html(self) -> str:
        return html_table([], self.to_dict().items())

    def _repr_html_(self) -> str:
        warnings = "".join(f"<p><b>Warning:</b> {html_text(warning)}</p>" for warning in self.warnings)
        # Without these classes, a notebook would typeset what stands between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{self._html()}{warnings}</div>'


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    if hasattr(value, "to_dict"):
        return value.to_dict()
    return value._asdict() if hasattr(value, "_asdict") else value


def html_text(value: object) -> str:
    """HTML that shows a user's value and does nothing else."""
    from html import escape

    return escape(printable(value))


def html_table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    def line(tag: str, cells: Iterable[object]) -> str:
        inner = "".join(f'<{tag} style="text-align:left">{html_text(cell)}</{tag}>' for cell in cells)
        return f"<tr>{inner}</tr>"

    body = "".join(line("td", cells) for cells in rows)
    return f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>"
