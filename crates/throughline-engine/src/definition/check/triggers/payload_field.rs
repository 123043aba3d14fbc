//! Finds out whether a workflow unpacks a `payload=<json>` form itself.

use crate::syntax::Tree;

/// Whether some expression or script takes a form's field `payload` as text. The host otherwise
/// replaces such a form by the JSON in it.
pub fn reads_payload_field(definition: &Tree) -> bool {
    definition.any(&|tree| tree.as_str().is_some_and(takes_payload_as_text))
}

fn takes_payload_as_text(source: &str) -> bool {
    if !source.contains("payload") {
        return false;
    }
    let source = source.replace("['payload']", ".payload").replace("[\"payload\"]", ".payload");
    let has_parser = source.contains("JSON.parse(");
    source.match_indices(".payload").any(|(start, name)| {
        let (before, after) = (&source[..start], &source[start + name.len()..]);
        let goes_on =
            after.starts_with(|next: char| next.is_alphanumeric() || "_.[".contains(next));
        let next_filter = after.trim_start().strip_prefix('|').unwrap_or_default().trim_start();
        let is_parsed = next_filter.starts_with("fromjson") || has_parser && after.starts_with(')');
        let is_of_request = before.ends_with("trigger.body") || before.ends_with(".payload");
        !goes_on && (is_of_request || is_parsed)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_field_is_told_from_other_things_of_its_name() {
        for source in [
            "{{ trigger.body.payload }}",
            "(trigger.body['payload'] | fromjson).ref",
            "{{ inputs.form.payload|fromjson }}",
            "{{ steps.paid.payload.payload }}",
            "return JSON.parse(inputs.form.payload).ref",
        ] {
            assert!(takes_payload_as_text(source), "{source}");
        }
        for source in [
            "{{ trigger.body.payload.object.id }}",
            "{{ trigger.body.payload_id }}",
            "{{ steps.paid.payload }}",
            "{{ steps.call.body.payload | length }}",
        ] {
            assert!(!takes_payload_as_text(source), "{source}");
        }
    }
}
