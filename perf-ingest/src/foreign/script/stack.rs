//! The frames of one sample, from their lines to locations.

use std::ops::Range;

use hists_core::model::{Level, LocationId, ObjectId};
use rustc_hash::FxHashMap;

use super::deferred::cookie_of_frame;
use super::frame::FrameText;
use crate::foreign::builder::{Builder, Frame};
use crate::foreign::object_names::is_of_kernel;
use crate::machine::{GENERATED, module_name};

const KERNEL_ADDRESSES: Range<u64> = 0xff00_0000_0000_0000..0xffff_ffff_ff60_0000;

/// An object, and the level at which its code runs.
type ObjectAndLevel = (ObjectId, Level);

#[derive(Clone, Copy)]
struct Resolved {
    location: LocationId,
    address: u64,
    object_and_level: ObjectAndLevel,
}

#[derive(Default)]
pub struct Stack {
    /// The text of the frames, innermost first.
    text: String,
    starts: Vec<usize>,
    /// Frames by their text, but for inlined ones, which depend on the next.
    known: FxHashMap<Box<str>, Resolved>,
    known_inlined: FxHashMap<(Box<str>, LocationId), LocationId>,
    locations: Vec<LocationId>,
}

impl Stack {
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn depth(&self) -> usize {
        self.starts.len()
    }

    /// Adds a caller. `text` starts with an address.
    pub fn push(&mut self, text: &str) {
        self.starts.push(self.text.len());
        self.text.push_str(text);
    }

    pub fn add_source_line(&mut self, text: &str) {
        self.text.push('\n');
        self.text.push_str(text);
    }

    /// Removes the outermost frame if it is the cookie of a deferred chain, and returns that.
    pub fn pop_cookie(&mut self) -> Option<u64> {
        let start = *self.starts.last()?;
        let cookie = cookie_of_frame(&self.text[start..])?;
        self.starts.pop();
        self.text.truncate(start);
        Some(cookie)
    }

    /// Empties the stack, and returns its locations, innermost first.
    pub fn take(&mut self, builder: &mut Builder) -> &[LocationId] {
        self.locations.clear();
        let (mut end, mut caller) = (self.text.len(), None::<Resolved>);
        for start in self.starts.drain(..).rev() {
            let text = &self.text[start..std::mem::replace(&mut end, start)];
            if let Some(&known) = self.known.get(text) {
                self.locations.push(caller.insert(known).location);
                continue;
            }
            let Some(mut frame) = FrameText::parse(text) else { continue };
            // An inlined frame names no object: it has that of its container, at the same address.
            // perf also calls a function inlined, and omits the container, if DWARF has another
            // name for it than the symbol table.
            let container =
                caller.filter(|caller| frame.inlined && caller.address == frame.address);
            if let Some(container) = container {
                let known = self.known_inlined.entry((text.into(), container.location));
                let new = || location(builder, frame, container.object_and_level);
                self.locations.push(*known.or_insert_with(new));
                continue;
            }
            let was_inlined = std::mem::take(&mut frame.inlined);
            let object_and_level = object_and_level(builder, &frame);
            let location = location(builder, frame, object_and_level);
            let resolved =
                *caller.insert(Resolved { location, address: frame.address, object_and_level });
            self.locations.push(location);
            if !was_inlined {
                self.known.insert(text.into(), resolved);
            }
        }
        self.text.clear();
        self.locations.reverse();
        &self.locations
    }
}

/// The text does not say where a function starts in its file. A named frame's address therefore
/// counts from its function, which is alike in every process.
fn location(
    builder: &mut Builder,
    frame: FrameText,
    (object, level): ObjectAndLevel,
) -> LocationId {
    let address = match frame.function {
        "" => frame.offset_in_object.unwrap_or(frame.address),
        _ => frame.offset_in_function,
    };
    builder.location(Frame {
        function: &builder.demangled(frame.function),
        object,
        address,
        bias: frame.address.wrapping_sub(address),
        level,
        inlined: frame.inlined,
        source: frame.source,
    })
}

/// The object and the privilege level of a frame. Objects get the names that they have in perf's
/// reports.
fn object_and_level(builder: &mut Builder, frame: &FrameText) -> ObjectAndLevel {
    let path = frame.object.unwrap_or_default();
    let file = path.rsplit('/').next().unwrap_or(path);
    let jit = file.strip_prefix("perf-").and_then(|rest| rest.strip_suffix(".map"));
    let (name, level) = match jit {
        Some(pid) if builder.options.like_perf => (format!("[JIT] tid {pid}"), Level::User),
        Some(_) => (GENERATED.into(), Level::User),
        _ if path.starts_with("[guest") => (path.into(), Level::Guest),
        _ if file.starts_with("vmlinux") => ("[kernel.vmlinux]".into(), Level::Kernel),
        _ if is_of_kernel(path) => (path.into(), Level::Kernel),
        _ if file.ends_with(".ko") || file.contains(".ko.") => (module_name(path), Level::Kernel),
        _ if KERNEL_ADDRESSES.contains(&frame.address) => (file.into(), Level::Kernel),
        _ => (file.into(), Level::User),
    };
    match path {
        "" | "[unknown]" | "unknown" => (ObjectId::UNKNOWN, level),
        _ => (builder.named_object(&name, path), level),
    }
}
