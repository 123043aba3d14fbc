//! The seeded generator behind every random choice in a simulation.

use std::time::Duration;

use throughline_platform::world::Random;

#[derive(Clone)]
pub struct Rng(pub Random);

impl Rng {
    pub fn below(&self, bound: u64) -> u64 {
        self.0.number() % bound
    }

    pub fn chance(&self, percent: u64) -> bool {
        self.below(100) < percent
    }

    pub fn pick<T: Copy>(&self, options: &[T]) -> T {
        options[self.below(options.len() as u64) as usize]
    }

    /// Sleeps for a random number of virtual milliseconds, up to the given one.
    pub async fn sleep_up_to(&self, most_millis: u64) {
        tokio::time::sleep(Duration::from_millis(self.below(most_millis + 1))).await;
    }
}
