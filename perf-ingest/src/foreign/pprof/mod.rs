//! pprof's protocol buffer, from any producer.

mod counts;
mod frames;
mod wire;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;

use hists_core::model::{Row, SeriesId};
use hists_core::pprof::{self, Label, Sample, ValueType};
use hists_core::{Error, Result};
use prost::Message;

use self::counts::Count;
use self::frames::Frames;
pub use self::wire::recognizes;
use super::builder::Builder;
use super::uncounted::Uncounted;

const BUILT_IN_LABELS: [&str; 3] = ["pid", "tid", "cpu"];
const MAX_BYTES: u64 = 1 << 30;

/// A sample type on its way to a series.
struct Measure {
    series: SeriesId,
    /// The series for what is below zero, once there is any.
    negative: Option<SeriesId>,
    name: String,
    unit: Option<String>,
    /// The position of its period among a sample's values.
    period: usize,
    count: Count,
}

pub(super) fn read(input: impl Read, builder: &mut Builder) -> Result<()> {
    let mut bytes = Vec::new();
    if input.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(Error::failed("it is past the limit of 1 GiB for a pprof file, unpacked"));
    }
    // The tables may come last, and samples are many, so those are decoded in a second pass.
    let mut profile = pprof::Profile::default();
    for field in wire::fields(&bytes) {
        let field = field.ok_or_else(|| damaged("it ends inside a field"))?;
        if field.number != pprof::SAMPLE_FIELD {
            profile.merge(field.whole).map_err(damaged)?;
        }
    }
    let strings =
        Strings(profile.strings.iter().map(|text| String::from_utf8_lossy(text)).collect());
    let mut measures = measures(&profile, &strings, builder)?;
    let frames = Frames::new(&profile, &strings, builder)?;
    let (mut stack, mut uncounted) = (Vec::new(), Uncounted::default());
    for field in wire::fields(&bytes).flatten().filter(|field| field.number == pprof::SAMPLE_FIELD)
    {
        let sample = Sample::decode(field.payload).map_err(damaged)?;
        if sample.values.len() != profile.sample_types.len() {
            return Err(damaged("a sample does not have one value for each sample type"));
        }
        frames.stack(&sample.locations, &mut stack)?;
        let row = builder.row_of_stack(&stack);
        let row = with_labels(row, &sample.labels, &strings, builder)?;
        for measure in &mut measures {
            measure.push(row, &sample.values, &mut uncounted, builder)?;
        }
    }
    uncounted.finish(builder)?;
    describe(&profile, &strings, builder)?;
    for measure in measures.iter().filter(|measure| measure.negative.is_some()) {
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

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("its pprof data is damaged: {cause}; copy or write it again"))
}

struct Strings<'a>(Vec<Cow<'a, str>>);

impl Strings<'_> {
    fn get(&self, position: u32) -> Result<&str> {
        let text = self.0.get(position as usize);
        text.map(|text| &**text).ok_or_else(|| damaged("a string is missing"))
    }
}

/// The series, with the one that pprof shows by default first.
fn measures(
    profile: &pprof::Profile,
    strings: &Strings,
    builder: &mut Builder,
) -> Result<Vec<Measure>> {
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
        let unit = Some(unit).filter(|unit| !["", "count"].contains(unit));
        Ok(Measure {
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

impl Measure {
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

/// Labels become key columns, but for those that name the thread and the processor.
fn with_labels(
    row: Row,
    labels: &[Label],
    strings: &Strings,
    builder: &mut Builder,
) -> Result<Row> {
    let mut values = BTreeMap::<&str, String>::new();
    for label in labels {
        let key = strings.get(label.key)?;
        if label.text == 0 && !BUILT_IN_LABELS.contains(&key) {
            // Go gives its sizes no unit but their key.
            let unit = if key == "bytes" { key } else { strings.get(label.unit)? };
            let column = builder.key_column(key)?;
            builder.set_numeric(column, unit);
        }
        let value = values.entry(key).or_default();
        if !value.is_empty() {
            value.push_str(", ");
        }
        match label.text {
            0 => value.push_str(&label.number.to_string()),
            text => value.push_str(strings.get(text)?),
        }
    }
    let mut take_number = |key| {
        let number = values.get(key)?.parse::<i32>().ok()?;
        values.remove(key).map(|_| number)
    };
    let [pid, tid, cpu] = BUILT_IN_LABELS.map(|key| take_number(key).unwrap_or(-1));
    let thread = builder.thread(&values.remove("comm").unwrap_or_default(), pid, tid);
    let columns = values.iter().map(|(key, value)| Ok((builder.key_column(key)?, value.as_str())));
    let columns: Vec<_> = columns.collect::<Result<_>>()?;
    Ok(Row { thread, cpu, labels: builder.labels(columns), ..row })
}

fn describe(profile: &pprof::Profile, strings: &Strings, builder: &mut Builder) -> Result<()> {
    let run = builder.run();
    run.written = u64::try_from(profile.time_nanos).ok().filter(|&time| time > 0);
    run.facts.extend(run.written.and_then(crate::meta::captured_on));
    if profile.duration_nanos > 0 {
        let milliseconds = profile.duration_nanos as f64 / 1e6;
        run.facts.push(("sample duration".into(), format!("{milliseconds:.3} ms")));
    }
    for &comment in &profile.comments {
        run.facts.push(("comment".into(), strings.get(comment)?.into()));
    }
    Ok(())
}
