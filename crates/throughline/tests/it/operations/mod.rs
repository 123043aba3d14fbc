//! What an operator relies on.

mod backup;
mod erasure;
mod load;
mod logs;
mod metrics;
mod shutdown;
mod tls;
mod traces;

use crate::events::helpers::*;

const LOOPBACK: [&str; 2] = ["--allow-egress", "127.0.0.1/32"];
const METRICS_TOKEN: &str = "the-token-of-a-scraper";

/// A host that may call a [`Mock`], and that [`metric`] can scrape.
fn host(flags: &[&str], variables: &[(&str, &str)]) -> Host {
    let variables = [variables, &[("THROUGHLINE_METRICS_TOKEN", METRICS_TOKEN)]].concat();
    Host::with_variables(Database::new(), &[&LOOPBACK, flags].concat(), &variables)
}

#[track_caller]
fn metric(host: &Client, series: &str) -> f64 {
    host.with_api_key(METRICS_TOKEN).metric(series)
}

#[track_caller]
fn until_metric(host: &Client, series: &str, value: u32) {
    let what = format!("{series} to be {value}");
    eventually(&what, || (metric(host, series) == f64::from(value)).then_some(()));
}

fn failed_start(flags: &[&str], variables: &[(&str, &str)]) -> Outcome {
    let workspace = Workspace::new();
    let mut command = workspace.command(&[&["serve", "--listen", "127.0.0.1:0"], flags].concat());
    Process::spawn(command.envs(variables.iter().copied())).finish()
}
