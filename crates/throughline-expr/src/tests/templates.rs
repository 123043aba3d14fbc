//! Strings, JSON values and URLs with expressions in them.

use throughline_json::json;

use super::{Fixture, check_with};
use crate::{Budget, Expr, Read, Template, UrlTemplate};

#[test]
fn strings() {
    let table = r#"
        {{ inputs.price }} => 1.10
        \n {{inputs.empty}} \n => []
        {{ inputs.count }}{{ inputs.count }} => "33"
        {{ inputs.count }} {{ inputs.name }} => "3 Ada"
        a {{ inputs.by_id }} {{ null }} {{ true }} {{ inputs.price }}\n => "a {\"7\":\"seven\"} null true 1.10\n"
        {{ inputs.sneaky }}! => "{{ 1 + 1 }}!"
        {# kept #} {#x ${#y} }} {% {{ 1 }} => "{# kept #} {#x ${#y} }} {% 1"
        {"a": {"b": {{ inputs.count }}}} => "{\"a\": {\"b\": 3}}"
        {{ '{{' }} x {{ '{% y %}' }} => "{{ x {% y %}"
        {{ -1 }} => -1
        {{-1}} => ! for a minus sign
        a {{ 1 -}} b => ! not supported
        a {% if b %} c {% endif %} => ! statements are not supported
        a {{ b => ! is not closed
        a {{ [b }} c => ! closes nothing
        a {{ b + }} => ! in `b +`: unexpected end of input
    "#;
    check_with(table, |source| {
        Template::parse(&source.replace("\\n", "\n"))?
            .render(&Fixture::new(), &mut Budget::for_step())
    });
}

#[test]
fn in_outputs_only_a_skipped_step_is_null() {
    let table = r#"
        {{ steps.review.value.id }} => null
        {{ steps.review.value.id | default('x') }} => "x"
        {{ steps.review.id or steps.order.body.id }} => "o-1"
        {{ [steps.review.id, steps.review.outcome, steps.review.id is defined] }} => [null,"skipped",false]
        {{ steps.order.absent }} => ! is undefined
        {{ steps.charge.body }} => ! the step failed
    "#;
    check_with(table, |source| {
        Template::parse(source)?.render_output(&Fixture::new(), &mut Budget::for_step())
    });
}

#[test]
fn containers_keep_their_order_and_fold_to_constants() {
    let parse = |source| Template::parse(source).unwrap();
    let object = |last| {
        let list = Template::array(vec![parse(" a\n"), parse(last)]);
        Template::object(vec![("{{ z }}".into(), list), ("a".into(), parse(""))])
    };
    let wanted = r#"{"{{ z }}":[" a\n",3],"a":""}"#;
    assert_eq!(object("{{ 3 }}").as_constant().unwrap().to_string(), wanted);

    let computed = object("{{ inputs.count }}");
    assert_eq!(computed.as_constant(), None);
    assert_eq!(
        computed.reads(),
        [Read {
            path: vec!["count".to_owned()],
            root: "inputs".into(),
            member: Some("count".into()),
            output: None,
            is_optional: false
        }]
    );
    let rendered = computed.render(&Fixture::new(), &mut Budget::for_step());
    assert_eq!(rendered.unwrap().to_string(), wanted);
}

#[test]
fn reads_name_each_root_and_its_member() {
    let table = "
        steps.a.body.x + steps['b'].y + steps.a.z => steps.a.body steps.b.y steps.a.z
        steps[inputs.which].x => steps.x inputs.which
        inputs | tojson ~ steps ~ null => inputs steps
        a[0] if b.c else {d: [-e, not f]}[g:] => a b.c d e f g
        a | selectattr('x', 'eq', b.c) | map(attribute='y', default=d) | join(e) => a b.c d e
        range(a) or b < c < d => a b c d
    ";
    check_with(table, |source| {
        let reads = Expr::parse(source)?.reads().into_iter().map(|read| {
            let path = [Some(read.root), read.member, read.output];
            path.into_iter().flatten().collect::<Vec<_>>().join(".")
        });
        Ok(reads.collect::<Vec<_>>().join(" "))
    });
    let url = UrlTemplate::parse("{{ a }}/{{ b }}").unwrap();
    assert_eq!(url.reads().iter().map(|read| &read.root).collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn urls() {
    let table = r#"
        https://shop.test/a b?c=d => https://shop.test/a%20b?c=d
        {{ inputs.base }}/orders/{{ 7 }} => https://shop.test/v1/orders/7
        {{ inputs.base }}orders => https://shop.test/v1/orders
        {{ 'https://shop.test/?page=2' }}&n=1 => https://shop.test/?page=2&n=1
        {{ 'https://shop.test/#' }}/orders => ! a path cannot follow
        {{ inputs.base }}{{ 'a/b..?c#d é%' }} => https://shop.test/v1/a%2Fb..%3Fc%23d%20%C3%A9%25
        https://shop.test/?q={{ 'a&b=c+' }} => https://shop.test/?q=a%26b%3Dc%2B
        https://shop.test/{{ 'a/b?c=d/../e' | safe }} => https://shop.test/a/b?c=d/../e
        https://shop.test/{{ 'a b' | urlencode }} => https://shop.test/a%20b
        https://{{ 'eu' }}.shop.test:{{ 8443 }}/ => https://eu.shop.test:8443/
        https://{{ 'other.test/' }}.shop.test/ => ! not valid
        https://{{ '' }}/{{ 'other.test' }} => ! is empty
        https://shop.test/a/../{{ '...' }}/{{ '%2e' }} => https://shop.test/.../%252e
        https://shop.test/a/{{ '..' }} => ! may not be `.` or hold `..`
        https://shop.test/a/{{ '.' }}{{ '.' }}/b => ! may not be `.` or hold `..`
        https://shop.test/a/.{{ '' }}./b => ! a segment
        https://shop.test/a/..{{ '' }} => ! a segment
        https://shop.test/a/%{{ '2e' }}./b => ! a segment
        https://shop.test/a/{{ 'b/../c' | safe }} => ! a segment
        https://shop.test/a/{{ 'b\\%2E\t.\\c' | safe }} => ! a segment
        https://shop.test/a/{{ '.. ' | safe }} => ! a segment
        {{ 'file:///a' }} => ! must start with `http://` or `https://`
        {{ 'shop.test' }}/a => ! must start with
        {{ null }}/a => ! expected a string, found null
    "#;
    let fixture = Fixture::with_inputs(json!({"base": "https://shop.test/v1/"}));
    check_with(table, |source| {
        UrlTemplate::parse(source)?.render(&fixture, &mut Budget::for_step())
    });
}

#[test]
fn a_value_that_names_nothing_cannot_be_in_a_host_or_a_path() {
    let fixture = |id| Fixture::with_inputs(json!({"base": "https://shop.test/v1", "id": id}));
    let sources = [
        "https://shop.test/customers/{{ inputs.id }}",
        "https://shop.test/customers/{{ inputs.id }}/cards?all=1",
        "https://shop.test/customers/cus_{{ inputs.id }}.json",
        "https://shop.test/customers/{{ inputs.id | safe }}",
        "https://shop.test/customers/{{ inputs.id | urlencode }}",
        "https://shop.test/customers/{{ inputs.id | default('') }}",
        "https://shop.test/customers/{{ inputs.id if true else '' }}",
        "https://{{ inputs.id }}.shop.test/",
        "https://shop.test:{{ inputs.id }}/",
        "{{ inputs.base }}/customers/{{ inputs.id }}",
        "{{ inputs.base }}/{{ ('customers/' ~ inputs.id) | safe }}",
        "{{ inputs.base ~ '/customers/' ~ inputs.id }}",
        "{{ inputs.base + '/customers/' + inputs.id }}/cards",
        "{{ [inputs.base, 'customers', inputs.id] | join('/') }}",
    ];
    let ids = json!(["", " ", "\t\n", "\u{a0}", "\u{feff}", null, [], [7], {}, ".", "..", "../x"]);
    for source in sources {
        let url = UrlTemplate::parse(source).unwrap();
        let render = |id| url.render(&fixture(id), &mut Budget::for_step());
        assert!(render(json!("7")).unwrap().as_str().contains('7'), "{source}");
        for id in ids.as_array().unwrap().iter() {
            assert!(render(id.clone()).is_err(), "{source} with {id}");
        }
    }
}

#[test]
fn a_piece_that_the_author_made_optional_may_be_empty() {
    let table = "
        https://shop.test/a{{ '.json' if false else '' }} => https://shop.test/a
        https://shop.test/a{{ inputs.none | safe }}/b => https://shop.test/a/b
        https://shop.test/a/{{ 'b' if false else '' }} => ! host or path is empty
        https://shop.test/a/{{ inputs.none | safe }}?b => ! in `inputs.none | safe`
        https://shop.test/a?b={{ inputs.none }}&c={{ '..' }} => https://shop.test/a?b=&c=..
        {{ 'https://shop.test/a?b=/' ~ inputs.none }} => https://shop.test/a?b=/
        https://shop.test/{{ 0 }}/{{ false }}/{{ '/' }} => https://shop.test/0/false/%2F
    ";
    let fixture = Fixture::with_inputs(json!({"none": ""}));
    check_with(table, |source| {
        UrlTemplate::parse(source)?.render(&fixture, &mut Budget::for_step())
    });
}

#[test]
fn null_is_never_text_in_a_field() {
    let pieces = [
        "inputs.nothing",
        "'a' ~ inputs.nothing",
        "inputs.nothing | string",
        "inputs.nothing | urlencode",
        "inputs.nothing | escape",
        "[1, inputs.nothing] | join(',')",
        "[inputs.nothing] | map('string') | first",
        "'a' | replace('a', inputs.nothing)",
    ];
    let (fixture, budget) = (Fixture::new(), &mut Budget::for_step());
    for piece in pieces {
        let source = format!("https://shop.test/?q={{{{ {piece} }}}}");
        let (url, text) = (UrlTemplate::parse(&source).unwrap(), Template::parse(&source).unwrap());
        assert!(text.render(&fixture, budget).unwrap().to_string().contains("null"));
        let errors =
            [url.render(&fixture, budget).err(), text.render_field(&fixture, budget).err()];
        for error in errors {
            assert!(error.unwrap().message.contains("as the text `null`"), "{piece}");
        }
    }
    let table = r#"
        {{ inputs.nothing }} => null
        a {{ inputs.nothing | tojson }} {{ [null] }} => "a null [null]"
        a {{ inputs.nothing | default('b', true) }} => "a b"
    "#;
    check_with(table, |source| {
        Template::parse(source)?.render_field(&fixture, &mut Budget::for_step())
    });
}

#[test]
fn a_url_that_can_never_be_valid_is_refused_when_it_is_parsed() {
    for source in
        ["", "/orders", "ftp://shop.test", "https://", "https://a b/", "shop.test/{{ a }}"]
    {
        assert!(UrlTemplate::parse(source).is_err(), "{source}");
    }
}
