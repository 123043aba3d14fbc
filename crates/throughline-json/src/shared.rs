//! What arrays and objects have in common: one allocation, which is either a slice of a document or
//! built from other values, and is copied only when a holder changes it.

use std::sync::{Arc, OnceLock};

use crate::index::{Slice, count_indexed};

/// A value's size as compact JSON, and how deeply it nests. Sharing can make a size pass any
/// bound, so sums saturate.
#[derive(Clone, Copy)]
pub(crate) struct Measure {
    pub size: usize,
    pub depth: usize,
}

impl Measure {
    /// The measure of an array or an object with these parts.
    pub fn around(parts: impl Iterator<Item = Self>) -> Self {
        let sum = parts.fold(Self { size: 1, depth: 1 }, |sum, part| Self {
            size: sum.size.saturating_add(part.size).saturating_add(1),
            depth: sum.depth.max(part.depth + 1),
        });
        Self { size: sum.size.max(2), ..sum }
    }
}

/// An array's items or an object's members.
pub(crate) trait Parts: Clone + Default + 'static {
    fn none() -> &'static Self;

    /// Indexes a slice. Returns its parts, and the memory that they take beside the text.
    fn read(slice: &Slice) -> (Self, usize);

    fn measure(&self) -> Measure;
}

/// The shared contents of an array or an object. An empty one needs no allocation.
#[derive(Clone, Default)]
pub(crate) struct Shared<P>(Option<Arc<Node<P>>>);

#[derive(Clone)]
struct Node<P> {
    origin: Origin,
    parts: OnceLock<P>,
}

#[derive(Clone)]
enum Origin {
    Text(Slice),
    Built(OnceLock<Measure>),
}

impl<P> Node<P> {
    fn built(parts: P) -> Arc<Self> {
        Arc::new(Self { origin: Origin::Built(OnceLock::new()), parts: parts.into() })
    }
}

impl<P: Parts> Shared<P> {
    pub const EMPTY: Self = Self(None);
    /// The size of the allocation, with its reference counts.
    pub const NODE_BYTES: usize = size_of::<Node<P>>() + 2 * size_of::<usize>();

    pub fn of_text(slice: Slice) -> Self {
        Self(Some(Arc::new(Node { origin: Origin::Text(slice), parts: OnceLock::new() })))
    }

    pub fn of_parts(parts: P) -> Self {
        Self(Some(Node::built(parts)))
    }

    pub fn slice(&self) -> Option<&Slice> {
        match &self.0.as_ref()?.origin {
            Origin::Text(slice) => Some(slice),
            Origin::Built(_) => None,
        }
    }

    /// The items or members. The first call on a slice builds its index.
    pub fn parts(&self) -> &P {
        let Some(node) = &self.0 else { return P::none() };
        node.parts.get_or_init(|| {
            let (parts, bytes) = self.slice().map(P::read).unwrap_or_default();
            count_indexed(bytes);
            parts
        })
    }

    /// A clone that does not share its index, so that indexing it leaves the original small.
    pub fn without_index(&self) -> Self {
        self.slice().cloned().map_or_else(|| self.clone(), Self::of_text)
    }

    pub fn parts_if_known(&self) -> Option<&P> {
        self.0.as_ref()?.parts.get()
    }

    pub fn parts_mut(&mut self) -> &mut P {
        self.parts();
        let node = Arc::make_mut(self.0.get_or_insert_with(|| Node::built(P::default())));
        node.origin = Origin::Built(OnceLock::new());
        node.parts.get_mut().unwrap_or_else(|| unreachable!("it was just indexed"))
    }

    pub fn into_parts(self) -> P {
        self.parts();
        self.0.and_then(|node| Arc::unwrap_or_clone(node).parts.into_inner()).unwrap_or_default()
    }

    pub fn measure(&self) -> Measure {
        match self.0.as_ref().map(|node| &node.origin) {
            Some(Origin::Text(slice)) => Measure { size: slice.text().len(), depth: slice.depth() },
            Some(Origin::Built(measure)) => *measure.get_or_init(|| self.parts().measure()),
            None => P::none().measure(),
        }
    }

    /// The allocation's address, which is the same for clones and differs from that of any other
    /// live value.
    pub fn address(&self) -> Option<usize> {
        self.0.as_ref().map(|node| Arc::as_ptr(node).addr())
    }
}

impl<P: Parts + PartialEq> PartialEq for Shared<P> {
    fn eq(&self, other: &Self) -> bool {
        let texts = self.slice().zip(other.slice());
        texts.is_some_and(|(own, other)| own.text() == other.text())
            || self.parts() == other.parts()
    }
}
