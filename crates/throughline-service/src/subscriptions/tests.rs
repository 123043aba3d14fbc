//! The actions that the service reports as possible are exactly those that succeed.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use throughline_json::{Value, json};
use throughline_platform::egress::{Egress, EgressError, EgressErrorKind, Request, ResponseStream};
use throughline_platform::world::{Clock, Random, Tasks};
use throughline_platform::{Vault, World};
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::subscriptions::{RedeliveryRequest, Subscription};
use throughline_protocol::eep::Publisher;
use throughline_protocol::{ApiError, Scopes, Timestamp};
use throughline_store::sqlite::SqliteStore;

use super::Action;
use super::ApiSurface::{Api, Eep};
use crate::body::Body;
use crate::keys::{KeyRequest, hash, new_secret};
use crate::{Caller, Input, Reply, Service, Settings};

/// Allows every URL and connects to none.
struct NoNetwork;

#[async_trait::async_trait]
impl Egress for NoNetwork {
    async fn open(&self, _: Request) -> Result<ResponseStream, EgressError> {
        Err(EgressError { kind: EgressErrorKind::Connect, message: "no network".to_owned() })
    }
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    LeasedSse,
    CreatedByAdmin,
    OpenWop,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Active,
    Paused,
    /// Paused, and the only key of its owner that could read events is revoked.
    OwnerLostAccess,
    Cancelled,
}

const ADMIN: &[&str] = &["admin"];
const WRITER: &[&str] = &["read:subscriptions", "write:subscriptions", "webhooks:manage"];
const READER: &[&str] = &["read:subscriptions"];

struct Fixture {
    service: Arc<Service>,
    id: String,
}

fn input<T: 'static>(body: Value) -> Input<'static, T> {
    Input::new(std::future::ready(Ok(Body::new(body.to_string().into(), false, Arc::default()))))
}

fn member<T>(reply: Reply<T>, name: &str) -> String {
    reply.cast::<Value>().decode().unwrap()[name].as_str().unwrap().to_owned()
}

fn succeeded<T: DeserializeOwned>(reply: Result<Reply<T>, impl Into<ApiError>>) -> bool {
    reply.map_err(Into::into).and_then(|reply| reply.decode()).is_ok()
}

fn sse_request() -> Value {
    json!({"source_did": "shop", "event_types": ["com.example.*"], "delivery_method": "sse"})
}

impl Fixture {
    async fn new(kind: Kind, state: State) -> Self {
        let world = World {
            store: Arc::new(SqliteStore::in_memory().unwrap()),
            egress: Arc::new(NoNetwork),
            customer_egress: Arc::new(NoNetwork),
            clock: Clock::virtual_from(Timestamp::from_millis(1_800_000_000_000)),
            random: Random::seeded(0),
            vault: Vault::new([0; 32]),
            publisher: Publisher::new(&"http://host".parse().unwrap()),
            tasks: Tasks::default(),
            budget: Arc::default(),
            telemetry: Arc::default(),
        };
        let service = Service::start(world, Settings::default());
        let mut fixture = Self { service: Arc::clone(&service), id: String::new() };
        let admin = fixture.key("admin", ADMIN).await;
        let owner = fixture.key("owner", &[WRITER, &["read:events", "runs:read"]].concat()).await;
        let url = "https://endpoint.test/";
        let id = match kind {
            Kind::LeasedSse => member(
                service.subscribe(&owner, input(sse_request())).await.unwrap(),
                "subscription_id",
            ),
            Kind::CreatedByAdmin => {
                let body = json!({"source": "shop", "types": ["com.example.*"], "url": url, "owner": "owner"});
                member(service.create_subscription(&admin, input(body)).await.unwrap(), "id")
            }
            Kind::OpenWop => {
                let body = json!({"url": url, "events": ["run.completed"]});
                member(service.register_webhook(&owner, input(body)).await.unwrap(), "webhookId")
            }
        };
        fixture.id = id.trim_start_matches("acme/").to_owned();
        match state {
            State::Active => {}
            State::Paused | State::OwnerLostAccess => {
                assert!(fixture.try_action(&admin, Action::Pause).await)
            }
            State::Cancelled => assert!(fixture.try_action(&admin, Action::Delete).await),
        }
        if state == State::OwnerLostAccess {
            service.revoke_key(&admin, &owner.key.id, input(json!({}))).await.unwrap();
        }
        fixture
    }

