//! Idle connections, by their key.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::connection::Connection;
use super::key::ConnectionKey;

const MAX_IDLE_TIME: Duration = Duration::from_secs(20);
const SWEEP_EVERY: Duration = Duration::from_secs(2);

pub struct Pool {
    max_idle: usize,
    idle: Mutex<IdleConnections>,
}

#[derive(Default)]
struct IdleConnections {
    /// Each with the time since which it is idle. The most recently used comes last.
    by_key: HashMap<ConnectionKey, Vec<(Connection, Instant)>>,
    count: usize,
}

impl Pool {
    pub fn start(max_idle: usize) -> Arc<Self> {
        let pool = Arc::new(Self { max_idle, idle: Mutex::default() });
        let weak = Arc::downgrade(&pool);
        tokio::spawn(async move {
            while weak.upgrade().map(|pool| pool.sweep()).is_some() {
                tokio::time::sleep(SWEEP_EVERY).await;
            }
        });
        pool
    }

    /// Takes a connection with this key, if its address is still among those that the guard allows.
    pub fn take(&self, key: &ConnectionKey, allowed: &[IpAddr]) -> Option<Connection> {
        let IdleConnections { by_key, count } = &mut *self.lock();
        let connections = by_key.get_mut(key)?;
        while let Some((connection, _)) = connections.pop() {
            *count -= 1;
            if !connection.is_closed() && allowed.contains(&connection.address()) {
                return Some(connection);
            }
        }
        None
    }

    /// Keeps a connection under the key that it was opened with, if there is room.
    pub fn put(&self, connection: Connection) {
        let IdleConnections { by_key, count } = &mut *self.lock();
        if *count >= self.max_idle {
            return;
        }
        *count += 1;
        // Unlike `entry`, this copies the key only when it is new.
        let connections = match by_key.get_mut(connection.key()) {
            Some(connections) => connections,
            None => by_key.entry(connection.key().clone()).or_default(),
        };
        connections.push((connection, Instant::now()));
    }

    fn sweep(&self) {
        let mut idle = self.lock();
        // When the pool is full, busy origins need the room that quiet ones have.
        let limit = if idle.count >= self.max_idle { SWEEP_EVERY } else { MAX_IDLE_TIME };
        idle.by_key.retain(|_, connections| {
            connections
                .retain(|(connection, since)| !connection.is_closed() && since.elapsed() < limit);
            !connections.is_empty()
        });
        idle.count = idle.by_key.values().map(Vec::len).sum();
    }

    fn lock(&self) -> MutexGuard<'_, IdleConnections> {
        self.idle.lock().expect("the pool is never poisoned")
    }
}
