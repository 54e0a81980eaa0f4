//! Enough of an owner or an endpoint to show it and to reach it, in answers about other things.

use serde::{Deserialize, Serialize};
use surehook_core::access::visibility::Viewer;
use surehook_core::model::application::Application;
use surehook_core::model::endpoint::Endpoint;
use surehook_types::id::{AppId, EndpointId, OwnerKind};
use surehook_types::name::{Label, Uid};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct OwnerOut {
    pub id: AppId,
    pub uid: Option<Uid>,
    pub name: Label,
    pub kind: OwnerKindOut,
    /// Its endpoints and messages are under this path.
    pub path: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = OwnerKind)]
pub enum OwnerKindOut {
    Application,
    Source,
    Notices,
}

impl From<Application> for OwnerOut {
    fn from(Application { id, settings, .. }: Application) -> Self {
        let (kind, path) = match id.kind() {
            OwnerKind::Application => (OwnerKindOut::Application, format!("/api/v1/app/{id}")),
            OwnerKind::Source => (OwnerKindOut::Source, format!("/ingest/api/v1/source/{id}")),
            OwnerKind::System => (OwnerKindOut::Notices, "/api/v1/operational-webhook".into()),
        };
        Self { id, uid: settings.uid, name: settings.name, kind, path }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct EndpointName {
    pub id: EndpointId,
    pub url: String,
    pub description: String,
}

impl EndpointName {
    pub fn new(Endpoint { id, settings, .. }: Endpoint, viewer: &Viewer) -> Self {
        let settings = viewer.endpoint(settings);
        Self { id, url: settings.url.shown().to_owned(), description: settings.description }
    }
}
