//! Merges the inputs into one profile: first the ticks of each run, and then the runs.

use std::cell::RefCell;
use std::path::Path;

use hists_core::engine::Accumulator;
use hists_core::model::{Detail, Profile, Rows, Stage};
use hists_core::stream::{Batch, Ending, Reader, Sink, feed_strictly};
use hists_core::{Error, Result};

use crate::intake::{self, Arrival, Intake};
use crate::live::LiveRun;
use crate::options::Options;
use crate::pairing::fractions;
use crate::report_writer::ReportWriter;
use crate::{needs, pairing};

/// Beyond this many runs, rows keep their run and thread id only if a key needs them. Hosts never
/// share those values, so the merged profile would otherwise be as large as all its inputs.
const MANY_RUNS: usize = 16;

/// Gives an input's runs to a sink.
type Feed<'a> = Box<dyn FnOnce(&mut dyn Sink) -> Result<()> + 'a>;

/// One input to merge or, in a diff, one side. It may hold several runs.
pub struct Input<'a> {
    name: String,
    feed: Feed<'a>,
}

impl<'a> Input<'a> {
    /// An input whose runs `feed` supplies when its turn comes. Messages and diffs call it `name`.
    pub fn new(name: String, feed: impl FnOnce(&mut dyn Sink) -> Result<()> + 'a) -> Self {
        Self { name, feed: Box::new(feed) }
    }

    /// A saved stream or, for `-`, standard input.
    pub fn stream(path: &'a Path) -> Self {
        Self::new(path.display().to_string(), move |sink| Reader::open(Some(path))?.pump(sink))
    }
}

/// Merges `inputs`, ignoring the streams that `options` name, and passes the result to `next`.
///
/// An input that trips a gate has still been read whole, so the result is written before the gate's
/// error is returned.
pub fn collapse(options: &Options, inputs: Vec<Input>, next: &mut dyn Sink) -> Result<()> {
    let gate = &RefCell::new(Ok(()));
    let inputs = inputs.into_iter().map(|Input { name, feed }| {
        Input::new(name.clone(), move |sink| {
            match if options.strict { feed_strictly(&name, sink, feed) } else { feed(sink) } {
                Err(error) if error.is_gate() => {
                    gate.replace(Err(error)).unwrap_or_else(|earlier| options.ui.warn(earlier))
                }
                outcome => outcome?,
            }
            Ok(())
        })
    });
    let written = merge(options, inputs.collect(), next);
    Error::unless_gate_trips(written, gate.replace(Ok(())))
}

fn merge(options: &Options, inputs: Vec<Input>, next: &mut dyn Sink) -> Result<()> {
    if options.no_merge {
        let mut filter = crate::intake::Unmerged::new(options, next)?;
        inputs.into_iter().try_for_each(|input| (input.feed)(&mut filter))?;
        return filter.conclude(&options.ui);
    }
    if options.diff && inputs.len() < 2 {
        return Err(Error::usage("--diff needs two streams or more: perf-collapse --diff OLD NEW"));
    }
    let mut names: Vec<&Path> = inputs.iter().map(|input| Path::new(&input.name)).collect();
    names.iter_mut().zip(&options.side_name).for_each(|(name, given)| *name = given);
    let needed = needs::needed_detail(options);
    let mut gatherer = Gatherer {
        options,
        needed,
        name: String::new(),
        side: 0,
        passes_ticks: inputs.len() == 1,
        sides: pairing::Sides::new(&names),
        events: pairing::EventNames::default(),
        has_fractions: false,
        intake: Intake::new(options, needed),
        live_run: None,
        merged: MergedRuns::Nothing,
        writer: ReportWriter::new(options, next),
    };
    for (side, Input { name, feed }) in inputs.into_iter().enumerate() {
        gatherer.name = if name == "-" { "standard input".into() } else { name };
        gatherer.side = side;
        feed(&mut gatherer)?;
    }
    let mut merged = std::mem::take(&mut gatherer.merged).finish();
    if options.diff {
        gatherer.sides.pair_events(&mut merged, &options.ui)?;
    } else {
        gatherer.events.shorten(&mut merged);
    }
    if merged.meta.runs.len() > 1 && needs::keeps_fine_time(options) {
        intake::coarsen_merged(&mut merged)?;
    }
    gatherer.write(merged, None, Ending::End)
}

