//! Values that would send a call to another resource, or look up the text `null`.

use crate::support::*;

#[test]
fn a_call_whose_id_names_nothing_is_not_sent() {
    let (host, mock) = (Host::start(), Mock::start());
    mock.script(|_| Some(Answer::status(204)));
    let source = r#"
inputs: {base: string, customer: object}
steps:
  erase: {type: http, method: DELETE, url: "{{ inputs.base }}/customers/{{ inputs.customer.id }}"}"#;
    let erase = |id| host.launch(source, json!({"base": mock.url, "customer": {"id": id}}));
    let ids = [
        (json!(""), "is empty"),
        (json!(" "), "is blank"),
        (json!(null), "is null"),
        (json!([]), "is an array"),
        (json!({"id": 7}), "is an object"),
        (json!(".."), "`..`"),
    ];
    for (id, complaint) in ids {
        let error = erase(id).error();
        assert_eq!(error["details"]["reason"], "expression");
        assert_contains(text(&error["message"]), "inputs.customer.id");
        assert_contains(text(&error["message"]), complaint);
    }
    erase(json!(0)).outputs();
    assert_eq!(
        Vec::from_iter(mock.requests().iter().map(|sent| &sent.line)),
        ["DELETE /customers/0"]
    );
}

#[test]
fn null_is_left_out_of_a_request_or_fails_it() {
    let (host, mock) = (Host::start(), Mock::start());
    mock.script(|_| Some(Answer::status(204)));
    let call = |keys: &str| {
        let step = format!("{{type: http, url: '{}', {keys}}}", mock.url);
        let source = format!("inputs: {{user: object}}\nsteps: {{call: {step}}}");
        host.launch(&source, json!({"user": {"id": null}}))
    };
    for key in ["query", "headers", "form"] {
        let error = call(&format!("{key}: {{user: 'u-{{{{ inputs.user.id }}}}'}}")).error();
        assert_contains(text(&error["message"]), "as the text `null`");
    }
    let fields = "{user: '{{ inputs.user.id }}', page: 2}";
    call(&format!("query: {fields}, headers: {fields}, form: {fields}")).outputs();
    let [sent] = &mock.requests()[..] else { panic!("more than one request was sent") };
    assert_eq!((&*sent.line, &*sent.body), ("POST /?page=2", "page=2"));
    assert!(!sent.headers.contains_key("user"));
}
