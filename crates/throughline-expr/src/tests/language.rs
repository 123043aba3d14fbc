//! Literals, paths, operators and numbers.

use throughline_json::{Value, values_equal};

use super::{check, check_with};
use crate::Expr;

#[test]
fn literals() {
    check(
        r#"
        [true, True, TRUE, false, False, none, None, null, NULL] => [true,true,true,false,false,null,null,null,null]
        {'z': 1, 'a': [inputs.count, (1, 2)], 5: {}} => {"z":1,"a":[3,[1,2]],"5":{}}
        {null: 1} => ! expected a string as a key, found null
        'a\n"é' "b" => "a\n\"éb"
        [1.10, 1_000.50, 0x10, 1., 01.5, -1.10] => [1.10,1000.50,16,1,1.5,-1.10]
        0.12345678901234567890123 => 0.12345678901234567890123
        {{ {'a': {'b': '}}'}} }} => {"a":{"b":"}}"}}
        "#,
    );
}

#[test]
fn paths_and_slices() {
    check(
        r#"
        inputs['lines'][-1].cost.net => 5
        [inputs.letters.1, inputs.letters[4 / 2], inputs.by_id[7], 'añb'[1]] => ["b","c","seven","ñ"]
        inputs.letters[0.5] => ! expected a whole number
        inputs.letters[true] => ! expected a string or a number
        [inputs.letters[1:3], inputs.letters[-2:], inputs.letters[:99]] => [["b","c"],["c","d"],["a","b","c","d"]]
        ['abcdé'[::-1], 'abcde'[::2], 'abcde'[3:0:-2], 'abcde'[3:1], 'abcde'[:-99:-1]] => ["édcba","ace","db","","edcba"]
        'abc'[-9223372036854775808:9223372036854775807:9223372036854775807] => "a"
        'abc'[::-9223372036854775808] => "c"
        'abc'[::0] => ! step cannot be zero
        "#,
    );
}

#[test]
fn what_is_undefined_is_named() {
    check(
        r#"
        input.name => ! `input.name` is undefined; did you mean `inputs`?
        inputs.nmae => ! `inputs.nmae` is undefined: `inputs` has no such member; did you mean `name`?
        steps.order.body.totl.x > 1 => ! `steps.order.body.totl.x` is undefined: `steps.order.body` has no such member; did you mean `total`?
        steps.order.bdoy => ! the step has no such output; did you mean `body`?
        inputs.letters[4] => ! `inputs.letters[4]` is undefined: `inputs.letters` has a length of 4
        inputs.letters.length => ! did you mean `| length`?
        inputs.nothing['a-b'] => ! `inputs.nothing["a-b"]` is undefined: `inputs.nothing` is null
        not inputs.absent => ! `inputs.absent` is undefined
        inputs.absent or 1 => ! `inputs.absent` is undefined
        inputs.absent | upper | default('x') => ! `inputs.absent` is undefined
        inputs.letters[inputs.absent] | default('x') => ! `inputs.absent` is undefined
        inputs.a.b[0].c | default(inputs.d) | default(2) => 2
        inputs.name | default(inputs.absent) => "Ada"
        [inputs.nothing | default(1), inputs.nothing | default(1, true), inputs.a | d] => [null,1,""]
        [inputs.a.b is defined, inputs.nothing is defined, x is undefined] => [false,true,true]
        inputs.absent is defined and inputs.absent > 1 => false
        "#,
    );
}

#[test]
fn steps_by_their_outcome() {
    check(
        r#"
        [steps.order.outcome, steps.charge.outcome, steps.review.outcome] => ["completed","failed","skipped"]
        steps['or' ~ 'der'].body.total => 120.50
        steps.order => {"status":200,"body":{"total":120.50,"id":"o-1"},"outcome":"completed"}
        steps.review => {"outcome":"skipped"}
        [steps.charge.error.message, steps.charge | keys] => ["no funds",["error","outcome"]]
        steps.order.error is defined => false
        steps.charge.body => ! the step failed
        steps.review.value.a => ! `steps.review.value.a` is undefined: the step was skipped
        steps.review.value.a[0] | default('none') => "none"
        steps.slow.outcome => ! the step has not finished
        steps.slow.outcome | default('going') => "going"
        steps.other.x => ! there is no such step
        steps | length => ! cannot be used whole
        "#,
    );
}

