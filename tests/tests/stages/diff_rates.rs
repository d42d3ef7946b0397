//! Simulated comparisons, which hold the rates of false alarms and of detection in `docs/gate.md`.

use hists_core::engine::call_graph::{CallPaths, Direction};
use hists_core::engine::diff::{LineChanges, vet_runs};
use hists_core::engine::{FrameKey, arrange, collapse};
use hists_core::model::*;
use hists_core::report::{Comparison, Entry, Key, Method, Query, Report, Section, Value};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

const TRIALS: usize = 400;

/// Runs of 10,000 samples: a tenth in `f0`, and the rest in 100 more functions, from hot to cold.
/// Beyond the error of sampling, each function in a run varies by 2%.
#[derive(Clone, Copy)]
struct Scenario {
    runs: [u32; 2],
    /// The standard deviation of the speed of a whole run.
    spread: f64,
    /// What every number of samples is multiplied by.
    length: f64,
    /// The samples that `f0` is expected to have in a run of each side.
    planted: [f64; 2],
    /// Whether the new side has one more run, without samples.
    empty_run: bool,
    /// Whether each function has two callers and two lines. All of the change is then in calls from
    /// `caller0`, at line 0.
    paths: bool,
}

const UNCHANGED: Scenario = Scenario {
    runs: [5, 5],
    spread: 0.02,
    length: 1.0,
    planted: [1000.0; 2],
    empty_run: false,
    paths: false,
};
const SLOWER: Scenario = Scenario { planted: [1000.0, 1300.0], ..UNCHANGED };

fn normal(random: &mut TestRng) -> f64 {
    let radius = (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt();
    radius * (std::f64::consts::TAU * random.random::<f64>()).cos()
}

fn poisson(random: &mut TestRng, mean: f64) -> u64 {
    if mean > 10.0 {
        return (mean + mean.sqrt() * normal(random)).round() as u64;
    }
    let arrivals = (0..).scan(0.0, |time, _: u64| {
        *time -= (1.0 - random.random::<f64>()).ln();
        Some(*time)
    });
    arrivals.take_while(|&time| time < mean).count() as u64
}

fn location(tables: &mut Tables, function: String, line: u32) -> LocationId {
    let name = tables.strings.intern(function);
    let symbol = tables.symbols.intern(Symbol { name, ..Symbol::default() });
    let value = tables.strings.intern(format!("a.c:{line}"));
    let labels = tables.labels.intern(vec![Label::text(ColumnId(0), value)]);
    tables.locations.intern(Location { symbol, labels, ..Location::default() })
}

impl Scenario {
    /// A diff without rows, and for each function a row for each of its callers and lines.
    fn program(self) -> (Profile, Vec<Vec<Row>>) {
        let mut profile = Profile::default();
        let Profile { meta, tables, .. } = &mut profile;
        meta.sides = vec!["old".into(), "new".into()];
        meta.series = [0, 1].map(|side| Series { side, ..Series::default() }).into();
        meta.declare(Column::new("srcline", "", Scope::Location));
        let [old, new] = self.runs;
        for run in 0..old + new + u32::from(self.empty_run) {
            meta.runs.push(Run { side: u32::from(run >= old), ..Run::default() });
            tables.threads.push(Thread { run: Some(RunId(run)), ..Thread::default() });
        }
        let mut row = |function: u32, part: u32| {
            let caller = location(tables, format!("caller{}", part / 2), 0);
            let location = location(tables, format!("f{function}"), part % 2);
            Row { location, stack: tables.intern_stack([caller, location]), ..Row::default() }
        };
        let parts = if self.paths { 4 } else { 1 };
        let functions =
            (0..=100).map(|it| (0..parts).map(|part| row(it, part)).collect()).collect();
        (profile, functions)
    }

    fn record(self, functions: &[Vec<Row>], random: &mut TestRng) -> Vec<Row> {
        let harmonic: f64 = (1..=100).map(|rank| 1.0 / f64::from(rank)).sum();
        let mut rows = Vec::new();
        for run in 0..self.runs[0] + self.runs[1] {
            let side = u32::from(run >= self.runs[0]);
            let speed = 1.0 + self.spread * normal(random);
            for (rank, parts) in functions.iter().enumerate() {
                let usual =
                    if rank == 0 { self.planted[0] } else { 9000.0 / harmonic / rank as f64 };
                let factor = speed * (1.0 + 0.02 * normal(random));
                for (part, row) in parts.iter().enumerate() {
                    let mut mean = usual / parts.len() as f64;
                    if (rank, part) == (0, 0) {
                        mean += self.planted[side as usize] - self.planted[0];
                    }
                    let count = poisson(random, mean * factor * self.length);
                    let (series, thread) = (SeriesId(side), ThreadId(run));
                    let row = Row { series, thread, count, period: 1000 * count, ..*row };
                    rows.extend((count > 0).then_some(row));
                }
            }
        }
        rows
    }

    /// The percentage of trials in which each of the claims holds.
    fn rates<const N: usize>(self, name: &str, claims: impl Fn(&Trial) -> [bool; N]) -> [f64; N] {
        let mut random = TestRng::from_seed(RngAlgorithm::XorShift, &[7; 16]);
        let (program, functions) = self.program();
        let mut rates = [0.0; N];
        for _ in 0..TRIALS {
            let mut profile = program.clone();
            profile.rows.rows = self.record(&functions, &mut random);
            vet_runs(&mut profile);
            let query = Query { keys: vec![Key::Symbol], ..Query::default() };
            let mut report = collapse(&profile, &query).unwrap().report;
            report.layout.method = Some(Method::Change);
            arrange(&profile, &mut report).unwrap();
            for (rate, holds) in rates.iter_mut().zip(claims(&Trial { profile, report })) {
                *rate += 100.0 / TRIALS as f64 * f64::from(u8::from(holds));
            }
        }
        println!("{name}, {:?} runs: {rates:?} percent", self.runs);
        rates
    }
}

struct Trial {
    profile: Profile,
    report: Report,
}

fn is_marked(comparisons: &[Comparison]) -> bool {
    !comparisons[0].is_noise()
}

impl Trial {
    fn section(&self) -> &Section {
        &self.report.sections[0]
    }

    /// Any mark at all counts, which is stricter than a gate at any threshold.
    fn marks_anything(&self) -> bool {
        let mut entries = self.section().entries.iter();
        is_marked(&self.section().comparisons) || entries.any(|it| is_marked(&it.comparisons))
    }

    fn text(&self, value: Value) -> &str {
        let (Value::Symbol { name, .. } | Value::Text(name)) = value else { return "" };
        &self.profile.tables.strings[name]
    }

    fn planted(&self) -> &Entry {
        self.section().entries.iter().find(|entry| self.text(entry.values[0]) == "f0").unwrap()
    }

    fn trips_a_gate_of_10(&self) -> bool {
        self.planted().comparisons[0].interval.unwrap().0 > 10.0
    }

    fn paths(&self) -> CallPaths<'_> {
        CallPaths::new(&self.profile, &self.report.query, self.section(), FrameKey::Function)
    }

    fn lines(&self) -> LineChanges {
        LineChanges::new(&self.profile, &self.report).unwrap().unwrap()
    }
}

