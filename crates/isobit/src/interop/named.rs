//! What the formats with several named arrays share.

use std::io;

use super::file::io_error;
use crate::Error;

/// An error lists no more names than this.
const LISTED: usize = 12;

/// The error for an array that `file` lacks. It lists those that are there.
pub fn not_found(file: &str, wanted: &str, names: &[String]) -> Error {
    let listed = &names[..names.len().min(LISTED)];
    let rest = match names.len() - listed.len() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let reason = format!("it has no array {wanted:?}, only {listed:?}{rest}");
    io_error(file, io::Error::new(io::ErrorKind::NotFound, reason))
}
