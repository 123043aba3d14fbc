//! The `accounts` and `account_runs` tables.

use super::Database;
use super::apply::Context;
use crate::{Charge, MAX_COUNT, Result};

pub(super) const SELECT_SPENT: &str =
    "SELECT tokens, retries, steps FROM accounts WHERE tenant = ? AND key = ?";

pub(super) fn has_room(
    Context { db, tenant, .. }: Context,
    charge: Option<Charge>,
) -> Result<bool> {
    let Some(charge) = charge else { return Ok(true) };
    let spent: Option<(i64, i64, i64)> = db.first(SELECT_SPENT, [tenant.key.0, charge.account])?;
    let spent = <[i64; 3]>::from(spent.unwrap_or_default());
    Ok(spent.into_iter().zip(charge.ceilings()).all(|(count, ceiling)| count <= ceiling))
}

pub(super) fn charge(Context { db, tenant, .. }: Context, run: i64, charge: Charge) -> Result<()> {
    let sql = "INSERT INTO account_runs VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
    db.execute(sql, [run, tenant.key.0, charge.account])?;
    let [tokens, retries, steps] = charge.amounts();
    let sql = "INSERT INTO accounts SELECT ?1, ?2, ?3, ?4, ?5 WHERE ?3 + ?4 + ?5 > 0
               ON CONFLICT DO UPDATE SET tokens = min(tokens + ?3, ?6), retries = min(retries + ?4, ?6),
                                         steps = min(steps + ?5, ?6)";
    db.execute(sql, [tenant.key.0, charge.account, tokens, retries, steps, MAX_COUNT]).map(drop)
}

/// Removes a deleted run from its account, and deletes the account if no other run has it.
pub(super) fn leave(db: &Database, run: i64) -> Result<()> {
    let sql = "DELETE FROM account_runs WHERE run = ? RETURNING tenant, account";
    let Some(account) = db.first::<(i64, i64)>(sql, [run])? else { return Ok(()) };
    let sql = "DELETE FROM accounts WHERE tenant = ?1 AND key = ?2
               AND NOT EXISTS (SELECT 1 FROM account_runs WHERE tenant = ?1 AND account = ?2)";
    db.execute(sql, account).map(drop)
}
