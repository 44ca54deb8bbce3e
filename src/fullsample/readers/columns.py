"""Read a table's columns as the kinds that the methods ask for."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import polars as pl

from fullsample.core.errors import Faults
from fullsample.core.labels import fold, truth
from fullsample.core.settings import Kind
from fullsample.readers import ids, limits, notes, numbers
from fullsample.readers.meaning import Recode, distinct, is_among, mapped, raw, without_nan
from fullsample.readers.precision import as_typed
from fullsample.readers.table import Table

BLANK = "no value is given. Fill it in, or leave these rows out with keep or drop."


def read_columns(
    table: Table,
    columns: Mapping[str, Kind],
    faults: Faults,
    required: Collection[str] = (),
    unlimited: Collection[str] = (),
) -> pl.DataFrame:
    """The columns that can be read; the faults of the others go to `faults`.

    `required` columns may hold no null, and `unlimited` ones any number of levels.
    """
    found = []
    for column, kind in columns.items():
        with faults.gather():
            values = read_column(table, column, kind, column not in unlimited)
            found.append(values.alias(column))
            if column in required and values.has_nulls():
                raise table.fault(column, values.is_null(), BLANK)
    return pl.DataFrame(found)


def read_column(table: Table, column: str, kind: Kind, limited: bool = True) -> pl.Series:
    """Labels of SPSS, Stata and SAS files come as their codes: see `value_labels`."""
    if kind == "auto":
        kind = guess_kind(table, column)
    if kind == "id":
        return _ids(table, column)
    if kind == "label":
        return _labels(table, column, limited)
    if kind == "flag":
        return _flags(table, column)
    values, unread = read_numbers(table, column)
    table.refuse(
        column,
        unread,
        "these are not numbers. Correct them, list a code for no answer under missing, or give "
        "it a value under recode.",
    )
    table.refuse(column, values.is_infinite(), "the number is infinite. Correct it.")
    if kind == "amount":
        table.refuse(
            column,
            values < 0,
            "an amount cannot be negative. If these are codes, declare them, as in missing = "
            f'{{ "{column}" = [-9, -8] }}, or for "not applicable" recode = {{ "{column}" = '
            '{ "-1" = 0 } }.',
        )
    return values


def value_labels(table: Table, column: str, codes: pl.Series) -> dict[str, str]:
    """The file's own name for each code in a column that has been read, if it names them all."""
    if not table.codebooks or codes.dtype != pl.String:
        return {}
    meaning = Recode(table, column)
    names = {code: meaning.book.names.get(code, "").strip() for code in distinct(codes)}
    apart = len(set(map(fold, names.values()))) == len(names)
    changed = meaning.recode or meaning.rescales
    return names if all(names.values()) and apart and not changed else {}


def read_numbers(table: Table, column: str, whole: bool = False) -> tuple[pl.Series, pl.Series]:
    """The column as Float64, and which rows hold something other than a number or a blank."""
    meaning, values = Recode(table, column), raw(table, column)
    if (stored := meaning.as_numbers()) is not None:
        return stored, pl.Series([False]).new_from_index(0, len(values))
    if meaning.is_plain:
        quick = values.cast(pl.Float64, strict=False)
        if values.dtype != pl.String or (
            quick.null_count() == values.null_count()
            and not numbers.needs_parsing(table, values, whole)
        ):
            return without_nan(as_typed(quick)), pl.Series([False]).new_from_index(0, len(values))
        text = values.str.strip_chars()
        parsed = numbers.parse(table, column, text, whole)
    else:
        text = meaning.applied(category=False)
        if meaning.rescales:
            text = meaning.rescaled(text)
        # The file's own spelling of numbers holds only for the cells that are as it wrote them.
        parsed = text.cast(pl.Float64, strict=False).fill_nan(None)
        if values.dtype == pl.String and not meaning.rescales:
            theirs = text.is_not_null() & ~text.is_in(list(meaning.recode.values()))
            written = values.str.strip_chars().set(~theirs, None)
            parsed = numbers.parse(table, column, written, whole).zip_with(theirs, parsed)
    unread = parsed.is_null() & ~text.str.to_lowercase().is_in(numbers.NO_VALUE)
    return as_typed(parsed), unread.fill_null(False)


def is_labelled_flag(table: Table, column: str) -> bool:
    """Whether a column holds 0 and 1 under value labels that say neither yes nor no."""
    meaning = Recode(table, column)
    if not meaning.book.names:
        return False
    levels = meaning.applied(category=False).drop_nulls().unique()
    names = value_labels(table, column, levels)
    return set(levels) <= {"0", "1"} and not all(map(truth, names.values()))


