//! `throughline portal`, and an entity's own subscriptions from the command line.

use super::*;

#[test]
fn an_admin_gives_an_entity_an_endpoint_and_a_link_with_no_key() {
    let (host, endpoint) = (Host::start(), Mock::start());
    let shell = Shell::of(&host);
    let create = format!("subscriptions create shop {} --type a.b", endpoint.url);
    assert_eq!(shell.json(&format!("{create} --owner entity/shop"))["owner"], "entity/shop");
    let id = shell.json(&create)["id"].take();
    shell.ok(&format!("subscriptions update {} --owner entity/shop", text(&id)));

    let url = shell.ok("portal shop --expires-in 5m");
    let opened = host.anonymous().get(url.strip_prefix(&host.url()).unwrap());
    let (cookie, attributes) = opened.header("set-cookie").unwrap().split_once(';').unwrap();
    assert_contains(attributes, "Path=/console/portal;");
    let list = host.anonymous().with("cookie", cookie).get("/console/portal/subscriptions");
    assert_contains(&list.text, text(&id));
    shell.run("portal shop --expires-in 2d").exited(2, &["24 hours"]);
}
