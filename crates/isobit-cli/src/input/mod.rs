//! Opening the files of a command, in whichever format they have.

mod arrays;
mod bytes;
mod flags;
mod format;
mod gzip;

use std::cell::Cell;
use std::io::{Cursor, Read};
use std::path::Path;

pub use arrays::{Input, TEXT_PIECE};
use arrays::{Stored, Text};
pub use bytes::Bytes;
use bytes::Seekable;
pub use flags::TextFlags;
use format::{Format, SIGNATURE_BYTES};
use gzip::Gzip;
use isobit::{AnyArray, DType, Device, npy, npz, safetensors};
use isobit_text::Table;

use crate::report::{Failure, Result, unreadable};
use crate::types::ON_REQUEST;

/// An error lists no more of an archive's arrays than this.
const LISTED_ARRAYS: usize = 12;

/// What a file is to be read as.
#[derive(Clone, Copy, Default)]
pub struct Request {
    /// The type to convert to. With none, a binary file keeps its own.
    pub dtype: Option<DType>,
    /// The type of a text, where `dtype` has none. With neither, it is `f32`.
    pub text_type: Option<DType>,
    /// Whether `--columns` is not meant for this file, as for indices and masks.
    pub takes_all_columns: bool,
}

/// Opens the files of one command.
pub struct Files<'a> {
    flags: &'a TextFlags,
    has_read_text: Cell<bool>,
}

/// What a command does with an open file.
type Consume<'a> = &'a mut dyn FnMut(Box<dyn Input + '_>) -> Result<AnyArray>;

/// What a command makes of the text of a sparse matrix, which has this name.
pub type UseSparse<'a> = &'a dyn Fn(&mut dyn Read, &str) -> Result<AnyArray>;

/// One file that is being read.
struct Reading<'a> {
    files: &'a Files<'a>,
    request: Request,
    name: &'a str,
    /// What follows the colon in `FILE:NAME`.
    part: Option<&'a str>,
    consume: Consume<'a>,
    use_sparse: Option<UseSparse<'a>>,
    notes: Vec<String>,
}

/// Splits `FILE:NAME`, unless there is a file of that whole name. `NAME` may have more colons.
pub fn split_operand(operand: &Path) -> (&Path, Option<&str>) {
    let text = operand.to_str().filter(|_| !operand.exists()).unwrap_or_default();
    let is_file = |path: &Path| path == Path::new("-") || (path.exists() && !path.is_dir());
    let splits = text.match_indices(':').map(|(at, _)| (Path::new(&text[..at]), &text[at + 1..]));
    match splits.into_iter().find(|split| is_file(split.0)) {
        Some((path, part)) => (path, Some(part)),
        None => (operand, None),
    }
}

/// The first bytes of `input`, and the format that they show.
fn signature(input: &mut dyn Read, path: &Path, name: &str) -> Result<(Vec<u8>, Format)> {
    let mut start = Vec::new();
    let read = input.take(SIGNATURE_BYTES).read_to_end(&mut start);
    read.map_err(|error| unreadable(name, error))?;
    let format = Format::of(&start, path).map_err(|why| unreadable(name, why))?;
    Ok((start, format))
}

impl<'a> Files<'a> {
    pub fn new(flags: &'a TextFlags) -> Self {
        Self { flags, has_read_text: Cell::new(false) }
    }

    /// Fails if a flag for text was given, and no text was read.
    pub fn must_have_used_flags(&self) -> Result<()> {
        match self.flags.given().filter(|_| !self.has_read_text.get()) {
            Some(flag) => {
                Err(Failure::usage(format!("{flag} is for tables of text, and none was read")))
            }
            None => Ok(()),
        }
    }

    /// The whole array of `operand`.
    pub fn read(&self, operand: &Path, request: Request, device: &Device) -> Result<AnyArray> {
        self.stream(operand, request, &mut |input| input.whole(device))
    }

    /// Passes `operand` to `consume`, which reads it to its end, and then prints its notes.
    pub fn stream(
        &self,
        operand: &Path,
        request: Request,
        consume: Consume<'_>,
    ) -> Result<AnyArray> {
        self.open(operand, request, consume, None)
    }

    /// As `stream`, where a sparse matrix goes to `use_sparse` if that is given.
    pub fn open(
        &self,
        operand: &Path,
        request: Request,
        consume: Consume<'_>,
        use_sparse: Option<UseSparse<'_>>,
    ) -> Result<AnyArray> {
        let (path, part) = split_operand(operand);
        let bytes = Bytes::open(path)?;
        let name = &bytes.name.clone();
        let mut reading =
            Reading { files: self, request, name, part, consume, use_sparse, notes: Vec::new() };
        let result = reading.file(bytes, path)?;
        reading.notes.iter().for_each(|text| note!("note: {name}: {text}"));
        Ok(result)
    }
}

