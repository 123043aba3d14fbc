//! The `vars` table.

use async_trait::async_trait;

use super::PostgresStore;
use super::columns::Columns;
use super::database::args;
use super::statement::{Context, Statement};
use crate::{Conflict, Result, TenantKey, Var, VarStore};

#[async_trait]
impl VarStore for PostgresStore {
    async fn vars_named(&self, tenant: TenantKey, names: &[String]) -> Result<Vec<Var>> {
        let sql = "SELECT name, value, updated_at FROM throughline.vars
                   WHERE tenant = $1 AND name = ANY(string_to_array($2, ',')) ORDER BY name";
        self.db.all(sql, args![tenant, names.join(",").as_str()], var_from).await
    }

    async fn vars(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Var>> {
        let sql = "SELECT name, value, updated_at FROM throughline.vars
                   WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3";
        self.db.all(sql, args![tenant, after, limit], var_from).await
    }
}

fn var_from(row: &mut Columns) -> Result<Var> {
    Ok(Var { name: row.next()?, value: row.utf8()?, updated_at: row.time()? })
}

pub(super) fn put(Context { tenant, time, .. }: Context, name: &str, value: &str) -> Statement {
    let sql = "INSERT INTO vars VALUES ($1, $2, $3, $4)
               ON CONFLICT (tenant, name) DO UPDATE SET updated_at = $3, value = $4";
    Statement::new(sql, args![tenant, name, time, value.as_bytes()])
}

pub(super) fn delete(context: Context, name: &str) -> Statement {
    Statement::new("DELETE FROM vars WHERE tenant = $1 AND name = $2", args![context.tenant, name])
        .or_conflict(Conflict::Stale)
}
