//! Calls that need secrets, and where a secret may go. A decision only names them. The host fetches
//! them, and has the call rendered apart from the decision.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use throughline_expr::{Budget, UrlTemplate};
use throughline_json::Value;
use throughline_protocol::{ErrorCode, Failure};
use url::Url;

use crate::mask::{LONG_BYTES, Mask, Origin, credentials};
use crate::plan::Node;
use crate::run::{Attempt, Effect, HostPattern, Run, RunScope};
use crate::steps::api::StepContext;
use crate::steps::http::TokenRequest;
use crate::steps::{CallStep, Request, Step};

/// A secret as a run has read it. This is a stored format, within a sealed record.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Secret {
    pub name: String,
    pub value: String,
    /// Where the secret may be sent. With none, that is any host that the workflow, a var or a
    /// secret fixes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<HostPattern>,
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Secret").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Where a call goes.
struct Destination {
    url: Url,
    is_fixed: bool,
}

impl Secret {
    fn may_go_to(&self, to: &Destination) -> bool {
        match self.hosts.as_slice() {
            [] => to.is_fixed,
            hosts => hosts.iter().any(|host| host.allows(&to.url)),
        }
    }

    /// Whether finding this value in a request shows that the secret is being sent. A short secret
    /// can match by chance, and an address is in every link of its service.
    fn is_recognizable(&self) -> bool {
        let value = self.value.trim();
        value.len() >= LONG_BYTES && !value.starts_with("http://") && !value.starts_with("https://")
    }

    fn refusal(&self, to: &Destination, how: &str) -> Failure {
        let (name, scheme, host) =
            (&self.name, to.url.scheme(), to.url.host_str().unwrap_or_default());
        let port = to.url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let why = match self.hosts.as_slice() {
            [] => {
                "which the run's data chose; take the address from a var, or give the secret `hosts`"
            }
            _ => "which is not among the secret's `hosts`",
        };
        let message = format!("{how} the secret `{name}` to {scheme}://{host}{port}, {why}");
        Failure::permanent(ErrorCode::EgressDenied, "secret-host", message)
    }
}

impl Secret {
    /// Refuses a redirect that would take one of `secrets` where it may not go, in its `url` or in the
    /// `body` that follows it.
    pub fn check_redirect(secrets: &[Self], url: &Url, body: &[u8]) -> Result<(), Failure> {
        let to = Destination { url: url.clone(), is_fixed: false };
        check_echoes(secrets, &[url.as_str().as_bytes(), body], &to, &[])
    }
}

impl Run {
    /// The secrets that a redirect of this call must be [checked](Secret::check_redirect) for.
    pub fn secrets_at_risk(&self, effect: &Effect) -> Vec<Secret> {
        match effect {
            Effect::Execute(Request::Http(request)) if request.max_redirects > 0 => {
                self.state.secrets.clone()
            }
            _ => Vec::new(),
        }
    }

    /// What an [`Effect::NeedsSecrets`] stands for, given those of its secrets that exist. They must have
    /// been [masked](Run::mask_secrets), since the call's answer or its failure can hold them.
    pub fn render_with_secrets(
        &self,
        attempt: Attempt,
        secrets: &[Secret],
    ) -> Result<Effect, Failure> {
        let Node { step, secrets: names, .. } = &self.plan.nodes[attempt.task.node];
        let render = |secrets: &[&Secret]| {
            let values = secrets.iter().map(|secret| (secret.name.as_str(), secret.value.as_str()));
            let values = Value::from_iter(values);
            let scope = RunScope::of_task(self, attempt.task).with_secrets(&values);
            let mut context = StepContext { run: &scope, budget: &mut Budget::for_step() };
            let effect = self.effect(attempt.task, &mut context)?;
            let to = Destinations::of(step, &effect, &scope);
            Ok::<_, Failure>((effect, to))
        };
        let own = Vec::from_iter(secrets.iter().filter(|secret| names.contains(&secret.name)));
        let (effect, to) = render(&own)?;
        let Some(to) = to else { return Ok(effect) };
        // A barred secret does no harm in a branch that was not taken.
        let barred = own.iter().find_map(|secret| to.refusal_of(secret));
        let allowed = Vec::from_iter(own.into_iter().filter(|one| to.refusal_of(one).is_none()));
        match barred {
            Some(refusal) if !render(&allowed).is_ok_and(|(without, _)| without == effect) => {
                Err(refusal)
            }
            _ => to.check_echoes(self, &effect, &allowed).map(|()| effect),
        }
    }
}

