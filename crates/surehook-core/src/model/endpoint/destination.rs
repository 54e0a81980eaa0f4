//! An endpoint's URL. It is a web address, or a link to one of the operator's own connections.
//!
//! This module knows the two forms, and not which schemes a link may have. The server's
//! `destinations` module has those.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};
use surehook_types::name::{Label, Uid};

use super::target::{Login, Origin, Target};

const LINK_FORM: &str = "name one of the server's connections, as in mailbox://NAME/source or \
                         broker://NAME/exchange-or-queue";

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Destination {
    Web(Target),
    Link(Link),
}

/// `scheme://NAME/name`, such as `mailbox://shop/orders`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Link {
    /// As in `--mailbox NAME=URL`, in lower case. No caller ever gives a connection string.
    pub connection: Uid,
    /// What to use on that connection, such as an inbox's source or an exchange.
    pub name: Label,
    shown: String,
}

impl Link {
    /// In lower case. It is also the name of the flag that sets up such connections.
    pub fn scheme(&self) -> &str {
        self.shown.split(':').next().unwrap_or_default()
    }

    /// Whether it leads to a mailbox's inbox.
    pub fn is_inbox(&self) -> bool {
        self.scheme() == "mailbox"
    }

    /// The link that a URL is, if it leads to an inbox.
    pub fn of_inbox(url: &str) -> Option<Self> {
        url.parse().ok().filter(Self::is_inbox)
    }

    /// The connection that this link names, among those of its scheme.
    pub fn find_in<'a, T>(&self, connections: &'a BTreeMap<Uid, T>) -> Result<&'a T, String> {
        let missing = || format!("this node has no --{} named {}", self.scheme(), self.connection);
        connections.get(&self.connection).ok_or_else(missing)
    }

    /// `wrong_form` is the error for text that does not have a link's three parts.
    fn parse(text: &str, wrong_form: impl Fn() -> String) -> Result<Self, String> {
        let (scheme, rest) = link_scheme(text).ok_or_else(&wrong_form)?;
        let parts = rest.split_once('/').filter(|(_, name)| !name.is_empty());
        let (connection, name) = parts.ok_or_else(&wrong_form)?;
        let connection = connection.to_ascii_lowercase().parse().map_err(|_| wrong_form())?;
        let name = name.parse().map_err(|rule| format!("has a last part that {rule}"))?;
        let shown = format!("{}://{connection}/{name}", scheme.to_ascii_lowercase());
        Ok(Self { connection, name, shown })
    }
}

/// Splits a URL after its scheme, if that could be a link's.
fn link_scheme(url: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = url.trim().split_once("://")?;
    let is_word = !scheme.is_empty() && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
    // The store takes any URL that starts with "http" for a web address, so no link may.
    let is_web = scheme.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("http"));
    (is_word && !is_web).then_some((scheme, rest))
}

impl Destination {
    /// Whether a URL that was stored as [`Self::shown`] is a link.
    pub fn is_link(shown: &str) -> bool {
        link_scheme(shown).is_some()
    }

    pub fn web(&self) -> Option<&Target> {
        match self {
            Self::Web(target) => Some(target),
            Self::Link(_) => None,
        }
    }

    pub fn link(&self) -> Option<&Link> {
        match self {
            Self::Web(_) => None,
            Self::Link(link) => Some(link),
        }
    }

    /// The URL, with any credentials masked.
    pub fn shown(&self) -> &str {
        match self {
            Self::Web(target) => target.shown(),
            Self::Link(link) => &link.shown,
        }
    }

    /// The URL, with no trace of credentials.
    pub(super) fn without_login(&self) -> Cow<'_, str> {
        self.web().map_or(Cow::Borrowed(self.shown()), Target::without_login)
    }

    /// Absent for a link.
    pub fn origin(&self) -> Option<&Origin> {
        self.web().map(|target| &target.origin)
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
        if !Self::is_link(text) {
            return text.parse().map(Self::Web);
        }
        let wrong_form = || format!("must start with https:// or http://, or {LINK_FORM}");
        Link::parse(text, wrong_form).map(Self::Link)
    }
}

impl FromStr for Link {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, || format!("must {LINK_FORM}"))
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
