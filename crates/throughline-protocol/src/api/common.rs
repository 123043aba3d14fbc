//! The parameters and schemas that many routes share.
//!
//! Most of the schemas only describe a string. A member is then a `String` with an attribute such
//! as `#[schema(value_type = Name)]`, and the use case checks it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use throughline_json::Value;
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ObjectBuilder, Schema, SchemaType, Type};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use super::PathParam;

#[derive(IntoParams)]
#[into_params(names("Idempotency-Key"), parameter_in = Header)]
pub struct IdempotencyKey(
    /// For 25 hours, the same request under this key gets the stored reply.
    #[param(pattern = "^[A-Za-z0-9._~-]{22,128}$")]
    pub Option<String>,
);

#[derive(IntoParams)]
#[into_params(names("If-None-Match"), parameter_in = Header)]
pub struct IfNoneMatch(pub Option<String>);

/// Which page of a list to return.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
pub struct PageQuery {
    /// The most items on the page. A larger number than the list allows is clamped.
    #[param(value_type = Option<u32>, minimum = 1)]
    pub limit: Option<String>,
    /// From the previous page of the same list.
    pub cursor: Option<String>,
}

#[derive(ToSchema)]
#[schema(pattern = "^[A-Za-z0-9._~:-]{1,128}$")]
pub struct Name(pub String);

impl PathParam for Name {}

/// An id that is bound to its tenant, as `default/run_…`.
#[derive(ToSchema)]
#[schema(pattern = "^[A-Za-z0-9._-]+/[A-Za-z0-9._~:-]+$")]
pub struct Id(pub String);

/// An id with `~2F` for its slash, as `default~2Frun_…`.
#[derive(ToSchema)]
pub struct IdInUrl(pub String);

impl PathParam for IdInUrl {
    /// Left as it was sent, for [`BoundId::parse_segment`](crate::BoundId::parse_segment).
    fn decode(segment: &str) -> String {
        segment.to_owned()
    }
}

/// An id or a token, exactly as the host gave it.
#[derive(ToSchema)]
pub struct Verbatim(pub String);

impl PathParam for Verbatim {
    fn decode(segment: &str) -> String {
        segment.to_owned()
    }
}

/// An entity's name in the key's tenant, or its DID, URL or path, such as `u/default/acme`.
#[derive(ToSchema)]
pub struct Source(pub String);

#[derive(ToSchema)]
#[schema(format = "uri", max_length = 2048)]
pub struct Url(pub String);

/// `whsec_` and the base64 of 24 to 75 bytes. OpenWOP's routes take up to 64.
#[derive(ToSchema)]
#[schema(pattern = "^whsec_[A-Za-z0-9+/]{32,100}={0,2}$")]
pub struct SigningSecret(pub String);

/// A number of seconds, or a duration such as `90d`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WireDuration(pub Value);

impl ToSchema for WireDuration {
    fn name() -> Cow<'static, str> {
        "Duration".into()
    }
}

impl PartialSchema for WireDuration {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new()
            .schema_type(SchemaType::from_iter([Type::String, Type::Number]))
            .description(Some("A number of seconds, or a duration such as `90d`."))
            .examples(["1h"])
            .into()
    }
}

/// A body that has no members.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}
