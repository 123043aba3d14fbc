//! Walks the tree. A value stays borrowed from the scope until something builds on it.

use std::borrow::Cow;

use throughline_json::{Object, Value};

use super::access::{self, Lookup, Undefined};
use super::ast::{Node, STEPS};
use super::budget::VALUES_PER_OBJECT;
use super::builtins::{ATTRIBUTE, Builtin, Call, Form};
use super::compare::Comparison;
use super::operators::Operator;
use super::purpose::Purpose;
use super::value::{self, is_true};
use super::{Budget, ExprError, Result, Scope, StepView, number};

pub(super) struct Evaluator<'a, 'b> {
    scope: &'a dyn Scope,
    budget: &'b mut Budget,
    purpose: Purpose,
    item: &'a Value,
}

fn built<'a>(value: impl Into<Value>) -> Lookup<'a> {
    Ok(Cow::Owned(value.into()))
}

impl<'a, 'b> Evaluator<'a, 'b> {
    pub fn new(scope: &'a dyn Scope, budget: &'b mut Budget, purpose: Purpose) -> Self {
        Self { scope, budget, purpose, item: &Value::Null }
    }

    fn at<'c>(&'c mut self, item: &'c Value) -> Evaluator<'c, 'c> {
        Evaluator { scope: self.scope, budget: self.budget, purpose: self.purpose, item }
    }

    /// The node's value, which must exist.
    pub fn value(&mut self, node: &'a Node) -> Result<Cow<'a, Value>> {
        self.find(node)?.or_else(|undefined| {
            if self.purpose == Purpose::Output && undefined.is_under_skipped_step() {
                Ok(Cow::Owned(Value::Null))
            } else {
                Err(undefined.into_error(node))
            }
        })
    }

    fn owned(&mut self, node: &'a Node) -> Result<Value> {
        let value = self.value(node)?;
        self.budget.own(value)
    }

    fn holds(&mut self, node: &'a Node) -> Result<bool> {
        is_true(&*self.value(node)?, self.budget)
    }

    fn find(&mut self, node: &'a Node) -> Result<Lookup<'a>> {
        self.budget.spend_operations(1)?;
        match node {
            Node::Literal(value) => Ok(Ok(Cow::Borrowed(value))),
            Node::Item => Ok(Ok(Cow::Borrowed(self.item))),
            Node::Name(name) => self.name(name),
            Node::Step(id) => self.whole_step(id),
            Node::Member { of, key } => self.member(of, key),
            Node::Slice { of, bounds } => self.slice(of, bounds).map(built),
            Node::List(items) => self.list(items).map(built),
            Node::Object(members) => self.object(members).map(built),
            Node::Not(operand) => self.holds(operand).map(|holds| built(!holds)),
            Node::Negate(operand) => self.negate(operand).map(built),
            Node::And(left, right) => self.short_circuit(left, false, right),
            Node::Or(left, right) => self.short_circuit(left, true, right),
            Node::Operation(left, operator, right) => {
                self.operate(left, *operator, right).map(built)
            }
            Node::Compare(first, links) => self.compare(first, links).map(built),
            Node::If { then, condition, otherwise } => {
                let chosen = if self.holds(condition)? { then } else { otherwise };
                self.find(chosen)
            }
            Node::Call { builtin, subject, arguments } => match builtin.form {
                Form::Default => self.default(subject, arguments),
                Form::Defined(wanted) => {
                    self.find(subject).map(|found| built(found.is_ok() == wanted))
                }
                Form::Marker => self.find(subject),
                _ => self.apply(builtin, subject, arguments),
            },
            Node::Map { list, each } => {
                let list = self.value(list)?;
                self.each(&list, each).map(built)
            }
            Node::Select { list, keep } => self.select(list, keep).map(built),
        }
    }

    fn name(&self, name: &'a str) -> Result<Lookup<'a>> {
        if name == STEPS {
            return Err(ExprError::new(
                "`steps` cannot be used whole; name one, as in `steps.order`",
            ));
        }
        Ok(self.scope.name(name).map(Cow::Borrowed).ok_or_else(|| Box::new(Undefined::Name(name))))
    }

    fn settled_step(&mut self, id: &'a Node) -> Result<Result<StepView<'a>, Box<Undefined<'a>>>> {
        let id = self.value(id)?;
        self.budget.spend_on_reading(&id)?;
        Ok(match self.scope.step(value::string(&id)?) {
            None => Err(Box::new(Undefined::Step)),
            Some(StepView::Unsettled) => Err(Box::new(Undefined::Unsettled)),
            Some(step) => Ok(step),
        })
    }

    fn whole_step(&mut self, id: &'a Node) -> Result<Lookup<'a>> {
        match self.settled_step(id)? {
            Ok(step) => access::whole_step(step, self.budget).map(built),
            Err(undefined) => Ok(Err(undefined)),
        }
    }

    fn member(&mut self, of: &'a Node, key: &'a Node) -> Result<Lookup<'a>> {
        if let Node::Step(id) = of {
            return match self.settled_step(id)? {
                Ok(step) => access::step_member(step, self.value(key)?, self.budget),
                Err(undefined) => Ok(Err(undefined)),
            };
        }
        match self.find(of)? {
            Ok(container) => access::member(of, container, self.value(key)?, self.budget),
            absent => Ok(absent),
        }
    }

    fn slice(&mut self, of: &'a Node, bounds: &'a [Node; 3]) -> Result<Value> {
        let of = self.value(of)?;
        let mut indexes = [None; 3];
        for (index, bound) in indexes.iter_mut().zip(bounds) {
            let bound = self.value(bound)?;
            self.budget.spend_on_reading(&bound)?;
            *index = (!bound.is_null()).then(|| value::integer(&bound)).transpose()?;
        }
        access::slice(&of, indexes, self.budget)
    }

    fn list(&mut self, items: &'a [Node]) -> Result<Value> {
        self.budget.spend_values(items.len())?;
        items.iter().map(|item| self.owned(item)).collect()
    }

    fn object(&mut self, members: &'a [(Node, Node)]) -> Result<Object> {
        self.budget.spend_values(VALUES_PER_OBJECT + members.len())?;
        let mut object = Object::new();
        for (key, member) in members {
            let key = match self.owned(key)? {
                Value::String(key) => key,
                Value::Number(key) => key.as_str().into(),
                other => return Err(value::expected("a string as a key", &other)),
            };
            self.budget.spend_bytes(key.len())?;
            object.insert(key, self.owned(member)?);
        }
        Ok(object)
    }

    fn negate(&mut self, operand: &'a Node) -> Result<Value> {
        let operand = self.value(operand)?;
        number::to_value(&-number::decimal(&operand, self.budget)?)
    }

    /// Gives the left value itself if its truth is `decisive`, and otherwise the right one.
    fn short_circuit(
        &mut self,
        left: &'a Node,
        decisive: bool,
        right: &'a Node,
    ) -> Result<Lookup<'a>> {
        let left = self.value(left)?;
        if is_true(&left, self.budget)? == decisive {
            Ok(Ok(left))
        } else {
            self.value(right).map(Ok)
        }
    }

    fn operate(&mut self, left: &'a Node, operator: Operator, right: &'a Node) -> Result<Value> {
        let (left, right) = (self.value(left)?, self.value(right)?);
        if operator.joins_text(&left, &right) {
            self.purpose.check_joined(&left, &right)?;
        }
        operator.apply(&left, &right, self.budget)
    }

    fn compare(&mut self, first: &'a Node, links: &'a [(Comparison, Node)]) -> Result<bool> {
        let mut left = self.value(first)?;
        for (comparison, right) in links {
            let right = self.value(right)?;
            if !comparison.holds(&left, &right, self.budget)? {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }

    fn default(&mut self, subject: &'a Node, arguments: &'a [Option<Node>]) -> Result<Lookup<'a>> {
        let argument = |index: usize| arguments.get(index).and_then(Option::as_ref);
        if let Ok(value) = self.find(subject)? {
            let replaces_false = argument(1).map_or(Ok(false), |flag| self.holds(flag))?;
            if !replaces_false || is_true(&value, self.budget)? {
                return Ok(Ok(value));
            }
        }
        argument(0).map_or(Ok(built("")), |fallback| self.find(fallback))
    }

    fn apply(
        &mut self,
        builtin: &'static Builtin,
        subject: &'a Node,
        arguments: &'a [Option<Node>],
    ) -> Result<Lookup<'a>> {
        let subject = self.value(subject)?;
        let mut values = Vec::with_capacity(arguments.len());
        for (parameter, argument) in builtin.parameters.iter().zip(arguments) {
            values.push(match argument {
                Some(path) if *parameter == ATTRIBUTE => {
                    Some(Cow::Owned(self.each(&subject, path)?))
                }
                Some(argument) => Some(self.value(argument)?),
                None => None,
            });
        }
        let call = Call { subject: &subject, arguments: &values };
        self.purpose.check_call(builtin.name, &call)?;
        let result = builtin.run(&call, self.budget)?;
        let empty = || Box::new(Undefined::Empty { filter: builtin.name });
        Ok(result.map(Cow::Owned).ok_or_else(empty))
    }

    fn each(&mut self, list: &Value, node: &Node) -> Result<Value> {
        let items = value::list(list)?;
        self.budget.spend_values(items.len())?;
        let mapped =
            |(index, item)| self.at(item).owned(node).map_err(|error| error.of_item(index));
        items.iter().enumerate().map(mapped).collect()
    }

    fn select(&mut self, list: &'a Node, keep: &'a Node) -> Result<Vec<Value>> {
        let mut kept = Vec::new();
        for item in value::list(&*self.value(list)?)? {
            if self.at(item).holds(keep)? {
                kept.push(self.budget.copy(item)?);
            }
        }
        Ok(kept)
    }
}
