//! The trait that a device implements.

use std::any::Any;

use crate::job::{Axis, Join, MapMany, MapRows, SortAny, StreamRows, Substitute, Update};
use crate::job::{Factor, Find, Ladder, Matmul, Positions, Reduce, Scan, Scatter, Sort, Sorted};
use crate::job::{
    FactorAny, MatmulAny, Products, Reflect, Settle, Slices, SubstituteAny, Terms, TopK,
};
use crate::job::{Fourier, ReduceSegments, ScatterSum, Select, Transformed};
use crate::{Buffer, Checked, DeviceInfo, Result, Source, Usage, Width};

/// The primitives of one device.
///
/// Calls take effect in the order in which they are made, from whichever thread. Only
/// [`download`](Backend::download) and [`synchronize`](Backend::synchronize) need wait for the
/// device. Sources and jobs are never empty: the layer above answers those itself.
///
/// Each result is fixed, bit for bit, by the documentation of its job. Methods added later will
/// have default bodies.
pub trait Backend: Any + Send + Sync {
    /// What this device is.
    fn info(&self) -> &DeviceInfo;

    /// Allocates `bytes` bytes, which may be 0, with any contents.
    fn alloc(&self, bytes: usize) -> Result<Buffer>;

    /// Copies `data`, which may be empty, into a new buffer.
    fn upload(&self, data: &[u8]) -> Result<Buffer>;

    /// Waits for the work that writes `buffer`, then fills `out` from byte `offset` on.
    fn download(&self, buffer: &Buffer, offset: usize, out: &mut [u8]) -> Result<()>;

    /// Waits for all queued work.
    fn synchronize(&self) -> Result<()>;

