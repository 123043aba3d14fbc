//! The short form's JSON Schema.

use throughline_json::Value;

use crate::syntax::report::Report;
use crate::syntax::source;

/// For editors. It knows keys and types, and leaves all else to [`load`](crate::definition::load).
pub fn editor_schema() -> Value {
    let tree = source::parse(include_str!("schema.yaml"), &Report::default());
    tree.map(|tree| tree.to_value()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::step::keys;
    use super::*;
    use crate::definition::kinds::StepType;

    #[test]
    fn it_has_every_step_type_with_exactly_its_keys() {
        let schema = editor_schema();
        let step = &schema["definitions"]["step"];
        let offered = step["properties"]["type"]["anyOf"][0]["enum"].as_array().unwrap();
        let cases = step["allOf"].as_array().unwrap();
        for (name, kind) in StepType::short_names() {
            assert!(offered.contains(&name.into()), "{name}");
            let case = cases.iter().find(|case| case["if"]["properties"]["type"]["const"] == name);
            let described = case.unwrap()["then"]["properties"].as_object().unwrap();
            let described: BTreeSet<_> = described.keys().map(|key| key.as_str()).collect();
            assert_eq!(described, BTreeSet::from_iter(keys(kind)), "{name}");
        }
        assert_eq!([offered.len(), cases.len()], [StepType::short_names().count(); 2]);
    }
}
