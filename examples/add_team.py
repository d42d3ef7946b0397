#!/usr/bin/env python3
"""Adds the column `team`: the owner of the innermost function on the stack that has one.

perf-ingest --json=ids perf.data | add_team.py storage='^db_' web='^http_' | perf-collapse -s team ...
"""

import functools
import json
import re
import sys
from typing import Any

pairs = (argument.split("=", 1) for argument in sys.argv[1:])
OWNERS = [(team, re.compile(pattern)) for team, pattern in pairs]

# The owners by id. A frame or a stack that has none has the empty name.
frames: dict[int, str] = {}
stacks: dict[int, str] = {}


@functools.cache
def owner_of_function(name: str) -> str:
    return next((team for team, pattern in OWNERS if pattern.search(name)), "")


def owner_of_row(row: dict[str, Any]) -> str:
    stack = row.get("stack")
    if isinstance(stack, int):
        return stacks[stack]
    if "frame" in row:
        return frames[row["frame"]]
    # Plain --json spells out the frames in each row.
    owners = (owner_of_function(frame["symbol"]) for frame in stack or [row])
    return next(filter(None, owners), "")


for text in sys.stdin:
    line = json.loads(text)
    kind = line["type"]
    if kind == "frame":
        frames[line["id"]] = owner_of_function(line["symbol"])
    elif kind == "stack":
        stacks[line["id"]] = frames[line["frame"]] or stacks.get(line.get("caller"), "")
    elif kind == "row":
        text = json.dumps({**line, "team": owner_of_row(line) or "nobody"}) + "\n"
    sys.stdout.write(text)
    if kind == "tick":
        sys.stdout.flush()
