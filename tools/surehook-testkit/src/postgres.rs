use std::sync::LazyLock;

use tokio_postgres::error::SqlState;
use tokio_postgres::{NoTls, SimpleQueryMessage};
use url::Url;

use crate::process::Home;
use crate::{PgBouncer, Process, free_port};

/// A URL of the user's own server, whose role may create databases, to use in place of a shared
/// throwaway one.
const OWN_SERVER: &str = "SUREHOOK_TEST_POSTGRES";

/// The password `throwaway`, hashed once. The usual 4,096 rounds would be most of what an
/// unoptimised test does, since it connects for every query.
const VERIFIER: &str = "SCRAM-SHA-256$1:c3VyZWhvb2s=$\
    pFRiJLM2K2HS5gjgYc8PG1A51Fq/xEPguX9rHFSmF4s=:RYxcqRky4w9hMosvQU18ubz2BdZcEyxtobsWBMfXg5s=";

static SHARED: LazyLock<(Url, Option<Postgres>)> =
    LazyLock::new(|| match std::env::var(OWN_SERVER) {
        Ok(url) => (url.parse().expect(OWN_SERVER), None),
        Err(_) => {
            // No test cuts this one's power, and Surehook must not rely on these defaults.
            let postgres = Postgres::start(&[
                "fsync=off",
                "timezone=Asia/Kathmandu",
                "default_transaction_isolation=serializable",
            ]);
            (postgres.url(), Some(postgres))
        }
    });

static SHARED_POOLER: LazyLock<PgBouncer> = LazyLock::new(|| PgBouncer::start(&SHARED.0));

/// A throwaway PostgreSQL server, which asks for a password.
pub struct Postgres {
    process: Option<Process>,
    pub port: u16,
    settings: Vec<String>,
    variables: Vec<(String, String)>,
    home: Home,
}

impl Postgres {
    /// `settings` are like `fsync=off`.
    pub fn start(settings: &[&str]) -> Self {
        Self::start_with(settings, Vec::new())
    }

    /// `variables` go into its environment.
    pub fn start_with(settings: &[&str], variables: Vec<(String, String)>) -> Self {
        let home = Home::new();
        let mut initdb = home.command("initdb");
        initdb.args([
            "-D",
            "data",
            "-U",
            "surehook",
            "-E",
            "UTF8",
            "--auth=scram-sha-256",
            "--no-sync",
        ]);
        let output = initdb.arg("--pwfile").arg(home.write("password", VERIFIER)).output();
        let output = output.expect("initdb is missing; scripts/test installs PostgreSQL");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

        let mut postgres =
            Self { process: None, port: free_port(), settings: Vec::new(), variables, home };
        postgres.resume(settings);
        postgres
    }

    /// Starts another server on a copy of this one's data, with any further settings.
    pub fn start_copy(&self, port: u16, settings: &[&str]) -> Self {
        let home = Home::new();
        let mut copy = home.command("pg_basebackup");
        copy.args(["-D", "data", "--checkpoint=fast", "--no-sync", "-d", self.url().as_str()]);
        let output = copy.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

        let variables = self.variables.clone();
        let mut postgres =
            Self { process: None, port, settings: self.settings.clone(), variables, home };
        postgres.resume(settings);
        postgres
    }

    /// Stops it as a crash would.
    pub fn crash(&mut self) {
        self.process = None;
    }

    /// Makes its writes fail as on a full disk, by a limit on the size of its files, until it is
    /// resumed.
    pub fn fill_disk(&self) {
        let id = self.process.as_ref().expect("the server runs").id().to_string();
        let limit = |id: &str| {
            self.home.command("prlimit").args(["--fsize=8192:", "--pid", id]).output().unwrap()
        };
        assert!(limit(&id).status.success());
        // Later children inherit the limit, and these may end before they get it.
        let children = self.home.command("pgrep").args(["-P", &id]).output().unwrap().stdout;
        String::from_utf8_lossy(&children).lines().for_each(|child| drop(limit(child)));
    }

    /// Starts it again on the same port and data, with any further settings.
    pub fn resume(&mut self, settings: &[&str]) {
        self.crash();
        self.settings.extend(settings.iter().map(ToString::to_string));
        let mut command = self.home.command("postgres");
        command.envs(self.variables.clone());
        command.args([
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-N",
            "300",
            "-p",
            &self.port.to_string(),
        ]);
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        let process = self.process.insert(Process::spawn(&mut command, "QUIT"));
        process.expect_output("ready to accept connections");
    }

