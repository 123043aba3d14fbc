//! Holds the value against serde_json, which reads numbers as 64 bits and sorts keys. What it
//! cannot judge is checked against the way that the text was made.
#![expect(clippy::unwrap_used, reason = "a failure here must fail the test")]

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use throughline_json::reference::Reference;
use throughline_json::{self as json, Error, Object, Value, json};

/// A text in any spelling, and the same in the one that is written.
#[derive(Clone, Debug)]
struct Sample {
    given: String,
    compact: String,
}

fn space() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["", "", "", " ", "\n\t", "\r\n  "][..])
}

fn string(letters: &'static str) -> impl Strategy<Value = Sample> {
    (letters, 0..4_usize).prop_map(|(text, every)| {
        let compact = serde_json::to_string(&text).unwrap();
        let spell = |(place, letter): (usize, char)| match letter {
            '/' if every == 1 => "\\/".to_owned(),
            _ if every > 1 && place % every == 0 => letter
                .encode_utf16(&mut [0; 2])
                .iter()
                .map(|unit| format!("\\u{unit:04X}"))
                .collect(),
            _ => {
                let quoted = serde_json::to_string(&letter).unwrap();
                quoted[1..quoted.len() - 1].to_owned()
            }
        };
        Sample {
            given: format!("\"{}\"", String::from_iter(text.chars().enumerate().map(spell))),
            compact,
        }
    })
}

fn sample() -> impl Strategy<Value = Sample> {
    let literal = "null|true|false|-?(0|[1-9][0-9]{0,30})(\\.[0-9]{1,25})?([eE][+-]?[0-9]{1,2})?";
    let scalar = prop_oneof![
        literal.prop_map(|text| Sample { given: text.clone(), compact: text }),
        string("[a-cu \"\\\\/\\[\\]{},:\\x00\\n\\x1fé😀\u{2028}]{0,40}"),
    ];
    scalar.prop_recursive(5, 64, 8, |inner| {
        let items = prop::collection::vec((space(), inner.clone(), space()), 0..8);
        let key = string("[ab\"\\\\é]{0,3}");
        let members = prop::collection::vec((space(), key, space(), inner), 0..8);
        prop_oneof![
            (items, space()).prop_map(|(items, end)| {
                let given = items.iter().map(|(a, item, b)| format!("{a}{}{b}", item.given));
                let compact = items.iter().map(|(_, item, _)| &*item.compact);
                Sample {
                    given: format!("[{}{end}]", Vec::from_iter(given).join(",")),
                    compact: format!("[{}]", Vec::from_iter(compact).join(",")),
                }
            }),
            (members, space()).prop_map(|(members, end)| {
                let (mut given, mut kept) = (Vec::new(), Vec::<(&str, &str)>::new());
                for (a, key, b, value) in &members {
                    given.push(format!("{a}{}{b}:{a}{}", key.given, value.given));
                    match kept.iter_mut().find(|(earlier, _)| *earlier == key.compact) {
                        Some(member) => member.1 = &value.compact,
                        None => kept.push((&key.compact, &value.compact)),
                    }
                }
                let compact = kept.iter().map(|(key, value)| format!("{key}:{value}"));
                Sample {
                    given: format!("{{{}{end}}}", given.join(",")),
                    compact: format!("{{{}}}", Vec::from_iter(compact).join(",")),
                }
            }),
        ]
    })
}

