"""CSV and TSV.

The standard library parses them, because its strict mode stops at a broken quote. PyArrow and DuckDB can
take the rest of the file for one cell, or lose it, without a word.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from lstmix.core.messages import option
from lstmix.data import limits
from lstmix.data.columns import count_known_names
from lstmix.data.formats import excel
from lstmix.data.grid import find_header, table_from_grid
from lstmix.data.source import Source
from lstmix.data.table import Format, Table

_NAMES = {",": "CSV", "\t": "TSV", ";": "CSV with semicolons", "|": "CSV with vertical bars"}
_SUFFIXES = (".csv", ".tsv", ".tab", ".psv", *excel.SUFFIXES)
_SPARK_NAME = re.compile(r"part-\d{5}-.*[-.]c\d{3}\..*")
_ESCAPE = re.compile(r'\\(["\\])')


@dataclass(frozen=True)
class _Dialect:
    separator: str
    quoted: bool = True
    spaced: bool = False
    # Whether a quote inside quotes is written \", as by Spark.
    escaped: bool = False

    def parse(self, lines: Iterable[str]) -> Iterator[list[str]]:
        reader = csv.reader(
            _with_doubled_quotes(lines, self.separator) if self.escaped else lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=True,
        )
        while True:
            # The limit is global, and must be as we found it whenever the caller's code runs.
            previous = csv.field_size_limit(limits.MAX_TEXT_CHARACTERS)
            try:
                cells = next(reader, None)
            finally:
                csv.field_size_limit(previous)
            if cells is None:
                return
            yield cells

    def sample(self, source: Source) -> tuple[list[list[str]], bool]:
        """The first rows, and whether a misplaced quote cut them short."""
        rows: list[list[str]] = []
        try:
            for cells in self.parse(source.head):
                rows.append(cells)
        except csv.Error as error:
            # The head may well end in the middle of a quoted cell.
            return rows, "end of data" not in str(error)
        return rows, False


def _with_doubled_quotes(lines: Iterable[str], separator: str) -> Iterator[str]:
    """Spark escapes only inside quotes. The `csv` module would also take the backslash out of other cells."""
    cell = re.compile(rf'(?<![^{re.escape(separator)}])"((?:[^"\\]|\\.|"")*+)("?)', re.DOTALL)
    is_open = False

    def doubled(match: re.Match[str]) -> str:
        nonlocal is_open
        is_open = not match[2]
        return '"' + _ESCAPE.sub(lambda escape: escape[1].replace('"', '""'), match[1]) + match[2]

    for line in lines:
        # A line inside a cell is handled as if the cell began with it.
        yield cell.sub(doubled, '"' + line)[1:] if is_open else cell.sub(doubled, line)


def _fit(dialect: _Dialect, source: Source) -> tuple[int, bool, float]:
    """Greater for a better reading: known names in the header, then several columns, then even rows."""
    from statistics import mode

    rows, _ = dialect.sample(source)
    header = find_header(rows, source.options)
    widths = [len(cells) for cells in rows[header or 0 :] if cells]
    if not widths:
        return 0, False, 0.0
    width = mode(widths) if header is None else widths[0]
    n_names = 0 if header is None else count_known_names(rows[header], source.options)
    evenness = widths.count(width) / len(widths)
    return n_names, width > 1 and (evenness > 0.8 or n_names > 0), evenness


def _quoting(separator: str, source: Source) -> _Dialect:
    """The way of quoting that the first lines show."""
    plain = _Dialect(separator)
    rows, is_broken = plain.sample(source)
    is_from_spark = bool(_SPARK_NAME.fullmatch(source.path.name))
    if is_from_spark or any('\\"' in line for line in source.head):
        escaped = replace(plain, escaped=True)
        if _soundness(escaped, source) > _soundness(plain, source):
            return escaped
        # Spark's first escape may come after these lines, unless it was told to double its quotes.
        if is_from_spark and not any('"' in cell for cells in rows for cell in cells):
            return escaped
    if any(f'{separator} "' in line for line in source.head):
        spaced = replace(plain, spaced=True)
        spaced_rows, is_spaced_broken = spaced.sample(source)
        opens_cells = spaced_rows != [[cell.lstrip(" ") for cell in cells] for cells in rows]
        if opens_cells and not is_spaced_broken and _soundness(spaced, source) >= _soundness(plain, source):
            return spaced
    # Programs that write tabs often quote nothing, and then a text is free to start with a quote.
    return replace(plain, quoted=False) if separator == "\t" and is_broken else plain


def _soundness(dialect: _Dialect, source: Source) -> tuple[bool, int]:
    """Greater for a reading with no misplaced quote, and then with more rows of one width."""
    from statistics import mode

    rows, is_broken = dialect.sample(source)
    widths = [len(cells) for cells in rows if cells]
    return not is_broken, widths.count(mode(widths)) if widths else 0


def _dialect(source: Source, separators: Iterable[str]) -> _Dialect:
    candidates = [_quoting(separator, source) for separator in source.findings.separator or separators]
    best = max(candidates, key=lambda dialect: _fit(dialect, source))
    rows, _ = best.sample(source)
    header = find_header(rows, source.options)
    names = [] if header is None else rows[header][1:]
    return replace(best, spaced=True) if names and all(name.startswith(" ") for name in names) else best


def _separators(source: Source) -> list[str]:
    """Among equally good separators, the first wins."""
    return sorted(_NAMES, key=lambda separator: separator != ("\t" if source.suffix == ".tsv" else ","))


def _matches(source: Source) -> bool:
    if source.suffix in _SUFFIXES or source.findings.separator:
        return True
    # Prose has commas too, so a file that could be plain text has to show a header or columns of its own.
    dialect = _dialect(source, _separators(source))
    n_names, has_columns, evenness = _fit(dialect, source)
    if source.needs_labels:
        return has_columns or n_names > 0
    rows, _ = dialect.sample(source)
    if n_names and has_columns:
        return n_names > 1 or (evenness > 0.8 and len(rows) > 1)
    if n_names:
        names = source.options.text_columns or ("text",)
        return len(rows) > 1 and len(rows[0]) == 1 and rows[0][0].lower() in map(str.lower, names)
    return has_columns and any(column.isdecimal() for column in source.options.text_columns)


def _grid(dialect: _Dialect, source: Source) -> Iterator[Sequence[str | None]]:
    number = 1
    # The lines of the row that is being parsed.
    row_lines: list[str] = []
    # R quotes every name and string, and writes a missing value as a bare NA.
    quotes_strings = False

    def lines() -> Iterator[str]:
        for line in source.lines():
            row_lines.append(line)
            yield line

    try:
        for cells in dialect.parse(lines()):
            raw = "".join(row_lines)
            _check_quotes(cells, row_lines, number, source)
            if number == 1:
                quotes_strings = raw.strip() == dialect.separator.join(f'"{cell}"' for cell in cells)
            has_bare_na = quotes_strings and "NA" in cells and '"NA"' not in raw
            yield [None if cell == "NA" else cell for cell in cells] if has_bare_na else cells
            row_lines.clear()
            number += 1
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"a cell is longer than the limit of {limits.MAX_TEXT_CHARACTERS:,} characters."
            raise source.error(f"{problem} Look for a quote that is never closed.", "row", number) from error
        advice = ""
        if '\\"' in "".join(row_lines) and not dialect.escaped:
            advice = f' If the file writes it as \\", pass {option("format", "csv-backslash")}.'
        elif dialect.separator == "\t":
            advice = f" If the file quotes nothing, pass {option('format', 'tsv-unquoted')}."
        raise source.error(
            "a cell opens with a double quote but does not end with one. Put the whole cell in quotes, "
            f'and write a quote inside it twice ("").{advice}',
            "row",
            number,
        ) from error


def _check_quotes(cells: list[str], lines: list[str], number: int, source: Source) -> None:
    if ' "' in lines[-1] and any(cell.startswith(' "') and cell.endswith('"') for cell in cells):
        source.notes.count("A space comes before a quoted cell in {}: kept the quotes as text.", number)
    # In a TSV file that quotes nothing, a text that starts with a quote can swallow the rows below it.
    is_open = len(lines) > 1 and len(cells) > 1 and not source.options.format and source.suffix != ".csv"
    if (
        is_open
        and source.findings.separator == "\t"
        and all(line.count("\t") == len(cells) - 1 for line in lines)
    ):
        raise source.error(
            "a quoted cell spans lines that look like rows. If they are, pass "
            f"{option('format', 'tsv-unquoted')}. If they are one text, pass {option('format', 'tsv')}.",
            "row",
            number,
        )


def _read(source: Source, dialect: _Dialect | None = None, separators: str = "") -> Table:
    dialect = dialect or _dialect(source, separators or _separators(source))
    source.findings.separator = dialect.separator
    description = _NAMES[dialect.separator] + ("" if dialect.quoted else " without quoting")
    return table_from_grid(description, _grid(dialect, source), source)


def _read_escaped(source: Source) -> Table:
    return _read(source, replace(_dialect(source, _separators(source)), quoted=True, escaped=True))


CSV = Format("csv", _matches, _read)
BACKSLASH_CSV = Format("csv-backslash", lambda source: False, _read_escaped)
TSV = Format("tsv", lambda source: False, partial(_read, separators="\t"))
UNQUOTED_TSV = Format(
    "tsv-unquoted", lambda source: False, partial(_read, dialect=_Dialect("\t", quoted=False))
)
