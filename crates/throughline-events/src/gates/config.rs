//! Reads a gate's configuration, within the limits of EEP's schema.

use std::sync::Arc;

use throughline_json::{Value, json, storable_size};

use super::access::Grant;
use super::field::Field;
use super::issuers::Issuers;
use super::requirement::Requirement;
use super::{Gates, Tier};

const MAX_BYTES: usize = 1024 * 1024;
const MAX_TIERS: usize = 20;
const MAX_NAME: usize = 32;
const MAX_METADATA: usize = 20;

impl Gates {
    /// Reads EEP's configuration, with our `issuers` beside it. The error names the path and the
    /// cause.
    pub fn parse(config: &Value) -> Result<Self, String> {
        let root = Field::root(config);
        if storable_size(config).map_err(|cause| root.error(cause))? > MAX_BYTES {
            return Err(root.error("is larger than 1 MiB"));
        }
        root.only(&["default_tier", "tiers", "fallback_behavior", "issuers"])?;
        let issuers = root.optional("issuers").map(|field| Issuers::parse(&field));
        let issuers = issuers.transpose()?.unwrap_or_default();
        let falls_back = match root.optional("fallback_behavior") {
            Some(field) => field.one_of("behavior", &["restrict", "default"])? == "default",
            None => false,
        };

        let entries = root.required("tiers")?.entries(1..=MAX_TIERS)?;
        let tiers = entries.iter().map(|(name, field)| tier(name, field, &issuers));
        let tiers: Vec<Tier> = tiers.collect::<Result<_, _>>()?;
        let names: Vec<&str> = entries.iter().map(|(name, _)| *name).collect();
        let default_field = root.required("default_tier")?;
        let default_name = default_field.one_of("tier", &names)?;
        let (mut default, others): (Vec<_>, Vec<_>) =
            tiers.into_iter().partition(|tier| tier.name == default_name);
        let Some(default) = default.pop().filter(|tier| tier.requirements.is_empty()) else {
            let cause =
                format!("`{default_name}` is open to everyone, so it cannot have requirements");
            return Err(default_field.error(cause));
        };

        Ok(Self { default, others, falls_back, issuers, published: published(config) })
    }
}

fn tier(name: &str, field: &Field, issuers: &Issuers) -> Result<Tier, String> {
    if !is_tier_name(name) {
        return Err(field.error(format!(
            "a tier's name is up to {MAX_NAME} lower-case letters, digits and `_`, and starts with a letter"
        )));
    }
    if let Some(limit) = field.optional("rate_limit") {
        return Err(limit.error("a tier's own rate limit would not be enforced; remove it"));
    }
    field.only(&["requirements", "access", "label", "description", "metadata"])?;
    for (key, longest) in [("label", 128), ("description", 512)] {
        field.optional(key).map(|text| text.text_within(0..=longest)).transpose()?;
    }
    field.optional("metadata").map(|metadata| metadata.entries(0..=MAX_METADATA)).transpose()?;
    Ok(Tier {
        name: name.to_owned(),
        requirements: Requirement::parse_list(&field.required("requirements")?, issuers)?,
        grant: Arc::new(Grant::parse(&field.required("access")?)?),
    })
}

fn is_tier_name(name: &str) -> bool {
    name.len() <= MAX_NAME
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

/// A valid configuration without what only its owner may see.
fn published(config: &Value) -> Value {
    let mut config = config.clone();
    if let Some(members) = config.as_object_mut() {
        members.shift_remove("issuers");
    }
    if let Some(Value::Object(tiers)) = config.get_mut("tiers") {
        tiers.values_mut().for_each(withhold_members);
    }
    config
}

/// EEP's schema wants at least one string in `dids`, so one that is not a DID stands in.
fn withhold_members(holder: &mut Value) {
    if let Some(dids) = holder.get_mut("dids") {
        *dids = json!(["(withheld)"]);
    }
    if let Some(Value::Array(requirements)) = holder.get_mut("requirements") {
        requirements.iter_mut().for_each(withhold_members);
    }
}
