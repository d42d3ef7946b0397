//! The lines that declare names, and the look-up of those names. A name that nothing declared
//! is added when it is first used.

use super::builder::Builder;
use super::object::{MAX_FIELDS, ParsedObject, Raw, short};
use crate::limits::{self, RUNS};
use crate::model::*;
use crate::report::Key;
use crate::stream::attached_fields::AttachedFields;
use crate::stream::json::{COST_FIELDS, VERSION};
use crate::{Error, Result};

const FILE_FIELDS: [&str; 4] = ["dso_kind", "dso_path", "dso_build_id", "dso_inode"];

/// The fields of rows and entries, apart from [`FILE_FIELDS`] and [`COST_FIELDS`].
const OWN_FIELDS: &str = "type event event_repeat side run run_repeat comm pid tid cpu time count \
    dso symbol inlined privilege address address_bias symbol_start symbol_size stack branches \
    overhead beside comparison group_keys chain_depth about";

/// Whether JSON Lines use `name` for something else, so that a column of this kind cannot have it.
pub fn is_reserved(name: &str, scope: Scope) -> bool {
    let mut own = OWN_FIELDS.split(' ').chain(FILE_FIELDS).chain(COST_FIELDS);
    let meta = &Meta::default();
    let hidden = !matches!(scope, Scope::Measure(_))
        && Key::all(meta).iter().any(|key| key.name(meta) == name);
    name.is_empty() || hidden || own.any(|field| field == name)
}

