//! Who holds how much of a budget, and who gets the next that is free.
//!
//! A body takes memory as its bytes arrive. It gets more only if all that it still needs would fit.
//! So the body that was served last can always finish, and half-read bodies cannot deadlock. Nothing
//! is reserved for what has not arrived, so a body that stalls holds only what it has taken.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use crate::tenant::Tenant;

/// A body of which nothing has come for this long gives way to another tenant's.
const STALL: Duration = Duration::from_secs(1);

/// After this long, it also gives way to a body of its own tenant.
const LONG_STALL: Duration = Duration::from_secs(5);

/// `W` is what tells a waiter that it has been served.
pub struct Accounts<W> {
    capacity: usize,
    /// The most that one tenant may hold.
    tenant_limit: usize,
    used: usize,
    by_tenant: HashMap<Tenant, Account<W>>,
    /// Those whose accounts have waiters.
    waiting: HashSet<Tenant>,
    last_number: u64,
}

struct Account<W> {
    held: usize,
    /// With the amount that each needs.
    waiters: BTreeMap<Ticket, (usize, W)>,
}

/// A waiter's position in its tenant's queue. Bodies that have begun come first, by how little they still need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    rank: usize,
    number: u64,
}

const NOT_BEGUN: usize = usize::MAX;

/// What a body asks for.
#[derive(Clone, Copy)]
pub struct MemoryRequest {
    pub tenant: Tenant,
    /// All that it may still need.
    pub rest: usize,
    /// Whether it holds some already.
    pub begun: bool,
}

impl<W> Accounts<W> {
    pub fn new(capacity: usize, tenant_limit: usize) -> Self {
        let (by_tenant, waiting) = Default::default();
        Self { capacity, tenant_limit, used: 0, by_tenant, waiting, last_number: 0 }
    }

    /// Gives a request `amount` of its rest, unless it has to wait.
    pub fn try_take(&mut self, request: MemoryRequest, amount: usize) -> bool {
        let MemoryRequest { tenant, rest, begun } = request;
        let granted = self.fits(tenant, rest) && (begun || !self.must_queue(tenant));
        if granted {
            self.add(tenant, amount);
        }
        granted
    }

    /// Queues a request. It will be given its whole rest, so that it waits only once.
    pub fn enqueue(&mut self, request: MemoryRequest, waiter: W) -> Ticket {
        self.last_number += 1;
        let rank = if request.begun { request.rest } else { NOT_BEGUN };
        let ticket = Ticket { rank, number: self.last_number };
        self.account(request.tenant).waiters.insert(ticket, (request.rest, waiter));
        self.waiting.insert(request.tenant);
        ticket
    }

    /// Takes a waiter out of its queue, unless it has been served. Call [`Self::serve_next`] after it.
    pub fn withdraw(&mut self, tenant: Tenant, ticket: Ticket) -> Option<(usize, W)> {
        let waiter = self.by_tenant.get_mut(&tenant)?.waiters.remove(&ticket);
        self.tidy(tenant);
        waiter
    }

    /// Call [`Self::serve_next`] after it.
    pub fn release(&mut self, tenant: Tenant, amount: usize) {
        self.used -= amount;
        self.account(tenant).held -= amount;
        self.tidy(tenant);
    }

    /// Serves the first waiter of the tenant that holds least, among those that can be served.
    pub fn serve_next(&mut self) -> Option<W> {
        let can_be_served = |&(tenant, ticket, rest): &(Tenant, Ticket, usize)| {
            self.fits(tenant, rest) && (ticket.rank != NOT_BEGUN || !self.poorer_waits(tenant))
        };
        let (tenant, ticket, _) = (self.first_waiters().filter(can_be_served))
            .min_by_key(|&(tenant, ticket, _)| (self.held(tenant), ticket.number))?;
        let (rest, waiter) = self.withdraw(tenant, ticket)?;
        self.add(tenant, rest);
        Some(waiter)
    }

    /// Whether a body that is still arriving must give up its memory. It must if it has stalled and a
    /// waiter could use the memory, or if a waiting tenant would hold less than its own even then.
    pub fn must_give_way(&self, tenant: Tenant, silence: Duration) -> bool {
        self.first_waiters().any(|(waiter, _, rest)| {
            if waiter == tenant {
                return silence >= LONG_STALL;
            }
            self.lacks_only_capacity(waiter, rest)
                && (silence >= STALL || self.held(waiter) + rest < self.held(tenant))
        })
    }

    fn held(&self, tenant: Tenant) -> usize {
        self.by_tenant.get(&tenant).map_or(0, |account| account.held)
    }

