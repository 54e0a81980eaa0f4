//! Receivers with old, odd or unsound TLS.

use std::pin::Pin;

use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::ssl::{Ssl, SslContext, SslContextBuilder, SslMethod, SslVerifyMode, SslVersion};
use serde_json::json;
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_openssl::SslStream;

use super::Verdict::{self, Delivered, Failed, Tolerated};
use super::certificate::{Certified, Form, HOST, curve, rsa};
use super::compare;
use crate::api::rig::{Rig, assert_has};
use crate::support::Kind;
use crate::support::dns::Dns;
use crate::support::wire::{Wire, echo};

type Setup = fn(&mut SslContextBuilder);

const AS_USUAL: Setup = |_| {};

/// A server and a curl, which both trust the same certificates.
struct Clients {
    rig: Rig,
    dns: Dns,
    ca_file: NamedTempFile,
}

impl Clients {
    async fn trusting(trusted: &[&Certified]) -> Self {
        let (dns, ca_file) = (Dns::start().await, NamedTempFile::new().unwrap());
        let pem = trusted.iter().flat_map(|one| one.certificate.to_pem().unwrap());
        std::fs::write(&ca_file, pem.collect::<Vec<_>>()).unwrap();
        let flags = ["--dns-server", &dns.address, "--ca-file", ca_file.path().to_str().unwrap()];
        Self { rig: Rig::with(Kind::Sqlite, &flags).await, dns, ca_file }
    }

    async fn compare(&self, case: &str, host: &str, wire: &Wire, verdict: Verdict) {
        self.dns.set(host.trim_end_matches('.'), &["127.0.0.1"]);
        let ca_file = self.ca_file.path().to_str().unwrap();
        let flags = ["--cacert", ca_file, "--connect-to", &format!("::{}", wire.address)];
        let url = format!("https://{host}:{}", wire.address.port());
        compare(&self.rig, case, &url, &flags, verdict).await;
    }
}

async fn receiver(certified: &Certified, setup: Setup) -> Wire {
    let mut context = SslContext::builder(SslMethod::tls_server()).unwrap();
    context.set_security_level(0);
    context.set_certificate(&certified.certificate).unwrap();
    context.set_private_key(&certified.key).unwrap();
    setup(&mut context);
    let context = context.build();
    Wire::on("127.0.0.1:0", move |stream| {
        let mut stream = SslStream::new(Ssl::new(&context).unwrap(), stream).unwrap();
        async move {
            match Pin::new(&mut stream).accept().await {
                Ok(()) => echo(stream, "").await,
                // Closing with bytes unread would reset the connection, and might lose the alert.
                Err(_) => drop(stream.get_mut().read_to_end(&mut Vec::new()).await),
            }
        }
    })
    .await
}

/// TLS 1.2 at most, with only these suites.
fn only(context: &mut SslContextBuilder, suites: &str) {
    context.set_max_proto_version(Some(SslVersion::TLS1_2)).unwrap();
    context.set_cipher_list(suites).unwrap();
}

fn tls_1_1(context: &mut SslContextBuilder) {
    context.set_max_proto_version(Some(SslVersion::TLS1_1)).unwrap();
}

fn mutual(context: &mut SslContextBuilder) {
    context.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
}

#[tokio::test]
async fn each_version_suite_and_key_gets_curls_verdict() {
    let root = Form::authority("Root").sign(None);
    let clients = Clients::trusting(&[&root]).await;
    let with = |key| Form { key, ..Form::default() }.sign(Some(&root));
    let (rsa, p521) = (with(rsa(2048)), with(curve(Nid::SECP521R1)));
    let ed25519 = with(PKey::generate_ed25519().unwrap());
    let refused = |words| Failed("tls", words);
    let cases: [(&str, &Certified, Setup, Verdict); _] = [
        ("CBC with SHA-384", &rsa, |tls| only(tls, "ECDHE-RSA-AES256-SHA384"), Delivered),
        ("CBC with SHA-1", &rsa, |tls| only(tls, "ECDHE-RSA-AES128-SHA"), Delivered),
        ("RSA key exchange", &rsa, |tls| only(tls, "AES128-SHA"), Delivered),
        ("P-521 key exchange", &rsa, |tls| tls.set_groups_list("P-521").unwrap(), Delivered),
        ("a P-521 key", &p521, AS_USUAL, Delivered),
        ("a P-521 key in TLS 1.2", &p521, |tls| only(tls, "ECDHE-ECDSA-AES256-SHA384"), Delivered),
        ("an Ed25519 key", &ed25519, AS_USUAL, Delivered),
        (
            "an optional client certificate",
            &rsa,
            |tls| tls.set_verify(SslVerifyMode::PEER),
            Delivered,
        ),
        ("a required one", &rsa, mutual, refused("requires a client certificate")),
        ("TLS 1.1", &rsa, tls_1_1, refused("must offer TLS 1.2 or 1.3")),
        ("no encryption", &rsa, |tls| only(tls, "NULL-SHA256"), refused("with AES or ChaCha20")),
    ];
    for (case, certified, setup, verdict) in cases {
        clients.compare(case, HOST, &receiver(certified, setup).await, verdict).await;
    }

    for (reply, words) in [("HTTP/1.1 400 Bad Request\r\n\r\n", "use http://"), ("", "hung up")] {
        let wire = Wire::on("127.0.0.1:0", move |mut stream| async move {
            stream.write_all(reply.as_bytes()).await.ok();
            stream.shutdown().await.ok();
            stream.read_to_end(&mut Vec::new()).await.ok();
        })
        .await;
        clients.compare(words, HOST, &wire, refused(words)).await;
    }
}

