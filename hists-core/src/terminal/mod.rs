//! What perf-render's browser and perf-annotate's view share: a full-screen terminal that is always
//! restored, and a few widgets.
//!
//! ```no_run
//! use hists_core::terminal::{Input, Screen};
//!
//! let mut screen = Screen::open()?;
//! loop {
//!     screen.draw(|frame| frame.render_widget("Press a key", frame.area()))?;
//!     if let Input::Key(_) | Input::Interrupted = screen.input(None)? {
//!         break;
//!     }
//! }
//! # Ok::<(), hists_core::Error>(())
//! ```

mod modes;
mod screen;
mod style;
mod widgets;

pub use screen::{Input, Screen};
pub use style::{heat, shorten, tint};
pub use widgets::{Cursor, Overlay, Prompt, Typed};
