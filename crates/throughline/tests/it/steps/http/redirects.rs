//! The redirects that an `http` step follows.

use super::*;
use crate::secrets::set;

fn redirect(status: u16, location: &str) -> Answer {
    Answer::status(status).header("location", location)
}

#[test]
fn a_get_follows_redirects_and_takes_no_credentials_to_another_origin() {
    let (host, api, storage) = (Host::start(), Mock::start(), Mock::start());
    set(&host, "KEY", "key-of-the-api");
    let keys = "auth: {bearer: '{{ secrets.KEY }}'}, headers: {x-api-key: k, accept: text/csv}";
    let run = call(&host, &api, keys);
    api.next().answer(redirect(301, "/v2"));
    let moved = api.next().answer(redirect(302, &format!("{}/signed", storage.url)));
    assert_eq!((&*moved.line, moved.header("authorization")), ("GET /v2", "Bearer key-of-the-api"));
    let outside = storage.next().answer(redirect(307, &api.url));
    let back = api.next().answer(Answer::json(json!(7)));
    for request in [outside, back] {
        assert_eq!(request.header("accept"), "text/csv");
        assert!(!["authorization", "x-api-key"].iter().any(|it| request.headers.contains_key(*it)));
    }
    assert_eq!(run.outputs()["body"], 7);
}

#[test]
fn a_loop_or_a_redirect_into_a_refused_range_fails_the_step() {
    let (host, mock) = (Host::start(), Mock::start());
    mock.script(|_| Some(redirect(302, "/again")));
    let error = call(&host, &mock, "").error();
    assert_eq!((text(&error["details"]["reason"]), mock.requests().len()), ("redirect", 6));

    let refused = std::net::TcpListener::bind("127.0.0.2:0").unwrap();
    let location = format!("http://{}/", refused.local_addr().unwrap());
    mock.script(move |_| Some(redirect(302, &location)));
    assert_eq!(call(&host, &mock, "").error()["code"], "egress_denied");
    refused.set_nonblocking(true).unwrap();
    assert!(refused.accept().is_err());
}

#[test]
fn a_redirect_is_the_reply_if_it_is_accepted_or_the_step_follows_none() {
    let (host, mock) = (Host::start(), Mock::start());
    mock.script(|_| Some(redirect(302, "/next")));
    assert_eq!(call(&host, &mock, "accept_status: 302").outputs()["headers"]["location"], "/next");
    for keys in ["follow_redirects: false", "json: {}"] {
        assert_contains(text(&call(&host, &mock, keys).error()["message"]), "follow_redirects");
    }
    assert_eq!(mock.requests().len(), 3);
}

#[test]
fn a_post_keeps_its_body_until_it_is_told_to_see_its_result() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = call(&host, &mock, "body: pay, follow_redirects: true");
    let mut sent = Vec::new();
    for answer in
        [redirect(301, "/a"), redirect(307, "/b"), redirect(303, "/c"), Answer::status(404)]
    {
        let request = mock.next().answer(answer);
        sent.push(format!("{} {}", request.line, request.body));
    }
    assert_eq!(sent, ["POST / pay", "POST /a pay", "POST /b pay", "GET /c "]);
    assert_eq!(run.error()["details"]["mayHaveHadEffect"], true);
}

#[test]
fn a_secret_in_the_body_or_the_url_goes_to_no_other_origin() {
    let (host, api, other) = (Host::start(), Mock::start(), Mock::start());
    set(&host, "KEY", "key-of-the-api");
    for place in ["form", "query"] {
        let run = call(
            &host,
            &api,
            &format!("{place}: {{key: '{{{{ secrets.KEY }}}}'}}, follow_redirects: 1"),
        );
        let held = api.next();
        let location = format!("{}{}", other.url, held.request.line.split(' ').nth(1).unwrap());
        held.answer(redirect(307, &location));
        assert_contains(text(&run.error()["message"]), "secret");
    }
    assert!(other.requests().is_empty());
}

#[test]
fn a_post_that_was_taken_is_not_repeated_unasked_whatever_its_redirect_meets() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = call(&host, &mock, "body: pay, follow_redirects: true, at_most_once: true");
    mock.next().answer(redirect(303, "/result"));
    mock.next().answer(Answer::status(408));
    assert_eq!(run.suspended().status(), "waiting-input");
}
