//! The list of subscriptions, with its totals and its search.

use askama::Template;
use throughline_protocol::SubscriptionHealth as Health;
use throughline_protocol::api::portal::CreatePortalLink;
use throughline_protocol::api::subscriptions::{StatusFilter, SubscriptionQuery};
use throughline_service::subscriptions::{SubscriptionFilters, Totals};

use super::summary::Summary;
use super::wording;
use crate::format::{self, count, label, tone};
use crate::layout::{Flash, Layout, Pager};
use crate::visit::{Form, PageResult, Visit, render};

#[derive(Template)]
#[template(path = "subscriptions.html")]
struct ListPage<'a> {
    layout: Layout,
    may_create: bool,
    may_link: bool,
    search: String,
    /// The filters of the address that a new search keeps.
    kept_filters: Vec<(&'static str, String)>,
    is_filtered: bool,
    totals: &'a Totals,
    tiles: Vec<Tile>,
    rows: Vec<Summary<'a>>,
    pager: Pager,
}

/// A total, which links to what it counts.
struct Tile {
    label: String,
    count: String,
    tone: &'static str,
    link: String,
    is_current: bool,
}

impl ListPage<'_> {
    fn is_counting(&self) -> bool {
        self.rows.iter().any(|row| row.backlog.is_partial)
    }

    fn tone(&self) -> &'static str {
        let [failing, paused] = [Health::Failing, Health::Paused].map(|one| self.totals.of(one));
        match self.totals.of(Health::Healthy) {
            _ if failing > 0 || self.totals.undelivered > 0 => "bad",
            _ if paused > 0 => "hold",
            0 => "off",
            _ => "good",
        }
    }

    fn headline(&self) -> String {
        match (self.totals.needing_attention, self.totals.of(Health::Healthy)) {
            (0, 0) => "No subscription is active".to_owned(),
            (0, _) => "Every endpoint is healthy".to_owned(),
            (1, _) => "1 subscription needs attention".to_owned(),
            (several, _) => format!("{} subscriptions need attention", count(several)),
        }
    }
}

fn filters(visit: &Visit) -> SubscriptionFilters {
    let [owner, source, health, q] =
        ["owner", "source", "health", "q"].map(|name| visit.query(name));
    (SubscriptionQuery { owner, source, health, q }, StatusFilter { status: visit.query("status") })
}

pub(crate) async fn list(visit: Visit) -> PageResult {
    let (service, caller) = (&visit.service, visit.caller()?);
    let found = service.subscription_overview(caller, filters(&visit), &visit.page()).await?;
    let given = |name: &'static str| Some((name, visit.query(name)?));
    let kept_filters = Vec::from_iter(["owner", "source", "status"].into_iter().filter_map(given));
    render(&ListPage {
        layout: Layout::of(&visit),
        may_create: service.may_create_subscription(caller),
        may_link: !visit.is_portal() && caller.authorize::<CreatePortalLink>().is_ok(),
        search: visit.query("q").unwrap_or_default(),
        is_filtered: !kept_filters.is_empty()
            || visit.query("q").or(visit.query("health")).is_some(),
        kept_filters,
        totals: &found.totals,
        tiles: tiles(&visit, &found.totals),
        rows: found.rows.iter().map(|summary| Summary::new(&visit, summary)).collect(),
        pager: Pager::new(&visit, found.next_cursor.as_deref()),
    })
}

fn tiles(visit: &Visit, totals: &Totals) -> Vec<Tile> {
    let tile = |health: Option<&str>, total: u64| Tile {
        label: match health {
            Some("undelivered") => "With undelivered".to_owned(),
            _ => label(health.unwrap_or("all")),
        },
        count: count(total),
        tone: health.filter(|_| total > 0).map_or("", tone),
        link: visit.link_to_first_page("health", health),
        is_current: visit.query("health").as_deref() == health,
    };
    let shown = Health::ALL.iter().filter(|one| **one != Health::Ended || totals.of(**one) > 0);
    let each = shown.map(|one| tile(Some(one.as_str()), totals.of(*one)));
    [tile(None, totals.listed)].into_iter().chain(each).collect()
}

pub(crate) async fn recover_all(visit: Visit) -> PageResult {
    if visit.form.action() != "recover" {
        return Err(Form::unknown_action());
    }
    let refused = visit.service.recover_all(visit.caller()?, filters(&visit)).await?;
    Ok(visit.confirm(if refused == 0 { Flash::Recovering } else { Flash::PartlyRecovering }, ""))
}
