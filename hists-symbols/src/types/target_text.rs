//! What an instruction touches, in the words of perf's key `typeoff`.

use std::fmt;

use super::access::Target;

impl Target {
    /// The name of the type, or else what stands for it, such as `(unknown)`.
    pub fn type_name(&self) -> &str {
        match self {
            Self::Data(data) => &data.ty.name,
            Self::Stack => "(stack operation)",
            Self::Canary => "(stack canary)",
            Self::Nothing | Self::Unknown(_) => "(unknown)",
        }
    }
}

/// Such as `struct order +0x48 (sums.credit)`.
impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.type_name())?;
        let Self::Data(data) = self else { return Ok(()) };
        match data.offset {
            0 => out.write_str(" +0")?,
            offset => write!(out, " +{offset:#x}")?,
        }
        let field = data.field();
        write!(out, " ({})", if field.is_empty() { "no field" } else { &field })
    }
}
