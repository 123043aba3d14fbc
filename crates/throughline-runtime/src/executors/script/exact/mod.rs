//! Numbers that a float cannot hold, such as 64-bit ids.
//!
//! A script that meets none runs as it was written. For any other, such numbers become objects, and
//! the code's operators are rewritten as calls that know them. A script has no effects, so one that
//! meets its first such number halfway can start again.

mod detect;
mod rewrite;

use rquickjs::{Ctx, Function, Object};
use throughline_engine::steps::script::Program;

pub(super) use self::detect::printed_floats;
pub(super) use self::rewrite::rewrite;

/// The global through which rewritten code reaches its operators.
const OPERATORS: &str = "__operators";

/// Whether the script needs exact numbers from its start.
pub(super) fn is_needed(job: &Program) -> bool {
    job.code.contains("approximate") || detect::in_code(&job.code) || detect::in_json(&job.values)
}

/// For a script that runs on floats. `restart` is called where one of its texts would be rounded.
pub(super) fn watch<'js>(
    ctx: &Ctx<'js>,
    job: &Program,
    restart: Function<'js>,
) -> rquickjs::Result<()> {
    const JSON_PARSE: &str = "(wouldRound, restart, parse = JSON.parse) => {
        JSON.parse = (text, reviver) =>
            wouldRound(`${text}`.toWellFormed()) ? restart() : parse(text, reviver);
    }";
    let reads_long_text =
        ["Number", "parseInt", "parseFloat"].iter().any(|name| job.code.contains(name))
            && (detect::has_many_digits(&job.values) || detect::has_many_digits(&job.code));
    // Each is compiled only for a script that can need it.
    let watchers = [
        (job.code.contains("JSON") && job.code.contains("parse"), JSON_PARSE),
        (reads_long_text, include_str!("floats.js")),
    ];
    for (_, source) in watchers.into_iter().filter(|(is_needed, _)| *is_needed) {
        ctx.eval::<Function, _>(source)?.call::<_, ()>((would_round(ctx)?, restart.clone()))?;
    }
    Ok(())
}

/// What is known of each float beyond 2^53 once rewritten code has run.
pub(super) struct Verdicts<'js> {
    /// Whether it has all its digits.
    pub is_sound: Function<'js>,
    /// Whether it came of arithmetic that lost some.
    pub was_rounded: Function<'js>,
}

/// Prepares for rewritten code.
pub(super) fn install<'js>(ctx: &Ctx<'js>) -> rquickjs::Result<Verdicts<'js>> {
    let (load, would_round) = (|source: &str| ctx.eval::<Function, _>(source), would_round(ctx)?);
    let decimal: Object = load(include_str!("decimal.js"))?.call(())?;
    let numbers: Object = load(include_str!("numbers.js"))?.call((decimal, would_round.clone()))?;
    load(include_str!("builtins.js"))?.call::<_, ()>((numbers.clone(), would_round))?;
    ctx.globals().set(OPERATORS, numbers.get::<_, Object>("operators")?)?;
    Ok(Verdicts { is_sound: numbers.get("isSound")?, was_rounded: numbers.get("wasRounded")? })
}

fn would_round<'js>(ctx: &Ctx<'js>) -> rquickjs::Result<Function<'js>> {
    Function::new(ctx.clone(), |text: String| detect::in_json(&text))
}
