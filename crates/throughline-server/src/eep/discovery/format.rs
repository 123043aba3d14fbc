//! The three forms of an entity's document, and the choice among them.

use axum::http::HeaderMap;
use axum::http::header::ACCEPT;
use throughline_json::Value;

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

    /// The form with the highest weight in `Accept`. Of equals, one that is named outright wins,
    /// and then the first of [`Format::ALL`].
    pub fn negotiate(headers: &HeaderMap) -> Option<Self> {
        let lists = headers.get_all(ACCEPT).iter().filter_map(|list| list.to_str().ok());
        let ranges: Vec<_> = lists.flat_map(|list| list.split(',')).filter_map(range).collect();
        if ranges.is_empty() {
            return Some(Self::Json);
        }
        let rated = Self::ALL.into_iter().filter_map(|format| {
            let matches =
                ranges.iter().filter_map(|(name, weight)| Some((format.closeness(name)?, *weight)));
            // The closest range decides, so `*/*, text/toon;q=0` rules TOON out.
            let (closeness, weight) = matches.max()?;
            (weight > 0).then_some(((weight, closeness), format))
        });
        rated.rev().max_by_key(|(rating, _)| *rating).map(|(_, format)| format)
    }

    fn closeness(self, range: &str) -> Option<u8> {
        match range.strip_suffix('*') {
            Some("*/") => Some(0),
            Some(kind) => self.media_type().starts_with(kind).then_some(1),
            None => (range == self.media_type()).then_some(2),
        }
    }

    pub fn render(self, document: &Value) -> String {
        match self {
            Self::Json => document.to_string(),
            Self::Markdown => markdown(document),
            Self::Toon => toon::encode(document),
        }
    }
}

/// A media range and its weight in thousandths, or nothing if it cannot be read.
fn range(text: &str) -> Option<(String, u16)> {
    let text = text.to_ascii_lowercase();
    let mut parts = text.split(';').map(str::trim);
    let name = parts.next().filter(|name| name.contains('/'))?;
    let weight: f32 = parts.find_map(|part| part.strip_prefix("q=")).unwrap_or("1").parse().ok()?;
    (0.0..=1.0).contains(&weight).then(|| (name.to_owned(), (weight * 1000.0).round() as u16))
}

/// The profile is a block of code with no backtick in it, so nothing that it says is markup. The
/// other values have grammars without one.
fn markdown(document: &Value) -> String {
    let code = |value: &Value| format!("`{}`", value.as_str().unwrap_or_default());
    let item = |label: &str, value: &Value| format!("- {label}: {}\n", code(value));
    let (eep, capabilities) = (&document["eep"], document["capabilities"].as_object());

    let mut page = format!("# {}\n\n", code(&document["name"]));
    page += &item("DID", &document["did"]);
    page += &item("DID document", &eep["identity"]["verification_endpoint"]);
    page += &item("EEP version", &eep["version"]);
    page.extend(eep.get("gates_url").map(|url| item("Gates", url)));
    let profile = format!("{:#}", document["profile"]).replace('`', "\\u0060");
    page += &format!("\n## Profile\n\n```json\n{profile}\n```\n\n## Capabilities\n\n");
    page.extend(capabilities.into_iter().flatten().map(|(name, url)| item(name, url)));
    page += "\n## Event types\n\n";
    let types = eep["supported_event_types"].as_array().into_iter().flatten();
    page.extend(types.map(|pattern| format!("- {}\n", code(pattern))));
    page
}
