//! One of everything that a tenant can own, and for each operation a request that acts on it.

use data_encoding::HEXLOWER;
use ring::hmac;

use super::Operation;
use crate::events::helpers::signatures::secret;
use crate::events::helpers::*;

/// A word that is in the contents of every resource and in no request, so it reveals a leak.
pub const PRIVATE: &str = "confidential";

const HOOK_SECRET: &str = "confidential, and signs the hook";

const WORKFLOW: &str = r#"
name: confidential
inputs: {to: {type: string, default: end}, note: {type: string, default: confidential}}
triggers:
  hook:
    type: webhook
    verify: {scheme: hmac, secret: SECRET, header: x-mac}
    methods: [GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS]
steps:
  tell: {type: http, when: "inputs.to == 'wait'", url: 'URL', json: "{{ callback_url('paid') }}"}
  paid: {type: wait_for_event, after: tell}
  gate: {type: approval, after: tell, title: confidential}
  nap: {type: sleep, when: "inputs.to == 'sleep'", for: 1h}
  each: {type: set, for_each: [confidential], values: {item: '{{ item }}'}}
  stop: {type: fail, when: "inputs.to == 'fail'", message: confidential}
"#;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub body: String,
    /// What a webhook trigger checks.
    pub signature: String,
}

pub struct Resources {
    workflow: String,
    entity: String,
    did: String,
    secret: String,
    key: String,
    event: String,
    file: String,
    /// Runs, by their ids: waiting for an answer, running, paused and failed.
    runs: [String; 4],
    /// Active and paused.
    subscriptions: [String; 2],
    webhook: String,
    interrupt: String,
    pub tokens: [String; 2],
    pub endpoint: Endpoint,
}

impl Resources {
    /// Creates the resources. `label` makes their names unique within the tenant.
    pub fn of(owner: &Client, label: usize) -> Self {
        let made = |path: &str, body: Value, member: &str| {
            text(&owner.post(path, body).is(201)[member]).to_owned()
        };
        let [workflow, entity, name] =
            ["flow", "shop", "secret"].map(|kind| format!("their_{kind}_{label}"));
        let (endpoint, api) = (Endpoint::healthy(), Mock::start());
        api.script(|_| Some(Answer::status(204)));

        owner
            .put(&format!("/api/secrets/{name}"), &json!({"value": HOOK_SECRET}).to_string())
            .is(204);
        owner.put(&format!("/api/vars/{name}"), r#"{"value": 1}"#).is(204);
        owner.register(&workflow, &WORKFLOW.replace("SECRET", &name).replace("URL", &api.url));
        let runs = ["wait", "sleep", "sleep", "fail"]
            .map(|to| owner.start_run(&workflow, json!({"to": to})));
        runs[2].post(":pause", json!({"drainPolicy": "immediate"})).is(202);
        runs[3].error();
        runs[0].until("node.suspended");
        let approvals = owner.get("/api/approvals").is(200);
        let is_gate = |open: &&Value| open["runId"] == runs[0].id && open["nodeId"] == "gate";
        let gate = items(&approvals["approvals"]).iter().find(is_gate).unwrap();
        let link = text(&gate["token"]);
        let callback = api.requests()[0].json();

        let profile = json!({"profile": {"about": PRIVATE}}).to_string();
        let did = owner.put(&format!("/api/entities/{entity}"), &profile).is(201)["did"].take();
        let event = json!({"source": entity, "type": PAID, "data": {"note": PRIVATE}});
        let event = made("/api/events", event, "id");
        let url = format!("{}/{PRIVATE}", endpoint.url);
        let subscription = json!({"source": entity, "types": [PAID], "url": url});
        let subscriptions =
            [(); 2].map(|()| made("/api/subscriptions", subscription.clone(), "id"));
        owner.post(&format!("/api/subscriptions/{}/pause", subscriptions[1]), json!({})).is(200);
        let webhook = json!({
            "url": url, "events": ["run.completed"], "tags": [PRIVATE], "secret": secret(1),
            "signatureAlgorithms": ["v1", "standard-webhooks-1"],
        });
        Self {
            webhook: made("/webhooks", webhook, "webhookId"),
            key: made("/api/keys", json!({"name": PRIVATE, "role": "viewer"}), "id"),
            file: made("/api/files", json!(PRIVATE), "file"),
            tokens: [link, text(&callback).rsplit('/').next().unwrap()].map(str::to_owned),
            interrupt: text(&gate["interruptId"]).to_owned(),
            runs: runs.map(|run| run.id),
            did: text(&did).to_owned(),
            secret: name,
            workflow,
            entity,
            event,
            subscriptions,
            endpoint,
        }
    }

    /// Every name and id, without its tenant.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.workflow, &self.entity, &self.secret, &self.key, &self.event, &self.webhook]
            .into_iter()
            .chain([&self.file])
            .chain(self.runs.iter().chain(&self.subscriptions).chain(&self.tokens))
            .map(|name| name.rsplit('/').next().unwrap())
    }

