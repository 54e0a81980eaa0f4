//! What an event type's entry in the catalogue means for a publish.

use std::sync::Arc;

use serde_json::Value;
use surehook_core::model::event_type::EventTypeSettings;
use surehook_store::Result;
use surehook_types::Invalid;
use surehook_types::message::Event;
use surehook_types::name::EventTypeName;

use super::Api;
use super::document::Document;
use crate::schema_check::Schemas;
use crate::tenant::Tenant;

/// The keywords that lead to a further schema for the same value.
const LINKS: &str =
    "$ref $dynamicRef $recursiveRef allOf anyOf oneOf not if dependencies dependentSchemas";
const MAX_LINKS: usize = 1_000;

pub struct Rules {
    archived: bool,
    /// A payload must match one of these.
    enforced: Option<Schemas>,
}

fn links(schema: &Value) -> usize {
    match schema {
        Value::Array(items) => items.iter().map(links).sum(),
        Value::Object(members) => {
            let own = LINKS.split(' ').filter(|&keyword| members.contains_key(keyword)).count();
            own + members.values().map(links).sum::<usize>()
        }
        _ => 0,
    }
}

impl Api {
    /// Checks the schemas that a body gives an event type. No transaction may wait for this.
    pub(super) async fn check_schemas(&self, body: &Document) -> super::Result<()> {
        let schemas = body.clone().take("schemas")?;
        let settings = EventTypeSettings { schemas, ..Default::default() };
        settings.check()?;
        let versions = settings.versions();
        if versions.is_empty() {
            return Ok(());
        }
        for (version, schema) in &versions {
            let field = format!("schemas.{version}");
            Invalid::unless_at_most(
                &field,
                links(schema),
                MAX_LINKS,
                "references and combinations",
            )?;
        }
        Ok(self.checkers.check(Tenant::OPERATOR, &Schemas::new(&versions), None).await??)
    }

    /// The outer error says that the event cannot be checked now, and the inner one is the event's.
    pub async fn check_event(
        &self,
        tenant: Tenant,
        event: Event,
    ) -> Result<Result<Event, Invalid>> {
        let rules = self.rules(&event.event_type).await?;
        if rules.archived {
            return Ok(Err(Invalid::new("eventType", "is archived")));
        }
        let Some(schemas) = &rules.enforced else { return Ok(Ok(event)) };
        let Some(payload) = event.json() else {
            return Ok(Err(Invalid::new("payload", "must be JSON, to match its schema")));
        };
        let verdict = Box::pin(self.checkers.check(tenant, schemas, Some(payload.get()))).await?;
        Ok(verdict.map(|()| event))
    }

    pub async fn enforces_schema(&self, name: &EventTypeName) -> Result<bool> {
        Ok(self.rules(name).await?.enforced.is_some())
    }

    async fn rules(&self, name: &EventTypeName) -> Result<Arc<Rules>> {
        let load = || {
            let name = name.clone();
            self.store.read(|tx| async move {
                let settings =
                    tx.find_event_type(&name).await?.map(|it| it.settings).unwrap_or_default();
                let enforced = settings.enforce_schema.then(|| Schemas::new(&settings.versions()));
                Ok(Arc::new(Rules { archived: settings.archived, enforced }))
            })
        };
        self.event_types.get(name, load).await
    }
}