/// Looks at every part in every way. Returns the depth.
fn assert_same(ours: &Value, theirs: &serde_json::Value) -> usize {
    use serde_json::Value as Theirs;
    let text = ours.to_string();
    assert_eq!(&serde_json::from_str::<Theirs>(&text).unwrap(), theirs);
    assert_eq!(ours.size(), text.len());
    let depth = match (ours, theirs) {
        (Value::Array(ours), Theirs::Array(theirs)) => {
            assert_eq!((ours.is_empty(), ours.len()), (theirs.is_empty(), theirs.len()));
            let depths = ours.iter().zip(theirs).map(|(ours, theirs)| assert_same(ours, theirs));
            1 + depths.max().unwrap_or(0)
        }
        (Value::Object(ours), Theirs::Object(theirs)) => {
            assert!(ours.find("missing").is_none());
            let found =
                Vec::from_iter(theirs.keys().map(|key| ours.find(key).unwrap().into_owned()));
            assert_eq!(ours.len(), theirs.len());
            let depths = theirs.iter().zip(found).map(|((key, theirs), found)| {
                assert_eq!(found, ours[key.as_str()]);
                assert_same(&found, theirs)
            });
            1 + depths.max().unwrap_or(0)
        }
        _ => {
            assert_eq!((ours.as_str(), ours.as_bool()), (theirs.as_str(), theirs.as_bool()));
            assert_eq!((ours.as_u64(), ours.is_number()), (theirs.as_u64(), theirs.is_number()));
            0
        }
    };
    assert_eq!(ours.depth(), depth);
    depth
}

fn rebuilt(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(rebuilt).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, part)| (key.clone(), rebuilt(part))).collect()
        }
        scalar => scalar.clone(),
    }
}

