use url::Url;

use crate::process::Home;
use crate::{Process, free_port};

/// A throwaway PgBouncer in transaction mode.
pub struct PgBouncer {
    process: Option<Process>,
    port: u16,
    home: Home,
}

impl PgBouncer {
    /// In front of all the databases of a server.
    pub fn start(server: &Url) -> Self {
        Self::start_with(server, "")
    }

    /// `options`, such as `application_name=pool`, are for its own connections to the server.
    pub fn start_with(server: &Url, options: &str) -> Self {
        let (home, port) = (Home::new(), free_port());
        let (user, password) = (server.username(), server.password().unwrap_or_default());
        let users = home.write("users.txt", &format!("\"{user}\" \"{password}\"\n"));
        // Round robin makes sure that no client gets the same server connection twice by luck.
        let settings = format!(
            "[databases]\n* = host={} port={} {options}\n[pgbouncer]\n\
             listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = scram-sha-256\nauth_file = {}\n\
             pool_mode = transaction\nserver_round_robin = 1\ndefault_pool_size = 12\n\
             max_client_conn = 1000\nserver_login_retry = 1\n\
             log_connections = 0\nlog_disconnections = 0\n",
            server.host_str().unwrap(),
            server.port().unwrap_or(5_432),
            users.display(),
        );
        home.write("pgbouncer.ini", &settings);
        let mut pooler = Self { process: None, port, home };
        pooler.resume();
        pooler
    }

    /// Stops it as a crash would.
    pub fn crash(&mut self) {
        self.process = None;
    }

    /// Starts it again on the same port.
    pub fn resume(&mut self) {
        self.crash();
        let process = Process::spawn(self.home.command("pgbouncer").arg("pgbouncer.ini"), "KILL");
        self.process.insert(process).expect_output("process up");
    }

    /// The URL of a database through this PgBouncer.
    pub fn url(&self, database: &Url) -> Url {
        let mut url = database.clone();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(self.port)).unwrap();
        url
    }
}
