//! Reads a body by its `Content-Type`: what kind it is, its text, its JSON, and its name as a file.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use http::header::{AsHeaderName, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use throughline_json::{self as json, SharedBytes, Str, Value, excerpt};
use url::Url;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Json,
    Text,
    /// Anything that is not known to be text.
    Binary,
    /// There is no `Content-Type`.
    Undeclared,
}

/// A `Content-Type`, read as leniently as servers write it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MediaType {
    /// Such as `text/csv`, in lower case. Empty if there is none.
    pub essence: String,
    pub charset: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TextError {
    #[error("declares the charset `{0}`, which is not known")]
    UnknownCharset(String),
    #[error("is not valid {0}")]
    Malformed(&'static str),
    #[error("cannot be written in {0}")]
    Unwritable(&'static str),
}

/// The subtypes of `application` that are text, with any `x-` left out.
const TEXT_SUBTYPES: [&str; 19] = [
    "csv",
    "ecmascript",
    "graphql",
    "javascript",
    "json-seq",
    "jsonl",
    "jsonlines",
    "jwt",
    "ldjson",
    "ndjson",
    "pem-file",
    "sh",
    "sql",
    "stream+json",
    "text",
    "toml",
    "www-form-urlencoded",
    "xml",
    "yaml",
];

impl MediaType {
    pub fn of(headers: &HeaderMap) -> Self {
        Self::parse(&header(headers, CONTENT_TYPE))
    }

    pub fn parse(text: &str) -> Self {
        let essence = text.split([';', ',']).next().unwrap_or_default();
        let charset = parameter(text, "charset").filter(|charset| !charset.is_empty());
        Self { essence: essence.trim().to_ascii_lowercase(), charset }
    }

    /// A charset makes no type text, since many servers add one to every type.
    pub fn kind(&self) -> Kind {
        let (family, subtype) = self.essence.split_once('/').unwrap_or(("", &self.essence));
        let subtype = subtype.strip_prefix("x-").unwrap_or(subtype);
        let has_suffix = |suffixes: &[&str]| suffixes.iter().any(|end| subtype.ends_with(end));
        match family {
            _ if self.essence.is_empty() => Kind::Undeclared,
            "image" | "audio" | "video" => Kind::Binary,
            _ if TEXT_SUBTYPES.contains(&subtype) || has_suffix(&["+json-seq", "+x-ndjson"]) => {
                Kind::Text
            }
            _ if subtype.split(['+', '-', '.']).any(|word| word == "json") => Kind::Json,
            "text" => Kind::Text,
            _ if has_suffix(&["+xml", "+yaml", "+jwt"]) => Kind::Text,
            _ => Kind::Binary,
        }
    }

    /// The declared charset, or else UTF-8.
    pub fn encoding(&self) -> Result<&'static Encoding, TextError> {
        self.charset.as_ref().map_or(Ok(UTF_8), |label| {
            Encoding::for_label_no_replacement(label.as_bytes())
                .ok_or_else(|| TextError::UnknownCharset(excerpt(label)))
        })
    }

    /// The same type with `charset`, if there is one, in place of its own.
    pub fn with_charset(self, charset: Option<String>) -> Self {
        Self { charset: charset.or(self.charset), ..self }
    }

    /// The same type with the charset of the body's XML declaration, if it has none of its own.
    pub fn or_declared_in(self, body: &[u8]) -> Self {
        Self { charset: self.charset.or_else(|| xml_charset(body)), ..self }
    }

    /// Decodes a body as browsers do, where a byte order mark overrides the charset, but replaces
    /// nothing. Text in UTF-8 is not copied.
    pub fn decode(&self, body: &SharedBytes) -> Result<Str, TextError> {
        match self.encoding()?.decode(body) {
            (_, encoding, true) => Err(TextError::Malformed(encoding.name())),
            (Cow::Owned(text), ..) => Ok(text.into()),
            (Cow::Borrowed(text), ..) => {
                let shared = body.try_slice_ref(text.as_bytes()).map(Str::from_utf8);
                Ok(shared.and_then(Result::ok).unwrap_or_else(|| text.into()))
            }
        }
    }

    /// The bytes of `text` in the declared charset, which must have each of its characters.
    pub fn encode<'a>(&self, text: &'a str) -> Result<Cow<'a, [u8]>, TextError> {
        let encoding = match self.encoding() {
            Err(_) if text.is_ascii() => UTF_8,
            encoding => encoding?,
        };
        match encoding.encode(text) {
            (bytes, used, false) if used == encoding => Ok(bytes),
            _ => Err(TextError::Unwritable(encoding.name())),
        }
    }
}

