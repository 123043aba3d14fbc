//! The descriptor of a step type. The checker, the short form, the editor's schema and the manifest
//! of effect seams all derive from it. No field has a default, so none can be forgotten.

use std::collections::BTreeSet;
use std::fmt;

use throughline_json::Value;

use crate::config::{NodeConfig, Vertex};
use crate::steps::Step;
use crate::syntax::{Fields, Report, Tree};

pub struct StepType {
    /// The `typeId` of OpenWOP's form.
    pub type_id: &'static str,
    /// The `type` of the short form.
    pub short_name: Option<&'static str>,
    /// One line for an editor's completion.
    pub description: &'static str,
    /// Its own keys. Those that every step has, such as `when` and `retry`, are not listed.
    pub keys: &'static [Key],
    pub outputs: Outputs,
    pub effect: EffectClass,
    pub retries: Retries,
    /// Whether `timeout` limits it.
    pub has_timeout: bool,
    pub settings_shown: Shown,
    /// Finishes the rewriting of the short form, where that takes more than renaming keys.
    pub expand: fn(&mut ShortStep),
    /// Reports every problem in a node's config, and returns the step if there is none.
    pub compile: fn(&NodeConfig) -> Option<Step>,
}

impl StepType {
    /// Another `typeId` for the same type.
    pub const fn alias(self, type_id: &'static str) -> Self {
        Self { type_id, short_name: None, ..self }
    }

    /// What the short form calls the type, or else its id.
    pub const fn name(&self) -> &'static str {
        match self.short_name {
            Some(name) => name,
            None => self.type_id,
        }
    }

    /// The name without its namespace, for display.
    pub fn label(&self) -> &'static str {
        self.name().rsplit('.').next().unwrap_or_default()
    }

    pub fn short_keys(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.keys.iter().filter_map(|key| key.short)
    }

    /// All that a node's `config` may hold.
    pub fn config_keys(&self) -> Vec<&'static str> {
        let retry = matches!(self.retries, Retries::Allowed).then_some("retry");
        let timeout = self.has_timeout.then_some("timeoutMs");
        self.keys.iter().filter_map(|key| key.config).chain(retry).chain(timeout).collect()
    }
}

impl fmt::Debug for StepType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.type_id)
    }
}

/// A setting of a step, under its name in each form that has it.
pub struct Key {
    pub short: Option<&'static str>,
    /// Its name in a node's `config`. A stored definition has its keys in the descriptor's order, so
    /// to reorder them would give an unchanged file a new revision.
    pub config: Option<&'static str>,
    /// For editors: the members of its JSON Schema, in YAML's flow style.
    pub schema: &'static str,
    pub description: Option<&'static str>,
    /// For editors. The type's `compile` is what refuses a step without it.
    pub is_required: bool,
    /// Whether its text is used as written, even if it looks like a template.
    pub is_literal: bool,
}

impl Key {
    pub const ANY: &str = "";
    pub const STRING: &str = "type: string";
    pub const TEXT: &str = "type: [string, number, boolean]";
    pub const FLAG: &str = "type: boolean";
    pub const COUNT: &str = "type: [integer, string], minimum: 1";
    pub const NAMES: &str = "type: [string, array], items: {type: string}";
    pub const MAP: &str = "type: [object, 'null']";
    /// A map, or an expression that gives one.
    pub const PAIRS: &str = "type: [object, string, 'null']";
    pub const SCHEMA: &str = "type: [object, boolean], description: A JSON Schema";

    /// The inline step that tells someone of a wait.
    pub const NOTIFY: Self = Self::short_only("notify", "$ref: '#/definitions/step'");

    /// A key with the same name in both forms.
    pub const fn new(name: &'static str, schema: &'static str) -> Self {
        Self::renamed(name, name, schema)
    }

    pub const fn renamed(short: &'static str, config: &'static str, schema: &'static str) -> Self {
        Self { config: Some(config), ..Self::short_only(short, schema) }
    }

    pub const fn short_only(name: &'static str, schema: &'static str) -> Self {
        Self {
            short: Some(name),
            config: None,
            schema,
            description: None,
            is_required: false,
            is_literal: false,
        }
    }

    pub const fn config_only(name: &'static str) -> Self {
        Self { short: None, ..Self::new(name, Self::ANY) }
    }

    pub const fn about(self, description: &'static str) -> Self {
        Self { description: Some(description), ..self }
    }

    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub const fn literal(self) -> Self {
        Self { is_literal: true, ..self }
    }
}

/// The names of a step's outputs, against which the checker tests what other steps read.
pub enum Outputs {
    Fixed(&'static [&'static str]),
    /// They depend on the node. The function returns nothing where they cannot be told.
    OfNode(for<'a> fn(&'a Vertex<'a>) -> Option<BTreeSet<&'a str>>),
}

/// What a step can affect. This decides what a crash, a failure or a replay means for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EffectClass {
    /// Nothing: it computes on what its run holds.
    Pure,
    /// Only its own run, which it makes wait or writes to.
    Internal,
    /// The host's database. The effect commits with the step's record, so it happens exactly once.
    Transactional(Seam),
    /// It asks another system, and changes nothing there, so it can always be repeated.
    Query(Seam),
    /// It can change another system. An attempt that gets no reply may have had its effect, so a
    /// failing run waits for the outcome before it compensates.
    Command(Seam),
}

impl EffectClass {
    pub fn seam(self) -> Option<Seam> {
        match self {
            Self::Pure | Self::Internal => None,
            Self::Transactional(seam) | Self::Query(seam) | Self::Command(seam) => Some(seam),
        }
    }
}

/// An entry of OpenWOP's manifest of the places where a run reaches outside itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seam {
    pub name: &'static str,
    pub kind: &'static str,
}

/// What `retry` does on a step of this type.
#[derive(Clone, Copy, PartialEq)]
pub enum Retries {
    Allowed,
    /// Nothing, and a warning says so.
    Ignored,
    Refused {
        message: &'static str,
        hint: &'static str,
    },
}

/// Whether the values of a step's settings appear in events. Where they do, the checker warns of a
/// setting that reads a sensitive value.
#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    Never,
    /// They become its outputs, which appear unless the step is `sensitive`.
    AsOutputs,
    Always,
}

/// A step of the short form, while it is being rewritten as a node.
pub struct ShortStep<'a> {
    pub fields: &'a Fields<'a>,
    /// Its `name`, or else its id.
    pub name: &'a Tree,
    pub report: &'a Report,
    /// The node's config. It starts with the value of each key that both forms have.
    pub config: Vec<(&'static str, Option<Tree>)>,
}

impl ShortStep<'_> {
    /// Gives a key of the config a value, if it has none.
    pub fn fill(&mut self, key: &str, value: Tree) {
        if let Some((_, slot)) = self.config.iter_mut().find(|(name, _)| *name == key) {
            slot.get_or_insert(value);
        }
    }

    pub fn default(&mut self, key: &str, value: impl Into<Value>) {
        self.fill(key, self.fields.tree.with_scalar(value));
    }

    /// Reports a missing key under its name in the short form, and keeps the checker from repeating that.
    pub fn require(&mut self, short: &str, config: &str) {
        if self.fields.required(short).is_none() {
            self.fill(config, self.fields.tree.broken());
        }
    }
}
