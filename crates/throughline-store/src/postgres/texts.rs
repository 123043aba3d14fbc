//! The large texts of a batch, which are sent as one binary `bytea[]` beside its JSON.

use std::error::Error;

use bytes::{Bytes, BytesMut};
use hipstr::HipStr;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

#[derive(Clone, Debug, Default)]
pub(super) struct Texts(Vec<Bytes>);

impl Texts {
    /// Returns the text's number, counting from 1.
    pub fn add(&mut self, text: HipStr<'static>) -> usize {
        self.add_bytes(Bytes::from_owner(text.into_bytes()))
    }

    pub fn add_bytes(&mut self, bytes: Bytes) -> usize {
        self.0.push(bytes);
        self.count()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(|text| &text[..])
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }
}

impl<'a> FromIterator<&'a Texts> for Texts {
    fn from_iter<I: IntoIterator<Item = &'a Texts>>(lists: I) -> Self {
        Self(lists.into_iter().flat_map(|texts| texts.0.iter().cloned()).collect())
    }
}

impl ToSql for Texts {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        // Leaves room for the rest of the message, whose last bytes would otherwise double the
        // buffer.
        out.reserve(self.bytes() + 4 * self.count() + 256);
        Vec::from_iter(self.iter()).to_sql(kind, out)
    }

    fn accepts(kind: &Type) -> bool {
        *kind == Type::BYTEA_ARRAY
    }

    to_sql_checked!();
}
