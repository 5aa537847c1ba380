//! The stored form of partial sums.

use isobit_core::trace::Wide;
use isobit_core::{DType, Error, Layout, MAX_RANK, Result};

use super::extent::SumExtent;
use super::lanes::{Grid, Lanes};
use super::sums::PartialSums;
use crate::array::AnyArray;
use crate::device::Device;
use crate::engine::{Operands, Strided, param};

/// Starts the byte form. Its last byte is the version.
const MAGIC: [u8; 8] = *b"isopart\x01";
/// The types of sums, by their numbers in the byte form.
const TYPES: [DType; 4] = [DType::F32, DType::F64, DType::Complex32, DType::Complex64];

fn invalid(why: impl Into<String>) -> Error {
    Error::InvalidArgument(why.into())
}

/// Takes the next number from the start of `bytes`.
fn next_number(bytes: &mut &[u8]) -> Result<i64> {
    let (number, rest) = bytes
        .split_first_chunk()
        .ok_or_else(|| invalid("these partial sums end in their header"))?;
    *bytes = rest;
    Ok(i64::from_le_bytes(*number))
}

/// The same for a number that counts something, and is at most `most`.
fn next_count(bytes: &mut &[u8], what: &str, most: usize) -> Result<usize> {
    let number = next_number(bytes)?;
    let count = usize::try_from(number).ok().filter(|&count| count <= most);
    count.ok_or_else(|| invalid(format!("the {what} of partial sums cannot be {number}")))
}

impl PartialSums {
    /// A form to store or send, which every later release reads. It waits. All numbers are
    /// little-endian.
    ///
    /// | Part | Holds |
    /// | --- | --- |
    /// | 8 bytes | `isopart`, and the version (1) |
    /// | `i64`s | the type (0 to 3: `f32`, `f64`, `Complex32`, `Complex64`), the lowest exponent of a bit of a term, one more than the highest, 1 if a term is not finite, the most terms in a sum, the rank, and each length |
    /// | `u32`s | the lowest word of each sum, then the next word of each, and so on. A sum is a two's complement in units of that lowest power, in the fewest words that hold its range, the logarithm of its number of terms rounded up, and a sign. The real parts of complex sums come first. |
    /// | bytes | only if a term is not finite: 1 for each sum that has met +infinity or a NaN, and then likewise for -infinity |
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let dtype = TYPES.iter().take_while(|&&dtype| dtype != self.dtype).count();
        let mut header = vec![dtype as i64];
        header.extend(&self.extent.numbers()[..4]);
        header.push(self.shape.len() as i64);
        header.extend(self.shape.iter().map(|&len| len as i64));

        let mut bytes = MAGIC.to_vec();
        bytes.extend(header.into_iter().flat_map(i64::to_le_bytes));
        let words = AnyArray::new(self.spread(&self.extent, 32)?.matrix).cast(DType::U32)?;
        bytes.extend(words.to_bytes()?);
        if let Some(flags) = &self.infinities {
            bytes.extend(AnyArray::new(flags.clone()).to_bytes()?);
        }
        Ok(bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave onto a device.
    pub fn from_bytes(device: &Device, bytes: &[u8]) -> Result<Self> {
        let mut rest = match bytes.split_first_chunk::<8>() {
            Some((&MAGIC, rest)) => rest,
            Some(([start @ .., version], _)) if start[..] == MAGIC[..7] => {
                return Err(invalid(format!(
                    "these partial sums have version {version}: upgrade isobit to read them"
                )));
            }
            _ => return Err(invalid("these bytes are no partial sums")),
        };
        let dtype = TYPES[next_count(&mut rest, "type", TYPES.len() - 1)?];
        let mut numbers = [1; 5];
        for number in &mut numbers[..4] {
            *number = next_number(&mut rest)?;
        }
        let extent = SumExtent::of_numbers(numbers)?;
        let rank = next_count(&mut rest, "rank", MAX_RANK)?;
        let lengths = (0..rank).map(|_| next_count(&mut rest, "length", usize::MAX));
        let shape = lengths.collect::<Result<Vec<_>>>()?;

        let len = Layout::contiguous(&shape)?.len() * (dtype.bytes() / dtype.part().bytes());
        let grid = Grid::spanning(extent.places.start, extent.bits(), 32);
        let (word_bytes, flag_bytes) =
            (4 * grid.len * len, 2 * len * usize::from(extent.has_infinities));
        if rest.len() != word_bytes + flag_bytes {
            let (wanted, given) = (bytes.len() - rest.len() + word_bytes + flag_bytes, bytes.len());
            return Err(invalid(format!(
                "these partial sums should have {wanted} bytes, not {given}"
            )));
        }
        let (words, flags) = rest.split_at(word_bytes);
        let spare_bits = 32 * grid.len as u32 - extent.bits();
        let fits = |word: i32| word << spare_bits >> spare_bits == word;
        let top_words = words[word_bytes - 4 * len..].as_chunks().0;
        if let Some(place) = top_words.iter().position(|&word| !fits(i32::from_le_bytes(word))) {
            return Err(invalid(format!("partial sum {place} is larger than its terms allow")));
        }
        let flags =
            || AnyArray::from_bytes(device, flags, DType::Bool)?.reshape([2, len])?.stored();
        let infinities = extent.has_infinities.then(flags).transpose()?;
        let words = Strided::upload(device, words, DType::U32)?.reshape(&[grid.len, len])?;
        Ok(Self {
            dtype,
            shape,
            extent,
            lanes: Lanes::new(&sign_extended(&words)?, grid)?,
            infinities,
        })
    }
}

/// Rows of words as `i64`s, where those of the last row are signed.
fn sign_extended(words: &Strided) -> Result<Strided> {
    let lanes = Operands::of(words)?.coordinate(0)?.compute(DType::I64, |x, _| {
        let is_last = x[1].equals(param(words.shape()[0] - 1));
        Wide::select(is_last, Wide::signed(x[0].low), x[0])
    });
    lanes?.store()
}
