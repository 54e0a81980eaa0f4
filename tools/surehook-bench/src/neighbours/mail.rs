//! Notices by email, when the mail server hangs or there is none.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::scene::{NOISY, Outcome, Scene, until};
use crate::receiver::{Receiver, listen};
use crate::subject::Setup;

/// The mail server hangs on two of an application's recipients, and another application has a notice.
pub async fn hanging_recipients(setup: Setup, times: usize) -> Outcome {
    let (listener, mailed) = (listen(), Arc::<AtomicBool>::default());
    let url = format!("--smtp-url=smtp://{}", listener.local_addr().unwrap());
    let _server = JoinSet::from_iter([serve(listener, mailed.clone())]);
    let scene = Scene::start(setup, &[url, "--smtp-from=hooks@example.com".into()]).await;
    scene.api.post("/app", json!({"name": "other", "uid": "other"})).await.expect(201);
    let gone = Receiver::gone();
    let input = async {
        for number in 0..2 * times {
            notify(&scene, NOISY, &gone, &format!("hang{number}@example.com")).await;
        }
        sleep(Duration::from_secs(2)).await;
        notify(&scene, "/app/other", &gone, "other@example.com").await;
        format!("another's email is {}", until(async || mailed.load(Relaxed)).await)
    };
    scene.watch(input).await
}

/// A customer asks for emails, and the server has no way to send any.
pub async fn no_server(scene: Scene, times: usize) -> Outcome {
    let gone = Receiver::gone();
    let input = async {
        for number in 0..times {
            notify(&scene, NOISY, &gone, &format!("customer{number}@example.com")).await;
        }
        // Work counts as stuck after a minute. At 65 seconds the server closes an idle connection.
        sleep(Duration::from_secs(68)).await;
        let metrics = scene.api.under("").get("/metrics").await.text();
        let stuck =
            metrics.lines().find_map(|it| it.strip_prefix(r#"surehook_stuck{kind="emails"} "#));
        format!("{} stuck", stuck.unwrap())
    };
    scene.watch(input).await
}

/// Has a new endpoint disabled by a 410, of which this address is told.
async fn notify(scene: &Scene, app: &str, gone: &Receiver, address: &str) {
    let settings = json!({"url": gone.url(), "notifyEmail": address});
    scene.api.post(&format!("{app}/endpoint"), settings).await.expect(201);
    let message = json!({"eventType": "a", "payload": {}});
    scene.api.post(&format!("{app}/msg"), message).await.expect(202);
}

async fn serve(listener: TcpListener, mailed: Arc<AtomicBool>) {
    let mut sessions = JoinSet::new();
    loop {
        sessions.spawn(session(listener.accept().await.unwrap().0, mailed.clone()));
    }
}

/// Just enough SMTP. It never answers a recipient whose name begins with `hang`.
async fn session(mut stream: TcpStream, mailed: Arc<AtomicBool>) -> std::io::Result<()> {
    let (reader, mut writer) = stream.split();
    let (mut lines, mut in_body) = (BufReader::new(reader).lines(), false);
    writer.write_all(b"220 ready\r\n").await?;
    while let Some(line) = lines.next_line().await? {
        let answer = match (in_body, line.as_str()) {
            (true, ".") => {
                mailed.store(true, Relaxed);
                "250 taken\r\n"
            }
            (true, _) => continue,
            (false, "DATA") => "354 go on\r\n",
            (false, line) if line.starts_with("RCPT TO:<hang") => continue,
            (false, _) => "250 ok\r\n",
        };
        in_body = answer.starts_with("354");
        writer.write_all(answer.as_bytes()).await?;
    }
    Ok(())
}
