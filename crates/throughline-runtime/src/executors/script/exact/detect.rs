//! Finds the numbers in a text that a float would change.

use std::collections::HashSet;

const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// A float keeps this many digits of any decimal.
const SAFE_DIGITS: usize = 15;

/// Whether there is one outside the text's strings.
pub fn in_json(text: &str) -> bool {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at..];
        at += match byte {
            b'"' => string_length(rest),
            b'0'..=b'9' | b'.' => {
                let length = number_length(rest);
                if is_changed(&text[at..at + length]) {
                    return true;
                }
                length
            }
            _ => 1,
        };
    }
    false
}

/// Whether the code may have such a literal. It errs towards yes.
pub fn in_code(code: &str) -> bool {
    let words = code.split(|letter: char| !letter.is_alphanumeric() && !"._'\"".contains(letter));
    words.filter(|word| word.len() > SAFE_DIGITS).any(|word| literal(word).is_some())
}

/// Whether such a number could be read from the text, in hex or without its separators.
pub fn has_many_digits(text: &str) -> bool {
    let is_part = |byte: &u8| byte.is_ascii_hexdigit() || b".,_' ".contains(byte);
    text.as_bytes().split(|byte| !is_part(byte)).any(|run| run.len() >= SAFE_DIGITS - 1)
}

/// A literal's digits, if a float would change them. `1e18` is a float by its author's choice.
pub fn literal(word: &str) -> Option<String> {
    if !word.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let text = word.replace('_', "");
    let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
    let is_long = mantissa.len() > SAFE_DIGITS && !text.ends_with('n');
    (is_long && (is_changed(mantissa) || is_changed(&text))).then_some(text)
}

/// The floats beyond 2^53 that may have been written into `result`, apart from those in `given`.
pub fn printed_floats(result: &str, given: &str) -> Vec<f64> {
    let printed = Vec::from_iter(long_integers(result).filter_map(|digits| {
        let float = digits.parse::<f64>().ok().filter(|float| *float > MAX_SAFE_INTEGER)?;
        (digits == format!("{float}") || digits == format!("{float:.0}")).then_some((digits, float))
    }));
    if printed.is_empty() {
        return Vec::new();
    }
    let given: HashSet<_> = long_integers(given).collect();
    let new = printed.into_iter().filter(|(digits, _)| !given.contains(digits));
    new.map(|(_, float)| float).collect()
}

/// JavaScript writes a float of over 21 digits with an exponent.
fn long_integers(text: &str) -> impl Iterator<Item = &str> {
    let numbers = text.as_bytes().split(|byte| !byte.is_ascii_digit() && *byte != b'.');
    let long = numbers.filter(|number| number.len() > SAFE_DIGITS);
    let whole = long.filter_map(|number| str::from_utf8(number).ok()?.split('.').next());
    whole.filter(|digits| (SAFE_DIGITS + 1..=21).contains(&digits.len()))
}

/// Beyond 2^53 every number counts as changed, since floats there stand for many integers.
fn is_changed(number: &str) -> bool {
    if number.len() <= SAFE_DIGITS && !number.contains(['e', 'E']) {
        return false;
    }
    number.parse::<f64>().is_ok_and(|float| {
        float > MAX_SAFE_INTEGER || significant(number) != significant(&format!("{float:e}"))
    })
}

fn significant(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.trim_matches(['0', '.']).replace('.', "")
}

fn number_length(text: &[u8]) -> usize {
    let run = |from: usize, is_part: fn(&u8) -> bool| {
        from + text[from..].iter().take_while(|byte| is_part(byte)).count()
    };
    let mantissa = run(0, |byte| byte.is_ascii_digit() || *byte == b'.');
    match text[mantissa..] {
        [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => {
            run(mantissa + 2, u8::is_ascii_digit)
        }
        _ => mantissa,
    }
}

fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(next) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if text[at + next] == b'"' {
            return at + next + 1;
        }
        at += next + 2;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_that_a_float_would_change_is_found() {
        let kept = r#"[9007199254740991, -0.30000000000000004, 1.10000000000000000, 0e9, 5e-324, 1.5E+3,
            true, "820982911946154508", "\" 820982911946154508 é\\"]"#;
        assert!(!in_json(kept));
        for changed in ["9007199254740992", "-1e18", "0.10000000000000001", "1e400", "1e-400"] {
            assert!(in_json(&format!("[{kept},{changed}]")), "{changed}");
        }
    }

    #[test]
    fn code_is_searched_for_long_literals_alone() {
        assert!(!in_code(
            "f('820982911946154508', 820982911946154508n, 1e300, 0.30000000000000004)"
        ));
        for code in
            ["a=820982911946154508", "-820_982_911_946_154_508", "[.12345678901234567891e-3]"]
        {
            assert!(in_code(code), "{code}");
        }
    }
}
