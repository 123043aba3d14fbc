//! Each filter, test and function.

use super::check;
use crate::builtins::Kind;

#[test]
fn filters_on_text() {
    check(
        r#"
        ['Éa' | lower, 'ßa' | upper, 'éCOLE' | capitalize, '' | capitalize] => ["éa","SSA","École",""]
        [' a\n' | trim, '/a/b//' | trim('/')] => ["a","a/b"]
        ['aaa' | replace('a', 'bb'), 'aaa' | replace('a', 1, count=2)] => ["bbbbbb","11a"]
        ['a,,b' | split(','), ' a  b' | split, 'a=b=c' | split('=', 1)] => [["a","","b"],["a","b"],["a","b=c"]]
        'a' | split('') => ! the separator is empty
        ['ñandúes' | truncate(6), 'abc' | truncate(3), 'abc' | truncate(2), 'abc' | truncate(2, '')] => ["ñan...","abc","..","ab"]
        [inputs.price | string, 'a' | string, [null] | string] => ["1.10","a","[null]"]
        '<a href="x">&\'' | escape => "&lt;a href=&#34;x&#34;&gt;&amp;&#39;"
        ['a b/é~' | urlencode, {'q': 'a&b', 'n': [1, 2], 'x': null} | urlencode] => ["a%20b%2F%C3%A9~","q=a%26b&n=1&n=2"]
        ['é??>' | b64encode, 'w6k/Pz4=\n' | b64decode, 'w6k_Pz4' | b64decode] => ["w6k/Pz4=","é??>","é??>"]
        '/w==' | b64decode => ! not UTF-8
        inputs.count | upper => ! `upper`: expected a string, found a number
        "#,
    );
}

#[test]
fn filters_on_json() {
    check(
        r#"
        {'z': inputs.price, 'a': 'x'} | tojson => "{\"z\":1.10,\"a\":\"x\"}"
        [1] | tojson(indent=2) => "[\n  1\n]"
        '{"z": [1.10, -1, 99999999999999999999999, null, true], "a": "x"}' | fromjson => {"z":[1.10,-1,99999999999999999999999,null,true],"a":"x"}
        ('{"a": [7]}' | fromjson).a[0] => 7
        '{"a": 1} x' | fromjson => ! as JSON at line 1, column 10
        "#,
    );
}

#[test]
fn filters_on_numbers() {
    check(
        r#"
        [2.5 | round, -2.5 | round, 2.675 | round(2), 5 | round(2), 1250 | round(-2), 0.004 | round(2)] => [3,-3,2.68,5.00,1300,0.00]
        [2.5 | round(0, 'even'), 2.01 | round(method='ceil'), -2.01 | round(1, 'floor'), 4 | round(-2)] => [2,3,-2.1,0]
        1 | round(999999999) => ! over 400 places
        [-1.50 | abs, -2.9 | int, ' 007 ' | int, '1.50' | float, '1e2' | float, '+.5' | float, true | int] => [1.50,-2,7,1.50,100,0.5,1]
        ['x' | int(0), null | float(default=null), '1_0' | int(-1), '' | int(-1), '.' | int(-1)] => [0,null,-1,-1,-1]
        '12 apples' | int => ! not a decimal number
        null | int => ! found null
        [[0.1, 0.2] | sum, [] | sum, inputs.lines | sum(attribute='cost.net')] => [0.3,0,25.00]
        [range(3), range(1, 8, 3), range(3, 0, -1), range(3, 0), range(-2)] => [[0,1,2],[1,4,7],[3,2,1],[],[]]
        range(1, 2, 0) => ! cannot be zero
        "#,
    );
}

#[test]
fn filters_on_arrays_and_objects() {
    check(
        r#"
        ['añb' | length, inputs.letters | count, inputs.by_id | length] => [3,4,1]
        [inputs.letters | first, 'ab' | last, [1, 2] | reverse, 'añ' | reverse] => ["a","b",[2,1],"ña"]
        inputs.empty | first => ! `(inputs.empty | first)` is undefined: `first` was given nothing
        [(inputs.empty | last).id | default(1), inputs.empty | max | default(0)] => [1,0]
        [[10, 9.5, -1] | sort, ['b', 'a'] | sort(reverse=true), [3, 1.0, 1] | min, [1, 3.0, 3] | max] => [[-1,9.5,10],["b","a"],1.0,3.0]
        inputs.lines | sort(attribute='sku') | map(attribute='cost.net') => [0.10,19.90,5]
        (inputs.lines | min(attribute='cost.net')).sku => "a"
        inputs.lines | sort => ! an `attribute`
        inputs.lines | sort('sku') => ! expected true or false for `reverse`
        [[1, 1.0, '1', null, null] | unique, inputs.lines | unique('sku') | length] => [[1,"1",null],2]
        [[1, 'a', null] | join, inputs.lines | join(', ', attribute='sku')] => ["1anull","b, a, b"]
        [[1, 2, 3] | batch(2), [1, [2, [3]]] | flatten, [1] | list, inputs.by_id | list] => [[[1,2],[3]],[1,2,[3]],[1],["7"]]
        [1] | batch(0) => ! at least 1
        [steps.order.body | keys, steps.order.body | values, inputs.by_id | items] => [["total","id"],[120.50,"o-1"],[["7","seven"]]]
        {'z': 1, 'a': 2} | combine({'z': 3, 'b': 4}) => {"z":3,"a":2,"b":4}
        "#,
    );
}

