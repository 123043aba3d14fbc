//! The type of a YAML scalar that has no quotes, by the core schema of YAML 1.2.

use throughline_json::{self as json, Number, Value};

use crate::syntax::Spelling;

pub fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// How the typed `text` differs from the `value` that [`resolve`] made of it, if it does.
pub fn spelling(text: &str, value: &Value) -> Option<Spelling> {
    if text.is_empty() || value.is_string() || json::to_text(value) == text {
        return None;
    }
    let is_variant =
        value.is_boolean() || text == "~" || text.trim_start_matches('-').starts_with('.');
    Some(if is_variant { Spelling::Variant(text.into()) } else { Spelling::Ambiguous(text.into()) })
}

/// Reads a scalar, keeping all of a number's digits. The error completes a sentence whose subject
/// is the scalar.
pub fn resolve(text: &str) -> Result<Value, &'static str> {
    match text {
        "true" | "True" | "TRUE" => return Ok(true.into()),
        "false" | "False" | "FALSE" => return Ok(false.into()),
        _ if is_null(text) => return Ok(Value::Null),
        _ => {}
    }
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix)
            && !digits.is_empty()
            && digits.chars().all(|digit| digit.is_digit(radix))
        {
            let number = u64::from_str_radix(digits, radix);
            return number.map(Value::from).map_err(|_| "is too long for a number in that base");
        }
    }
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if matches!(unsigned, ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN") {
        return Err("is a number that JSON cannot hold");
    }
    let (mantissa, exponent) =
        unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let are_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    if !are_digits(whole) || !are_digits(fraction) || whole.len() + fraction.len() == 0 {
        return Ok(text.into());
    }
    // JSON's spelling has no `+` in front, and a digit on each side of the point.
    let sign = if text.starts_with('-') { "-" } else { "" };
    let significant = Some(whole.trim_start_matches('0')).filter(|digits| !digits.is_empty());
    let point = if fraction.is_empty() { "" } else { "." };
    let spelling = format!("{sign}{}{point}{fraction}{exponent}", significant.unwrap_or("0"));
    match spelling.parse::<Number>() {
        // YAML 1.1 reads 010 as 8, YAML 1.2 reads it as 10, and its writer may have meant a code.
        Ok(_) if whole.len() > 1 && whole.starts_with('0') => {
            Err("starts with a zero, so it could be text or a number")
        }
        Ok(number) => Ok(number.into()),
        Err(_) => Ok(text.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scalar_reads_as_yaml_1_2_has_it() {
        let cases = [
            ("no", r#""no""#),
            ("on", r#""on""#),
            ("True", "true"),
            ("~", "null"),
            ("1.10", "1.10"),
            ("123456789012345678901234567890", "123456789012345678901234567890"),
            ("+7", "7"),
            ("-.5", "-0.5"),
            ("0", "0"),
            ("2e+3", "2e+3"),
            ("0x1F", "31"),
            ("0o17", "15"),
            ("1.2.3", r#""1.2.3""#),
            ("1e", r#""1e""#),
            ("e5", r#""e5""#),
            ("1_000", r#""1_000""#),
            ("12:30", r#""12:30""#),
            ("2030-01-31", r#""2030-01-31""#),
        ];
        for (text, json) in cases {
            assert_eq!(resolve(text).unwrap().to_string(), json, "{text}");
        }
    }

    #[test]
    fn a_number_that_would_not_survive_is_refused() {
        for text in ["01234", "-.inf", ".nan", "0x52908400098527886E0F7030069857D2E4169EE7"] {
            assert!(resolve(text).is_err(), "{text}");
        }
    }
}
