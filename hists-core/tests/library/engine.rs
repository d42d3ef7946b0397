//! The engine, held against a model that looks at each sample by itself.

use std::collections::{BTreeMap, BTreeSet};

use hists_core::engine::{CallGraph, CallOrder, FrameKey, Merger, arrange, collapse};
use hists_core::model::{LocationId, Meta, Profile, Row, Rows, StackId, ThreadId};
use hists_core::report::{Children, Entry, Key, Nesting, Query, Report, Selection};
use proptest::prelude::*;

use crate::support::{Sample, profile, samples, seeded};

type Names = Vec<String>;

fn name(key: Key, sample: &Sample, function: u64) -> String {
    match key {
        Key::Comm => format!("comm{}", sample.comm),
        Key::Dso => format!("lib{}", function % 2),
        _ => format!("f{function}"),
    }
}

/// The entry that `function` is in for this sample, unless a selection rejects it.
fn entry_of(query: &Query, sample: &Sample, function: u64) -> Option<Names> {
    let passes =
        |selection: &Selection| selection.names.contains(&name(selection.key, sample, function));
    query
        .selections
        .iter()
        .all(passes)
        .then(|| query.keys.iter().map(|&key| name(key, sample, function)).collect())
}

/// Samples, Self and Children, by entry.
fn naive_table(samples: &[Sample], query: &Query) -> BTreeMap<Names, (u64, u64, u64)> {
    let mut table: BTreeMap<Names, (u64, u64, u64)> = BTreeMap::new();
    for sample in samples {
        if let Some(own) = entry_of(query, sample, sample.function) {
            let costs = table.entry(own).or_default();
            (costs.0, costs.1) = (costs.0 + 1, costs.1 + sample.period);
        }
        let frames = sample.stack.iter().map(|frame| frame.0).filter(|_| query.has_children());
        let functions = frames.chain([sample.function]);
        for entry in functions
            .filter_map(|function| entry_of(query, sample, function))
            .collect::<BTreeSet<_>>()
        {
            table.entry(entry).or_default().2 += sample.period;
        }
    }
    table
}

/// The cost of every prefix of the chains of `entry`.
fn naive_graph(
    samples: &[Sample],
    query: &Query,
    entry: &Names,
    order: CallOrder,
) -> BTreeMap<Names, u64> {
    let mut graph = BTreeMap::new();
    for sample in samples {
        let is_entry = |function: &u64| entry_of(query, sample, *function).as_ref() == Some(entry);
        let mut chain: Vec<u64> = sample.stack.iter().map(|frame| frame.0).collect();
        if order == CallOrder::Callee {
            chain.reverse();
        }
        let met = chain.iter().position(is_entry).filter(|_| query.has_children());
        let Some(start) = is_entry(&sample.function).then_some(0).or(met) else { continue };
        for end in start + 1..=chain.len() {
            let prefix = chain[start..end].iter().map(|function| format!("f{function}")).collect();
            *graph.entry(prefix).or_default() += sample.period;
        }
    }
    graph
}

fn unfolded(
    profile: &Profile,
    graph: &CallGraph,
    entry: &Entry,
    order: CallOrder,
) -> BTreeMap<Names, u64> {
    let mut found = BTreeMap::new();
    let roots = graph.first(entry, order, 0).into_iter();
    let mut waiting = Vec::from_iter(roots.map(|root| (Names::new(), root)));
    while let Some((mut path, node)) = waiting.pop() {
        path.push(profile.tables.frame_name(graph.location(&node)).into_owned());
        waiting.extend(graph.next(&node, 0).into_iter().map(|child| (path.clone(), child)));
        assert_eq!(found.insert(path, node.weight.period), None);
    }
    found
}

fn names(profile: &Profile, report: &Report, entry: &Entry) -> Names {
    report.cells(profile, entry).map(|cell| cell.name().into_owned()).collect()
}

