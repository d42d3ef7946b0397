//! A progress bar for long work, when standard error is a terminal.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(700);
const TEMPLATE: &str = "perf-ingest: {msg} [{wide_bar}] {percent:>3}% {eta:>3}";

/// The bar is wiped when this is dropped.
pub struct Progress {
    /// When to show the bar, if ever.
    due: Option<Instant>,
    total: u64,
    bar: Option<ProgressBar>,
}

impl Progress {
    /// For a recording of `total` bytes. A pipe has none: its recorder has the terminal.
    pub fn new(total: u64) -> Self {
        let due = (total > 0 && io::stderr().is_terminal()).then(|| Instant::now() + PATIENCE);
        Self { due, total, bar: None }
    }

    pub fn set(&mut self, activity: &'static str, bytes: u64) {
        if self.due.is_some_and(|due| Instant::now() >= due) {
            let bar = self.bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
                (ProgressBar::new(self.total).with_style(style.progress_chars("=> ")))
                    .with_finish(ProgressFinish::AndClear)
            });
            if bar.message() != activity {
                bar.set_message(activity);
                bar.reset();
            }
            bar.set_position(bytes);
        }
    }

    pub fn finish(&mut self) {
        (self.due, self.bar) = (None, None);
    }
}