#[test]
fn numbers_are_exact() {
    check(
        r#"
        [inputs.big, inputs.price, inputs.vast] => [9007199254740993,1.10,1e+999999999999]
        [0.1 + 0.2, 0.1 + 0.2 == 0.3, inputs.big + 2, 1e3 + 1] => [0.3,true,9007199254740995,1001]
        [19.90 * 3, 19.90 * 1, 1 * 19.90, 5 + 0.00, 1.10 - 1.1, 0 * -1.5] => [59.70,19.90,19.90,5.00,0.00,0.0]
        [10 / 4, 10 / 2, 1000 / 0.1, 0 / 5, 1 / -8] => [2.5,5,10000,0,-0.125]
        [2 / 3, -100 / 3] => [0.6666666666666666666666666667,-33.33333333333333333333333333]
        10 ** 35 / 3 => 33333333333333333333333333333333333
        [7 // 2, -7 // 2, 7 % 3, -7 % 3, 7 % -3, 5.5 % 2, 1 // 0.3] => [3,-4,1,2,-2,1.5,3]
        [2 ** 10, 1.1 ** 2, 2 ** -2, 0 ** 0, (-1) ** 4000000001] => [1024,1.21,0.25,1,-1]
        2 ** 126 - 1 + 2 ** 126 => 170141183460469231731687303715884105727
        -170141183460469231731687303715884105728 => -170141183460469231731687303715884105728
        170141183460469231731687303715884105727 + 1 => ! overflows
        2 ** 127 => ! overflows
        1 / 0 => ! division by zero
        1 // 0.0 => ! division by zero
        1 % 0 => ! division by zero
        0 ** -1 => ! division by zero
        2 ** 0.5 => ! expected a whole number
        inputs.vast + 1 => ! over 400 digits
        1e-9223372036854775807 + 1 => ! over 400 digits
        [inputs.vast > inputs.big, inputs.big > 9007199254740992, -0.5 < -0.05] => [true,true,true]
        "#,
    );
}

#[test]
fn operators() {
    check(
        r#"
        ['a' + 'b', 'n' ~ 1.10 ~ null ~ [1], [1] + [2], [0, 1] * 2, [1] * -1] => ["ab","n1.10null[1]",[1,2],[0,1,0,1],[]]
        [0 or 'x', 1 and [], not '', not 0.00, not {'a': 0}] => ["x",[],true,true,false]
        ['y' if inputs.count > 2 else 1 / 0, true or 1 / 0] => ["y",true]
        [1 < 2 <= 2, 1 < 3 < 2, 'B' < 'a', 1 != 1.0, null == 0, true == 1] => [true,false,true,false,false,false]
        {'a': 1, 'b': [2.0]} == {'b': [2], 'a': 1} => true
        ['d' in 'Ada', 'name' in inputs, 2.0 in [1, 2], 'z' not in inputs.letters] => [true,true,true,true]
        null < 1 => ! cannot compare null with a number
        1 in 2 => ! after `in`
        "#,
    );
}

#[test]
fn a_string_is_never_taken_for_a_number() {
    check(
        r#"
        inputs.amount > 50 => ! in `inputs.amount > 50`: cannot compare a string with a number
        inputs.amount == 100 => ! cannot compare a string with a number; convert one
        100 != inputs.amount => ! cannot compare a number with a string
        inputs.amount in [100, 200] => ! cannot compare a string with a number
        inputs.amount * 3 => ! `*` cannot take a string and a number; convert
        inputs.amount + 1 => ! `+` cannot take a string and a number
        [1, '2'] | sort => ! cannot compare a number with a string
        inputs.amount | int > 50 => true
        "#,
    );
}

#[test]
fn faults_in_the_text_are_found_when_it_is_parsed() {
    let table = r#"
        a | uper => ! there is no filter `uper`; did you mean `upper`?
        a is defnied => ! there is no test `defnied`; did you mean `defined`?
        rnage(3) => ! there is no function `rnage`; did you mean `range`?
        len(a) => ! did you mean `value | length`?
        a | startswith('x') => ! did you mean `value is startswith`?
        a.upper() => ! no methods such as `.upper()`; did you mean `value | upper`?
        a | replace('x') => ! `replace(old, new, count)` needs `new`
        a | upper(1) => ! `upper()` has too many arguments
        a | round(precison=2) => ! did you mean `precision`?
        a | round(2, precision=2) => ! twice
        a | join(*b) => ! spread
        a | map('uper') => ! did you mean `upper`?
        a | map => ! needs `attribute`
        a | selectattr('b', 'eq') => ! `eq(other)` needs `other`
        a | selectattr => ! needs `attribute`
        a | sort(attribute=b) => ! in quotes
        a if b => ! `if` needs an `else`
        a && b => ! write `and` for `&&`
        a = 1 => ! write `==` to compare
        a + => ! unexpected end of input
        a) => ! closes nothing
        a }} => ! closes nothing
        {{ a }} > 1 => ! around the whole expression
        '{{ a }}' == 'x' => ! around the whole expression
        {{ }} => ! is empty
        {% if a %} => ! statements are not supported
    "#;
    check_with(table, |source| Expr::parse(source).map(|_| "parsed"));
}

#[test]
fn no_message_quotes_a_value() {
    let fixture = super::Fixture::with_inputs(throughline_json::json!({"key": "hunter2!"}));
    for tail in ["| int", "| fromjson", "| b64decode", "> 1", "* 2", ".a", "| sum", "is even"] {
        let error = fixture.evaluate(&format!("inputs.key {tail}")).unwrap_err();
        assert!(!error.message.contains("hunter"), "{error}");
    }
    for source in ["inputs[inputs.key]", "steps[inputs.key]", "1 | round(1, inputs.key)"] {
        assert!(!fixture.evaluate(source).unwrap_err().message.contains("hunter"), "{source}");
    }
}

#[test]
fn equality_of_values() {
    let table = r#"
        [100, 1e2] => true
        [0.010, 1e-2] => true
        [-0, 0.0] => true
        [9007199254740993, 9007199254740992] => false
        [1e999999999999, 10e999999999998] => true
        [1, -1] => false
        [1, "1"] => false
        [{"a": 1, "b": null}, {"b": null, "a": 1.0}] => true
        [{"a": null}, {"b": null}] => false
        [[1, 2], [2, 1]] => false
        [[1], [1, 2]] => false
    "#;
    check_with(table, |pair| {
        let [left, right]: [Value; 2] = throughline_json::from_str(pair).unwrap();
        Ok(values_equal(&left, &right))
    });
}

#[test]
fn only_a_member_that_is_written_out_is_reported_as_the_undefined_one() {
    use crate::ExprErrorKind::{Other, UndefinedMember};
    let fixture = super::Fixture::with_inputs(throughline_json::json!({"key": "hunter2!"}));
    let kind = |source| fixture.evaluate(source).unwrap_err().kind;
    let absent = UndefinedMember { root: "inputs".to_owned(), member: "absent".to_owned() };
    assert_eq!(kind("'Bearer ' ~ inputs.absent"), absent);
    assert_eq!([kind("inputs[inputs.key]"), kind("inputs.key | int")], [Other, Other]);
}
