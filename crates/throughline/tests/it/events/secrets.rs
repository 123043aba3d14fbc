//! Signing secrets: their rotation, and how they are kept.

use data_encoding::{BASE64, HEXLOWER};

use super::helpers::signatures::{decoded, passes_eep, passes_standard, secret};
use super::helpers::*;

#[test]
fn both_secrets_sign_until_the_overlap_ends() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    let passing = |secrets: [&str; 2]| {
        let delivery = endpoint.receive_event(&publish(&host));
        secrets.map(|secret| {
            assert_eq!(passes_eep(&delivery, secret), passes_standard(&delivery, secret));
            passes_eep(&delivery, secret)
        })
    };
    let rotated = subscription.act("/rotate-secret").is(200);
    let (first, second, third) =
        (subscription.secret(), text(&rotated["delivery_secret"]), secret(3));
    assert_ne!(first, second);
    host.restart();
    assert_eq!(passing([first, second]), [true, true]);

    let rotate = |body| subscription.post("/rotate-secret", body);
    rotate(json!({"secret": "plain"})).saying("whsec_").is(400);
    rotate(json!({"overlap_seconds": 700_000})).saying("overlap_seconds").is(400);
    assert!(!rotate(json!({"secret": third, "overlap_seconds": 1})).text.contains(&third));
    assert_eq!(passing([first, &third]), [false, true]);
    eventually("the overlap's end", || (passing([second, &third]) == [false, true]).then_some(()));
}

#[test]
fn no_secret_is_stored_or_printed_in_clear() {
    let (host, endpoint) = (publisher(), Endpoint::answering(500));
    let keyed = || host.keyed(&fresh_key());
    let repeated = keyed();
    let eep = Subscription::new(&repeated, &endpoint);
    assert_eq!(Subscription::new(&repeated, &endpoint).secret(), eep.secret());
    let rotated = eep.by(&keyed()).act("/rotate-secret").is(200);
    let operators = Subscription::by_operator(&keyed(), &endpoint.url, json!({}));
    Subscription::by_operator(&keyed(), &endpoint.url, json!({"secret": secret(b'Q')}));
    let registration = json!({"url": endpoint.url, "events": ["run.failed"]});
    let webhook = keyed().post("/webhooks", registration).is(201);
    publish_many(&host, 5);
    eep.until_status("paused");

    let served = ["/eep/events", "/api/subscriptions"].map(|path| host.get(path).text).concat();
    let stored = host.database.contents();
    let printed = host.stop();
    assert!(host.database.holds(&endpoint.url), "the search finds what is there");
    let everything = [&stored, served.as_bytes(), printed.stderr.as_bytes()].concat();
    for secret in [
        eep.secret(),
        text(&rotated["delivery_secret"]),
        operators.secret(),
        &secret(b'Q'),
        text(&webhook["secret"]),
    ] {
        let key = decoded(secret);
        let spellings =
            [BASE64.encode(&key), HEXLOWER.encode(&key), BASE64.encode(secret.as_bytes())];
        for form in spellings.iter().map(String::as_bytes).chain([&*key]) {
            assert!(!everything.windows(form.len()).any(|window| window == form));
        }
    }
}

#[test]
fn another_master_key_is_refused_at_the_start() {
    let (host, endpoint, workspace) = (publisher(), Endpoint::healthy(), Workspace::new());
    let subscription = Subscription::new(&host, &endpoint);
    host.kill();
    let mut command = workspace.command(&["serve", "--listen", "127.0.0.1:0"]);
    host.database.configure(&mut command).env("THROUGHLINE_MASTER_KEY", BASE64.encode(&[9; 32]));
    Process::spawn(&mut command).finish().failed_in_one_line(&["master key"]);

    host.restart();
    assert!(passes_eep(&endpoint.receive_event(&publish(&host)), subscription.secret()));
}
