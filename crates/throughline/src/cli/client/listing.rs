//! Lists that the host gives in pages.

use std::num::NonZeroUsize;

use serde::de::DeserializeOwned;
use throughline_protocol::api::{Page, Route};

use super::{Column, Received, Request, Result, Table};

/// The most that any route gives at once.
const PAGE: usize = 1000;

#[derive(clap::Args)]
pub struct Extent {
    /// The most rows to print
    #[arg(long, value_name = "N", default_value = "100")]
    limit: NonZeroUsize,
    /// Print every row
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

/// How to print a list of `T`.
pub struct Listing<T: 'static> {
    pub columns: &'static [Column<T>],
    /// What to say when there are no rows.
    pub if_empty: &'static str,
}

impl<T: DeserializeOwned> Listing<T> {
    pub async fn print<R>(&self, request: Request<'_, R>, extent: Extent) -> Result
    where
        R: Route<Reply: Page<Item = T> + DeserializeOwned> + Clone,
    {
        self.print_with(request, extent, |_, _| {}).await
    }

    /// `prepare` sees each page, and may change its rows before they are printed.
    pub async fn print_with<R>(
        &self,
        mut request: Request<'_, R>,
        extent: Extent,
        mut prepare: impl FnMut(&R::Reply, &mut [Received<T>]),
    ) -> Result
    where
        R: Route<Reply: Page<Item = T> + DeserializeOwned> + Clone,
    {
        let screen = &request.client.screen;
        let limit = if extent.all { usize::MAX } else { extent.limit.get() };
        let (mut table, mut count) = (Table::new(screen, self.columns), 0);
        loop {
            let size = PAGE.min(limit - count);
            let page = request.clone().query("limit", Some(size)).send().await?;
            let mut rows = page.list(R::Reply::ITEMS)?;
            prepare(&page, &mut rows);
            let (shown, next) = (&rows[..rows.len().min(limit - count)], page.next_cursor());
            table.print(shown)?;
            count += shown.len();
            if count == limit && (next.is_some() || shown.len() < rows.len()) {
                screen.warn(&format!("there are more than these {count}; --all prints them"));
            }
            if count == limit || next.is_none() {
                break;
            }
            screen.working(&format!("{count} {} so far", R::Reply::ITEMS));
            request = request.query(R::Reply::CURSOR, next);
        }
        if count == 0 {
            screen.note(self.if_empty);
        }
        Ok(())
    }
}
