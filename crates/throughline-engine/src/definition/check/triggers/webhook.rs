//! The settings of a webhook trigger.

use http::{HeaderName, Method};
use throughline_expr::Expr;
use throughline_protocol::is_identifier;

use super::settings::Settings;
use crate::config::charset;
use crate::syntax::reference::Kind;
use crate::syntax::{Fields, Layout, Shape, Tree, every, optional};
use crate::trigger::{Dedupe, Scheme, Verify, Webhook};

const VERIFY: Layout = Layout::closed("`verify`", &["scheme", "secret", "header"]);

/// Enough for a rotation. Each is a read of the store for every request.
const MAX_SECRETS: usize = 4;

/// Where a scheme puts its signature.
fn usual_header(scheme: Scheme) -> Option<&'static str> {
    Some(match scheme {
        Scheme::Standard => "webhook-signature",
        Scheme::Stripe => "stripe-signature",
        Scheme::GitHub => "x-hub-signature-256",
        Scheme::Slack => "x-slack-signature",
        Scheme::Shopify => "x-shopify-hmac-sha256",
        Scheme::Twilio => "x-twilio-signature",
        Scheme::Hmac => return None,
    })
}

/// The name that a scheme's sender keeps for a delivery's retries, and gives to no other delivery.
fn usual_dedupe(scheme: Scheme) -> Option<Dedupe> {
    let name = match scheme {
        Scheme::Standard => {
            "trigger.headers['webhook-id'] if 'webhook-id' in trigger.headers else trigger.headers['svix-id']"
        }
        Scheme::Stripe => "trigger.body.id",
        Scheme::GitHub => "trigger.headers['x-github-delivery']",
        // An event has the first, and a command or an interaction the second.
        Scheme::Slack => "trigger.body.event_id | default(trigger.body.trigger_id | default(none))",
        // The event's id will not do, since one action of a merchant gives it to several deliveries.
        Scheme::Shopify => {
            "trigger.headers['x-shopify-webhook-id'] | default(trigger.headers['shopify-webhook-id'] | default(none))"
        }
        // A message's or a call's id is in each of its status callbacks. The token is not signed,
        // so it counts only together with what is.
        Scheme::Twilio => {
            "[trigger.headers['i-twilio-idempotency-token'], trigger.query, trigger.body] \
             if 'i-twilio-idempotency-token' in trigger.headers else none"
        }
        Scheme::Hmac => return None,
    };
    let is_optional = matches!(scheme, Scheme::Slack | Scheme::Shopify | Scheme::Twilio);
    Some(Dedupe { name: Expr::parse(name).ok()?, is_optional })
}

impl Settings<'_> {
    pub(super) fn webhook(&self) -> Option<Webhook> {
        let Self { config, report, exprs, .. } = self;
        let methods = optional(config.get("methods"), |methods| {
            every(methods.one_or_many().iter().map(|tree| exprs.constant(tree, tree.to_value())))
        });
        let verify = match config.get("verify") {
            Some(tree) if tree.is("none") => Some(None),
            Some(tree) => self.verify(tree).map(Some),
            None => {
                let hint = "add `verify: {scheme: …, secret: …}`, or `verify: none` to let anyone start a run";
                report.refuse(&config.tree.key_location(), "a webhook needs `verify`", hint)
            }
        };
        let charset = optional(config.get("charset"), |tree| charset(tree, report));
        let respond = optional(config.get("respond"), |tree| self.respond(tree));
        let dedupe = match config.get("dedupe") {
            Some(tree) if tree.is(false) => None,
            Some(tree) => Some(self.dedupe(tree)?),
            None => verify.as_ref()?.as_ref().and_then(|verify| usual_dedupe(verify.scheme)),
        };
        let methods = methods?.filter(|methods| !methods.is_empty()).unwrap_or(vec![Method::POST]);
        Some(Webhook { methods, verify: verify?, dedupe, charset: charset?, respond: respond? })
    }

    fn dedupe(&self, tree: &Tree) -> Option<Dedupe> {
        let name = self.expression(tree)?;
        if name.reads().is_empty() {
            let message = "`dedupe` is the same for every request, so only the first would count";
            let hint = "read an id, as in `trigger.body.id`";
            return self.report.refuse(&tree.location, message, hint);
        }
        Some(Dedupe { name, is_optional: false })
    }

    fn verify(&self, tree: &Tree) -> Option<Verify> {
        let report = self.report;
        if !matches!(tree.shape, Shape::Map(_) | Shape::Broken) {
            let hint = "write `verify: {scheme: …, secret: …}`";
            return report.refuse(&tree.location, "`verify` must be a map or `none`", hint);
        }
        let verify = VERIFY.read(tree, report)?;
        let secrets = verify.required("secret").and_then(|secrets| {
            if !(1..=MAX_SECRETS).contains(&secrets.one_or_many().len()) {
                let message = format!("`secret` names 1 to {MAX_SECRETS} secrets");
                let hint = "name the secrets that are in use";
                return report.refuse(&secrets.location, message, hint);
            }
            every(secrets.one_or_many().iter().map(|tree| self.secret_name(tree)))
        });
        let scheme = verify.required("scheme")?.choice(Scheme::NAMES, Scheme::parse, report)?;
        Some(Verify { scheme, header: self.header(&verify, scheme)?, secrets: secrets? })
    }

    fn header(&self, verify: &Fields, scheme: Scheme) -> Option<HeaderName> {
        if let Some(usual) = usual_header(scheme).filter(|_| verify.get("header").is_none()) {
            return Some(HeaderName::from_static(usual));
        }
        let tree = verify.required("header")?;
        let hint = "write one such as `X-Signature`";
        let name = HeaderName::try_from(tree.text(self.report)?).ok();
        name.or_else(|| tree.mistyped("a header's name", hint, self.report))
    }

    /// `NAME`, `secrets.NAME` or `{{ secrets.NAME }}`. What is refused is not quoted, since it may
    /// be the secret itself.
    fn secret_name(&self, tree: &Tree) -> Option<String> {
        let text = tree.as_str().unwrap_or_default().trim();
        let bare = text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}")).unwrap_or(text);
        let name = bare.trim().strip_prefix("secrets.").unwrap_or(text);
        if !is_identifier(name) || text.starts_with("whsec_") {
            let hint = "store the value with `PUT /api/secrets/NAME`, and write `NAME` here";
            let message = "`secret` must be the name of a secret";
            return self.report.refuse(&tree.location, message, hint);
        }
        self.report.refer(&tree.location, Kind::Secret, name);
        Some(name.to_owned())
    }
}
