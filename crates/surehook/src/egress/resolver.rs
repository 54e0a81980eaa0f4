//! DNS, with a cache.

use std::collections::HashMap;
use std::fmt::Display;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::Context;
use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::lookup_ip::LookupIp;
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::op::Query;
use hickory_resolver::proto::rr::{Name, RecordType};
use hickory_resolver::{Hosts, TokioResolver};
use surehook_types::answer::Fault;

use super::failure::Failure;

/// The longest that "no such name" is cached.
const MAX_NEGATIVE_TTL: Duration = Duration::from_secs(5);

/// The longest that an address is cached.
const MAX_TTL: Duration = Duration::from_secs(300);

/// How long both kinds of address are waited for, before the IPv4 ones alone will do.
const WAIT_FOR_IPV6: Duration = Duration::from_millis(500);

/// The other way round. It is longer, since many machines cannot reach an IPv6 address.
const WAIT_FOR_IPV4: Duration = Duration::from_secs(2);

/// The longest that half an answer is cached.
const MAX_PARTIAL_TTL: Duration = Duration::from_secs(30);

const MAX_PARTIAL_ANSWERS: usize = 4_096;

pub struct Resolver {
    dns: TokioResolver,
    hosts: Hosts,
    /// Answers with one kind of address, each with its expiry. The library does not cache that a
    /// question went unanswered, so every request would wait for the other kind again.
    partial: Mutex<HashMap<Name, (LookupIp, Instant)>>,
}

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
        options.use_hosts_file = ResolveHosts::Never;
        let hosts = Hosts::from_system().unwrap_or_default();
        Ok(Self { dns: builder.build()?, hosts, partial: Mutex::default() })
    }

    /// A host's addresses, alternating between IPv6 and IPv4.
    pub async fn resolve(&self, host: &str) -> Result<Vec<IpAddr>, Failure> {
        let failure = |detail| Failure { fault: Fault::Dns, detail };
        let name = name(host).ok_or_else(|| failure(format!("{host} cannot be a name in DNS")))?;
        let mut found = self.in_hosts_file(&name);
        if found.is_empty() {
            let answer = self.ask(name).await.map_err(|error| match error {
                _ if error.is_no_records_found() => failure(format!("{host} has no address")),
                _ => failure(format!("cannot resolve {host}: {error}")),
            })?;
            found.extend(answer.iter());
        }
        let (v4, v6): (Vec<_>, Vec<_>) = found.into_iter().partition(IpAddr::is_ipv4);
        let turns = (0..v4.len().max(v6.len())).flat_map(|turn| [v6.get(turn), v4.get(turn)]);
        Ok(turns.flatten().copied().collect())
    }

    /// The library would still ask DNS for the kind of address that the file lacks.
    fn in_hosts_file(&self, name: &Name) -> Vec<IpAddr> {
        let queries =
            [RecordType::A, RecordType::AAAA].map(|kind| Query::query(name.clone(), kind));
        let entries = queries.iter().filter_map(|query| self.hosts.lookup_static_host(query));
        entries.flat_map(LookupIp::from).collect()
    }

    /// Asks for both kinds of address. Some DNS servers never answer for one of them.
    async fn ask(&self, name: Name) -> Result<LookupIp, NetError> {
        let known = self.partial().get(&name).cloned();
        if let Some((answer, _)) = known.filter(|(_, expiry)| Instant::now() < *expiry) {
            return Ok(answer);
        }
        let half = tokio::select! {
            biased;
            both = self.dns.lookup_ip(name.clone()) => return both,
            Ok(half) = self.ask_after(WAIT_FOR_IPV6, &name, RecordType::A) => half,
            Ok(half) = self.ask_after(WAIT_FOR_IPV4, &name, RecordType::AAAA) => half,
        };
        let mut partial = self.partial();
        if partial.len() == MAX_PARTIAL_ANSWERS {
            partial.clear();
        }
        let expiry = half.valid_until().min(Instant::now() + MAX_PARTIAL_TTL);
        partial.insert(name, (half.clone(), expiry));
        Ok(half)
    }

    /// If this kind has been answered meanwhile, it comes from the library's cache.
    async fn ask_after(
        &self,
        wait: Duration,
        name: &Name,
        kind: RecordType,
    ) -> Result<LookupIp, NetError> {
        tokio::time::sleep(wait).await;
        self.dns.lookup(name.clone(), kind).await.map(LookupIp::from)
    }

    fn partial(&self) -> MutexGuard<'_, HashMap<Name, (LookupIp, Instant)>> {
        self.partial.lock().expect("the cache is never poisoned")
    }
}

/// The failure of a request whose whole time went on DNS.
pub fn no_answer(host: &impl Display, limit: Duration) -> Failure {
    Failure { fault: Fault::Dns, detail: format!("no answer from DNS for {host} within {limit:?}") }
}

/// Takes a URL's host byte for byte. The library's own parser refuses names that are in use, such as
/// `web_app`.
fn name(host: &str) -> Option<Name> {
    let absolute = host.strip_suffix('.');
    let mut name =
        Name::from_labels(absolute.unwrap_or(host).split('.').map(str::as_bytes)).ok()?;
    name.set_fqdn(absolute.is_some());
    Some(name)
}
