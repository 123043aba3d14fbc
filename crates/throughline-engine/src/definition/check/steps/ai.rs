//! The config of a chat node.

use throughline_expr::UrlTemplate;

use crate::config::secrets;
use crate::definition::check::node::NodeContext;
use crate::definition::kinds::STRUCTURED_OUTPUT;
use crate::param::{Param, Text};
use crate::plan::{Ai, Retry, Step};
use crate::steps::ai::chat::Provider;
use crate::syntax::fields::optional;
use crate::syntax::report::Report;
use crate::syntax::tree::Tree;

pub const KEYS: &[&str] = &[
    "provider",
    "model",
    "baseUrl",
    "apiKey",
    "systemPrompt",
    "prompt",
    "messages",
    "outputSchema",
    "maxTokens",
    "temperature",
    "stopSequences",
    "acceptTruncated",
    "stream",
    "retry",
    "retryOnInvalidJson",
];

impl NodeContext<'_> {
    pub fn ai(&self) -> Option<Step> {
        let Self { exprs, config, vertex } = self;
        let text = |key| optional(config.get(key), |text| exprs.text(text));
        let flag = |key| optional(config.get(key), |flag| flag.flag(exprs.checker.report));
        let provider = optional(config.get("provider"), |provider| exprs.param(provider));
        let model = config.required("model").and_then(|model| exprs.text(model));
        let base_url = optional(config.get("baseUrl"), |url| self.base_url(url));
        let api_key = optional(config.get("apiKey"), |key| self.api_key(key));
        let (system, prompt) = (text("systemPrompt"), text("prompt"));
        let messages = optional(config.get("messages"), |messages| exprs.param(messages));
        let schema = match vertex.tree.get("typeId").is_some_and(|id| id.is(STRUCTURED_OUTPUT)) {
            true => config.required("outputSchema"),
            false => config.get("outputSchema"),
        };
        let schema = optional(schema, |schema| exprs.checker.schema(schema));
        let max_tokens = optional(config.get("maxTokens"), |count| exprs.param(count));
        let temperature = optional(config.get("temperature"), |number| exprs.param(number));
        let stop = optional(config.get("stopSequences"), |stops| exprs.param(stops));
        let (accept_truncated, stream) = (flag("acceptTruncated"), flag("stream"));

        let provider = provider?.unwrap_or(Param::Fixed(Provider::OpenAi));
        let (base_url, api_key) = (base_url?, api_key?);
        let secrets = match (&base_url, &api_key) {
            (None, None) => default_secrets(&provider),
            (url, key) => secrets::names(
                url.iter().flat_map(UrlTemplate::reads),
                key.iter().map(Param::template),
            ),
        };
        Some(Step::Ai(Box::new(Ai {
            provider,
            model: model?,
            base_url,
            api_key,
            secrets,
            system: system?,
            messages: messages?,
            prompt: prompt?,
            schema: schema?,
            max_tokens: max_tokens?,
            temperature: temperature?,
            stop: stop?,
            // OpenWOP's node reports the limit in its `finishReason`.
            accept_truncated: accept_truncated?.unwrap_or(false),
            stream: stream?,
        })))
    }

    fn base_url(&self, tree: &Tree) -> Option<UrlTemplate> {
        let exprs = self.exprs.seeing_secrets();
        let source = tree.text(exprs.checker.report)?;
        let hint = "write one such as https://models.example.com/v1";
        let url = exprs.parsed(tree, UrlTemplate::parse(source), hint)?;
        exprs.check_reads(tree, &url.reads());
        Some(url)
    }

    fn api_key(&self, tree: &Tree) -> Option<Param<Text>> {
        let key = self.exprs.seeing_secrets().text(tree)?;
        if key.template().is_none() {
            let message =
                "this key is stored in clear, and anyone who can read the workflow sees it";
            let hint = "keep it in a secret, and write \"{{ secrets.NAME }}\"";
            self.exprs.checker.report.warn(&tree.location, message, hint);
        }
        Some(key)
    }
}

/// OpenWOP counts the attempts after the first.
pub fn retries(count: &Tree, report: &Report) -> Option<Retry> {
    Some(Retry { attempts: count.count(0..=100, report)? + 1, ..Retry::default() })
}

fn default_secrets(provider: &Param<Provider>) -> Vec<String> {
    let possible = match provider {
        Param::Fixed(provider) => std::slice::from_ref(provider),
        Param::Computed(_) => Provider::ALL,
    };
    possible.iter().flat_map(|provider| provider.default_secrets()).map(str::to_owned).collect()
}
