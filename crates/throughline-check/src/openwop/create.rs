//! What a create must refuse, and what it must keep.

use serde_json::{Value, json};

use super::Host;
use super::run::{NOOP, Run, create_request, created};
use crate::finding::Verdict;
use crate::session::Request;
use crate::unique;

pub async fn key_grammar(host: &Host<'_>) -> Verdict {
    host.advertised("idempotency")?;
    let key = |length| unique().chars().cycle().take(length).collect::<String>();
    let create = |key| host.session.send(create_request(NOOP).with("Idempotency-Key", key));
    for good in [key(22), key(128), key(22) + "._~-Z"] {
        created(create(good).await?)?;
    }
    for bad in [key(21), key(129), key(22) + " k", key(22) + "/"] {
        let what = "a key outside the grammar";
        create(bad).await?.expect_error(400, "idempotency_key_invalid", what)?;
    }
    Ok("a key is 22 to 128 unreserved characters, or gets 400")
}

pub async fn option_limits(host: &Host<'_>) -> Verdict {
    let tags = |count| Value::from_iter((0..count).map(|number| format!("check-{number}")));
    let options = json!({
        "workflowId": NOOP,
        "tags": ["check", "any format: é/✓", "t".repeat(256)],
        "metadata": {"ticket": 7, "nested": {"list": [1, "two"]}},
    });
    let run = Run::create(host.session, Request::post("/runs", options.clone())).await?;
    let snapshot = run.snapshot().await?;
    for name in ["tags", "metadata"] {
        let is_kept = snapshot.json[name] == options[name];
        snapshot.require(is_kept, &format!("`{name}` must read back as it was sent"))?;
    }
    let create = |name: &str, value: Value| {
        host.session.send(Request::post("/runs", json!({"workflowId": NOOP, name: value})))
    };
    create("tags", tags(100)).await?.expect_status(201, "a create with 100 tags")?;
    let refused = [
        ("tags", tags(101), "a create with 101 tags"),
        ("tags", json!(["t".repeat(257)]), "a tag of 257 characters"),
        ("noSuchField", json!(1), "a create with an unknown field"),
    ];
    for (name, value, what) in refused {
        create(name, value).await?.expect_error(400, "validation_error", what)?;
    }
    Ok("tags and metadata read back, and their limits hold")
}

/// The protocol has no route that registers a workflow, so this asks for ones that do not exist.
pub async fn id_grammar(host: &Host<'_>) -> Verdict {
    host.discovery()?;
    for id in ["vendor.acme.flow", "Acme:2~Flow"].map(|stem| format!("{stem}-{}", unique())) {
        for request in [Request::get(format!("/workflows/{id}")), create_request(&id)] {
            let reply = host.session.send(request).await?;
            let rule = "a legal `workflowId` may be unknown, but must not be refused as malformed";
            if reply.status != 404 {
                reply.as_blocked().map_or(Ok(()), Err)?;
                reply.require(reply.status == 422 && reply.code() != "validation_error", rule)?;
            }
        }
    }
    Ok("an id with dots, capitals, `:` or `~` is looked up like any other")
}
