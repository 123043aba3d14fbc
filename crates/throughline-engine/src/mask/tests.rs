//! Tests that a value is masked however an endpoint has encoded it.

use data_encoding::{BASE64, BASE64URL, BASE64URL_NOPAD};
use throughline_json::json;
use throughline_protocol::{ErrorCode, Failure};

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

fn of_secrets(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Mask {
    let mut mask = Mask::default();
    secrets.into_iter().for_each(|secret| _ = mask.add(secret.as_ref(), Origin::Secret));
    mask
}

fn masked(mask: &Mask, text: &str) -> String {
    mask.view().of(&text.to_owned())
}

#[test]
fn a_secret_is_masked_in_every_spelling_and_wherever_a_stream_is_cut() {
    let mask = of_secrets([SECRET]);
    for spelling in spellings() {
        let text = format!("5% \\ é {spelling}, {spelling} sk/");
        let expected = "5% \\ é [REDACTED], [REDACTED] sk/";
        assert_eq!(masked(&mask, &text), expected, "{spelling}");
        assert_eq!(streamed(&mask, text.split_inclusive(|_| true)), expected, "{spelling}");
        for (at, _) in text.char_indices() {
            assert_eq!(streamed(&mask, [&text[..at], &text[at..]]), expected, "{spelling} {at}");
        }
    }
}

#[test]
fn a_secret_is_masked_where_a_spelling_of_it_is_escaped_again() {
    let mask = of_secrets([SECRET]);
    for spelling in spellings() {
        let quoted = json::to_text(&spelling);
        assert_eq!(masked(&mask, &quoted), r#""[REDACTED]""#, "{spelling}");
        assert_eq!(streamed(&mask, quoted.split_inclusive(|_| true)), masked(&mask, &quoted));
        assert_eq!(
            masked(&mask, &escaped(&spelling, only_where_needed(percent))),
            REDACTED,
            "{spelling}"
        );
    }
}

#[test]
fn base64_is_masked_at_every_alignment_in_both_alphabets_and_when_escaped_again() {
    let mask = of_secrets([SECRET]);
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
            let shown = masked(&mask, &text);
            let (left, right) = shown.split_once(REDACTED).expect(&text);
            assert!(left.len() <= 4 && right.len() <= 6, "{shown}");
            assert_eq!(streamed(&mask, text.split_inclusive(|_| true)), shown);
        }
    }
}

#[test]
fn a_stream_masks_every_short_text_as_the_whole_is_masked() {
    let fragments = ["aaaa", "\\", "%", "61", "+", "n"];
    for secrets in [&["aaaa\\naaaa", "\\aaaaaaaa"][..], &["aaaa aaaa", "n"], &["aaaa\naaaa", "61"]]
    {
        let mask = of_secrets(secrets);
        for number in 0..fragments.len().pow(5) {
            let pieces = (0..5).map(|digit| fragments[number / 6_usize.pow(digit) % 6]);
            let text: String = pieces.clone().collect();
            let [whole, in_pieces] = [masked(&mask, &text), streamed(&mask, pieces)];
            assert!(
                !mask.is_in(in_pieces.replace(REDACTED, "x").as_bytes()),
                "{text} with {secrets:?}"
            );
            assert_eq!(in_pieces == text, whole == text, "{text} with {secrets:?}");
        }
    }
}

#[test]
fn a_stream_holds_back_only_what_could_begin_a_secret() {
    let mask = of_secrets(["sk-12345"]);
    let mut stream = mask.stream();
    let shown = ["Hello ", "my sk-1", "0 and sk-123", "45!"].map(|piece| stream.push(piece));
    assert_eq!(shown, ["Hello ", "my ", "sk-10 and ", "[REDACTED]!"]);
}

#[test]
fn secrets_that_overlap_leave_nothing_of_either() {
    let mask = of_secrets(["abcdefghij", "ghijklmnop", "cdefghij", " padded\n", "", " "]);
    assert_eq!(masked(&mask, "<abcdefghijklmnop> <padded>"), "<[REDACTED]> <[REDACTED]>");
    assert_eq!(masked(&of_secrets(["abababab"]), "<abababababab>"), "<[REDACTED]>");
}

#[test]
fn a_short_value_is_masked_only_where_it_stands_alone() {
    let mask = of_secrets(["4711"]);
    for text in ["4711", "PIN 4711.", "pin=4711&a", "/4711/", "%224711%22", "a\\n4711", "是4711"] {
        assert_eq!(masked(&mask, text), text.replace("4711", REDACTED));
        assert_eq!(streamed(&mask, text.split_inclusive(|_| true)), masked(&mask, text));
    }
    for text in ["9947110", "4711a", "A-4711", "12.4711", "4711_2"] {
        assert_eq!(masked(&mask, text), text);
        assert_eq!(streamed(&mask, text.split_inclusive(|_| true)), text);
    }
}

