//! The tree of URLs.

use super::admin::{diagnosis, mailboxes, master_key, overview, service};
use super::auth::{portal, sessions, tokens};
use super::endpoints::{self, credentials, health, recovery};
use super::messages::{self, attempts, deliveries, examples, explain, search};
use super::sources::{self, arrivals};
use super::{Routes, applications, event_types, tasks};

/// Those that need no token.
pub fn open() -> Routes {
    service::health()
}

pub fn guarded() -> Routes {
    applications::routes()
        .nest("/app/{app_id}", of_an_application())
        .nest("/operational-webhook", of_an_application())
        .merge(event_types::routes())
        .merge(tasks::routes())
        .merge(tokens::routes())
        .merge(sessions::routes())
        .merge(portal::routes())
        .merge(overview::of_everyone())
        .merge(search::of_everyone())
        .merge(diagnosis::routes())
        .merge(mailboxes::routes())
        .merge(service::routes())
        .merge(master_key::routes())
}

/// Those of inbound sources.
pub fn ingest() -> Routes {
    sources::routes().nest("/source/{source_id}", of_an_application().merge(arrivals::routes()))
}

fn of_an_application() -> Routes {
    endpoints::routes()
        .merge(credentials::routes())
        .merge(health::routes())
        .merge(recovery::routes())
        .merge(messages::routes())
        .merge(deliveries::routes())
        .merge(attempts::routes())
        .merge(examples::routes())
        .merge(explain::routes())
        .merge(search::routes())
        .merge(overview::routes())
}
