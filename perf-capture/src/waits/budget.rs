//! The limits on how much of the waits is kept one by one.

const SECOND: u64 = 1_000_000_000;

/// A token bucket. It allows a burst of two seconds' worth, and then a steady rate.
pub struct Allowance {
    /// `None` if there is no limit.
    per_second: Option<u64>,
    left: f64,
    refilled: u64,
}

impl Allowance {
    pub fn new(per_second: Option<u64>, now: u64) -> Self {
        Self { per_second, left: 2.0 * per_second.unwrap_or(0) as f64, refilled: now }
    }

    pub fn refill(&mut self, now: u64) {
        let rate = self.per_second.unwrap_or(0) as f64;
        let seconds = now.saturating_sub(self.refilled) as f64 / SECOND as f64;
        // The debt is limited, so that a storm is forgotten soon after its end.
        self.left = (self.left.max(-rate / 4.0) + rate * seconds).min(2.0 * rate);
        self.refilled = now;
    }

    pub fn has_room(&self) -> bool {
        self.per_second.is_none() || self.left > 0.0
    }

    /// Takes a token, and returns whether there was one. A refused request still counts, so the
    /// bucket stays empty for as long as the demand is above the rate.
    pub fn ask(&mut self) -> bool {
        let had_room = self.has_room();
        self.left -= 1.0;
        had_room
    }

    /// As [`Self::ask`], but a refusal does not count.
    pub fn take(&mut self) -> bool {
        self.has_room() && self.ask()
    }
}

/// The length from which a wait counts as long, and is kept whatever the short ones do.
///
/// It is as low as the budget allows. A thousand threads that each sleep for 10 ms at a time would
/// exceed any budget, so it then rises to 17 ms, and still keeps the one wait of half a second.
pub struct LongWaits {
    per_second: u64,
    /// The number of recent waits, by the power of two of their length.
    recent: [u64; 64],
    aged: u64,
    threshold: u64,
}

impl LongWaits {
    /// The threshold's range, as powers of two of nanoseconds: from 4 ms to a second.
    const LOWEST: usize = 22;
    const HIGHEST: usize = 30;

    pub fn new(per_second: u64, now: u64) -> Self {
        Self { per_second, recent: [0; 64], aged: now, threshold: 1 << Self::LOWEST }
    }

    pub fn threshold(&self) -> u64 {
        self.threshold
    }

    pub fn note(&mut self, length: u64) {
        self.recent[length.max(1).ilog2() as usize] += 1;
    }

    pub fn adapt(&mut self, now: u64) {
        // The counts lose an eighth eight times a second, so they cover about the last second.
        if now >= self.aged + SECOND / 8 {
            self.recent.iter_mut().for_each(|count| *count -= count.div_ceil(8));
            self.aged = now;
        }
        let fits = |&power: &usize| self.recent[power..].iter().sum::<u64>() <= self.per_second;
        self.threshold = 1 << (Self::LOWEST..Self::HIGHEST).find(fits).unwrap_or(Self::HIGHEST);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_storm_gets_no_room_until_soon_after_its_end() {
        let mut allowance = Allowance::new(Some(100), 0);
        let mut granted = 0;
        for tick in 1..=1000 {
            granted += (0..10).filter(|_| allowance.ask()).count();
            allowance.refill(tick * SECOND / 100);
        }
        assert!((200..250).contains(&granted), "{granted}");
        allowance.refill(10 * SECOND + SECOND / 3);
        assert!(allowance.has_room());
    }

    #[test]
    fn the_threshold_rises_above_a_crowd_and_falls_again() {
        let mut long = LongWaits::new(1000, 0);
        (0..5000).for_each(|_| long.note(10_000_000));
        long.adapt(1);
        assert_eq!(long.threshold(), 1 << 24);
        (1..=16).for_each(|step| long.adapt(step * SECOND / 8));
        assert_eq!(long.threshold(), 1 << 22);
    }
}
