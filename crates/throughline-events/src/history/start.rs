//! The cursor with which a stream opens, before it has an event's id to give.
//!
//! A position is the time of the tenant's latest commit, which its reader may not be allowed to
//! see. So the cursor is sealed, under a fresh nonce: two of them do not even show whether
//! anything happened in between.

use data_encoding::BASE64URL_NOPAD;
use throughline_platform::World;
use throughline_protocol::Position;
use throughline_protocol::eep::START_CURSOR_PREFIX;
use throughline_store::Tenant;

pub fn start_cursor(world: &World, feed: &Tenant, position: Position) -> String {
    let plain = [label(feed), position.0.to_be_bytes().to_vec()].concat();
    let sealed = world.vault.seal(&plain, &world.random);
    format!("{START_CURSOR_PREFIX}{}", BASE64URL_NOPAD.encode(&sealed))
}

/// `None` unless [`start_cursor`] made this text for this feed.
pub(super) fn position_of(world: &World, feed: &Tenant, cursor: &str) -> Option<Position> {
    let sealed = BASE64URL_NOPAD.decode(cursor.strip_prefix(START_CURSOR_PREFIX)?.as_bytes());
    let plain = world.vault.open(&sealed.ok()?).ok()?;
    let position = plain.strip_prefix(&label(feed)[..])?.try_into().ok()?;
    Some(Position(i64::from_be_bytes(position)))
}

/// Keeps a cursor apart from another tenant's, and from anything else that is sealed.
fn label(feed: &Tenant) -> Vec<u8> {
    [START_CURSOR_PREFIX.as_bytes(), &feed.key.0.to_be_bytes()].concat()
}
