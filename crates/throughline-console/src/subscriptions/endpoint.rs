//! The forms that add an endpoint, change it, rotate its secret and delete it.
//!
//! A new secret is shown in the reply to its form, and so is never in a URL.

use askama::Template;
use throughline_json::{Object, Value};
use throughline_protocol::api::subscriptions::{
    NewSubscription, Patch, Rotation, Subscription, SubscriptionPatch,
};
use throughline_protocol::{ApiError, DeliveryFormat, Timestamp, add_header_lines};
use throughline_service::ApiKey;
use throughline_service::subscriptions::ApiSurface::Api;

use crate::format::{Choice, sentence};
use crate::layout::{Flash, Layout};
use crate::visit::{Form, PageResult, Visit, render, render_with_error};

const FORMATS: [(&str, &str); 3] = [
    ("eep", "EEP: the event in its envelope"),
    ("cloudevents", "CloudEvents: for the official SDKs"),
    ("raw", "Raw: the event's data alone"),
];

const OWNERS: [(&str, &str); 2] =
    [("key", "You: hidden from the customer"), ("entity", "The customer: shown in its portal")];

/// How long the old secret signs too, in seconds.
const OVERLAPS: [(&str, &str); 4] =
    [("86400", "1 day"), ("3600", "1 hour"), ("604800", "7 days"), ("0", "Stop it at once")];

#[derive(Template)]
#[template(path = "endpoint.html")]
struct EndpointPage<'a> {
    layout: Layout,
    /// `None` on the page that adds one.
    subscription: Option<&'a Subscription>,
    fields: Fields,
    /// A customer's entities. An operator types one.
    sources: Vec<Choice>,
    owners: Vec<Choice>,
    formats: Vec<Choice>,
    overlaps: Vec<Choice>,
    is_operator: bool,
    may_set_url: bool,
    error: Option<&'a ApiError>,
}

#[derive(Template)]
#[template(path = "secret.html")]
struct SecretPage<'a> {
    layout: Layout,
    id: &'a str,
    secret: &'a str,
    /// After a rotation, until when the old secret signs too.
    overlap_until: Option<Timestamp>,
    has_overlap: bool,
}

/// What the form's controls hold.
#[derive(Default)]
struct Fields {
    source: String,
    owner: String,
    url: String,
    /// The URL when the page was opened. One that was not edited is not sent, since whoever sets a
    /// URL decides which egress guard it passes.
    url_before: String,
    types: String,
    format: String,
    headers: String,
    removes_headers: bool,
}

impl Fields {
    fn typed(form: &Form) -> Self {
        let text = |name| form.filled(name).unwrap_or_default().trim().to_owned();
        Self {
            source: text("source"),
            owner: text("owner"),
            url: text("url"),
            url_before: text("url_before"),
            types: text("types"),
            format: text("format"),
            headers: text("headers"),
            removes_headers: form.filled("remove_headers").is_some(),
        }
    }

    fn stored(subscription: &Subscription) -> Self {
        let url = subscription.url.clone().unwrap_or_default();
        Self {
            url_before: url.clone(),
            url,
            types: subscription.types.join(", "),
            format: subscription.state.format.unwrap_or_default().to_string(),
            ..Self::default()
        }
    }

    fn types(&self) -> Vec<String> {
        let names = self.types.split(|c: char| c == ',' || c.is_whitespace());
        names.filter(|name| !name.is_empty()).map(String::from).collect()
    }

    fn format(&self) -> Patch<DeliveryFormat> {
        DeliveryFormat::parse(&self.format).map(Some)
    }

    fn headers(&self) -> Result<Patch<Value>, ApiError> {
        let mut headers = Object::new();
        add_header_lines(&mut headers, self.headers.lines())
            .map_err(|problem| ApiError::invalid_field("headers", problem))?;
        Ok(match headers.is_empty() {
            true => self.removes_headers.then_some(None),
            false => Some(Some(headers.into())),
        })
    }
}

impl EndpointPage<'_> {
    fn faulty_field(&self) -> Option<&str> {
        let field = self.error?.details.as_ref()?.get("field")?.as_str()?;
        let has_source = self.is_operator && self.subscription.is_none();
        (["url", "types", "headers"].contains(&field) || field == "source" && has_source)
            .then_some(field)
    }

    /// What is wrong with a field, without the name that the API begins with.
    fn fault(&self, field: &str) -> Option<String> {
        let message = &self.error.filter(|_| self.faulty_field() == Some(field))?.message;
        Some(sentence(message.strip_prefix(&format!("`{field}`: ")).unwrap_or(message)))
    }

    fn general_error(&self) -> Option<&ApiError> {
        self.error.filter(|_| self.faulty_field().is_none())
    }

    fn has_url(&self) -> bool {
        self.subscription.is_none_or(|subscription| subscription.url.is_some())
    }

    fn has_format(&self) -> bool {
        self.subscription.is_none_or(|subscription| subscription.state.format.is_some())
    }

    fn header_names(&self) -> &[String] {
        self.subscription.map_or(&[], |subscription| &subscription.state.header_names)
    }
}

