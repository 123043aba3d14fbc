//! The config of the waits that are not approvals. Each kind's `data` has OpenWOP's closed shape.

use std::collections::{BTreeMap, HashSet};

use throughline_expr::Template;
use throughline_json::{Value, excerpt};
use throughline_protocol::InterruptKind;

use super::approval;
use crate::definition::check::node::NodeContext;
use crate::plan::{Interrupt, Schema, Step};
use crate::syntax::fields::{Fields, Layout, every, optional};
use crate::syntax::tree::{Shape, Tree};
use crate::syntax::unsupported;

pub const CLARIFICATION_KEYS: &[&str] = &["questions", "contextType", "form"];

const QUESTION: Layout = Layout::closed("a question", &["id", "question", "schema"]);

impl NodeContext<'_> {
    pub fn resume_schema(&self) -> Option<Option<Schema>> {
        optional(self.config.get("resumeSchema"), |schema| self.exprs.checker.schema(schema))
    }

    pub fn interrupt(&self) -> Option<Step> {
        let report = self.exprs.checker.report;
        let (kind, data) = (self.config.required("kind"), self.config.required("data"));
        let kind = kind?;
        if let Some(feature) = kind.as_str().and_then(unsupported::behind_interrupt) {
            report.refuse_unsupported(&kind.location, feature);
            return None;
        }
        let kind = kind.choice(InterruptKind::NAMES, InterruptKind::parse, report)?;
        let closed = |keys| Layout::closed("`data`", keys).read(data?, report);
        match kind {
            InterruptKind::Approval => {
                self.approval(&Layout::open("`data`", approval::KEYS).read(data?, report)?)
            }
            InterruptKind::Clarification => self.clarification(&closed(CLARIFICATION_KEYS)?),
            InterruptKind::ExternalEvent => {
                let data = closed(&["eventType", "correlation"])?;
                let event = data.required("eventType").and_then(|event| self.phrase(event));
                let correlation = match data.get("correlation") {
                    Some(correlation) => self.correlation(correlation),
                    None => Some(Template::object(Vec::new())),
                };
                self.wait(
                    kind,
                    vec![("eventType", event), ("correlation", correlation)],
                    BTreeMap::new(),
                )
            }
            InterruptKind::Custom => {
                let data = closed(&["customKind", "payload"])?;
                let mut members = vec![(
                    "customKind",
                    data.required("customKind").and_then(|name| self.phrase(name)),
                )];
                members
                    .extend(data.get("payload").map(|tree| ("payload", self.exprs.template(tree))));
                self.wait(kind, members, BTreeMap::new())
            }
        }
    }

    /// `data` is a gate's config, or the `data` of an interrupt of this kind.
    pub fn clarification(&self, data: &Fields) -> Option<Step> {
        let mut schemas = BTreeMap::new();
        let questions =
            data.required("questions").and_then(|list| self.questions(list, &mut schemas));
        let mut members = vec![("questions", questions)];
        members.extend(data.get("contextType").map(|name| ("contextType", self.phrase(name))));
        members.extend(data.get("form").map(|form| {
            let is_map = form.members(self.exprs.checker.report).is_some();
            ("form", is_map.then(|| Template::constant(form.to_value())))
        }));
        self.wait(InterruptKind::Clarification, members, schemas)
    }

    fn wait(
        &self,
        kind: InterruptKind,
        data: Vec<(&str, Option<Template>)>,
        answer_schemas: BTreeMap<String, Schema>,
    ) -> Option<Step> {
        let resume_schema = self.resume_schema()?;
        let data = every(data.into_iter().map(|(key, member)| Some((key.to_owned(), member?))))?;
        let data = Template::object(data);
        Some(Step::Interrupt(Box::new(Interrupt { kind, data, resume_schema, answer_schemas })))
    }

    /// Only a question's text can be a template: answers are checked against its id and schema.
    fn questions(&self, list: &Tree, schemas: &mut BTreeMap<String, Schema>) -> Option<Template> {
        let report = self.exprs.checker.report;
        let items = list.list(report)?;
        if items.is_empty() {
            return report.refuse(&list.location, "there is no question to ask", "add a question");
        }
        let mut ids = HashSet::new();
        let questions = items.iter().map(|item| {
            let fields = QUESTION.read(item, report)?;
            let text = fields.required("question").and_then(|text| self.phrase(text));
            let schema = optional(fields.get("schema"), |schema| self.exprs.checker.schema(schema));
            let id_tree = fields.required("id")?;
            let id = id_tree.label(report)?;
            if !ids.insert(id.to_owned()) {
                let message = format!("two questions have the id `{}`", excerpt(id));
                return report.refuse(&id_tree.location, message, "rename one");
            }
            let mut members = vec![
                ("id".to_owned(), Template::constant(id.into())),
                ("question".to_owned(), text?),
            ];
            if let Some(schema) = schema? {
                members.push(("schema".to_owned(), Template::constant(schema.source.clone())));
                schemas.insert(id.to_owned(), schema);
            }
            Some(Template::object(members))
        });
        every(questions).map(Template::array)
    }

    /// Text that is not empty, and may be a template.
    fn phrase(&self, tree: &Tree) -> Option<Template> {
        tree.label(self.exprs.checker.report)?;
        self.exprs.template(tree)
    }

    /// A map, or an expression that is to give one.
    fn correlation(&self, tree: &Tree) -> Option<Template> {
        let template = self.exprs.template(tree)?;
        match (&tree.shape, template.as_constant()) {
            (Shape::Map(_), _) | (Shape::Scalar(Value::String(_)), None) => Some(template),
            _ => {
                let hint = "name what the event must hold, as in `{order_id: …}`";
                tree.mistyped("a map", hint, self.exprs.checker.report)
            }
        }
    }
}
