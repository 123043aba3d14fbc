//! The `set` step gives names to values. It outputs its ports, and then its `values`.

use std::collections::BTreeSet;

use throughline_expr::Template;
use throughline_json::Object;
use throughline_protocol::Failure;

use super::Step;
use super::api::{Compute, EffectClass, Key, Outputs, Retries, Shown, StepContext, StepType};
use crate::config::{Link, NodeConfig, Vertex};
use crate::syntax::{Shape, optional};

pub(crate) const TYPE: StepType = StepType {
    type_id: "core.identity",
    short_name: Some("set"),
    description: "Gives names to values",
    keys: &[Key::new("values", "type: object")],
    outputs: Outputs::OfNode(output_names),
    effect: EffectClass::Pure,
    retries: Retries::Ignored,
    has_timeout: false,
    settings_shown: Shown::AsOutputs,
    expand: |_| {},
    compile,
};

#[derive(Debug)]
pub struct Set {
    pub values: Vec<(String, Template)>,
}

fn compile(node: &NodeConfig) -> Option<Step> {
    let values = optional(node.fields.get("values"), |values| node.exprs.named_templates(values))?;
    Some(Step::Compute(Box::new(Set { values: values.unwrap_or_default() })))
}

fn output_names<'a>(node: &'a Vertex<'a>) -> Option<BTreeSet<&'a str>> {
    let mut names = BTreeSet::from_iter(node.incoming.iter().filter_map(Link::target_port));
    for map in [node.tree.get("inputs"), node.config("values")].into_iter().flatten() {
        let Shape::Map(members) = &map.shape else { return None };
        names.extend(members.iter().map(|(name, _)| name.as_str()));
    }
    Some(names)
}

impl Compute for Set {
    fn outputs(&self, context: &mut StepContext) -> Result<Object, Failure> {
        let (mut ports, values) =
            (context.ports()?, context.render_members("values", &self.values)?);
        if ports.is_empty() {
            return Ok(values);
        }
        ports.extend(values);
        Ok(ports)
    }

    fn reads_sources(&self) -> bool {
        false
    }
}
