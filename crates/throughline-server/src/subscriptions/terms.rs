//! The fields of a request that set a subscription's terms, each with its checks.

use throughline_events::webhooks::{Filter, Selector, Subscription, SubscriptionMatcher};
use throughline_events::{AccessDenied, gates};
use throughline_json::{self as json, Object, Str, Value};
use throughline_platform::{Sealed, World};
use throughline_protocol::pattern::Pattern;
use throughline_protocol::{ApiError, ErrorCode};
use url::Url;

use crate::fields::Fields;

/// The fields that [`Options`] reads.
pub(super) const OPTIONS: &[&str] =
    &["filter", "metadata", "tier", "gate_proofs", "ordered", "rate_limit"];

const MAX_PATTERNS: usize = 50;
const MAX_URL_BYTES: usize = 2048;

/// What may be changed on an existing subscription too. A field that is absent is left as it is,
/// and one that is null is cleared.
#[derive(Clone, Debug)]
pub(crate) struct Options {
    filter: Option<Option<Filter>>,
    metadata: Option<Option<Object>>,
    tier: Option<Option<String>>,
    proofs: Option<Option<Vec<Value>>>,
    ordered: Option<Option<bool>>,
    rate_limit: Option<Option<u32>>,
}

impl Options {
    pub fn take(fields: &mut Fields) -> Result<Self, ApiError> {
        let invalid =
            |name: &str, fault: String| ApiError::invalid_field(name, format!("`{name}`: {fault}"));
        Ok(Self {
            filter: fields.patch("filter", |value: Value| {
                Filter::try_from(value).map_err(|fault| invalid("filter", fault))
            })?,
            metadata: fields.patch("metadata", metadata)?,
            tier: fields.patch("tier", |tier: String| match tier.len() {
                1..=32 => Ok(tier),
                _ => Err(invalid("tier", "a tier's name has 1 to 32 characters".to_owned())),
            })?,
            proofs: fields.patch("gate_proofs", |value| {
                gates::parse_proofs(value).map_err(|fault| invalid("gate_proofs", fault))
            })?,
            ordered: fields.patch("ordered", Ok)?,
            rate_limit: fields.patch("rate_limit", |rate: u64| match u32::try_from(rate) {
                Ok(rate @ 1..=1_000_000) => Ok(rate),
                _ => Err(invalid(
                    "rate_limit",
                    "expected from 1 to 1000000 requests a second".to_owned(),
                )),
            })?,
        })
    }

    pub fn apply(self, world: &World, subscription: &mut Subscription) -> Result<(), ApiError> {
        // A tier is one entity's, and such a webhook follows every workflow.
        if subscription.is_openwop() && matches!(self.tier, Some(Some(_))) {
            return Err(ApiError::invalid_field("tier", "an OpenWOP webhook has no tier"));
        }
        let config = &mut subscription.config;
        match (&mut config.selector, self.filter) {
            (Selector::Eep { filter, .. }, Some(given)) => *filter = given,
            (Selector::OpenWop { .. }, Some(Some(_))) => {
                return Err(ApiError::invalid_field("filter", "an OpenWOP webhook has no filter"));
            }
            _ => {}
        }
        let seal = |proofs: Vec<Value>| Sealed::new(world, &json::to_text(&proofs));
        set(&mut config.metadata, self.metadata);
        set(&mut config.tier, self.tier);
        set(&mut config.proofs, self.proofs.map(|proofs| proofs.map(seal)));
        set(&mut config.ordered, self.ordered.map(Option::unwrap_or_default));
        set(&mut config.rate_limit, self.rate_limit);
        Ok(())
    }
}

pub(super) fn set<T>(place: &mut T, given: Option<T>) {
    if let Some(given) = given {
        *place = given;
    }
}

fn metadata(members: Object) -> Result<Object, ApiError> {
    let fits = |(key, value): (&Str, &Value)| {
        key.len() <= 256 && value.as_str().is_some_and(|text| text.len() <= 1024)
    };
    match members.len() <= 10 && members.iter().all(fits) {
        true => Ok(members),
        false => Err(ApiError::invalid_field(
            "metadata",
            "`metadata` has at most 10 strings, of up to 1024 bytes each",
        )),
    }
}

pub(super) fn patterns(field: &str, texts: &[String]) -> Result<Vec<Pattern>, ApiError> {
    if !(1..=MAX_PATTERNS).contains(&texts.len()) {
        return Err(ApiError::invalid_field(
            field,
            format!("`{field}` must list 1 to {MAX_PATTERNS} patterns"),
        ));
    }
    texts
        .iter()
        .map(|text| Pattern::parse(text).map_err(|fault| ApiError::invalid_field(field, fault)))
        .collect()
}

/// An endpoint that the egress guard would let a request reach now.
pub(crate) async fn endpoint(world: &World, field: &str, text: &str) -> Result<Url, ApiError> {
    let rejected = |cause: &str| {
        ApiError::new(ErrorCode::WebhookUrlRejected, format!("`{field}`: {cause}"))
            .with("field", field)
    };
    if text.len() > MAX_URL_BYTES {
        return Err(rejected(&format!("a URL may have at most {MAX_URL_BYTES} bytes")));
    }
    let url =
        Url::parse(text).map_err(|error| rejected(&format!("this is not a URL ({error})")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(rejected(
            "a URL is stored and shown, so it may not hold a password; verify the signature instead",
        ));
    }
    world.egress.check(&url).await.map_err(|error| rejected(&error.message))?;
    Ok(url)
}

/// A secret that the subscriber has chosen.
pub(crate) fn check_secret(secret: &str, must_be_standard: bool) -> Result<(), ApiError> {
    if must_be_standard && throughline_events::webhooks::signing::standard_key(secret).is_none() {
        return Err(ApiError::invalid_field(
            "secret",
            "`secret` must be `whsec_` and the base64 of 24 to 64 bytes",
        ));
    }
    match secret.len() {
        1..=1024 => Ok(()),
        _ => Err(ApiError::invalid_field("secret", "`secret` has 1 to 1024 bytes")),
    }
}

/// Refuses a subscription whose owner could not read what it asks for, which would otherwise
/// look healthy and get nothing.
pub(crate) async fn check_owner(
    world: &World,
    subscription: &Subscription,
) -> Result<(), ApiError> {
    let needs =
        if subscription.is_openwop() { "`runs:read`" } else { "`read:events` for that source" };
    match SubscriptionMatcher::new(world, subscription)?.check_owner().await? {
        None => Ok(()),
        Some(AccessDenied::NoKey) => {
            let owner = json::excerpt(&subscription.row.owner);
            let message = format!(
                "a subscription gets only what its owner may read, and no live key named `{owner}` has {needs}"
            );
            Err(ApiError::new(ErrorCode::Forbidden, message))
        }
        Some(AccessDenied::Gate(denial)) => {
            Err(ApiError::new(ErrorCode::Forbidden, denial.to_string())
                .with("gate", denial.document()))
        }
    }
}
