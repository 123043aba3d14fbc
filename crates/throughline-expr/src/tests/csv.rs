//! CSV, and the amounts in its cells.

use proptest::prelude::*;
use throughline_json::{Value, json};

use super::{Fixture, check};

#[test]
fn files_are_read_as_people_save_them() {
    let wanted = json!([{"id": "007", "name": "Müller, \"A\""}, {"id": "8", "name": ""}]);
    for file in [
        "id,name\n007,\"Müller, \"\"A\"\"\"\n8,",
        "\u{feff}\"id\",name\r\n007,\"Müller, \"\"A\"\"\"\r\n8,\r\n\r\n",
        "id,name\r007,\"Müller, \"\"A\"\"\"\r8,\"\"\r",
        "\nid, name\n\n007,\"Müller, \"\"A\"\"\"\n,\n8,\n  \n",
        "\u{feff}sep=;\r\nid;name\r\n007;\"Müller, \"\"A\"\"\"\r\n8;\r\n",
        "id,name,,\n007,\"Müller, \"\"A\"\"\",,\n8,,,\n,,,\n",
    ] {
        assert_eq!(
            Fixture::with_inputs(file.into()).evaluate("inputs | from_csv"),
            Ok(wanted.clone()),
            "{file}"
        );
    }
    check(
        r#"
        'a;b\n"x\r\ny";1,5' | from_csv(';') => [{"a":"x\r\ny","b":"1,5"}]
        'a\tb\n5" disk\t x ' | from_csv('\t') => [{"a":"5\" disk","b":" x "}]
        ['a,b\n1,2' | from_csv(header=false), '1,2' | from_csv(header=['x', 'y'])] => [[["a","b"],["1","2"]],[{"x":"1","y":"2"}]]
        'Report "Q1\r\n\r\na,b\n1,2' | from_csv(skip=2) => [{"a":"1","b":"2"}]
        ['' | from_csv, 'a,b\n' | from_csv, 'a\n1;2\n""' | from_csv, ',a\n0,x' | from_csv] => [[],[],[{"a":"1;2"},{"a":""}],[{"":"0","a":"x"}]]
        'a;b,c\n1,2' | from_csv(',') => [{"a;b":"1","c":"2"}]
        "#,
    );
}

#[test]
fn a_damaged_file_fails_with_its_line() {
    check(
        r#"
        'a,b\r\n"x\r\ny",1\r\n\r\n2' | from_csv => ! line 5 has 1 cell instead of 2
        'a,b\r1,2\r1,2,3' | from_csv => ! line 3 has 3 cells instead of 2
        'a,b\n1,2\n3,"x\n4,5\n' | from_csv => ! line 3 opens a quote that is never closed
        'a,b\n1,"x\n2,"y"\n' | from_csv => ! line 2 opens a quote that does not close at the end of a cell
        'a,b\n1, "x"' | from_csv => ! line 2 has a space before a quoted cell
        'sep=,\na,b,a\n1,2,3' | from_csv => ! line 2 is the header, and columns 1 and 3 have the same name
        'Report\nMarch\na,b\n1,2' | from_csv => ! pass over its lines with `skip`
        'Report,\na,b\n1,2' | from_csv => ! line 2 has a value in column 2, which has no name; if a title
        'a;b\n1;2' | from_csv => ! line 1 seems to be separated by ';'; name the delimiter, as in `from_csv(';')`
        '"a";"b"\n1;2' | from_csv => ! separated by ';'
        'a;price, net\nx;1,5' | from_csv => ! separated by ';'
        'a\tb\n1\t2' | from_csv(header=false) => ! separated by '\t'
        'a,b\n1,2' | from_csv(';') => ! separated by ','
        {'file': 'f1'} | from_csv => ! `response: text`
        'a' | from_csv('tab') => ! not one character
        "#,
    );
}