    async fn key(&self, name: &str, scopes: &[&str]) -> Caller {
        let world = &self.service.world;
        let (tenant, secret) =
            (world.store.ensure_tenant("acme").await.unwrap(), new_secret(&world.random));
        let scopes = Some(Scopes::parse(scopes.iter().copied()).unwrap());
        let request = KeyRequest { name: Some(name.to_owned()), scopes, ..KeyRequest::default() };
        let key = request.grant(&tenant, &secret, world.clock.now()).unwrap();
        world.commit(&tenant, key.into_write(false), None).await.unwrap();
        self.service.authenticate(hash(&secret)).await.unwrap()
    }

    async fn possible(&self, caller: &Caller) -> Vec<Action> {
        let page = PageQuery::default();
        let details = self.service.subscription_details(caller, &self.id, None, &page).await;
        details.map_or(Vec::new(), |details| details.actions)
    }

    async fn try_action(&self, caller: &Caller, action: Action) -> bool {
        let Self { service, id } = self;
        let empty = json!({});
        match action {
            Action::Pause => succeeded(
                service.pause_subscription::<Subscription>(caller, id, input(empty)).await,
            ),
            Action::Resume => succeeded(
                service.resume_subscription::<Subscription>(caller, id, input(empty)).await,
            ),
            Action::Renew => {
                let reply = service.subscribe(caller, input(sse_request())).await;
                reply.is_ok_and(|reply| member(reply, "subscription_id") == *id)
            }
            Action::Update => succeeded(service.patch_subscription(caller, id, input(empty)).await),
            Action::RotateSecret => {
                succeeded(service.rotate_subscription_secret(Api, caller, id, input(empty)).await)
            }
            Action::Redeliver => {
                let request = input::<RedeliveryRequest>(json!({"event_ids": ["unknown"]}));
                succeeded(service.redeliver(Api, caller, id, request).await)
            }
            Action::Recover => succeeded(service.recover(Api, caller, id, input(empty)).await),
            Action::Test => {
                succeeded(service.send_test_event(Api, caller, id, input(empty.clone())).await)
                    || succeeded(service.send_test_event(Eep, caller, id, input(empty)).await)
            }
            Action::Delete => {
                succeeded(service.cancel_subscription(Api, caller, id, input(empty)).await)
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_action_is_reported_as_possible_if_and_only_if_it_succeeds() {
    let mut outcomes = Vec::new();
    for kind in [Kind::LeasedSse, Kind::CreatedByAdmin, Kind::OpenWop] {
        for state in [State::Active, State::Paused, State::OwnerLostAccess, State::Cancelled] {
            for (name, scopes) in [("admin", ADMIN), ("owner", WRITER), ("owner", READER)] {
                for action in Action::ALL {
                    let fixture = Fixture::new(kind, state).await;
                    let caller = fixture.key(name, scopes).await;
                    let is_possible = fixture.possible(&caller).await.contains(&action);
                    let case = format!("{action:?} of {kind:?} when {state:?}, with {scopes:?}");
                    assert_eq!(is_possible, fixture.try_action(&caller, action).await, "{case}");
                    outcomes.push((action, is_possible));
                    fixture.service.world.tasks.stop().await;
                }
            }
        }
    }
    for action in Action::ALL {
        assert!(
            outcomes.contains(&(action, true)) && outcomes.contains(&(action, false)),
            "{action:?}"
        );
    }
}
