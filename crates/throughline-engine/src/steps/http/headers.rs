//! Reads the headers of a reply that say more than their text: its links and its file's name.

use std::sync::LazyLock;

use http::HeaderMap;
use http::header::{CONTENT_DISPOSITION, LINK};
use percent_encoding::percent_decode_str;
use regex::Regex;
use throughline_json::Object;
use url::Url;

use crate::media::{MediaType, header_text, parameter};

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

/// The name that `Content-Disposition` gives, or else the last segment of `url`. It never has a
/// directory.
pub fn file_name(headers: &HeaderMap, url: &Url) -> String {
    const LONGEST: usize = 255;
    let header = headers.get(CONTENT_DISPOSITION).map(header_text).unwrap_or_default();
    let extended = parameter(&header, "filename*").and_then(|value| {
        let (charset, rest) = value.split_once('\'')?;
        percent_decoded(rest.split_once('\'')?.1, charset)
    });
    let last_segment = || {
        let segment = url.path_segments()?.next_back()?;
        percent_decoded(segment, "utf-8").or(Some(segment.to_owned()))
    };
    let path = extended.or_else(|| parameter(&header, "filename")).or_else(last_segment);
    let path = path.unwrap_or_default();
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    // The end of a name is the part that says what the file is.
    name[name.ceil_char_boundary(name.len().saturating_sub(LONGEST))..].to_owned()
}

fn percent_decoded(text: &str, charset: &str) -> Option<String> {
    let media_type = MediaType { charset: Some(charset.to_owned()), ..MediaType::default() };
    Some(media_type.decode(&Vec::from_iter(percent_decode_str(text)).into()).ok()?.into())
}

#[cfg(test)]
mod tests {
    use throughline_json::{Value, json};

    use super::*;

    fn reply(name: &'static str, values: &[&str]) -> (HeaderMap, Url) {
        let header = |value: &&str| (name.parse().unwrap(), value.parse().unwrap());
        (values.iter().map(header).collect(), "https://a.test/v1/Q%C3%BC.pdf?p=1".parse().unwrap())
    }

    #[test]
    fn links_are_found_by_relation_and_resolved() {
        let (headers, url) = reply(
            "link",
            &[
                r#"<https://b.test/?ids=1,2;3>; title="a, <b>; rel=x"; rel="next Last", <?p=0>;REL=prev"#,
                r##"</other>; rel=next, </part>; rel=up; anchor="#a", </none>"##,
            ],
        );
        let next = "https://b.test/?ids=1,2;3";
        let expected =
            json!({"next": next, "last": next, "prev": "https://a.test/v1/Q%C3%BC.pdf?p=0"});
        assert_eq!(Value::from(links(&headers, &url)), expected);
    }

    #[test]
    fn a_files_name_comes_from_its_header_or_its_url_and_has_no_directory() {
        for (header, expected) in [
            ("inline", "Qü.pdf"),
            (r#"attachment; filename="a; \"b\".pdf""#, "a; \"b\".pdf"),
            ("attachment; filename=x.pdf; filename*=UTF-8'de'%E2%82%AC%201.pdf", "€ 1.pdf"),
            ("attachment; filename*=iso-8859-1''%FC.pdf", "ü.pdf"),
            ("attachment; filename=../../etc/passwd", "passwd"),
        ] {
            let (headers, url) = reply("content-disposition", &[header]);
            assert_eq!(file_name(&headers, &url), expected);
        }
    }
}
