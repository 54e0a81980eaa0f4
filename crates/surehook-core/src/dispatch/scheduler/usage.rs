//! How much of one resource each application holds.

use std::collections::{BTreeMap, BTreeSet};

use surehook_types::id::AppId;

#[derive(Clone, Debug, Default)]
pub(super) struct Usage {
    /// An application that holds nothing has no entry.
    by_app: BTreeMap<AppId, usize>,
    by_amount: BTreeSet<(usize, AppId)>,
    total: usize,
}

impl Usage {
    pub fn of(&self, app: AppId) -> usize {
        self.by_app.get(&app).copied().unwrap_or(0)
    }

    pub fn total(&self) -> usize {
        self.total
    }

    /// How many applications hold any.
    pub fn apps(&self) -> usize {
        self.by_app.len()
    }

    /// The most that one application holds.
    pub fn largest(&self) -> usize {
        self.by_amount.last().map_or(0, |&(amount, _)| amount)
    }

    pub fn add(&mut self, app: AppId, amount: usize) {
        self.set(app, self.of(app) + amount);
    }

    pub fn remove(&mut self, app: AppId, amount: usize) {
        self.set(app, self.of(app) - amount);
    }

    fn set(&mut self, app: AppId, amount: usize) {
        let before = match amount {
            0 => self.by_app.remove(&app),
            _ => self.by_app.insert(app, amount),
        };
        if let Some(before) = before {
            self.by_amount.remove(&(before, app));
            self.total -= before;
        }
        if amount > 0 {
            self.by_amount.insert((amount, app));
            self.total += amount;
        }
    }
}
