//! A parsed body, whose files are in memory until someone wants them.

use std::convert::Infallible;

use bytes::Bytes;
use data_encoding::HEXLOWER;
use futures_util::stream;
use http::HeaderMap;
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use sha2::{Digest, Sha256};
use throughline_engine::media::{self, header};
use throughline_json::{Str, Value};
use throughline_platform::budget::Reservation;
use throughline_platform::files::{Files, PutError};
use throughline_protocol::{ApiError, File};

use super::{form, parse};
use crate::Runtime;

const UNKNOWN_TYPE: &str = "application/octet-stream";

pub(crate) struct Content {
    shape: Shape,
    _memory: Reservation,
}

pub(super) enum Shape {
    Whole(Item),
    Form(Vec<(String, Item)>),
}

pub(super) enum Item {
    Value(Value),
    /// The file's id is empty until it is stored.
    File(File, Bytes),
}

impl Item {
    /// `name` serves if the headers give the file none.
    pub fn file(headers: &HeaderMap, name: &str, bytes: Bytes) -> Self {
        let media_type = Some(header(headers, CONTENT_TYPE)).filter(|it| !it.is_empty());
        let file = File {
            file: String::new(),
            name: given_name(headers).unwrap_or_else(|| name.to_owned()),
            media_type: media_type.as_deref().unwrap_or(UNKNOWN_TYPE).to_owned(),
            size: bytes.len() as u64,
            sha256: HEXLOWER.encode(&Sha256::digest(&bytes)),
        };
        Self::File(file, bytes)
    }

    fn value(&self) -> Value {
        match self {
            Self::Value(value) => value.clone(),
            Self::File(file, _) => file.clone().into(),
        }
    }
}

/// The name that the headers give a body as a file, unless that is empty.
pub(super) fn given_name(headers: &HeaderMap) -> Option<String> {
    media::file_name(&header(headers, CONTENT_DISPOSITION)).filter(|name| !name.is_empty())
}

impl Content {
    pub(super) fn new(shape: Shape, memory: Reservation) -> Self {
        Self { shape, _memory: memory }
    }

    pub fn value(&self) -> Value {
        match &self.shape {
            Shape::Whole(item) => item.value(),
            Shape::Form(fields) => {
                form::by_name(fields.iter().map(|(name, item)| (name.clone(), item.value()))).into()
            }
        }
    }

    /// The text in a form that is only `payload=` and a JSON object, as GitHub and Slack send.
    pub fn payload_field(&self) -> Option<Str> {
        let Shape::Form(fields) = &self.shape else { return None };
        let [(name, Item::Value(Value::String(text)))] = &fields[..] else { return None };
        (name == "payload" && text.trim_start().starts_with('{')).then(|| text.clone())
    }

    /// Replaces such a form by its JSON.
    pub async fn unwrap_payload(&mut self, runtime: &Runtime) -> Result<(), ApiError> {
        let Some(text) = self.payload_field() else { return Ok(()) };
        let size = text.len();
        let parsed = runtime.blocking.run(size, || parse::json_of("the field `payload`", text));
        self.shape = Shape::Whole(Item::Value(parsed.await??));
        Ok(())
    }

    fn files(&mut self) -> Vec<(&mut File, &Bytes)> {
        let items = match &mut self.shape {
            Shape::Whole(item) => vec![item],
            Shape::Form(fields) => fields.iter_mut().map(|(_, item)| item).collect(),
        };
        let files = items.into_iter().filter_map(|item| match item {
            Item::File(file, bytes) => Some((file, &*bytes)),
            Item::Value(_) => None,
        });
        files.collect()
    }

    /// The hash of the first file, if there is one.
    pub fn first_hash(&mut self) -> Option<String> {
        self.files().first().map(|(file, _)| file.sha256.clone())
    }

    /// Gives each file its id: that of an equal one among `stored`, or else a new one under which
    /// it is stored. Returns whether there are any files.
    pub async fn store_files(
        &mut self,
        files: &Files,
        mut stored: Vec<File>,
    ) -> Result<bool, ApiError> {
        for (file, bytes) in self.files() {
            let is_equal =
                |other: &&File| File { file: String::new(), ..(*other).clone() } == *file;
            if let Some(equal) = stored.iter().find(is_equal) {
                file.clone_from(equal);
                continue;
            }
            let bytes = stream::iter([Ok::<_, Infallible>(bytes.clone())]);
            let new = Box::pin(files.put(&file.name, &file.media_type, bytes)).await;
            *file = new.map_err(|error| match error {
                PutError::Store(error) => error.into(),
                other => ApiError::invalid(other.to_string()),
            })?;
            stored.push(file.clone());
        }
        Ok(!stored.is_empty())
    }

    /// Has the stored files deleted, except any that a run names.
    pub fn discard_files(&mut self, files: &Files) {
        self.files().into_iter().for_each(|(file, _)| files.discard(file));
    }
}
