//! Checks of the members of a request that configure a subscription.

use throughline_events::gates;
use throughline_events::webhooks::signing::{KEY_BYTES, standard_key};
use throughline_events::webhooks::{CustomHeaders, Filter, Selector, Subscription};
use throughline_json::{self as json, Object, Str, Value};
use throughline_platform::egress::Egress;
use throughline_platform::{Sealed, World};
use throughline_protocol::api::subscriptions::{Patch, SubscriptionOptions};
use throughline_protocol::pattern::Pattern;
use throughline_protocol::{ApiError, DeliveryFormat, ErrorCode};
use url::Url;

const MAX_PATTERNS: usize = 50;
const MAX_URL_BYTES: usize = 2048;

/// [`SubscriptionOptions`] that have passed their checks.
pub(super) struct Options {
    filter: Patch<Filter>,
    metadata: Patch<Object>,
    tier: Patch<String>,
    proofs: Patch<Vec<Value>>,
    ordered: Patch<bool>,
    rate_limit: Patch<u32>,
    format: Patch<DeliveryFormat>,
    headers: Patch<CustomHeaders>,
}

impl Options {
    pub fn check(options: SubscriptionOptions) -> Result<Self, ApiError> {
        let invalid = |name: &str, problem: &str| {
            ApiError::invalid_field(name, format!("`{name}`: {problem}"))
        };
        Ok(Self {
            filter: try_map(options.filter, |value| {
                Filter::try_from(value).map_err(|problem| invalid("filter", &problem))
            })?,
            metadata: try_map(options.metadata, metadata)?,
            tier: try_map(options.tier, |tier| match tier.len() {
                1..=32 => Ok(tier),
                _ => Err(invalid("tier", "a tier's name has 1 to 32 characters")),
            })?,
            proofs: try_map(options.gate_proofs, |value| {
                gates::parse_proofs(value).map_err(|problem| invalid("gate_proofs", &problem))
            })?,
            ordered: options.ordered,
            rate_limit: try_map(options.rate_limit, |rate| match u32::try_from(rate) {
                Ok(rate @ 1..=1_000_000) => Ok(rate),
                _ => Err(invalid("rate_limit", "expected from 1 to 1000000 requests a second")),
            })?,
            format: options.format,
            headers: try_map(options.headers, |value| {
                CustomHeaders::parse(&value).map_err(|problem| invalid("headers", &problem))
            })?
            .map(Option::flatten),
        })
    }

    /// Whether the request replaces or clears the headers.
    pub fn sets_headers(&self) -> bool {
        self.headers.is_some()
    }

    pub fn apply(&self, world: &World, subscription: &mut Subscription) -> Result<(), ApiError> {
        let format = self.format.map(Option::unwrap_or_default);
        if format.is_some_and(|it| it != DeliveryFormat::Eep) && !subscription.has_format() {
            let message = "only a webhook of EEP's has a choice of `format`";
            return Err(ApiError::invalid_field("format", message));
        }
        let config = &mut subscription.config;
        if matches!(self.headers, Some(Some(_))) && config.url.is_none() {
            let message = "this subscription is read over SSE, so it has no `headers`";
            return Err(ApiError::invalid_field("headers", message));
        }
        if let Selector::Eep { filter, .. } = &mut config.selector {
            assign(filter, self.filter.clone());
        } else if matches!(self.tier, Some(Some(_))) {
            // A tier belongs to one entity, and an OpenWOP webhook follows every workflow.
            return Err(ApiError::invalid_field("tier", "an OpenWOP webhook has no tier"));
        } else if matches!(self.filter, Some(Some(_))) {
            return Err(ApiError::invalid_field("filter", "an OpenWOP webhook has no filter"));
        }
        let seal = |proofs: &Vec<Value>| Sealed::new(world, &json::to_text(proofs));
        assign(&mut config.metadata, self.metadata.clone());
        assign(&mut config.tier, self.tier.clone());
        assign(&mut config.proofs, self.proofs.as_ref().map(|proofs| proofs.as_ref().map(seal)));
        assign(&mut config.ordered, self.ordered.map(Option::unwrap_or_default));
        assign(&mut config.rate_limit, self.rate_limit);
        assign(&mut config.format, format);
        let headers = self.headers.as_ref().map(|given| given.as_ref().map(|it| it.seal(world)));
        assign(&mut config.headers, headers);
        Ok(())
    }
}

fn try_map<T, U>(
    member: Patch<T>,
    check: impl FnOnce(T) -> Result<U, ApiError>,
) -> Result<Patch<U>, ApiError> {
    member.map(|value| value.map(check).transpose()).transpose()
}

/// Sets `target` if the request has a value for it.
pub(super) fn assign<T>(target: &mut T, given: Option<T>) {
    if let Some(given) = given {
        *target = given;
    }
}

fn metadata(members: Object) -> Result<Object, ApiError> {
    let fits = |(key, value): (&Str, &Value)| {
        key.len() <= 256 && value.as_str().is_some_and(|text| text.len() <= 1024)
    };
    if members.len() > 10 || !members.iter().all(fits) {
        let message = "`metadata` has at most 10 strings, of up to 1024 bytes each";
        return Err(ApiError::invalid_field("metadata", message));
    }
    Ok(members)
}

pub(super) fn patterns(field: &str, texts: &[String]) -> Result<Vec<Pattern>, ApiError> {
    let invalid = |message| ApiError::invalid_field(field, message);
    if !(1..=MAX_PATTERNS).contains(&texts.len()) {
        return Err(invalid(format!("`{field}` must list 1 to {MAX_PATTERNS} patterns")));
    }
    texts.iter().map(|text| Pattern::parse(text).map_err(invalid)).collect()
}

/// Parses an endpoint's URL, and checks that the egress guard would allow a request to it now.
pub(super) async fn endpoint(
    egress: &dyn Egress,
    field: &str,
    text: &str,
) -> Result<Url, ApiError> {
    let url = parse_url(field, text)?;
    check_reach(egress, field, &url).await.map(|()| url)
}

pub(super) async fn check_reach(
    egress: &dyn Egress,
    field: &str,
    url: &Url,
) -> Result<(), ApiError> {
    egress.check(url).await.map_err(|error| url_rejected(field, &error.message))
}

fn url_rejected(field: &str, cause: &str) -> ApiError {
    ApiError::new(ErrorCode::WebhookUrlRejected, format!("`{field}`: {cause}")).with("field", field)
}

pub(super) fn parse_url(field: &str, text: &str) -> Result<Url, ApiError> {
    let rejected = |cause: &str| url_rejected(field, cause);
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
    Ok(url)
}

/// Checks that a secret which the subscriber chose is one that Svix or Standard Webhooks allows.
pub(super) fn standard_secret(secret: &str) -> Result<(), ApiError> {
    secret_of_up_to(*KEY_BYTES.end(), secret)
}

/// OpenWOP keeps to the limit of Standard Webhooks.
pub(super) fn openwop_secret(secret: &str) -> Result<(), ApiError> {
    secret_of_up_to(64, secret)
}

fn secret_of_up_to(most: usize, secret: &str) -> Result<(), ApiError> {
    if standard_key(secret).is_some_and(|key| key.len() <= most) {
        return Ok(());
    }
    let least = KEY_BYTES.start();
    let message = format!("`secret` must be `whsec_` and the base64 of {least} to {most} bytes");
    Err(ApiError::invalid_field("secret", message))
}
