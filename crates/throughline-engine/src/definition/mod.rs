//! Turns a workflow file into a checked [`Plan`].
//!
//! The file is read into a tree whose every value knows where it was written. `short` rewrites the
//! short form as an OpenWOP definition, as `packs::chain` does a pack, and values keep their locations
//! through that. So `check`, which knows only the OpenWOP form, reports in the terms of the file as written.

mod check;
mod revision_flags;
mod short;
mod step_types;

use throughline_expr::FilePatterns;
use throughline_json::{MAX_DEPTH, Value};

pub use self::short::schema::editor_schema;
use crate::packs::chain;
pub use crate::packs::chain::ChainChoice;
use crate::plan::Plan;
use crate::steps::script::{self, CompileScript};
use crate::syntax::reference::Reference;
use crate::syntax::{Form, Location, Report, Tree, id_like, refuse_ambiguous, source, unsupported};
pub use crate::syntax::{MAX_PROBLEMS, MAX_SOURCE_BYTES, Problem, Severity, reference};

/// A workflow that passed every check.
#[derive(Debug)]
pub struct Workflow {
    /// The OpenWOP definition: the file itself, or what its short form stands for.
    pub definition: Value,
    pub plan: Plan,
    pub warnings: Vec<Problem>,
    /// In the order of the file.
    pub references: Vec<Reference>,
}

/// Loads a file in JSON or YAML, in either form. `id` is the id that it is being registered
/// under: a short form may then leave its own out, and one that differs is a problem.
/// The error lists every problem, warnings too, in the order of the file.
///
/// The engine holds no JavaScript, so this takes scripts on trust. A host uses [`load_compiling`].
pub fn load(source: &[u8], id: Option<&str>) -> Result<Workflow, Vec<Problem>> {
    load_compiling(source, id, &ChainChoice::default(), |_, _| Ok(()))
}

/// [`load`], with a problem for each script that does not compile. `choice` is for a chain pack.
pub fn load_compiling(
    source: &[u8],
    id: Option<&str>,
    choice: &ChainChoice,
    compile: CompileScript,
) -> Result<Workflow, Vec<Problem>> {
    load_as(source, id, id, choice, compile)
}

/// [`load_compiling`] for a file on disk. A short form with no id takes one from `stem`, its file's name.
pub fn load_named(
    source: &[u8],
    stem: &str,
    choice: &ChainChoice,
    compile: CompileScript,
) -> Result<Workflow, Vec<Problem>> {
    load_as(source, Some(&id_like(stem)), None, choice, compile)
}

fn load_as(
    source: &[u8],
    default_id: Option<&str>,
    registered_id: Option<&str>,
    choice: &ChainChoice,
    compile: CompileScript,
) -> Result<Workflow, Vec<Problem>> {
    let (report, _patterns) = (Report::default(), FilePatterns::begin());
    let loaded = source::read(source, &report).and_then(|file| {
        refuse_ambiguous(&file, &report, |file, second_report| {
            if let Some((definition, form)) = expand(file, default_id, choice, second_report) {
                check::plan(&definition, form, registered_id, second_report);
            }
        });
        let (definition, form) = expand(file, default_id, choice, &report)?;
        script::check_scripts(&definition, compile, &report);
        let mut plan = check::plan(&definition, form, registered_id, &report)?;
        let mut definition = definition.to_value();
        revision_flags::add(&mut definition, &mut plan);
        Some((definition, plan))
    });
    let references = report.references();
    let ((definition, plan), warnings) = report.conclude(loaded)?;
    Ok(Workflow { definition, plan, warnings, references })
}

/// A file in JSON or YAML as the loader reads it, before any check of what it holds.
pub fn json_of(source: &[u8]) -> Result<Value, Vec<Problem>> {
    let report = Report::default();
    let file = source::read(source, &report).map(|file| file.to_value());
    report.conclude(file).map(|(file, _)| file)
}

/// Rebuilds the plan of a definition that [`load`] produced earlier, from its stored JSON.
/// That can be longer than [`MAX_SOURCE_BYTES`], since it spells out what the file abbreviated.
///
/// Every check runs again, and the runs of a revision that failed one could never go on. So a new
/// or stricter check of the OpenWOP form must be skipped when `Report::is_stored_revision`.
pub fn plan_of_stored(definition: &str) -> Result<Plan, Vec<Problem>> {
    let report = Report::for_stored_revision();
    let plan = source::parse(definition, &report)
        .and_then(|definition| check::plan(&definition, Form::OpenWop, None, &report));
    report.conclude(plan).map(|(plan, _)| plan)
}

/// The definition that a file stands for, and the form whose rules it is held to.
fn expand(
    file: Tree,
    default_id: Option<&str>,
    choice: &ChainChoice,
    report: &Report,
) -> Option<(Tree, Form)> {
    let has = |key| file.get(key).is_some();
    let (definition, form) = if !has("steps") && (has("chains") || has("dag")) {
        (chain::expand(&file, default_id, choice, report)?, Form::OpenWop)
    } else {
        chain::refuse_choice(choice, report);
        if has("steps") || !(has("nodes") || has("edges")) {
            (short::expand(&file, default_id, report)?, Form::Short)
        } else if has("engines") {
            report.refuse_unsupported(&Location::start(), unsupported::NODE_PACKS);
            return None;
        } else {
            return Some((file, Form::OpenWop));
        }
    };
    // Rewriting puts values deeper than the file had them.
    if let Some(deepest) = definition.nested_past(MAX_DEPTH) {
        source::too_deep(&deepest.location, report);
    }
    Some((definition, form))
}
