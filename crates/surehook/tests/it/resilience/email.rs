//! Notices as emails, through a real SMTP server.

use serde_json::{Value, json};
use surehook_testkit::{Process, eventually, free_port};
use tempfile::NamedTempFile;

use super::python;
use super::rig::{Rig, answered};
use crate::operator::metrics::scrape;
use crate::support::wire::closed_port;
use crate::support::{App, Authority, Kind, Respond, Storage, refusal};

on_both_stores!(
    hundreds_of_failures_make_a_few_emails,
    the_endpoints_address_wins_and_users_text_stays_text,
    a_customer_is_not_emailed_about_the_operators_endpoint,
    emails_outlive_a_crash_and_wait_in_order_for_the_mail_server,
    the_last_email_about_a_flapping_endpoint_is_true,
    a_refused_address_is_given_up_and_holds_up_no_other,
    recipients_that_hang_keep_no_other_waiting,
    without_a_mail_server_no_email_counts_as_stuck,
);

const OWNER: &str = "owner@example.com";
const FROM: [&str; 2] = ["--smtp-from", "Surehook <hooks@example.com>"];
const UNSENT: &str = "emails WHERE due_at IS NOT NULL";

struct MailServer(Process);

impl MailServer {
    fn start(port: u16) -> Self {
        Self::with(port, &[])
    }

    fn with(port: u16, arguments: &[&str]) -> Self {
        let mut command = python::command("mail_server.py");
        Self(Process::spawn(command.arg(port.to_string()).args(arguments), "KILL"))
    }

    /// Waits for at least `count` emails, and gives them all.
    async fn wait_for(&self, count: usize) -> Vec<Value> {
        eventually("an email", async || {
            let output = self.0.output();
            let emails = output.lines().filter_map(|line| serde_json::from_str(line).ok());
            Some(emails.collect::<Vec<Value>>()).filter(|emails| emails.len() >= count)
        })
        .await
    }

    /// What each email's subject says of the endpoint.
    async fn headlines(&self, count: usize) -> Vec<String> {
        let headline = |email: &Value| {
            email["subject"].as_str().unwrap().splitn(4, ' ').last().unwrap().to_owned()
        };
        self.wait_for(count).await.iter().map(headline).collect()
    }
}

async fn mailing(kind: Kind, port: u16, settings: Value) -> Rig {
    mailing_with(kind, &["--smtp-url", &format!("smtp://127.0.0.1:{port}")], settings).await
}

/// The application's address is [`OWNER`].
async fn mailing_with(kind: Kind, flags: &[&str], settings: Value) -> Rig {
    let rig = Rig::with_flags(kind, &[flags, &FROM].concat(), settings).await;
    rig.app.send("PATCH", "", json!({"notifyEmail": OWNER})).await.expect(200);
    rig
}

/// Sends what is held back, as the end of the quiet hour would.
async fn let_an_hour_pass(rig: &Rig) {
    rig.sql("UPDATE emails SET due_at = due_at - 3600000000, quiet_until = 0").await;
    rig.until_empty(&[UNSENT]).await;
}

fn quick_to_open() -> Value {
    json!({"breaker": {"consecutiveFailures": 1, "pauseSeconds": 0.05, "maxPauseSeconds": 0.05}})
}

async fn fail_and_recover(rig: &Rig) {
    rig.receiver.switch_to(|_| Respond::Status(500));
    rig.attempt(500).await;
    rig.receiver.heal();
    rig.drained().await;
}

async fn hundreds_of_failures_make_a_few_emails(kind: Kind) {
    let port = free_port();
    let mail = MailServer::start(port);
    let settings = json!({"retry": {"maxAttempts": 1}, "breaker": {"consecutiveFailures": 1_000}});
    let rig = mailing(kind, port, settings).await;
    rig.attempt(500).await;
    let first = mail.wait_for(1).await.remove(0);
    assert_eq!((&first["from"], &first["to"]), (&json!("hooks@example.com"), &json!([OWNER])));

    rig.app.publish_all(vec![answered(500); 300]).await;
    rig.drained().await;
    rig.until_empty(&["emails WHERE quiet_until = 0"]).await;
    assert_eq!(mail.wait_for(1).await.len(), 1);
    let_an_hour_pass(&rig).await;
    assert_eq!(mail.headlines(2).await, ["missed messages for good"; 2]);
    let summary = mail.wait_for(2).await.remove(1);
    assert!(summary["body"].as_str().unwrap().contains("Failed deliveries: 300"), "{summary}");
}

