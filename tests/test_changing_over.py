"""A loop may change schedule at any turn, so even maths functions must give the same bits on each."""

import pytest

from batches import run_batch
from corpus import run_with_numpy
from harness import DEVICE, differences
from schedules import SCHEDULES

SET_UP = "u, t, n = np.zeros(70), 0.0, 0"
SMOOTH = "u[1:-1] += 0.3 * (u[2:] + u[:-2] - 2 * u[1:-1])"
LOOPS = {
    "of the counter": f"for n in range(9000):\n    u[5] += math.exp(-(n / 3000) ** 2) * np.sin(0.1 * n)\n    {SMOOTH}",
    "of a running time": f"while u[30] < 9:\n    t += 0.013\n    u[:3] = 10 + np.cos(np.sin(t)) + t**1.5\n    {SMOOTH}",
    "under a test": f"for n in range(5000):\n    if u[9] < 1:\n        u[7] += np.log(n + 2.5)\n    {SMOOTH}",
}


@pytest.mark.parametrize("loop", LOOPS)
def test_scalar_maths_has_the_same_bits_on_every_schedule(loop):
    cells = ["import math", SET_UP, LOOPS[loop], "%explain", "np.savez('out.npz', u=u, t=t)"]
    outcomes = {name: run_batch([cells], SCHEDULES[name])[0] for name in ("plain", "best", "tiny")}
    assert "resident" in outcomes["best"].printed and "not resident" not in outcomes["best"].printed
    assert outcomes["plain"].arrays["u"].any()
    for name, outcome in outcomes.items():
        assert not outcome.error and not differences(outcome.arrays, outcomes["plain"].arrays), name


def test_each_stretch_between_turns_on_the_host_is_blocked_in_time():
    loop = """
for t in range(60):
    u[1:-1, 1:-1] += 0.1 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] - 3 * u[1:-1, 1:-1])
    u[9, 9] += 0.1 * t
    trace[t] = u[10, 9]
    if t % 20 == 0 and t > 0:
        print(sorted([u[9, 9], t]))
"""
    cells = ["u, trace = np.zeros((1100, 1100)), np.zeros(60)", loop, "np.savez('out.npz', u=u, trace=trace)"]
    (outcome,) = run_batch([[*cells[:2], "%explain", cells[2]]], SCHEDULES["best"])
    assert outcome.printed.count("turns, fused and blocked in time") == outcome.printed.count(": loop, ") > 0
    assert not differences(outcome.arrays, run_with_numpy(["import numpy as np", *cells])[0])


def check_with_numpy(cells, save, schedule):
    """Gives what the cells print."""
    (outcome,) = run_batch([[*cells, save]], SCHEDULES[schedule])
    judged = [cell for cell in cells if not cell.startswith("%")]
    assert not outcome.error and not differences(
        outcome.arrays, run_with_numpy(["import numpy as np", *judged, save])[0]
    )
    return outcome.printed


@pytest.mark.parametrize(("schedule", "expected"), [("best", "the whole loop"), ("tiny", "fuses")])
def test_turns_that_the_host_runs_change_over_too(schedule, expected):
    loop = """
for t in range(6):
    rise = u[2:, 1:-1] + u[:-2, 1:-1] - 2 * u[1:-1, 1:-1]
    u[1:-1, 1:-1] += 0.25 * rise
    u[0] = u[1]
    u[:, -1] = 1
    tops.append(sorted([float(u.max()), 2.0])[0])
"""
    cells = ["u, tops = np.arange(900.0).reshape(30, 30) % 7, []", loop, "%explain"]
    printed = check_with_numpy(cells, "np.savez('out.npz', u=u, rise=rise, tops=tops)", schedule)
    assert "from the host" in printed and (expected in printed or DEVICE != "cpu")


@pytest.mark.parametrize("schedule", ["best", "tiny"])
def test_a_failure_inside_a_launch_leaves_the_arrays_of_its_turn(schedule):
    loop = """
for t in range(40):
    u[1:-1, 1:-1] = 0.5 * (u[2:, 1:-1] + u[1:-1, :-2]) + 1
    tops.append(u.max())
    assert u.max() < 10.5
"""
    cells = ["u, tops = np.zeros((1100, 1100)), []", loop, "np.savez('out.npz', u=u, t=t, tops=tops)"]
    (outcome,) = run_batch([cells], SCHEDULES[schedule])
    expected, _ = run_with_numpy(
        ["import numpy as np", cells[0], loop.replace("40", "11").replace("10.5", "99"), cells[2]]
    )
    assert "AssertionError" in outcome.error and not differences(outcome.arrays, expected)


def test_element_loops_with_a_while_inside_run_side_by_side():
    loop = """
for row in range(300):
    for column in range(40):
        n, x = 0, row + column
        while x > 1:
            n, x = n + 1, x // 2
        out[row, column] = n
"""
    cells = ["out = np.zeros((300, 40))", loop, "%explain"]
    printed = check_with_numpy(cells, "np.savez('out.npz', out=out, row=row, column=column, n=n, x=x)", "auto")
    assert "a work-item for each turn" in printed


def test_a_name_that_only_an_inner_loop_binds_compiles_nothing_in_the_next_run(syclab):
    set_up = "u = np.ones((9, 9))"
    loop = "for t in range(9):\n    while u.max() > 0.5**t:\n        old = u.copy()\n        u[:] = 0.7 * old"
    run = syclab.run("%config schedule=best", *[set_up, loop] * 3, "%explain")
    assert "resident" in run.stdout and "nothing to compile first" in run.stdout
