//! Reads a queue.
//!
//! Whenever a connection ends, the broker counts a failed delivery for each message that was not
//! acknowledged, and a quorum queue deletes a message at its delivery limit: 20 by default in
//! RabbitMQ 4. So no message may end the connection, and a consumer never subscribes again while
//! it holds one that it cannot store.

use std::future::{pending, ready};
use std::pin::Pin;
use std::time::Duration;

use futures_util::stream::Peekable;
use futures_util::{FutureExt, StreamExt};
use lapin::Channel;
use lapin::options::BasicAckOptions;
use lapin::types::{AMQPValue, FieldTable};
use tokio::sync::watch;
use tokio::time::{interval, timeout};

use super::broker::short;
use super::{Broker, Delivery, Refusal};
use crate::wait::{Backoff, Stop};
use crate::{Error, Mailbox};

/// For an answer from the broker that a person or a shutdown waits for.
const ANSWER_LIMIT: Duration = Duration::from_secs(5);

/// How often a message that nothing would take is tried again.
const RETRY_EVERY: Duration = Duration::from_secs(5);

/// A batch takes no further message once it may have this many bytes.
const BATCH_BYTES: usize = 4 << 20;

/// Reads a queue in order, and acknowledges each message only after it is stored.
#[derive(Debug)]
#[must_use]
pub struct Consumer {
    broker: Broker,
    queue: String,
    prefetch: u16,
    /// The most messages that the store is given at once.
    batch: usize,
    fault: watch::Sender<Option<String>>,
}

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A message that is not acknowledged yet.
struct Message {
    delivery: Delivery,
    original: lapin::message::Delivery,
}

impl Message {
    fn new(mut original: lapin::message::Delivery) -> Self {
        Self { delivery: Delivery::new(&mut original), original }
    }
}

/// One frame can acknowledge a message and all before it. That must not include a refused one, so it
/// is used only if the batch `is_oldest` among what is unacknowledged.
async fn acknowledge(batch: &[Message], is_oldest: bool) -> lapin::Result<()> {
    let first = if is_oldest { batch.len() - 1 } else { 0 };
    for message in &batch[first..] {
        message.original.ack(BasicAckOptions { multiple: is_oldest }).await?;
    }
    Ok(())
}

enum StoreResult {
    /// It is in the store or in the dead queue.
    Kept,
    /// Neither would take it.
    Refused,
    Stopped,
}

impl Broker {
    /// A consumer of an existing queue. It reads nothing until you call [`Consumer::fill`] or
    /// [`Consumer::run`].
    pub fn consumer(&self, queue: impl Into<String>) -> Consumer {
        Consumer {
            broker: self.clone(),
            queue: queue.into(),
            prefetch: 32,
            batch: usize::MAX,
            fault: watch::Sender::new(None),
        }
    }
}

impl Consumer {
    /// The most messages that are held unacknowledged: 32 by default.
    pub fn prefetch(self, messages: u16) -> Self {
        // To RabbitMQ, zero means no limit.
        Self { prefetch: messages.max(1), ..self }
    }

    /// Follows why the consumer cannot read its queue. The value is `None` while it can.
    pub fn fault(&self) -> watch::Receiver<Option<String>> {
        self.fault.subscribe()
    }

    /// Gives [`Error::Invalid`] if the queue is a stream, which a consumer refuses to read. It takes
    /// no message. It gives `Ok` if the queue is missing, or the broker is unreachable.
    pub async fn check(&self) -> Result<(), Error> {
        // Only streams accept this argument, and only queues accept the priority that `subscribe`
        // adds. So the broker always refuses, and its error shows which of the two this is.
        let mut arguments = FieldTable::default();
        arguments.insert("x-stream-offset".into(), AMQPValue::LongString("next".into()));
        let answer = timeout(ANSWER_LIMIT, self.subscribe(arguments)).await;
        match answer.ok().and_then(Result::err).and_then(|fault| fault.downcast().ok()) {
            Some(stream) => Err(*stream),
            None => Ok(()),
        }
    }

