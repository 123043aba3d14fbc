//! Bounds on regular expressions. The engine never backtracks, so a match costs at most the
//! pattern's states times the text's length.

use std::cell::Cell;

use regex::{Regex, RegexBuilder};
use throughline_expr::{Budget, ExprError};

use crate::syntax::{Report, Tree};

/// Each pattern can take milliseconds to compile, and [`MAX_COMPILED_BYTES`] to hold.
const MAX_PATTERNS: usize = 200;
const MAX_STATES: usize = 5_000;
pub const MAX_COMPILED_BYTES: usize = 1 << 20;

/// A compiled regular expression.
#[derive(Debug)]
pub struct Pattern {
    regex: Regex,
    states: usize,
}

impl Pattern {
    /// Charges for the worst case, in which the match visits each state for each byte of the text.
    pub fn is_match(&self, text: &str, budget: &mut Budget) -> Result<bool, ExprError> {
        budget.spend_bytes(text.len().saturating_mul(self.states))?;
        Ok(self.regex.is_match(text))
    }
}

/// Counts the patterns of one workflow.
#[derive(Default)]
pub struct Patterns {
    count: Cell<usize>,
    bytes: Cell<usize>,
}

impl Patterns {
    /// Counts a pattern that is written at `tree`, and refuses it if it is too large or one too
    /// many.
    pub fn admit(&self, pattern: &str, tree: &Tree, report: &Report) -> Option<()> {
        self.count.update(|count| count + 1);
        if self.count.get() == MAX_PATTERNS + 1 {
            let message = format!("a workflow has at most {MAX_PATTERNS} regular expressions");
            report.error(&tree.location, message, "use plainer checks for some of them");
        }
        if states(pattern) > MAX_STATES {
            let hint = "shorten it, or lower the counts in its `{ }`";
            return report.refuse(&tree.location, "a regular expression here is too large", hint);
        }
        self.bytes.update(|bytes| bytes + compiled_bytes(pattern));
        (self.count.get() <= MAX_PATTERNS).then_some(())
    }

    /// About how much memory they take once compiled.
    pub fn bytes(&self) -> usize {
        self.bytes.get()
    }

    pub fn compile(&self, tree: &Tree, report: &Report) -> Option<Pattern> {
        let pattern = tree.text(report)?;
        self.admit(pattern, tree, report)?;
        let fault = match RegexBuilder::new(pattern).size_limit(MAX_COMPILED_BYTES).build() {
            Ok(regex) => return Some(Pattern { regex, states: states(pattern).max(1) }),
            Err(fault) => fault,
        };
        // The whole error would repeat the pattern.
        let cause = match regex_syntax::parse(pattern) {
            Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
            Err(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
            _ => fault.to_string(),
        };
        let hint = "correct it; look-around and backreferences are not available";
        report.refuse(&tree.location, format!("this is not a regular expression: {cause}"), hint)
    }
}

/// A class that spans Unicode, such as `\p{L}`, takes fifty times the room of any other item.
fn compiled_bytes(pattern: &str) -> usize {
    let is_wide = [r"\p", r"\P", r"\w", r"\W"].iter().any(|class| pattern.contains(class));
    (states(pattern) * if is_wide { 50 << 10 } else { 1 << 10 }).min(MAX_COMPILED_BYTES)
}

/// About how many states a pattern has: its length, with each counted repetition written out.
pub fn states(pattern: &str) -> usize {
    let mut enclosing = Vec::new();
    // The size of the innermost group so far, and of its last item.
    let (mut size, mut last) = (0_usize, 0_usize);
    let mut in_class = false;
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let added = match character {
            '\\' => {
                // The braces of `\p{L}` and `\u{2028}` hold no count.
                if matches!(characters.next(), Some('p' | 'P' | 'u' | 'x'))
                    && characters.as_str().starts_with('{')
                {
                    characters.find(|character| *character == '}');
                }
                1
            }
            '[' | ']' => {
                in_class = character == '[';
                usize::from(!in_class)
            }
            _ if in_class => 0,
            '(' => {
                enclosing.push(std::mem::take(&mut size));
                0
            }
            ')' => std::mem::replace(&mut size, enclosing.pop().unwrap_or_default()),
            '{' => {
                let counts: String = characters.by_ref().take_while(|next| *next != '}').collect();
                let most = counts.split(',').filter_map(|count| count.trim().parse().ok()).max();
                size = size.saturating_sub(last);
                last.saturating_mul(most.unwrap_or(1_usize).max(1))
            }
            '?' | '*' | '+' => {
                size = size.saturating_sub(last);
                last.saturating_add(1)
            }
            _ => 1,
        };
        (size, last) = (size.saturating_add(added), added);
    }
    enclosing.into_iter().fold(size, usize::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counted_repetitions_add_up_in_a_row_and_multiply_when_nested() {
        assert_eq!(states(r"[a-f]{8}-\d{2,4}"), 13);
        assert_eq!(states("((ab){10}){20}"), 400);
        assert_eq!(states("a{10}{20}"), 200);
        assert_eq!(states(r"\u{2028}[({]"), 2);
    }
}
