//! The stops for getting an endpoint's deliveries going again.

use std::time::Duration;

use serde_json::json;
use surehook_core::dispatch::lane::Wanted;
use surehook_store::{MessageFilter, Work};
use surehook_types::time::Timestamp;

use super::{Tour, newest};
use crate::lane::DELIVERED;
use crate::plans::fill;

impl Tour<'_> {
    pub(super) async fn recover(&self) {
        let Self { world, store, cast, log } = *self;
        let app = world.app;
        log.stop("count what was missed");
        for endpoint in [&cast.failed, &cast.quiet, &cast.queued].map(Clone::clone) {
            call!(store.read, [endpoint], |tx| tx.deliveries().count_missed_earlier(&endpoint));
        }
        let late = world.endpoint(json!({})).await;
        call!(store.read, [late], |tx| tx.deliveries().count_missed_earlier(&late));
        let message = cast.message(5_000);
        call!(store.read, [], |tx| tx.deliveries().list_missed_by(app, message, newest()));

        log.stop("change the URL");
        let id = cast.pending.id;
        call!(store.write, [], |tx| tx.endpoints().update(app, id, |endpoint| {
            endpoint.settings.url = serde_json::from_value(json!("https://b.example")).unwrap();
            endpoint.ask_for_retry(Duration::ZERO, tx.now());
            Ok(())
        }));
        self.take_steps(2).await;

        log.stop("deliver everything");
        let id = late.id;
        // The second task takes over the deliveries of the first.
        for _ in 0..2 {
            let since = Some(Timestamp::MIN);
            let work = Work::DeliverAll(MessageFilter { since, ..Default::default() });
            call!(store.write, [], |tx| tx.tasks().start(app, Some(id), work));
            self.take_steps(3).await;
        }
        let of_late = format!("WHERE endpoint_id = {}", fill::literal(world, id));
        assert!(world.count(&format!("pending {of_late} AND task_id IS NOT NULL")).await > 0);
        let node = store.join().await.unwrap();
        let lane = self.lane_of(node, &late).await;
        let due = lane.fetch_due(Wanted::Due, 1).await.deliveries.remove(0);
        lane.attempt(due.delivery.message_id, 200, DELIVERED).await;
        store.leave(node).await.unwrap();

        // Retention, which comes later, would spare the messages that are pending here.
        for table in ["pending", "deliveries", "lanes"] {
            world.sql(&format!("DELETE FROM {table} {of_late}")).await;
        }
        // Deleting its application would pass their dead index entries, whose number varies.
        world.sql(&format!("DELETE FROM endpoints WHERE id = {}", fill::literal(world, id))).await;
    }
}
