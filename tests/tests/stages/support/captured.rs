//! For tests that record real programs with `perf-capture`.

use hists_tests::Scratch;

/// It computes for as many milliseconds as its first argument says.
pub const NESTED: &str = "#include <stdlib.h>
    #include <time.h>
    volatile long sink;
    #define APART __attribute__((noipa))
    APART void leaf(long end) { while (clock() < end) for (int i = 0; i < 300000; i++) sink++; }
    APART void middle(long end) { leaf(end); sink++; }
    int main(int count, char **words) { middle(clock() + 1000 * atol(words[1])); sink++; }";

/// The start of a script that defines `capture`: perf-capture, run by `nobody` if the tests are root's.
pub const AS_NOBODY: &str = r#"cp "$(command -v perf-capture)" . && chmod 777 . && capture() {
    if [ "$(id -u)" = 0 ]; then setpriv --reuid=65534 --regid=65534 --clear-groups ./perf-capture "$@"
    else ./perf-capture "$@"; fi; }"#;

/// A folder with the compiled program as `app`.
pub fn with_program(source: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("app", source, flags);
    scratch
}

/// The sum of a column of a CSV table, over the lines that have these values in other columns.
#[track_caller]
pub fn sum(table: &str, column: &str, values: &[(&str, &str)]) -> f64 {
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let header = reader.headers().unwrap().clone();
    let position = |name: &str| {
        header.iter().position(|it| it == name).unwrap_or_else(|| panic!("no {name}: {table}"))
    };
    let lines = reader.records().map(Result::unwrap);
    let chosen =
        lines.filter(|line| values.iter().all(|(name, value)| &line[position(name)] == *value));
    chosen.map(|line| line[position(column)].parse::<f64>().unwrap()).sum()
}
