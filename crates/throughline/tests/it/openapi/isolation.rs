//! Every route in the document, with each key that must not reach another's things.
//!
//! The callers' keys have the owner's name, so nothing but what is under test sets them apart.

use super::Operation;
use super::fixture::{FORGED, Fixture, send};
use super::resources::{Request, Resources};
use crate::events::helpers::PAID;
use crate::support::*;

/// The routes that need no key. They are listed here, so that a wrong document exempts none.
const PUBLIC: [&str; 10] = [
    "/.well-known/did.json",
    "/.well-known/eep.json",
    "/.well-known/openwop",
    "/did.json",
    "/eep/schemas/delivery-log.json",
    "/health",
    "/healthz",
    "/openapi.json",
    "/readyz",
    "/u",
];

impl Fixture {
    /// Sends each request of each operation as each caller, and checks that nothing leaked or
    /// changed. `allowed` gives the statuses, and learns whether the request names anything owned.
    fn walk<'a>(
        &self,
        callers: impl Fn(&Operation) -> Vec<&'a Client>,
        allowed: impl Fn(&Operation, bool) -> &'static [u16],
    ) {
        let before = self.owners_view();
        // A `PUT` gives another tenant a thing of the same name, which later requests would find.
        let (puts, others): (Vec<_>, Vec<_>) =
            self.operations.iter().partition(|operation| operation.method == "PUT");
        for operation in others.into_iter().chain(puts) {
            for request in self.resources.requests(operation) {
                let request = self.without_credentials(request);
                let asked = format!("{} {}", request.path, request.body);
                let names_any = self.resources.names().any(|name| asked.contains(name));
                let allowed = match operation.grants.is_empty() || asked.contains(FORGED) {
                    true if PUBLIC.contains(&operation.template.as_str()) => &[200],
                    true => &[401],
                    false => allowed(operation, names_any),
                };
                for client in callers(operation) {
                    let (status, answer) = send(client, operation, &request);
                    let context = format!("{} {asked}: {status} {answer}", request.method);
                    assert!(allowed.contains(&status), "expected {allowed:?} from {context}");
                    self.assert_no_leak(&asked, &answer);
                }
            }
        }
        for (after, before) in self.owners_view().iter().zip(&before) {
            assert_eq!(after, before);
        }
    }

    /// A link's token and a hook's signature are credentials of their own, which no key replaces.
    fn without_credentials(&self, mut request: Request) -> Request {
        for token in &self.resources.tokens {
            request.path = request.path.replace(token, &format!("{token}{FORGED}"));
        }
        Request { signature: "0".repeat(64), ..request }
    }
}

/// `426` is how the socket's route says that the key would do.
const ALLOWED: &[u16] = &[200, 201, 202, 204, 426];

/// `410` is for a cursor, and `400` for a source that a body names.
const DENIED: &[u16] = &[400, 403, 404, 410];

/// Without this, the refusals in the other tests might be of requests that could never succeed.
#[test]
fn each_request_succeeds_with_no_more_than_the_scopes_in_the_document() {
    let fixture = Fixture::new();
    for (index, operation) in fixture.operations.iter().enumerate() {
        let changed = (operation.method != "GET").then(|| Resources::of(&fixture.host, index + 1));
        let client = match operation.grants.iter().find(|scopes| !scopes.is_empty()) {
            Some(scopes) => fixture.key_with_owners_name(json!({"scopes": scopes})).0,
            None => fixture.host.anonymous(),
        };
        for request in changed.as_ref().unwrap_or(&fixture.resources).requests(operation) {
            let (status, answer) = send(&client, operation, &request);
            assert!(ALLOWED.contains(&status), "{request:?}: {status} {answer}");
        }
    }
}

#[test]
fn a_request_without_a_key_reaches_nothing() {
    let fixture = Fixture::new();
    let nobody = fixture.host.anonymous();
    fixture.walk(
        |_| vec![&nobody],
        |operation, _| if operation.needs_key() { &[401] } else { &[404] },
    );
}

#[test]
fn a_revoked_key_reaches_nothing() {
    let fixture = Fixture::new();
    let (revoked, id) = fixture.key_with_owners_name(json!({"role": "admin"}));
    revoked.get("/runs").is(200);
    fixture.host.delete(&format!("/api/keys/{id}")).is(204);
    fixture.walk(|_| vec![&revoked], |_, _| &[401]);
}

#[test]
fn no_other_scope_stands_in_for_a_missing_one() {
    let fixture = Fixture::new();
    let keys = fixture.keys_with_missing_scopes();
    fixture.walk(
        |operation| operation.missing_scope_sets().iter().map(|lacking| &keys[lacking]).collect(),
        |operation, _| if operation.needs_key() { &[403] } else { &[404] },
    );
}

#[test]
fn another_tenants_admin_reaches_only_its_own_tenant() {
    let fixture = Fixture::new();
    let other = fixture.host.key(&["--tenant", "other", "--name", "admin"]);
    fixture.walk(
        |_| vec![&other],
        |operation, names_any| match operation.id.as_str() {
            "getMetrics" => &[403],
            // They answer for each id, or with what the caller has under that name.
            "bulkCancelRuns" | "listRuns" => &[200],
            // The link is to the entity of that name in the caller's own tenant.
            "createPortalLink" => &[201],
            _ if names_any && operation.method != "PUT" => DENIED,
            _ => ALLOWED,
        },
    );
}

#[test]
fn an_id_with_its_tenant_changed_finds_nothing() {
    let fixture = Fixture::new();
    let other = fixture.host.key(&["--tenant", "other", "--name", "admin"]);
    for operation in &fixture.operations {
        let mut request = fixture.resources.requests(operation).swap_remove(0);
        if request.path.contains("default~2F") {
            request.path = request.path.replace("default~2F", "other~2F");
            assert_eq!(send(&other, operation, &request).0, 404, "{request:?}");
        }
    }
}

#[test]
fn a_confined_key_reaches_only_its_own_entity() {
    let fixture = Fixture::new();
    let confined = fixture.confined();
    fixture.walk(
        |_| vec![&confined],
        |operation, names_any| match (operation.is_open_to_confined_keys(), names_any) {
            (false, _) if names_any => &[403, 404],
            (false, _) => &[403],
            (true, true) => DENIED,
            (true, false) => ALLOWED,
        },
    );
}

/// The walks leave streams unread. `pulse` has the same test for the socket.
#[test]
fn a_stream_of_everything_carries_only_what_its_key_reaches() {
    let fixture = Fixture::new();
    let other = fixture.host.tenant("other");
    let confined = fixture.confined();
    for (label, reader, publisher) in [(1, &other, &other), (2, &confined, &*fixture.host)] {
        let publish =
            || publisher.post("/api/events", json!({"source": "elsewhere", "type": PAID})).is(201);
        publish();
        let mut stream = reader.stream("/eep/stream");
        Resources::of(&fixture.host, label);
        let own = publish();
        assert_eq!(stream.next().unwrap().data["id"], own["id"]);
    }
}
