use clap::Args;
use http::Method;
use indicatif::ProgressBar;

use crate::api::admin::master_key::RotationOut;
use crate::cli::support::client::API;
use crate::cli::support::output::say;
use crate::cli::support::session::{Remote, Session};

/// Change the master key, while the server runs.
///
/// First restart every node with --next-master-key. If this is interrupted, run it again.
#[derive(Args)]
pub struct RotateKey {
    #[command(flatten)]
    remote: Remote,
}

impl RotateKey {
    pub async fn run(self) -> anyhow::Result<()> {
        let Session { client, output } = self.remote.open()?;
        let path = format!("{API}/master-key/rotate");
        let spinner = ProgressBar::new_spinner();
        let mut total = RotationOut::default();
        while !total.done {
            let step: RotationOut = client.call(Method::POST, &path, "").await?;
            total = RotationOut { resealed: total.resealed + step.resealed, ..step };
            spinner.set_message(format!("{} secrets sealed again", total.resealed));
        }
        spinner.finish_and_clear();
        match output.json {
            true => output.item(&total),
            false => say(format!(
                "Secrets sealed again: {}. Nothing needs the old key now, except earlier backups.\n\
                 Make the new key each node's --master-key, and remove --next-master-key.",
                total.resealed
            )),
        }
        Ok(())
    }
}