struct Gatherer<'a> {
    options: &'a Options,
    needed: Detail,
    /// The current input's name, for messages.
    name: String,
    /// The current input's index, which in a diff is its side.
    side: usize,
    /// Whether ticks are passed on as they arrive, which needs a single input.
    passes_ticks: bool,
    sides: pairing::Sides,
    events: pairing::EventNames,
    /// Whether any run so far has had counts with [`fractions`].
    has_fractions: bool,
    intake: Intake<'a>,
    live_run: Option<LiveRun>,
    merged: MergedRuns,
    writer: ReportWriter<'a>,
}

impl Sink for Gatherer<'_> {
    fn rows(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        self.intake.add(profile, batch).map_err(|error| error.at(&self.name))
    }

    fn finish(&mut self, profile: Profile, ending: Ending) -> Result<()> {
        let Arrival { profile, rejects_earlier } =
            self.intake.finish(profile, ending).map_err(|error| error.at(&self.name))?;
        if rejects_earlier {
            self.live_run.iter_mut().try_for_each(LiveRun::clear_rows)?;
            self.merged = std::mem::take(&mut self.merged).without_rows();
        }
        let is_tick = ending == Ending::Tick;
        // A raw tick adds to the earlier ticks, whereas a tick of a later stage replaces them.
        let is_raw = profile.meta.stage == Stage::Raw;
        let mut live_run =
            self.live_run.take().filter(|_| is_raw && !(is_tick && self.options.zero));
        match &mut live_run {
            Some(run) => run.add(&profile, is_tick && self.options.decay, self.options)?,
            None if is_tick && is_raw => live_run = Some(LiveRun::new(&profile)?),
            None => {}
        }
        if !is_tick {
            let run = live_run.map_or(Ok(profile), LiveRun::finish)?;
            return self.add_run(run).map_err(|error| error.at(&self.name));
        }
        if self.passes_ticks && matches!(self.merged, MergedRuns::Nothing) {
            let (run, arrived) = live_run.as_mut().map_or((profile, None), LiveRun::snapshot);
            self.write(run, arrived, Ending::Tick)?;
        }
        self.live_run = live_run;
        Ok(())
    }
}

impl Gatherer<'_> {
    fn write(&mut self, profile: Profile, arrived: Option<Rows>, ending: Ending) -> Result<()> {
        let findings = self.intake.findings(&profile, ending)?;
        self.writer.write(profile, arrived, findings, ending)
    }

    fn add_run(&mut self, mut run: Profile) -> Result<()> {
        self.unify_fractions(&mut run)?;
        self.events.unify(&mut run);
        if self.options.diff {
            self.sides.assign(&mut run, self.side)?;
        }
        self.merged = std::mem::take(&mut self.merged).add(run, self.needed)?;
        Ok(())
    }

    /// Once any run has fractions, all runs count millionths, the earlier ones too.
    fn unify_fractions(&mut self, run: &mut Profile) -> Result<()> {
        if self.has_fractions {
            return fractions::convert(run);
        }
        self.has_fractions = fractions::are_in(&run.meta);
        if self.has_fractions && !matches!(self.merged, MergedRuns::Nothing) {
            let mut earlier = std::mem::take(&mut self.merged).finish();
            fractions::convert(&mut earlier)?;
            self.merged = MergedRuns::One(Box::new(earlier));
            self.sides.rename_event(fractions::WHOLE, fractions::MILLIONTHS);
        }
        Ok(())
    }
}

/// The runs merged so far. A single run, the usual case, keeps its tables and is not copied.
#[derive(Default)]
enum MergedRuns {
    #[default]
    Nothing,
    One(Box<Profile>),
    Many(Box<Accumulator>),
}

impl MergedRuns {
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

    fn without_rows(self) -> Self {
        match self {
            Self::Nothing => Self::Nothing,
            runs => Self::One(Box::new(Profile { rows: Rows::default(), ..runs.finish() })),
        }
    }

    fn finish(self) -> Profile {
        match self {
            Self::Nothing => Profile::default(),
            Self::One(profile) => *profile,
            Self::Many(merged) => merged.finish(),
        }
    }
}
