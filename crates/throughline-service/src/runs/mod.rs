//! The use cases of runs. Each takes a run's id in the form that a URL has, `tenant~2Frun_…`.

mod control;
mod details;
mod diff;
mod effects;
mod events;
mod forks;
mod read;
mod search;
mod start;

use throughline_protocol::api::Route;
use throughline_protocol::{ApiError, BoundId, RunId};
pub use throughline_runtime::no_such_run;
use throughline_store::RunRow;

pub use self::details::{LoggedEvent, RunActions, RunDetails, StepInputs};
pub use self::events::{EventPoll, PollBody};
pub(crate) use self::read::MAX_PAGE_SIZE;
pub use self::search::{FoundRun, RunOverview, RunSearch};
pub use self::start::{RunWaiter, StartHeaders};
use crate::{Caller, Service};

impl Caller {
    /// Refuses an id of another tenant.
    fn run_id(&self, id: &BoundId) -> Result<RunId, ApiError> {
        self.check_tenant(id)?;
        id.to_run_id().ok_or_else(no_such_run)
    }

    /// Checks the scopes of the route `R`, and then the id's grammar and its tenant.
    pub(crate) fn authorize_run_id<R: Route>(&self, run: &str) -> Result<RunId, ApiError> {
        self.authorize::<R>()?;
        self.run_id(&BoundId::parse_segment(run)?)
    }
}

impl Service {
    /// [`Caller::authorize_run_id`], and then the lookup. A use case reads its query and its body
    /// only after this, so that they cannot change the answer for a run that the caller may not see.
    pub(crate) async fn authorize_run<R: Route>(
        &self,
        caller: &Caller,
        run: &str,
    ) -> Result<RunRow, ApiError> {
        let id = caller.authorize_run_id::<R>(run)?;
        self.world.store.run(caller.tenant(), &id).await?.ok_or_else(no_such_run)
    }

    /// The path of a run, as clients reach it.
    fn run_url(&self, id: &RunId) -> String {
        format!("{}/runs/{}", self.world.publisher.base_path(), id.url_form())
    }
}
