//! The options of a subscription, which several requests share, and their schemas.

use serde::Serialize;
use throughline_json::{Object, Value};
use utoipa::ToSchema;

use crate::DeliveryFormat;

/// A member of a request that is `None` if it is left out, and `Some(None)` if it is null.
pub type Patch<T> = Option<Option<T>>;

/// The options that can be set when a subscription is made, renewed or changed. One that is left
/// out stays as it is, and one that is null is cleared.
#[derive(Default)]
pub struct SubscriptionOptions {
    pub filter: Patch<Value>,
    pub metadata: Patch<Object>,
    pub tier: Patch<String>,
    pub gate_proofs: Patch<Value>,
    pub ordered: Patch<bool>,
    pub rate_limit: Patch<u64>,
    pub format: Patch<DeliveryFormat>,
    pub headers: Patch<Value>,
}

/// Declares a request's body that also has the members of [`SubscriptionOptions`]. It stands in for
/// `#[serde(flatten)]`, which would round the numbers in a filter.
macro_rules! with_subscription_options {
    ($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        with_subscription_options! { @ $(#[$meta])* $name { $($fields)* }
            filter: Value as Filter,
            metadata: Object as Labels,
            tier: String as Tier,
            gate_proofs: Value as GateProofs,
            ordered: bool as Ordered,
            rate_limit: u64 as RateLimit,
            format: DeliveryFormat as Format,
            headers: Value as Headers
        }
    };
    (@ $(#[$meta:meta])* $name:ident { $($fields:tt)* } $($option:ident: $type:ident as $schema:ident),+) => {
        $(#[$meta])*
        #[derive(Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($fields)*
            $(
                #[serde(default, deserialize_with = "nullable", skip_serializing_if = "Option::is_none")]
                #[schema(value_type = Option<$schema>)]
                pub $option: Patch<$type>,
            )+
        }

        impl $name {
            pub fn options(&self) -> SubscriptionOptions {
                SubscriptionOptions { $($option: self.$option.clone()),+ }
            }
        }
    };
}
pub(in crate::api) use with_subscription_options;

/// An event type, the start of one and `.*`, or `*` for all.
#[derive(ToSchema)]
#[schema(pattern = r"^(\*|[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*(\.\*)?)$", examples("com.example.*"))]
pub struct Pattern(pub String);

/// Conditions on an event's content.
#[derive(ToSchema)]
pub struct Filter(pub Option<Conditions>);

#[derive(Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Conditions {
    #[schema(inline)]
    pub r#match: Quantifier,
    #[schema(min_items = 1, max_items = 20)]
    pub conditions: Vec<Condition>,
}

#[derive(Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    #[schema(examples("data.total"))]
    pub path: String,
    #[schema(inline)]
    pub op: FilterOperator,
    pub value: Option<Value>,
}

crate::wire_enum! {
    pub enum Quantifier {
        All = "all",
        Any = "any",
    }
}

crate::wire_enum! {
    pub enum FilterOperator {
        Eq = "eq",
        Ne = "ne",
        In = "in",
        Nin = "nin",
        Prefix = "prefix",
        Gt = "gt",
        Lt = "lt",
        Exists = "exists",
    }
}

/// Up to 10 strings of up to 1,024 bytes each, for the subscriber's own use.
#[derive(ToSchema)]
pub struct Labels(pub Option<std::collections::BTreeMap<String, String>>);

/// The tier of the source's gates to read at.
#[derive(ToSchema)]
#[schema(min_length = 1, max_length = 32)]
pub struct Tier(pub Option<String>);

/// Proofs for the source's gates. Each has a `type`.
#[derive(ToSchema)]
pub struct GateProofs(pub Option<Vec<Object>>);

/// Whether an event waits for the one before it.
#[derive(ToSchema)]
pub struct Ordered(pub Option<bool>);

/// The most requests a second.
#[derive(ToSchema)]
#[schema(minimum = 1, maximum = 1_000_000)]
pub struct RateLimit(pub Option<u32>);

/// `eep` by default. `cloudevents` is what the official SDKs read, and `raw` is the `data` alone.
#[derive(ToSchema)]
pub struct Format(pub Option<DeliveryFormat>);

/// Up to 20 headers to send with each request, which replace any earlier ones. Their values are
/// never shown again.
#[derive(ToSchema)]
pub struct Headers(pub Option<std::collections::BTreeMap<String, String>>);