    /// Commits each message to a source of the inbox, until `stop` is ready.
    pub fn fill<S: Future<Output = ()> + Send>(
        self,
        mailbox: &Mailbox,
        source: &str,
        stop: S,
    ) -> impl Future<Output = ()> + Send + use<S> {
        let (mailbox, source) = (mailbox.clone(), source.to_owned());
        async move {
            let (mailbox, source) = (&mailbox, &source);
            let store = |deliveries: Vec<Delivery>| async move {
                let envelopes: Vec<_> =
                    deliveries.iter().map(Delivery::envelope).collect::<Result<_, _>>()?;
                match &envelopes[..] {
                    [only] => drop(mailbox.receive(source, only).await?),
                    several => drop(mailbox.receive_all(source, several).await?),
                }
                Ok(())
            };
            // Subscribe only while the database is up. Otherwise each restart of the program would
            // count toward the queue's delivery limit.
            let reachable = || async { Ok(mailbox.pool.call("SELECT 1", &[]).await.map(drop)?) };
            self.read(reachable, store, Stop::new(stop)).await;
        }
    }

    /// Hands each message to `store`, until `stop` is ready and those that have already arrived are
    /// stored. A message may come more than once. Faults of the broker, a missing queue too, are
    /// logged and waited out.
    pub async fn run<F>(
        self,
        store: impl Fn(Delivery) -> F + Send + Sync,
        stop: impl Future<Output = ()> + Send,
    ) where
        F: Future<Output = Result<(), Refusal>> + Send,
    {
        let store = |mut only: Vec<Delivery>| store(only.remove(0));
        Self { batch: 1, ..self }.run_batches(store, stop).await;
    }

    /// Like [`Consumer::run`], but `store` gets the messages that have arrived together, in order.
    /// It must store all of them or none. If it refuses several, each is then offered alone.
    pub async fn run_batches<F>(
        self,
        store: impl Fn(Vec<Delivery>) -> F + Send + Sync,
        stop: impl Future<Output = ()> + Send,
    ) where
        F: Future<Output = Result<(), Refusal>> + Send,
    {
        self.read(|| ready(Ok(())), store, Stop::new(stop)).await;
    }

    async fn read<R, F>(
        &self,
        store_is_ready: impl Fn() -> R,
        store: impl Fn(Vec<Delivery>) -> F,
        stop: Stop<'_>,
    ) where
        R: Future<Output = Result<(), BoxError>>,
        F: Future<Output = Result<(), Refusal>>,
    {
        let (mut backoff, mut refused) = (Backoff::outage(), Vec::new());
        loop {
            let subscribe = async {
                store_is_ready().await?;
                self.subscribe(FieldTable::default()).await
            };
            let ended = match stop.or(subscribe).await {
                Some(Ok(subscription)) => {
                    backoff = Backoff::outage();
                    self.fault.send_replace(None);
                    self.consume(subscription, &store, &stop, &mut refused).await
                }
                Some(Err(error)) => Err(error),
                None => Ok(()),
            };
            let Err(error) = ended else { return };
            tracing::warn!(queue = self.queue, %error, "cannot read a RabbitMQ queue");
            self.fault.send_replace(Some(error.to_string()));
            loop {
                if stop.or(backoff.wait()).await.is_none() {
                    return;
                }
                self.retry(&mut refused, &store, &stop).await;
                if refused.is_empty() {
                    break;
                }
            }
        }
    }

    /// Reads on one connection, until it fails or the stop comes. Messages that nothing would take
    /// stay unacknowledged in `refused`, so that the rest can flow.
    async fn consume<F>(
        &self,
        (channel, messages): (Channel, lapin::Consumer),
        store: &impl Fn(Vec<Delivery>) -> F,
        stop: &Stop<'_>,
        refused: &mut Vec<Message>,
    ) -> Result<(), BoxError>
    where
        F: Future<Output = Result<(), Refusal>>,
    {
        let mut messages = messages.peekable();
        let mut retries = interval(RETRY_EVERY);
        let mut stopping = false;
        loop {
            let next = tokio::select! {
                biased;
                _ = stop.or(pending::<()>()), if !stopping => {
                    // The messages now end after those that have already arrived.
                    let cancel = channel.basic_cancel(messages.get_ref().tag(), Default::default());
                    timeout(ANSWER_LIMIT, cancel).await??;
                    stopping = true;
                    continue;
                }
                _ = retries.tick(), if !refused.is_empty() => {
                    self.retry(refused, store, stop).await;
                    retries.reset();
                    continue;
                }
                next = messages.next() => next,
            };
            let first = match next {
                None if stopping => return Ok(()),
                next => Message::new(next.ok_or("the broker ended the subscription")??),
            };
            let batch = self.gather(first, &mut messages);
            let deliveries = || batch.iter().map(|message| message.delivery.clone()).collect();
            if batch.len() > 1 && store(deliveries()).await.is_ok() {
                acknowledge(&batch, refused.is_empty()).await?;
                continue;
            }
            for message in batch {
                match self.keep(&message, store, stop).await {
                    StoreResult::Kept => _ = message.original.ack(Default::default()).await?,
                    StoreResult::Refused => refused.push(message),
                    StoreResult::Stopped => return Ok(()),
                }
            }
        }
    }

