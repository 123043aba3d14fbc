//! Checks the arguments that are written as constants, so that a mistake in one shows when the
//! workflow is validated and not when its step runs.

use throughline_json::Value;

use super::time::{self, calendar};
use super::{Builtin, PATTERN, REPLACEMENT, amounts, csv, hashes, regex};
use crate::ast::Node;
use crate::{Budget, Result, moment, pattern, value};

impl Builtin {
    pub fn check_literals(&self, arguments: &[Option<Node>]) -> Result<()> {
        let mut groups = None;
        let mut check = |parameter, literal: &Value| match (parameter, &groups) {
            (PATTERN, _) => {
                pattern::check(value::string(literal)?).map(|found| groups = Some(found))
            }
            (REPLACEMENT, Some(groups)) => {
                regex::replacement::parse(value::string(literal)?, groups, &mut Budget::unlimited())
                    .map(drop)
            }
            ("group", Some(groups)) => regex::chosen_group(groups, literal).map(drop),
            ("zone", _) => moment::zone(value::string(literal)?).map(drop),
            ("format", _) => time::check_format(value::string(literal)?),
            ("period", _) => calendar::PERIODS.named(literal).map(drop),
            ("week_start", _) => calendar::WEEK_STARTS.named(literal).map(drop),
            ("part", _) if self.name == "date_part" => calendar::PARTS.named(literal).map(drop),
            ("unit", _) if self.name == "date_diff" => calendar::UNITS.named(literal).map(drop),
            ("unit", _) => time::UNIX_UNITS.named(literal).map(drop),
            ("delimiter", _) => csv::delimiter(literal).map(drop),
            ("decimal", _) => amounts::DECIMAL_MARKS.named(literal).map(drop),
            ("algorithm", _) => hashes::ALGORITHMS.named(literal).map(drop),
            ("encoding", _) => hashes::ENCODINGS.named(literal).map(drop),
            ("key_encoding", _) => hashes::KEY_ENCODINGS.named(literal).map(drop),
            _ => Ok(()),
        };
        for (parameter, argument) in self.parameters.iter().zip(arguments) {
            let literal = argument.as_ref().and_then(Node::as_literal);
            if let Some(literal) = literal.filter(|literal| !literal.is_null()) {
                check(*parameter, literal).map_err(|error| self.blame(error))?;
            }
        }
        Ok(())
    }
}
