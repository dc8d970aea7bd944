"""Reads a CSV file as a spreadsheet or a person may have saved it."""

import csv
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from evolarium.core.errors import InputError
from evolarium.core.numerals import number_hint
from evolarium.runs.store.trial_files import FORMULA_STARTS

_SEPARATORS = ",;\t"
_ELEMENT = re.compile(r"(.+)\[(\d+)\]")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+(e[-+]?\d+)?", re.IGNORECASE)


class Cell(str):
    """Its text, which only its column shows to be a number or not."""

    __slots__ = ("mark",)
    mark: str
    """The decimal mark of its column or else of the file, or empty if neither shows one."""

    def as_number(self) -> float:
        """Raises `ValueError` with what is wrong."""
        text = self.replace("\N{MINUS SIGN}", "-")
        if self.mark == "," and "." not in text:
            text = text.replace(",", ".")
        elif _THOUSANDS.fullmatch(text) and (self.mark != "." or "," in text):
            raise ValueError(f"{self!r} may have thousands marked. Write it with none, and with a decimal point.")
        try:
            return float(text)
        except ValueError:
            raise ValueError(f"{self!r:.80} is not a number.{number_hint(str(self))}") from None


def read_rows(path: Path, names: Collection[str], required: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Where each row is, and its cells by column. The header is the first line that has the `required` name.

    A column that is one of the `names` in another case gets that name, and `shape[0]`, `shape[1]`... become a list.
    """
    try:
        lines = path.read_text("utf-8-sig").splitlines(keepends=True)
        separator, header, rows = _split(lines, required)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path} is not a CSV file in UTF-8. Save it as CSV UTF-8.") from None
    if not header:
        raise InputError(f"{path} has no column called {required}.")
    spelling = {name.casefold(): name for name in names}
    columns = [_column(title, names, spelling) for title in header]
    for name, index in columns:
        if name and columns.count((name, index)) > 1:
            raise InputError(f"{path} has the column {name} twice.")
    cells = [row for _, row in rows]
    usual = _decimal_mark(itertools.chain(*cells)) or ("" if separator == ";" else ".")
    marks = [_decimal_mark(column) or usual for column in itertools.zip_longest(header, *cells, fillvalue="")]
    for line, texts in rows:
        where = f"{path}, line {line}"
        if any(texts[len(header) :]):
            raise InputError(f"{where} has more cells than the header. Does a number have a comma in it?")
        if texts != header:
            yield where, _by_column(columns, [*texts, *[""] * len(header)], marks)


def _split(lines: list[str], required: str) -> tuple[str, list[str], list[tuple[int, list[str]]]]:
    for separator in _SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [text.strip() for text in row]) for row in reader if any(map(str.strip, row))]
        for place, (_, row) in enumerate(rows):
            if len(row) > 1 and required.casefold() in map(str.casefold, row):
                return separator, row, rows[place + 1 :]
    return "", [], []


def _column(title: str, names: Collection[str], spelling: dict[str, str]) -> tuple[str, int | None]:
    name = _unguarded(title)
    index = None
    if name.casefold() not in spelling and (element := _ELEMENT.fullmatch(name)):
        name = element[1]
        index = int(element[2])
    kind, dot, rest = name.partition(".")
    if name not in names:
        name = spelling.get(name.casefold(), spelling.get(kind.casefold(), kind) + dot + rest)
    return name, index


def _by_column(columns: list[tuple[str, int | None]], texts: list[str], marks: list[str]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for (name, index), text, mark in sorted(zip(columns, texts, marks, strict=False), key=lambda each: each[0][1] or 0):
        cell = Cell(_unguarded(text))
        cell.mark = mark
        if name and index is None:
            row[name] = cell
        elif name:
            row.setdefault(name, []).append(cell)
    return row


def _unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text


def _decimal_mark(texts: Iterable[str]) -> str:
    """1,234 and 1.234 show nothing by themselves."""
    clear = [text for text in texts if not _THOUSANDS.fullmatch(text)]
    if any(map(_DECIMAL_POINT.fullmatch, clear)):
        return "."
    return "," if any(map(_DECIMAL_COMMA.fullmatch, clear)) else ""
