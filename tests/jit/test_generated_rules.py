"""Random rules do what they do as they are written, on an ordinary object with ordinary arrays."""

import pytest

from generated_rules import snippet
from ordinary import differences, written


@pytest.mark.parametrize(("backend", "count"), [("python", 30), ("cpu", 8)])
def test_generated_rules_mean_what_python_says(backend, count):
    """Each is a world of its own uncompiled, since one rule that needs `rebinding` would bring it on all."""
    snippets = [*map(snippet, range(count))]
    for group in [snippets] if backend == "cpu" else ([each] for each in snippets):
        assert not [*differences(written(group), group, backend)]
