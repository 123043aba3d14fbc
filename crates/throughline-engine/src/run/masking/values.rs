//! Finds the values that a run must mask. Those that follow from its records, such as a sensitive
//! output, are found again by each fold. Any other is [`MaskedValues`], and is sealed with a record.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use throughline_json::{Object, Value, leaves};
use throughline_protocol::{RunId, Timestamp};

use crate::mask::{LONG_BYTES, Mask, Origin, View};
use crate::plan::{Node, Role};
use crate::run::log::{Payload, SecretsRead};
use crate::run::masking::redact::redact_quotes;
use crate::run::{Decision, DecisionBuilder, Run, Secret, TaskId};
use crate::steps::api::EffectClass;
use crate::steps::{CallStep, Step};

/// How many of the values that a run already shows are compared with a sensitive reply.
const MOST_COMPARED: usize = 1_000;

/// The outputs in which the host says how a step went. They hold nothing of what it fetched.
const METADATA_OUTPUTS: [&str; 8] = [
    "status",
    "action",
    "resolved_by",
    "usage",
    "finishReason",
    "model",
    "childRunId",
    "childStatus",
];

/// Headers, or the starts of their names, whose values the replies of all servers share.
const COMMON_HEADERS: [&str; 14] = [
    "accept",
    "access-control-",
    "cache-control",
    "connection",
    "content-",
    "date",
    "expires",
    "keep-alive",
    "pragma",
    "server",
    "set-cookie",
    "strict-transport-",
    "transfer-encoding",
    "vary",
];

/// Values to mask. This is a stored format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MaskedValues {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) secrets: Vec<Secret>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) fetched: BTreeSet<String>,
}

impl MaskedValues {
    pub(crate) fn is_empty(&self) -> bool {
        self.secrets.is_empty() && self.fetched.is_empty()
    }

    pub(crate) fn size(&self) -> usize {
        let secrets = self.secrets.iter().map(|secret| &secret.value);
        secrets.chain(&self.fetched).map(String::len).sum()
    }
}

impl std::fmt::Debug for MaskedValues {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MaskedValues").finish_non_exhaustive()
    }
}

impl Run {
    pub fn mask(&self) -> &Arc<Mask> {
        &self.state.mask
    }

    /// Masks these secrets from now on. The decision must commit with the calls that read them, or
    /// before.
    pub fn mask_secrets(&mut self, secrets: Vec<Secret>, now: Timestamp) -> Decision {
        let mut builder = DecisionBuilder::new(self, now);
        if builder.hide(MaskedValues { secrets, ..MaskedValues::default() }) {
            builder.log(SecretsRead {});
        }
        builder.build(false)
    }

    /// What another run must mask if it is given these values.
    pub(crate) fn hidden_in<'a>(
        &self,
        view: View,
        values: impl IntoIterator<Item = &'a Value>,
    ) -> MaskedValues {
        let fetched = values.into_iter().flat_map(|value| view.hidden_in(value)).collect();
        MaskedValues { secrets: self.state.secrets.clone(), fetched }
    }

    /// Adds values to the mask, and returns those that were new.
    pub(crate) fn hide(&mut self, values: MaskedValues) -> MaskedValues {
        let (MaskedValues { mut secrets, mut fetched }, state) = (values, &mut self.state);
        secrets.retain(|secret| !state.secrets.contains(secret));
        for secret in &secrets {
            state.secrets.retain(|known| known.name != secret.name || known.value != secret.value);
            state.secrets.push(secret.clone());
            Arc::make_mut(&mut state.mask).add(&secret.value, Origin::Secret);
        }
        fetched.retain(|value| hide_fetched(self, value));
        MaskedValues { secrets, fetched }
    }
}

fn hide_fetched(run: &mut Run, value: &str) -> bool {
    Arc::make_mut(&mut run.state.mask).add(value, Origin::Fetched)
}

/// Adds a record's tokens and sensitive values to the mask. It must see the state from before
/// the record.
pub(crate) fn mask_from_record(run: &mut Run, task: Option<TaskId>, payload: &Payload) {
    match (payload, task) {
        (Payload::RunStarted(_), _) => hide_callback_tokens(run, &run.id.clone()),
        (Payload::Forked(fork), _) => hide_callback_tokens(run, &fork.source),
        (Payload::CallbackRenewed(renewed), Some(wait)) => {
            let url = run.callback_url(&run.id, wait.node, renewed.round);
            url.iter().for_each(|url| hide_token_of(run, url));
        }
        (Payload::NodeSuspended(_), Some(task)) => {
            run.link_to(task).iter().for_each(|url| hide_token_of(run, url))
        }
        _ => {}
    }
    let Some(task) = task else { return };
    let node = &run.plan.nodes[task.node];
    // A notification's reply repeats its message, and no step can read it.
    if node.is_sensitive() && !matches!(node.role, Role::Notification { .. }) {
        let values = sensitive_values(run, task, payload);
        let shown = if values.is_empty() { HashSet::new() } else { shown_before(run, task) };
        let read = parts_read(run, task, payload);
        let is_read = |text: &str| read.as_ref().is_none_or(|read| read.contains(text));
        let texts = values.iter().flat_map(leaves).filter(|text| !shown.contains(text));
        for text in Vec::from_iter(texts.flat_map(|text| token_like_words(text).chain([text]))) {
            let is_unread = text.len() < LONG_BYTES && !is_read(text);
            let origin = if is_unread { Origin::Unread } else { Origin::Fetched };
            Arc::make_mut(&mut run.state.mask).add(text, origin);
        }
    }
}

