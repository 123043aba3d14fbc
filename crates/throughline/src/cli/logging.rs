//! The log, on standard error.

use clap::ValueEnum;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, Default, clap::Args)]
pub struct LogFlags {
    /// How the log's lines are written
    #[arg(long, env = "THROUGHLINE_LOG_FORMAT", value_enum, default_value_t, ignore_case = true)]
    log_format: Format,
    /// The least that is logged; debug adds each request, call and delivery
    #[arg(long, env = "THROUGHLINE_LOG_LEVEL", value_enum, default_value_t, ignore_case = true)]
    log_level: Level,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Level {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
}

impl LogFlags {
    pub fn is_json(self) -> bool {
        self.log_format == Format::Json
    }

    pub fn start(self) {
        let level = match self.log_level {
            Level::Error => LevelFilter::ERROR,
            Level::Warn => LevelFilter::WARN,
            Level::Info => LevelFilter::INFO,
            Level::Debug => LevelFilter::DEBUG,
        };
        // A library's own lines could hold a URL or a header, so none is let through.
        let log =
            tracing_subscriber::registry().with(Targets::new().with_target("throughline", level));
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .with_target(false)
            .log_internal_errors(false);
        match self.log_format {
            Format::Text => log.with(lines).init(),
            Format::Json => log.with(lines.json().flatten_event(true)).init(),
        }
    }
}
