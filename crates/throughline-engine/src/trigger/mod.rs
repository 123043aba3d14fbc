//! What starts a workflow's runs beside a request, and how many of them may go on at once.

mod chain;
mod schedule;

use throughline_expr::{Budget, Expr, ExprError, SingleName, Template, expected};
use throughline_json::{self as json, Object, Value};
use throughline_protocol::pattern::Pattern;
use throughline_protocol::{ApiError, wire_enum};

pub use self::chain::{Chain, Verdict};
pub use self::schedule::{Cron, Missed, Schedule, Tick};
use crate::param::{Param, Text};

#[derive(Debug)]
pub struct Trigger {
    pub name: String,
    pub kind: TriggerKind,
    pub when: Option<Expr>,
    pub inputs: Template,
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
    Webhook(Webhook),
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
    /// Names a delivery, so that a repeat of it can be told.
    pub dedupe: Option<Expr>,
}

#[derive(Debug)]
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

impl Trigger {
    /// The inputs of the run that a firing starts, or nothing if `when` passes it over.
    pub fn inputs_for(&self, firing: &Value) -> Result<Option<Object>, ApiError> {
        let (scope, budget) = (&SingleName("trigger", firing), &mut Budget::for_step());
        let wanted = self.when.as_ref().map_or(Ok(true), |when| when.test(scope, budget));
        if !wanted.map_err(error_in("when"))? {
            return Ok(None);
        }
        match self.inputs.render(scope, budget).map_err(error_in("inputs"))? {
            Value::Object(inputs) => Ok(Some(inputs)),
            other => Err(error_in("inputs")(expected("names with values", &other))),
        }
    }
}

impl Webhook {
    /// What the delivery's repeats have in common. An empty name is refused, since every delivery
    /// without one would otherwise pass for a repeat of the first.
    pub fn delivery_name(&self, firing: &Value) -> Result<Option<String>, ApiError> {
        let Some(dedupe) = &self.dedupe else { return Ok(None) };
        let name = dedupe.evaluate_field(&SingleName("trigger", firing), &mut Budget::for_step());
        match name.map_err(error_in("dedupe"))? {
            name if name.is_null() || name == "" => {
                Err(error_in("dedupe")(ExprError::new("it is empty for this request")))
            }
            name => Ok(Some(json::canonical(&name))),
        }
    }
}
