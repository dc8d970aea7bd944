import os
from pathlib import Path

import pytest

from helpers import python


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_works_whatever_another_thread_was_doing(finished):
    result = python(Path(__file__).with_name("forking.py"), finished)
    cases = ["evaluating", "clock", "compiling", "writing", "reading", "processes"]
    assert result.stdout.splitlines() == [f"{case} True" for case in cases], result.stderr
