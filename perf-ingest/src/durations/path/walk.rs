//! Walks back through the threads' lives, and cuts the elapsed time into steps.

use std::ops::Range;

use super::history::{History, LifeId, Wait};

/// A time in which the path stays in one thread.
pub struct Step {
    pub life: LifeId,
    pub time: Range<u64>,
}

/// Both lists have the latest time first.
#[derive(Default)]
pub struct Route {
    pub steps: Vec<Step>,
    /// The times that would be spent elsewhere if a guess about the end of a sleep were wrong.
    pub guessed: Vec<Range<u64>>,
}

impl Route {
    fn add_guess(&mut self, time: Range<u64>) {
        match self.guessed.last_mut() {
            Some(later) if later.start <= time.end => later.start = later.start.min(time.start),
            _ => self.guessed.push(time),
        }
    }

    /// Goes back through `waits`, within `time`, to the last one that another thread ended. Returns
    /// that thread, when it did so, and when the wait began. Each wait is looked at only once, so
    /// even records that contradict each other cannot lead the walk in a circle.
    fn hand_over(&mut self, waits: &mut &[Wait], time: Range<u64>) -> Option<(LifeId, u64, u64)> {
        while let Some((wait, earlier)) = waits.split_last().filter(|it| it.0.time.end > time.start)
        {
            *waits = earlier;
            if wait.time.start >= time.end {
                continue;
            }
            if wait.is_guess {
                self.add_guess(wait.time.start.max(time.start)..wait.time.end.min(time.end));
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
    // While the walk is outside the command: the thread that it left, and when that began to wait.
    let mut way_back: Option<(LifeId, u64)> = None;
    while now > time.start {
        let life = history.life(id);
        let floor = way_back.map_or(0, |(_, began)| began).clamp(time.start, now);
        let next = match (route.hand_over(&mut unvisited[id as usize], floor..now), life.parent) {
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
