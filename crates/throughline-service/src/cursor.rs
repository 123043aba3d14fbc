//! Cursors of lists. Each is signed, so one that this host did not issue for that list is refused
//! and cannot skip part of it.

use std::str::FromStr;

use data_encoding::BASE64URL_NOPAD;
use throughline_platform::Vault;
use throughline_protocol::ApiError;
use throughline_protocol::api::PageQuery;
use throughline_store::Tenant;

use crate::Service;
use crate::params::parse_param;

const PURPOSE: &str = "list cursor";

/// Issues and checks the cursors of one list.
pub(crate) struct Cursors<'a> {
    vault: &'a Vault,
    tenant: &'a Tenant,
    list: &'a str,
}

impl Service {
    /// `list` is the list's path, which keeps its cursors apart from those of other lists.
    pub(crate) fn cursors<'a>(&'a self, tenant: &'a Tenant, list: &'a str) -> Cursors<'a> {
        Cursors { vault: &self.world.vault, tenant, list }
    }
}

impl Cursors<'_> {
    /// The position at which the previous page ended, if the query has a cursor.
    pub fn position<T: FromStr>(&self, page: &PageQuery) -> Result<Option<T>, ApiError> {
        parse_param("cursor", page.cursor.as_deref(), "one that this list returned", |cursor| {
            let (encoded, signature) = cursor.split_once('.')?;
            let position =
                String::from_utf8(BASE64URL_NOPAD.decode(encoded.as_bytes()).ok()?).ok()?;
            let is_ours = self.vault.verify(PURPOSE, &self.signed_text(&position), signature);
            position.parse().ok().filter(|_| is_ours)
        })
    }

    pub fn issue(&self, position: impl ToString) -> String {
        let position = position.to_string();
        let signature = self.vault.sign(PURPOSE, &self.signed_text(&position));
        format!("{}.{signature}", BASE64URL_NOPAD.encode(position.as_bytes()))
    }

    /// Cuts `rows`, read with one to spare, down to `limit`, and gives a cursor if any was cut.
    pub fn end_page<T, P: ToString>(
        &self,
        rows: &mut Vec<T>,
        limit: usize,
        position: impl Fn(&T) -> P,
    ) -> Option<String> {
        let has_more = rows.len() > limit;
        rows.truncate(limit);
        rows.last().filter(|_| has_more).map(|last| self.issue(position(last)))
    }

    fn signed_text(&self, position: &str) -> String {
        format!("{} {} {position}", self.tenant.name, self.list)
    }
}
