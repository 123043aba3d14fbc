//! The `throughline` command.

/// The system's allocator keeps what each thread once needed, which after a few long runs is several
/// times what is in use.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    throughline::command_line()
}
