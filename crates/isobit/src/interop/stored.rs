//! An array as a file stores it, and how its elements become ours.

use isobit_core::{DType, Error, Result, float_mode};

/// The type of a file's elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Item {
    /// One of our own types.
    Plain(DType),
    I8,
    I16,
    U16,
    F16,
    #[cfg(feature = "safetensors")]
    Bf16,
    /// A pair of `f64`.
    Complex128,
}

impl Item {
    /// The type that it is read as.
    pub fn dtype(self) -> DType {
        match self {
            Self::Plain(dtype) => dtype,
            Self::I8 | Self::I16 => DType::I32,
            Self::U16 => DType::U32,
            Self::F16 => DType::F32,
            #[cfg(feature = "safetensors")]
            Self::Bf16 => DType::F32,
            Self::Complex128 => DType::Complex32,
        }
    }

    /// Its size in the file.
    pub fn bytes(self) -> usize {
        match self {
            Self::Plain(dtype) => dtype.width().bytes(),
            Self::I8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            #[cfg(feature = "safetensors")]
            Self::Bf16 => 2,
            Self::Complex128 => 16,
        }
    }
}

/// What a header says of an array. Its shape is within isobit's limits.
pub struct Stored {
    pub shape: Vec<usize>,
    pub item: Item,
    pub fortran_order: bool,
    pub big_endian: bool,
}

impl Stored {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Elements of the file as the bytes of the type that they are read as.
    pub fn decode(&self, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        if self.big_endian {
            let parts = if self.item.dtype() == DType::Complex32 { 2 } else { 1 };
            bytes.chunks_exact_mut(self.item.bytes() / parts).for_each(<[u8]>::reverse);
        }
        if self.item == Item::Plain(DType::Bool) {
            bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
        }
        match self.item {
            Item::Plain(_) => Ok(bytes),
            Item::I8 => convert(&bytes, |x| i8::from_le_bytes(x) as u32),
            Item::I16 => convert(&bytes, |x| i16::from_le_bytes(x) as u32),
            Item::U16 => convert(&bytes, |x| u16::from_le_bytes(x).into()),
            Item::F16 => convert(&bytes, |x| half::f16::from_le_bytes(x).to_f32().to_bits()),
            #[cfg(feature = "safetensors")]
            Item::Bf16 => convert(&bytes, |x| u32::from(u16::from_le_bytes(x)) << 16),
            Item::Complex128 => convert(&bytes, |x| (f64::from_le_bytes(x) as f32).to_bits()),
        }
    }
}

/// Turns each number of `N` bytes into one word.
fn convert<const N: usize>(bytes: &[u8], word: impl Fn([u8; N]) -> u32) -> Result<Vec<u8>> {
    let numbers = bytes.as_chunks::<N>().0;
    let mut words = host_bytes(4 * numbers.len())?;
    float_mode::with_default(|| {
        for (out, &number) in words.as_chunks_mut::<4>().0.iter_mut().zip(numbers) {
            *out = word(number).to_le_bytes();
        }
    });
    Ok(words)
}

/// A buffer of zeros, or an error where the host has no room for it.
fn host_bytes(len: usize) -> Result<Vec<u8>> {
    let full = |()| Error::OutOfMemory { device: "the host".into(), bytes: len as u64 };
    bytemuck::try_zeroed_vec(len).map_err(full)
}
