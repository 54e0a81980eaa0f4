//! Whether a certificate is for a host. OpenSSL decides, except in two cases that curl also accepts.

use std::net::IpAddr;

use openssl::error::ErrorStack;
use openssl::nid::Nid;
use openssl::ssl::{Ssl, SslVerifyMode};
use openssl::stack::StackRef;
use openssl::x509::verify::X509CheckFlags;
use openssl::x509::{X509, X509Ref, X509StoreContextRef, X509VerifyResult};
use url::Host;

/// OpenSSL's `X509_V_ERR_HOSTNAME_MISMATCH` and `X509_V_ERR_IP_ADDRESS_MISMATCH`.
pub const WRONG_HOST: [i32; 2] = [62, 64];

/// The id of the extension for name constraints, 2.5.29.30, in DER.
const NAME_CONSTRAINTS: [u8; 5] = [0x06, 0x03, 0x55, 0x1d, 0x1e];

/// Makes the handshake ask for the host's certificate, and fail with any other.
pub fn require(session: &mut Ssl, host: &Host) -> Result<(), ErrorStack> {
    let host = match host {
        // The last dot of an absolute name is in no certificate.
        Host::Domain(name) => {
            name.strip_suffix('.').filter(|rest| !rest.is_empty()).unwrap_or(name).into()
        }
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => address.to_string(),
    };
    match host.parse() {
        Ok(address) => session.param_mut().set_ip(address)?,
        Err(_) => {
            session.set_hostname(&host)?;
            session.param_mut().set_hostflags(X509CheckFlags::NO_PARTIAL_WILDCARDS);
            session.param_mut().set_host(&host)?;
        }
    }
    // Only a wrong host is ever overlooked. OpenSSL then goes on with all its other checks.
    let verify = move |is_valid: bool, context: &mut X509StoreContextRef| {
        let is_overlooked = !is_valid
            && WRONG_HOST.contains(&context.error().as_raw())
            && context.chain().is_some_and(|chain| is_also_for(chain, &host));
        if is_overlooked {
            context.set_error(X509VerifyResult::OK);
        }
        is_valid || is_overlooked
    };
    session.set_verify_callback(SslVerifyMode::PEER, verify);
    Ok(())
}

/// The chain begins with the receiver's certificate.
fn is_also_for(chain: &StackRef<X509>, host: &str) -> bool {
    let Some(certificate) = chain.get(0) else { return false };
    match certificate.subject_alt_names() {
        // To OpenSSL, `*.example.com` does not cover `web_app.example.com`.
        Some(names) => {
            host.contains('_')
                && names.iter().filter_map(|name| name.dnsname()).any(|name| covers(name, host))
        }
        // By default, the `openssl` command writes the host only as the common name. Nothing holds
        // that to an authority's name constraints, so it does not count under one that has any.
        None => {
            let mut names = certificate.subject_name().entries_by_nid(Nid::COMMONNAME);
            names.any(|name| {
                str::from_utf8(name.data().as_slice()).is_ok_and(|name| covers(name, host))
            }) && !chain.iter().skip(1).any(may_constrain_names)
        }
    }
}

/// A wildcard stands for one whole label of a name, under a domain of two labels or more.
fn covers(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, parent))) => {
            domain.contains('.')
                && domain.eq_ignore_ascii_case(parent)
                && host.parse::<IpAddr>().is_err()
        }
        _ => pattern.eq_ignore_ascii_case(host),
    }
}

/// The crate cannot read this extension. Finding its id elsewhere in the bytes errs on the safe side.
fn may_constrain_names(authority: &X509Ref) -> bool {
    let has_id =
        |der: Vec<u8>| der.windows(NAME_CONSTRAINTS.len()).any(|id| id == NAME_CONSTRAINTS);
    authority.to_der().map_or(true, has_id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_covers_one_label_of_a_name() {
        for (pattern, host, is_covered) in [
            ("Hooks.Example.com", "hooks.example.com", true),
            ("*.example.com", "web_app.example.com", true),
            ("*.example.com", "example.com", false),
            ("*.example.com", "a.b.example.com", false),
            ("h*.example.com", "hooks.example.com", false),
            ("*.com", "example.com", false),
            ("*.0.0.1", "127.0.0.1", false),
            ("example.com\0.test", "example.com", false),
        ] {
            assert_eq!(covers(pattern, host), is_covered, "{pattern} for {host}");
        }
    }
}