fn parts(value: &Value) -> Vec<Value> {
    let inner: Vec<_> = match value {
        Value::Array(items) => items.iter().flat_map(parts).collect(),
        Value::Object(members) => members.values().flat_map(parts).collect(),
        _ => Vec::new(),
    };
    [vec![value.clone()], inner].concat()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_text_reads_as_serde_json_reads_it_and_keeps_its_digits_and_order(
        sample in sample(), before in space(), after in space(),
    ) {
        let value = json::parse(format!("{before}{}{after}", sample.given)).unwrap();
        let theirs: serde_json::Value = serde_json::from_str(&sample.given).unwrap();
        for value in [&value, &value.detached(), &rebuilt(&value), &json::from_value(&value).unwrap()] {
            prop_assert_eq!(value.to_string(), &*sample.compact);
            assert_same(value, &theirs);
        }
        prop_assert_eq!(json::parse(format!("{value:#}")).unwrap().to_string(), sample.compact);
        let sorted = json::to_value(&theirs);
        prop_assert_eq!(format!("{sorted:#}"), format!("{theirs:#}"));
        prop_assert_eq!(json::canonical(&sorted), theirs.to_string());
    }

    #[test]
    fn a_damaged_text_is_refused_where_serde_json_refuses_it(
        sample in sample(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..3, "[\"\\\\,:\\[\\]{}uDd08.eEx \\x00-]"), 1..3),
        bad_byte in prop::option::weighted(0.1, any::<prop::sample::Index>()),
    ) {
        let mut text = sample.given.into_bytes();
        for (at, length, new) in edits {
            let at = at.index(text.len() + 1);
            text.splice(at..text.len().min(at + length as usize), new.bytes());
        }
        bad_byte.into_iter().for_each(|at| text.insert(at.index(text.len()), 0xff));
        match (json::parse(&*text), serde_json::from_slice::<serde_json::Value>(&text)) {
            (Ok(ours), Ok(theirs)) => drop(assert_same(&ours, &theirs)),
            (Ok(_), Err(fault)) => prop_assert!(fault.to_string().contains("out of range"), "{fault}"),
            (Err(fault), theirs) => prop_assert!(theirs.is_err(), "{fault}"),
        }
    }

    #[test]
    fn a_change_is_seen_by_its_holder_alone(sample in sample(), added in sample()) {
        let original = json::parse(format!(r#"{{"kept":{}}}"#, sample.given)).unwrap();
        let mut changed = original.clone();
        changed["new"]["inner"] = json::parse(added.given).unwrap();
        let (kept, added) = (sample.compact, added.compact);
        prop_assert_eq!(original.to_string(), format!(r#"{{"kept":{kept}}}"#));
        let expected = format!(r#"{{"kept":{kept},"new":{{"inner":{added}}}}}"#);
        prop_assert_eq!((changed.size(), changed.to_string()), (expected.len(), expected));
    }

    #[test]
    fn a_reference_resolves_in_a_copy_of_its_source(
        sample in sample(), picks in prop::collection::vec(any::<prop::sample::Index>(), 0..12),
    ) {
        let source = json::parse(sample.given).unwrap();
        let parts = parts(&source);
        let picked = Value::from_iter(picks.iter().map(|pick| pick.get(&parts)));
        let value = json!([picked, "new", {"of": source}, Value::from(parts)]);
        let stored = json::to_text(&Reference::to(&value, &source));
        let resolved = json::from_str::<Reference>(&stored).unwrap().resolve(&source.detached());
        prop_assert_eq!(resolved.unwrap().to_string(), value.to_string());
    }
}

#[test]
fn a_reference_to_the_records_of_many_pages_names_only_the_pages() {
    let page = json!({"records": vec![json!({"text": "x".repeat(100)}); 50]});
    let source = json!({"pages": [page, page]}).detached();
    let pages = source["pages"].as_array().unwrap().iter();
    let records = Value::from_iter(pages.flat_map(|page| page["records"].as_array().unwrap()));
    let reference = Reference::to(&records, &source);
    assert_eq!(
        json::to_text(&reference),
        r#"{"items":[{"range":[["pages",0,"records"],0,50]},{"range":[["pages",1,"records"],0,50]}]}"#
    );
    assert_eq!(reference.resolve(&json!({"pages": [page]})), None);
}

#[test]
fn a_number_of_any_length_survives() {
    let long = "1234567890".repeat(500);
    let text = format!(r#"[{long},-{long}.50e-7,{{"a":0.{long}}},"\u00e9"]"#);
    assert_eq!(json::parse(&*text).unwrap().to_string(), text.replace("\\u00e9", "é"));
    let Err(Error::Syntax { line, column, .. }) = json::parse(format!("[{long},\n x]")) else {
        panic!()
    };
    assert_eq!((line, column), (2, 2));
    assert!(json::parse(format!("[{long}.]")).is_err());
}

#[test]
fn a_byte_order_mark_is_passed_over() {
    assert_eq!(json::parse("\u{feff} [1]").unwrap(), json!([1]));
}

#[test]
fn nesting_and_the_count_of_values_are_bounded() {
    let nested = |depth| json::parse("[".repeat(depth) + &"]".repeat(depth));
    assert_eq!(json::storable_size(&nested(64).unwrap()), Ok(128));
    assert_eq!(
        json::storable_size(&nested(65).unwrap()).unwrap_err(),
        "nests deeper than 64 levels"
    );
    assert!(nested(127).is_ok() && nested(128).is_err() && nested(100_000).is_err());

    let lists = |count: usize| format!("[{}[]]", "[],".repeat(count - 2));
    assert!(json::parse(lists(json::MAX_VALUES / 4)).is_ok());
    assert_eq!(json::parse(lists(json::MAX_VALUES / 4 + 1)), Err(Error::TooManyValues));
}

#[test]
fn the_size_of_a_value_that_repeats_itself_is_found_without_walking_it() {
    let doubled = (0..100).fold(json!("x"), |half, _| json!([half, half]));
    assert_eq!((doubled.size(), doubled.depth()), (usize::MAX, 100));
}

#[test]
fn only_a_look_inside_makes_an_index() {
    let value = json::parse(json!({"list": vec![json!({"id": 1}); 100]}).to_string()).unwrap();
    let before = json::bytes_indexed();
    let Value::Object(copy) = json!({"wrapped": value.clone()}) else { panic!() };
    assert_eq!(json::to_text(&copy).len(), Object::size(&copy));
    assert_eq!(json::bytes_indexed(), before);
    assert_eq!(value["list"][99]["id"], 1);
    assert!(json::bytes_indexed() > before + 100 * size_of::<Value>());
}
