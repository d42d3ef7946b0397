//! Report, table and entry lines. Entries alone are enough: their fields then give the keys, and
//! their sum gives the totals.

use serde_json::json;

use super::builder::Builder;
use super::object::{ParsedObject, Raw, short};
use super::rows::amount;
use crate::limits::TABLE_CELLS;
use crate::model::*;
use crate::report::{self, Comparison, Cost, Entry, Field, Key, Nesting, Report, Section, Value};
use crate::stream::json::{COST_FIELDS, field_of_key};
use crate::stream::validate::Validate;
use crate::{Error, Result};

/// What a line says about each of its series.
#[derive(Default)]
struct Parts {
    series: Vec<SeriesId>,
    costs: Vec<Cost>,
    comparisons: Vec<Comparison>,
}

impl Builder<'_> {
    fn report(&mut self) -> &mut Report {
        self.profile.meta.stage = self.profile.meta.stage.max(Stage::Collapsed);
        self.profile.report.get_or_insert_default()
    }

    pub fn add_report(&mut self, mut fields: ParsedObject) -> Result<()> {
        if self.profile.report.is_some() {
            return Err(Error::failed("one `report` line must precede all tables and entries"));
        }
        let adapt = |name: &str, value: &mut _| resolve_names(&self.profile.meta, name, value);
        let (query, layout) = (fields.take_struct(adapt)?, fields.take_struct(adapt)?);
        let report = Report { query, layout, sections: Vec::new() };
        if !report.is_valid(self.profile) {
            return Err(Error::failed(
                "field `keys`: there must be one, and more than `nesting` takes",
            ));
        }
        *self.report() = report;
        self.state.report.has_report_line = true;
        Ok(())
    }

    pub fn add_table(&mut self, mut fields: ParsedObject) -> Result<()> {
        let name = fields.take("name", Raw::text)?;
        let mut selected = Vec::new();
        let parts = self.parts(&mut fields, |_, fields, total| {
            selected
                .push(fields.take("selected", |raw| cost(&mut raw.object()?))?.unwrap_or(total));
            Ok(())
        })?;
        let section = self.section(parts.series.clone())?;
        (section.totals, section.selected) = (parts.costs, selected);
        section.comparisons = parts.comparisons;
        if let Some(name) = name {
            section.name = name.into_owned();
        }
        self.state.report.sections.entry(parts.series[0]).and_modify(|(_, given)| *given = true);
        Ok(())
    }

    pub fn add_entry(&mut self, mut fields: ParsedObject) -> Result<()> {
        if !self.state.report.has_report_line && fields.has_any(&["children"]) {
            self.report().query.children = report::Children::Asked;
        }
        let depth = fields.or_default("chain_depth", Raw::whole)?;
        let group = fields.take("group_keys", |raw| self.group_keys(raw))?;
        let mut values = self.values(&mut fields)?;
        values.truncate(group.unwrap_or(usize::MAX));
        let (mut measures, mut index) = (Vec::new(), 0);
        let Parts { series, costs, comparisons } = self.parts(&mut fields, |this, fields, _| {
            fields.take("overhead", |_| Ok(()))?;
            measures.extend(fields.take_where(|name, raw| {
                match this.column(name, None, Scope::Measure(Merge::Sum))? {
                    (column, Scope::Measure(_)) => {
                        Ok(Some(Measured { index, column, amount: amount(raw)? }))
                    }
                    _ => Err(Error::failed("it is a key, so it belongs to the entry as a whole")),
                }
            })?);
            index += 1;
            Ok(())
        })?;
        self.section(series)?.entries.push(Entry { values, costs, measures, depth, comparisons });
        // Each entry gets a value for every key, even for those that only later entries have.
        self.state.report.entries += 1;
        TABLE_CELLS.check(self.state.report.entries * self.report().query.keys.len())
    }

    /// Fills in what the lines left out: a default key, missing values, and the totals.
    pub fn complete_report(&mut self) -> Result<()> {
        if self.profile.meta.stage == Stage::Raw {
            return Ok(());
        }
        let Report { query, layout, sections } = self.profile.report.get_or_insert_default();
        if query.keys.is_empty() {
            query.keys.push(Key::Symbol);
        }
        for &(position, has_totals) in self.state.report.sections.values() {
            let section = &mut sections[position];
            if layout.nesting == Nesting::Flat {
                let pad = |entry: &mut Entry| entry.values.resize(query.keys.len(), Value::Missing);
                section.entries.iter_mut().for_each(pad);
            }
            let sums = sum_of_leaves(section, query.keys.len()).ok_or_else(Error::overflow)?;
            if !has_totals {
                (section.totals, section.selected) = (sums.clone(), sums);
            }
        }
        Ok(())
    }

    /// Takes the series and the cost of the line itself, and of each item of `beside`. `rest` is
    /// called for each, to take its remaining fields.
    fn parts(
        &mut self,
        fields: &mut ParsedObject,
        mut rest: impl FnMut(&mut Self, &mut ParsedObject, Cost) -> Result<()>,
    ) -> Result<Parts> {
        let mut parts = Parts::default();
        let mut add = |fields: &mut ParsedObject| {
            parts.series.push(self.series(fields)?);
            parts.comparisons.extend(fields.take("comparison", comparison)?);
            let cost = cost(fields)?;
            parts.costs.push(cost);
            rest(self, fields, cost)
        };
        let beside = fields.take("beside", Ok)?;
        add(fields)?;
        if let Some(beside) = beside {
            beside
                .list(|raw| add(&mut raw.object()?))
                .map_err(|error| error.at("field `beside`"))?;
        }
        if ![0, parts.series.len() - 1].contains(&parts.comparisons.len()) {
            return Err(Error::failed("field `comparison`: all of `beside` must have it, or none"));
        }
        Ok(parts)
    }

    fn section(&mut self, series: Vec<SeriesId>) -> Result<&mut Section> {
        let next = self.report().sections.len();
        let (position, _) = *self.state.report.sections.entry(series[0]).or_insert((next, false));
        if position == next {
            let name = self.profile.meta.series[series[0].index()].event.clone();
            self.report().sections.push(Section { name, series, ..Section::default() });
        } else if self.report().sections[position].series != series {
            return Err(Error::failed("field `beside`: its events are not those of its table"));
        }
        Ok(&mut self.report().sections[position])
    }

    fn group_keys(&mut self, raw: Raw) -> Result<usize> {
        let (count, report) = (raw.whole::<u32>()?, self.report());
        let fits = match report.layout.nesting {
            Nesting::Flat => false,
            Nesting::GroupBy(keys) => count == keys,
            Nesting::Hierarchy => (1..report.query.keys.len()).contains(&(count as usize)),
        };
        fits.then_some(count as usize)
            .ok_or_else(|| raw.is_not("a level of the report's `nesting`"))
    }

    /// Takes a value for each key, after adding the keys that are new.
    fn values(&mut self, fields: &mut ParsedObject) -> Result<Vec<Value>> {
        let mut about = fields.or_default("about", Raw::object)?;
        let given =
            fields.take_where(|name, raw| Ok(self.key(name, raw)?.map(|key| (key, raw))))?;
        let raw_of = |wanted| given.iter().find(|&&(key, _)| key == wanted).map(|&(_, raw)| raw);
        let mut values = Vec::new();
        for key in self.report().query.keys.clone() {
            let name = field_of_key(key, &self.profile.meta).to_owned();
            let more = about.or_default(&name, Raw::object).map_err(|e| e.at("field `about`"))?;
            let object = raw_of(match key {
                Key::SymbolFrom => Key::DsoFrom,
                Key::SymbolTo => Key::DsoTo,
                _ => Key::Dso,
            });
            let value =
                raw_of(key).map_or(Ok(Value::Missing), |raw| self.value(key, raw, more, object));
            values.push(value.map_err(|error| error.at(format_args!("field `{name}`")))?);
        }
        Ok(values)
    }

    /// The key that a field of an entry gives, unless it is a cost or a measure.
    fn key(&mut self, name: &str, raw: Raw) -> Result<Option<Key>> {
        let others = ["event", "event_repeat", "side", "overhead", "beside", "comparison"];
        if others.contains(&name) || COST_FIELDS.contains(&name) {
            return Ok(None);
        }
        self.report();
        let Profile { meta, report, .. } = &*self.profile;
        let mut keys = report.iter().flat_map(|report| &report.query.keys);
        if let Some(&key) = keys.find(|&&key| field_of_key(key, meta) == name) {
            return Ok(Some(key));
        }
        // A `cycles` that the report does not list is a count, not the key of branch mode.
        let key = match Key::all(meta).into_iter().find(|&key| field_of_key(key, meta) == name) {
            Some(key) if key != Key::Cycles => key,
            _ => {
                let is_number = raw.label().map(|_| raw.is_number())?;
                let usual = if is_number { Scope::Measure(Merge::Sum) } else { Scope::Row };
                match self.column(name, None, usual)? {
                    (_, Scope::Measure(_)) => return Ok(None),
                    (column, _) => Key::Column(column),
                }
            }
        };
        if self.report().layout.nesting != Nesting::Flat {
            return Err(Error::failed(
                "entries in groups take no new key; add it before perf-sort",
            ));
        }
        self.report().query.keys.push(key);
        Ok(Some(key))
    }

    /// `object` is the entry's object, which a function has unless `about` names another.
    fn value(
        &mut self,
        key: Key,
        raw: Raw,
        mut about: ParsedObject,
        object: Option<Raw>,
    ) -> Result<Value> {
        let is_function =
            matches!(key, Key::Symbol | Key::SymbolOffset | Key::SymbolFrom | Key::SymbolTo);
        Ok(match key {
            _ if about.has_any(&["dso", "address"]) => self.function(raw, about, object)?,
            Key::Run => Value::Run(self.run_labelled(raw, 0)?),
            _ if raw.0 == r#""""# => Value::Missing,
            _ if is_function => self.function(raw, about, object)?,
            Key::Pid | Key::Tid | Key::Tgid => Value::Task {
                id: raw.whole()?,
                name: about.or_default("name", |raw| self.string(raw))?,
            },
            Key::Cpu | Key::Time | Key::Cycles => Value::Number(raw.whole()?),
            Key::Mispredict | Key::Abort | Key::InTx => Value::Flag(raw.flag()?),
            _ => match raw.whole() {
                Ok(number) if raw.is_number() => Value::Number(number),
                _ => Value::Text(self.profile.tables.strings.intern_ref(&*raw.label()?)),
            },
        })
    }

    fn function(
        &mut self,
        raw: Raw,
        mut about: ParsedObject,
        object: Option<Raw>,
    ) -> Result<Value> {
        let (name, level) = (self.string(raw)?, about.or_default("privilege", Raw::parsed)?);
        if let Some(address) = about.take("address", Raw::address)?.filter(|_| name == StrId::EMPTY)
        {
            let bias = about.or_default("address_bias", Raw::address)?;
            return Ok(Value::Address { level, address, bias });
        }
        let object = about.take("dso", Ok)?.or(object);
        Ok(Value::Symbol {
            level,
            name,
            object: object.map_or(Ok(StrId::EMPTY), |raw| self.string(raw))?,
            inlined: about.or_default("inlined", Raw::flag)?,
            start: about.or_default("symbol_start", Raw::address)?,
            offset: about.or_default("offset", Raw::whole)?,
        })
    }
}