async fn the_endpoints_address_wins_and_users_text_stays_text(kind: Kind) {
    let port = free_port();
    let mail = MailServer::start(port);
    let rig =
        mailing(kind, port, json!({"uid": "billing", "notifyEmail": "team@example.com"})).await;
    let two = json!({"notifyEmail": "a@example.com\r\nBcc: b@example.com"});
    rig.app.send("PATCH", &rig.endpoint, two).await.expect(422);
    let path = "/in?a=%0D%0ABcc:b@example.com&b==?utf-8?q?x?=";
    let url = rig.receiver.url.replace("://", "://user:hunter2@") + path;
    rig.configure(json!({"url": url})).await;
    rig.attempt(410).await;

    let email = mail.wait_for(1).await.remove(0);
    assert_eq!(email["to"], json!(["team@example.com"]));
    assert_eq!(email["subject"], "Webhook endpoint billing is disabled");
    assert_eq!(email["type"], "text/plain");
    let text = email["body"].as_str().unwrap();
    for fact in [path, "Cause: HTTP 410", "Backlog: 1"] {
        assert!(text.contains(fact), "{text}");
    }
    assert!(!text.contains("hunter2"), "{text}");
}

async fn a_customer_is_not_emailed_about_the_operators_endpoint(kind: Kind) {
    let (port, closed) = (free_port(), closed_port("127.0.0.1:0"));
    let mail = MailServer::start(port);
    let smtp = format!("--smtp-url=smtp://127.0.0.1:{port}");
    let away = format!("--mailbox=shop=postgres://{}/shop", closed.local_addr().unwrap());
    let rig = mailing_with(kind, &[&smtp, &away], json!({})).await;
    for email in [None, Some("ops@example.com")] {
        let settings = json!({"retry": {"maxAttempts": 1}, "notifyEmail": email});
        rig.app.endpoint("mailbox://shop/orders", settings).await;
    }
    rig.app.attempts(&rig.app.publish(json!({})).await, 3).await;

    assert_eq!(mail.wait_for(1).await[0]["to"], json!(["ops@example.com"]));
    assert_eq!(rig.rows(&["emails"]).await, [1]);
}

async fn emails_outlive_a_crash_and_wait_in_order_for_the_mail_server(kind: Kind) {
    let port = free_port();
    let mut rig = mailing(kind, port, quick_to_open()).await;
    fail_and_recover(&rig).await;
    rig.server.process.logged("email was not sent").await;

    rig.kill().await;
    // The crash may have left an email claimed for a minute. Here the later one falls due first.
    rig.sql("UPDATE emails SET due_at = CASE kind WHEN 'endpoint.recovered' THEN 1 ELSE 2 END")
        .await;
    let mail = MailServer::start(port);
    rig.crash_and_restart().await;
    assert_eq!(mail.headlines(2).await, ["is failing", "has recovered"]);
}

async fn the_last_email_about_a_flapping_endpoint_is_true(kind: Kind) {
    let port = free_port();
    let mail = MailServer::start(port);
    let rig = mailing(kind, port, quick_to_open()).await;
    fail_and_recover(&rig).await;
    rig.until_empty(&[UNSENT]).await;
    fail_and_recover(&rig).await;
    rig.receiver.switch_to(|_| Respond::Status(500));
    rig.attempt(500).await;

    let_an_hour_pass(&rig).await;
    assert_eq!(mail.headlines(3).await, ["is failing", "has recovered", "is failing"]);
}

async fn a_refused_address_is_given_up_and_holds_up_no_other(kind: Kind) {
    let port = free_port();
    let mail = MailServer::start(port);
    let rig = mailing(kind, port, json!({"notifyEmail": "nobody@example.com"})).await;
    rig.app.endpoint(&rig.receiver.url, json!({})).await;
    let message = rig.app.publish(answered(410)).await;
    rig.app.attempts(&message, 2).await;

    rig.until_empty(&[UNSENT]).await;
    let recipients: Vec<_> = mail.wait_for(1).await.iter().map(|it| it["to"].clone()).collect();
    assert_eq!(recipients, [json!([OWNER])]);
}

/// Makes a notice, on a server that mails through `url` and trusts `authority`.
async fn noticing(url: &str, authority: &Authority) -> Rig {
    let flags = ["--smtp-url", url, "--ca-file", authority.file()];
    let rig = mailing_with(Kind::Sqlite, &flags, json!({})).await;
    rig.attempt(410).await;
    rig
}

#[tokio::test]
async fn an_email_waits_for_a_trusted_mail_server_and_the_right_password() {
    let (trusted, stranger) = (Authority::new("Trusted"), Authority::new("Stranger"));
    let ((certificate, key), pem) = (trusted.certify("127.0.0.1"), NamedTempFile::new().unwrap());
    std::fs::write(&pem, certificate.pem() + &key.serialize_pem()).unwrap();
    for (mode, scheme, query) in
        [("smtps", "smtps", ""), ("starttls", "smtp", "?tls=required"), ("starttls", "smtp", "")]
    {
        let port = free_port();
        let mail = MailServer::with(port, &[mode, pem.path().to_str().unwrap()]);
        let url =
            |password| format!("{scheme}://hooks%40example.com:{password}@127.0.0.1:{port}{query}");

        let _rig = noticing(&url("p%40ss%2Fword"), &trusted).await;
        assert_eq!(mail.headlines(1).await, ["is disabled"]);

        for (password, authority, cause) in [
            ("p%40ss%2Fword", &stranger, "certificate verify failed"),
            ("hunter2", &trusted, "(535)"),
        ] {
            let rig = noticing(&url(password), authority).await;
            rig.server.process.logged(cause).await;
            assert_eq!(rig.rows(&[UNSENT]).await, [1]);
            assert!(!rig.server.process.output().contains(password));
        }
    }
}

