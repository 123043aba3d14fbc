//! Regular expressions.

use proptest::prelude::*;
use proptest::sample::select;
use regex_automata::meta::Regex;
use throughline_json::{Value, json};

use super::{Fixture, check};
use crate::{Expr, FilePatterns};

#[test]
fn matches_are_found() {
    check(
        r#"
        ['a1' is search('\d'), 'a1' is match('\d'), 'A1' is match('(?i)a'), ['x', '1'] | select('match', '\d+$')] => [true,false,true,["1"]]
        ['INV-12' | regex_search('\d+'), 'INV-12' | regex_search('(\w+)-(?<n>\d+)', 1), 'INV-12' | regex_search('(?P<n>\d+)', 'n'), 'a' | regex_search('\d')] => ["12","INV","12",null]
        ['a=1' | regex_search('=(.)', '\\1'), 'café caf' | regex_findall('\\bcaf\\b')] => ["1",["caf"]]
        ['a=1' | regex_groups('(?<key>\w)=(?<value>\d)(?<unit>s)?'), 'a=1' | regex_groups('(.)=(.)'), 'a' | regex_groups('(b)')] => [{"key":"a","value":"1","unit":null},["a","1"],null]
        ['a1 b2' | regex_findall('\d'), 'a1 b2' | regex_findall('(.)\d'), 'a1 b2' | regex_findall('(.)(\d)'), 'a1' | regex_findall('(?<n>\d)')] => [["1","2"],["a","b"],[["a","1"],["b","2"]],[{"n":"1"}]]
        ['a, b;c' | regex_split('[,;] *'), 'a b c' | regex_split(' ', 1), '' | regex_split(',')] => [["a","b","c"],["a","b c"],[""]]
        ['a.b' is match('a.b' | regex_escape), 'axb' is match('a.b' | regex_escape)] => [true,false]
        1 is search('1') => ! expected a string
        "#,
    );
}

#[test]
fn a_replacement_names_groups_that_exist() {
    check(
        r#"
        ['ab' | regex_replace('(a)(b)', '$2$1a'), 'ab' | regex_replace('(a)(b)', '\\2\\1'), 'ab' | regex_replace('(?<x>a)', '${x}_\g<x>$x $<x>$&')] => ["baa","ba","a_aa aab"]
        ['aaa' | regex_replace('a', count=2), 'é' | regex_replace('', '-'), 'b' | regex_replace('(a)?b', '[$1]'), '5' | regex_replace('\d', '$$$0 US$')] => ["a","-é-","[]","$5 US$"]
        'x' | regex_replace('x', '$1.50 \\d' | regex_escape) => "$1.50 \\d"
        'a' | regex_replace('(a)', '$2') => ! names a group that the pattern does not have
        'a' | regex_replace('(?<x>a)', '$x_1') => ! names a group
        'a' | regex_replace('(a)', '$' ~ 2) => ! names a group
        'a' | regex_replace('(a)', '${1') => ! starts nothing that is known
        'a' | regex_replace('a', inputs.nothing) => ! found null
        "#,
    );
}

#[test]
fn a_constant_argument_is_checked_with_the_expression() {
    let table = r"
        x is search('(') => ! not a regular expression: unclosed group
        x | select('match', '(?=a)') => ! look-around
        x | map('regex_replace', 'a', '$1') => ! names a group
        x | regex_search('(a)', 'name') => ! no such group
        x | regex_search('(a{1000}){1000}') => ! too large
        x | regex_search('\bword') => ! double the backslash
        x | regex_search('a' ~ y ~ '\b') => ! double the backslash
        x | regex_replace('(a)', '\1') => ! write `$1` for a group
        x | regex_replace('[\x00-\x08]\\b') => parsed
        x | in_zone('Europe/Berln') => ! no such time zone
        x | start_of('months') => ! the period is not one of 'day', 'week', 'month'
        x | date_diff(y, 'day') => ! the unit is not one of
        x | from_unix('ms') => ! 'milliseconds'
        x | hmac(y, 'sha3') => ! the algorithm is not one of
    ";
    super::check_with(table, |source| Expr::parse(source).map(|_| "parsed"));
}

#[test]
fn the_patterns_of_a_file_share_a_budget() {
    let parse =
        |number: usize| Expr::parse(&format!("x is search('{}{number}')", "a".repeat(4000)));
    let file = FilePatterns::begin();
    assert!((0..100).all(|_| parse(0).is_ok()));
    let error = (0..100).find_map(|number| parse(number).err()).unwrap();
    assert!(error.message.contains("regular expressions"), "{error}");
    drop(file);
    assert!(parse(100).is_ok());
}

#[test]
fn the_deepest_pattern_fits_a_small_stack() {
    let pattern = format!("{}a{}", "(".repeat(32), ")".repeat(32));
    let source = format!("('a' is search('{pattern}')){}", " | default(1)".repeat(58));
    let run = move || assert_eq!(Fixture::new().evaluate(&source), Ok(true.into()));
    std::thread::Builder::new().stack_size(1 << 20).spawn(run).unwrap().join().unwrap();
}

proptest! {
    #[test]
    fn every_match_is_the_one_that_the_library_finds(
        pieces in prop::collection::vec(select(r"a b é . * + ? *? | ^ $ \b \B (?-u:\B) (?:a|ab) [^a] \s (?m) {2}".split(' ').collect::<Vec<_>>()), 0..6),
        text in "[abé \n]{0,8}|[abé \n]{40}",
    ) {
        let pattern = pieces.concat();
        let fixture = Fixture::with_inputs(json!({"pattern": pattern, "text": text}));
        let wanted = Regex::new(&pattern).ok().map(|regex| {
            Value::from_iter(regex.find_iter(&text).map(|found| &text[found.range()]))
        });
        prop_assert_eq!(fixture.evaluate("inputs.text | regex_findall(inputs.pattern)").ok(), wanted);
    }
}
