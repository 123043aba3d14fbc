//! An `http` step's `auth`. A bearer token or a password becomes a header here. For OAuth 2, the
//! request only says how to get a token, and the executor gets it.

use std::collections::BTreeSet;
use std::fmt;

use data_encoding::BASE64;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};
use throughline_expr::{ExprError, UrlTemplate, one_or_many};
use throughline_json::Value;
use throughline_protocol::Failure;
use url::Url;

use super::fields::Fields;
use crate::config::NodeConfig;
use crate::media::MediaType;
use crate::param::{FromJson, Param, expected, text_of};
use crate::steps::api::{StepContext, expression_failure};
use crate::syntax::{Layout, Tree, optional};

pub(super) const SCHEMA: &str = "type: object, minProperties: 1, maxProperties: 1, \
    additionalProperties: false, properties: {\
    bearer: {type: string}, \
    basic: {type: object, required: [user], additionalProperties: false, \
        properties: {user: {type: [string, number]}, password: {type: [string, number]}}}, \
    oauth2: {type: object, required: [token_url, client_id], additionalProperties: false, \
        properties: {token_url: {type: string}, client_id: {type: [string, number]}, \
        client_secret: {type: string}, scopes: {type: [string, array], items: {type: string}}, \
        refresh_token: {type: string}, params: {type: [object, string]}}}}";

#[derive(Debug)]
pub enum Auth {
    Bearer(Param<Credential>),
    Basic { user: Param<Credential>, password: Option<Param<Credential>> },
    OAuth2(Box<OAuth2>),
}

#[derive(Debug)]
pub struct OAuth2 {
    pub token_url: UrlTemplate,
    client_id: Param<Credential>,
    client_secret: Option<Param<Credential>>,
    scopes: Option<Param<Scopes>>,
    refresh_token: Option<Param<Credential>>,
    params: Option<Param<Fields>>,
    /// The secrets that these settings read, which go to the token endpoint.
    pub secrets: BTreeSet<String>,
}

/// What a token endpoint is asked. With no refresh token, the grant is `client_credentials`.
#[derive(Clone, PartialEq)]
pub struct TokenRequest {
    pub url: Url,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub refresh_token: Option<String>,
    /// The scope and any further parameters, as a form.
    pub params: String,
}

impl TokenRequest {
    pub(crate) fn texts(&self) -> Vec<&[u8]> {
        let secrets = self.client_secret.iter().chain(&self.refresh_token);
        let texts = secrets.chain([&self.client_id, &self.params]).map(String::as_bytes);
        texts.chain([self.url.as_str().as_bytes()]).collect()
    }
}

impl fmt::Debug for TokenRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TokenRequest(..)")
    }
}

#[derive(Clone, Debug)]
pub struct Credential(String);

impl FromJson for Credential {
    const IS_FIELD: bool = true;

    fn from_json(value: Value) -> Result<Self, ExprError> {
        match value {
            Value::String(_) | Value::Number(_) => Ok(Self(text_of(value))),
            other => Err(expected("text", &other)),
        }
    }
}

/// With spaces between.
#[derive(Clone, Debug)]
pub struct Scopes(String);

impl FromJson for Scopes {
    const IS_FIELD: bool = true;

    fn from_json(value: Value) -> Result<Self, ExprError> {
        let scopes = one_or_many(&value).iter();
        let scopes = scopes.map(|scope| scope.as_str().ok_or_else(|| expected("a scope", scope)));
        Ok(Self(scopes.collect::<Result<Vec<_>, _>>()?.join(" ")))
    }
}

impl Auth {
    pub(super) fn compile(node: &NodeConfig, tree: &Tree) -> Option<Self> {
        const KINDS: [&str; 3] = ["bearer", "basic", "oauth2"];
        let fields = Layout::closed("`auth`", &KINDS).read(tree, node.report)?;
        let Some((kind, settings)) = fields.at_most_one(&KINDS) else {
            let hint = "give it one of `bearer`, `basic` and `oauth2`";
            return node.report.refuse(&tree.location, "`auth` names no scheme", hint);
        };
        match kind {
            "bearer" => secret(node, settings).map(Self::Bearer),
            "basic" => {
                const BASIC: Layout = Layout::closed("`basic`", &["user", "password"]);
                let fields = BASIC.read(settings, node.report)?;
                let user = fields.required("user");
                let user = user.and_then(|user| node.exprs.seeing_secrets().param(user));
                let password = optional(fields.get("password"), |tree| secret(node, tree));
                Some(Self::Basic { user: user?, password: password? })
            }
            _ => {
                let (oauth2, secrets) = node.exprs.with_secrets_read(|| oauth2(node, settings));
                Some(Self::OAuth2(Box::new(OAuth2 { secrets, ..oauth2? })))
            }
        }
    }

