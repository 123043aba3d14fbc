//! One socket, from `connected` to its close. A single task takes one request and then one batch of
//! events in turn, so a long replay does not deafen it and a talkative client does not starve it.

use std::convert::Infallible;
use std::time::Duration;

use data_encoding::HEXLOWER;
use throughline_json::{Object, excerpt, json};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tungstenite::Message;

use super::channels::Channels;
use super::chat;
use super::frame::{Frame, Refusal, Request};
use super::holder::Holder;
use super::socket::{CloseReason, Socket};
use crate::auth::KEY_CHECK;
use crate::fields::Fields;

const PING: Duration = Duration::from_secs(15);

pub(super) async fn serve(mut socket: Socket, holder: Holder) {
    let connection = format!("ws_{}", HEXLOWER.encode(&holder.app.world.random.bytes::<12>()));
    let hello =
        Frame::system("connected", json!({"connection_id": connection, "did": holder.did()}));
    // The session is gone before the close, so a client that reconnects finds its quota free.
    let Err(end) =
        Session { holder, channels: Channels::new(connection) }.run(&mut socket, hello).await;
    socket.close(end).await;
}

struct Session {
    holder: Holder,
    channels: Channels,
}

impl Session {
    async fn run(mut self, socket: &mut Socket, hello: Frame) -> Result<Infallible, CloseReason> {
        let (mut key_checks, mut pings) = (every(KEY_CHECK), every(PING));
        socket.send([hello].into_iter().chain(self.holder.warning()?)).await?;
        loop {
            let frame = tokio::select! {
                biased;
                _ = key_checks.tick() => {
                    self.holder.check_not_revoked().await?;
                    self.holder.warning()?
                }
                _ = pings.tick() => Some(Frame::system("ping", "{}")),
                message = socket.receive() => self.answer(message?).await?,
                () = self.channels.readable(), if !self.holder.has_expired() => None,
            };
            socket.send(frame).await?;
            if !self.holder.has_expired() {
                socket.send(self.channels.next_turn(&mut self.holder).await?).await?;
            }
        }
    }

    async fn answer(&mut self, message: Message) -> Result<Option<Frame>, CloseReason> {
        if matches!(message, Message::Ping(_) | Message::Pong(_)) {
            return Ok(None);
        }
        let Request { kind, action, data, echo } = match Request::parse(&message.into_data()) {
            Ok(request) => request.ok_or(CloseReason::UnsupportedVersion)?,
            Err(error) => return Ok(Some(Refusal::from(error).into_frame(Object::new()))),
        };
        // A revoked key can neither act, nor get an answer that holds what came after it.
        self.holder.check_not_revoked().await?;
        let answer = self.act(&kind, &action, data).await;
        self.holder.check_not_revoked().await?;
        Ok(answer.unwrap_or_else(|refusal| Some(refusal.into_frame(echo))))
    }

    async fn act(
        &mut self,
        kind: &str,
        action: &str,
        data: Fields,
    ) -> Result<Option<Frame>, Refusal> {
        let Self { holder, channels } = self;
        match (kind, action) {
            ("system", "pong") => Ok(None),
            ("system", "ping") => Ok(Some(Frame::system("pong", "{}"))),
            ("system", "auth_refresh") => holder.refresh(data).await.map(Some),
            _ if holder.has_expired() => {
                Err(Refusal::new("auth_required", "the API key has expired; send `auth_refresh`"))
            }
            ("system", "subscribe") => channels.subscribe(holder, data).await.map(Some),
            ("system", "unsubscribe") => channels.unsubscribe(holder, data).map(Some),
            ("system", "replay") => channels.replay(holder, data).await.map(|()| None),
            ("chat", "send") => chat::send(holder, data).await.map(Some),
            ("chat", "history") => chat::history(holder, data).await.map(Some),
            ("chat", "read") => chat::read(holder, data).await.map(Some),
            ("a2a" | "commerce", _) => Err(Refusal::new(
                "unsupported",
                format!("this publisher does not implement `{kind}`"),
            )),
            _ => Err(Refusal::invalid(format!(
                "a client cannot send the action `{}` of the type `{}`",
                excerpt(action),
                excerpt(kind)
            ))),
        }
    }
}

fn every(period: Duration) -> Interval {
    let mut ticks = interval_at(Instant::now() + period, period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    ticks
}
