//! The `throughline` command.

/// The system's allocator keeps what each thread once needed, which after a few long runs is several
/// times what is in use.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Large blocks go back to the system at once. Kept for reuse, they take as much again as the budget.
    const KIBIBYTES: std::ffi::c_long = 512;
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, KIBIBYTES);
    throughline::command_line()
}
