"""`lstmix explain`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from lstmix.cli.data_options import Reading
from lstmix.cli.device_option import Device
from lstmix.core.errors import LstmixError
from lstmix.core.messages import printable
from lstmix.core.terminal import out, warn
from lstmix.data.examples import given_examples, open_examples

if TYPE_CHECKING:
    from lstmix.api.explain import Explanation

_N_NAMED = 5
# From the faintest to the strongest. Blue and orange stay apart for colour-blind readers.
_FOR = (195, 153, 111, 75)
_AGAINST = (230, 223, 215, 208)


def explain(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")],
    path: Annotated[
        Path | None, typer.Argument(help="A file or folder of texts, or - for standard input.")
    ] = None,
    texts: Annotated[
        list[str] | None, typer.Option("--text", help="A text to explain, in place of PATH. Repeatable.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="Explain this label, and not the predicted one.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines, as when piped.")] = False,
    device: Device = "auto",
    *,
    reading: Reading,
) -> None:
    """Show which words decided a text's label."""
    if bool(path) == bool(texts):
        raise LstmixError('Pass either a file or --text "some text", in quotes.')
    from lstmix.api.explain import explain_table
    from lstmix.model.folder import load_model

    classifier = load_model(model, device)
    options = classifier.record.completed(reading.options)
    opened = (
        open_examples(path, options, needs_labels=False) if path else given_examples(texts or [], "--text")
    )
    with opened as examples:
        show = _show if out.is_terminal and not as_json else _print_json
        warnings = explain_table(classifier, examples, label, show)
    warn(*warnings)


def _print_json(explanation: "Explanation") -> None:
    typer.echo(json.dumps(explanation.to_dict()))


def _show(explanation: "Explanation") -> None:
    pairs = list(zip(map(printable, explanation.tokens), explanation.weights, strict=True))
    largest = max(abs(weight) for _, weight in pairs) or 1

    def coloured(token: str, weight: float) -> Text:
        shades = _FOR if weight > 0 else _AGAINST
        level = round(abs(weight) / largest * len(shades))
        return Text(token, f"color(16) on color({shades[level - 1]})" if level else "")

    mark = "  (unfamiliar)" * explanation.unfamiliar
    out.print(f"{printable(explanation.label)}  {explanation.score:.1%}{mark}", style="bold")
    out.print(Text(" ").join(coloured(*pair) for pair in pairs), soft_wrap=False)
    for title, sign in (("For", 1), ("Against", -1)):
        ranked = sorted(pairs, key=lambda pair: -sign * pair[1])[:_N_NAMED]
        named = [coloured(t, weight) + f" {weight:+.2f}" for t, weight in ranked if sign * weight >= 0.005]
        if named:
            out.print(Text(f"{title + ':':<9}") + Text(", ").join(named), soft_wrap=False)
    out.print()
    for other in explanation.others or []:
        _show(other)