#[test]
fn a_value_is_masked_in_another_case_and_in_hex() {
    let mask = of_secrets(["Hunter2Hunter2"]);
    let text = format!("HUNTER2HUNTER2 {}", data_encoding::HEXUPPER.encode(b"Hunter2Hunter2"));
    assert_eq!(masked(&mask, &text), "[REDACTED] [REDACTED]");
}

#[test]
fn each_of_many_values_with_one_beginning_is_found_and_no_other() {
    let value = |number| format!("eyJhbGciOiJIUzI1NiJ9.{number:06}");
    let mask = of_secrets((0..2_000).step_by(2).map(value));
    for number in 0..2_000 {
        assert_eq!(masked(&mask, &value(number)) == REDACTED, number % 2 == 0, "{number}");
    }
}

#[test]
fn json_stays_json() {
    for (secret, body, expected) in [
        (
            "4711",
            r#"{"pin": 4711, "n": 1.50, "id": 9947110}"#,
            r#"{"pin":"[REDACTED]","n":1.50,"id":9947110}"#,
        ),
        ("200", r#"{"status": 200}"#, r#"{"status":200}"#),
        ("key", r#"{"a key": ["key"], "b": 1}"#, r#"{"a [REDACTED]":["[REDACTED]"],"b":1}"#),
        ("nope", r#"["a\nope"]"#, r#"["a\nope"]"#),
        ("a\"b", r#"["{\"k\":\"a\\\"b\"}"]"#, r#"["{\"k\":\"[REDACTED]\"}"]"#),
        (r#"{"k":"value"}"#, r#"{"got": {"k": "value"}}"#, r#"{"got":{"k":"[REDACTED]"}}"#),
    ] {
        assert_eq!(
            of_secrets([secret]).view().of(&json::parse(body).unwrap()).to_string(),
            expected
        );
    }
}

#[test]
fn a_failure_is_masked_but_for_its_reason() {
    let mask = of_secrets(["Hunter2", "dns"]);
    let failure = Failure::transient(ErrorCode::UpstreamUnavailable, "dns", "no Hunter2");
    assert_eq!(
        json!(mask.view().of(&failure.with("body", json!(["Hunter2"])))),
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
fn an_excerpt_keeps_nothing_of_a_value_wherever_it_cuts_it() {
    let secret = String::from_iter((0..100).map(|number| format!("{number:02}/")));
    let mask = of_secrets([&secret]);
    for spelling in [secret.clone(), secret.replace('/', "%2F")] {
        for length in 8..spelling.len() {
            let shown = masked(&mask, &format!("key {}… and more…", &spelling[..length]));
            let rest = shown
                .strip_prefix("key [REDACTED]")
                .and_then(|rest| rest.strip_suffix("… and more…"));
            assert!(rest.is_some_and(|rest| rest.len() < 10), "{shown}");
        }
    }
}

#[test]
fn reveal_lifts_the_mask_from_what_was_fetched_and_not_from_a_secret() {
    let mut mask = of_secrets(["a-stored-secret"]);
    for fetched in ["one a-stored-secret", "another token"] {
        mask.add(fetched, Origin::Fetched);
    }
    let revealed = mask.revealed_in(&[json!({"a": ["one a-stored-secret"]})]);
    let shown = mask.view_with(&revealed).of(&"one a-stored-secret, another token".to_owned());
    assert_eq!(shown, "one [REDACTED], [REDACTED]");
}

#[test]
fn oauth_tokens_are_found_in_json_forms_and_urls_and_no_other_field_is() {
    for (text, expected) in [
        (r#"{"access_token":"a\/b=","refresh_token" : "r1","id_token":"e.y.j"}"#, "a/b= r1 e.y.j"),
        (r#"{"accessToken":"camel","user_access_token":"user"}"#, "camel user"),
        (r#"{"AccessToken":"pascal","userIdToken":"long","ValidToken":"no"}"#, "pascal long"),
        (r#""{\"access_token\":\"quoted\"}""#, "quoted"),
        ("access_token=gho_a%2Fb&scope=repo&refresh_token=ghr", "gho_a/b ghr"),
        (r#""https://a.test/#access_token=in-url""#, "in-url"),
        (r#""{\"access_token\":\"cut-sho…""#, "cut-sho"),
        (r#"{"valid_token":"a","next_page_token":"b","token_type":"c","id_token":null}"#, ""),
        (r#"{"access_token":"is required"}"#, ""),
    ] {
        assert_eq!(Vec::from_iter(credentials::oauth_tokens(text.as_bytes())).join(" "), expected);
    }
}
