//! Compiles JSON Schemas and checks payloads against them, in child processes.
//!
//! A validator's time, memory and stack have no bound that could be worked out beforehand, and a
//! thread cannot be stopped. So the kernel ends a child that goes past its budget, and the server
//! goes on. This module shares the children between applications.

pub mod child;
mod worker;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::Value;
use surehook_store::{Error, Result};
use surehook_types::Invalid;
use tokio::sync::{Mutex as Turn, Semaphore};
use tokio::time::timeout;
use worker::{Ending, Worker};

use crate::tenant::Tenant;

/// Every check begins in one of these seats.
const QUICK_SEATS: usize = 3;

/// A check that has taken this long leaves its seat to the next that needs one.
const QUICK: Duration = Duration::from_millis(250);

/// Where such checks go on.
const SLOW_SEATS: usize = 1;

/// How long a check waits behind those of its own application.
const TURN_LIMIT: Duration = Duration::from_secs(10);

/// An event type's schemas, in the form in which a child is sent them.
pub struct Schemas {
    /// A JSON array of pairs of version and schema, oldest first.
    json: Vec<u8>,
    digest: Vec<u8>,
}

impl Schemas {
    pub fn new(versions: &[(&String, &Value)]) -> Self {
        let json = serde_json::to_vec(versions).expect("schemas are plain data");
        Self { digest: digest(&SHA256, &json).as_ref().to_vec(), json }
    }
}

/// Whether the schemas are usable and the payload matches one of them.
type Verdict = Result<(), Invalid>;

pub struct Checkers {
    idle: Mutex<Vec<Worker>>,
    /// An application has one check at a time, so it never has more than one seat.
    turns: Mutex<HashMap<Tenant, Weak<Turn<()>>>>,
    quick_seats: Semaphore,
    slow_seats: Semaphore,
}

impl Default for Checkers {
    fn default() -> Self {
        Self {
            idle: Mutex::default(),
            turns: Mutex::default(),
            quick_seats: Semaphore::new(QUICK_SEATS),
            slow_seats: Semaphore::new(SLOW_SEATS),
        }
    }
}

impl Checkers {
    /// Compiles the schemas, and checks the payload if there is one. The outer error says that this
    /// could not be done for now.
    pub async fn check(
        &self,
        tenant: Tenant,
        schemas: &Schemas,
        payload: Option<&str>,
    ) -> Result<Verdict> {
        let turn = self.turn_of(tenant);
        let _turn = timeout(TURN_LIMIT, turn.lock()).await.map_err(|_| Error::Overloaded)?;
        if let Some(verdict) = self.run_while_welcome(schemas, payload).await {
            return verdict;
        }
        let _seat = self.slow_seats.acquire().await;
        self.run(schemas, payload).await
    }

    fn turn_of(&self, tenant: Tenant) -> Arc<Turn<()>> {
        let mut turns = self.turns.lock().expect("never poisoned");
        turns.get(&tenant).and_then(Weak::upgrade).unwrap_or_else(|| {
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = Arc::default();
            turns.insert(tenant, Arc::downgrade(&turn));
            turn
        })
    }

    /// Runs a check in a quick seat. Gives nothing if it was stopped to free that seat.
    async fn run_while_welcome(
        &self,
        schemas: &Schemas,
        payload: Option<&str>,
    ) -> Option<Result<Verdict>> {
        let quick_seat = self.quick_seats.acquire().await;
        let mut run = pin!(self.run(schemas, payload));
        loop {
            if let Ok(verdict) = timeout(QUICK, &mut run).await {
                return Some(verdict);
            }
            if let Ok(_slow_seat) = self.slow_seats.try_acquire() {
                drop(quick_seat);
                return Some(run.await);
            }
            if self.quick_seats.available_permits() == 0 {
                return None;
            }
        }
    }

    /// The budget is for a child's whole life. So only one that has done nothing else proves a check
    /// too costly, and the work of any other that ends is tried again.
    async fn run(&self, schemas: &Schemas, payload: Option<&str>) -> Result<Verdict> {
        let used = self.idle.lock().expect("never poisoned").pop();
        if let Some(used) = used
            && let Ok(verdict) = self.run_in(used, schemas, payload).await
        {
            return Ok(verdict);
        }
        let failed = |cause| Error::Unavailable(format!("the schema checker failed: {cause}"));
        let fresh = Worker::start().await.map_err(|error| failed(error.to_string()))?;
        match self.run_in(fresh, schemas, payload).await {
            Ok(verdict) => Ok(verdict),
            Err(Ending::Mismatch) => Ok(Err(Invalid::new(
                "payload",
                "breaks the event type's schema, and it would cost too much to find where",
            ))),
            Err(Ending::OverBudget) => Ok(Err(over_budget(payload.is_some()))),
            Err(Ending::Failed(cause)) => Err(failed(cause)),
        }
    }

    async fn run_in(
        &self,
        mut worker: Worker,
        schemas: &Schemas,
        payload: Option<&str>,
    ) -> Result<Verdict, Ending> {
        let verdict = worker.check(schemas, payload).await?;
        self.idle.lock().expect("never poisoned").push(worker);
        Ok(verdict)
    }
}

fn over_budget(has_payload: bool) -> Invalid {
    let (seconds, mebibytes) = (child::CPU_SECONDS, child::MEMORY_BYTES >> 20);
    let budget = format!("{seconds} seconds or {mebibytes} MiB");
    if has_payload {
        Invalid::new("payload", format!("takes more than {budget} to check against its schema"))
    } else {
        Invalid::new("schemas", format!("take more than {budget} to compile"))
    }
}
