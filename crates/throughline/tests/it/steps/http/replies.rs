//! How an `http` step reads a reply: its coding, its charset, its JSON and its links.

use super::*;

/// The step's outputs or its error, after this answer.
fn read(host: &Host, mock: &Mock, keys: &str, answer: Answer) -> Value {
    let run = call(host, mock, keys);
    mock.next().answer(answer);
    let end = run.ended().pop().unwrap()["payload"].take();
    end.get("error").unwrap_or(&end["outputs"]).clone()
}

fn typed(media_type: &str, body: &[u8]) -> Answer {
    Answer::status(200).bytes(body).header("content-type", media_type)
}

#[test]
fn a_body_is_read_by_what_it_declares_or_by_what_the_step_says() {
    let (host, mock) = (Host::start(), Mock::start());
    for (keys, media_type, body, expected) in [
        ("", "text/csv; charset=ISO-8859-1", &b"M\xfcller"[..], json!("Müller")),
        ("", "application/json; charset=iso-8859-1", b"[\"M\xfcller\"]", json!(["Müller"])),
        ("", "application/json; charset=utf-16", b"\xff\xfe[\x001\x00]\x00", json!([1])),
        ("", "application/json", b"\xef\xbb\xbf{\"a\": NaN}\r\n", json!({"a": "NaN"})),
        ("", "text/xml", b"<?xml encoding='latin1'?>\xfc", json!("<?xml encoding='latin1'?>ü")),
        ("", "application/x-ndjson", b"1\n2\n", json!("1\n2\n")),
        ("", "application/pdf", b"", json!(null)),
        ("charset: windows-1252", "text/csv", b"\x80 5", json!("€ 5")),
        ("response: json", "text/html", b"[1]", json!([1])),
        ("response: text", "text/csv", b"", json!("")),
        ("response: text", "application/json", b"{oops", json!("{oops")),
        ("response: text", "application/octet-stream", b"a,b", json!("a,b")),
    ] {
        assert_eq!(read(&host, &mock, keys, typed(media_type, body))["body"], expected);
    }
    let mislabelled = typed("text/plain", b"plain").header("content-encoding", "UTF-8");
    assert_eq!(read(&host, &mock, "", mislabelled)["body"], "plain");
    assert_eq!(read(&host, &mock, "", Answer::status(200).bytes("[1]"))["body"], json!([1]));
    assert_eq!(read(&host, &mock, "", Answer::status(200).bytes("ok"))["body"], "ok");
    assert_eq!(read(&host, &mock, "", Answer::status(200).bytes(b"\xff"))["body"]["size"], 1);
}

#[test]
fn a_body_that_is_not_what_it_declares_fails_the_step_with_the_cause() {
    let (host, mock) = (Host::start(), Mock::start());
    let not_gzip = || typed("text/plain", b"plain").header("content-encoding", "gzip");
    let bomb = Answer::status(200).gzipped("application/json", vec![b' '; 17 << 20]);
    for (answer, reason, part) in [
        (typed("text/plain; charset=utf-8", b"M\xfcller"), "charset", "not valid UTF-8"),
        (typed("application/json", b"[\"M\xfcller\"]"), "charset", "not valid UTF-8"),
        (typed("text/plain; charset=klingon", b"a"), "charset", "`klingon`"),
        (typed("application/json", b"<html>"), "invalid-json", "line 1 column 1"),
        (not_gzip(), "coding", "gzip"),
        (bomb, "output-too-large", "16 MiB"),
    ] {
        let error = read(&host, &mock, "method: POST", answer);
        assert_eq!(error["details"]["reason"], reason, "{error}");
        assert_eq!(error["details"]["mayHaveHadEffect"], true);
        assert_contains(text(&error["message"]), part);
    }
}

#[test]
fn compressed_pages_are_asked_for_and_followed_by_their_links() {
    let (host, mock) = (Host::start(), Mock::start());
    mock.script(|request| {
        assert_contains(request.header("accept-encoding"), "gzip");
        let page = |body| Answer::status(200).gzipped("application/json", body);
        Some(match request.line.as_str() {
            "GET /items" => page("[1, 2]").header("link", "<?page=2>; rel=\"next\""),
            _ => page("[3]").header("link", "</items>; rel=prev"),
        })
    });
    let source = r#"
inputs: {url: string}
steps:
  pages:
    type: http
    url: "{{ previous.links.next | default(inputs.url ~ '/items') }}"
    repeat: {while: previous.links.next is defined, max: 5}
    collect: result.body
outputs: {items: "{{ steps.pages.results | flatten }}"}"#;
    assert_eq!(host.launch(source, json!({"url": mock.url})).outputs()["items"], json!([1, 2, 3]));
    assert_eq!(mock.requests()[1].line, "GET /items?page=2");
}