def guess_kind(table: Table, column: str) -> Kind:
    """`label` or `number`."""
    stored = table[column].dtype
    if is_among(table, column, table.layout.categorical) or stored in (pl.Categorical, pl.Enum):
        return "label"
    meaning = Recode(table, column)
    if meaning.is_plain and (stored.is_numeric() or stored == pl.Boolean):
        return "number"
    if stored == pl.String and not (table.separator or table.sheet or meaning.book.missing):
        return "label"  # The file has types, and this one is text.
    text = raw(table, column).str.strip_chars() if meaning.is_plain else meaning.applied(False)
    levels = text.drop_nulls().unique()
    if value_labels(table, column, levels):
        return "label"
    levels = levels.filter(~levels.str.to_lowercase().is_in(numbers.NO_VALUE))
    words = levels.filter(~numbers.is_number(levels))
    if len(words) and len(levels) > max(10, 4 * len(words)):
        raise table.fault(
            column,
            text.is_in(words.implode()),
            "these are not numbers, though most of the column is. Correct them or list them under "
            "missing; if the column is a category, list it under categorical.",
        )
    return "label" if len(words) else "number"


def _ids(table: Table, column: str) -> pl.Series:
    ids.refuse_inexact(table, column)
    return ids.restored(table, column, read_text(table, column, everywhere=False))


def read_text(table: Table, column: str, everywhere: bool = True) -> pl.Series:
    """The column as it is written, zeros and all, but for `missing` and `recode`."""
    values = raw(table, column)
    if values.dtype.is_float():
        values = values.cast(pl.String).str.strip_suffix(".0")
    text = values.cast(pl.String).str.strip_chars()
    if (blank := text == "").any():
        text = text.set(blank.fill_null(False), None)
    meaning = Recode(table, column, everywhere)
    if meaning.missing or meaning.recode or meaning.book.missing:
        return mapped(text, {code: meaning.of(code) for code in distinct(text)}, pl.String)
    return text


def _labels(table: Table, column: str, limited: bool) -> pl.Series:
    meaning = Recode(table, column)
    if limited and len(table.rows) > limits.LEVELS < raw(table, column).n_unique():
        problem = f"a category may have at most {limits.LEVELS:,} levels. Group them."
        raise table.fault(column, None, problem)
    meanings = meaning.meanings(category=True)
    text = meaning.as_text(meanings)
    if meaning.rescales:
        return meaning.rescaled(text)
    spellings = defaultdict(list)
    for label in dict.fromkeys(filter(None, meanings.values())):
        spellings[fold(label)].append(label)

    words = spellings.keys() - numbers.NO_VALUE
    blanks = (spellings.keys() & numbers.NO_VALUE) - {"none"}
    among_codes = words and all(word.lstrip("-").isdigit() or truth(word) for word in words)
    to: dict[str, str | None] = {}
    for key, labels in spellings.items():
        if key in blanks and among_codes:
            to |= dict.fromkeys(labels)
        elif len(labels) > 1:
            usual = max(labels, key=lambda label: ((text == label).sum(), label))
            to |= dict.fromkeys(labels, usual)
        if key in blanks and not among_codes:
            table.note(notes.BLANK_AS_CATEGORY, column=column, word=labels[0])
    return text.replace(to) if to else text


def _flags(table: Table, column: str) -> pl.Series:
    meaning = Recode(table, column)
    values, meant, blank = raw(table, column), meaning.meanings(category=False), meaning.of("")
    given = [*meant.values(), *([blank] if values.has_nulls() else ())]
    levels = pl.Series(given, dtype=pl.String).drop_nulls().unique()
    names = value_labels(table, column, levels)
    if not all(map(truth, names.values())):
        names = {}
    answers = {
        code: truth({"t": "1", "f": "0"}.get(code.lower(), names.get(code, code)))
        for code in levels
        if code.lower() not in numbers.NO_VALUE
    }
    if wrong := [code for code, answer in answers.items() if answer is None]:
        raise table.fault(
            column,
            meaning.as_text(meant).is_in(wrong),
            "this must be yes or no (1 or 0, true or false). Say what other values mean, as in "
            f'recode = {{ "{column}" = {{ 1 = 1, 2 = 0 }} }}, or list them under missing.',
        )
    sides: dict[str | None, float] = {
        code: float(answer == "1") for code, answer in answers.items()
    }
    flags = mapped(values, {value: sides.get(code) for value, code in meant.items()}, pl.Float64)
    return flags.set(values.is_null(), sides[blank]) if blank in sides else flags
