//! A TCP relay on loopback, which a test can close or silence.

use std::io;
use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Open,
    /// Every connection is dropped at once.
    Closed,
    /// Connections stay open, and nothing passes.
    Silent,
}

pub struct Gate {
    pub address: SocketAddr,
    state: watch::Sender<State>,
    _task: AbortOnDropHandle<()>,
}

impl Gate {
    pub async fn before(target: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let (state, watched) = watch::channel(State::Open);
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(relay(client, target, watched.clone()));
            }
        });
        Self { address, state, _task: AbortOnDropHandle::new(task) }
    }

    pub fn set(&self, state: State) {
        self.state.send_replace(state);
    }
}

/// A connection that has met a closed or silent gate never carries anything again.
async fn relay(
    mut client: TcpStream,
    target: SocketAddr,
    mut state: watch::Receiver<State>,
) -> io::Result<()> {
    let mut server = TcpStream::connect(target).await?;
    tokio::select! {
        biased;
        _ = state.wait_for(|state| *state != State::Open) => {}
        copied = tokio::io::copy_bidirectional(&mut client, &mut server) => return copied.map(drop),
    }
    state.wait_for(|state| *state != State::Silent).await.ok();
    Ok(())
}
