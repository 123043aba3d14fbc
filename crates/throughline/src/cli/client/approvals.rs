//! `throughline approvals`

use http::Method;
use throughline_json::{Value, json};

use super::connection::{Client, Request};
use super::failure::{Exit, Failure, Result};
use super::listing::Extent;
use super::old_listing::{Listing, next_cursor};
use super::runs::Run;
use super::{given, items, json_argument, text};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the steps that wait for an answer
    List(Extent),
    /// Show what a step asks, and to a key that may answer, its link for a browser
    Show(InterruptArgs),
    /// Accept, under the key's name
    Accept {
        #[command(flatten)]
        target: InterruptArgs,
        /// A remark for the run
        #[arg(long)]
        feedback: Option<String>,
        /// Accept this value in place of the one shown
        #[arg(long, value_name = "JSON", value_parser = json_argument)]
        edit: Option<Value>,
    },
    /// Reject, under the key's name
    Reject {
        #[command(flatten)]
        target: InterruptArgs,
        /// A remark for the run
        #[arg(long)]
        feedback: Option<String>,
    },
    /// Send the work back to be done again
    Refine {
        #[command(flatten)]
        target: InterruptArgs,
        /// What to change
        #[arg(long)]
        feedback: String,
    },
    /// Answer any wait with its `resumeValue`, such as that of an input or wait_for_event step
    Answer {
        #[command(flatten)]
        target: InterruptArgs,
        /// The `resumeValue`
        #[arg(long, value_name = "JSON", value_parser = json_argument)]
        value: Value,
    },
}

#[derive(clap::Args)]
pub struct InterruptArgs {
    run: Run,
    /// Which step, if several of the run's are waiting
    #[arg(long)]
    step: Option<String>,
}

const LIST: Listing = Listing {
    member: "approvals",
    cursor: "cursor",
    columns: &[
        ("RUN", "/runId"),
        ("STEP", "/nodeId"),
        ("KIND", "/kind"),
        ("ASKED", "/requestedAt"),
        ("TITLE", "/title"),
    ],
    if_empty: "Nothing is waiting for an answer.",
};

fn all_open() -> Request {
    Request::new(Method::GET, "approvals", &["api", "approvals"])
}

impl Action {
    pub async fn execute(self, client: &Client) -> Result {
        let (target, answer) = match self {
            Self::List(extent) => return LIST.print(client, all_open(), extent).await,
            Self::Show(target) => return target.show(client).await,
            Self::Accept { target, feedback, edit } => {
                let mut answer = given(json!({"action": "accept", "feedback": feedback}));
                if let Some(edited) = edit {
                    (answer["action"], answer["editedArtifactData"]) =
                        ("edit-accept".into(), edited);
                }
                (target, answer)
            }
            Self::Reject { target, feedback } => {
                (target, given(json!({"action": "reject", "feedback": feedback})))
            }
            Self::Refine { target, feedback } => {
                let asked = json!({"scope": "whole", "text": feedback});
                (target, json!({"action": "refine", "refineFeedback": asked}))
            }
            Self::Answer { target, value } => (target, value),
        };
        target.resolve(client, answer).await
    }
}

impl InterruptArgs {
    async fn resolve(&self, client: &Client, answer: Value) -> Result {
        let step = match &self.step {
            Some(step) => step.clone(),
            None => text(&self.find(client).await?["nodeId"]).to_owned(),
        };
        let path = ["runs", &self.run.segment(), "interrupts", &step];
        let request = Request::new(Method::POST, "approvals", &path);
        let reply = client.send(request.json(&json!({"resumeValue": answer}))).await?;
        client
            .screen
            .done(&reply, &format!("Answered {step}. The run is {}.", text(&reply["status"])))
    }

    async fn show(&self, client: &Client) -> Result {
        let mut open = self.find(client).await?;
        open["request"] = self.request(client, &open).await?;
        let fields = [
            ("Run", "/runId"),
            ("Workflow", "/workflowId"),
            ("Step", "/nodeId"),
            ("Title", "/title"),
            ("Description", "/request/data/description"),
            ("Value", "/request/data/artifactData"),
            ("Questions", "/request/data/questions"),
            ("Must match", "/request/data/correlation"),
            ("Actions", "/request/data/actions"),
            ("Approvers", "/request/data/approversList"),
            ("Voted", "/votedBy"),
            ("Times out", "/timesOutAt"),
            ("Link", "/link"),
        ];
        client.screen.record(&open, &fields)?;
        if open["token"].is_null() {
            return Ok(());
        }
        let (verb, value) = match text(&open["kind"]) {
            "approval" => ("accept", ""),
            "clarification" => {
                ("answer", r#" --value '{"answers": [{"id": ID, "answer": JSON}]}'"#)
            }
            _ => ("answer", " --value JSON"),
        };
        let (run, step) = (&self.run, text(&open["nodeId"]));
        client
            .screen
            .note(&format!("To {verb}: throughline approvals {verb} {run} --step {step}{value}"));
        Ok(())
    }

    /// A key that may not answer gets no token, and reads the event whose sequence ends the id.
    async fn request(&self, client: &Client, open: &Value) -> Result<Value> {
        let get = |path: &[&str]| Request::new(Method::GET, "approvals", path);
        if let Some(token) = open["token"].as_str() {
            return client.send(get(&["interrupts", token])).await;
        }
        let sequence = text(&open["interruptId"]).rsplit('-').next();
        let before = sequence.and_then(|digits| digits.parse::<u32>().ok()?.checked_sub(1));
        let poll = get(&["runs", &self.run.segment(), "events", "poll"]);
        Ok(client.send(poll.query("afterSequence", before)).await?["events"][0]["payload"].clone())
    }

    /// Looks in the list of approvals, since an approver's key may not be able to read runs.
    async fn find(&self, client: &Client) -> Result<Value> {
        let (run, mut request) = (self.run.to_string(), all_open().query("limit", Some(1000)));
        let is_meant = |open: &&Value| {
            open["runId"] == run && self.step.as_ref().is_none_or(|step| open["nodeId"] == *step)
        };
        loop {
            let page = client.send(request.clone()).await?;
            let found: Vec<_> = items(&page["approvals"]).iter().filter(is_meant).collect();
            match (found.as_slice(), next_cursor(&page)) {
                ([only], _) => return Ok((*only).clone()),
                ([], Some(next)) => request = request.query("cursor", Some(next)),
                ([], None) => {
                    let place = self.step.as_ref().map(|step| format!(" at {step}"));
                    return Err(Failure::new(
                        Exit::NotFound,
                        format!("{run} is not waiting for an answer{}", place.unwrap_or_default()),
                        format!("`throughline runs show {run}` gives its state"),
                    ));
                }
                (several, _) => {
                    let steps = Vec::from_iter(several.iter().map(|open| text(&open["nodeId"])));
                    let message = format!("several steps are waiting: {}", steps.join(", "));
                    return Err(Failure::invalid(message, "name one with --step"));
                }
            }
        }
    }
}
