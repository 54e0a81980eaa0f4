//! Reads the files that the TLS options name. An error names the option and the file.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::certificate::Certificate;
use super::settings::Identity;
use crate::BadUrl;
use crate::environment::owner_and_mode;

pub(super) fn bad_file(option: &str, path: &Path, problem: impl Display) -> BadUrl {
    BadUrl(format!("{option} {}: {problem}", path.display()))
}

fn read(option: &str, path: &Path) -> Result<Vec<u8>, BadUrl> {
    let bytes = fs::read(path).map_err(|error| bad_file(option, path, error))?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

/// A PEM file's sections of one kind, of which it must have some.
pub(super) fn sections<T: PemObject>(option: &str, path: &Path) -> Result<Vec<T>, BadUrl> {
    match T::pem_slice_iter(&read(option, path)?).collect::<Result<Vec<T>, _>>() {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err(bad_file(option, path, "it is not PEM, or holds something else")),
    }
}

/// As in libpq, there is none if the certificate's file does not exist.
pub(super) fn identity(
    identity: &Identity,
    provider: &CryptoProvider,
) -> Result<Option<CertifiedKey>, BadUrl> {
    let Identity { certificate, key } = identity;
    if certificate.try_exists().is_ok_and(|exists| !exists) {
        return Ok(None);
    }
    let chain: Vec<CertificateDer<'static>> = sections("sslcert", certificate)?;
    let Some(key_path) = key else {
        let problem = "it needs its key as sslkey. If it is the server's authority, as Prisma \
                       takes it, give it as sslrootcert instead";
        return Err(bad_file("sslcert", certificate, problem));
    };
    let key = provider.key_provider.load_private_key(private_key(key_path)?).map_err(|_| {
        bad_file("sslkey", key_path, "it must be RSA of 2,048 bits or more, ECDSA or Ed25519")
    })?;
    let certified = Certificate::parse(&chain[0]).and_then(|parsed| parsed.public_key());
    if certified.zip(key.public_key()).is_some_and(|(certified, own)| *certified != *own) {
        return Err(bad_file("sslkey", key_path, "it is not the key of the sslcert"));
    }
    // rustls's own constructor compares the keys too, but refuses a certificate of version 1.
    Ok(Some(CertifiedKey::new(chain, key)))
}

fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, BadUrl> {
    let refuse = |problem: &str| bad_file("sslkey", path, problem);
    let metadata = fs::metadata(path).map_err(|error| refuse(&error.to_string()))?;
    // libpq's rule. A group may read a key that root owns.
    let (owner, mode) = owner_and_mode(&metadata);
    if mode & if owner == 0 { 0o037 } else { 0o077 } != 0 {
        return Err(refuse("others have access to it; run chmod 600 on it"));
    }
    let bytes = read("sslkey", path)?;
    let text = String::from_utf8_lossy(&bytes);
    if text.contains("BEGIN ENCRYPTED") || text.contains("4,ENCRYPTED") {
        return Err(refuse(
            "it is encrypted, and Surehook cannot honour sslpassword; give a copy made with \
             `openssl pkey -in KEY -out COPY`",
        ));
    }
    let key = PrivateKeyDer::from_pem_slice(&bytes).or_else(|_| PrivateKeyDer::try_from(bytes));
    key.map_err(|_| refuse("it holds no private key, in PEM or DER"))
}
