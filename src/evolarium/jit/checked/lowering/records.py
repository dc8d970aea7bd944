"""Read-only types for constant records and the arrays inside them. Numba would let the rules write into both."""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import models, register_model

from evolarium.jit.checked.lowering.code import Code, Value
from evolarium.jit.checked.lowering.views import View


class ReadOnlyRecord(types.Record):
    pass


class _ReadOnlyField(types.NestedArray):
    mutable = False


register_model(ReadOnlyRecord)(models.RecordModel)
register_model(_ReadOnlyField)(models.NestedArrayModel)


def read_only(kind: Any) -> Any:
    """The same type, with every record and array in it read-only."""
    if isinstance(kind, types.NestedArray):
        return _ReadOnlyField(read_only(kind.dtype), kind.shape)
    if isinstance(kind, types.Array):
        return kind.copy(dtype=read_only(kind.dtype), readonly=True)
    if isinstance(kind, types.Record):
        fields = [(name, field._asdict() | {"type": read_only(field.type)}) for name, field in kind.fields.items()]
        return ReadOnlyRecord(fields, kind.size, kind.aligned)
    return kind


def constant_array(code: Code, values: Any) -> View:
    kind = types.Array(read_only(numba.from_dtype(values.dtype)), values.ndim, "C", readonly=True)
    return View.of(code, Value(kind, code.context.make_constant_array(code.builder, kind, values)))


class ConstantRecords:
    """Stands in for a record or an array of them, since Numba asks neither of those for its type."""

    def __init__(self, records: np.ndarray | np.void) -> None:
        self._records = records
        self._numba_type_ = read_only(numba.typeof(records))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._records, name)

    def tostring(self) -> bytes:
        """numba-cuda still calls `tobytes` by this name, which NumPy has dropped."""
        return self._records.tobytes()
