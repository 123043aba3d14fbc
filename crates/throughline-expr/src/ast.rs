//! The tree that is evaluated. Lowering bounds its depth, so every walk of it may recurse.

use std::collections::HashSet;
use std::fmt;

use throughline_json::Value;

use super::builtins::{Builtin, Form};
use super::compare::Comparison;
use super::operators::Operator;
use super::{Expr, Read};

pub(super) const STEPS: &str = "steps";
/// The names beside `steps` under which a [`Read`] has a path.
const WITH_PATHS: [&str; 4] = ["previous", "result", "inputs", "trigger"];

#[derive(Debug)]
pub(super) enum Node {
    Literal(Value),
    Name(String),
    /// `steps[id]`.
    Step(Box<Node>),
    /// The item that a filter such as `map` or `select` is looking at.
    Item,
    Member {
        of: Box<Node>,
        key: Box<Node>,
    },
    /// The bounds are start, stop and step. One that was left out is null.
    Slice {
        of: Box<Node>,
        bounds: Box<[Node; 3]>,
    },
    List(Vec<Node>),
    Object(Vec<(Node, Node)>),
    Not(Box<Node>),
    Negate(Box<Node>),
    And(Box<Node>, Box<Node>),
    Or(Box<Node>, Box<Node>),
    Operation(Box<Node>, Operator, Box<Node>),
    /// A chain such as `a < b <= c`.
    Compare(Box<Node>, Vec<(Comparison, Node)>),
    If {
        then: Box<Node>,
        condition: Box<Node>,
        otherwise: Box<Node>,
    },
    /// A filter, a test or a function, with one slot for each of its parameters.
    Call {
        builtin: &'static Builtin,
        subject: Box<Node>,
        arguments: Vec<Option<Node>>,
    },
    /// The value of `each` for every item.
    Map {
        list: Box<Node>,
        each: Box<Node>,
    },
    /// The items for which `keep` is true.
    Select {
        list: Box<Node>,
        keep: Box<Node>,
    },
}

impl Node {
    pub fn is_path(&self) -> bool {
        match self {
            Self::Name(_) | Self::Step(_) => true,
            Self::Member { of, .. } => of.is_path(),
            _ => false,
        }
    }

    pub fn as_literal(&self) -> Option<&Value> {
        match self {
            Self::Literal(value) => Some(value),
            _ => None,
        }
    }

    fn collect_reads(&self, reads: &mut Vec<Read>) {
        let word = |key: Option<&Self>| key?.as_literal()?.as_str().map(str::to_owned);
        let mut read = |root: &str, member, output| {
            let (member, output) = (word(member), word(output));
            let path = Vec::from_iter(member.clone().filter(|_| WITH_PATHS.contains(&root)));
            reads.push(Read { root: root.to_owned(), member, output, path, is_optional: false });
        };
        let children: Vec<&Self> = match self {
            Self::Literal(_) | Self::Item => vec![],
            Self::Name(root) => return read(root, None, None),
            Self::Step(id) => {
                read(STEPS, Some(id), None);
                vec![id]
            }
            Self::Member { of, key } => match &**of {
                Self::Name(root) => {
                    read(root, Some(key), None);
                    vec![key]
                }
                Self::Step(id) => {
                    read(STEPS, Some(id), Some(key));
                    vec![id, key]
                }
                of => {
                    let start = reads.len();
                    of.collect_reads(reads);
                    if let Some(read) = reads.get_mut(start).filter(|_| of.is_output_path()) {
                        read.path.extend(word(Some(key)));
                    }
                    vec![key]
                }
            },
            Self::Slice { of, bounds } => [&**of].into_iter().chain(&**bounds).collect(),
            Self::List(items) => items.iter().collect(),
            Self::Object(members) => members.iter().flat_map(|(key, value)| [key, value]).collect(),
            Self::Not(operand) | Self::Negate(operand) => vec![operand],
            Self::And(first, second)
            | Self::Or(first, second)
            | Self::Operation(first, _, second)
            | Self::Map { list: first, each: second }
            | Self::Select { list: first, keep: second } => vec![first, second],
            Self::Compare(first, rest) => {
                [&**first].into_iter().chain(rest.iter().map(|(_, next)| next)).collect()
            }
            Self::If { then, condition, otherwise } => vec![then, condition, otherwise],
            Self::Call { subject, arguments, .. } => {
                [&**subject].into_iter().chain(arguments.iter().flatten()).collect()
            }
        };
        for child in children {
            let start = reads.len();
            child.collect_reads(reads);

            if self.is_optional_child(child) {
                reads[start..].iter_mut().for_each(|read| read.is_optional = true);
            }
        }
    }

    fn is_output_path(&self) -> bool {
        match self {
            Self::Name(root) => WITH_PATHS.contains(&root.as_str()),
            Self::Step(_) => true,
            Self::Member { of, key } => {
                key.as_literal().is_some_and(Value::is_string) && of.is_output_path()
            }
            _ => false,
        }
    }

    /// Whether this node can have a value even if `child` is undefined.
    fn is_optional_child(&self, child: &Self) -> bool {
        match self {
            Self::If { condition: needed, .. } | Self::And(needed, _) | Self::Or(needed, _) => {
                !std::ptr::eq(child, &**needed)
            }
            Self::Call { builtin, .. } => matches!(builtin.form, Form::Default | Form::Defined(_)),
            _ => false,
        }
    }
}

/// The names that the expressions read, without repeats, in the order of their text.
pub(super) fn reads<'a>(expressions: impl IntoIterator<Item = &'a Expr>) -> Vec<Read> {
    let mut reads = Vec::new();
    for expression in expressions {
        expression.root.collect_reads(&mut reads);
    }
    let mut seen = HashSet::new();
    reads.retain(|read| seen.insert(read.clone()));
    reads
}

/// The node as a message names it: a path in full, and anything else in outline.
impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = |key: &str| {
            key.starts_with(|first: char| !first.is_ascii_digit())
                && key
                    .chars()
                    .all(|character| character.is_ascii_alphanumeric() || character == '_')
        };
        let access = |key: &Self| match key.as_literal().and_then(Value::as_str) {
            Some(word) if is_word(word) => format!(".{word}"),
            _ => format!("[{key}]"),
        };
        match self {
            Self::Literal(value) => write!(out, "{value}"),
            Self::Name(name) => out.write_str(name),
            Self::Step(id) => write!(out, "{STEPS}{}", access(id)),
            Self::Item => out.write_str("item"),
            Self::Member { of, key } => write!(out, "{of}{}", access(key)),
            Self::Call { builtin, subject, .. } if subject.is_path() => {
                write!(out, "({subject} | {})", builtin.name)
            }
            _ => out.write_str("(…)"),
        }
    }
}
