"""Random rules do what they do as they are written, on an ordinary object with ordinary arrays, or else are refused."""

import pytest

from evolarium import InputError
from generated_rules import snippet
from ordinary import differences, rewritten, written


def accepted(seeds):
    snippets = []
    for seed in seeds:
        try:
            rewritten(written([snippet(seed)]))
        except InputError as error:
            assert "same array" in str(error) or "may have changed" in str(error) or "no longer holds" in str(error)
        else:
            snippets.append(snippet(seed))
    return snippets


@pytest.mark.parametrize(("backend", "count"), [("python", 40), ("cpu", 12)])
def test_generated_rules_mean_what_python_says(backend, count):
    snippets = accepted(range(count))
    assert len(snippets) > count * 2 / 3
    assert not [*differences(written(snippets), snippets, backend)]
