//! What a thread holds back while some of its waits are recorded only as totals.
//!
//! When a thread switches very often, `perf-capture` leaves its short waits out, and tells their
//! sums afterwards. Until then the thread seems to run all the time. Its samples cannot take their
//! running time yet, so they are kept, and share what is left once the sums have been taken away.

use super::TrackedThread;
use crate::durations::interval::{Activity, Extent, State};
use crate::durations::marks::{SampleSite, Waker};
use crate::durations::wall::account::Account;
use crate::durations::wall::phase::{HeldSample, Phase};

impl TrackedThread {
    pub fn open_totals(&mut self, account: &mut Account) {
        self.run(account);
        self.emit_unsampled(account.clock.most_kept, account);
        self.totals.get_or_insert_default();
    }

    pub fn expect_waker(&mut self, waker: Waker) {
        self.totals.iter_mut().for_each(|totals| totals.waker = Some(waker));
    }

    /// Turns some of the time in which the thread seemed to run into `count` waits.
    pub fn take_total(
        &mut self,
        (state, site): (State, Option<SampleSite>),
        nanoseconds: u64,
        (count, longest): (u32, u32),
        account: &mut Account,
    ) {
        if self.phase == Phase::Running {
            self.run(account);
        }
        let Some(totals) = &mut self.totals else { return };
        // After a loss of records, some of the total's time may be unaccounted for already.
        let (length, activity) =
            (nanoseconds.min(self.unsampled), Activity::State(state, totals.waker.take()));
        self.unsampled -= length;
        let (waits, time) = account.ledger.added_up;
        account.ledger.added_up = (waits + u64::from(count), time + u128::from(length));
        self.emit(
            (self.ran_until, length),
            site,
            activity,
            Extent::Total { count, longest },
            account,
        );
    }

    /// Shares the running time that is left among the samples that were held back.
    pub fn close_totals(&mut self, account: &mut Account) {
        let Some(totals) = self.totals.take() else { return };
        let running = Activity::State(State::Running, None);
        for (sharers, HeldSample { time, site }) in
            (1..=totals.samples.len() as u64).rev().zip(totals.samples)
        {
            let length = (self.unsampled / sharers).min(account.clock.most_per_sample);
            self.unsampled -= length;
            self.emit((time, length), Some(site), running, Extent::Untimed, account);
        }
        self.emit_unsampled(account.clock.most_kept, account);
    }
}