fn merged(samples: &[Sample]) -> Profile {
    let (mut profile, mut merger) = (profile(samples, "host", 0), Merger::default());
    merger.add_all(&profile.rows, Row::clone, &profile.meta).unwrap();
    profile.rows = merger.finish();
    profile
}

fn of_event(samples: &[Sample], event: &str) -> Vec<Sample> {
    samples.iter().filter(|sample| format!("event{}", sample.event) == event).cloned().collect()
}

fn queries() -> impl Strategy<Value = Query> {
    let keys =
        prop::sample::subsequence(vec![Key::Comm, Key::Dso, Key::Symbol], 1..=3).prop_shuffle();
    let select =
        |key, names: &str| Selection { key, names: names.split(' ').map(String::from).collect() };
    let selections = vec![
        select(Key::Comm, "comm0 comm2"),
        select(Key::Dso, "lib0"),
        select(Key::Symbol, "f0 f1 f4"),
    ];
    (keys, any::<bool>(), prop::sample::subsequence(selections, 0..=2)).prop_map(
        |(keys, children, selections)| {
            let children = if children { Children::Asked } else { Children::Off };
            Query { keys, children, selections, ..Query::default() }
        },
    )
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn entries_and_groups_cost_what_their_samples_do(samples in samples(), query in queries()) {
        let profile = merged(&samples);
        let mut report = collapse(&profile, &query).unwrap().report;
        report.layout.nesting = Nesting::Hierarchy;
        arrange(&profile, &mut report).unwrap();
        for section in &report.sections {
            let samples = of_event(&samples, &section.name);
            let level = |keys: usize| naive_table(&samples, &Query { keys: query.keys[..keys].to_vec(), ..query.clone() });
            let expected: BTreeMap<_, _> = (1..=query.keys.len()).flat_map(level).collect();
            let found = section.entries.iter().map(|entry| {
                let cost = entry.costs[0];
                (names(&profile, &report, entry), (cost.samples, cost.period, cost.children))
            });
            prop_assert_eq!(section.entries.len(), expected.len());
            prop_assert_eq!(found.collect::<BTreeMap<_, _>>(), expected);
            prop_assert_eq!(section.totals[0].period, samples.iter().map(|sample| sample.period).sum::<u64>());
        }
    }

    #[test]
    fn call_graphs_hold_each_samples_chain(samples in samples(), query in queries(), callers_first: bool) {
        let (profile, order) = (merged(&samples), if callers_first { CallOrder::Caller } else { CallOrder::Callee });
        let report = collapse(&profile, &query).unwrap().report;
        for section in &report.sections {
            let graph = CallGraph::of_entries(&profile, &query, section.series[0], FrameKey::Function, &section.entries).unwrap();
            for entry in &section.entries {
                let found = unfolded(&profile, &graph, entry, order);
                let (samples, names) = (of_event(&samples, &section.name), names(&profile, &report, entry));
                prop_assert_eq!(found, naive_graph(&samples, &query, &names, order));
            }
        }
    }

    #[test]
    fn the_order_of_samples_does_not_show(
        (samples, shuffled) in samples().prop_flat_map(|samples| (Just(samples.clone()), Just(samples).prop_shuffle())),
        query in queries(),
    ) {
        let lines = |samples: &[Sample]| {
            let profile = merged(samples);
            let mut report = collapse(&profile, &query).unwrap().report;
            arrange(&profile, &mut report).unwrap();
            let line = |entry| names(&profile, &report, entry);
            let tables = report.sections.iter().map(|section| (section.name.clone(), section.entries.iter().map(line).collect()));
            tables.collect::<BTreeMap<String, Vec<Names>>>()
        };
        prop_assert_eq!(lines(&samples), lines(&shuffled));
    }
}

