//! Files as people save them.

use throughline_engine::definition::{Severity, load};

use crate::{assert_reads, loaded, only_problem, summary};

const YAML: &str = "id: w\nsteps:\n  a:\n    type: fail\n    message: |\n      one\n      two\n";
const JSON: &str = "{\n\t\"id\": \"w\",\n\t\"steps\": {\"a\": {\"type\": \"fail\", \"message\": \"one\\ntwo\\n\"}}\n}\n";

/// The stored text of a `set` step's values.
fn values_of(source: &str) -> String {
    loaded(source).definition["nodes"][0]["config"]["values"].to_string()
}

#[test]
fn every_spelling_of_a_file_gives_the_same_definition() {
    let spellings = [
        JSON.to_owned(),
        format!("\u{feff}{JSON}").replace('\n', "\r\n"),
        format!("\u{feff}{YAML}").replace('\n', "\r\n"),
        YAML.replace('\n', "\r"),
        YAML.replacen('\n', "\r\n", 6),
        YAML.replace("steps:\n", "steps:  \n   \n") + "\n\n",
        format!("# A comment\n---\n{YAML}...\n"),
        format!("%YAML 1.2\n---\n{YAML}---\n"),
        YAML.replace("type: fail", "'type':\tfail   # why not"),
        r#"{id: w, steps: {a: {type: fail, message: "one\ntwo\n"},}}"#.to_owned(),
    ];
    for spelling in spellings {
        assert_eq!(loaded(&spelling).definition, loaded(YAML).definition, "{spelling}");
    }
}

