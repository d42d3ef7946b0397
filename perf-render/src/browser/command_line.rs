//! Builds the command line that prints what the browser shows, for the key `P`.

use hists_core::keys;
use hists_core::names::containing;
use hists_core::report::Key;
use hists_core::stage::command_line::{CommandLine, path_operand};

use super::overrides::{Narrowing, StackFilter};
use super::state::Browser;
use super::view::View;
use crate::calls::Direction;
use crate::report_options::{
    add_layout, add_nesting, add_query, add_selection, key_list, reshapes, second_step,
    selects_by_frames,
};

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
        let needs_two_steps = self.needs_two_steps(&line);
        if overrides.keys.is_some() {
            line.take("sort");
            line.add("sort", key_list(&view.report.query.keys, meta));
        }
        if view.report.layout.nesting != run.report.layout.nesting {
            line.take("group-by");
            line.take("hierarchy");
            add_nesting(&mut line, view.report, meta);
        }
        self.add_time(&mut line);
        // For a table of lines, `--own-code` would look up the inlined frames that this view lacks.
        let has_inlined = view.profile.tables.symbols.items().iter().any(|symbol| symbol.inlined);
        if overrides.steps.contains(&Narrowing::OwnCode)
            && !has_inlined
            && keys::SRCLINE.find(meta).is_some()
        {
            line.take("no-inline");
            line.flag("no-inline", true);
        }
        let mut first_step = String::new();
        if needs_two_steps {
            line.add("json", "ids");
            first_step = format!("{} | ", std::mem::replace(&mut line, second_step()));
            add_query(&mut line, view.report, meta);
            add_layout(&mut line, view.report, meta);
            if overrides.keys.is_none() {
                line.options.extend(self.browser.options.column_options().options);
            }
        } else {
            overrides.zooms().for_each(|zoom| add_selection(&mut line, zoom, meta));
        }
        self.add_stack_filters(&mut line);
        self.add_symbol_filter(&mut line);
        self.add_output(&mut line);
        format!("{first_step}{line}")
    }

    /// Whether the browser's filters on frames must go into a second command, because adding them
    /// to `line` could give other numbers. A live view has no stream for a second command, and gets
    /// a caveat instead.
    fn needs_two_steps(&mut self, line: &CommandLine) -> bool {
        let Browser { overrides, run, .. } = self.browser;
        let (filters, meta) = (overrides.stack_filters().unwrap_or_default(), &run.profile.meta);
        let differs = filters.changes_rows() && reshapes(&line.words())
            || filters.reshapes() && selects_by_frames(&run.report.query, meta);
        let is_live = line.start.get(1).is_some_and(|verb| verb == "top");
        if differs && is_live {
            self.caveats.push("It applies all filters at once, so its numbers may differ.".into());
        }
        differs && !is_live
    }

    /// A pipeline of the stages after `perf-ingest`, whose options can be recovered from the
    /// stream.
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
        self.add_stack_filters(&mut collapse);
        self.add_time(&mut collapse);
        add_layout(&mut sort, report, meta);
        self.add_symbol_filter(&mut sort);
        self.add_output(&mut render);
        format!("{collapse} | {sort} | {render}")
    }

    fn add_stack_filters(&self, line: &mut CommandLine) {
        let overrides = &self.browser.overrides;
        for filter in StackFilter::ALL {
            overrides.patterns(filter).for_each(|pattern| line.add(filter.name(), pattern));
        }
        overrides.only().into_iter().for_each(|pattern| line.add("only", pattern));
        for (option, step) in
            [("own-code", Narrowing::OwnCode), ("fold-recursion", Narrowing::FoldRecursion)]
        {
            if overrides.steps.contains(&step) {
                line.take(option);
                line.flag(option, true);
            }
        }
    }

    fn add_time(&self, line: &mut CommandLine) {
        if let Some((clock, moments)) = self.view.clock.zip(self.browser.overrides.time()) {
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
        let is_kept = containing(text);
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
