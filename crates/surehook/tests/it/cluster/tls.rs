//! TLS and passwords toward PostgreSQL.

use std::fs;
use std::process::Command;

use surehook_testkit::{Database, Postgres, Server};

use super::nodes::serve;
use crate::api::rig::assert_says;
use crate::support::{Authority, BINARY, refusal, run};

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
    assert!(!is_encrypted(&database, &url(&database, NAME, "sslmode=allow")).await);
    for (host, settings) in [
        (ADDRESS, "connect_timeout=9".to_owned()),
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
async fn system_roots_and_libpqs_variables_and_files_are_heeded() {
    let mut postgres = Postgres::start(&["fsync=off"]);
    let database = Database::on(&postgres.url()).await;
    let [ours, theirs] = ["Ours", "Theirs"].map(Authority::new);
    let home = tempfile::tempdir().unwrap();
    // Installing a mailbox connects as a node does, and ends by itself.
    let connect = async |host, settings, variables: &[(&str, &str)]| {
        let mut command = Command::new(BINARY);
        command.args(["mailbox", "install", "--database", &url(&database, host, settings)]);
        command.env_clear().env("HOME", home.path()).env("SSL_CERT_FILE", theirs.file());
        run(command.envs(variables.iter().copied())).await
    };
    for variable in [("PGSSLMODE", "require"), ("PGREQUIRESSL", "1"), ("PGSSLROOTCERT", "system")] {
        assert_says(&connect(NAME, "", &[variable]).await.unwrap_err(), "TLS");
    }

    let (certificate, key) = ours.certify(NAME);
    postgres.write_file("server.crt", &certificate.pem());
    postgres.write_file("server.key", &key.serialize_pem());
    postgres.resume(&["ssl=on"]);
    let (full, trusted) = (("PGSSLMODE", "verify-full"), ("SSL_CERT_FILE", ours.file()));
    connect(NAME, "sslrootcert=system", &[trusted]).await.unwrap();
    connect(NAME, "", &[full, ("PGSSLROOTCERT", ours.file())]).await.unwrap();
    connect(ADDRESS, "sslmode=require", &[full]).await.unwrap();
    let wrong_root = format!("sslrootcert={}", theirs.file());
    for (host, settings, variables, cause) in [
        (NAME, "sslrootcert=system", &[][..], "no trusted authority"),
        (ADDRESS, "sslrootcert=system", &[trusted], "not valid for name"),
        (NAME, "sslrootcert=system&sslmode=require", &[trusted], "needs sslmode=verify-full"),
        (NAME, "", &[full], "no trusted authority"),
        (ADDRESS, "", &[full, trusted], "not valid for name"),
        (NAME, &wrong_root, &[], "no trusted authority"),
        (NAME, "", &[full, ("PGSSLCRL", "absent.pem")], "sslcrl absent.pem"),
    ] {
        assert_says(&connect(host, settings, variables).await.unwrap_err(), cause);
    }
    let node = refusal(serve(&url(&database, ADDRESS, "")).envs([full, trusted])).await;
    assert_says(&node, "not valid for name");

    let usual = home.path().join(".postgresql/root.crt");
    fs::create_dir(usual.parent().unwrap()).and_then(|()| fs::copy(theirs.file(), usual)).unwrap();
    assert_says(&connect(NAME, "sslmode=require", &[]).await.unwrap_err(), "no trusted authority");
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
