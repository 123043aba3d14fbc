//! The headers that a subscriber has the host send with each request. Their values are secrets, so
//! no error here quotes one.

use http::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use throughline_engine::mask::{Mask, Origin};
use throughline_json::{self as json, Value};
use throughline_platform::{Sealed, Vault, World};
use throughline_store::StoreError;

const MAX_HEADERS: usize = 20;
const MAX_NAME_BYTES: usize = 128;
/// Common servers refuse a request whose head passes 8 KiB, and the host's own headers need room.
const MAX_BYTES: usize = 6 << 10;

/// These frame a request, describe its body, or concern only a connection or a proxy.
const RESERVED: [&str; 15] = [
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// The host sets these itself.
const OWN: [&str; 5] =
    ["traceparent", "tracestate", "webhook-id", "webhook-signature", "webhook-timestamp"];
/// The protocols' families of headers. With a `ce-` header, a receiver would misread the body.
const RESERVED_STARTS: [&str; 4] = ["ce-", "eep-", "openwop-", "svix-"];

/// Names and values that have passed their checks. There is at least one.
#[derive(Clone)]
pub struct CustomHeaders(Vec<(String, String)>);

impl CustomHeaders {
    /// Reads an object of names and values. An empty one gives `None`.
    pub fn parse(value: &Value) -> Result<Option<Self>, String> {
        let members = value.as_object().ok_or("expected an object of names and values")?;
        if members.len() > MAX_HEADERS {
            return Err(format!("there may be at most {MAX_HEADERS}"));
        }
        let mut headers: Vec<(String, String)> = Vec::new();
        for (name, value) in members.iter() {
            let name = name.as_str();
            check_name(name)?;
            if headers.iter().any(|(earlier, _)| earlier.eq_ignore_ascii_case(name)) {
                return Err(format!("`{name}` is given twice"));
            }
            let is_printable = |text: &&str| text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
            let text = value.as_str().filter(is_printable);
            let text =
                text.ok_or_else(|| format!("the value of `{name}` must be printable ASCII"))?;
            headers.push((name.to_owned(), text.trim().to_owned()));
        }
        if headers.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>() > MAX_BYTES {
            return Err(format!("names and values may have at most {MAX_BYTES} bytes in all"));
        }
        Ok((!headers.is_empty()).then_some(Self(headers)))
    }

    pub fn seal(&self, world: &World) -> SealedHeaders {
        let (names, values): (_, Vec<_>) = self.0.iter().cloned().unzip();
        SealedHeaders { names, values: Sealed::new(world, &json::to_text(&values)) }
    }
}

fn check_name(name: &str) -> Result<(), String> {
    // A bad name is not quoted, since it may be a whole line with its value.
    let parsed = HeaderName::try_from(name).ok().filter(|_| name.len() <= MAX_NAME_BYTES);
    let parsed = parsed.ok_or_else(|| {
        format!("a name has 1 to {MAX_NAME_BYTES} letters, digits or signs such as `-` and `_`")
    })?;
    let lower = parsed.as_str();
    if RESERVED.contains(&lower)
        || OWN.contains(&lower)
        || RESERVED_STARTS.iter().any(|start| lower.starts_with(start))
    {
        return Err(format!("`{name}` is reserved for the host"));
    }
    Ok(())
}

/// An endpoint's answer without the values of `headers`, which it may quote in any encoding. If the
/// answer was cut off, an end that could begin a value is left out.
pub(super) fn masked(headers: &HeaderMap, answer: &str, is_whole: bool) -> String {
    /// A shorter word of a value, such as `Bearer`, is no secret.
    const SHORTEST_WORD: usize = 8;
    let mut mask = Mask::default();
    for value in headers.values().filter_map(|value| value.to_str().ok()) {
        let words = value.split([' ', ';', ',']).filter(|word| word.len() >= SHORTEST_WORD);
        words.chain([value]).for_each(|secret| _ = mask.add(secret, Origin::Fetched));
    }
    let mut stream = mask.stream();
    let start = stream.push(answer);
    if is_whole { start + &stream.finish() } else { start }
}

/// This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SealedHeaders {
    pub names: Vec<String>,
    /// A JSON array, in the order of the names.
    values: Sealed,
}

impl SealedHeaders {
    pub(super) fn open(&self, vault: &Vault) -> Result<HeaderMap, StoreError> {
        let damaged = || StoreError::Damaged("a subscription's headers cannot be read".to_owned());
        let values: Vec<String> =
            json::from_str(&self.values.open(vault)?).map_err(|_| damaged())?;
        let header = |(name, value): (&String, String)| {
            let mut value = HeaderValue::try_from(value).ok()?;
            value.set_sensitive(true);
            Some((HeaderName::try_from(name).ok()?, value))
        };
        self.names.iter().zip(values).map(header).collect::<Option<_>>().ok_or_else(damaged)
    }
}
