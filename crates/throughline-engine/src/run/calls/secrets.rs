//! Calls that need secrets, and where a secret may go. A decision only names them. The host fetches
//! them, and has the call rendered apart from the decision.

use serde::{Deserialize, Serialize};
use throughline_expr::Budget;
use throughline_json::Value;
use throughline_protocol::{ErrorCode, Failure};
use url::Url;

use crate::mask::{LONG_BYTES, Mask, Origin, credentials};
use crate::plan::Node;
use crate::run::{Attempt, Effect, HostPattern, Run, RunScope};
use crate::steps::Step;
use crate::steps::api::StepContext;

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

impl Run {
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
            let to = destination(step, &effect, &scope);
            Ok::<_, Failure>((effect, to))
        };
        let own = Vec::from_iter(secrets.iter().filter(|secret| names.contains(&secret.name)));
        let (effect, to) = render(&own)?;
        let Some(to) = to else { return Ok(effect) };
        // A barred secret does no harm in a branch that was not taken.
        let (allowed, barred): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|secret| secret.may_go_to(&to));
        match barred.first() {
            Some(secret) if !render(&allowed).is_ok_and(|(without, _)| without == effect) => {
                Err(secret.refusal(&to, "the call would send"))
            }
            _ => check_echoes(self, &effect, &to, &allowed).map(|()| effect),
        }
    }
}

/// Checks that a call which names no secret does not pass one on from a reply.
pub(super) fn check_plain_call(
    step: &Step,
    effect: &Effect,
    scope: &RunScope,
) -> Result<(), Failure> {
    let to =
        if scope.run.state.secrets.is_empty() { None } else { destination(step, effect, scope) };
    to.map_or(Ok(()), |to| check_echoes(scope.run, effect, &to, &[]))
}

/// Refuses a request that holds a secret which may not go to its host. Steps read true values, so a
/// secret that a reply has echoed could otherwise be sent anywhere.
fn check_echoes(
    run: &Run,
    effect: &Effect,
    to: &Destination,
    allowed: &[&Secret],
) -> Result<(), Failure> {
    let Effect::Execute(request) = effect else { return Ok(()) };
    let secrets = run.state.secrets.iter().filter(|secret| secret.is_recognizable());
    let is_allowed = |secret: &Secret| {
        secret.may_go_to(to) || allowed.iter().any(|other| other.value == secret.value)
    };
    for secret in secrets.filter(|secret| !is_allowed(secret)) {
        let mut mask = Mask::default();
        mask.add_whole(&secret.value, Origin::Secret);
        if request.texts().into_iter().any(|text| mask.is_in(text)) {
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

fn destination(step: &Step, effect: &Effect, scope: &RunScope) -> Option<Destination> {
    let (Step::Call(call), Effect::Execute(request)) = (step, effect) else { return None };
    let url = request.url()?.into_owned();
    let is_fixed = call.policy().url.is_none_or(|template| template.fixes_host(&url, scope));
    Some(Destination { url, is_fixed })
}
