//! Checks the syntax of a workflow's scripts. The engine holds no JavaScript, so the host supplies a compiler.

use crate::syntax::{Location, Report, Tree};

/// Compiles JavaScript as the body of a function with these parameters, and runs none of it.
pub type CompileScript = fn(code: &str, names: &[&str]) -> Result<(), ScriptError>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ScriptError {
    /// This parameter cannot be a name in JavaScript.
    Name(usize),
    /// `line` counts from 1 within the code.
    Code { line: Option<usize>, message: String },
}

/// Compiles the code of every script node under `tree`.
pub fn check_scripts(tree: &Tree, compile: CompileScript, report: &Report) {
    let Some(type_id) = tree.get("typeId").and_then(Tree::as_str) else {
        return tree.children().for_each(|child| check_scripts(child, compile, report));
    };
    let is_script = type_id == super::TYPE.type_id;
    if let Some(config) = tree.get("config").filter(|_| is_script) {
        compile_one(config, compile, report);
    }
    if let Some(with_inline_steps) = tree.get("settings") {
        check_scripts(with_inline_steps, compile, report);
    }
}

fn compile_one(config: &Tree, compile: CompileScript, report: &Report) -> Option<()> {
    let tree = config.get("code")?;
    let with = config.get("with").map(Tree::entries).unwrap_or_default();
    let (code, names) = (tree.as_str()?, Vec::from_iter(with.iter().map(|(name, _)| &**name)));
    match compile(code, &names).err()? {
        ScriptError::Name(index) => {
            let (_, value) = with.get(index)?;
            let message = format!("{} cannot be a name in JavaScript", value.subject());
            let hint = "use letters, digits and `_`, and no keyword";
            report.refuse(&value.key_location(), message, hint)
        }
        ScriptError::Code { line, message } => {
            let at = line.map(|line| format!(" at its line {line}")).unwrap_or_default();
            let hint = match code.contains("{{") {
                true => "code is never a template; pass values in through `with`",
                false => "write the body of a function, which ends as in `return {total}`",
            };
            let location = location_of_line(tree, code, line.unwrap_or(1));
            report.refuse(&location, format!("the script does not compile{at}: {message}"), hint)
        }
    }
}

/// Code that starts below its key is taken for a block, whose lines are the file's. A block's position
/// is that of its first line with anything on it.
fn location_of_line(tree: &Tree, code: &str, line: usize) -> Location {
    let mut location = tree.location.clone();
    if location.position.line > tree.key_position.line {
        let blank = code.lines().take_while(|line| line.is_empty()).count();
        location.position.line += line.saturating_sub(blank + 1);
    }
    location
}
