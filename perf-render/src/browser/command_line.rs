//! Builds the command line that prints what the browser shows, for the key `P`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hists_core::model::Meta;
use hists_core::report::{Children, Key, Method, Mode, Nesting, Report, Selection};
use hists_core::stage::shell;

use super::overrides::StackFilter;
use super::state::Browser;
use super::view::View;
use crate::calls::Direction;

/// A command's words.
#[derive(Default)]
struct Words(Vec<OsString>);

/// Returns the command line, and caveats about how its output may differ from the view.
pub(super) fn of(browser: &Browser<'_>, view: &View<'_>) -> (String, Vec<String>) {
    let mut caveats = Vec::new();
    let was_filtered = browser.run.was_filtered();
    let line = match &browser.options.invocation[..] {
        [] => pipeline(browser, view, was_filtered, &mut caveats),
        invocation => {
            if was_filtered && browser.overrides.time().is_some() {
                caveats.push("Its shares will count the samples that were filtered out.".into());
            }
            extended(Words(invocation.to_vec()), browser, view, &mut caveats)
        }
    };
    (line, caveats)
}

/// The `perf-hists` command that the user ran, extended with the changes made in the browser.
fn extended(
    mut words: Words,
    browser: &Browser<'_>,
    view: &View<'_>,
    caveats: &mut Vec<String>,
) -> String {
    let (overrides, meta) = (&browser.overrides, &view.profile.meta);
    let operands = words.0.split_off(words.0.iter().take_while(|word| *word != "--").count());
    words.0.retain(|word| word != "--tui");
    if overrides.keys.is_some() {
        words.take("--sort");
        words.take("-s");
        words.add("--sort", keys(&view.report.query.keys, meta));
    }
    if view.report.layout.nesting != browser.run.report.layout.nesting {
        words.take("--group-by");
        words.0.retain(|word| word != "--hierarchy" && word != "-H");
        words.nesting(view.report, meta);
    }
    overrides.zooms().for_each(|zoom| words.selection(zoom, meta));
    words.narrowings(browser, view, caveats);
    words.symbol_filter(browser, view, caveats);
    words.output(browser, view);
    words.0.extend(operands);
    words.to_string()
}

/// A pipeline of the stages after `perf-ingest`, whose options can be recovered from the stream.
fn pipeline(
    browser: &Browser<'_>,
    view: &View<'_>,
    was_filtered: bool,
    caveats: &mut Vec<String>,
) -> String {
    let (Report { query, layout, .. }, meta) = (view.report, &view.profile.meta);
    let [mut collapse, mut sort, mut render] =
        ["perf-collapse", "perf-sort", "perf-render"].map(|name| Words(vec![name.into()]));
    let saved = browser.options.stream.as_ref().filter(|path| path.as_os_str() != "-");
    // A path that starts with a dash would be taken for an option.
    let is_like_option = |path: &Path| path.as_os_str().as_encoded_bytes().starts_with(b"-");
    let operand = |path: &PathBuf| {
        if is_like_option(path) { Path::new(".").join(path) } else { path.clone() }
    };
    collapse.0.extend(saved.map(|path| operand(path).into()));
    if saved.is_none() {
        caveats.push("Put it after the stages that you ran.".into());
    }
    if was_filtered {
        caveats.push("Its shares will not count the samples that were filtered out.".into());
    }
    collapse.add("--sort", keys(&query.keys, meta));
    let has_stacks = meta.series.iter().any(|series| series.call_stacks);
    collapse.flag("--no-children", has_stacks && query.children == Children::Off);
    collapse.flag("--children", query.children == Children::Asked);
    collapse.flag("--mem-mode", query.mode == Mode::Memory);
    collapse.flag("--no-branch-stack", query.mode == Mode::Samples && meta.has_branch_stacks());
    query.parent.iter().for_each(|parent| collapse.add("--parent", parent));
    collapse.flag("--exclude-other", query.exclude_other);
    let selections = query.selections.iter().filter(|it| !it.key.is_internal(meta));
    selections.for_each(|selection| collapse.selection(selection, meta));
    collapse.narrowings(browser, view, caveats);

    sort.nesting(view.report, meta);
    match layout.method {
        None | Some(Method::DeltaAbs) => {}
        Some(Method::Wdiff(old, new)) => sort.add("--compute", format!("wdiff:{old},{new}")),
        Some(method) => sort.add("--compute", method.name()),
    }
    layout.top.iter().for_each(|top| sort.add("--top", top));
    layout.percent_limit.iter().for_each(|limit| sort.add("--percent-limit", limit));
    layout.symbol_filter.iter().for_each(|text| sort.add("--symbol-filter", text));
    sort.flag("--percentage=relative", layout.relative);
    sort.symbol_filter(browser, view, caveats);
    render.output(browser, view);
    format!("{collapse} | {sort} | {render}")
}

