//! A TCP proxy whose connections can be cut at the worst moment.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use url::Url;

pub struct Wire {
    /// The server's URL, through this wire.
    pub url: Url,
    failing: watch::Sender<bool>,
    _listener: JoinSet<()>,
}

impl Wire {
    /// `marker` is in the requests whose answers hurt most to lose.
    pub async fn to(mut url: Url, marker: &'static str) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let (port, failing) = (url.port().unwrap(), watch::Sender::new(false));
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let state = failing.clone();
        let listen = async move {
            loop {
                let (client, _) = listener.accept().await.unwrap();
                tokio::spawn(carry(client, port, marker.as_bytes(), state.subscribe()));
            }
        };
        Self { url, failing, _listener: JoinSet::from_iter([listen]) }
    }

    /// For a while, a connection that sends the marker hears nothing more. Then they all close.
    pub fn cut(&self, after: Duration) {
        self.failing.send_replace(true);
        std::thread::sleep(after);
        self.failing.send_replace(false);
    }
}

async fn carry(
    mut client: TcpStream,
    port: u16,
    marker: &[u8],
    mut failing: watch::Receiver<bool>,
) -> io::Result<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (mut up, mut down, mut deaf) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    loop {
        tokio::select! {
            read = client.read(&mut up) => match &up[..read?] {
                [] => return Ok(()),
                request => {
                    deaf |= *failing.borrow() && request.windows(marker.len()).any(|it| it == marker);
                    server.write_all(request).await?;
                }
            },
            read = server.read(&mut down), if !deaf => match &down[..read?] {
                [] => return Ok(()),
                answer => client.write_all(answer).await?,
            },
            changed = failing.changed() => if changed.is_err() || !*failing.borrow() {
                return Ok(());
            },
        }
    }
}