fn cost(fields: &mut ParsedObject) -> Result<Cost> {
    if !fields.has_any(&COST_FIELDS) {
        return Err(Error::failed("there is no cost; give the field `samples` or `period`"));
    }
    let [samples, period, children, children_samples, kernel, user] =
        COST_FIELDS.map(|name| fields.take(name, Raw::whole::<u64>));
    let (period, kernel) = (period?, kernel?.unwrap_or(0));
    let samples = samples?.unwrap_or(period.map_or(0, |period| period.min(1)));
    let period = period.unwrap_or(samples);
    Ok(Cost {
        samples,
        period,
        kernel: kernel.min(period),
        user: user?.unwrap_or(period.saturating_sub(kernel)).min(period),
        children_samples: children_samples?.unwrap_or(samples),
        children: children?.unwrap_or(period),
    })
}

fn comparison(raw: Raw) -> Result<Comparison> {
    // The standard library's parser rounds exactly, and serde_json's does not.
    let float = |raw: Raw| raw.0.parse::<f64>().map_err(|_| raw.is_not("a number"));
    let end = |raw: Raw| if raw.0 == "null" { Ok(None) } else { float(raw).map(Some) };
    let mut fields = raw.object()?;
    let interval = fields.take("interval", |raw| match raw.list(end)?[..] {
        [Some(low), high] => Ok((low, high)),
        _ => Err(raw.is_not("a low and a high end")),
    })?;
    Ok(Comparison { value: fields.take("value", float)?, interval })
}