    /// Writes a file, such as a certificate, into its data folder.
    pub fn write_file(&self, name: &str, content: &str) {
        self.home.write(&format!("data/{name}"), content);
    }

    pub fn url(&self) -> Url {
        format!("postgres://surehook:throwaway@127.0.0.1:{}/postgres", self.port).parse().unwrap()
    }

    /// The output of `pg_dump` for one of its databases.
    pub fn dump(&self, database: &Database, flags: &[&str]) -> String {
        let output = self.home.command("pg_dump").args(flags).arg(database.url.as_str()).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Its log so far.
    pub fn output(&self) -> String {
        self.process.as_ref().map(Process::output).unwrap_or_default()
    }
}

/// An empty database, which is dropped with this.
pub struct Database {
    pub url: Url,
    server: Url,
}

impl Database {
    /// On the server that all tests share.
    pub async fn new() -> Self {
        Self::on(&SHARED.0).await
    }

    /// On the shared server, in an encoding such as `LATIN1`.
    pub async fn encoded(encoding: &str) -> Self {
        Self::create(&SHARED.0, &format!("ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0"))
            .await
    }

    pub async fn on(server: &Url) -> Self {
        Self::create(server, "").await
    }

    async fn create(server: &Url, options: &str) -> Self {
        let (name, mut url) = (format!("surehook_test_{:x}", fastrand::u64(..)), server.clone());
        query(server, &format!("CREATE DATABASE {name} {options}")).await.unwrap();
        url.set_path(&name);
        Self { url, server: server.clone() }
    }

    /// Its URL through the PgBouncer in front of the shared server.
    pub fn pooled_url(&self) -> Url {
        SHARED_POOLER.url(&self.url)
    }

    /// Runs SQL on a connection of its own, and gives every row as text.
    pub async fn query(&self, sql: &str) -> Vec<Vec<String>> {
        query(&self.url, sql).await.unwrap_or_else(|error| panic!("{sql}: {error:?}"))
    }

    /// Drops a schema, though that is in use. This locks its tables one by one, so it can deadlock
    /// with whoever uses them.
    pub async fn drop_schema(&self, name: &str) {
        while let Err(error) = query(&self.url, &format!("DROP SCHEMA {name} CASCADE")).await {
            assert_eq!(error.code(), Some(&SqlState::T_R_DEADLOCK_DETECTED), "{error:?}");
        }
    }

    /// Runs SQL that must fail, and gives the database's message.
    pub async fn refusal(&self, sql: &str) -> String {
        query(&self.url, sql).await.unwrap_err().as_db_error().unwrap().message().to_owned()
    }
}

/// A file that `pg_dump` wrote.
pub struct Backup(Home);

impl Backup {
    /// Backs up one schema.
    pub fn of(database: &Url, schema: &str) -> Self {
        let home = Home::new();
        let mut dump = home.command("pg_dump");
        dump.args(["--format=custom", "--file=backup", "--schema", schema, database.as_str()]);
        let output = dump.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Self(home)
    }

    /// Puts the schema into a database in place of what it has, though that is in use.
    pub fn restore(&self, database: &Url) {
        let mut restore = self.0.command("pg_restore");
        restore.args(["--clean", "--if-exists", "--single-transaction", "--dbname"]);
        restore.args([database.as_str(), "backup"]);
        loop {
            let output = restore.output().unwrap();
            let error = String::from_utf8_lossy(&output.stderr);
            if !error.contains("deadlock detected") {
                return assert!(output.status.success(), "{error}");
            }
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let sql = format!("DROP DATABASE {} WITH (FORCE)", &self.url.path()[1..]);
        let remove = || {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            // A test may have stopped the server.
            runtime.block_on(query(&self.server, &sql)).ok();
        };
        std::thread::scope(|scope| drop(scope.spawn(remove)));
    }
}

async fn query(url: &Url, sql: &str) -> Result<Vec<Vec<String>>, tokio_postgres::Error> {
    let (client, connection) = tokio_postgres::connect(url.as_str(), NoTls).await?;
    tokio::spawn(connection);
    let text = |message| match message {
        SimpleQueryMessage::Row(row) => {
            Some((0..row.len()).map(|at| row.get(at).unwrap_or_default().to_owned()).collect())
        }
        _ => None,
    };
    Ok(client.simple_query(sql).await?.into_iter().filter_map(text).collect())
}
