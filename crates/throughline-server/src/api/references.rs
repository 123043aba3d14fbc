//! Warns of what a workflow names and its tenant lacks. None of it is an error, since things may
//! be made in any order.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use throughline_engine::definition::reference::Kind;
use throughline_engine::definition::{MAX_PROBLEMS, Problem, Workflow};
use throughline_protocol::{ApiError, ErrorCode, Scope, suggest};
use throughline_service::Service;
use throughline_store::KeyFilter;

use crate::auth::Caller;

/// How many names of one kind a hint is chosen from.
const CANDIDATES: usize = 500;

/// The file's own warnings and these, in the order of the file.
pub(super) async fn warnings(
    app: &Service,
    caller: &Caller,
    workflow: &Workflow,
) -> Result<Vec<Problem>, ApiError> {
    let (holdings, mut candidates) = (Holdings { app, caller }, BTreeMap::new());
    let mut warnings = workflow.warnings.clone();
    for reference in &workflow.references {
        let (kind, name) = (reference.to.kind, reference.to.name.as_str());
        if warnings.len() >= MAX_PROBLEMS {
            break;
        }
        if !caller.key.may(scope_to_know(kind))
            || reference.to.is_met_by(&workflow.plan.id)
            || holdings.has(kind, name).await?
        {
            continue;
        }
        let names = match candidates.entry(kind) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(holdings.names(kind).await?),
        };
        let others = names.iter().map(String::as_str).filter(|other| *other != name);
        let meant = match suggest::nearest(name, others) {
            Some(meant) if holdings.has(kind, meant).await? => Some(meant),
            _ => None,
        };
        warnings.push(reference.missing(meant));
    }
    warnings.sort_by_key(|warning| (warning.line, warning.column));
    Ok(warnings)
}

/// A warning tells what exists, so it goes only to a key that could find that out anyway.
fn scope_to_know(kind: Kind) -> Scope {
    match kind {
        Kind::Workflow | Kind::Var => Scope::WorkflowsWrite,
        Kind::Secret => Scope::SecretsWrite,
        Kind::Source | Kind::Key => Scope::Admin,
    }
}

/// What the caller's tenant has.
struct Holdings<'a> {
    app: &'a Service,
    caller: &'a Caller,
}

impl Holdings<'_> {
    async fn has(&self, kind: Kind, name: &str) -> Result<bool, ApiError> {
        let (tenant, world) = (self.caller.tenant(), &self.app.world);
        Ok(match kind {
            Kind::Workflow => self.has_workflow(name).await?,
            Kind::Secret => world.store.secret(tenant.key, name).await?.is_some(),
            Kind::Var => !world.store.vars_named(tenant.key, &[name.to_owned()]).await?.is_empty(),
            // A trigger makes the entity that it follows, so only events show that it is real.
            Kind::Source => match world.store.entity(tenant, name).await? {
                Some(entity) if world.store.next_seq(tenant, entity.key).await? > 0 => true,
                _ => self.has_workflow(name).await?,
            },
            // An approver may be any text, and PostgreSQL takes no NUL.
            Kind::Key if name.contains('\0') => false,
            Kind::Key => {
                let keys = world.store.keys_named(tenant, name).await?;
                keys.iter().any(|key| key.is_live(world.clock.now()))
            }
        })
    }

    async fn has_workflow(&self, id: &str) -> Result<bool, ApiError> {
        match self.app.runtime.workflows.head(self.caller.tenant(), id).await {
            Err(error) if error.code == ErrorCode::NotFound => Ok(false),
            found => found.map(|_| true),
        }
    }

    /// They may include some that [`Holdings::has`] would not count.
    async fn names(&self, kind: Kind) -> Result<Vec<String>, ApiError> {
        let (tenant, store) = (self.caller.tenant(), &self.app.world.store);
        Ok(match kind {
            Kind::Workflow => {
                let heads = self.app.runtime.workflows.list(tenant, "", CANDIDATES).await?;
                heads.iter().map(|head| head.entity.name.to_string()).collect()
            }
            Kind::Secret => {
                let secrets = store.secrets(tenant.key, "", CANDIDATES).await?;
                secrets.into_iter().map(|secret| secret.name).collect()
            }
            Kind::Var => store
                .vars(tenant.key, "", CANDIDATES)
                .await?
                .into_iter()
                .map(|var| var.name)
                .collect(),
            Kind::Source => {
                let entities = store.entities(tenant, "", CANDIDATES).await?;
                entities.iter().map(|entity| entity.name.to_string()).collect()
            }
            Kind::Key => {
                let keys = store.keys(tenant, KeyFilter::default(), CANDIDATES).await?;
                keys.iter().map(|key| key.name.to_string()).collect()
            }
        })
    }
}
