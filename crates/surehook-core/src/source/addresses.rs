//! The addresses that a source takes requests from.

use std::net::IpAddr;

use http::HeaderMap;
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::refusal::{Refusal, RefusalReason};

/// One address, or a range such as `203.0.113.0/24`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String)]
pub struct AddressRange(IpNet);

impl TryFrom<String> for AddressRange {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim();
        let one = |address: IpAddr| IpNet::from(address.to_canonical());
        match text.parse().or_else(|_| text.parse().map(one)) {
            // Senders' addresses are compared as IPv4, so this would match none.
            Ok(IpNet::V6(range)) if range.network().to_ipv4_mapped().is_some() => {
                Err("must be written as an IPv4 range, without ::ffff:")
            }
            Ok(range) if range.prefix_len() > 0 => Ok(Self(range)),
            Ok(_) => Err("must not be the range of all addresses"),
            Err(_) => Err("must be a range such as 203.0.113.0/24, or one address"),
        }
    }
}

impl From<AddressRange> for String {
    fn from(range: AddressRange) -> Self {
        range.0.to_string()
    }
}

/// Refuses a request whose sender is in none of the `allowed` ranges.
pub(super) fn check(
    allowed: &[AddressRange],
    peer: IpAddr,
    headers: &HeaderMap,
    trusted_proxies: &[IpNet],
) -> Result<(), Refusal> {
    let problem = match sender(peer, headers, trusted_proxies) {
        Some(sender) if allowed.iter().any(|range| range.0.contains(&sender)) => return Ok(()),
        Some(sender) => format!("it came from {sender}, which is not an allowed address"),
        None => "a trusted proxy named no sender in X-Forwarded-For".into(),
    };
    Err(Refusal::new(RefusalReason::BadAddress, problem))
}

/// Each proxy appends its peer to `X-Forwarded-For`. So the sender is the last address that is not a
/// trusted proxy's, and whatever stands before it is only the sender's claim.
pub fn sender(peer: IpAddr, headers: &HeaderMap, trusted_proxies: &[IpNet]) -> Option<IpAddr> {
    let lines = headers.get_all("x-forwarded-for").into_iter();
    let mut hops = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b',')).rev();
    let is_proxy = |address: &IpAddr| trusted_proxies.iter().any(|range| range.contains(address));

    let mut sender = peer.to_canonical();
    if is_proxy(&sender) {
        sender = address(hops.next()?)?;
    }
    while is_proxy(&sender) {
        // The first of the list is the sender, even if it is in the proxies' range.
        let Some(hop) = hops.next() else { break };
        sender = address(hop)?;
    }
    Some(sender)
}

/// Some proxies add the port.
fn address(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    let with_port = || hop.parse::<std::net::SocketAddr>().map(|socket| socket.ip());
    hop.parse().or_else(|_| with_port()).ok().map(|address| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ipv4_address_in_ipv6_clothing_is_understood_and_such_a_range_is_refused() {
        let parse = |text: &str| AddressRange::try_from(text.to_owned()).map(String::from);
        assert_eq!(parse("::ffff:192.0.2.1").as_deref(), Ok("192.0.2.1/32"));
        assert!(parse("::ffff:192.0.2.0/120").unwrap_err().contains("IPv4"));
    }

    #[test]
    fn only_what_a_trusted_proxy_has_appended_is_believed() {
        let proxies = ["10.0.0.0/8".parse().unwrap()];
        for (peer, lines, expected) in [
            ("192.0.2.1", &["203.0.113.7"][..], Some("192.0.2.1")),
            ("::ffff:192.0.2.1", &[], Some("192.0.2.1")),
            ("10.0.0.1", &["203.0.113.7, 192.0.2.1"], Some("192.0.2.1")),
            ("10.0.0.1", &["203.0.113.7", "192.0.2.1:443,10.0.0.2"], Some("192.0.2.1")),
            ("10.0.0.1", &["[2001:db8::1]:443"], Some("2001:db8::1")),
            ("10.0.0.1", &["10.0.0.3, 10.0.0.2"], Some("10.0.0.3")),
            ("10.0.0.1", &["203.0.113.7, unknown"], None),
            ("10.0.0.1", &[], None),
        ] {
            let mut headers = HeaderMap::new();
            for line in lines {
                headers.append("x-forwarded-for", line.parse().unwrap());
            }
            let found = sender(peer.parse().unwrap(), &headers, &proxies);
            assert_eq!(found.map(|address| address.to_string()).as_deref(), expected, "{lines:?}");
        }
    }
}
