use hists_core::model::StackId;

use super::super::marks::Waker;
use super::*;

const CLOCK: Clock = Clock {
    most_per_sample: 100,
    most_kept: 100,
    longest_unsampled: Some(10),
    interrupts_switches: false,
};
const CYCLES: Clock = Clock {
    most_per_sample: u64::MAX,
    most_kept: u64::MAX,
    longest_unsampled: None,
    interrupts_switches: true,
};
const FORK: MarkKind = MarkKind::Fork { parent: Task { pid: 1, tid: 1 } };
const IN: MarkKind = MarkKind::SwitchIn;
const OUT: MarkKind = MarkKind::SwitchOut { preempted: false };
const PREEMPTED: MarkKind = MarkKind::SwitchOut { preempted: true };

fn site(stack: u32) -> SampleSite {
    SampleSite { stack: StackId(stack), ..SampleSite::default() }
}

fn sample(stack: u32) -> MarkKind {
    MarkKind::Running { site: site(stack), nanoseconds: 10 }
}

fn switch(own: i32, stack: u32, state: State, next: i32) -> MarkKind {
    MarkKind::Switch {
        site: site(stack),
        own: KernelTid(own),
        state: Some(state),
        next: KernelTid(next),
    }
}

fn wake(target: i32) -> MarkKind {
    MarkKind::Wake { target: KernelTid(target), waker: Some(Waker::HardInterrupt) }
}

fn play(wall: &mut Wall, marks: &[(u64, i32, MarkKind)], ending: Ending) -> Vec<Interval> {
    let mut out = Vec::new();
    for &(time, tid, what) in marks {
        wall.step(&Mark { time, task: Task { pid: 1, tid }, cpu: 0, what }, &mut out);
    }
    wall.conclude(ending, &mut out);
    out
}

/// Each as `TID STATE LENGTH`, with `@STACK` and `woken` where it has them.
fn described(intervals: &[Interval]) -> Vec<String> {
    let describe = |interval: &Interval| {
        let Activity::State(state, waker) = interval.activity else { panic!("{interval:?}") };
        let stack = interval.site.map(|site| format!(" @{}", site.stack.0)).unwrap_or_default();
        let woken = if waker.is_some() { " woken" } else { "" };
        format!("{} {} {}{stack}{woken}", interval.task.tid, state.name(), interval.length)
    };
    intervals.iter().map(describe).collect()
}

#[track_caller]
fn assert_life(
    timing: Timing,
    marks: &[(u64, i32, MarkKind)],
    expected: &[&str],
    unaccounted: u128,
) {
    let mut wall = Wall::new(timing, CLOCK);
    assert_eq!(described(&play(&mut wall, marks, Ending::End)), expected);
    assert_eq!(wall.ledger().unaccounted, unaccounted);
}

#[test]
fn a_sample_takes_the_running_time_since_the_last() {
    let marks = [
        (100, 1, IN),
        (107, 1, sample(5)),
        (110, 1, PREEMPTED),
        (150, 1, IN),
        (156, 1, sample(6)),
        (158, 1, MarkKind::Exit),
    ];
    let life = ["1 running 7 @5", "1 runnable 40", "1 running 9 @6", "1 running 2"];
    assert_life(Timing::SwitchRecords, &marks, &life, 0);
}

#[test]
fn running_time_beyond_the_reach_of_samples_gets_no_stack() {
    let marks = [(100, 1, IN), (1100, 1, sample(5)), (1100, 1, MarkKind::Exit)];
    let life = ["1 running 100 @5", "1 running 800", "1 running 100"];
    assert_life(Timing::SwitchRecords, &marks, &life, 0);
}

#[test]
fn both_kinds_of_switch_make_one_wait_which_a_wake_up_splits() {
    let marks = [
        (100, 1, switch(1, 7, State::Blocked, 2)),
        (101, 1, OUT),
        (400, 2, wake(1)),
        (430, 2, switch(2, 8, State::Sleeping, 1)),
        (431, 1, IN),
    ];
    let life = ["1 blocked 299 @7 woken", "1 runnable 31 @7", "1 running 1", "2 running 1"];
    assert_life(Timing::SwitchRecords, &marks, &life, 0);
}

