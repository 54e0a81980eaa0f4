//! Sends notices by email.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp;
use lettre::transport::smtp::client::{Certificate, Tls, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use openssl::x509::X509;
use surehook_store::{QueuedEmail, Store};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, timeout};
use url::{Host, Position, Url};

/// Each email has a connection of its own, and mail servers limit those of one client.
const AT_ONCE: usize = 32;
const POLL: Duration = Duration::from_secs(1);
const SEND_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(600);
const URL_FORMS: &str = "--smtp-url must be like smtps://user:password@host, \
                         smtp://host:587?tls=required or smtp://host:25";

pub struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
    /// The sender's domain, in ASCII.
    domain: String,
}

impl Mailer {
    pub fn new(url: &str, from: Mailbox, trusted: &[X509]) -> anyhow::Result<Self> {
        let transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(url).context(URL_FORMS)?;
        let url: Url = url.parse()?;
        let domain = match Host::parse(from.email.domain()) {
            Ok(Host::Domain(ascii)) => ascii,
            _ => from.email.domain().to_owned(),
        };
        // Relays such as Gmail's refuse a greeting that names none of their customer's domains.
        let greeting = match url.path().trim_matches('/') {
            "" => &domain,
            name => name,
        };
        let transport = transport.hello_name(ClientId::Domain(greeting.to_owned()));
        Ok(Self { transport: transport.tls(tls(&url, trusted)?).build(), from, domain })
    }

    /// Sends several emails at once. The store chooses them, so that each application has its share.
    pub async fn run(self, store: Store) {
        let mailer = Arc::new(self);
        let mut sends = JoinSet::new();
        let mut sending: Vec<QueuedEmail> = Vec::new();
        let mut poll = interval(POLL);
        poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            // A claim that finds nothing is costly, as it scans every email that must wait. So only a
            // poll claims until it finds nothing, and a finished send claims just one successor.
            let wanted = tokio::select! {
                _ = poll.tick() => AT_ONCE,
                Some(ended) = sends.join_next() => {
                    let recipient: String = ended.expect("sending an email does not panic");
                    sending.retain(|email| email.recipient != recipient);
                    sending.len() + 1
                }
            };
            while sending.len() < wanted {
                let claimed = store.claim_email(&sending).await.inspect_err(warn_of_delay);
                let Ok(Some(email)) = claimed else { break };
                sending.push(email.clone());
                let (mailer, store) = (mailer.clone(), store.clone());
                sends.spawn(async move {
                    let recipient = email.recipient.clone();
                    mailer.send_and_settle(&store, email).await.inspect_err(warn_of_delay).ok();
                    recipient
                });
            }
        }
    }

    async fn send_and_settle(
        &self,
        store: &Store,
        email: QueuedEmail,
    ) -> surehook_store::Result<()> {
        let retry_after = self.send(&email).await.err().and_then(|error| {
            let notice = email.notice.event_type();
            tracing::warn!(notice, error = format!("{error:#}"), "an email was not sent");
            // 530 and 535 ask for a login, which the operator can fix. Other refusals are final.
            let status = error.downcast_ref().filter(|error: &&smtp::Error| error.is_permanent());
            let is_final =
                status.and_then(smtp::Error::status).is_some_and(|code| u16::from(code) >= 550);
            (!is_final).then(|| (store.clock().now() - email.noticed_at).clamp(POLL, LONGEST_WAIT))
        });
        store.settle_email(email, retry_after).await
    }

    async fn send(&self, email: &QueuedEmail) -> anyhow::Result<()> {
        let letter = email.notice.email(email.notices);
        let message = Message::builder()
            .message_id(Some(format!("<{:032x}@{}>", rand::random::<u128>(), self.domain)))
            .from(self.from.clone())
            .to(email.recipient.parse()?)
            .subject(letter.subject)
            .header(ContentType::TEXT_PLAIN)
            .body(letter.body)?;
        timeout(SEND_TIMEOUT, self.transport.send(message)).await??;
        Ok(())
    }
}

fn warn_of_delay(error: &surehook_store::Error) {
    tracing::warn!(%error, "email must wait");
}

/// Stricter than lettre, which would send a password in the clear, and skips a misspelt parameter.
fn tls(url: &Url, trusted: &[X509]) -> anyhow::Result<Tls> {
    // An unescaped /, ? or # ends the host early, so part of the login would be looked up in DNS.
    ensure!(
        !url[Position::BeforePath..].contains('@'),
        "--smtp-url: in a password, write / as %2F, ? as %3F and # as %23"
    );
    let has_login = url.password().is_some();
    ensure!(has_login || url.username().is_empty(), "--smtp-url has a user and no password");
    let mode = match (url.scheme(), url.query()) {
        ("smtp", None) if !has_login => return Ok(Tls::None),
        ("smtp", None | Some("tls=required")) => Tls::Required,
        ("smtps", _) => Tls::Wrapper,
        _ => bail!(URL_FORMS),
    };
    let mut parameters = TlsParameters::builder(url.host_str().context(URL_FORMS)?.to_owned());
    for certificate in trusted {
        parameters = parameters.add_root_certificate(Certificate::from_der(certificate.to_der()?)?);
    }
    Ok(mode(parameters.build()?))
}
