//! Groups the notes of several inputs that differ only in their figures.
//!
//! Ten runs of a stripped program all say "90.5% of the samples have no name in app", each with
//! another share. That becomes one line, which has the first run's share and names the other runs.
//! A severe note never joins a mild one, so a small share cannot stand for a large one.

use crate::model::{Id, Note, Table, typed_ids};

/// A line names at most this many further inputs.
const MOST_NAMED: usize = 3;

typed_ids! {
    TopicId;
}

/// A note without its figures.
#[derive(PartialEq, Eq, Hash)]
struct Topic {
    words: Vec<String>,
    severe: bool,
}

/// The first note of a topic, and the inputs that have the topic.
struct Group {
    text: String,
    inputs: Vec<String>,
}

#[derive(Default)]
pub(super) struct AlikeNotes {
    topics: Table<TopicId, Topic>,
    groups: Vec<Group>,
}

impl AlikeNotes {
    pub fn add(&mut self, input: &str, note: &Note) {
        let is_figure = |word: &str| word.trim_start_matches('(').starts_with(char::is_numeric);
        let words = note.text.split(' ').filter(|word| !is_figure(word)).map(String::from);
        let topic = self.topics.intern(Topic { words: words.collect(), severe: note.severe });
        match self.groups.get_mut(topic.index()) {
            Some(group) if group.inputs.last().is_some_and(|last| last == input) => {}
            Some(group) => group.inputs.push(input.into()),
            None => self.groups.push(Group { text: note.text.clone(), inputs: vec![input.into()] }),
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.groups.iter().map(|Group { text, inputs }| {
            let (first, others) = (&inputs[0], &inputs[1..]);
            let named = others[..others.len().min(MOST_NAMED)].join(", ");
            match others.len().checked_sub(MOST_NAMED) {
                _ if others.is_empty() => format!("{first}: {text}"),
                Some(more @ 1..) => format!(
                    "{first}: {text} (likewise in {named} and {more} more, which --header lists)"
                ),
                _ => format!("{first}: {text} (likewise in {named})"),
            }
        })
    }
}
