//! The report line, and a table line for each section, followed by its entries.

use serde_json::json;

use super::declarations::Declared;
use super::lines::Lines;
use super::object::ObjectWriter;
use crate::Result;
use crate::model::{Id, Level, Profile, StrId};
use crate::report::{Comparison, Cost, Entry, Key, Report, Section, Value, percent};
use crate::stream::json::{COST_FIELDS, field_of_key};

pub(super) struct ReportWriter<'a> {
    pub profile: &'a Profile,
    pub report: &'a Report,
    pub declared: &'a Declared,
}

impl ReportWriter<'_> {
    pub fn write(&self, lines: &mut Lines) -> Result<()> {
        lines.put("report", |line| self.put_options(line))?;
        for section in &self.report.sections {
            lines.put("table", |line| self.put_table(line, section))?;
            for (entry, wholes) in self.report.shares(section) {
                lines.put("entry", |line| self.put_entry(line, section, entry, wholes))?;
            }
        }
        Ok(())
    }

    /// The query and the layout, with names in place of keys and fields.
    fn put_options(&self, line: &mut ObjectWriter) {
        let (meta, Report { query, layout, .. }) = (&self.profile.meta, self.report);
        let (mut asked, mut arranged) = (json!(query), json!(layout));
        asked["keys"] = query.keys.iter().map(|&key| field_of_key(key, meta)).collect();
        for (index, selection) in query.selections.iter().enumerate() {
            asked["selections"][index]["key"] = selection.key.name(meta).into();
        }
        for (index, order) in layout.order_by.iter().enumerate() {
            arranged["order_by"][index]["field"] = order.field.name(meta).into();
        }
        // `top_each` is written only if it is set, so that other reports keep exactly the fields
        // that existing scripts know.
        if let Some(fields) = arranged.as_object_mut().filter(|_| layout.top_each.is_none()) {
            fields.retain(|name, _| name != "top_each");
        }
        line.merge(&asked);
        line.merge(&arranged);
    }

    fn put_table(&self, line: &mut ObjectWriter, section: &Section) {
        line.put("name", &section.name);
        put_each_series(line, section, |object, position| {
            self.declared.put_series(object, section.series[position]);
            self.put_cost(object, &section.totals[position]);
            if section.selected[position] != section.totals[position] {
                let selected = &section.selected[position];
                self.put_cost(&mut ObjectWriter::new(object.name("selected")), selected);
            }
            put_comparison(object, &section.comparisons, position);
        });
    }

    fn put_entry(
        &self,
        line: &mut ObjectWriter,
        section: &Section,
        entry: &Entry,
        wholes: &[Cost],
    ) {
        let meta = &self.profile.meta;
        let values = || self.report.query.keys.iter().copied().zip(entry.values.iter().copied());
        for (key, value) in values() {
            self.put_value(line, key, value);
        }
        if self.report.is_group(entry) {
            line.put("group_keys", entry.values.len());
        }
        put_each_series(line, section, |object, position| {
            let cost = &entry.costs[position];
            self.declared.put_series(object, section.series[position]);
            object.put("overhead", percent(cost.period, wholes[position].period));
            self.put_cost(object, cost);
            for measured in entry.measures.iter().filter(|one| one.index as usize == position) {
                object.exact(&meta.columns[measured.column.index()].name, measured.amount);
            }
            put_comparison(object, &entry.comparisons, position);
        });
        line.unless("chain_depth", entry.depth, 0);
        let has_more = |(_, value): &(Key, Value)| {
            matches!(value, Value::Task { .. } | Value::Symbol { .. } | Value::Address { .. })
        };
        if values().any(|pair| has_more(&pair)) {
            let mut about = ObjectWriter::new(line.name("about"));
            for (key, value) in values().filter(has_more) {
                self.put_about(&mut ObjectWriter::new(about.name(key.name(meta))), value);
            }
        }
    }

    fn put_value(&self, line: &mut ObjectWriter, key: Key, value: Value) {
        let Profile { meta, tables, .. } = self.profile;
        let name = field_of_key(key, meta);
        let is_text = !matches!(
            key,
            Key::Pid | Key::Tid | Key::Tgid | Key::Cpu | Key::Time | Key::Cycles | Key::Total(_)
        ) && !matches!(key, Key::Run | Key::Mispredict | Key::Abort | Key::InTx);
        match value {
            Value::Missing if !is_text => line.put(name, ()),
            Value::Missing | Value::Address { .. } => line.put(name, ""),
            Value::Text(text) | Value::Symbol { name: text, .. } => {
                line.put(name, &tables.strings[text])
            }
            Value::Number(number) => line.put(name, number),
            Value::Flag(flag) => line.put(name, flag),
            Value::Run(run) => line.put(name, &meta.runs[run.index()].label),
            Value::Task { id, .. } => line.put(name, id),
        };
    }

    /// Writes what distinguishes a value from others with the same text, such as a function's
    /// object.
    fn put_about(&self, about: &mut ObjectWriter, value: Value) {
        let text = |id: StrId| &self.profile.tables.strings[id];
        match value {
            Value::Task { name, .. } => {
                about.put("name", text(name));
            }
            Value::Symbol { level, inlined, object, start, offset, .. } => {
                about.put("dso", text(object)).hex("symbol_start", start);
                about.unless("offset", offset, 0).unless("inlined", inlined, false);
                about.unless("privilege", level, Level::User);
            }
            Value::Address { level, address, bias } => {
                about.put("address", format!("{address:#x}")).hex("address_bias", bias);
                about.unless("privilege", level, Level::User);
            }
            _ => {}
        }
    }

    /// Leaves out the parts that a reader derives from `period`, so that they stay consistent when
    /// a script edits `period`.
    fn put_cost(&self, line: &mut ObjectWriter, cost: &Cost) {
        let [samples, period, children, children_samples, kernel, user] = COST_FIELDS;
        line.put(samples, cost.samples).put(period, cost.period);
        if self.report.query.has_children() || cost.children != cost.period {
            line.put(children, cost.children);
        }
        line.unless(children_samples, cost.children_samples, cost.samples);
        line.unless(kernel, cost.kernel, 0);
        line.unless(user, cost.user, cost.period.saturating_sub(cost.kernel));
    }
}

/// Writes the first series into the line itself, and the others under `beside`. A script's
/// `.period` then works for any number of series.
fn put_each_series(
    line: &mut ObjectWriter,
    section: &Section,
    put: impl Fn(&mut ObjectWriter, usize),
) {
    put(line, 0);
    if section.series.len() > 1 {
        let others = 1..section.series.len();
        line.list("beside", others, |text, position| put(&mut ObjectWriter::new(text), position));
    }
}

fn put_comparison(line: &mut ObjectWriter, comparisons: &[Comparison], position: usize) {
    if let Some(comparison) = position.checked_sub(1).and_then(|side| comparisons.get(side)) {
        line.put("comparison", comparison);
    }
}
