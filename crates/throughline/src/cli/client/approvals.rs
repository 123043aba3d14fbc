//! `throughline approvals`

use throughline_json::Value;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::approvals::*;
use throughline_protocol::api::runs::{PollQuery, PollRunEvents};
use throughline_protocol::{InterruptId, InterruptKind};

use super::runs::Run;
use super::{
    Client, Column, Exit, Extent, Failure, Listing, Received, Result, cell, json_argument,
};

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

const APPROVALS: Listing<OpenInterrupt> = Listing {
    columns: &[
        Column::new("RUN", |open| cell(&open.run_id)),
        Column::new("STEP", |open| cell(&open.node_id)),
        Column::new("KIND", |open| cell(&open.kind)),
        Column::new("ASKED", |open| cell(&open.requested_at)),
        Column::prose("TITLE", |open| cell(&open.title)),
    ],
    if_empty: "Nothing is waiting for an answer.",
};

/// The members of `data` depend on the interrupt's kind, and a field that it lacks is left out.
const FIELDS: &[Column<(OpenInterrupt, InterruptRequest)>] = &[
    Column::new("Run", |(open, _)| cell(&open.run_id)),
    Column::new("Workflow", |(open, _)| cell(&open.workflow_id)),
    Column::new("Step", |(open, _)| cell(&open.node_id)),
    Column::new("Title", |(open, _)| cell(&open.title)),
    Column::new("Description", |(_, request)| cell(&request.data["description"])),
    Column::new("Value", |(_, request)| cell(&request.data["artifactData"])),
    Column::new("Questions", |(_, request)| cell(&request.data["questions"])),
    Column::new("Must match", |(_, request)| cell(&request.data["correlation"])),
    Column::new("Actions", |(_, request)| cell(&request.data["actions"])),
    Column::new("Approvers", |(_, request)| cell(&request.data["approversList"])),
    Column::new("Voted", |(open, _)| cell(&open.voted_by)),
    Column::new("Times out", |(open, _)| cell(&open.times_out_at)),
    Column::new("Link", |(open, _)| cell(&open.link)),
];

impl Action {
    pub async fn execute(self, client: &Client) -> Result {
        let decide = |action, comment: Option<&str>| Answer::of(&Decision::new(action, comment));
        let (target, answer) = match self {
            Self::List(extent) => {
                return APPROVALS.print(client.request(ListApprovals {}), extent).await;
            }
            Self::Show(target) => return target.show(client).await,
            Self::Accept { target, feedback, edit: Some(value) } => {
                (target, Answer::of(&Decision::edit(value, feedback.as_deref())))
            }
            Self::Accept { target, feedback, edit: None } => {
                (target, decide("accept", feedback.as_deref()))
            }
            Self::Reject { target, feedback } => (target, decide("reject", feedback.as_deref())),
            Self::Refine { target, feedback } => (target, decide("refine", Some(&feedback))),
            Self::Answer { target, value } => (target, Answer { resume_value: value }),
        };
        target.resolve(client, &answer).await
    }
}

impl InterruptArgs {
    async fn resolve(&self, client: &Client, answer: &Answer) -> Result {
        let step = match &self.step {
            Some(step) => step.clone(),
            None => self.find(client).await?.value.node_id,
        };
        let request = client.request(ResolveInterruptByRun { run: self.run.in_url(), step });
        let reply = request.exact_json(answer).send().await?;
        let line = format!("Answered {}. The run is {}.", reply.node_id, reply.status);
        client.screen.done(&reply.json, &line)
    }

    async fn show(&self, client: &Client) -> Result {
        let Received { value: open, mut json } = self.find(client).await?;
        let request = self.fetch_request(client, &open).await?;
        json["request"] = request.json;
        client.screen.fields(&Received { value: (open.clone(), request.value), json }, FIELDS)?;
        if open.token.is_none() {
            return Ok(());
        }
        let (verb, value) = match open.kind {
            InterruptKind::Approval => ("accept", ""),
            InterruptKind::Clarification => {
                ("answer", r#" --value '{"answers": [{"id": ID, "answer": JSON}]}'"#)
            }
            InterruptKind::ExternalEvent | InterruptKind::Custom => ("answer", " --value JSON"),
        };
        let (run, step) = (&self.run, &open.node_id);
        let command = format!("throughline approvals {verb} {run} --step {step}{value}");
        client.screen.note(&format!("To {verb}: {command}"));
        Ok(())
    }

    /// A key that may not answer gets no token, so it reads the request from the run's events.
    async fn fetch_request(
        &self,
        client: &Client,
        open: &OpenInterrupt,
    ) -> Result<Received<InterruptRequest>> {
        if let Some(token) = open.token.clone() {
            return client.request(InspectInterruptByToken { token }).send().await;
        }
        let after =
            InterruptId::parse(&open.interrupt_id).and_then(|id| id.sequence.checked_sub(1));
        let query =
            PollQuery { after_sequence: after.map(|after| after.to_string()), timeout: None };
        let request = client.request(PollRunEvents { run: self.run.in_url() });
        let events = request.params(&query).send().await?.value.events;
        Received::decode(events.into_iter().next().map(|event| event.payload).unwrap_or_default())
    }

    /// Looks in the list of approvals, since an approver's key may not be able to read runs.
    async fn find(&self, client: &Client) -> Result<Received<OpenInterrupt>> {
        let run = self.run.to_string();
        let mut page = PageQuery { limit: Some("1000".to_owned()), cursor: None };
        loop {
            let listed = client.request(ListApprovals {}).params(&page).send().await?;
            let mut found = listed.list::<OpenInterrupt>("approvals")?;
            found.retain(|open| {
                open.run_id.to_string() == run
                    && self.step.as_ref().is_none_or(|step| open.node_id == *step)
            });
            if found.len() > 1 {
                let steps = Vec::from_iter(found.iter().map(|open| open.node_id.as_str()));
                let message = format!("several steps are waiting: {}", steps.join(", "));
                return Err(Failure::invalid(message, "name one with --step"));
            }
            if let Some(only) = found.pop() {
                return Ok(only);
            }
            page.cursor = listed.value.next_cursor;
            if page.cursor.is_none() {
                let at = self.step.as_ref().map(|step| format!(" at {step}")).unwrap_or_default();
                let hint = format!("`throughline runs show {run}` gives its state");
                let message = format!("{run} is not waiting for an answer{at}");
                return Err(Failure::new(Exit::NotFound, message, hint));
            }
        }
    }
}
