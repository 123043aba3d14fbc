//! Verifies that an endpoint wants webhooks, so that nobody can aim them at a third party. An error
//! says why the endpoint failed, and never quotes its response.

use std::time::Duration;

use data_encoding::{BASE64URL_NOPAD, HEXLOWER};
use http::HeaderMap;
use throughline_json::{self as json, json};
use throughline_platform::World;
use throughline_platform::budget::{CONNECTION_BYTES, Share};
use throughline_platform::egress::{Egress, Request};
use throughline_store::Tenant;
use url::Url;

use super::Subscription;
use super::sender::{EndpointResponse, get, post, send};
use super::signing::{Message, Signer};

/// Both protocols give an endpoint this long to answer a challenge.
const TIMEOUT: Duration = Duration::from_secs(10);

/// EEP's intent verification. `topic` is the source's DID.
pub async fn verify_intent(
    world: &World,
    Subscription { row, config }: &Subscription,
    url: &Url,
    custom_headers: HeaderMap,
    topic: &str,
    lease: Option<Duration>,
) -> Result<(), String> {
    let challenge = HEXLOWER.encode(&world.random.bytes::<16>());
    let mut url = url.clone();
    url.query_pairs_mut()
        .extend_pairs([("hub.mode", "subscribe"), ("hub.topic", topic)])
        .append_pair("hub.challenge", &challenge)
        .extend_pairs(lease.map(|lease| ("hub.lease_seconds", lease.as_secs().to_string())));
    let request = Request { headers: custom_headers, ..get(url) };
    let egress = world.egress_for(config.set_by_customer);
    let response = send_challenge(world, egress, &row.tenant, request).await?;
    let echoes = response.is_whole && response.body.trim_ascii() == challenge.as_bytes();
    check_echo(&response, response.status == 200, echoes, "`hub.challenge` as its body")
}

/// OpenWOP's endpoint verification, for a subscription with Standard Webhooks.
pub async fn verify_endpoint(
    world: &World,
    tenant: &Tenant,
    url: &Url,
    secret: &str,
) -> Result<(), String> {
    let challenge = BASE64URL_NOPAD.encode(&world.random.bytes::<24>());
    let body = json!({"type": "openwop.webhook.verification", "challenge": challenge}).to_string();
    let id = format!("msg_{}", HEXLOWER.encode(&world.random.bytes::<16>()));
    let message = Message { id: &id, time: world.clock.now(), body: body.as_bytes() };
    let headers = message.standard_headers(Signer::of(secret).standard(message));
    let response = send_challenge(world, &*world.egress, tenant, post(url, headers, body)).await?;
    let answer = json::parse(&response.body[..]).ok().filter(|_| response.is_whole);
    let echoes = answer.is_some_and(|answer| answer["challenge"] == challenge);
    check_echo(&response, response.status.is_success(), echoes, "JSON that repeats `challenge`")
}

async fn send_challenge(
    world: &World,
    egress: &dyn Egress,
    tenant: &Tenant,
    request: Request,
) -> Result<EndpointResponse, String> {
    let share = Share::of_origin(tenant.key, &request.url);
    let _permit = world.budget.deliveries.take(share, CONNECTION_BYTES).await;
    send(egress, request, TIMEOUT).await.map_err(|(_, cause)| cause)
}

fn check_echo(
    response: &EndpointResponse,
    is_accepted: bool,
    echoes: bool,
    wanted: &str,
) -> Result<(), String> {
    match (is_accepted, echoes) {
        (true, true) => Ok(()),
        (true, false) => Err(format!("the endpoint did not answer with {wanted}")),
        (false, _) => Err(format!("the endpoint answered the challenge with {}", response.status)),
    }
}
