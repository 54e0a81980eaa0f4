//! Checks as much of the server's certificate as the settings ask for.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::BadUrl;

#[derive(Debug)]
pub(crate) struct TlsSettings {
    /// With none, any certificate is accepted.
    pub roots: Option<Roots>,
    pub check_name: bool,
    pub only_tls13: bool,
}

/// The authorities to trust.
#[derive(Debug, PartialEq)]
pub(crate) enum Roots {
    System,
    File(PathBuf),
}

impl TlsSettings {
    pub fn connector(&self) -> Result<MakeRustlsConnect, BadUrl> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = CertificateVerifier {
            chain: self.roots.as_ref().map(|roots| trust(roots, provider.clone())).transpose()?,
            check_name: self.check_name,
            algorithms: provider.signature_verification_algorithms,
        };
        let tls13 = [&rustls::version::TLS13];
        let versions = if self.only_tls13 { &tls13 } else { rustls::DEFAULT_VERSIONS };
        let tls = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(versions)
            .expect("the default provider has these versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(MakeRustlsConnect::new(tls.with_no_client_auth()))
    }
}

fn trust(
    roots: &Roots,
    provider: Arc<CryptoProvider>,
) -> Result<Arc<WebPkiServerVerifier>, BadUrl> {
    let certificates = match roots {
        Roots::File(file) => CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .map_err(|error| BadUrl(format!("sslrootcert {}: {error}", file.display())))?,
        Roots::System => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    WebPkiServerVerifier::builder_with_provider(roots.into(), provider)
        .build()
        .map_err(|e| BadUrl(format!("sslrootcert: {e}")))
}

#[derive(Debug)]
struct CertificateVerifier {
    chain: Option<Arc<WebPkiServerVerifier>>,
    check_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for CertificateVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(chain) = &self.chain else { return Ok(ServerCertVerified::assertion()) };
        match chain.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            Err(rustls::Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) if !self.check_name => Ok(ServerCertVerified::assertion()),
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
