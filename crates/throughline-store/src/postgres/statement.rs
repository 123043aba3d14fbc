//! Plain SQL statements that change data, for writes that are too rare to deserve a routine.
//!
//! A write's statements travel inside a batch, and the server runs them there. So they get the
//! tenant's lock, the idempotency record, fencing and notifications from the same code as every
//! other write, and a node that freezes between two of them holds no lock.

use serde::Serialize;
use throughline_protocol::Timestamp;

use super::database::Arg;
use crate::{Conflict, NodeId, TenantKey};

/// Whose change is being written, when, and by which node.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub tenant: TenantKey,
    pub time: Timestamp,
    pub node: NodeId,
}

/// What the routine `execute_statement` takes.
#[derive(Serialize)]
pub(super) struct Statement {
    sql: String,
    args: Vec<Option<String>>,
    is_precondition: bool,
    #[serde(skip)]
    pub conflict: Option<Conflict>,
}

impl Statement {
    /// `sql` names its parameters `$1`, `$2` and so on, as a read does, and its tables without
    /// their schema. It has no other `$`.
    pub fn new(sql: &str, args: &[Arg]) -> Self {
        // PL/pgSQL can bind only a fixed number of parameters, so all go as one JSON array, `$1`.
        // NUL stands in for that until the statement's own `$1` has been replaced.
        let mut bound = sql.to_owned();
        for (index, arg) in args.iter().enumerate().rev() {
            let (_, sql_type) = arg.typed();
            let element = format!("(\0->>{index})::{sql_type}");
            bound = bound.replace(&format!("${}", index + 1), &element);
        }
        let args = args.iter().map(Arg::to_text).collect();
        Self { sql: bound.replace('\0', "$1"), args, is_precondition: false, conflict: None }
    }

    /// Ends the write with `conflict` if this statement finds or changes no row. Nothing is rolled
    /// back then, so no earlier statement of the write may have changed anything.
    pub fn or_conflict(self, conflict: Conflict) -> Self {
        Self { is_precondition: true, conflict: Some(conflict), ..self }
    }
}
