#!/usr/bin/env python3
"""Times the commands of docs/scripting.md on a recording, with the binaries that are on PATH.

Usage: time_cookbook.py RECORDING [TEXT]

With TEXT, only the commands that contain it are timed, and those that prepare a small file.
"""

import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def commands() -> list[str]:
    cookbook = (ROOT / "docs/scripting.md").read_text()
    return re.findall(r"^\$ ((?:.*[|\\]\n)*.*)", cookbook, re.MULTILINE)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(recording: str, wanted: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "perf.data").symlink_to(Path(recording).resolve())
        Path(folder, "examples").symlink_to(ROOT / "examples")
        for command in commands():
            if wanted not in command and not command.startswith("printf"):
                continue
            start, used = time.monotonic(), processor_seconds()
            shell = ["bash", "-o", "pipefail", "-c", command]
            subprocess.run(shell, cwd=folder, check=True, capture_output=True)
            elapsed, used = time.monotonic() - start, processor_seconds() - used
            print(f"{elapsed:5.1f} s, {used:5.1f} s of CPU: {command[:100]!r}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
