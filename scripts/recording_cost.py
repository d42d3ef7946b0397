#!/usr/bin/env python3
"""Measures what `perf-hists record` costs: beside perf, and in memory over time.

    recording_cost.py beside-perf               size and processor time, for 3 s of one processor
    recording_cost.py memory -- COMMAND ...     the recorder's memory while it records COMMAND

It runs the `perf-hists` and the `perf` on PATH, in a temporary folder.
"""

import argparse
import os
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

RUNS = 7
SECONDS = 3
# It spins, 30 calls deep, until it has had so many seconds of processor time.
PROGRAM = f"""#include <time.h>
volatile long sink;
__attribute__((noipa)) void nest(int depth) {{
    volatile char room[400];
    room[0] = 0;
    if (depth) nest(depth - 1);
    else while (clock() < {SECONDS} * CLOCKS_PER_SEC) for (int i = 0; i < 100000; i++) sink++;
    sink += room[0];
}}
int main(void) {{ nest(30); }}
"""
RECORDERS = {
    "perf-hists": "perf-hists record -q -F 999 -o perf.data ./spin",
    "perf": "perf record -q -F 999 -m 16M --call-graph dwarf,65528 -o perf.data ./spin",
}


def time_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def beside_perf() -> None:
    subprocess.run(["cc", "-O2", "-xc", "-", "-o", "spin"], input=PROGRAM, text=True, check=True)
    for name, command in RECORDERS.items():
        times = []
        for _ in range(RUNS):
            before = time_of_children()
            subprocess.run(command.split(), check=True)
            times.append(time_of_children() - before - SECONDS)
            size = Path("perf.data").stat().st_size
            Path("perf.data").unlink()
        print(f"{name}: {size / 1e6:.2f} MB, {statistics.median(times):.3f} s of processor time")


def memory(command: list[str]) -> None:
    """Prints the resident memory, with the mapped binaries, at each tenth of the run."""
    recorder = subprocess.Popen(["perf-hists", "record", "--", *command])
    start, readings = time.monotonic(), []
    while recorder.poll() is None:
        pages = int(Path(f"/proc/{recorder.pid}/statm").read_text().split()[1])
        readings.append((time.monotonic() - start, pages * resource.getpagesize()))
        time.sleep(0.5)
    for seconds, size in readings[len(readings) // 20 :: max(len(readings) // 10, 1)]:
        print(f"{seconds:5.0f} s: {size / 1e6:.1f} MB")
    print(f"at most {max(size for _, size in readings) / 1e6:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["beside-perf", "memory"])
    parser.add_argument("command", nargs="*")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = folder
        if arguments.what == "memory":
            memory(arguments.command)
        else:
            beside_perf()


if __name__ == "__main__":
    main()
