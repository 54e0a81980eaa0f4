mod app;
mod authority;
mod command;
pub mod dns;
mod receiver;
mod storage;
pub mod wire;

pub use app::App;
pub use authority::Authority;
pub use command::{refusal, run, success};
pub use receiver::{Received, Receiver, Respond};
pub use storage::{BINARY, Kind, Storage};

/// Makes two tests of each `async fn(Kind)`: one on SQLite and one on PostgreSQL.
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn sqlite() {
                super::$test($crate::support::Kind::Sqlite).await;
            }

            #[tokio::test]
            async fn postgres() {
                super::$test($crate::support::Kind::Postgres).await;
            }
        }
    )*};
}
