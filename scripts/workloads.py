"""Makes the recordings that benchmark.py times.

That needs perf, g++, Node.js with npm, a CPython with debug information, and for system calls the
right to record tracepoints.
"""

import random
import shlex
import struct
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

PYTHON, LIBRARY = shlex.quote(sys.executable), shlex.quote(sysconfig.get_path("stdlib"))
TYPESCRIPT = "node_modules/typescript/lib/tsc.js"
COMPILE_CPP = (
    "printf '#include <regex>\\nstd::regex r(\"x\");' | g++ -xc++ -O2 -c -o /dev/null -; "
    f"find {LIBRARY} -maxdepth 1 -name '*.py' -exec xz -c {{}} ';'"
)
COMPILE_PYTHON = f"{PYTHON} -X pycache_prefix=$PWD/pycache -m compileall -qq -f"
BUILD = f"{COMPILE_CPP}; {COMPILE_PYTHON} {LIBRARY}/idlelib {LIBRARY}/asyncio {LIBRARY}/email"
# Calls go 24 deep through any of 32 functions, so hardly two samples have the same stack.
MAZE = """
#include <cstdlib>
#include <ctime>
#include <utility>
template <int> void step(int);
template <int... N> void (*pick(std::integer_sequence<int, N...>))(int) {
    static void (*steps[])(int) = {step<N>...};
    return steps[rand() % sizeof...(N)];
}
template <int> void step(int depth) {
    if (depth > 0) pick(std::make_integer_sequence<int, 32>())(depth - 1);
    else for (volatile int spin = 0; spin < 3000; spin = spin + 1) {}
}
int main(int, char **seconds) {
    while (clock() < atof(seconds[1]) * CLOCKS_PER_SEC) step<0>(24);
}
"""


class Workload(NamedTuple):
    recorder_options: str
    command: str
    preparation: str = ""


def maze(seconds: float) -> Workload:
    build = f"echo {shlex.quote(MAZE)} | g++ -xc++ -O0 -o maze -"
    return Workload("-e cpu-clock -F 40000 -g", f"./maze {seconds}", build)


FLAT = Workload("-e cpu-clock -F 40000", f"seq 16 | xargs -P2 -n1 sh -c {shlex.quote(BUILD)}")
WORKLOADS = {
    "flat": FLAT,
    "zstd": FLAT._replace(recorder_options=f"{FLAT.recorder_options} -z"),
    "fp": Workload(
        "-e cpu-clock -F 25000 -g",
        f"node --perf-basic-prof {TYPESCRIPT} --noEmit --allowJs --checkJs {TYPESCRIPT}",
        "npm install --silent --prefix . typescript@5.6.3",
    ),
    "dwarf": Workload(
        "-e cpu-clock -F 4000 --call-graph dwarf", f"{COMPILE_PYTHON} {LIBRARY}/test"
    ),
    "syscalls": Workload(
        "-e raw_syscalls:sys_enter",
        "find /usr -ls; dd if=/dev/zero of=/dev/null bs=1 count=800000 status=none",
    ),
    "small": Workload("-e cpu-clock -F 1000 -g", COMPILE_CPP),
    "stacks": maze(2.5),
    "stacks-tenfold": maze(25),
}


def record(workload: Workload, path: Path) -> None:
    subprocess.run(workload.preparation, shell=True, cwd=path.parent, check=True)
    perf = ["perf", "record", "-q", "-N", "-m", "32M", "-o", path.name]
    command = [*perf, *workload.recorder_options.split(), "sh", "-c", f"{workload.command}; true"]
    # The workload's own status does not matter: tsc finds fault with its input.
    if subprocess.run(command, cwd=path.parent, stdout=subprocess.DEVNULL, check=False).returncode:
        sys.exit(f"cannot record; to see why, run without -q: {shlex.join(command)}")


def write_loads(path: Path) -> None:
    """Two million loads all over 128 MB, as `perf mem record -o -` gives them. They are made up,
    because few virtual machines can sample memory accesses."""
    mmap, comm, sample, attribute = 1, 3, 9, 64
    ip_tid_address_weight_source, raw_event, user_mode = 0b1100_0000_0000_1011, 4, 2
    pid, code, heap, load_that_hit_l1 = 1000, 0x400000, 0x7F00_0000_0000, 0x68100142
    chance = random.Random(1)
    with path.open("wb") as file:

        def put(kind: int, layout: str, *fields: int | bytes) -> None:
            size = struct.calcsize(f"<IHH{layout}")
            file.write(struct.pack(f"<IHH{layout}", kind, user_mode, size, *fields))

        file.write(struct.pack("<8sQ", b"PERFILE2", 16))
        put(attribute, "IIQQQ32x", raw_event, 64, 0x1CD, 1000, ip_tid_address_weight_source)
        put(comm, "ii8s", pid, pid, b"loads")
        put(mmap, "iiQQQ16s", pid, pid, code, 1 << 20, 0, b"/none/loads")
        for _ in range(2_000_000):
            ip, address = code + 4 * chance.randrange(2000), heap + 8 * chance.randrange(1 << 24)
            latency = chance.randrange(30, 330)
            put(sample, "QiiQQQ", ip, pid, pid, address, latency, load_that_hit_l1)


def recording(folder: Path, name: str) -> Path:
    """The recording of this name in the folder, which is made if it is not there."""
    path = folder / f"{name}.data"
    if not path.exists():
        draft = path.with_suffix(".draft")
        if name == "memory":
            write_loads(draft)
        else:
            record(WORKLOADS[name], draft)
        draft.rename(path)
    return path
