//! What starts a workflow's runs beside a request, and how many of them may go on at once.

mod chain;
mod respond;
mod schedule;

use std::sync::Arc;

use throughline_expr::{Budget, Expr, ExprError, SingleName, Template, expected};
use throughline_json::{self as json, Object, Value};
use throughline_protocol::pattern::Pattern;
use throughline_protocol::{ApiError, RunId, wire_enum};

pub use self::chain::{Chain, Verdict};
pub use self::respond::{Respond, Response, Success};
pub use self::schedule::{Cron, Missed, Overlap, Schedule, Tick};
use crate::param::{Param, Text};

#[derive(Debug)]
pub struct Trigger {
    pub name: String,
    pub kind: TriggerKind,
    pub when: Option<Expr>,
    pub inputs: Template,
    /// Whether the workflow unpacks a `payload=<json>` form itself, so that the host must not.
    pub keeps_form: bool,
}

/// A trigger with `enabled: false`.
#[derive(Debug)]
pub struct DisabledTrigger {
    pub name: String,
    pub kind: TriggerType,
    /// Set for an event trigger, which keeps its cursor in the feed. Its types may be missing.
    pub filter: Option<EventFilter>,
}

#[derive(Debug)]
pub enum TriggerKind {
    Schedule(Box<Schedule>),
    Webhook(Arc<Webhook>),
    Event(EventFilter),
}

wire_enum! {
    pub enum TriggerType {
        Schedule = "schedule",
        Webhook = "webhook",
        Event = "event",
    }
}

impl TriggerKind {
    pub fn trigger_type(&self) -> TriggerType {
        match self {
            Self::Schedule(_) => TriggerType::Schedule,
            Self::Webhook(_) => TriggerType::Webhook,
            Self::Event(_) => TriggerType::Event,
        }
    }
}

#[derive(Debug)]
pub struct Webhook {
    pub methods: Vec<http::Method>,
    /// `None` if anyone who knows the URL may start a run.
    pub verify: Option<Verify>,
    pub dedupe: Option<Dedupe>,
    /// Replaces the one that a request declares.
    pub charset: Option<String>,
    /// `None` if the sender gets the host's receipt.
    pub respond: Option<Respond>,
}

/// Names a delivery, so that a repeat of it can be told.
#[derive(Debug)]
pub struct Dedupe {
    pub name: Expr,
    /// Whether the sender gives only some kinds of delivery an id. The others are all distinct.
    pub is_optional: bool,
}

#[derive(Clone, Debug)]
pub struct Verify {
    pub scheme: Scheme,
    /// The names of secrets, any of which may have signed.
    pub secrets: Vec<String>,
    /// Where the signature is.
    pub header: http::HeaderName,
}

wire_enum! {
    pub enum Scheme {
        Standard = "standard",
        Stripe = "stripe",
        GitHub = "github",
        Slack = "slack",
        Shopify = "shopify",
        Twilio = "twilio",
        Hmac = "hmac",
    }
}

#[derive(Debug)]
pub struct EventFilter {
    /// An entity's name. Without one, whatever applications publish.
    pub source: Option<String>,
    pub types: Vec<Pattern>,
}

/// The limits on a workflow's runs that have begun and not ended.
#[derive(Debug)]
pub struct Concurrency {
    /// Without one, all runs share a key.
    pub key: Option<Param<Text>>,
    /// The limit for each key.
    pub limit: u32,
    /// The limit for all keys together.
    pub total: Option<u32>,
}

fn error_in(key: &str) -> impl FnOnce(ExprError) -> ApiError {
    move |error| ApiError::invalid(format!("the trigger's `{key}`: {error}"))
}

/// Each key has a whole budget, since each may go through the largest body.
impl Trigger {
    /// Whether `when` lets a firing start a run.
    pub fn wants(&self, firing: &Value) -> Result<bool, ApiError> {
        let Some(when) = &self.when else { return Ok(true) };
        when.test(&SingleName("trigger", firing), &mut Budget::for_step()).map_err(error_in("when"))
    }

    /// The inputs of the run that a firing starts.
    pub fn inputs_for(&self, firing: &Value) -> Result<Object, ApiError> {
        let inputs = self.inputs.render(&SingleName("trigger", firing), &mut Budget::for_step());
        match inputs.map_err(error_in("inputs"))? {
            Value::Object(inputs) => Ok(inputs),
            other => Err(error_in("inputs")(expected("names with values", &other))),
        }
    }
}

impl Webhook {
    /// What the delivery's repeats have in common. An empty name is refused, since every delivery
    /// without one would otherwise pass for a repeat of the first.
    pub fn delivery_name(&self, firing: &Value) -> Result<Option<String>, ApiError> {
        let Some(Dedupe { name, is_optional }) = &self.dedupe else { return Ok(None) };
        let name = name.evaluate_field(&SingleName("trigger", firing), &mut Budget::for_step());
        match name.map_err(error_in("dedupe"))? {
            name if !name.is_null() && name != "" => Ok(Some(json::canonical(&name))),
            _ if *is_optional => Ok(None),
            _ => Err(error_in("dedupe")(ExprError::new("it is empty for this request"))),
        }
    }

    /// The trigger's own reply, if it has one. `run` is `None` for a delivery that is ignored.
    pub fn response(
        &self,
        firing: &Value,
        run: Option<&RunId>,
    ) -> Result<Option<Response>, ApiError> {
        let response = self.respond.as_ref().map(|respond| respond.render(firing, run));
        response.transpose().map_err(error_in("respond"))
    }
}