#[test]
fn a_users_json_survives_in_both_syntaxes() {
    let values = r#"{"z":9007199254740993,"a":1.10,"big":123456789012345678901234567890,"nul":"a\u0000b","":"\ud83d\ude00 é\u007f"}"#;
    let stored = values.replace(r"\ud83d\ude00", "😀").replace(r"\u007f", "\u{7f}");
    let json = format!(r#"{{"id":"w","steps":{{"a":{{"type":"set","values":{values}}}}}}}"#);
    assert_eq!(values_of(&json), stored);
    assert_eq!(values_of(&format!("id: w\nsteps: {{a: {{type: set, values: {values}}}}}")), stored);
}

#[test]
fn yaml_is_read_by_its_core_schema_and_keys_are_text() {
    let source =
        "id: w\nsteps: {a: {type: set, values: {no: no, 404: True, n: ~, s: !!str 1, q: '2'}}}";
    assert_eq!(values_of(source), r#"{"no":"no","404":true,"n":null,"s":"1","q":"2"}"#);
}

#[test]
fn own_keys_win_over_merged_ones_and_an_earlier_merge_over_a_later() {
    let source = "
id: w
steps:
  a:
    type: set
    values:
      one: &one {x: 1, y: &word hello}
      two: &two {x: 2, z: 2}
      both: {z: 3, <<: [*one, *two], y: 3, *word : *word}
";
    assert!(values_of(source).ends_with(r#""both":{"z":3,"x":1,"y":3,"hello":"hello"}}"#));
}

#[test]
fn a_file_that_cannot_be_read_gets_its_cause() {
    let step =
        |line: &str| format!("id: w\nsteps:\n  a:\n    type: fail\n    {line}\n").into_bytes();
    let utf16: Vec<u8> = YAML.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: Vec<(Vec<u8>, &str)> = vec![
        ("".into(), "1:1 [] the file is empty"),
        ("# later\n---\n".into(), "1:1 [] the file is empty"),
        ("- a\n".into(), "1:1 [] the workflow must be a map, not a list"),
        (b"id: w\nname: caf\xe9\n".into(), "2:10 [] the file is not UTF-8"),
        (utf16, "1:2 …not UTF-8"),
        (
            "id: w\nsteps:\n\ta: {type: noop}\n".into(),
            "3:2 …indented with a tab | indent with spaces",
        ),
        (format!("{YAML}---\nid: b\n").into(), "9:1 …more than one YAML document"),
        (step("type: fail"), "5:5 [steps.a.type] `type` is given twice…line 4"),
        (step("message: {{ run.id }}"), "5:14 [steps.a.message] …starts with `{{`…in quotes"),
        (step("message: {{ run.id }} failed"), "5:…not valid YAML…in quotes, as in \"{{"),
        (step("message: Error: {{ run.id }}"), "5:19 …in quotes, as in \"{{"),
        (step("when: ! run.tags"), "5:11 …as a tag…write `not`"),
        (step("message: 01234"), "5:14 [steps.a.message] `01234` starts with a zero"),
        (
            step("for_each: [1]\n    concurrency: '20'"),
            "6:18 …expected a whole number…found the text `20`",
        ),
        (step("message: *nowhere"), "5:14 …no anchor"),
        (format!("```yaml\n{YAML}```\n").into(), "1:1 …Markdown fence"),
        (YAML.replace("id: ", "id:\u{a0}").into(), "2:…no-break space"),
        (step("message: '{{\u{a0}run.id }}'"), "5:14 [steps.a.message] …| replace each no-break"),
        ("{\"id\":\u{a0}1}".into(), "1:7 …no-break space"),
        ("{\"id\": NaN}".into(), "1:8 …no NaN"),
        (step("<<: 3"), "5:9 [steps.a] `<<` merges maps"),
        (step("[a]: 3"), "5:5 [steps.a] a key must be text"),
        ("{\"id\": \"é\", // why\n}".into(), "1:13 …it has a comment"),
        ("{\"id\": \"w\",\n}".into(), "2:1 …trailing comma"),
        ("{\"tags\": [1 2]}".into(), "1:13 …not valid JSON"),
        (r#"{"id": "\ud800"}"#.into(), "1:15 …not valid JSON"),
        (JSON.replace("\"w\",", "\"w\", \"id\": \"w\",").into(), "2:13 [id] `id` is given twice"),
    ];
    for (source, expected) in cases {
        assert_reads(&summary(&only_problem(source)), expected);
    }
}

fn call_with(lines: &str) -> String {
    format!("id: w\nsteps:\n  a:\n    type: http\n    url: https://sms.test/\n    {lines}\n")
}

#[test]
fn a_value_that_would_not_be_sent_as_typed_is_refused() {
    let cases = [
        (
            "form: {to: +15550100}",
            "6:16 [steps.a.form.to] YAML reads `+15550100` as 15550100 | write \"+15550100\" in quotes",
        ),
        ("json: {to: [+15550100]}", "[steps.a.json.to[0]] …as 15550100"),
        ("json: {colour: 0x1F}", "`0x1F` as 31"),
        ("json: {mode: 0o17}", "`0o17` as 15"),
        ("json: {chapter: 1.}", "`1.` as 1"),
        ("json: {surname: Null}", "`Null` as null"),
        ("json: {most: .inf}", "`.inf` is a number that JSON cannot hold"),
        ("form: {ratio: .5}", "`.5` as 0.5"),
        ("query: {on: [True]}", "`True` as true"),
        ("headers: {x-home: ~}", "`~` as null"),
        ("body: FALSE", "`FALSE` as false"),
        ("body: Order #12", "reads `Order #12` as \"Order\" | put the whole value in quotes"),
        ("body: Order #{{ nonsense + }}", "for a comment"),
        ("body: Post it to #sales now", "reads `Post it to #sales now` as"),
        (
            "form:\n      channel: #sales\n      text: hi",
            "7:7 [steps.a.form.channel] …`#sales` as null",
        ),
        ("form: {text: Hello, world}", "6:25 …`world` as a key with no value…holds a comma"),
        ("form: {amount: 1,000, to: me}", "`000` as a key with no value"),
        ("retry: &n +3\n    json: {n: *n}", "[steps.a.json.n] …`+3` as 3"),
        ("timeout: 1M", "`M` could mean minutes or months"),
    ];
    for (lines, expected) in cases {
        assert_reads(&summary(&only_problem(call_with(lines))), expected);
    }
    let sleep = "{id: w, steps: {a: {type: sleep, for: 5M}}}";
    assert_reads(&summary(&only_problem(sleep)), "minutes or months | write `m` for minutes");
}

#[test]
fn a_value_whose_meaning_is_plain_is_taken() {
    let same = [
        ("retry: {attempts: +3, factor: 2.}", "retry: {attempts: 3, factor: 2}"),
        (
            "accept_status: 0x194\n    at_most_once: True",
            "accept_status: 404\n    at_most_once: true",
        ),
        ("json: {a: True, b: ~, c: .5, d: }", "json: {a: true, b: null, c: 0.5, d: null}"),
        ("method: PUT #replace it\n    body: a b # why", "method: PUT\n    body: a b"),
        ("retry: 5 #5 will do\n    when: 1 < 2 #always", "retry: 5\n    when: 1 < 2"),
        ("form: #fields\n      a:\n      b: 1", "form: {a: null, b: 1}"),
    ];
    for (typed, plain) in same {
        let workflow = loaded(&call_with(typed));
        assert_eq!(workflow.definition, loaded(&call_with(plain)).definition, "{typed}");
        assert_eq!(workflow.warnings, []);
    }
    let values =
        "{a: 1e3, b: 1E+3, c: 1_000, d: 1.10, e: -0, +1: 1, 0x1F: 2, True: 3, ~: 4, .5: 5}";
    assert_eq!(
        values_of(&format!("{{id: w, steps: {{a: {{type: set, values: {values}}}}}}}")),
        r#"{"a":1e3,"b":1E+3,"c":"1_000","d":1.10,"e":-0,"+1":1,"0x1F":2,"True":3,"~":4,".5":5}"#
    );
}

#[test]
fn an_expression_lost_to_a_comment_gets_a_warning() {
    let source = r#"id: w
steps:
  quoted: {type: fail, message: "é #{{ run.id }}"} # about {{ run.id }}
  block:
    type: fail
    message: |
      é #{{ run.id }}
  lost:
    type: fail
    message: "é" #{{ run.id }}
"#;
    let warnings = loaded(source).warnings;
    assert_eq!(warnings.len(), 1, "{warnings:#?}");
    assert_eq!(warnings[0].severity, Severity::Warning);
    assert_reads(&summary(&warnings[0]), "10:18 …takes `#{{ run.id }}` for a comment");
}

#[test]
fn the_registered_id_fills_in_for_a_missing_one_and_must_match_a_given_one() {
    let nameless = "steps: {a: {type: noop}}";
    assert_eq!(load(nameless.as_bytes(), Some("given")).unwrap().definition["id"], "given");
    assert_reads(&summary(&only_problem(nameless)), "1:1 [] a workflow needs `id`");
    let problems = load(YAML.as_bytes(), Some("other")).unwrap_err();
    assert_reads(&summary(&problems[0]), "1:5 [id] …is `w`, but…registered as `other`");
}
