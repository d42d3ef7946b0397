//! From inputs to one profile: ticks fold into their run, and runs into the whole.

use std::path::Path;

use hists_core::engine::Accumulator;
use hists_core::model::{Detail, Profile, Stage};
use hists_core::stream::{Ending, Form, Reader, Writer};
use hists_core::{Error, Result};

use crate::options::Options;
use crate::summary::Summary;
use crate::{decay, pairing, query, samples};

/// Beyond this many runs, rows keep their run and their thread's id only if a key needs them.
/// No two hosts have those in common, so the merged profile would be as large as all its inputs.
const MANY_RUNS: usize = 16;
/// The same for the threads of a live run, where short processes come and go without end.
const MANY_THREADS: usize = 2048;

pub fn run(options: &Options) -> Result<()> {
    if options.diff && options.streams.len() < 2 {
        return Err(Error::usage("--diff needs two streams or more: perf-collapse --diff OLD NEW"));
    }
    let mut summary = Summary::new(options, Writer::stdout(Form::json_if(options.json))?);
    let needed = query::needed_detail(options);
    let mut paths: Vec<&Path> = options.streams.iter().map(AsRef::as_ref).collect();
    if paths.is_empty() {
        paths.push(Path::new("-"));
    }
    let (mut whole, mut sides) = (Whole::Nothing, pairing::Sides::new(&paths));
    for (side, path) in paths.iter().enumerate() {
        let mut reader = Reader::open(Some(path))?;
        let mut so_far = None;
        while let Some((part, ending)) = samples::read(&mut reader, options, needed)? {
            let mut run =
                fold_tick(so_far.take(), part, options.decay && ending == Ending::Tick, needed)?;
            if ending == Ending::Tick {
                if paths.len() == 1 && matches!(whole, Whole::Nothing) {
                    summary.write(run.clone(), Ending::Tick)?;
                }
                so_far = Some(run);
                continue;
            }
            if options.diff {
                sides.assign(&mut run, side).map_err(|error| error.at(reader.name()))?;
            }
            whole = whole.add(run, needed).map_err(|error| error.at(reader.name()))?;
        }
    }
    summary.write(whole.finish(), Ending::End)
}

/// A live run up to and with `tick`.
fn fold_tick(
    so_far: Option<Profile>,
    tick: Profile,
    decays: bool,
    needed: Detail,
) -> Result<Profile> {
    // Raw ticks are increments. Those of a later stage are replacements.
    let Some(mut so_far) = so_far.filter(|_| tick.meta.stage == Stage::Raw) else {
        return Ok(tick);
    };
    if decays {
        decay::decay(&mut so_far);
    }
    let thread_ids = needed.thread_ids || so_far.tables.threads.len() < MANY_THREADS;
    // Starting afresh leaves behind all that the remaining rows no longer use.
    let mut run = Accumulator::new(Detail { thread_ids, ..Detail::default() });
    run.add(&so_far)?;
    run.add_tick(&tick)?;
    Ok(run.finish())
}

/// The runs so far. A single one, which is the usual case, keeps its own tables.
enum Whole {
    Nothing,
    One(Box<Profile>),
    Many(Box<Accumulator>),
}

impl Whole {
    fn add(self, run: Profile, needed: Detail) -> Result<Self> {
        let meta = match &self {
            Self::Nothing => return Ok(Self::One(Box::new(run))),
            Self::One(profile) => &profile.meta,
            Self::Many(merged) => merged.meta(),
        };
        if meta.sides.len() != run.meta.sides.len() {
            return Err(Error::usage(
                "a diff merges only with diffs of as many sides; give it alone",
            ));
        }
        let (before, is_diff) = (meta.runs.len(), !meta.sides.is_empty());
        let many = before + run.meta.runs.len() > MANY_RUNS;
        let mut merged = match self {
            Self::Many(merged) if !many || before > MANY_RUNS => merged,
            earlier => {
                let kept = Detail {
                    thread_ids: needed.thread_ids,
                    runs: needed.runs || is_diff,
                    ..Detail::default()
                };
                let mut merged = Accumulator::new(if many { kept } else { Detail::default() });
                merged.add(&earlier.finish())?;
                Box::new(merged)
            }
        };
        merged.add(&run)?;
        Ok(Self::Many(merged))
    }

    fn finish(self) -> Profile {
        match self {
            Self::Nothing => Profile::default(),
            Self::One(profile) => *profile,
            Self::Many(merged) => merged.finish(),
        }
    }
}
