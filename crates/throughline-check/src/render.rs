//! A report as a table, as JSON and as JUnit XML.

use serde_json::{Map, Value, json};

use crate::finding::{Evidence, Finding, Outcome};
use crate::report::{Report, Row};

impl Report {
    /// A line for each row, then the requests and replies behind each failure, then the counts.
    pub fn to_table(&self) -> String {
        let width = self.rows.iter().map(|row| row.id.len()).max().unwrap_or_default();
        let mut lines = Vec::new();
        for Row { id, finding, .. } in &self.rows {
            lines.push(format!("{:15}  {id:width$}  {}", finding.outcome.name(), finding.detail));
        }
        for Row { id, finding, .. } in &self.rows {
            if finding.outcome == Outcome::Fail {
                lines.push(format!("\n{id}: {}\n{}", finding.detail, transcript(finding)));
            }
        }
        let counts = Outcome::ALL.into_iter().filter(|outcome| self.count(*outcome) > 0);
        let counts = counts.map(|outcome| format!("{} {}", self.count(outcome), outcome.name()));
        lines.push(format!("\n{}: {}", self.target, Vec::from_iter(counts).join(", ")));
        lines.join("\n")
    }

    pub fn to_json(&self) -> String {
        let counts: Map<_, _> = Outcome::ALL
            .into_iter()
            .map(|outcome| (outcome.name().to_owned(), self.count(outcome).into()))
            .collect();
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

fn row_as_json(Row { id, finding, took }: &Row) -> Value {
    let evidence = finding.evidence.iter();
    let evidence = evidence.map(|shown| json!({"request": shown.request, "reply": shown.reply}));
    json!({
        "id": id,
        "outcome": finding.outcome.name(),
        "detail": finding.detail,
        "ms": took.as_millis(),
        "evidence": Value::from_iter(evidence),
    })
}

fn test_case(Row { id, finding, took }: &Row) -> String {
    let message = xml(&format!("{}: {}", finding.outcome.name(), finding.detail));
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