/// The charset in an XML declaration. One that says UTF-16 and can be read as ASCII is wrong.
fn xml_charset(bytes: &[u8]) -> Option<String> {
    let rest = bytes.strip_prefix(b"<?xml ")?;
    let end = rest.iter().take(128).position(|&byte| byte == b'>')?;
    let (_, value) = str::from_utf8(&rest[..end]).ok()?.split_once("encoding")?;
    let label = value.split(['"', '\'']).nth(1)?.to_ascii_lowercase();
    (!label.starts_with("utf-16")).then_some(label)
}

/// A header's value. HTTP's own charset is ISO-8859-1, but most senders now write UTF-8.
pub fn header_text(value: &HeaderValue) -> Cow<'_, str> {
    let bytes = value.as_bytes();
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::mem::decode_latin1(bytes), Cow::Borrowed)
}

/// The [text](header_text) of the header with this name, which is empty if there is none.
pub fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Cow<'_, str> {
    headers.get(name).map(header_text).unwrap_or_default()
}

/// The value of a parameter in a header such as `attachment; filename="a;b.pdf"`, unquoted.
pub fn parameter(header: &str, name: &str) -> Option<String> {
    static PARAMETER: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#";[ \t]*([^ \t=;,]+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|([^;,]*))"#).ok()
    });
    let mut all = PARAMETER.as_ref().filter(|_| header.contains(';'))?.captures_iter(header);
    let found = all.find(|found| found[1].eq_ignore_ascii_case(name))?;
    Some(match found.get(2) {
        Some(quoted) => quoted.as_str().replace("\\\"", "\"").replace("\\\\", "\\"),
        None => found.get(3)?.as_str().trim().to_owned(),
    })
}

/// The name in a `Content-Disposition`, without any directory. One in the form `filename*=UTF-8''…`
/// comes first.
pub fn file_name(disposition: &str) -> Option<String> {
    let extended = parameter(disposition, "filename*").and_then(|value| {
        let (charset, rest) = value.split_once('\'')?;
        percent_decoded(rest.split_once('\'')?.1, charset)
    });
    extended.or_else(|| parameter(disposition, "filename")).map(|path| base_name(&path))
}

/// The last segment of a URL's path, as a file's name.
pub fn file_name_in(url: &Url) -> String {
    let segment = url.path_segments().and_then(|mut path| path.next_back()).unwrap_or_default();
    base_name(percent_decoded(segment, "utf-8").as_deref().unwrap_or(segment))
}

/// Of a name that no file system would take, this keeps the end, which says what the file is.
fn base_name(path: &str) -> String {
    const LONGEST: usize = 1 << 10;
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    name[name.ceil_char_boundary(name.len().saturating_sub(LONGEST))..].to_owned()
}

fn percent_decoded(text: &str, charset: &str) -> Option<String> {
    let media_type = MediaType::default().with_charset(Some(charset.to_owned()));
    Some(media_type.decode(&Vec::from_iter(percent_decode_str(text)).into()).ok()?.into())
}

