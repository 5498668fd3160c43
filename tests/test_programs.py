"""Each program in `tests/programs` saves and prints what NumPy does, under every schedule and at odd sizes."""

import re

import pytest

from batches import run_batch
from corpus import FURTHER, SEAMS, WORKLOADS, run_with_numpy
from harness import DEVICE, differences
from schedules import SCHEDULES


def name_of(program):
    return program.name


def at_every_size(programs):
    return [
        pytest.param(program, sizes, id=f"{program.name}-{number}")
        for program in programs
        for number, sizes in enumerate(["", *program.notes("also")])
    ]


def check(program, sizes, schedules):
    cells = program.cells(sizes)
    expected, printed = run_with_numpy(cells)
    first = None
    for name in schedules:
        (outcome,) = run_batch([cells], SCHEDULES[name])
        assert not outcome.error, f"under {name}:\n{outcome.error}"
        assert not differences(outcome.arrays, expected, program.tolerance), f"under {name}"
        assert outcome.printed == printed, f"under {name}"
        # Where NumPy is matched only within a bound, the schedules must still agree with each other in every bit.
        first = first or outcome.arrays
        assert not differences(outcome.arrays, first), f"{name} against {schedules[0]}"


@pytest.mark.parametrize("program", WORKLOADS, ids=name_of)
def test_workload(program):
    check(program, "", list(SCHEDULES))


@pytest.mark.parametrize("program", FURTHER, ids=name_of)
def test_further_program(program):
    check(program, "", ["auto", "tiny"])


@pytest.mark.parametrize(("program", "sizes"), at_every_size(SEAMS))
def test_seam(program, sizes):
    check(program, sizes, ["plain"] * bool(program.tolerance) + ["best", "tiny"])


@pytest.mark.full
@pytest.mark.parametrize(("program", "sizes"), at_every_size(WORKLOADS + FURTHER))
def test_every_size_and_schedule(program, sizes):
    check(program, sizes, list(SCHEDULES))


def count_of(launches):
    return 0.5 if launches == "under 1" else int(launches)


@pytest.mark.parametrize(
    ("program", "note"),
    [
        pytest.param(program, note, id=f"{program.name}-{number}")
        for program in WORKLOADS + FURTHER
        for number, note in enumerate(program.notes("launches"))
    ],
)
def test_launches_a_turn(syclab, program, note):
    """Fusion that stops firing still gives right answers, so the plan is checked too."""
    most, sizes = note.split(", ", 1)
    if most == "0" and DEVICE != "cpu":
        pytest.skip("on a GPU, all but the smallest grids are quicker fused than resident")
    explained = syclab.run(SCHEDULES["best"].cell, *program.cells(sizes)[:3], "%explain").stdout
    launches = re.search(r"(under 1|\d+) launch(es)? a turn", explained)
    assert launches and count_of(launches[1]) <= count_of(most), explained
