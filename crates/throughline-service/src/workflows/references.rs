//! Warnings about the workflows, secrets, vars, sources and keys that a file names and its tenant
//! lacks. None is an error, since those may be created in any order.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use throughline_engine::definition::reference::Kind;
use throughline_engine::definition::{MAX_PROBLEMS, Problem, Workflow};
use throughline_protocol::{ApiError, Scope, suggest};
use throughline_store::KeyFilter;

use crate::{Caller, Service};

/// How many names of one kind a hint is chosen from.
const CANDIDATES: usize = 500;

/// The file's own warnings and those about missing names, in the order of the file.
pub(super) async fn warnings(
    service: &Service,
    caller: &Caller,
    workflow: &Workflow,
) -> Result<Vec<Problem>, ApiError> {
    let (lookup, mut candidates) = (TenantLookup { service, caller }, BTreeMap::new());
    let mut warnings = workflow.warnings.clone();
    for reference in &workflow.references {
        let (kind, name) = (reference.to.kind, reference.to.name.as_str());
        if warnings.len() >= MAX_PROBLEMS {
            break;
        }
        let awaits_itself = kind == Kind::Publisher && name == workflow.plan.id;
        if !caller.key.may(scope_to_see(kind))
            || reference.to.is_met_by(&workflow.plan.id)
            || !awaits_itself && lookup.has(kind, name).await?
        {
            continue;
        }
        let names = match candidates.entry(kind) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(lookup.names(kind).await?),
        };
        let others = names.iter().map(String::as_str).filter(|other| *other != name);
        let suggestion = match suggest::nearest(name, others) {
            Some(suggestion) if lookup.has(kind, suggestion).await? => Some(suggestion),
            _ => None,
        };
        warnings.push(reference.missing(suggestion));
    }
    warnings.sort_by_key(|warning| (warning.line, warning.column));
    Ok(warnings)
}

/// A warning reveals what exists, so it goes only to a key with the scope to find that out anyway.
fn scope_to_see(kind: Kind) -> Scope {
    match kind {
        Kind::Workflow | Kind::Publisher | Kind::Var => Scope::WorkflowsWrite,
        Kind::Secret => Scope::SecretsWrite,
        Kind::Source | Kind::Key => Scope::Admin,
    }
}

/// Looks up names in the caller's tenant.
struct TenantLookup<'a> {
    service: &'a Service,
    caller: &'a Caller,
}

impl TenantLookup<'_> {
    async fn has(&self, kind: Kind, name: &str) -> Result<bool, ApiError> {
        let (tenant, Service { world, runtime, .. }) = (self.caller.tenant(), self.service);
        Ok(match kind {
            Kind::Workflow => runtime.workflows.exists(tenant, name).await?,
            Kind::Publisher => !runtime.workflows.exists(tenant, name).await?,
            Kind::Secret => world.store.secret(tenant.key, name).await?.is_some(),
            Kind::Var => !world.store.vars_named(tenant.key, &[name.to_owned()]).await?.is_empty(),
            // A trigger creates the entity that it follows, so only one with events counts.
            Kind::Source => match world.store.entity(tenant, name).await? {
                Some(entity) if world.store.next_seq(tenant, entity.key).await? > 0 => true,
                _ => runtime.workflows.exists(tenant, name).await?,
            },
            // An approver may be any text, and PostgreSQL takes no NUL.
            Kind::Key if name.contains('\0') => false,
            Kind::Key => {
                let keys = world.store.keys_named(tenant, name).await?;
                keys.iter().any(|key| key.is_live(world.clock.now()))
            }
        })
    }

    /// The candidates for a suggestion. [`TenantLookup::has`] may reject some of them.
    async fn names(&self, kind: Kind) -> Result<Vec<String>, ApiError> {
        let (tenant, store) = (self.caller.tenant(), &self.service.world.store);
        Ok(match kind {
            Kind::Workflow => {
                let heads = self.service.runtime.workflows.list(tenant, "", CANDIDATES).await?;
                heads.iter().map(|head| head.entity.name.to_string()).collect()
            }
            Kind::Publisher => Vec::new(),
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
