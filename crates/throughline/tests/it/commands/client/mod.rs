//! The commands that are clients of a running host.

mod access;
mod events;
mod failures;
mod forks;
mod portal;
mod runs;
mod subscriptions;
mod terminal;

use std::process::Command;

use throughline_testbed::Relay;

use crate::support::*;

/// Someone's shell, with `THROUGHLINE_URL` and `THROUGHLINE_API_KEY` exported.
struct Shell {
    workspace: Workspace,
    url: String,
    key: String,
}

impl Shell {
    fn of(host: &Host) -> Self {
        Self::at(&host.url())
    }

    fn at(url: &str) -> Self {
        Self { workspace: Workspace::new(), url: url.to_owned(), key: Host::ADMIN_KEY.to_owned() }
    }

    /// Its connections to the host pass through the relay.
    fn relayed(host: &Host) -> (Self, Relay) {
        let relay = Relay::to(host.url().rsplit(':').next().unwrap().parse().unwrap());
        (Self::at(&format!("http://127.0.0.1:{}", relay.port)), relay)
    }

    fn with_file(self, name: &str, content: &str) -> Self {
        Self { workspace: self.workspace.with_file(name, content), ..self }
    }

    fn with_key(&self, key: &str) -> Self {
        Self { key: key.trim().to_owned(), ..Self::at(&self.url) }
    }

    fn exporting(&self, mut command: Command) -> Command {
        command.env("THROUGHLINE_URL", &self.url).env("THROUGHLINE_API_KEY", &self.key);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR").env_remove("CLICOLOR_FORCE");
        command
    }

    /// `line` is split at its spaces, so no argument can hold one.
    fn command(&self, line: &str) -> Command {
        self.exporting(self.workspace.command(&Vec::from_iter(line.split(' '))))
    }

    fn spawn(&self, line: &str) -> Process {
        Process::spawn(&mut self.command(line))
    }

    fn run(&self, line: &str) -> Outcome {
        self.spawn(line).finish()
    }

    /// The output of a command that succeeds, without its last line break.
    #[track_caller]
    fn ok(&self, line: &str) -> String {
        self.run(line).succeeded().trim_end_matches('\n').to_owned()
    }

    #[track_caller]
    fn rows(&self, line: &str) -> Vec<Value> {
        json_lines(&self.ok(&format!("{line} --json")))
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        throughline_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }
}

#[track_caller]
fn json_lines(output: &str) -> Vec<Value> {
    output.lines().map(|line| throughline_json::from_str(line).unwrap()).collect()
}

impl Outcome {
    /// The command ended with this code and a hint, and said each of `parts` on standard error.
    #[track_caller]
    fn exited(&self, code: i32, parts: &[&str]) -> &Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        for part in ["error: ", "hint: "].iter().chain(parts) {
            assert_contains(&self.stderr, part);
        }
        self
    }
}
