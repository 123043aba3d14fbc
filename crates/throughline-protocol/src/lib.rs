//! Wire types, ids and error codes of OpenWOP v2 and EEP. Nothing here does I/O.
//!
//! This crate is internal to Throughline, and its API may change in any release.

pub mod api;
pub mod eep;
mod error;
mod event;
mod file;
mod header_lines;
mod ids;
pub mod pattern;
mod retry_after;
mod role;
mod run;
mod scope;
mod subscription;
pub mod suggest;
pub mod text;
mod time;
mod trace;

pub use error::{ApiError, ErrorCode, Failure};
pub use event::{EventType, RunEvent};
pub use file::{File, MAX_FILE_BYTES};
pub use header_lines::add_header_lines;
pub use ids::{
    BoundId, EventId, FileId, InterruptId, Position, RunId, SubscriptionId, is_name, is_tenant_name,
};
pub use retry_after::retry_after;
pub use role::Role;
pub use run::{DrainPolicy, Intent, InterruptKind, Owner, RunStatus, Spending, Subject};
pub use scope::{Scope, Scopes};
pub use subscription::{
    AttemptOutcome, DeliveryFormat, ErrorClass, GapReason, StatusReason, SubscriptionHealth,
    SubscriptionStatus,
};
pub use time::Timestamp;
pub use trace::TraceContext;
#[doc(hidden)]
pub use utoipa;

/// Declares an enum whose variants each have one spelling on the wire.
#[macro_export]
macro_rules! wire_enum {
    ($(#[$meta:meta])* $vis:vis enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        $vis enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];
            pub const NAMES: &[&str] = &[$($text),+];

            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }

            pub fn parse(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)+
                    _ => None,
                }
            }
        }

        impl $crate::utoipa::ToSchema for $name {}

        impl $crate::utoipa::PartialSchema for $name {
            fn schema() -> $crate::utoipa::openapi::RefOr<$crate::utoipa::openapi::Schema> {
                $crate::api::openapi::string_enum(Self::NAMES)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}

/// Whether the text can follow a dot in an expression, as the name of a secret does.
pub fn is_identifier(text: &str) -> bool {
    text.len() <= 128
        && text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