#[test]
fn rows_are_written_whole() {
    check(
        r#"
        [{'a': 1.10, 'b': 'x,"y"\n'}, {'c': true, 'a': null}] | to_csv => "a,b,c\r\n1.10,\"x,\"\"y\"\"\n\",\r\n,,true\r\n"
        inputs.lines | to_csv(['note', 'sku', 'remark'], ';') => "note;sku;remark\r\n;b;\r\nn;a;\r\n;b;\r\n"
        [[[1, 2]] | to_csv, [[1, 2]] | to_csv(['a', 'b']), [{'a': 1}] | to_csv(header=false), [] | to_csv, [] | to_csv(['a'])] => ["1,2\r\n","a,b\r\n1,2\r\n","1\r\n","","a\r\n"]
        inputs.lines | to_csv(['skus']) => ! no row has the member `skus`; did you mean `sku`?
        inputs.lines | to_csv => ! row 1: column 2 holds an object
        [[1, 2], [3]] | to_csv => ! row 2: its length is 1 instead of 2
        [[1], {'a': 1}] | to_csv(['a']) => ! all objects or all arrays
        ['a'] | to_csv => ! row 1: it is a string
        "#,
    );
}

#[test]
fn a_formula_is_written_as_text() {
    check(
        r#"
        [['=1+1', '+49 30', '-1+2', '@a', '\tx', ' =1', '\rx']] | to_csv => "'=1+1,'+49 30,'-1+2,'@a,'\tx,' =1,\"'\rx\"\r\n"
        [[-5, '-5', '-1.234,50', -1e-3, 'a=b']] | to_csv(delimiter=';') => "-5;-5;-1.234,50;-0.001;a=b\r\n"
        [{'=a': '=b'}] | to_csv => "'=a\r\n'=b\r\n"
        [['+4930']] | to_csv(escape_formulas=false) => "+4930\r\n"
        "#,
    );
}

#[test]
fn money_is_exact() {
    check(
        r#"
        'amount\n19.90\n0.10\n0.20' | from_csv | map(attribute='amount') | map('float') | sum => 20.20
        ['1.234,56', '-1 234 567,5', '−0,10', '12', ',5', "1'234", 1.5] | map('parse_number', ',') => [1234.56,-1234567.5,-0.10,12,0.5,1234,1.5]
        ['1,234.50', '12,34,567', '+1.234'] | map('parse_number', '.') => [1234.50,1234567,1.234]
        '19.90' | parse_number(',') => ! not a number with `,` as its decimal mark
        '0.125' | parse_number(',') => ! not a number
        '1,234.56' | parse_number(',') => ! not a number
        '' | parse_number('.') => ! not a number
        '5,10' | float => ! `parse_number(',')`
        '5 €' | parse_number(',') => ! not a number
        [1234.5 | format_number(2), -1234567.005 | format_number(2, ',', '.'), 999.5 | format_number(0, thousands=','), -0.001 | format_number(2), 0 | format_number(2)] => ["1234.50","-1.234.567,01","1,000","0.00","0.00"]
        1 | format_number(2, thousands='.') => ! the same as the decimal mark
        "#,
    );
}

proptest! {
    #[test]
    fn written_rows_read_back(rows in prop::collection::vec(["[a,;\"\r\n é=]{0,4}", "[b\",\n]{1,3}b"], 0..4)) {
        let rows = Value::from_iter(rows.into_iter().map(|[a, b]| json!({"a": a, "b": b})));
        let source = "inputs | to_csv(escape_formulas=false) | from_csv";
        prop_assert_eq!(Fixture::with_inputs(rows.clone()).evaluate(source), Ok(rows));
    }

    #[test]
    fn no_file_panics(file in "(sep=;\n)?[a,;\"\r\n é\u{feff}]{0,16}") {
        for arguments in ["", "';', false", "skip=1"] {
            let rows = Fixture::with_inputs(file.as_str().into()).evaluate(&format!("inputs | from_csv({arguments})"));
            prop_assert!(rows.map_or_else(|error| error.message.contains(": line "), |rows| rows.is_array()));
        }
    }
}
