//! A TCP proxy in front of a test's database, which fails as a network does.

use std::future::pending;
use std::io;
use std::sync::Arc;

use surehook_testkit::{Database, WAIT_LIMIT};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

const COMMIT: &str = "COMMIT\0";

/// What happens to one transaction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The connection closes, and the commit never arrives.
    CommitLost,
    /// It commits, and the connection closes in place of the answer.
    AnswerLost,
    /// It commits, and the answer never comes.
    SilentAfterCommit,
    /// The database waits for the commit for ever.
    SilentBeforeCommit,
    /// The database waits for the rest of a statement for ever.
    SilentMidStatement,
}

/// Its connections close when it is dropped.
pub struct Proxy {
    pub url: String,
    shared: Arc<Shared>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Shared {
    trap: watch::Sender<Option<(&'static str, Fault)>>,
    silent: watch::Sender<bool>,
}

impl Proxy {
    pub async fn start(database: &Database) -> Self {
        let mut url = database.url.clone();
        let server = url.socket_addrs(|| Some(5_432)).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        url.set_query(Some("sslmode=disable"));

        let shared = Arc::<Shared>::default();
        let served = shared.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                let server = TcpStream::connect(&server[..]).await.unwrap();
                connections.spawn(relay(client, server, served.clone()));
            }
        });
        Self { url: url.into(), shared, _task: AbortOnDropHandle::new(task) }
    }

    /// Breaks the next transaction that sends this text.
    pub fn arm(&self, marker: &'static str, fault: Fault) {
        self.shared.trap.send_replace(Some((marker, fault)));
    }

    pub async fn sprung(&self) {
        let mut trap = self.shared.trap.subscribe();
        let sprung = tokio::time::timeout(WAIT_LIMIT, trap.wait_for(Option::is_none)).await.is_ok();
        assert!(sprung, "no transaction met the fault");
    }

    /// While it is silent, nothing reaches the database and no connection is refused.
    pub fn set_silent(&self, silent: bool) {
        self.shared.silent.send_replace(silent);
    }
}

async fn relay(
    mut client: TcpStream,
    mut server: TcpStream,
    shared: Arc<Shared>,
) -> io::Result<()> {
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (mut up, mut down) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let (mut marked, mut losing_answer) = (false, false);
    loop {
        let sent = tokio::select! {
            read = client.read(&mut up) => &up[..read?],
            read = server.read(&mut down) => {
                let answer = &down[..read?];
                if answer.is_empty() || (losing_answer && find(answer, COMMIT).is_some()) {
                    return Ok(());
                }
                client.write_all(answer).await?;
                continue;
            }
        };
        if sent.is_empty() {
            return Ok(());
        }
        shared.silent.subscribe().wait_for(|silent| !silent).await.ok();

        let trap = *shared.trap.borrow();
        let marker_at = trap.and_then(|(marker, _)| find(sent, marker));
        marked |= marker_at.is_some();
        let commits = marked && find(sent, COMMIT).is_some();
        marked &= !commits;
        let fault = trap.map(|(_, fault)| fault).filter(|&fault| match fault {
            Fault::SilentMidStatement => marker_at.is_some(),
            _ => commits,
        });
        if fault.is_some() {
            shared.trap.send_replace(None);
        }
        match fault {
            None => {}
            Some(Fault::AnswerLost) => losing_answer = true,
            Some(Fault::CommitLost) => return Ok(()),
            Some(Fault::SilentBeforeCommit) => return pending().await,
            Some(Fault::SilentAfterCommit) => {
                server.write_all(sent).await?;
                return pending().await;
            }
            Some(Fault::SilentMidStatement) => {
                server.write_all(&sent[..marker_at.unwrap()]).await?;
                return pending().await;
            }
        }
        server.write_all(sent).await?;
    }
}

fn find(bytes: &[u8], text: &str) -> Option<usize> {
    bytes.windows(text.len()).position(|window| window == text.as_bytes())
}
