#!/usr/bin/env python3
"""Keeps the samples whose stacks have at least DEPTH frames.

perf-ingest --json=ids perf.data | deep_stacks.py DEPTH | perf-hists report
"""

import json
import sys

LEAST = int(sys.argv[1])
depths = {0: 0}

for text in sys.stdin:
    if text.startswith('{"type":"stack"'):
        node = json.loads(text)
        depths[node["id"]] = depths[node.get("caller", 0)] + 1
    elif text.startswith('{"type":"row"') and depths[json.loads(text).get("stack", 0)] < LEAST:
        continue
    sys.stdout.write(text)
