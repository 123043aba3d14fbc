//! Every route of the console, with each visitor who must not reach another's things.

use std::collections::{BTreeMap, BTreeSet};

use super::Operation;
use super::fixture::{FORGED, Fixture};
use super::resources::Resources;
use super::router::{CONSOLE, routes_of_router, unnamed};
use crate::console::{Browser, PORTAL};
use crate::support::*;

/// Each request, and the operation of the API whose scopes it needs. Braces name a thing of the
/// [`Resources`], and a `POST` sends its query as a form.
const PAGES: &[(&str, &str)] = &[
    ("GET /runs", "listRuns"),
    ("GET /runs?q={runId}", "listRuns"),
    ("GET /runs?workflow={workflowId}", "listRuns"),
    ("GET /runs/{runId}", "getRun"),
    ("GET /runs/{runId}?step=gate", "getRun"),
    ("POST /runs/{runId}?action=pause", "pauseRun"),
    ("POST /runs/{runId}?action=resume", "resumeRun"),
    ("POST /runs/{runId}?action=cancel", "cancelRun"),
    ("POST /runs/{runId}?action=retry", "retryRun"),
    ("POST /runs/{runId}?action=replay", "forkRun"),
    ("GET /workflows", "listWorkflows"),
    ("GET /workflows/{workflowId}", "getWorkflowRevision"),
    ("POST /workflows/{workflowId}", "createRun"),
    ("GET /approvals", "listApprovals"),
    ("GET /approvals/{interruptId}", "listApprovals"),
    ("POST /approvals/{interruptId}?action=accept", "resolveInterruptByRun"),
    ("GET /link/{token}", "inspectInterruptByToken"),
    ("POST /link/{token}?action=accept", "resolveInterruptByToken"),
    ("GET /events", "eepListEvents"),
    ("GET /events?source={source}", "eepListEvents"),
    ("GET /events/{event_id}", "eepListEvents"),
    ("POST /events/{event_id}?redeliver={subscriptionId}", "redeliver"),
    ("GET /files/{fileId}", "downloadFile"),
    ("GET /subscriptions", "listSubscriptions"),
    ("GET /subscriptions/new", "createSubscription"),
    ("POST /subscriptions/new?source={entity}&types=a.b&url={url}", "createSubscription"),
    ("GET /subscriptions/portal", "createPortalLink"),
    ("POST /subscriptions/portal?entity=anyone", "createPortalLink"),
    ("GET /subscriptions/{subscriptionId}/edit", "patchSubscription"),
    ("POST /subscriptions/{subscriptionId}/edit?action=save&types=a.b", "patchSubscription"),
    ("POST /subscriptions/{subscriptionId}/edit?action=rotate", "rotateSubscriptionSecret"),
    ("POST /subscriptions/{subscriptionId}/edit?action=delete", "cancelSubscription"),
    ("GET /subscriptions/{subscriptionId}", "getSubscription"),
    // It takes either of two routes, and the scopes of a pause include those of both.
    ("POST /subscriptions/{subscriptionId}?action=test", "pauseSubscription"),
    ("POST /subscriptions/{subscriptionId}?action=redeliver&event={event_id}", "redeliver"),
    (RECOVER_ALL, "recover"),
    ("POST /subscriptions/{subscriptionId}?action=recover", "recover"),
    ("POST /subscriptions/{subscriptionId}?action=pause", "pauseSubscription"),
    ("POST /subscriptions/{subscriptionId}?action=resume", "resumeSubscription"),
];

/// It names nothing, so whoever may send it acts on their own subscriptions and is led on.
const RECOVER_ALL: &str = "POST /subscriptions?action=recover";

/// The pages that show nothing of any tenant, whoever asks.
const PUBLIC: [&str; 6] =
    ["GET ", "GET /", "GET /login", "POST /login", "POST /logout", "GET /assets/{}"];

/// These operations show their secret in the reply to the form. Any other leads on to a page.
const SHOW_A_SECRET: [&str; 3] =
    ["createSubscription", "rotateSubscriptionSecret", "createPortalLink"];