fn keys(keys: &[Key], meta: &Meta) -> String {
    Vec::from_iter(keys.iter().map(|key| key.name(meta))).join(",")
}

impl Words {
    fn add(&mut self, option: &str, value: impl ToString) {
        match value.to_string() {
            value if value.starts_with('-') => self.0.push(format!("{option}={value}").into()),
            value => self.0.extend([option.into(), value.into()]),
        }
    }

    fn flag(&mut self, option: &str, is_set: bool) {
        self.0.extend(is_set.then(|| option.into()));
    }

    /// Removes an option, and returns its last value.
    fn take(&mut self, option: &str) -> Option<String> {
        let (mut words, mut value) = (std::mem::take(&mut self.0).into_iter(), None);
        while let Some(word) = words.next() {
            match word.to_str().and_then(|word| word.strip_prefix(option)) {
                Some("") => value = words.next().map(|word| word.display().to_string()),
                Some(rest) if rest.starts_with('=') => value = Some(rest[1..].to_owned()),
                _ => self.0.push(word),
            }
        }
        value
    }

    fn selection(&mut self, selection: &Selection, meta: &Meta) {
        let names = Vec::from_iter(selection.names.iter().map(|name| name.replace(',', "\\,")));
        self.add("--where", format!("{}={}", selection.key.name(meta), names.join(",")));
    }

    fn nesting(&mut self, report: &Report, meta: &Meta) {
        match report.layout.nesting {
            Nesting::Flat => {}
            Nesting::Hierarchy => self.flag("--hierarchy", true),
            Nesting::GroupBy(leading) => {
                self.add("--group-by", keys(&report.query.keys[..leading as usize], meta));
            }
        }
    }

    fn narrowings(&mut self, browser: &Browser<'_>, view: &View<'_>, caveats: &mut Vec<String>) {
        for filter in StackFilter::ALL {
            let Some(mut pattern) = browser.overrides.pattern(filter) else { continue };
            let option = format!("--{}", filter.name());
            match self.take(&option) {
                Some(earlier) if filter == StackFilter::Focus => {
                    caveats
                        .push(format!("It has room for one focus, and lacks that on {earlier}."));
                }
                Some(earlier) => pattern = format!("{earlier}|{pattern}"),
                None => {}
            }
            self.add(&option, pattern);
        }
        if let Some((clock, moments)) = view.clock.zip(browser.overrides.time()) {
            self.take("--time");
            self.add("--time", clock.argument(moments));
        }
    }

    /// The browser's filter ignores case but `--symbol-filter` does not, so the option is only
    /// added if it keeps as many entries.
    fn symbol_filter(&mut self, browser: &Browser<'_>, view: &View<'_>, caveats: &mut Vec<String>) {
        let text = &browser.settings.filter;
        if text.is_empty() || browser.shows_flame {
            return;
        }
        let has_text = |entry| {
            let mut cells = view.report.cells(view.profile, entry);
            cells.any(|cell| cell.key == Key::Symbol && cell.name().contains(text))
        };
        let exact = view.section.entries.iter().filter(|entry| has_text(entry)).count();
        if view.report.query.keys.contains(&Key::Symbol) && exact == view.outline.counts().0 {
            self.add("--symbol-filter", text);
        } else {
            caveats.push(format!("No option does what /{text} does here."));
        }
    }

    fn output(&mut self, browser: &Browser<'_>, view: &View<'_>) {
        if browser.shows_flame {
            self.flag("--inverted", browser.flame.direction == Direction::Callers);
            return self.add("--output", "flame.svg");
        }
        self.flag("--stdio", true);
        if view.outline.calls.is_some() {
            let order = match browser.settings.direction {
                _ if !view.outline.lines.iter().any(|line| line.call.is_some()) => "none",
                Direction::Callers => "callee",
                Direction::Callees => "caller",
            };
            self.0.push(format!("--call-graph={order}").into());
        }
    }
}

impl std::fmt::Display for Words {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&shell::command(&self.0))
    }
}