fn page(
    visit: &Visit,
    subscription: Option<&Subscription>,
    fields: Fields,
    error: Option<&ApiError>,
) -> PageResult {
    let caller = visit.caller()?;
    let sources = Vec::from_iter(caller.key.sources.iter().map(|name| (&**name, &**name)));
    let page = EndpointPage {
        layout: Layout::of(visit),
        subscription,
        sources: Choice::among(&sources, Some(&fields.source)),
        owners: Choice::among(&OWNERS, Some(&fields.owner)),
        formats: Choice::among(&FORMATS, Some(&fields.format)),
        overlaps: Choice::among(&OVERLAPS, None),
        fields,
        is_operator: !caller.is_customer(),
        may_set_url: visit.service.may_create_subscription(caller),
        error,
    };
    render_with_error(&page, error)
}

pub(crate) async fn new(visit: Visit) -> PageResult {
    visit.service.check_may_create(visit.caller()?)?;
    let source = visit.query("source").unwrap_or_default();
    page(&visit, None, Fields { source, types: "*".to_owned(), ..Fields::default() }, None)
}

pub(crate) async fn create(visit: Visit) -> PageResult {
    let (caller, fields) = (visit.caller()?, Fields::typed(&visit.form));
    visit.service.check_may_create(caller)?;
    let created = async {
        let body = NewSubscription {
            source: fields.source.clone(),
            owner: (fields.owner == "entity").then(|| ApiKey::name_of_entity(&fields.source)),
            url: fields.url.clone(),
            types: fields.types(),
            format: fields.format(),
            headers: fields.headers()?,
            ..NewSubscription::default()
        };
        visit.service.create_subscription(caller, visit.input(&body)).await?.decode()
    };
    match created.await {
        Ok(created) => show_secret(&visit, &created.id, created.secret.as_deref(), None),
        Err(error) => page(&visit, None, fields, Some(&error)),
    }
}

pub(crate) async fn edit(visit: Visit) -> PageResult {
    let found = visit.service.subscription_to_change(visit.caller()?, &visit.id()).await?;
    page(&visit, Some(&found), Fields::stored(&found), None)
}

pub(crate) async fn change(visit: Visit) -> PageResult {
    let (service, caller, id) = (&visit.service, visit.caller()?, &visit.id());
    match visit.form.action() {
        "save" => save(&visit).await,
        "rotate" => {
            let overlap_seconds = visit.form.filled("overlap").map(str::parse).transpose();
            let overlap_seconds = overlap_seconds.map_err(|_| {
                ApiError::invalid_field("overlap", "the overlap must be in seconds")
            })?;
            let input = visit.input(&Rotation { secret: None, overlap_seconds });
            let rotated =
                service.rotate_subscription_secret(Api, caller, id, input).await?.decode()?;
            let until = Some(rotated.previous_secret_expires_at);
            show_secret(&visit, &rotated.subscription_id, rotated.secret.as_deref(), until)
        }
        "delete" => {
            service.cancel_subscription(Api, caller, id, visit.input(&())).await?.decode()?;
            Ok(visit.redirect(&Flash::Deleted.on("/subscriptions")))
        }
        _ => Err(Form::unknown_action()),
    }
}

async fn save(visit: &Visit) -> PageResult {
    let (caller, fields) = (visit.caller()?, Fields::typed(&visit.form));
    let found = visit.service.subscription_to_change(caller, &visit.id()).await?;
    let saved = async {
        let patch = SubscriptionPatch {
            url: Some(fields.url.clone()).filter(|url| *url != fields.url_before),
            types: Some(fields.types()),
            format: fields.format(),
            headers: fields.headers()?,
            ..SubscriptionPatch::default()
        };
        visit.service.patch_subscription(caller, &found.id, visit.input(&patch)).await?.decode()
    };
    match saved.await {
        Ok(_) => Ok(visit.redirect(&Flash::Saved.on(&format!("/subscriptions/{}", found.id)))),
        Err(error) => page(visit, Some(&found), fields, Some(&error)),
    }
}

fn show_secret(
    visit: &Visit,
    id: &str,
    secret: Option<&str>,
    overlap_until: Option<Timestamp>,
) -> PageResult {
    let secret = secret.unwrap_or_default();
    let has_overlap = overlap_until > Some(visit.service.world.clock.now());
    render(&SecretPage { layout: Layout::of(visit), id, secret, overlap_until, has_overlap })
}
