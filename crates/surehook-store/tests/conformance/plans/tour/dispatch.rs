//! Leases, due deliveries, recording and emails.

use std::time::Duration;

use serde_json::json;
use surehook_core::dispatch::lane::{Alert, AlertKind, Wanted};
use surehook_core::model::delivery::Next;
use surehook_core::model::endpoint::Ordering;
use surehook_store::Ref;
use surehook_types::id::AppId;
use surehook_types::message::Event;
use surehook_types::time::{DAY, HOUR, MINUTE};

use super::Tour;
use crate::lane::{DELIVERED, EXHAUSTED};
use crate::world::{create_endpoint, keyed};

impl Tour<'_> {
    pub async fn dispatch(&self) {
        let Self { world, store, cast, log } = *self;
        log.stop("take lanes");
        create_endpoint(store, AppId::SYSTEM, json!({})).await;
        // This node has room for fewer lanes than are due.
        let small = store.join().await.unwrap();
        store.poll(small, 1, Duration::ZERO).await.unwrap();
        store.leave(small).await.unwrap();
        let node = store.join().await.unwrap();
        let mut lane = self.lane_of(node, &cast.pending).await;
        store.heartbeat(node, false).await.unwrap();

        log.stop("fetch due deliveries");
        let due = lane.fetch_due(Wanted::Due, 12).await.deliveries;
        lane.fetch_due(Wanted::LeastTried, 12).await;
        for deadline in [HOUR, DAY * 9] {
            lane.fetch_due(Wanted::Overdue { deadline: Some(deadline) }, 12).await;
        }
        store.messages(vec![(world.app, cast.message(1))]).await.unwrap();

        log.stop("record");
        let nexts = [DELIVERED, Next::Retry(world.now() + HOUR), EXHAUSTED, Next::WaitForKey];
        let mut entries: Vec<_> = (due.into_iter().zip(nexts.into_iter().cycle()))
            .map(|(fetched, next)| lane.entry_for(fetched.delivery, Some(500), next))
            .collect();
        let failing = Alert { kind: AlertKind::Failing, cause: "500".into(), since: None };
        entries[0].record.alerts.push(failing);
        entries[0].record.state = Some(lane.state.clone().into());
        entries[1].record.step.as_mut().unwrap().ordering = Ordering::Latest;
        store.record(entries[..6].into(), false).await.unwrap();
        store.record(entries[4..].into(), true).await.unwrap();
        store.save_activity().await.unwrap();
        let (app, waiting) = (world.app, cast.message(4));
        call!(store.read, [], |tx| tx.messages().explain(app, waiting, 9));
        let (id, head) = (lane.endpoint.id, cast.message(2));
        call!(store.write, [], |tx| tx.deliveries().cancel(id, head));

        log.stop("emails");
        for wait in [Some(Duration::ZERO), None] {
            let email = store.claim_email(&[]).await.unwrap().unwrap();
            store.claim_email(&vec![email.clone(); 4]).await.unwrap();
            store.settle_email(email, wait).await.unwrap();
        }

        log.stop("scheduled deliveries");
        let soon = world.now() + MINUTE;
        world.publish([Event { deliver_at: Some(soon), ..keyed("0") }]).await;
        let mut fetch = lane.fetch_request(Wanted::Due, 12);
        fetch.now = soon + MINUTE;
        store.fetch_due(vec![fetch]).await.unwrap();

        log.stop("give lanes back");
        lane.endpoint = call!(store.read, [], |tx| tx.endpoints().get(app, &Ref::Id(id)));
        let mut release = lane.idle_release();
        release.idle.as_mut().unwrap().deadline = Some(DAY);
        store.release(vec![release]).await.unwrap();
        store.disown(vec![lane.lease]).await.unwrap();
        store.leave(node).await.unwrap();
    }
}
