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
use worker::{NoResult, Worker};

use crate::tenant::Tenant;

/// Checks that may run at once. Every check begins with one of these permits.
const QUICK_PERMITS: usize = 3;

/// A check that has taken this long is slow, and gives its permit to the next that needs one.
const QUICK: Duration = Duration::from_millis(250);

/// Slow checks that may run at once.
const SLOW_PERMITS: usize = 1;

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
type CheckResult = Result<(), Invalid>;

pub struct Checkers {
    idle: Mutex<Vec<Worker>>,
    /// An application has one check at a time, so it never has more than one permit.
    turns: Mutex<HashMap<Tenant, Weak<Turn<()>>>>,
    quick_permits: Semaphore,
    slow_permits: Semaphore,
}

impl Default for Checkers {
    fn default() -> Self {
        Self {
            idle: Mutex::default(),
            turns: Mutex::default(),
            quick_permits: Semaphore::new(QUICK_PERMITS),
            slow_permits: Semaphore::new(SLOW_PERMITS),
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
    ) -> Result<CheckResult> {
        let turn = self.turn_of(tenant);
        let _turn = timeout(TURN_LIMIT, turn.lock()).await.map_err(|_| Error::Overloaded)?;
        if let Some(verdict) = self.run_quickly(schemas, payload).await {
            return verdict;
        }
        let _permit = self.slow_permits.acquire().await;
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

    /// Runs a check with a quick permit. Gives nothing if it was stopped to free that permit.
    async fn run_quickly(
        &self,
        schemas: &Schemas,
        payload: Option<&str>,
    ) -> Option<Result<CheckResult>> {
        let quick_permit = self.quick_permits.acquire().await;
        let mut run = pin!(self.run(schemas, payload));
        loop {
            if let Ok(verdict) = timeout(QUICK, &mut run).await {
                return Some(verdict);
            }
            if let Ok(_slow_permit) = self.slow_permits.try_acquire() {
                drop(quick_permit);
                return Some(run.await);
            }
            if self.quick_permits.available_permits() == 0 {
                return None;
            }
        }
    }

    /// A child's budget covers its whole life, so a used child may run out through earlier checks.
    /// If one ends, the check is tried again in a fresh child, and only that can find it too costly.
    async fn run(&self, schemas: &Schemas, payload: Option<&str>) -> Result<CheckResult> {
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
            Err(NoResult::Mismatch) => Ok(Err(Invalid::new(
                "payload",
                "breaks the event type's schema, and it would cost too much to find where",
            ))),
            Err(NoResult::OverBudget) => Ok(Err(over_budget(payload.is_some()))),
            Err(NoResult::Failed(cause)) => Err(failed(cause)),
        }
    }

    async fn run_in(
        &self,
        mut worker: Worker,
        schemas: &Schemas,
        payload: Option<&str>,
    ) -> Result<CheckResult, NoResult> {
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
