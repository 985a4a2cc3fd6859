//! What the writer puts into a file for the reader to find.

/// The function that calls every outermost one.
pub(super) const ROOT_FUNCTION: &str = "[root]";
/// The call counts are only there because the format needs them.
pub(super) const CALLS_NOT_RECORDED: &str = "Calls: not recorded, so every count is 1";
/// Starts a comment with a function's name as it is written, a tab, and the system name that this includes.
pub(super) const SYSTEM_NAME: &str = "# system name of ";
