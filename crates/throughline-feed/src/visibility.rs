//! The one rule for who sees an event in the feed.

use throughline_protocol::Scope;
use throughline_store::{ApiKey, Event, Store, StoreError, Stream};

/// Someone who reads the feed.
#[derive(Clone, Copy, Debug)]
pub struct Viewer<'a>(pub &'a ApiKey);

impl Viewer<'_> {
    pub fn sees(&self, event: &Event) -> bool {
        self.reaches(&event.entry.source.name) && self.0.scopes.contains(Scope::RunsRead)
    }

    /// Whether the entity is within the key's confinement, if it has one.
    pub fn reaches(&self, entity: &str) -> bool {
        self.0.sources.is_empty() || self.0.sources.iter().any(|source| source == entity)
    }

    /// The streams that hold all that the viewer sees of one entity, or of them all.
    pub(crate) async fn streams(
        &self,
        store: &dyn Store,
        entity: Option<&str>,
    ) -> Result<Vec<Stream>, StoreError> {
        let names = match entity {
            _ if !self.0.scopes.contains(Scope::RunsRead) => vec![],
            Some(name) => vec![name],
            None if self.0.sources.is_empty() => return Ok(vec![Stream::Tenant]),
            None => self.0.sources.iter().map(String::as_str).collect(),
        };
        let mut streams = Vec::new();
        for name in names.into_iter().filter(|name| self.reaches(name)) {
            let entity = store.entity(&self.0.tenant, name).await?;
            streams.extend(entity.map(|entity| Stream::Source(entity.key)));
        }
        Ok(streams)
    }
}
