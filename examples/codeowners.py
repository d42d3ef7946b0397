#!/usr/bin/env python3
"""Answers each source path with its owners, by the last rule of a CODEOWNERS file that matches.

perf-hists report --full-source-path --map 'owner=srcfile:codeowners.py CODEOWNERS ROOT' -s owner

ROOT is the folder in which the repository was built, and is the current one by default.
"""

import os
import re
import sys

WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def regex_of(pattern: str) -> re.Pattern[str]:
    """A pattern with a slash before its end starts at the root. Any other fits at every depth."""
    start = "" if "/" in pattern.rstrip("/") else "(.*/)?"
    parts = re.findall(r"\*\*/|\*\*|\\?.", pattern.strip("/"))
    body = "".join(WILDCARDS.get(part) or re.escape(part[-1]) for part in parts)
    # A folder's rule covers all that is below it, but `docs/*` covers only the folder's own files.
    end = "/.*" if pattern.endswith("/") else "" if pattern.endswith("/*") else "(/.*)?"
    return re.compile(start + body + end)


with open(sys.argv[1], encoding="utf-8-sig") as file:
    lines = [re.findall(r"(?:\\.|\S)+", re.sub(r"(^|\s)#.*", "", line)) for line in file]
RULES = [(regex_of(words[0]), " ".join(words[1:])) for words in reversed(lines) if words]
ROOT = os.path.abspath(sys.argv[2] if len(sys.argv) > 2 else ".")

for line in sys.stdin:
    path = os.path.relpath(os.path.join(ROOT, line.rstrip("\n")), ROOT)
    owners = (owner for regex, owner in RULES if regex.fullmatch(path))
    print("" if path.startswith("../") else next(owners, ""))
