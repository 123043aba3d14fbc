//! The names and values of a query, a form or a multipart body. Nested values get names with
//! brackets, as Stripe, Rails and PHP read them.

use throughline_expr::ExprError;
use throughline_json::{Object, Value};
use throughline_protocol::Failure;

use super::body::{encode, is_file};
use crate::media::MediaType;
use crate::param::{FromJson, expected, text_of};
use crate::steps::api::{check_request_size, expression_failure};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields(Object);

impl FromJson for Fields {
    const IS_FIELD: bool = true;

    fn from_json(value: Value) -> Result<Self, ExprError> {
        match value {
            Value::Null => Ok(Self::default()),
            Value::Object(members) => Ok(Self(members)),
            other => Err(expected("names with their values", &other)),
        }
    }
}

type Visitor<'a> = dyn FnMut(&str, &Value) -> Result<(), Failure> + 'a;

impl Fields {
    /// Visits each value that is not null, with its full name. A map for which `is_whole` holds is
    /// one value.
    pub fn visit(&self, is_whole: fn(&Value) -> bool, visit: &mut Visitor) -> Result<(), Failure> {
        // A long name over a long list costs their product, so the size is checked on the way.
        let mut size = 0;
        let mut bounded = |name: &str, value: &Value| {
            size += name.len() + value.as_str().map_or(1, str::len);
            check_request_size(size).and_then(|()| visit(name, value))
        };
        let mut walk = Walk { name: String::new(), is_whole, visit: &mut bounded };
        self.0.iter().try_for_each(|(name, value)| walk.enter(&[name], value, true))
    }

    /// The fields as `application/x-www-form-urlencoded`, in the charset of `media_type`. `key` names
    /// the setting in a failure.
    pub fn encode(&self, key: &str, media_type: &MediaType) -> Result<String, Failure> {
        let mut form = String::new();
        self.visit(is_file, &mut |name, value| {
            if value.is_object() {
                let error =
                    ExprError::new("a file cannot go here; send it as `body` or `multipart`");
                return Err(expression_failure(key)(error));
            }
            let separator = if form.is_empty() { "" } else { "&" };
            for (before, text) in [(separator, name), ("=", &text_of(value.clone()))] {
                form.push_str(before);
                form.extend(form_urlencoded::byte_serialize(&encode(key, media_type, text)?));
            }
            Ok(())
        })?;
        Ok(form)
    }
}

struct Walk<'a> {
    name: String,
    is_whole: fn(&Value) -> bool,
    visit: &'a mut Visitor<'a>,
}

impl Walk<'_> {
    fn enter(&mut self, suffix: &[&str], value: &Value, is_top: bool) -> Result<(), Failure> {
        let length = self.name.len();
        self.name.extend(suffix.iter().copied());
        match value {
            Value::Null => {}
            Value::Array(items) => {
                let is_flat = items.iter().all(|item| !self.has_parts(item));
                for (index, item) in items.iter().enumerate() {
                    match is_flat {
                        _ if self.name.ends_with("[]") => self.enter(&[], item, false),
                        true if is_top => self.enter(&[], item, false),
                        true => self.enter(&["[]"], item, false),
                        false => self.enter(&["[", &index.to_string(), "]"], item, false),
                    }?;
                }
            }
            Value::Object(members) if self.has_parts(value) => {
                for (name, member) in members.iter() {
                    self.enter(&["[", name, "]"], member, false)?;
                }
            }
            _ => (self.visit)(&self.name, value)?,
        }
        self.name.truncate(length);
        Ok(())
    }

    fn has_parts(&self, value: &Value) -> bool {
        value.is_array() || (value.is_object() && !(self.is_whole)(value))
    }
}

#[cfg(test)]
mod tests {
    use throughline_json::json;

    use super::*;

    #[test]
    fn maps_and_lists_of_maps_get_brackets_and_a_plain_list_repeats_its_name() {
        let fields = json!({
            "metadata": {"order": "7", "note": null, "tags": ["a", "b"]},
            "items": [{"price": "p", "tax": {"on": true}}, {"price": "q"}],
            "id": [1, null, 2],
            "rows[]": [{"n": 1}],
        });
        let text =
            Fields::from_json(fields).unwrap().encode("form", &MediaType::default()).unwrap();
        assert_eq!(
            text.replace("%5B", "[").replace("%5D", "]"),
            "metadata[order]=7&metadata[tags][]=a&metadata[tags][]=b&items[0][price]=p&\
             items[0][tax][on]=true&items[1][price]=q&id=1&id=2&rows[][n]=1"
        );
    }
}
