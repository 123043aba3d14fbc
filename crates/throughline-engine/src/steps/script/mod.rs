//! The `script` step runs JavaScript in a sandbox. What the code returns is the step's outputs.

mod syntax;

use std::borrow::Cow;
use std::sync::Arc;

use http::HeaderMap;
use serde::{Deserialize, Serialize};
use throughline_expr::Template;
use throughline_json::{self as json, Object};
use throughline_protocol::Failure;
use url::Url;

pub(crate) use self::syntax::check_scripts;
pub use self::syntax::{CompileScript, ScriptError};
use super::Step;
use super::api::{
    Call, CallPolicy, CallRequest, EffectClass, Key, Outcome, Outputs, ReplyContext, Retries,
    Shown, StepContext, StepType, check_request_size,
};
use crate::config::NodeConfig;
use crate::limits::DEFAULT_SCRIPT_TIMEOUT;
use crate::syntax::optional;

pub(crate) const TYPE: StepType = StepType {
    type_id: "private.throughline.script",
    short_name: Some("script"),
    description: "Runs JavaScript",
    keys: &[
        Key::new("code", Key::STRING)
            .about("The body of a function that returns an object")
            .required()
            .literal(),
        Key::new("with", Key::MAP).about("The variables that the code sees"),
    ],
    outputs: Outputs::OfNode(|_| None),
    effect: EffectClass::Pure,
    retries: Retries::Refused {
        message: "a script that throws is not tried again, so it takes no `retry`",
        hint: "remove it, or catch the error in the code",
    },
    has_timeout: true,
    settings_shown: Shown::Never,
    expand: |_| {},
    compile,
};

#[derive(Debug)]
pub struct Script {
    code: Arc<str>,
    with: Vec<(String, Template)>,
}

/// A JavaScript function, in strict mode, and what to call it with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// The function's body.
    pub code: Arc<str>,
    pub names: Vec<String>,
    /// A JSON array, with a value for each name.
    pub values: String,
}

fn compile(node: &NodeConfig) -> Option<Step> {
    if !node.report.is_stored_revision() {
        refuse_unknown_keys(node);
    }
    let code = node.fields.required("code").and_then(|code| code.label(node.report));
    let with = optional(node.fields.filled("with"), |with| node.exprs.named_templates(with));
    Some(Script { code: code?.into(), with: with?.unwrap_or_default() }.into())
}

/// Other types only warn of an unknown key. Here one such as `language` or `timezone` would change
/// what the code means.
fn refuse_unknown_keys(NodeConfig { fields, report, .. }: &NodeConfig) {
    let known = TYPE.config_keys();
    for (_, value) in fields.tree.entries().iter().filter(|(key, _)| !known.contains(&key.as_str()))
    {
        let message = format!("a script cannot honour {}", value.subject());
        report.error(&value.key_location(), message, "remove it");
    }
}

impl Call for Script {
    type Request = Program;
    type Reply = Object;

    fn policy(&self) -> CallPolicy<'_> {
        CallPolicy::local(DEFAULT_SCRIPT_TIMEOUT)
    }

    fn request(&self, context: &mut StepContext) -> Result<Program, Failure> {
        let with = context.render_members("with", &self.with)?;
        let values = json::to_text(&Vec::from_iter(with.values()));
        check_request_size(values.len())?;
        let names = with.keys().map(|name| name.to_string()).collect();
        Ok(Program { code: Arc::clone(&self.code), names, values })
    }

    fn outcome(&self, outputs: &Object, _: &ReplyContext) -> Outcome {
        Ok(outputs.clone()).into()
    }

    fn reply_size(outputs: &Object) -> usize {
        outputs.size()
    }
}

impl CallRequest for Program {
    /// The program is copied once more, to the sandbox.
    fn size(&self) -> usize {
        2 * (self.code.len() + self.values.len())
    }

    fn url(&self) -> Option<Cow<'_, Url>> {
        None
    }

    fn headers(&self) -> Option<&HeaderMap> {
        None
    }

    fn texts(&self) -> Vec<&[u8]> {
        Vec::new()
    }
}
