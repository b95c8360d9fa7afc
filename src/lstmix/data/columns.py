"""Chooses the text and label columns: those that the user named, or else those with a usual name."""

import re
from collections.abc import Callable, Sequence

from lstmix.core.messages import listed, option, quoted
from lstmix.data.guesses import guess_columns, is_guess
from lstmix.data.indicators import holds_marks
from lstmix.data.labels import label_key
from lstmix.data.options import ReadOptions
from lstmix.data.source import Source
from lstmix.data.table import Layout, Row, Table, is_blank

# In each list the first name outranks the others, which are equals.
_TEXT_NAMES = (
    *("text", "texts", "body", "content", "document", "sentence", "description", "abstract", "article"),
    *("review", "reviewtext", "comment", "commenttext", "message", "tweet", "feedback", "question"),
    "utterance",
)
_LABEL_NAMES = (
    *("label", "labels", "class", "classindex", "category", "target", "sentiment", "polarity", "topic"),
    *("intent", "tag"),
)
# These often sit beside the label column, so they count only where there is none.
_OTHER_LABEL_NAMES = ("classes", "categories", "topics", "tags", "relation")
_GUESS_NAMES = ("predictedlabel", "predictedlabels")
# What doccano once called the text. It is also "date" in Portuguese, Italian and Polish.
_LAST_TEXT_NAMES = ("data",)
_TITLE_NAMES = ("title", "headline", "subject")
# What Jira and ServiceNow call a title.
_OTHER_TITLE_NAMES = ("summary", "shortdescription")
# Jira writes a column of one name for each label of an issue.
_REPEATED_NAMES = ("labels", "tags", "categories", "topics")
# pandas tells columns of one name apart as `Labels`, `Labels.1` and so on.
_COPY_NUMBER = re.compile(r"\.\d{1,3}$")

_MAX_COLUMNS_LISTED = 30
_MIN_WORDS_IN_PROSE = 3
_MAX_WORDS_IN_DATE = 6


def choose_layout(table: Table, source: Source, head: Callable[[], list[Row]]) -> Layout:
    """The label column is left out where the source needs no labels. `head` gives the first rows."""
    if table.layout is not None:
        layout = table.layout
    else:
        layout = Layout(_Chooser(table, source).text(head))
        if source.needs_labels:
            layout = with_labels(table, source, layout, head)
    if source.needs_labels and layout.label is None and not layout.indicators:
        raise source.error(
            f"it reads as {table.description}, which has no labels. Pass a table with a text and a label "
            f"column, or name the file's format with {option('format')}."
        )
    return layout


def with_labels(table: Table, source: Source, layout: Layout, head: Callable[[], list[Row]]) -> Layout:
    labels = _Chooser(table, source).labels(layout.text, head)
    return Layout(layout.text, indicators=labels) if len(labels) > 1 else Layout(layout.text, labels[0])


def label_columns(table: Table, source: Source, layout: Layout, head: Callable[[], list[Row]]) -> list[int]:
    """Where a table that need not have labels has them. Only the rows of `head` can show 0/1 columns."""
    return _Chooser(table, source).any_labels(layout.text, head)


def weight_column(table: Table, source: Source, layout: Layout) -> int | None:
    """One table of several may lack the column that the user named."""
    name = source.options.weight_column
    if not name or not _weight_columns(table, name):
        return None
    column = _Chooser(table, source).find(name, option("weight_column"))
    if column in (*layout.text, *layout.labels):
        raise source.error(f"{option('weight_column')} names a column of texts or labels. Name another.")
    return column


def _weight_columns(table: Table, name: str | None) -> list[int]:
    keys = ((folded(column), str(index + 1)) for index, column in enumerate(table.columns))
    return [index for index, own in enumerate(keys) if name and folded(name) in own]


def find_columns(table: Table, source: Source, columns: Sequence[str], keyword: str) -> list[int]:
    """Each is a name or a number from 1, which the user gave as the option `keyword`."""
    chooser = _Chooser(table, source)
    return list(dict.fromkeys(chooser.find(column, option(keyword)) for column in columns))


