//! Reading vars.

use async_trait::async_trait;

use super::PostgresStore;
use super::columns::Columns;
use super::database::args;
use crate::{Result, TenantKey, Var, VarStore};

#[async_trait]
impl VarStore for PostgresStore {
    async fn vars_named(&self, tenant: TenantKey, names: &[String]) -> Result<Vec<Var>> {
        let sql = "SELECT name, value, updated_at FROM throughline.vars
                   WHERE tenant = $1 AND name = ANY(string_to_array($2, ',')) ORDER BY name";
        self.database().all(sql, args![tenant.0, names.join(",").as_str()], var_from).await
    }

    async fn vars(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Var>> {
        let sql = "SELECT name, value, updated_at FROM throughline.vars
                   WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3";
        self.database().all(sql, args![tenant.0, after, limit], var_from).await
    }
}

fn var_from(row: &mut Columns) -> Result<Var> {
    Ok(Var { name: row.next()?, value: row.utf8()?, updated_at: row.time()? })
}
