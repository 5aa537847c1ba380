//! Buffers as vectors of bytes, in little-endian order.

use isobit_core::{Buffer, Error, NAN_F32, Result, Width};

/// The size of the largest allocation.
pub const MAX_BYTES: u64 = 1 << 32;

/// A type of our own, which no other backend can take out of a buffer.
struct Memory(Vec<u8>);

/// An empty vector with room for `len` items, or an error where that is too many.
pub fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>()) as u64;
    if bytes > MAX_BYTES {
        return Err(Error::OutOfMemory { device: "interpreter".into(), bytes });
    }
    Ok(Vec::with_capacity(len))
}

pub fn from_bytes(bytes: Vec<u8>) -> Buffer {
    let len = bytes.len();
    Buffer::new(Memory(bytes), len)
}

/// Stores the low `width` of each element.
pub fn from_elements(elements: impl IntoIterator<Item = u64>, width: Width) -> Buffer {
    let mut bytes = Vec::new();
    for element in elements {
        bytes.extend_from_slice(&element.to_le_bytes()[..width.bytes()]);
    }
    from_bytes(bytes)
}

pub fn bytes(buffer: &Buffer) -> Result<&[u8]> {
    Ok(&buffer.memory::<Memory>()?.0)
}

pub fn bytes_mut(buffer: &mut Buffer) -> Result<&mut [u8]> {
    Ok(&mut buffer.memory_mut::<Memory>()?.0)
}

/// The element at `position`, zero-extended, or 0 past the end.
pub fn load(bytes: &[u8], position: usize, width: Width) -> u64 {
    match width {
        Width::Byte => bytes.get(position).map_or(0, |&byte| byte.into()),
        Width::Word => {
            let word = bytes.as_chunks().0.get(position);
            word.map_or(0, |&word| u32::from_le_bytes(word).into())
        }
        Width::Pair => {
            let pair = bytes.as_chunks().0.get(position);
            pair.map_or(0, |&pair| u64::from_le_bytes(pair))
        }
    }
}

/// Writes the low `width` of `value` at `position`, or nothing past the end.
pub fn store(bytes: &mut [u8], position: usize, width: Width, value: u64) {
    if let Some(place) = bytes.chunks_exact_mut(width.bytes()).nth(position) {
        place.copy_from_slice(&value.to_le_bytes()[..width.bytes()]);
    }
}

pub fn floats(buffer: &Buffer) -> Result<Vec<f32>> {
    let words = bytes(buffer)?.as_chunks().0;
    Ok(words.iter().map(|&word| f32::from_le_bytes(word)).collect())
}

/// Stores computed floats, each NaN as the canonical one.
pub fn from_floats(values: &[f32]) -> Buffer {
    from_elements(values.iter().map(|&value| canonical_bits(value).into()), Width::Word)
}

pub fn canonical_bits(value: f32) -> u32 {
    if value.is_nan() { NAN_F32 } else { value.to_bits() }
}
