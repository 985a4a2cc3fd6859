//! The `profconv` command.

fn main() -> std::process::ExitCode {
    profconv::cli::run(&profconv::Registry::default())
}
