//! Files: through steps, through the API, and until they are deleted.

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use throughline_testbed::Postgres;

use super::*;
use crate::sources::CALL;

const SEND: &str = "
inputs: {url: string, doc: file}
steps: {send: {type: http, method: PUT, url: '{{ inputs.url }}', body: '{{ inputs.doc }}'}}";

fn upload(client: &Client, bytes: &[u8]) -> Value {
    client
        .with("content-type", "application/pdf")
        .send("POST", "/api/files?name=a.pdf", bytes)
        .is(201)
}

fn download(client: &Client, file: &Value) -> Reply {
    client.get(&format!("/api/files/{}", text(&file["file"])))
}

/// It asks with `HEAD`, since a download is cut off if its file goes meanwhile.
fn until_gone(client: &Client, file: &Value) {
    let path = format!("/api/files/{}", text(&file["file"]));
    eventually("the file to go", || (client.send("HEAD", &path, "").status == 404).then_some(()));
}

fn pdf(bytes: &[u8]) -> Answer {
    Answer::status(200).bytes(bytes).header("content-type", "application/pdf; charset=utf-8")
}

#[test]
fn a_download_goes_on_unchanged_as_a_body_and_as_a_part() {
    let (host, mock, bytes) = (Host::start(), Mock::start(), binary(1_300_000));
    let source = r#"
inputs: {url: string}
steps:
  get: {type: http, url: "{{ inputs.url }}/7.pdf"}
  put: {type: http, after: get, url: "{{ inputs.url }}", body: "{{ steps.get.body }}"}
  post:
    type: http
    after: put
    url: "{{ inputs.url }}"
    multipart:
      meta: {"a\"b": 7}
      docs: ["{{ steps.get.body }}", "{{ steps.get.body | combine({'name': 'ü.pdf'}) }}"]
      copy: {content: "{{ steps.get.body }}", filename: copy.pdf}
      sums: {content: "a,b", filename: sums.csv, type: text/csv}
outputs: {doc: "{{ steps.get.body }}"}"#;
    let run = host.launch(source, json!({"url": mock.url}));
    mock.next().answer(pdf(&bytes));
    let first = mock.next().answer(Answer::status(503));
    let put = mock.next().answer(Answer::status(204));
    assert!(first.bytes == bytes && put.bytes == bytes);
    let media_type = "application/pdf; charset=utf-8";
    assert_eq!((put.header("content-type"), put.header("content-length")), (media_type, "1300000"));

    let parts = mock.next().answer(Answer::status(204)).parts();
    let expected = [
        ("meta[a%22b]||".to_owned(), &b"7"[..]),
        (format!("docs|7.pdf|{media_type}"), &bytes),
        (format!("docs|ü.pdf|{media_type}"), &bytes),
        (format!("copy|copy.pdf|{media_type}"), &bytes),
        ("sums|sums.csv|text/csv".to_owned(), b"a,b"),
    ];
    assert!(parts.iter().map(|(head, bytes)| (head.clone(), &bytes[..])).eq(expected));

    let file = run.outputs()["doc"].take();
    let sha256 = HEXLOWER.encode(&Sha256::digest(&bytes));
    let described = json!({"file": file["file"], "name": "7.pdf", "type": media_type, "size": 1_300_000, "sha256": sha256});
    assert_eq!(file, described);
    let saved = download(&host, &file);
    assert!(saved.bytes == bytes);
    assert_contains(saved.header("content-disposition").unwrap(), "attachment");
}

