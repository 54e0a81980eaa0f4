//! How applications share the lanes that one node can hold.

use surehook_types::id::AppId;

use super::usage::Usage;

/// The lanes that one node holds at most.
pub const MAX_LANES: usize = 4_096;

/// The lanes that are kept for applications which hold few. Any application may fill the rest.
const RESERVE: usize = MAX_LANES / 8;

/// How many lanes of each application a node holds.
#[derive(Clone, Debug, Default)]
pub struct LaneCounts(Usage);

impl LaneCounts {
    pub fn add(&mut self, app: AppId) {
        self.0.add(app, 1);
    }

    pub fn remove(&mut self, app: AppId) {
        self.0.remove(app, 1);
    }

    pub fn of(&self, app: AppId) -> usize {
        self.0.of(app)
    }

    pub(super) fn total(&self) -> usize {
        self.0.total()
    }

    /// How many more lanes the node may take, whoever owns them.
    pub fn room_for_any(&self) -> usize {
        (MAX_LANES - RESERVE).saturating_sub(self.0.total())
    }

    /// How many more of one application's lanes the node may take. In the reserve, the application
    /// must leave four times as many free as it holds.
    pub fn room_for(&self, app: AppId) -> usize {
        let free = MAX_LANES.saturating_sub(self.0.total());
        // Each lane that it takes is one fewer free, and four more to leave free.
        let in_reserve = free.saturating_sub(4 * self.of(app)).div_ceil(5);
        self.room_for_any().max(in_reserve)
    }

    /// Whether the node is so full that a lane may be refused.
    pub fn is_crowded(&self) -> bool {
        self.room_for_any() == 0
    }

    /// One lane's part of `whole`, which is divided evenly between the applications, and then
    /// between each one's lanes.
    pub(super) fn portion(&self, app: AppId, whole: usize) -> usize {
        whole / (self.0.apps() * self.of(app)).max(1)
    }
}

#[cfg(test)]
mod tests {
    use surehook_types::id::Id;

    use super::*;

    #[test]
    fn twenty_applications_that_take_all_they_may_leave_room_for_another() {
        let mut counts = LaneCounts::default();
        let taken = (1..=20).map(AppId::from_bits).map(|app| {
            while counts.room_for(app) > 0 {
                counts.add(app);
            }
            counts.of(app)
        });
        assert_eq!(taken.collect::<Vec<_>>()[..3], [3_584, 103, 82]);
        assert!(counts.room_for(AppId::from_bits(21)) > 0);
    }

    #[test]
    fn applications_of_one_lane_each_can_fill_the_node() {
        let mut counts = LaneCounts::default();
        for app in (1..=MAX_LANES as u128).map(AppId::from_bits) {
            assert!(counts.room_for(app) > 0);
            counts.add(app);
        }
        assert_eq!(counts.room_for(AppId::SYSTEM), 0);
    }
}
