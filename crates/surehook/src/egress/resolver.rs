//! DNS, with a cache.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use hickory_resolver::TokioResolver;
use hickory_resolver::config::{NameServerConfig, ResolverConfig};
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use surehook_types::answer::Fault;

use super::failure::Failure;

/// The longest that "no such name" is cached.
const MAX_NEGATIVE_TTL: Duration = Duration::from_secs(5);

/// The longest that an address is cached.
const MAX_TTL: Duration = Duration::from_secs(300);

pub struct Resolver(TokioResolver);

impl Resolver {
    /// With no `servers`, it uses the system's.
    pub fn new(servers: &[SocketAddr]) -> anyhow::Result<Self> {
        let server = |address: &SocketAddr| {
            let mut config = NameServerConfig::udp_and_tcp(address.ip());
            config.connections.iter_mut().for_each(|connection| connection.port = address.port());
            config
        };
        let mut builder = if servers.is_empty() {
            TokioResolver::builder_tokio()
                .context("cannot read the system's DNS settings; give --dns-server")?
        } else {
            let config = ResolverConfig::from_name_servers(servers.iter().map(server).collect());
            TokioResolver::builder_with_config(config, TokioRuntimeProvider::default())
        };
        let options = builder.options_mut();
        options.negative_max_ttl = Some(MAX_NEGATIVE_TTL);
        options.positive_max_ttl = Some(MAX_TTL);
        // One connection to a DNS server is shared, and names that hang must not fill it.
        options.max_active_requests = 4_096;
        Ok(Self(builder.build()?))
    }

    /// A name's addresses, alternating between IPv6 and IPv4.
    pub async fn resolve(&self, name: &str) -> Result<Vec<IpAddr>, Failure> {
        let failure = |detail| Failure { fault: Fault::Dns, detail };
        let found = self.0.lookup_ip(name).await.map_err(|error| match error {
            _ if error.is_no_records_found() => failure(format!("{name} has no address")),
            _ => failure(format!("cannot resolve {name}: {error}")),
        })?;
        let (v4, v6): (Vec<_>, Vec<_>) = found.iter().partition(IpAddr::is_ipv4);
        let turns = (0..v4.len().max(v6.len())).flat_map(|turn| [v6.get(turn), v4.get(turn)]);
        Ok(turns.flatten().copied().collect())
    }
}
