//! Numbers as messages and the trust summary print them.

/// Such as `1 sample` or `2 samples`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `12.5%`. A share that would round to zero must not read as none.
pub fn percentage(percent: f64) -> String {
    if percent > 0.0 && percent < 0.05 { "under 0.1%".into() } else { format!("{percent:.1}%") }
}
