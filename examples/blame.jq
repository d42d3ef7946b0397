# Charges the time spent in libraries and the kernel to the function of $dso that asked for it.
#
#   perf-ingest --json=ids perf.data | jq -c --arg dso app -f blame.jq | perf-collapse | ...

# The state says of each frame whether it is in $dso, and gives for each stack the part of it that
# ends in its innermost such frame. setpath changes the state in place, where `=` would copy it.
def remember($line):
  if $line.type == "frame" then
    setpath(["frame \($line.id)"]; $line.dso == $dso)
  elif $line.type == "stack" then
    (if .["frame \($line.frame)"] then $line.id else .["stack \($line.caller)"] end) as $own
    | setpath(["stack \($line.id)"]; $own)
  else
    .
  end;

# Plain --json spells out the frames in each row.
def own_part($stack):
  if ($stack | type) == "array" then
    $stack | (map(.dso) | index([$dso])) as $caller | if $caller then .[$caller:] else null end
  else
    .["stack \($stack)"]
  end;

foreach (., inputs) as $line ({}; remember($line);
  (if $line.type == "row" then own_part($line.stack) else null end) as $own
  | $line
  # A row that names no place of its own was sampled in the first frame of its stack.
  | if $own then .stack = $own | del(.frame, .dso, .symbol, .address, .func, .srcline, .srcfile) else . end
)
