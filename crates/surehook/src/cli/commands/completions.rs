use clap::{Args, Command};
use clap_complete::{Generator, Shell};

use crate::cli::support::output;

/// Print a shell's completion script.
///
/// In bash: source <(surehook completions bash)
#[derive(Args)]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn run(self, command: Command) -> anyhow::Result<()> {
        let (mut command, mut script) = (command.bin_name("surehook"), Vec::new());
        command.build();
        self.shell.try_generate(&command, &mut script)?;
        output::write(&script);
        Ok(())
    }
}