fn assert_few_alarms(scenario: Scenario) {
    let [alarms] = scenario.rates("false alarms", |trial| [trial.marks_anything()]);
    assert!(alarms <= 5.0, "{alarms}% with {:?} runs", scenario.runs);
}

fn assert_caught(name: &str, scenario: Scenario, least: f64) {
    let [caught] = scenario.rates(name, |trial| [trial.trips_a_gate_of_10()]);
    assert!(caught >= least, "{caught}% with {:?} runs", scenario.runs);
}

#[test]
fn false_alarms_are_at_most_one_in_twenty() {
    for runs in [[5, 5], [3, 3]] {
        assert_few_alarms(Scenario { runs, ..UNCHANGED });
    }
    assert_few_alarms(Scenario { empty_run: true, runs: [5, 4], ..UNCHANGED });
}

#[test]
fn a_side_with_few_runs_borrows_the_spread_of_the_other() {
    for runs in [[20, 1], [1, 20], [20, 2]] {
        assert_few_alarms(Scenario { runs, ..UNCHANGED });
    }
    assert_caught("30% slower", Scenario { runs: [20, 1], ..SLOWER }, 70.0);
    assert_caught("30% slower", Scenario { runs: [20, 2], ..SLOWER }, 85.0);
}

#[test]
fn one_run_against_one_allows_for_ordinary_spread() {
    for (spread, length) in [(0.02, 1.0), (0.05, 1.0), (0.05, 100.0)] {
        let single = Scenario { runs: [1, 1], spread, length, ..UNCHANGED };
        println!("spread {spread}, length {length}:");
        assert_few_alarms(single);
        assert_caught("30% slower", Scenario { planted: SLOWER.planted, ..single }, 5.0);
        assert_caught("twice as slow", Scenario { planted: [1000.0, 2000.0], ..single }, 99.0);
        assert_caught("cold to hot", Scenario { planted: [0.7, 1200.0], ..single }, 99.0);
    }
}

#[test]
fn a_slowdown_of_30_percent_trips_a_gate_of_10_nine_times_in_ten() {
    assert_caught("30% slower", SLOWER, 90.0);
    assert_caught("with an empty run", Scenario { empty_run: true, runs: [5, 4], ..SLOWER }, 85.0);
}

#[test]
fn a_cold_function_that_turns_hot_is_caught() {
    for runs in [[5, 5], [3, 3], [20, 1]] {
        assert_caught("cold to hot", Scenario { runs, planted: [0.7, 1200.0], ..UNCHANGED }, 99.0);
    }
}

#[test]
fn paths_and_lines_raise_as_few_false_alarms() {
    let rates = Scenario { paths: true, ..UNCHANGED }.rates("false paths, lines", |trial| {
        let (paths, lines, section) = (trial.paths(), trial.lines(), trial.section());
        let callers = |entry| paths.first(entry, Direction::Callers, 0.0).unwrap();
        let entries = || section.entries.iter();
        [
            entries().flat_map(callers).any(|path| is_marked(&path.comparisons)),
            entries().flat_map(|it| lines.of(section, it)).any(|it| is_marked(&it.comparisons)),
        ]
    });
    assert!(rates.iter().all(|&alarms| alarms <= 5.0), "{rates:?}");
}

#[test]
fn the_path_and_the_line_of_a_slowdown_come_first() {
    let rates = Scenario { paths: true, ..SLOWER }.rates("found path, line", |trial| {
        let path = &trial.paths().first(trial.planted(), Direction::Callers, 0.0).unwrap()[0];
        let lines = trial.lines();
        let line = &lines.of(trial.section(), trial.planted())[0];
        [
            trial.profile.tables.frame_name(path.location) == "caller0"
                && is_marked(&path.comparisons),
            trial.text(line.values[1]) == "a.c:0" && is_marked(&line.comparisons),
        ]
    });
    assert!(rates.iter().all(|&found| found >= 95.0), "{rates:?}");
}
