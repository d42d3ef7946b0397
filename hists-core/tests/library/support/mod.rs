//! Small profiles of a made-up program.

pub mod streams;

use hists_core::model::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The same cases on every run.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// One sample of a made-up program. Function `n` is `f{n}` in the object `lib{n % 2}`.
#[derive(Clone, Debug)]
pub struct Sample {
    pub event: usize,
    pub comm: usize,
    pub function: u64,
    /// Functions with an offset in each, outermost first. It need not end in `function`.
    pub stack: Vec<(u64, u64)>,
    pub period: u64,
}

pub fn samples() -> impl Strategy<Value = Vec<Sample>> {
    let stack = prop::collection::vec((0..5u64, 0..2u64), 0..7);
    let sample = (0..2usize, 0..3usize, stack, 0..20u64, 1..1000u64).prop_map(
        |(event, comm, stack, skid, period)| {
            // Now and then the sampled address is not the stack's first, as with precise events.
            let function = stack.last().filter(|_| skid > 4).map_or(skid % 5, |frame| frame.0);
            Sample { event, comm, function, stack, period }
        },
    );
    prop::collection::vec(sample, 1..40)
}

/// A raw profile of `samples`, recorded on `host`, where all code is `shift` bytes further on.
pub fn profile(samples: &[Sample], host: &str, shift: u64) -> Profile {
    let mut profile = Profile::default();
    let Profile { meta, tables, rows, .. } = &mut profile;
    meta.runs.push(Run {
        label: host.into(),
        facts: vec![("hostname".into(), host.into())],
        ..Run::default()
    });
    for sample in samples {
        let event = format!("event{}", sample.event);
        if meta.series.iter().all(|series| series.event != event) {
            meta.series.push(Series {
                event: event.clone(),
                call_stacks: true,
                ..Series::default()
            });
        }
        let mut location = |(function, offset): (u64, u64)| {
            let (name, start) =
                (tables.strings.intern(format!("f{function}")), shift + 16 * function);
            let object = Object {
                name: tables.strings.intern(format!("lib{}", function % 2)),
                ..Object::default()
            };
            let (object, symbol) = (
                tables.objects.intern(object),
                tables.symbols.intern(Symbol { name, start, size: 16, inlined: false }),
            );
            tables.locations.intern(Location {
                object,
                symbol,
                address: start + offset,
                ..Location::default()
            })
        };
        let frames: Vec<LocationId> = sample.stack.iter().copied().map(&mut location).collect();
        let location = location((sample.function, 0));
        let (comm, id) =
            (tables.strings.intern(format!("comm{}", sample.comm)), sample.comm as i32);
        rows.rows.push(Row {
            series: SeriesId::at(
                meta.series.iter().position(|series| series.event == event).unwrap(),
            ),
            thread: tables.threads.intern(Thread { run: Some(RunId(0)), pid: id, tid: id, comm }),
            location,
            stack: tables.intern_stack(frames),
            count: 1,
            period: sample.period,
            ..Row::default()
        });
    }
    profile
}
