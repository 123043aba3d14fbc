//! Reads a reply's `Link` header.

use std::sync::LazyLock;

use http::HeaderMap;
use http::header::LINK;
use regex::Regex;
use throughline_json::Object;
use url::Url;

use crate::media::{header_text, parameter};

/// Bounds what resolving many links against a long URL can cost.
const MAX_RELATIONS: usize = 100;

/// The first link of each relation in RFC 8288's `Link`, resolved against the reply's `url`.
pub(super) fn links(headers: &HeaderMap, url: &Url) -> Object {
    static ONE_LINK: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"<([^>]*)>((?:[^,"<]|"(?:[^"\\]|\\.)*")*)"#).ok());
    let mut links = Object::new();
    for header in headers.get_all(LINK).iter().map(header_text) {
        for link in ONE_LINK.iter().flat_map(|pattern| pattern.captures_iter(&header)) {
            let (target, parameters) = (link[1].trim(), &link[2]);
            // A link with an anchor is from some other resource.
            let relations = parameter(parameters, "rel")
                .filter(|_| parameter(parameters, "anchor").is_none())
                .unwrap_or_default();
            for relation in relations.to_ascii_lowercase().split_ascii_whitespace() {
                if links.get(relation).is_none() && links.len() < MAX_RELATIONS {
                    let resolved = Url::parse(target).err().and_then(|_| url.join(target).ok());
                    links.insert(relation, resolved.as_ref().map_or(target, Url::as_str).into());
                }
            }
        }
    }
    links
}

#[cfg(test)]
mod tests {
    use throughline_json::{Value, json};

    use super::*;

    fn reply(values: &[&str]) -> (HeaderMap, Url) {
        let header = |value: &&str| (LINK, value.parse().unwrap());
        (values.iter().map(header).collect(), "https://a.test/v1/Q%C3%BC.pdf?p=1".parse().unwrap())
    }

    #[test]
    fn links_are_found_by_relation_and_resolved() {
        let (headers, url) = reply(&[
            r#"<https://b.test/?ids=1,2;3>; title="a, <b>; rel=x"; rel="next Last", <?p=0>;REL=prev"#,
            r##"</other>; rel=next, </part>; rel=up; anchor="#a", </none>"##,
        ]);
        let next = "https://b.test/?ids=1,2;3";
        let expected =
            json!({"next": next, "last": next, "prev": "https://a.test/v1/Q%C3%BC.pdf?p=0"});
        assert_eq!(Value::from(links(&headers, &url)), expected);
    }
}
