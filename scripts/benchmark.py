#!/usr/bin/env python3
"""Times the pipeline beside `perf report --stdio`, and prints the table in docs/performance.md.

Recordings that FOLDER lacks are made first. That needs perf, g++, Node.js with npm, and a CPython
with debug information. Build with `cargo build --release` beforehand, and keep the machine idle.
"""

import argparse
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

STAGES = Path(__file__).resolve().parent.parent / "target/release"
PYTHON, LIBRARY = shlex.quote(sys.executable), shlex.quote(sysconfig.get_path("stdlib"))
COMPILE = (
    "printf '#include <regex>\\nstd::regex r(\"x\");' | g++ -xc++ -O2 -c -o /dev/null -; "
    f"find {LIBRARY} -maxdepth 1 -name '*.py' -exec xz -c {{}} ';'"
)
TYPESCRIPT = "node_modules/typescript/lib/tsc.js"
# For each recording: what must be done first, the recorder's options, and the command.
RECORDINGS = {
    "flat": ("", "-F 40000", f"seq 12 | xargs -P2 -n1 sh -c {shlex.quote(COMPILE)}"),
    "fp": (
        "npm install --silent --prefix . typescript@5.6.3",
        "-F 25000 -g",
        f"node --perf-basic-prof {TYPESCRIPT} --noEmit --allowJs --checkJs {TYPESCRIPT}",
    ),
    "dwarf": ("", "-F 4000 --call-graph dwarf", f"{PYTHON} -m tabnanny -q {LIBRARY}/idlelib"),
    "small": ("", "-F 1000 -g", COMPILE),
}


class Case(NamedTuple):
    recording: str
    ingest: str = ""
    collapse: str = ""
    render: str = ""
    # perf's options, where they are not just the three above.
    perf: str | None = None


SELF = Case("fp", collapse="--no-children", render="-g none")
CASES = {
    "flat": Case("flat"),
    "self": SELF,
    "self-no-stacks": SELF._replace(ingest="--max-stack 0", perf="--no-children -g none"),
    "children": Case("fp", render="-g none"),
    "callers": Case("fp", collapse="--no-children"),
    "graph": Case("fp"),
    "dwarf": Case("dwarf", render="-g none"),
    "dwarf-no-inline": Case("dwarf", ingest="--no-inline", render="-g none"),
    "small": Case("small"),
}


class Figures(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident size of each process, summed

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(commands: Sequence[Sequence[str]], output: str = os.devnull) -> Figures:
    """Runs the commands as one pipeline."""
    children: list[subprocess.Popen[bytes]] = []
    start, kilobytes = time.perf_counter(), 0
    with open(output, "wb") as last:
        for command in commands:
            source = children[-1].stdout if children else None
            sink = last if command is commands[-1] else subprocess.PIPE
            children.append(
                subprocess.Popen(command, stdin=source, stdout=sink, stderr=subprocess.DEVNULL)
            )
            if source:
                source.close()
    for child in children:
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        kilobytes += usage.ru_maxrss
        if child.returncode:
            sys.exit(f"{child.args!r} failed with status {child.returncode}")
    return Figures(time.perf_counter() - start, kilobytes / 1024)


def recorded(folder: Path, name: str) -> str:
    path = folder / f"{name}.data"
    if not path.exists():
        prepare, options, command = RECORDINGS[name]
        subprocess.run(prepare, shell=True, cwd=folder, check=True)
        record = ["perf", "record", "-q", "-N", "-m", "32M", "-e", "cpu-clock", "-o", path.name]
        # The workload's own status does not matter: tsc finds fault with its input.
        record += [*options.split(), "sh", "-c", command]
        subprocess.run(record, cwd=folder, stdout=subprocess.DEVNULL, check=False)
    return str(path)


def stage(name: str, options: str = "", *files: str) -> list[str]:
    return [str(STAGES / f"perf-{name}"), *options.split(), *files]


def compare(case: Case, recording: str, perf: str, runs: int) -> str:
    ingest = stage("ingest", case.ingest, recording)
    rest = [stage("sort"), stage("render", case.render)]
    ours = min(measure([ingest, stage("collapse", case.collapse), *rest]) for _ in range(runs))
    with tempfile.NamedTemporaryFile() as saved:
        measure([ingest, stage("collapse", "-s dso")], saved.name)
        again = [stage("collapse", case.collapse, saved.name), *rest]
        second = min(measure(again) for _ in range(runs))
    options = case.perf or f"{case.ingest} {case.collapse} {case.render}"
    # perf can take all of a machine's memory.
    report = ["prlimit", f"--as={16 << 30}", perf, "report", "-f", "--stdio", "-i", recording]
    theirs = measure([[*report, *options.split()]])
    if theirs.seconds < 10:
        theirs = min(theirs, *(measure([[*report, *options.split()]]) for _ in range(2)))
    return f"{theirs} | {ours} | {theirs.seconds / ours.seconds:.1f}x | {second.seconds:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the recordings are kept")
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; by default all")
    parser.add_argument("--perf", default="perf", help="the perf to compare with")
    parser.add_argument("--runs", type=int, default=5, help="the best of this many counts")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    print("| Case | perf | perf-hists | Gain | From a saved stream |\n|---|---|---|---|---|")
    for name in arguments.cases or CASES:
        recording = recorded(arguments.folder, CASES[name].recording)
        figures = compare(CASES[name], recording, arguments.perf, arguments.runs)
        print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
