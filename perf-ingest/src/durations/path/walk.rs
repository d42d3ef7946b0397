//! Walks back through the threads' lives, and cuts the elapsed time into steps.

use std::ops::Range;

use super::history::{Basis, History, Life, LifeId, Wait};

/// A time in which the path stays in one thread.
pub struct Step {
    pub life: LifeId,
    pub time: Range<u64>,
}

/// Times that do not overlap, the latest first.
#[derive(Default)]
pub struct Times(Vec<Range<u64>>);

impl Times {
    /// Adds a time that ends no later than those before it.
    fn add(&mut self, time: Range<u64>) {
        match self.0.last_mut() {
            Some(later) if later.start <= time.end => later.start = later.start.min(time.start),
            _ => self.0.push(time),
        }
    }

    /// How much of `time` is among these. Times before it are forgotten.
    pub fn overlap(&mut self, time: Range<u64>) -> u64 {
        while self.0.pop_if(|it| it.end <= time.start).is_some() {}
        let overlapping = self.0.iter().rev().take_while(|it| it.start < time.end);
        overlapping.map(|it| it.end.min(time.end).saturating_sub(it.start.max(time.start))).sum()
    }
}

#[derive(Default)]
pub struct Route {
    /// The latest step is first.
    pub steps: Vec<Step>,
    /// The times that would be spent elsewhere if a guess about the end of a sleep were wrong.
    pub guessed: Times,
    /// The windows within which the path passes to a waker, at some time that is not known.
    pub added_up: Times,
}

impl Route {
    /// Goes back through `waits`, within `time`, to the last one that another thread ended. Returns
    /// that thread, when it did so, and when the wait began. Each wait is looked at only once, so
    /// even records that contradict each other cannot lead the walk in a circle.
    fn hand_over(
        &mut self,
        life: &Life,
        waits: &mut &[Wait],
        time: Range<u64>,
    ) -> Option<(LifeId, u64, u64)> {
        while let Some((wait, earlier)) = waits.split_last().filter(|it| it.0.time.end > time.start)
        {
            *waits = earlier;
            if wait.time.start >= time.end {
                continue;
            }
            let since = |start: u64| start.max(time.start)..wait.time.end.min(time.end);
            match wait.basis {
                Basis::Records => {}
                Basis::Guess => self.guessed.add(since(wait.time.start)),
                Basis::Totals(window) => {
                    self.added_up.add(since(life.windows[window as usize].time.start))
                }
            }
            if let Some((waker, woken)) = wait.ended_by.filter(|&(_, woken)| woken <= time.end) {
                return Some((waker, woken.max(time.start), wait.time.start));
            }
        }
        None
    }
}

/// The route that ends in the thread `last`, and covers `time`.
///
/// A recording of the whole machine has wakers that are no part of the command, such as a database
/// or the kernel's workers. What they did before the command began to wait did not delay it, so the
/// walk returns to the command there.
pub fn walk(history: &History, last: LifeId, time: Range<u64>) -> Route {
    let mut unvisited = Vec::from_iter(history.lives.iter().map(|life| life.waits.as_slice()));
    let (mut route, mut id, mut now) = (Route::default(), last, time.end);
    // While the walk is outside the command, this has the command's thread that the walk left, and
    // the time at which that thread began to wait.
    let mut way_back: Option<(LifeId, u64)> = None;
    while now > time.start {
        let life = history.life(id);
        let floor = way_back.map_or(0, |(_, began)| began).clamp(time.start, now);
        let next =
            match (route.hand_over(life, &mut unvisited[id as usize], floor..now), life.parent) {
                (Some((waker, woken, began)), _) => {
                    way_back.get_or_insert((id, began));
                    (waker, woken)
                }
                (None, Some(parent)) if life.born > floor => (parent, life.born.min(now)),
                (None, _) => match way_back {
                    Some((waiter, _)) => (waiter, life.born.clamp(floor, now)),
                    None => (id, time.start),
                },
            };
        if next.1 < now {
            route.steps.push(Step { life: id, time: next.1..now });
        }
        (id, now) = next;
        way_back.take_if(|_| history.life(id).is_of_command);
    }
    route
}
