use surehook_core::dispatch::lane::{Health, HealthState, LaneState};
use surehook_core::model::application::Application;
use surehook_core::model::endpoint::Endpoint;
use surehook_core::report::overview::Overview;
use surehook_types::id::{EndpointId, Id};

use crate::dispatch::order::blocked_key_count;
use crate::error::Result;
use crate::handles::Overviews;
use crate::history::backlog::endpoints_in;
use crate::sql::Json;

pub struct EndpointOverview {
    pub owner: Application,
    pub endpoint: Endpoint,
    pub health: Health,
}

impl Overviews<'_> {
    pub async fn of_all_endpoints(self) -> Result<Overview> {
        let endpoints = self.tx.first("SELECT count(*) FROM endpoints", &[]).await?.unwrap_or(0);
        let mut overview = Overview { endpoints, ..Default::default() };

        for (id, backlog, oldest) in self.tx.backlogs().list().await? {
            let condition = overview.notable.entry(id).or_default();
            (condition.backlog, condition.oldest_pending_at) = (backlog, Some(oldest.time()));
        }
        let sql = format!(
            "{} SELECT id, {} FROM busy
             WHERE (SELECT e.id FROM endpoints e WHERE e.id = busy.id) IS NOT NULL",
            endpoints_in("blocked_keys"),
            blocked_key_count("busy.id"),
        );
        for (id, keys) in self.tx.all(&sql, &[]).await? {
            overview.notable.entry(id).or_default().blocked_keys = keys;
        }
        let sql = "SELECT endpoint_id, state FROM lanes WHERE troubled";
        for (id, Json(lane)) in self.tx.all::<(_, Json<LaneState>)>(sql, &[]).await? {
            overview.notable.entry(id).or_default().add_lane(&lane, self.tx.now());
        }
        let sql = "SELECT id, disabled_at IS NOT NULL FROM endpoints
                   WHERE coalesce(disabled_at, paused_at) IS NOT NULL";
        for (id, disabled) in self.tx.all(sql, &[]).await? {
            let state = if disabled { HealthState::Disabled } else { HealthState::Paused };
            overview.notable.entry(id).or_default().state = state;
        }
        Ok(overview)
    }

    /// Returns `None` for an endpoint that has been deleted since it was listed.
    pub async fn of_endpoint(self, id: EndpointId) -> Result<Option<EndpointOverview>> {
        let Some(endpoint) = self.tx.endpoints().find_readable(id).await? else {
            return Ok(None);
        };
        let owner =
            self.tx.applications().by_ids([endpoint.app_id]).await?.remove(&endpoint.app_id);
        let health = self.tx.lanes().find_health(&endpoint).await?;
        Ok(owner.zip(health).map(|(owner, health)| EndpointOverview { owner, endpoint, health }))
    }
}