/// Checks that a call which names no secret does not pass one on from a reply.
pub(super) fn check_plain_call(
    step: &Step,
    effect: &Effect,
    scope: &RunScope,
) -> Result<(), Failure> {
    let to = (!scope.run.state.secrets.is_empty()).then(|| Destinations::of(step, effect, scope));
    to.flatten().map_or(Ok(()), |to| to.check_echoes(scope.run, effect, &[]))
}

/// Where a call goes, and where it gets its OAuth token.
struct Destinations<'a> {
    call: Destination,
    token: Option<TokenEndpoint<'a>>,
}

struct TokenEndpoint<'a> {
    to: Destination,
    /// The names of the secrets that go to the endpoint, and of those that go with the call itself.
    secrets: &'a BTreeSet<String>,
    call_secrets: &'a BTreeSet<String>,
}

impl<'a> Destinations<'a> {
    fn of(step: &'a Step, effect: &Effect, scope: &RunScope) -> Option<Self> {
        let (Step::Call(step), Effect::Execute(request)) = (step, effect) else { return None };
        let destination = |url: Url, template: Option<&UrlTemplate>| {
            let is_fixed = template.is_none_or(|template| template.fixes_host(&url, scope));
            Destination { url, is_fixed }
        };
        let token = match (step, token_request(effect)) {
            (CallStep::Http(http), Some(token)) => http.oauth2().map(|oauth2| TokenEndpoint {
                to: destination(token.url.clone(), Some(&oauth2.token_url)),
                secrets: &oauth2.secrets,
                call_secrets: &http.secrets,
            }),
            _ => None,
        };
        Some(Self { call: destination(request.url()?.into_owned(), step.policy().url), token })
    }

    /// A token that a secret has bought may go where the secret may, and to any fixed host.
    fn refusal_of(&self, secret: &Secret) -> Option<Failure> {
        let barred = |to, how| (!secret.may_go_to(to)).then(|| secret.refusal(to, how));
        let (call, sends) = (&self.call, "the call would send");
        match self.token.as_ref().filter(|token| token.secrets.contains(&secret.name)) {
            Some(token) => barred(&token.to, sends).or_else(|| match call.is_fixed {
                _ if token.call_secrets.contains(&secret.name) => barred(call, sends),
                false => barred(call, "the call would send the OAuth token of"),
                true => None,
            }),
            None => barred(call, sends),
        }
    }

    fn check_echoes(&self, run: &Run, effect: &Effect, allowed: &[&Secret]) -> Result<(), Failure> {
        let Effect::Execute(request) = effect else { return Ok(()) };
        let Some((endpoint, token)) = self.token.as_ref().zip(token_request(effect)) else {
            return check_echoes(&run.state.secrets, &request.texts(), &self.call, allowed);
        };
        let among = |names: &BTreeSet<String>| {
            Vec::from_iter(allowed.iter().copied().filter(|secret| names.contains(&secret.name)))
        };
        check_echoes(
            &run.state.secrets,
            &request.texts(),
            &self.call,
            &among(endpoint.call_secrets),
        )?;
        check_echoes(&run.state.secrets, &token.texts(), &endpoint.to, &among(endpoint.secrets))
    }
}

fn token_request(effect: &Effect) -> Option<&TokenRequest> {
    if let Effect::Execute(Request::Http(request)) = effect {
        request.token.as_deref()
    } else {
        None
    }
}

/// Refuses a request that holds a secret which may not go to its host. Steps read true values, so a
/// secret that a reply has echoed could otherwise be sent anywhere.
fn check_echoes(
    secrets: &[Secret],
    texts: &[&[u8]],
    to: &Destination,
    allowed: &[&Secret],
) -> Result<(), Failure> {
    let secrets = secrets.iter().filter(|secret| secret.is_recognizable());
    let is_allowed = |secret: &Secret| {
        secret.may_go_to(to) || allowed.iter().any(|other| other.value == secret.value)
    };
    for secret in secrets.filter(|secret| !is_allowed(secret)) {
        let mut mask = Mask::default();
        mask.add_whole(&secret.value, Origin::Secret);
        if texts.iter().any(|text| mask.is_in(text)) {
            let how = "a reply has repeated a secret, and the call would pass on";
            return Err(secret.refusal(to, how));
        }
    }
    Ok(())
}

impl Effect {
    /// A further value to mask: the `Basic` credentials that a request builds from a short secret,
    /// which could not be found within the base64.
    pub fn derived_secret(&self, from: &[Secret]) -> Option<Secret> {
        let Self::Execute(request) = self else { return None };
        let basic = credentials::basic(request.headers()?)?;
        let short = from.iter().find(|secret| secret.value.trim().len() < LONG_BYTES)?;
        // Any host is allowed, since the secrets that it was built from decide where it may go.
        let hosts = vec!["*".parse().ok()?];
        Some(Secret { name: short.name.clone(), value: basic.to_owned(), hosts })
    }
}
