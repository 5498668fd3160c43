"""Times syclab beside its peers and prints Markdown tables. docs/performance.md has the method.

    python -m benches                                  latency and the workloads, on the CPU
    python -m benches workloads --device gpu --only heat --who syclab jax
    python -m benches further builtins memory

`SYCLAB_BIN` names the binary; the default is `target/release/syclab`.
"""

import argparse
import os
from pathlib import Path

os.environ.setdefault("SYCLAB_BIN", str(Path(__file__).resolve().parent.parent / "target/release/syclab"))

from . import (
    builtin_calls,
    further,
    handwritten,
    interfaces,
    interrupts,
    latency,
    memory,
    notations,
    notebook,
    pictures,
    scaling,
    workloads,
)
from .options import Options

PARTS = {
    "latency": latency.report,
    "workloads": workloads.report,
    "further": further.report,
    "notations": notations.report,
    "scaling": scaling.report,
    "builtins": builtin_calls.report,
    "handwritten": handwritten.report,
    "interfaces": interfaces.report,
    "interrupts": interrupts.report,
    "memory": memory.report,
    "notebook": notebook.report,
    "pictures": pictures.report,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}", default=["latency", "workloads"])
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--only", default="", help="a regular expression for the rows to run")
    parser.add_argument("--who", nargs="+", default=[], help="syclab and the peers to run; all by default")
    parser.add_argument("--rounds", type=int, default=4, help="runs of each row; the first ones compile")
    parser.add_argument("--quick", action="store_true", help="the tests' small sizes, to check the benchmark itself")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"no part is called {', '.join(sorted(unknown))}")
    options = Options(given.device, given.only, tuple(given.who), max(given.rounds, 2), given.quick)
    for part in given.parts:
        PARTS[part](options)


if __name__ == "__main__":
    main()
