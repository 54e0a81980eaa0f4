//! The address guard. Every address here is a loopback socket of the test's own.

use std::sync::Arc;

use http::Response;
use rcgen::{Certificate, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::json;
use surehook_testkit::Server;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use super::rig::{Rig, assert_has, assert_says, refused, text};
use crate::support::dns::Dns;
use crate::support::wire::{Wire, closed_port, echo};
use crate::support::{Authority, Kind, Respond, Storage};

async fn with_dns(flags: &[&str]) -> (Rig, Dns) {
    let dns = Dns::start().await;
    (Rig::with(Kind::Sqlite, &[flags, &["--dns-server", &dns.address]].concat()).await, dns)
}

#[tokio::test]
async fn by_default_loopback_is_refused_in_every_spelling_and_by_name() {
    let (storage, dns) = (Storage::new(Kind::Sqlite).await, Dns::start().await);
    let mut command = storage.command();
    command.env_remove("SUREHOOK_ALLOW_CIDR").args(["--dns-server", &dns.address]);
    let rig = Rig::around(storage, Server::start(&mut command).await).await;
    let wire = Wire::echoing("127.0.0.1:0", "").await;
    let url = |host: &str| format!("http://{host}:{}", wire.address.port());

    for host in ["127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]"] {
        let reply = rig.app.post("/endpoint", json!({"url": url(host)})).await;
        assert_says(&refused(&reply, "body.url"), "--allow-cidr");
    }
    dns.set("plain.test", &["127.0.0.1"]);
    dns.set("mapped.test", &["::ffff:127.0.0.1"]);
    for host in ["plain.test", "mapped.test"] {
        let settings = json!({"retry": {"rejectionGraceSeconds": 0}});
        let (app, id) = rig.send_to(&url(host), settings).await;
        assert_eq!(app.ended(&id).await["reason"], "rejected");
        let attempt = app.attempts(&id, 1).await.remove(0);
        assert_eq!(attempt["errorKind"], "blocked");
        assert_says(&text(&attempt["response"]), "--allow-cidr");
    }
    assert_says(&rig.server.process.output(), "loopback address; the operator can allow");
    assert_eq!(wire.connections(), 0);
}

#[tokio::test]
async fn a_stricter_start_binds_new_endpoints_and_those_that_exist() {
    let mut rig = Rig::new(Kind::Sqlite).await;
    rig.endpoint(json!({"retry": {"maxAttempts": 1}})).await;
    for (flags, hint) in [
        (&["--https-only"][..], "--https-only"),
        (&["--allow-port=443"], "--allow-port"),
        (&["--allow-cidr=127.0.0.2", "--forward-cidr=127.0.0.1"], "--allow-cidr"),
    ] {
        rig.server.process.signal("TERM");
        rig.server.process.wait().await;
        rig.server = rig.storage.serve(flags).await;
        let app = rig.app.through(&rig.server.api);
        let reply = app.post("/endpoint", json!({"url": rig.receiver.url})).await;
        assert_says(&refused(&reply, "body.url"), hint);
        let attempts = app.attempts(&app.publish(json!({})).await, 1).await;
        assert_says(&text(&attempts[0]["response"]), hint);
    }
    assert!(rig.receiver.received().is_empty());
    let own = json!({"url": rig.receiver.url});
    rig.server.api.post("/operational-webhook/endpoint", own).await.expect(201);
}

#[tokio::test]
async fn a_pooled_connection_is_used_only_while_the_name_has_its_address() {
    let (rig, dns) = with_dns(&["--allow-cidr=127.0.0.1,127.0.0.2"]).await;
    let first = Wire::echoing("127.0.0.1:0", "first").await;
    let port = first.address.port();
    let second = Wire::echoing(&format!("127.0.0.2:{port}"), "second").await;
    let forbidden = Wire::echoing(&format!("127.0.0.3:{port}"), "forbidden").await;
    let url = format!("http://moving.test:{port}");

    for (addresses, reply) in [
        (&["127.0.0.1"][..], "first"),
        (&["127.0.0.1"], "first"),
        (&["127.0.0.3"], "127.0.0.3 is a loopback address"),
        (&["127.0.0.3", "127.0.0.2"], "second"),
    ] {
        dns.set("moving.test", addresses);
        assert_says(&text(&rig.attempt_at(&url, json!({})).await["response"]), reply);
    }
    assert_eq!([&first, &second, &forbidden].map(Wire::connections), [1, 1, 0]);
}

#[tokio::test]
async fn a_dead_address_beside_a_live_one_costs_no_attempt() {
    let (rig, dns) = with_dns(&[]).await;
    let live = Wire::echoing("127.0.0.1:0", "").await;
    let port = live.address.port();
    let _refusing = closed_port(&format!("127.0.0.2:{port}"));
    // With its queue full, a listener ignores further connections.
    let silent = closed_port(&format!("127.0.0.3:{port}")).listen(0).unwrap();
    let _queued = TcpStream::connect(silent.local_addr().unwrap()).await.unwrap();

    for (name, dead) in
        [("a.test", "127.0.0.2"), ("b.test", "::ffff:127.0.0.2"), ("c.test", "127.0.0.3")]
    {
        dns.set(name, &[dead, "127.0.0.1"]);
        let attempt = rig.attempt_at(&format!("http://{name}:{port}"), json!({})).await;
        assert_has(&attempt, json!({"status": 0}));
    }
}

/// Serves TLS, and answers with the name that the client asked for and its request.
async fn tls_receiver((certificate, key): (Certificate, KeyPair)) -> Wire {
    let chain = vec![certificate.der().clone()];
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth().with_single_cert(chain, key);
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    Wire::on("127.0.0.1:0", move |stream| {
        let handshake = acceptor.accept(stream);
        async move {
            let Ok(stream) = handshake.await else { return };
            let asked =
                format!("asked for {}", stream.get_ref().1.server_name().unwrap_or_default());
            echo(stream, &asked).await;
        }
    })
    .await
}

#[tokio::test]
async fn tls_keeps_the_name_and_verifies_the_certificate() {
    let (trusted, stranger) = (Authority::new("Trusted"), Authority::new("Stranger"));
    let (rig, dns) = with_dns(&["--https-only", "--ca-file", trusted.file()]).await;
    dns.set("hooks.test", &["127.0.0.1"]);
    let host = |wire: &Wire| format!("hooks.test:{}", wire.address.port());

    let good = tls_receiver(trusted.certify("hooks.test")).await;
    let reply =
        text(&rig.attempt_at(&format!("https://{}", host(&good)), json!({})).await["response"]);
    assert_says(&reply, "asked for hooks.test\n");
    assert_says(&reply, &format!("Host: {}\r\n", host(&good)));

    for (certified, cause) in [
        (stranger.certify("hooks.test"), "unknown authority"),
        (trusted.certify("other.test"), "is not for hooks.test"),
        (trusted.certify_until("hooks.test", 2001), "expired"),
    ] {
        let bad = tls_receiver(certified).await;
        let attempt = rig.attempt_at(&format!("https://{}", host(&bad)), json!({})).await;
        assert_eq!(attempt["errorKind"], "tls");
        assert_says(&text(&attempt["response"]), cause);
    }
}

#[tokio::test]
async fn neither_a_redirect_nor_a_proxy_variable_is_followed() {
    let (storage, elsewhere) =
        (Storage::new(Kind::Sqlite).await, Wire::echoing("127.0.0.1:0", "").await);
    let mut command = storage.command();
    let names = ["http_proxy", "HTTP_PROXY", "https_proxy", "all_proxy", "ALL_PROXY"];
    command
        .envs(names.map(|name| (name, &elsewhere.url)))
        .env_remove("no_proxy")
        .env_remove("NO_PROXY");
    let rig = Rig::around(storage, Server::start(&mut command).await).await;

    for status in [301, 302, 307, 308] {
        let location = elsewhere.url.clone();
        rig.receiver.switch_to(move |_| {
            let redirect = Response::builder().status(status).header("location", &location);
            Respond::With(redirect.body("".into()).unwrap())
        });
        let attempt = rig.attempt_at(&rig.receiver.url, json!({})).await;
        assert_has(&attempt, json!({"status": 2, "responseStatusCode": status}));
    }
    assert_eq!(elsewhere.connections(), 0);
}
