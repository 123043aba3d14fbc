"""Every ordinary encoding and form of a body, posted to a webhook trigger and to a callback URL."""

import gzip
import hashlib
import json
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
import requests
from senders import DATABASES, FORM, JSON, SESSION, Callback, Hook, first_event, host_on

LIMIT = 25 << 20
PDF = b"%PDF-1.7\r\n\xe2\xe3\xcf\xd3\x00--\r\n" + bytes(range(256)) * 5000
XML = '<?xml version="1.0" encoding="ISO-8859-1"?><a>Müller</a>'
NAME = {"name": "Müller"}
GZIP = {**JSON, "Content-Encoding": "gzip"}


def typed(media_type):
    return {"Content-Type": media_type}


def multipart(*parts):
    body = b"".join(b"--b\r\nContent-Disposition: form-data; " + part + b"\r\n" for part in parts)
    return body + b"--b--\r\n", typed("multipart/form-data; boundary=b")


READABLE = {
    "gzip": (gzip.compress(json.dumps(NAME).encode()), GZIP, NAME),
    "deflate": (zlib.compress(b"name=M%C3%BCller"), {**FORM, "Content-Encoding": "deflate"}, NAME),
    "latin-1 json": (b'{"name": "M\xfcller"}', typed("application/json; charset=latin1"), NAME),
    "json with a mark": (json.dumps(NAME).encode("utf-8-sig"), JSON, NAME),
    "python's json": (json.dumps({"n": float("nan")}), JSON, {"n": "NaN"}),
    "json as text": (json.dumps(NAME), typed("text/plain"), NAME),
    "json under its own type": (json.dumps(NAME), typed("application/csp-report"), NAME),
    "json lines": ("{}\n{}\n", typed("application/x-ndjson"), "{}\n{}\n"),
    "repeats": ("a=1&b=&a=2+3&c", FORM, {"a": ["1", "2 3"], "b": "", "c": ""}),
    "latin-1 form": ("name=M%FCller", typed(f"{FORM['Content-Type']}; charset=ISO-8859-1"), NAME),
    "browser's charset": ("a=%80&_charset_=cp1252", FORM, {"a": "€", "_charset_": "cp1252"}),
    "payload": (urlencode({"payload": json.dumps(NAME)}), FORM, NAME),
    "plain payload": ("payload=7", FORM, {"payload": "7"}),
    "utf-16": ("a,Müller".encode("utf-16"), typed("text/csv; charset=utf-16"), "a,Müller"),
    "xml's own charset": (XML.encode("latin-1"), typed("application/xml"), XML),
    "multipart": (
        *multipart(
            b'name="a"\r\nContent-Type: text/plain; charset=latin1\r\n\r\nM\xfcller',
            b'name="b"\r\nContent-Type: application/json\r\n\r\n[1]',
            b'name="b"\r\n\r\n[2]',
            b'name="c"; filename=""\r\nContent-Type: application/octet-stream\r\n\r\n',
        ),
        {"a": "Müller", "b": [[1], "[2]"], "c": None},
    ),
}

UNREADABLE = {
    "bomb": (gzip.compress(b" " * (LIMIT + 1)), GZIP, 413, "inflates to over 25 MiB"),
    "cut gzip": (gzip.compress(b"{}")[:-4], GZIP, 400, "not valid gzip"),
    "unknown coding": ("{}", {"Content-Encoding": "lzma"}, 415, "`lzma`"),
    "broken json": ('{"a": ', JSON, 400, "not valid JSON"),
    "broken payload": ("payload=%7B%22a", FORM, 400, "`payload` is not valid JSON"),
    "undeclared charset": (b"M\xfcller", typed("text/plain"), 415, "not valid UTF-8"),
    "unknown charset": ("a", typed("text/plain; charset=klingon"), 415, "`klingon`"),
    "latin-1 form": ("name=M%FCller", FORM, 415, "the form is not valid UTF-8"),
    "many fields": ("a&" * 100_001, FORM, 413, "more than 100000 fields"),
    "latin-1 part": (*multipart(b'name="a"\r\n\r\n\xfc'), 415, "`a` is not valid UTF-8"),
    "cut multipart": (multipart(b'name="a"\r\n\r\n1')[0][:-9], multipart()[1], 400, "multipart"),
    "no boundary": ("--b--", typed("multipart/form-data"), 400, "`boundary`"),
    "many files": (*multipart(*[b'name="a"; filename="a"\r\n\r\n1'] * 101), 413, "100 files"),
}


