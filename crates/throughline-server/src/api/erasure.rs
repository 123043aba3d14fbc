//! Deleting a run's data.

use throughline_protocol::{BoundId, Scope};

use crate::call::Call;
use crate::reply::{Answer, Reply};

pub(super) async fn erase_run(call: Call) -> Answer {
    let caller = call.authorize(Scope::Admin).await?;
    let id = caller.run_id(&BoundId::parse_segment(call.raw_segment(2))?)?;
    let target = id.to_string();
    let reply = call.once(caller.operation("deleteRun", &target), async move |_, ticket| {
        let tasks = ticket.app.world.tasks.clone();
        let erasing = async move {
            let (app, reply) = (&ticket.app, Reply::no_content());
            let erased = app.runtime.erase(&ticket.tenant, &id, ticket.receipt(&reply)).await;
            // Even a commit that reports a failure may have happened.
            app.webhooks.note_erasure();
            erased.map(|()| reply)
        };
        tasks.undisturbed(erasing).await
    });
    Ok(reply.await?)
}
