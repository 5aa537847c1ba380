//! Counting the elements between edges.

use isobit_core::ir::{Relation, Typed};
use isobit_core::trace::{Table, Wide, Word};
use isobit_core::{DType, Error, Kind, Result, Width, float_mode};

use super::search::{Side, as_table, bisect};
use crate::array::{AnyArray, Array};
use crate::element::{Class, Ordered, require_type};
use crate::engine::{Lazy, Operands, Strided};
use crate::expr::cast;
use crate::expr::order::{equal, less, less_or_equal};

/// A small number that is added to this is rounded to a whole one, which the low bits of the sum then count.
const WHOLE: f32 = (3 << 22) as f32;

/// The edges of a histogram, on the host, where they are checked and decide how a bin is found.
struct Edges {
    dtype: DType,
    bits: Vec<u64>,
}

/// A line that takes each of a set of evenly spaced edges to its own number.
#[derive(Clone, Copy)]
struct Spacing {
    first: f32,
    bins_per_unit: f32,
}

impl Edges {
    /// The first edge that is not at or below the next.
    fn first_fall(&self) -> Option<usize> {
        let ascend = |low: u64, high: u64| match (self.dtype.kind(), self.dtype.width()) {
            (Kind::F32 | Kind::F64, _) => {
                Typed::Compare(self.dtype, Relation::LessEqual).apply(low, high, 0) == 1
            }
            (Kind::Signed, Width::Pair) => low as i64 <= high as i64,
            (Kind::Signed, _) => low as i32 <= high as i32,
            (Kind::Bool | Kind::Unsigned, _) => low <= high,
            (Kind::Half | Kind::Complex32 | Kind::Complex64, _) => {
                unreachable!("the edges are widened real numbers")
            }
        };
        self.bits.windows(2).position(|pair| !ascend(pair[0], pair[1]))
    }

    /// Their spacing, if it is even enough for [`Spacing::nearest_edge`] to find each of them.
    fn spacing(&self) -> Option<Spacing> {
        let as_f32 = |bits: u64| {
            f32::from_bits(Typed::Convert(self.dtype, DType::F32).apply(bits, 0, 0) as u32)
        };
        let bins = self.bits.len() - 1;
        let first = as_f32(self.bits[0]);
        let bins_per_unit = bins as f32 / (as_f32(self.bits[bins]) - first);
        let is_found = |(number, &bits): (usize, &u64)| {
            let rounded = (as_f32(bits) - first).mul_add(bins_per_unit, WHOLE);
            rounded.to_bits().wrapping_sub(WHOLE.to_bits()) as usize == number
        };
        let is_even = bins_per_unit.is_normal() && self.bits.iter().enumerate().all(is_found);
        is_even.then_some(Spacing { first, bins_per_unit })
    }
}

impl Spacing {
    /// The number of an edge. It never falls as `value` rises, so a value between two edges gets one of them.
    fn nearest_edge(self, value: Wide, dtype: DType) -> Word {
        let [minus_first, bins_per_unit] =
            [-self.first, self.bins_per_unit].map(|x| Word::param(x.to_bits()));
        let distance = cast(value, dtype, DType::F32).low.float_add(minus_first);
        let number = distance.fma(bins_per_unit, Word::float(WHOLE)) - WHOLE.to_bits();
        // A NaN, and all that lies below the first edge, gets that edge.
        number.greater(f32::INFINITY.to_bits() - WHOLE.to_bits()).select(0, number)
    }
}

/// The elements of a histogram, and its checked edges.
pub struct Bins {
    elements: Lazy,
    edges: Strided,
    on_host: Edges,
    spacing: Option<Spacing>,
}

impl Bins {
    /// It waits for the edges.
    pub fn new(x: &AnyArray, edges: &AnyArray) -> Result<Self> {
        require_type("histogram", x.of_class("histogram", Class::Ordered)?.dtype(), edges.dtype())?;
        let dtype = x.dtype().widened();
        let widened = |x: &AnyArray| {
            if x.dtype() == dtype {
                Ok(x.clone())
            } else {
                x.then(dtype, &|value| value.cast(dtype))
            }
        };
        let (elements, edges) =
            (widened(x)?.lazy()?, as_table("histogram", &widened(edges)?.stored()?)?);
        let invalid = |why: String| Error::InvalidArgument(format!("histogram: {why}"));
        if edges.len() < 2 {
            return Err(invalid(format!("two edges or more are needed, not {}", edges.len())));
        }
        let on_host = Edges { dtype, bits: edges.read_all()? };
        if let Some(bin) = float_mode::with_default(|| on_host.first_fall()) {
            return Err(invalid(format!(
                "the edges must ascend, and edges {bin} and {} do not",
                bin + 1
            )));
        }
        let spacing = float_mode::with_default(|| on_host.spacing());
        Ok(Self { elements, edges, on_host, spacing })
    }

    /// The number of bins.
    pub fn count(&self) -> usize {
        self.edges.len() - 1
    }

    /// The operands that `bin_of` takes.
    pub fn operands(&self) -> Result<Operands> {
        self.elements.operands()?.table(&self.edges)
    }

    /// The number of an element's bin. One that has none gets a larger number.
    pub fn bin_of(&self, values: &[Wide], tables: &[Table]) -> Wide {
        let (value, last, dtype) = (values[0], Word::param(self.count() as u32), self.edges.dtype);
        let edges_passed = match self.spacing {
            Some(spacing) => {
                let nearest = spacing.nearest_edge(value, dtype).min(last);
                let edge = tables[0].get(nearest.into());
                // The last bin holds its upper edge too.
                let is_past = less(edge, value, dtype);
                nearest + nearest.equals(last).select(is_past, less_or_equal(edge, value, dtype))
            }
            None => {
                let last_edge = Wide::param(self.on_host.bits[self.count()], dtype.width());
                let closes = equal(value, last_edge, dtype);
                closes.select(last, bisect(&self.edges, tables[0], value, Side::Right))
            }
        };
        (edges_passed - 1).into()
    }
}

impl<T: Ordered> Array<T> {
    /// How many elements lie between each two neighbouring `edges`, which must ascend. A bin holds
    /// its lower edge, and the last holds both. Other elements and NaNs are not counted.
    #[doc = example!(
        "let a = device.array(&[0.5f32, 1.0, 2.0, 9.0])?;",
        "assert_eq!(a.histogram(&device.array(&[0.0, 1.0, 2.0])?)?.to_vec()?, [1, 2]);"
    )]
    pub fn histogram(&self, edges: &Self) -> Result<Array<u64>> {
        self.any.histogram(&edges.any).map(Array::new)
    }
}

impl AnyArray {
    /// As [`Array::histogram`].
    pub fn histogram(&self, edges: &Self) -> Result<Self> {
        let bins = Bins::new(self, edges)?;
        bins.operands()?
            .tally(bins.count(), |values, tables| bins.bin_of(values, tables))
            .map(Self::new)
    }
}
