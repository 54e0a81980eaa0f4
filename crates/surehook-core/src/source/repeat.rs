//! Tells a repeat from a new event, for a request whose signature covers no id.
//!
//! | it has the body of an earlier request, and | it is |
//! |---|---|
//! | the same type and query, with the same delivery id, or with none and the same signed time | a duplicate |
//! | another signed time, and no delivery id that was seen | new |
//! | another delivery id, from a provider whose distinct events share bodies | new |
//! | any other difference, which whoever saw the request could have made | doubtful |
//!
//! A request is reduced to a few hashes, so the store applies this table just by looking them up.

use aws_lc_rs::digest::{Context, Digest, SHA256};
use surehook_types::id::{Id, MessageId};
use surehook_types::message::Event;
use surehook_types::name::EventId;

use super::signed_time::SignedTime;

/// What tells one request from another.
#[derive(Clone, Debug)]
pub struct Fingerprint {
    /// The hash of the signed content, without the time.
    pub(super) content: Digest,
    pub(super) event_type: String,
    /// Empty if there is none, or if it is part of the signed content.
    pub(super) query: String,
    pub(super) delivery_id: Option<String>,
    /// The headers in which the provider sends the delivery id.
    pub(super) delivery_headers: Vec<String>,
    pub(super) signed_at: Option<SignedTime>,
    pub(super) tolerance_seconds: u32,
    /// Whether the provider's distinct events routinely have the same body.
    pub(super) shares_bodies: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Duplicate,
    /// It may be a replay or a new event, so a person must decide.
    Doubtful,
    New,
}

impl Fingerprint {
    /// Stands in for the event's id. A request with a known one is a duplicate.
    pub fn event_id(&self) -> EventId {
        // A retry keeps its delivery id, and is signed anew.
        let occasion = self.delivery().unwrap_or_else(|| self.signing());
        self.hash("sha256", &[&occasion, &self.event_type, &self.query])
    }

    /// The hashes by which a possible replay is recognised. A request that is no duplicate is
    /// doubtful if an earlier one had any of them.
    pub fn traits(&self) -> Vec<EventId> {
        let traits = match self.delivery() {
            Some(delivery) if self.shares_bodies => vec![delivery],
            Some(delivery) if self.signed_at.is_some() => vec![delivery, self.signing()],
            _ => vec![self.signing()],
        };
        traits.iter().map(|text| self.hash("like", &[text])).collect()
    }

    /// Whether the provider sent a delivery id. Without one, a duplicate may in fact be a second
    /// event with the same content.
    pub fn has_delivery_id(&self) -> bool {
        self.delivery_id.is_some()
    }

    /// The event id under which version 0.1.0 remembered any request with this content.
    pub fn content_id(&self) -> EventId {
        name("sha256", self.content)
    }

    /// Compares the request with the message that has its [`Self::content_id`]. That message's
    /// signed time and query were not stored, and `earlier` is absent once it has been deleted.
    pub fn compare(&self, earlier_id: MessageId, earlier: Option<&Event>) -> Likeness {
        let earlier_delivery = self.delivery_headers.iter().find_map(|name| {
            earlier?.context.as_ref()?.headers.get(name).map(|value| value.trim())
        });
        let same_type = earlier.is_none_or(|event| *event.event_type == self.event_type);
        if let Some((own, other)) = self.delivery_id.as_deref().zip(earlier_delivery) {
            return match own == other {
                true if same_type => Likeness::Duplicate,
                false if self.shares_bodies => Likeness::New,
                _ => Likeness::Doubtful,
            };
        }
        let looks_alike = same_type && self.query.is_empty();
        let signed_after =
            self.signed_at.map(|at| at.seconds.saturating_sub(earlier_id.time().seconds()));
        match (signed_after, self.has_delivery_id()) {
            // Had the earlier request been signed this late, it would have been refused. So this is
            // another.
            (Some(seconds), false) if seconds > self.tolerance_seconds.into() => Likeness::New,
            (Some(..=0), _) | (None, false) if looks_alike => Likeness::Duplicate,
            _ => Likeness::Doubtful,
        }
    }

    fn delivery(&self) -> Option<String> {
        self.delivery_id.as_ref().map(|id| format!("delivery {id}"))
    }

    fn signing(&self) -> String {
        self.signed_at.map_or_else(String::new, |time| format!("signed {time}"))
    }

    fn hash(&self, prefix: &str, parts: &[&str]) -> EventId {
        let mut hash = Context::new(&SHA256);
        hash.update(self.content.as_ref());
        for part in parts {
            hash.update(&(part.len() as u64).to_be_bytes());
            hash.update(part.as_bytes());
        }
        name(prefix, hash.finish())
    }
}

fn name(prefix: &str, hash: Digest) -> EventId {
    format!("{prefix}-{}", hex::encode(hash)).parse().expect("a hash is a valid id")
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::digest::digest;
    use surehook_types::time::Timestamp;

    use super::Likeness::{Doubtful, Duplicate, New};
    use super::*;

    const ARRIVED: i64 = 1_900_000_000;

    fn request(delivery_id: Option<&str>, signed_at: Option<i64>) -> Fingerprint {
        Fingerprint {
            content: digest(&SHA256, b"{}"),
            event_type: "push".into(),
            query: String::new(),
            delivery_id: delivery_id.map(Into::into),
            delivery_headers: vec!["x-delivery".into()],
            signed_at: signed_at.map(|seconds| SignedTime { seconds, micros: 0 }),
            tolerance_seconds: 300,
            shares_bodies: false,
        }
    }

    #[test]
    fn a_record_of_the_content_alone_stops_whatever_may_be_a_repeat() {
        let id = MessageId::first_at(Timestamp::from_micros(ARRIVED * 1_000_000));
        let mut stored = Event::new("push".parse().unwrap(), "{}".into());
        stored.context.get_or_insert_default().headers.insert("x-delivery".into(), "one".into());
        let shopify = |id| Fingerprint { shares_bodies: true, ..request(Some(id), None) };
        let with_query = Fingerprint { query: "order=7".into(), ..request(None, None) };
        for (request, earlier, likeness) in [
            (request(Some("one"), None), Some(&stored), Duplicate),
            (request(Some("two"), None), Some(&stored), Doubtful),
            (request(Some("one"), None), None, Doubtful),
            (shopify("one"), Some(&stored), Duplicate),
            (shopify("two"), Some(&stored), New),
            (request(None, None), None, Duplicate),
            (with_query, None, Doubtful),
            (request(None, Some(ARRIVED)), None, Duplicate),
            (request(None, Some(ARRIVED + 300)), None, Doubtful),
            (request(None, Some(ARRIVED + 301)), None, New),
            (request(Some("one"), Some(ARRIVED + 301)), None, Doubtful),
        ] {
            assert_eq!(request.compare(id, earlier), likeness, "{request:?}");
        }
    }
}
