//! OpenWOP v2.

mod discovery;
mod interrupts;
mod runs;
mod version;
mod webhooks;

pub(crate) use self::runs::start_headers;
pub(crate) use self::version::negotiate_version;
use crate::routing::Routes;

pub(crate) fn routes(test_mode: bool) -> Routes {
    runs::routes()
        .merge(interrupts::routes())
        .merge(webhooks::routes())
        .merge(discovery::routes(test_mode))
}
