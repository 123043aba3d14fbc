//! The three formats of an entity's card, and content negotiation among them.

use axum::http::HeaderMap;
use axum::http::header::ACCEPT;
use throughline_json::{Value, to_text, to_value};
use throughline_protocol::api::eep_discovery::{EntityCard, EntityEndpoints};

use super::toon;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Json,
    Markdown,
    Toon,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Json, Self::Markdown, Self::Toon];

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Markdown => "text/markdown; charset=utf-8",
            Self::Toon => "text/toon; charset=utf-8",
        }
    }

    pub fn media_type(self) -> &'static str {
        self.content_type().trim_end_matches("; charset=utf-8")
    }

    /// The format with the highest weight in `Accept`. A tie goes to the more specific media range,
    /// and then to the first of [`Format::ALL`].
    pub fn negotiate(headers: &HeaderMap) -> Option<Self> {
        let lists = headers.get_all(ACCEPT).iter().filter_map(|list| list.to_str().ok());
        let ranges: Vec<_> =
            lists.flat_map(|list| list.split(',')).filter_map(parse_range).collect();
        if ranges.is_empty() {
            return Some(Self::Json);
        }
        let rated = Self::ALL.into_iter().filter_map(|format| {
            let matches = ranges
                .iter()
                .filter_map(|(name, weight)| Some((format.specificity(name)?, *weight)));
            // The most specific range decides, so `*/*, text/toon;q=0` rules TOON out.
            let (specificity, weight) = matches.max()?;
            (weight > 0).then_some(((weight, specificity), format))
        });
        rated.rev().max_by_key(|(rating, _)| *rating).map(|(_, format)| format)
    }

    fn specificity(self, range: &str) -> Option<u8> {
        match range.strip_suffix('*') {
            Some("*/") => Some(0),
            Some(kind) => self.media_type().starts_with(kind).then_some(1),
            None => (range == self.media_type()).then_some(2),
        }
    }

    pub fn render(self, card: &EntityCard) -> String {
        match self {
            Self::Json => to_text(card),
            Self::Markdown => markdown(card),
            Self::Toon => toon::encode(&to_value(card)),
        }
    }
}

/// Parses one item of `Accept` into its media range and its weight in thousandths.
fn parse_range(text: &str) -> Option<(String, u16)> {
    let text = text.to_ascii_lowercase();
    let mut parts = text.split(';').map(str::trim);
    let name = parts.next().filter(|name| name.contains('/'))?;
    let weight: f32 = parts.find_map(|part| part.strip_prefix("q=")).unwrap_or("1").parse().ok()?;
    (0.0..=1.0).contains(&weight).then(|| (name.to_owned(), (weight * 1000.0).round() as u16))
}

/// Users' text cannot become markup: the profile is in a code block with its backticks escaped, and
/// no other value can hold a backtick.
fn markdown(card: &EntityCard) -> String {
    let item = |label: &str, value: &str| format!("- {label}: `{value}`\n");
    let (eep, EntityEndpoints { subscribe, stream, history, pulse }) =
        (&card.eep, &card.capabilities);

    let mut page = format!("# `{}`\n\n", card.name);
    page += &item("DID", &card.did);
    page += &item("DID document", &eep.identity.verification_endpoint);
    page += &item("EEP version", eep.version);
    page.extend(eep.gates_url.as_ref().map(|url| item("Gates", url)));
    let profile = format!("{:#}", Value::from(card.profile.clone())).replace('`', "\\u0060");
    page += &format!("\n## Profile\n\n```json\n{profile}\n```\n\n## Capabilities\n\n");
    let endpoints =
        [("subscribe", subscribe), ("stream", stream), ("history", history), ("pulse", pulse)];
    page.extend(endpoints.map(|(name, url)| item(name, url)));
    page += "\n## Event types\n\n";
    page.extend(eep.supported_event_types.iter().map(|pattern| format!("- `{pattern}`\n")));
    page
}
