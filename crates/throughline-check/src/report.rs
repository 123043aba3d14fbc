//! The result of a check: as a table, as JSON and as JUnit XML. All text is made safe to show on its
//! way in.

use std::time::Duration;

use serde_json::{Map, Value, json};
use strum::IntoEnumIterator;

use crate::finding::{Evidence, Finding, Outcome};

/// The longest request, reply or detail that a report shows.
const MAX_SHOWN_CHARS: usize = 2000;

pub struct Report {
    target: String,
    rows: Vec<Row>,
}

impl Report {
    pub(crate) fn new(target: &str, rows: Vec<Row>, secrets: &[String]) -> Self {
        Self { target: sanitize(target, secrets), rows }
    }

    pub fn has_failure(&self) -> bool {
        self.count(Outcome::Fail) > 0
    }

    fn count(&self, outcome: Outcome) -> usize {
        self.rows.iter().filter(|row| row.finding.outcome == outcome).count()
    }

    /// A line for each row, then the requests and replies behind each failure, then the counts.
    pub fn to_table(&self) -> String {
        let width = self.rows.iter().map(|row| row.id.len()).max().unwrap_or_default();
        let mut lines = Vec::new();
        for Row { id, finding, .. } in &self.rows {
            lines.push(format!("{:15}  {id:width$}  {}", finding.outcome, finding.detail));
        }
        for Row { id, finding, .. } in &self.rows {
            if finding.outcome == Outcome::Fail {
                lines.push(format!("\n{id}: {}\n{}", finding.detail, transcript(finding)));
            }
        }
        let counts = Outcome::iter().filter(|outcome| self.count(*outcome) > 0);
        let counts = counts.map(|outcome| format!("{} {outcome}", self.count(outcome)));
        lines.push(format!("\n{}: {}", self.target, Vec::from_iter(counts).join(", ")));
        lines.join("\n")
    }

    pub fn to_json(&self) -> String {
        let count = |outcome: Outcome| (outcome.to_string(), self.count(outcome).into());
        let counts = Map::from_iter(Outcome::iter().map(count));
        let rows: Value = self.rows.iter().map(row_as_json).collect();
        format!("{:#}", json!({"target": self.target, "counts": counts, "rows": rows}))
    }

    pub fn to_junit(&self) -> String {
        let (tests, failures) = (self.rows.len(), self.count(Outcome::Fail));
        let skipped = self.count(Outcome::Blocked) + self.count(Outcome::Inapplicable);
        let (name, cases) = (xml(&self.target), String::from_iter(self.rows.iter().map(test_case)));
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="{name}" tests="{tests}" failures="{failures}" errors="0" skipped="{skipped}">
{cases}  </testsuite>
</testsuites>"#
        )
    }
}

pub struct Row {
    id: &'static str,
    finding: Finding,
    took: Duration,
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

fn row_as_json(Row { id, finding, took }: &Row) -> Value {
    let evidence = finding.evidence.iter();
    let evidence = evidence.map(|shown| json!({"request": shown.request, "reply": shown.reply}));
    json!({
        "id": id,
        "outcome": finding.outcome.to_string(),
    "detail": finding.detail,
        "ms": took.as_millis(),
        "evidence": Value::from_iter(evidence),
    })
}

fn test_case(Row { id, finding, took }: &Row) -> String {
    let message = xml(&format!("{}: {}", finding.outcome, finding.detail));
    let content = match finding.outcome {
        Outcome::Fail => {
            format!(r#"<failure message="{message}">{}</failure>"#, xml(&transcript(finding)))
        }
        Outcome::Blocked | Outcome::Inapplicable => format!(r#"<skipped message="{message}"/>"#),
        Outcome::Pass | Outcome::PartialWitness | Outcome::Observed => {
            format!("<system-out>{message}</system-out>")
        }
    };
    let time = took.as_secs_f64();
    format!(r#"    <testcase classname="check" name="{id}" time="{time:.3}">{content}</testcase>"#)
        + "\n"
}

fn transcript(finding: &Finding) -> String {
    let mut lines = Vec::new();
    for Evidence { request, reply } in &finding.evidence {
        for (mark, text) in [('>', request), ('<', reply)] {
            lines.extend(text.lines().map(|line| format!("  {mark} {line}").trim_end().to_owned()));
        }
    }
    lines.join("\n")
}

fn xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
