#!/usr/bin/env python3
"""Measures how much of a command's processor time is in work that any number of cores can share.

It records the command with whole stacks, and counts the samples that are beneath one of rayon's
loops or sorts. Those of workers that look for work count for neither side.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmark import stage

PARALLEL = ("bridge_producer_consumer", "bridge_unindexed", "rayon::slice::sort")
# rayon's own code, in which idle workers spin.
SCHEDULER = ("rayon_core::", "crossbeam_")
# Where the kernel prints its symbols. That is serial, even if a worker took it up inside a loop.
KALLSYMS = "seq_read_iter"
RUNS = 9


def is_idle(frames: list[str]) -> bool:
    """Whether a worker was in the scheduler itself, or in a system call from there."""
    own = (name for name in reversed(frames) if "::" in name and "std::" not in name)
    innermost = next(own, "")
    return any(name in innermost for name in SCHEDULER) and "Job" not in innermost


class Shares(NamedTuple):
    """Nanoseconds of processor time."""

    parallel: int
    serial: int
    kallsyms: int

    def of_all(self) -> float:
        return self.parallel / sum(self)

    def without_kallsyms(self) -> float:
        return self.parallel / (self.parallel + self.serial)


def shares(folded: str) -> Shares:
    parallel = serial = kallsyms = 0
    for line in folded.splitlines():
        stack, cost = line.rsplit(" ", 1)
        frames = stack.split(";")
        if KALLSYMS in frames:
            kallsyms += int(cost)
        elif is_idle(frames):
            continue
        elif any(name in stack for name in PARALLEL):
            parallel += int(cost)
        else:
            serial += int(cost)
    return Shares(parallel, serial, kallsyms)


def measure(command: list[str]) -> Shares:
    with tempfile.TemporaryDirectory() as folder:
        recording = str(Path(folder, "perf.data"))
        record = ["perf", "record", "-q", "-N", "-m", "64M", "-e", "cpu-clock", "-F", "2000"]
        record += ["--call-graph", "dwarf,16384", "-o", recording, "--", *command]
        subprocess.run(record, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        report = stage("hists", "report --no-inline --format folded -i", recording)
        return shares(subprocess.check_output(report, text=True, stderr=subprocess.DEVNULL))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="such as: perf-hists report")
    command: list[str] = parser.parse_args().command
    runs = sorted((measure(command) for _ in range(RUNS)), key=Shares.of_all)
    middle = runs[RUNS // 2]
    print(
        f"{middle.of_all():.0%} of {sum(middle) / 1e9:.2f} s of processor time is parallel"
        f" ({runs[0].of_all():.0%} to {runs[-1].of_all():.0%} in {RUNS} runs), and"
        f" {middle.without_kallsyms():.0%} without the {middle.kallsyms / 1e9:.2f} s for kallsyms"
    )


if __name__ == "__main__":
    main()
