//! Compiles regular expressions within a budget. The process keeps what it has compiled, but a
//! step pays for each of its patterns once either way, so that its cost depends on nothing else.

mod matcher;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use regex_automata::hybrid::dfa::DFA;
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::{self, NFA};
use regex_automata::util::captures::GroupInfo;
use regex_syntax::hir::{Class, Hir, HirKind};

pub(super) use self::matcher::Matcher;
use super::{Budget, ExprError, ExprErrorKind, Result};

const MAX_PATTERN_BYTES: usize = 4 << 10;
const MAX_AUTOMATON_BYTES: usize = 4 << 20;

/// Compiling builds three automata, which take about this many times the size of the first.
const AUTOMATA: usize = 4;
const BYTES_PER_OPERATION: usize = 16;

/// What it costs to add the other case of every letter to a class that spans Unicode.
const OPERATIONS_PER_FOLDED_CLASS: usize = 50_000;

/// The process forgets its patterns when they take more than this.
const MAX_KEPT_BYTES: usize = 32 << 20;

static KEPT: Mutex<(BTreeMap<String, Arc<Pattern>>, usize)> = Mutex::new((BTreeMap::new(), 0));

thread_local! {
    /// The budget that the patterns of the file being parsed share.
    static FILE_BUDGET: RefCell<Option<Budget>> = const { RefCell::new(None) };
}

#[derive(Debug)]
struct Pattern {
    regex: Regex,
    /// Finds where a match ends, a byte at a time, so that the work can be counted.
    scanner: DFA,
    /// The most work that one byte of text can cause.
    width: usize,
    /// One bit for each ASCII character that a match can hold.
    alphabet: u128,
    bytes: usize,
}

impl Pattern {
    fn get(source: &str, budget: &mut Budget) -> Result<Arc<Self>> {
        if source.len() > MAX_PATTERN_BYTES {
            let kibibytes = MAX_PATTERN_BYTES >> 10;
            return Err(ExprError::new(format!("the pattern is over {kibibytes} KiB long")));
        }
        budget.spend_operations(parsing_cost(source))?;
        let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        let found = kept().0.get(source).cloned();
        let pattern = match found {
            Some(pattern) => pattern,
            None => {
                let pattern = Arc::new(Self::compile(source, budget)?);
                let (patterns, bytes) = &mut *kept();
                if *bytes + pattern.bytes > MAX_KEPT_BYTES {
                    (*patterns, *bytes) = (BTreeMap::new(), 0);
                }
                *bytes += pattern.bytes;
                patterns.insert(source.to_owned(), pattern.clone());
                pattern
            }
        };
        budget.spend_operations(pattern.bytes / BYTES_PER_OPERATION)?;
        Ok(pattern)
    }

    fn compile(source: &str, budget: &mut Budget) -> Result<Self> {
        let tree = parse(source)?;
        let Some(pattern) = Self::build(&tree) else {
            budget.spend_operations(MAX_AUTOMATON_BYTES / BYTES_PER_OPERATION)?;
            return Err(ExprError::new("the pattern is too large")
                .advise(Some("lower the counts in its `{ }`, or write `[A-Za-z0-9_]` for `\\w`")));
        };
        Ok(pattern)
    }

    fn build(tree: &Hir) -> Option<Self> {
        let limit = thompson::Config::new().nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
        let automaton = NFA::compiler().configure(limit).build_from_hir(tree).ok()?;
        let limit = Regex::config().nfa_size_limit(Some(AUTOMATA * MAX_AUTOMATON_BYTES));
        let regex = Regex::builder()
            .configure(limit.dfa(false).onepass(false))
            .build_from_hir(tree)
            .ok()?;
        let width = positions(tree).saturating_mul(1 + regex.captures_len() / 8);
        let bytes = (8 << 10) + AUTOMATA * automaton.memory_usage();
        let lazy = DFA::config().unicode_word_boundary(true).skip_cache_capacity_check(true);
        let scanner = DFA::builder().configure(lazy).build_from_nfa(automaton).ok()?;
        Some(Self { regex, scanner, width, alphabet: alphabet(tree), bytes })
    }