def holds_names(table: Table, layout: Layout, head: Callable[[], list[Row]]) -> bool:
    """Whether its label columns are one list spread out, as under `Labels, Labels` or `tag1, tag2`."""
    stems = {folded(table.columns[index]).rstrip(".0123456789") for index in layout.indicators}
    if len(stems) != 1 or stems == {""}:
        return False
    is_repeated = len({table.columns[index] for index in layout.indicators}) == 1
    return is_repeated or not holds_marks(cells[index] for _, cells in head() for index in layout.indicators)


def describe_layout(table: Table, *layouts: Layout) -> str:
    """Several `layouts` differ only in where the labels are."""
    if table.layout is not None:
        return table.description
    names = [quoted(name) if name else f"column {index + 1}" for index, name in enumerate(table.columns)]
    places = []
    for layout in layouts:
        if layout.label is not None:
            places.append(names[layout.label])
        elif layout.indicators:
            columns = listed(table.columns[index] or index + 1 for index in layout.indicators)
            places.append(f"the {'' if layout.holds_names else '0/1 '}columns {columns}")
    text = " + ".join(names[index] for index in layouts[0].text)
    labels = f", labels from {' or '.join(places)}" if places else ""
    return f"{table.description}; text from {text}{labels}"


def count_known_names(cells: Sequence[object], options: ReadOptions) -> int:
    """How many of the cells are usual column names, or names that the user gave."""
    usual = (*options.usual_text_columns, *options.usual_label_columns)
    given = (folded(name) for name in (*options.text_columns, *options.label_columns, *usual) if name)
    known = {*_TEXT_NAMES, *_LABEL_NAMES, *_TITLE_NAMES, *(name for name in given if not name.isdecimal())}
    return sum(isinstance(cell, str) and folded(cell) in known for cell in cells)


def has_given_name(cells: Sequence[object], options: ReadOptions) -> bool:
    """Whether the cells have a name that the user gave, or the text or label columns of a model."""
    names = [cell for cell in cells if isinstance(cell, str)]
    given = [(name,) for name in (*options.text_columns, *options.label_columns) if not name.isdecimal()]
    groups = (*given, options.usual_text_columns, options.usual_label_columns)
    return any(named_columns(names, group) for group in groups)


def is_text_name(name: str) -> bool:
    return folded(name) in (*_TEXT_NAMES, *_TITLE_NAMES)


def named_columns(columns: Sequence[str], names: Sequence[str]) -> list[int]:
    """Empty unless there is a column for each of `names`."""
    plain = list(map(folded, columns))
    if not all(folded(name) in plain for name in names):
        return []
    return [columns.index(name) if name in columns else plain.index(folded(name)) for name in names]


def folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "", label_key(name))


