//! The servers that the lists `host`, `hostaddr` and `port` name.

use std::net::IpAddr;
use std::path::Path;

use crate::BadUrl;
use crate::options::Options;

const DEFAULT_PORT: u16 = 5432;

/// Where Linux distributions keep the socket. PostgreSQL's own default is `/tmp`.
const SOCKET_FOLDER: &str = "/var/run/postgresql";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Host {
    /// A name, an address, or a socket's folder.
    pub name: String,
    /// Where to connect, in place of looking the name up.
    pub address: Option<IpAddr>,
    pub port: u16,
}

impl Host {
    pub fn is_socket(&self) -> bool {
        self.name.starts_with('/')
    }

    pub fn name_in_password_file(&self) -> &str {
        if self.name == default_host() { "localhost" } else { &self.name }
    }
}

fn default_host() -> &'static str {
    match Path::new(SOCKET_FOLDER).is_dir() {
        true => SOCKET_FOLDER,
        false if cfg!(unix) => "/tmp",
        false => "localhost",
    }
}

pub(crate) fn list(options: &Options) -> Result<Vec<Host>, BadUrl> {
    let items = |key| options.get(key).map_or(Vec::new(), |list| list.split(',').collect());
    let (names, addresses, ports) = (items("host"), items("hostaddr"), items("port"));
    let count = names.len().max(addresses.len()).max(1);
    if !names.is_empty() && !addresses.is_empty() && names.len() != addresses.len() {
        return Err(options.refusal("hostaddr", "must have one address for each host"));
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(options.refusal("port", "must be one port, or one for each host"));
    }

    let host = |at: usize| {
        let name = item(&names, at);
        // It is sent to DNS and comes back in errors, so it must not have swallowed the password.
        let is_odd = |name: &str| !name.starts_with('/') && name.contains(['@', '=', ';', ' ']);
        if name.is_some_and(is_odd) {
            let problem =
                "is no name: part settings with spaces, and in a URL's login write @ as %40";
            return Err(options.refusal("host", problem));
        }
        let address = item(&addresses, at).map(str::parse::<IpAddr>).transpose();
        let address = address.map_err(|_| options.refusal("hostaddr", "must be an IP address"))?;
        let port = match item(&ports, if ports.len() == 1 { 0 } else { at }).map(str::parse) {
            None => DEFAULT_PORT,
            Some(Ok(port @ 1..)) => port,
            Some(_) => {
                let problem = "must be from 1 to 65535; in a URL's login write @ as %40";
                return Err(options.refusal("port", problem));
            }
        };
        let name = match (name, address) {
            (Some(name), Some(_)) if !name.starts_with('/') => name.to_owned(),
            (_, Some(address)) => address.to_string(),
            (name, None) => name.unwrap_or(default_host()).to_owned(),
        };
        Ok(Host { name, address, port })
    };
    (0..count).map(host).collect()
}

/// An empty item stands for the default.
fn item<'a>(list: &[&'a str], at: usize) -> Option<&'a str> {
    list.get(at).map(|item| item.trim()).filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_list_leaves_out_comes_from_a_variable_or_the_default() {
        for (text, environment, expected) in [
            ("postgres://", "", vec![(default_host(), 5432)]),
            ("postgres://", "PGHOST=a,b PGPORT=1", vec![("a", 1), ("b", 1)]),
            ("postgres://a:1,b", "PGPORT=2", vec![("a", 1), ("b", 5432)]),
            ("host='' port=''", "PGHOST=a PGPORT=1", vec![(default_host(), 5432)]),
            ("host=a, hostaddr=,::1", "", vec![("a", 5432), ("::1", 5432)]),
        ] {
            let hosts = list(&Options::gather(text, &environment).unwrap()).unwrap();
            let found: Vec<_> = hosts.iter().map(|host| (&*host.name, host.port)).collect();
            assert_eq!(found, expected, "{text} with {environment}");
        }
    }
}
