//! Which stage takes which option. perf has them all on one command, so users will mix them up.

/// An end-to-end test holds these lists against each stage's `--help`.
const OPTIONS: [(&str, &str); 5] = [
    (
        "perf-ingest",
        "-i --input --symfs --kallsyms -k --vmlinux --buildid-dir --max-stack --no-demangle \
         --no-inline --inline --srcline --interval --strict --label --json",
    ),
    (
        "perf-collapse",
        "-s --sort --children --no-children -c --comms -d --dsos -S --symbols --pid --tid -C \
         --cpu --time --time-quantum -U --hide-unresolved -p --parent -x --exclude-other --group \
         --no-group -b --branch-stack --no-branch-stack --mem-mode --where --focus --ignore \
         --hide --rewrite --diff --decay --json",
    ),
    (
        "perf-sort",
        "--group-by -H --hierarchy --order-by --percent-limit --top --percentage \
         --symbol-filter -c --compute -b --baseline-only --json",
    ),
    (
        "perf-render",
        "--stdio --tui -n --show-nr-samples --show-total-period --show-cpu-utilization -F \
         --fields -t --field-separator -w --column-widths -g --call-graph -G --inverted --header \
         --header-only --format -o --output --max-regression -q --quiet",
    ),
    (
        "perf-annotate",
        "--object --percent-type -M --disassembler-style --no-source --prefix --prefix-strip",
    ),
];

/// The first stage, other than `asked`, that takes `option`.
pub(super) fn owner(option: &str, asked: &str) -> Option<&'static str> {
    let takes = |options: &str| options.split_whitespace().any(|known| known == option);
    OPTIONS
        .iter()
        .find(|(stage, options)| *stage != asked && takes(options))
        .map(|(stage, _)| *stage)
}
