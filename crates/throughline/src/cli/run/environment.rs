//! The secrets and vars of a run that has no server to keep them.

use std::collections::BTreeSet;
use std::env;

use anyhow::{Context, Result};
use throughline_engine::plan::Plan;
use throughline_platform::World;
use throughline_runtime::{Secrets, Vars};
use throughline_store::Tenant;

/// Takes each secret that the workflow reads from `THROUGHLINE_SECRET_<NAME>`, its hosts from
/// `THROUGHLINE_HOSTS_<NAME>`, and each var from `THROUGHLINE_VAR_<NAME>`.
pub async fn store_settings(world: &World, tenant: &Tenant, plan: &Plan) -> Result<()> {
    for name in BTreeSet::from_iter(plan.nodes.iter().flat_map(|node| node.step.secrets())) {
        let Some((variable, value)) = setting("SECRET", name)? else { continue };
        let hosts = setting("HOSTS", name)?
            .map(|(_, hosts)| Vec::from_iter(hosts.split(',').map(str::to_owned)));
        Secrets::new(world)
            .put(tenant, name, &value, hosts.as_deref(), None)
            .await
            .context(variable)?;
    }
    for name in &plan.flow.vars {
        let Some((variable, value)) = setting("VAR", name)? else { continue };
        Vars::new(world).put(tenant, name, &value.into(), None).await.context(variable)?;
    }
    Ok(())
}

/// The variable and its value. The name is as it is written or in capitals, and an empty variable
/// counts as unset.
fn setting(kind: &str, name: &str) -> Result<Option<(String, String)>> {
    let set = [name.to_owned(), name.to_ascii_uppercase()].into_iter().find_map(|spelling| {
        let variable = format!("THROUGHLINE_{kind}_{spelling}");
        env::var_os(&variable).filter(|value| !value.is_empty()).map(|value| (variable, value))
    });
    let Some((variable, value)) = set else { return Ok(None) };
    let value = value.to_str().with_context(|| format!("{variable} is not UTF-8"))?.to_owned();
    Ok(Some((variable, value)))
}
