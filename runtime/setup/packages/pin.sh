#!/usr/bin/env bash
# Rewrites the package lists beside this script. Needs micromamba, which solves them, and Python.
# Each line is a package's path in the channel, its size and its SHA-256, in the order of installation.
set -euo pipefail
cd "$(dirname "$0")"

pin() {
    local list=$1
    shift
    # Solving for an old glibc keeps the packages usable on long-lived cluster systems.
    CONDA_OVERRIDE_GLIBC=2.28 micromamba create --dry-run --json --yes --prefix "$(mktemp -u)" \
        --override-channels --channel conda-forge "$@" | python3 -c '
import json, sys
for package in json.load(sys.stdin)["actions"]["LINK"]:
    # Pure Python packages, pip and its kin, need a layout of their own; a virtual environment brings its own pip.
    if not package["build"].startswith("pyh"):
        print("{subdir}/{fn} {size} {sha256}".format(**package))' >"$list.new"
    mv "$list.new" "$list.txt"
}

pin toolchain dpcpp_impl_linux-64=2025.3.2 'gxx_impl_linux-64=14.*' cuda-nvvm-tools=13.2
pin python python=3.12
pin rust-src --no-deps rust-src=1.96.0