#[tokio::test]
async fn the_greeting_names_the_senders_domain_unless_the_url_has_a_name() {
    for (path, greeting) in [("", "example.com"), ("/node1.example.net", "node1.example.net")] {
        let port = free_port();
        let mail = MailServer::start(port);
        let url = format!("smtp://127.0.0.1:{port}{path}");

        let _rig = noticing(&url, &Authority::new("Trusted")).await;

        let email = mail.wait_for(1).await.remove(0);
        assert_eq!(email["greeting"], greeting);
        assert!(email["id"].as_str().unwrap().ends_with("@example.com>"), "{email}");
    }
}

#[tokio::test]
async fn required_tls_is_not_given_up_for_a_server_without_it() {
    let port = free_port();
    let _mail = MailServer::start(port);
    // A login requires it too.
    for (login, query) in [("", "?tls=required"), ("user:hunter2@", "")] {
        let url = format!("smtp://{login}127.0.0.1:{port}{query}");
        let rig = noticing(&url, &Authority::new("Trusted")).await;

        rig.server.process.logged("STARTTLS").await;
        assert_eq!(rig.rows(&[UNSENT]).await, [1]);
    }
}

#[tokio::test]
async fn a_login_that_would_be_misread_is_refused() {
    let storage = Storage::new(Kind::Sqlite).await;
    for (login, cause) in [("user", "no password"), ("localhost:1/hunter2", "%2F")] {
        let url = format!("smtp://{login}@127.0.0.1:{}", free_port());
        let output = refusal(storage.command().args(["--smtp-url", &url]).args(FROM)).await;
        assert!(output.contains(cause) && !output.contains("hunter2"), "{output}");
    }
}

#[tokio::test]
async fn a_misspelt_demand_for_tls_is_refused() {
    let storage = Storage::new(Kind::Sqlite).await;
    for query in ["TLS=required", "tls=true", "starttls=required", "ssl"] {
        let url = format!("smtp://user:hunter2@127.0.0.1:{}?{query}", free_port());
        let output = refusal(storage.command().args(["--smtp-url", &url]).args(FROM)).await;
        assert!(output.contains("?tls=required") && !output.contains("hunter2"), "{output}");
    }
}

/// Gives an application an endpoint that a 410 disables, of which this address is told.
async fn disable_one(rig: &Rig, app: &App, address: &str) {
    let id = app.endpoint(&rig.receiver.url, json!({"notifyEmail": address})).await;
    app.publish(answered(410)).await;
    app.until(&format!("/endpoint/{id}"), |endpoint| endpoint["disabled"] == true).await;
}

async fn recipients_that_hang_keep_no_other_waiting(kind: Kind) {
    let port = free_port();
    let mail = MailServer::start(port);
    let rig = mailing(kind, port, json!({})).await;
    let noisy = App::create(&rig.server.api).await;
    for address in ["hang1@example.com", "hang2@example.com"] {
        disable_one(&rig, &noisy, address).await;
        mail.0.logged(address).await;
    }
    disable_one(&rig, &noisy, "third@example.com").await;
    assert_eq!(mail.wait_for(1).await[0]["to"], json!(["third@example.com"]));

    for number in 3..9 {
        disable_one(&rig, &noisy, &format!("hang{number}@example.com")).await;
    }
    rig.attempt(410).await;
    assert_eq!(mail.wait_for(2).await[1]["to"], json!([OWNER]));
    // The application has its four under way, and none of them has timed out.
    mail.0.logged("hang4@").await;
    assert_eq!(mail.0.output().matches("hanging on").count(), 4);
}

async fn without_a_mail_server_no_email_counts_as_stuck(kind: Kind) {
    let rig = Rig::new(kind, json!({})).await;
    disable_one(&rig, &App::create(&rig.server.api).await, OWNER).await;
    rig.sql("UPDATE emails SET due_at = due_at - 3600000000").await;
    assert_eq!(rig.rows(&[UNSENT]).await, [1]);
    assert_eq!(scrape(&rig.server.api).await[r#"stuck{kind="emails"}"#], 0.0);
    assert_eq!(rig.server.api.get("/diagnosis").await.expect(200)["stuck"]["overdueEmails"], 0);
}
