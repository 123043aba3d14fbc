//! The document and the router have the same routes.

use std::collections::{BTreeMap, BTreeSet};

use throughline_server::{App, Settings};

use super::operations;
use crate::support::*;

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/// Routes that are there only to give their `404` in EEP's form.
const CATCH_ALLS: [&str; 3] = ["/eep/{}", "/u/{}", "/u/{}/{}/{}"];

/// The document leaves out the console's pages, and says so. `console` walks them.
pub const CONSOLE: &str = "/console";

/// The router's paths, each with its methods. axum tells them only through `Debug`.
pub fn routes_of_router(test_mode: bool) -> BTreeMap<String, Vec<&'static str>> {
    let dump = wait("a router", async {
        let mut settings = Settings::default();
        settings.service.test_mode = test_mode;
        let app = App::start(world_in_memory(), settings);
        format!("{:?}", throughline_server::router(&app).merge(throughline_console::router(&app)))
    });
    let (dump, _) = dump.split_once("fallback_router").unwrap();
    let (endpoints, paths) = dump.split_once("paths:").unwrap();
    let endpoints = by_route_id(endpoints);
    let route = |(id, path): (&str, &str)| {
        let takes =
            |method: &&str| !endpoints[id].contains(&format!(" {}: None", method.to_lowercase()));
        let mut methods = Vec::from_iter(METHODS.into_iter().filter(takes));
        // A route for any method names none.
        if methods.is_empty() {
            methods = METHODS.into();
        }
        (unnamed(path.split('"').nth(1).unwrap()), methods)
    };
    by_route_id(paths).into_iter().map(route).collect()
}

fn by_route_id(dump: &str) -> BTreeMap<&str, &str> {
    dump.split("RouteId(").skip(1).map(|entry| entry.split_once(')').unwrap()).collect()
}

/// The path with `{}` for each parameter.
pub fn unnamed(path: &str) -> String {
    Vec::from_iter(path.split(['{', '}']).step_by(2)).join("{}")
}

/// One route of the router takes every `/runs/{run}:action`. Its refusal lists those that it knows.
fn served(host: &Client, test_mode: bool) -> BTreeSet<String> {
    let mut served = BTreeSet::new();
    for (path, methods) in routes_of_router(test_mode) {
        for method in methods {
            served.insert(format!("{method} {path}"));
        }
    }
    for method in ["GET", "POST"] {
        let refusal = host.send(method, "/runs/default~2Fany:unknown", "");
        let actions = refusal.refused(404, "not_found").details()["supported"].take();
        served.extend(
            items(&actions).iter().map(|name| format!("{method} /runs/{{}}:{}", text(name))),
        );
    }
    assert!(served.remove("POST /runs/{}"), "it serves nothing but the actions");
    for path in CATCH_ALLS {
        for method in METHODS {
            assert!(served.remove(&format!("{method} {path}")), "{method} {path}");
        }
        host.get(&path.replace("{}", "any")).refused(404, "not_found").saying("no route");
    }
    served.retain(|route| !route.contains(&format!(" {CONSOLE}")));
    served
}

#[test]
fn the_document_has_every_route_of_the_router_and_no_other() {
    for (host, test_mode) in [(Host::start(), false), (Host::in_test_mode(), true)] {
        let served = served(&host, test_mode);
        let documented: BTreeSet<_> = operations(&host)
            .iter()
            .map(|operation| format!("{} {}", operation.method, unnamed(&operation.template)))
            .collect();
        let [undocumented, unserved] = [(&served, &documented), (&documented, &served)]
            .map(|(one, other)| Vec::from_iter(one.difference(other)));
        assert!(
            undocumented.is_empty() && unserved.is_empty(),
            "mounted without a declaration: {undocumented:?}; declared but not mounted: {unserved:?}"
        );
    }
}
