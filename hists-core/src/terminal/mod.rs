//! What the two full-screen views share: a terminal that is always given back, and a few widgets.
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
