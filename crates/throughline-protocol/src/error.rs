//! Error codes, refused requests, and the failures of steps and runs.

use std::fmt;

use serde::{Deserialize, Serialize};
use throughline_json::{Object, Value};
use utoipa::ToSchema;

use crate::wire_enum;

wire_enum! {
    /// The codes of OpenWOP's registry that this host emits.
    pub enum ErrorCode {
        ValidationError = "validation_error",
        IdempotencyKeyInvalid = "idempotency_key_invalid",
        UnsupportedStreamMode = "unsupported_stream_mode",
        WebhookUrlRejected = "webhook_url_rejected",
        WebhookEndpointUnverified = "webhook_endpoint_unverified",
        Unauthenticated = "unauthenticated",
        CredentialRevoked = "credential_revoked",
        InterruptTokenInvalid = "interrupt_token_invalid",
        Forbidden = "forbidden",
        IdTenantMismatch = "id_tenant_mismatch",
        ForceEngineVersionForbidden = "force_engine_version_forbidden",
        MockProviderForbidden = "mock_provider_forbidden",
        EgressDenied = "egress_denied",
        NotFound = "not_found",
        ReplaySourceMissing = "replay_source_missing",
        ProtocolVersionUnsupported = "protocol_version_unsupported",
        IdempotencyInFlight = "idempotency_in_flight",
        IdempotencyKeyMismatch = "idempotency_key_mismatch",
        InterruptAlreadyResolved = "interrupt_already_resolved",
        RunAlreadyActive = "run_already_active",
        RunTerminal = "run_terminal",
        RunStateConflict = "run_state_conflict",
        InterruptExpired = "interrupt_expired",
        PayloadTooLarge = "payload_too_large",
        UnsupportedMediaType = "unsupported_media_type",
        ForkPointInvalid = "fork_point_invalid",
        CapabilityRequired = "capability_required",
        CapabilityNotProvided = "capability_not_provided",
        ApprovalRejected = "approval_rejected",
        NodeConfigInvalid = "node_config_invalid",
        RunTimeout = "run_timeout",
        RecursionLimitExceeded = "recursion_limit_exceeded",
        LoopLimitExceeded = "loop_limit_exceeded",
        BudgetExhausted = "budget_exhausted",
        RateLimited = "rate_limited",
        InternalError = "internal_error",
        UpstreamUnavailable = "upstream_unavailable",
        ServiceUnavailable = "service_unavailable",
    }
}

impl ErrorCode {
    /// The HTTP status that the registry fixes for this code.
    pub fn status(self) -> u16 {
        use ErrorCode::*;
        match self {
            ValidationError | IdempotencyKeyInvalid | UnsupportedStreamMode => 400,
            WebhookUrlRejected | WebhookEndpointUnverified => 400,
            Unauthenticated | CredentialRevoked | InterruptTokenInvalid => 401,
            Forbidden | IdTenantMismatch | EgressDenied => 403,
            ForceEngineVersionForbidden | MockProviderForbidden => 403,
            NotFound | ReplaySourceMissing => 404,
            ProtocolVersionUnsupported => 406,
            IdempotencyInFlight | IdempotencyKeyMismatch | InterruptAlreadyResolved => 409,
            RunAlreadyActive | RunTerminal | RunStateConflict => 409,
            InterruptExpired => 410,
            PayloadTooLarge => 413,
            UnsupportedMediaType => 415,
            ForkPointInvalid | CapabilityRequired | CapabilityNotProvided | ApprovalRejected => 422,
            NodeConfigInvalid | RunTimeout | RecursionLimitExceeded | LoopLimitExceeded => 422,
            BudgetExhausted => 422,
            RateLimited => 429,
            InternalError => 500,
            UpstreamUnavailable => 502,
            ServiceUnavailable => 503,
        }
    }

    /// Whether the same request may succeed later, so that the refusal carries `Retry-After`.
    pub fn invites_retry(self) -> bool {
        use ErrorCode::*;
        matches!(self, IdempotencyInFlight | RunAlreadyActive | RateLimited | ServiceUnavailable)
    }
}

/// A refused request. It serialises as OpenWOP's error envelope.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Error, description = "A refused request.")]
#[serde(deny_unknown_fields)]
pub struct ApiError {
    #[serde(rename = "error")]
    pub code: ErrorCode,
    pub message: String,
    /// Such as `field`, `requiredScope` or `problems`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Object>>,
}

impl ApiError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), details: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::ValidationError, message)
    }

    /// A `validation_error` that names the field at fault in `details.field`.
    pub fn invalid_field(field: &str, message: impl Into<String>) -> Self {
        Self::invalid(message).with("field", field)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::NotFound, message)
    }

    /// Adds a member to `details`.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.get_or_insert_default().insert(key.to_owned(), value.into());
        self
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ApiError {}

/// Why a step or a run failed, as events carry it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub code: ErrorCode,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Object>>,
    /// Whether another attempt could succeed. A snapshot leaves it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retryable: Option<bool>,
    /// How many bytes at the end of `message` are advice. It is not stored, and so is 0 once the
    /// failure is in a log.
    #[serde(skip)]
    pub advice_bytes: u32,
}

impl Failure {
    /// A failure that no further attempt can fix. `reason` is the finer cause, in lower kebab
    /// case, since the registry has few codes for what goes wrong inside a step.
    pub fn permanent(code: ErrorCode, reason: &str, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            details: None,
            retryable: Some(false),
            advice_bytes: 0,
        }
        .with("reason", reason)
    }

    /// A failure that another attempt may fix.
    pub fn transient(code: ErrorCode, reason: &str, message: impl Into<String>) -> Self {
        Self { retryable: Some(true), ..Self::permanent(code, reason, message) }
    }

    /// Adds a member to `details`.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.get_or_insert_default().insert(key.to_owned(), value.into());
        self
    }

    /// The message without its advice.
    pub fn problem(&self) -> &str {
        let length = self.message.len().saturating_sub(self.advice_bytes as usize);
        self.message.get(..length).unwrap_or(&self.message)
    }

    /// The form that a snapshot shows.
    pub fn without_retryable(&self) -> Self {
        Self { retryable: None, ..self.clone() }
    }
}
