//! The server's certificate, and the client's.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;

use rcgen::{BasicConstraints, GeneralSubtree, IsCa, NameConstraints};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ServerConfig, ServerConnection};
use surehook_postgres::Connector;

use super::Verdict::{self, OnlyPsql, Plain, Refused, Tls};
use super::authorities::{Issuer, authority_fields, expired, fields};
use super::{Bench, NAME, RULES};
use crate::support::success;

const LOGIN: &str = "host=database.test hostaddr=127.0.0.1 port={PORT} dbname={DB} user=surehook \
                     password=throwaway";
const FULL: &str = "sslmode=verify-full sslrootcert=root.crt";
const UNTRUSTED: Verdict = Refused("no trusted authority");
const WRONG_NAME: Verdict = Refused("not valid for name");

impl Bench {
    async fn compare_options(&self, rows: &[(&str, Verdict)]) {
        for &(options, verdict) in rows {
            self.compare(&format!("{LOGIN} {options}"), "", verdict).await;
        }
    }

    async fn openssl(&self, line: &str) {
        success(Command::new("openssl").args(line.split(' ')).current_dir(&self.home)).await;
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.home.path().join(name)).unwrap()
    }
}

/// A bench whose `root.crt` is this authority, and whose `stranger.crt` is another of the same name.
async fn bench_with_root() -> (Bench, Issuer) {
    let (bench, root) = (Bench::new().await, Issuer::root(authority_fields("Root")));
    bench.write("root.crt", &root.pem());
    bench.write("stranger.crt", &Issuer::root(authority_fields("Root")).pem());
    (bench, root)
}

#[tokio::test]
async fn the_certificates_of_postgresqls_manual_work() {
    let mut bench = Bench::new().await;
    bench.write("stranger.crt", &Issuer::root(authority_fields(NAME)).pem());
    bench
        .openssl(&format!(
            "req -new -x509 -nodes -text -out root.crt -keyout root.key -subj /CN={NAME}"
        ))
        .await;
    bench.serve(&(bench.read("root.crt"), bench.read("root.key")));
    bench
        .compare_options(&[
            ("", Tls),
            (FULL, Tls),
            (&format!("{FULL} host=other.test"), WRONG_NAME),
            ("sslmode=verify-ca sslrootcert=root.crt host=other.test", Tls),
            ("sslmode=require sslrootcert=stranger.crt", UNTRUSTED),
            ("sslmode=prefer sslrootcert=stranger.crt", OnlyPsql("no trusted authority")),
        ])
        .await;

    bench.openssl("req -new -nodes -out server.csr -keyout server.key -subj /CN=other.test").await;
    bench.openssl("x509 -req -in server.csr -text -CA root.crt -CAkey root.key -CAcreateserial -out server.crt").await;
    bench.serve(&(bench.read("server.crt"), bench.read("server.key")));
    bench
        .write("windows.crt", &format!("\u{feff}{}", bench.read("root.crt").replace('\n', "\r\n")));
    bench
        .compare_options(&[
            ("channel_binding=require", Tls),
            (&format!("{FULL} host=other.test ssl_max_protocol_version=TLSv1.2"), Tls),
            (&format!("{FULL} host=other.test sslrootcert=windows.crt"), Tls),
            (FULL, WRONG_NAME),
        ])
        .await;
}

