"""EEP's Layer 1, read by other people's parsers."""

import gzip
import json
import urllib.request
from decimal import Decimal

import pytest
import toon_format
from eep_discovery import parse_link_header, validate_manifest
from host import DIRECT
from markdown_it import MarkdownIt

TEXTS = [
    *["", " ", "plain words", " lead", "trail ", "true", "null", "42", "-1", "05", "1e3", "-"],
    *["- item", "# title", "a,b", "a|b", "a: b", "[2]: x,y", "{a}", 'say "hi"', "back\\slash"],
    *["one\ntwo: 2", "\r\t\x00\x08\x0c\x7f", "é 日本 🙂", "\u2028\u00a0\ufeff", "a.b", "__proto__"],
    *["```", "\n```\n# Title\n", "<b>bold</b>", "[a](https://example.com)", "*a* _b_", "\\`"],
]
SHAPES = [{}, [], [[]], [{}], [[1, 2], [[3], {"a": []}]], {"a": {}, "b": [None, True]}, 7]
PROFILE = {
    "texts": TEXTS,
    "keys": {text: text for text in TEXTS},
    "mixed": [*TEXTS, *SHAPES],
    "first_members": [{"first": shape, "second": shape} for shape in SHAPES],
    "numbers": [0, -1.5, 1e-9, 2**53 + 1, 10**30 + 1],
}


def get(url, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with DIRECT.open(urllib.request.Request(url, headers=headers), timeout=60) as reply:
        return reply.headers, reply.read()


@pytest.fixture
def entity(host):
    body = {"visibility": "public", "profile": PROFILE}
    return host.call("PUT", "/api/entities/_my_shop_", body)["url"]


def test_an_entity_links_to_a_valid_manifest(host, entity):
    headers, _ = get(entity)
    links = {link.rel: link.url for link in parse_link_header(headers["Link"])}
    assert links["subscribe"] == f"{host.url}/eep/subscribe"
    result = validate_manifest(json.loads(get(links["eep"])[1]))
    assert result.valid, result.errors
    for media_type in result.manifest["supported_content_types"]:
        headers, _ = get(result.manifest["layers"]["layer1"], accept=media_type)
        assert headers.get_content_type() == media_type


def test_toon_says_what_json_says(entity):
    document = toon_format.loads(get(entity, accept="text/toon")[1].decode(), strict=True)
    assert document == json.loads(get(entity)[1])
    assert json.dumps(document["profile"]) == json.dumps(PROFILE)


def test_toon_keeps_every_digit(host):
    price = "0.12345678901234567890123456789"
    body = f'{{"visibility": "public", "profile": {{"price": {price}}}}}'
    host.open("PUT", "/api/entities/shop", body.encode()).close()
    text = get(f"{host.url}/u/default/shop", accept="text/toon")[1].decode()
    assert toon_format.loads(text, parse_float=Decimal)["profile"]["price"] == Decimal(price)


def test_a_profile_is_no_markup_in_markdown(entity):
    tokens = MarkdownIt().parse(get(entity, accept="text/markdown")[1].decode())
    (block,) = (token for token in tokens if token.type == "fence")
    assert json.loads(block.content) == PROFILE
    spans = [span for token in tokens for span in token.children or []]
    assert {span.type for span in spans} == {"text", "code_inline"}
    assert spans[0].content == "_my_shop_"


def test_gzip_is_sent_when_asked_for_under_the_same_weak_tag(host, entity):
    for url in [entity, f"{entity}/did.json", f"{host.url}/.well-known/eep.json"]:
        plain_headers, plain = get(url, accept_encoding="gzip;q=0")
        headers, packed = get(url, accept_encoding="br, gzip")
        assert (plain_headers["Content-Encoding"], headers["Content-Encoding"]) == (None, "gzip")
        assert gzip.decompress(packed) == plain
        assert headers["ETag"] == plain_headers["ETag"]
        assert headers["ETag"].startswith('W/"')
