//! Sparse matrices from Matrix Market files in coordinate format.
//!
//! The entries may be real, integer, complex or a pattern of ones, and the matrix general, symmetric, skew-symmetric
//! or Hermitian. The missing half of a matrix is filled in, and entries that share a place are added.

use std::io::{self, Read};
use std::ops::Neg;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use isobit_core::{Kind, float_mode};
use num_complex::Complex;
use sprs::TriMatI;
use sprs::io::{IoError, read_matrix_market_from_bufread};
use sprs::num_kinds::{NumKind, Pattern, PrimitiveKind};
use sprs::num_matrixmarket::{MatrixMarketConjugate, MatrixMarketRead};

use super::file::{damaged, io_error, open};
use crate::element::Class;
use crate::{AnyArray, AnyCsr, Csr, DType, Device, Error, Number, Result};

const BANNER: &str = "%%matrixmarket";
/// The shortest line of an entry is two digits, a space and its end.
const SHORTEST_ENTRY: usize = 4;

/// A file whose header has been read.
struct Listing<'a> {
    name: &'a str,
    text: &'a [u8],
    /// The words of the banner that give the kind of entry, and the symmetry.
    field: String,
    symmetry: String,
    shape: [usize; 2],
    count: usize,
    /// The lines after that of the sizes.
    entries: &'a [u8],
}

/// Reads the file at `path` as a matrix of `T`.
pub fn read<T: Number>(device: &Device, path: impl AsRef<Path>) -> Result<Csr<T>> {
    let (file, name) = open(path.as_ref())?;
    read_any(device, file, &name, T::DTYPE)?.downcast()
}

/// Reads a matrix of `dtype` from `input`, which errors call `name`. A type that would drop the entries' fractions or
/// imaginary parts, or that an entry is too large for, is an error.
#[doc = example!(
    "let text = \"%%MatrixMarket matrix coordinate real symmetric\\n2 2 2\\n1 1 4\\n2 1 0.5\\n\";",
    "let a = matrix_market::read_any(&device, text.as_bytes(), \"a.mtx\", DType::F32)?.downcast::<f32>()?;",
    "assert_eq!(a.to_dense()?.to_vec()?, [4.0, 0.5, 0.5, 0.0]);"
)]
pub fn read_any(device: &Device, input: impl Read, name: &str, dtype: DType) -> Result<AnyCsr> {
    Class::Number.require("sparse matrix", dtype)?;
    let mut text = Vec::new();
    DecodeReaderBytes::new(input).read_to_end(&mut text).map_err(|error| io_error(name, error))?;
    let listing = Listing::new(name, &text)?;
    let is_single = dtype.part() == DType::F32;
    // An infinite value has overflowed, unless the text spells one out.
    let spells_infinity = listing.entries.iter().any(|byte| byte.eq_ignore_ascii_case(&b'f'));
    let within = |is_infinite: bool| spells_infinity || !is_infinite;
    let whole = |stored_type: DType| {
        let bits = |x: Integer| (fits(x.0, stored_type) && fits(x.0, dtype)).then_some(x.0 as u64);
        listing.matrix(device, dtype, stored_type, bits)
    };
    match (listing.field.as_str(), dtype.kind()) {
        (field, _) if field == "pattern" || listing.count == 0 => {
            listing.matrix(device, dtype, DType::U8, |_: Pattern| Some(1u8))
        }
        ("integer", _) => whole(DType::I64),
        ("unsigned-integer", _) => whole(DType::U64),
        ("real", Kind::Signed | Kind::Unsigned)
        | ("complex", Kind::Signed | Kind::Unsigned | Kind::F32 | Kind::F64) => {
            Err(Error::InvalidArgument(format!(
                "{name} has {} entries, which {dtype} cannot hold",
                listing.field
            )))
        }
        ("real", _) if is_single => {
            listing.matrix(device, dtype, DType::F32, |x: f32| within(x.is_infinite()).then_some(x))
        }
        ("real", _) => {
            listing.matrix(device, dtype, DType::F64, |x: f64| within(x.is_infinite()).then_some(x))
        }
        _ if is_single => listing
            .matrix(device, dtype, dtype, |z: Complex<f32>| within(z.is_infinite()).then_some(z)),
        _ => listing
            .matrix(device, dtype, dtype, |z: Complex<f64>| within(z.is_infinite()).then_some(z)),
    }
}

/// An integer entry of either sign.
#[derive(Clone, Copy)]
struct Integer(i128);

impl Neg for Integer {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.wrapping_neg())
    }
}

impl PrimitiveKind for Integer {
    fn num_kind() -> NumKind {
        i64::num_kind()
    }
}

impl MatrixMarketRead for Integer {
    fn mm_read(words: &mut std::str::SplitWhitespace<'_>) -> Result<Self, IoError> {
        words
            .next()
            .and_then(|word| word.parse().ok())
            .map(Self)
            .ok_or(IoError::BadMatrixMarketFile)
    }
}

impl MatrixMarketConjugate for Integer {
    fn mm_conj(&self) -> Option<Self> {
        Some(*self)
    }
}

/// Whether `dtype` holds `value`, or is a float and so rounds it.
fn fits(value: i128, dtype: DType) -> bool {
    let end: i128 = 1 << (8 * dtype.part().bytes());
    match dtype.kind() {
        Kind::Signed => (-end / 2..end / 2).contains(&value),
        Kind::Unsigned => (0..end).contains(&value),
        Kind::Bool | Kind::Half | Kind::F32 | Kind::F64 | Kind::Complex32 | Kind::Complex64 => true,
    }
}

