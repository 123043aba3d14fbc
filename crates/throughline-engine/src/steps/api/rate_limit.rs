//! A call's `rate_limit`, which all of a tenant's runs share by its key. The host enforces it.

use std::time::Duration;

use throughline_expr::ExprError;
use throughline_json::Value;
use throughline_protocol::{ErrorCode, Failure};

use super::{Key, StepContext, expression_failure};
use crate::config::NodeConfig;
use crate::duration;
use crate::param::{FromJson, Param, Text, expected};
use crate::syntax::{Layout, optional};

const MAX_CALLS: u32 = 1_000_000;
const MAX_PERIOD: Duration = Duration::from_secs(31 * 24 * 60 * 60);
const MAX_KEY_BYTES: usize = 1 << 10;

impl Key {
    pub const RATE_LIMIT: Self = Self::renamed(
        "rate_limit",
        "rateLimit",
        "type: object, required: [key, rate], additionalProperties: false, properties: \
         {key: {type: [string, number]}, rate: {type: string, examples: [5/1s, 100/1m]}}",
    );
}

#[derive(Clone, Debug, PartialEq)]
pub struct RateLimit {
    pub key: String,
    pub rate: Rate,
}

impl RateLimit {
    const REASON: &str = "rate-limit";

    pub fn is_postponement(failure: &Failure) -> bool {
        let reason = failure.details.as_ref().and_then(|details| details.get("reason"));
        reason.is_some_and(|reason| *reason == Self::REASON)
    }

    /// The result of an attempt that was not sent, since it must wait for its turn.
    pub fn postponement(&self, wait: Duration) -> Failure {
        let Rate { calls, period } = self.rate;
        let period = humantime::format_duration(period);
        let message = format!("the call waits for its turn under the limit of {calls}/{period}");
        let failure = Failure::transient(ErrorCode::RateLimited, Self::REASON, message);
        super::with_retry_after(failure.with("key", self.key.as_str()).with("sent", false), wait)
    }
}

/// At most `calls` in any `period`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub calls: u32,
    pub period: Duration,
}

impl FromJson for Rate {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        let parse = |text: &str| {
            let (calls, period) = text.split_once('/')?;
            let calls =
                calls.trim().parse().ok().filter(|calls| (1..=MAX_CALLS).contains(calls))?;
            let period =
                duration::parse(period).or_else(|_| duration::parse(&format!("1{period}")));
            let is_in_range = |period: &_| (Duration::from_millis(1)..=MAX_PERIOD).contains(period);
            Some(Self { calls, period: period.ok().filter(is_in_range)? })
        };
        let what = "a rate such as 5/1s or 100/1m, of up to 1000000 calls in up to 31d";
        value.as_str().and_then(parse).ok_or_else(|| expected(what, &value))
    }
}

#[derive(Debug)]
pub struct RateLimitSetting {
    key: Param<Text>,
    rate: Param<Rate>,
}

impl RateLimitSetting {
    /// Returns `Some(None)` if the step has none.
    pub(crate) fn compile(node: &NodeConfig) -> Option<Option<Self>> {
        optional(node.fields.get("rateLimit"), |tree| {
            let fields =
                Layout::closed("`rate_limit`", &["key", "rate"]).read(tree, node.report)?;
            let key = fields.required("key").and_then(|key| node.exprs.text(key));
            let rate = fields.required("rate").and_then(|rate| node.exprs.param(rate));
            Some(Self { key: key?, rate: rate? })
        })
    }

    pub(crate) fn render(&self, context: &mut StepContext) -> Result<RateLimit, Failure> {
        let key = self.key.resolve_field(context.run, context.budget).and_then(|key| {
            let message = format!("expected text of 1 to {MAX_KEY_BYTES} bytes");
            key.filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len()))
                .ok_or(ExprError::new(message))
        });
        let key = key.map_err(expression_failure("rate_limit.key"))?;
        Ok(RateLimit { key, rate: context.resolve("rate_limit.rate", &self.rate)? })
    }
}
