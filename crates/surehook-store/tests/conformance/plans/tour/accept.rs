//! Publishing, relaying and fanning out.

use surehook_store::{IdempotencyKey, Publish, Ref, Relayed, Search};
use surehook_types::id::{Id, MessageId};
use surehook_types::message::Event;
use surehook_types::name::EventOrigin;
use surehook_types::time::HOUR;

use super::{Tour, newest};
use crate::world::{accepted, event, keyed, verdicts, with_id};

impl Tour<'_> {
    pub async fn accept(&self) {
        let Self { world, store, log, .. } = *self;
        log.stop("publish");
        let numbered = |sequence| Event { sequence: Some(sequence), ..keyed("given") };
        let events =
            [keyed("0"), with_id("id7", event()), numbered(1), with_id("new", numbered(1))];
        for (key, partial) in [("a", true), ("a", true), ("b", false)] {
            let key = Some(IdempotencyKey::new(b"token", "path", key.as_bytes()));
            let app = Ref::Uid("test".parse().unwrap());
            store
                .publish(Publish { app, key, partial, ..world.request(events.clone()) })
                .await
                .unwrap();
        }

        log.stop("relay");
        let mut row = with_id("row", Event { sequence: Some(1), ..keyed("relayed") });
        row.set_origin(EventOrigin::of_source("/shop"));
        row.set_key_origin(None);
        let message_id = Some(MessageId::new(world.now() - HOUR, 0));
        let old =
            Event { event_id: "old row".parse().ok(), key: None, sequence: None, ..row.clone() };
        let rows = vec![
            Relayed { event: Ok(row), message_id, predates_origins: false },
            Relayed { event: Ok(old), message_id: None, predates_origins: true },
        ];
        store.relay(Ref::Id(world.app), rows).await.unwrap();
        // With this, the event id is in two origins.
        world.publish([with_id("row", event())]).await;
        let search =
            Search { app: Some(world.app), name: "row".parse().ok(), ..Default::default() };
        call!(store.read, [], |tx| tx.messages().search(&search, newest()));
    }

    pub async fn fan_out(&self) {
        let Self { world, store, cast, log } = *self;
        let (app, id) = (cast.queued.app_id, cast.queued.id);
        log.stop("fan out in steps");
        let request = Publish { app: Ref::Id(app), ..world.request([keyed("k")]) };
        let message = accepted(&verdicts(store.publish(request).await)[0]).0;
        call!(store.write, [], |tx| tx.endpoints().update(app, id, |_| Ok(())));
        call!(store.read, [], |tx| tx.overview().of_endpoint(id));
        call!(store.write, [], |tx| tx.deliveries().cancel(id, message));
        for _ in 0..2 {
            assert!(store.run_fan_out_step().await.unwrap());
        }
    }
}
