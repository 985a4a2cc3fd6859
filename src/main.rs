//! The `profconv` command.

fn main() {}