#[test]
fn rows_merge_in_the_order_of_their_first_samples() {
    // Some stacks have the number of a location, and threads take turns at both.
    let row = |number: u32| Row {
        stack: StackId(number % 5 * (number % 211)),
        location: LocationId(number / 7 % 300),
        thread: ThreadId(number / 1000 % 3),
        count: 1,
        period: number.into(),
        ..Row::default()
    };
    let rows = Vec::from_iter((0..6000).map(|number| row(number * 37 % 4001)));
    let mut expected: Vec<Row> = Vec::new();
    for &row in &rows {
        match expected.iter_mut().find(|it| row == Row { count: 1, period: row.period, ..**it }) {
            Some(sum) => (sum.count, sum.period) = (sum.count + 1, sum.period + row.period),
            None => expected.push(row),
        }
    }
    let mut merger = Merger::default();
    for rows in rows.chunks(777) {
        let rows = Rows { rows: rows.to_vec(), ..Rows::default() };
        merger.add_all(&rows, Row::clone, &Meta::default()).unwrap();
    }
    assert!(expected.len() < rows.len() && merger.finish().rows == expected);
}

#[test]
fn children_are_right_in_stacks_of_many_thousand_frames() {
    let sample = |(depth, function): (u64, u64)| {
        let callers = (0..depth).map(|at| (at / 3000, at % 2));
        let stack = Vec::from_iter(callers.chain([(function, 0)]));
        Sample { event: 0, comm: 0, function, stack, period: 1 + depth }
    };
    let samples = [(9000, 7), (100, 8), (9000, 8), (4100, 0), (8999, 7), (3, 9)].map(sample);
    let (profile, keys) = (merged(&samples), vec![Key::Symbol]);
    let query = Query { keys, children: Children::Asked, ..Query::default() };
    let report = collapse(&profile, &query).unwrap().report;
    let line = |entry| (names(&profile, &report, entry), entry.costs[0]);
    let lines = report.sections[0].entries.iter().map(line);
    let table = lines.map(|(names, cost)| (names, (cost.samples, cost.period, cost.children)));
    assert_eq!(BTreeMap::from_iter(table), naive_table(&samples, &query));
}

#[test]
fn work_that_is_shared_out_adds_up_as_the_model_does() {
    let sample = |number: u64| {
        let digits = (0..=number % 6).map(|place| number * 7919 / 10_u64.pow(place as u32) % 10);
        let stack = Vec::from_iter(digits.map(|digit| (digit / 2, digit % 2)));
        let (function, comm) = (stack[stack.len() - 1].0, (number % 7 / 5) as usize);
        Sample { event: 0, comm, function, stack, period: 1 + number % 13 }
    };
    let samples = Vec::from_iter((0..40_000).map(sample));
    let mut profile = profile(&samples, "host", 0);
    // Rows that stay apart, so that there are enough for several tasks.
    profile.rows.rows.iter_mut().zip(0..).for_each(|(row, number)| row.time = number % 35_003);
    let mut merger = Merger::default();
    merger.add_all(&profile.rows, |row| *row, &profile.meta).unwrap();
    profile.rows = merger.finish();
    let keys = vec![Key::Comm, Key::Symbol];
    let query = Query { keys, children: Children::Asked, ..Query::default() };
    let report = collapse(&profile, &query).unwrap().report;
    let (section, table) = (&report.sections[0], naive_table(&samples, &query));
    let graph = CallGraph::of_entries(
        &profile,
        &query,
        section.series[0],
        FrameKey::Function,
        &section.entries,
    )
    .unwrap();
    assert_eq!(section.entries.len(), table.len());
    for entry in &section.entries {
        let (cost, names) = (entry.costs[0], names(&profile, &report, entry));
        assert_eq!((cost.samples, cost.period, cost.children), table[&names]);
        for order in [CallOrder::Caller, CallOrder::Callee] {
            let expected = naive_graph(&samples, &query, &names, order);
            assert!(unfolded(&profile, &graph, entry, order) == expected, "{names:?} {order:?}");
        }
    }
}
