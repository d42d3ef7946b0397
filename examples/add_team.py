#!/usr/bin/env python3
"""Adds the column `team`: the owner of the innermost function on the stack that has one.

perf-ingest --json perf.data | add_team.py storage='^db_' web='^http_' | perf-collapse -s team | ...
"""

import json
import re
import sys

pairs = (argument.split("=", 1) for argument in sys.argv[1:])
OWNERS = [(team, re.compile(pattern)) for team, pattern in pairs]


def owner(functions: list[str]) -> str:
    teams = (team for name in functions for team, pattern in OWNERS if pattern.search(name))
    return next(teams, "nobody")


for text in sys.stdin:
    line = json.loads(text)
    if line["type"] == "row":
        line["team"] = owner([frame["symbol"] for frame in line.get("stack", [line])])
    print(json.dumps(line), flush=line["type"] == "tick")
