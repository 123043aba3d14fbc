//! What events leave out. A step's true outputs then go in a private record, just before its
//! `node.completed`, and later steps read those.

use serde_json::Value;
use throughline_protocol::json::{self, Object};

use super::Unit;
use super::facts::{Fact, NodeFailed, NodeRetried};
use super::state::Run;
use crate::flow::Sensitivity;
use crate::plan::NodeIndex;

/// What stands where a value is withheld.
const MARKER: &str = "[REDACTED]";

impl Run {
    /// A step's outputs as a reader sees them, if that differs from what they are.
    pub(super) fn masked(&self, node: NodeIndex, outputs: &Object) -> Option<Object> {
        let sensitive = &self.plan.nodes[node].sensitive;
        let masked = outputs.keys().any(|name| sensitive.covers(name)).then(|| {
            let shown = |(name, value): (&String, &Value)| {
                (name.clone(), if sensitive.covers(name) { MARKER.into() } else { value.clone() })
            };
            outputs.iter().map(shown).collect()
        });
        self.without_callback_tokens(masked.as_ref().unwrap_or(outputs)).or(masked)
    }

    /// A provider often repeats the callback URL in its reply, and whoever read it could forge
    /// the callback.
    fn without_callback_tokens(&self, outputs: &Object) -> Option<Object> {
        let runs = self.state.lineage.sources.iter().chain([&self.id]);
        let urls = runs.flat_map(|run| self.callback_urls(run).into_values());
        let urls = Some(Vec::from_iter(urls)).filter(|urls| !urls.is_empty())?;
        let text = json::to_text(outputs);
        let tokens = urls.iter().filter_map(|url| url.as_str()?.rsplit('/').next());
        let found: Vec<_> = tokens.filter(|token| text.contains(token)).collect();
        if found.is_empty() {
            return None;
        }
        let masked = found.into_iter().fold(text, |text, token| text.replace(token, MARKER));
        Some(serde_json::from_str(&masked).unwrap_or_default())
    }

    /// Drops the other copies of a sensitive step's data. No later step needs them.
    pub(super) fn strip(&self, unit: Unit, fact: &mut Fact) {
        if self.plan.nodes[unit.node].sensitive == Sensitivity::None {
            return;
        }
        match fact {
            Fact::NodeFailed(NodeFailed { error, .. })
            | Fact::NodeRetried(NodeRetried { last_error: error, .. }) => {
                let details = error.details.iter_mut().flat_map(|details| details.iter_mut());
                for (_, quote) in details.filter(|(name, _)| *name == "body" || *name == "content")
                {
                    *quote = MARKER.into();
                }
            }
            Fact::InterruptResolved(resolved) => {
                resolved.resume_value = None;
                resolved.refine_feedback = None;
                resolved.edited_artifact_data = None;
            }
            _ => {}
        }
    }
}
