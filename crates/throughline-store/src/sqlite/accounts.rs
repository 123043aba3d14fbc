//! The `accounts` and `account_runs` tables.

use rusqlite::{Connection, OptionalExtension, Result};
use throughline_protocol::Spending;

use crate::{Charge, MAX_COUNT, TenantKey};

fn counts(db: &Connection, tenant: TenantKey, account: i64) -> Result<[i64; 3]> {
    let sql = "SELECT tokens, retries, steps FROM accounts WHERE tenant = ? AND key = ?";
    let row = db.prepare_cached(sql)?.query_row([tenant.0, account], |row| row.try_into());
    Ok(row.optional()?.map_or([0; 3], |counts: (i64, i64, i64)| counts.into()))
}

pub(super) fn spent(db: &Connection, tenant: TenantKey, account: i64) -> Result<Spending> {
    let [tokens, retries, steps] = counts(db, tenant, account)?.map(i64::unsigned_abs);
    Ok(Spending { tokens, retries, steps })
}

pub(super) fn has_room(db: &Connection, tenant: TenantKey, charge: Option<Charge>) -> Result<bool> {
    let Some(charge) = charge else { return Ok(true) };
    let count = counts(db, tenant, charge.account)?;
    Ok(count.into_iter().zip(charge.ceilings()).all(|(count, ceiling)| count <= ceiling))
}

pub(super) fn charge(db: &Connection, tenant: TenantKey, run: i64, charge: Charge) -> Result<()> {
    db.prepare_cached("INSERT INTO account_runs VALUES (?, ?, ?) ON CONFLICT DO NOTHING")?
        .execute([run, tenant.0, charge.account])?;
    let [tokens, retries, steps] = charge.amounts();
    db.prepare_cached(
        "INSERT INTO accounts SELECT ?1, ?2, ?3, ?4, ?5 WHERE ?3 + ?4 + ?5 > 0
         ON CONFLICT DO UPDATE SET tokens = min(tokens + ?3, ?6), retries = min(retries + ?4, ?6),
                                   steps = min(steps + ?5, ?6)",
    )?
    .execute([tenant.0, charge.account, tokens, retries, steps, MAX_COUNT])
    .map(drop)
}

/// Removes a deleted run from its account, and deletes the account if no other run has it.
pub(super) fn leave(db: &Connection, run: i64) -> Result<()> {
    let left: Option<(i64, i64)> = db
        .prepare_cached("DELETE FROM account_runs WHERE run = ? RETURNING tenant, account")?
        .query_row([run], |row| row.try_into())
        .optional()?;
    let sql = "DELETE FROM accounts WHERE tenant = ?1 AND key = ?2
               AND NOT EXISTS (SELECT 1 FROM account_runs WHERE tenant = ?1 AND account = ?2)";
    left.map_or(Ok(()), |account| db.prepare_cached(sql)?.execute(account).map(drop))
}
