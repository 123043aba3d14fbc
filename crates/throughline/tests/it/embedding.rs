//! The library, mounted under a prefix in an application of the test's own.

use axum::Router;
use axum::routing::get;
use throughline::{Builder, Event, Throughline};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::support::*;

struct Application {
    host: Throughline,
    url: String,
    server: JoinHandle<std::io::Result<()>>,
}

impl Application {
    fn start(configure: impl FnOnce(Builder) -> Builder) -> Self {
        wait("the application", async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}/hooks", listener.local_addr().unwrap());
            let host =
                configure(Throughline::builder(&url).database(":memory:")).start().await.unwrap();
            let app = Router::new().route("/", get(async || "mine")).nest("/hooks", host.router());
            Self { host, url, server: tokio::spawn(async { axum::serve(listener, app).await }) }
        })
    }

    fn client(&self, name: &str, sources: &[&str]) -> Client {
        Client::new(&self.url, &wait("a key", self.host.create_key(name, sources)).unwrap())
    }

    fn publish(&self, event: Event) -> Result<String, throughline::Error> {
        wait("a commit", self.host.publish(event))
    }

    fn stop(self) {
        self.server.abort();
        let _ = wait("the server", self.server);
        wait("the host", self.host.shutdown());
    }
}

fn paid(source: &str) -> Event {
    Event::new(source, "com.example.invoice.paid")
}

#[test]
fn an_event_published_in_process_reaches_history_and_a_webhook() {
    let app = Application::start(|builder| builder.allow_egress("127.0.0.1"));
    let (admin, customer) = (app.client("ops", &[]), app.client("acme", &["acme"]));
    let endpoint = Mock::start();
    let terms =
        json!({"source": "acme", "types": ["com.example.*"], "url": endpoint.url, "owner": "acme"});
    admin.post("/api/subscriptions", terms).is(201);

    app.publish(paid("globex")).unwrap();
    let id =
        app.publish(paid("acme").subject("7").data(serde_json::json!({"total": 120}))).unwrap();

    let history = customer.get("/eep/events").is(200);
    let [event] = items(&history["events"]) else { panic!("{history}") };
    assert_eq!(
        json!([event["id"], event["subject"], event["data"]]),
        json!([id, "7", {"total": 120}])
    );
    assert!(text(&event["source"]).ends_with(":hooks:u:default:acme"), "{event}");
    assert_eq!(endpoint.next().answer(Answer::status(200)).json()["id"], id);
}

#[test]
fn a_portal_link_opens_under_the_prefix_and_customers_have_their_own_ranges() {
    let app = Application::start(|builder| builder.allow_customer_egress("127.0.0.1"));
    let (admin, customer) = (app.client("ops", &[]), app.client("acme", &["acme"]));
    let endpoint = Mock::start();
    let terms = json!({"source": "acme", "types": ["*"], "url": endpoint.url});
    admin.post("/api/subscriptions", terms.clone()).refused(400, "webhook_url_rejected");
    let made = customer.post("/api/subscriptions", terms).is(201);

    let link = app.host.portal_link("acme", std::time::Duration::from_secs(600)).unwrap();
    let opened = admin.anonymous().get(link.strip_prefix(&app.url).unwrap());
    assert_eq!(opened.header("location"), Some("/hooks/console/portal/subscriptions"));
    let (cookie, attributes) = opened.header("set-cookie").unwrap().split_once(';').unwrap();
    assert_contains(attributes, "Path=/hooks/console/portal;");
    let list = admin.anonymous().with("cookie", cookie).get("/console/portal/subscriptions");
    assert_contains(&list.text, text(&made["id"]));
}

#[test]
fn a_key_has_a_role_or_sources_unless_it_is_the_first() {
    let app = Application::start(|builder| builder);
    app.client("ops", &[]).get("/api/keys").is(200);
    let refusal = wait("a refusal", app.host.create_key("customer", &[])).unwrap_err();
    assert_contains(&refusal.to_string(), "needs a role");
    let key = wait("a key", app.host.create_key_with_role("ann", throughline::Role::Viewer));
    let viewer = Client::new(&app.url, &key.unwrap());
    viewer.get("/api/approvals").is(200);
    viewer.get("/api/keys").refused(403, "forbidden");
}

