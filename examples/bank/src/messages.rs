//! What the services say to each other.

use serde::{Deserialize, Serialize};

/// The services' names, by which messages are addressed.
pub const SHOP: &str = "shop";
pub const PAYMENTS: &str = "payments";
pub const CASHBACK: &str = "cashback";

/// Requests to payments. Each carries a [`Purchase`], and is answered with [`PAYMENT`].
pub const CHARGE: &str = "payment.charge";
pub const INQUIRE: &str = "payment.inquire";
pub const REFUND: &str = "payment.refund";

/// A whole [`Payment`]: the reply to the shop, and the snapshot for cashback.
pub const PAYMENT: &str = "payment.status";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Purchase {
    /// Chosen by the customer's app, so that it can place the order again after a lost answer.
    pub id: i64,
    pub customer: String,
    pub item: String,
    pub amount: i64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Payment {
    pub purchase: Purchase,
    pub status: Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Paid,
    Declined,
    /// It was not charged, and now never will be.
    Void,
    Refunded,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tax {
    pub id: i64,
    pub customer: String,
    pub amount: i64,
}

/// What JSON calls a variant, which is also what the tables call it.
pub(crate) fn name_of(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().expect("the variant has no fields").into()
}
