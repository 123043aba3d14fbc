//! The entities that a socket follows. Each has one reader, which a replay moves back, so replayed
//! and live frames come from the same cursor.

use std::collections::VecDeque;
use std::fmt::Display;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use throughline_events::AsCloudEvent;
use throughline_events::seq::{SeqError, SeqReader, Source};
use throughline_json::json;
use throughline_store::{Event, OwnedEvent, StoreError};

use super::chat;
use super::frame::{Frame, Refusal};
use super::holder::Holder;
use super::socket::CloseReason;
use crate::fields::Fields;

/// Each has a mailbox, and may hold a small entry.
const MAX_CHANNELS: usize = 100;

pub(super) struct Channels {
    /// Serves as `eep_subscription_id`.
    connection: String,
    /// In the order of their turns.
    queue: VecDeque<Channel>,
}

struct Channel {
    did: String,
    reader: SeqReader,
    /// Otherwise the channel ends with its replay.
    is_subscribed: bool,
    /// The `seq` before which `replay_complete` is due.
    replay_end: Option<i64>,
}

impl Channels {
    pub fn new(connection: String) -> Self {
        Self { connection, queue: VecDeque::new() }
    }

    /// With `from_seq` it is a replay too, ahead of which no live frame can slip.
    pub async fn subscribe(&mut self, holder: &Holder, mut data: Fields) -> Result<Frame, Refusal> {
        let (name, from_seq): (String, _) =
            (data.required("source_did")?, data.optional("from_seq")?);
        let channel = self.open(holder, &name, from_seq).await?;
        channel.is_subscribed = true;
        let start = json!({"source_did": channel.did, "next_seq": channel.reader.next_seq()});
        Ok(Frame::system("subscribed", start))
    }

    pub async fn replay(&mut self, holder: &Holder, mut data: Fields) -> Result<(), Refusal> {
        let (name, from_seq): (String, _) =
            (data.required("source_did")?, data.required("from_seq")?);
        self.open(holder, &name, Some(from_seq)).await.map(drop)
    }

    /// Also ends a replay. It needs no access, so a channel that is out of reach can be left too.
    pub fn unsubscribe(&mut self, holder: &Holder, mut data: Fields) -> Result<Frame, Refusal> {
        let name: String = data.required("source_did")?;
        let publisher = &holder.app.world.publisher;
        let (tenant, entity) =
            publisher.locate(&holder.caller.tenant().name, &name).ok_or_else(|| {
                Refusal::new("not_found", "`source_did` is not an entity of this host")
            })?;
        let did = publisher.entity_did(&tenant, &entity);
        self.queue.retain(|channel| channel.did != did);
        Ok(Frame::system("unsubscribed", json!({"source_did": did})))
    }

    /// Finds or adds the entity's channel, and with `from_seq` starts a replay on it. A refusal
    /// changes nothing.
    async fn open(
        &mut self,
        holder: &Holder,
        name: &str,
        from_seq: Option<u64>,
    ) -> Result<&mut Channel, Refusal> {
        let source = holder.source(name).await?;
        let Some(index) = self.queue.iter().position(|channel| *channel.reader.source() == source)
        else {
            if self.queue.len() >= MAX_CHANNELS {
                let message = format!("a socket can follow at most {MAX_CHANNELS} entities");
                return Err(Refusal::new("too_many_channels", message));
            }
            let (reader, replay_end) = reader_for(holder, &source, from_seq, i64::MAX).await?;
            let did = holder.did_of(&source);
            return Ok(self.queue.push_back_mut(Channel {
                did,
                reader,
                is_subscribed: false,
                replay_end,
            }));
        };
        let channel = &mut self.queue[index];
        if from_seq.is_some() {
            if channel.replay_end.is_some() {
                let message =
                    "this entity is being replayed; wait for `replay_complete`, or unsubscribe";
                return Err(Refusal::new("conflict", message));
            }
            (channel.reader, channel.replay_end) =
                reader_for(holder, &source, from_seq, channel.reader.next_seq()).await?;
        }
        Ok(channel)
    }

    /// Waits until some channel may have something to send.
    pub async fn readable(&self) {
        let mut stirrings: FuturesUnordered<_> = self.queue.iter().map(Channel::readable).collect();
        if stirrings.next().await.is_none() {
            std::future::pending().await
        }
    }

