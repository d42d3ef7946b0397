#!/usr/bin/env bash
# perf top's job, done by the pipeline. The arguments go to `perf record`:
#
#     top.sh -p 1234        one process
#     top.sh -a             the whole machine
#     top.sh -- ./app       a command
#
# INTERVAL (default 2s) is the time between refreshes, and KEYS the sort keys.
set -euo pipefail

if [[ $# -eq 0 ]]; then
    echo "usage: top.sh -p PID | -a | -- COMMAND" >&2
    exit 2
fi

# --no-buffering  passes each sample on at once. By default perf waits until its buffer is half
#                 full, which for a quiet process can take minutes.
# --freq          is a quarter of the default, as every sample now wakes the recorder.
# --no-bpf-event  saves a thread that delays perf's exit by a second.
# Current kernels refuse call chains to a user who may not sample the kernel, unless the chains
# leave it out.
perf stat --event cpu-clock:k true 2>/dev/null || set -- --user-callchains "$@"
record() {
    # After Ctrl-C perf ends its stream properly, and only then dies of the signal.
    trap : INT
    perf record --quiet --no-buffering --freq 999 --no-bpf-event -g --output - "$@" || [[ $? -eq 130 ]]
}

# Ctrl-C is meant for the stages, which finish and print the final report.
trap : INT
record "$@" |
    perf-ingest --interval "${INTERVAL:-2s}" |
    perf-collapse --decay --no-children --sort "${KEYS:-comm,dso,symbol}" |
    perf-sort |
    perf-render
