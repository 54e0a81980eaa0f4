//! Applications, event types, tokens and mailboxes.

use std::collections::BTreeMap;

use surehook_core::access::token::{Scope, Token};
use surehook_store::{ApplicationFilter, PortalExpiry, Ref, hash_token};
use surehook_types::id::{Id, OwnerKind, TokenId};
use surehook_types::time::DAY;

use super::{Tour, newest};
use crate::world::{event, first};

impl Tour<'_> {
    /// Call this once messages have been accepted, so that there are types to save.
    pub async fn published_types(&self) {
        let Self { world, store, cast, log } = *self;
        log.stop("published event types");
        store.save_published_types().await.unwrap();
        let names = ["old", "type.7", "absent"].map(|name| name.parse().unwrap());
        for owner in [world.app, cast.source] {
            call!(store.read, [names], |tx| tx.published_types().among(owner, &names));
        }
    }

    pub async fn catalog(&self) {
        let Self { world, store, log, .. } = *self;
        let app = world.app;
        log.stop("applications");
        let filter = ApplicationFilter { with_endpoints: true, with_enabled_endpoints: true };
        for filter in [filter, ApplicationFilter::default()] {
            call!(store.read, [], |tx| tx.applications().list(filter, newest()));
        }
        call!(store.read, [], |tx| tx.applications().search("absent", filter, newest()));
        let uid = Ref::Uid("test".parse().unwrap());
        call!(store.read, [], |tx| tx.applications().get(&uid));
        let uid = Ref::Uid("absent".parse().unwrap());
        call!(store.read, [], |tx| tx.applications().find_id(OwnerKind::Application, &uid));
        call!(store.read, [], |tx| tx.applications().find_id(OwnerKind::Source, &Ref::Id(app)));
        let uid = Ref::Uid("uid".parse().unwrap());
        call!(store.read, [], |tx| tx.endpoints().find(app, &uid));
        let former_id = Ref::Uid("absent".parse().unwrap());
        call!(store.read, [], |tx| tx.endpoints().find_id(app, &former_id));
        call!(store.write, [], |tx| tx.applications().update(app, |before| {
            let mut settings = before.clone();
            settings.throttle_rate = 100.try_into().ok();
            Ok(settings)
        }));

        log.stop("limits of tenants");
        call!(store.write, [], |tx| tx.quotas().has_more_endpoints_than(app, 100));
        call!(store.write, [], |tx| tx.quotas().has_more_tasks_than(app, 5));
        call!(store.write, [], |tx| tx.quotas().has_more_deletions_than(app, 5));

        log.stop("event types");
        let (name, settings) = (event().event_type, serde_json::from_str("{}").unwrap());
        call!(store.write, [name], |tx| tx.event_types().save(&name, &settings, false));
        call!(store.read, [name], |tx| tx.event_types().find(&name));
        call!(store.write, [name], |tx| tx.event_types().lock(&name));
        call!(store.write, [], |tx| tx.event_types().delete(&name));
        call!(store.read, [], |tx| tx.event_types().flagged());
        let names = ["old", "type.7", "absent"].map(|name| name.parse().unwrap());
        call!(store.read, [names], |tx| tx.event_types().archived_by_name(&names));

        log.stop("tokens");
        call!(store.write, [], |tx| async {
            let name = "token".parse().unwrap();
            let token = Token { id: tx.new_id(), name, scope: Scope::Admin, expires_at: None };
            tx.tokens().create(&token, hash_token("token")).await?;
            tx.tokens().find(hash_token("token")).await?;
            tx.tokens().get(token.id).await?;
            tx.tokens().update(token.id, Ok).await?;
            tx.tokens().revoke(token.id).await
        });
        store.save_token_uses().await.unwrap();
        call!(store.read, [], |tx| tx.tokens().of_portal(app));
        // The second ends two steps' worth. Ending them all would leave more dead index entries in
        // the larger table.
        let (by, later) = (world.now() + DAY / 2, (world.now() + DAY * 2).micros());
        let some = "SELECT id FROM tokens ORDER BY id LIMIT 1500";
        world.sql(&format!("UPDATE tokens SET expires_at = {later} WHERE id IN ({some})")).await;
        for (sessions, by) in [(vec!["7".parse().unwrap()], by), (vec![], by + DAY)] {
            let before = TokenId::first_at(by);
            store.expire_portal_tokens(&PortalExpiry { app, sessions, before, by }).await.unwrap();
        }
        call!(store.read, [], |tx| tx.tokens().list(first(10)));

        log.stop("mailboxes");
        call!(store.read, [], |tx| tx.database().id());
        call!(store.read, [], |tx| tx.database().location_hash());
        call!(store.read, [], |tx| tx.nodes().any_of_first_release());
        let numbers = BTreeMap::from([((app, "passed".parse().unwrap()), 7)]);
        call!(store.write, [], |tx| tx.key_numbers().skip_past(&numbers));
        call!(store.write, [], |tx| tx.mailboxes().raise_mark("shop"));
        call!(store.read, [], |tx| tx.mailboxes().mark("shop"));
    }
}
