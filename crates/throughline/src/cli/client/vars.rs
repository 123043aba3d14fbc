//! `throughline vars`

use http::Method;
use throughline_json::json;

use super::connection::{Client, Request};
use super::failure::Result;
use super::listing::{Extent, Listing};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the vars and their values
    List(Extent),
    /// Set a var to a text
    Set {
        name: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Delete a var
    Delete { name: String },
}

const LIST: Listing = Listing {
    member: "vars",
    cursor: "cursor",
    columns: &[("VAR", "/name"), ("UPDATED", "/updated_at"), ("VALUE", "/value")],
    if_empty: "There are no vars. `throughline vars set NAME VALUE` sets one.",
};

impl Action {
    pub async fn execute(self, client: &Client) -> Result {
        let one = |method, name: &str| Request::new(method, "vars", &["api", "vars", name]);
        let (request, name, done) = match self {
            Self::List(extent) => {
                return LIST
                    .print(client, Request::new(Method::GET, "vars", &["api", "vars"]), extent)
                    .await;
            }
            Self::Set { name, value } => {
                (one(Method::PUT, &name).json(&json!({"value": value})), name, "Set")
            }
            Self::Delete { name } => (one(Method::DELETE, &name), name, "Deleted"),
        };
        client.send(request).await?;
        client.screen.done(&json!({"name": name}), &format!("{done} {name}."))
    }
}
