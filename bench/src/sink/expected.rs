//! What a sink requires of each request's body.

use std::sync::OnceLock;

use anyhow::Result;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use memchr::memmem::Finder;
use serde_json::Value;

pub enum Expected {
    Anything,
    Part(Box<Finder<'static>>),
    /// A sender writes a value the same way each time. So only its first body is parsed, and the
    /// others are compared with that `text` as they come in.
    Json {
        value: Value,
        text: OnceLock<Vec<u8>>,
    },
}

impl Expected {
    pub fn part(text: &str) -> Self {
        match text {
            "" => Self::Anything,
            _ => Self::Part(Box::new(Finder::new(text).into_owned())),
        }
    }

    pub fn json(text: &str) -> Result<Self> {
        Ok(Self::Json { value: serde_json::from_str(text)?, text: OnceLock::new() })
    }

    /// Reads the body to its end.
    pub async fn is_met_by(&self, mut body: Incoming) -> hyper::Result<bool> {
        match self {
            Self::Anything => {
                while body.frame().await.transpose()?.is_some() {}
                Ok(true)
            }
            Self::Part(part) => Ok(part.find(&body.collect().await?.to_bytes()).is_some()),
            Self::Json { value, text } => {
                let known = text.get().map(Vec::as_slice);
                let Some(other) = unless_same(body, known.unwrap_or_default()).await? else {
                    return Ok(known.is_some());
                };
                let right = serde_json::from_slice::<Value>(&other).is_ok_and(|it| it == *value);
                if right {
                    text.get_or_init(|| other);
                }
                Ok(right)
            }
        }
    }
}

/// The body, if it differs from `known`. Nothing is copied for as long as they agree.
async fn unless_same(mut body: Incoming, known: &[u8]) -> hyper::Result<Option<Vec<u8>>> {
    let mut agreed = 0;
    while let Some(frame) = body.frame().await {
        let data = frame?.into_data().unwrap_or_default();
        if !known[agreed..].starts_with(&data) {
            let rest = body.collect().await?.to_bytes();
            return Ok(Some([&known[..agreed], &data, &rest].concat()));
        }
        agreed += data.len();
    }
    Ok((agreed < known.len()).then(|| known[..agreed].to_vec()))
}
