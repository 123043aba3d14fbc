//! Workflow files, and the expressions, patterns, schemas and scripts in them.

use super::*;

fn put(host: &Host, source: impl ToString) -> Reply {
    host.put("/api/workflows/file", &source.to_string())
}

fn put_step(host: &Host, step: Value) -> Reply {
    put(host, json!({"steps": {"a": step}}))
}

fn each(names: Vec<String>, value: &Value) -> Value {
    names.into_iter().map(|name| (name, value.clone())).collect()
}

#[test]
fn a_calls_headers() {
    let (host, [most]) = (Capped::start(), documented("A call's headers"));
    assert_limit(most, 400, "too many headers", |count| {
        let headers = each((0..count).map(|number| format!("h{number}")).collect(), &json!("a"));
        put_step(&host, json!({"type": "http", "url": "http://127.0.0.1/", "headers": headers}))
    });
}

#[test]
fn aliases_and_nesting() {
    let (host, [bytes, _]) = (Capped::start(), documented("What its YAML aliases stand for"));
    let set = |values: String| put(&host, format!("steps:\n a:\n  type: set\n  values:\n{values}"));
    // Each alias also counts for a few bytes of its own.
    assert_limit(bytes / (64 << 10) - 1, 400, "the aliases stand for", |count| {
        set(format!("   a: &a {}\n   b: [{}]", letters(64 << 10), "*a,".repeat(count)))
    });
    for (open, close) in [("[", "]"), ("{<<: [", "]}")] {
        let levels = (1..20).map(|level| {
            format!(
                "   a{level}: &a{level} {open}{}{close}\n",
                format!("*a{},", level - 1).repeat(9)
            )
        });
        let values = format!("   a0: &a0 {{a: 1}}\n{}", String::from_iter(levels));
        set(values).invalid().saying("the aliases stand for");
    }
    set("   a: &a [*a]".to_owned()).invalid();

    let [levels] = documented("Nesting, counted in the OpenWOP form");
    // The file, `nodes`, the node and two levels in it hold the value.
    assert_limit(levels, 400, "nests deeper", |levels| {
        set(format!("   a: {}", nested(levels - 5)))
    });
    for deep in [nested(400_000), "- ".repeat(400_000), "{a: ".repeat(200_000)] {
        put(&host, &deep).invalid().saying("nests deeper");
    }
}

#[test]
fn counts() {
    let (host, noop) = (Capped::start(), json!({"type": "noop"}));
    let [steps, edges] = documented("Steps; edges");
    assert_limit(steps, 400, "1000", |count| {
        put(&host, json!({"steps": each(names("s", count), &noop)}))
    });
    assert_limit(edges, 400, "10000", |count| {
        let mut steps = each(names("s", 100), &noop);
        for (index, after) in names("s", 100).iter().cycle().take(count).enumerate() {
            let step = &mut steps[&*format!("t{}", index / 100)];
            let earlier = step["after"].as_array().cloned().unwrap_or_default();
            *step = json!({"type": "noop", "after": ([earlier, vec![json!(after)]].concat())});
        }
        put(&host, json!({"steps": steps}))
    });
    let with = |key: &str, value| put(&host, json!({key: value, "steps": {"a": noop}}));
    assert_limit(
        documented::<2>("Triggers; a webhook trigger's secrets")[0],
        400,
        "triggers",
        |count| {
            with(
                "triggers",
                each(names("t", count), &json!({"type": "schedule", "cron": "@yearly"})),
            )
        },
    );
    assert_limit(documented::<1>("A workflow's `concurrency.limit`")[0], 400, "10000", |limit| {
        with("concurrency", json!({"limit": limit}))
    });
    let call =
        |keys| put_step(&host, merged(json!({"type": "http", "url": "http://127.0.0.1"}), keys));
    assert_limit(documented::<1>("A loop's `concurrency`")[0], 400, "1000", |count| {
        call(json!({"for_each": [1], "concurrency": count}))
    });
    assert_limit(documented::<2>("`retry.attempts`; `max_rounds`")[0], 400, "1000", |count| {
        call(json!({"retry": count}))
    });
    let [id, loop_id] = documented("A step's id; that of a loop, or of one with an inline step");
    for (limit, step) in [(id, noop.clone()), (loop_id, json!({"type": "noop", "for_each": [1]}))] {
        assert_limit(limit, 400, &limit.to_string(), |size| {
            put(&host, json!({"steps": {(letters(size)): step}}))
        });
    }

    let wrong = put(&host, json!({"steps": each(names("s", steps), &json!({"type": "nope"}))}));
    let problems = wrong.invalid().details()["problems"].take();
    assert_eq!([items(&problems).len()], documented("Problems listed for a file"));
}

#[test]
fn expressions() {
    let host = Capped::start();
    let set = |expression: String| {
        put_step(&host, json!({"type": "set", "values": {"a": format!("{{{{{expression}}}}}")}}))
    };
    let [bytes, tokens] = documented("An expression, with its closing `}}`");
    assert_limit(bytes, 400, "KiB long", |size| set(format!("'{}'", letters(size - 4))));
    assert_limit(tokens / 2 - 1, 400, "tokens", |count| set(format!("[{}]", "1,".repeat(count))));
    let [brackets, prefixes] = documented("Its brackets; its uses of `not`, `-` and `else`");
    assert_limit(brackets, 400, "brackets nest", |levels| set(nested(levels)));
    assert_limit(prefixes, 400, "appear over", |count| set(format!("[{}]", "-1,".repeat(count))));
    assert_limit(
        documented::<1>("Operators, members and filters in one chain")[0],
        400,
        "chains",
        |count| set(format!("1{}", "|abs".repeat(count))),
    );
    for piece in ["(", "[", "not ", "1 + ", "1 if 1 else ", "run."] {
        for count in [450, 5_000, 80_000] {
            set(piece.repeat(count) + "1").invalid();
        }
    }
}

#[test]
fn patterns_schemas_and_scripts() {
    let host = Capped::start();
    let ask = |schema| put_step(&host, json!({"type": "input", "schema": schema}));
    assert_limit(
        documented::<1>("Regular expressions in a file")[0],
        400,
        "regular expressions",
        |count| {
            let patterns = names("p", count).into_iter().map(|name| json!({"pattern": name}));
            ask(json!({"anyOf": Value::from_iter(patterns)}))
        },
    );
    let [states, _] = documented("One of them, with its repetitions written out");
    assert_limit(states, 400, "too large", |count| {
        ask(json!({"pattern": format!("a{{{count}}}")}))
    });
    for pattern in ["((a{999}){999}){999}", r"\p{L}{4000}", &"(".repeat(100_000)] {
        ask(json!({"pattern": pattern})).invalid();
    }

    let [values] = documented("A schema, with every `$ref` written out");
    assert_limit(values, 400, "too large", |count| ask(json!({"enum": Vec::from_iter(2..count)})));
    let doubling = (0..20).map(|level| {
        let next = json!({"$ref": format!("#/$defs/d{}", level + 1)});
        (format!("d{level}"), json!({"allOf": [next, next]}))
    });
    let levels: Value = doubling.chain([("d20".to_owned(), json!(true))]).collect();
    ask(json!({"$defs": levels})).invalid().saying("too large");
    ask(json!({"allOf": [{"$ref": "#"}]})).invalid().saying("refers to itself");

    let script = |code| put_step(&host, json!({"type": "script", "code": code}));
    assert_limit(documented::<1>("A script's code")[0], 400, "KiB", |size| script(letters(size)));
    script(nested(60_000)).invalid();
}
