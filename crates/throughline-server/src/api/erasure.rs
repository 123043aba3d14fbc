//! Deleting a run's data.

use throughline_protocol::{BoundId, Scope};

use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

pub(super) async fn erase_run(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::Admin).await?;
    let id = caller.run_id(&BoundId::parse_segment(request.raw_segment(2))?)?;
    let target = id.to_string();
    let reply = request.once(caller.operation("deleteRun", &target), async move |_, guard| {
        let tasks = guard.service.world.tasks.clone();
        let erasing = async move {
            let (app, reply) = (&guard.service, Reply::no_content());
            let erased = app.runtime.erase(&guard.tenant, &id, guard.record(&reply)).await;
            // Even a commit that reports a failure may have happened.
            app.webhooks.note_erasure();
            erased.map(|()| reply)
        };
        tasks.spawn_detached(erasing).await
    });
    Ok(reply.await?)
}
