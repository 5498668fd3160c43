"""The fused and resident routines that a GPU gets. Without one, the same routines run on the CPU."""

import pytest

from corpus import FURTHER, SEAMS, WORKLOADS, run_with_numpy
from harness import differences

SHAPES = {"SYCLAB_GPU_SHAPES": "1"}
TILES = {**SHAPES, "SYCLAB_TINY_TILES": "1"}


@pytest.mark.parametrize(
    ("name", "sizes", "env", "expected"),
    [
        pytest.param("heat2d", "n, steps = 149, 7", TILES, "3 steps a launch", id="swept with fixed edges"),
        pytest.param("gray_scott", "n, steps = 70, 4", TILES, "3 steps a launch", id="flat and periodic"),
        pytest.param("wave3d", "n, steps = 23, 4", TILES, "in registers", id="3D with a source and a receiver"),
        pytest.param("jacobi", "n, most = 149, 5", TILES, "fuses 5 statements", id="swept with a maximum"),
        pytest.param("jacobi", "n, most = 70, 5", TILES, "fuses 5 statements", id="flat with a maximum"),
        pytest.param("red_black", "n = 17", SHAPES, "in one work-group", id="resident with a reduction"),
    ],
)
def test_routine_matches_numpy(syclab, name, sizes, env, expected):
    *cells, save = next(program for program in WORKLOADS + FURTHER if program.name == name).cells(sizes)
    run = syclab.run("%config schedule=best", *cells, "%explain", save, env=env)
    assert expected in run.stdout
    assert not differences(run.arrays(), run_with_numpy([*cells, save])[0])


def test_a_sweep_keeps_the_order_of_sums(syclab):
    *cells, save = next(program for program in SEAMS if program.name == "monitors").cells("steps = 4")
    plain = syclab.run("%config schedule=plain", *cells, save).arrays()
    run = syclab.run("%config schedule=best", *cells, "%explain", save, env=TILES)
    assert "3 steps a launch" in run.stdout
    assert not differences(run.arrays(), plain)
