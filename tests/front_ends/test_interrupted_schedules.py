"""An interrupt stops a loop at a whole turn on every schedule, and inside a turn only if that would not end."""

import time

import pytest


def interrupted(kernel, cell):
    # The progress bar shows that the loop is under way.
    request = kernel.start(cell, until="display_data")
    kernel.ask("interrupt_request", {}, "control")
    reply = kernel.finish(request).reply
    assert reply["ename"] == "KeyboardInterrupt"
    return reply["evalue"]


@pytest.mark.parametrize(("schedule", "n"), [("plain", 300), ("best", 30), ("best", 1500)], ids=str)
def test_a_named_temporary_is_that_of_the_last_whole_turn(own_kernel, schedule, n):
    own_kernel.run(f"%config schedule={schedule}\nu = zeros(({n}, {n}))")
    interrupted(
        own_kernel,
        "for t in range(10**15):\n    near = u[2:, 1:-1] + u[:-2, 1:-1]\n    u[1:-1, 1:-1] = t + 1 + 0 * near",
    )
    assert own_kernel.run("print(u[5, 5] == t + 1, near[5, 5] == 2 * t)").text() == "True True\n"


def test_a_loop_on_trial_stops_at_a_whole_turn(own_kernel):
    own_kernel.run("%config schedule=best\nu, tops = zeros((1500, 1500)), []")
    turn = "old = u.copy()\n    u[1:-1, 1:-1] = old[2:, 1:-1] * 0 + old[1:-1, 1:-1] + 1\n    top = u.max()"
    interrupted(own_kernel, f"top = 0.0\nwhile top >= 0:\n    {turn}\n    tops.append(top)")
    assert own_kernel.run("print(u[5, 5] == top == len(tops), old[5, 5] == top - 1)").text() == "True True\n"


def test_a_slow_launch_is_not_parted_from_its_sums(monkeypatch, request):
    # Small tiles make it fuse, three turns to a launch.
    monkeypatch.setenv("SYCLAB_TINY_TILES", "1")
    own_kernel = request.getfixturevalue("own_kernel")
    own_kernel.run("%config schedule=best\nu, v, tops = zeros((3000, 3000)), zeros((3000, 3000)), []")
    slow = "0 * " + "sin(" * 30 + "u" + ")" * 30
    interrupted(
        own_kernel, f"for t in range(10**9):\n    v[:] = u + 1 + {slow}\n    tops.append(v.max())\n    u, v = v, u"
    )
    # The turn in hand may be cut short once it has written `v`.
    assert own_kernel.run("print(u[5, 5] - len(tops), abs(v[5, 5] - u[5, 5]) == 1)").text() == "0.0 True\n"


ENDLESS_TURNS = {
    "of elements": "u[1] += 1",
    "of small arrays": "u[1:] += u[:-1] * 0 + 1",
}


@pytest.mark.parametrize("schedule", ["plain", "best"])
@pytest.mark.parametrize("work", ENDLESS_TURNS)
def test_a_turn_that_never_ends_is_cut_short(own_kernel, schedule, work):
    own_kernel.run(f"%config schedule={schedule}\nu = zeros(100)")
    request = own_kernel.start(
        f"for t in range(5):\n    while u[1] >= 0:\n        {ENDLESS_TURNS[work]}", until="execute_input"
    )
    # Time to compile and start. An interrupt that comes sooner must work too.
    time.sleep(1)
    own_kernel.ask("interrupt_request", {}, "control")
    assert own_kernel.finish(request).reply["ename"] == "KeyboardInterrupt"
    assert own_kernel.run("print(u[0], u[1] >= 0)").text() == "0.0 True\n"
