//! The stored form of a block: for each term, the positions of the entries that have it.
//!
//! Terms are spread over buckets, so that a search reads only a small part of each block. A bucket
//! is a row of lists. Each has its term in four bytes, the number of bytes that follow, and then its
//! positions from the highest down, each as its distance from the one before or from the block's
//! end. All but the term are LEB128.

use throughline_protocol::Position;

use super::terms::Term;

const BUCKETS: u32 = 16;

impl Term {
    pub(super) fn bucket(self) -> u32 {
        self.0 % BUCKETS
    }
}

/// The buckets of a block that ends at `last`, without those that are empty. `postings` are in the
/// order of their positions.
pub(super) fn encode(mut postings: Vec<(Term, Position)>, last: Position) -> Vec<(u32, Vec<u8>)> {
    // The positions ascend already, and a stable sort keeps them so.
    postings.sort_by_key(|(term, _)| *term);
    postings.dedup();
    let mut buckets = Vec::from_iter((0..BUCKETS).map(|number| (number, Vec::new())));
    let mut list = Vec::new();
    for of_term in postings.chunk_by(|one, next| one.0 == next.0) {
        let (term, mut previous) = (of_term[0].0, last);
        for (_, position) in of_term.iter().rev() {
            write_number(&mut list, previous.0.abs_diff(position.0));
            previous = *position;
        }
        let (_, bucket) = &mut buckets[term.bucket() as usize];
        bucket.extend(term.0.to_le_bytes());
        write_number(bucket, list.len() as u64);
        bucket.append(&mut list);
    }
    buckets.retain(|(_, bucket)| !bucket.is_empty());
    buckets
}

/// Adds the positions that a bucket lists under any of `terms`, which are sorted. Returns `None` if
/// the bucket is damaged.
pub(super) fn decode(
    mut bucket: &[u8],
    terms: &[Term],
    last: Position,
    positions: &mut Vec<Position>,
) -> Option<()> {
    while !bucket.is_empty() {
        let (term, mut rest) = bucket.split_first_chunk()?;
        let length = usize::try_from(read_number(&mut rest)?).ok()?;
        let mut list;
        (list, bucket) = rest.split_at_checked(length)?;
        if terms.binary_search(&Term(u32::from_le_bytes(*term))).is_ok() {
            let mut position = last.0;
            while !list.is_empty() {
                position = position.checked_sub_unsigned(read_number(&mut list)?)?;
                positions.push(Position(position));
            }
        }
    }
    Some(())
}

fn write_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn read_number(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_gives_back_the_positions_of_its_terms_and_damage_is_noticed() {
        let (one, other, last) = (Term(3), Term(3 + BUCKETS), Position(1 << 60));
        let postings = [(one, 1), (one, 1), (Term(4), 7), (one, 129), (other, 200), (one, last.0)];
        let buckets = encode(postings.map(|(term, at)| (term, Position(at))).into(), last);
        assert_eq!(Vec::from_iter(buckets.iter().map(|(number, _)| *number)), [3, 4]);

        let (bucket, mut found) = (&buckets[0].1, Vec::new());
        decode(bucket, &[one], last, &mut found).unwrap();
        assert_eq!(found, [last, Position(129), Position(1)]);
        assert_eq!(decode(&bucket[..bucket.len() - 1], &[one], last, &mut found), None);
    }
}
