//! Validates and builds the events that belong to no run: an application's, and the host's own.

use throughline_json::{self as json, Object, Value};
use throughline_platform::world::Random;
use throughline_protocol::pattern::check_published_type;
use throughline_protocol::{ApiError, ErrorCode};
use throughline_store::{EventKey, KeyMark, NewEvent, Origin, Record, Records, digest};

use crate::check_entity_name;

/// The most events in one change.
pub const MAX_BATCH: usize = 1000;

const MAX_DATA_BYTES: usize = 1 << 20;
pub(crate) const MAX_TEXT_CHARS: usize = 256;

/// An application's event, not yet checked.
#[derive(Clone, Debug, Default)]
pub struct Publication {
    /// An entity's name.
    pub source: String,
    pub kind: String,
    pub data: Option<Object>,
    pub subject: Option<String>,
    pub idempotency_key: Option<String>,
}

impl Publication {
    pub fn check(self, random: &Random) -> Result<NewEvent, ApiError> {
        self.check_in_scope(None, random)
    }

    /// With a `key_scope`, the idempotency key is unique only among the source's keys of that scope.
    pub(crate) fn check_in_scope(
        self,
        key_scope: Option<&str>,
        random: &Random,
    ) -> Result<NewEvent, ApiError> {
        let Self { source, kind, data, subject, idempotency_key } = self;
        check_entity_name(&source)?;
        check_published_type(&kind).map_err(|fault| ApiError::invalid_field("type", fault))?;
        let is_in_bounds = |text: &str| (1..=MAX_TEXT_CHARS).contains(&text.chars().count());
        for (field, text) in [("subject", &subject), ("idempotency_key", &idempotency_key)] {
            if text.as_ref().is_some_and(|text| !is_in_bounds(text)) {
                let message = format!("`{field}` has 1 to {MAX_TEXT_CHARS} characters");
                return Err(ApiError::invalid_field(field, message));
            }
        }
        if let Some(data) = &data {
            let size = json::storable_object_size(data)
                .map_err(|fault| ApiError::invalid_field("data", format!("`data` {fault}")))?;
            if size > MAX_DATA_BYTES {
                let message = format!("`data` may have at most {} MiB", MAX_DATA_BYTES >> 20);
                return Err(ApiError::new(ErrorCode::PayloadTooLarge, message));
            }
        }

        let payload = data.as_ref().map(json::to_text).unwrap_or_default();
        let subject = subject.as_ref().map(json::to_text).unwrap_or_default();
        let key = idempotency_key.as_ref().map(|key| EventKey {
            slot: match key_scope {
                None => digest(&[b"event", source.as_bytes(), key.as_bytes()]),
                Some(scope) => {
                    digest(&[b"event", source.as_bytes(), key.as_bytes(), scope.as_bytes()])
                }
            },
            content: digest(&[
                kind.as_bytes(),
                subject.as_bytes(),
                json::canonical(&data.into()).as_bytes(),
            ]),
        });
        let mut records = one_event(&kind, &subject, &payload);
        if let Some(key) = &idempotency_key {
            records.push_key_mark(&KeyMark::of(key));
        }
        Ok(NewEvent { source, salt: random.salt(), records, origin: Origin::Application { key } })
    }
}

/// An event of the host's own. `kind` is a valid type, and `data` an object.
pub fn host_event(
    source: &str,
    kind: &str,
    data: &Value,
    origin: Origin,
    random: &Random,
) -> NewEvent {
    let records = one_event(kind, "", &json::to_text(data));
    NewEvent { source: source.to_owned(), salt: random.salt(), records, origin }
}

fn one_event(kind: &str, subject: &str, payload: &str) -> Records {
    Records::from_iter([Record { private: false, kind, subject, payload }])
}
