//! The event types that a host may emit.

use serde_json::Value;

/// Each line is a domain, and then the names that OpenWOP v2 registers in it.
const REGISTERED: &str = "
agent decided handoff invocation-completed invocation-started memory-consolidated prompt-resolved
agent reasoned reasoning-delta tool-called tool-returned verified
approval granted overridden received rejected requested
artifact created
authorization decided
budget consumed exhausted reserved threshold-crossed
cap breached
channel presence written
clarification requested resolved
commitment fired
compensation completed failed manual-intervention-required paused requested started
connector auth-expired authorized
context summarized
conversation closed exchanged opened
deployment canary-adjusted promoted rolled-back state-changed
dispatch fanned-out joined
egress decided
envelope nl-to-format-engaged recovery-applied refusal retry-attempted retry-exhausted truncated
eval completed scored started
goal closed evaluated
import applied
interrupt requested resolved
lease acquired handed-off lost renewed
log appended
memory compacted written
model capability-insufficient capability-substituted
negotiation decided
node cancelled completed dispatched failed resumed retried skipped started suspend-failed suspended
orchestrator decided
output chunk
prompt composed
proposal activated created
provider usage
replay diverged diverged-at-refusal
roster run-initiated
run cancelled completed dead-lettered failed paused restored-from-snapshot resume-started resumed
run started
tool session-closed session-opened
trigger delivery-attempted subscription-state-changed
variable changed
version pinned
voice barge-in cancelled endpoint-candidate speech-start synthesis-chunk transcript turn-commit
workflow loopback-limit restored stalled
workflow-chain confidence-escalated event
workspace updated";

/// A registered type, or one of a vendor that has a key in discovery's `extensions`.
pub fn is_allowed(kind: &str, extensions: &Value) -> bool {
    let Some((domain, name)) = kind.split_once('.') else { return false };
    let lines = REGISTERED.lines().filter_map(|line| line.split_once(' '));
    let in_domain = lines.filter(|(registered, _)| *registered == domain);
    let names: Vec<_> = in_domain.flat_map(|(_, names)| names.split(' ')).collect();
    if !names.is_empty() {
        return names.contains(&name);
    }
    let mut vendors = extensions.as_object().into_iter().flat_map(|members| members.keys());
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    domain != "openwop"
        && vendors.any(|key| key.split('.').next() == Some(domain))
        && name.splitn(2, '.').all(is_word)
}
