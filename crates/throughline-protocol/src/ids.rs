//! Ids and their grammars. Every id that this host mints is ordered by time and ends in a random
//! salt. The ordered part is the row's own key, so finding a row by its id needs no index.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::api::Id;
use crate::{ApiError, Timestamp};

/// Crockford's base 32, whose digits sort as their values do.
const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const ORDERED_DIGITS: usize = 13;
const SALT_DIGITS: usize = 12;
const SALT_MASK: u64 = (1 << (5 * SALT_DIGITS)) - 1;

fn write_parts(f: &mut fmt::Formatter<'_>, ordered: i64, salt: i64) -> fmt::Result {
    let mut text = [0; ORDERED_DIGITS + SALT_DIGITS];
    let mut rest = (u128::from(ordered.unsigned_abs()) << (5 * SALT_DIGITS))
        | u128::from(salt.unsigned_abs() & SALT_MASK);
    for digit in text.iter_mut().rev() {
        *digit = DIGITS[(rest & 31) as usize];
        rest >>= 5;
    }
    f.write_str(str::from_utf8(&text).map_err(|_| fmt::Error)?)
}

fn parse_parts(text: &str) -> Option<(i64, i64)> {
    if text.len() != ORDERED_DIGITS + SALT_DIGITS {
        return None;
    }
    let number = text.bytes().try_fold(0u128, |number, byte| {
        Some(number << 5 | DIGITS.iter().position(|digit| *digit == byte)? as u128)
    })?;
    let ordered = i64::try_from(number >> (5 * SALT_DIGITS)).ok()?;
    Some((ordered, (number as u64 & SALT_MASK) as i64))
}

fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._~-".contains(&byte)
}

/// Whether `text` can name a workflow, a node or an entity.
pub fn is_name(text: &str) -> bool {
    (1..=128).contains(&text.len()) && text.bytes().all(|byte| is_unreserved(byte) || byte == b':')
}

/// Whether `text` can name a tenant here. The protocol also allows `~`, but a host must not mint
/// ids that hold one, and a name of dots alone would not survive in a URL.
pub fn is_tenant_name(text: &str) -> bool {
    is_name(text) && !text.contains(['~', ':']) && !text.bytes().all(|byte| byte == b'.')
}

/// An offset in a tenant's feed. Positions rise in commit order. They follow the clock and are not
/// dense, so an event's id tells a customer nothing about how much else the tenant publishes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position(pub i64);

impl Position {
    /// Below every event.
    pub const START: Self = Self(0);
    /// Above every event.
    pub const END: Self = Self(i64::MAX);

    /// The position just below this one.
    pub fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }

    /// A lower bound: a commit at `time` takes only positions above this one.
    pub fn floor_at(time: Timestamp) -> Self {
        Self(time.millis() << 12)
    }

    /// The approximate time of the commit that has this position.
    pub fn time(self) -> Timestamp {
        Timestamp::from_millis(self.0 >> 12)
    }
}

/// An event's id: its position, and the salt of the commit that wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventId {
    pub position: Position,
    pub salt: i64,
}

impl EventId {
    /// Cuts a random number down to the bits that an id shows.
    pub fn salt_from(random: u64) -> i64 {
        (random & SALT_MASK) as i64
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (position, salt) = parse_parts(text.strip_prefix("evt_")?)?;
        Some(Self { position: Position(position), salt })
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("evt_")?;
        write_parts(f, self.position.0, self.salt)
    }
}

/// A file's id. Both parts are random, so it cannot be guessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId {
    pub key: i64,
    pub salt: i64,
}

impl FileId {
    const PREFIX: &str = "file_";

    pub fn from_random(key: u64, salt: u64) -> Self {
        Self { key: (key >> 1) as i64, salt: EventId::salt_from(salt) }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (key, salt) = parse_parts(text.strip_prefix(Self::PREFIX)?)?;
        Some(Self { key, salt })
    }

    /// Every id that stands anywhere in `text`.
    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        const LENGTH: usize = FileId::PREFIX.len() + ORDERED_DIGITS + SALT_DIGITS;
        let starts = memchr::memmem::find_iter(text.as_bytes(), Self::PREFIX);
        starts.filter_map(|start| Self::parse(text.get(start..start + LENGTH)?))
    }
}

impl fmt::Display for FileId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::PREFIX)?;
        write_parts(f, self.key, self.salt)
    }
}

/// The id of a run that this host minted, such as `acme/run_1kwr3…`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunId {
    pub tenant: Arc<str>,
    /// The run's row key, which rises with the time of creation.
    pub key: i64,
    pub salt: i64,
}

impl RunId {
    /// The lowest key of a run created at `time`. The 20 bits below it are free.
    pub fn key_floor_at(time: Timestamp) -> i64 {
        time.millis().min(i64::MAX >> 21) << 20
    }

    /// The inverse of [`RunId::key_floor_at`].
    pub fn created_at(&self) -> Timestamp {
        Timestamp::from_millis(self.key >> 20)
    }

    /// The id as one path segment.
    pub fn url_form(&self) -> String {
        self.to_string().replace('/', "~2F")
    }

    /// The text of the [`InterruptId`] that the event at `sequence` requests.
    pub fn interrupt_id(&self, sequence: u32) -> String {
        InterruptId { run: self.clone(), sequence }.to_string()
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.tenant)?;
        f.write_str("/run_")?;
        write_parts(f, self.key, self.salt)
    }
}

/// The id of an interrupt, such as `acme/int_1kwr3…-4`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InterruptId {
    pub run: RunId,
    /// The sequence of the `interrupt.requested` event in the run's log.
    pub sequence: u32,
}

