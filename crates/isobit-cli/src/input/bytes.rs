//! The bytes of a file or of standard input, and how far they have been read.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::report::{Result, unreadable};

/// Progress shows once this much has been read.
const LONG_READ: u64 = 8 << 20;

/// An input that shows its progress on a terminal.
pub struct Bytes {
    /// None stands for standard input.
    file: Option<File>,
    pub name: String,
    /// The size, if this is a plain file.
    pub size: Option<u64>,
    read: u64,
    bar: ProgressBar,
}

/// An input that can be read at any place, as archives are.
pub trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

impl Bytes {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let (mut file, mut name) = (None, "standard input".to_owned());
        if path != Path::new("-") {
            name = path.display().to_string();
            file = Some(File::open(path).map_err(|error| unreadable(&name, error))?);
        }
        let about = file.as_ref().and_then(|file| file.metadata().ok());
        let size = about.filter(|about| about.is_file()).map(|about| about.len());
        let template = if size.is_some() { "{wide_bar} {percent}% {eta}" } else { "{bytes} read" };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let bar = ProgressBar::with_draw_target(size, ProgressDrawTarget::hidden());
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        Ok(Self { file, name, size, read: 0, bar })
    }

    /// All of the input, of which `start` has been read. A pipe is first copied into memory.
    pub fn into_seekable(self, start: Vec<u8>) -> Result<Box<dyn Seekable>> {
        match self.size {
            Some(_) => Ok(Box::new(self)),
            None => in_memory(start, &self.name.clone(), self),
        }
    }
}

/// `start`, and then the rest of a stream.
pub fn in_memory(mut start: Vec<u8>, name: &str, mut rest: impl Read) -> Result<Box<dyn Seekable>> {
    rest.read_to_end(&mut start).map_err(|error| unreadable(name, error))?;
    Ok(Box::new(Cursor::new(start)))
}

impl Read for Bytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Short reads keep the bar moving.
        let len = buffer.len().min(1 << 20);
        let count = match &mut self.file {
            Some(file) => file.read(&mut buffer[..len])?,
            None => io::stdin().read(&mut buffer[..len])?,
        };
        if self.read < LONG_READ && self.read + count as u64 >= LONG_READ {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.read += count as u64;
        self.bar.inc(count as u64);
        Ok(count)
    }
}

impl Seek for Bytes {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = self.file.as_mut().ok_or(io::ErrorKind::NotSeekable)?.seek(to)?;
        self.bar.set_position(position);
        Ok(position)
    }
}
