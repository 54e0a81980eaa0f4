//! `surehook listen --source`: posts a server's events to a program on this machine.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{Args, value_parser};
use http::Method;
use serde_json::Value;
use surehook_core::model::endpoint::{Destination, Endpoint, EndpointSettings, Format};
use surehook_types::answer::Fault;
use surehook_types::id::{AppId, AttemptId, EndpointId, Id};
use surehook_types::message::{self, Event, Message};
use surehook_types::signing::{Scheme, Secret};
use surehook_types::time::Timestamp;

use super::feed::Feed;
use super::{NOT_FOR_A_SOURCE, excerpt};
use crate::api::messages::MessageOut;
use crate::api::sources::feed::{FeedEventOut, FeedEventState};
use crate::cli::support::client::{Client, SOURCES};
use crate::cli::support::exit::Exit;
use crate::cli::support::output::{note, say};
use crate::cli::support::session::{Name, PAGE_ITEMS};
use crate::config::times;
use crate::destinations::{Payload, Webhook};
use crate::egress::{Failure, Reply};

/// Long enough to stop at a breakpoint.
const TIMEOUT: Duration = Duration::from_secs(300);
const RECONNECT_AFTER: Duration = Duration::from_millis(500);

#[derive(Args)]
#[command(next_help_heading = "Forwarding a source's events")]
pub struct Forward {
    /// Pull this source's events from the server, by its id or uid. No port is opened
    #[arg(long, requires = "forward_to", conflicts_with_all = NOT_FOR_A_SOURCE)]
    pub source: Option<Name>,

    /// Post each to this URL, such as localhost:3000/webhooks
    #[arg(long, value_name = "URL", requires = "source", value_parser = web_url)]
    forward_to: Option<Destination>,

    /// Begin with the events since then, such as 2h or yesterday
    #[arg(long, value_name = "WHEN", requires = "source", value_parser = times::moment)]
    since: Option<Timestamp>,

    /// Begin with this many earlier events
    #[arg(long, short = 'n', value_name = "COUNT", requires = "source", conflicts_with = "since",
        value_parser = value_parser!(u8).range(..PAGE_ITEMS as i64))]
    last: Option<u8>,

    /// Forward only this message, by its id or event id, and stop (repeats)
    #[arg(long, value_name = "MESSAGE", requires = "source", conflicts_with_all = ["since", "last"])]
    replay: Vec<Name>,

    /// Wrap each in a CloudEvent, as an endpoint with that format does
    #[arg(long, requires = "source")]
    cloudevents: bool,
}

fn web_url(text: &str) -> Result<Destination, String> {
    let text = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    let url: Destination = text.parse()?;
    url.web().is_some().then_some(url).ok_or_else(|| "must be an http or https URL".into())
}

impl Forward {
    pub async fn run(self, client: Client, secret: Option<Secret>) -> anyhow::Result<()> {
        let (name, url) = self.source.zip(self.forward_to).context("give --forward-to")?;
        let source: Value = client.get(&format!("{SOURCES}/{name}")).await?;
        let source_id: AppId = serde_json::from_value(source["id"].clone())?;
        let path = format!("{SOURCES}/{source_id}");

        let format = if self.cloudevents { Format::CloudEvents } else { Format::Raw };
        let mut feed = Feed::new(&client, &path, format, self.since);
        feed.check_access().await?;

        // It stays the same from run to run, so the program need not be given another.
        let lasting = || client.derive_key(&format!("{source_id} {}", source["ingestUrl"]));
        let is_given = secret.is_some();
        let secret = secret.unwrap_or_else(|| Secret::generate(Scheme::Hmac, lasting()));
        if secret.scheme() != Scheme::Hmac {
            bail!(Exit::BadInput.because("--secret must begin with whsec_"));
        }
        if !is_given {
            say(format!("Requests are signed with {}", secret.verifying_key()));
        }
        let id = EndpointId::from_bits(0);
        let endpoint = Endpoint::new(id, source_id, EndpointSettings::new(url), secret)?;
        let program = Program { client: &client, endpoint, waits: self.replay.is_empty() };

        if !self.replay.is_empty() {
            return replay(&program, feed, &path, &self.replay).await;
        }
        if self.since.is_none() {
            feed.skip_all_but(self.last.unwrap_or(0).into()).await?;
        }
        feed.watch_withheld().await?;
        let url = program.endpoint.settings.url.shown();
        say(format!("Forwarding the events of {} to {url}. Ctrl-C stops.", name.as_str()));
        loop {
            for event in feed.next().await? {
                program.forward(event, feed.svix_headers).await?;
            }
        }
    }
}

