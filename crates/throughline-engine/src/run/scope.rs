//! The names that a step's expressions can read, and the values on its input ports.

use std::cell::OnceCell;

use throughline_expr::{Budget, CALLBACK_URL, ExprError, NOW, SECRETS, Scope, StepView, VARS};
use throughline_json::{self as json, Object, Value, json};
use throughline_protocol::{ErrorCode, Failure, Timestamp};

use crate::limits::MAX_OUTPUT_BYTES;
use crate::plan::{Edge, NodeIndex, Port, Role};
use crate::run::log::Identity;
use crate::run::schedule::conditions::{Arrival, arrival};
use crate::run::{Phase, Run, TaskId};
use crate::steps::api::{RunView, expression_failure};

pub(crate) struct RunScope<'a> {
    pub(crate) run: &'a Run,
    /// Steps that settled after this event read as unsettled.
    horizon: u32,
    /// The task whose settings are being evaluated, if any.
    task: Option<TaskId>,
    about_run: OnceCell<Value>,
    index: OnceCell<Value>,
    now: OnceCell<Value>,
    earlier_variables: OnceCell<Option<Value>>,
    link: OnceCell<Option<Value>>,
    callback_urls: OnceCell<Value>,
    secrets: Option<&'a Value>,
    /// The outputs of a pass that is being collected.
    result: Option<&'a Value>,
}

impl<'a> RunScope<'a> {
    pub fn now(run: &'a Run) -> Self {
        Self::as_of(run, u32::MAX, None)
    }

    fn as_of(run: &'a Run, horizon: u32, task: Option<TaskId>) -> Self {
        Self {
            run,
            horizon,
            task,
            about_run: OnceCell::new(),
            index: OnceCell::new(),
            now: OnceCell::new(),
            earlier_variables: OnceCell::new(),
            link: OnceCell::new(),
            callback_urls: OnceCell::new(),
            secrets: None,
            result: None,
        }
    }

    /// The run as it was when the task's step first started. Every attempt therefore sends the same
    /// request under its one idempotency key, whatever has settled since.
    pub fn of_task(run: &'a Run, task: TaskId) -> Self {
        Self::as_of(run, run.state.nodes[task.node].first_sequence, Some(task))
    }

    pub fn with_secrets(self, secrets: &'a Value) -> Self {
        Self { secrets: Some(secrets), ..self }
    }

    pub fn with_result(self, result: &'a Value) -> Self {
        Self { result: Some(result), ..self }
    }

    pub fn view(&self, node: NodeIndex) -> StepView<'a> {
        let state = &self.run.state.nodes[node];
        match &state.task.phase {
            _ if state.settled_sequence > self.horizon => StepView::Unsettled,
            Phase::Completed(outputs) => StepView::Completed(outputs),
            Phase::Failed(failure) => StepView::Failed(failure),
            Phase::Skipped => StepView::Skipped,
            Phase::Cancelled if state.has_lost_race => StepView::Skipped,
            _ => StepView::Unsettled,
        }
    }

    pub fn outputs(&self, node: NodeIndex) -> Option<&'a Object> {
        if let StepView::Completed(outputs) = self.view(node) { Some(outputs) } else { None }
    }

    fn incoming(&self) -> &'a [Edge] {
        self.task.map_or(&[], |task| &self.run.plan.nodes[task.node].incoming)
    }

    /// In a `notify` step, the link at which its owner's interrupt can be answered.
    fn link(&self) -> Option<&Value> {
        let Role::Notification { owner } = self.run.plan.nodes[self.task?.node].role else {
            return None;
        };
        self.link.get_or_init(|| self.run.link_to(TaskId::step(owner)).map(Value::from)).as_ref()
    }

    /// What `now()` gives. It comes from the log, so every attempt and every replay gets the same.
    fn time(&self) -> Timestamp {
        let Some(task) = self.task else { return self.run.state.last_record_at };
        let started = self
            .run
            .find_task(task)
            .filter(|task| task.starts > 0)
            .map(|task| task.first_started_at);
        // `repeat.while` is asked for a pass that has not begun, and can be asked again after a delay.
        let between_passes =
            || Some(self.run.state.nodes[task.node].children.as_ref()?.last_settled_at);
        let time = self.run.identity_of(self.task).now.or(started).or_else(between_passes);
        time.unwrap_or(self.run.state.last_record_at)
    }

    /// The names that a pass adds. A compensation reads those of the pass that it undoes.
    fn of_pass(&self, name: &str) -> Option<&Value> {
        let task = self.task?;
        let undone = self.run.undone_by(task).filter(|undone| undone.child.is_some());
        let pass = self.run.pass(undone.unwrap_or(task))?;
        match name {
            "item" => pass.item,
            "index" => Some(self.index.get_or_init(|| pass.index.into())),
            "result" => self.result.or(pass.result),
            "previous" => pass.previous,
            _ => None,
        }
    }

    fn read(&self, port: &Port, budget: &mut Budget) -> Result<Option<Value>, ExprError> {
        let (found, optional, wanted) = match port {
            Port::Static(value) => return budget.copy(value).map(Some),
            Port::Expression(expression) => return expression.evaluate(self, budget).map(Some),
            Port::Variable { name, optional } => (self.variables().get(name), optional, name),
            Port::Connection { node, output, optional } => {
                (self.outputs(*node).and_then(|outputs| outputs.get(output)), optional, output)
            }
        };
        if found.is_none() && !optional {
            let message = format!("`{wanted}` has no value, and the port is not optional");
            return Err(ExprError::new(message));
        }
        found.map(|value| budget.copy(value)).transpose()
    }
}

