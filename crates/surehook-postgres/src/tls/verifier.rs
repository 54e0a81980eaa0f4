//! Checks as much of the server's certificate as the settings ask for.
//!
//! rustls gives the verdict, with three additions for authorities that the user named in a file:
//! a self-signed certificate that is itself in the file, a certificate of version 1, and libpq's
//! wider rule for names. None of them applies to the system's authorities.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
    verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::certificate::Certificate;
use super::files;
use super::settings::{Roots, TlsSettings};
use crate::BadUrl;

pub(super) const UNTRUSTED: &str = "the server's certificate is from no trusted authority: give its \
    authority's certificates as sslrootcert, or the certificate itself if it is self-signed";

/// The most certificates of a server's that are tried as the issuer of one of version 1.
const MAX_INTERMEDIATES: usize = 8;

static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

#[derive(Debug)]
pub(super) struct Verifier {
    /// With none, any certificate is accepted.
    trust: Option<Trust>,
    check_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
struct Trust {
    /// There is none if no trusted certificate may issue others.
    chain: Option<Arc<WebPkiServerVerifier>>,
    /// What `sslrootcert` holds.
    named: Vec<CertificateDer<'static>>,
    checks_revocation: bool,
}

impl Verifier {
    pub fn new(settings: &TlsSettings, provider: &Arc<CryptoProvider>) -> Result<Self, BadUrl> {
        let revocations = settings.revocations.as_deref();
        let trust = settings.roots.as_ref().map(|roots| Trust::read(roots, revocations, provider));
        Ok(Self {
            trust: trust.transpose()?,
            check_name: settings.check_name,
            algorithms: provider.signature_verification_algorithms,
        })
    }

    /// Whether a root has signed it, or has signed an intermediate that has. rustls checks limits
    /// such as those on names, and this does not, so an authority that has any is left out.
    fn is_issued_by_named(
        &self,
        trust: &Trust,
        server: &Certificate,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> bool {
        let usable = |list: &[CertificateDer<'_>]| -> Vec<Certificate> {
            let parsed = list.iter().filter_map(|der| Certificate::parse(der));
            parsed.filter(|issuer| issuer.is_current(now) && !issuer.has_other_limits()).collect()
        };
        let roots = usable(&trust.named);
        let is_from_root = |issued: &Certificate, authorities_below| {
            roots.iter().any(|root| {
                root.may_issue(authorities_below, true)
                    && issued.is_signed_by(root, self.algorithms.all)
            })
        };
        let intermediates = usable(&intermediates[..intermediates.len().min(MAX_INTERMEDIATES)]);
        is_from_root(server, 0)
            || intermediates.iter().any(|issuer| {
                issuer.may_issue(0, false)
                    && server.is_signed_by(issuer, self.algorithms.all)
                    && is_from_root(issuer, 1)
            })
    }

    /// Checks the issuer and the dates of a certificate that rustls has refused.
    fn verify_unusual(
        &self,
        trust: &Trust,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
        refusal: Error,
    ) -> Result<(), Error> {
        let Some(server) = Certificate::parse(der) else { return Err(refusal) };
        let is_trusted = if server.is_self_issued() && trust.named.contains(der) {
            true
        } else if server.is_version_1() {
            self.is_issued_by_named(trust, &server, intermediates, now)
        } else if server.is_self_issued() {
            false
        } else {
            return Err(refusal);
        };
        let problem = if !is_trusted {
            UNTRUSTED
        } else if !server.is_current(now) {
            "the server's certificate has expired, or is not valid yet"
        } else if trust.checks_revocation {
            "sslcrl cannot be honoured for a certificate that is self-signed or of X.509 version 1"
        } else {
            return Ok(());
        };
        Err(Error::General(problem.into()))
    }
}

impl Trust {
    fn read(
        roots: &Roots,
        revocations: Option<&Path>,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Self, BadUrl> {
        let (named, authorities) = match roots {
            Roots::System => (Vec::new(), SYSTEM_ROOTS.clone()),
            Roots::File(file) => {
                let named: Vec<CertificateDer<'static>> = files::sections("sslrootcert", file)?;
                // rustls would take any certificate for an authority, whatever it says of itself.
                let is_authority = |der: &&CertificateDer<'_>| {
                    Certificate::parse(der).is_none_or(|root| {
                        root.may_issue(0, true) && root.is_current(UnixTime::now())
                    })
                };
                let mut authorities = RootCertStore::empty();
                authorities.add_parsable_certificates(named.iter().filter(is_authority).cloned());
                (named, Arc::new(authorities))
            }
        };
        let lists = revocations.map(|file| files::sections("sslcrl", file)).transpose()?;
        let chain = (!authorities.is_empty()).then(|| {
            WebPkiServerVerifier::builder_with_provider(authorities, provider.clone())
                .with_crls(lists.unwrap_or_default())
                .enforce_revocation_expiration()
                .build()
        });
        let chain = chain.transpose().map_err(|error| {
            BadUrl(format!("sslcrl must hold lists of version 2, each with a CRL number: {error}"))
        })?;
        Ok(Self { chain, named, checks_revocation: revocations.is_some() })
    }

    /// rustls holds only alternative names to an authority's limits, so a common name could evade them.
    fn allows_libpqs_names(&self, intermediates: &[CertificateDer<'_>]) -> bool {
        let is_unlimited =
            |der: &[u8]| Certificate::parse(der).is_some_and(|it| !it.constrains_names());
        !self.named.is_empty()
            && self.named.iter().all(|der| is_unlimited(der))
            && intermediates.iter().all(|der| is_unlimited(der))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let verdict = match &trust.chain {
            Some(chain) => chain.verify_server_cert(der, intermediates, name, ocsp, now),
            None => Err(CertificateError::UnknownIssuer.into()),
        };
        let may_use_libpqs_names = match verdict {
            Ok(verified) => return Ok(verified),
            // rustls looks at the name last, so all else is in order.
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) => trust.allows_libpqs_names(intermediates),
            Err(refusal) => {
                self.verify_unusual(trust, der, intermediates, now, refusal)?;
                true
            }
        };
        let has_name = || Certificate::parse(der).is_some_and(|server| server.is_for(name));
        if self.check_name && !(may_use_libpqs_names && has_name()) {
            let name = name.to_str();
            return Err(Error::General(format!(
                "the server's certificate is not valid for name {name}"
            )));
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(server) = if_unreadable_to_rustls(der) else {
            return verify_tls12_signature(message, der, signed, &self.algorithms);
        };
        let is_valid = self.algorithms.mapping.iter().any(|(scheme, algorithms)| {
            *scheme == signed.scheme && server.has_signed(message, signed.signature(), algorithms)
        });
        is_valid
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match if_unreadable_to_rustls(der).and_then(|server| server.public_key()) {
            Some(key) => {
                verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
            }
            None => verify_tls13_signature(message, der, signed, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn if_unreadable_to_rustls(der: &CertificateDer<'_>) -> Option<Certificate> {
    ParsedCertificate::try_from(der).is_err().then(|| Certificate::parse(der)).flatten()
}
