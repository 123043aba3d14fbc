//! The `read_file` step outputs the text of a stored file.

use std::borrow::Cow;

use http::HeaderMap;
use throughline_expr::ExprError;
use throughline_json::{Object, SharedBytes, Value};
use throughline_protocol::{ErrorCode, Failure};
use url::Url;

use super::Step;
use super::api::{
    Call, CallPolicy, CallRequest, EffectClass, Key, Outcome, Outputs, ReplyContext, Retries,
    Shown, StepContext, StepType,
};
use crate::config::NodeConfig;
use crate::limits::DEFAULT_CALL_TIMEOUT;
use crate::media::MediaType;
use crate::param::{FromJson, Param, expected};

pub(crate) const TYPE: StepType = StepType {
    type_id: "private.throughline.readFile",
    short_name: Some("read_file"),
    description: "Reads a file's text",
    keys: &[
        Key::new("file", "type: [string, object]").required(),
        Key::new("charset", Key::STRING).about("Replaces the one in the file's type").literal(),
    ],
    outputs: Outputs::Fixed(&["text"]),
    effect: EffectClass::Pure,
    retries: Retries::Allowed,
    has_timeout: false,
    settings_shown: Shown::Never,
    expand: |_| {},
    compile,
};

#[derive(Debug)]
pub struct ReadFile {
    file: Param<FileRequest>,
    charset: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileRequest {
    pub id: String,
}

#[derive(Clone, Debug)]
pub struct FileContent {
    pub media_type: MediaType,
    pub bytes: SharedBytes,
}

fn compile(node: &NodeConfig) -> Option<Step> {
    let file = node.fields.required("file").and_then(|file| node.exprs.param(file));
    let charset = node.charset("charset");
    Some(ReadFile { file: file?, charset: charset? }.into())
}

impl FromJson for FileRequest {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        let id = value["file"].as_str().ok_or_else(|| expected("a file", &value))?;
        Ok(Self { id: id.to_owned() })
    }
}

impl Call for ReadFile {
    type Request = FileRequest;
    type Reply = FileContent;

    fn policy(&self) -> CallPolicy<'_> {
        CallPolicy::local(DEFAULT_CALL_TIMEOUT)
    }

    fn request(&self, context: &mut StepContext) -> Result<FileRequest, Failure> {
        context.resolve("file", &self.file)
    }

    fn outcome(
        &self,
        FileContent { media_type, bytes }: &FileContent,
        _: &ReplyContext,
    ) -> Outcome {
        let media_type =
            media_type.clone().with_charset(self.charset.clone()).or_declared_in(bytes);
        let text = media_type.decode(bytes).map_err(|error| {
            let message = format!("the file {error}; if it is text, set `charset` to its true one");
            Failure::permanent(ErrorCode::NodeConfigInvalid, "charset", message)
        });
        text.map(|text| Object::from_iter([("text", Value::String(text))])).into()
    }

    fn reply_size(content: &FileContent) -> usize {
        content.bytes.len()
    }
}

impl CallRequest for FileRequest {
    fn size(&self) -> usize {
        self.id.len()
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
