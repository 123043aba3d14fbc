//! `throughline check`, against the real host and against one whose traffic a proxy corrupts.

mod command;
mod faults;
mod proxy;

use crate::support::*;

const KEY: &str = "THROUGHLINE_API_KEY";
const OTHER_KEY: &str = "OPENWOP_TEST_TENANT_B_API_KEY";

/// A host that gives up on a webhook within a check's time, and a key of another tenant.
struct Target {
    host: Host,
    other_key: String,
}

impl Target {
    fn start() -> Self {
        Self::with_flags(&["--test-mode", "--allow-egress=127.0.0.1", "--retry-schedule=10ms,10ms"])
    }

    fn with_flags(flags: &[&str]) -> Self {
        let host = Host::with_flags(flags);
        let created = host.command(&["keys", "create", "--tenant", "other"]);
        Self { other_key: created.succeeded().trim().to_owned(), host }
    }

    fn keys(&self) -> [(&str, &str); 2] {
        [(KEY, Host::ADMIN_KEY), (OTHER_KEY, &self.other_key)]
    }

    /// Checks `url`, which leads to this host, with both keys and an entity of its own.
    fn check(&self, url: &str, flags: &[&str]) -> Report {
        Report::of(url, &self.keys(), &[&["--entity", &fresh_key()], flags].concat())
    }
}

fn check(url: &str, keys: &[(&str, &str)], flags: &[&str]) -> Outcome {
    let workspace = Workspace::new();
    let mut command = workspace.command(&[&["check", url], flags].concat());
    Process::spawn(command.env_remove(OTHER_KEY).envs(keys.iter().copied())).finish()
}

struct Report(Value);

impl Report {
    fn of(url: &str, keys: &[(&str, &str)], flags: &[&str]) -> Self {
        Self::from_outcome(&check(url, keys, &[&["--format", "json"], flags].concat()), keys)
    }

    /// Also asserts that the exit code matches the rows, and that the output shows no key.
    fn from_outcome(outcome: &Outcome, keys: &[(&str, &str)]) -> Self {
        assert_eq!(outcome.stderr, "");
        for secret in keys.iter().map(|(_, key)| *key).chain(["whsec_"]) {
            assert!(!outcome.stdout.contains(secret), "{}", outcome.stdout);
        }
        let report = Self(throughline_json::from_str(&outcome.stdout).unwrap());
        let failures = report.ids("fail").len();
        assert_eq!(report.0["counts"]["fail"], failures);
        assert_eq!(outcome.code, Some((failures > 0).into()), "{outcome:#?}");
        report
    }

    fn rows(&self) -> &[Value] {
        items(&self.0["rows"])
    }

    fn ids(&self, outcome: &str) -> Vec<&str> {
        let rows = self.rows().iter().filter(|row| row["outcome"] == outcome);
        rows.map(|row| text(&row["id"])).collect()
    }

    /// Asserts a row's outcome and part of its detail, and returns the row.
    #[track_caller]
    fn has(&self, id: &str, outcome: &str, detail: &str) -> &Value {
        let Some(row) = self.rows().iter().find(|row| row["id"] == id) else { panic!("no {id}") };
        assert!(row["outcome"] == outcome && text(&row["detail"]).contains(detail), "{row:#}");
        row
    }

    #[track_caller]
    fn has_only(&self, outcomes: &[&str]) {
        for row in self.rows() {
            assert!(outcomes.contains(&text(&row["outcome"])), "{row:#}");
        }
    }
}
