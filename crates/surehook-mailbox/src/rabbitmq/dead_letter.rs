//! Moves a message that cannot be stored to the queue `NAME.dead`.

use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable};

use super::{Broker, Delivery};
use crate::SendError;

impl Broker {
    /// Rejecting the message would lose it, unless its queue happens to have a dead-letter exchange.
    pub(super) async fn dead_letter(
        &self,
        queue: &str,
        delivery: &Delivery,
        original: &BasicProperties,
        cause: &str,
    ) -> Result<(), SendError> {
        let dead = format!("{queue}.dead");
        let publish = |headers| {
            let properties = dead_properties(delivery, original, headers, cause);
            self.publish_bytes("", &dead, &delivery.body, properties)
        };
        let headers = original.headers().clone().unwrap_or_default();
        // The queue is declared only if it is missing, so an operator's own settings for it stand.
        if publish(headers.clone()).await.is_err() {
            self.declare_queue(&dead).await?;
            // Headers that are too large to send again must not hold up the queue for ever.
            if publish(headers).await.is_err() {
                publish(FieldTable::default()).await?;
            }
        }
        tracing::error!(queue, cause, "moved an unreadable message to {dead}");
        Ok(())
    }
}

/// The properties of a message in the dead queue.
fn dead_properties(
    delivery: &Delivery,
    original: &BasicProperties,
    headers: FieldTable,
    cause: &str,
) -> BasicProperties {
    let mut headers = headers.inner().clone();
    // This one would send copies to further queues.
    headers.remove("CC");
    let brief = &cause[..cause.floor_char_boundary(2_000)];
    headers.insert("x-surehook-error".into(), AMQPValue::LongString(brief.into()));
    let routing_key = AMQPValue::LongString(delivery.routing_key.as_str().into());
    headers.insert("x-surehook-routing-key".into(), routing_key);

    // Only some properties are copied. An expiry would delete the message, and the broker refuses
    // a user id that is not the publisher's own.
    let mut properties = BasicProperties::default().with_headers(headers.into());
    for (value, set) in [
        (original.content_type(), BasicProperties::with_content_type as fn(_, _) -> _),
        (original.content_encoding(), BasicProperties::with_content_encoding),
        (original.message_id(), BasicProperties::with_message_id),
        (original.correlation_id(), BasicProperties::with_correlation_id),
        (original.kind(), BasicProperties::with_type),
    ] {
        properties = value.iter().cloned().fold(properties, set);
    }
    properties
}
