//! An array as a file stores it, and how its elements become ours.

use isobit_core::{DType, Error, Result, float_mode};

/// What a header says of an array. Its shape is within isobit's limits.
pub struct Stored {
    pub shape: Vec<usize>,
    pub dtype: DType,
    pub fortran_order: bool,
    pub big_endian: bool,
}

impl Stored {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The type that the elements are read as, unless the caller asks for their own.
    pub fn usual_dtype(&self) -> DType {
        match self.dtype {
            DType::U8 => DType::U8,
            DType::Complex64 => DType::Complex32,
            other => other.widened(),
        }
    }

    /// Elements of the file as the bytes of `dtype`, which is their own type or the usual one.
    pub fn decode(&self, mut bytes: Vec<u8>, dtype: DType) -> Result<Vec<u8>> {
        if self.big_endian {
            bytes.chunks_exact_mut(self.dtype.part().bytes()).for_each(<[u8]>::reverse);
        }
        if self.dtype == DType::Bool {
            bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
        }
        match self.dtype {
            own if own == dtype => Ok(bytes),
            DType::I8 => convert(&bytes, |x| i8::from_le_bytes(x) as u32),
            DType::I16 => convert(&bytes, |x| i16::from_le_bytes(x) as u32),
            DType::U16 => convert(&bytes, |x| u16::from_le_bytes(x).into()),
            DType::F16 => convert(&bytes, |x| half::f16::from_le_bytes(x).to_f32().to_bits()),
            DType::Bf16 => convert(&bytes, |x| u32::from(u16::from_le_bytes(x)) << 16),
            DType::Complex64 => convert(&bytes, |x| (f64::from_le_bytes(x) as f32).to_bits()),
            other => unreachable!("{other} is read only as itself"),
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