    /// Requests that succeed for the owner: one with the required parameters, and one more for
    /// each optional one that can name something.
    pub fn requests(&self, operation: &Operation) -> Vec<Request> {
        let needed = |name: &str| match self.parameter(operation, name) {
            Some(value) => value,
            None => panic!("say here what `{name}` names in {}", operation.id),
        };
        let pieces = operation.template.split(['{', '}']).enumerate();
        let mut path: String = pieces
            .map(|(index, piece)| if index % 2 == 0 { piece.to_owned() } else { needed(piece) })
            .collect();
        let add = |path: &str, name: &str, value: String| {
            format!("{path}{}{name}={value}", if path.contains('?') { '&' } else { '?' })
        };
        for (name, _) in operation.query.iter().filter(|(_, is_required)| *is_required) {
            path = add(&path, name, needed(name));
        }
        let optional = operation.query.iter().filter(|(_, is_required)| !is_required);
        let narrowed = optional
            .filter_map(|(name, _)| Some(add(&path, name, self.parameter(operation, name)?)));

        let body = self.body(operation).map(|body| body.to_string()).unwrap_or_default();
        let key = hmac::Key::new(hmac::HMAC_SHA256, HOOK_SECRET.as_bytes());
        let signature = HEXLOWER.encode(hmac::sign(&key, body.as_bytes()).as_ref());
        let method = operation.method.clone();
        let request = Request { method, path: path.clone(), body, signature };
        [request.clone()]
            .into_iter()
            .chain(narrowed.map(|path| Request { path, ..request.clone() }))
            .collect()
    }

    pub fn parameter(&self, operation: &Operation, name: &str) -> Option<String> {
        let [waiting, running, paused, failed] = &self.runs;
        let value = match (name, operation.id.as_str()) {
            ("runId", "pauseRun") | ("against", _) => running,
            ("runId", "resumeRun") => paused,
            ("runId", "retryRun" | "forkRun" | "deleteRun") => failed,
            ("runId", _) => waiting,
            ("subscriptionId", id) => &self.subscriptions[usize::from(id.contains("esume"))],
            ("tenant", _) => "default",
            ("workflowId", _) => &self.workflow,
            ("trigger", _) => "hook",
            ("nodeId", "listResults") => "each",
            ("nodeId", _) => "gate",
            ("interruptId", _) => &self.interrupt,
            ("token", _) => &self.tokens[0],
            ("callbackToken", _) => &self.tokens[1],
            ("entity", _) => &self.entity,
            ("did" | "source", _) => &self.did,
            ("since" | "until", "searchEvents") => return None,
            ("since" | "until" | "last_event_id" | "event_id", _) => &self.event,
            ("webhookId", _) => &self.webhook,
            ("fileId", _) => &self.file,
            ("keyId", _) => &self.key,
            ("secretName" | "varName", _) => &self.secret,
            ("owner" | "name", _) => "admin",
            _ => return None,
        };
        Some(value.replace('/', "~2F"))
    }

    fn body(&self, operation: &Operation) -> Option<Value> {
        let (did, url) = (&self.did, &self.endpoint.url);
        Some(match operation.id.as_str() {
            "putWorkflow" => json!({"steps": {"only": {"type": "noop"}}}),
            "createRun" => json!({"workflowId": self.workflow}),
            "bulkCancelRuns" => json!({"runIds": self.runs}),
            "forkRun" => json!({"mode": "replay"}),
            "resolveInterruptByRun" | "resolveInterruptByToken" => {
                json!({"resumeValue": {"action": "accept"}})
            }
            "registerWebhook" => json!({"url": url, "events": ["run.paused"], "tags": ["none"]}),
            "rotateWebhookSecret" => json!({"secret": secret(2)}),
            "publishEvents" => json!({"source": did, "type": PAID}),
            "putEntity" => json!({"visibility": "public"}),
            "createSubscription" => json!({"source": did, "types": [PAID], "url": url}),
            "patchSubscription" => json!({"ordered": true}),
            "eepSubscribe" => {
                json!({"source_did": did, "event_types": [PAID], "delivery_method": "sse"})
            }
            "redeliver" | "eepRedeliver" => json!({"event_ids": [self.event]}),
            "createKey" => json!({"scopes": ["admin"]}),
            "putSecret" | "putVar" => json!({"value": "another"}),
            "armIdempotencyHold" => json!({"key": fresh_key(), "holdMs": 1}),
            id if operation.described["requestBody"]["required"] == true => {
                panic!("give here a body for {id}")
            }
            _ => return None,
        })
    }
}
