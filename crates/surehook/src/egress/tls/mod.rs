//! The client's side of TLS: whom it trusts, and how it identifies itself.

mod explain;
mod names;

use std::hash::{Hash, Hasher};
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use aws_lc_rs::digest;
pub(super) use explain::late_refusal;
use openssl::error::ErrorStack;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{Ssl, SslContext, SslMethod, SslMode, SslOptions, SslVerifyMode, SslVersion};
use openssl::x509::X509;
use openssl::x509::verify::X509VerifyFlags;
use surehook_types::answer::Fault;
use tokio::io::BufWriter;
use tokio::net::TcpStream;
use tokio_openssl::SslStream;
use url::Host;

use super::failure::Failure;

/// The suites for TLS 1.2: AES in GCM or CBC mode, and ChaCha20, with a server's certificate.
const CIPHERS: &str = "DEFAULT:!aNULL:!eNULL:!aDSS:!PSK:!SRP:!3DES:!RC4";

/// 112 bits: RSA and Diffie-Hellman keys of 2,048 bits or more, and no signatures with SHA-1.
const SECURITY_LEVEL: u32 = 2;

/// `SSL_OP_LEGACY_SERVER_CONNECT`. As browsers do, it takes a server that lacks RFC 5746's extension.
const LEGACY_SERVER_CONNECT: SslOptions = SslOptions::from_bits_retain(0x4);

/// A client's certificate, followed by those of its authorities, and its private key.
pub type Identity = (Vec<X509>, PKey<Private>);

/// Two are equal only if they were made from the same authorities and the same identity. Cloning is
/// cheap.
#[derive(Clone)]
pub struct TlsSettings(Arc<Inner>);

struct Inner {
    /// A digest of `trusted` and `identity`.
    fingerprint: digest::Digest,
    /// Certificates as DER.
    trusted: Vec<Vec<u8>>,
    identity: Option<Identity>,
    /// Made at its first use. Parsing the system's authorities would slow every command down.
    context: OnceLock<Result<SslContext, ErrorStack>>,
}

impl TlsSettings {
    /// Trusts the system's authorities and the certificates in `more`, and has no identity.
    pub fn system(more: &[X509]) -> anyhow::Result<Self> {
        let system = rustls_native_certs::load_native_certs().certs;
        let mut trusted: Vec<_> = system.iter().map(|certificate| certificate.to_vec()).collect();
        for certificate in more {
            trusted.push(certificate.to_der()?);
        }
        if trusted.is_empty() {
            tracing::warn!(
                "no certificate authorities were found, so https will fail; give --ca-file"
            );
        }
        Self::new(trusted, None)
    }

    /// Every argument must go into the fingerprint.
    pub fn new(trusted: Vec<Vec<u8>>, identity: Option<Identity>) -> anyhow::Result<Self> {
        let fingerprint = fingerprint(&trusted, identity.as_ref())?;
        Ok(Self(Arc::new(Inner { fingerprint, trusted, identity, context: OnceLock::new() })))
    }

    /// Makes the handshake, and verifies that the certificate is trusted and is for `host`.
    pub(super) async fn connect(
        &self,
        host: &Host,
        stream: TcpStream,
    ) -> Result<BufWriter<SslStream<TcpStream>>, Failure> {
        let stream = self.session(host).and_then(|session| SslStream::new(session, stream));
        let mut stream = stream.map_err(|error| Failure::new(Fault::Tls, error))?;
        match Pin::new(&mut stream).connect().await {
            // With the buffer, a small request is one record, and hyper does not copy a large body.
            Ok(()) => Ok(BufWriter::new(stream)),
            Err(error) => Err(explain::handshake(&error, stream.ssl().verify_result(), host)),
        }
    }

    fn session(&self, host: &Host) -> Result<Ssl, ErrorStack> {
        let Inner { trusted, identity, context: made, .. } = &*self.0;
        let made = made.get_or_init(|| context(trusted, identity.as_ref()));
        let mut session = Ssl::new(made.as_ref().map_err(Clone::clone)?)?;
        names::require(&mut session, host)?;
        Ok(session)
    }
}

impl PartialEq for TlsSettings {
    fn eq(&self, other: &Self) -> bool {
        self.0.fingerprint.as_ref() == other.0.fingerprint.as_ref()
    }
}

impl Eq for TlsSettings {}

impl Hash for TlsSettings {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Every request hashes its key, and eight bytes of a digest spread as well as all of it.
        state.write(&self.0.fingerprint.as_ref()[..8]);
    }
}

fn context(trusted: &[Vec<u8>], identity: Option<&Identity>) -> Result<SslContext, ErrorStack> {
    let mut builder = SslContext::builder(SslMethod::tls_client())?;
    builder.set_verify(SslVerifyMode::PEER);
    builder.set_min_proto_version(Some(SslVersion::TLS1_2))?;
    builder.set_security_level(SECURITY_LEVEL);
    builder.set_cipher_list(CIPHERS)?;
    builder.set_options(SslOptions::ALL | SslOptions::NO_COMPRESSION | LEGACY_SERVER_CONNECT);
    // Many servers close without TLS's last alert. HTTP's own framing shows if a body was cut short.
    builder.set_options(SslOptions::IGNORE_UNEXPECTED_EOF);
    builder.set_alpn_protos(b"\x08http/1.1")?;
    // The first two are what writing to a socket that does not block needs.
    builder.set_mode(
        SslMode::ACCEPT_MOVING_WRITE_BUFFER
            | SslMode::ENABLE_PARTIAL_WRITE
            | SslMode::RELEASE_BUFFERS,
    );
    builder.set_read_ahead(true);

    // A chain may end at any trusted certificate, be it an intermediate or the receiver's own.
    builder.verify_param_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
    // One damaged certificate among the system's must not cost the others.
    for certificate in trusted.iter().filter_map(|der| X509::from_der(der).ok()) {
        builder.cert_store_mut().add_cert(certificate)?;
    }
    if let Some((chain, key)) = identity {
        for (index, certificate) in chain.iter().enumerate() {
            match index {
                0 => builder.set_certificate(certificate)?,
                _ => builder.add_extra_chain_cert(certificate.clone())?,
            }
        }
        builder.set_private_key(key)?;
    }
    Ok(builder.build())
}

fn fingerprint(
    trusted: &[Vec<u8>],
    identity: Option<&Identity>,
) -> Result<digest::Digest, ErrorStack> {
    let mut context = digest::Context::new(&digest::SHA256);
    // With a label and a length before each part, different settings never give the same bytes.
    let mut add = |label: u8, part: &[u8]| {
        context.update(&[label]);
        context.update(&part.len().to_be_bytes());
        context.update(part);
    };
    trusted.iter().for_each(|certificate| add(b't', certificate));
    if let Some((chain, key)) = identity {
        for certificate in chain {
            add(b'c', &certificate.to_der()?);
        }
        add(b'k', &key.private_key_to_der()?);
    }
    Ok(context.finish())
}
