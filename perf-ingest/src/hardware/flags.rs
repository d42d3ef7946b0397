//! Writes the bits of a flag word as names.

/// The kinds of abort in `PERF_SAMPLE_TRANSACTION`, from bit 0.
const TRANSACTION: [&str; 8] =
    ["EL", "TX", "SYNC", "ASYNC", "RETRY", "CON", "CAP-WRITE", "CAP-READ"];
const SYNC_OR_ASYNC: u64 = 0b1100;

/// The names of the bits that are set. The first name is that of bit 0.
pub fn names_of<'a>(bits: u64, names: &[&'a str]) -> Vec<&'a str> {
    let set = names.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0);
    set.map(|(_, &name)| name).collect()
}

/// The text of the key `transaction`: why it aborted, then the program's own code for that.
pub fn transaction(word: u64) -> String {
    let mut words = names_of(word, &TRANSACTION);
    if word != 0 && word & SYNC_OR_ASYNC == 0 {
        words.push("NEITHER");
    }
    match word >> 32 {
        0 => words.join(" "),
        code => format!("{} :{code:x}", words.join(" ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transactions_read_as_in_perf() {
        let texts = [0, 1, 0x1a, 0x40, 0x5_0000_0006].map(transaction);
        assert_eq!(texts, ["", "EL NEITHER", "TX ASYNC RETRY", "CAP-WRITE NEITHER", "TX SYNC :5"]);
    }
}
