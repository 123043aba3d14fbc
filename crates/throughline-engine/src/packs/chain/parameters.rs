//! A chain's parameters, and the `{{params.NAME}}` tokens that they replace.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use throughline_json::{self as json, Object, Value, excerpt};

use crate::config::{Patterns, Schema};
use crate::param::text_of;
use crate::syntax::{Report, Shape, Tree, unsupported};

/// A value is copied for each of its tokens, so the sum is bounded.
const MAX_FILLED_BYTES: usize = 1 << 20;

pub struct Parameters<'a> {
    slots: BTreeMap<&'a str, Slot>,
    filled_bytes: Cell<usize>,
    report: &'a Report,
}

enum Slot {
    Given(Value),
    /// Optional, with no default. It reads as nothing.
    Absent,
    /// Its problem has been reported.
    Refused,
}

impl<'a> Parameters<'a> {
    pub fn read(chain: &'a Tree, typed: &[(String, String)], report: &'a Report) -> Option<Self> {
        let declaration = chain.get("parameters").filter(|tree| !tree.is_null());
        let location = declaration.unwrap_or(chain).key_location();
        let properties = declaration.and_then(|declaration| declaration.get("properties"));
        let properties = properties.map_or(Some(&[][..]), |tree| tree.members(report))?;
        let mut texts = BTreeMap::new();
        for (name, text) in typed {
            let shown = excerpt(name);
            if !properties.iter().any(|(known, _)| known == name) {
                let hint = report.hint_among(name, properties.iter().map(|(known, _)| &**known));
                report.error(&location, format!("the chain has no parameter `{shown}`"), hint);
            } else if texts.insert(name.as_str(), text.as_str()).is_some() {
                let message = format!("the parameter `{shown}` is given twice");
                report.error(&location, message, "keep one");
            }
        }
        let required = declaration.and_then(|declaration| declaration.get("required"));
        let required: BTreeSet<_> =
            required.into_iter().flat_map(Tree::children).filter_map(Tree::as_str).collect();
        let slots = properties.iter().map(|(name, property)| {
            let (name, text) = (name.as_str(), texts.get(name.as_str()).copied());
            (name, slot(name, property, text, required.contains(name), report))
        });
        let parameters = Self { slots: slots.collect(), filled_bytes: Cell::new(0), report };

        let is_whole = parameters.slots.values().all(|slot| !matches!(slot, Slot::Refused));
        if let Some(declaration) = declaration
            && let Some(schema) = Schema::compile(declaration, &Patterns::default(), report)
            && is_whole
            && let Err(fault) = schema.check(&parameters.values().into())
        {
            let message = format!("the parameters do not fit the chain's schema: {fault}");
            let hint = "correct the value that is given, or else its `default`";
            report.error(&location, message, hint);
        }
        Some(parameters)
    }

    fn values(&self) -> Object {
        let given = self.slots.iter().filter_map(|(name, slot)| match slot {
            Slot::Given(value) => Some(((*name).to_owned(), value.clone())),
            Slot::Absent | Slot::Refused => None,
        });
        given.collect()
    }

    pub fn as_tree(&self, at: &Tree) -> Tree {
        at.with_value(&self.values().into())
    }

    /// The value of the parameter that `name` names, if there is one.
    pub fn value_of(&self, name: &Tree) -> Option<Tree> {
        let known = name.as_str().filter(|known| self.slots.contains_key(known))?;
        Some(self.whole(known, name).unwrap_or_else(|| name.with_scalar(Value::Null)))
    }

    /// Replaces every token, once: a value that looks like a token stays as it is.
    pub fn fill(&self, tree: &Tree) -> Tree {
        self.fill_or_drop(tree).unwrap_or_else(|| tree.with_scalar(""))
    }

    /// A string that is one token takes the value's type, and is dropped if there is no value.
    fn fill_or_drop(&self, tree: &Tree) -> Option<Tree> {
        Some(match &tree.shape {
            Shape::Scalar(Value::String(text)) => match next_token(text) {
                Some(("", name, "")) => self.whole(name, tree)?,
                _ => (self.within(text, tree))
                    .map_or_else(|| tree.broken(), |text| tree.with_scalar(text)),
            },
            Shape::List(items) => {
                tree.with_list(items.iter().filter_map(|item| self.fill_or_drop(item)))
            }
            Shape::Map(members) => {
                tree.get("url").into_iter().for_each(|url| self.check_url(url));
                tree.with_map(members.iter().map(|(key, value)| (&**key, self.fill_or_drop(value))))
            }
            Shape::Scalar(_) | Shape::Broken => tree.clone(),
        })
    }

