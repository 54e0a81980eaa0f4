//! Payments keeps the accounts. It answers the shop, and tells cashback of every change.

mod ledger;

use axum::routing::post;
use axum::{Json, Router};
use ledger::Transfer;
use surehook_mailbox::{Error, Event, Failure, Mailbox, Received, Tx, Worker};

use crate::answer::answer;
use crate::messages::{
    CASHBACK, CHARGE, INQUIRE, PAYMENT, PAYMENTS, Payment, Purchase, REFUND, SHOP, Status, Tax,
    name_of,
};

pub const TABLES: &str = include_str!("tables.sql");

pub async fn service(mailbox: &Mailbox) -> Result<(Router, Worker<'static>), Error> {
    mailbox.allow_reply(PAYMENTS, SHOP, SHOP).await?;
    let worker = mailbox.worker(PAYMENTS).on(CHARGE, step).on(INQUIRE, step).on(REFUND, step);

    let mailbox = mailbox.clone();
    let pay = move |Json(tax): Json<Tax>| async move {
        answer(mailbox.transaction(|tx| pay_tax(tx, &tax)).await)
    };
    Ok((Router::new().route("/taxes", post(pay)), worker))
}

/// The money, the payment's status, its snapshot and the reply commit together.
async fn step(tx: Tx, request: Received, purchase: Purchase) -> Result<(), Failure> {
    let Purchase { id, ref customer, amount, .. } = purchase;
    let vat = amount / 10;
    let price = Transfer(vec![(customer, -amount), ("shop", amount - vat), ("treasury", vat)]);
    price.lock(&tx).await?;

    let before = status(&tx, id).await?;
    let status = match (request.event_type.as_str(), before) {
        (CHARGE, None) => match price.post_if_covered(&tx, &format!("purchase {id}")).await? {
            true => Status::Paid,
            false => Status::Declined,
        },
        (REFUND, Some(Status::Paid)) => {
            price.reversed().post(&tx, &format!("refund {id}")).await?;
            Status::Refunded
        }
        // "Not charged" must stay true, so it is recorded. A charge that is still on its way will
        // find it, and do nothing.
        (_, None) => Status::Void,
        (_, Some(unchanged)) => unchanged,
    };

    let payment = Payment { purchase, status };
    if before != Some(status) {
        let sql = "INSERT INTO payments VALUES ($1, $2)
            ON CONFLICT (purchase) DO UPDATE SET status = $2";
        tx.execute(sql, &[&id, &name_of(status)]).await?;
        let snapshot = Event::json(CASHBACK, PAYMENT, &payment)?;
        tx.publish(&snapshot.key(format!("purchase-{id}"))).await?;
    }
    Ok(tx.reply_json(&request, PAYMENT, &payment).await?)
}

async fn status(tx: &Tx, purchase: i64) -> Result<Option<Status>, Failure> {
    let sql = "SELECT to_json(status)::text FROM payments WHERE purchase = $1";
    let row = tx.query_opt(sql, &[&purchase]).await?;
    Ok(row.map(|row| serde_json::from_str(row.get(0))).transpose()?)
}

/// Paying a tax again does nothing.
async fn pay_tax(tx: Tx, Tax { id, customer, amount }: &Tax) -> Result<(), Error> {
    let tax = Transfer(vec![("treasury", *amount), (customer, amount.saturating_neg())]);
    tax.lock(&tx).await?;

    let sql = "INSERT INTO taxes VALUES ($1, $2) ON CONFLICT DO NOTHING";
    let is_new = tx.execute(sql, &[id, amount]).await? == 1;
    if is_new && tax.post_if_covered(&tx, &format!("tax {id}")).await? {
        tx.execute("UPDATE taxes SET paid = true WHERE id = $1", &[id]).await?;
    }
    Ok(())
}
