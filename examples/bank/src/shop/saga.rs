//! The saga of an order: take the money, then the goods, and give the money back if there are none.
//!
//! ```text
//! paying ── timeout ──> checking ── timeout: ask again
//!    └──────────┬──────────┘
//!               ├─ paid, in stock ─> shipped
//!               ├─ paid, sold out ─> refunding ── refunded ─> refunded
//!               ├─ declined ───────> declined
//!               └─ void ───────────> canceled
//! ```
//!
//! Each step is one transaction, which locks the order, changes its state and sends the next
//! request. Nothing is kept in memory, so any instance can take any step.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use surehook_mailbox::{Error, Failure, Request, Timeout, Tx};

use crate::messages::{
    CHARGE, INQUIRE, PAYMENTS, Payment, Purchase, REFUND, SHOP, Status, name_of,
};

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Paying,
    Checking,
    Refunding,
    Shipped,
    Declined,
    Canceled,
    Refunded,
}

#[derive(Deserialize)]
struct Order {
    #[serde(flatten)]
    purchase: Purchase,
    state: State,
}

#[derive(Clone, Copy)]
pub struct Saga {
    pub reply_timeout: Duration,
}

impl Saga {
    /// Placing an order again does nothing.
    pub async fn start(self, tx: Tx, purchase: &Purchase) -> Result<(), Error> {
        let Purchase { id, customer, item, amount } = purchase;
        let sql = "INSERT INTO orders VALUES ($1, $2, $3, $4, 'paying') ON CONFLICT DO NOTHING";
        if tx.execute(sql, &[id, customer, item, amount]).await? == 1 {
            self.ask(&tx, purchase, CHARGE, State::Paying).await?;
        }
        Ok(())
    }

    /// A reply is a fact, whichever request it answers and however late it is.
    pub async fn on_payment(self, tx: Tx, payment: Payment) -> Result<(), Failure> {
        use State::*;
        let sql = "SELECT to_json(orders)::text FROM orders WHERE id = $1 FOR UPDATE";
        let row = tx.query_one(sql, &[&payment.purchase.id]).await?;
        let Order { purchase, state } = serde_json::from_str(row.get(0))?;

        match (state, payment.status) {
            (Paying | Checking, Status::Paid) => match take_stock(&tx, &purchase.item).await? {
                true => finish(&tx, &purchase, Shipped).await?,
                // The compensation is a step like any other.
                false => self.ask(&tx, &purchase, REFUND, Refunding).await?,
            },
            (Paying | Checking, Status::Declined) => finish(&tx, &purchase, Declined).await?,
            (Checking, Status::Void) => finish(&tx, &purchase, Canceled).await?,
            (Refunding, Status::Refunded) => finish(&tx, &purchase, Refunded).await?,
            // The order has already heard this, in the reply to another request.
            _ => {}
        }
        Ok(())
    }

    /// A timeout says nothing about the money: the charge may be done, or still on its way. So the
    /// order neither gives up nor charges again. It finds out.
    pub async fn on_timeout(self, tx: Tx, timeout: Timeout) -> Result<(), Failure> {
        let sql = "SELECT to_json(orders)::text FROM orders WHERE awaiting = $1 FOR UPDATE";
        let Some(row) = tx.query_opt(sql, &[&timeout.request_id]).await? else {
            return Ok(()); // The order has moved on since that request.
        };
        let Order { purchase, state } = serde_json::from_str(row.get(0))?;

        match state {
            // Payments refunds a purchase once, so this step is safe to repeat.
            State::Refunding => self.ask(&tx, &purchase, REFUND, State::Refunding).await?,
            _ => self.ask(&tx, &purchase, INQUIRE, State::Checking).await?,
        }
        Ok(())
    }

    /// Every request ends in a reply or a timeout, so an order that waits is never forgotten.
    async fn ask(self, tx: &Tx, purchase: &Purchase, step: &str, next: State) -> Result<(), Error> {
        let request = Request::json(PAYMENTS, step, purchase, SHOP, self.reply_timeout)?;
        let request_id = tx.request(&request).await?;
        let sql = "UPDATE orders SET state = $2, awaiting = $3 WHERE id = $1";
        tx.execute(sql, &[&purchase.id, &name_of(next), &request_id]).await.map(drop)
    }
}

async fn finish(tx: &Tx, purchase: &Purchase, end: State) -> Result<(), Error> {
    let sql = "UPDATE orders SET state = $2, awaiting = NULL WHERE id = $1";
    tx.execute(sql, &[&purchase.id, &name_of(end)]).await.map(drop)
}

async fn take_stock(tx: &Tx, item: &str) -> Result<bool, Error> {
    let sql = "UPDATE stock SET units = units - 1 WHERE item = $1 AND units > 0";
    Ok(tx.execute(sql, &[&item]).await? == 1)
}
