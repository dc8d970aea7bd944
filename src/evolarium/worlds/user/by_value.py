"""Sends a world that lives in memory to a process that has neither it nor its files."""

import io
import linecache
import marshal
import pickle
from collections import ChainMap
from contextlib import ExitStack
from types import CodeType
from typing import Any

from evolarium.core.generators import by_reference
from evolarium.worlds.user.modules import SourceFile, users_modules


class ByValue:
    """Is unpickled as `value` itself, with the text of its functions, which checking the rules needs."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            dispatch_table = ChainMap({CodeType: _with_its_text}, cloudpickle.Pickler.dispatch_table)

            def reducer_override(self, value: object) -> Any:
                return by_reference(value) or super().reducer_override(value)

        with ExitStack() as stack:
            for name, module in users_modules().items():
                if name == module.__name__ and name not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
            Pickler(content := io.BytesIO()).dump(self.value)
        return pickle.loads, (content.getvalue(),)


def _with_its_text(code: CodeType) -> tuple[Any, ...]:
    return _restored, (marshal.dumps(code), "".join(linecache.getlines(code.co_filename)))


def _restored(marshalled: bytes, text: str) -> CodeType:
    code = marshal.loads(marshalled)
    SourceFile(code.co_filename, text).cache_lines()
    return code
