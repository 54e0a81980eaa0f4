//! One lane's deep backlog: how steadily it drains, and how long an upgrade beside it takes.

use std::path::Path;
use std::time::Instant;

use serde_json::json;

use crate::load::{self, Load};
use crate::percentile;
use crate::receiver::Receiver;
use crate::subject::{Setup, Subject, this_build};

/// It is queued for a paused endpoint. If `older` is given, that build does so, and this one upgrades
/// its database.
pub async fn run(setups: &[Setup], messages: usize, older: Option<&Path>) {
    let mut lines = Vec::new();
    for &setup in setups {
        let receiver = Receiver::verifying();
        let first = older.map_or_else(this_build, Path::to_path_buf);
        let mut subject = Subject::for_load(&first, setup, receiver.address, Load::Single).await;
        subject.api().post("/app/app0/endpoint/ep0/pause", json!({})).await.expect(204);
        load::fill(subject.api(), "app0", messages).await;

        subject.stop().await;
        let start = Instant::now();
        subject.start_build(&this_build(), &[]).await;
        let ready = start.elapsed().as_secs_f64();

        subject.api().post("/app/app0/endpoint/ep0/resume", json!({})).await.expect(204);
        let mut tenths = Vec::new();
        for tenth in 1..=10 {
            let start = Instant::now();
            receiver.expect_requests(messages * tenth / 10).await;
            tenths.push(start.elapsed().as_secs_f64());
        }
        receiver.expect(messages).await;
        eprintln!("{}, each tenth: {tenths:.1?} s", setup.name());
        let [quickest, slowest] = [0.0, 1.0].map(|at| percentile(&tenths, at));
        lines.push(format!(
            "| {} | {ready:.1} s | {:.0} s | {quickest:.1}–{slowest:.1} s | {:.0} MiB |",
            setup.name(),
            tenths.iter().sum::<f64>(),
            subject.peak_memory(),
        ));
    }
    println!("\n| setup | ready after a restart | drained in | each tenth | peak memory |");
    println!("|---|--:|--:|--:|--:|\n{}", lines.join("\n"));
}
