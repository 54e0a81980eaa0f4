//! `mailbox://NAME/source`: a row in the inbox of the database that `--mailbox NAME=URL` names.

mod batches;

use std::sync::Arc;

use batches::Batches;
use surehook_core::model::endpoint::{Destination, Endpoint, Link};
use surehook_mailbox::{Envelope, Error};
use surehook_types::answer::Outcome;
use surehook_types::id::AppId;

use super::kind::{DestinationKind, Resources, Response, Sending};
use super::link::{traced, unavailable, within_timeout};
use super::payload::Payload;
use crate::bridge::Connections;
use crate::egress::Failure;

const DUPLICATE: &str = "the inbox has it already, so this runs no handler";

pub struct Inbox {
    connections: Arc<Connections>,
    batches: Batches,
}

impl DestinationKind for Inbox {
    type Address = Link;
    type Request = Envelope;

    fn new(resources: &Resources) -> anyhow::Result<Self> {
        Ok(Self { connections: resources.connections.clone(), batches: Batches::default() })
    }

    fn address(url: &Destination) -> Option<&Link> {
        url.link().filter(|link| link.is_inbox())
    }

    fn check(&self, _: AppId, link: &Link) -> Result<(), String> {
        link.find_in(&self.connections.mailboxes).map(drop)
    }

    fn render(&self, _: &Endpoint, payload: &Payload) -> Envelope {
        Envelope::of(&payload.message)
    }

    async fn send(&self, link: &Link, envelope: &Envelope, attempt: Sending<'_>) -> Response {
        within_timeout(attempt, self.insert(link, &traced(envelope, attempt))).await
    }
}

impl Inbox {
    /// Returns once the row is committed.
    async fn insert(&self, link: &Link, envelope: &Envelope) -> Result<Response, Failure> {
        let bound = link.find_in(&self.connections.mailboxes).map_err(unavailable)?;
        let mailbox = bound.open().await.map_err(unavailable)?;
        match self.batches.receive(mailbox, link, envelope).await {
            Ok(true) => Ok(Response::neutral(Outcome::Delivered, "")),
            Ok(false) => Ok(Response::neutral(Outcome::Delivered, DUPLICATE)),
            Err(Error::Invalid(cause)) => Ok(Response::neutral(Outcome::Rejected, cause)),
            Err(error) => Err(unavailable(error)),
        }
    }
}
