use std::collections::HashMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};

use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::ssl::{Ssl, SslContext, SslMethod, SslVerifyMode};
use openssl::symm::Cipher;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::{attempt, endpoint, oauth_client, put};
use crate::api::rig::{Rig, assert_has, assert_says, refused, text};
use crate::operator::shell::surehook;
use crate::receivers::certificate::{Certified, Form, rsa};
use crate::support::wire::{Wire, read_request};
use crate::support::{App, Kind};

on_both_stores!(two_tenants_at_one_origin_never_share_a_connection);

fn utf8(pem: Result<Vec<u8>, ErrorStack>) -> String {
    String::from_utf8(pem.unwrap()).unwrap()
}

pub fn certificate(of: &Certified) -> String {
    utf8(of.certificate.to_pem())
}

pub fn key(of: &Certified) -> String {
    utf8(of.key.private_key_to_pem_pkcs8())
}

pub fn identity(of: &Certified) -> Value {
    json!({"identity": key(of) + &certificate(of)})
}

pub fn trusting(authority: &Certified) -> Value {
    json!({"cert": certificate(authority)})
}

/// A TLS server with a certificate from `authority`, which asks its clients for one from there too.
///
/// Its answer is a grant of a token, which also has the client's name, the connection's number, and
/// whether the request had a token that was granted to a client with no certificate. Gives its URL.
pub async fn tls_server(authority: &Certified, mode: SslVerifyMode) -> String {
    let own = Form::naming("127.0.0.1").sign(Some(authority));
    let mut context = SslContext::builder(SslMethod::tls_server()).unwrap();
    context.set_certificate(&own.certificate).unwrap();
    context.set_private_key(&own.key).unwrap();
    context.cert_store_mut().add_cert(authority.certificate.clone()).unwrap();
    context.set_verify(mode);
    let (context, count) = (context.build(), AtomicUsize::new(0));
    let wire = Wire::on("127.0.0.1:0", move |stream| {
        let stream = SslStream::new(Ssl::new(&context).unwrap(), stream).unwrap();
        serve(stream, count.fetch_add(1, Ordering::Relaxed))
    })
    .await;
    let url = format!("https://{}", wire.address);
    // It ends with the test's runtime.
    tokio::spawn(async move {
        let _wire = wire;
        std::future::pending::<()>().await;
    });
    url
}

async fn serve(mut stream: SslStream<TcpStream>, connection: usize) {
    if Pin::new(&mut stream).accept().await.is_err() {
        // To close with the request unread would reset the connection, and could lose the alert.
        stream.get_mut().read_to_end(&mut Vec::new()).await.ok();
        return;
    }
    let client = stream.ssl().peer_certificate().map(|certificate| {
        let name = certificate.subject_name().entries_by_nid(Nid::COMMONNAME).next().unwrap();
        String::from_utf8_lossy(name.data().as_slice()).into_owned()
    });
    let token = format!("for-{}", client.as_deref().unwrap_or("nobody"));
    while let Some(head) = read_request(&mut stream).await {
        let has_token = head.contains("Bearer for-nobody");
        let body = json!({"access_token": token, "client": client, "connection": connection, "hasAnonymousToken": has_token});
        let reply =
            format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.to_string().len());
        stream.write_all(reply.as_bytes()).await.unwrap();
    }
}

pub fn demanding() -> SslVerifyMode {
    SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT
}

/// What the server knew of the connection that a new message came on.
pub async fn seen(app: &App) -> Value {
    let attempt = attempt(app).await;
    assert_eq!(attempt["responseStatusCode"], 200, "{attempt}");
    serde_json::from_str(&text(&attempt["response"])).unwrap()
}

async fn assert_fails(app: &App, words: &str) {
    let attempt = attempt(app).await;
    assert_eq!(attempt["errorKind"], "tls", "{attempt}");
    assert_says(&text(&attempt["response"]), words);
}

