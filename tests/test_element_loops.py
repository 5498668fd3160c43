"""Each form of element loop gets its faster schedule. `programs/seams` checks their results."""

import pytest

from harness import DEVICE
from schedules import SCHEDULES

SET_UP = "n = 1000\nu = (np.arange(n * n) % 7.0).reshape(n, n)\nv, worst, total = u.copy(), 0.0, 0.0"
AROUND = "0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])"
COLUMNS = "for j in range(1, n - 1):"


def explained(syclab, row, ending="pass", set_up=SET_UP):
    loop = f"for t in range(24):\n  for i in range(1, n - 1):\n    {row}\n  {ending}"
    return syclab.run(SCHEDULES["best"].cell, set_up, loop, "%explain").stdout


@pytest.mark.parametrize(
    ("row", "ending"),
    [
        (f"{COLUMNS} v[i, j] = {AROUND}; worst = max(worst, abs(v[i, j] - u[i, j]))", "u, v = v, u"),
        (f"{COLUMNS}\n      if (i + j) % 2: u[i, j] = {AROUND}", "pass"),
        (f"for j in range(1 + i % 2, n - 1, 2): u[i, j] = {AROUND}", "pass"),
    ],
    ids=["a running maximum", "a test for the colour", "a start by the colour"],
)
def test_a_loop_becomes_array_statements(syclab, row, ending):
    assert "blocked in time" in explained(syclab, row, ending)


@pytest.mark.parametrize("making", ["u = np.ones(n * n).reshape(n, n)", "u = np.ones(n * n)\nu = u.reshape(n, n)"])
def test_a_reshaped_array_is_a_grid(syclab, making):
    set_up = f"n = 1000\n{making}\nv = u.copy()"
    assert "blocked in time" in explained(syclab, f"{COLUMNS} v[i, j] = {AROUND}", "u, v = v, u", set_up)


def test_a_reshaped_array_stays_a_view_of_one_that_is_named(syclab):
    making = (
        "flat = np.arange(600.0) + 1\nu = flat.reshape(20, 30)\nw = np.zeros(600)\npart = w[5:]\nw = w.reshape(20, 30)"
    )
    assert syclab.run(making, "u[1, 0] = -1\nw[0, 5] = 2\nprint(flat[30], part[0])").stdout == "-1.0 2.0\n"


@pytest.mark.skipif(DEVICE != "cpu", reason="a GPU sweeps in order")
@pytest.mark.parametrize("rest", ["", "; total += u[i, j] ** 2"])
def test_a_sweep_in_place_is_a_wavefront(syclab, rest):
    assert "wavefronts" in explained(syclab, f"{COLUMNS} u[i, j] = {AROUND}{rest}")
