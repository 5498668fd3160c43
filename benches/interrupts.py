"""How long an interrupt takes to stop a loop on each schedule, from the signal to its message."""

import signal
import subprocess
import tempfile
import time
from pathlib import Path

from harness import BINARY, script_of

from . import ours, tables
from .options import Options

STEP = "u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) + 1"
COUNTED = f"for t in range(10**15):\n    {STEP}"
TESTED = f"while u.max() >= 0:\n    {STEP}"
NESTED = f"for t in range(5):\n    while u[1, 1] >= 0:\n        {STEP}"
ELEMENTS = (
    "for t in range(10**15):\n    for i in range(1, len(u)):\n        for j in range(1, len(u)):\n"
    "            u[i, j] = 0.5 * (u[i - 1, j] + u[i, j - 1])"
)

# Each with its schedule, the side of its grid, and its loop.
LOOPS = {
    "Plain": ("plain", 8192, COUNTED),
    "Changing over": ("auto", 8192, COUNTED),
    "Blocked in time": ("best", 8192, COUNTED),
    "On trial": ("best", 8192, TESTED),
    "On trial, in a turn that never ends": ("best", 4096, NESTED),
    "Resident": ("best", 41, COUNTED),
    "Resident, in a turn that never ends": ("best", 41, NESTED),
    "Elements in order": ("best", 2000, ELEMENTS),
}


def seconds_to_stop(schedule: str, side: int, loop: str, options: Options) -> tuple[float, str]:
    """Gives the message too."""
    set_up = f"u = np.zeros(({side}, {side}))\nprint(u[0, 0])"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cells.py").write_text(script_of([f"%config schedule={schedule}", ours.IMPORT, set_up, loop]))
        command = [str(BINARY), "run", "cells.py", "--device", options.device]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
            assert run.stdout and run.stderr and run.stdout.readline()
            time.sleep(0.5 if options.quick else 4)
            started = time.perf_counter()
            run.send_signal(signal.SIGINT)
            message = next(line for line in run.stderr if "KeyboardInterrupt" in line)
            return time.perf_counter() - started, message.partition(": ")[2].strip()


def report(options: Options) -> None:
    tables.start(f"Interrupts on the {options.device.upper()}", ["Loop", "ms", "Message"])
    for name, (schedule, side, loop) in LOOPS.items():
        if options.wants(name):
            seconds, message = seconds_to_stop(schedule, min(side, 300) if options.quick else side, loop, options)
            tables.row([name, tables.figure(1000 * seconds), message])
