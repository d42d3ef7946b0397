#!/usr/bin/env python3
"""Times the pipeline and perf-hists beside perf, and prints a table in Markdown.

Recordings that FOLDER lacks are made first: see workloads.py for what that needs. Build with
`cargo build --release` beforehand, and keep the machine idle.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import workloads

STAGES = Path(
    os.environ.get("HISTS_BIN", Path(__file__).resolve().parent.parent / "target/release")
)
# perf can take all of a machine's memory.
PERF_BYTES = 16 << 30
# perf runs only once if it takes longer than this.
PATIENCE_SECONDS = 10

Pipeline = Sequence[Sequence[str]]


class Case(NamedTuple):
    recording: str
    # The command line of perf and of perf-hists alike.
    arguments: str
    # The stages after `perf-ingest RECORDING`. By default, those that perf-hists plans.
    stages: str | None = None


def report(recording: str, collapse: str = "", render: str = "") -> Case:
    arguments = f"report --stdio {collapse} {render}"
    return Case(recording, arguments, f"collapse {collapse} | sort | render {render}")


CASES = {
    "flat": report("flat"),
    "self": report("fp", "--no-children", "--call-graph=none"),
    "children": report("fp", render="--call-graph=none"),
    "callers": report("fp", "--no-children"),
    "dwarf": report("dwarf", render="--call-graph=none"),
    "dwarf-no-inline": Case("dwarf", "report --stdio --call-graph=none --no-inline"),
    "graph": report("fp"),
    "memory": report("memory", "--mem-mode --sort=mem,sym"),
    "syscalls": report("syscalls", "--sort=comm,id"),
    "script": Case("fp", "script"),
    "annotate": Case("flat", "annotate --stdio _PyEval_EvalFrameDefault"),
    "zstd": report("zstd"),
    "small": report("small"),
    "stacks": report("stacks", render="--call-graph=none"),
    "stacks-tenfold": report("stacks-tenfold", render="--call-graph=none"),
}


class Figures(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident size of each process, summed

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(commands: Pipeline, output: str = os.devnull) -> Figures:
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
    seconds = time.perf_counter() - start
    for child in children:
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, child.args)
    return Figures(seconds, kilobytes / 1024)


def best(commands: Pipeline, runs: int) -> Figures:
    return min(measure(commands) for _ in range(runs))


def stage(name: str, options: str = "", *files: str) -> list[str]:
    return [str(STAGES / f"perf-{name}"), *options.split(), *files]


def pipeline(text: str) -> list[list[str]]:
    """The stages of a text such as `collapse -s dso | sort`, with or without their `perf-`."""
    words = [shlex.split(part) for part in text.split(" | ")]
    return [stage(name.removeprefix("perf-"), "", *options) for name, *options in words]


def fastest_perf(perfs: list[str], arguments: list[str]) -> Figures | None:
    results = []
    for perf in perfs:
        command = [["prlimit", f"--as={PERF_BYTES}", perf, *arguments, "--force"]]
        try:
            results.append(measure(command))
            if results[-1].seconds < PATIENCE_SECONDS:
                results.append(best(command, 2))
        except subprocess.CalledProcessError as failure:
            print(failure, file=sys.stderr)
    return min(results, default=None)


def from_saved_stream(case: Case, recording: str, runs: int) -> str:
    """The time of the case's question, asked of the saved answer to another."""
    if case.stages is None or case.recording in ("memory", "syscalls"):
        return ""
    with tempfile.NamedTemporaryFile() as saved:
        measure([stage("ingest", "", recording), stage("collapse", "-s dso")], saved.name)
        collapse, *rest = pipeline(case.stages)
        return f"{best([[*collapse, saved.name], *rest], runs).seconds:.2f} s"


def compare(case: Case, recording: str, perfs: list[str], runs: int) -> list[str]:
    arguments = [*case.arguments.split(), "-i", recording]
    # With this option, both tools give the same answer.
    command = stage("hists", "", *arguments, "--like-perf")
    if case.stages is None:
        stages = pipeline(subprocess.check_output([*command, "--pipeline"], text=True))
    else:
        stages = [stage("ingest", "--like-perf", recording), *pipeline(case.stages)]
    ours = [best(stages, runs), best([command], runs)]
    theirs = fastest_perf(perfs, arguments)
    cells = [str(theirs or "fails")]
    for figures in ours:
        cells += [str(figures), f"{theirs.seconds / figures.seconds:.1f}x" if theirs else ""]
    return [*cells, from_saved_stream(case, recording, runs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the recordings are kept")
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; by default all")
    parser.add_argument(
        "--perf", action="append", help="a perf to compare with; the fastest counts"
    )
    parser.add_argument("--runs", type=int, default=5, help="the best of this many counts")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    folder: Path = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    print("| Case | Size | perf | Pipeline | Gain | perf-hists | Gain | From a saved stream |")
    print("|---" * 8 + "|")
    for name in arguments.cases or CASES:
        recording = workloads.recording(folder, CASES[name].recording)
        cells = compare(CASES[name], str(recording), arguments.perf or ["perf"], arguments.runs)
        size = f"{recording.stat().st_size / 2**20:.0f} MB"
        print("|", " | ".join([name, size, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
