//! A tail's position in the feed, and the file that keeps it between commands.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use throughline_protocol::eep::START_CURSOR_PREFIX;
use throughline_protocol::{EventId, Timestamp};

use super::{Exit, Failure, Result};

/// More than any cursor needs. A longer file holds something else, and is not overwritten.
const MAX_FILE_BYTES: u64 = 256;

#[derive(Clone, PartialEq)]
pub enum Cursor {
    /// An event's id, or the id with which a stream opened.
    After(String),
    /// Every retained event from this time on. It is used until the tail has an id.
    From(Timestamp),
}

impl Cursor {
    /// Returns `None` if `id` has the form of neither kind of id.
    pub fn after(id: &str) -> Option<Self> {
        let is_token = |text: &str| text.bytes().all(|byte| byte.is_ascii_graphic());
        let is_start = id.strip_prefix(START_CURSOR_PREFIX).is_some_and(is_token);
        (is_start || EventId::parse(id).is_some()).then(|| Self::After(id.to_owned()))
    }

    /// Returns `None` if the file is missing or empty.
    pub fn load(path: &Path) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(unusable(path, &error)),
            Ok(0) => return Ok(None),
            Ok(_) => {}
        }
        let saved = String::from_utf8_lossy(&bytes);
        let saved = saved.trim_start_matches('\u{feff}').trim();
        let time = || saved.parse().ok().map(Self::From);
        Self::after(saved).or_else(time).map(Some).ok_or_else(|| {
            let message = format!("{} holds something other than a cursor", path.display());
            Failure::invalid(message, "give --cursor a file of its own")
        })
    }

    /// Replaces the file atomically, so that it holds a cursor even if the command is killed.
    pub fn save(&self, path: &Path) -> Result {
        let saved = match self {
            Self::After(id) => id.clone(),
            Self::From(time) => time.to_string(),
        };
        let write = || -> io::Result<()> {
            // Replace a symbolic link's target and not the link, and never a device such as /dev/null.
            let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            if path.exists() && !path.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
            writeln!(file, "{saved}")?;
            file.as_file().sync_data()?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().map_err(|error| unusable(path, &error))
    }
}

fn unusable(path: &Path, error: &io::Error) -> Failure {
    let message = format!("cannot keep the cursor in {}: {error}", path.display());
    Failure::new(Exit::Failed, message, "give --cursor a file in a directory that you can write to")
}
