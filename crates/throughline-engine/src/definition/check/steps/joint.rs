//! The configs of the `publish` and `workflow` steps.

use throughline_expr::Template;
use throughline_json::excerpt;
use throughline_protocol::is_name;

use crate::definition::check::looping;
use crate::definition::check::node::NodeContext;
use crate::plan::{Child, Publish, Step};
use crate::syntax::fields::{Layout, every, optional};
use crate::syntax::reference::Kind;
use crate::syntax::tree::{Shape, Tree};

pub const CHILD_KEYS: &[&str] = &[
    "workflowId",
    "inputs",
    "inputMapping",
    "outputMapping",
    "onChildFailure",
    "propagateCancellation",
    "waitForCompletion",
    "timeoutMs",
];

pub const CHILD_OUTPUTS: &[&str] =
    &["childRunId", "childStatus", "outputs", "childError", "childSkippedTerminals"];

impl NodeContext<'_> {
    pub fn publish(&self) -> Option<Step> {
        const EVENT: Layout = Layout::closed("an event", &["source", "type", "subject", "data"]);
        let exprs = &self.exprs;
        let event = EVENT.read(self.config.required("event")?, exprs.checker.report)?;
        let source = event.required("source").and_then(|source| exprs.param(source));
        let kind = event.required("type").and_then(|kind| exprs.param(kind));
        let subject = optional(event.filled("subject"), |subject| exprs.text(subject));
        let data = optional(event.filled("data"), |data| self.event_data(data));
        Some(Step::Publish(Box::new(Publish {
            source: source?,
            kind: kind?,
            subject: subject?,
            data: data?,
        })))
    }

    fn event_data(&self, data: &Tree) -> Option<Template> {
        let template = self.exprs.template(data)?;
        let is_other = template.as_constant().is_some_and(|value| !value.is_object());
        if is_other || matches!(data.shape, Shape::List(_)) {
            let hint = "put the value under a name, as in `data: {total: 5}`";
            return data.mistyped("a map", hint, self.exprs.checker.report);
        }
        Some(template)
    }

    pub fn child(&self) -> Option<Step> {
        let (exprs, config, report) = (&self.exprs, &self.config, self.exprs.checker.report);
        let workflow_id = config.required("workflowId").and_then(|id| self.workflow_id(id));
        let inputs = optional(config.filled("inputs"), |inputs| exprs.named_templates(inputs));
        let [input_mapping, output_mapping] = ["inputMapping", "outputMapping"]
            .map(|key| optional(config.filled(key), |mapping| self.mapping(mapping)));
        let on_failure = optional(config.get("onChildFailure"), |choice| {
            choice.one_of(&["fail-parent", "absorb"], report)
        });
        let propagates = optional(config.get("propagateCancellation"), |flag| flag.flag(report));
        if let Some(waits) =
            config.get("waitForCompletion").filter(|flag| flag.flag(report) == Some(false))
        {
            let hint = "remove it, and have no other step follow this one";
            report.error(&waits.location, "a step always waits for its child here", hint);
        }
        if let Some(mapping) =
            config.filled("outputMapping").filter(|_| !looping::names(self.vertex.tree).is_empty())
        {
            let message = "the passes of a loop would all write the same variables";
            report.error(&mapping.key_location(), message, "read the step's `results` instead");
        }
        Some(Step::Child(Box::new(Child {
            workflow_id: workflow_id?,
            input_mapping: input_mapping?.unwrap_or_default(),
            inputs: inputs?.unwrap_or_default(),
            output_mapping: output_mapping?.unwrap_or_default(),
            absorbs_failure: on_failure? == Some("absorb"),
            propagates_cancellation: propagates?.unwrap_or(true),
        })))
    }

    fn workflow_id(&self, tree: &Tree) -> Option<String> {
        let report = self.exprs.checker.report;
        let id = tree.text(report)?;
        if !is_name(id) {
            let message = format!("`{}` cannot be a workflow's id", excerpt(id));
            return report.refuse(
                &tree.location,
                message,
                "write the id itself; it takes no expression",
            );
        }
        report.refer(&tree.location, Kind::Workflow, id);
        Some(id.to_owned())
    }

    fn mapping(&self, tree: &Tree) -> Option<Vec<(String, String)>> {
        let report = self.exprs.checker.report;
        let pairs = tree.members(report)?.iter();
        every(pairs.map(|(name, other)| Some((name.clone(), other.label(report)?.to_owned()))))
    }
}