fn is_in_portal(page: &str) -> bool {
    let path = page.split([' ', '?']).nth(1).unwrap();
    let section = path.split('/').nth(1).unwrap_or_default();
    ["", "logout", "assets", "events", "subscriptions"].contains(&section)
        && path != "/subscriptions/portal"
}

/// Takes every method, only to say that there is no such page.
const CATCH_ALL: &str = "/{}";

/// Stands for a `303` that leads to the login.
const TO_LOGIN: u16 = 0;

impl Fixture {
    fn pages(&self) -> impl Iterator<Item = (&'static str, &Operation)> {
        let named = |id| self.operations.iter().find(|operation| operation.id == id).unwrap();
        PAGES.iter().map(move |(page, id)| (*page, named(*id)))
    }

    /// Requests each page as each caller, and checks that nothing leaked or changed. `allowed`
    /// gives the statuses, and is told whether the request names one of the owner's resources.
    fn walk_console<'a>(
        &self,
        callers: impl Fn(&Operation) -> Vec<&'a Browser>,
        allowed: impl Fn(&Operation, bool) -> &'static [u16],
    ) {
        let before = self.owners_view();
        for (page, operation) in self.pages() {
            let token = &self.resources.tokens[0];
            let asked = filled(page, operation, &self.resources)
                .replace(token, &format!("{token}{FORGED}"));
            let allowed = match asked.contains(FORGED) {
                true => &[403],
                false => allowed(operation, page.contains('{')),
            };
            let allowed = if page == RECOVER_ALL && allowed == [200] { &[303] } else { allowed };
            for browser in callers(operation) {
                let (status, answer) = visit(browser, &asked);
                assert!(allowed.contains(&status), "{asked}: {status}, not {allowed:?}: {answer}");
                self.assert_no_leak(&asked, &answer);
            }
        }
        let (_, first) = self.pages().next().unwrap();
        for browser in callers(first) {
            for page in PUBLIC.iter().chain(&["GET /nothing"]) {
                self.assert_no_leak(page, &visit(browser, &page.replace("{}", "console.js")).1);
            }
        }
        assert_eq!(self.owners_view(), before);
    }
}

/// Fills in a page's parameters. The console leaves the tenant out of an id.
fn filled(page: &str, operation: &Operation, resources: &Resources) -> String {
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 => piece.to_owned(),
        _ if piece == "url" => resources.endpoint.url.clone(),
        _ => resources.parameter(operation, piece).unwrap().replace("default~2F", ""),
    };
    page.split(['{', '}']).enumerate().map(piece).collect()
}

/// The status, and the page with the address that it leads to.
fn visit(browser: &Browser, request: &str) -> (u16, String) {
    let reply = match request.split_once(' ').unwrap() {
        ("GET", path) => browser.get(path),
        (_, path) => {
            let (path, form) = path.split_once('?').unwrap_or((path, ""));
            browser
                .submit(path, &Vec::from_iter(form.split('&').filter_map(|it| it.split_once('='))))
        }
    };
    let location = reply.header("location").unwrap_or_default();
    let status = if location.starts_with("/console/login") { TO_LOGIN } else { reply.status };
    (status, format!("{location} {}", reply.text))
}

#[test]
fn the_walk_has_every_route_of_the_console_and_no_other() {
    let mut served = BTreeSet::new();
    for (path, methods) in routes_of_router(true) {
        if let Some(path) = path.strip_prefix(CONSOLE).filter(|path| *path != CATCH_ALL) {
            served.extend(methods.iter().map(|method| format!("{method} {path}")));
        }
    }
    let route = |page: &str| unnamed(page.split('?').next().unwrap());
    let mut walked: BTreeSet<_> =
        PAGES.iter().map(|(page, _)| *page).chain(PUBLIC).map(route).collect();
    let in_portal = walked.iter().filter(|page| is_in_portal(page)).map(String::as_str);
    let in_portal = in_portal.chain(["GET /open/{}"]).map(|page| page.replacen(' ', " /portal", 1));
    walked.extend(Vec::from_iter(in_portal));
    assert_eq!(served, walked, "list each of the console's routes in `PAGES`");
}

