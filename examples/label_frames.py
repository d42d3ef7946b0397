#!/usr/bin/env python3
"""Adds the key `verb` to every frame: the first word of its function's name.

perf-ingest --json=ids perf.data | label_frames.py | perf-hists report -s verb
"""

import json
import sys

for text in sys.stdin:
    if text.startswith('{"type":"frame"'):
        frame = json.loads(text)
        text = json.dumps({**frame, "verb": frame["symbol"].partition("_")[0]}) + "\n"
    sys.stdout.write(text)