impl RunView for RunScope<'_> {
    fn ports(&self, budget: &mut Budget) -> Result<Object, Failure> {
        let Some(task) = self.task else { return Ok(Object::new()) };
        let node = &self.run.plan.nodes[task.node];
        let mut ports = Ports::default();
        for edge in &node.incoming {
            if let (Some((from, to)), Some(outputs)) = (&edge.carries, self.outputs(edge.source))
                && arrival(self, edge, budget)? == Arrival::Completed
            {
                let carried = match outputs.get(from) {
                    Some(output) => budget.copy(output),
                    None => budget.copy(&outputs.clone().into()),
                };
                ports.put(to, carried.map_err(expression_failure(&format!("inputs.{to}")))?)?;
            }
        }
        for (name, port) in &node.ports {
            let failure = |error| expression_failure(&format!("inputs.{name}"))(error);
            if let Some(value) = self.read(port, budget).map_err(failure)? {
                ports.put(name, value)?;
            }
        }
        let refinement = self.run.plan.refinement_around(task.node);
        let port = refinement.filter(|refinement| refinement.target == task.node);
        if let Some(name) = port.and_then(|refinement| refinement.history_port.as_ref())
            && let Some(history) = self.run.history_for_port(task.node)
        {
            ports.put(name, budget.copy(&history).map_err(expression_failure("history"))?)?;
        }
        Ok(ports.values)
    }
    fn main_input(&self, port: &str, budget: &mut Budget) -> Result<Value, Failure> {
        let mut ports = self.ports(budget)?;
        if let Some(wired) = ports.remove(port).or_else(|| ports.remove("input")) {
            return Ok(wired);
        }
        let incoming = self.incoming();
        let mut sources =
            Vec::from_iter(self.variables().as_object().filter(|_| incoming.is_empty()));
        for edge in incoming {
            if arrival(self, edge, budget)? == Arrival::Completed {
                sources.extend(self.outputs(edge.source));
            }
        }
        let mut merged = Object::new();
        for outputs in sources {
            budget.spend_on_members(outputs).map_err(expression_failure("inputs"))?;
            merged.extend(outputs.clone());
        }
        Ok(merged.remove(port).unwrap_or_else(|| merged.into()))
    }

    fn source_outputs(&self) -> Vec<&Object> {
        self.incoming().iter().filter_map(|edge| self.outputs(edge.source)).collect()
    }

    fn variables(&self) -> &Value {
        let earlier = self.earlier_variables.get_or_init(|| self.run.variables_at(self.horizon));
        earlier.as_ref().unwrap_or(self.run.variables())
    }

    fn options(&self) -> &Value {
        self.run.options()
    }

    fn idempotency_key(&self) -> String {
        self.task.map(|task| self.run.effect_key(self.run.latest_attempt(task))).unwrap_or_default()
    }
}

/// Port values under a limit on their sum, since many ports can copy the same large output.
#[derive(Default)]
struct Ports {
    values: Object,
    size: usize,
}

impl Ports {
    fn put(&mut self, name: &str, value: Value) -> Result<(), Failure> {
        self.size += json::storable_size(&value).unwrap_or(MAX_OUTPUT_BYTES + 1);
        if self.size > MAX_OUTPUT_BYTES {
            let message =
                format!("the step's inputs are larger than {} MiB", MAX_OUTPUT_BYTES >> 20);
            return Err(Failure::permanent(ErrorCode::PayloadTooLarge, "input-too-large", message));
        }
        self.values.insert(name.to_owned(), value);
        Ok(())
    }
}

impl Scope for RunScope<'_> {
    fn name(&self, name: &str) -> Option<&Value> {
        let Run { plan, state, .. } = self.run;
        match name {
            "inputs" => Some(self.variables()),
            SECRETS => self.secrets,
            VARS => state.vars.as_ref(),
            "run" => Some(self.about_run.get_or_init(|| {
                let Identity { run: id, started_at, .. } = self.run.identity_of(self.task);
                let mut about = json!({
                    "id": id,
                    "workflow": plan.id,
                    "tenant": id.tenant,
                    "started_at": started_at,
                    "started_by": self.run.started_by(),
                    "tags": self.run.tags(),
                });
                if state.ending.is_some() {
                    let failure = self.run.failure();
                    about["error"] = json!(failure.map(|failed| failed.error.without_retryable()));
                    about["failed_step"] = json!(failure.map(|failed| &failed.failed_node_id));
                }
                about
            })),
            NOW => Some(self.now.get_or_init(|| json!(self.time()))),
            "link" => self.link(),
            "history" => self.run.history(self.task?.node),
            "channels" => {
                let at_start = self.task.and_then(|task| state.nodes[task.node].channels.as_ref());
                at_start.or(state.channels.as_ref())
            }
            CALLBACK_URL => Some(self.callback_urls.get_or_init(|| {
                self.run.callback_urls(&self.run.identity_of(self.task).run).into()
            })),
            _ => self.of_pass(name),
        }
    }

    fn step(&self, id: &str) -> Option<StepView<'_>> {
        self.run.plan.index_by_id.get(id).map(|node| self.view(*node))
    }
}
