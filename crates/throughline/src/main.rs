//! The `throughline` command.

fn main() -> std::process::ExitCode {
    throughline::command_line()
}
