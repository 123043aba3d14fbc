//! Numbers as people write them, such as `1.234,56`.

use bigdecimal::RoundingMode;
use throughline_json::Value;

use super::{Call, Choices};
use crate::number::{self, MAX_DIGITS};
use crate::{Budget, ExprError, Result, value};

pub(super) const DECIMAL_MARKS: Choices<char> = Choices("decimal mark", &[(".", '.'), (",", ',')]);

const GROUP_MARKS: [char; 8] = ['.', ',', ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// Groups must be well formed, so that `19.90` is never read as 1990 under a decimal comma.
pub(super) fn parse_number(call: &Call, budget: &mut Budget) -> Result<Value> {
    let mark = DECIMAL_MARKS.named(call.argument(0))?;
    if call.subject.is_number() {
        return Ok(call.subject.clone());
    }
    let text = value::string(call.subject)?.trim();
    let (sign, unsigned) = match text.strip_prefix(['-', '−']) {
        Some(unsigned) => ("-", unsigned),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let (whole, fraction) = unsigned.split_once(mark).unwrap_or((unsigned, ""));
    let digits = ungrouped(whole)
        .filter(|digits| is_digits(fraction) && !(digits.is_empty() && fraction.is_empty()));
    let digits = digits.ok_or_else(|| {
        ExprError::new(format!("the text is not a number with `{mark}` as its decimal mark"))
    })?;
    number::to_value(&number::parse(&format!("{sign}0{digits}.{fraction}"), budget)?)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits of a whole part. Its last group has three, and those before it may have two, as in
/// India.
fn ungrouped(whole: &str) -> Option<String> {
    let Some(mark) = whole.chars().find(|character| GROUP_MARKS.contains(character)) else {
        return is_digits(whole).then(|| whole.to_owned());
    };
    let mut groups = whole.split(mark);
    let (first, last) = (groups.next()?, groups.next_back()?);
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && groups.all(|group| (2..=3).contains(&group.len()));
    Some(whole.replace(mark, "")).filter(|digits| is_grouped && is_digits(digits))
}

pub(super) fn format_number(call: &Call, budget: &mut Budget) -> Result<Value> {
    let places = value::integer(call.argument(0))?;
    if !(0..=MAX_DIGITS).contains(&places) {
        return Err(ExprError::new(format!("the places are not from 0 to {MAX_DIGITS}")));
    }
    let mark = DECIMAL_MARKS.or_first(call.given(1))?;
    let thousands = call.optional(2, value::string)?.unwrap_or_default();
    if thousands.contains(mark) {
        return Err(ExprError::new("`thousands` is the same as the decimal mark"));
    }
    budget.spend_operations(places as usize / 4)?;
    let rounded =
        number::decimal(call.subject, budget)?.with_scale_round(places, RoundingMode::HalfUp);
    let plain = rounded.to_plain_string();
    let (sign, unsigned) = plain.split_at(usize::from(plain.starts_with('-')));
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    budget.spend_bytes(thousands.len().saturating_mul(whole.len() / 3))?;
    let mut out = sign.to_owned();
    for (index, digit) in whole.char_indices() {
        if index > 0 && (whole.len() - index).is_multiple_of(3) {
            out.push_str(thousands);
        }
        out.push(digit);
    }
    out.extend((places > 0).then_some(mark));
    Ok((out + fraction).into())
}
