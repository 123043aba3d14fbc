//! How the medians of one case compare with those of another in the same run.

use crate::case::Backend;
use crate::report::{Figure, HOST_CPU, P50, P99, PEAK, RATE, Results, Row};

/// A case and one of its figures.
type Term = (&'static str, Figure);

const RATIOS: [(&str, Term, Term); 16] = [
    ("Rate of `w2`, to Restate's", ("w2", RATE), ("w2@restate", RATE)),
    ("p99 of `w2`, to Restate's p50", ("w2", P99), ("w2@restate", P50)),
    ("Peak memory in `w2`, to Restate's", ("w2", PEAK), ("w2@restate", PEAK)),
    ("Rate of `w2` on PostgreSQL, to Restate's", ("w2@postgres", RATE), ("w2@restate", RATE)),
    ("Rate of `w1`, to Restate's", ("w1", RATE), ("w1@restate", RATE)),
    ("Rate of `w1-protocol`, to Restate's `w1`", ("w1-protocol", RATE), ("w1@restate", RATE)),
    ("p50 of `w3`, to Restate's", ("w3", P50), ("w3@restate", P50)),
    ("Rate of `w4`, to posting straight to the sink", ("w4", RATE), ("direct", RATE)),
    ("Rate of `w4` over 5,000 entities, to one", ("w4-entities", RATE), ("w4", RATE)),
    ("Rate of `w2` over 20 tenants, to one", ("w2-tenants", RATE), ("w2", RATE)),
    ("Rate with ten times the stored runs", ("stored", RATE), ("stored-tenth", RATE)),
    ("Time of an event among 100,000 waits, to 100", ("event-many", P50), ("event-few", P50)),
    ("The same on PostgreSQL", ("event-many@postgres", P50), ("event-few@postgres", P50)),
    ("Time of a loop with ten times the items", ("loop10k", P50), ("loop1k", P50)),
    (
        "Processor time of ten times the delayed passes",
        ("repeat1k", HOST_CPU),
        ("repeat100", HOST_CPU),
    ),
    (
        "Time to list the approvals of large runs, to small",
        ("approvals-large", P50),
        ("approvals-small", P50),
    ),
];

/// A Markdown table of the ratios whose cases were both measured, if there are any.
pub fn table(results: &Results) -> String {
    let median = |(case, figure): Term| Some(results.spread(case, figure)?.median);
    let row = |(title, over, under): (&str, Term, Term)| {
        Some(format!("| {title} | {:.3} |\n", median(over)? / median(under)?))
    };
    match RATIOS.into_iter().filter_map(row).collect::<String>() {
        rows if rows.is_empty() => rows,
        rows => format!("\n| Ratio of medians | |\n|---|---:|\n{rows}"),
    }
}

/// A Markdown table of the payload jobs that were measured both on SQLite and on Restate.
pub fn payloads(results: &Results) -> String {
    let row = |row: &Row| {
        let list = row.case.workload.list().filter(|_| row.case.backend == Backend::Sqlite)?;
        let name = row.case.workload;
        let median =
            |backend, figure| Some(results.spread(&format!("{name}{backend}"), figure)?.median);
        let (ours, theirs) = (median("", RATE)?, median("@restate", RATE)?);
        let target = if list.bytes <= 20_000 { 8 } else { 5 };
        let on_postgres = median("@postgres", RATE).map(|rate| format!("{:.1}", rate / theirs));
        Some(format!(
            "| {name} | {ours:.0} | {theirs:.0} | {:.1} | {target} | {} | {:.0} | {:.0} |\n",
            ours / theirs,
            on_postgres.unwrap_or_default(),
            median("", PEAK)?,
            median("@restate", PEAK)?,
        ))
    };
    match results.rows.iter().filter_map(row).collect::<String>() {
        rows if rows.is_empty() => rows,
        rows => format!(
            "\n| List | Runs/s | Restate's | Ratio | Target | Ratio on PostgreSQL \
             | Peak MiB (target: under 100) | Restate's |\n|---|{}\n{rows}",
            "---:|".repeat(7)
        ),
    }
}
