//! The overview, and the counts of one endpoint.

use std::time::Duration;

use surehook_core::report::activity::Period;
use surehook_types::time::{MINUTE, Timestamp};

use super::Tour;
use crate::world::first;

impl Tour<'_> {
    pub async fn overview(&self) {
        let Self { store, cast, log, .. } = *self;
        log.stop("overview");
        call!(store.read, [], |tx| tx.overview().of_all_endpoints());
        call!(store.read, [], |tx| tx.overview().stuck_work());
        call!(store.read, [], |tx| tx.nodes().list());
        call!(store.read, [], |tx| tx.database().engine());
        call!(store.read, [], |tx| tx.activity().series(None, Period::Week));
        let (began, second) = (cast.began, Duration::from_secs(1));
        for id in [cast.failed.id, cast.pending.id] {
            call!(store.read, [], |tx| tx.overview().of_endpoint(id));
            call!(store.read, [], |tx| tx.order().list_blocked_keys(id, first(10)));
            for until in [began + second * 2, began + MINUTE * 59, Timestamp::MAX] {
                call!(store.read, [], |tx| tx.counts().of_endpoint(id, began + second, until));
            }
        }
    }
}
