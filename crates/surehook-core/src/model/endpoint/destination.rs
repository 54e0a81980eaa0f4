//! Where an endpoint leads: to the web, or through one of the operator's own connections.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};
use surehook_types::name::{Label, Uid};

use super::target::Login;
use super::{Origin, Target};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Destination {
    Web(Target),
    Link(Link),
}

/// `mailbox://NAME/source`, or `broker://NAME/` and an exchange or a queue.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Link {
    pub kind: LinkKind,
    /// As in `--mailbox NAME=URL`, in lower case. No caller ever gives a connection string.
    pub connection: Uid,
    pub name: Label,
    shown: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LinkKind {
    Mailbox,
    Broker,
}

impl LinkKind {
    fn of(url: &str) -> Option<(Self, &str)> {
        let (scheme, rest) = url.trim().split_once("://")?;
        let mut kinds = [Self::Mailbox, Self::Broker].into_iter();
        Some((kinds.find(|kind| kind.to_string().eq_ignore_ascii_case(scheme))?, rest))
    }
}

impl fmt::Display for LinkKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Mailbox { "mailbox" } else { "broker" })
    }
}

impl Destination {
    /// The URL, with any credentials masked.
    pub fn shown(&self) -> &str {
        match self {
            Self::Web(target) => target.shown(),
            Self::Link(link) => &link.shown,
        }
    }

    /// Absent for a link.
    pub fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Web(target) => Some(&target.origin),
            Self::Link(_) => None,
        }
    }

    /// Names whoever gets the requests, so that credentials can be tied to them.
    pub(super) fn audience(&self) -> String {
        match self.origin() {
            Some(Origin { tls, host, port }) => {
                format!("{}://{host}:{port}", if *tls { "https" } else { "http" })
            }
            None => self.shown().to_owned(),
        }
    }

    /// Makes [`Self::shown`] leave out whatever may be a token.
    pub(crate) fn hide_tokens(&mut self) {
        if let Self::Web(target) = self {
            target.hide_tokens();
        }
    }

    pub(super) fn take_login(&mut self) -> Login {
        match self {
            Self::Web(target) => target.take_login(),
            Self::Link(_) => Login::Absent,
        }
    }
}

impl FromStr for Destination {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match LinkKind::of(text) {
            Some(_) => text.parse().map(Self::Link),
            None => text.parse().map(Self::Web),
        }
    }
}

impl FromStr for Link {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, rest) = LinkKind::of(text).ok_or("must start with mailbox:// or broker://")?;
        let last = if kind == LinkKind::Mailbox { "source" } else { "exchange-or-queue" };
        let form = || format!("must be of the form {kind}://NAME/{last}, with a NAME of --{kind}");
        let (connection, name) = rest.split_once('/').ok_or_else(form)?;
        let connection = connection.to_ascii_lowercase().parse().map_err(|_| form())?;
        let name = name.parse().map_err(|rule| format!("has a last part that {rule}"))?;
        Ok(Self { shown: format!("{kind}://{connection}/{name}"), kind, connection, name })
    }
}

impl TryFrom<String> for Destination {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl TryFrom<String> for Link {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl Serialize for Destination {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.shown())
    }
}

impl Serialize for Link {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.shown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_part_of_a_link_keeps_its_letter_case() {
        let destination: Destination = " MAILBOX://Shop/Orders/EU\n".parse().unwrap();
        assert_eq!(destination.shown(), "mailbox://shop/Orders/EU");
        assert_eq!(destination.shown().parse(), Ok(destination));
    }

    #[test]
    fn a_link_takes_no_connection_string() {
        for url in ["mailbox://me:pw@db:5432/shop", "broker://bus", "broker://bus/", "broker:///a"]
        {
            assert!(url.parse::<Destination>().is_err(), "{url}");
        }
    }
}
