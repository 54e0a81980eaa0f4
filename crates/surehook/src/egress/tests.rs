//! Which requests share a connection, as a TLS server on loopback sees it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, Response};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use openssl::pkey::PKey;
use openssl::x509::X509;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use surehook_core::egress::address::AddressPolicy;
use surehook_core::model::endpoint::Target;
use surehook_types::answer::Fault;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

use super::{Egress, EgressRoute, Failure, Outgoing, TlsSettings};

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    /// They all have one name, so only their keys tell them apart.
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Test");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn trust(&self) -> Vec<Vec<u8>> {
        vec![self.0.der().to_vec()]
    }

    fn certify(&self, name: &str) -> (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>) {
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new([name.to_owned()]).unwrap();
        let certificate = params.signed_by(&key, &self.0).unwrap();
        (vec![certificate.der().clone()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))
    }
}

/// A client, and a server that asks for a certificate and also admits clients with none.
struct Rig {
    egress: Egress,
    target: Target,
    _server: AbortOnDropHandle<()>,
}

/// What the server knew of the connection that a request came on.
#[derive(Debug, PartialEq)]
struct Peer {
    /// Counted from 0, in the order of their opening.
    connection: u8,
    /// Empty for a client with no identity.
    certificate: Vec<u8>,
}

impl Rig {
    async fn new(authority: &Authority) -> Self {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut roots = RootCertStore::empty();
        roots.add(authority.0.der().clone()).unwrap();
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
        let (chain, key) = authority.certify("127.0.0.1");
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients.allow_unauthenticated().build().unwrap())
            .with_single_cert(chain, key)
            .unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let server = tokio::spawn(serve(listener, Arc::new(config).into()));
        Self {
            // The target is an address, so the DNS server is never asked.
            egress: Egress::new(&[address], 8).unwrap(),
            target: format!("https://{address}/").parse().unwrap(),
            _server: AbortOnDropHandle::new(server),
        }
    }

    async fn send(&self, tls: &TlsSettings) -> Result<Peer, Failure> {
        let loopback = AddressPolicy {
            ranges: vec!["127.0.0.1/32".parse().unwrap()],
            ports: vec![1..=u16::MAX],
            https_only: true,
        };
        let request = Outgoing {
            method: Method::POST,
            target: &self.target,
            tls,
            route: &EgressRoute::Direct,
            headers: &HeaderMap::new,
            custom_names: &[],
            body: Bytes::new(),
            timeout: Duration::from_secs(30),
            max_reply_bytes: 4_096,
        };
        let body = self.egress.send(&loopback, request).await?.body;
        Ok(Peer { connection: body[0], certificate: body[1..].to_vec() })
    }
}

/// Answers each request with its connection's number, and then the client's certificate.
async fn serve(listener: TcpListener, acceptor: TlsAcceptor) {
    for number in 0..u8::MAX {
        let (stream, _) = listener.accept().await.unwrap();
        let Ok(stream) = acceptor.accept(stream).await else { continue };
        let mut body = vec![number];
        if let Some([certificate, ..]) = stream.get_ref().1.peer_certificates() {
            body.extend_from_slice(certificate);
        }
        let answer = service_fn(move |_| {
            let response = Response::new(Full::new(Bytes::from(body.clone())));
            std::future::ready(Ok::<_, Infallible>(response))
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), answer));
    }
}

#[tokio::test]
async fn each_identity_has_its_own_connection_and_reuses_it() {
    let authority = Authority::new();
    let rig = Rig::new(&authority).await;
    let identities =
        [Some(authority.certify("ann.test")), Some(authority.certify("bob.test")), None];

    for _round in 0..3 {
        for (connection, identity) in (0..).zip(&identities) {
            // Made anew each time, as when an endpoint is read again.
            let copy = identity.as_ref().map(|(chain, key)| {
                let key = PKey::private_key_from_der(key.secret_der()).unwrap();
                (vec![X509::from_der(&chain[0]).unwrap()], key)
            });
            let tls = TlsSettings::new(authority.trust(), copy).unwrap();

            let peer = rig.send(&tls).await.unwrap();

            let certificate = identity.as_ref().map_or(Vec::new(), |(chain, _)| chain[0].to_vec());
            assert_eq!(peer, Peer { connection, certificate });
        }
    }
}

#[tokio::test]
async fn a_connection_that_one_client_trusts_is_not_lent_to_one_that_does_not() {
    let authority = Authority::new();
    let rig = Rig::new(&authority).await;
    let trusting = TlsSettings::new(authority.trust(), None).unwrap();
    let doubting = TlsSettings::new(Authority::new().trust(), None).unwrap();
    assert_eq!(rig.send(&trusting).await.unwrap().connection, 0);

    assert_eq!(rig.send(&doubting).await.unwrap_err().fault, Fault::Tls);

    assert_eq!(rig.send(&trusting).await.unwrap().connection, 0);
}
