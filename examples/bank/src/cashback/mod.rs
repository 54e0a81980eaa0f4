//! Cashback follows the snapshots of payments: a point for each 10 that stay paid.

use axum::Router;
use surehook_mailbox::{Error, Failure, Mailbox, Ordering, Received, SourceSettings, Tx, Worker};

use crate::messages::{CASHBACK, PAYMENT, Payment, Status};

pub const TABLES: &str = include_str!("tables.sql");

pub async fn service(mailbox: &Mailbox) -> Result<(Router, Worker<'static>), Error> {
    // Otherwise a slow "paid" could overwrite the "refunded" that came after it.
    mailbox.configure(CASHBACK, SourceSettings::default().ordering(Ordering::Latest)).await?;
    Ok((Router::new(), mailbox.worker(CASHBACK).on(PAYMENT, follow)))
}

async fn follow(tx: Tx, _: Received, Payment { purchase, status }: Payment) -> Result<(), Failure> {
    let points = if status == Status::Paid { purchase.amount / 10 } else { 0 };
    let sql = "INSERT INTO rewards VALUES ($1, $2, $3)
        ON CONFLICT (purchase) DO UPDATE SET points = $3";
    tx.execute(sql, &[&purchase.id, &purchase.customer, &points]).await?;
    Ok(())
}