#[test]
fn a_sample_with_the_time_of_its_switch_may_follow_it() {
    let marks = [(100, 1, OUT), (100, 1, switch(1, 7, State::Blocked, 0)), (150, 1, IN)];
    assert_life(Timing::SwitchRecords, &marks, &["1 blocked 50 @7"], 0);
}

#[test]
fn samples_of_all_switches_need_no_records() {
    let marks = [
        (100, 1, switch(1, 7, State::Sleeping, 0)),
        (200, 0, switch(0, 9, State::Runnable, 1)),
        (205, 1, switch(1, 8, State::Runnable, 2)),
        (300, 2, switch(2, 9, State::Sleeping, 1)),
    ];
    let life = ["1 sleeping 100 @7", "1 runnable 95 @8", "1 running 5", "2 running 95"];
    assert_life(Timing::SwitchSamples, &marks, &life, 0);
}

#[test]
fn an_unrecorded_arrival_is_at_most_one_period_before_the_next_mark() {
    let marks = [
        (100, 1, switch(1, 7, State::Sleeping, 99)),
        (500, 1, sample(5)),
        (500, 1, switch(1, 8, State::Sleeping, 99)),
        (900, 1, MarkKind::Exit),
    ];
    let life = ["1 sleeping 390 @7", "1 running 10 @5", "1 sleeping 390 @8"];
    assert_life(Timing::SwitchSamples, &marks, &life, 10);
}

#[test]
fn records_that_do_not_fit_leave_their_time_unaccounted() {
    let no_arrival = [(100, 1, switch(1, 7, State::Sleeping, 0)), (100, 1, OUT), (600, 1, OUT)];
    assert_life(Timing::SwitchRecords, &no_arrival, &[], 500);
    assert_life(Timing::SwitchRecords, &[(100, 1, IN), (400, 1, IN)], &[], 300);
}

#[test]
fn a_hardware_counter_may_sample_within_a_switch() {
    const MS: u64 = 1_000_000;
    let life = |marks: &[_]| {
        let mut wall = Wall::new(Timing::SwitchRecords, CYCLES);
        (described(&play(&mut wall, marks, Ending::End)), wall.ledger().unaccounted)
    };
    let within =
        [(MS, 1, OUT), (MS + 9, 1, sample(5)), (3 * MS - 9, 1, sample(5)), (3 * MS, 1, IN)];
    assert_eq!(life(&within), (vec!["1 sleeping 2000000".into()], 0));
    let no_arrival = [(MS, 1, OUT), (3 * MS, 1, sample(5)), (4 * MS, 1, sample(6))];
    assert_eq!(life(&no_arrival), (vec!["1 running 1000000 @6".into()], 2_000_000));
}

#[test]
fn a_wait_is_believed_only_up_to_a_loss() {
    let marks = [
        (100, 1, OUT),
        (130, 2, IN),
        (130, 2, MarkKind::Exit),
        (500, 0, MarkKind::Lost),
        (600, 1, IN),
    ];
    assert_life(Timing::SwitchRecords, &marks, &["1 sleeping 30"], 470);
}

#[test]
fn lives_begin_at_a_fork_and_end_at_an_exit_or_with_the_recording() {
    let marks = [
        (100, 1, OUT),
        (110, 2, FORK),
        (110, 3, FORK),
        (130, 2, IN),
        (135, 2, MarkKind::Exit),
        (136, 2, OUT),
        (200, 2, FORK),
        (250, 2, IN),
    ];
    let life = ["2 runnable 20", "2 running 5", "2 runnable 50", "1 sleeping 150"];
    assert_life(Timing::SwitchRecords, &marks, &life, 0);
}

#[test]
fn a_thread_that_execs_goes_on_under_its_leaders_id() {
    let marks = [
        (100, 2, IN),
        (110, 1, MarkKind::Exit),
        (120, 1, MarkKind::Exec),
        (150, 1, MarkKind::Exit),
    ];
    assert_life(Timing::SwitchRecords, &marks, &["2 running 20", "1 running 30"], 0);
}

