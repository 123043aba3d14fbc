//! The configs of the `publish` and `workflow` steps.

use throughline_expr::Template;
use throughline_json::excerpt;
use throughline_protocol::is_name;

use crate::definition::check::looping;
use crate::definition::check::node::NodeContext;
use crate::definition::fields::{Layout, every, optional};
use crate::definition::reference::Kind;
use crate::definition::tree::{Shape, Tree};
use crate::plan::{Child, Publish, Step};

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
        let site = &self.site;
        let event = EVENT.read(self.config.required("event")?, site.checker.report)?;
        let source = event.required("source").and_then(|source| site.param(source));
        let kind = event.required("type").and_then(|kind| site.param(kind));
        let subject = optional(event.filled("subject"), |subject| site.text(subject));
        let data = optional(event.filled("data"), |data| self.event_data(data));
        Some(Step::Publish(Box::new(Publish {
            source: source?,
            kind: kind?,
            subject: subject?,
            data: data?,
        })))
    }

    fn event_data(&self, data: &Tree) -> Option<Template> {
        let template = self.site.template(data)?;
        let is_other = template.as_constant().is_some_and(|value| !value.is_object());
        if is_other || matches!(data.shape, Shape::List(_)) {
            let hint = "put the value under a name, as in `data: {total: 5}`";
            return data.mistyped("a map", hint, self.site.checker.report);
        }
        Some(template)
    }

    pub fn child(&self) -> Option<Step> {
        let (site, config, report) = (&self.site, &self.config, self.site.checker.report);
        let workflow_id = config.required("workflowId").and_then(|id| self.workflow_id(id));
        let inputs = optional(config.filled("inputs"), |inputs| site.named_templates(inputs));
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
            report.error(&waits.place, "a step always waits for its child here", hint);
        }
        if let Some(mapping) =
            config.filled("outputMapping").filter(|_| !looping::names(self.vertex.tree).is_empty())
        {
            let message = "the passes of a loop would all write the same variables";
            report.error(&mapping.key_place(), message, "read the step's `results` instead");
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
        let report = self.site.checker.report;
        let id = tree.text(report)?;
        if !is_name(id) {
            let message = format!("`{}` cannot be a workflow's id", excerpt(id));
            return report.refuse(
                &tree.place,
                message,
                "write the id itself; it takes no expression",
            );
        }
        report.refer(&tree.place, Kind::Workflow, id);
        Some(id.to_owned())
    }

    fn mapping(&self, tree: &Tree) -> Option<Vec<(String, String)>> {
        let report = self.site.checker.report;
        let pairs = tree.members(report)?.iter();
        every(pairs.map(|(name, other)| Some((name.clone(), other.label(report)?.to_owned()))))
    }
}
