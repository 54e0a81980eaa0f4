//! Work that keeps a core busy, such as filtering, compressing or searching payloads.
//!
//! Its cost is about the number of bytes that it reads.

use std::num::NonZero;
use std::sync::LazyLock;
use std::thread::available_parallelism;

use crate::error::{Error, Result};
use crate::turns::TurnPool;

/// Work up to this cost takes less time than moving it to another thread would.
pub(crate) const SMALL_COST: usize = 256 << 10;

/// Larger work has at most half of the cores, and applications take turns at those.
static TURNS: LazyLock<TurnPool> =
    LazyLock::new(|| TurnPool::new(available_parallelism().map_or(1, NonZero::get).div_ceil(2)));

/// Runs the work: here if its cost is small, or else outside the runtime in `party`'s turn.
pub async fn compute<T: Send + 'static>(
    party: impl ToString,
    cost: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if cost <= SMALL_COST {
        return Ok(work());
    }
    let party = party.to_string();
    let turn = TURNS.take(&party).await;
    let in_turn = move || {
        let _turn = turn;
        work()
    };
    tokio::task::spawn_blocking(in_turn).await.map_err(Error::internal)
}
