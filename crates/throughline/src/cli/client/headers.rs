//! The `--header` flag of `throughline subscriptions`. No error quotes a header's value.

use throughline_json::{Object, Value};

use super::{Failure, Result};

const HINT: &str = "give --header 'NAME: VALUE', or --header @FILE with one of those on each line";

/// The object of names and values that the flags stand for.
pub fn from_flags(flags: &[String]) -> Result<Value> {
    let mut headers = Object::new();
    for flag in flags {
        let Some(path) = flag.strip_prefix('@') else {
            add(&mut headers, flag)?;
            continue;
        };
        let text = std::fs::read_to_string(path)
            .map_err(|error| Failure::invalid(format!("cannot read {path}: {error}"), HINT))?;
        let lines = text.trim_start_matches('\u{feff}').lines();
        lines
            .filter(|line| !line.trim().is_empty())
            .try_for_each(|line| add(&mut headers, line))?;
    }
    match headers.is_empty() {
        true => Err(Failure::invalid("the file has no header; --no-headers removes them", HINT)),
        false => Ok(headers.into()),
    }
}

fn add(headers: &mut Object, line: &str) -> Result {
    let (name, value) =
        line.split_once(':').ok_or_else(|| Failure::invalid("a header has no `:`", HINT))?;
    match headers.insert(name, value.trim().into()) {
        Some(_) => Err(Failure::invalid("two headers have the same name", HINT)),
        None => Ok(()),
    }
}
