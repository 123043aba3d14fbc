//! The limits that a run shares with its descendants and its retries, which together are its
//! "tree".
//!
//! A child gets them in its own `configurable`. What counts against them is summed in one account
//! in the store. Before each decision the host says what the account holds, and the run logs what
//! others have added, so that it still follows from its own log.

use std::time::Duration;

use throughline_json::{Object, Value, json};
use throughline_protocol::{ApiError, ErrorCode, Failure, RunId, Spending, Timestamp};

use crate::limits::MAX_NODE_EXECUTIONS;
use crate::plan::Plan;
use crate::run::log::{CapBreached, SpentElsewhere};
use crate::run::{Decision, DecisionBuilder, Run, TaskId};
use crate::steps::ai;

const TOKENS_BREACH: &str = "budget-tokens";

impl Run {
    /// The `configurable` that the run was started with, or null.
    pub(crate) fn options(&self) -> &Value {
        self.state.configurable.as_ref().unwrap_or(&Value::Null)
    }

    /// The most that the tree may spend.
    fn spending_limits(&self) -> Spending {
        let limit =
            |section: &str, name: &str| self.options()[section][name].as_u64().unwrap_or(u64::MAX);
        Spending {
            tokens: limit("budget", "maxTokens"),
            retries: limit("budget", "maxRetries"),
            steps: limit("run", "recursionLimit"),
        }
    }

    /// What the tree has spent, as far as this run knows.
    pub fn spending(&self) -> Spending {
        self.state.spent.zip(self.state.lineage.spent_elsewhere, u64::saturating_add)
    }

    /// The id of the run's spending account, or `None` if it shares no limit with another run.
    pub fn account(&self) -> Option<&RunId> {
        if self.spending_limits() == Spending::UNLIMITED || self.state.lineage.is_replay() {
            return None;
        }
        let own = || self.plan.children().next().map(|_| &self.id);
        self.state.lineage.account.as_ref().or_else(own)
    }

    /// Records what the account holds. The decision advances nothing, and must commit with the next
    /// one.
    pub fn record_spending(&mut self, account: Spending, now: Timestamp) -> Decision {
        let known = self.state.lineage.spent_elsewhere;
        let spent = account.zip(self.state.spent, u64::saturating_sub).zip(known, u64::max);
        let mut builder = DecisionBuilder::new(self, now);
        if spent != known {
            builder.log(SpentElsewhere { spent });
        }
        builder.build(false)
    }

    /// The limits that the run assumes to be unbroken. If other runs have broken one meanwhile, its
    /// decision must not commit.
    pub fn assumed_limits(&self) -> Spending {
        let unbroken = |limit, spent| if spent <= limit { limit } else { u64::MAX };
        self.spending_limits().zip(self.spending(), unbroken)
    }

    pub(crate) fn has_retries_left(&self) -> bool {
        self.spending().retries < self.spending_limits().retries
    }

    /// The limit that one more step would pass.
    pub(crate) fn reached_execution_limit(&self) -> Option<u64> {
        let shared = self.spending_limits().steps;
        let own = (self.state.spent.steps >= MAX_NODE_EXECUTIONS).then_some(MAX_NODE_EXECUTIONS);
        (self.spending().steps >= shared).then_some(shared).or(own)
    }

    pub(crate) fn check_tokens_left(&self) -> Result<(), Failure> {
        match token_budget(self) {
            Some(limit) if self.spending().tokens >= limit => {
                let message = format!("nothing is left of the run's budget of {limit} tokens");
                Err(Failure::permanent(ErrorCode::BudgetExhausted, TOKENS_BREACH, message))
            }
            _ => Ok(()),
        }
    }

    /// The `configurable` that a child run inherits. An inline step, such as a compensation, may run when
    /// the run is out of time or of steps, so its child run does not inherit those two limits.
    pub(crate) fn configurable_for_child(&self, is_inline: bool) -> Option<Value> {
        let own = self.state.configurable.as_ref()?;
        let bounds = ["recursionLimit", "runTimeoutMs"].into_iter().filter(|_| !is_inline);
        let bounds = Object::from_iter(
            bounds.filter_map(|name| Some((name, own["run"].get(name)?.clone()))),
        );
        let sections = [
            ("budget", own.get("budget").cloned()),
            ("run", (!bounds.is_empty()).then(|| bounds.into())),
            ("extensions", ai::options::extensions_for_child(own)),
        ];
        let mut configurable = None;
        for (name, section) in sections {
            if let Some(section) = section {
                configurable.get_or_insert_with(|| json!({"version": 1}))[name] = section;
            }
        }
        configurable
    }

    /// When the `runTimeoutMs` of the tree's first run is up.
    pub(crate) fn tree_deadline(&self) -> Option<Timestamp> {
        self.state
            .lineage
            .deadline()
            .or(self.own_timeout().map(|limit| self.clock_started_at() + limit))
    }

    pub(crate) fn own_timeout(&self) -> Option<Duration> {
        self.options()["run"]["runTimeoutMs"].as_u64().map(Duration::from_millis)
    }

    /// The tree's deadline, if no ancestor's end would cancel this run.
    pub(crate) fn detached_deadline(&self) -> Option<Timestamp> {
        self.state.lineage.deadline().filter(|_| self.state.lineage.follows().is_none())
    }
}

fn token_budget(run: &Run) -> Option<u64> {
    run.options()["budget"]["maxTokens"].as_u64()
}

pub(crate) fn fail_if_overspent(builder: &mut DecisionBuilder, task: TaskId) {
    let observed = builder.run.spending().tokens;
    if let Some(limit) = token_budget(builder.run).filter(|limit| observed > *limit) {
        let node_id = Some(builder.node_id(task));
        let message = format!("the run has used {observed} tokens, and its budget is {limit}");
        let breach = CapBreached { kind: TOKENS_BREACH.to_owned(), limit, observed, node_id };
        builder.breach(breach, ErrorCode::BudgetExhausted, message);
    }
}

/// Refuses options that the workflow's model calls, or its children's, would not keep to.
pub(crate) fn check_model_options(plan: &Plan, configurable: &Value) -> Result<(), ApiError> {
    let asks = plan.nodes.iter().any(|node| node.step.has_policy(|policy| policy.uses_model));
    match asks || plan.children().next().is_some() {
        true => ai::options::check(configurable, asks),
        false => Ok(()),
    }
}
