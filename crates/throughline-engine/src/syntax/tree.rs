//! A JSON value whose every part knows where it was written.

use std::fmt;
use std::rc::Rc;

use throughline_json::{self as json, Value, excerpt};

use super::Spelling;

/// A line and a column, both from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// The keys and indexes that lead to a value. Paths share their beginnings, so each costs little.
#[derive(Clone, Default)]
pub struct Path(Option<Rc<(Path, Segment)>>);

enum Segment {
    Key(String),
    Index(usize),
}

impl Path {
    pub fn key(&self, key: &str) -> Self {
        Self(Some(Rc::new((self.clone(), Segment::Key(excerpt(key))))))
    }

    pub fn index(&self, index: usize) -> Self {
        Self(Some(Rc::new((self.clone(), Segment::Index(index)))))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_deref() {
            None => Ok(()),
            Some((Self(None), Segment::Key(key))) => f.write_str(key),
            Some((parent, Segment::Key(key))) => write!(f, "{parent}.{key}"),
            Some((parent, Segment::Index(index))) => write!(f, "{parent}[{index}]"),
        }
    }
}

#[derive(Clone)]
pub struct Location {
    pub position: Position,
    pub path: Path,
}

impl Location {
    /// The file as a whole.
    pub fn start() -> Self {
        Self::at(Position { line: 1, column: 1 })
    }

    pub fn at(position: Position) -> Self {
        Self { position, path: Path::default() }
    }
}

#[derive(Clone)]
pub struct Tree {
    pub location: Location,
    /// Where the value's key is, or the value itself if it has none.
    pub key_position: Position,
    pub shape: Shape,
    /// What was typed for a YAML scalar, if that differs from its value.
    pub spelling: Option<Rc<Spelling>>,
}

#[derive(Clone)]
pub enum Shape {
    Scalar(Value),
    List(Vec<Tree>),
    Map(Vec<(String, Tree)>),
    /// Stands for a value whose problem is already reported. Readers report nothing more about it,
    /// so that one mistake makes one message.
    Broken,
}

impl Tree {
    pub fn key_location(&self) -> Location {
        Location { position: self.key_position, path: self.location.path.clone() }
    }

    /// The value as a message names it: by the key that the user wrote.
    pub fn subject(&self) -> String {
        match self.location.path.0.as_deref() {
            None => "the workflow".to_owned(),
            Some((_, Segment::Key(key))) => format!("`{key}`"),
            Some((_, Segment::Index(_))) => "this item".to_owned(),
        }
    }

    /// What the value is, to follow "not" in a message.
    pub fn describe(&self) -> String {
        match &self.shape {
            Shape::Scalar(Value::Null) | Shape::Broken => "empty".to_owned(),
            Shape::Scalar(Value::String(text)) => format!("the text `{}`", excerpt(text)),
            Shape::Scalar(other) => format!("`{}`", excerpt(&json::to_text(other))),
            Shape::List(_) => "a list".to_owned(),
            Shape::Map(_) => "a map".to_owned(),
        }
    }

    /// A map's members. Any other value has none.
    pub fn entries(&self) -> &[(String, Self)] {
        if let Shape::Map(members) = &self.shape { members } else { &[] }
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> + Clone {
        self.entries().iter().map(|(key, _)| key.as_str())
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().find(|(name, _)| name == key).map(|(_, member)| member)
    }

    /// Whether the member `key` has this value.
    pub fn has(&self, key: &str, wanted: impl Into<Value>) -> bool {
        self.get(key).is_some_and(|member| member.is(wanted))
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.shape {
            Shape::Scalar(value) => value.as_str(),
            _ => None,
        }
    }

    pub fn is(&self, wanted: impl Into<Value>) -> bool {
        matches!(&self.shape, Shape::Scalar(value) if *value == wanted.into())
    }

    pub fn is_null(&self) -> bool {
        self.is(Value::Null)
    }

    pub fn is_broken(&self) -> bool {
        matches!(self.shape, Shape::Broken)
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let items: &[Self] = if let Shape::List(items) = &self.shape { items } else { &[] };
        items.iter().chain(self.entries().iter().map(|(_, member)| member))
    }

    /// Whether this value, or any value inside it, passes the test.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().any(|child| child.any(test))
    }

    /// The first list or map that lies inside `depth` others.
    pub fn nested_past(&self, depth: usize) -> Option<&Self> {
        match depth.checked_sub(1) {
            None => matches!(self.shape, Shape::List(_) | Shape::Map(_)).then_some(self),
            Some(depth) => self.children().find_map(|child| child.nested_past(depth)),
        }
    }

    pub fn to_value(&self) -> Value {
        match &self.shape {
            Shape::Scalar(value) => value.clone(),
            Shape::List(items) => items.iter().map(Self::to_value).collect(),
            Shape::Map(members) => {
                members.iter().map(|(key, member)| (key.clone(), member.to_value())).collect()
            }
            Shape::Broken => Value::Null,
        }
    }

    /// A new value with this one's location, so that a problem with it is reported here.
    pub fn with(&self, shape: Shape) -> Self {
        Self { location: self.location.clone(), shape, spelling: None, ..*self }
    }

    pub fn with_scalar(&self, value: impl Into<Value>) -> Self {
        self.with(Shape::Scalar(value.into()))
    }

    pub fn with_value(&self, value: &Value) -> Self {
        match value {
            Value::Array(items) => self.with_list(items.iter().map(|item| self.with_value(item))),
            Value::Object(members) => self.with_map(
                members.iter().map(|(key, member)| (key.as_str(), Some(self.with_value(member)))),
            ),
            scalar => self.with_scalar(scalar.clone()),
        }
    }

    pub fn with_list(&self, items: impl IntoIterator<Item = Self>) -> Self {
        self.with(Shape::List(items.into_iter().collect()))
    }

    /// A map with this value's location. Members that are `None` are left out.
    pub fn with_map<'a>(&self, members: impl IntoIterator<Item = (&'a str, Option<Self>)>) -> Self {
        let present = members.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        self.with(Shape::Map(present.collect()))
    }

    /// A copy in which `replace` has given each value that is no list or map.
    pub fn map_scalars<'t>(&'t self, replace: &mut impl FnMut(&'t Self) -> Self) -> Self {
        match &self.shape {
            Shape::List(items) => {
                self.with_list(items.iter().map(|item| item.map_scalars(replace)))
            }
            Shape::Map(members) => self.with_map(
                members.iter().map(|(key, value)| (&**key, Some(value.map_scalars(replace)))),
            ),
            Shape::Scalar(_) | Shape::Broken => replace(self),
        }
    }

    pub fn broken(&self) -> Self {
        self.with(Shape::Broken)
    }

    /// The value's key, as a value.
    pub fn key_as_value(&self, key: &str) -> Self {
        Self { location: self.key_location(), ..self.with_scalar(key) }
    }
}
