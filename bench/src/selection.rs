//! The cases that a name on the command line stands for.

use std::str::FromStr;

use clap::ValueEnum;

use crate::case::{Backend, Case, SUFFIXES};
use crate::workloads::Workload;

/// A member that names no side takes the group's.
const GROUPS: [(&str, &str); 4] = [
    ("basic", "idle w1 w1-protocol w2 w3 w4 direct"),
    (
        "compared",
        "w2 w2@restate w2@postgres w1 w1@restate w1-protocol w3 w3@restate w4 direct \
         payloads payloads@restate payloads@postgres",
    ),
    (
        "payloads",
        "records-20k records-200k strings-20k strings-200k deep-20k deep-200k \
         numbers-20k numbers-200k",
    ),
    (
        "heavy",
        "waking queued triggered takeover hanging-large hanging-many runaway runaway-cancel \
         repeat100 repeat1k posts posts-collect polls polls-collect slow-origin \
         approvals-small approvals-large short-sleep",
    ),
];

#[derive(Clone)]
pub struct Selection(pub Vec<Case>);

impl FromStr for Selection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        cases(text, Backend::Sqlite).map(Self)
    }
}

fn cases(text: &str, backend: Backend) -> Result<Vec<Case>, String> {
    let suffixed =
        SUFFIXES.iter().find_map(|(backend, end)| Some((text.strip_suffix(end)?, *backend)));
    let (name, backend) = suffixed.unwrap_or((text, backend));
    if let Some((_, members)) = GROUPS.iter().find(|(group, _)| *group == name) {
        let each = members.split(' ').map(|member| cases(member, backend));
        return Ok(each.collect::<Result<Vec<_>, _>>()?.concat());
    }
    let unknown = |_| format!("there is no workload {name}; bench/README.md lists them");
    let workload = Workload::from_str(name, true).map_err(unknown)?;
    let needs_cluster = backend == Backend::Sqlite && workload.nodes().is_some();
    Ok(vec![Case { workload, backend: if needs_cluster { Backend::Postgres } else { backend } }])
}