#[tokio::test]
async fn a_certificate_of_version_1_is_checked_like_any_other() {
    let (mut bench, root) = bench_with_root().await;
    bench.serve(&root.certify_as_version_1(fields(NAME, &[])));
    bench.write("list.crl", &root.revoke(7));
    bench
        .compare_options(&[
            ("sslmode=prefer", Tls),
            ("sslmode=require ssl_max_protocol_version=TLSv1.2", Tls),
            (FULL, Tls),
            (&format!("{FULL} host=other.test"), WRONG_NAME),
            (&format!("{FULL} sslrootcert=stranger.crt"), UNTRUSTED),
            (&format!("{FULL} sslcrl=list.crl"), OnlyPsql("sslcrl cannot be honoured")),
        ])
        .await;

    bench.serve(&root.certify_as_version_1(expired(fields(NAME, &[]))));
    bench.compare_options(&[("sslmode=require", Tls), (FULL, Refused("expired"))]).await;

    let mut limited = authority_fields("Limited");
    limited.name_constraints = Some(NameConstraints {
        permitted_subtrees: vec![GeneralSubtree::DnsName("other.test".into())],
        excluded_subtrees: Vec::new(),
    });
    let mut shallow = authority_fields("Shallow");
    shallow.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    let shallow = Issuer::root(shallow);
    bench.write("root.crt", &(root.pem() + &shallow.pem()));
    let stranger = Issuer::root(authority_fields("Root"));
    for (issuer, verdict) in [
        (root.intermediate(authority_fields("Good")), Tls),
        (root.intermediate(fields("No authority", &["other.test"])), UNTRUSTED),
        (root.intermediate(expired(authority_fields("Expired"))), UNTRUSTED),
        (root.intermediate(limited.clone()), UNTRUSTED),
        (shallow.intermediate(authority_fields("Too deep")), UNTRUSTED),
        (stranger.intermediate(authority_fields("A stranger's")), UNTRUSTED),
    ] {
        bench.serve(&issuer.chain(issuer.certify_as_version_1(fields(NAME, &[]))));
        bench.compare_options(&[(FULL, verdict)]).await;
    }

    // Nor does a common name get past an authority's limits in version 3.
    let limited = root.intermediate(limited);
    bench.serve(&limited.chain(limited.certify(fields(NAME, &[]))));
    bench.compare_options(&[(FULL, WRONG_NAME)]).await;
}

#[tokio::test]
async fn names_are_matched_by_libpqs_rule() {
    let (mut bench, root) = bench_with_root().await;
    for (common_name, alternatives, hosts) in [
        ("*.db.test", &[][..], [("A.db.test", Tls), ("a.b.db.test", WRONG_NAME)]),
        (NAME, &["other.test"], [("other.test", Tls), (NAME, WRONG_NAME)]),
        ("127.0.0.1", &[NAME], [("127.0.0.1", Tls), ("127.0.0.2", WRONG_NAME)]),
        (NAME, &["127.0.0.2"], [(NAME, Tls), ("127.0.0.1", WRONG_NAME)]),
    ] {
        bench.serve(&root.certify(fields(common_name, alternatives)));
        for (host, verdict) in hosts {
            bench.compare_options(&[(&format!("{FULL} host={host}"), verdict)]).await;
        }
    }
}

#[tokio::test]
async fn revocations_expiry_and_versions_count() {
    let (mut bench, root) = bench_with_root().await;
    let mut numbered = fields(NAME, &[NAME]);
    numbered.serial_number = Some(7.into());
    bench.serve(&root.certify(numbered));
    bench.write("ours.crl", &root.revoke(7));
    bench.write("anothers.crl", &root.revoke(8));
    bench
        .compare_options(&[
            (&format!("{FULL} sslcrl=anothers.crl"), Tls),
            (&format!("{FULL} sslcrl=ours.crl"), Refused("revoked")),
            ("sslmode=require sslcrl=ours.crl", Tls),
        ])
        .await;
    bench.write(".postgresql/root.crl", &root.revoke(7));
    bench.compare_options(&[(FULL, Refused("revoked"))]).await;
    fs::remove_file(bench.home.path().join(".postgresql/root.crl")).unwrap();

    let old = Issuer::root(expired(authority_fields(NAME)));
    bench.write("root.crt", &old.pem());
    bench.serve(&old.pair());
    bench.compare_options(&[(FULL, Refused("expired"))]).await;
    bench.postgres.resume(&["ssl_max_protocol_version=TLSv1.2"]);
    bench
        .compare_options(&[
            ("ssl_min_protocol_version=TLSv1.3 sslmode=prefer", Plain),
            ("ssl_min_protocol_version=TLSv1.3 sslmode=require", Refused("version of TLS")),
        ])
        .await;
}

