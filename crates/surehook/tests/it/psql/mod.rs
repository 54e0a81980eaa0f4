//! Surehook and psql get the same connection strings, variables and files. PostgreSQL's log says what
//! each of them then did.

mod authorities;
mod certificates;
mod poolers;
mod strings;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use surehook_mailbox::Mailbox;
use surehook_testkit::{Database, Postgres, installed};
use tempfile::TempDir;

use crate::operator::shell::{Ran, run};
use crate::support::BINARY;

/// The name in the servers' certificates. Strings give the address too, so it is never looked up.
const NAME: &str = "database.test";

/// Each role has its own way in. `odd@corp` has the password `a b:/?#%@'\`.
const ROLES: &str = r#"
    CREATE ROLE "odd@corp" SUPERUSER LOGIN PASSWORD 'a b:/?#%@''\';
    CREATE ROLE by_certificate SUPERUSER LOGIN;
    CREATE ROLE only_tls SUPERUSER LOGIN;
    CREATE ROLE only_plain SUPERUSER LOGIN"#;
const RULES: &str = r#"
    local     all all                 scram-sha-256
    host      all surehook,"odd@corp" 127.0.0.1/32 scram-sha-256
    hostssl   all only_tls            127.0.0.1/32 trust
    hostnossl all only_plain          127.0.0.1/32 trust"#;

#[derive(Clone, Copy, Debug)]
enum Verdict {
    Plain,
    Tls,
    /// Both refuse, and Surehook says this.
    Refused(&'static str),
    /// psql connects. Surehook refuses on purpose, as its manual says, with these words.
    OnlyPsql(&'static str),
}

/// A server with a mailbox, and a home folder for its clients.
///
/// In a string, a variable or a file, `PORT`, `DB` and `HOME` in braces stand for their values.
struct Bench {
    database: Database,
    postgres: Postgres,
    home: TempDir,
}

impl Bench {
    async fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        // The server, which may run as another user, puts its socket here.
        fs::set_permissions(&home, Permissions::from_mode(0o777)).unwrap();
        let sockets = format!("unix_socket_directories={}", home.path().display());
        let postgres = Postgres::start(&["fsync=off", "log_connections=on", &sockets]);
        let database = Database::on(&postgres.url()).await;
        database.query(ROLES).await;
        Mailbox::new(database.url.as_str()).unwrap().install().await.unwrap();
        postgres.write_file("pg_hba.conf", RULES);
        Self { database, postgres, home }
    }

    /// Restarts the server with a certificate, any intermediates after it, and its key.
    fn serve(&mut self, (chain, key): &(String, String)) {
        self.postgres.write_file("server.crt", chain);
        self.postgres.write_file("server.key", key);
        self.postgres.resume(&["ssl=on"]);
    }

    fn fill_in(&self, text: &str) -> String {
        text.replace("{PORT}", &self.postgres.port.to_string())
            .replace("{DB}", &self.database.url.path()[1..])
            .replace("{HOME}", self.home.path().to_str().unwrap())
    }

    /// Writes a file in the home folder, for its owner alone.
    fn write(&self, name: &str, content: &str) {
        let path = self.home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, self.fill_in(content)).unwrap();
        self.set_mode(name, 0o600);
    }

    fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.home.path().join(name), Permissions::from_mode(mode)).unwrap();
    }

    /// `variables` are `NAME=value`, with `;` between them.
    async fn compare(&self, text: &str, variables: &str, verdict: Verdict) {
        self.compare_spellings(text, text, variables, verdict).await;
    }

    /// For a string that psql does not know, and which must mean what another means to psql.
    async fn compare_spellings(&self, ours: &str, psqls: &str, variables: &str, verdict: Verdict) {
        let mut psql = Command::new(installed("psql"));
        psql.args(["--no-psqlrc", "--no-password", "--command=SELECT", &self.fill_in(psqls)]);
        let (psql, psqls_login) = self.connect(psql, variables).await;
        let mut surehook = Command::new(BINARY);
        surehook.args(["mailbox", "status", "--database", &self.fill_in(ours)]);
        let (surehook, our_login) = self.connect(surehook, variables).await;

        let is_as_expected = match verdict {
            Verdict::Plain | Verdict::Tls => {
                let has_tls = our_login.contains("SSL enabled");
                (psql.code, surehook.code) == (0, 0)
                    && our_login.starts_with("user=")
                    && our_login == psqls_login.replace("name=psql", "name=surehook")
                    && has_tls == matches!(verdict, Verdict::Tls)
            }
            Verdict::Refused(cause) | Verdict::OnlyPsql(cause) => {
                (psql.code == 0) == matches!(verdict, Verdict::OnlyPsql(_))
                    && surehook.code != 0
                    && surehook.err.contains(cause)
            }
        };
        assert!(
            is_as_expected && !surehook.err.contains("throwaway"),
            "{ours} with {variables:?} should be {verdict:?}\n\
             psql: {psqls_login} {}\nSurehook: {our_login} {}",
            psql.err,
            surehook.err
        );
    }

    /// Runs a client, and gives the user, database, application and TLS version of its login.
    async fn connect(&self, mut command: Command, variables: &str) -> (Ran, String) {
        let home = self.home.path();
        command.env_clear().current_dir(home).env("HOME", home).env("PGSYSCONFDIR", home);
        // A client that misses the host must not fall back on a server of this machine's.
        command.env("PGHOST", home.join("no-server"));
        let variables = self.fill_in(variables);
        command.envs(variables.split(';').filter_map(|variable| variable.split_once('=')));

        let start = self.postgres.output().len();
        let ran = run(command, "").await;
        let log = self.postgres.output();
        let login =
            log[start..].rsplit_once("connection authorized: ").map_or("", |(_, rest)| rest);
        (ran, login.split([',', '\n']).next().unwrap_or_default().to_owned())
    }
}
