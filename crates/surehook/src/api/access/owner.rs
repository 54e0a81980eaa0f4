//! The owner that a path leads to, and the endpoint or message of that owner which it names.

use std::ops::Deref;

use axum::RequestPartsExt;
use axum::extract::FromRequestParts;
use http::request::Parts;
use surehook_core::model::endpoint::Endpoint;
use surehook_core::polling::Poller;
use surehook_store::{Error, ReadTx, Ref, SourceRecord, Store, WriteTx};
use surehook_types::Invalid;
use surehook_types::id::{AppId, EndpointId, Id, MessageId, OwnerKind};

use crate::api::http::{ApiError, PathParams, Result};

/// What `Authorized` leaves with a request whose caller can reach the path's owner.
#[derive(Clone, Copy)]
pub(super) struct CheckedOwner {
    pub kind: OwnerKind,
    /// For a token that is confined, the application that was checked. The path may give its uid,
    /// which could pass to another application before the handler looks it up.
    pub id: Option<AppId>,
}

/// The id or the uid by which a path names its owner.
pub(super) fn name_in_path(kind: OwnerKind, params: &PathParams) -> &str {
    let name = match kind {
        OwnerKind::Application => params.text("app_id"),
        OwnerKind::Source => params.text("source_id"),
        OwnerKind::System => None,
    };
    name.unwrap_or_default()
}

/// The path of a route that was registered with [`super::Routes::owned_by`].
pub struct OwnerPath {
    owner: CheckedOwner,
    params: PathParams,
}

impl<S: Sync> FromRequestParts<S> for OwnerPath {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let owner = parts.extensions.get().copied();
        let owner = owner.ok_or_else(|| Error::Internal("this route has no owner".into()))?;
        Ok(Self { owner, params: parts.extract().await? })
    }
}

impl Deref for OwnerPath {
    type Target = PathParams;

    fn deref(&self) -> &PathParams {
        &self.params
    }
}

impl OwnerPath {
    pub fn kind(&self) -> OwnerKind {
        self.owner.kind
    }

    /// How the path names its application, which need not exist.
    pub fn app_ref(&self) -> Result<Ref<AppId>, Error> {
        match self.owner.id {
            Some(id) => Ok(Ref::Id(id)),
            None => self.name("app_id", "application"),
        }
    }

    pub async fn owner(&self, tx: &ReadTx) -> Result<AppId, Error> {
        let (name, what) = match self.kind() {
            OwnerKind::Application => (self.app_ref()?, "application"),
            OwnerKind::Source => (self.name("source_id", "source")?, "source"),
            OwnerKind::System => return Ok(note_owner(tx, AppId::SYSTEM)),
        };
        let found = tx.applications().find_id(self.kind(), &name).await?;
        Ok(note_owner(tx, found.ok_or(Error::NotFound(what))?))
    }

    pub async fn source(&self, tx: &ReadTx) -> Result<SourceRecord, Error> {
        let record = tx.sources().get(&self.name("source_id", "source")?).await?;
        note_owner(tx, record.source.id);
        Ok(record)
    }

    pub async fn endpoint(&self, tx: &ReadTx) -> Result<Endpoint, Error> {
        let owner = self.owner(tx).await?;
        let name = self.name("endpoint_id", "endpoint")?;
        let endpoint = tx.endpoints().find_named(owner, &name).await?;
        let endpoint = endpoint.ok_or(Error::NotFound("endpoint"))?;
        note_id(tx, "endpoint_id", endpoint.id);
        Ok(endpoint)
    }

    /// The same, in a transaction of its own.
    pub async fn read_endpoint(self, store: &Store) -> Result<Endpoint, Error> {
        store.read(|tx| async move { self.endpoint(&tx).await }).await
    }

    /// Unlike [`Self::endpoint`], this works even if the endpoint's settings cannot be read.
    pub async fn endpoint_id(&self, tx: &ReadTx) -> Result<(AppId, EndpointId), Error> {
        let owner = self.owner(tx).await?;
        let name = self.name("endpoint_id", "endpoint")?;
        let id = tx.endpoints().find_id(owner, &name).await?.ok_or(Error::NotFound("endpoint"))?;
        note_id(tx, "endpoint_id", id);
        Ok((owner, id))
    }

    pub async fn edit_endpoint(
        &self,
        tx: &WriteTx,
        edit: impl FnOnce(&mut Endpoint) -> Result<(), Invalid> + Send,
    ) -> Result<Endpoint, Error> {
        let (owner, id) = self.endpoint_id(tx).await?;
        tx.endpoints().update(owner, id, edit).await
    }

    pub async fn poller(&self, tx: &ReadTx) -> Result<Poller, Error> {
        let owner = self.owner(tx).await?;
        let poller = tx.pollers().get(owner, &self.name("destination_id", "destination")?).await?;
        note_id(tx, "destination_id", poller.id);
        Ok(poller)
    }

    pub async fn message(&self, tx: &ReadTx) -> Result<(AppId, MessageId), Error> {
        let owner = self.owner(tx).await?;
        let id = tx.messages().resolve(owner, &self.name("msg_id", "message")?).await?;
        note_id(tx, "msg_id", id);
        if tx.messages().is_visible(owner, id).await? {
            Ok((owner, id))
        } else {
            Err(Error::NotFound("message"))
        }
    }
}

fn note_owner(tx: &ReadTx, owner: AppId) -> AppId {
    tx.auditor().with(|draft| draft.set_owner(owner));
    owner
}

/// Has the audit log name something by its id, since a uid may pass to another.
fn note_id(tx: &ReadTx, parameter: &str, id: impl Id) {
    tx.auditor().with(|draft| draft.set_name(parameter, id.to_string()));
}
