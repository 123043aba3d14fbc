//! A run's effect ledger, and the manifest of the ways in which a run can affect the outside.

use std::fs::File;
use std::io::{self, Read};

use data_encoding::HEXLOWER;
use ring::digest::{Context, SHA256};
use throughline_engine::steps::TYPES;
use throughline_engine::steps::api::Seam;
use throughline_protocol::api::capabilities::*;
use throughline_protocol::api::forks::{EffectLedger, EffectRecord, GetRunEffects};
use throughline_protocol::{ApiError, ErrorCode};
use tokio::sync::OnceCell;

use super::no_such_run;
use crate::{Caller, Service};

const NEVER_LIVE: &str =
    "a replay is decided whole from its source's log, and is never given to an executor";

const FAN_OUT: Seam = Seam { name: "run.events", kind: "webhook-fanout" };
const OUTSIDE_THE_FEED: &str =
    "a replay's events are stored outside the feed that webhooks, streams and triggers read";

impl Service {
    pub async fn get_effects(&self, caller: &Caller, run: &str) -> Result<EffectLedger, ApiError> {
        let id = caller.authorize_run_id::<GetRunEffects>(run)?;
        let folded =
            self.runtime.read_folded(caller.tenant(), &id).await?.ok_or_else(no_such_run)?;
        let effects = folded.history().ledger()?.into_iter().map(|effect| EffectRecord {
            effect_id: format!("{}/{}", id.tenant, effect.key),
            node_id: folded.run.plan().id_of(effect.attempt.task).to_string(),
            attempt: effect.attempt.number + 1,
            keying: "activity-recipe",
            state: effect.state.as_str(),
            at: effect.at,
        });
        Ok(EffectLedger { effects: effects.collect(), run_id: id })
    }

    pub async fn get_effect_seams(&self, caller: &Caller) -> Result<EffectSeamManifest, ApiError> {
        caller.authorize::<GetEffectSeams>()?;
        let of_steps =
            TYPES.iter().filter_map(|step_type| Some((step_type.effect.seam()?, NEVER_LIVE)));
        let seams =
            of_steps.chain([(FAN_OUT, OUTSIDE_THE_FEED)]).map(|(seam, guarded_by)| EffectSeam {
                seam: seam.name,
                kind: seam.kind,
                guarded: true,
                guarded_by,
                branch_re_fires: true,
            });
        let build = BuildId { kind: "artifact-sha256", id: build_id().await?.clone() };
        let host = HostBuild { name: "throughline", build };
        Ok(EffectSeamManifest { manifest_version: "1", host, seams: seams.collect() })
    }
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
