"""The base of every table of settings: frozen, checked, and refused in one plain sentence."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from evolarium.core.errors import InputError, suggest
from evolarium.core.numerals import number_hint

Entry = TypeVar("Entry")
Share = Annotated[float, Field(ge=0, le=1)]


def split_texts(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Texts = Annotated[tuple[str, ...], BeforeValidator(split_texts)]
"""A list of names, which may be given as `a,b`."""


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
        """Refuse True and False where a number is wanted, and take a choice in any letter case."""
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
        key = str(error["loc"][0])
        given = error["input"]
        if error["type"] == "extra_forbidden":
            return SettingError(key, f"is not a setting. {suggest(key, cls.model_fields)}")
        if error["type"] == "missing":
            return SettingError(key, "is missing.")
        annotation = cls.model_fields[key].annotation
        if get_origin(annotation) is Literal:
            return SettingError(key, f"cannot be {given!r}. {suggest(str(given), get_args(annotation))}")
        rule = str(cause) if cause else re.sub(r"^\w+ |, unable.*|, got.*| after validation.*", "", error["msg"])
        rule = rule.replace("a valid integer", "an integer").replace("a valid ", "a ")
        return SettingError(key, f"{rule}, but got {given!r}.{number_hint(given)}")


def choose(registry: Mapping[str, Entry], name: Any, key: str) -> Entry:
    """The entry called `name`, in any letter case."""
    try:
        return registry[str(name).lower()]
    except KeyError:
        raise SettingError(key, f"cannot be {name!r}. {suggest(str(name), registry)}") from None
