//! One line that shows long work, while standard error is a terminal.
//!
//! It is global because the terminal is: in one process the stages take the line from each other,
//! and a warning has to move it out of its way.

use std::io::{self, IsTerminal};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends sooner shows nothing.
const DELAY: Duration = Duration::from_millis(700);
const BAR_TEMPLATE: &str = "{prefix}: {msg} [{wide_bar}] {percent:>3}% {eta:>3}";
const SPINNER_TEMPLATE: &str = "{prefix}: {msg} {spinner} {elapsed}";

#[derive(Default)]
struct Line {
    /// When the first work was announced.
    start: Option<Instant>,
    activity: Option<String>,
    /// How much is done of how much, if that is known.
    share: Option<(u64, u64)>,
    bar: Option<ProgressBar>,
    is_disabled: bool,
}

/// Nothing, if there is no terminal to draw on.
fn line() -> Option<MutexGuard<'static, Line>> {
    static LINE: LazyLock<Option<Mutex<Line>>> =
        LazyLock::new(|| io::stderr().is_terminal().then(Mutex::default));
    Some(LINE.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Says what is being done, and if it is known, how much of how much.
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

/// Runs `write` with the line out of the way.
pub(super) fn suspend(write: impl FnOnce()) {
    match line().and_then(|line| line.bar.clone()) {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

impl Line {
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