fn sum_of_leaves(section: &Section, keys: usize) -> Option<Vec<Cost>> {
    let mut totals = vec![Cost::default(); section.series.len()];
    for entry in section.entries.iter().filter(|entry| entry.values.len() == keys) {
        for (total, cost) in totals.iter_mut().zip(&entry.costs) {
            total.samples = total.samples.checked_add(cost.samples)?;
            total.period = total.period.checked_add(cost.period)?;
            (total.kernel, total.user) = (total.kernel + cost.kernel, total.user + cost.user);
            (total.children_samples, total.children) = (total.samples, total.period);
        }
    }
    Some(totals)
}

/// Replaces the names in a field of the report line by the keys and fields that they stand for.
fn resolve_names(meta: &Meta, field: &str, value: &mut serde_json::Value) -> Result<()> {
    let inner = match field {
        "keys" => "",
        "selections" => "/key",
        "order_by" => "/field",
        _ => return Ok(()),
    };
    let items = value.as_array_mut().into_iter().flatten();
    for slot in items.filter_map(|item| item.pointer_mut(inner)) {
        let name = slot.as_str().unwrap_or_default();
        let unknown = |_| Error::failed(format!("`{}` is no key or declared column", short(name)));
        *slot = match field {
            "order_by" => json!(Field::parse(name, meta).map_err(unknown)?),
            _ => json!(Key::parse(name, meta).map_err(unknown)?),
        };
    }
    Ok(())
}