/// Parses JSON as programs write it. Beyond the standard, Python's `NaN`, `Infinity` and `-Infinity`
/// become those strings, and half of a surrogate pair, which JavaScript writes for a string that was
/// cut inside a character, becomes U+FFFD.
pub fn parse_json(text: Str) -> Result<Value, json::Error> {
    static EXTENSION: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|-?Infinity|NaN"#).ok());
    static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\ud[89a-f][0-9a-f]{2}|\\\\")
            .ok()
    });
    let error = match json::parse_shared(text.clone().into_bytes()) {
        Err(error @ json::Error::Syntax { .. }) => error,
        parsed => return parsed,
    };
    let Some((extension, escape)) = EXTENSION.as_ref().zip(ESCAPE.as_ref()) else {
        return Err(error);
    };
    let whole_character = |found: &Captures| match &found[0] {
        half if half.len() == r"\ud800".len() => r"\ufffd".to_owned(),
        other => other.to_owned(),
    };
    let standard = extension.replace_all(&text, |found: &Captures| match &found[0] {
        string if string.starts_with('"') => escape.replace_all(string, whole_character).into(),
        word => format!("\"{word}\""),
    });
    json::parse(standard.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_json_text_or_binary_whatever_its_parameters() {
        let json = "application/json;charset=UTF-8 | Application/Problem+JSON | text/json \
                    | application/x-amz-json-1.1 | application/json, application/json";
        let text = "text/csv | application/xml | application/atom+xml | application/x-ndjson \
                    | application/jsonl | application/x-www-form-urlencoded";
        let binary = "application/pdf; charset=utf-8 | application/octet-stream | image/svg+xml \
                      | application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
        for (names, kind) in [(json, Kind::Json), (text, Kind::Text), (binary, Kind::Binary)] {
            names.split('|').for_each(|name| assert_eq!(MediaType::parse(name).kind(), kind));
        }
        assert_eq!(MediaType::of(&HeaderMap::new()).kind(), Kind::Undeclared);
    }

    #[test]
    fn text_is_decoded_as_declared_and_nothing_is_replaced() {
        let decode = |name: &str, body: &[u8]| MediaType::parse(name).decode(&body.into());
        assert_eq!(decode("text/csv; Charset=\"ISO-8859-1\"", b"M\xfcller").unwrap(), "Müller");
        assert_eq!(decode("text/csv; charset=utf-16", b"\xfe\xff\0M\0\xfc").unwrap(), "Mü");
        assert_eq!(decode("text/csv", b"\xef\xbb\xbfa").unwrap(), "a");
        assert_eq!(decode("text/csv", b"M\xfcller"), Err(TextError::Malformed("UTF-8")));
        let unknown = TextError::UnknownCharset("klingon".into());
        assert_eq!(decode("text/csv; charset=klingon", b"a"), Err(unknown));
    }

    #[test]
    fn a_files_name_is_decoded_and_has_no_directory() {
        for (header, expected) in [
            (r#"attachment; filename="a; \"b\".pdf""#, "a; \"b\".pdf"),
            ("attachment; filename=x.pdf; filename*=UTF-8'de'%E2%82%AC%201.pdf", "€ 1.pdf"),
            ("attachment; filename*=iso-8859-1''%FC.pdf", "ü.pdf"),
            ("attachment; filename=../../etc/passwd", "passwd"),
        ] {
            assert_eq!(file_name(header).unwrap(), expected);
        }
        assert_eq!(
            file_name_in(&"https://a.test/v1/..%2FQ%C3%BC.pdf?p=1".parse().unwrap()),
            "Qü.pdf"
        );
    }

    #[test]
    fn json_parses_as_python_and_javascript_write_it_and_in_no_other_way() {
        let parse = |text: &str| parse_json(text.into()).map(|value| value.to_string());
        assert_eq!(
            parse(r#"[NaN, -Infinity, "NaN \" NaN", 1.50]"#).unwrap(),
            r#"["NaN","-Infinity","NaN \" NaN",1.50]"#
        );
        assert_eq!(
            parse(r#"["\ud83d", "\uD83D\uDE00\ude00", "\\ud83d"]"#).unwrap(),
            "[\"\u{fffd}\",\"😀\u{fffd}\",\"\\\\ud83d\"]"
        );
        for text in ["{'a': 1}", "[1,]", "{\"a\": 1} {}", "[nan]", "<html>", "{\"a\": "] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
