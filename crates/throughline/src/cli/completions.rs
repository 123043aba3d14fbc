//! `throughline completions`

use std::io::{self, Write};

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
#[command(after_help = "For bash, add this to ~/.bashrc: source <(throughline completions bash)")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Result<()> {
        // Through a buffer, since the generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Cli::command(), "throughline", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}
