//! EEP's errors, which are RFC 9457 problem documents.

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use throughline_json::Value;
use throughline_protocol::api::ErrorFormat;
use throughline_protocol::eep::VERSION;
use throughline_protocol::{ApiError, ErrorCode, EventId, Timestamp};
use throughline_service::events::EepError;
use throughline_service::quotas::QuotaExceeded;
use throughline_service::{Reply, status_of};

use crate::reply::{IntoHttp, IntoRefusal};

pub(crate) struct Problem(Box<Response>);

#[derive(Serialize)]
struct Document<'a> {
    r#type: String,
    title: String,
    status: u16,
    detail: &'a str,
    error: &'a str,
    message: &'a str,
    #[serde(flatten)]
    extension: Option<Extension<'a>>,
}

/// The further members that some problems have.
#[derive(Serialize)]
#[serde(untagged)]
enum Extension<'a> {
    UnsupportedVersion {
        requested_version: &'a str,
        supported_versions: [&'a str; 1],
        preferred_version: &'a str,
    },
    CursorExpired {
        oldest_retained_event_id: Option<EventId>,
    },
    Quota {
        did_rate_limit_key: &'a str,
        retry_after_seconds: u64,
        window_reset_at: Timestamp,
        signed_challenge: &'a str,
    },
}

impl Problem {
    /// `name` is in snake case. The document's type and title are derived from it.
    pub fn new(status: StatusCode, name: &str, message: &str) -> Self {
        Self::extended(status, name, message, None)
    }

    pub fn unsupported_version(requested_version: &str) -> Self {
        let (status, name) = (StatusCode::HTTP_VERSION_NOT_SUPPORTED, "eep_version_not_supported");
        let versions = Extension::UnsupportedVersion {
            requested_version,
            supported_versions: [VERSION],
            preferred_version: VERSION,
        };
        Self::extended(
            status,
            name,
            &format!("this publisher speaks EEP {VERSION}"),
            Some(versions),
        )
    }

    /// A gate's refusal is a whole document, since EEP's schema for it allows no further members.
    pub fn of_gate(document: &Value) -> Self {
        Self::of(StatusCode::FORBIDDEN, document)
    }

    fn extended(
        status: StatusCode,
        name: &str,
        message: &str,
        extension: Option<Extension>,
    ) -> Self {
        let r#type = match extension {
            Some(Extension::Quota { .. }) => "https://eep.dev/problems/rate-limited".to_owned(),
            _ => format!("urn:eep:problem:{name}"),
        };
        let mut title = name.replace('_', " ");
        if let Some(initial) = title.get_mut(..1) {
            initial.make_ascii_uppercase();
        }
        let (detail, error) = (message, name);
        let document =
            Document { r#type, title, status: status.as_u16(), detail, error, message, extension };
        Self::of(status, &document)
    }

    fn of(status: StatusCode, document: &impl Serialize) -> Self {
        let media_type = [(CONTENT_TYPE, "application/problem+json")];
        Self(Box::new((media_type, Reply::json(status, document).into_http()).into_response()))
    }
}

/// EEP's name for an error, over HTTP and on a WebSocket.
pub(super) fn problem_name(code: ErrorCode) -> &'static str {
    match code {
        ErrorCode::ValidationError
        | ErrorCode::WebhookUrlRejected
        | ErrorCode::WebhookEndpointUnverified => "invalid_request",
        ErrorCode::RunStateConflict => "conflict",
        ErrorCode::Unauthenticated | ErrorCode::CredentialRevoked => "unauthorized",
        ErrorCode::Forbidden => "insufficient_scope",
        other => other.as_str(),
    }
}

impl From<ApiError> for Problem {
    fn from(ApiError { code, message, details }: ApiError) -> Self {
        if let Some(document) = details.as_ref().and_then(|details| details.get("gate")) {
            return Self::of_gate(document);
        }
        let mut problem = Self::new(status_of(code), problem_name(code), &message);
        if code.invites_retry() {
            problem.0.headers_mut().insert(RETRY_AFTER, 1.into());
        }
        problem
    }
}

impl From<QuotaExceeded> for Problem {
    fn from(exceeded: QuotaExceeded) -> Self {
        let quota = Extension::Quota {
            did_rate_limit_key: &exceeded.key_did,
            retry_after_seconds: exceeded.usage.seconds_until_reset(),
            window_reset_at: exceeded.usage.resets_at,
            signed_challenge: &exceeded.signed_challenge,
        };
        let (status, message) = (StatusCode::TOO_MANY_REQUESTS, exceeded.to_string());
        Self::extended(status, "rate_limited", &message, Some(quota))
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        *self.0
    }
}

impl IntoRefusal for EepError {
    fn into_refusal(self, format: ErrorFormat) -> Response {
        match self {
            Self::Api(error) => error.into_refusal(format),
            Self::Quota(exceeded) => exceeded.into_refusal(format),
            Self::CursorExpired { message, oldest_retained } => {
                let oldest = Extension::CursorExpired { oldest_retained_event_id: oldest_retained };
                let name = "retention_window_exceeded";
                Problem::extended(StatusCode::GONE, name, &message, Some(oldest)).into_response()
            }
        }
    }
}
