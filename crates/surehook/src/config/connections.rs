//! `--mailbox` and `--broker`. Their values hold passwords, so no error quotes one.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use futures_util::future::try_join_all;
use surehook_mailbox::rabbitmq::Broker;
use surehook_mailbox::{Error, Mailbox};
use surehook_store::Location;
use surehook_types::name::Uid;
use tokio::time::timeout;

use super::settings::Config;

/// The mailboxes and the brokers, each by its name.
type Named = (BTreeMap<Uid, Mailbox>, BTreeMap<Uid, Broker>);

/// How long the start waits for a mailbox to answer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);

/// Parses the URLs, and asks each mailbox for its version. One that answers and can never work stops
/// the start. One that is unreachable does not.
pub async fn open(config: &Config) -> anyhow::Result<Named> {
    let mailboxes = by_name(&config.mailbox, Mailbox::new).context("--mailbox")?;
    let authorities =
        config.ca_file.as_ref().map(std::fs::read).transpose().context("--ca-file")?;
    let broker = |url: &str| match &authorities {
        Some(pem) => Broker::trusting(url, &String::from_utf8_lossy(pem)),
        None => Broker::new(url),
    };
    let brokers = by_name(&config.broker, broker).context("--broker")?;
    let checks = mailboxes.iter().map(async |(name, mailbox)| {
        match timeout(ANSWER_TIMEOUT, mailbox.version()).await {
            Ok(Err(error @ Error::Unusable(_))) => Err(anyhow!("--mailbox: {name}: {error}")),
            _ => Ok(()),
        }
    });
    try_join_all(checks).await?;
    Ok((mailboxes, brokers))
}

fn by_name<T>(
    values: &[String],
    open: impl Fn(&str) -> Result<T, Error>,
) -> anyhow::Result<BTreeMap<Uid, T>> {
    let mut opened = BTreeMap::new();
    for value in values.iter().filter(|value| !value.trim().is_empty()) {
        for (name, url) in pairs(value)? {
            let connection = open(&url).with_context(|| name.to_string())?;
            ensure!(opened.insert(name.clone(), connection).is_none(), "{name} is given twice");
        }
    }
    Ok(opened)
}

/// Splits `NAME=URL,NAME=URL`. A comma that no `NAME=URL` follows is part of a URL's list of hosts.
fn pairs(value: &str) -> anyhow::Result<Vec<(Uid, String)>> {
    let mut pairs: Vec<(Uid, String)> = Vec::new();
    for part in value.split(',') {
        let pair = part.split_once('=').filter(|(_, url)| {
            url.contains("://") || matches!(url.parse(), Ok(Location::Postgres(_)))
        });
        let pair = pair.and_then(|(name, url)| {
            Some((name.trim().to_ascii_lowercase().parse().ok()?, url.trim().to_owned()))
        });
        match (pair, pairs.last_mut()) {
            (Some(pair), _) => pairs.push(pair),
            (None, Some((_, url))) => url.extend([",", part]),
            (None, None) => {
                return Err(anyhow!("must be NAME=URL, with a name of letters, digits and -_."));
            }
        }
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comma_between_hosts_starts_no_pair() {
        let text = "Shop=postgres://a,b/shop?sslmode=require, pay = postgres://c,\
                    bank=host=d,e port=1,2 user=me";
        let pairs = pairs(text).unwrap();
        let pairs: Vec<_> = pairs.iter().map(|(name, url)| (&**name, &**url)).collect();
        assert_eq!(
            pairs,
            [
                ("shop", "postgres://a,b/shop?sslmode=require"),
                ("pay", "postgres://c"),
                ("bank", "host=d,e port=1,2 user=me")
            ]
        );
    }
}
