//! `?streamMode=`: which events a stream carries, and under what name.

use throughline_protocol::{ApiError, ErrorCode, EventType, wire_enum};

wire_enum! {
    pub enum Mode {
        Updates = "updates",
        Values = "values",
        Messages = "messages",
        Debug = "debug",
    }
}

impl Mode {
    fn admits(self, kind: &str) -> bool {
        match self {
            Self::Updates | Self::Values => {
                EventType::parse(kind).is_some_and(EventType::is_update)
            }
            Self::Messages => kind == EventType::OutputChunk.as_str(),
            Self::Debug => true,
        }
    }
}

/// One mode, or a mix of any but `values`.
#[derive(Debug)]
pub(super) struct Modes(Vec<Mode>);

impl Modes {
    pub fn parse(text: &str) -> Result<Self, ApiError> {
        let modes: Option<Vec<_>> = text.split(',').map(Mode::parse).collect();
        modes
            .filter(|modes| modes.len() == 1 || !modes.contains(&Mode::Values))
            .map(Self)
            .ok_or_else(|| {
                let message =
                    "`streamMode` is `values`, or any of `updates`, `messages` and `debug`";
                ApiError::new(ErrorCode::UnsupportedStreamMode, message)
                    .with("supported", Mode::NAMES)
            })
    }

    pub fn is_values(&self) -> bool {
        self.0 == [Mode::Values]
    }

    /// The `event:` of the frame for an event of this type, or nothing if the stream leaves it out.
    /// In a mix, that is the first listed mode to admit it.
    pub fn frame_name<'a>(&self, kind: &'a str) -> Option<&'a str> {
        let mode = self.0.iter().find(|mode| mode.admits(kind))?;
        Some(match mode {
            _ if self.0.len() > 1 => mode.as_str(),
            Mode::Values => SNAPSHOT,
            Mode::Messages => CHUNK,
            Mode::Updates | Mode::Debug => kind,
        })
    }
}

pub(super) const SNAPSHOT: &str = "state.snapshot";
pub(super) const CHUNK: &str = "ai.message.chunk";
