//! The `publish` step adds an event to its tenant's feed.

use throughline_expr::{ExprError, Template, expected};
use throughline_json::{Object, Value};
use throughline_protocol::pattern::{check_published_type, check_source_name};
use throughline_protocol::{EventId, Failure};

use super::Step;
use super::api::{
    EffectClass, Key, Outputs, Retries, Seam, Shown, StepContext, StepType, expression_failure,
};
use crate::config::NodeConfig;
use crate::param::{FromJson, Param, Text};
use crate::syntax::{Layout, Shape, Tree, optional};

pub(crate) const TYPE: StepType = StepType {
    type_id: "private.throughline.publish",
    short_name: Some("publish"),
    description: "Adds an event to the feed",
    keys: &[Key::new("event", EVENT_SCHEMA).required()],
    outputs: Outputs::Fixed(&["id"]),
    effect: EffectClass::Transactional(Seam { name: "node.publish", kind: "queue" }),
    retries: Retries::Ignored,
    has_timeout: false,
    settings_shown: Shown::Always,
    expand: |_| {},
    compile,
};

const EVENT: Layout = Layout::closed("an event", &["source", "type", "subject", "data"]);
const EVENT_SCHEMA: &str = "type: object, required: [source, type], additionalProperties: false, \
    properties: {source: {type: string}, type: {type: string}, \
    subject: {type: [string, number, boolean, 'null']}, data: {type: [object, string, 'null']}}";

#[derive(Debug)]
pub struct Publish {
    source: Param<SourceName>,
    kind: Param<EventType>,
    subject: Option<Param<Text>>,
    data: Option<Template>,
}

/// The step's event with its true values. The run masks them before anyone reads it.
pub(crate) struct Event {
    pub source: String,
    pub kind: String,
    pub subject: Option<String>,
    pub data: Option<Object>,
}

fn compile(node: &NodeConfig) -> Option<Step> {
    let exprs = &node.exprs;
    let event = EVENT.read(node.fields.required("event")?, node.report)?;
    let source = event.required("source").and_then(|source| exprs.param(source));
    let kind = event.required("type").and_then(|kind| exprs.param(kind));
    let subject = optional(event.filled("subject"), |subject| exprs.text(subject));
    let data = optional(event.filled("data"), |data| compile_data(node, data));
    let publish = Publish { source: source?, kind: kind?, subject: subject?, data: data? };
    Some(Step::Publish(Box::new(publish)))
}

fn compile_data(node: &NodeConfig, data: &Tree) -> Option<Template> {
    let template = node.exprs.template(data)?;
    let is_other = template.as_constant().is_some_and(|value| !value.is_object());
    if is_other || matches!(data.shape, Shape::List(_)) {
        let hint = "put the value under a name, as in `data: {total: 5}`";
        return data.mistyped("a map", hint, node.report);
    }
    Some(template)
}

impl Publish {
    pub(crate) fn event(&self, context: &mut StepContext) -> Result<Event, Failure> {
        let source = context.resolve("event.source", &self.source)?.0;
        let kind = context.resolve("event.type", &self.kind)?.0;
        let subject =
            self.subject.as_ref().map(|text| text.resolve_field(context.run, context.budget));
        let subject = subject.transpose().map_err(expression_failure("event.subject"))?.flatten();
        let data = self.data.as_ref().map(|data| context.render("event.data", data));
        let data = match data.transpose()? {
            None | Some(Value::Null) => None,
            Some(Value::Object(members)) => Some(members),
            Some(other) => {
                return Err(expression_failure("event.data")(expected("an object", &other)));
            }
        };
        Ok(Event { source, kind, subject, data })
    }
}

pub(crate) fn outputs(id: EventId) -> Object {
    Object::from_iter([("id", id.to_string().into())])
}

#[derive(Clone, Debug)]
struct SourceName(String);

#[derive(Clone, Debug)]
struct EventType(String);

impl FromJson for SourceName {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        checked_text(value, check_source_name).map(Self)
    }
}

impl FromJson for EventType {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        checked_text(value, check_published_type).map(Self)
    }
}

fn checked_text(value: Value, check: fn(&str) -> Result<(), String>) -> Result<String, ExprError> {
    match value {
        Value::String(text) => check(&text).map(|()| text.into()).map_err(ExprError::new),
        other => Err(expected("text", &other)),
    }
}
