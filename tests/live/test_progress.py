"""Progress in a log, where stderr is no terminal."""

import pytest

from cmp.output.progress import show_progress


@pytest.mark.parametrize(
    ("log", "total", "lines"),
    [
        ("seldom", 100, []),
        ("quarters", 24, []),
        ("quarters", 100, [f"Reading: {done}/100" for done in (25, 50, 75, 100)]),
        ("steps", 100, ["Reading: 1/100"]),
    ],
)
def test_a_quick_step_logs_few_lines(capsys, log, total, lines):
    with show_progress(log) as progress:
        for done in range(1, total + 1):
            progress("Reading", done, total)
    assert capsys.readouterr().err.splitlines() == lines
