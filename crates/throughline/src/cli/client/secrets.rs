//! `throughline secrets`

use std::io::{self, IsTerminal, Read};

use http::Method;
use throughline_json::json;

use super::connection::{Client, Request};
use super::failure::{Failure, Result};
use super::listing::{Extent, Listing};
use crate::cli::terminal::printable;

/// Twice what a host takes, so that the exact limit is its to state.
const MAX_INPUT_BYTES: u64 = 128 << 10;

const HOW_TO_GIVE: &str = "type it at the prompt of `throughline secrets set NAME`, or pipe it in";

#[derive(clap::Subcommand)]
pub enum Action {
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

const LIST: Listing = Listing {
    member: "secrets",
    cursor: "cursor",
    columns: &[("SECRET", "/name"), ("UPDATED", "/updated_at"), ("HOSTS", "/hosts")],
    if_empty: "There are no secrets. `throughline secrets set NAME` sets one.",
};

impl Action {
    pub async fn execute(self, client: &Client) -> Result {
        let one = |method, name: &str| Request::new(method, "secrets", &["api", "secrets", name]);
        let (request, name, done) = match self {
            Self::List(extent) => {
                let all = Request::new(Method::GET, "secrets", &["api", "secrets"]);
                return LIST.print(client, all, extent).await;
            }
            Self::Set { name, value, .. } if name.contains('=') || !value.is_empty() => {
                let message =
                    "a value is not taken as an argument, where other programs can see it";
                return Err(Failure::invalid(message, HOW_TO_GIVE));
            }
            Self::Set { name, hosts, no_hosts, .. } => {
                let value = read_value(&name)?;
                // It is never shown again, and a stray space makes every signature wrong.
                if value.trim() != value {
                    client.screen.warn("the value starts or ends with white space, which is kept");
                }
                let mut body = json!({"value": value});
                if no_hosts || !hosts.is_empty() {
                    body["hosts"] = json!(hosts);
                }
                (one(Method::PUT, &name).json(&body), name, "Set")
            }
            Self::Delete { name } => (one(Method::DELETE, &name), name, "Deleted"),
        };
        client.send(request).await?;
        client.screen.done(&json!({"name": name}), &format!("{done} {name}."))
    }
}

fn read_value(name: &str) -> Result<String> {
    let read = match io::stdin().is_terminal() {
        true => rpassword::prompt_password(format!("Value of {}: ", printable(name))),
        false => piped_value(),
    };
    match read {
        Ok(value) if value.is_empty() => Err(Failure::invalid("the value is empty", HOW_TO_GIVE)),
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