@pytest.fixture(scope="module", params=DATABASES)
def host(request, binary, tmp_path_factory):
    with host_on(request.param, binary, tmp_path_factory.mktemp("bodies")) as host:
        yield host


@pytest.fixture(params=[Hook, Callback], ids=["trigger", "callback"])
def target(request, host):
    return request.param.of(host)


def assert_is_file(host, value, name, media_type, content):
    described = {"name": name, "type": media_type, "size": len(content)}
    assert value == {**value, **described, "sha256": hashlib.sha256(content).hexdigest()}
    with host.open("GET", f"/api/files/{value['file']}") as stored:
        assert stored.read() == content


@pytest.mark.parametrize("case", READABLE)
def test_a_body_is_read_as_it_is_declared(target, case):
    body, headers, expected = READABLE[case]
    assert target.got(target.send(body, headers)) == expected


def test_what_cannot_be_read_is_refused_with_its_cause(target):
    for case, (body, headers, status, cause) in UNREADABLE.items():
        reply = target.send(body, headers)
        assert (reply.status_code, cause in reply.json()["message"]) == (status, True), case
    assert target.got(target.send("{}", JSON)) == {}


def test_a_header_that_is_not_utf_8_is_read_as_latin_1(host):
    hook = Hook.of(host, reads="trigger.headers['x-name']")
    assert hook.got(hook.send("{}", {"X-Name": b"M\xfcller"})) == "Müller"


def test_a_triggers_charset_reads_a_form_and_a_query_that_declare_none(host):
    hook = Hook.of(host)
    assert "the query is not" in hook.send("{}", JSON, "?name=M%FCller").json()["message"]
    assert (hook.runs(), hook.counts()) == (0, {"undecodable": 1})

    hook = Hook.of(host, reads="[trigger.query, trigger.body]", charset="windows-1252")
    assert hook.got(hook.send("a=%80", FORM, "?name=M%FCller")) == [NAME, {"a": "€"}]
    assert hook.got(hook.send(*multipart(b'name="a"\r\n\r\n\x80'))) == [{}, {"a": "€"}]


def test_json_that_is_sent_with_a_file_name_is_a_file(host, target):
    headers = {**typed("application/csp-report"), "Content-Disposition": "attachment; filename=a"}
    got = target.got(target.send("{}", headers))
    assert_is_file(host, got, "a", "application/csp-report", b"{}")


def test_each_trigger_and_each_wait_gets_the_payload_form_only_if_it_is_read(host):
    def trigger(name, reads):
        return {"type": "webhook", "verify": "none", "inputs": {name: f"{{{{ {reads} }}}}"}}

    source = {
        "description": "Not trigger.body.payload",
        "inputs": {"got": "object", "form": "object"},
        "triggers": {
            "in": trigger("got", "trigger.body"),
            "own": trigger("got", "trigger.body['payload'] | fromjson"),
            "later": trigger("form", "trigger.body"),
        },
        "steps": {"only": {"type": "noop"}},
        "outputs": {"got": "{{ inputs.form.payload | default(none) }}"},
    }
    host.register("mixed", json.dumps(source).encode())
    form = {"payload": json.dumps(NAME)}
    for name, inputs in [("in", {"got": NAME}), ("own", {"got": NAME}), ("later", {"form": form})]:
        reply = SESSION.post(f"{host.url}/hooks/default/mixed/{name}", data=form)
        assert first_event(host, reply.json()["runId"], "run.started")["inputs"] == inputs

    callback = Callback.of(host, "[steps.paid.payload, steps.tell.payload.payload | default(1)]")
    assert callback.got(callback.send(*READABLE["payload"][:2])) == [NAME, 1]


