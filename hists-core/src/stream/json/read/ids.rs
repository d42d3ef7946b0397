//! The `frame` and `stack` lines of `--json=ids`, and the ids by which later lines refer to them.

use super::builder::Builder;
use super::object::{ParsedObject, Raw};
use crate::model::{LocationId, StackId, StackNode};
use crate::{Error, Result, limits};

impl Builder<'_> {
    pub fn add_frame(&mut self, mut fields: ParsedObject) -> Result<()> {
        let id = fields.required("id", Raw::whole)?;
        let location = self.frame_of_fields(fields)?;
        self.state.frame_ids.insert(id, location)?;
        limits::LOCATIONS.check(self.state.frame_ids.len())
    }

    pub fn add_stack(&mut self, mut fields: ParsedObject) -> Result<()> {
        let id = fields.required("id", Raw::whole)?;
        let location = fields.required("frame", |raw| self.frame(raw))?;
        let caller = fields.or_default("caller", |raw| self.stack_by_id(raw))?;
        fields.take_where(|_, _| {
            Err::<Option<()>, _>(Error::failed("a stack takes no column; add it to frames or rows"))
        })?;
        self.add_node(id, StackNode { caller, location })
    }

    /// Adds `line` if it is a valid stack line that is spelled as the stages write it, and returns
    /// whether it was. Most lines of a stream are, and this is several times as fast as parsing.
    pub fn add_stack_as_written(&mut self, line: &[u8]) -> Result<bool> {
        let read = |mut rest: &[u8]| {
            let id = number_after(br#"{"type":"stack","id":"#, &mut rest)?;
            let location = self.state.frame_ids.get(number_after(br#","frame":"#, &mut rest)?)?;
            let caller = self.state.stack_ids.get(number_after(br#","caller":"#, &mut rest)?)?;
            (rest == b"}\n").then_some((id, StackNode { caller, location }))
        };
        read(line).map_or(Ok(false), |(id, node)| self.add_node(id, node).map(|()| true))
    }

    fn add_node(&mut self, id: u64, node: StackNode) -> Result<()> {
        self.state.stack_ids.insert(id, self.profile.tables.stacks.push(node))?;
        limits::check_tables(&self.profile.tables)
    }

    /// Whether a frame or a stack is given by its id. Databases put numbers in quotes, so a stream
    /// that has `frame` lines cannot name a function by digits alone.
    pub fn is_id(&self, raw: Raw) -> bool {
        raw.is_number()
            || self.state.frame_ids.len() > 0 && raw.is_text() && raw.whole::<u64>().is_ok()
    }

    pub fn frame_by_id(&self, raw: Raw) -> Result<LocationId> {
        self.state.frame_ids.get(raw.whole()?).ok_or_else(|| {
            raw.is_not(
                "the id of an earlier `frame` line; to drop frames, use perf-collapse --hide",
            )
        })
    }

    pub fn stack_by_id(&self, raw: Raw) -> Result<StackId> {
        let known = self.state.stack_ids.get(raw.whole()?);
        known.ok_or_else(|| raw.is_not("the id of an earlier `stack` line"))
    }
}

/// Takes `prefix` and the decimal number after it from the start of `rest`.
fn number_after(prefix: &[u8], rest: &mut &[u8]) -> Option<u64> {
    let text = rest.strip_prefix(prefix)?;
    let digits;
    (digits, *rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let fits = (1..=u64::MAX.ilog10() as usize).contains(&digits.len()) && digits[0] != b'0';
    fits.then(|| digits.iter().fold(0, |number, digit| number * 10 + u64::from(digit - b'0')))
}
