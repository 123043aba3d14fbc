//! A run's effect ledger, and the list of the ways in which a step can reach out.

use std::fs::File;
use std::io::{self, Read};

use data_encoding::HEXLOWER;
use ring::digest::{Context, SHA256};
use throughline_json::{Value, json};
use throughline_protocol::{ApiError, ErrorCode, Scope};
use tokio::sync::OnceCell;

use crate::auth::no_such_run;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

pub(super) const MANIFEST_PATH: &str = "/host/effect-seams";

const NEVER_LIVE: &str =
    "a replay is decided whole from its source's log, and is never given to an executor";

/// Each seam's name and kind, and what keeps a replay from passing it.
const SEAMS: &[(&str, &str, &str)] = &[
    ("node.http", "http", NEVER_LIVE),
    ("node.ai", "provider-sdk", NEVER_LIVE),
    ("node.publish", "queue", NEVER_LIVE),
    ("node.sub-workflow", "queue", NEVER_LIVE),
    (
        "run.events",
        "webhook-fanout",
        "a replay's events are stored outside the feed that webhooks, streams and triggers read",
    ),
];

pub(super) async fn ledger(request: ApiRequest) -> HttpResult {
    let (caller, id) = request.authorize_run_id(Scope::RunsRead).await?;
    let recorded =
        request.app.runtime.read_folded(caller.tenant(), &id).await?.ok_or_else(no_such_run)?;
    let effects = recorded.history().ledger()?.into_iter().map(|effect| {
        json!({
            "effectId": format!("{}/{}", id.tenant, effect.key),
            "nodeId": recorded.run.plan().id_of(effect.attempt.task),
            "attempt": effect.attempt.number + 1,
            "keying": "activity-recipe",
            "state": effect.state,
            "at": effect.at,
        })
    });
    Ok(Reply::ok(&json!({"runId": id, "effects": Value::from_iter(effects)})))
}

pub(super) async fn manifest(request: ApiRequest) -> HttpResult {
    request.authorize(Scope::RunsRead).await?;
    let seams = SEAMS.iter().map(|(seam, kind, guard)| {
        json!({"seam": seam, "kind": kind, "guarded": true, "guardedBy": guard, "branchReFires": true})
    });
    Ok(Reply::ok(&json!({
        "manifestVersion": "1",
        "host": {"name": "throughline", "build": {"kind": "artifact-sha256", "id": build_id().await?}},
        "seams": Value::from_iter(seams),
    })))
}

async fn build_id() -> Result<&'static String, ApiError> {
    static BUILD_ID: OnceCell<String> = OnceCell::const_new();
    let hashed =
        BUILD_ID.get_or_try_init(async || tokio::task::spawn_blocking(hash_executable).await?);
    hashed.await.map_err(|error: io::Error| {
        tracing::error!("the host cannot read its own executable: {error}");
        ApiError::new(ErrorCode::InternalError, "the host cannot identify its build")
    })
}

/// On Linux the first path leads to the running program even after an upgrade has replaced its file.
fn hash_executable() -> io::Result<String> {
    let mut file =
        File::open("/proc/self/exe").or_else(|_| File::open(std::env::current_exe()?))?;
    let (mut hash, mut block) = (Context::new(&SHA256), vec![0; 1 << 16]);
    while let length @ 1.. = file.read(&mut block)? {
        hash.update(&block[..length]);
    }
    Ok(HEXLOWER.encode(hash.finish().as_ref()))
}
