#!/usr/bin/env python3
"""Times the pipeline on inputs of two sizes, and prints a table in Markdown.

It makes up recordings of awkward shapes. Each RECORDING that is named, which must be an
uncompressed file, is also measured with its records written ten times over.
"""

import argparse
import random
import struct
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmark import measure, stage

MMAP, COMM, EXIT, FORK, SAMPLE, ATTRIBUTE, END_OF_ROUND = 1, 3, 4, 7, 9, 64, 68
IP_TID_TIME_CPU_CHAIN, SAMPLE_ID_ALL, USER_MODE = 0b10100111, 1 << 18, 2
USER_MARKER, PAGE, BASE = (1 << 64) - 512, 4096, 1 << 32
# Above the kernel's greatest process id.
FIRST_PID = 5_000_000
# Makes an input of some size, and puts the files that it names in a folder.
Shape = Callable[[int, Path], bytes]


class Pipe:
    """A recording in the form of `perf record -g -o -`."""

    def __init__(self) -> None:
        self.data = bytearray(struct.pack("<8sQ", b"PERFILE2", 16))
        self.time = 0
        self.cpu = 0
        fields = IP_TID_TIME_CPU_CHAIN
        attribute = struct.pack("<IIQQQQQ16x", 1, 64, 0, 1000, fields, 0, SAMPLE_ID_ALL)
        self.record(ATTRIBUTE, attribute)

    def record(self, kind: int, body: bytes) -> None:
        self.data += struct.pack("<IHH", kind, USER_MODE, 8 + len(body)) + body

    def stamp(self, pid: int) -> bytes:
        self.time += 1000
        return struct.pack("<iiQQ", pid, pid, self.time, self.cpu)

    def name(self, pid: int, name: str) -> None:
        self.record(COMM, struct.pack("<ii16s", pid, pid, name.encode()) + self.stamp(pid))

    def task(self, kind: int, pid: int, parent: int) -> None:
        self.record(kind, struct.pack("<4iQ", pid, parent, pid, parent, 0) + self.stamp(pid))

    def map(self, pid: int, page: int, path: str) -> None:
        body = struct.pack("<iiQQQ24s", pid, pid, BASE + page * PAGE, PAGE, 0, path.encode())
        self.record(MMAP, body + self.stamp(pid))

    def sample(self, pid: int, pages: list[int]) -> None:
        chain = [USER_MARKER, *(BASE + page * PAGE for page in pages)]
        tail = struct.pack(f"<Q{len(chain)}Q", len(chain), *chain)
        self.record(SAMPLE, struct.pack("<Q", chain[1]) + self.stamp(pid) + tail)


def processes(count: int, _: Path) -> bytes:
    """Short processes, each with 30 mappings and 100 samples."""
    pipe, chance = Pipe(), random.Random(1)
    for pid in range(FIRST_PID, FIRST_PID + count):
        pipe.task(FORK, pid, 1)
        pipe.name(pid, f"job{pid % 10}")
        for page in range(30):
            pipe.map(pid, page, f"/lib/{page}.so")
        for _sample in range(100):
            pipe.sample(pid, [chance.randrange(30), chance.randrange(3), 0])
        pipe.task(EXIT, pid, 1)
    return bytes(pipe.data)


def mappings(count: int, folder: Path) -> bytes:
    """A JIT that maps a page for each function, with ten samples after each."""
    pipe, chance = Pipe(), random.Random(1)
    lines = (f"{BASE + page * PAGE:x} {PAGE:x} f{page}\n" for page in range(count))
    (folder / "tmp").mkdir(exist_ok=True)
    (folder / f"tmp/perf-{FIRST_PID}.map").write_text("".join(lines))
    for page in range(count):
        pipe.map(FIRST_PID, page, "//anon")
        for _ in range(10):
            pipe.sample(FIRST_PID, [chance.randint(0, page), page // 100, 0])
    return bytes(pipe.data)


def processors(seconds: int, _: Path) -> bytes:
    """128 busy processors, each sampled 1,000 times a second, in 50,000 different stacks.

    The recorder empties one processor's buffer after another, so time runs back 127 times in each
    round. Each round starts a process on every processor, which the next round runs on another.
    """
    pipe, chance = Pipe(), random.Random(1)
    stacks = [chance.choices(range(30), k=chance.randint(5, 30)) for _stack in range(50_000)]
    for number in range(4 * seconds + 1):
        for cpu in range(128):
            pipe.cpu, pipe.time = cpu, number * 250_000_000
            child = FIRST_PID + 128 * number + cpu
            pipe.task(FORK, child, 1)
            pipe.name(child, f"job{cpu % 4}")
            for page in range(30):
                pipe.map(child, page, f"/lib/{page}.so")
            running = FIRST_PID + 128 * (number - 1) + (cpu + 1) % 128
            for stack in chance.choices(stacks, k=250 if number else 0):
                pipe.time += 990_000
                pipe.sample(running, stack)
        pipe.record(END_OF_ROUND, b"")
    return bytes(pipe.data)


def frames(depth: int, _: Path) -> bytes:
    """1,000 recursive stacks, as folded text: a record has room for only 8,000 frames."""
    chance = random.Random(1)
    stacks = (";".join(chance.choices("abc", k=depth)) for _stack in range(1000))
    return "".join(f"main;{stack} 1\n" for stack in stacks).encode()


def repeated(recording: bytes, times: int) -> Iterator[bytes]:
    """The pieces of a perf.data file whose data section is there so many times."""
    start, size = struct.unpack_from("<QQ", recording, 40)
    end, features = start + size, int.from_bytes(recording[72:104], "little").bit_count()
    yield recording[:48] + struct.pack("<Q", size * times) + recording[56:start]
    yield from [recording[start:end]] * times
    for offset, length in struct.iter_unpack("<QQ", recording[end : end + 16 * features]):
        yield struct.pack("<QQ", offset + size * (times - 1), length)
    yield recording[end + 16 * features :]


def write_shape(made: Path, shape: Shape, size: int) -> None:
    made.write_bytes(shape(size, made.parent))


def write_tenfold(made: Path, recording: Path) -> None:
    with made.open("wb") as file:
        file.writelines(repeated(recording.read_bytes(), 10))


def figures(recording: Path, ingest: str = "") -> str:
    pipeline = [stage("ingest", ingest, str(recording)), stage("collapse"), stage("sort")]
    return str(min(measure([*pipeline, stage("render", "-g none")]) for _ in range(3)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="*", type=Path, metavar="RECORDING")
    recordings: list[Path] = parser.parse_args().recordings
    shapes: list[tuple[str, Shape, int]] = [
        ("1,000 processes", processes, 1000),
        ("10,000 mappings", mappings, 10_000),
        ("1,000 frames", frames, 1000),
        ("128 processors for 2 s", processors, 2),
    ]
    print("| Input | Once | Ten times |\n|---|---|---|")
    # A child's peak size starts at its parent's, so another process makes the large inputs.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as maker:
        made = Path(folder, "input")
        for label, shape, size in shapes:
            row = f"| {label} |"
            for times in (1, 10):
                maker.submit(write_shape, made, shape, size * times).result()
                row += f" {figures(made, f'--symfs={folder}')} |"
            print(row, flush=True)
        for recording in recordings:
            maker.submit(write_tenfold, made, recording).result()
            print(f"| {recording.stem} | {figures(recording)} | {figures(made)} |", flush=True)


if __name__ == "__main__":
    main()
