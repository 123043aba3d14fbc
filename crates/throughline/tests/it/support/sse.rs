//! Reading server-sent events.

use super::{Value, wait};

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub id: Option<String>,
    pub event: String,
    pub data: Value,
}

impl Frame {
    /// The id of a frame in a run's stream.
    #[track_caller]
    pub fn sequence(&self) -> u64 {
        self.id.as_ref().expect("the frame has no id").parse().unwrap()
    }
}

/// Yields frames until the host ends the stream. A broken connection fails the test.
pub struct Stream {
    response: reqwest::Response,
    unread: Vec<u8>,
}

impl Stream {
    #[track_caller]
    pub(super) fn of(response: reqwest::Response) -> Self {
        assert_eq!(response.status(), 200, "{}", wait("a body", response.text()).unwrap());
        let headers = response.headers();
        assert_eq!(headers["content-type"], "text/event-stream");
        if !response.url().path().starts_with("/eep/") {
            assert_eq!(headers["openwop-version"], "2.0");
        }
        Self { response, unread: Vec::new() }
    }

    /// The frames up to and including the next one with this name.
    #[track_caller]
    pub fn until(&mut self, event: &str) -> Vec<Frame> {
        let mut frames = Vec::new();
        for frame in self {
            let is_last = frame.event == event;
            frames.push(frame);
            if is_last {
                return frames;
            }
        }
        panic!("the stream ended without `{event}`: {frames:#?}")
    }

    /// The frames from here to the stream's end.
    pub fn rest(self) -> Vec<Frame> {
        self.collect()
    }

    /// The lines up to the next empty one, whether they are a frame or a comment.
    pub fn block(&mut self) -> Option<String> {
        let mut searched = 0;
        loop {
            if let Some(end) = memchr::memmem::find(&self.unread[searched..], b"\n\n") {
                return Some(
                    String::from_utf8(self.unread.drain(..searched + end + 2).collect()).unwrap(),
                );
            }
            searched = self.unread.len().saturating_sub(1);
            let Some(chunk) = wait("a frame", self.response.chunk()).unwrap() else {
                assert!(self.unread.is_empty(), "the stream ended inside a frame");
                return None;
            };
            self.unread.extend_from_slice(&chunk);
        }
    }
}

impl Iterator for Stream {
    type Item = Frame;

    fn next(&mut self) -> Option<Frame> {
        // Keep-alive comments would otherwise put the deadline off for ever.
        const MOST_COMMENTS: usize = 3;
        for _ in 0..MOST_COMMENTS {
            let block = self.block()?;
            let field = |name| block.lines().find_map(|line| line.strip_prefix(name));
            if let Some(data) = field("data: ") {
                return Some(Frame {
                    id: field("id: ").map(str::to_owned),
                    event: field("event: ").unwrap_or("message").to_owned(),
                    data: throughline_json::from_str(data).unwrap(),
                });
            }
        }
        panic!("gave up waiting for a frame")
    }
}
