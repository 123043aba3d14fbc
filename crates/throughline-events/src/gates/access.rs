//! What tiers open: their access patterns, matched against resources and events.

use std::sync::Arc;

use throughline_json::excerpt;
use throughline_protocol::Timestamp;
use throughline_protocol::pattern::{Pattern, without_domain};

use super::field::Field;

const MAX_PATTERNS: usize = 100;

/// What a requester may read.
#[derive(Clone, Debug)]
pub struct Access {
    /// The best tier held: one with `*`, else the earned one with most patterns, else the default.
    pub tier: String,
    /// The first instant at which time alone changes the tiers held, or [`Timestamp::MAX`].
    pub until: Timestamp,
    pub(super) grants: Vec<Arc<Grant>>,
}

impl Access {
    pub fn covers(&self, resource: &str) -> bool {
        self.grants.iter().any(|grant| grant.covers(resource))
    }

    /// Whether this covers the event's resource: `events.` and the type without its domain.
    pub fn covers_event(&self, event_type: &str) -> bool {
        let name = without_domain(event_type);
        self.grants.iter().any(|grant| grant.events.matches(name))
    }
}

/// One tier's access patterns.
#[derive(Debug, Default)]
pub(super) struct Grant {
    resources: Selection,
    /// The patterns below `events.`, without that prefix, so that matching an event builds no name.
    events: Selection,
}

#[derive(Debug, Default)]
struct Selection {
    everything: bool,
    patterns: Vec<Pattern>,
}

impl Selection {
    fn add(&mut self, text: &str) -> Result<(), String> {
        match text {
            "*" => self.everything = true,
            _ => self.patterns.push(Pattern::parse(text)?),
        }
        Ok(())
    }

    fn matches(&self, name: &str) -> bool {
        self.everything || self.patterns.iter().any(|pattern| pattern.matches(name))
    }
}

impl Grant {
    pub fn parse(field: &Field) -> Result<Self, String> {
        let mut grant = Self::default();
        for item in field.items(1..=MAX_PATTERNS)? {
            let text = item.text()?;
            grant.add(text).map_err(|_| {
                item.error(format!(
                    "`{}` is not an access pattern; one is `*`, a resource, or its \
                     start and `.*`, like `events.run.*`",
                    excerpt(text)
                ))
            })?;
        }
        Ok(grant)
    }

    fn add(&mut self, text: &str) -> Result<(), String> {
        self.resources.add(text)?;
        self.events.everything |= self.resources.everything;
        text.strip_prefix("events.").map_or(Ok(()), |rest| self.events.add(rest))
    }

    pub fn covers(&self, resource: &str) -> bool {
        self.resources.matches(resource)
    }

    pub fn is_total(&self) -> bool {
        self.resources.everything
    }

    /// Orders grants as EEP does: by `*`, then by the number of patterns.
    pub fn breadth(&self) -> (bool, usize) {
        (self.is_total(), self.resources.patterns.len())
    }

    /// Stands for the resource when a request names a tier and no resource.
    pub fn first_pattern(&self) -> &str {
        self.resources.patterns.first().map_or("*", Pattern::as_str)
    }
}
