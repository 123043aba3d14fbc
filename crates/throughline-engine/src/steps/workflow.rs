//! The `workflow` step starts a run of another workflow, and waits for its end.

use throughline_expr::Template;
use throughline_json::{Object, excerpt};
use throughline_protocol::{Failure, is_name};

use super::Step;
use super::api::{
    EffectClass, Key, Outputs, Retries, Seam, Shown, StepContext, StepType, expression_failure,
};
use crate::config::NodeConfig;
use crate::syntax::reference::Kind;
use crate::syntax::{Report, Tree, every, optional};

pub(crate) const TYPE: StepType = StepType {
    type_id: "core.subWorkflow",
    short_name: Some("workflow"),
    description: "Runs another workflow and waits for its end",
    keys: &[
        Key::renamed("workflow", "workflowId", Key::STRING).required(),
        Key::new("inputs", Key::MAP),
        Key::config_only("inputMapping"),
        Key::config_only("outputMapping"),
        Key::renamed("on_child_failure", "onChildFailure", "enum: [fail-parent, absorb]"),
        Key::renamed("propagate_cancellation", "propagateCancellation", Key::FLAG),
        Key::config_only("waitForCompletion"),
    ],
    outputs: Outputs::Fixed(&[
        "childRunId",
        "childStatus",
        "outputs",
        "childError",
        "childSkippedTerminals",
    ]),
    effect: EffectClass::Transactional(Seam { name: "node.sub-workflow", kind: "queue" }),
    retries: Retries::Ignored,
    has_timeout: true,
    settings_shown: Shown::Never,
    expand: |step| step.require("workflow", "workflowId"),
    compile,
};

#[derive(Debug)]
pub struct Workflow {
    pub workflow_id: String,
    /// The child's inputs, each with the parent's variable that it copies.
    input_mapping: Vec<(String, String)>,
    inputs: Vec<(String, Template)>,
    /// The parent's variables, each with the child's variable or output that it takes.
    pub output_mapping: Vec<(String, String)>,
    pub absorbs_failure: bool,
    pub propagates_cancellation: bool,
}

fn compile(node: &NodeConfig) -> Option<Step> {
    let NodeConfig { exprs, fields, report, vertex } = node;
    let workflow_id = fields.required("workflowId").and_then(|id| workflow_id(id, report));
    let inputs = optional(fields.filled("inputs"), |inputs| exprs.named_templates(inputs));
    let [input_mapping, output_mapping] = ["inputMapping", "outputMapping"]
        .map(|key| optional(fields.filled(key), |pairs| mapping(pairs, report)));
    let on_failure = optional(fields.get("onChildFailure"), |choice| {
        choice.one_of(&["fail-parent", "absorb"], report)
    });
    let propagates = node.flag("propagateCancellation");
    if let Some(waits) =
        fields.get("waitForCompletion").filter(|flag| flag.flag(report) == Some(false))
    {
        let hint = "remove it, and have no other step follow this one";
        report.error(&waits.location, "a step always waits for its child here", hint);
    }
    if let Some(mapping) = fields.filled("outputMapping").filter(|_| vertex.is_loop()) {
        let message = "the passes of a loop would all write the same variables";
        report.error(&mapping.key_location(), message, "read the step's `results` instead");
    }
    Some(Step::Workflow(Box::new(Workflow {
        workflow_id: workflow_id?,
        input_mapping: input_mapping?.unwrap_or_default(),
        inputs: inputs?.unwrap_or_default(),
        output_mapping: output_mapping?.unwrap_or_default(),
        absorbs_failure: on_failure? == Some("absorb"),
        propagates_cancellation: propagates?.unwrap_or(true),
    })))
}

fn workflow_id(tree: &Tree, report: &Report) -> Option<String> {
    let id = tree.text(report)?;
    if !is_name(id) {
        let message = format!("`{}` cannot be a workflow's id", excerpt(id));
        let hint = "write the id itself; it takes no expression";
        return report.refuse(&tree.location, message, hint);
    }
    report.refer(&tree.location, Kind::Workflow, id);
    Some(id.to_owned())
}

fn mapping(tree: &Tree, report: &Report) -> Option<Vec<(String, String)>> {
    let pairs = tree.members(report)?.iter();
    every(pairs.map(|(name, other)| Some((name.clone(), other.label(report)?.to_owned()))))
}

impl Workflow {
    /// The child's inputs: the step's ports, then `inputMapping`, and then `inputs`.
    pub(crate) fn inputs(&self, context: &mut StepContext) -> Result<Object, Failure> {
        let mut inputs = context.ports()?;
        for (name, variable) in &self.input_mapping {
            if let Some(value) = context.run.variables().get(variable) {
                let value =
                    context.budget.copy(value).map_err(expression_failure("inputMapping"))?;
                inputs.insert(name.clone(), value);
            }
        }
        inputs.extend(context.render_members("inputs", &self.inputs)?);
        Ok(inputs)
    }
}