#[tokio::test]
async fn a_client_logs_in_with_its_certificate() {
    let (mut bench, root) = bench_with_root().await;
    let rules = format!("{RULES}\nhostssl all by_certificate 127.0.0.1/32 cert");
    bench.postgres.write_file("pg_hba.conf", &rules);
    bench.postgres.write_file("clients.crt", &root.pem());
    bench.serve(&root.certify(fields(NAME, &[NAME])));
    bench.postgres.resume(&["ssl_ca_file=clients.crt"]);

    let (client, middle) =
        (fields("by_certificate", &[]), root.intermediate(authority_fields("Middle")));
    for (name, (certificate, key)) in [
        ("usual", root.certify(client.clone())),
        ("old", root.certify_as_version_1(client.clone())),
        ("chained", middle.chain(middle.certify(client.clone()))),
        ("open", root.certify(client.clone())),
        ("foreign", Issuer::root(authority_fields("Foreign")).certify(client)),
    ] {
        bench.write(&format!("{name}.crt"), &certificate);
        bench.write(&format!("{name}.key"), &key);
    }
    bench.write("root.key", &root.pair().1);
    bench.openssl("req -new -nodes -out rsa.csr -keyout rsa.key -subj /CN=by_certificate").await;
    bench
        .openssl("x509 -req -in rsa.csr -CA root.crt -CAkey root.key -set_serial 1 -out rsa.crt")
        .await;
    bench.set_mode("open.key", 0o644);
    bench.openssl("pkcs8 -topk8 -nocrypt -in usual.key -outform DER -out der.key").await;
    bench.openssl("pkey -in usual.key -aes256 -passout pass:secret -out sealed.key").await;
    // This is what the refusal of an encrypted key advises.
    bench.openssl("pkey -in sealed.key -out copy.key -passin pass:secret").await;

    let login = format!("{LOGIN} user=by_certificate sslmode=require");
    for (options, variables, verdict) in [
        ("", "", Refused("valid client certificate")),
        ("sslcert=usual.crt sslkey=usual.key", "", Tls),
        ("", "PGSSLCERT=old.crt;PGSSLKEY=old.key", Tls),
        ("sslcert=chained.crt sslkey=chained.key", "", Tls),
        ("sslcert=rsa.crt sslkey=rsa.key ssl_max_protocol_version=TLSv1.2", "", Tls),
        ("sslcert=usual.crt sslkey=der.key", "", Tls),
        ("sslcert=usual.crt sslkey=sealed.key sslpassword=secret", "", OnlyPsql("sslpassword")),
        ("sslcert=usual.crt sslkey=copy.key sslpassword=secret", "", Tls),
        ("sslcert=usual.crt sslkey=old.key", "", Refused("not the key of")),
        ("sslcert=open.crt sslkey=open.key", "", Refused("chmod 600")),
        // The server's alert may be overtaken by its closing the connection.
        ("sslcert=foreign.crt sslkey=foreign.key", "", Refused("unavailable")),
        ("sslcert=absent.crt user=only_tls", "", Tls),
    ] {
        bench.compare(&format!("{login} {options}"), variables, verdict).await;
    }
    bench.write(".postgresql/postgresql.crt", &bench.read("usual.crt"));
    bench.write(".postgresql/postgresql.key", &bench.read("usual.key"));
    bench.compare(&login, "", Tls).await;
}

/// PostgreSQL does not start with the wrong key, so this server is the test's own.
#[tokio::test]
async fn a_server_must_hold_the_key_of_its_version_1_certificate() {
    let root = Issuer::root(authority_fields("Root"));
    let (certificate, own_key) = root.certify_as_version_1(fields(NAME, &[]));
    let (_, other_key) = root.pair();
    for version in [&TLS12, &TLS13] {
        for (key, is_own) in [(&own_key, true), (&other_key, false)] {
            let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
            let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap();
            let chain = vec![CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()];
            let pair =
                CertifiedKey::new(chain, provider.key_provider.load_private_key(key).unwrap());
            let config = ServerConfig::builder_with_provider(provider)
                .with_protocol_versions(&[version])
                .unwrap()
                .with_no_client_auth()
                .with_cert_resolver(Arc::new(SingleCertAndKey::from(pair)));
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let url = format!("postgres://me@{}?sslmode=require", listener.local_addr().unwrap());
            let handshake = tokio::task::spawn_blocking(move || {
                let (mut socket, _) = listener.accept().unwrap();
                socket.read_exact(&mut [0; 8]).and_then(|()| socket.write_all(b"S")).unwrap();
                ServerConnection::new(config.into()).unwrap().complete_io(&mut socket).is_ok()
            });

            assert!(Connector::new(&url).unwrap().connect().await.is_err());

            assert_eq!(handshake.await.unwrap(), is_own, "{version:?}");
        }
    }
}
