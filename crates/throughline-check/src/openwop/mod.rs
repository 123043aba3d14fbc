//! OpenWOP v2: the outcomes of RFC 0213, the floor of the profile `openwop-core-standard`, and
//! forks, loopbacks and children.

mod children;
mod control;
mod create;
mod cursor;
mod event_types;
mod fork;
mod late_resolve;
mod log;
mod loopback;
mod run;
mod same_key;
mod surface;
mod webhooks;

use serde_json::Value;
use tokio::sync::OnceCell;

use crate::exchange::Exchange;
use crate::finding::{Finding, ProbeResult};
use crate::receiver::Receiver;
use crate::session::{Session, WAIT_TIMEOUT};
use crate::{Probe, probe};
use run::Run;

/// The probes. Their ids are upstream's, less the prefix `openwop.` or `openwop.requirement.`.
pub fn probes<'a>(host: &'a Host) -> Vec<Probe<'a>> {
    vec![
        probe("0213.last-event-id-exclusive-cursor", cursor::past_the_log(host)),
        probe("0213.last-event-id-exclusive-cursor.live", cursor::on_a_live_run(host)),
        probe("0213.last-event-id-malformed", cursor::malformed(host)),
        probe("0213.last-event-id-after-authorization", cursor::on_an_unknown_run(host)),
        probe("event-cursor-after-authorization", cursor::on_another_tenants_run(host)),
        probe("0213.in-flight-one-winner", same_key::one_winner(host)),
        probe("0213.in-flight-loser-outcome", same_key::loser_outcome(host)),
        probe("0213.in-flight-refused-under-hold", same_key::refused_under_hold(host)),
        probe("0213.resolve-after-cancel", late_resolve::after_cancel(host)),
        probe("0213.resolve-after-complete", late_resolve::after_completion(host)),
        probe("0213.resolve-unknown-run", late_resolve::on_an_unknown_run(host)),
        probe("floor.v2-interrupt-token-scheme", surface::token_scheme(host)),
        probe("floor.v2-effect-seam-manifest", surface::effect_seams(host)),
        probe("floor.v2-webhook-durable-delivery", webhooks::retried(host)),
        probe("floor.v2-webhook-durable-delivery.dead-letter", webhooks::dead_lettered(host)),
        probe("floor.v2-idempotency-key-grammar", create::key_grammar(host)),
        probe("floor.v2-era-key", log::era_key(host)),
        probe("floor.v2-era-stamp-universal", log::era_stamp(host)),
        probe("floor.v2-event-type-closed", log::closed_events(host)),
        probe("floor.v2-poll-cursor-v2", log::poll_cursor(host)),
        probe("floor.v2-run-cancel", control::cancel(host)),
        probe("floor.v2-run-bulk-cancel", control::bulk_cancel(host)),
        probe("floor.v2-run-pause-resume", control::pause_and_resume(host)),
        probe("floor.v2-run-options-limits", create::option_limits(host)),
        probe("floor.v2-sse-last-event-id", cursor::resumes(host)),
        probe("floor.v2-sse-last-event-id-cursor", cursor::floor(host)),
        probe("workflow-id-grammar", create::id_grammar(host)),
        probe("0170.fork-prefix-boundary", fork::prefix_boundary(host)),
        probe("0258.refine-rearms", loopback::rearms(host)),
        probe("0258.history-from-log", loopback::history(host)),
        probe("0258.approval-data-loopback", loopback::approval_data(host)),
        probe("0258.withdraw-refine", loopback::withdraws(host)),
        probe("0258.fail-on-exhausted", loopback::fails_when_exhausted(host)),
        probe("0258.replay-rearms", loopback::replay_rearms(host)),
        probe("sub-workflow.input-mapping-seeds-child", children::seeds(host)),
        probe("sub-workflow.input-mapping-overrides-default", children::overrides(host)),
        probe("sub-workflow.input-mapping-unset-undefined", children::leaves_unset(host)),
    ]
}

pub async fn discover(session: &Session) -> ProbeResult<Exchange> {
    let lists_v2 = |document: &Value| {
        let mut versions = document["protocolVersions"].as_array().into_iter().flatten();
        versions.any(|version| version.as_str().is_some_and(|version| version.starts_with("2.")))
    };
    session.discover("/.well-known/openwop", "an OpenWOP v2 document", lists_v2).await
}

/// The target, and what several probes share.
pub struct Host<'a> {
    session: &'a Session,
    receiver: &'a Receiver,
    discovery: Option<&'a Exchange>,
    finished: OnceCell<ProbeResult<Run<'a>>>,
    race: OnceCell<ProbeResult<Vec<Exchange>>>,
    refined: OnceCell<ProbeResult<loopback::Refined<'a>>>,
    seeded: OnceCell<ProbeResult<Exchange>>,
}

impl<'a> Host<'a> {
    pub fn new(
        session: &'a Session,
        receiver: &'a Receiver,
        discovery: Option<&'a Exchange>,
    ) -> Self {
        let (finished, race, refined, seeded) = Default::default();
        Self { session, receiver, discovery, finished, race, refined, seeded }
    }

    fn discovery(&self) -> ProbeResult<&'a Exchange> {
        self.discovery.ok_or_else(|| Finding::inapplicable("the target does not speak OpenWOP v2"))
    }

    /// A record of the discovery document, by a path such as `webhooks/deadLetter`.
    fn advertised(&self, path: &str) -> ProbeResult<&'a Value> {
        let absent =
            || Finding::inapplicable(format!("`{}` is not advertised", path.replace('/', ".")));
        self.discovery()?.json.pointer(&format!("/{path}")).ok_or_else(absent)
    }

    fn require_replays(&self) -> ProbeResult<()> {
        let mut modes = self.advertised("replay/modes")?.as_array().into_iter().flatten();
        let lacking = || Finding::inapplicable("`replay.modes` does not list `replay`");
        modes.find(|mode| *mode == "replay").map(drop).ok_or_else(lacking)
    }

    async fn start(&self, fixture: &str) -> ProbeResult<Run<'a>> {
        Run::create(self.session, run::create_request(fixture)).await
    }

    /// A run that has completed.
    async fn finished(&self) -> ProbeResult<&Run<'a>> {
        let make = async || {
            let run = self.start(run::NOOP).await?;
            run.until_status("completed", WAIT_TIMEOUT).await.map(|_| run)
        };
        self.finished.get_or_init(make).await.as_ref().map_err(Finding::clone)
    }

    /// A run whose only step has started and will last for half a minute.
    async fn running(&self) -> ProbeResult<Run<'a>> {
        let run = self.start(run::CANCELLABLE).await?;
        run.until_logged("node.started").await.map(|_| run)
    }
}
