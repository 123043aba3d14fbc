//! Values on their way through a script: each comes out right, or the step fails.

use crate::support::*;

const WITH: &str = r#"{
    "order": {"id": 820982911946154508, "lines": [{"id": 820982911946154509}, {"id": 7}]},
    "id": 820982911946154508, "next": 820982911946154509, "text": "820982911946154508",
    "rate": 0.12345678901234567891, "latitude": 52.520000000000003, "mole": 6.022e23, "vast": 1e400
}"#;

/// Checks each line of `table`: `EXPRESSION => JSON`, or `EXPRESSION => ! PART OF THE ERROR`.
#[track_caller]
fn check(with: &str, table: &str) {
    let rows = table.lines().map(str::trim).filter(|row| !row.is_empty());
    let rows = Vec::from_iter(rows.map(|row| row.rsplit_once(" => ").unwrap()));
    let (mut steps, mut outputs) = (json!({}), json!({}));
    for (index, (source, _)) in rows.iter().enumerate() {
        let (id, code) = (format!("s{index}"), format!("return {{value: {source}}}"));
        let with: Value = with.parse().unwrap();
        steps[&*id] = json!({"type": "script", "code": code, "with": with, "timeout": "30s"});
        steps[&*format!("after_{id}")] =
            json!({"type": "noop", "after": id, "trigger_rule": "all_complete"});
        outputs[&*id] = format!("{{{{ steps.{id} }}}}").into();
    }
    let source = json!({"steps": steps, "outputs": outputs}).to_string();
    let outputs = Host::start().launch(&source, json!({})).outputs();
    let wrong = rows.iter().enumerate().filter_map(|(index, (source, wanted))| {
        let step = &outputs[&*format!("s{index}")];
        let is_right = match wanted.strip_prefix("! ") {
            Some(part) => step["error"]["message"].as_str().is_some_and(|text| text.contains(part)),
            None => step.get("value").map(Value::to_string).as_deref() == Some(wanted),
        };
        (!is_right).then(|| format!("{source} => {wanted}\n    gave {step}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn the_next_step_calls_the_order_that_the_script_was_given() {
    let (host, mock) = (Host::start(), Mock::start());
    let source = r#"
inputs: {shop: string, order: object}
steps:
  pick: {type: script, with: {order: "{{ inputs.order }}"}, code: "return {id: order.id}"}
  fetch: {type: http, after: pick, url: "{{ inputs.shop }}/orders/{{ steps.pick.id }}"}"#;
    host.launch(source, json!({"shop": mock.url, "order": {"id": 820_982_911_946_154_508_u64}}));
    assert_eq!(mock.next().answer(Answer::status(200)).line, "GET /orders/820982911946154508");
}

#[test]
fn long_numbers_pass_through_whole() {
    let table = r##"
        [id, rate, latitude, mole, vast, -id] => [820982911946154508,0.12345678901234567891,52.520000000000003,6.022e23,1e400,-820982911946154508]
        {...order, lines: order.lines.map(line => line.id)} => {"id":820982911946154508,"lines":[820982911946154509,7]}
        [`#${id}`, "#" + id, rate + "%", String(id), id.toString(), [id, 1].join()] => ["#820982911946154508","#820982911946154508","0.12345678901234567891%","820982911946154508","820982911946154508","820982911946154508,1"]
        {[id]: 1, 820982911946154509: 2} => {"820982911946154508":1,"820982911946154509":2}
        [new Set([id, order.id, next]).size, new Map([[id, 1]]).get(order.id), [next].includes(id)] => [2,1,false]
        [id === order.id, id === next, id !== next, id == text, id === text, id === 820982911946154508, id === 820982911946154508n] => [true,false,true,true,false,true,true]
        [id < next, id >= next, id > 5, -id < -5, rate > 0.12345678901234567, id < Infinity, id > NaN, id == null, vast > id] => [true,false,true,true,true,true,false,false,true]
        [typeof id, typeof(rate), typeof undeclared, Number.isInteger(id), Number.isInteger(rate), isNaN(id)] => ["number","number","undefined",true,false,false]
        [next, 7, id].sort((a, b) => a - b) => [7,820982911946154508,820982911946154509]
        JSON.stringify({id, rate}) => "{\"id\":820982911946154508,\"rate\":0.12345678901234567891}"
        JSON.parse(JSON.stringify([id, rate, 1.5]), (key, value) => value) => [820982911946154508,0.12345678901234567891,1.5]
    "##;
    check(WITH, table);
}

#[test]
fn arithmetic_on_long_numbers_is_exact_or_fails() {
    let table = r#"
        [id + 1, next - id, id * 2, id / 8, id % 1000, rate * 100, rate + 1] => [820982911946154509,1,1641965823892309016,102622863993269313.5,508,12.345678901234567891,1.12345678901234567891]
        [id ** 2, text - 1, +text, id % 10n, BigInt(id) >> 22n, id.toString(16)] => [674012941707587286362433929008722064,820982911946154507,820982911946154508,8,195737579332,"b64b79bd137620c"]
        ((a, o) => (a += 1, o.n += id, o["n"] -= 1, [a, o.n]))(id, {n: 0}) => [820982911946154509,820982911946154507]
        [Math.max(1, next, id), Math.min(id, 1), Math.abs(-id), Math.floor(id / 1000), Math.round(-id / 8), Math.ceil(rate)] => [820982911946154509,1,820982911946154508,820982911946154,-102622863993269313,1]
        [rate.toFixed(2), rate.toFixed(19), id.toFixed(1)] => ["0.12","0.1234567890123456789","820982911946154508.0"]
        [latitude * 2, Math.round(Math.sin(latitude) * 100), approximate(rate) * 2, approximate(id)] => [105.04,78,0.24691357802469135,820982911946154500]
        id / next => ! `/` cannot be done exactly
        rate / 7 => ! approximate(x)
        vast + 1e-300 * vast ** 9 => ! cannot be done exactly
        Math.sqrt(id) => ! cannot be done exactly
        id >> 22 => ! use BigInt(x)
        (n => ++n)(id) => ! cannot be done exactly
        new Date(id) => ! cannot be done exactly
    "#;
    check(WITH, table);
}

#[test]
fn a_long_number_that_the_script_reads_or_makes_is_whole_too() {
    let table = r#"
        JSON.parse(`{"id": ${text}}`) => {"id":820982911946154508}
        (() => { try { return `${JSON.parse(text)}` } catch { return 0 } })() => "820982911946154508"
        `${Number(text)}` => "820982911946154508"
        `${parseInt("0x" + BigInt(text).toString(16))} ${Number.parseInt(text + "px")}` => "820982911946154508 820982911946154508"
        parseFloat("0.12345678901234567891 m") => 0.12345678901234567891
        +text => 820982911946154508
        [820982911946154508, 2n ** 64n] => [820982911946154508,18446744073709551616]
        [1700000000123 * 1e6, 2 ** 53, 1e21] => [1700000000123000000,9007199254740992,1e+21]
        9007199254740991 + 2 => ! `value` in the script's result is a float beyond 2^53
        `/orders/${+text}` => "/orders/820982911946154508"
        JSON.stringify([text * 1]) => "[820982911946154508]"
        ["9".repeat(3) + "0".repeat(15), String(2n ** 60n)] => ["999000000000000000","1152921504606846976"]
        `#${4294967297 * 4294967297}` => ! has lost digits
        (9007199254740991 * 3).toFixed() => ! has lost digits
        1e18 + 1 => ! has lost digits
        2 ** 64 => ! has lost digits
    "#;
    check(r#"{"text": "820982911946154508"}"#, table);
}

#[test]
fn ordinary_code_gives_the_same_whether_or_not_a_long_number_is_there() {
    let table = r#"
        [0.1 + 0.2, 1 / 3, "1" + 2, "3" * "4", [] + {}, -"2", 7n / 2n, null + 1, 2 ** 3 ** 2, "a" < "b", 1 - -1] => [0.30000000000000004,0.3333333333333333,"12",12,"[object Object]",-2,3,1,512,true,2]
        [..."abc"].reduce((hash, c) => ((hash ^ c.charCodeAt()) * 16777619) >>> 0, 2166136261) => 440920332
        ((list, i) => (list[i++] += 5, list[(0, i)] **= 2, [list, i]))([1, 3], 0) => [[6,9],1]
        new (class { #n = 1; add() { return this.#n += 2 } })().add() => 3
        [...(function* (o) { o.n += (yield 1) ?? 2; yield o.n })({n: 1})] => [1,3]
        ["a/b".split(/\//).length / 2, `${1 + 1}+1`, typeof typeof 1, new Date(5) - new Date(2)] => [1,"2+1","string",3]
        [Number("1.5"), Number(), Number.EPSILON > 0, new Number(2) instanceof Number, ["7", "8"].map(Number), parseInt("ff", 16)] => [1.5,0,true,true,[7,8],255]
        (() => { const a = 1 /* + */ + /* - */ 2; return(a)-1 })() => 2
    "#;
    check("{}", table);
    check(WITH, table);
}

#[test]
fn what_json_cannot_hold_fails_the_step() {
    let table = r#"
        {gone: undefined, at: new Date(0), boxed: new String("a")} => {"at":"1970-01-01T00:00:00.000Z","boxed":"a"}
        [1, undefined] => ! item 1 of a list in the script's result is undefined
        new Array(1) => ! is undefined
        -1 / 0 => ! is -Infinity
        new Number(NaN) => ! is NaN
        new Date("soon") => ! is an invalid Date
        new Map() => ! of the type Map
        new WeakSet() => ! of the type WeakSet
        new Uint8Array(2) => ! of the type Uint8Array
        new ArrayBuffer(2) => ! of the type ArrayBuffer
        [].values() => ! Iterator
        "😀".slice(0, 1) => ! half of a surrogate pair
        {["😀".slice(0, 1)]: 1} => ! cannot be stored
        (seen => ([1].forEach(async n => seen.push(await n)), seen))([]) => ! asynchronous work
        [1].forEach(async () => { throw 1 }) ?? 0 => ! asynchronous work
    "#;
    check("{}", table);
}

#[test]
fn a_locale_is_followed_or_refused() {
    let table = r#"
        ["b", "Z", "ä", "Ø", "a"].sort((a, b) => a.localeCompare(b)) => ["a","ä","b","Ø","Z"]
        ["ä".localeCompare("z", "de"), "ä".localeCompare("z", "sv")] => [-1,1]
        ["a2".localeCompare("a10", undefined, {numeric: true}), "a".localeCompare("Á", "en", {sensitivity: "base"})] => [-1,0]
        "a".localeCompare("b", "en", {caseFirst: "upper"}) => ! not `caseFirst`
        "a".localeCompare("b", "en_US!") => ! does not know this locale
        (1234.5).toLocaleString("de-DE") => ! takes no locale
        (1234.5).toLocaleString(undefined, {style: "currency", currency: "EUR"}) => ! takes no locale
        new Date(0).toLocaleDateString("en-US", {timeZone: "Asia/Tokyo"}) => ! time zone
        new Date(0).toLocaleTimeString("de") => ! takes no locale
        [[1n].toLocaleString("de")] => ! takes no locale
        1n.toLocaleString("de") => ! takes no locale
        "i".toLocaleUpperCase("tr") => ! takes no locale
        ["i".toLocaleUpperCase(), new Date(0).getHours()] => ["I",0]
    "#;
    check("{}", table);
}
