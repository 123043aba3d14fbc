//! `GET /eep/events`

use std::fmt::Write as _;

use axum::http::StatusCode;
use throughline_events::AsCloudEvent;
use throughline_events::history::{History, Range};
use throughline_protocol::{ApiError, Scope};

use super::Problem;
use crate::reply::Reply;
use crate::request::ApiRequest;

const USUAL_EVENT_BYTES: usize = 2 << 10;

pub(super) async fn page(request: ApiRequest) -> Result<Reply, Problem> {
    let caller = request.authorize(Scope::ReadEvents).await?;
    // Other lists take this name. Were it ignored, a client would read the first page for ever.
    if request.query("cursor").is_some() {
        return Err(ApiError::invalid("history takes its `next_cursor` as `since`").into());
    }
    let (app, world) = (&request.app, &request.app.world);
    app.meters.history.take(app, &caller)?;
    let viewer = &mut request.viewer(&caller)?;
    let selection = &viewer.select(request.query("source").as_deref(), false).await?;
    let (since, until) = (request.query("since"), request.query("until"));
    let range = Range { since: since.as_deref(), until: until.as_deref() };

    let (mut body, mut comma) = (String::from(r#"{"events":["#), "");
    let mut history = History { world, feed: &app.feed, viewer, selection };
    let limit = request.lenient_page_size(100, 1000);
    // Room that is never written costs nothing, whereas growing would copy the page several times.
    body.reserve(limit * USUAL_EVENT_BYTES);
    let next = history.page(range, limit, |held| {
        let event = AsCloudEvent {
            publisher: &world.publisher,
            feed: &selection.feed,
            event: held.get(),
            subscription: None,
        };
        let _ = write!(body, "{comma}{event}");
        comma = ",";
    });
    match next.await? {
        Some(id) => body += &format!(r#"],"next_cursor":"{id}"}}"#),
        None => body += "]}",
    }
    Ok(Reply::raw(StatusCode::OK, body))
}
