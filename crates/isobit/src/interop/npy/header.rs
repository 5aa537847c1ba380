//! Reading a file's header.

use std::io::Read;

use isobit_core::{DType, Layout};

use super::dictionary::Dictionary;
use crate::interop::stored::Stored;

/// NumPy refuses longer headers too.
const LONGEST: usize = 10_000;

/// Each type that can be read, with NumPy's spellings of it. Those whose size depends on the
/// platform that wrote them are left out.
const TYPES: [(DType, &str); 14] = [
    (DType::Bool, "b1 ? bool"),
    (DType::U8, "u1 B uint8"),
    (DType::U16, "u2 H uint16"),
    (DType::U32, "u4 I uint32"),
    (DType::U64, "u8 Q uint64"),
    (DType::I8, "i1 b int8"),
    (DType::I16, "i2 h int16"),
    (DType::I32, "i4 i int32"),
    (DType::I64, "i8 q int64"),
    (DType::F16, "f2 e float16 half"),
    (DType::F32, "f4 f float32 single"),
    (DType::F64, "f8 d float64 double float"),
    (DType::Complex32, "c8 F complex64"),
    (DType::Complex64, "c16 D complex128 complex"),
];

fn dtype(descr: &str) -> Result<DType, String> {
    let code = descr.strip_prefix(['<', '>', '=', '|']).unwrap_or(descr);
    let known = TYPES.iter().find(|(_, spellings)| spellings.split(' ').any(|name| name == code));
    let what = match code.as_bytes() {
        [b'M', ..] | [b'd', b'a', ..] => "dates: save them with .astype('int64')",
        [b'm', ..] | [b't', ..] => "time spans: save them with .astype('int64')",
        [b'U' | b'S', ..] => "strings, not numbers",
        [b'O', ..] => "Python objects: save them with .astype(float)",
        _ => "no number that isobit has",
    };
    known.map(|entry| entry.0).ok_or_else(|| format!("its type, {descr:?}, holds {what}"))
}

fn read_exactly(input: &mut impl Read, count: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    input.take(count as u64).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() < count { Err("the file ends inside its header".into()) } else { Ok(bytes) }
}

/// What the header says, and its size in bytes.
pub fn read(input: &mut impl Read) -> Result<(Stored, usize), String> {
    let preamble = read_exactly(input, 8)?;
    let length_bytes = match preamble.strip_prefix(b"\x93NUMPY") {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        Some(version) => {
            return Err(format!("it has version {}, and only 1 to 3 can be read", version[0]));
        }
        None => return Err("it is no .npy file".into()),
    };
    let length = read_exactly(input, length_bytes)?;
    let length = length.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
    if length > LONGEST {
        return Err(format!("its header claims {length} bytes, past the limit of {LONGEST}"));
    }
    let text = read_exactly(input, length)?;
    let text = String::from_utf8_lossy(&text);
    let Dictionary { descr, fortran_order, shape } = Dictionary::parse(&text)?;
    Layout::contiguous(&shape).map_err(|error| error.to_string())?;
    let big_endian = descr.starts_with('>');
    let stored = Stored { shape, dtype: dtype(descr)?, fortran_order, big_endian };
    Ok((stored, preamble.len() + length_bytes + length))
}