#[tokio::test]
async fn each_certificate_gets_curls_verdict() {
    const ADDRESS: &str = "127.0.0.1";
    const UNDERSCORE: &str = "web_app.tls.test";
    let (root, stranger) =
        (Form::authority("Root").sign(None), Form::authority("Stranger").sign(None));
    let unsent = Form::authority("Unsent intermediate").sign(Some(&root));
    let named = Form::authority("Trusted intermediate").sign(Some(&stranger));
    let own = Form::authority(HOST).sign(None);
    let own_address = Form::authority(ADDRESS).sign(None);
    let own_other = Form::authority("127.0.0.2").sign(None);
    let own_expired = Form { years: [2001, 2002], ..Form::authority(ADDRESS) }.sign(None);
    let pinned = Form::default().sign(Some(&stranger));
    let trusted = [&root, &named, &own, &own_address, &own_other, &own_expired, &pinned];
    let clients = Clients::trusting(&trusted).await;

    let issued = |form: Form| form.sign(Some(&root));
    let wildcard = || Form::naming("*.tls.test");
    let refused = |words| Failed("tls", words);
    for (case, host, certified, verdict) in [
        ("self-signed and trusted", HOST, own.clone(), Delivered),
        ("the same, for an address", ADDRESS, own_address, Delivered),
        ("trusted without its authority", HOST, pinned, Delivered),
        ("under a trusted intermediate", HOST, Form::default().sign(Some(&named)), Delivered),
        ("version 1", HOST, issued(Form::bare(HOST)), Delivered),
        ("version 1, for an address", ADDRESS, issued(Form::bare(ADDRESS)), Delivered),
        (
            "version 1, from a stranger",
            HOST,
            Form::bare(HOST).sign(Some(&stranger)),
            refused("unknown"),
        ),
        (
            "a common name beside another name",
            HOST,
            issued(Form { common_name: HOST, ..Form::naming("other.test") }),
            refused("is not for"),
        ),
        ("an address", ADDRESS, issued(Form::naming(ADDRESS)), Delivered),
        ("an absolute name", "hooks.tls.test.", issued(Form::default()), Delivered),
        ("an underscore", UNDERSCORE, issued(Form::naming(UNDERSCORE)), Delivered),
        ("a wildcard", HOST, issued(wildcard()), Delivered),
        ("a wildcard for an underscore", UNDERSCORE, issued(wildcard()), Tolerated),
        ("the same, a level too deep", "a_b.c.tls.test", issued(wildcard()), refused("is not for")),
        (
            "the same, from a stranger",
            UNDERSCORE,
            wildcard().sign(Some(&stranger)),
            refused("unknown"),
        ),
        (
            "the same, expired",
            UNDERSCORE,
            issued(Form { years: [2001, 2002], ..wildcard() }),
            refused("renewed"),
        ),
        ("trusted, for another name", "other.tls.test", own, refused("is not for other.tls.test")),
        ("trusted, for another address", ADDRESS, own_other, refused("is not for 127.0.0.1")),
        ("trusted, and expired", ADDRESS, own_expired, refused("must be renewed")),
        (
            "self-signed",
            ADDRESS,
            Form::authority(ADDRESS).sign(None),
            refused("add this one to --ca-file"),
        ),
        ("no intermediate", HOST, Form::default().sign(Some(&unsent)), refused("its intermediate")),
        (
            "too early",
            HOST,
            issued(Form { years: [3000, 4000], ..Form::default() }),
            refused("not valid yet"),
        ),
        (
            "a short key",
            HOST,
            issued(Form { key: rsa(1024), ..Form::default() }),
            refused("2048 bits"),
        ),
        (
            "SHA-1",
            HOST,
            issued(Form { digest: MessageDigest::sha1(), ..Form::default() }),
            refused("SHA-256"),
        ),
    ] {
        clients.compare(case, host, &receiver(&certified, AS_USUAL).await, verdict).await;
    }
}

/// curl takes the common name here, and so lets an authority go beyond its constraints.
#[tokio::test]
async fn an_authority_is_held_to_its_name_constraints() {
    let root = Form { permitted: Some("other.test"), ..Form::authority("Root") }.sign(None);
    let clients = Clients::trusting(&[&root]).await;
    for (host, form, error) in [
        ("a.other.test", Form::naming("a.other.test"), None),
        (HOST, Form::default(), Some("tls")),
        (HOST, Form::bare(HOST), Some("tls")),
        ("web_app.tls.test", Form::naming("*.tls.test"), Some("tls")),
    ] {
        clients.dns.set(host, &["127.0.0.1"]);
        let wire = receiver(&form.sign(Some(&root)), AS_USUAL).await;
        let url = format!("https://{host}:{}", wire.address.port());
        assert_has(&clients.rig.attempt_at(&url, json!({})).await, json!({"errorKind": error}));
    }
}

#[tokio::test]
async fn bodies_of_any_size_arrive_whole() {
    let certified = Form::naming("127.0.0.1").sign(None);
    let (clients, wire) =
        (Clients::trusting(&[&certified]).await, receiver(&certified, AS_USUAL).await);
    let app = &clients.rig.app;
    app.endpoint(&format!("https://{}", wire.address), json!({})).await;
    for size in [1_500_000, 10, 9_000, 20_000, 10] {
        let message = app.publish(json!({"payload": {"text": "x".repeat(size)}})).await;
        assert_has(&app.ended(&message).await, json!({"reason": "delivered"}));
    }
}
