//! The `--header` flag of `throughline subscriptions`. No error quotes a header's value.

use throughline_json::{Object, Value};
use throughline_protocol::add_header_lines;

use super::{Failure, Result};

const HINT: &str = "give --header 'NAME: VALUE', or --header @FILE with one of those on each line";

/// The object of names and values that the flags stand for.
pub fn from_flags(flags: &[String]) -> Result<Value> {
    let invalid = |problem: &str| Failure::invalid(problem, HINT);
    let mut headers = Object::new();
    for flag in flags {
        let Some(path) = flag.strip_prefix('@') else {
            add_header_lines(&mut headers, [flag.as_str()]).map_err(invalid)?;
            continue;
        };
        let text = std::fs::read_to_string(path)
            .map_err(|error| Failure::invalid(format!("cannot read {path}: {error}"), HINT))?;
        add_header_lines(&mut headers, text.trim_start_matches('\u{feff}').lines())
            .map_err(invalid)?;
    }
    match headers.is_empty() {
        true => Err(Failure::invalid("the file has no header; --no-headers removes them", HINT)),
        false => Ok(headers.into()),
    }
}
