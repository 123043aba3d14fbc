//! Accounts, which sum what a run and its descendants have spent against their shared limits. An
//! account lasts as long as any run that charged it.

use throughline_protocol::Spending;

/// Counts saturate here, so that the sum of two fits a database's integer.
pub(crate) const MAX_COUNT: i64 = 1 << 61;

/// What a change of a run adds to an account.
#[derive(Clone, Copy, Debug)]
pub struct Charge {
    /// Identifies the tree of runs. A run always charges the same account.
    pub account: i64,
    pub added: Spending,
    /// The change is stale if it would raise a count past this. A count that it does not raise may
    /// already be higher.
    pub limit: Spending,
}

impl Charge {
    /// The tokens, retries and steps to add.
    pub(crate) fn amounts(&self) -> [i64; 3] {
        counts(self.added)
    }

    /// For each of the amounts, the most that the account may hold before the charge.
    pub(crate) fn ceilings(&self) -> [i64; 3] {
        let (added, limit) = (self.amounts(), counts(self.limit));
        std::array::from_fn(|kind| match added[kind] == 0 || limit[kind] == MAX_COUNT {
            true => MAX_COUNT,
            false => limit[kind] - added[kind],
        })
    }
}

fn counts(Spending { tokens, retries, steps }: Spending) -> [i64; 3] {
    [tokens, retries, steps].map(|count| count.min(MAX_COUNT as u64) as i64)
}
