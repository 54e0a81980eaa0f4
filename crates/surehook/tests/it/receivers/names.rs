//! Odd host names, and DNS that half works. curl cannot be given a DNS server, so it gets the address.

use serde_json::json;

use super::Verdict::Delivered;
use super::compare;
use crate::api::rig::{Rig, assert_has, assert_says, text};
use crate::support::Kind;
use crate::support::dns::Flaw::{Fails, Ignores};
use crate::support::dns::{A, AAAA, Dns};
use crate::support::wire::Wire;

async fn asking(dns: &Dns) -> Rig {
    Rig::with(Kind::Sqlite, &["--dns-server", &dns.address]).await
}

#[tokio::test]
async fn a_name_that_curl_takes_is_resolved() {
    let (dns, wire) = (Dns::start().await, Wire::echoing("127.0.0.1:0", "").await);
    let (rig, port) = (asking(&dns).await, wire.address.port());
    let to_loopback = ["--connect-to", &format!("::127.0.0.1:{port}")];
    for (host, in_dns) in [
        ("web_app", "web_app"),
        ("shop_web_1.my_net.test", "shop_web_1.my_net.test"),
        ("-edge-.test", "-edge-.test"),
        ("r3---sn.test", "r3---sn.test"),
        ("Absolute.TEST.", "absolute.test"),
        ("xn--bcher-kva.test", "xn--bcher-kva.test"),
    ] {
        dns.set(in_dns, &["127.0.0.1"]);
        compare(&rig, host, &format!("http://{host}:{port}"), &to_loopback, Delivered).await;
    }
}

#[tokio::test]
async fn one_kind_of_address_is_enough_whatever_becomes_of_the_other() {
    let wire = Wire::echoing("127.0.0.1:0", "").await;
    let url = format!("http://half.test:{}", wire.address.port());
    for (flaw, address) in [
        ((AAAA, Ignores), "127.0.0.1"),
        ((AAAA, Fails(2)), "127.0.0.1"),
        ((AAAA, Fails(3)), "127.0.0.1"),
        ((A, Ignores), "::ffff:127.0.0.1"),
    ] {
        let dns = Dns::flawed(&[flaw]).await;
        dns.set("half.test", &[address]);
        let attempt = asking(&dns).await.attempt_at(&url, json!({})).await;
        assert_has(&attempt, json!({"status": 0}));
    }
}

#[tokio::test]
async fn silent_dns_is_named_as_the_cause() {
    let dns = Dns::flawed(&[(A, Ignores), (AAAA, Ignores)]).await;
    let rig = asking(&dns).await;
    let attempt = rig.attempt_at("http://silent.test", json!({"timeoutSeconds": 1})).await;
    assert_eq!(attempt["errorKind"], "dns");
    assert_says(&text(&attempt["response"]), "no answer from DNS for silent.test");
}
