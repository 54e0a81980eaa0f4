//! Idle connections, by origin.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use surehook_core::model::endpoint::Origin;

use super::Connection;

const MAX_IDLE_TIME: Duration = Duration::from_secs(20);
const SWEEP_EVERY: Duration = Duration::from_secs(2);

pub struct Pool {
    max_idle: usize,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// The most recently used last.
    by_origin: HashMap<Origin, Vec<(Connection, Instant)>>,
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

    /// A connection is reused only while its address is still among the checked ones.
    pub fn take(&self, origin: &Origin, checked: &[IpAddr]) -> Option<Connection> {
        let Idle { by_origin, count } = &mut *self.lock();
        let connections = by_origin.get_mut(origin)?;
        let popped = std::iter::from_fn(|| connections.pop()).inspect(|_| *count -= 1);
        popped.map(|(it, _)| it).find(|it| !it.is_closed() && checked.contains(&it.address))
    }

    pub fn put(&self, origin: &Origin, connection: Connection) {
        let mut idle = self.lock();
        if idle.count < self.max_idle {
            idle.count += 1;
            let entry = (connection, Instant::now());
            match idle.by_origin.get_mut(origin) {
                Some(connections) => connections.push(entry),
                None => drop(idle.by_origin.insert(origin.clone(), vec![entry])),
            }
        }
    }

    fn sweep(&self) {
        let mut idle = self.lock();
        // When the pool is full, busy origins need the room that quiet ones have.
        let limit = if idle.count >= self.max_idle { SWEEP_EVERY } else { MAX_IDLE_TIME };
        idle.by_origin.retain(|_, connections| {
            connections.retain(|(it, since)| !it.is_closed() && since.elapsed() < limit);
            !connections.is_empty()
        });
        idle.count = idle.by_origin.values().map(Vec::len).sum();
    }

    fn lock(&self) -> MutexGuard<'_, Idle> {
        self.idle.lock().expect("the pool is never poisoned")
    }
}