impl Builder<'_> {
    pub fn add_header(&mut self, mut fields: ParsedObject) -> Result<()> {
        if let Some(version) = fields.take("version", Raw::whole::<u32>)?.filter(|&v| v > VERSION) {
            return Err(Error::failed(format!(
                "the stream has format version {version}, and this program reads up to \
                 {VERSION}; upgrade perf-hists"
            )));
        }
        let meta = &mut self.profile.meta;
        meta.stage = fields.or_default("stage", Raw::parsed)?;
        meta.live |= fields.or_default("live", Raw::flag)?;
        meta.sides = fields.or_default("sides", Raw::parsed)?;
        meta.presets = fields.or_default("presets", Raw::parsed)?;
        meta.detail = fields.or_default("detail", |raw| match raw.parsed()? {
            Detail { time: Some(0), .. } => Err(Error::failed("its `time` cannot be 0")),
            detail => Ok(detail),
        })?;
        Ok(())
    }

    pub fn add_run(&mut self, mut fields: ParsedObject) -> Result<()> {
        let side = self.side(&mut fields)?;
        let run = Run { side, ..fields.take_struct(|_, _| Ok(()))? };
        let (runs, names) = (&mut self.profile.meta.runs, &mut self.state.names);
        let index = fields.take("index", Raw::whole)?.unwrap_or(names.run_lines);
        let id = RunId::at(index.min(runs.len()));
        names.run_lines += 1;
        if let Some(older) = runs.get_mut(index) {
            names.runs.entry(older.label.clone()).or_default().retain(|&other| other != id);
            *older = run;
        } else {
            RUNS.check(runs.len() + 1)?;
            runs.push(run);
        }
        let namesakes = names.runs.entry(runs[id.index()].label.clone()).or_default();
        namesakes.insert(namesakes.partition_point(|&other| other < id), id);
        Ok(())
    }

    pub fn add_event(&mut self, mut fields: ParsedObject) -> Result<()> {
        let id = self.series(&mut fields)?;
        let leader = fields.take("leader", |raw| self.series(&mut raw.object()?))?;
        let series = &mut self.profile.meta.series[id.index()];
        let group = fields.take("group", Raw::text)?;
        series.group = group.map(|name| (leader.unwrap_or(id), name.into_owned()));
        series.call_stacks |= fields.or_default("call_stacks", Raw::flag)?;
        series.branch_stacks |= fields.or_default("branch_stacks", Raw::flag)?;
        if let Some(unit) = fields.take("unit", Raw::text)? {
            self.profile.set_unit(id, &unit);
        }
        Ok(())
    }

    pub fn add_column(&mut self, mut fields: ParsedObject) -> Result<()> {
        let name = fields.required("name", Raw::text)?;
        let title = fields.take("title", Raw::text)?;
        let scope = fields.required("kind", |raw| match &*raw.text()? {
            "key" => Ok(Scope::Row),
            "frame_key" => Ok(Scope::Location),
            _ => raw
                .parsed()
                .map(Scope::Measure)
                .map_err(|_| raw.is_not("key, frame_key, sum, min or max")),
        })?;
        let about_name = |error: Error| error.at(format_args!("column `{}`", short(&name)));
        match self.column(&name, title.as_deref(), scope).map_err(about_name)? {
            (id, found) if found == scope => {
                self.state.names.stated_columns.push(id);
                if let Some(unit) = fields.take("unit", Raw::text)? {
                    self.profile.meta.columns[id.index()].unit = Some(unit.into_owned());
                }
                if fields.or_default("numeric", Raw::flag)? {
                    self.profile.set_numeric(id);
                }
                if fields.or_default("list", Raw::flag)? {
                    self.state.names.lists.push(id);
                }
                Ok(())
            }
            _ => Err(about_name(Error::failed(
                "it is of another kind already; declare it before its first use",
            ))),
        }
    }

    pub fn add_object(&mut self, mut fields: ParsedObject) -> Result<()> {
        let name = fields.required("dso", |raw| self.string(raw))?;
        let object = self.file(name, &mut fields)?;
        if self.state.names.objects.insert(name, object).is_some() {
            self.state.frames.clear();
        }
        Ok(())
    }

    pub fn add_thread(&mut self, mut fields: ParsedObject) -> Result<()> {
        let run = self.run(&mut fields)?.unwrap_or_else(|| self.first_run());
        let tid = fields.required("tid", Raw::whole)?;
        let name = fields.required("name", |raw| self.string(raw))?;
        self.profile.tables.last_names.insert((run, tid), name);
        Ok(())
    }

    pub fn add_attachments(&mut self, mut fields: ParsedObject) -> Result<()> {
        let mut attached = AttachedFields::default();
        let mut add = |raw: Raw| {
            let mut fields = raw.object()?;
            let kind = fields.required("kind", Raw::text)?;
            let name = fields.or_default("name", Raw::text)?;
            let bytes = match fields.take("hex", hex_bytes)? {
                Some(bytes) => bytes,
                None => fields.required("text", Raw::text)?.into_owned().into_bytes(),
            };
            attached.add(self.profile, &kind, &name, &bytes)
        };
        fields.take("attachments", |raw| raw.list(&mut add))?;
        attached.describe(&mut self.profile.meta);
        Ok(())
    }

    pub fn string(&mut self, raw: Raw) -> Result<StrId> {
        Ok(self.profile.tables.strings.intern_ref(&*raw.text()?))
    }

    /// Takes the fields that name a series.
    pub fn series(&mut self, fields: &mut ParsedObject) -> Result<SeriesId> {
        let event = fields.take("event", Raw::text)?.unwrap_or("samples".into());
        let (side, repeat) = (self.side(fields)?, fields.or_default("event_repeat", Raw::whole)?);
        let Profile { meta, tables, .. } = self.profile;
        let name = (tables.strings.intern_ref(&*event), side, repeat);
        let id = *self.state.names.series.entry(name).or_insert_with(|| {
            meta.series.push(Series { event: event.into_owned(), side, ..Series::default() });
            SeriesId::at(meta.series.len() - 1)
        });
        limits::EVENTS.check(meta.series.len().div_ceil(meta.sides.len().max(1))).map(|()| id)
    }

    fn side(&self, fields: &mut ParsedObject) -> Result<u32> {
        fields.or_default("side", |raw| match raw.whole()? {
            side if (side as usize) < self.profile.meta.sides.len().max(1) => Ok(side),
            _ => Err(raw.is_not("a position in the header's `sides`")),
        })
    }

    /// Takes the fields that name a run, if there are any.
    pub fn run(&mut self, fields: &mut ParsedObject) -> Result<Option<RunId>> {
        let repeat = fields.or_default("run_repeat", Raw::whole)?;
        fields.take("run", |raw| self.run_labelled(raw, repeat))
    }

    pub fn run_labelled(&mut self, raw: Raw, repeat: usize) -> Result<RunId> {
        let (label, names) = (raw.label()?, &mut self.state.names);
        let namesakes = names.runs.get(&*label).map_or(&[][..], Vec::as_slice);
        match namesakes.get(repeat) {
            Some(&run) => Ok(run),
            // Once there are `run` lines, an unknown label is an error. A script that relabels only
            // the rows would otherwise leave an empty run behind, which a diff would count as a
            // repetition that cost nothing.
            None if names.run_lines > 0 || repeat > namesakes.len() => {
                Err(raw.is_not("the label of a `run` line; change the label there too"))
            }
            None => RUNS.check(self.profile.meta.runs.len() + 1).map(|()| self.new_run(&label)),
        }
    }

    /// The run to which a line belongs if it names no run.
    pub fn first_run(&mut self) -> RunId {
        if self.profile.meta.runs.is_empty() { self.new_run("") } else { RunId(0) }
    }

    fn new_run(&mut self, label: &str) -> RunId {
        let runs = &mut self.profile.meta.runs;
        let id = RunId::at(runs.len());
        runs.push(Run { label: label.to_owned(), ..Run::default() });
        self.state.names.runs.entry(label.to_owned()).or_default().push(id);
        id
    }

    /// Takes the fields that name an object.
    pub fn object(&mut self, fields: &mut ParsedObject) -> Result<ObjectId> {
        let name = fields.or_default("dso", |raw| self.string(raw))?;
        match self.state.names.objects.get(&name) {
            Some(&declared) if !fields.has_any(&FILE_FIELDS) => Ok(declared),
            _ => self.file(name, fields),
        }
    }

    fn file(&mut self, name: StrId, fields: &mut ParsedObject) -> Result<ObjectId> {
        let [kind, path, build_id, inode] = FILE_FIELDS;
        let path = fields.or_default(path, |raw| self.string(raw))?;
        let usual = if path == StrId::EMPTY { ObjectKind::Other } else { ObjectKind::File };
        let object = Object {
            name,
            path,
            kind: fields.take(kind, Raw::parsed)?.unwrap_or(usual),
            inode: fields.or_default(inode, Raw::address)?,
            build_id: fields.or_default(build_id, hex_bytes)?,
        };
        Ok(self.profile.tables.objects.intern(object))
    }

    /// The column called `name`, and its kind. If there is none, one of `kind` is added.
    pub fn column(
        &mut self,
        name: &str,
        title: Option<&str>,
        scope: Scope,
    ) -> Result<(ColumnId, Scope)> {
        let meta = &mut self.profile.meta;
        if let Some(id) = meta.column_named(name) {
            return Ok((id, meta.columns[id.index()].scope));
        }
        if is_reserved(name, scope) {
            return Err(Error::failed(match name {
                "samples" | "count" => "a row has `count`, and an entry has `samples`",
                _ => "this name has another meaning, so it cannot be a column's; choose another",
            }));
        }
        if meta.columns.len() == MAX_FIELDS {
            return Err(Error::failed(format!("past the limit of {MAX_FIELDS} columns")));
        }
        Ok((meta.declare(Column::new(name, title.unwrap_or(name), scope)), scope))
    }
}

fn hex_bytes(raw: Raw) -> Result<Vec<u8>> {
    hex::decode(&*raw.text()?).map_err(|_| raw.is_not("pairs of hex digits"))
}
