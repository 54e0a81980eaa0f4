//! A shop, a payments service and a cashback service, which share nothing but messages.
//!
//! Start reading at `shop/saga.rs`.

mod answer;
mod cashback;
mod payments;
mod shop;

pub mod instance;
pub mod launch;
pub mod messages;
