//! Who holds how much of a budget, and who gets the next that is free.
//!
//! A body takes its memory bit by bit. It gets a bit only while all that it still needs would fit,
//! so the last one served can always finish, and half-read bodies never wait for each other for good.
//! Nothing is set aside for the rest: a body that stalls holds only what it has taken.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use crate::tenant::Tenant;

/// A body of which nothing has come for this long gives way to another tenant's.
const STALL: Duration = Duration::from_secs(1);

/// And after this long to one of its own tenant, which gains less by it.
const LONG_STALL: Duration = Duration::from_secs(5);

/// `W` is what tells a waiter that it has been served.
pub struct Ledger<W> {
    capacity: usize,
    /// The most that one tenant may hold.
    tenant_limit: usize,
    used: usize,
    accounts: HashMap<Tenant, Account<W>>,
    /// Those whose accounts have waiters.
    waiting: HashSet<Tenant>,
    last_number: u64,
}

struct Account<W> {
    held: usize,
    /// With the amount that each needs.
    waiters: BTreeMap<Ticket, (usize, W)>,
}

/// A place in a tenant's queue. Bodies that have begun come first, by how little they still need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    rank: usize,
    number: u64,
}

const NOT_BEGUN: usize = usize::MAX;

/// What a body asks for.
#[derive(Clone, Copy)]
pub struct Claim {
    pub tenant: Tenant,
    /// All that it may still need.
    pub rest: usize,
    /// Whether it holds some already.
    pub begun: bool,
}

impl<W> Ledger<W> {
    pub fn new(capacity: usize, tenant_limit: usize) -> Self {
        let (accounts, waiting) = Default::default();
        Self { capacity, tenant_limit, used: 0, accounts, waiting, last_number: 0 }
    }

    /// Gives a claim `amount` of its rest, unless it has to wait.
    pub fn try_take(&mut self, claim: Claim, amount: usize) -> bool {
        let Claim { tenant, rest, begun } = claim;
        let granted = self.fits(tenant, rest) && (begun || !self.must_queue(tenant));
        if granted {
            self.add(tenant, amount);
        }
        granted
    }

    /// Queues a claim. It will be given its whole rest, so that it waits only once.
    pub fn enqueue(&mut self, claim: Claim, waiter: W) -> Ticket {
        self.last_number += 1;
        let rank = if claim.begun { claim.rest } else { NOT_BEGUN };
        let ticket = Ticket { rank, number: self.last_number };
        self.account(claim.tenant).waiters.insert(ticket, (claim.rest, waiter));
        self.waiting.insert(claim.tenant);
        ticket
    }

    /// Takes a waiter out of its queue, unless it has been served. Call [`Self::serve_next`] after it.
    pub fn withdraw(&mut self, tenant: Tenant, ticket: Ticket) -> Option<(usize, W)> {
        let waiter = self.accounts.get_mut(&tenant)?.waiters.remove(&ticket);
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

    /// Whether a body that is still arriving must give its memory up. One that has stalled does for
    /// any waiter whom that may help. Another does for a tenant that would still hold less.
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
        self.accounts.get(&tenant).map_or(0, |account| account.held)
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
            let (ticket, (rest, _)) = self.accounts.get(tenant)?.waiters.first_key_value()?;
            Some((*tenant, *ticket, *rest))
        })
    }

    fn add(&mut self, tenant: Tenant, amount: usize) {
        self.used += amount;
        self.account(tenant).held += amount;
    }

    fn account(&mut self, tenant: Tenant) -> &mut Account<W> {
        self.accounts.entry(tenant).or_insert(Account { held: 0, waiters: BTreeMap::new() })
    }

    fn tidy(&mut self, tenant: Tenant) {
        let account = self.account(tenant);
        if account.waiters.is_empty() {
            if account.held == 0 {
                self.accounts.remove(&tenant);
            }
            self.waiting.remove(&tenant);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(name: &str, rest: usize) -> Claim {
        Claim { tenant: Tenant::application(name), rest, begun: false }
    }

    #[test]
    fn a_declared_length_sets_nothing_aside() {
        let mut ledger = Ledger::<()>::new(2_000, 1_000);
        assert!((0..256).all(|_| ledger.try_take(claim("stalled", 500), 1)));
        assert!(ledger.try_take(claim("stalled", 500), 500));
        assert!(ledger.try_take(claim("other", 1_000), 1_000));
    }

    #[test]
    fn what_is_freed_goes_to_the_tenant_that_holds_least() {
        let mut ledger = Ledger::new(20, 10);
        assert!(ledger.try_take(claim("a", 10), 10));
        assert!(!ledger.try_take(claim("a", 1), 1));
        assert!(ledger.try_take(claim("b", 10), 10));
        ledger.enqueue(claim("a", 2), "a");
        ledger.enqueue(claim("c", 4), "c");
        assert!(ledger.must_give_way(Tenant::application("b"), Duration::ZERO));

        ledger.release(Tenant::application("a"), 2);
        assert_eq!(ledger.serve_next(), None);
        ledger.release(Tenant::application("a"), 2);
        assert_eq!([ledger.serve_next(), ledger.serve_next()], [Some("c"), None]);
        ledger.release(Tenant::application("c"), 4);
        assert_eq!(ledger.serve_next(), Some("a"));
        assert!(!ledger.must_give_way(Tenant::application("b"), LONG_STALL));
    }

    #[test]
    fn bodies_that_arrive_side_by_side_all_finish_within_the_budget() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut ledger = Ledger::new(40, 20);
            let bodies: Vec<_> = (0..30)
                .map(|_| claim(["a", "b", "c"][random.usize(..3)], random.usize(1..=20)))
                .collect();
            let mut held = vec![0; bodies.len()];
            let mut arriving: Vec<_> = (0..bodies.len()).collect();
            let mut finished = 0;
            while !arriving.is_empty() {
                let at = arriving.swap_remove(random.usize(..arriving.len()));
                let Claim { tenant, rest: length, .. } = bodies[at];
                let next = Claim { tenant, rest: length - held[at], begun: held[at] > 0 };
                if next.rest == 0 {
                    ledger.release(tenant, length);
                    finished += 1;
                } else if ledger.try_take(next, 1) {
                    held[at] += 1;
                    arriving.push(at);
                } else {
                    ledger.enqueue(next, at);
                }
                while let Some(served) = ledger.serve_next() {
                    held[served] = bodies[served].rest;
                    arriving.push(served);
                }
                assert!(ledger.used <= 40 && ledger.held(tenant) <= 20, "seed {seed}");
            }
            assert_eq!((finished, ledger.accounts.len()), (bodies.len(), 0), "seed {seed}");
        }
    }
}
