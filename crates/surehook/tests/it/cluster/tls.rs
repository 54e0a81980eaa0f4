//! TLS and passwords toward PostgreSQL.

use surehook_testkit::{Database, Postgres, Server};

use super::nodes::serve;
use crate::support::{Authority, refusal};

/// The name in the server's certificate. URLs give its address too, so it is never looked up.
const NAME: &str = "database.test";
const ADDRESS: &str = "127.0.0.1";

fn url(database: &Database, host: &str, settings: &str) -> String {
    format!("{}?hostaddr={ADDRESS}&{settings}", database.url.as_str().replace(ADDRESS, host))
}

/// Starts a node, and says whether PostgreSQL sees its connections as encrypted.
async fn is_encrypted(database: &Database, url: &str) -> bool {
    let name = format!("node{}", fastrand::u64(..));
    let _node = Server::start(&mut serve(&format!("{url}&application_name={name}"))).await;
    let sql = format!(
        "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
         WHERE application_name = '{name}'"
    );
    let [encrypted] = database.query(&sql).await.concat().try_into().unwrap();
    encrypted == "t"
}

#[tokio::test]
async fn each_sslmode_checks_what_libpq_checks() {
    let mut postgres = Postgres::start(&["fsync=off"]);
    let database = Database::on(&postgres.url()).await;
    assert!(!is_encrypted(&database, &url(&database, NAME, "sslmode=prefer")).await);
    let output = refusal(&mut serve(&url(&database, NAME, "sslmode=require"))).await;
    assert!(output.contains("TLS"), "{output}");

    let authorities = ["Ours", "Theirs"].map(Authority::new);
    let (certificate, key) = authorities[0].certify(NAME);
    postgres.write_file("server.crt", &certificate.pem());
    postgres.write_file("server.key", &key.serialize_pem());
    postgres.resume(&["ssl=on"]);
    let [ours, theirs] = authorities.each_ref().map(|it| format!("sslrootcert={}", it.file()));

    assert!(!is_encrypted(&database, &url(&database, NAME, "sslmode=disable")).await);
    for (host, settings) in [
        (ADDRESS, "connect_timeout=9".to_owned()),
        (ADDRESS, "sslmode=allow".to_owned()),
        (ADDRESS, "sslmode=prefer".to_owned()),
        (ADDRESS, "sslmode=require&channel_binding=require".to_owned()),
        (ADDRESS, format!("sslmode=verify-ca&{ours}")),
        (NAME, format!("sslmode=verify-full&{ours}")),
    ] {
        assert!(is_encrypted(&database, &url(&database, host, &settings)).await, "{settings}");
    }
    for (host, settings, cause) in [
        (NAME, format!("sslmode=require&{theirs}"), "certificate"),
        (NAME, format!("sslmode=verify-ca&{theirs}"), "certificate"),
        (NAME, format!("sslmode=verify-full&{theirs}"), "certificate"),
        (ADDRESS, format!("sslmode=verify-full&{ours}"), "not valid for name"),
        (NAME, "sslmode=verify-full".to_owned(), "cert"),
        (NAME, format!("sslmode=verify-full&{ours}.missing"), "sslrootcert"),
        (NAME, "sslmode=requir".to_owned(), "sslmode must be"),
    ] {
        let output = refusal(&mut serve(&url(&database, host, &settings))).await;
        assert!(output.contains(cause) && !output.contains("throwaway"), "{settings}: {output}");
    }
}

#[tokio::test]
async fn a_wrong_password_is_reported_and_not_shown() {
    let postgres = Postgres::start(&["fsync=off"]);
    let mut url = postgres.url();
    url.set_password(Some("not-the-password")).unwrap();

    let output = refusal(&mut serve(url.as_str())).await;

    assert!(output.contains("password authentication failed"), "{output}");
    assert!(!output.contains("not-the-password"), "{output}");
}
