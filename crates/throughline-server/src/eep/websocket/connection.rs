//! The task that serves one WebSocket. It alternates between one request and one batch of events,
//! so a long replay does not delay requests, and a busy client does not delay events.

use std::convert::Infallible;
use std::time::Duration;

use throughline_json::Object;
use throughline_service::events::session::{Session, SystemMessage};
use throughline_service::sse::KEY_CHECK;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tungstenite::Message;

use super::frame::{ClientFrame, Frame};
use super::socket::{CloseReason, Socket};

const PING_INTERVAL: Duration = Duration::from_secs(15);

pub(super) async fn serve(mut socket: Socket, session: Session) {
    // The session is dropped before the socket closes, so a client that reconnects at once finds its
    // quota of streams freed.
    let Err(reason) = run(&mut socket, session).await;
    socket.close(reason).await;
}

async fn run(socket: &mut Socket, mut session: Session) -> Result<Infallible, CloseReason> {
    let (mut key_checks, mut pings) = (every(KEY_CHECK), every(PING_INTERVAL));
    let greeting = [session.greeting()].into_iter().chain(session.expiry_warning()?);
    socket.send(greeting.map(Frame::from)).await?;
    loop {
        let frame = tokio::select! {
            biased;
            _ = key_checks.tick() => session.check_key().await?.map(Frame::from),
            _ = pings.tick() => Some(SystemMessage::Ping {}.into()),
            message = socket.receive() => reply_to(&mut session, message?).await?,
            () = session.readable() => None,
        };
        socket.send(frame).await?;
        socket.send(session.next_batch(Frame::of_update).await?).await?;
    }
}

async fn reply_to(session: &mut Session, message: Message) -> Result<Option<Frame>, CloseReason> {
    if matches!(message, Message::Ping(_) | Message::Pong(_)) {
        return Ok(None);
    }
    let ClientFrame { command, echo } = match ClientFrame::parse(&message.into_data()) {
        Ok(frame) => frame.ok_or(CloseReason::UnsupportedVersion)?,
        Err(error) => return Ok(Some(Frame::error(error.into(), Object::new()))),
    };
    let reply = match command {
        Ok(command) => session.execute(command).await?.map_err(Into::into),
        Err(error) => Err(error),
    };
    Ok(reply.map_or_else(|error| Some(Frame::error(error, echo)), |reply| reply.map(Frame::from)))
}

fn every(period: Duration) -> Interval {
    let mut ticks = interval_at(Instant::now() + period, period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    ticks
}
