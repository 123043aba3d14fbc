//! The sealed part of a record: the true values that its payload masks, encrypted and stored beside
//! it.

use serde::{Deserialize, Serialize};
use throughline_json::{self as json, Object, Str, Value, json};

use crate::plan::{Cipher, Plan};
use crate::run::MaskedValues;
use crate::run::log::{NodeCompleted, Payload, RunCompleted, UnreadableRecord};

/// The plaintext of a sealed part. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
struct Sealed {
    /// What the run masks from this record on.
    #[serde(default, skip_serializing_if = "MaskedValues::is_empty")]
    hidden: MaskedValues,
    /// Turns the payload into the true one. `[value]` replaces a value, and an object has a patch for
    /// each member or item that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    patch: Option<Value>,
}

/// A stored record with its sealed part decrypted and applied.
pub(crate) struct Opened {
    pub payload: Payload,
    /// The payload as readers see it, if that differs.
    pub shown: Option<Payload>,
    pub hidden: MaskedValues,
    /// The record's size in the log.
    pub size: usize,
}

impl Plan {
    /// Encrypts a sealed part, or gives `None` if it would be empty.
    pub(crate) fn seal(&self, hidden: MaskedValues, patch: Option<Value>) -> Option<String> {
        let cipher = self.cipher.as_ref().filter(|_| patch.is_some() || !hidden.is_empty())?;
        Some(cipher.seal(&json::to_text(&Sealed { hidden, patch })))
    }

    /// [`unmask_event`] under this plan's cipher.
    pub fn unmask_event(&self, event: &mut Value, sealed: &str) -> Option<MaskedValues> {
        unmask_event(self.cipher.as_deref()?, event, sealed)
    }

    pub(crate) fn open(
        &self,
        kind: &str,
        payload: Str,
        sealed: Option<&str>,
    ) -> Result<Opened, UnreadableRecord> {
        let size = payload.len() + sealed.map_or(0, str::len);
        let unreadable =
            |cause: &str| UnreadableRecord { kind: kind.to_owned(), cause: cause.to_owned() };
        let sealed = sealed
            .map_or(Some(Sealed::default()), |sealed| unseal(self.cipher.as_deref()?, sealed));
        let Sealed { hidden, patch } =
            sealed.ok_or_else(|| unreadable("it was sealed under another master key"))?;
        let payload =
            json::parse_stored(payload).map_err(|error| unreadable(&error.to_string()))?;
        let logged = Payload::read(kind, &payload)?;
        let Some(patch) = patch else {
            return Ok(Opened { payload: logged, shown: None, hidden, size });
        };
        let restored = patched(payload, &patch)
            .ok_or_else(|| unreadable("its sealed part does not fit it"))?;
        Ok(Opened { payload: Payload::read(kind, &restored)?, shown: Some(logged), hidden, size })
    }
}

/// Puts the true `subject` and `data` into an event that a step has published, and returns what a
/// run that reads them must mask.
pub fn unmask_event(cipher: &dyn Cipher, event: &mut Value, sealed: &str) -> Option<MaskedValues> {
    let Sealed { hidden, patch } = unseal(cipher, sealed)?;
    *event = patched(event.clone(), &patch?)?;
    Some(hidden)
}

fn unseal(cipher: &dyn Cipher, sealed: &str) -> Option<Sealed> {
    json::from_value(&json::parse_stored(cipher.open(sealed)?).ok()?).ok()
}

impl Payload {
    /// The patch that turns `shown` into this payload.
    pub(crate) fn patch_for(&self, shown: &Self) -> Option<Value> {
        // The largest records have their outputs as values already, and differ in nothing else.
        let parts = |payload: &Self| match payload {
            Self::NodeCompleted(NodeCompleted { outputs, .. })
            | Self::RunCompleted(RunCompleted { outputs, .. }) => {
                json!({"outputs": outputs.clone()})
            }
            other => json::parse_stored(other.to_json()).unwrap_or_default(),
        };
        patch(&parts(shown), &parts(self))
    }
}

/// A patch from one value to another. It holds only what differs, so masking a cookie in a large
/// reply does not store the reply twice.
pub(crate) fn patch(from: &Value, to: &Value) -> Option<Value> {
    let parts: Object = match (from, to) {
        _ if from == to => return None,
        (Value::Object(from), Value::Object(to)) if from.keys().eq(to.keys()) => {
            let members = from.iter().zip(to.values());
            members
                .filter_map(|((name, old), new)| Some((name.clone(), patch(old, new)?)))
                .collect()
        }
        (Value::Array(from), Value::Array(to)) if from.len() == to.len() => {
            let items = from.iter().zip(to.iter()).enumerate();
            items.filter_map(|(at, (old, new))| Some((at.to_string(), patch(old, new)?))).collect()
        }
        _ => return Some(Value::from_iter([to.clone()])),
    };
    Some(parts.into())
}

fn patched(mut value: Value, patch: &Value) -> Option<Value> {
    let Some(parts) = patch.as_object() else { return patch.get(0).cloned() };
    for (name, patch) in parts.iter() {
        let part = match &mut value {
            Value::Array(items) => items.get_mut(name.parse::<usize>().ok()?)?,
            other => other.get_mut(name)?,
        };
        *part = patched(part.take(), patch)?;
    }
    Some(value)
}
