//! The shop takes orders, and sees each through to its end.

mod saga;

use std::time::Duration;

use axum::routing::post;
use axum::{Json, Router};
use saga::Saga;
use surehook_mailbox::{Mailbox, Timeout, Worker};

use crate::answer::answer;
use crate::messages::{PAYMENT, Purchase, SHOP};

pub const TABLES: &str = include_str!("tables.sql");

pub fn service(mailbox: &Mailbox, reply_timeout: Duration) -> (Router, Worker<'static>) {
    let saga = Saga { reply_timeout };
    let worker = mailbox
        .worker(SHOP)
        .on(PAYMENT, move |tx, _, payment| saga.on_payment(tx, payment))
        .on(Timeout::EVENT_TYPE, move |tx, _, timeout| saga.on_timeout(tx, timeout));

    let mailbox = mailbox.clone();
    let place = move |Json(purchase): Json<Purchase>| async move {
        answer(mailbox.transaction(|tx| saga.start(tx, &purchase)).await)
    };
    (Router::new().route("/orders", post(place)), worker)
}
