//! Rewrites `for_each` and `repeat` as a node's settings.

use super::millis;
use crate::syntax::{Fields, Layout, Report, Shape, Tree};

pub fn for_each(step: &Fields, report: &Report) -> Option<Tree> {
    let Some(items) = step.get("for_each") else {
        let strays = ["concurrency", "continue_on_error"].iter().filter_map(|key| step.get(key));
        for stray in strays.filter(|stray| !stray.is_broken()) {
            let message = format!("{} goes with `for_each`", stray.subject());
            report.error(&stray.key_location(), message, "add `for_each`, or remove this key");
        }
        if let Some(stray) = step.get("collect").filter(|_| step.get("repeat").is_none()) {
            let message = "`collect` goes with `for_each` or `repeat`";
            report.error(&stray.key_location(), message, "add one of them, or remove this key");
        }
        return None;
    };
    Some(items.with_map([
        ("items", Some(items.clone())),
        ("concurrency", step.get("concurrency").cloned()),
        ("continueOnError", step.get("continue_on_error").cloned()),
        ("collect", step.get("collect").cloned()),
    ]))
}

pub fn repeat(step: &Fields, report: &Report) -> Option<Tree> {
    const REPEAT: Layout = Layout::closed("`repeat`", &["while", "max", "delay"]);
    let settings = step.get("repeat")?;
    let fields = match settings.shape {
        Shape::Map(_) => REPEAT.read(settings, report),
        _ => settings.mistyped("a map", "write `repeat: {while: …, max: 100}`", report),
    };
    let Some(fields) = fields else { return Some(settings.broken()) };
    Some(settings.with_map([
        ("while", fields.get("while").cloned()),
        ("max", fields.get("max").cloned()),
        ("delayMs", fields.get("delay").map(|delay| millis(delay, report))),
        ("collect", step.get("collect").cloned()),
    ]))
}
