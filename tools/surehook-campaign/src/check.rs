//! Compares what the sender was told with what took effect at the receiver.
//!
//! It uses nothing of Surehook's: no code, no table, no sequence number.

use std::collections::{HashMap, HashSet};
use std::fmt;

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// Every event that was tried. Those of one key are in the order of their transactions.
    pub sent: Vec<Sent>,
    /// The ids in the sender's own table, which settle the transactions that got no answer.
    pub orders: HashSet<String>,
    /// The rows of the receiver's own table, in the order of their writing.
    pub effects: Vec<Effect>,
}

#[derive(Clone, Debug)]
pub struct Sent {
    pub id: String,
    pub key: Option<String>,
    pub body: String,
    pub answer: Answer,
    /// It was published before an upgrade had ended, and so perhaps before the poller existed.
    pub is_early: bool,
}

/// What the sender learned of its transaction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Committed,
    RolledBack,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Effect {
    pub id: String,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub id: String,
    pub harm: Harm,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Harm {
    Lost,
    Repeated,
    /// This later event of its key took effect first.
    OvertakenBy(String),
    Altered,
    Uncommitted,
}

impl Evidence {
    pub fn committed(&self) -> impl Iterator<Item = &Sent> {
        self.sent.iter().filter(|event| match event.answer {
            Answer::Committed => true,
            Answer::RolledBack => false,
            Answer::Unknown => self.orders.contains(&event.id),
        })
    }

    pub fn violations(&self) -> Vec<Violation> {
        let owed: Vec<_> = self.committed().collect();
        let positions: HashMap<_, _> = owed.iter().map(|event| &event.id).zip(0..).collect();
        let (mut done, mut furthest) = (HashSet::new(), HashMap::new());
        let mut found = Vec::new();
        let mut note = |id: &str, harm| found.push(Violation { id: id.into(), harm });

        for Effect { id, body } in &self.effects {
            let Some(&position) = positions.get(id) else {
                note(id, Harm::Uncommitted);
                continue;
            };
            if !done.insert(id) {
                note(id, Harm::Repeated);
                continue;
            }
            let event: &Sent = owed[position];
            if *body != event.body {
                note(id, Harm::Altered);
            }
            if let Some(key) = &event.key {
                match furthest.entry(key).or_insert(position) {
                    later if *later > position => {
                        note(id, Harm::OvertakenBy(owed[*later].id.clone()))
                    }
                    earlier => *earlier = position,
                }
            }
        }
        for event in owed.iter().filter(|event| !done.contains(&event.id)) {
            note(&event.id, Harm::Lost);
        }
        found
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = &self.id;
        match &self.harm {
            Harm::Lost => write!(f, "{id} was committed, and took no effect"),
            Harm::Repeated => write!(f, "{id} took effect again"),
            Harm::OvertakenBy(later) => write!(f, "{id} took effect after {later}"),
            Harm::Altered => write!(f, "{id} arrived with other bytes"),
            Harm::Uncommitted => write!(f, "{id} took effect, and was never committed"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An id's first letter is its key, and `-` is none.
    fn check(sent: &[(&str, Answer)], orders: &[&str], effects: &[&str]) -> Vec<String> {
        let sent = sent.iter().map(|&(id, answer)| {
            let key = Some(id[..1].to_owned()).filter(|key| key != "-");
            Sent { id: id.into(), key, body: String::new(), answer, is_early: false }
        });
        let effects = effects.iter().map(|&id| Effect { id: id.into(), body: String::new() });
        let orders = orders.iter().map(ToString::to_string).collect();
        let evidence = Evidence { sent: sent.collect(), orders, effects: effects.collect() };
        evidence.violations().iter().map(ToString::to_string).collect()
    }

    #[test]
    fn order_binds_only_events_of_one_key() {
        let sent = ["a1", "b1", "a2", "-1", "-2"].map(|id| (id, Answer::Committed));
        assert_eq!(check(&sent, &[], &["-2", "b1", "a1", "-1", "a2"]), [""; 0]);
        assert_eq!(check(&sent, &[], &["a2", "b1", "a1", "-1", "-2"]), ["a1 took effect after a2"]);
    }

    #[test]
    fn an_unanswered_transaction_is_owed_an_effect_exactly_if_its_order_is_there() {
        let sent = [("a1", Answer::Unknown), ("a2", Answer::Unknown)];
        assert_eq!(check(&sent, &["a1"], &["a1"]), [""; 0]);
        assert_eq!(
            check(&sent, &["a1"], &["a2"]),
            ["a2 took effect, and was never committed", "a1 was committed, and took no effect"]
        );
    }

    #[test]
    fn an_acknowledged_event_is_owed_even_if_the_senders_database_forgot_it() {
        let found = check(&[("a1", Answer::Committed)], &[], &[]);
        assert_eq!(found, ["a1 was committed, and took no effect"]);
    }
}
