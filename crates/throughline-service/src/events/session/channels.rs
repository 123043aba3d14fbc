//! A channel follows one entity for a session. It has one reader, which a replay moves back, so
//! replayed and live events come from the same cursor.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use throughline_events::AsCloudEvent;
use throughline_events::seq::{SeqError, SeqReader, Source};
use throughline_protocol::ApiError;
use throughline_store::{OwnedEvent, StoreError};

use super::{
    ChannelUpdate, CommandError, SequenceGap, Session, SessionEnd, Subscribe, SystemMessage, chat,
};

/// Bounds a session's memory: each channel has a queue of notifications and may hold a log entry.
pub(super) const MAX_CHANNELS: usize = 100;

pub(super) struct Channel {
    source_did: String,
    reader: SeqReader,
    /// False for a channel that only replays, and closes when the replay is complete.
    is_subscribed: bool,
    /// The first `seq` that is no longer part of the replay under way.
    replay_end: Option<i64>,
}

impl Session {
    pub(super) async fn subscribe(
        &mut self,
        request: Subscribe,
    ) -> Result<SystemMessage, CommandError> {
        let channel = self.open_channel(&request.source_did, request.from_seq).await?;
        channel.is_subscribed = true;
        let (source_did, next_seq) = (channel.source_did.clone(), channel.reader.next_seq());
        Ok(SystemMessage::Subscribed { source_did, next_seq })
    }

    /// Also ends a replay. It checks no access, so a client can leave an entity that it has lost.
    pub(super) fn unsubscribe(&mut self, source: &str) -> Result<SystemMessage, ApiError> {
        let publisher = &self.service.world.publisher;
        let (tenant, entity) = publisher
            .locate(&self.caller.tenant().name, source)
            .ok_or_else(|| ApiError::not_found("`source_did` is not an entity of this host"))?;
        let source_did = publisher.entity_did(&tenant, &entity);
        self.channels.retain(|channel| channel.source_did != source_did);
        Ok(SystemMessage::Unsubscribed { source_did, reason: None })
    }

    /// Finds or adds the entity's channel, and with `from_seq` starts a replay on it. A refusal
    /// changes nothing.
    pub(super) async fn open_channel(
        &mut self,
        source: &str,
        from_seq: Option<u64>,
    ) -> Result<&mut Channel, CommandError> {
        let source = self.resolve(source).await?;
        let existing = self.channels.iter().position(|channel| *channel.reader.source() == source);
        let Some(index) = existing else {
            if self.channels.len() >= MAX_CHANNELS {
                return Err(CommandError::TooManyChannels);
            }
            let channel = self.new_channel(&source, from_seq, i64::MAX).await?;
            return Ok(self.channels.push_back_mut(channel));
        };
        if from_seq.is_some() {
            let Channel { reader, is_subscribed, replay_end: None, .. } = &self.channels[index]
            else {
                return Err(CommandError::ReplayInProgress);
            };
            let replay = self.new_channel(&source, from_seq, reader.next_seq()).await?;
            self.channels[index] = Channel { is_subscribed: *is_subscribed, ..replay };
        }
        Ok(&mut self.channels[index])
    }

    /// The channel starts no later than `latest_start`, so that a replay never skips events that a
    /// subscriber has yet to get.
    async fn new_channel(
        &self,
        source: &Source,
        from_seq: Option<u64>,
        latest_start: i64,
    ) -> Result<Channel, CommandError> {
        let from_seq = from_seq.map(|seq| i64::try_from(seq).unwrap_or(i64::MAX));
        let start = from_seq.map_or(latest_start, |seq| seq.min(latest_start));
        let (world, feed) = (&self.service.world, &self.service.feed);
        let (reader, end) =
            SeqReader::open(world, feed, source, start, self.caller.share()).await?;
        if from_seq.is_some_and(|seq| seq > end) {
            return Err(CommandError::SeqOutOfRange { next_seq: end });
        }
        let (source_did, replay_end) = (self.source_did(source), from_seq.map(|_| end));
        Ok(Channel { source_did, reader, is_subscribed: false, replay_end })
    }

