//! The argument of `--where`.

use std::cmp::Ordering;
use std::str::FromStr;

#[derive(Clone)]
pub struct Condition {
    pub name: String,
    /// The orderings of a sample's value against `value` that satisfy the condition.
    pub allowed: &'static [Ordering],
    /// Not trimmed, because a name may start or end with a space.
    pub value: String,
}

impl FromStr for Condition {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        use Ordering::{Equal, Greater, Less};
        let operators: [(_, &[_]); 5] = [
            ("<=", &[Less, Equal]),
            (">=", &[Greater, Equal]),
            ("<", &[Less]),
            (">", &[Greater]),
            ("=", &[Equal]),
        ];
        let (name, rest) = text.split_at(text.find(['<', '>', '=']).unwrap_or(text.len()));
        let condition = |(operator, allowed)| {
            Some(Self {
                name: name.trim().to_owned(),
                allowed,
                value: rest.strip_prefix(operator)?.to_owned(),
            })
        };
        operators.into_iter().find_map(condition).ok_or("write it like team=web,db or 'bytes>4096'")
    }
}

impl Condition {
    /// Whether the operator is `=`, which for a key takes a list of names.
    pub fn is_equality(&self) -> bool {
        self.allowed == [Ordering::Equal]
    }
}
