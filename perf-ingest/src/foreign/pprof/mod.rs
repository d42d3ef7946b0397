//! Reads pprof's protocol buffer, whichever program wrote it.

mod counts;
mod frames;
mod labels;
mod limits;
mod strings;
mod wire;

use std::io::Read;

use hists_core::Result;
use hists_core::model::{Row, SeriesId};
use hists_core::pprof::{self, Sample, ValueType};
use prost::Message;
use rustc_hash::FxHashSet;

use self::counts::Count;
use self::frames::Frames;
use self::labels::KnownLabels;
use self::limits::{Expansion, TableSize};
use self::strings::Strings;
use self::wire::damaged;
pub use self::wire::recognizes;
use super::builder::Builder;
use super::uncounted::Uncounted;

/// The series that one of pprof's sample types becomes.
struct SampleTypeSeries {
    series: SeriesId,
    /// The series for negative values, once there are any.
    negative: Option<SeriesId>,
    name: String,
    unit: Option<String>,
    /// The position of its period among a sample's values.
    period: usize,
    count: Count,
}

pub(super) fn read(input: impl Read, builder: &mut Builder) -> Result<()> {
    let mut bytes = Vec::new();
    limits::FILE.check(input.take(limits::FILE.most() as u64 + 1).read_to_end(&mut bytes)?)?;
    let profile = tables(&bytes)?;
    let strings = Strings::of(&profile);
    let mut sample_type_series = sample_type_series(&profile, &strings, builder)?;
    let frames = Frames::new(&profile, &strings, builder)?;
    let (mut stack, mut uncounted) = (Vec::new(), Uncounted::default());
    let (mut expansion, mut values) = (Expansion::default(), 0);
    let mut known_labels = KnownLabels::default();
    for field in wire::fields(&bytes).flatten().filter(|field| field.number == pprof::SAMPLE_FIELD)
    {
        let sample = Sample::decode(field.payload).map_err(damaged)?;
        if sample.values.len() != profile.sample_types.len() {
            return Err(damaged("a sample does not have one value for each sample type"));
        }
        frames.stack(&sample.locations, &mut stack)?;
        expansion.add(sample.locations.len(), stack.len())?;
        values += sample.values.iter().filter(|&&value| value != 0).count();
        limits::VALUES.check(values)?;
        let (thread, cpu, labels) = known_labels.read(sample.labels, &strings, builder)?;
        let row = Row { thread, cpu, labels, ..builder.row_of_stack(&stack)? };
        for measure in &mut sample_type_series {
            measure.push(row, &sample.values, &mut uncounted, builder)?;
        }
    }
    uncounted.finish(builder)?;
    describe(&profile, &strings, builder)?;
    for measure in sample_type_series.iter().filter(|measure| measure.negative.is_some()) {
        let name = &measure.name;
        let text = format!(
            "`{name}` has values below zero, as a difference of profiles does; they are the event \
             `{name}:negative`, so subtract that, or compare the two profiles with `perf-hists diff`"
        );
        builder.note("negative", true, text);
    }
    builder.note_unnamed("add names with `go tool pprof -proto BINARY FILE`");
    Ok(())
}

/// All of a profile but its samples. The tables may come last, and samples are many, so those are
/// decoded in a second pass.
fn tables(bytes: &[u8]) -> Result<pprof::Profile> {
    let (mut profile, mut size) = (pprof::Profile::default(), TableSize::default());
    for field in wire::fields(bytes) {
        let field = field.ok_or_else(|| damaged("it ends inside a field"))?;
        limits::FIELD.check(field.payload.len())?;
        if field.number != pprof::SAMPLE_FIELD {
            profile.merge(field.whole).map_err(damaged)?;
            size.check(&profile)?;
        }
    }
    Ok(profile)
}

/// The series, with the one that pprof shows by default first.
fn sample_type_series(
    profile: &pprof::Profile,
    strings: &Strings,
    builder: &mut Builder,
) -> Result<Vec<SampleTypeSeries>> {
    let texts = |kind: &ValueType| Ok((strings.get(kind.name)?, strings.get(kind.unit)?));
    let types: Vec<_> = profile.sample_types.iter().map(texts).collect::<Result<_>>()?;
    let sampling = profile.period_type.as_ref().map(texts).transpose()?;
    let sampling = sampling.map(|(_, unit)| unit).zip(u64::try_from(profile.period).ok());
    let default = strings.get(profile.default_sample_type)?;
    let default = types.iter().position(|&(name, _)| name == default && !name.is_empty());
    let default = default.or(types.len().checked_sub(1));
    let mut order: Vec<_> =
        (0..types.len()).filter(|&at| !counts::only_counts_next(&types, at)).collect();
    order.sort_by_key(|&at| Some(at) != default);
    let measure = |period: usize| {
        let (name, unit) = types[period];
        limits::TYPE_NAME.check(name.len() + unit.len())?;
        let unit = Some(unit).filter(|unit| !["", "count"].contains(unit));
        Ok(SampleTypeSeries {
            series: builder.series(name, unit)?,
            negative: None,
            name: name.into(),
            unit: unit.map(String::from),
            period,
            count: Count::of(&types, period, sampling),
        })
    };
    order.into_iter().map(measure).collect()
}

impl SampleTypeSeries {
    fn push(
        &mut self,
        row: Row,
        values: &[i64],
        uncounted: &mut Uncounted,
        builder: &mut Builder,
    ) -> Result<()> {
        let value = values[self.period];
        let series = match (value, self.negative) {
            (0, _) => return Ok(()),
            (1.., _) => self.series,
            (_, Some(negative)) => negative,
            (_, None) => *self
                .negative
                .insert(builder.series(&format!("{}:negative", self.name), self.unit.as_deref())?),
        };
        let row = Row { series, period: value.unsigned_abs(), ..row };
        match self.count {
            Count::Known(count) => builder.push(Row { count: count.among(values), ..row }),
            Count::Estimated(numbers) => uncounted.push(row, numbers, builder),
        }
    }
}

fn describe(profile: &pprof::Profile, strings: &Strings, builder: &mut Builder) -> Result<()> {
    let run = builder.run();
    run.written = u64::try_from(profile.time_nanos).ok().filter(|&time| time > 0);
    run.facts.extend(run.written.and_then(crate::date::captured_on));
    if profile.duration_nanos > 0 {
        let milliseconds = profile.duration_nanos as f64 / 1e6;
        run.facts.push(("sample duration".into(), format!("{milliseconds:.3} ms")));
    }
    let mut seen = FxHashSet::default();
    for &comment in profile.comments.iter().filter(|&&comment| seen.insert(comment)) {
        run.facts.push(("comment".into(), strings.get(comment)?.into()));
    }
    Ok(())
}
