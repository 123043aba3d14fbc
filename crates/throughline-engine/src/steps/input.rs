//! The `input` step asks a person one or more questions. OpenWOP calls it a clarification.

use std::collections::{BTreeMap, HashSet};

use throughline_expr::Template;
use throughline_json::{Object, Value, excerpt};
use throughline_protocol::suggest::did_you_mean;
use throughline_protocol::{ApiError, InterruptKind};

use super::Step;
use super::api::{
    EffectClass, Interrupt, Key, Outputs, Retries, ShortStep, Shown, StepType, check_schema,
    invalid_answer,
};
use crate::config::{NodeConfig, Schema};
use crate::syntax::{Fields, Layout, Tree, every, optional};

pub(crate) const TYPE: StepType = StepType {
    type_id: "core.clarificationGate",
    short_name: Some("input"),
    description: "Waits for a person's answers",
    keys: &[
        Key::short_only("question", Key::STRING),
        Key::short_only("schema", Key::SCHEMA),
        Key::new("questions", QUESTIONS_SCHEMA),
        Key::config_only("contextType"),
        Key::config_only("form"),
        Key::config_only("resumeSchema"),
        Key::NOTIFY,
    ],
    outputs: Outputs::Fixed(OUTPUTS),
    effect: EffectClass::Internal,
    retries: Retries::Ignored,
    has_timeout: true,
    settings_shown: Shown::Always,
    expand,
    compile: |node| compile(node, &node.fields),
};

pub(super) const OUTPUTS: &[&str] = &["answers", "value", "resolved_by"];

const QUESTION: Layout = Layout::closed("a question", &["id", "question", "schema"]);
const QUESTIONS_SCHEMA: &str = "type: array, items: {type: object, required: [id, question], \
    additionalProperties: false, properties: {id: {type: string}, question: {type: string}, \
    schema: {type: [object, boolean], description: A JSON Schema}}}";

/// A step without a question uses its name as the question.
fn expand(step: &mut ShortStep) {
    let (fields, schema) = (step.fields, step.fields.get("schema"));
    let questions = match fields.at_most_one(&["question", "questions"]) {
        Some(("questions", questions)) => {
            if let Some(schema) = schema.filter(|schema| !schema.is_broken()) {
                let hint = "give each of the `questions` its own `schema`";
                let message = "`schema` goes with a single `question`";
                step.report.error(&schema.key_location(), message, hint);
            }
            questions.clone()
        }
        _ => single_question(fields.get("question").unwrap_or(step.name), schema),
    };
    step.config = vec![("questions", Some(questions))];
}

/// A list of `questions` with this one alone, under the id `q1`.
pub(crate) fn single_question(question: &Tree, schema: Option<&Tree>) -> Tree {
    question.with_list([question.with_map([
        ("id", Some(question.with_scalar("q1"))),
        ("question", Some(question.clone())),
        ("schema", schema.cloned()),
    ])])
}

/// `data` is the node's config, or the `data` of a `core.interrupt` node of this kind.
pub(super) fn compile(node: &NodeConfig, data: &Fields) -> Option<Step> {
    let mut schemas = BTreeMap::new();
    let questions = data.required("questions").and_then(|list| questions(node, list, &mut schemas));
    let mut members = vec![("questions", questions)];
    members.extend(data.get("contextType").map(|name| ("contextType", node.exprs.label(name))));
    members.extend(data.get("form").map(|form| {
        let is_map = form.members(node.report).is_some();
        ("form", is_map.then(|| Template::constant(form.to_value())))
    }));
    Interrupt::compile(node, InterruptKind::Clarification, members, schemas, read_answers)
}

/// Only a question's text can be a template: answers are checked against its id and schema.
fn questions(
    node: &NodeConfig,
    list: &Tree,
    schemas: &mut BTreeMap<String, Schema>,
) -> Option<Template> {
    let NodeConfig { exprs, report, .. } = node;
    let items = list.list(report)?;
    if items.is_empty() {
        return report.refuse(&list.location, "there is no question to ask", "add a question");
    }
    let mut ids = HashSet::new();
    let questions = items.iter().map(|item| {
        let fields = QUESTION.read(item, report)?;
        let text = fields.required("question").and_then(|text| exprs.label(text));
        let schema = optional(fields.get("schema"), |schema| exprs.checker.schema(schema));
        let id_tree = fields.required("id")?;
        let id = id_tree.label(report)?;
        if !ids.insert(id.to_owned()) {
            let message = format!("two questions have the id `{}`", excerpt(id));
            return report.refuse(&id_tree.location, message, "rename one");
        }
        let mut members =
            vec![("id".to_owned(), Template::constant(id.into())), ("question".to_owned(), text?)];
        if let Some(schema) = schema? {
            members.push(("schema".to_owned(), Template::constant(schema.source.clone())));
            schemas.insert(id.to_owned(), schema);
        }
        Some(Template::object(members))
    });
    every(questions).map(Template::array)
}

/// The outputs are `answers` by question id, and `value` if there is only one.
fn read_answers(step: &Interrupt, data: &Value, value: &Value) -> Result<Object, ApiError> {
    let shape =
        || invalid_answer(r#"`resumeValue` must read {"answers": [{"id": …, "answer": …}]}"#);
    let questions = data["questions"].as_array().map(Vec::as_slice).unwrap_or_default();
    let ids = || questions.iter().filter_map(|question| question["id"].as_str());
    let mut answers = Object::new();
    for item in value["answers"].as_array().ok_or_else(shape)? {
        let (id, answer) = item["id"].as_str().zip(item.get("answer")).ok_or_else(shape)?;
        if !ids().any(|asked| asked == id) {
            let hint = did_you_mean(id, ids());
            return Err(invalid_answer(format!("there is no question `{}`{hint}", excerpt(id))));
        }
        check_schema(step.answer_schemas.get(id), &format!("the answer to `{id}`"), answer)?;
        if answers.insert(id.to_owned(), answer.clone()).is_some() {
            return Err(invalid_answer(format!("question `{id}` is answered twice")));
        }
    }
    if let Some(id) = ids().find(|id| !answers.contains_key(id)) {
        return Err(invalid_answer(format!("question `{id}` has no answer")));
    }
    check_schema(step.resume_schema.as_ref(), "`resumeValue`", value)?;
    let only = answers.values().next().filter(|_| answers.len() == 1).cloned();
    let value = only.map(|answer| ("value", answer));
    Ok([("answers", answers.into())].into_iter().chain(value).collect())
}
