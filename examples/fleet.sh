#!/usr/bin/env bash
# Merges a recording from each of many hosts into one stream. Every host resolves its own names
# and merges its own rows, so little crosses the network. HOSTS is GNU parallel's --sshlogin, in
# which `:` is this machine. Each host needs perf-ingest and perf-collapse on its PATH.
#
#   fleet.sh web1,web2,web3 /var/tmp/perf.data | perf-sort --group-by run | perf-render
set -euo pipefail

if (($# < 2)); then
    echo 'usage: fleet.sh HOSTS RECORDING...' >&2
    exit 2
fi
hosts=$1
shift
streams=$(mktemp)
trap 'rm -f "$streams"' EXIT

# parallel keeps each job's output in one piece, and streams may be concatenated. They wait in a
# file so that a host that fails stops the merge: a report that lacks one would look complete.
parallel --onall --sshlogin "$hosts" \
    'perf-ingest {} | perf-collapse --sort run,comm,dso,symbol' ::: "$@" >"$streams"
perf-collapse --sort run,comm,dso,symbol "$streams"
