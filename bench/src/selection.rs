//! The cases that a name on the command line stands for.

use std::str::FromStr;

use clap::ValueEnum;

use crate::case::{Case, SUFFIXES, Side};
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
        cases(text, Side::Sqlite).map(Self)
    }
}

fn cases(text: &str, side: Side) -> Result<Vec<Case>, String> {
    let suffixed = SUFFIXES.iter().find_map(|(side, end)| Some((text.strip_suffix(end)?, *side)));
    let (name, side) = suffixed.unwrap_or((text, side));
    if let Some((_, members)) = GROUPS.iter().find(|(group, _)| *group == name) {
        let each = members.split(' ').map(|member| cases(member, side));
        return Ok(each.collect::<Result<Vec<_>, _>>()?.concat());
    }
    let unknown = |_| format!("there is no workload {name}; bench/README.md lists them");
    let workload = Workload::from_str(name, true).map_err(unknown)?;
    let needs_cluster = side == Side::Sqlite && workload.nodes().is_some();
    Ok(vec![Case { workload, side: if needs_cluster { Side::Postgres } else { side } }])
}
