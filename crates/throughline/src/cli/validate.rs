//! `throughline validate`

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use throughline_engine::definition::{
    self, ChainChoice, MAX_SOURCE_BYTES, Problem, Severity, Workflow,
};
use throughline_runtime::executors::script;

use super::terminal::{printable, say, say_on_stderr};

#[derive(clap::Args)]
pub struct Validate {
    /// Workflows in YAML or JSON
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    chain: ChainFlags,
}

#[derive(clap::Args)]
pub struct ChainFlags {
    /// The chain to take from a pack that has several
    #[arg(long, value_name = "ID")]
    pub chain: Option<String>,
    /// A chain's parameter; JSON if it is not a string; repeatable
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    pub parameters: Vec<(String, String)>,
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it must read NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Validate {
    pub fn execute(&self) -> ExitCode {
        let mut code = ExitCode::SUCCESS;
        let mut batch = Batch::default();
        for path in &self.files {
            match batch.load(path, &self.chain) {
                Some(_) => drop(say(format_args!("{}: ok", printable(&path.to_string_lossy())))),
                None => code = ExitCode::FAILURE,
            }
        }
        code
    }
}

/// The files that one command loads. Two with the same workflow id must have the same contents.
#[derive(Default)]
pub struct Batch<'a> {
    by_id: HashMap<String, (&'a Path, Vec<u8>)>,
}

impl<'a> Batch<'a> {
    /// As [`load`], but it also refuses a clash with an earlier file.
    pub fn load(&mut self, path: &'a Path, flags: &ChainFlags) -> Option<(Workflow, Vec<u8>)> {
        let (workflow, source) = load(path, flags)?;
        let id = &workflow.plan.id;
        let (first, contents) =
            self.by_id.entry(id.clone()).or_insert_with(|| (path, source.clone()));
        if *contents != source {
            let first = first.display();
            let message = format!("{first} has the id `{id}` too, so one would replace the other");
            report(path, " error", &message, "give each file an `id` of its own");
            return None;
        }
        Some((workflow, source))
    }
}

/// Reports the file's problems, and gives the workflow and its bytes unless one of them is an error.
pub fn load(path: &Path, flags: &ChainFlags) -> Option<(Workflow, Vec<u8>)> {
    let name = printable(&path.to_string_lossy());
    let mut source = Vec::new();
    let read = File::open(path)
        .and_then(|file| file.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut source));
    if let Err(error) = read {
        say_on_stderr(format_args!("{name}: error: cannot read the file: {error}"));
        return None;
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let choice = ChainChoice { id: flags.chain.clone(), parameters: flags.parameters.clone() };
    let loaded = definition::load_named(&source, &stem, &choice, script::compile);
    let problems = loaded.as_ref().map_or_else(|problems| problems, |workflow| &workflow.warnings);
    for Problem { severity, line, column, message, hint, .. } in problems {
        let severity = if *severity == Severity::Error { "error" } else { "warning" };
        report(path, format_args!("{line}:{column}: {severity}"), message, hint);
    }
    Some((loaded.ok()?, source))
}

/// `heading` is the line, the column and the severity.
pub fn report(path: &Path, heading: impl Display, message: &str, hint: &str) {
    let [name, message, hint] = [&path.to_string_lossy(), message, hint].map(printable);
    say_on_stderr(format_args!("{name}:{heading}: {message}\n  hint: {hint}"));
}