impl<'a> Listing<'a> {
    /// Reads the header itself, as sprs takes the kind of entry beforehand, trusts the sizes, and names no cause.
    fn new(name: &'a str, text: &'a [u8]) -> Result<Self> {
        let invalid = |why: &str| damaged(name, why.into());
        let mut rest = text;
        let mut lines = text.split_inclusive(|&byte| byte == b'\n').map(|line| {
            rest = &rest[line.len()..];
            String::from_utf8_lossy(line).trim().to_lowercase()
        });
        let banner = lines.find(|line| !line.is_empty()).unwrap_or_default();
        let [field, symmetry] = match banner.split_whitespace().collect::<Vec<_>>()[..] {
            [BANNER, "matrix", "coordinate", field, symmetry] => {
                [field, symmetry].map(String::from)
            }
            [BANNER, "matrix", "array", ..] => {
                return Err(invalid("it is a dense array, not a list of coordinates"));
            }
            _ => {
                return Err(invalid(
                    "it must start with five words and a line feed, \
                     such as `%%MatrixMarket matrix coordinate real general`",
                ));
            }
        };
        if !["real", "integer", "unsigned-integer", "complex", "pattern"].contains(&field.as_str())
        {
            return Err(invalid("its entries must be real, integer, complex or pattern"));
        }
        if !["general", "symmetric", "skew-symmetric", "hermitian"].contains(&symmetry.as_str()) {
            return Err(invalid("it must be general, symmetric, skew-symmetric or hermitian"));
        }
        let sizes =
            lines.find(|line| !line.is_empty() && !line.starts_with('%')).unwrap_or_default();
        let sizes: Option<Vec<usize>> =
            sizes.split_whitespace().map(|size| size.parse().ok()).collect();
        let Some(&[rows, columns, count]) = sizes.as_deref() else {
            return Err(invalid(
                "the line after its comments must have the numbers of rows, of columns and of entries",
            ));
        };
        if count > rest.len().div_ceil(SHORTEST_ENTRY) {
            return Err(invalid(&format!("it is too short for its {count} entries")));
        }
        if rows != columns && symmetry != "general" {
            return Err(invalid(&format!(
                "it is {symmetry}, but has {rows} rows and {columns} columns"
            )));
        }
        if field == "pattern" && symmetry == "skew-symmetric" {
            return Err(invalid("a pattern has no signs, and cannot be skew-symmetric"));
        }
        Ok(Self { name, text, field, symmetry, shape: [rows, columns], count, entries: rest })
    }

    /// The number of the last line that is not blank before the final `unread` bytes.
    fn line_before(&self, unread: usize) -> usize {
        let read = self.text[..self.text.len() - unread].trim_ascii_end();
        read.iter().filter(|&&byte| byte == b'\n').count() + 1
    }

    fn triplets<N>(&self) -> Result<TriMatI<N, usize>>
    where
        N: PrimitiveKind + Clone + Neg<Output = N> + MatrixMarketRead + MatrixMarketConjugate,
    {
        let Self { name, field, symmetry, count, .. } = self;
        let symmetry =
            if symmetry == "hermitian" && field != "complex" { "symmetric" } else { symmetry };
        // An index outside the sizes would make sprs panic, so it is given the largest.
        let header =
            format!("{BANNER} matrix coordinate {field} {symmetry}\n{0} {0} {count}\n", usize::MAX);
        let mut input = io::Cursor::new(header).chain(self.entries);
        let triplets = float_mode::with_default(|| read_matrix_market_from_bufread(&mut input));
        let unread = input.into_inner().1;
        let listed = || {
            self.entries
                .split(|&byte| byte == b'\n')
                .filter(|line| !line.trim_ascii().is_empty())
                .count()
        };
        match triplets {
            Ok(triplets) if unread.trim_ascii().is_empty() => Ok(triplets),
            Err(_) if !unread.is_empty() || listed() >= *count => {
                let line = self.line_before(unread.len());
                Err(damaged(
                    name,
                    format!(
                        "line {line} is no entry of a {field} {symmetry} matrix, with indices from 1"
                    ),
                ))
            }
            _ => Err(damaged(
                name,
                format!("its header promises {count} entries, and {} lines follow", listed()),
            )),
        }
    }

    /// `stored` gives an entry as an element of `stored_type`, or `None` if `dtype` cannot hold it.
    fn matrix<N, S: bytemuck::NoUninit>(
        &self,
        device: &Device,
        dtype: DType,
        stored_type: DType,
        stored: impl Fn(N) -> Option<S>,
    ) -> Result<AnyCsr>
    where
        N: PrimitiveKind + Clone + Neg<Output = N> + MatrixMarketRead + MatrixMarketConjugate,
    {
        let (triplets, [rows, columns]) = (self.triplets::<N>()?, self.shape);
        let mut values = Vec::with_capacity(triplets.nnz());
        for (value, (row, column)) in triplets.triplet_iter() {
            let invalid = |why: String| {
                damaged(self.name, format!("the entry at {}, {} {why}", row + 1, column + 1))
            };
            if row >= rows || column >= columns {
                return Err(invalid(format!("is outside its {rows} rows and {columns} columns")));
            }
            values.push(
                stored(value.clone())
                    .ok_or_else(|| invalid(format!("is out of the range of {dtype}")))?,
            );
        }
        let values = AnyArray::from_bytes(device, bytemuck::cast_slice(&values), stored_type)?
            .cast(dtype)?;
        let upload = |indices: &[usize]| {
            device.array(&Vec::from_iter(indices.iter().map(|&index| index as u64)))
        };
        let (rows, columns) = (upload(triplets.row_inds())?, upload(triplets.col_inds())?);
        AnyCsr::from_triplets(self.shape, rows.as_any(), columns.as_any(), &values)
    }
}