async fn two_tenants_at_one_origin_never_share_a_connection(kind: Kind) {
    let (rig, authority) = (Rig::new(kind).await, Form::authority("Root").sign(None));
    let url = tls_server(&authority, demanding()).await;
    let [ann, bob] = ["ann", "bob"].map(|name| Form::bare(name).sign(Some(&authority)));
    // The last has the very same settings as the first.
    let mut tenants = Vec::new();
    for (name, own) in [("ann", &ann), ("bob", &bob), ("ann", &ann)] {
        let app = App::create(&rig.api).await;
        let path = endpoint(&app, &url).await;
        put(&app, &path, "ca", trusting(&authority)).await;
        put(&app, &path, "mtls", identity(own)).await;
        tenants.push((name, app, path));
    }

    let mut owners = HashMap::new();
    for _round in 0..4 {
        for (name, app, _) in &tenants {
            let seen = seen(app).await;
            assert_eq!(seen["client"], *name);
            assert_eq!(*owners.entry(seen["connection"].to_string()).or_insert(app.id()), app.id());
        }
    }
    assert!(owners.len() < 12, "no connection was reused, so none could have been shared");

    // With those connections open, a fourth tenant has neither their trust nor their identity.
    let path = endpoint(&rig.app, &url).await;
    assert_fails(&rig.app, "unknown authority").await;
    put(&rig.app, &path, "ca", trusting(&authority)).await;
    assert_fails(&rig.app, "requires a client certificate").await;
    put(&rig.app, &path, "mtls", identity(&Form::bare("eve").sign(None))).await;
    assert_fails(&rig.app, "does not trust the authority of the endpoint's client").await;

    // Nor does a connection outlive the settings that it was opened with.
    let (_, app, path) = &tenants[0];
    put(app, path, "mtls", identity(&bob)).await;
    assert_eq!(seen(app).await["client"], "bob");
    app.send("DELETE", &format!("{path}/mtls"), Value::Null).await.expect(204);
    assert_fails(app, "requires a client certificate").await;
}

#[tokio::test]
async fn a_private_authority_replaces_the_usual_ones_but_not_for_another_origins_token_server() {
    let [usual, private] = ["Usual", "Private"].map(|name| Form::authority(name).sign(None));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, certificate(&usual)).unwrap();
    let rig = Rig::with(Kind::Sqlite, &["--ca-file", file.path().to_str().unwrap()]).await;
    let (app, public_url) = (&rig.app, tls_server(&usual, SslVerifyMode::PEER).await);
    let path = endpoint(app, &public_url).await;
    seen(app).await;
    put(app, &path, "ca", trusting(&private)).await;
    let slip = app.send("PUT", &format!("{path}/ca"), json!({})).await;
    assert_eq!(refused(&slip, "body.cert"), "is required");
    assert_fails(app, "not from the endpoint's own authority").await;
    put(app, &path, "ca", json!({"cert": null})).await;
    assert_eq!(app.get(&format!("{path}/ca")).await.expect(200), json!({"cert": null}));
    seen(app).await;

    let url = tls_server(&private, demanding()).await;
    app.send("PATCH", &path, json!({"url": url})).await.expect(200);
    put(app, &path, "ca", trusting(&private)).await;
    put(app, &path, "mtls", identity(&Form::bare("ann").sign(Some(&private)))).await;
    for token_url in [public_url, tls_server(&private, SslVerifyMode::PEER).await] {
        put(app, &path, "oauth", oauth_client(&token_url)).await;
        assert_has(&seen(app).await, json!({"client": "ann", "hasAnonymousToken": true}));
    }
    put(app, &path, "oauth", oauth_client(&url)).await;
    assert_has(&seen(app).await, json!({"client": "ann", "hasAnonymousToken": false}));
}