async fn replay(
    program: &Program<'_>,
    mut feed: Feed<'_>,
    source: &str,
    names: &[Name],
) -> anyhow::Result<()> {
    let mut untaken = 0;
    for name in names {
        let path = format!("{source}/msg/{name}?with_content=false");
        let MessageOut { id, .. } = program.client.get(&path).await?;
        let event = feed.by_id(id).await?;
        let event =
            event.ok_or_else(|| anyhow!("{id} is a test event, which only its endpoint gets"))?;
        untaken += usize::from(!program.forward(event, feed.svix_headers).await?);
    }
    if untaken > 0 {
        bail!("the program did not take {untaken} of {}", names.len());
    }
    Ok(())
}

/// The local program, as an endpoint that only this process knows.
struct Program<'a> {
    client: &'a Client,
    endpoint: Endpoint,
    /// Whether an event waits while the program is not running.
    waits: bool,
}

impl Program<'_> {
    /// Posts an event and prints the answer, or prints why it is not posted. Returns whether the
    /// program took it.
    async fn forward(&self, event: FeedEventOut, svix_headers: bool) -> anyhow::Result<bool> {
        let title = format!("{}  {}", event.id, event.event_type);
        let obstacle = match event.state {
            FeedEventState::Ready => None,
            FeedEventState::Withheld => Some("the source withholds it for now"),
            FeedEventState::Dismissed => Some("it was dismissed"),
            FeedEventState::Erased => Some("its payload has been erased"),
        };
        if let Some(obstacle) = obstacle {
            say(format!("{title}  not forwarded: {obstacle}"));
            return Ok(false);
        }

        let payload = Payload::new(Arc::new(self.message(event)?));
        let mut has_warned = false;
        let (result, took) = loop {
            let began = Instant::now();
            match self.post(&payload, svix_headers).await {
                Err(failure) if self.waits && failure.fault == Fault::Connect => {
                    if !std::mem::replace(&mut has_warned, true) {
                        note(format_args!("{title}  waits for the program: {failure}"));
                    }
                    tokio::time::sleep(RECONNECT_AFTER).await;
                }
                result => break (result, began.elapsed().as_millis()),
            }
        };

        let sent = excerpt(payload.message.event.payload.as_deref().unwrap_or_default());
        let (outcome, reply) = match &result {
            Ok(Reply { status, body, .. }) => {
                (format!("answered {status} in {took} ms"), &body[..])
            }
            Err(failure) => (format!("got no answer: {failure}"), &[][..]),
        };
        say(format!("{title}  {outcome}\n  > {sent}"));
        if !reply.is_empty() {
            say(format!("  < {}", excerpt(reply)));
        }
        Ok(result.is_ok_and(|reply| reply.status.is_success()))
    }

    fn message(&self, event: FeedEventOut) -> anyhow::Result<Message> {
        let FeedEventOut { id, event_type, content_type, headers, body, .. } = event;
        let event = Event {
            content_type: Some(content_type),
            context: message::Context { headers, ..Default::default() }.boxed(),
            ..Event::new(event_type, BASE64_STANDARD.decode(body)?.into())
        };
        Ok(Message { id, app_id: self.endpoint.app_id, event })
    }

    /// Builds and signs the request with the code that the server uses for an endpoint.
    async fn post(&self, payload: &Payload, svix_headers: bool) -> Result<Reply, Failure> {
        let now = SystemTime::now().into();
        let mut webhook = Webhook::render(payload, Format::Raw);
        webhook.sign(&self.endpoint, now);
        let headers = webhook.headers(
            &self.endpoint,
            AttemptId::new(now, rand::random()),
            svix_headers,
            None,
        );
        let target = self.endpoint.settings.url.web().expect("checked with the arguments");
        self.client.send(Method::POST, target, &headers, webhook.body(), TIMEOUT).await
    }
}
