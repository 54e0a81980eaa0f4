//! Naming an application or an endpoint by its id, its uid or its former id.
//!
//! A former id is the one that it had before it was imported. It may have the form of a uid, as
//! Svix's ids do, or of an id. So any name that finds nothing is tried as a former id.

use std::fmt;
use std::str::FromStr;

use surehook_types::Invalid;
use surehook_types::id::Id;
use surehook_types::name::Uid;

use crate::error::{Error, Result};
use crate::sql::{Param, Query};

/// How a caller names an application or an endpoint.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ref<I> {
    Id(I),
    Uid(Uid),
}

impl<I: Id> FromStr for Ref<I> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self::Id).or_else(|_| text.parse().map(Self::Uid))
    }
}

impl<I: Id> Ref<I> {
    pub(crate) fn as_former_id(&self) -> Option<Uid> {
        match self {
            Self::Id(id) => id.to_string().parse().ok(),
            Self::Uid(uid) => Some(uid.clone()),
        }
    }
}

impl<I: fmt::Display> fmt::Display for Ref<I> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(formatter),
            Self::Uid(uid) => formatter.write_str(uid),
        }
    }
}

impl Query {
    pub(crate) fn named<I: Param>(self, table: &str, name: &Ref<I>) -> Self {
        match name {
            Ref::Id(id) => self.and(&format!("{table}.id = ?"), id),
            Ref::Uid(uid) => self.and(&format!("{table}.uid = ?"), uid),
        }
    }
}

/// The names that settings give to an application or an endpoint, each with its field.
pub(crate) fn names<I: Id>(
    uid: Option<&Uid>,
    former_id: Option<&Uid>,
) -> Vec<(&'static str, Ref<I>)> {
    let given = [("uid", uid), ("formerId", former_id)].into_iter();
    given.filter_map(|(field, name)| Some((field, name?.parse().ok()?))).collect()
}

/// Why `own` cannot have a name that already leads to `holder`, if it cannot.
pub(crate) fn clash<I: Id>(field: &str, name: &Ref<I>, own: I, holder: I) -> Option<Invalid> {
    if *name == Ref::Id(holder) {
        return Some(Invalid::new(field, "is an id on this server"));
    }
    (holder != own).then(|| Invalid::new(field, format!("belongs to {holder}")))
}

/// Fails if there is a [`clash`]. `uid_taken` is the message for one of uids.
pub(crate) fn refuse(clash: Option<Invalid>, uid_taken: &str) -> Result<()> {
    match clash {
        None => Ok(()),
        Some(clash) if clash.field == "uid" => Err(Error::Conflict(uid_taken.to_owned())),
        Some(clash) => Err(Error::Conflict(clash.to_string())),
    }
}

/// A uid that reads as an id could be hidden by what has that id.
pub fn check_uid<I: Id>(uid: Option<&Uid>) -> Result<(), Invalid> {
    match uid.map(|uid| uid.parse::<I>()) {
        Some(Ok(_)) => Err(Invalid::new("uid", "must not have the form of an id")),
        _ => Ok(()),
    }
}