#[test]
fn a_wake_up_can_overtake_the_switch() {
    let marks = [(90, 0, OUT), (100, 1, IN), (100, 2, wake(1)), (100, 1, OUT), (180, 1, IN)];
    assert_life(Timing::SwitchRecords, &marks, &["1 runnable 80"], 0);
    // Among some threads alone, the wake-up that counts may be one that was not recorded.
    assert_life(Timing::SwitchRecords, &marks[1..], &["1 sleeping 80"], 0);
}

#[test]
fn payloads_have_the_ids_from_outside_a_namespace() {
    let marks = [
        (100, 1, switch(4001, 7, State::Sleeping, 0)),
        (100, 1, OUT),
        (150, 2, wake(1)),
        (200, 2, wake(4001)),
    ];
    assert_life(Timing::SwitchRecords, &marks, &["1 sleeping 100 @7 woken"], 0);
}

#[test]
fn threads_that_were_waiting_from_the_start_are_counted() {
    let found = |tid| (0, tid, MarkKind::Found);
    let mut wall = Wall::new(Timing::SwitchRecords, CLOCK);
    play(&mut wall, &[found(1), found(2), found(3), (100, 1, IN), (400, 2, IN)], Ending::End);
    assert_eq!((wall.ledger().late_threads, wall.ledger().idle_threads), ((1, 300), 1));
}

#[test]
fn each_tick_has_its_part_of_a_wait() {
    let mut wall = Wall::new(Timing::SwitchRecords, CLOCK);
    let first = play(&mut wall, &[(100, 1, OUT), (300, 0, IN)], Ending::Tick);
    let last = play(&mut wall, &[(350, 1, IN)], Ending::End);
    let parts: Vec<_> = first.iter().chain(&last).map(|it| (it.length, it.extent)).collect();
    assert_eq!(parts, [(200, Extent::Part), (50, Extent::Timed(250))]);
}

#[test]
fn any_marks_at_all_add_up_to_the_life() {
    let kinds = [
        IN,
        OUT,
        PREEMPTED,
        sample(1),
        switch(1, 2, State::Blocked, 1),
        wake(1),
        MarkKind::Lost,
        MarkKind::TotalsBegin,
        total(2, State::Sleeping, 90, false),
        total(0, State::Runnable, 9, true),
    ];
    let mut seed = 1_u64;
    for round in 0..400 {
        let mut marks = vec![(1000, 1, IN)];
        for _ in 0..40 {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let time = marks[marks.len() - 1].0 + (seed >> 40) % [300, 600_000][round / 2 % 2];
            marks.push((time, 1, kinds[(seed >> 33) as usize % kinds.len()]));
        }
        let timing = [Timing::SwitchRecords, Timing::SwitchSamples][round % 2];
        let mut wall = Wall::new(timing, [CLOCK, CYCLES][round / 2 % 2]);
        let mut intervals = play(&mut wall, &marks[..20], Ending::Tick);
        intervals.extend(play(&mut wall, &marks[20..], Ending::End));
        let sum: u128 = intervals.iter().map(|interval| u128::from(interval.length)).sum();
        let life = u128::from(marks[40].0 - 1000);
        assert_eq!((sum + wall.ledger().unaccounted, sum), (life, wall.ledger().accounted));
    }
}

fn total(stack: u32, state: State, nanoseconds: u64, is_last: bool) -> MarkKind {
    let (site, count, longest) = (site(stack), 3, 20);
    MarkKind::Total { site, has_site: stack != 0, state, nanoseconds, count, longest, is_last }
}

#[test]
fn totals_take_their_time_from_what_seemed_to_be_running() {
    let marks = [
        (1000, 1, IN),
        (1010, 1, MarkKind::TotalsBegin),
        (1200, 1, sample(1)),
        (1300, 1, OUT),
        (1400, 1, IN),
        (1450, 1, sample(2)),
        (1499, 1, MarkKind::WakerOfTotal(Waker::HardInterrupt)),
        (1499, 1, total(3, State::Sleeping, 300, false)),
        (1500, 1, total(0, State::Runnable, 40, true)),
    ];
    let expected = [
        "1 sleeping 100",
        "1 sleeping 300 @3 woken",
        "1 runnable 40",
        "1 running 30 @1",
        "1 running 30 @2",
    ];
    assert_life(Timing::SwitchRecords, &marks, &expected, 0);
    assert_life(Timing::SwitchRecords, &marks[..3], &[], 200);
}
