//! The secrets of a run that has no server to keep them.

use std::collections::BTreeSet;
use std::env;

use anyhow::{Context, Result};
use throughline_engine::plan::Plan;
use throughline_feed::World;
use throughline_runtime::Secrets;
use throughline_store::Tenant;

/// Takes each secret that the workflow reads from `THROUGHLINE_SECRET_<NAME>`, with the name as it
/// is written or in capitals. An empty variable counts as unset.
pub async fn from_environment(world: &World, tenant: &Tenant, plan: &Plan) -> Result<()> {
    let secrets = Secrets::new(world);
    for name in BTreeSet::from_iter(plan.nodes.iter().flat_map(|node| node.step.secrets())) {
        let spellings = [name.clone(), name.to_ascii_uppercase()];
        let set = spellings.into_iter().find_map(|spelling| {
            let variable = format!("THROUGHLINE_SECRET_{spelling}");
            env::var_os(&variable).filter(|value| !value.is_empty()).map(|value| (variable, value))
        });
        if let Some((variable, value)) = set {
            let value = value.to_str().with_context(|| format!("{variable} is not UTF-8"))?;
            secrets.put(tenant, name, value, None).await.context(variable)?;
        }
    }
    Ok(())
}
