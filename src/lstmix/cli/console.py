"""Where commands write: results to `out`, progress and warnings to `err`. Users' text is never markup."""

from rich.console import Console
from rich.text import Text

out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def warn(message: str) -> None:
    err.print(Text.assemble(("Warning: ", "yellow"), message))


def fail(message: str) -> None:
    err.print(Text.assemble(("Error: ", "red"), message))
