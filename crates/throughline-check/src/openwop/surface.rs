//! What can be judged without a run: interrupt tokens, and the manifest of effect seams.

use data_encoding::BASE64URL_NOPAD;
use serde_json::json;

use super::Host;
use crate::finding::{Finding, Verdict};
use crate::session::{Caller, Request};
use crate::unique;

const SEAMS: &str = "/host/effect-seams";
const BUILD_KINDS: [&str; 3] = ["commit", "image-digest", "artifact-sha256"];
const SEAM_KINDS: [&str; 7] =
    ["http", "smtp", "queue", "storage", "provider-sdk", "webhook-fanout", "other"];

pub async fn token_scheme(host: &Host<'_>) -> Verdict {
    host.advertised("interrupt")?;
    let id = || format!("check/{}", unique());
    let claims = json!({
        "runId": id(), "nodeId": "gate", "interruptId": id(),
        "expiresAt": "2999-01-01T00:00:00Z", "intent": "resolve",
    });
    let payload = BASE64URL_NOPAD.encode(claims.to_string().as_bytes());
    let signed = format!("{payload}.{}{}", unique(), unique());
    let tokens = [
        (format!("ow2.hs256.unknown-{}.{signed}", unique()), "a token with an unknown key id"),
        (signed, "a token without the prefix `ow2.`"),
    ];
    let mut replies = Vec::new();
    for (token, what) in tokens {
        let path = format!("/interrupts/{token}");
        for request in [Request::get(&path), Request::post(&path, json!({"resumeValue": {}}))] {
            replies.push((host.session.send(request.by(Caller::Anonymous)).await?, what));
        }
    }
    if replies.iter().all(|(reply, _)| reply.status == 404) {
        return Err(Finding::inapplicable("the host does not serve the token routes"));
    }
    for (reply, what) in replies {
        reply.expect_error(401, "interrupt_token_invalid", what)?;
    }
    Ok("a token that the host did not issue gets 401 interrupt_token_invalid")
}

pub async fn effect_seams(host: &Host<'_>) -> Verdict {
    let is_named = host.advertised("replay")?["effectSeamsManifest"] == SEAMS;
    host.discovery()?.require(is_named, "`replay.effectSeamsManifest` must name the manifest")?;
    let reply = host.session.send(Request::get(SEAMS)).await?.expect_status(200, "the manifest")?;
    let manifest = &reply.json;
    reply.require_closed("the manifest", manifest, "manifestVersion host seams", "")?;
    reply.require(manifest["manifestVersion"] == "1", "`manifestVersion` must be \"1\"")?;
    let (name, build) = (&manifest["host"]["name"], &manifest["host"]["build"]);
    let is_build = build["id"].is_string() && BUILD_KINDS.iter().any(|kind| build["kind"] == *kind);
    reply.require(name.is_string() && is_build, "`host` must have its name and its build")?;

    let seams = reply.list("seams")?;
    reply.require(!seams.is_empty(), "the manifest must list a seam")?;
    for seam in seams {
        let (required, optional) = ("seam kind guarded guardedBy", "branchReFires note");
        reply.require_closed("a seam", seam, required, optional)?;
        reply.require(seam["guarded"] == true, "every seam must be guarded")?;
        let is_known = SEAM_KINDS.iter().any(|kind| seam["kind"] == *kind);
        reply.require(is_known, "a seam's `kind` must be a registered one")?;
        let is_explained = seam["kind"] != "other" || seam["note"].is_string();
        reply.require(is_explained, "a seam of the kind `other` must have a `note`")?;
    }
    Ok("the manifest is valid, and every seam in it is guarded")
}
