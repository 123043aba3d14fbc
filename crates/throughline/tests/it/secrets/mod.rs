//! Secrets, vars, and what a run keeps from its readers.

mod calls;
mod hosts;
mod masking;
mod vars;

use crate::support::*;

pub fn set(client: &Client, name: &str, value: &str) {
    client.put(&format!("/api/secrets/{name}"), &json!({"value": value}).to_string()).is(204);
}

fn client_command(host: &Host, args: &[&str]) -> Outcome {
    let workspace = Workspace::new();
    let mut command = workspace.command(args);
    command.env("THROUGHLINE_URL", host.url()).env("THROUGHLINE_API_KEY", Host::ADMIN_KEY);
    Process::spawn(&mut command).finish()
}
