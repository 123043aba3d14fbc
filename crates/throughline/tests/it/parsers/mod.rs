//! The parsers, on random and on nearly valid input. Those of workflow files and expressions are
//! tested in the engine. `PROPTEST_CASES` asks for a longer search.

mod names;
mod over_http;
mod settings;
mod signed;

/// How many inputs to try on a parser that a test calls in process.
const CASES: u32 = 500;