impl Reading<'_> {
    fn file(&mut self, mut bytes: Bytes, path: &Path) -> Result<AnyArray> {
        let (start, format) = signature(&mut bytes, path, self.name)?;
        let size = bytes.size;
        match format {
            Format::Npy => self.npy(&mut Cursor::new(start).chain(bytes), size),
            Format::Text => self.text(&mut Cursor::new(start).chain(bytes)),
            Format::MatrixMarket => self.sparse(&mut Cursor::new(start).chain(bytes)),
            Format::Npz => self.npz(bytes.into_seekable(start)?),
            Format::Safetensors => self.safetensors(bytes.into_seekable(start)?),
            Format::Gzip => {
                self.gzip(&mut Gzip::new(Cursor::new(start).chain(bytes), path, size), path)
            }
        }
    }

    fn gzip(&mut self, input: &mut dyn Read, path: &Path) -> Result<AnyArray> {
        let (start, format) = signature(input, &path.with_extension(""), self.name)?;
        match format {
            Format::Npy => self.npy(&mut Cursor::new(start).chain(input), None),
            Format::Text => self.text(&mut Cursor::new(start).chain(input)),
            Format::MatrixMarket => self.sparse(&mut Cursor::new(start).chain(input)),
            Format::Npz => self.npz(bytes::in_memory(start, self.name, input)?),
            Format::Safetensors => self.safetensors(bytes::in_memory(start, self.name, input)?),
            Format::Gzip => Err(unreadable(self.name, "it is compressed twice: unpack it once")),
        }
    }

    fn text(&mut self, input: &mut dyn Read) -> Result<AnyArray> {
        self.files.has_read_text.set(true);
        let mut options = self.files.flags.options();
        if let Some(list) = self.part {
            options.columns = list.split(',').map(String::from).collect();
        } else if self.request.takes_all_columns {
            options.columns.clear();
        }
        let (name, Request { dtype, text_type, .. }) = (self.name, self.request);
        let dtype = dtype.or(text_type).unwrap_or(DType::F32);
        let mut table = Table::open(input, dtype, &options).map_err(|why| unreadable(name, why))?;
        let result = (self.consume)(Box::new(Text { table: &mut table, name, dtype }))?;
        self.notes = table.notes();
        Ok(result)
    }

    fn sparse(&mut self, input: &mut dyn Read) -> Result<AnyArray> {
        match (self.use_sparse, self.part) {
            (Some(use_sparse), None) => use_sparse(input, self.name),
            _ => Err(unreadable(
                self.name,
                "it is a sparse matrix, which only the first operand of matmul and of to_dense can be",
            )),
        }
    }

    fn npy(&mut self, input: &mut dyn Read, size: Option<u64>) -> Result<AnyArray> {
        if let Some(part) = self.part {
            let reason = format!("a .npy file has one array and no names: drop :{part}");
            return Err(unreadable(self.name, reason));
        }
        let result = self.stored(npy::Reader::new(&mut *input, self.name, size)?)?;
        // Reading on also has a gzip file test its checksum.
        let mut rest = Vec::new();
        input.take(6).read_to_end(&mut rest).map_err(|error| unreadable(self.name, error))?;
        match &rest[..] {
            b"" => {}
            b"\x93NUMPY" => self.notes.push("read only the first of its arrays".into()),
            _ => self.notes.push("skipped the bytes that follow its array".into()),
        }
        Ok(result)
    }

    fn npz(&mut self, input: Box<dyn Seekable>) -> Result<AnyArray> {
        let mut archive = npz::Archive::new(input, self.name)?;
        if archive.names().is_empty() {
            let reason = "it is a zip archive with no .npy file in it: save a workbook as CSV, \
                          save a PyTorch file as .safetensors, or unzip it";
            return Err(unreadable(self.name, reason));
        }
        let array = self.pick(archive.names())?;
        self.stored(archive.reader(&array)?)
    }

    fn safetensors(&mut self, input: Box<dyn Seekable>) -> Result<AnyArray> {
        let mut archive = safetensors::Archive::new(input, self.name)?;
        let array = self.pick(archive.names())?;
        self.stored(archive.reader(&array)?)
    }

    /// The name that the user gave, or else that of the only array.
    fn pick(&self, names: &[String]) -> Result<String> {
        let listed = &names[..names.len().min(LISTED_ARRAYS)];
        let dots = if listed.len() < names.len() { " and more" } else { "" };
        match (self.part, names) {
            (Some(part), _) => Ok(part.into()),
            (None, [only]) => Ok(only.clone()),
            (None, []) => Err(unreadable(self.name, "it holds no arrays")),
            (None, _) => Err(unreadable(
                self.name,
                format!("it holds {} arrays, {listed:?}{dots}: pick one as FILE:NAME", names.len()),
            )),
        }
    }

    fn stored(&mut self, reader: npy::Reader<impl Read>) -> Result<AnyArray> {
        let keeps_type =
            self.request.dtype.map_or(!reader.is_exact(), |dtype| ON_REQUEST.contains(&dtype));
        let reader = if keeps_type { reader.keep_type() } else { reader };
        let dtype = self.request.dtype.unwrap_or(reader.dtype());
        (self.consume)(Box::new(Stored { reader, dtype }))
    }
}
