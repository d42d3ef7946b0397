//! The progress line, which shows during long work if standard error is a terminal.
//!
//! The line is global because there is only one terminal. Stages that run in one process use it in
//! turn, and a warning has to clear it before printing.

use std::io::{self, IsTerminal};
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::locks::locked;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The line appears only after this long, so that quick work shows nothing.
const DELAY: Duration = Duration::from_millis(700);
const BAR_TEMPLATE: &str = "{prefix}: {msg} [{wide_bar}] {percent:>3}% {eta:>3}";
const SPINNER_TEMPLATE: &str = "{prefix}: {msg} {spinner} {elapsed}";

#[derive(Default)]
struct ProgressLine {
    /// When the first work was announced.
    start: Option<Instant>,
    activity: Option<String>,
    /// The work done and the total, if they are known.
    share: Option<(u64, u64)>,
    bar: Option<ProgressBar>,
    is_disabled: bool,
}

/// Locks the line. Returns `None` if standard error is not a terminal.
fn line() -> Option<MutexGuard<'static, ProgressLine>> {
    static LINE: LazyLock<Option<Mutex<ProgressLine>>> =
        LazyLock::new(|| io::stderr().is_terminal().then(Mutex::default));
    Some(locked(LINE.as_ref()?))
}

/// Shows `activity`, with a bar if `share` gives the work done and the total.
pub fn show(activity: &str, share: Option<(u64, u64)>) {
    let Some(mut line) = line() else { return };
    if line.activity.as_deref() != Some(activity) || line.share.is_some() != share.is_some() {
        (line.activity, line.bar) = (Some(crate::text::printable(activity).into()), None);
    }
    line.share = share;
    line.start.get_or_insert_with(Instant::now);
    line.draw();
}

/// Draws the line again, for work that cannot say how far it is.
pub fn refresh() {
    if let Some(mut line) = line() {
        line.draw();
    }
}

/// Shows nothing from now on, as the terminal is needed for output.
pub fn disable() {
    if let Some(mut line) = line() {
        (line.is_disabled, line.bar) = (true, None);
    }
}

/// Wipes the line.
pub fn clear() {
    if let Some(mut line) = line() {
        (line.activity, line.bar) = (None, None);
    }
}

/// Hides the line while `write` prints.
pub(super) fn suspend(write: impl FnOnce()) {
    match line().and_then(|line| line.bar.clone()) {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

impl ProgressLine {
    fn draw(&mut self) {
        let is_due = self.start.is_some_and(|start| start.elapsed() >= DELAY);
        let Some(activity) = self.activity.as_ref().filter(|_| is_due && !self.is_disabled) else {
            return;
        };
        let bar = self.bar.get_or_insert_with(|| {
            let template = if self.share.is_some() { BAR_TEMPLATE } else { SPINNER_TEMPLATE };
            let style = ProgressStyle::with_template(template).expect("the template is valid");
            ProgressBar::no_length()
                .with_style(style.progress_chars("=> ").tick_chars(r"|/-\ "))
                .with_prefix(super::name::name())
                .with_message(activity.clone())
                .with_finish(ProgressFinish::AndClear)
        });
        match self.share {
            Some((done, total)) => bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            }),
            None => bar.tick(),
        }
    }
}