#[test]
fn filters_that_look_at_each_item() {
    check(
        r#"
        inputs.lines | map(attribute='note', default='-') => ["-","n","-"]
        inputs.lines | map(attribute='sk') => ! `item.sk` is undefined: `item` has no such member; did you mean `sku`?
        [['a'] | map('upper'), [1.25] | map('round', 1), [[1, 2]] | map(attribute='1')] => [["A"],[1.3],[2]]
        [[1, 2], [3]] | map('map', 'string') => [["1","2"],["3"]]
        [[0, 1, ''] | select, [0, 1] | reject, [1, 2, 3] | select('>', inputs.count - 2), [1, null] | reject('none')] => [[1],[0],[2,3],[1]]
        inputs.lines | selectattr('gift') | length => 1
        inputs.lines | rejectattr('sku', 'eq', 'b') | join(attribute='note') => "n"
        inputs.lines | selectattr('note', 'defined') | length => 1
        inputs.lines | selectattr('cost.net', 'in', [5, 0.1]) | length => 2
        'abc' | select => ! expected an array, found a string
        "#,
    );
}

/// The HMACs are the second case of RFC 2202 and of RFC 4231.
#[test]
fn hashes() {
    check(
        r#"
        'abc' | sha256 => "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
        'abc' | sha512 => "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f"
        'abc' | sha1 => "a9993e364706816aba3e25717850c26c9cd0d89d"
        'abc' | md5 => "900150983cd24fb0d6963f7d28e17f72"
        ['é' | md5('base64'), 'é' | sha1('base64url'), 12 | md5] => ["Zt3Nl8/eq7L2+4qZm0vHbw==","vxW-cXrBsIC08cRWaSgliR_1Bz0","c20ad4d76fe97759aa27a0c99bff6710"]
        'what do ya want for nothing?' | hmac('Jefe') => "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
        'what do ya want for nothing?' | hmac('Jefe', 'sha512') => "164b7a7bfcf819e2e395fbe73b56e0a387bd64222e831fd610270cd7ea2505549758bf75c05a994a6d034f65f8f0e6fdcaeab1a34d4a6b4b636e070a38bce737"
        'what do ya want for nothing?' | hmac('4A656665', 'md5', key_encoding='hex') => "750c783e6ab0b503eaa86e310a5db738"
        'what do ya want for nothing?' | hmac('SmVmZQ==', 'sha1', 'base64', 'base64') => "7/zfauXrL6LSdBbV8YTfnCWafHk="
        {'a': 1} | sha256 => ! `| tojson`
        'a' | hmac(inputs.nothing) => ! found null
        "#,
    );
}

/// A message is shown to readers, and the value could be a secret.
#[test]
fn no_message_quotes_a_value() {
    let fixture = super::Fixture::with_inputs("hunter2,hunter2,(%!$hunter2".into());
    let kinds = [(Kind::Filter, "|"), (Kind::Test, "is")];
    for (builtin, mark) in kinds
        .iter()
        .flat_map(|(kind, mark)| kind.builtins().iter().map(move |builtin| (builtin, mark)))
    {
        for subject in ["inputs", "'2027-01-04'", "1", "[{'a': inputs}]"] {
            for arguments in [
                "",
                "inputs",
                "'a', inputs",
                "'%F', inputs",
                "null, [inputs, inputs]",
                "inputs, 'md5', 'hex', 'hex'",
            ] {
                let source = format!("{subject} {mark} {}({arguments})", builtin.name);
                let message = fixture.evaluate(&source).err().map(|error| error.message);
                assert!(!message.unwrap_or_default().contains("hunter"), "{source}");
            }
        }
    }
}

#[test]
fn tests() {
    check(
        r#"
        [null is none, null is null, 0 is not none, true is true, 1 is true, false is false] => [true,true,true,true,false,true]
        [true is boolean, 1 is number, '1' is string, [] is array, {} is object, [] is mapping] => [true,true,true,true,true,false]
        [2.0 is integer, 0 is integer, 2.5 is integer, -3 is odd, 4 is even, 2.5 is even] => [true,true,false,true,true,false]
        ['abc' is startswith('ab'), 'abc' is endswith 'b', [1] is contains(1), 1 is in([2])] => [true,false,true,false]
        [1 is eq(1), 1 is ne(1), 1 is lt(1), 1 is le(1), 2 is gt(1), 0 is ge(1)] => [true,false,false,true,true,false]
        "#,
    );
}

#[test]
fn the_manual_describes_every_builtin() {
    let manual = include_str!("manual.md");
    for builtin in [Kind::Filter, Kind::Test, Kind::Function].into_iter().flat_map(Kind::builtins) {
        let follower = if builtin.parameters.is_empty() { '`' } else { '(' };
        assert!(manual.contains(&format!("`{}{follower}", builtin.name)), "{}", builtin.name);
    }
}
