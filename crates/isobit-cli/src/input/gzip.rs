//! Expanding a gzip file, within a limit.

use std::fs::File;
use std::io::{self, Read, Take};
use std::path::Path;

use flate2::read::MultiGzDecoder;

/// A file may expand to this many bytes, or to this many times its size if that is more.
const EXPANSION_LIMIT: u64 = 256 << 20;
const EXPANSION_RATIO: u64 = 100;
/// A file that is past the ratio after this many bytes is measured before more of it is used.
const SUSPECT_BYTES: u64 = 1 << 20;

pub struct Gzip<'a, R> {
    /// The limit of its input counts down, and so tells how much has been read.
    decoder: MultiGzDecoder<Take<R>>,
    expanded: u64,
    /// The size of a plain file. Of a pipe, only what has been read is known.
    size: Option<u64>,
    /// The path of a plain file that has not been measured.
    unmeasured: Option<&'a Path>,
}

fn damaged(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("its gzip data is truncated or damaged: {error}"))
}

impl<'a, R: Read> Gzip<'a, R> {
    /// Expands `input`, which is the file at `path` if it has a `size`.
    pub fn new(input: R, path: &'a Path, size: Option<u64>) -> Self {
        let decoder = MultiGzDecoder::new(input.take(u64::MAX));
        Self { decoder, expanded: 0, size, unmeasured: size.map(|_| path) }
    }

    fn must_be_within_limit(&mut self) -> io::Result<()> {
        let packed = u64::MAX - self.decoder.get_ref().limit();
        let by_ratio = |packed: u64| packed.saturating_mul(EXPANSION_RATIO);
        let limit = EXPANSION_LIMIT.max(by_ratio(self.size.unwrap_or(packed)));
        let mut expanded = self.expanded;
        // Expanding alone is far quicker than parsing, and takes no memory.
        let is_suspect = expanded > SUSPECT_BYTES.max(by_ratio(packed));
        if let Some(path) = self.unmeasured.take_if(|_| is_suspect) {
            let mut whole = MultiGzDecoder::new(File::open(path)?).take(limit.saturating_add(1));
            expanded = io::copy(&mut whole, &mut io::sink()).map_err(damaged)?;
        }
        if expanded <= limit {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "it expands past the limit of {EXPANSION_LIMIT} bytes and {EXPANSION_RATIO} times its \
             size; if you trust it, pipe it in through gzip -dc"
        )))
    }
}

impl<R: Read> Read for Gzip<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = buffer.len().min(SUSPECT_BYTES as usize);
        let count = self.decoder.read(&mut buffer[..len]).map_err(damaged)?;
        self.expanded += count as u64;
        self.must_be_within_limit().map(|()| count)
    }
}