    fn fits(&self, tenant: Tenant, rest: usize) -> bool {
        self.used + rest <= self.capacity && self.held(tenant) + rest <= self.tenant_limit
    }

    fn lacks_only_capacity(&self, tenant: Tenant, rest: usize) -> bool {
        self.used + rest > self.capacity && self.held(tenant) + rest <= self.tenant_limit
    }

    fn must_queue(&self, tenant: Tenant) -> bool {
        self.waiting.contains(&tenant) || self.poorer_waits(tenant)
    }

    /// Whether what is free is being kept for a tenant that holds less.
    fn poorer_waits(&self, tenant: Tenant) -> bool {
        let held = self.held(tenant);
        self.first_waiters().any(|(other, _, rest)| {
            self.held(other) < held && self.lacks_only_capacity(other, rest)
        })
    }

    /// The head of each tenant's queue, with the amount that it needs.
    fn first_waiters(&self) -> impl Iterator<Item = (Tenant, Ticket, usize)> {
        self.waiting.iter().filter_map(|tenant| {
            let (ticket, (rest, _)) = self.by_tenant.get(tenant)?.waiters.first_key_value()?;
            Some((*tenant, *ticket, *rest))
        })
    }

    fn add(&mut self, tenant: Tenant, amount: usize) {
        self.used += amount;
        self.account(tenant).held += amount;
    }

    fn account(&mut self, tenant: Tenant) -> &mut Account<W> {
        self.by_tenant.entry(tenant).or_insert(Account { held: 0, waiters: BTreeMap::new() })
    }

    fn tidy(&mut self, tenant: Tenant) {
        let account = self.account(tenant);
        if account.waiters.is_empty() {
            if account.held == 0 {
                self.by_tenant.remove(&tenant);
            }
            self.waiting.remove(&tenant);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(name: &str, rest: usize) -> MemoryRequest {
        MemoryRequest { tenant: Tenant::application(name), rest, begun: false }
    }

    #[test]
    fn a_declared_length_sets_nothing_aside() {
        let mut accounts = Accounts::<()>::new(2_000, 1_000);
        assert!((0..256).all(|_| accounts.try_take(request("stalled", 500), 1)));
        assert!(accounts.try_take(request("stalled", 500), 500));
        assert!(accounts.try_take(request("other", 1_000), 1_000));
    }

    #[test]
    fn what_is_freed_goes_to_the_tenant_that_holds_least() {
        let mut accounts = Accounts::new(20, 10);
        assert!(accounts.try_take(request("a", 10), 10));
        assert!(!accounts.try_take(request("a", 1), 1));
        assert!(accounts.try_take(request("b", 10), 10));
        accounts.enqueue(request("a", 2), "a");
        accounts.enqueue(request("c", 4), "c");
        assert!(accounts.must_give_way(Tenant::application("b"), Duration::ZERO));

        accounts.release(Tenant::application("a"), 2);
        assert_eq!(accounts.serve_next(), None);
        accounts.release(Tenant::application("a"), 2);
        assert_eq!([accounts.serve_next(), accounts.serve_next()], [Some("c"), None]);
        accounts.release(Tenant::application("c"), 4);
        assert_eq!(accounts.serve_next(), Some("a"));
        assert!(!accounts.must_give_way(Tenant::application("b"), LONG_STALL));
    }

    #[test]
    fn bodies_that_arrive_side_by_side_all_finish_within_the_budget() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut accounts = Accounts::new(40, 20);
            let bodies: Vec<_> = (0..30)
                .map(|_| request(["a", "b", "c"][random.usize(..3)], random.usize(1..=20)))
                .collect();
            let mut held = vec![0; bodies.len()];
            let mut arriving: Vec<_> = (0..bodies.len()).collect();
            let mut finished = 0;
            while !arriving.is_empty() {
                let index = arriving.swap_remove(random.usize(..arriving.len()));
                let MemoryRequest { tenant, rest: length, .. } = bodies[index];
                let next =
                    MemoryRequest { tenant, rest: length - held[index], begun: held[index] > 0 };
                if next.rest == 0 {
                    accounts.release(tenant, length);
                    finished += 1;
                } else if accounts.try_take(next, 1) {
                    held[index] += 1;
                    arriving.push(index);
                } else {
                    accounts.enqueue(next, index);
                }
                while let Some(served) = accounts.serve_next() {
                    held[served] = bodies[served].rest;
                    arriving.push(served);
                }
                assert!(accounts.used <= 40 && accounts.held(tenant) <= 20, "seed {seed}");
            }
            assert_eq!((finished, accounts.by_tenant.len()), (bodies.len(), 0), "seed {seed}");
        }
    }
}