#[test]
fn a_files_text_is_read_in_its_charset_or_the_step_says_why_not() {
    let host = Host::start();
    let read = |client: &Client, charset: &str, doc: Value| {
        let step = format!("type: read_file, file: '{{{{ inputs.doc }}}}', {charset}");
        let source = format!("inputs: {{doc: object}}\nsteps: {{read: {{{step}}}}}");
        client.launch(&source, json!({"doc": doc}))
    };
    let long = "ü".repeat(700_000);
    assert!(read(&host, "", upload(&host, long.as_bytes())).outputs()["text"] == long);
    let latin = upload(&host, b"M\xfcller");
    assert_eq!(read(&host, "charset: latin1", latin.clone()).outputs()["text"], "Müller");
    let declared = host.with("content-type", "text/csv; charset=iso-8859-1");
    let declared = declared.send("POST", "/api/files", &b"M\xfcller"[..]).is(201);
    assert_eq!(read(&host, "", declared).outputs()["text"], "Müller");

    for (client, doc, reason) in [
        (&*host, latin.clone(), "charset"),
        (&host.tenant("other"), latin, "file-missing"),
        (&*host, json!({"name": "a.csv"}), "expression"),
        (&*host, upload(&host, &vec![b'a'; (16 << 20) + 1]), "output-too-large"),
    ] {
        assert_eq!(read(client, "", doc).error()["details"]["reason"], reason);
    }
}

#[test]
fn a_secret_in_the_url_is_not_shown_as_the_files_name() {
    let (host, mock) = (Host::start(), Mock::start());
    crate::secrets::set(&host, "KEY", "key-of-the-export");
    let source =
        format!("steps: {{get: {{type: http, url: '{}/{{{{ secrets.KEY }}}}'}}}}", mock.url);
    let run = host.launch(&source, json!({}));
    mock.next().answer(pdf(b"1"));
    let file = run.outputs()["body"].take();
    assert!(!format!("{file} {:?}", download(&host, &file).headers).contains("key-of"));
}

#[test]
fn an_upload_is_an_input_in_its_own_tenant_alone() {
    let (host, mock) = (Host::start(), Mock::start());
    let (stranger, file) = (host.tenant("other"), upload(&host, b"\xff terms"));
    let run = host.launch(SEND, json!({"url": mock.url, "doc": file}));
    assert_eq!(mock.next().answer(Answer::status(204)).bytes, &b"\xff terms"[..]);
    run.outputs();

    download(&stranger, &file).refused(404, "not_found");
    let error = stranger.launch(SEND, json!({"url": mock.url, "doc": file})).error();
    assert_eq!(error["details"]["reason"], "file-missing");
    assert!(error["details"].get("mayHaveHadEffect").is_none() && mock.requests().len() == 1);
    let inputs = json!({"doc": {"name": "a.pdf"}});
    host.post("/runs", json!({"workflowId": "test", "inputs": inputs})).invalid().saying("file");
}

#[test]
fn an_upload_may_be_empty_or_repeated_but_not_a_form_or_too_large() {
    let host = Host::start();
    assert!(download(&host, &upload(&host, b"")).bytes.is_empty());
    let keyed = host.keyed(&fresh_key());
    assert_eq!(upload(&keyed, b"once"), upload(&keyed, b"once"));
    keyed.send("POST", "/api/files", "other").refused(409, "idempotency_key_mismatch");
    let form = host.with("content-type", "multipart/form-data; boundary=x");
    form.send("POST", "/api/files", "--x--").refused(415, "unsupported_media_type");
    let head = raw::post("/api/files", "Content-Length: 1073741825");
    assert_eq!(raw::status(raw::connect_and_send(&host, &head)), 413);
}

#[test]
fn a_download_that_breaks_off_or_is_too_large_gives_no_file() {
    let (host, mock) = (Host::start(), Mock::start());
    let keys = "response: file, retry: {attempts: 2, delay: 1ms}";
    let source = format!("steps: {{get: {{type: http, url: '{}', {keys}}}}}", mock.url);
    let run = host.launch(&source, json!({}));
    let writer = mock.next().stream();
    writer.send("x".repeat(1 << 20));
    writer.fail();
    mock.next().answer(Answer::status(200).header("content-length", "1073741825").stalled());
    assert_contains(text(&run.error()["message"]), "1 GiB");
    assert_eq!(run.until("node.retried")["lastError"]["details"]["reason"], "connect");
}

