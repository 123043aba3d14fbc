//! Finds the triggers and the waits whose `payload=<json>` form the workflow unpacks itself. The host
//! otherwise replaces such a form by the JSON in it.
//!
//! The field is text, so an expression that reads a member of it is reading something else.

use throughline_expr::Read;

use crate::config::Reads;
use crate::plan::NodeIndex;

const FIELD: &str = "payload";

/// The steps of which some expression reads `payload.payload`.
pub fn waits_for_forms(reads: &Reads) -> Vec<NodeIndex> {
    let field = [FIELD, FIELD].map(str::to_owned);
    let waits = reads.steps.iter().filter(|(_, paths)| paths.contains(&field[..]));
    waits.map(|(index, _)| *index).collect()
}

pub fn reads_field(read: &Read) -> bool {
    read.root == "trigger" && read.path == ["body", FIELD]
}

/// Whether a trigger's expression, which has these reads, hands the body on to be unpacked by the
/// run. `input` is the input that it gives, unless it gives them all.
pub fn hands_on_form(own: &[Read], input: Option<&str>, reads: &Reads) -> bool {
    let field = Vec::from_iter(input.into_iter().chain([FIELD]).map(str::to_owned));
    own.iter().any(|read| read.root == "trigger" && read.path == ["body"])
        && reads.inputs.contains(&field)
}
