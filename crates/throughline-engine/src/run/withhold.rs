//! What events leave out. A step's true outputs then go in a private record, just before its
//! `node.completed`, and later steps read those.

use serde::Serialize;
use serde::de::DeserializeOwned;
use throughline_json::{self as json, Object, Str, Value};
use throughline_protocol::Failure;
use throughline_protocol::text::REDACTED;

use super::Unit;
use super::facts::{Fact, NodeFailed, NodeRetried};
use super::state::Run;
use crate::flow::Sensitivity;
use crate::plan::NodeIndex;

impl Run {
    /// A step's outputs as a reader sees them, if that differs from what they are.
    pub(super) fn masked(&self, node: NodeIndex, outputs: &Object) -> Option<Object> {
        let sensitive = &self.plan.nodes[node].sensitive;
        let masked = outputs.keys().any(|name| sensitive.covers(name)).then(|| {
            let shown = |(name, value): (&Str, &Value)| {
                (name.clone(), if sensitive.covers(name) { REDACTED.into() } else { value.clone() })
            };
            outputs.iter().map(shown).collect()
        });
        self.without_callback_tokens(masked.as_ref().unwrap_or(outputs)).or(masked)
    }

    /// A provider often repeats the callback URL in its reply, and whoever read it could forge
    /// the callback. Nothing if there is no token to hide.
    fn without_callback_tokens<T: Serialize + DeserializeOwned>(&self, shown: &T) -> Option<T> {
        let runs = self.state.lineage.sources.iter().chain([&self.id]);
        let urls = runs.flat_map(|run| self.callback_urls(run).into_values());
        let urls = Some(Vec::from_iter(urls)).filter(|urls| !urls.is_empty())?;
        let text = json::to_text(shown);
        let tokens = urls.iter().filter_map(|url| url.as_str()?.rsplit('/').next());
        let found: Vec<_> = tokens.filter(|token| text.contains(first_half(token))).collect();
        let masked = found.iter().fold(text.clone(), |text, token| text.replace(token, REDACTED));
        let masked = found.iter().fold(masked, |text, token| without_cut_token(&text, token));
        (masked != text).then(|| json::from_str(&masked).ok())?
    }

    /// Drops the other copies of a callback's token and of a sensitive step's data. No later step
    /// needs them.
    pub(super) fn strip(&self, unit: Unit, fact: &mut Fact) {
        let is_sensitive = self.plan.nodes[unit.node].sensitive != Sensitivity::None;
        match fact {
            Fact::NodeFailed(NodeFailed { error, .. })
            | Fact::NodeRetried(NodeRetried { last_error: error, .. }) => {
                if is_sensitive {
                    drop_quotes(error);
                }
                self.hide_callback_tokens(error);
            }
            Fact::InterruptResolved(resolved) if is_sensitive => {
                resolved.resume_value = None;
                resolved.refine_feedback = None;
                resolved.edited_artifact_data = None;
            }
            Fact::InterruptResolved(resolved) => {
                self.hide_callback_tokens(&mut resolved.resume_value);
            }
            _ => {}
        }
    }

    fn hide_callback_tokens<T: Serialize + DeserializeOwned>(&self, shown: &mut T) {
        if let Some(masked) = self.without_callback_tokens(shown) {
            *shown = masked;
        }
    }
}

/// It names the run and the step, which are no secret.
fn first_half(token: &str) -> &str {
    token.get(..token.len() / 2).unwrap_or(token)
}

/// An excerpt can end so late in a token that the rest could be guessed.
fn without_cut_token(text: &str, token: &str) -> String {
    let hide = |piece: &str| {
        let before = piece.strip_suffix('…')?;
        let start = before.rfind(first_half(token))?;
        token.starts_with(&before[start..]).then(|| format!("{}{REDACTED}…", &before[..start]))
    };
    text.split_inclusive('…').map(|piece| hide(piece).unwrap_or_else(|| piece.into())).collect()
}

/// A message gives what a script, a person, a model or a child said after its first colon.
fn drop_quotes(error: &mut Failure) {
    /// The reasons whose messages are all in the host's or the workflow's own words.
    const UNQUOTING: [&str; 8] = [
        "expression",
        "secret-missing",
        "fail-step",
        "http-status",
        "blocked",
        "dns",
        "tls",
        "connect",
    ];
    let mut may_quote = true;
    for (name, detail) in error.details.iter_mut().flat_map(|details| details.iter_mut()) {
        match name.as_str() {
            "reason" => may_quote = !UNQUOTING.iter().any(|reason| detail == reason),
            "body" | "content" | "feedback" if !detail.is_null() => *detail = REDACTED.into(),
            _ => {}
        }
    }
    if let Some((fault, _)) = error.message.split_once(": ").filter(|_| may_quote) {
        error.message = format!("{fault}: {REDACTED}");
    }
}
