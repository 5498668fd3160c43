"""Cells far past each stated limit are refused, under a cap on memory and time, and the session goes on."""

import resource
import subprocess

import pytest

from harness import BINARY, DEVICE, script_of

MEMORY = 4 << 30
SECONDS = 240
MANY = 100_000

PAST_A_LIMIT = [
    ("x = [" + "1, " * 400_000 + "]", "at most 1 MB of text"),
    ("(" * MANY + "1" + ")" * MANY + "\n" + "[" * MANY + "]" * MANY, "levels deep"),
    ("(" * 10 * MANY, "levels deep"),
    ("x = " + "-" * 5 * MANY + "u", "levels deep"),
    ("x = u" + " + u" * MANY, "levels deep"),
    ("x = u" + ".T" * MANY, "levels deep"),
    ("x = " + "lambda: " * MANY + "1", "levels deep"),
    ("x = 1" + " and 1" * MANY, "levels deep"),
    ("if 0: pass\n" + "elif 0: pass\n" * 5000, "levels deep"),
    ("def f(n):\n    return 1 + f(n + 1)\nf(0)", "calls nest more than 1000 deep"),
    ("def g():\n    for t in range(100):\n        g()\ng()", "calls nest more than 1000 deep"),
    ("x = [0] * 10**10", "at most 10000000 items"),
    ("x = list(range(10**12))", "at most 10000000 items"),
    ("x = [0] * 10**6 * 3\nwhile True:\n    x = x + x", "at most 10000000 items"),
    ("x = 'ab'\nwhile True:\n    x += x", "at most 100 MB"),
    ("x = 3\nwhile True:\n    x *= x", "does not fit in 64 bits"),
    ("x = np.zeros((10**6, 10**6))", "MemoryError"),
    ("x = np.zeros((10**9, 10**9, 10**9))", "MemoryError"),
]

WITHIN_THE_LIMITS = [
    "x = u" + " + u" * 1500 + "\nassert x[0] == 1501",
    "def depth(n):\n    return 0 if n == 0 else 1 + depth(n - 1)\nassert depth(900) == 900",
    "x = []\nfor _ in [0] * 60_000:\n    x = [x]\ndel x",
    "x = None\nfor _ in [0] * 60_000:\n    x = (lambda inner: lambda: inner)(x)\ndel x",
    "x = [1]\nfor _ in [0] * 60_000:\n    x = zip(x)\ndel x",
    "x = u.copy()\nfor t in range(3):\n    for w in [0.5] * 8000:\n        x[t] += w\nassert x[2] == 4001",
]


def run_capped(folder, cells):
    script = folder / "cells.py"
    script.write_text(script_of(["u = np.ones(4)", *cells, "print('the session holds', u.sum())"]))
    command = [BINARY, "run", script, "--device", DEVICE, "--keep-going"]

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))

    done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS, preexec_fn=cap)
    assert "the session holds 4.0" in done.stdout, done.stderr[-2000:]
    return done.stderr.split(", which starts at ")[:-1]


def test_each_limit_gives_a_refusal_that_names_it(tmp_path):
    errors = run_capped(tmp_path, [cell for cell, _ in PAST_A_LIMIT])
    assert len(errors) == len(PAST_A_LIMIT)
    for error, (cell, expected) in zip(errors, PAST_A_LIMIT, strict=True):
        assert expected in error and len(error) < 5000, cell[:50]


def test_large_cells_within_the_limits_run(tmp_path):
    assert run_capped(tmp_path, WITHIN_THE_LIMITS) == []


@pytest.mark.parametrize("name", ["int", "q", "item", "θ", "double", "a0"])
def test_a_field_may_have_any_name(syclab, name):
    cells = [f"%%fields\n{name}: float32[4], init=2", f"{name}[i] = {name}[i + 1] * 3;", f"print({name})"]
    assert "[6. 6. 6. 2.]" in syclab.run(*cells).stdout
