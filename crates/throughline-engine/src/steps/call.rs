//! What all the steps that make a call have in common.

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use throughline_protocol::Failure;

use super::http;
use crate::plan::Http;
use crate::run::limits::DEFAULT_CALL_TIMEOUT;
use crate::run::turn::Turn;
use crate::run::{Answer, Attempt, Call, Effect, Run, Unit};

impl Run {
    /// The identity of an effect. It leaves out the attempt's number, so no retry or restart
    /// changes it.
    pub fn effect_key(&self, Attempt { unit, round, .. }: Attempt) -> String {
        let mut identity = format!("{}\n{}", self.id, self.plan.id_of(unit));
        if round > 0 {
            identity += &format!("\n{round}");
        }
        HEXLOWER.encode(&Sha256::digest(identity)[..16])
    }
}

impl Turn<'_> {
    pub(super) fn begin_call(&mut self, unit: Unit, step: &Http) -> Result<(), Failure> {
        let attempt = self.run.latest_attempt(unit);
        let key = self.run.effect_key(attempt);
        let request = self.in_step(unit, |scope, budget| http::render(step, key, scope, budget))?;
        let timeout = self.plan.nodes[unit.node].timeout.unwrap_or(DEFAULT_CALL_TIMEOUT);
        self.calls.push(Call { attempt, timeout, effect: Effect::Http(request) });
        Ok(())
    }

    pub(crate) fn end_call(&mut self, attempt: Attempt, result: &Result<Answer, Failure>) {
        if !self.run.awaits(attempt) {
            return;
        }
        match result {
            Ok(Answer::Http(reply)) => self.take_reply(attempt.unit, reply),
            Err(failure) => self.retry_or_fail(attempt.unit, failure.clone(), None),
        }
    }
}
