//! JSON values with expressions in their strings.

use throughline_json::Value;

use super::ast::{self, Node};
use super::purpose::Purpose;
use super::syntax::{self, Part};
use super::{Budget, Expr, Read, Result, Scope, value};

/// A JSON value whose strings may hold `{{ … }}`. Keys are never templates.
#[derive(Debug)]
pub struct Template(Shape);

#[derive(Debug)]
enum Shape {
    Constant(Value),
    Whole(Expr),
    Text(Vec<Part>),
    Array(Vec<Template>),
    Object(Vec<(String, Template)>),
}

impl From<Expr> for Template {
    fn from(expression: Expr) -> Self {
        Self(Shape::Whole(expression))
    }
}

impl Template {
    /// A value that is used as it is.
    pub fn constant(value: Value) -> Self {
        Self(Shape::Constant(value))
    }

    /// Parses one string. If it is a single `{{ … }}`, spaces aside, the result keeps the value's
    /// type.
    pub fn parse(source: &str) -> Result<Self> {
        let mut parts = syntax::parts(source)?;
        Ok(Self(match syntax::take_whole(&mut parts) {
            Some(Expr { root: Node::Literal(value), .. }) => Shape::Constant(value),
            Some(expression) => Shape::Whole(expression),
            None if source.contains("{{") => Shape::Text(parts),
            None => Shape::Constant(source.into()),
        }))
    }

    /// Gives a constant if every item is one.
    pub fn array(items: Vec<Self>) -> Self {
        let constant: Option<Value> =
            items.iter().map(|item| item.as_constant().cloned()).collect();
        Self(constant.map_or(Shape::Array(items), Shape::Constant))
    }

    /// Gives a constant if every member is one.
    pub fn object(members: Vec<(String, Self)>) -> Self {
        let constant =
            |(key, member): &(String, Self)| Some((key.clone(), member.as_constant()?.clone()));
        let constant: Option<Value> = members.iter().map(constant).collect();
        Self(constant.map_or(Shape::Object(members), Shape::Constant))
    }

    pub fn as_constant(&self) -> Option<&Value> {
        match &self.0 {
            Shape::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// The names that the template reads, without repeats, in the order of the text.
    pub fn reads(&self) -> Vec<Read> {
        ast::reads(self.expressions())
    }

    fn expressions(&self) -> Vec<&Expr> {
        match &self.0 {
            Shape::Constant(_) => vec![],
            Shape::Whole(expression) => vec![expression],
            Shape::Text(parts) => parts.iter().filter_map(Part::as_expression).collect(),
            Shape::Array(items) => items.iter().flat_map(Self::expressions).collect(),
            Shape::Object(members) => {
                members.iter().flat_map(|(_, member)| member.expressions()).collect()
            }
        }
    }

    pub fn render(&self, scope: &dyn Scope, budget: &mut Budget) -> Result<Value> {
        self.render_for(Purpose::Value, scope, budget)
    }

    /// Renders a query parameter, a header or the like, where writing null into text is an error.
    pub fn render_field(&self, scope: &dyn Scope, budget: &mut Budget) -> Result<Value> {
        self.render_for(Purpose::Field, scope, budget)
    }

    fn render_for(
        &self,
        purpose: Purpose,
        scope: &dyn Scope,
        budget: &mut Budget,
    ) -> Result<Value> {
        let value = self.fill(scope, budget, purpose)?;
        match self.0 {
            // Text is paid for as it is built.
            Shape::Text(_) => Ok(value),
            _ => budget.copy_out(&value),
        }
    }

    /// Renders without charging for the result's size, which the caller must check before it writes
    /// the result out.
    pub fn render_shared(&self, scope: &dyn Scope, budget: &mut Budget) -> Result<Value> {
        self.fill(scope, budget, Purpose::Value)
    }

    /// Renders one of a workflow's outputs, where any path under a skipped step is null.
    pub fn render_output(&self, scope: &dyn Scope, budget: &mut Budget) -> Result<Value> {
        let value = self.fill(scope, budget, Purpose::Output)?;
        budget.copy_out(&value)
    }

    fn fill(&self, scope: &dyn Scope, budget: &mut Budget, purpose: Purpose) -> Result<Value> {
        match &self.0 {
            Shape::Constant(value) => budget.copy(value),
            Shape::Whole(expression) => {
                let value = expression.borrow(scope, budget, purpose)?;
                budget.own(value)
            }
            Shape::Text(parts) => interpolate(parts, scope, budget, purpose).map(Value::from),
            Shape::Array(items) => {
                items.iter().map(|item| item.fill(scope, budget, purpose)).collect()
            }
            Shape::Object(members) => members
                .iter()
                .map(|(key, member)| {
                    budget.spend_bytes(key.len())?;
                    Ok((key.clone(), member.fill(scope, budget, purpose)?))
                })
                .collect(),
        }
    }
}

fn interpolate(
    parts: &[Part],
    scope: &dyn Scope,
    budget: &mut Budget,
    purpose: Purpose,
) -> Result<String> {
    let mut out = String::new();
    for part in parts {
        match part {
            Part::Text(text) => {
                budget.spend_bytes(text.len())?;
                out.push_str(text);
            }
            Part::Value(expression) => {
                let value = expression.borrow(scope, budget, purpose)?;
                purpose.check_written(&value).map_err(|error| error.within(&expression.source))?;
                out.push_str(&value::text(&value, budget)?);
            }
        }
    }
    Ok(out)
}
