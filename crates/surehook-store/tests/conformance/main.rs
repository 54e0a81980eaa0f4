//! One suite for every way to run the store: SQLite, PostgreSQL, and PostgreSQL behind PgBouncer in
//! transaction mode.

/// Makes three tests of each `async fn(World)`.
macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::world::{Kind, World};

            #[tokio::test]
            async fn sqlite() {
                super::$test(World::new(Kind::Sqlite).await).await;
            }

            #[tokio::test]
            async fn postgres() {
                super::$test(World::new(Kind::Postgres).await).await;
            }

            #[tokio::test]
            async fn pgbouncer() {
                super::$test(World::new(Kind::PgBouncer).await).await;
            }
        }
    )*};
}

/// Runs `store.read` or `store.write` on an expression, as in `run!(store.read, |tx| tx.tasks().get(id))`.
macro_rules! run {
    ($($store:ident).+, |$tx:ident| $call:expr) => {
        $($store).+(move |$tx| async move { $call.await }).await
    };
}

mod accept;
mod attention;
mod backlog;
mod broadcast;
mod cron;
mod deliver_all;
mod emails;
mod fairness;
mod fan_out;
mod filters;
mod lane;
mod leases;
mod order;
mod paging;
mod payloads;
mod plans;
mod record;
mod rotation;
mod schema;
mod sharing;
mod steps;
mod upkeep;
mod wide;
mod world;
