//! The result of a check. All text is made safe to show on its way in.

use std::time::Duration;

use serde_json::Value;

use crate::finding::{Evidence, Finding, Outcome};

/// The longest request, reply or detail that a report shows.
const MAX_SHOWN_CHARS: usize = 2000;

pub struct Report {
    pub(crate) target: String,
    pub(crate) rows: Vec<Row>,
}

impl Report {
    pub(crate) fn new(target: &str, rows: Vec<Row>, secrets: &[String]) -> Self {
        Self { target: sanitize(target, secrets), rows }
    }

    pub fn has_failure(&self) -> bool {
        self.count(Outcome::Fail) > 0
    }

    pub(crate) fn count(&self, outcome: Outcome) -> usize {
        self.rows.iter().filter(|row| row.finding.outcome == outcome).count()
    }
}

pub struct Row {
    pub id: &'static str,
    pub finding: Finding,
    pub took: Duration,
}

impl Row {
    pub fn new(id: &'static str, mut finding: Finding, took: Duration, secrets: &[String]) -> Self {
        finding.detail = sanitize(&finding.detail, secrets).replace('\n', "\\n");
        for Evidence { request, reply } in &mut finding.evidence {
            (*request, *reply) = (sanitize(request, secrets), sanitize(reply, secrets));
        }
        Self { id, finding, took }
    }
}

/// Masks secrets, escapes what would drive a terminal or break XML, and truncates. Masking comes
/// first, so that truncation cannot leave half of a secret.
fn sanitize(text: &str, secrets: &[String]) -> String {
    let mut spellings: Vec<_> = secrets.iter().flat_map(|secret| spellings(secret)).collect();
    spellings.retain(|spelling| !spelling.is_empty());
    spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
    let text = spellings.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"));

    let (mut shown, mut chars) = (String::new(), text.chars());
    for c in chars.by_ref().take(MAX_SHOWN_CHARS) {
        match c {
            '\n' | '"' | '\'' | '\\' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    shown.extend(chars.next().map(|_| '…'));
    shown
}

/// A secret as it is, and as JSON and URLs write it.
fn spellings(secret: &str) -> [String; 4] {
    let quoted = Value::from(secret).to_string();
    let in_json = quoted[1..quoted.len() - 1].to_owned();
    let in_url = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    [secret.to_owned(), in_json.replace('/', "\\/"), in_json, in_url]
}
