#!/usr/bin/env python3
"""Measures how much of a command's processor time is in work that any number of cores can share.

It records the command with whole stacks, and counts the samples that are beneath one of rayon's
loops or sorts. Those of workers that look for work count for neither side.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from benchmark import stage

PARALLEL = ("bridge_producer_consumer", "bridge_unindexed", "rayon::slice::sort")
# rayon's own code, in which idle workers spin.
SCHEDULER = ("rayon_core::", "crossbeam_")


def is_idle(frames: list[str]) -> bool:
    """Whether a worker was in the scheduler itself, or in a system call from there."""
    own = (name for name in reversed(frames) if "::" in name and "std::" not in name)
    innermost = next(own, "")
    return any(name in innermost for name in SCHEDULER) and "Job" not in innermost


def shares(folded: str) -> tuple[int, int]:
    """The parallel and the serial cost in folded stacks."""
    parallel = serial = 0
    for line in folded.splitlines():
        stack, cost = line.rsplit(" ", 1)
        if is_idle(stack.split(";")):
            continue
        if any(name in stack for name in PARALLEL):
            parallel += int(cost)
        else:
            serial += int(cost)
    return parallel, serial


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="such as: perf-hists report")
    command: list[str] = parser.parse_args().command
    with tempfile.TemporaryDirectory() as folder:
        recording = str(Path(folder, "perf.data"))
        record = ["perf", "record", "-q", "-N", "-m", "64M", "-e", "cpu-clock", "-F", "2000"]
        record += ["--call-graph", "dwarf,16384", "-o", recording, "--", *command]
        subprocess.run(record, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        report = stage("hists", "report --no-inline --format folded -i", recording)
        folded = subprocess.check_output(report, text=True, stderr=subprocess.DEVNULL)
    parallel, serial = shares(folded)
    total = parallel + serial
    print(f"{100 * parallel / total:.0f}% of {total / 1e9:.2f} s of processor time is parallel")


if __name__ == "__main__":
    main()
