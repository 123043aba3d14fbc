//! Turns a payload into a record: the run's state gets the true payload, and the log a masked one.

use throughline_json::Value;

use crate::mask::{Revealed, credentials};
use crate::run::log::{NewRecord, Payload};
use crate::run::masking::redact;
use crate::run::masking::values;
use crate::run::{DecisionBuilder, MaskedValues, TaskId};

/// What a decision knows about masking that is not yet in the log.
#[derive(Default)]
pub(super) struct Unlogged {
    /// New values to mask, which are sealed with the next record.
    hidden: MaskedValues,
    /// The values that the latest expressions passed through `reveal`.
    revealed: Vec<Value>,
    /// The task that `revealed` applies to, which is that of the first record logged after it.
    revealed_for: Option<Option<TaskId>>,
}

impl Unlogged {
    pub fn reveal(&mut self, values: Vec<Value>) {
        if self.revealed_for.take().is_some() {
            self.revealed.clear();
        }
        self.revealed.extend(values);
    }

    /// The values that this record may show. A `reveal` holds only for one attempt of one task.
    fn revealed_in(&mut self, task: Option<TaskId>, payload: &Payload) -> &[Value] {
        let is_start = matches!(payload, Payload::NodeStarted(_) | Payload::ChildStarted(_));
        if is_start || self.revealed_for.replace(task).is_some_and(|earlier| earlier != task) {
            self.revealed.clear();
        }
        &self.revealed
    }
}

impl DecisionBuilder<'_> {
    /// Masks these values from the next record on, which must follow in this decision. Returns
    /// whether any is new.
    pub fn hide(&mut self, hidden: MaskedValues) -> bool {
        let new = self.run.hide(hidden);
        let is_new = !new.is_empty();
        self.unlogged.hidden.secrets.extend(new.secrets);
        self.unlogged.hidden.fetched.extend(new.fetched);
        is_new
    }

    pub fn hide_fetched(&mut self, values: impl Iterator<Item = String>) {
        let mut values = values.peekable();
        if values.peek().is_some() {
            self.hide(MaskedValues { fetched: values.collect(), ..MaskedValues::default() });
        }
    }

    /// Whether readers would get a value that has just been computed masked.
    pub fn is_masked(&self, value: &Value) -> bool {
        let mask = self.run.mask();
        mask.view_with(&mask.revealed_in(&self.unlogged.revealed)).hide(&mut value.clone())
    }

    pub(crate) fn append(&mut self, task: Option<TaskId>, mut payload: Payload) {
        if let Some(failure) = payload.failure_mut() {
            // The state must hold only what a fold would read back.
            failure.advice_bytes = 0;
        }
        let json = payload.to_json();
        self.hide_fetched(credentials::oauth_tokens(json.as_bytes()));
        values::mask_from_record(self.run, task, &payload);
        let revealed = match self.unlogged.revealed_in(task, &payload) {
            [] => Revealed::default(),
            values => self.run.mask().revealed_in(values),
        };
        let shown = self.run.shown(task, &payload, &revealed);
        self.record(task, payload, json, shown);
    }

    /// Logs a record of the run as a whole, whose masked form the caller has already made.
    pub(crate) fn log_shown_as(&mut self, payload: Payload, shown: Payload) {
        let json = payload.to_json();
        self.record(None, payload, json, Some(shown));
    }

    fn record(
        &mut self,
        task: Option<TaskId>,
        payload: Payload,
        json: String,
        shown: Option<Payload>,
    ) {
        let patch = shown.as_ref().and_then(|shown| payload.patch_for(shown));
        let shown = shown.filter(|_| patch.is_some());
        let json = shown.as_ref().map_or(json, Payload::to_json);
        let sealed = self.plan.seal(std::mem::take(&mut self.unlogged.hidden), patch);
        let (kind, private) = payload.kind();
        let size = json.len() + sealed.as_ref().map_or(0, String::len);
        self.run.apply(task, payload, size, self.now);
        shown.into_iter().for_each(|shown| redact::apply_shown(self.run, task, shown));
        self.records.push(NewRecord { kind, private, task, payload: json, sealed });
    }
}
