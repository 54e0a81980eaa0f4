//! One bad endpoint hurts nobody: limits, the breaker, order, notices, recovery and retention.

mod breaker;
mod clock;
mod deletion;
mod deliver_all;
mod email;
mod enabling;
mod envelope;
mod erasure;
mod holds;
mod isolation;
mod limits;
mod notices;
mod numbering;
mod order;
pub mod python;
mod recovery;
mod retention;
mod retry_now;
mod rig;
mod scheduled;
mod steps;
