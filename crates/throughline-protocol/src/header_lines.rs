//! A subscription's headers as people type them. No error quotes a line, which may hold a secret.

use throughline_json::Object;

/// Adds each `NAME: VALUE` to `headers`. Blank lines are skipped.
pub fn add_header_lines<'a>(
    headers: &mut Object,
    lines: impl IntoIterator<Item = &'a str>,
) -> Result<(), &'static str> {
    for line in lines.into_iter().filter(|line| !line.trim().is_empty()) {
        let (name, value) = line
            .split_once(':')
            .ok_or("a header is a name, a colon and a value, as in X-Team: billing")?;
        if headers.insert(name.trim(), value.trim().into()).is_some() {
            return Err("two headers have the same name");
        }
    }
    Ok(())
}