    /// Stores the low `width` of each element of `source` in a new buffer.
    fn map(&self, source: &Source<'_>, width: Width) -> Result<Buffer>;

    /// Combines values into `target` at computed positions.
    fn scatter(&self, job: &Checked<Scatter<'_>>, target: &mut Buffer) -> Result<()>;

    /// Reduces along an axis.
    fn reduce(&self, job: &Checked<Reduce<'_>>) -> Result<Buffer>;

    /// Reduces every prefix along an axis.
    fn scan(&self, job: &Checked<Scan<'_>>) -> Result<Buffer>;

    /// Sorts rows of 32-bit keys, stably.
    fn sort(&self, job: &Checked<Sort<'_>>) -> Result<Sorted>;

    /// Packs the lowest bit of each element of `source` into words: element `i` is bit `i % 32`
    /// of word `i / 32`. The last word's spare bits are 0.
    fn mark(&self, source: &Source<'_>) -> Result<Buffer>;

    /// Marks where a byte pattern starts, packed as by [`mark`](Backend::mark).
    fn find(&self, job: &Checked<Find<'_>>) -> Result<Buffer>;

    /// Lists the set bits of packed words.
    fn positions(&self, job: &Checked<Positions<'_>>) -> Result<Buffer>;

    /// Multiplies matrices.
    fn matmul(&self, job: &Checked<Matmul<'_>>) -> Result<Buffer>;

    /// Multiplies complex matrices of `f64`s, and gives the two parts of the result. `None` declines, and the parts
    /// are then interleaved for `matmul_any`. It has no stable interface: leave it at its default.
    #[doc(hidden)]
    fn matmul_parts(
        &self,
        job: &Checked<crate::job::MatmulParts<'_>>,
    ) -> Result<Option<[Buffer; 2]>> {
        let _ = job;
        Ok(None)
    }

    /// Multiplies complex matrices. `None` declines, and `matmul` is then given their parts. It has no
    /// stable interface: leave it at its default.
    #[doc(hidden)]
    fn complex_matmul(
        &self,
        job: &Checked<crate::job::ComplexMatmul<'_>>,
    ) -> Result<Option<Buffer>> {
        let _ = job;
        Ok(None)
    }

    /// Factors a square matrix in place.
    fn factor(&self, job: &Checked<Factor>, matrix: &mut Buffer) -> Result<Buffer>;

    /// Solves a triangular system in place.
    fn substitute(&self, job: &Checked<Substitute<'_>>, sides: &mut Buffer) -> Result<()>;

    /// Runs one pass of a classic reduction and gives one word for each block. `None`, the
    /// default, says that this backend has no such kernels; the sum is then made by `reduce`.
    fn ladder(&self, job: &Checked<Ladder<'_>>) -> Result<Option<Buffer>> {
        let _ = job;
        Ok(None)
    }

    /// Stores several results of one program, in one pass. `None` declines, and each is then
    /// made by `map`. Like the other hidden methods, it has no stable interface: leave it at its default.
    #[doc(hidden)]
    fn map_many(&self, job: &Checked<MapMany<'_>>) -> Result<Option<Vec<Buffer>>> {
        let _ = job;
        Ok(None)
    }

    /// Runs a program that folds rows, in one pass. `None` declines, and each fold is then made by
    /// `reduce`.
    #[doc(hidden)]
    fn map_rows(&self, job: &Checked<MapRows<'_>>) -> Result<Option<Vec<Buffer>>> {
        let _ = job;
        Ok(None)
    }

    /// Runs a program that folds rows of any length, in one launch. `None` declines, as for `map_rows`.
    #[doc(hidden)]
    fn stream_rows(&self, job: &Checked<StreamRows<'_>>) -> Result<Option<Vec<Buffer>>> {
        let _ = job;
        Ok(None)
    }

    /// Makes several reductions in one reading. `None` declines, and each is then made by `reduce`.
    #[doc(hidden)]
    fn reduce_many(&self, job: &Checked<crate::job::ReduceMany<'_>>) -> Result<Option<Buffer>> {
        let _ = job;
        Ok(None)
    }

    /// Whether such lines should go to `stream_rows`, and then to `reduce_many`, in place of `map_rows`. Those skip
    /// a fold whose result a choice passes over, so a program may try a shortcut first.
    #[doc(hidden)]
    fn streams(&self, axis: Axis) -> bool {
        let _ = axis;
        false
    }

    /// Whether the exact sums of such lines, of floats of `width`, are faster by `map_rows` than by `reduce`.
    #[doc(hidden)]
    fn sums_as_rows(&self, axis: Axis, width: Width) -> bool {
        let _ = (axis, width);
        false
    }

    /// Whether the means of such lines of integers are faster from integer sums, though those take more launches.
    #[doc(hidden)]
    fn averages_in_integers(&self, axis: Axis) -> bool {
        let _ = axis;
        false
    }

    /// Replaces the elements of `target` by a function of them. `false` declines, and a new buffer
    /// is then made by `map`.
    #[doc(hidden)]
    fn update(&self, job: &Checked<Update<'_>>, target: &mut Buffer) -> Result<bool> {
        let _ = (job, target);
        Ok(false)
    }

    /// As `scatter` with `Write`, where positions may repeat and the last element wins. `false` declines,
    /// and the winners are then found first.
    #[doc(hidden)]
    fn scatter_in_order(&self, job: &Checked<Scatter<'_>>, target: &mut Buffer) -> Result<bool> {
        let _ = (job, target);
        Ok(false)
    }

    /// As `scatter` with `Write`, where positions may repeat with equal values. `false` declines.
    #[doc(hidden)]
    fn scatter_alike(&self, job: &Checked<Scatter<'_>>, target: &mut Buffer) -> Result<bool> {
        let _ = (job, target);
        Ok(false)
    }

    /// Sorts long rows, or 64-bit keys. `None` declines, and they then take two calls of `sort`.
    #[doc(hidden)]
    fn sort_any(&self, job: &Checked<SortAny<'_>>) -> Result<Option<Sorted>> {
        let _ = job;
        Ok(None)
    }

    /// Joins matrices side by side. `None` declines, and each is then written by `scatter`.
    #[doc(hidden)]
    fn join(&self, job: &Checked<Join<'_>>) -> Result<Option<Buffer>> {
        let _ = job;
        Ok(None)
    }

    /// Lists the places where a pattern starts, as elements of `width`, and gives their number as a pair. Where
    /// that is above `most`, both may be wrong but for that. `None` declines, and they are then marked by `find`.
    #[doc(hidden)]
    fn find_few(
        &self,
        job: &Checked<Find<'_>>,
        most: usize,
        width: Width,
    ) -> Result<Option<[Buffer; 2]>> {
        let _ = (job, most, width);
        Ok(None)
    }

    /// Copies slices of `array`, whose elements have `width`, into a new row-major buffer. `None` declines,
    /// as it must if an index is out of range, and a `map` then gathers them.
    #[doc(hidden)]
    fn take_slices(
        &self,
        job: &Checked<Slices<'_>>,
        array: &Buffer,
        width: Width,
    ) -> Result<Option<Buffer>> {
        let _ = (job, array, width);
        Ok(None)
    }

    /// Sets each element of slices of `array` to the low `width` of `bits`. `false` declines with nothing
    /// written, as it must if an index is out of range, and a `scatter` then writes them.
    #[doc(hidden)]
    fn fill_slices(
        &self,
        job: &Checked<Slices<'_>>,
        array: &mut Buffer,
        width: Width,
        bits: u64,
    ) -> Result<bool> {
        let _ = (job, array, width, bits);
        Ok(false)
    }

    /// Selects the largest elements of each row. `None` declines, and reductions and sorts then find them.
    #[doc(hidden)]
    fn top_k(&self, job: &Checked<TopK<'_>>) -> Result<Option<Sorted>> {
        let _ = job;
        Ok(None)
    }

    /// Counts the set bits in the first `words` words of `marks`, and lists them as elements of `width`.
    /// `None` declines, and a scan then counts them for `positions`.
    #[doc(hidden)]
    fn list_marks(
        &self,
        marks: &Buffer,
        words: usize,
        width: Width,
    ) -> Result<Option<(Buffer, usize)>> {
        let _ = (marks, words, width);
        Ok(None)
    }

    /// Makes the exact sums that no `Fold` has. `None` declines, and they are then made of integer sums.
    #[doc(hidden)]
    fn long_sum(&self, job: &Checked<crate::job::LongSum<'_>>) -> Result<Option<Buffer>> {
        let _ = job;
        Ok(None)
    }

    /// As `long_sum` of products, where the factors and the results are `Complex32`s, and the first
    /// factor is conjugated. `None` declines, and each part is then a real dot product.
    #[doc(hidden)]
    fn complex_dot(&self, job: &Checked<crate::job::LongSum<'_>>) -> Result<Option<Buffer>> {
        let _ = job;
        Ok(None)
    }

    /// Sums floats with no rounding. `None` declines, and reductions of integers then do.
    #[doc(hidden)]
    fn sum_in_lanes(
        &self,
        job: &Checked<crate::job::SumInLanes<'_>>,
    ) -> Result<Option<crate::job::LaneSums>> {
        let _ = job;
        Ok(None)
    }

    /// Rounds such sums. `None` declines, and maps then do.
    #[doc(hidden)]
    fn round_lanes(&self, job: &Checked<crate::job::RoundLanes<'_>>) -> Result<Option<Buffer>> {
        let _ = job;
        Ok(None)
    }

    /// Multiplies matrices of other terms than `matmul`'s. `None` declines, and maps or reductions then do.
    #[doc(hidden)]
    fn matmul_any(&self, job: &Checked<MatmulAny<'_>>) -> Result<Option<Buffer>> {
        let _ = job;
        Ok(None)
    }

    /// Whether it is worth rearranging operands for a `matmul_any` of these terms, which then does not decline.
    #[doc(hidden)]
    fn is_fast_at(&self, terms: Terms) -> bool {
        let _ = terms;
        false
    }

    /// Completes a correctly rounded product. `false` declines with nothing written, and reductions then make it anew.
    #[doc(hidden)]
    fn settle(&self, job: &Checked<Settle<'_>>, product: &mut Buffer) -> Result<bool> {
        let _ = (job, product);
        Ok(false)
    }

    /// As `factor`, for a batch of any float. `None` declines with nothing written, and maps then factor it.
    #[doc(hidden)]
    fn factor_any(
        &self,
        job: &Checked<FactorAny>,
        matrices: &mut Buffer,
    ) -> Result<Option<Buffer>> {
        let _ = (job, matrices);
        Ok(None)
    }

    /// As `substitute`, for a batch of any float. `false` declines with nothing written, and maps then solve it.
    #[doc(hidden)]
    fn substitute_any(&self, job: &Checked<SubstituteAny<'_>>, sides: &mut Buffer) -> Result<bool> {
        let _ = (job, sides);
        Ok(false)
    }

    /// Takes the steps of a QR factorisation inside panels. `None` declines with nothing written, and maps then do.
    #[doc(hidden)]
    fn reflect(&self, job: &Checked<Reflect>, panels: &mut Buffer) -> Result<Option<Buffer>> {
        let _ = (job, panels);
        Ok(None)
    }

    /// Multiplies along lines. `None` declines, and a `map` then makes each level of blocks.
    #[doc(hidden)]
    fn products(&self, job: &Checked<Products<'_>>) -> Result<Option<Buffer>> {
        let _ = job;
        Ok(None)
    }

    /// Folds segments into `results`. `false` declines with nothing written, and the segments of each length are
    /// then reduced together.
    #[doc(hidden)]
    fn reduce_segments(
        &self,
        job: &Checked<ReduceSegments<'_>>,
        results: &mut Buffer,
    ) -> Result<bool> {
        let _ = (job, results);
        Ok(false)
    }

    /// Adds values to `target` at computed positions, exactly. `false` declines with nothing written, and the values
    /// are then sorted into segments.
    #[doc(hidden)]
    fn scatter_sum(&self, job: &Checked<ScatterSum<'_>>, target: &mut Buffer) -> Result<bool> {
        let _ = (job, target);
        Ok(false)
    }

    /// Finds the keys at a place in sorted order. `None` declines, and the rows are then sorted.
    #[doc(hidden)]
    fn select(&self, job: &Checked<Select<'_>>) -> Result<Option<Buffer>> {
        let _ = job;
        Ok(None)
    }

    /// Takes stages of Fourier transforms. `None` declines. The elements are then packed and offered again, and if
    /// they were packed, maps take a stage.
    #[doc(hidden)]
    fn fourier(&self, job: &Checked<Fourier<'_>>) -> Result<Option<Transformed>> {
        let _ = job;
        Ok(None)
    }

    /// Whether the inputs of a source, and the outputs of `map_many`, may have elements of two bytes. Otherwise
    /// they are read and written as bytes.
    #[doc(hidden)]
    fn has_halves(&self) -> bool {
        false
    }

    /// What the device holds now. The default reports zeros.
    fn usage(&self) -> Usage {
        Usage::default()
    }

    /// Returns pooled memory to the driver. The default does nothing.
    fn release_pool(&self) -> Result<()> {
        Ok(())
    }
}