def _is_prose(cell: object) -> bool:
    """Not so a date, even one that is spelled out, as "1 de março de 2025" is."""
    if not isinstance(cell, str):
        return False
    # Chinese, Japanese and Thai have no spaces, and a word for every two letters or so.
    n_unspaced = len(re.findall("[\u0e01-\u0e30\u3040-\u30ff\u4e00-\u9fff]", cell))
    n_words = max(sum(any(map(str.isalpha, word)) for word in cell.split()), n_unspaced // 2)
    return n_words > _MAX_WORDS_IN_DATE if re.search(r"\d", cell) else n_words >= _MIN_WORDS_IN_PROSE


class _Chooser:
    def __init__(self, table: Table, source: Source) -> None:
        self.table = table
        self.source = source
        self.names = [folded(name) for name in table.columns]
        self.apparent = table.apparent_layout or Layout(())
        # Where only text is read, as from an unlabelled file beside the training data, it may be absent.
        wanted = [c for c in source.options.label_columns if source.needs_labels or self._having([folded(c)])]
        found = (index for column in wanted for index in self._find_labels(column))
        self.given_labels = tuple(dict.fromkeys(found))

    def text(self, head: Callable[[], list[Row]]) -> tuple[int, ...]:
        if given := self.source.options.text_columns:
            return tuple(self.find(column, option("text_column")) for column in given)
        if usual := self._trained_on(self.source.options.usual_text_columns, self.given_labels):
            return usual
        if apparent := tuple(index for index in self.apparent.text if index not in self.given_labels):
            return apparent
        taken = self.given_labels
        bodies = self._usual(_TEXT_NAMES, taken)
        titles = self._having(_TITLE_NAMES, taken) or self._having(_OTHER_TITLE_NAMES, taken)
        if "issuekey" in self.names:  # Jira also has a column for each comment.
            bodies = self._having(["description"], taken)
        if len(bodies) == 1:
            joined = titles if len(titles) == 1 else []
            others = [index for index in (*self._having(_TEXT_NAMES, taken), *titles) if index not in joined]
            self._note_choice("text", bodies[0], others)
            return (*joined, *bodies)
        found = bodies or titles or self._last_text(taken, head)
        return (self._only(found, "text", option("text_column")),)

    def _last_text(self, taken: Sequence[int], head: Callable[[], list[Row]]) -> list[int]:
        found = []
        for index in self._having(_LAST_TEXT_NAMES, taken):
            column = [cells[index] for _, cells in head() if not is_blank(cells[index])]
            if sum(map(_is_prose, column)) > len(column) / 2:
                found.append(index)
                self.source.notes.add(
                    f"Took the text from {quoted(self.table.columns[index])}, as it holds sentences. "
                    f"To choose otherwise, pass {option('text_column')}."
                )
        return found

    def labels(self, text: tuple[int, ...], head: Callable[[], list[Row]]) -> tuple[int, ...]:
        """One column of labels, or several of 0 and 1."""
        if self.source.options.takes_guesses and (guesses := self._having(_GUESS_NAMES, text)):
            return (guesses[0],)
        if set(self.given_labels) & set(text):
            raise self._error(
                f"{option('text_column')} and {option('label_column')} name the same column. "
                "Change one of them."
            )
        if self.given_labels:
            return self.given_labels
        if usual := self._trained_on(self.source.options.usual_label_columns, text):
            return tuple(dict.fromkeys(index for each in usual for index in self._copies(each)))
        found = self._named_labels(text)
        copies = self._copies(found[0]) if found and self.names[found[0]] in _REPEATED_NAMES else []
        if len(copies) > 1:
            return tuple(copies)
        if not found and len(indicators := self._indicators(text, head())) > 1:
            return indicators
        if len(found) != 1 and self.source.options.takes_guesses:
            raise self._error("cannot tell which column has the guesses. Call it 'predicted_label'.")
        if not found and (guess := next(filter(is_guess, self.table.columns), None)):
            raise self._error(
                f"it has a model's guesses, but no column of labels. Name one with {option('label_column')}. "
                f"To take the guesses for labels, pass {option('label_column', guess)}."
            )
        label = self._only(found, "label", option("label_column"))
        self._note_choice("label", label, [*self.table.other_labels, *self._having(_LABEL_NAMES, text)])
        if self.names[label] in _OTHER_LABEL_NAMES and label != self.apparent.label:
            self._note_other_marks(label, self._indicators(text, head()))
        return (label,)

    def _copies(self, column: int) -> list[int]:
        """The column, and those that repeat its name."""
        columns = self.table.columns
        name = columns[column]
        return [index for index, other in enumerate(columns) if name in (other, _COPY_NUMBER.sub("", other))]

    def _find_labels(self, column: str) -> list[int]:
        exact = [index for index, name in enumerate(self.table.columns) if name == column]
        if named := exact or self._having([folded(column)]):
            return self._copies(named[0])
        return [self.find(column, option("label_column"))]

    def _note_other_marks(self, label: int, indicators: Sequence[int]) -> None:
        """A 0/1 column called `tags` or `relation` may be only one label of several."""
        if label in indicators and len(indicators) > 1:
            others = listed(self.table.columns[index] for index in indicators if index != label)
            self.source.notes.add(
                f"Took the label from {quoted(self.table.columns[label])} alone, and not from the 0/1 "
                f"columns {others}. If each is a label, name them all with {option('label_column')}."
            )

    def _trained_on(self, names: Sequence[str], taken: Sequence[int]) -> tuple[int, ...]:
        found = tuple(named_columns(self.table.columns, names))
        return found if set(found).isdisjoint(taken) and not any(map(is_guess, names)) else ()

    def _note_choice(self, role: str, chosen: int, candidates: list[int]) -> None:
        columns = self.table.columns
        if others := [index for index in dict.fromkeys(candidates) if index != chosen]:
            names = list(dict.fromkeys(columns[index] for index in others))
            # A name that several columns have would not choose among them.
            other = names[0] if columns.count(names[0]) == 1 else str(others[0] + 1)
            self.source.notes.add(
                f"Took the {role} from {quoted(columns[chosen])}, and not from {listed(names)}. "
                f"To choose otherwise, pass {option(f'{role}_column', other)}."
            )

    def any_labels(self, text: tuple[int, ...], head: Callable[[], list[Row]]) -> list[int]:
        """The columns that `labels` would choose among. There may be none."""
        if wanted := set(map(folded, self.source.options.label_columns)):
            return [index for index, name in enumerate(self.names) if wanted & {name, str(index + 1)}]
        if found := self._trained_on(self.source.options.usual_label_columns, text):
            return list(found)
        if named := self._named_labels(text):
            return named
        return list(indicators) if len(indicators := self._indicators(text, head())) > 1 else []

    def _named_labels(self, text: tuple[int, ...]) -> list[int]:
        if self.apparent.label is not None and self.apparent.label not in text:
            return [self.apparent.label]
        return self._usual(_LABEL_NAMES, text) or self._having(_OTHER_LABEL_NAMES, text)

    def _indicators(self, text: tuple[int, ...], rows: list[Row]) -> tuple[int, ...]:
        named = (index for index, name in enumerate(self.names) if name and index not in text)
        guesses = guess_columns(self.table.columns)
        named = (index for index in named if self.table.columns[index] not in guesses)
        weights = _weight_columns(self.table, self.source.options.weight_column)
        named = (index for index in named if index not in weights)
        return tuple(index for index in named if holds_marks(cells[index] for _, cells in rows))

    def _usual(self, names: Sequence[str], taken: Sequence[int]) -> list[int]:
        return self._having(names[:1], taken) or self._having(names, taken)

    def _having(self, names: Sequence[str], taken: Sequence[int] = ()) -> list[int]:
        return [index for index, name in enumerate(self.names) if name in names and index not in taken]

    def _only(self, candidates: list[int], role: str, keyword: str) -> int:
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            numbers = " and ".join(str(index + 1) for index in candidates)
            raise self._error(f"columns {numbers} could each be the {role}. Choose with {keyword}.")
        lines = ""
        if len(self.names) == 1 and role == "text":
            lines = f" For one text a line, pass {option('format', 'text')}."
        raise self._error(f"cannot tell which column is the {role}. Name it with {keyword}.{lines}")

    def find(self, column: str, keyword: str) -> int:
        exact = [index for index, name in enumerate(self.table.columns) if name == column]
        found = exact or self._having([folded(column)])
        if len(found) > 1:
            raise self._error(f"{len(found)} columns are called {quoted(column)}. Give {keyword} a number.")
        if found:
            return found[0]
        numbers = [str(index + 1) for index in range(len(self.names))]
        if column in numbers:
            return numbers.index(column)
        raise self._error(f"there is no column {quoted(column)}. Give {keyword} a name or a number.")

    def _error(self, problem: str) -> ValueError:
        columns = self.table.columns
        shown = [
            f"{number} {quoted(name) if name else '(no name)'}"
            for number, name in enumerate(columns[:_MAX_COLUMNS_LISTED], 1)
        ]
        rest = ", ..." * (len(columns) > len(shown))
        return self.source.error(f"{problem} The columns are: {', '.join(shown)}{rest}.")
