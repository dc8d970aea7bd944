"""The base of every table of settings: frozen, checked, and refused in one plain sentence."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from evolarium.core.errors import InputError, suggest

Entry = TypeVar("Entry")
Share = Annotated[float, Field(ge=0, le=1)]


def split_numbers(value: Any) -> Any:
    """Lets a list of numbers be given as `64,64` or as one number."""
    if not isinstance(value, int | str):
        return value
    if cut_number(str(value)):
        raise ValueError("should be numbers with no thousands marked")
    return re.findall(r"[^,;\s()]+", str(value))


def cut_number(text: str) -> str:
    """The first number, such as 1,024 or 0,05, that a leading zero shows would be cut in two if `text` were a list."""
    found = re.search(r"(?<![\w.])-?(0|[1-9]\d*)[,\s]+0\d+([,\s]0\d\d)*(\.\d+)?(?![\w.])", text)
    return found[0] if found else ""


class SettingError(InputError):
    """One setting is wrong. `key` says which, so that a caller can add the table and the file."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.key} {self.problem}"


class Settings(BaseModel):
    """Each field's description is its entry in `evolarium list`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise type(self)._explain(error.errors()) from None

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: Any, info: ValidationInfo) -> Any:
        """True is no number, and a choice may be in any letter case."""
        annotation = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and annotation not in (bool, bool | None):
            raise ValueError("is not a switch")
        has_choices = Literal in map(get_origin, (annotation, *get_args(annotation)))
        return value.lower() if isinstance(value, str) and has_choices else value

    @classmethod
    def _explain(cls, errors: list[ErrorDetails]) -> InputError:
        error = errors[0]
        cause = error.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            return cause
        key, given = str(error["loc"][0]), error["input"]
        if error["type"] == "extra_forbidden":
            return SettingError(key, f"is not a setting. {suggest(key, cls.model_fields)}")
        if error["type"] == "missing":
            return SettingError(key, "is missing.")
        annotation = cls.model_fields[key].annotation
        if get_origin(annotation) is Literal:
            return SettingError(key, f"cannot be {given!r}. {suggest(str(given), get_args(annotation))}")
        rule = str(cause) if cause else re.sub(r"^\w+ |, unable.*|, got.*| after validation.*", "", error["msg"])
        return SettingError(key, f"{rule}, but got {given!r}.{number_hint(given)}")


def number_hint(given: Any) -> str:
    """How to write a number that was given with a decimal comma or with thousands marked."""
    if not isinstance(given, str):
        return ""
    if re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", given):
        return f" Write {given.replace(',', '')}."
    return f" Write {given.replace(',', '.')}." if re.fullmatch(r"-?\d+,\d+", given) else ""


def choose(registry: Mapping[str, Entry], name: Any, key: str) -> Entry:
    """The entry called `name`, in any letter case."""
    try:
        return registry[str(name).lower()]
    except KeyError:
        raise SettingError(key, f"cannot be {name!r}. {suggest(str(name), registry)}") from None