#[test]
fn workflows_run_under_the_prefix_and_link_back_into_it() {
    let app = Application::start(|builder| builder);
    let admin = app.client("ops", &[]);
    admin.put("/api/workflows/hello", crate::sources::NOOP).is(201);
    let created = admin.post("/runs", json!({"workflowId": "hello"})).is(201);
    let path = text(&created["statusUrl"]).strip_prefix("/hooks").unwrap();
    assert_eq!(admin.get(path).is(200)["status"], "completed");
}

#[test]
fn a_script_runs_in_the_process_and_a_late_one_is_stopped() {
    let app = Application::start(|builder| builder);
    let client = app.client("ops", &[]);
    let run = |keys| client.launch(&format!("steps: {{js: {{type: script, {keys}}}}}"), json!({}));
    assert_eq!(run("code: 'for (;;);', timeout: 50ms").error()["details"]["reason"], "timeout");
    assert_eq!(run("code: 'return {a: 6 * 7}'").outputs(), json!({"a": 42}));
}

#[test]
fn the_console_works_under_the_prefix() {
    let app = Application::start(|builder| builder);
    let admin = app.client("ops", &[]);
    admin.register("hello", crate::sources::NOOP);
    let browser = crate::console::Browser::of(&admin);
    let run = browser.act("/workflows/hello", &[]);
    assert_contains(&browser.page(&run), &format!("/hooks/console{run}?step=only"));
}

#[test]
fn a_bad_event_is_refused_with_its_cause_and_takes_its_batch_with_it() {
    let app = Application::start(|builder| builder);
    let error = wait(
        "a refusal",
        app.host.publish_all([paid("acme"), paid("acme").data(serde_json::json!([1]))]),
    )
    .unwrap_err();
    assert_eq!(
        (error.to_string().as_str(), error.is_transient()),
        ("`data` must be an object, not an array", false)
    );
    assert_contains(
        &app.publish(Event::new("acme", "is paid")).unwrap_err().to_string(),
        "not an event type",
    );
    assert_eq!(app.client("ops", &[]).get("/eep/events").is(200)["events"], json!([]));
}

#[test]
fn a_durable_database_keeps_events_and_their_keys_across_a_restart() {
    let database = Database::new();
    let start = || {
        Application::start(|builder| {
            builder.database(database.name()).master_key(database.master_key())
        })
    };
    let (first, event) = (start(), paid("acme").idempotency_key("invoice 7"));
    let id = first.publish(event.clone()).unwrap();
    first.stop();

    let second = start();
    assert_eq!(second.publish(event).unwrap(), id);
    assert_eq!(items(&second.client("ops", &[]).get("/eep/events").is(200)["events"]).len(), 1);
}

#[test]
fn a_bad_setting_is_one_line() {
    let refusal = |builder: Builder| wait("a refusal", builder.start()).unwrap_err().to_string();
    assert_eq!(
        refusal(Throughline::builder("shop")),
        "the public URL: expected a URL such as https://example.com"
    );
    assert_contains(
        &refusal(Throughline::builder("http://shop").allow_egress("lan")),
        "`lan`: expected an address",
    );
    let proxied = || Throughline::builder("http://shop").proxy("http://127.0.0.1:3128");
    assert_contains(&refusal(proxied().proxy("proxy:3128")), "the proxy must be a URL");
    assert_contains(&refusal(proxied().no_proxy("lan:80")), "`lan:80` cannot bypass the proxy");
    assert_contains(&refusal(proxied().proxy_resolves("::1")), "the proxy cannot resolve `::1`");
    assert_contains(
        &refusal(Throughline::builder("http://shop").database(":memory:").master_key("short")),
        "base64 of 32 bytes",
    );
}

/// Cargo turns a feature on for a whole build, so this test sees what an embedding program would.
#[test]
fn serde_json_behaves_as_it_does_without_the_crate() {
    let read: serde_json::Value = serde_json::from_str(r#"{"b":1.50,"a":1}"#).unwrap();
    assert_eq!(read.to_string(), r#"{"a":1,"b":1.5}"#);
    let reserved = r#"{"$serde_json::private::RawValue":"1"}"#;
    assert!(serde_json::from_str::<serde_json::Value>(reserved).unwrap().is_object());
}