    /// Waits until [`Session::next_batch`] may have something.
    pub async fn readable(&self) {
        let mut changes: FuturesUnordered<_> =
            self.channels.iter().map(Channel::readable).collect();
        if self.key_has_expired() || changes.next().await.is_none() {
            std::future::pending().await
        }
    }

    /// One batch from the first channel that has one, with each update passed through `encode`.
    /// That channel then goes last. There are no updates while the key is expired.
    pub async fn next_batch<T>(
        &mut self,
        encode: fn(ChannelUpdate) -> T,
    ) -> Result<Vec<T>, SessionEnd> {
        for _ in 0..self.channels.len() {
            if self.key_has_expired() {
                break;
            }
            let Some(mut channel) = self.channels.pop_front() else { break };
            let updates = self.read_channel(&mut channel, encode).await?;
            if channel.is_subscribed || channel.replay_end.is_some() {
                self.channels.push_back(channel);
            }
            if !updates.is_empty() {
                return Ok(updates);
            }
        }
        Ok(Vec::new())
    }

    async fn read_channel<T>(
        &mut self,
        channel: &mut Channel,
        encode: fn(ChannelUpdate) -> T,
    ) -> Result<Vec<T>, SessionEnd> {
        if let Some(end) = channel.replay_end.take_if(|end| *end == channel.reader.next_seq()) {
            let (source_did, last_seq) = (channel.source_did.clone(), (end > 0).then(|| end - 1));
            let complete = SystemMessage::ReplayComplete { source_did, last_seq };
            return Ok(vec![encode(ChannelUpdate::System(complete))]);
        }
        let mut batch = channel.peek().await?;
        if batch.is_empty() {
            return Ok(Vec::new());
        }
        batch.retain(|held| channel.replay_end.is_none_or(|end| held.get().source_seq() < end));
        let updates = self.encode_batch(channel, &batch, encode).await?;
        // The key is checked last. So no event from after a revocation is sent, and no event is sent
        // as hidden only because the key expired while the batch was read.
        self.check_not_revoked().await?;
        if self.key_has_expired() {
            return Ok(Vec::new());
        }
        channel.reader.advance(&batch);
        Ok(updates.unwrap_or_else(|| vec![encode(ChannelUpdate::System(channel.close()))]))
    }

    /// Returns `None` if the key may no longer read the entity at all.
    async fn encode_batch<T>(
        &mut self,
        channel: &Channel,
        batch: &[OwnedEvent],
        encode: fn(ChannelUpdate) -> T,
    ) -> Result<Option<Vec<T>>, StoreError> {
        let (Source { feed, entity }, source_did) = (channel.reader.source(), &*channel.source_did);
        self.viewer.refresh();
        if self.viewer.check_access(feed, Some(entity)).await?.is_some() {
            return Ok(None);
        }
        let (publisher, subscription) = (&self.service.world.publisher, Some(self.id.as_str()));
        let mut updates = Vec::with_capacity(batch.len());
        for held in batch {
            let event = held.get();
            let is_visible = self.viewer.sees(feed, &event).await?;
            updates.push(encode(if is_visible && chat::is_message(&event) {
                ChannelUpdate::Chat { source_did, message: chat::message_of(&event)? }
            } else {
                let visible =
                    is_visible.then_some(AsCloudEvent { publisher, feed, event, subscription });
                ChannelUpdate::Event { source_did, seq: event.source_seq(), event: visible }
            }));
        }
        Ok(Some(updates))
    }
}

impl Channel {
    async fn readable(&self) {
        if self.replay_end != Some(self.reader.next_seq()) {
            self.reader.readable().await;
        }
    }

    async fn peek(&mut self) -> Result<Vec<OwnedEvent>, SessionEnd> {
        self.reader.peek().await.map_err(|error| match error {
            SeqError::Store(error) => error.into(),
            SeqError::Gap { missing_from, resumes_at } => SessionEnd::Gap(SequenceGap {
                source_did: self.source_did.clone(),
                expected_seq: missing_from,
                received_seq: resumes_at,
            }),
        })
    }

    /// Closes the channel because access to its entity is lost, and returns the message that says so.
    fn close(&mut self) -> SystemMessage {
        (self.is_subscribed, self.replay_end) = (false, None);
        let source_did = self.source_did.clone();
        SystemMessage::Unsubscribed { source_did, reason: Some("access_forbidden") }
    }
}
