#!/usr/bin/env python3
"""Merges thousands of recordings on Spark, into one stream and Parquet.

    spark-submit --master 'local[*]' spark_fleet.py --output fleet recordings/

Each partition ingests and collapses its recordings, and the streams are merged as a tree. Merging
is associative and the tree keeps their order, so the result is that of one perf-collapse. On a
cluster, the executors need the stages on their PATH, and the same paths as the driver.

OUTPUT/fleet.hists      the merged stream, for any perf-hists command
OUTPUT/entries.parquet  a row for each recording, command and function
OUTPUT/samples/         with --samples, a Parquet file for each recording, with a row for each sample
OUTPUT/problems.csv     what the stages had to say about each recording
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pyspark import RDD, SparkContext, StorageLevel

# How many streams one task merges.
FAN_IN = 16
# The exit status of `perf-ingest --strict` for a profile that is written, but not to be trusted.
UNTRUSTED = 3


class Recording(NamedTuple):
    number: int
    path: str
    label: str


class Problem(NamedTuple):
    recording: str
    # `left out`, `untrusted` or `warning`. The last two are part of the result.
    verdict: str
    message: str


class Partition(NamedTuple):
    # Empty if no recording could be read.
    stream: bytes
    problems: list[Problem]


def run(stream: bytes, *commands: Sequence[str]) -> bytes:
    """What a pipeline makes of a stream. A stage that fails here fails the job."""
    for command in commands:
        stream = subprocess.run(command, input=stream, stdout=subprocess.PIPE, check=True).stdout
    return stream


def merge(streams: Iterable[bytes], keys: str) -> bytes:
    joined = b"".join(streams)
    return joined and run(joined, ["perf-collapse", "--sort", keys])


def collapse(recording: Recording, keys: str, samples: Path | None) -> tuple[bytes, list[Problem]]:
    ingest = ["perf-ingest", "--strict", f"--label={recording.label}", recording.path]
    # A raw stream can be larger than memory.
    with tempfile.NamedTemporaryFile() as raw:
        stages = [subprocess.run(ingest, stdout=raw, stderr=subprocess.PIPE, check=False)]
        is_readable = stages[0].returncode in (0, UNTRUSTED)
        if is_readable:
            command = ["perf-collapse", "--sort", keys, raw.name]
            stages.append(subprocess.run(command, capture_output=True, check=False))
            is_readable = stages[1].returncode == 0
        if is_readable and samples:
            output = str(samples / f"{recording.number:06}.parquet")
            run(b"", ["perf-hists", "script", "-i", raw.name, "--format=parquet", "-o", output])
    verdict = "left out" if not is_readable else "untrusted" if stages[0].returncode else "warning"
    messages = b"".join(stage.stderr for stage in stages).decode(errors="replace").splitlines()
    if not is_readable and not messages:
        messages = [f"a stage ended with status {stages[-1].returncode}"]
    problems = [Problem(recording.path, verdict, message) for message in messages]
    return stages[-1].stdout if is_readable else b"", problems


def collapse_partition(
    number: int, recordings: Iterable[Recording], keys: str, samples: Path | None
) -> Iterator[tuple[int, Partition]]:
    results = [collapse(recording, keys, samples) for recording in recordings]
    problems = [problem for _, problems in results for problem in problems]
    yield number, Partition(merge((stream for stream, _ in results), keys), problems)


def merge_as_tree(streams: "RDD[tuple[int, bytes]]", keys: str) -> bytes:
    """Each partition has one stream, under its number. `treeReduce` would shuffle their order."""
    while (count := streams.getNumPartitions()) > 1:
        neighbours = streams.groupBy(lambda numbered: numbered[0] // FAN_IN, -(-count // FAN_IN))
        streams = neighbours.mapValues(lambda group: merge((s for _, s in sorted(group)), keys))
    return streams.values().first()


def find(paths: list[Path]) -> list[Recording]:
    """A folder stands for all the files below it. A label is what tells a path from the others."""
    files: list[str] = []
    for path in map(Path.absolute, paths):
        below = (file for file in path.rglob("*") if file.is_file())
        is_folder = path.is_dir() and not (path / "data").is_file()
        files += map(str, sorted(below) if is_folder else [path])
    if not files:
        sys.exit("there is no recording in those folders")
    common = os.path.commonpath([os.path.dirname(file) for file in files])
    return [Recording(n, file, os.path.relpath(file, common)) for n, file in enumerate(files)]


def report(problems: list[Problem], output: Path) -> None:
    with output.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([Problem._fields, *problems])
    for problem in problems:
        if problem.verdict != "warning":
            print(f"{problem.verdict}: {problem.message}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path, help="recordings, or folders of them")
    parser.add_argument("--output", required=True, type=Path, help="a folder, which must be new")
    parser.add_argument("--sort", default="run,comm,dso,symbol", help="the keys of the entries")
    parser.add_argument("--samples", action="store_true", help="also write every sample")
    parser.add_argument("--per-task", type=int, default=25, help="recordings in a partition")
    options = parser.parse_args()
    recordings, output = find(options.paths), options.output.absolute()
    if output.exists():
        sys.exit(f"{output} exists; remove it, or name another folder")
    samples = output / "samples" if options.samples else None
    (samples or output).mkdir(parents=True)

    with SparkContext(appName="perf-hists fleet") as spark:
        spark.setLogLevel("WARN")
        tasks = spark.parallelize(recordings, -(-len(recordings) // max(options.per_task, 1)))
        work = partial(collapse_partition, keys=options.sort, samples=samples)
        partitions = tasks.mapPartitionsWithIndex(work).persist(StorageLevel.DISK_ONLY)
        problems = partitions.values().flatMap(lambda partition: partition.problems).collect()
        stream = merge_as_tree(partitions.mapValues(lambda it: it.stream), options.sort)

    report(problems, output / "problems.csv")
    left_out = {problem.recording for problem in problems if problem.verdict == "left out"}
    if not stream:
        sys.exit("no recording could be read")
    (output / "fleet.hists").write_bytes(stream)
    run(stream, ["perf-sort"], ["perf-render", "-o", str(output / "entries.parquet")])
    print(f"merged {len(recordings) - len(left_out)} of {len(recordings)} recordings")


if __name__ == "__main__":
    main()