    /// One batch from the first channel that has one, which then goes to the back of the queue.
    pub async fn next_turn(&mut self, holder: &mut Holder) -> Result<Vec<Frame>, CloseReason> {
        for _ in 0..self.queue.len() {
            self.queue.rotate_left(1);
            let Some(channel) = self.queue.back_mut() else { break };
            let frames = channel.turn(holder, &self.connection).await?;
            if !channel.is_subscribed && channel.replay_end.is_none() {
                self.queue.pop_back();
            }
            if !frames.is_empty() {
                return Ok(frames);
            }
        }
        Ok(Vec::new())
    }
}

/// A reader, and where its replay ends. It starts no later than `owed`, the next event that a
/// subscriber awaits, so that a replay never makes a channel jump forward.
async fn reader_for(
    holder: &Holder,
    source: &Source,
    from_seq: Option<u64>,
    owed: i64,
) -> Result<(SeqReader, Option<i64>), Refusal> {
    let from_seq = from_seq.map(|seq| i64::try_from(seq).unwrap_or(i64::MAX));
    let start = from_seq.map_or(owed, |seq| seq.min(owed));
    let (reader, end) =
        SeqReader::open(&holder.app.world, &holder.app.feed, source, start, holder.caller.share())
            .await?;
    if from_seq.is_some_and(|seq| seq > end) {
        let message =
            format!("`from_seq` lies beyond the entity's next event, which will be {end}");
        return Err(Refusal::new("seq_out_of_range", message).with("next_seq", end));
    }
    Ok((reader, from_seq.map(|_| end)))
}

impl Channel {
    async fn readable(&self) {
        if self.replay_end != Some(self.reader.next_seq()) {
            self.reader.readable().await;
        }
    }

    /// The key is checked after the events were read and judged. So none that follows a revocation
    /// goes out, and none is passed off as hidden because the key expired in the meantime.
    async fn turn(
        &mut self,
        holder: &mut Holder,
        connection: &str,
    ) -> Result<Vec<Frame>, CloseReason> {
        if let Some(end) = self.replay_end.take_if(|end| *end == self.reader.next_seq()) {
            let done = json!({"source_did": self.did, "last_seq": (end > 0).then(|| end - 1)});
            return Ok(vec![Frame::system("replay_complete", done)]);
        }
        let mut batch = match self.reader.peek().await {
            Ok(batch) if batch.is_empty() => return Ok(Vec::new()),
            Ok(batch) => batch,
            Err(error) => return Err(self.failure(error)),
        };
        batch.retain(|held| self.replay_end.is_none_or(|end| held.get().source_seq() < end));
        let frames = self.frames(holder, &batch, connection).await?;
        holder.check_not_revoked().await?;
        if holder.has_expired() {
            return Ok(Vec::new());
        }
        self.reader.advance(&batch);
        Ok(frames.unwrap_or_else(|| vec![self.end_out_of_reach()]))
    }

    /// Nothing if the holder may no longer read the entity at all.
    async fn frames(
        &self,
        holder: &mut Holder,
        batch: &[OwnedEvent],
        connection: &str,
    ) -> Result<Option<Vec<Frame>>, StoreError> {
        let Source { feed, entity } = self.reader.source();
        holder.viewer.refresh();
        if holder.viewer.check_access(feed, Some(entity)).await?.is_some() {
            return Ok(None);
        }
        let mut frames = Vec::with_capacity(batch.len());
        for held in batch {
            let event = held.get();
            frames.push(match holder.viewer.sees(feed, &event).await? {
                false => self.update(&event, ""),
                true if chat::is_message(&event) => chat::received(&self.did, &event)?,
                true => {
                    let publisher = &holder.app.world.publisher;
                    let whole =
                        AsCloudEvent { publisher, feed, event, subscription: Some(connection) };
                    self.update(&event, format_args!(r#","event":{whole}"#))
                }
            });
        }
        Ok(Some(frames))
    }

    fn update(&self, event: &Event, members: impl Display) -> Frame {
        let data = format_args!(r#"{{"source_did":"{}"{members}}}"#, self.did);
        Frame::event("entity", "update", event.source_seq(), data)
    }

    fn end_out_of_reach(&mut self) -> Frame {
        (self.is_subscribed, self.replay_end) = (false, None);
        Frame::system("unsubscribed", json!({"source_did": self.did, "reason": "access_forbidden"}))
    }

    fn failure(&self, error: SeqError) -> CloseReason {
        match error {
            SeqError::Store(error) => error.into(),
            SeqError::Gap { missing_from, resumes_at } => CloseReason::Gap(Frame::system(
                "gap_detected",
                json!({"source_did": self.did, "expected_seq": missing_from, "received_seq": resumes_at}),
            )),
        }
    }
}
