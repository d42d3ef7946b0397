//! Embeds the page's script and style sheets.
//!
//! The sources are ES modules, so that tools can check them. A self-contained file cannot import,
//! so they are concatenated into one scope, without `import` and `export`. This replaces a bundler,
//! and is why top-level names must be unique across modules.

use std::io::{self, Write};

macro_rules! files {
    ($folder:literal: $($name:literal)*) => {
        &[$(include_str!(concat!("../../page/", $folder, "/", $name))),*]
    };
}

/// Each module comes after the modules whose values it needs while loading.
const MODULES: &[&str] = files!("src":
    "data/activity.js" "data/arrange.js" "data/branches.js" "data/change.js" "data/code.js"
    "data/codes.js" "data/command.js" "data/data_types.js" "data/depths.js" "data/entries.js"
    "data/figures.js" "data/lanes.js" "data/limits.js" "data/lines.js" "data/match_order.js"
    "data/matches.js" "data/memo.js" "data/numbers.js" "data/patterns.js" "data/profile.js"
    "data/prune.js" "data/quantiles.js" "data/ranges.js" "data/rebuild.js" "data/reshape.js"
    "data/reshaped_frames.js" "data/rows_of_bars.js" "data/search.js" "data/selection.js"
    "data/stack_keys.js" "data/stacks.js" "data/statistics.js" "data/subject.js" "data/tally.js"
    "data/time_order.js" "data/unpack.js" "data/verdicts.js" "data/wakers.js"
    "views/bar_pane.js" "views/call_tree.js" "views/chart.js" "views/chart_layout.js"
    "views/columns.js" "views/costs.js" "views/data_types.js" "views/dom.js" "views/figure_texts.js"
    "views/filter_bar.js" "views/flame.js" "views/flame_canvas.js" "views/flame_layout.js"
    "views/flame_paint.js" "views/format.js" "views/heading.js" "views/heat_map.js"
    "views/judged.js" "views/legend.js" "views/list.js" "views/listing.js" "views/names.js"
    "views/panel.js" "views/range.js" "views/recording.js" "views/source.js" "views/table.js"
    "views/timeline.js" "views/toolbar.js" "views/tracks.js" "views/waker_list.js"
    "views/workspace.js"
    "actions.js" "app.js" "keys.js" "rehearsal.js" "session.js" "state.js" "main.js"
);

const STYLES: &[&str] =
    files!("style": "theme.css" "layout.css" "lists.css" "graphs.css" "still.css");

pub fn write_style(out: &mut dyn Write) -> io::Result<()> {
    STYLES.iter().try_for_each(|style| out.write_all(style.as_bytes()))
}

pub fn write_script(out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\"use strict\";\n(() => {{")?;
    for module in MODULES {
        let mut is_import = false;
        for line in module.lines() {
            if is_import || line.starts_with("import ") {
                is_import = !line.ends_with(';');
            } else {
                writeln!(out, "{}", line.strip_prefix("export ").unwrap_or(line))?;
            }
        }
    }
    writeln!(out, "}})();")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn nothing_in_the_program_ends_its_element() {
        for text in MODULES.iter().chain(STYLES) {
            assert!(["]]>", "</script", "</style", "<!--"].iter().all(|end| !text.contains(end)));
        }
    }

    #[test]
    fn every_module_is_in_the_program() {
        for folder in ["src", "src/data", "src/views"] {
            let folder = format!("{}/page/{folder}", env!("CARGO_MANIFEST_DIR"));
            for path in fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()) {
                if path.extension().is_some_and(|ending| ending == "js") {
                    let text = fs::read_to_string(&path).unwrap();
                    assert!(MODULES.contains(&text.as_str()), "{}", path.display());
                }
            }
        }
    }

    #[test]
    fn no_two_modules_declare_one_name() {
        let declared = |line: &'static str| {
            let line = line.trim_start_matches("export ").trim_start_matches("async ");
            let (word, rest) = line.split_once(' ')?;
            let name = rest.split([' ', '(']).next();
            name.filter(|_| ["class", "const", "function", "let"].contains(&word))
        };
        let mut names: Vec<&str> =
            MODULES.iter().flat_map(|module| module.lines()).filter_map(declared).collect();
        names.sort_unstable();
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
    }
}
