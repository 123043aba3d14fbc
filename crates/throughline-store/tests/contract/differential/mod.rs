//! SQLite and PostgreSQL are given the same random operations, and must give the same answers.

mod operation;
mod side;

use std::collections::HashMap;
use std::sync::LazyLock;

use proptest::prelude::*;
use regex::{Captures, Regex};

use crate::databases;
use operation::{Operation, operation};
use side::Side;

/// Each database chooses its own keys and positions, so they are compared by when they first appear.
#[derive(Default)]
struct Names([HashMap<String, usize>; operation::TENANTS]);

impl Names {
    fn apply(&mut self, tenant: usize, response: &str) -> String {
        static CHOSEN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(TenantKey|EntityKey|Position)\(\d+\)").unwrap());
        let names = &mut self.0[tenant];
        let rename = |found: &Captures| {
            let next = names.len();
            format!("{}#{}", &found[1], names.entry(found[0].to_owned()).or_insert(next))
        };
        CHOSEN.replace_all(response, rename).into_owned()
    }
}

async fn compare(steps: Vec<(usize, Operation)>) -> Result<(), TestCaseError> {
    let (sqlite, _directory) = databases::memory().await;
    let (postgres, _database) = databases::postgres().await;
    let (mut left, mut right) = (Side::on(&sqlite).await, Side::on(&postgres).await);
    let (mut left_names, mut right_names) = (Names::default(), Names::default());

    for (number, (tenant, operation)) in steps.iter().enumerate() {
        let expected = left_names.apply(*tenant, &left.perform(*tenant, operation).await);
        let found = right_names.apply(*tenant, &right.perform(*tenant, operation).await);
        prop_assert_eq!(expected, found, "at step {}, {:?}", number, operation);
    }
    for tenant in 0..operation::TENANTS {
        let (expected, found) = (left.contents(tenant).await, right.contents(tenant).await);
        for (expected, found) in expected.iter().zip(&found) {
            prop_assert_eq!(left_names.apply(tenant, expected), right_names.apply(tenant, found));
        }
    }
    Ok(())
}

proptest! {
    // Each case takes a database of its own. PROPTEST_CASES asks for more.
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(16, |cases| cases.parse().unwrap()),
        max_shrink_iters: 200,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn both_databases_give_the_same_answers(
        steps in prop::collection::vec((0..operation::TENANTS, operation()), 1..240),
    ) {
        tokio::runtime::Runtime::new().unwrap().block_on(compare(steps))?;
    }
}
