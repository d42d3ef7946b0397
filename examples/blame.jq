# Charges the time spent in libraries and the kernel to the function of $dso that asked for it.
#
#   perf-ingest --json perf.data | jq -c --arg dso app -f blame.jq | perf-collapse | ...

([.stack[]?.dso] | index([$dso])) as $caller
| if .type == "row" and $caller != null then
    # A row that names no place of its own was sampled in the first frame of its stack.
    .stack |= .[$caller:] | del(.dso, .symbol, .address, .func, .srcline, .srcfile)
  else
    .
  end