impl InterruptId {
    pub fn parse(text: &str) -> Option<Self> {
        let (tenant, local) = text.split_once("/int_")?;
        let (run, sequence) = local.split_once('-')?;
        let (key, salt) = parse_parts(run)?;
        Some(Self {
            run: RunId { tenant: tenant.into(), key, salt },
            sequence: sequence.parse().ok()?,
        })
    }
}

impl fmt::Display for InterruptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/int_", self.run.tenant)?;
        write_parts(f, self.run.key, self.run.salt)?;
        write!(f, "-{}", self.sequence)
    }
}

/// The id of a subscription of either protocol. OpenWOP shows it after its tenant and a slash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SubscriptionId {
    pub key: i64,
    pub salt: i64,
}

impl SubscriptionId {
    pub fn parse(text: &str) -> Option<Self> {
        let (key, salt) = parse_parts(text.strip_prefix("sub_")?)?;
        Some(Self { key, salt })
    }
}

impl fmt::Display for SubscriptionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("sub_")?;
        write_parts(f, self.key, self.salt)
    }
}

impl utoipa::ToSchema for RunId {
    fn name() -> std::borrow::Cow<'static, str> {
        Id::name()
    }
}

impl utoipa::PartialSchema for RunId {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        Id::schema()
    }
}

macro_rules! serialize_as_text {
    ($($id:ty),+) => {$(
        impl Serialize for $id {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    )+};
}

serialize_as_text!(EventId, RunId, SubscriptionId);

impl<'de> Deserialize<'de> for RunId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let id =
            BoundId::parse(&String::deserialize(deserializer)?).ok().and_then(|id| id.to_run_id());
        id.ok_or_else(|| serde::de::Error::custom("expected the id of a run"))
    }
}

/// A well-formed tenant-bound id that a client sent. It need not be one that this host minted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BoundId {
    pub tenant: String,
    pub local: String,
}

impl BoundId {
    /// Parses the form that JSON holds, `tenant/local`.
    pub fn parse(text: &str) -> Result<Self, ApiError> {
        let fits = |part: &str, shortest| {
            (shortest..=128).contains(&part.len()) && part.bytes().all(is_unreserved)
        };
        text.split_once('/')
            .filter(|(tenant, local)| {
                fits(tenant.strip_prefix("anon:").unwrap_or(tenant), 1) && fits(local, 16)
            })
            .map(|(tenant, local)| Self { tenant: tenant.to_owned(), local: local.to_owned() })
            .ok_or_else(Self::malformed)
    }

    /// Parses a raw path segment, in which `~` or `%` and two hex digits stand for a byte.
    pub fn parse_segment(segment: &str) -> Result<Self, ApiError> {
        let mut decoded = String::with_capacity(segment.len());
        let mut rest = segment;
        while let Some((plain, escaped)) = rest.split_once(['~', '%']) {
            let (hex, tail) = escaped.split_at_checked(2).ok_or_else(Self::malformed)?;
            let byte = u8::from_str_radix(hex, 16).map_err(|_| Self::malformed())?;
            decoded.push_str(plain);
            decoded.push(char::from(byte));
            rest = tail;
        }
        decoded.push_str(rest);
        Self::parse(&decoded)
    }

    /// The run that this id would name, if it has the shape of one minted here.
    pub fn to_run_id(&self) -> Option<RunId> {
        let (key, salt) = parse_parts(self.local.strip_prefix("run_")?)?;
        Some(RunId { tenant: self.tenant.as_str().into(), key, salt })
    }

    fn malformed() -> ApiError {
        ApiError::invalid("an id reads `<tenant>/<id>`, and in a URL its slash is written `~2F`")
    }
}

impl fmt::Display for BoundId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.tenant, self.local)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_id_reads_back_from_json_and_from_both_url_forms() {
        let id = RunId { tenant: "acme".into(), key: i64::MAX, salt: EventId::salt_from(u64::MAX) };
        let forms = [
            BoundId::parse(&id.to_string()),
            BoundId::parse_segment(&id.url_form()),
            BoundId::parse_segment(&id.url_form().replace('~', "%")),
        ];
        for form in forms {
            assert_eq!(form.unwrap().to_run_id(), Some(id.clone()));
        }
    }

    #[test]
    fn an_interrupt_id_names_its_run_and_its_event() {
        let run = RunId { tenant: "acme-eu".into(), key: 33, salt: 1 };
        let text = run.interrupt_id(4);
        assert_eq!(text, "acme-eu/int_0000000000011000000000001-4");
        assert_eq!(InterruptId::parse(&text), Some(InterruptId { run: run.clone(), sequence: 4 }));
        for bad in [&run.to_string(), "acme/int_1-4", &text.replace("-4", "-"), ""] {
            assert_eq!(InterruptId::parse(bad), None, "{bad}");
        }
    }

    #[test]
    fn a_segment_is_decoded_once_and_then_checked() {
        for bad in
            ["r-0123456789abcdef", "acme~2Fshort", "acme%252Fr-0123456789abcdef", "a~2", "a~é1"]
        {
            assert!(BoundId::parse_segment(bad).is_err(), "{bad}");
        }
        let foreign = BoundId::parse_segment("anon~3Ax~2Fr-0123456789abcdef").unwrap();
        assert_eq!((foreign.tenant.as_str(), foreign.to_run_id()), ("anon:x", None));
    }

    #[test]
    fn event_ids_sort_by_position_whatever_their_salt() {
        let id = |position, salt| EventId { position: Position(position), salt };
        assert!(id(31, EventId::salt_from(u64::MAX)).to_string() < id(32, 0).to_string());
        assert_eq!(EventId::parse(&id(1 << 53, 77).to_string()), Some(id(1 << 53, 77)));
        assert_eq!(EventId::parse("evt_zzzzzzzzzzzzzzzzzzzzzzzzz"), None);
    }
}
