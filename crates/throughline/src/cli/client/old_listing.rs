//! Lists that the host gives in pages.

use throughline_json::Value;

use super::connection::{Client, Request};
use super::failure::Result;
use super::items;
use super::old_table::{Column, Table};

/// The most that any route gives at once.
const PAGE: usize = 1000;

use super::listing::Extent;

pub struct Listing {
    /// The member of a page that holds its rows.
    pub member: &'static str,
    /// The query parameter that takes the next page's cursor.
    pub cursor: &'static str,
    pub columns: &'static [Column],
    /// What to say when there are no rows.
    pub if_empty: &'static str,
}

impl Listing {
    pub async fn print(&self, client: &Client, request: Request, extent: Extent) -> Result {
        self.print_with(client, request, extent, |_| {}).await
    }

    /// `prepare` sees each page before its rows are printed.
    pub async fn print_with(
        &self,
        client: &Client,
        mut request: Request,
        extent: Extent,
        mut prepare: impl FnMut(&mut Value),
    ) -> Result {
        let limit = if extent.all { usize::MAX } else { extent.limit.get() };
        let (mut table, mut count) = (Table::new(&client.screen, self.columns), 0);
        loop {
            let size = PAGE.min(limit - count);
            let mut page = client.send(request.clone().query("limit", Some(size))).await?;
            prepare(&mut page);
            let (rows, next) = (items(&page[self.member]), next_cursor(&page));
            let shown = &rows[..rows.len().min(limit - count)];
            table.print(shown)?;
            count += shown.len();
            if count == limit && (next.is_some() || shown.len() < rows.len()) {
                client
                    .screen
                    .warn(&format!("there are more than these {count}; --all prints them"));
            }
            if count == limit || next.is_none() {
                break;
            }
            client.screen.working(&format!("{count} {} so far", self.member));
            request = request.query(self.cursor, next);
        }
        if count == 0 {
            client.screen.note(self.if_empty);
        }
        Ok(())
    }
}

/// The two protocols spell it differently.
pub fn next_cursor(page: &Value) -> Option<&str> {
    page["nextCursor"].as_str().or(page["next_cursor"].as_str())
}
