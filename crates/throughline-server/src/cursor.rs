//! Cursors of lists. Each is signed, so one that this host did not issue for that list is refused
//! and cannot skip part of it.

use data_encoding::BASE64URL_NOPAD;
use throughline_protocol::ApiError;
use throughline_store::Tenant;

use crate::request::ApiRequest;

const PURPOSE: &str = "list cursor";

pub(crate) struct Cursors<'a> {
    request: &'a ApiRequest,
    tenant: &'a Tenant,
}

impl ApiRequest {
    /// The cursors of the list at this request's path.
    pub fn cursors<'a>(&'a self, tenant: &'a Tenant) -> Cursors<'a> {
        Cursors { request: self, tenant }
    }
}

impl Cursors<'_> {
    /// Where `?cursor=` says that the last page ended.
    pub fn given<T: std::str::FromStr>(&self) -> Result<Option<T>, ApiError> {
        self.request.parsed_query("cursor", "one that this list returned", |cursor| {
            let (place, signature) = cursor.split_once('.')?;
            let place = String::from_utf8(BASE64URL_NOPAD.decode(place.as_bytes()).ok()?).ok()?;
            let is_ours =
                self.request.app.world.vault.verify(PURPOSE, &self.signed_text(&place), signature);
            place.parse().ok().filter(|_| is_ours)
        })
    }

    pub fn issue(&self, place: impl ToString) -> String {
        let place = place.to_string();
        let signature = self.request.app.world.vault.sign(PURPOSE, &self.signed_text(&place));
        format!("{}.{signature}", BASE64URL_NOPAD.encode(place.as_bytes()))
    }

    /// Cuts `rows`, read with one to spare, down to `limit`, and gives a cursor if any was cut.
    pub fn end_page<T, P: ToString>(
        &self,
        rows: &mut Vec<T>,
        limit: usize,
        place: impl Fn(&T) -> P,
    ) -> Option<String> {
        let has_more = rows.len() > limit;
        rows.truncate(limit);
        rows.last().filter(|_| has_more).map(|last| self.issue(place(last)))
    }

    fn signed_text(&self, place: &str) -> String {
        format!("{} {} {place}", self.tenant.name, self.request.path())
    }
}

/// The body of a page: its items under `name`, and `nextCursor` only if there are more.
pub(crate) fn page_body(
    name: &str,
    items: impl IntoIterator<Item = String>,
    next: Option<String>,
) -> String {
    let items = items.into_iter().collect::<Vec<_>>().join(",");
    let next = next.map(|cursor| format!(r#","nextCursor":"{cursor}""#)).unwrap_or_default();
    format!(r#"{{"{name}":[{items}]{next}}}"#)
}