    /// Adds the messages that have arrived already. It never waits for one.
    fn gather(&self, first: Message, messages: &mut Peekable<lapin::Consumer>) -> Vec<Message> {
        let mut bytes = first.delivery.largest_size();
        let mut batch = vec![first];
        while batch.len() < self.batch
            && bytes < BATCH_BYTES
            && let Some(Some(Ok(original))) =
                Pin::new(&mut *messages).next_if(Result::is_ok).now_or_never()
        {
            let message = Message::new(original);
            bytes = bytes.saturating_add(message.delivery.largest_size());
            batch.push(message);
        }
        batch
    }

    async fn retry<F>(
        &self,
        refused: &mut Vec<Message>,
        store: &impl Fn(Vec<Delivery>) -> F,
        stop: &Stop<'_>,
    ) where
        F: Future<Output = Result<(), Refusal>>,
    {
        for message in std::mem::take(refused) {
            match self.keep(&message, store, stop).await {
                // If its connection has ended, this fails, and the broker delivers it once more.
                StoreResult::Kept => drop(message.original.ack(Default::default()).await),
                StoreResult::Refused | StoreResult::Stopped => refused.push(message),
            }
        }
    }

    /// Tries the store, then the dead queue, and then the store with the message as plain bytes.
    async fn keep<F>(
        &self,
        message: &Message,
        store: &impl Fn(Vec<Delivery>) -> F,
        stop: &Stop<'_>,
    ) -> StoreResult
    where
        F: Future<Output = Result<(), Refusal>>,
    {
        let (queue, properties) = (self.queue.as_str(), &message.original.properties);
        let (mut delivery, mut backoff) = (message.delivery.clone(), Backoff::outage());
        loop {
            match store(vec![delivery.clone()]).await {
                Ok(()) => return StoreResult::Kept,
                Err(Refusal::Passing(refusal)) => {
                    tracing::warn!(queue, refusal, "cannot store a message yet");
                    if stop.or(backoff.wait()).await.is_none() {
                        return StoreResult::Stopped;
                    }
                }
                Err(Refusal::Unreadable(_)) if delivery.unreadable.is_some() => {
                    return StoreResult::Refused;
                }
                Err(Refusal::Unreadable(cause)) => {
                    let moved = self.broker.dead_letter(queue, &delivery, properties, &cause).await;
                    let Err(error) = moved else { return StoreResult::Kept };
                    delivery = delivery.into_unreadable(cause);
                    tracing::error!(
                        queue,
                        %error,
                        cause = delivery.unreadable,
                        event_id = delivery.message_id,
                        "cannot move an unreadable message to {queue}.dead"
                    );
                }
            }
        }
    }

    /// Subscribes on a connection of its own, because a broker that is short of memory or disk blocks
    /// connections that publish. The fault is an [`Error`] only if the queue is a stream.
    async fn subscribe(
        &self,
        mut arguments: FieldTable,
    ) -> Result<(Channel, lapin::Consumer), BoxError> {
        // This is the default priority. A stream refuses the argument, and is told apart by that.
        arguments.insert("x-priority".into(), AMQPValue::LongInt(0));
        let channel = self.broker.connect().await?.create_channel().await?;
        channel.basic_qos(self.prefetch, Default::default()).await?;
        let queue = short("queue", &self.queue)?;
        match channel.basic_consume(queue, "".into(), Default::default(), arguments).await {
            Ok(messages) => Ok((channel, messages)),
            Err(error) if error.to_string().contains("invalid arg 'x-priority'") => {
                Err(Box::new(Error::Invalid(format!(
                    "'{}' is a RabbitMQ stream, whose reader would miss what arrives while it is \
                     away: use a quorum or classic queue",
                    self.queue
                ))))
            }
            Err(error) => Err(error.into()),
        }
    }
}