def test_a_bomb_is_inflated_only_behind_a_signature_and_counts_as_a_wrong_one(host):
    hook, bomb = Hook.of(host, "slack"), UNREADABLE["bomb"][0]
    for age, cause in [(None, "is missing"), (600, "5 minutes"), (0, "inflates to over")]:
        sent = {"X-Slack-Request-Timestamp": str(int(time.time()) - (age or 0))}
        signed = {} if age is None else {**sent, "X-Slack-Signature": "v0=00"}
        reply = hook.send(bomb, {**GZIP, **signed})
        assert (reply.status_code, cause in reply.json()["message"]) == (401, True), cause
    assert list(hook.counts().values()) == [3]


def test_the_files_of_a_form_are_stored_whole(host, target):
    files = [("scan", ("Müller; 1.pdf", PDF, "application/pdf")), ("scan", ("a.csv", b"\xfc"))]
    got = target.got(target.send({"note": "é"}, {}, files=files))
    host.restart()
    assert got["note"] == "é"
    assert_is_file(host, got["scan"][0], "Müller; 1.pdf", "application/pdf", PDF)
    assert_is_file(host, got["scan"][1], "a.csv", "application/octet-stream", b"\xfc")


def test_a_binary_body_is_a_file(host, target):
    named = {"Content-Disposition": "attachment; filename*=UTF-8''%C3%A9.pdf"}
    headers = {**typed("application/pdf"), **named, "Content-Encoding": "gzip"}
    got = target.got(target.send(gzip.compress(PDF), headers))
    assert_is_file(host, got, "é.pdf", "application/pdf", PDF)


def test_when_and_dedupe_see_a_file_before_it_is_stored(host):
    hook = Hook.of(host, when="trigger.body.size > 1", dedupe="trigger.body.sha256")
    assert hook.send(b"\xff", {}).json() == {"ignored": True}
    got = hook.got(hook.send(PDF, {}))
    assert hook.send(PDF, {}).json()["duplicate"]
    assert_is_file(host, got, "body", "application/octet-stream", PDF)


def test_a_callback_with_files_may_be_repeated(host):
    callback = Callback.of(host)
    files = [("scan", ("scans/a.pdf", PDF))] * 2
    assert callback.got(callback.send(None, {}, files=files))["scan"][1]["name"] == "a.pdf"
    assert callback.send(None, {}, files=files).status_code == 200
    assert callback.send(None, {}, files=[("scan", ("a.pdf", b"other"))] * 2).status_code == 409


def test_a_run_that_unpacks_a_callbacks_payload_gets_the_form(host):
    callback = Callback.of(host, "steps.paid.payload.payload | fromjson")
    assert callback.got(callback.send(*READABLE["payload"][:2])) == NAME


def test_a_callback_may_be_larger_than_an_event_only_by_its_files(host):
    callback = Callback.of(host, "steps.paid.payload.size")
    assert callback.send(bytes(17 << 20), typed("text/plain")).status_code == 413
    assert callback.got(callback.send(bytes(LIMIT), typed("application/zip"))) == LIMIT


def test_expressions_go_through_the_largest_body_and_several_wait_their_turn(host):
    commit = json.dumps({"id": "a" * 40, "message": "x" * 400, "added": ["a.rs", "b.rs"]})
    commits = LIMIT // (len(commit) + 1) - 1
    push = f'{{"ref": "main", "commits": [{",".join([commit] * commits)}]}}'.ljust(LIMIT).encode()
    ids = "trigger.body.commits | map(attribute='id') | list"
    hook = Hook.of(host, when=f"{ids} | length > 1", reads=f"{ids} | length")
    assert hook.send(push + b" ", JSON).status_code == 413

    def send(body, headers):
        with requests.Session() as session:
            session.trust_env = False
            return session.post(host.url + hook.path, body, headers=headers)

    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(send, [push, gzip.compress(push)] * 2, [JSON, GZIP] * 2))
    assert [hook.got(reply) for reply in replies] == [commits] * 4

    whole = Hook.of(host, when="'needle' not in trigger.body")
    assert len(whole.got(whole.send(b"x" * LIMIT, typed("text/plain")))) == LIMIT
