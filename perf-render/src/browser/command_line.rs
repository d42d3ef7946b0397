//! Builds the command line that prints what the browser shows, for the key `P`.

use hists_core::keys;
use hists_core::names::NamePattern;
use hists_core::report::Key;
use hists_core::stage::command_line::{CommandLine, path_operand};

use super::overrides::{Narrowing, StackFilter};
use super::state::Browser;
use super::view::View;
use crate::calls::Direction;
use crate::report_options::{add_layout, add_nesting, add_query, add_selection, key_list};

/// Returns the command line, and caveats about how its output may differ from the view.
pub(super) fn of(browser: &Browser<'_>, view: &View<'_>) -> (String, Vec<String>) {
    let mut builder = Builder { browser, view, caveats: Vec::new() };
    let line = match &browser.options.invocation {
        Some(invocation) => builder.extend(invocation.clone()),
        None => builder.pipeline(),
    };
    (line, builder.caveats)
}

struct Builder<'a, 'b, 'v> {
    browser: &'a Browser<'b>,
    view: &'a View<'v>,
    caveats: Vec<String>,
}

impl Builder<'_, '_, '_> {
    /// The `perf-hists` command that the user ran, extended with the changes made in the browser.
    fn extend(&mut self, mut line: CommandLine) -> String {
        let (Browser { overrides, run, .. }, view) = (self.browser, self.view);
        let meta = &view.profile.meta;
        if run.was_filtered() && overrides.time().is_some() {
            self.caveats.push("Its shares will count the samples that were filtered out.".into());
        }
        if overrides.keys.is_some() {
            line.take("sort");
            line.add("sort", key_list(&view.report.query.keys, meta));
        }
        if view.report.layout.nesting != run.report.layout.nesting {
            line.take("group-by");
            line.take("hierarchy");
            add_nesting(&mut line, view.report, meta);
        }
        overrides.zooms().for_each(|zoom| add_selection(&mut line, zoom, meta));
        self.add_stack_and_time_filters(&mut line);
        // For a table of lines, `--own-code` would look up the inlined frames that this view lacks.
        let has_inlined = view.profile.tables.symbols.items().iter().any(|symbol| symbol.inlined);
        if overrides.steps.contains(&Narrowing::OwnCode)
            && !has_inlined
            && keys::SRCLINE.find(meta).is_some()
        {
            line.take("no-inline");
            line.flag("no-inline", true);
        }
        self.add_symbol_filter(&mut line);
        self.add_output(&mut line);
        line.to_string()
    }

    /// A pipeline of the stages after `perf-ingest`, whose options can be recovered from the stream.
    fn pipeline(&mut self) -> String {
        let (report, meta) = (self.view.report, &self.view.profile.meta);
        let [mut collapse, mut sort, mut render] =
            ["perf-collapse", "perf-sort", "perf-render"].map(|name| CommandLine::new([name]));
        match self.browser.options.stream.as_ref().filter(|path| path.as_os_str() != "-") {
            Some(saved) => collapse.start.push(path_operand(saved)),
            None => self.caveats.push("Put it after the stages that you ran.".into()),
        }
        if self.browser.run.was_filtered() {
            self.caveats
                .push("Its shares will not count the samples that were filtered out.".into());
        }
        add_query(&mut collapse, report, meta);
        self.add_stack_and_time_filters(&mut collapse);
        add_layout(&mut sort, report, meta);
        self.add_symbol_filter(&mut sort);
        self.add_output(&mut render);
        format!("{collapse} | {sort} | {render}")
    }

    fn add_stack_and_time_filters(&mut self, line: &mut CommandLine) {
        let overrides = &self.browser.overrides;
        let by_name = StackFilter::ALL.map(|it| (it.name(), overrides.pattern(it), it.adds_up()));
        let only = ("only", overrides.only().map(String::from), false);
        for (option, pattern, adds_up) in by_name.into_iter().chain([only]) {
            let Some(mut pattern) = pattern else { continue };
            match line.take(option).map(|earlier| earlier.display().to_string()) {
                Some(earlier) if adds_up => pattern = format!("{earlier}|{pattern}"),
                Some(earlier) => {
                    let caveat =
                        format!("It has room for one {option}, and lacks that on {earlier}.");
                    self.caveats.push(caveat);
                }
                None => {}
            }
            line.add(option, pattern);
        }
        for (option, step) in
            [("own-code", Narrowing::OwnCode), ("fold-recursion", Narrowing::FoldRecursion)]
        {
            if overrides.steps.contains(&step) {
                line.take(option);
                line.flag(option, true);
            }
        }
        if let Some((clock, moments)) = self.view.clock.zip(overrides.time()) {
            line.take("time");
            line.add("time", clock.argument(moments));
        }
    }

    /// The browser's filter ignores case but `--symbol-filter` does not, so the option is only
    /// added if it keeps as many entries.
    fn add_symbol_filter(&mut self, line: &mut CommandLine) {
        let (view, text) = (self.view, &self.browser.settings.filter);
        if text.is_empty() || self.browser.shows_flame {
            return;
        }
        let abbreviated = NamePattern::of_part(text);
        let is_kept = |name: &str| {
            name.contains(text) || abbreviated.as_ref().is_some_and(|it| it.is_match(name))
        };
        let has_text = |entry| {
            let mut cells = view.report.cells(view.profile, entry);
            cells.any(|cell| cell.key == Key::Symbol && is_kept(&cell.in_full().name()))
        };
        let exact = view.section.entries.iter().filter(|entry| has_text(entry)).count();
        if view.report.query.keys.contains(&Key::Symbol) && exact == view.outline.counts().0 {
            line.add("symbol-filter", text);
        } else {
            self.caveats.push(format!("No option does what /{text} does here."));
        }
    }

    fn add_output(&self, line: &mut CommandLine) {
        let (browser, outline) = (self.browser, &self.view.outline);
        if browser.shows_flame {
            line.flag("inverted", browser.flame.direction == Direction::Callers);
            return line.add("output", "flame.svg");
        }
        line.flag("stdio", true);
        if outline.calls.is_some() {
            let order = match browser.settings.direction {
                _ if !outline.lines.iter().any(|line| line.call.is_some()) => "none",
                Direction::Callers => "callee",
                Direction::Callees => "caller",
            };
            line.add("call-graph", order);
        }
    }
}