#[tokio::test]
async fn a_pem_works_however_it_was_pasted_or_is_refused_with_its_cause() {
    let (rig, root) = (Rig::new(Kind::Sqlite).await, Form::authority("Root").sign(None));
    let (app, path) = (&rig.app, endpoint(&rig.app, &tls_server(&root, demanding()).await).await);
    let middle = Form::authority("Middle").sign(Some(&root));
    let own = Form::bare("ann").sign(Some(&middle));
    let chain = certificate(&own) + &certificate(&middle);
    let whole = key(&own) + &chain;
    put(app, &path, "ca", json!({"cert": certificate(&root).replace('\n', "\r\n")})).await;

    let old = Form { key: rsa(2048), ..Form::bare("ann") }.sign(Some(&root));
    for pem in [
        whole.replace('\n', "\r\n"),
        whole.replace('\n', " "),
        format!("\u{feff}Bag Attributes\n  {}", whole.replace('\n', "\n  ")),
        certificate(&middle) + &certificate(&own) + &key(&own),
        utf8(own.key.ec_key().unwrap().private_key_to_pem()) + &chain,
        utf8(old.key.rsa().unwrap().private_key_to_pem()) + &certificate(&old),
        key(&own) + &certificate(&own) + &certificate(&middle).repeat(15),
        format!("{whole:32768}"),
    ] {
        put(app, &path, "mtls", json!({"identity": pem})).await;
        assert_eq!(seen(app).await["client"], "ann");
    }

    let made = |form: Form| text(&identity(&form.sign(Some(&root)))["identity"]);
    let cipher = Cipher::aes_128_cbc();
    let encrypted = utf8(own.key.private_key_to_pem_pkcs8_passphrase(cipher, b"words"));
    let encrypted_old =
        utf8(old.key.rsa().unwrap().private_key_to_pem_passphrase(cipher, b"words"));
    let expired = Form { years: [2001, 2002], ..Form::authority("Old") }.sign(None);
    for (field, pem, words) in [
        ("identity", "client.pem".into(), "is not PEM"),
        ("identity", whole[..whole.len() - 40].into(), "cut short"),
        ("identity", key(&own) + &chain.replacen("\nMI", "\n", 1), "damaged certificate"),
        ("identity", whole.replacen("\nMI", "\n!", 1), "damaged private key"),
        ("identity", chain.clone(), "has no private key"),
        ("identity", key(&own), "has no certificate"),
        ("identity", key(&middle) + &whole, "more than one private key"),
        ("identity", key(&root) + &chain, "does not match"),
        ("identity", encrypted + &chain, "encrypted private key"),
        ("identity", encrypted_old + &certificate(&old), "encrypted private key"),
        ("identity", utf8(own.key.public_key_to_pem()) + &chain, "neither"),
        (
            "identity",
            made(Form { years: [2001, 2002], ..Form::default() }),
            "expired at 2002-01-01",
        ),
        (
            "identity",
            made(Form { years: [3000, 4000], ..Form::default() }),
            "not valid before 3000",
        ),
        ("identity", made(Form { key: rsa(1024), ..Form::default() }), "too weak"),
        ("identity", whole.clone() + &certificate(&middle).repeat(15), "at most 16 certificates"),
        ("identity", format!("{whole:32769}"), "at most 32768 bytes"),
        ("cert", String::new(), "is not PEM"),
        ("cert", whole.clone(), "has a private key"),
        ("cert", certificate(&expired), "expired at 2002-01-01"),
    ] {
        let route = if field == "cert" { "ca" } else { "mtls" };
        let reply = app.send("PUT", &format!("{path}/{route}"), json!({field: pem})).await;
        assert_says(&refused(&reply, &format!("body.{field}")), words);
    }
    assert_eq!(seen(app).await["client"], "ann");

    let plain = format!("{}/mtls", rig.endpoint(json!({})).await);
    assert_says(
        &refused(&app.send("PUT", &plain, identity(&own)).await, "body.identity"),
        "https://",
    );
}

#[tokio::test]
async fn the_commands_take_files_and_describe_them() {
    let (rig, root) = (Rig::new(Kind::Sqlite).await, Form::authority("Root").sign(None));
    let id = rig.app.endpoint(&tls_server(&root, demanding()).await, json!({})).await;
    let (own, folder) = (Form::bare("ann").sign(Some(&root)), tempfile::tempdir().unwrap());
    let file = |name: &str, content: &[u8]| {
        std::fs::write(folder.path().join(name), content).unwrap();
        folder.path().join(name).display().to_string()
    };
    let call = async |route: &str, rest: &str| {
        surehook(&rig.api, &format!("endpoint {route} {id} --app {} {rest}", rig.app.id())).await
    };

    assert_says(&call("ca", &file("ca.pem", certificate(&root).as_bytes())).await.ok(), "CN=Root");
    let files = [file("a.crt", certificate(&own).as_bytes()), file("a.key", key(&own).as_bytes())];
    let shown = call("mtls", &format!("{} --json", files.join(" "))).await.item();
    assert_has(&shown, json!({"expiresAt": "4000-01-01T00:00:00Z", "withheld": false}));
    let digest = hex::encode_upper(own.certificate.digest(MessageDigest::sha256()).unwrap());
    assert_eq!(text(&shown["fingerprint"]).replace(':', ""), digest);
    assert_eq!(seen(&rig.app).await["client"], "ann");

    call("mtls", &file("a.der", &own.certificate.to_der().unwrap())).await.fails(2, "to PEM");
    call("mtls", "--remove").await.ok();
    assert_says(&call("ca", "--remove").await.err, "usual authorities");
    let shown = rig.app.get(&format!("/endpoint/{id}")).await.expect(200);
    assert_eq!(shown["authentication"], Value::Null);
}