/// Without this, the refusals in the other tests might be of requests that could never succeed.
#[test]
fn each_request_succeeds_with_the_scopes_of_its_operation() {
    let fixture = Fixture::new();
    for (index, (page, operation)) in fixture.pages().enumerate() {
        let changed = page.starts_with("POST").then(|| Resources::of(&fixture.host, index + 1));
        let browser = match operation.grants.iter().find(|scopes| !scopes.is_empty()) {
            Some(scopes) => {
                // The form that starts a run is read by its workflow's inputs.
                let also = (operation.id == "createRun").then_some("manifest:read");
                let scopes = Vec::from_iter(scopes.iter().map(String::as_str).chain(also));
                Browser::of(&fixture.key_with_owners_name(json!({"scopes": scopes})).0)
            }
            None => Browser::anonymous(&fixture.host),
        };
        let asked = filled(page, operation, changed.as_ref().unwrap_or(&fixture.resources));
        let (status, answer) = visit(&browser, &asked);
        let leads_on = changed.is_some() && !SHOW_A_SECRET.contains(&operation.id.as_str())
            || page.ends_with("?q={runId}");
        assert_eq!(status, if leads_on { 303 } else { 200 }, "{asked}: {answer}");
    }
}

#[test]
fn no_session_and_that_of_a_revoked_key_reach_only_the_login() {
    let fixture = Fixture::new();
    let (key, id) = fixture.key_with_owners_name(json!({"role": "admin"}));
    let visitors = [Browser::anonymous(&fixture.host), Browser::of(&key)];
    visitors[1].page("/runs");
    fixture.host.delete(&format!("/api/keys/{id}")).is(204);
    fixture.walk_console(|_| visitors.iter().collect(), |_, _| &[TO_LOGIN]);
}

#[test]
fn no_other_scope_stands_in_for_a_missing_one() {
    let fixture = Fixture::new();
    let keys = fixture.keys_with_missing_scopes();
    let browsers =
        BTreeMap::from_iter(keys.iter().map(|(lacking, key)| (lacking, Browser::of(key))));
    fixture.walk_console(
        |operation| operation.missing_scope_sets().iter().map(|way| &browsers[way]).collect(),
        |_, _| &[403],
    );
}

#[test]
fn another_tenants_admin_reaches_only_its_own_tenant() {
    let fixture = Fixture::new();
    let other = Browser::of(&fixture.host.key(&["--tenant", "other", "--name", "admin"]));
    fixture.walk_console(
        |_| vec![&other],
        |operation, names_any| {
            // A list and a new subscription take the name for one in the caller's own tenant.
            let is_own = ["listRuns", "createSubscription"].contains(&operation.id.as_str());
            if names_any && !is_own { &[404] } else { &[200] }
        },
    );
}

#[test]
fn a_confined_key_reaches_only_its_own_entity() {
    let fixture = Fixture::new();
    let confined = Browser::of(&fixture.confined());
    fixture.walk_console(
        |_| vec![&confined],
        |operation, names_any| match (operation.is_open_to_confined_keys(), names_any) {
            (false, _) => &[403],
            (true, true) => &[403, 404],
            (true, false) => &[200],
        },
    );
}

#[test]
fn a_portal_reaches_only_its_own_entity_and_no_other_session_reaches_a_portal() {
    let fixture = Fixture::new();
    let visitor = Browser::in_portal(&fixture.host, "elsewhere");
    let admin = Browser::of(&fixture.host).under(PORTAL);
    let before = fixture.owners_view();
    for (page, operation) in fixture.pages() {
        let asked = filled(page, operation, &fixture.resources);
        let (status, answer) = visit(&visitor, &asked);
        let is_open = is_in_portal(page) && !page.contains('{');
        let success = if page == RECOVER_ALL { 303 } else { 200 };
        assert!(
            if is_open { status == success } else { [400, 403, 404].contains(&status) },
            "{asked}: {status}"
        );
        fixture.assert_no_leak(&asked, &answer);
        assert!([403, 404].contains(&visit(&admin, &asked).0), "{asked}");
    }
    assert_eq!(fixture.owners_view(), before);
}
