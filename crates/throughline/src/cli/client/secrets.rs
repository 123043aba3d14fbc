//! `throughline secrets` and `throughline vars`

use std::io::{self, IsTerminal, Read};

use throughline_json::json;
use throughline_protocol::api::Route;
use throughline_protocol::api::secrets::*;

use super::{Client, Column, Extent, Failure, Listing, Request, Result, cell};
use crate::cli::terminal::printable;

/// Twice what a host takes, so that the exact limit is its to state.
const MAX_INPUT_BYTES: u64 = 128 << 10;

const HOW_TO_GIVE: &str = "type it at the prompt of `throughline secrets set NAME`, or pipe it in";

#[derive(clap::Subcommand)]
pub enum SecretAction {
    /// List the secrets' names; no value is ever shown
    List(Extent),
    /// Set a secret from standard input, or from a prompt on a terminal
    Set {
        name: String,
        /// A host that it may be sent to, such as api.example.com or *.example.com; repeat for more.
        /// Without this, it keeps those that it has
        #[arg(long = "host", value_name = "HOST", value_delimiter = ',')]
        hosts: Vec<String>,
        /// Drop its hosts, so that it goes only where a workflow, a var or a secret says
        #[arg(long, conflicts_with = "hosts")]
        no_hosts: bool,
        // Caught here, since clap's own refusal would repeat the value.
        #[arg(hide = true)]
        value: Vec<String>,
    },
    /// Delete a secret
    Delete { name: String },
}

#[derive(clap::Subcommand)]
pub enum VarAction {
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

const SECRETS: Listing<Secret> = Listing {
    columns: &[
        Column::new("SECRET", |secret| cell(&secret.name)),
        Column::new("UPDATED", |secret| cell(&secret.updated_at)),
        Column::new("HOSTS", |secret| cell(&secret.hosts)),
    ],
    if_empty: "There are no secrets. `throughline secrets set NAME` sets one.",
};

const VARS: Listing<Var> = Listing {
    columns: &[
        Column::new("VAR", |var| cell(&var.name)),
        Column::new("UPDATED", |var| cell(&var.updated_at)),
        Column::new("VALUE", |var| cell(&var.value)),
    ],
    if_empty: "There are no vars. `throughline vars set NAME VALUE` sets one.",
};

impl SecretAction {
    pub async fn execute(self, client: &Client) -> Result {
        match self {
            Self::List(extent) => SECRETS.print(client.request(ListSecrets {}), extent).await,
            Self::Set { name, value, .. } if name.contains('=') || !value.is_empty() => {
                let message =
                    "a value is not taken as an argument, where other programs can see it";
                Err(Failure::invalid(message, HOW_TO_GIVE))
            }
            Self::Set { name, hosts, no_hosts, .. } => {
                let value = read_value(&name, HOW_TO_GIVE)?;
                // It is never shown again, and a stray space makes every signature wrong.
                if value.trim() != value {
                    client.screen.warn("the value starts or ends with white space, which is kept");
                }
                let hosts = (no_hosts || !hosts.is_empty()).then_some(hosts);
                let request = client.request(PutSecret { name: name.clone() });
                change(request.json(&NewSecret { value, hosts }), "Set", &name).await
            }
            Self::Delete { name } => {
                change(client.request(DeleteSecret { name: name.clone() }), "Deleted", &name).await
            }
        }
    }
}

impl VarAction {
    pub async fn execute(self, client: &Client) -> Result {
        match self {
            Self::List(extent) => VARS.print(client.request(ListVars {}), extent).await,
            Self::Set { name, value } => {
                let request = client.request(PutVar { name: name.clone() });
                change(request.json(&NewVar { value: value.into() }), "Set", &name).await
            }
            Self::Delete { name } => {
                change(client.request(DeleteVar { name: name.clone() }), "Deleted", &name).await
            }
        }
    }
}

/// Sends a change to the secret or var `name`, and reports it with `verb`.
async fn change(request: Request<'_, impl Route<Reply = ()>>, verb: &str, name: &str) -> Result {
    let screen = &request.client.screen;
    request.send().await?;
    screen.done(&json!({"name": name}), &format!("{verb} {name}."))
}

/// Reads a secret from standard input, or from a prompt on a terminal.
pub fn read_value(name: &str, how_to_give: &str) -> Result<String> {
    let read = match io::stdin().is_terminal() {
        true => rpassword::prompt_password(format!("Value of {}: ", printable(name))),
        false => piped_value(),
    };
    match read {
        Ok(value) if value.is_empty() => Err(Failure::invalid("the value is empty", how_to_give)),
        Ok(value) => Ok(value),
        Err(error) => Err(Failure::invalid(
            format!("cannot read the value: {error}"),
            "give up to 64 KiB of UTF-8 text, and anything else as base64",
        )),
    }
}

/// Without the byte order mark and the one last line break that editors and `echo` add.
fn piped_value() -> io::Result<String> {
    let mut input = io::stdin().take(MAX_INPUT_BYTES);
    let text = io::read_to_string(&mut input);
    if input.limit() == 0 {
        return Err(io::Error::other("it is too long"));
    }
    let text = text?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    Ok(text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text).to_owned())
}
