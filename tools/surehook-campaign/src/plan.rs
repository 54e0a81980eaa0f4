//! Which faults a seed brings, and in what order.

use std::fmt;
use std::time::Duration;

use clap::ValueEnum;
use fastrand::Rng;

/// One in each language.
pub const HANDLERS: usize = 3;

/// They publish to the same applications, with the same ids and keys.
pub const SENDERS: usize = 2;

/// The sender that is restored from a backup. The other has the faults of a PostgreSQL.
pub const RESTORED_SENDER: usize = 1;

/// Longer than a node's lease, a relay's and a handler's.
const PAST_EVERY_LEASE: Duration = Duration::from_secs(12);

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Store {
    /// One node
    Sqlite,
    /// Three nodes behind PgBouncer
    Postgres,
}

/// Whose PostgreSQL. Of the two senders, it is the first's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Sender,
    Server,
    Receiver,
}

/// What a receiver does with a request in place of answering it honestly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trick {
    /// It never answers, and takes the event after the sender has given up.
    Hang,
    /// It takes the event, and says that it did not.
    Lie,
    /// It takes the event, and closes the connection.
    DropAnswer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    KillNode,
    StopNode,
    FreezeNode,
    FillNodeDisk,
    KillHandler,
    FreezeHandler,
    CrashPostgres(Side),
    FillPostgresDisk(Side),
    CutPostgres(Side),
    CrashPgBouncer(Side),
    CrashRabbitMq,
    CutRabbitMq,
    Receiver(Trick),
    /// The second sender's mailbox goes back to a backup, and numbers its keys from there again.
    RestoreSender,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault {
    pub kind: Kind,
    /// Which node or handler.
    pub victim: usize,
    pub lasts: Duration,
}

impl Store {
    pub fn nodes(self) -> usize {
        if self == Self::Sqlite { 1 } else { 3 }
    }

    pub fn kinds(self) -> Vec<Kind> {
        use Kind::*;
        let mut kinds = vec![KillNode, StopNode, FreezeNode, KillHandler, FreezeHandler];
        kinds.extend([CrashRabbitMq, CutRabbitMq, CrashPgBouncer(Side::Sender), RestoreSender]);
        kinds.extend([Trick::Hang, Trick::Lie, Trick::DropAnswer].map(Receiver));
        let on_postgres = |side| [CrashPostgres(side), FillPostgresDisk(side), CutPostgres(side)];
        kinds.extend([Side::Sender, Side::Receiver].into_iter().flat_map(on_postgres));
        match self {
            Self::Sqlite => kinds.push(FillNodeDisk),
            Self::Postgres => {
                kinds.extend(on_postgres(Side::Server));
                kinds.push(CrashPgBouncer(Side::Server));
            }
        }
        kinds
    }
}

/// Kinds are dealt like cards, so each comes once before any comes twice.
pub fn faults(seed: u64, store: Store, count: usize) -> Vec<Fault> {
    let (mut random, mut deck) = (Rng::with_seed(seed), Vec::new());
    let deal = |_| {
        if deck.is_empty() {
            deck = store.kinds();
            random.shuffle(&mut deck);
        }
        let kind = deck.pop().expect("the deck was just filled");
        let victims = match kind {
            Kind::KillNode | Kind::StopNode | Kind::FreezeNode => store.nodes(),
            Kind::KillHandler | Kind::FreezeHandler => HANDLERS,
            _ => 1,
        };
        // A long freeze matters where another process can take over.
        let lasts = match kind {
            Kind::FreezeNode | Kind::FreezeHandler if victims > 1 && random.u8(..4) > 0 => {
                PAST_EVERY_LEASE
            }
            _ => Duration::from_millis(random.u64(200..1_500)),
        };
        Fault { kind, victim: random.usize(..victims), lasts }
    };
    (0..count).map(deal).collect()
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sqlite => "SQLite",
            Self::Postgres => "three nodes on PostgreSQL",
        })
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sender => "sender",
            Self::Server => "server",
            Self::Receiver => "receiver",
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::KillNode => write!(f, "node killed"),
            Self::StopNode => write!(f, "node stopped"),
            Self::FreezeNode => write!(f, "node frozen"),
            Self::FillNodeDisk => write!(f, "node's disk full"),
            Self::KillHandler => write!(f, "handler killed"),
            Self::FreezeHandler => write!(f, "handler frozen"),
            Self::CrashPostgres(side) => write!(f, "{side}'s PostgreSQL crashed"),
            Self::FillPostgresDisk(side) => write!(f, "{side}'s PostgreSQL's disk full"),
            Self::CutPostgres(side) => write!(f, "{side}'s PostgreSQL cut off"),
            Self::CrashPgBouncer(side) => write!(f, "{side}'s PgBouncer killed"),
            Self::CrashRabbitMq => write!(f, "RabbitMQ killed"),
            Self::CutRabbitMq => write!(f, "RabbitMQ cut off"),
            Self::Receiver(Trick::Hang) => write!(f, "receiver hangs"),
            Self::Receiver(Trick::Lie) => write!(f, "receiver lies"),
            Self::Receiver(Trick::DropAnswer) => write!(f, "receiver drops answers"),
            Self::RestoreSender => write!(f, "sender restored from a backup"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_fixes_the_plan() {
        assert_eq!(faults(7, Store::Postgres, 50), faults(7, Store::Postgres, 50));
        assert_ne!(faults(7, Store::Postgres, 50), faults(8, Store::Postgres, 50));
    }

    #[test]
    fn every_kind_comes_equally_often() {
        for store in [Store::Sqlite, Store::Postgres] {
            let plan = faults(1, store, 3 * store.kinds().len());
            for kind in store.kinds() {
                assert_eq!(plan.iter().filter(|fault| fault.kind == kind).count(), 3, "{kind}");
            }
        }
    }
}
