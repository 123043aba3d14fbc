//! `throughline portal`

use std::time::Duration;

use throughline_engine::duration;
use throughline_protocol::api::WireDuration;
use throughline_protocol::api::portal::{CreatePortalLink, NewPortalLink};

use super::{Client, Flags, Result};

#[derive(clap::Args)]
#[command(after_help = "The key comes from THROUGHLINE_API_KEY, and must be an admin's.")]
pub struct Portal {
    /// The customer's entity
    entity: String,
    /// How long the link works, up to 24h [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    expires_in: Option<Duration>,
    #[command(flatten)]
    flags: Flags,
}

impl Portal {
    pub async fn execute(self) -> Result {
        let client = Client::new(self.flags, "portal")?;
        let expires_in = self.expires_in.map(|span| WireDuration(span.as_secs().into()));
        let request = client.request(CreatePortalLink { name: self.entity });
        let link = request.json(&NewPortalLink { expires_in }).send().await?;
        client.screen.note(&format!("It works until {}, for whoever has it.", link.expires_at));
        client.screen.done(&link.json, &link.url)
    }
}
