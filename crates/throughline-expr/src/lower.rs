//! Turns minijinja's tree into ours, and refuses what could never be evaluated.

use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, UnaryOpKind};
use minijinja::value::ValueKind;
use throughline_json::Value;

use super::ast::{Node, STEPS};
use super::builtins::{self, ATTRIBUTE, Builtin, Form, Kind, PATTERN, REPLACEMENT};
use super::compare::Comparison;
use super::operators::Operator;
use super::pattern::loses_a_backslash;
use super::{Budget, CALLBACK_URL, ExprError, NOW, Result, number};

/// Each operator, member and filter in a chain is one level, and the evaluator recurses on each.
const MAX_DEPTH: usize = 64;

pub(super) fn lower(tree: &ast::Expr, source: &str) -> Result<Node> {
    Lowering { source, depth: 0, is_in_pattern: false }.node(tree)
}

#[derive(Clone, Copy)]
struct Lowering<'a> {
    source: &'a str,
    depth: usize,
    is_in_pattern: bool,
}

impl Lowering<'_> {
    fn deeper(self) -> Result<Self> {
        if self.depth == MAX_DEPTH {
            return Err(ExprError::new(format!(
                "the expression chains or nests more than {MAX_DEPTH} operations"
            )));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    fn boxed(self, tree: &ast::Expr) -> Result<Box<Node>> {
        self.node(tree).map(Box::new)
    }

    fn node(self, tree: &ast::Expr) -> Result<Node> {
        let inner = self.deeper()?;
        match tree {
            ast::Expr::Var(variable) => Ok(name(variable.id)),
            ast::Expr::Const(constant) => self.literal(&constant.value, tree).map(Node::Literal),
            ast::Expr::GetAttr(access) => {
                inner.node(&access.expr).map(|of| member(of, Node::Literal(access.name.into())))
            }
            ast::Expr::GetItem(access) => inner.subscript(access),
            ast::Expr::Slice(slice) => inner.slice(slice),
            ast::Expr::List(list) => inner.list(&list.items),
            ast::Expr::Tuple(tuple) => inner.list(&tuple.items),
            ast::Expr::Map(map) => inner.object(map),
            ast::Expr::UnaryOp(unary) => inner.boxed(&unary.expr).map(match unary.op {
                UnaryOpKind::Not => Node::Not,
                UnaryOpKind::Neg => Node::Negate,
            }),
            ast::Expr::BinOp(binary) => inner.binary(binary),
            ast::Expr::Compare(chain) => inner.chain(chain),
            ast::Expr::IfExpr(choice) => inner.choice(choice),
            ast::Expr::Filter(filter) => {
                inner.applied(Kind::Filter, filter.name, filter.expr.as_ref(), &filter.args)
            }
            ast::Expr::Test(test) => {
                inner.applied(Kind::Test, test.name, Some(&test.expr), &test.args)
            }
            ast::Expr::Call(call) => match &call.expr {
                ast::Expr::Var(function) if function.id == CALLBACK_URL => callback(&call.args),
                ast::Expr::Var(function) if function.id == "now" => now(&call.args),
                ast::Expr::Var(function) => {
                    inner.applied(Kind::Function, function.id, None, &call.args)
                }
                ast::Expr::GetAttr(method) => Err(builtins::no_methods(method.name)),
                _ => Err(ExprError::new("only a function can be called")),
            },
        }
    }

    fn text_of(&self, tree: &ast::Expr) -> &str {
        let span = tree.span();
        self.source.get(span.start_offset as usize..span.end_offset as usize).unwrap_or_default()
    }

    fn literal(self, value: &minijinja::Value, tree: &ast::Expr) -> Result<Value> {
        let digits = match value.kind() {
            ValueKind::Bool => return Ok(value.is_true().into()),
            ValueKind::String if self.is_in_pattern && loses_a_backslash(self.text_of(tree)) => {
                return Err(ExprError::new("in quotes, `\\b` and `\\1` are control characters")
                    .advise(Some(
                        "double the backslash, as in `\\\\b`, and write `$1` for a group",
                    )));
            }
            ValueKind::String => return Ok(value.as_str().into()),
            ValueKind::Number if value.is_integer() => value.to_string(),
            // The parser has rounded this one to binary, so it is read again from the text.
            ValueKind::Number => self.text_of(tree).replace('_', ""),
            _ => return Ok(Value::Null),
        };
        // Jinja also allows `1.` and `01.5`, which JSON does not.
        digits
            .parse()
            .map(Value::Number)
            .or_else(|_| number::to_value(&number::parse(&digits, &mut Budget::unlimited())?))
    }

    fn subscript(self, access: &ast::GetItem) -> Result<Node> {
        Ok(member(self.node(&access.expr)?, self.node(&access.subscript_expr)?))
    }

    fn slice(self, slice: &ast::Slice) -> Result<Node> {
        let bound = |bound: &Option<ast::Expr>| {
            bound.as_ref().map_or(Ok(Node::Literal(Value::Null)), |bound| self.node(bound))
        };
        let bounds = Box::new([bound(&slice.start)?, bound(&slice.stop)?, bound(&slice.step)?]);
        Ok(Node::Slice { of: self.boxed(&slice.expr)?, bounds })
    }

    fn list(self, items: &[ast::Expr]) -> Result<Node> {
        let items = items.iter().map(|item| self.node(item)).collect::<Result<Vec<_>>>()?;
        let constant: Option<Value> = items.iter().map(|item| item.as_literal().cloned()).collect();
        Ok(constant.map_or(Node::List(items), Node::Literal))
    }

    fn object(self, map: &ast::Map) -> Result<Node> {
        let members = map.keys.iter().zip(&map.values);
        let members = members.map(|(key, value)| Ok((self.node(key)?, self.node(value)?)));
        members.collect::<Result<_>>().map(Node::Object)
    }

    fn binary(self, binary: &ast::BinOp) -> Result<Node> {
        let (left, right) = (self.boxed(&binary.left)?, self.boxed(&binary.right)?);
        Ok(combine(left, binary.op, right))
    }

    fn chain(self, chain: &ast::Compare) -> Result<Node> {
        let links = chain.ops.iter().map(|link| {
            let comparison = match link.op {
                CompareOpKind::Eq => Comparison::Equal,
                CompareOpKind::Ne => Comparison::NotEqual,
                CompareOpKind::Lt => Comparison::Less,
                CompareOpKind::Lte => Comparison::AtMost,
                CompareOpKind::Gt => Comparison::Greater,
                CompareOpKind::Gte => Comparison::AtLeast,
                CompareOpKind::In => Comparison::In,
                CompareOpKind::NotIn => Comparison::NotIn,
            };
            Ok((comparison, self.node(&link.expr)?))
        });
        Ok(Node::Compare(self.boxed(&chain.expr)?, links.collect::<Result<_>>()?))
    }

    fn choice(self, choice: &ast::IfExpr) -> Result<Node> {
        let Some(otherwise) = &choice.false_expr else {
            return Err(ExprError::new("`if` needs an `else`, such as `else ''` or `else null`"));
        };
        Ok(Node::If {
            then: self.boxed(&choice.true_expr)?,
            condition: self.boxed(&choice.test_expr)?,
            otherwise: self.boxed(otherwise)?,
        })
    }

    /// Lowers a filter, a test or a function call. A function has no subject.
    fn applied(
        self,
        kind: Kind,
        name: &str,
        subject: Option<&ast::Expr>,
        arguments: &[CallArg],
    ) -> Result<Node> {
        let subject = subject.map_or(Ok(Node::Literal(Value::Null)), |tree| self.node(tree))?;
        self.call(builtins::find(kind, name)?, subject, arguments)
    }

    fn call(self, builtin: &'static Builtin, subject: Node, arguments: &[CallArg]) -> Result<Node> {
        let subject = Box::new(subject);
        match builtin.form {
            Form::Map => {
                let each = self.deeper()?.mapping(builtin, arguments)?;
                Ok(Node::Map { list: subject, each: Box::new(each) })
            }
            Form::Select { by_attribute, keep } => {
                let test = Box::new(self.deeper()?.selection(builtin, by_attribute, arguments)?);
                let keep = if keep { test } else { Box::new(Node::Not(test)) };
                Ok(Node::Select { list: subject, keep })
            }
            _ => {
                let arguments = self.arguments(builtin, arguments)?;
                builtin.check_literals(&arguments)?;
                Ok(Node::Call { builtin, subject, arguments })
            }
        }
    }

    fn arguments(self, builtin: &Builtin, arguments: &[CallArg]) -> Result<Vec<Option<Node>>> {
        let slots = builtin.parameters.iter().zip(builtin.bind(arguments)?);
        slots
            .map(|(parameter, argument)| match argument {
                Some(path) if *parameter == ATTRIBUTE => self.attribute(path).map(Some),
                Some(argument) => {
                    let is_in_pattern = matches!(*parameter, PATTERN | REPLACEMENT);
                    Self { is_in_pattern, ..self }.node(argument).map(Some)
                }
                None => Ok(None),
            })
            .collect()
    }

    /// `map('filter', arguments…)` or `map(attribute='path', default=value)`.
    fn mapping(self, map: &Builtin, arguments: &[CallArg]) -> Result<Node> {
        if let [CallArg::Pos(filter), rest @ ..] = arguments {
            return self.call(builtins::find(Kind::Filter, quoted(filter)?)?, Node::Item, rest);
        }
        let mut slots = self.arguments(map, arguments)?.into_iter().flatten();
        let path = slots.next().unwrap_or(Node::Item);
        let Some(fallback) = slots.next() else { return Ok(path) };
        let builtin = builtins::find(Kind::Filter, "default")?;
        Ok(Node::Call { builtin, subject: Box::new(path), arguments: vec![Some(fallback), None] })
    }

    /// `select('test', arguments…)` or `selectattr('path', 'test', arguments…)`.
    fn selection(
        self,
        select: &Builtin,
        by_attribute: bool,
        arguments: &[CallArg],
    ) -> Result<Node> {
        let (subject, rest) = match arguments {
            all if !by_attribute => (Node::Item, all),
            [CallArg::Pos(path), rest @ ..] => (self.attribute(path)?, rest),
            _ => return Err(select.usage_error("needs `attribute` first")),
        };
        match rest {
            [] => Ok(subject),
            [CallArg::Pos(test), rest @ ..] => {
                self.call(builtins::find(Kind::Test, quoted(test)?)?, subject, rest)
            }
            _ => Err(select.usage_error("takes its arguments by position")),
        }
    }

    /// A path such as `'price.amount'` or `'tags.0'`, from the item at hand.
    fn attribute(mut self, path: &ast::Expr) -> Result<Node> {
        quoted(path)?.split('.').try_fold(Node::Item, |of, segment| {
            self = self.deeper()?;
            let key = segment.parse::<u32>().map_or_else(|_| segment.into(), Value::from);
            Ok(member(of, Node::Literal(key)))
        })
    }
}

fn name(word: &str) -> Node {
    match word.to_ascii_lowercase().as_str() {
        "true" => Node::Literal(true.into()),
        "false" => Node::Literal(false.into()),
        "null" | "none" => Node::Literal(Value::Null),
        _ => Node::Name(word.to_owned()),
    }
}

fn callback(arguments: &[CallArg]) -> Result<Node> {
    if let [CallArg::Pos(id)] = arguments
        && let Ok(id) = quoted(id)
    {
        return Ok(member(Node::Name(CALLBACK_URL.to_owned()), Node::Literal(id.into())));
    }
    Err(ExprError::new("`callback_url` takes one step").advise(Some("write its id in quotes")))
}

fn now(arguments: &[CallArg]) -> Result<Node> {
    if arguments.is_empty() {
        return Ok(Node::Name(NOW.to_owned()));
    }
    Err(ExprError::new("`now` takes no arguments")
        .advise(Some("pass it on, as in `now() | in_zone('Europe/Berlin')`")))
}

fn member(of: Node, key: Node) -> Node {
    match of {
        Node::Name(root) if root == STEPS => Node::Step(Box::new(key)),
        of => Node::Member { of: Box::new(of), key: Box::new(key) },
    }
}

fn combine(left: Box<Node>, kind: BinOpKind, right: Box<Node>) -> Node {
    let comparison = match kind {
        BinOpKind::ScAnd => return Node::And(left, right),
        BinOpKind::ScOr => return Node::Or(left, right),
        BinOpKind::Add => return Node::Operation(left, Operator::Add, right),
        BinOpKind::Sub => return Node::Operation(left, Operator::Subtract, right),
        BinOpKind::Mul => return Node::Operation(left, Operator::Multiply, right),
        BinOpKind::Div => return Node::Operation(left, Operator::Divide, right),
        BinOpKind::FloorDiv => return Node::Operation(left, Operator::DivideWhole, right),
        BinOpKind::Rem => return Node::Operation(left, Operator::Remainder, right),
        BinOpKind::Pow => return Node::Operation(left, Operator::Power, right),
        BinOpKind::Concat => return Node::Operation(left, Operator::Concatenate, right),
        BinOpKind::Eq => Comparison::Equal,
        BinOpKind::Ne => Comparison::NotEqual,
        BinOpKind::Lt => Comparison::Less,
        BinOpKind::Lte => Comparison::AtMost,
        BinOpKind::Gt => Comparison::Greater,
        BinOpKind::Gte => Comparison::AtLeast,
        BinOpKind::In => Comparison::In,
    };
    Node::Compare(left, vec![(comparison, *right)])
}

/// Requires a string literal, so that the name can be checked when the workflow is validated.
fn quoted<'a>(tree: &'a ast::Expr) -> Result<&'a str> {
    let text = match tree {
        ast::Expr::Const(constant) => constant.value.as_str(),
        _ => None,
    };
    text.ok_or_else(|| {
        ExprError::new("write the name of an attribute, a filter or a test in quotes")
    })
}
