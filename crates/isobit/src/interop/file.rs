//! What all file formats share: errors that name the file, and atomic writes.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::{Error, Result};

pub fn io_error(name: &str, error: io::Error) -> Error {
    Error::Io { kind: error.kind(), message: format!("{name}: {error}") }
}

pub fn damaged(name: &str, reason: String) -> Error {
    io_error(name, io::Error::new(io::ErrorKind::InvalidData, reason))
}

/// Opens a file to be read, and gives its name for errors.
pub fn open(path: &Path) -> Result<(File, String)> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| io_error(&name, error))?;
    Ok((file, name))
}

/// Writes a file atomically: after a failure, an older file is as it was. `fill` gets the file and
/// its name for errors.
///
/// This is exported for isobit's command line, and is no part of the stable interface.
pub fn replace(path: &Path, fill: impl FnOnce(&mut File, &str) -> Result<()>) -> Result<()> {
    let name = path.display().to_string();
    let failed = |error| io_error(&name, error);
    // A link is followed, and a pipe or a device is written to as it is.
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|about| !about.is_file()) {
        return fill(&mut File::options().write(true).open(path).map_err(failed)?, &name);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(failed)?;
    let folder = path.parent().unwrap_or(&path);
    let create = |name: &Path| File::create_new(name);
    let mut file = tempfile::Builder::new().make_in(folder, create).map_err(failed)?;
    fill(file.as_file_mut(), &name)?;
    if let Some(about) = existing {
        file.as_file().set_permissions(about.permissions()).map_err(failed)?;
    }
    file.as_file().sync_all().map_err(failed)?;
    file.persist(path).map(drop).map_err(|failure| failed(failure.error))
}