    /// With a part left empty, a URL names another resource, such as the whole collection.
    fn check_url(&self, url: &Tree) {
        let mut rest = url.as_str().and_then(|url| url.split('?').next()).unwrap_or_default();
        while let Some((_, name, after)) = next_token(rest) {
            let names_nothing = match self.slots.get(name) {
                Some(Slot::Given(Value::String(text))) => {
                    ["", ".", ".."].contains(&text.as_str().trim())
                }
                Some(Slot::Given(value)) => !value.is_number() && !value.is_boolean(),
                slot => matches!(slot, Some(Slot::Absent)),
            };
            if names_nothing {
                let name = excerpt(name);
                let hint = format!("give it as `--param {name}=…` or `?params.{name}=…`");
                let message = format!("this URL needs the parameter `{name}`");
                self.report.error(&url.location, message, hint);
            }
            rest = after;
        }
    }

    fn whole(&self, name: &str, at: &Tree) -> Option<Tree> {
        match self.take(name, at) {
            Slot::Given(value) => Some(at.with_value(value)),
            Slot::Absent => None,
            Slot::Refused => Some(at.broken()),
        }
    }

    fn within(&self, mut rest: &str, at: &Tree) -> Option<String> {
        let mut filled = String::new();
        while let Some((before, name, after)) = next_token(rest) {
            filled.push_str(before);
            match self.take(name, at) {
                Slot::Given(value) => filled.push_str(&text_of(value.clone())),
                Slot::Absent => {}
                Slot::Refused => return None,
            }
            rest = after;
        }
        Some(filled + rest)
    }

    fn take(&self, name: &str, at: &Tree) -> &Slot {
        let Some(slot) = self.slots.get(name) else {
            let hint = self.report.hint_among(name, self.slots.keys().copied());
            let message = format!("the chain has no parameter `{}`", excerpt(name));
            self.report.error(&at.location, message, hint);
            return &Slot::Refused;
        };
        let Slot::Given(value) = slot else { return slot };
        if self.filled_bytes.get() > MAX_FILLED_BYTES {
            return &Slot::Refused;
        }
        self.filled_bytes.update(|bytes| bytes + json::to_text(value).len());
        if self.filled_bytes.get() > MAX_FILLED_BYTES {
            let message = "the parameters come to over 1 MiB, counted once for each use";
            self.report.error(&at.location, message, "give shorter values");
        }
        slot
    }
}

fn slot(name: &str, property: &Tree, text: Option<&str>, required: bool, report: &Report) -> Slot {
    let (location, name) = (property.key_location(), excerpt(name));
    let kind = property.get("type");
    let is_text = kind.is_none_or(|kind| kind.one_or_many().iter().any(|kind| kind.is("string")));
    let value = match (text, property.get("default")) {
        _ if property.has("x-openwop-sensitive", true) => {
            report.refuse_unsupported(&location, unsupported::SENSITIVE_PARAMETERS);
            None
        }
        (Some(text), _) if is_text => Some(text.into()),
        (Some(text), _) => json::parse(text.as_bytes()).ok().or_else(|| {
            let message = format!("the parameter `{name}` is no string, and its value is not JSON");
            report.refuse(&location, message, r#"write it as 5, true or ["a", "b"]"#)
        }),
        (None, Some(default)) => Some(default.to_value()),
        (None, None) if required => {
            let hint = format!("give it as `--param {name}=…` or `?params.{name}=…`");
            report.refuse(&location, format!("the chain needs the parameter `{name}`"), hint)
        }
        (None, None) => return Slot::Absent,
    };
    value.map_or(Slot::Refused, Slot::Given)
}

/// The text before the first token, the name in it, and the text after it.
fn next_token(text: &str) -> Option<(&str, &str, &str)> {
    let (start, inner) = text.match_indices("{{").find_map(|(start, opening)| {
        Some((start, text[start + opening.len()..].trim_start().strip_prefix("params.")?))
    })?;
    let (name, after) = inner.split_once("}}")?;
    Some((&text[..start], name.trim(), after))
}