#[test]
fn a_file_is_kept_while_any_run_names_it_and_is_erased_with_the_last() {
    let (host, mock) = (Host::start().with_fake_clock(), Mock::start());
    let source = "
inputs: {url: string}
steps:
  get: {type: http, url: '{{ inputs.url }}', sensitive: true}
  gate: {type: approval, after: get}
  put: {type: http, after: gate, url: '{{ inputs.url }}', body: '{{ steps.get.body }}'}";
    let masked = host.launch(source, json!({"url": mock.url}));
    mock.next().answer(pdf(b"a private letter"));
    let (masked, unused, shared) = (masked.suspended(), upload(&host, b"1"), upload(&host, b"2"));
    let keep = "inputs: {doc: file}\nsteps: {stop: {type: fail}}";
    let source = host.launch(keep, json!({"doc": shared}));
    source.error();
    let retry = host.post(&format!("/api{}", source.path("/retry")), json!({})).is(201);
    let retry = host.run_named(text(&retry["runId"]));
    retry.error();
    assert!(!host.database.holds("a private letter"));

    host.advance_clock(26 * 3600);
    until_gone(&host, &unused);
    masked.decide("gate", "accept").is(200);
    assert_eq!(mock.next().answer(Answer::status(204)).body, "a private letter");
    for (run, status) in [(retry, 200), (source, 404)] {
        host.delete(&format!("/api{}", run.path(""))).is(204);
        assert_eq!(download(&host, &shared).status, status);
    }
}

#[test]
fn a_file_goes_when_its_run_is_pruned() {
    let flags = ["--allow-egress", "127.0.0.1/32", "--run-retention", "1h"];
    let (host, mock) = (Host::with_flags(&flags).with_fake_clock(), Mock::start());
    let run = host.launch(CALL, json!({"url": mock.url}));
    mock.next().answer(pdf(b"1"));
    let file = run.outputs()["body"].take();
    assert_eq!(download(&host, &file).text, "1");
    host.advance_clock(2 * 3600);
    until_gone(&host, &file);
}

#[test]
fn files_are_in_a_backup_and_are_carried_over_to_postgresql() {
    let (source, target) = (Database::sqlite(), Database::on(&Postgres::shared()));
    let (restored, key) = (Database::sqlite(), target.master_key());
    for database in [&source, &restored] {
        std::fs::write(database.name() + ".key", &key).unwrap();
    }
    let (old, bytes) = (Host::on(source, &[]), binary(600_000));
    let file = upload(&old, &bytes);
    old.command(&["backup", &restored.name()]).succeeded();
    old.kill();
    let (from, to) = (old.database.name(), target.name());
    Workspace::new().run(&["migrate-db", "--from", &from, "--to", &to]).succeeded();
    for database in [restored, target] {
        assert!(download(&Host::on(database, &[]), &file).bytes == bytes);
    }
}

#[test]
fn the_command_line_uploads_downloads_and_takes_a_path_as_an_input() {
    let (host, bytes) = (Host::start(), binary(300_000));
    let source =
        "inputs: {doc: file}\nsteps: {keep: {type: set, values: {doc: '{{ inputs.doc }}'}}}";
    host.register("keep", source);
    let workspace = Workspace::new().with_file("scan.png", &bytes).with_file("keep.yaml", source);
    let run = |line: &str| {
        let mut command = workspace.command(&Vec::from_iter(line.split(' ')));
        command.env("THROUGHLINE_URL", host.url()).env("THROUGHLINE_API_KEY", Host::ADMIN_KEY);
        Process::spawn(&mut command).finish().succeeded().trim().to_owned()
    };
    let file: Value = throughline_json::from_str(&run("files upload scan.png")).unwrap();
    assert_eq!([&file["name"], &file["type"]], ["scan.png", "image/png"]);
    run(&format!("files download {} copy.png", text(&file["file"])));
    let started = host.run_named(&run("runs start keep --input doc=scan.png"));
    assert_eq!(started.outputs()["doc"]["sha256"], file["sha256"]);
    run("run keep.yaml --input doc=@scan.png --output-dir out");
    for path in ["copy.png", "out/scan.png"] {
        assert!(std::fs::read(workspace.path().join(path)).unwrap() == bytes);
    }
}
