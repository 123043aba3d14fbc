//! W3C trace context.

use std::fmt;
use std::sync::Arc;

/// The trace that some work belongs to, and the span that started it. It displays as a
/// `traceparent`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceContext {
    pub trace: u128,
    pub span: u64,
    pub flags: u8,
    /// The `tracestate`, in printable ASCII.
    pub state: Option<Arc<str>>,
}

impl TraceContext {
    /// The length of a `traceparent`.
    pub const BYTES: usize = 55;
    pub const SAMPLED: u8 = 1;

    /// The standard asks a system to pass on a `tracestate` of at least this length.
    const MAX_STATE_BYTES: usize = 512;

    /// As the standard requires, a malformed `parent` gives no context, and a malformed `state` is dropped.
    pub fn parse(parent: &str, state: &str) -> Option<Self> {
        let mut fields = parent.split('-');
        let mut hex = |digits: usize| {
            let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
            let field = fields.next().filter(|f| f.len() == digits && f.bytes().all(is_digit))?;
            u128::from_str_radix(field, 16).ok()
        };
        let (version, trace, span, flags) = (hex(2)?, hex(32)?, hex(16)? as u64, hex(2)? as u8);
        // A later version may add fields.
        let is_whole = version != 0 || fields.next().is_none();
        let keeps_state = (1..=Self::MAX_STATE_BYTES).contains(&state.len())
            && state.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        (is_whole && version != 0xff && trace != 0 && span != 0).then(|| Self {
            trace,
            span,
            flags,
            state: keeps_state.then(|| state.into()),
        })
    }

    /// The context for work that `span` starts. That span is recorded, so the context is sampled.
    pub fn within(&self, span: u64) -> Self {
        Self { span, flags: self.flags | Self::SAMPLED, ..self.clone() }
    }
}

impl fmt::Display for TraceContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00-{:032x}-{:016x}-{:02x}", self.trace, self.span, self.flags)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALID: &str = "00-000102030405060708090a0b0c0d0e0f-00000000000000a1-01";

    #[test]
    fn a_context_is_taken_only_if_it_is_well_formed() {
        let parsed = |text: &str| TraceContext::parse(text, "").map(|found| found.to_string());
        assert_eq!(parsed(VALID).as_deref(), Some(VALID));
        assert_eq!(parsed(&format!("01{}-more", &VALID[2..])).as_deref(), Some(VALID));
        for faulty in [
            String::new(),
            VALID.to_uppercase(),
            format!("{VALID}-more"),
            format!("ff{}", &VALID[2..]),
            VALID.replace("a1", "00"),
            VALID.replace("-0001", "-+001"),
            format!("00-{:032}{}", 0, &VALID[35..]),
        ] {
            assert_eq!(parsed(&faulty), None, "{faulty}");
        }
    }

    #[test]
    fn a_state_that_cannot_be_stored_is_left_out() {
        let state = |text: &str| TraceContext::parse(VALID, text).unwrap().state;
        assert_eq!(state("a=1, b=2").as_deref(), Some("a=1, b=2"));
        assert_eq!([state("a=\t1"), state("a=é"), state(&"a".repeat(513))], [None, None, None]);
    }
}