/// The strings and numbers of a step's outputs that the workflow reads, or `None` if it may
/// read any.
fn parts_read<'a>(run: &Run, task: TaskId, payload: &'a Payload) -> Option<HashSet<&'a str>> {
    let Payload::NodeCompleted(completed) = payload else { return None };
    let mut read = HashSet::new();
    for path in run.plan.sensitive_reads.get(&task.node)? {
        let (output, within) = path.split_first()?;
        let part =
            within.iter().fold(completed.outputs.get(output), |value, name| value?.get(name));
        read.extend(part.into_iter().flat_map(leaves));
    }
    Some(read)
}

fn hide_callback_tokens(run: &mut Run, id: &RunId) {
    if !run.plan.callbacks.is_empty() {
        let urls = run.callback_urls(id);
        urls.values().filter_map(Value::as_str).for_each(|url| hide_token_of(run, url));
    }
}

fn hide_token_of(run: &mut Run, url: &str) {
    hide_fetched(run, url.rsplit('/').next().unwrap_or(url));
}

fn sensitive_values(run: &Run, task: TaskId, payload: &Payload) -> Vec<Value> {
    let node = &run.plan.nodes[task.node];
    let of = |outputs: &Object| {
        let covered = outputs.iter().filter(|(name, _)| run.is_sensitive_output(task, name));
        let fetched = covered.flat_map(|(name, value)| match (&node.step, name.as_str()) {
            _ if only_computes(node) => vec![value.clone()],
            (Step::Approval(_), "votes") => {
                let votes = value.as_array().into_iter().flatten();
                votes.flat_map(|vote| [vote["feedback"].clone(), vote["edit"].clone()]).collect()
            }
            (Step::Call(CallStep::Http(_)), "headers") => uncommon_headers(value),
            (_, name) => Vec::from_iter((!METADATA_OUTPUTS.contains(&name)).then(|| value.clone())),
        });
        Vec::from_iter(fetched)
    };
    match payload {
        Payload::NodeCompleted(completed) if !node.has_children() => of(&completed.outputs),
        Payload::PrivateOutputs(kept) => kept.outputs.as_ref().map(of).unwrap_or_default(),
        Payload::ChildCompleted(child) => {
            let collected = child.collected.clone().filter(|_| node.sensitive.covers("results"));
            of(&child.outputs).into_iter().chain(collected).collect()
        }
        Payload::VariableChanged(change) => vec![change.next.clone()],
        Payload::NodeFailed(failed) => redact_quotes(&mut failed.error.clone()),
        Payload::NodeRetried(retried) => redact_quotes(&mut retried.last_error.clone()),
        _ => Vec::new(),
    }
}

/// The values that readers have seen already. A sensitive reply often repeats an id that it was
/// sent, which must stay readable.
fn shown_before(run: &Run, task: TaskId) -> HashSet<&str> {
    if only_computes(&run.plan.nodes[task.node]) {
        return HashSet::new();
    }
    let item = run.pass(task).and_then(|pass| pass.item);
    let outputs = run.state.nodes.iter().filter_map(|node| {
        node.task.phase.outputs().map(|outputs| node.shown.as_ref().unwrap_or(outputs).values())
    });
    let values = item.into_iter().chain([run.variables()]).chain(outputs.flatten());
    values.flat_map(leaves).take(MOST_COMPARED).collect()
}

/// Whether the step fetches nothing, so that none of its outputs is the host's bookkeeping or an
/// echo.
fn only_computes(node: &Node) -> bool {
    node.step_type.effect == EffectClass::Pure
}

fn uncommon_headers(headers: &Value) -> Vec<Value> {
    let is_common = |name: &str| COMMON_HEADERS.iter().any(|common| name.starts_with(common));
    let headers = headers.as_object().into_iter().flatten();
    let uncommon = headers.filter(|(name, value)| {
        !is_common(name) && value.as_str().is_some_and(|text| text.len() >= LONG_BYTES)
    });
    uncommon.map(|(_, value)| value.clone()).collect()
}

/// What a later step is likely to cut out of a text, such as the token in `Bearer …` or in XML.
fn token_like_words(text: &str) -> impl Iterator<Item = &str> {
    const SHORTEST: usize = 12;
    let words =
        text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_+".contains(letter));
    words.filter(|word| {
        word.len() >= SHORTEST && word.contains(|letter: char| letter.is_ascii_digit())
    })
}
