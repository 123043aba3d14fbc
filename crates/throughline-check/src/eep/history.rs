//! `GET /eep/events`. The entity may have other traffic, so each read is bounded by test events.

use url::form_urlencoded::Serializer;

use super::Publisher;
use crate::exchange::Exchange;
use crate::finding::{Finding, Outcome, ProbeResult, Verdict};
use crate::session::{Request, WAIT_TIMEOUT};
use crate::unique;

/// The default page size of EEP's reference publisher.
const USUAL_LIMIT: usize = 100;

/// EEP recommends a quota of only 60 queries an hour.
const MAX_PAGES: usize = 20;

pub fn query(parameters: &[(&str, &str)]) -> Request {
    let query = Serializer::new(String::new()).extend_pairs(parameters).finish();
    Request::get(format!("/eep/events?{query}"))
}

struct Page {
    reply: Exchange,
    ids: Vec<String>,
}

impl Page {
    fn of(reply: Exchange) -> ProbeResult<Self> {
        let reply = reply.expect_status(200, "a page of history")?;
        let ids = reply.list("events")?.iter().map(|event| event["id"].as_str().map(str::to_owned));
        let ids =
            ids.collect::<Option<_>>().ok_or_else(|| reply.fail("an event must have an id"))?;
        Ok(Self { reply, ids })
    }
}

/// History from just after the first test event to the last.
struct Span<'a> {
    publisher: &'a Publisher<'a>,
    source: &'a str,
    made: &'a [String; 5],
    whole: Page,
}

impl<'a> Span<'a> {
    async fn read(publisher: &'a Publisher<'a>) -> ProbeResult<Self> {
        let (session, subscription) = (publisher.session, publisher.subscription().await?);
        let (source, made) = (subscription.source.as_str(), &subscription.events);
        let request = page_request(source, &made[0], &made[4], USUAL_LIMIT);
        let mut reply = session.send(request.clone()).await?;
        if reply.status == 410 {
            let detail = "the publisher keeps no test events in history, so there is none to read";
            return Err(reply.finding(Outcome::Blocked, detail));
        }
        // A test event is only accepted, and may take a moment to be stored.
        let is_stored = |reply: &Exchange| {
            let events = reply.list("events").unwrap_or_default();
            events.len() >= USUAL_LIMIT || events.iter().any(|event| event["id"] == made[4])
        };
        if reply.status == 200 && !is_stored(&reply) {
            let awaited = "the event that `until` names, which is inclusive";
            reply = session.until(awaited, WAIT_TIMEOUT, request, is_stored).await?;
        }
        let whole = Page::of(reply)?;
        if !whole.ids.contains(&made[4]) {
            return Err(too_busy());
        }
        Ok(Self { publisher, source, made, whole })
    }

    async fn page(&self, since: &str, until: &str, limit: usize) -> ProbeResult<Page> {
        let request = page_request(self.source, since, until, limit);
        Page::of(self.publisher.session.send(request).await?)
    }
}

fn page_request(source: &str, since: &str, until: &str, limit: usize) -> Request {
    query(&[("source", source), ("since", since), ("until", until), ("limit", &limit.to_string())])
}

fn too_busy() -> Finding {
    Finding::blocked("the entity has too many other events; name a quieter one with --entity")
}

pub async fn order(publisher: &Publisher<'_>) -> Verdict {
    let span = Span::read(publisher).await?;
    let made = span.made;
    let inner = span.page(&made[1], &made[3], USUAL_LIMIT).await?;
    for (page, expected) in [(&span.whole, &made[1..]), (&inner, &made[2..4])] {
        let ours = page.ids.iter().filter(|id| made.contains(id));
        let rule = "history must give the events after `since` and up to `until` in order";
        page.reply.require(ours.eq(expected), &format!("{rule}: {}", expected.join(", ")))?;
    }
    Ok("events are in order, `since` is exclusive and `until` inclusive")
}

pub async fn paging(publisher: &Publisher<'_>) -> Verdict {
    const LIMIT: usize = 2;
    let span = Span::read(publisher).await?;
    let (mut since, mut unseen) = (span.made[0].clone(), span.whole.ids.as_slice());
    for _ in 0..MAX_PAGES {
        let Page { reply, ids } = span.page(&since, &span.made[4], LIMIT).await?;
        reply.require(ids.len() <= LIMIT, "a page must hold no more than `limit` events")?;
        let Some(rest) = unseen.strip_prefix(ids.as_slice()).filter(|_| !ids.is_empty()) else {
            let rule = "small pages must give the same events as one large page";
            return Err(span.whole.reply.fail(rule).showing(reply.evidence()));
        };
        if rest.is_empty() {
            return Ok("small pages lose and repeat nothing");
        }
        (since, unseen) = (reply.string("next_cursor")?.to_owned(), rest);
    }
    Err(too_busy())
}

pub async fn next_cursor(publisher: &Publisher<'_>) -> Verdict {
    let span = Span::read(publisher).await?;
    let (first, last) = (&span.made[0], &span.made[4]);
    let Page { reply, ids } = span.page(first, last, 1).await?;
    let names_last = ids.last().is_some_and(|id| reply.json["next_cursor"] == *id);
    let rule = "while more events remain, `next_cursor` must be the page's last id";
    reply.require(names_last, rule)?;

    let exactly_full = span.page(first, last, span.whole.ids.len()).await?;
    for Page { reply, .. } in [&span.whole, &exactly_full] {
        let is_absent = reply.json.get("next_cursor").is_none();
        reply.require(is_absent, "the last page must have no `next_cursor`, not even a null")?;
    }
    Ok("`next_cursor` is there exactly while more events remain")
}

/// No check can wait out retention, but a publisher cannot tell a pruned id from an unknown one.
pub async fn gone(publisher: &Publisher<'_>) -> Verdict {
    let reply = publisher.session.send(query(&[("since", &format!("evt_{}", unique()))])).await?;
    let what = "a cursor that is not retained";
    let reply = reply.expect_error(410, "retention_window_exceeded", what)?;
    if reply.json.get("oldest_retained_event_id").is_none() {
        let detail = "the 410 should have `oldest_retained_event_id`";
        return Err(reply.finding(Outcome::Observed, detail));
    }
    Ok("a cursor that is not retained gets 410, not an empty page")
}
