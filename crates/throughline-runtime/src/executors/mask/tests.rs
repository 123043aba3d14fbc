//! A secret is found however an endpoint has encoded it.

use data_encoding::{BASE64, BASE64URL, BASE64URL_NOPAD};
use throughline_json::json;
use throughline_protocol::ErrorCode;

use super::*;

/// Has something for every encoder to escape, and `+` or `/` in its base64 at every alignment.
const SECRET: &str = "sk/\"é😀\\ +%41???>>>z";

fn escaped(text: &str, escape: impl Fn(char) -> String) -> String {
    text.chars().map(escape).collect()
}

fn percent(c: char) -> String {
    c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect()
}

fn unicode(c: char) -> String {
    c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
}

fn only_where_needed(escape: fn(char) -> String) -> impl Fn(char) -> String {
    move |c| if c.is_ascii_alphanumeric() { c.into() } else { escape(c) }
}

fn spellings() -> Vec<String> {
    let in_json = json::to_text(&SECRET).trim_matches('"').to_owned();
    let in_url = escaped(SECRET, only_where_needed(percent));
    vec![
        SECRET.to_owned(),
        in_json.replace('/', "\\/"),
        in_json,
        escaped(SECRET, unicode),
        escaped(SECRET, only_where_needed(unicode)),
        escaped(SECRET, percent).to_lowercase(),
        in_url.replace("%20", "+"),
        in_url,
    ]
}

fn streamed<'a>(mask: &Mask, pieces: impl IntoIterator<Item = &'a str>) -> String {
    let mut stream = mask.stream();
    let shown: String = pieces.into_iter().map(|piece| stream.push(piece)).collect();
    shown + &stream.finish()
}

fn masked_body(secret: &str, body: &str) -> String {
    String::from_utf8(Mask::new([secret]).body(body.to_owned().into()).into()).unwrap()
}

#[test]
fn a_secret_is_masked_in_every_spelling_and_wherever_a_stream_is_cut() {
    let mask = Mask::new([SECRET]);
    for spelling in spellings() {
        let text = format!("5% \\ é {spelling}, {spelling} sk/");
        let expected = "5% \\ é [REDACTED], [REDACTED] sk/";
        assert_eq!(mask.text(&text), expected, "{spelling}");
        assert_eq!(streamed(&mask, text.split_inclusive(|_| true)), expected, "{spelling}");
        for (at, _) in text.char_indices() {
            assert_eq!(streamed(&mask, [&text[..at], &text[at..]]), expected, "{spelling} {at}");
        }
    }
}

#[test]
fn base64_is_masked_at_every_alignment_in_both_alphabets_and_when_escaped_again() {
    let mask = Mask::new([SECRET]);
    for (before, after) in [("", ""), ("a", "b"), ("u:", "bc"), ("me:", "b")] {
        let bytes = format!("{before}{SECRET}{after}").into_bytes();
        let standard = BASE64.encode(&bytes);
        for text in [
            BASE64URL.encode(&bytes),
            BASE64URL_NOPAD.encode(&bytes),
            standard.replace('/', "\\/"),
            standard.replace('/', "%2F").replace('+', "%2B"),
            standard,
        ] {
            let masked = mask.text(&text);
            let (left, right) = masked.split_once(REDACTED).expect(&text);
            assert!(left.len() <= 4 && right.len() <= 6, "{masked}");
            assert_eq!(streamed(&mask, text.split_inclusive(|_| true)), masked);
        }
    }
}

#[test]
fn a_stream_masks_every_short_text_as_the_whole_is_masked() {
    let letters = ["a", "\\", "%", "61", "+", "n"];
    for secrets in [&["a\\n", "\\a"][..], &["a a", "%a"], &["a\n", "na", "1+"]] {
        let mask = Mask::new(secrets);
        for number in 0..letters.len().pow(5) {
            let pieces = (0..5).map(|place| letters[number / 6_usize.pow(place) % 6]);
            let text: String = pieces.clone().collect();
            let whole = mask.text(&text);
            assert!(secrets.iter().all(|secret| !whole.contains(secret)), "{text}");
            assert_eq!(streamed(&mask, pieces), whole, "{text} with {secrets:?}");
        }
    }
}

