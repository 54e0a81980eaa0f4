//! Memory that requests share. [`Accounts`] has the rules, and this does the waiting.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use surehook_store::Error;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::accounts::{Accounts, MemoryRequest, Ticket};
use crate::tenant::Tenant;

/// How long a request waits for its share.
const WAIT_LIMIT: Duration = Duration::from_secs(2);

type Waiter = oneshot::Sender<()>;

#[derive(Clone)]
pub struct Budget(Arc<Mutex<Accounts<Waiter>>>);

/// What one request holds of a budget, until this is dropped.
pub struct Share {
    budget: Budget,
    tenant: Tenant,
    held: usize,
    /// Its ticket, and the amount that it waits for.
    queued: Option<(Ticket, usize)>,
}

impl Budget {
    /// It has room for `tenants` that each hold all that one may.
    pub fn new(tenant_limit: usize, tenants: usize) -> Self {
        Self(Arc::new(Mutex::new(Accounts::new(tenants * tenant_limit, tenant_limit))))
    }

    /// A share that holds nothing yet.
    pub fn share(&self, tenant: Tenant) -> Share {
        Share { budget: self.clone(), tenant, held: 0, queued: None }
    }

    fn accounts(&self) -> MutexGuard<'_, Accounts<Waiter>> {
        self.0.lock().expect("never poisoned")
    }
}

impl Share {
    pub fn held(&self) -> usize {
        self.held
    }

    /// Takes `amount` if that needs no wait.
    pub fn try_take(&mut self, amount: usize) -> bool {
        let taken = self.budget.accounts().try_take(self.request(amount), amount);
        self.held += if taken { amount } else { 0 };
        taken
    }

    /// Grows to at least `wanted`, on the way to at most `most`. Drop the share if this fails.
    pub async fn grow(&mut self, wanted: usize, most: usize) -> Result<(), Error> {
        let request = self.request(most - self.held);
        let served = {
            let mut accounts = self.budget.accounts();
            if accounts.try_take(request, wanted - self.held) {
                self.held = wanted;
                return Ok(());
            }
            let (waiter, served) = oneshot::channel();
            self.queued = Some((accounts.enqueue(request, waiter), request.rest));
            serve_waiters(&mut accounts);
            served
        };
        timeout(WAIT_LIMIT, served).await.ok().and_then(Result::ok).ok_or(Error::Overloaded)?;
        (self.held, self.queued) = (most, None);
        Ok(())
    }

    pub fn shrink_to(&mut self, amount: usize) {
        if amount >= self.held && self.queued.is_none() {
            return;
        }
        let mut accounts = self.budget.accounts();
        // A waiter can be served just as it gives up.
        if let Some((ticket, rest)) = self.queued.take()
            && accounts.withdraw(self.tenant, ticket).is_none()
        {
            self.held += rest;
        }
        accounts.release(self.tenant, self.held - amount);
        self.held = amount;
        serve_waiters(&mut accounts);
    }

    /// Whether a body that is still arriving must be refused, to make room for another.
    pub fn must_give_way(&self, silence: Duration) -> bool {
        self.held > 0 && self.budget.accounts().must_give_way(self.tenant, silence)
    }

    fn request(&self, rest: usize) -> MemoryRequest {
        MemoryRequest { tenant: self.tenant, rest, begun: self.held > 0 }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

fn serve_waiters(accounts: &mut Accounts<Waiter>) {
    while let Some(waiter) = accounts.serve_next() {
        waiter.send(()).ok();
    }
}
