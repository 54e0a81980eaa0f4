//! What each open connection is doing, and which one is evicted when there is no room for another.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use crate::tenant::Tenant;

/// A connection cannot be evicted for this long after it opens or changes its activity.
const PROTECTED: Duration = Duration::from_millis(100);

/// A genuine client sends its token within this time.
const TIME_TO_AUTHENTICATE: Duration = Duration::from_secs(1);

/// A tenant's requests at work may be this many times the connections that are not at work. So one
/// tenant can take seven eighths of them, and the next seven eighths of the rest.
const SHARE_OF_THE_REST: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    /// It has never shown a token or a source's URL.
    Unauthenticated,
    /// The tenant's request has been answered, though the answer may be unread.
    Idle(Tenant),
    /// The rest of a body is awaited. Nothing has been done yet, so the request can be sent again.
    Receiving(Tenant),
    /// A request is being carried out. This ends by itself, and never gives way.
    Working(Tenant),
}

/// Where a connection is in the table.
#[derive(Clone, Copy, Debug)]
pub struct TableEntry {
    pub activity: Activity,
    number: u64,
}

/// `T` is what closes a connection.
pub struct ConnectionTable<T> {
    capacity: usize,
    /// The connections of each activity, in the order in which they began it.
    groups: HashMap<Activity, BTreeMap<u64, (Instant, T)>>,
    working: usize,
    last_number: u64,
}

impl<T> ConnectionTable<T> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, groups: HashMap::new(), working: 0, last_number: 0 }
    }

    pub fn insert(&mut self, activity: Activity, connection: T, now: Instant) -> TableEntry {
        self.last_number += 1;
        self.working += usize::from(matches!(activity, Activity::Working(_)));
        self.groups.entry(activity).or_default().insert(self.last_number, (now, connection));
        TableEntry { activity, number: self.last_number }
    }

    /// Gives nothing if the connection has been evicted.
    pub fn remove(&mut self, TableEntry { activity, number }: TableEntry) -> Option<T> {
        let group = self.groups.get_mut(&activity)?;
        let (_, connection) = group.remove(&number)?;
        if group.is_empty() {
            self.groups.remove(&activity);
        }
        self.working -= usize::from(matches!(activity, Activity::Working(_)));
        Some(connection)
    }

    /// Whether the tenant may begin another request. Some connections are always left for others.
    pub fn has_room_for(&self, tenant: Tenant) -> bool {
        let own = self.groups.get(&Activity::Working(tenant)).map_or(0, BTreeMap::len);
        own < SHARE_OF_THE_REST * self.capacity.saturating_sub(self.working)
    }

    /// Removes a connection to make room: one that has taken too long to authenticate, or else the
    /// oldest of the largest group. Gives nothing if that one is too recent to be evicted.
    pub fn evict(&mut self, now: Instant) -> Option<T> {
        let oldest = |activity: Activity, least_age: Duration| {
            let (&number, (since, _)) = self.groups.get(&activity)?.first_key_value()?;
            (now.duration_since(*since) >= least_age).then_some(TableEntry { activity, number })
        };
        let entry = oldest(Activity::Unauthenticated, TIME_TO_AUTHENTICATE)
            .or_else(|| oldest(self.largest_group()?, PROTECTED))?;
        self.remove(entry)
    }

    /// The largest group that is not at work. If sizes are equal, an idle group is chosen.
    fn largest_group(&self) -> Option<Activity> {
        let groups = self.groups.iter();
        groups
            .filter(|(activity, _)| !matches!(activity, Activity::Working(_)))
            .max_by_key(|(activity, group)| (group.len(), matches!(activity, Activity::Idle(_))))
            .map(|(activity, _)| *activity)
    }
}

#[cfg(test)]
mod tests {
    use super::Activity::*;
    use super::*;

    #[test]
    fn strangers_give_way_first_then_the_largest_group_and_never_a_request_at_work() {
        let (hog, other) = (Tenant::application("hog"), Tenant::application("other"));
        let (mut table, start) = (ConnectionTable::new(8), Instant::now());
        for (activity, name) in [
            (Working(hog), "at work"),
            (Idle(other), "idle"),
            (Receiving(hog), "first stalled"),
            (Receiving(hog), "second stalled"),
            (Unauthenticated, "stranger"),
        ] {
            table.insert(activity, name, start);
        }
        assert_eq!(table.evict(start), None);
        let order: Vec<_> =
            std::iter::from_fn(|| table.evict(start + TIME_TO_AUTHENTICATE)).collect();
        assert_eq!(order, ["stranger", "first stalled", "idle", "second stalled"]);
    }

    #[test]
    fn requests_at_work_always_leave_room_for_another_tenant() {
        let mut table = ConnectionTable::new(4_096);
        let mut fill = |name| {
            let (tenant, mut count) = (Tenant::application(name), 0);
            while table.has_room_for(tenant) {
                table.insert(Working(tenant), (), Instant::now());
                count += 1;
            }
            count
        };
        assert_eq!([fill("a"), fill("b"), fill("c")], [3_584, 448, 56]);
    }
}