#[test]
fn a_stream_holds_back_only_what_could_begin_a_secret() {
    let mask = Mask::new(["sk-12345"]);
    let mut stream = mask.stream();
    let shown = ["Hello ", "my sk-1", "0 and sk-123", "45!"].map(|piece| stream.push(piece));
    assert_eq!(shown, ["Hello ", "my ", "sk-10 and ", "[REDACTED]!"]);
}

#[test]
fn secrets_that_overlap_leave_nothing_of_either() {
    let mask = Mask::new(["abcdef", "defghi", "cd", " padded\n", "", " "]);
    assert_eq!(mask.text("<abcdefghi> <padded>"), "<[REDACTED]> <[REDACTED]>");
    assert_eq!(Mask::new(["abab"]).text("<ababababab>"), "<[REDACTED]>");
}

#[test]
fn json_stays_json() {
    for (secret, body, expected) in [
        ("4711", r#"{"pin": 4711, "n": 1.50}"#, r#"{"pin":"[REDACTED]","n":1.50}"#),
        ("key", r#"{"a key": ["key"], "b": 1}"#, r#"{"a [REDACTED]":["[REDACTED]"],"b":1}"#),
        ("nope", r#"["a\nope"]"#, r#"["a\nope"]"#),
        ("a\"b", r#"["{\"k\":\"a\\\"b\"}"]"#, r#"["{\"k\":\"[REDACTED]\"}"]"#),
        (r#"{"k":"v"}"#, r#"{"got": {"k": "v"}, "b": 1}"#, r#"{"got":"[REDACTED]","b":1}"#),
        ("first", r#"{"a": "first", "a": 2}"#, r#"{"a":2}"#),
        ("absent", "{ \"a\" : 1e3 }\n", "{ \"a\" : 1e3 }\n"),
        ("token", "no token here", "no [REDACTED] here"),
    ] {
        assert_eq!(masked_body(secret, body), expected);
    }
}

#[test]
fn bytes_that_are_no_text_are_masked_and_otherwise_kept() {
    assert_eq!(*Mask::new(["token"]).bytes(b"\xfftoken\x00%"), *b"\xff[REDACTED]\x00%");
}

#[test]
fn headers_and_failures_are_masked() {
    let mask = Mask::new(["Hunter2"]);
    let mut headers = HeaderMap::new();
    for (name, value) in [("a", "ok"), ("a", "Basic bWU6SHVudGVyMg=="), ("x-hunter2", "1")] {
        headers.append(name, HeaderValue::from_static(value));
    }
    mask.headers(&mut headers);
    assert_eq!(Vec::from_iter(headers.values()), ["ok", "Basic bWU6[REDACTED]g=="]);

    let failure = Failure::transient(ErrorCode::UpstreamUnavailable, "dns", "no Hunter2");
    assert_eq!(
        json!(mask.failure(failure.with("body", json!(["Hunter2"])))),
        json!({
            "code": "upstream_unavailable",
            "message": "no [REDACTED]",
            "details": {"reason": "dns", "body": ["[REDACTED]"]},
            "retryable": true,
        })
    );
    assert!(!format!("{mask:?}").contains("Hunter2"));
}

#[test]
fn a_failure_that_quotes_the_start_of_a_long_secret_loses_it() {
    let secret = "0123456789".repeat(30);
    let message = format!("found `{}`, and more…", json::excerpt(&format!("key {secret}")));
    let failure = Failure::permanent(ErrorCode::NodeConfigInvalid, "expression", message);
    assert_eq!(Mask::new([secret]).failure(failure).message, "found `key …`, and more…");
}
