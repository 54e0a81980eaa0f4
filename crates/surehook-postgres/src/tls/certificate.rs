//! Checks for the certificates that PostgreSQL's manual tells people to make, and that rustls cannot
//! read: of X.509 version 1, self-signed, or with the host only as their common name.

use std::net::IpAddr;

use rustls::pki_types::{
    ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode, EncodeValue};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{TbsCertificate, Version};

pub(super) type Algorithms<'a> = &'a [&'static dyn SignatureVerificationAlgorithm];

#[derive(Debug, PartialEq)]
pub(super) struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub fn parse(der: &[u8]) -> Option<Self> {
        x509_cert::Certificate::from_der(der).ok().map(Self)
    }

    fn fields(&self) -> &TbsCertificate {
        &self.0.tbs_certificate
    }

    pub fn is_version_1(&self) -> bool {
        self.fields().version == Version::V1 && self.fields().extensions.is_none()
    }

    pub fn is_self_issued(&self) -> bool {
        self.fields().subject == self.fields().issuer
    }

    pub fn is_current(&self, now: UnixTime) -> bool {
        let validity = &self.fields().validity;
        let [first, last] =
            [validity.not_before, validity.not_after].map(|time| time.to_unix_duration().as_secs());
        (first..=last).contains(&now.as_secs())
    }

    pub fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'static>> {
        self.fields().subject_public_key_info.to_der().ok().map(Into::into)
    }

    pub fn constrains_names(&self) -> bool {
        self.fields().filter::<NameConstraints>().next().is_some()
    }

    /// Whether it may be an authority with this many others between it and a server. Only a root,
    /// which is trusted for being in the file, may leave that unsaid.
    pub fn may_issue(&self, authorities_below: u8, is_root: bool) -> bool {
        let is_authority = match self.fields().get::<BasicConstraints>() {
            Ok(Some((_, BasicConstraints { ca, path_len_constraint }))) => {
                ca && path_len_constraint.is_none_or(|most| authorities_below <= most)
            }
            Ok(None) => is_root && self.is_self_issued(),
            Err(_) => false,
        };
        let usage = self.fields().get::<KeyUsage>();
        is_authority
            && usage.is_ok_and(|usage| usage.is_none_or(|(_, usage)| usage.key_cert_sign()))
    }

    /// Whether it limits what it issues in a way that [`Self::may_issue`] does not cover.
    pub fn has_other_limits(&self) -> bool {
        self.fields().extensions.iter().flatten().any(|extension| match extension.extn_id {
            id if id == BasicConstraints::OID || id == KeyUsage::OID => false,
            id if id == NameConstraints::OID || id == ExtendedKeyUsage::OID => true,
            _ => extension.critical,
        })
    }

    pub fn is_signed_by(&self, issuer: &Self, algorithms: Algorithms<'_>) -> bool {
        let (Ok(signed), Some(signature)) = (self.fields().to_der(), self.0.signature.as_bytes())
        else {
            return false;
        };
        let mut named = algorithms.to_vec();
        named.retain(|algorithm| is_same(&self.fields().signature, &algorithm.signature_alg_id()));
        self.fields().issuer == issuer.fields().subject
            && issuer.has_signed(&signed, signature, &named)
    }

    /// Whether its key made the signature, with one of these algorithms.
    pub fn has_signed(&self, message: &[u8], signature: &[u8], algorithms: Algorithms<'_>) -> bool {
        let info = &self.fields().subject_public_key_info;
        let Some(key) = info.subject_public_key.as_bytes() else { return false };
        algorithms.iter().any(|algorithm| {
            is_same(&info.algorithm, &algorithm.public_key_alg_id())
                && algorithm.verify_signature(key, message, signature).is_ok()
        })
    }

    /// libpq's rule: an alternative name must match. If there is none of the host's kind, a name or
    /// an address, the common name may.
    pub fn is_for(&self, host: &ServerName<'_>) -> bool {
        let Ok(alternatives) = self.fields().get::<SubjectAltName>() else { return false };
        let text = host.to_str();
        let address = text.parse::<IpAddr>().ok().map(|address| match address {
            IpAddr::V4(address) => address.octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        });
        let mut has_hosts_kind = false;
        for name in alternatives.into_iter().flat_map(|(_, names)| names.0) {
            let (is_hosts_kind, is_match) = match name {
                GeneralName::DnsName(name) => (address.is_none(), matches(name.as_bytes(), &text)),
                GeneralName::IpAddress(octets) => {
                    (address.is_some(), address.as_deref() == Some(octets.as_bytes()))
                }
                _ => (false, false),
            };
            if is_match {
                return true;
            }
            has_hosts_kind |= is_hosts_kind;
        }
        let mut attributes = self.fields().subject.0.iter().flat_map(|part| part.0.iter());
        let common_name = attributes.find(|attribute| attribute.oid == COMMON_NAME);
        !has_hosts_kind && common_name.is_some_and(|name| matches(name.value.value(), &text))
    }
}

/// rustls names an algorithm by its identifier's DER, without the outer tag and length.
fn is_same(identifier: &AlgorithmIdentifierOwned, expected: &[u8]) -> bool {
    let mut encoded = Vec::new();
    identifier.encode_value(&mut encoded).is_ok() && encoded == expected
}

/// A leading `*.` stands for exactly one label.
fn matches(pattern: &[u8], host: &str) -> bool {
    match (pattern.strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => {
            !rest.is_empty() && domain.eq_ignore_ascii_case(rest.as_bytes())
        }
        _ => pattern.eq_ignore_ascii_case(host.as_bytes()),
    }
}
