//! The secrets and vars of a run that has no server to keep them.

use std::collections::BTreeSet;
use std::env;
use std::sync::Arc;

use anyhow::{Context, Result};
use throughline_engine::plan::Plan;
use throughline_protocol::api::secrets::{NewSecret, NewVar};
use throughline_service::{Caller, Input, Service};

/// Takes each secret that the workflow reads from `THROUGHLINE_SECRET_<NAME>`, its hosts from
/// `THROUGHLINE_HOSTS_<NAME>`, and each var from `THROUGHLINE_VAR_<NAME>`.
pub async fn store_settings(service: &Arc<Service>, caller: &Caller, plan: &Plan) -> Result<()> {
    for name in BTreeSet::from_iter(plan.nodes.iter().flat_map(|node| &node.secrets)) {
        let Some((variable, value)) = setting("SECRET", name)? else { continue };
        let hosts = setting("HOSTS", name)?
            .map(|(_, hosts)| Vec::from_iter(hosts.split(',').map(str::to_owned)));
        let secret = Input::of(&NewSecret { value, hosts }, None);
        service.put_secret(caller, name, secret).await.context(variable)?;
    }
    for name in &plan.vars {
        let Some((variable, value)) = setting("VAR", name)? else { continue };
        let var = Input::of(&NewVar { value: value.into() }, None);
        service.put_var(caller, name, var).await.context(variable)?;
    }
    Ok(())
}

/// Returns the environment variable and its value. `name` may be spelt as written or in capitals.
/// An empty variable counts as unset.
fn setting(kind: &str, name: &str) -> Result<Option<(String, String)>> {
    let set = [name.to_owned(), name.to_ascii_uppercase()].into_iter().find_map(|spelling| {
        let variable = format!("THROUGHLINE_{kind}_{spelling}");
        env::var_os(&variable).filter(|value| !value.is_empty()).map(|value| (variable, value))
    });
    let Some((variable, value)) = set else { return Ok(None) };
    let value = value.to_str().with_context(|| format!("{variable} is not UTF-8"))?.to_owned();
    Ok(Some((variable, value)))
}