    /// Sets `Authorization`, or returns the request for the token that will be its value.
    pub(super) fn render(
        &self,
        headers: &mut HeaderMap,
        context: &mut StepContext,
    ) -> Result<Option<Box<TokenRequest>>, Failure> {
        let refusal = |message: &str| expression_failure("auth")(ExprError::new(message));
        if headers.contains_key(AUTHORIZATION) {
            return Err(refusal("`headers` sets `Authorization` too"));
        }
        let value = match self {
            Self::Bearer(token) => {
                format!("Bearer {}", context.resolve("auth.bearer", token)?.0.trim())
            }
            Self::Basic { user, password } => {
                let Credential(user) = context.resolve("auth.basic.user", user)?;
                if user.contains(':') {
                    return Err(refusal("a `user` cannot hold a colon"));
                }
                let password = context.resolve_optional("auth.basic.password", password)?;
                let pair = format!("{user}:{}", password.map(|it| it.0).unwrap_or_default());
                format!("Basic {}", BASE64.encode(pair.as_bytes()))
            }
            Self::OAuth2(oauth2) => return oauth2.render(context).map(Box::new).map(Some),
        };
        let value = HeaderValue::try_from(value)
            .map_err(|_| refusal("the token holds a line break or a control character"))?;
        headers.insert(AUTHORIZATION, value);
        Ok(None)
    }
}

fn secret(node: &NodeConfig, tree: &Tree) -> Option<Param<Credential>> {
    let secret = node.exprs.seeing_secrets().param(tree)?;
    if matches!(&secret, Param::Fixed(Credential(text)) if !text.is_empty()) {
        node.exprs.warn_of_clear_secret(tree);
    }
    Some(secret)
}

fn oauth2(node: &NodeConfig, tree: &Tree) -> Option<OAuth2> {
    const OAUTH2: Layout = Layout::closed(
        "`oauth2`",
        &["token_url", "client_id", "client_secret", "scopes", "refresh_token", "params"],
    );
    let (fields, exprs) = (OAUTH2.read(tree, node.report)?, node.exprs.seeing_secrets());
    let hint = "write one such as https://auth.example.com/oauth/token";
    let token_url = fields.required("token_url").and_then(|url| exprs.url(url, hint));
    let client_id = fields.required("client_id").and_then(|id| exprs.param(id));
    let [client_secret, refresh_token] = ["client_secret", "refresh_token"]
        .map(|key| optional(fields.get(key), |tree| secret(node, tree)));
    let scopes = optional(fields.filled("scopes"), |scopes| exprs.param(scopes));
    let params = optional(fields.filled("params"), |params| exprs.param(params));
    if fields.get("refresh_token").is_none() {
        fields.required("client_secret")?;
    }
    Some(OAuth2 {
        token_url: token_url?,
        client_id: client_id?,
        client_secret: client_secret?,
        scopes: scopes?,
        refresh_token: refresh_token?,
        params: params?,
        secrets: BTreeSet::new(),
    })
}

impl OAuth2 {
    fn render(&self, context: &mut StepContext) -> Result<TokenRequest, Failure> {
        let url = self.token_url.render(context.run, context.budget);
        let url = url.map_err(expression_failure("auth.oauth2.token_url"))?;
        let params = context.resolve_optional("auth.oauth2.params", &self.params)?;
        let params =
            params.unwrap_or_default().encode("auth.oauth2.params", &MediaType::default())?;
        let scopes = context.resolve_optional("auth.oauth2.scopes", &self.scopes)?;
        let scopes = scopes.filter(|scopes| !scopes.0.is_empty()).map(|scopes| ("scope", scopes.0));
        let mut optional = |key, param| {
            Ok::<_, Failure>(context.resolve_optional::<Credential>(key, param)?.map(|it| it.0))
        };
        Ok(TokenRequest {
            url,
            client_secret: optional("auth.oauth2.client_secret", &self.client_secret)?,
            refresh_token: optional("auth.oauth2.refresh_token", &self.refresh_token)?,
            client_id: context.resolve("auth.oauth2.client_id", &self.client_id)?.0,
            params: form_urlencoded::Serializer::for_suffix(params, 0)
                .extend_pairs(scopes)
                .finish(),
        })
    }
}
