"""Reads a CSV file as a spreadsheet or a person may have saved it."""

import csv
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from evolarium.core.errors import InputError
from evolarium.core.numerals import number_hint
from evolarium.core.outputs import unguarded

_SEPARATORS = ",;\t"
ELEMENT = re.compile(r"(.+)\[(\d+)\]")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+(e[-+]?\d+)?", re.IGNORECASE)


class Cell(str):
    """Its text, which only its column shows to be a number or not."""

    mark = "."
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

    A column that is one of the `names` in another case gets that name.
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
    for name in columns:
        if name and columns.count(name) > 1:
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


def _column(title: str, names: Collection[str], spelling: dict[str, str]) -> str:
    name = unguarded(title)
    if name in names:
        return name
    if name.casefold() in spelling:
        return spelling[name.casefold()]
    if element := ELEMENT.fullmatch(name):
        return f"{_column(element[1], names, spelling)}[{element[2]}]"
    kind, dot, rest = name.partition(".")
    return spelling.get(kind.casefold(), kind) + dot + rest


def _by_column(columns: list[str], texts: list[str], marks: list[str]) -> dict[str, Cell]:
    row = {}
    for name, text, mark in zip(columns, texts, marks, strict=False):
        if name:
            row[name] = Cell(unguarded(text))
            row[name].mark = mark
    return row


def _decimal_mark(texts: Iterable[str]) -> str:
    """1,234 and 1.234 show nothing by themselves."""
    clear = [text for text in texts if not _THOUSANDS.fullmatch(text)]
    if any(map(_DECIMAL_POINT.fullmatch, clear)):
        return "."
    return "," if any(map(_DECIMAL_COMMA.fullmatch, clear)) else ""
