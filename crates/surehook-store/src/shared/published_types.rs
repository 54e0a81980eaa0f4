//! The event types that this node has seen each owner publish, until they are saved.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Mutex;

use surehook_types::id::AppId;
use surehook_types::message::Message;
use surehook_types::name::EventTypeName;

/// Beyond this many, all that were noted are forgotten, and each is saved again when it next comes.
const MAX_NOTED: usize = 100_000;

/// While this many wait to be saved, another is noted only when it comes again.
const MAX_UNSAVED: usize = 10_000;

pub(crate) type Published = (AppId, EventTypeName);

#[derive(Default)]
pub(crate) struct NotedTypes(Mutex<Noted>);

#[derive(Default)]
struct Noted {
    by_owner: HashMap<AppId, HashSet<EventTypeName>>,
    count: usize,
    /// In sorted order, so that two nodes' transactions cannot deadlock.
    unsaved: BTreeSet<Published>,
}

impl NotedTypes {
    pub fn note(&self, messages: &[Message]) {
        let noted = &mut *self.0.lock().expect("never poisoned");
        for Message { app_id, event, .. } in messages {
            let name = &event.event_type;
            let is_known = noted.by_owner.get(app_id).is_some_and(|names| names.contains(name));
            if is_known || noted.unsaved.len() >= MAX_UNSAVED {
                continue;
            }
            if noted.count >= MAX_NOTED {
                noted.by_owner.clear();
                noted.count = 0;
            }
            noted.by_owner.entry(*app_id).or_default().insert(name.clone());
            noted.count += 1;
            noted.unsaved.insert((*app_id, name.clone()));
        }
    }

    /// Those that wait to be saved, if `wanted` keeps them.
    pub fn unsaved(&self, wanted: impl Fn(&Published) -> bool) -> Vec<Published> {
        let noted = self.0.lock().expect("never poisoned");
        noted.unsaved.iter().filter(|published| wanted(published)).cloned().collect()
    }

    pub fn mark_saved(&self, saved: &[Published]) {
        let mut noted = self.0.lock().expect("never poisoned");
        for published in saved {
            noted.unsaved.remove(published);
        }
    }
}
