//! Printing arrays as NumPy does.

use std::fmt::{self, Write};

use half::{bf16, f16};
use isobit_core::{DType, Kind, Result, float_mode};

use crate::array::{AnyArray, Array, Fused};
use crate::element::Element;

/// A larger array is shown by its edges.
const SHOWN_WHOLE: usize = 1000;
/// The places shown at each end of an axis.
const EDGE: usize = 3;

/// The element with these bytes, as text.
fn cell(bytes: &[u8], dtype: DType, precision: Option<usize>) -> String {
    let number = |value: &dyn fmt::Debug| match precision {
        Some(digits) => format!("{value:.digits$?}"),
        None => format!("{value:?}"),
    };
    let read = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let (bits, spare) = (read(bytes), 64usize.saturating_sub(8 * bytes.len()));
    match dtype.kind() {
        Kind::Bool => (bits != 0).to_string(),
        Kind::Unsigned => bits.to_string(),
        Kind::Signed => ((bits << spare).cast_signed() >> spare).to_string(),
        Kind::Half if dtype == DType::F16 => number(&f16::from_bits(bits as u16).to_f32()),
        Kind::Half => number(&bf16::from_bits(bits as u16).to_f32()),
        Kind::F32 => number(&f32::from_bits(bits as u32)),
        Kind::F64 => number(&f64::from_bits(bits)),
        Kind::Complex32 | Kind::Complex64 => {
            let (real, imag) = bytes.split_at(bytes.len() / 2);
            let sign = if imag[imag.len() - 1] >> 7 == 1 { '-' } else { '+' };
            let [real, imag] = [real, imag].map(|part| cell(part, dtype.part(), precision));
            format!("{real}{sign}{}i", imag.trim_start_matches('-'))
        }
    }
}

/// The length of an axis as it is shown, and whether it was cut.
type Shown = (usize, bool);

fn shown(array: &AnyArray, whole: bool) -> Result<(Vec<u8>, Vec<Shown>)> {
    let (mut part, mut axes) = (array.clone(), Vec::new());
    for (axis, &len) in (0..).zip(array.shape()) {
        let cut = !whole && len > 2 * EDGE;
        if cut {
            part = AnyArray::concatenate(
                [&part.slice_axis(..EDGE, axis)?, &part.slice_axis(len - EDGE.., axis)?],
                axis,
            )?;
        }
        axes.push((if cut { 2 * EDGE } else { len }, cut));
    }
    Ok((part.to_bytes()?, axes))
}

fn nest(
    f: &mut fmt::Formatter<'_>,
    cells: &[String],
    axes: &[Shown],
    depth: usize,
    width: usize,
) -> fmt::Result {
    let Some((&(len, cut), inner)) = axes.split_first() else {
        return write!(f, "{:>width$}", cells[0]);
    };
    let gap = if inner.is_empty() {
        " ".into()
    } else {
        "\n".repeat(inner.len()) + &" ".repeat(depth + 1)
    };
    f.write_char('[')?;
    for (i, part) in cells.chunks(cells.len() / len).enumerate() {
        if i > 0 {
            f.write_str(&gap)?;
        }
        if cut && i == EDGE {
            write!(f, "...{gap}")?;
        }
        nest(f, part, inner, depth + 1, width)?;
    }
    f.write_char(']')
}

/// Waits for the elements and prints them, floats in the shortest form that reads back exactly.
/// Past 1000 elements only the edges are shown; `{:#}` shows all. If the device fails, its error
/// is printed.
#[doc = example!(
    "let a = device.array(&[1.0f32, -2.5, 3.0, 4.0])?.reshape([2, 2])?;",
    "assert_eq!(format!(\"{a}\"), \"[[ 1.0 -2.5]\\n [ 3.0  4.0]]\");",
    "assert_eq!(format!(\"{:.2}\", a.sum()?), \"5.50\");",
    "assert_eq!(format!(\"{:.2}\", a.any()?), \"true\");",
    "assert_eq!(device.arange::<u32>(2000)?.to_string(), \"[   0    1    2 ... 1997 1998 1999]\");"
)]
impl<T: Element> fmt::Display for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.any.fmt(f)
    }
}

/// As for [`Array`].
impl<T: Element> fmt::Display for Fused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.any.fmt(f)
    }
}

/// As for [`Array`].
impl fmt::Display for AnyArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("[]");
        }
        // Printing cannot fail, so it leaves a deferred error to the next wait that can.
        let whole = f.alternate() || self.len() <= SHOWN_WHOLE;
        match self.device().deferred().set_aside(|| shown(self, whole)) {
            Ok((bytes, axes)) => {
                let elements = bytes.chunks(self.dtype().bytes());
                let cells = elements.map(|bytes| cell(bytes, self.dtype(), f.precision()));
                let cells: Vec<String> = float_mode::with_default(|| cells.collect());
                nest(f, &cells, &axes, 0, cells.iter().map(String::len).max().unwrap_or(0))
            }
            Err(error) => write!(f, "<{error}>"),
        }
    }
}
