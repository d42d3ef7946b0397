#!/usr/bin/env python3
"""Answers each line with a cell of the CSV row whose first cell is that line.

perf-hists report --map 'team=symbol:lookup.py teams.csv team' -s team

The CSV's first row names its columns.
"""

import csv
import sys

path, column = sys.argv[1:]
with open(path, encoding="utf-8-sig", newline="") as file:
    heading, *rows = (row for row in csv.reader(file) if row)
if column not in heading:
    sys.exit(f"{path} has no column {column}; its first row has the cells {heading}")
position = heading.index(column)
cells = {row[0]: " ".join(row[position].split()) for row in rows if position < len(row)}

for line in sys.stdin:
    print(cells.get(line.rstrip("\n"), ""))