    /// The first place at or after `from` that no match can reach across, or the end of the text.
    fn next_barrier(&self, text: &str, from: usize) -> usize {
        let is_barrier = |byte: &u8| byte.is_ascii() && self.alphabet >> byte & 1 == 0;
        let rest = text.as_bytes().get(from..).unwrap_or_default();
        rest.iter().position(is_barrier).map_or(text.len(), |distance| from + distance)
    }
}

/// Gives only the kind of a syntax error, since the whole of it repeats the pattern.
fn parse(source: &str) -> Result<Hir> {
    // The compiler recurses on each level.
    let tree = regex_syntax::ParserBuilder::new().nest_limit(32).build().parse(source);
    tree.map_err(|error| {
        let cause = match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            _ => "it cannot be read".to_owned(),
        };
        ExprError::new(format!("the pattern is not a regular expression: {cause}"))
    })
}

fn parsing_cost(source: &str) -> usize {
    const WIDE: [&str; 9] = [r"\p", r"\P", r"\S", r"\W", r"\D", r"\x{", r"\u", r"\U", "[:^"];
    let ignores_case = source
        .split("(?")
        .skip(1)
        .any(|flags| flags.chars().take_while(char::is_ascii_alphabetic).any(|flag| flag == 'i'));
    let classes = WIDE.iter().map(|class| source.matches(class).count()).sum::<usize>()
        + source.chars().filter(|end| *end > '\u{ffff}').count()
        + source.matches("[^").count().saturating_sub(1);
    source.len() * 32 + if ignores_case { classes * OPERATIONS_PER_FOLDED_CLASS } else { 0 }
}

/// How many places in the pattern a search can be at, with each counted repetition written out.
fn positions(tree: &Hir) -> usize {
    match tree.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repetition) => {
            let copies = repetition.max.unwrap_or(repetition.min).max(1) as usize;
            positions(&repetition.sub).saturating_mul(copies).saturating_add(1)
        }
        HirKind::Capture(group) => positions(&group.sub).saturating_add(1),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(positions).fold(0, usize::saturating_add)
        }
        HirKind::Empty | HirKind::Class(_) | HirKind::Look(_) => 1,
    }
}

fn alphabet(tree: &Hir) -> u128 {
    let bits =
        |from: u32, to: u32| (from..=to.min(127)).fold(0, |bits, code| bits | 1_u128 << code);
    let parts = match tree.kind() {
        HirKind::Literal(literal) => {
            Vec::from_iter(literal.0.iter().map(|byte| bits((*byte).into(), (*byte).into())))
        }
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().map(|range| bits(range.start().into(), range.end().into())).collect()
        }
        HirKind::Class(Class::Bytes(class)) => {
            class.iter().map(|range| bits(range.start().into(), range.end().into())).collect()
        }
        other => other.subs().iter().map(alphabet).collect(),
    };
    parts.into_iter().fold(0, |all, part| all | part)
}

/// Whether a string literal has an escape that was surely meant for the regular expression, but
/// which the string itself, or the YAML around it, has turned into a control character.
pub(super) fn loses_a_backslash(literal: &str) -> bool {
    let mut characters = literal.chars();
    while let Some(character) = characters.next() {
        if character == '\x08'
            || character == '\\' && matches!(characters.next(), Some('b' | '1'..='7'))
        {
            return true;
        }
    }
    false
}

/// Checks a pattern that is written in an expression, and gives its groups.
pub(super) fn check(source: &str) -> Result<GroupInfo> {
    FILE_BUDGET.with_borrow_mut(|shared| {
        let mut own = Budget::for_step();
        let budget = shared.as_mut().unwrap_or(&mut own);
        let groups = Matcher::with(source, budget, |matcher, _| Ok(matcher.groups().clone()));
        groups.map_err(|error| match error.kind {
            ExprErrorKind::OverBudget => ExprError::new(
                "the regular expressions up to this one take too much work to compile",
            )
            .advise(Some("use fewer or smaller ones")),
            _ => error,
        })
    })
}

/// While this lives, the patterns in all expressions that its thread parses share one budget. That
/// bounds the time that it takes to load a file.
#[derive(Debug)]
pub struct FilePatterns(());

impl FilePatterns {
    pub fn begin() -> Self {
        FILE_BUDGET.set(Some(Budget::for_step()));
        Self(())
    }
}

impl Drop for FilePatterns {
    fn drop(&mut self) {
        FILE_BUDGET.set(None);
    }
}
