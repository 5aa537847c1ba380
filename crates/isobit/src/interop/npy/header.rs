//! What a file's header says, and how its elements become ours.

use std::io::Read;

use isobit_core::{DType, Layout, float_mode};
use npyz::{Endianness, NpyHeader, TypeChar};

/// NumPy refuses longer headers too.
const LONGEST: usize = 10_000;

/// Turns one little-endian number of the file into the four bytes of ours.
type Convert = fn(&[u8]) -> [u8; 4];

pub struct Header {
    pub shape: Vec<usize>,
    pub fortran: bool,
    pub dtype: DType,
    /// The size of the header, and of one element in the file.
    pub bytes: usize,
    pub item_bytes: usize,
    big_endian: bool,
    convert: Option<Convert>,
}

fn array<const N: usize>(bytes: &[u8]) -> [u8; N] {
    std::array::from_fn(|i| bytes[i])
}

/// The preamble and the header's text.
fn read_bytes(input: &mut impl Read) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let mut extend = |bytes: &mut Vec<u8>, count: usize| match input
        .by_ref()
        .take(count as u64)
        .read_to_end(bytes)
    {
        Ok(read) if read == count => Ok(()),
        Ok(_) => Err("the file ends inside its header".to_owned()),
        Err(error) => Err(error.to_string()),
    };
    extend(&mut bytes, 8)?;
    match bytes.strip_prefix(b"\x93NUMPY") {
        Some([1, _]) => extend(&mut bytes, 2)?,
        Some([2 | 3, _]) => extend(&mut bytes, 4)?,
        Some(version) => {
            return Err(format!("it has version {}, and only 1 to 3 can be read", version[0]));
        }
        None => return Err("it is no .npy file".into()),
    }
    let (start, len) =
        (bytes.len(), bytes[8..].iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte)));
    if len > LONGEST {
        return Err(format!("its header claims {len} bytes, past the limit of {LONGEST}"));
    }
    extend(&mut bytes, len)?;
    // The parser is slow on deep nesting and multiplies the lengths unchecked, so look first.
    let text = String::from_utf8_lossy(&bytes[start..]);
    if text.matches(['(', '[', '{']).count() != 2 {
        return Err(
            "its header is damaged, or describes records; only plain numbers can be read".into()
        );
    }
    let lengths = text
        .split(['(', ')'])
        .nth(1)
        .unwrap_or_default()
        .split(',')
        .map(str::trim)
        .filter(|len| !len.is_empty());
    let lengths: Result<Vec<usize>, _> = lengths.map(str::parse).collect();
    Layout::contiguous(&lengths.map_err(|_| "its header has no valid shape")?)
        .map_err(|error| error.to_string())?;
    Ok(bytes)
}

impl Header {
    pub fn read(input: &mut impl Read) -> Result<Self, String> {
        let bytes = read_bytes(input)?;
        let header = NpyHeader::from_reader(&bytes[..])
            .map_err(|error| format!("its header is damaged: {error}"))?;
        let unknown =
            || format!("its type, {}, is no number that isobit has", header.dtype().descr());
        let npyz::DType::Plain(stored) = header.dtype() else { return Err(unknown()) };
        let (dtype, convert): (DType, Option<Convert>) =
            match (stored.type_char(), stored.size_field()) {
                (TypeChar::Bool, 1) => (DType::Bool, None),
                (TypeChar::Uint, 1) => (DType::U8, None),
                (TypeChar::Uint, 2) => (DType::U32, Some(|x| [x[0], x[1], 0, 0])),
                (TypeChar::Uint, 4) => (DType::U32, None),
                (TypeChar::Uint, 8) => (DType::U64, None),
                (TypeChar::Int, 1) => (DType::I32, Some(|x| i32::from(x[0] as i8).to_le_bytes())),
                (TypeChar::Int, 2) => {
                    (DType::I32, Some(|x| i32::from(i16::from_le_bytes(array(x))).to_le_bytes()))
                }
                (TypeChar::Int, 4) => (DType::I32, None),
                (TypeChar::Int, 8) => (DType::I64, None),
                (TypeChar::Float, 2) => (
                    DType::F32,
                    Some(|x| half::f16::from_le_bytes(array(x)).to_f32().to_le_bytes()),
                ),
                (TypeChar::Float, 4) => (DType::F32, None),
                (TypeChar::Float, 8) => (DType::F64, None),
                (TypeChar::Complex, 8) => (DType::Complex32, None),
                (TypeChar::Complex, 16) => (
                    DType::Complex32,
                    Some(|x| (f64::from_le_bytes(array(x)) as f32).to_le_bytes()),
                ),
                _ => return Err(unknown()),
            };
        Ok(Self {
            shape: header.shape().iter().map(|&len| len as usize).collect(),
            fortran: header.order() == npyz::Order::Fortran,
            dtype,
            bytes: bytes.len(),
            item_bytes: stored.size_field() as usize,
            big_endian: stored.endianness() == Endianness::Big,
            convert,
        })
    }

    /// Elements of the file as the bytes of `dtype`.
    pub fn decode(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        let number_bytes = self.item_bytes / if self.dtype == DType::Complex32 { 2 } else { 1 };
        if self.big_endian {
            bytes.chunks_exact_mut(number_bytes).for_each(<[u8]>::reverse);
        }
        if self.dtype == DType::Bool {
            bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
        }
        match self.convert {
            Some(convert) => {
                let numbers = bytes.chunks_exact(number_bytes);
                float_mode::with_default(|| numbers.flat_map(convert).collect())
            }
            None => bytes,
        }
    }
}
