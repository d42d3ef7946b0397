#!/usr/bin/env bash
# Fails with status 3 if NEW is more than PERCENT slower than OLD, in elapsed time, in processor
# time, or in one function.
# Both commands must do the same amount of work, and should run for a second or more.
#
#   gate.sh 'old/app input' 'new/app input' 10
set -euo pipefail

usage='usage: gate.sh OLD NEW [PERCENT [RUNS]]'
declare -A command=([old]=${1:?$usage} [new]=${2:?$usage})
percent=${3:-10} runs=${4:-5}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The sides take turns, so that a change in the machine's speed falls on both.
for ((run = 0; run < runs; run++)); do
    for side in old new; do
        # The command's own status must not pass for the gate's.
        perf record -q --switch-events -o "$work/perf.data" -- sh -c "${command[$side]}" >/dev/null || exit 1
        perf-ingest --elapsed "$work/perf.data" | perf-collapse >>"$work/$side"
    done
done

cd "$work"
perf-collapse --diff old new --sort symbol |
    perf-sort --compute change |
    perf-render --stdio --max-regression "$percent"
