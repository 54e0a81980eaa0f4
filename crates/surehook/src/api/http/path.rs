//! What a request's path names.

use std::str::FromStr;

use axum::extract::{FromRequestParts, RawPathParams};
use http::request::Parts;
use surehook_core::model::application::ApplicationSettings;
use surehook_core::model::endpoint::Endpoint;
use surehook_store::{Error, ReadTx, Ref, SourceRecord, WriteTx};
use surehook_types::Invalid;
use surehook_types::id::{AppId, EndpointId, MessageId};
use surehook_types::name::Uid;

use super::document::Document;
use crate::api::auth::authenticate::Caller;
use crate::api::{ApiError, Result};

/// The routes of an application also serve a source and, where the path names neither, the
/// operator's notices.
pub struct At {
    params: RawPathParams,
    /// A portal token's application. Its uid may pass to another after it was checked.
    confined_to: Option<AppId>,
}

impl<S: Send + Sync> FromRequestParts<S> for At {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let params = RawPathParams::from_request_parts(parts, state).await;
        let params = params.map_err(|error| ApiError::Invalid("path", Invalid::new("", error)))?;
        let portal = parts.extensions.get().and_then(|caller: &Caller| caller.scope().portal());
        Ok(Self { params, confined_to: portal.map(|portal| portal.app_id) })
    }
}

impl At {
    fn text(&self, param: &str) -> Option<&str> {
        self.params.iter().find(|(name, _)| *name == param).map(|(_, text)| text)
    }

    /// A name that could not exist is simply not found.
    pub fn name<T: FromStr>(&self, param: &str, kind: &'static str) -> Result<T, Error> {
        self.text(param).and_then(|text| text.parse().ok()).ok_or(Error::NotFound(kind))
    }

    /// A name that a PUT may be about to create.
    pub fn new_name<T: FromStr<Err = String>>(&self, param: &str) -> Result<T> {
        let parsed = self.text(param).unwrap_or_default().parse();
        parsed.map_err(|problem| ApiError::Invalid("path", Invalid::new(param, problem)))
    }

    pub fn app_ref(&self) -> Result<Ref<AppId>, Error> {
        self.confined_to.map_or_else(|| self.name("app_id", "application"), |id| Ok(Ref::Id(id)))
    }

    /// The settings of an application that the path names, from a body's field `application`.
    pub fn first_settings(&self, given: Document) -> Result<ApplicationSettings> {
        let uid = uid_to_create(self.app_ref()?, "application")?;
        let settings = given.named_by_path("uid", &uid).and_then(Document::create);
        Ok(settings.map_err(|it| Invalid::new(format!("application.{}", it.field), it.problem))?)
    }

    pub async fn app(&self, tx: &ReadTx) -> Result<AppId, Error> {
        match (self.text("app_id"), self.text("source_id")) {
            (Some(_), _) => Ok(tx.applications().get(&self.app_ref()?).await?.id),
            (_, Some(_)) => Ok(self.source(tx).await?.source.id),
            (None, None) => Ok(AppId::SYSTEM),
        }
    }

    pub async fn source(&self, tx: &ReadTx) -> Result<SourceRecord, Error> {
        tx.sources().get(&self.name("source_id", "source")?).await
    }

    pub async fn endpoint(&self, tx: &ReadTx) -> Result<Endpoint, Error> {
        let app = self.app(tx).await?;
        tx.endpoints().get(app, &self.name::<Ref<EndpointId>>("endpoint_id", "endpoint")?).await
    }

    pub async fn edit_endpoint(
        &self,
        tx: &WriteTx,
        edit: impl FnOnce(&mut Endpoint) -> Result<(), Invalid>,
    ) -> Result<Endpoint, Error> {
        let endpoint = self.endpoint(tx).await?;
        tx.endpoints().update(endpoint.app_id, endpoint.id, edit).await
    }

    pub async fn message(&self, tx: &ReadTx) -> Result<(AppId, MessageId), Error> {
        let app = self.app(tx).await?;
        let id = tx.messages().resolve(app, &self.name("msg_id", "message")?).await?;
        if tx.messages().is_visible(app, id).await? {
            Ok((app, id))
        } else {
            Err(Error::NotFound("message"))
        }
    }
}

/// The uid that a PUT gives to what it creates. It cannot choose an id.
pub fn uid_to_create<I>(name: Ref<I>, kind: &'static str) -> Result<Uid, Error> {
    match name {
        Ref::Uid(uid) => Ok(uid),
        Ref::Id(_) => Err(Error::NotFound(kind)),
    }
}
