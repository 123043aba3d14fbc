//! Probes an OpenWOP v2 host or an EEP publisher, over HTTP alone.
//!
//! It uses only the protocols' routes and conformance fixtures. All probes run at once under one
//! deadline, keys go to the target's address and nowhere else, and no report holds a key.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod eep;
mod exchange;
mod finding;
mod openwop;
mod receiver;
mod report;
mod session;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::{LocalBoxFuture, join_all};
use tokio::time::Instant;
use url::Url;

use finding::{Finding, Outcome, ProbeResult, Verdict};
use receiver::Receiver;
pub use report::Report;
use report::Row;
use session::Session;
pub use session::{KEY_VARIABLE, OTHER_KEY_VARIABLE};

/// What to check, and with what.
pub struct Options {
    pub target: Url,
    pub key: Option<String>,
    /// A key of another tenant than `key`'s.
    pub other_key: Option<String>,
    /// The EEP entity to subscribe to. Without one, the publisher's own DID is tried.
    pub entity: Option<String>,
    /// Where the receiver of webhooks listens.
    pub listen: SocketAddr,
    /// Where the target reaches that receiver, if not at `listen`.
    pub receiver_url: Option<Url>,
    /// The time for all probes together. Cleaning up may take a few seconds more.
    pub budget: Duration,
    /// Keeps only the rows whose id holds one of these, unless the list is empty.
    pub only: Vec<String>,
}

/// One requirement, and the work that judges it. The work starts when it is first polled.
struct Probe<'a> {
    id: &'static str,
    work: LocalBoxFuture<'a, Verdict>,
}

fn probe<'a>(id: &'static str, work: impl Future<Output = Verdict> + 'a) -> Probe<'a> {
    Probe { id, work: Box::pin(work) }
}

/// Runs the probes. Whatever the target does goes into the report, so an error means bad options
/// or an interruption. Once `interruption` is ready, the check removes what it has made and fails.
pub async fn check(options: Options, interruption: impl Future<Output = ()>) -> Result<Report> {
    let mut interruption = std::pin::pin!(interruption);
    let session = &Session::new(&options)?;
    let receiver = &Receiver::start(&options).await?;
    let discovery = async { tokio::join!(openwop::discover(session), eep::discover(session)) };
    let (capabilities, manifest) = interruptible(&mut interruption, discovery).await?;

    let host = openwop::Host::new(session, receiver, capabilities.as_ref().ok());
    let entity = options.entity.as_deref();
    let publisher = eep::Publisher::new(session, receiver, manifest.as_ref().ok(), entity);

    let mut probes = unless_absent(&capabilities, openwop::probes(&host));
    probes.extend(unless_absent(&manifest, eep::probes(&publisher)));
    for part in &options.only {
        ensure!(probes.iter().any(|probe| probe.id.contains(part)), "no row's id holds `{part}`");
    }
    let is_wanted = |id: &str| options.only.iter().any(|part| id.contains(part));
    probes.retain(|probe| options.only.is_empty() || is_wanted(probe.id));
    if let (Err(openwop), Err(eep)) = (&capabilities, &manifest) {
        probes = vec![probe("discovery", async { Err(speaks_neither(openwop, eep)) })];
    }

    let running_probes = join_all(probes.into_iter().map(async |Probe { id, work }| {
        let start = Instant::now();
        let verdict = session.with_deadline("the probe to end", work).await.flatten();
        let finding =
            verdict.map_or_else(|finding| finding, |seen| Finding::new(Outcome::Pass, seen));
        (id, finding, start.elapsed())
    }));
    let findings = interruptible(interruption, running_probes).await;
    session.clean_up().await;

    let secrets = session.secrets();
    let rows =
        findings?.into_iter().map(|(id, finding, took)| Row::new(id, finding, took, &secrets));
    Ok(Report::new(&session.base, rows.collect(), &secrets))
}

async fn interruptible<T>(
    interruption: impl Future<Output = ()>,
    work: impl Future<Output = T>,
) -> Result<T> {
    tokio::select! {
        () = interruption => anyhow::bail!("the check was interrupted"),
        done = work => Ok(done),
    }
}

/// The probes of a protocol, or if discovery did not find it, rows that each say why.
fn unless_absent<'a, T>(discovered: &'a ProbeResult<T>, probes: Vec<Probe<'a>>) -> Vec<Probe<'a>> {
    let Err(finding) = discovered else { return probes };
    probes.iter().map(|absent| probe(absent.id, async { Err(finding.clone()) })).collect()
}

fn speaks_neither(openwop: &Finding, eep: &Finding) -> Finding {
    let causes = match openwop.detail == eep.detail {
        true => openwop.detail.clone(),
        false => format!("{}; {}", openwop.detail, eep.detail),
    };
    let finding = Finding::fail(format!("the target speaks neither OpenWOP v2 nor EEP: {causes}"));
    openwop.evidence.iter().chain(&eep.evidence).cloned().fold(finding, Finding::showing)
}

/// 32 characters that fit in any id, key or tag of either protocol.
fn unique() -> String {
    format!("{:032x}", rand::random::<u128>())
}
