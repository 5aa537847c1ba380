//! Running a closure that folds rows: as one kernel if the backend can, and otherwise as a reduction
//! for each fold and a map for the results.

use std::borrow::Cow;

use isobit_core::job::{MapRows, Output, StreamRows};
use isobit_core::lower::{fold_stages, has_long_fold, result_stage, row_values, without_buffers};
use isobit_core::trace::{Table, Wide};
use isobit_core::{Buffer, DType, Error, Layout, Program, Result};

use super::lazy::{Bound, Input};
use super::lines::{Axes, Lines};
use super::operands::Operands;
use super::shape::Rearrange;
use super::stages::{add_input, fold_into_inputs, unsigned};
use super::store::{Body, words_of};
use super::strided::Strided;

/// From this many elements on, a launch that works out what is the same all along a row saves more than it costs.
const FEWEST_FOR_ROW_VALUES: usize = 1 << 17;
/// From this many elements on, reading across memory costs more than a launch for each fold does.
const FEWEST_ACROSS_MEMORY: usize = 1 << 22;

/// A traced row closure.
struct Rows<'a> {
    /// Its operands, with the folded axes as neighbours.
    bound: Bound,
    /// Those axes, which each fold keeps.
    lines: Lines,
    dtypes: &'a [DType],
    outputs: Vec<Output>,
    /// For each output, whether it can differ along a row.
    varying: Vec<bool>,
}

impl<'a> Rows<'a> {
    fn trace(
        operands: Operands,
        lines: &Lines,
        len: usize,
        dtypes: &'a [DType],
        body: Body<'_>,
    ) -> Result<Self> {
        let words = |x: &[Wide], _: &[Table]| words_of(&body(x), dtypes);
        let bound = lines.arrange(&operands.bind(Some(len), Box::new(words))?)?;
        let folded: Vec<isize> = lines.folded.clone().map(|axis| axis as isize).collect();
        let lines = Lines::new(bound.shape(), &Axes::from(folded).keep())?;
        let outputs = Output::in_turn(dtypes.iter().map(|dtype| dtype.width()));
        let steps = bound.traced.program.varying();
        let varying =
            outputs.iter().map(|output| output.varies(&bound.traced.program, &steps)).collect();
        Ok(Self { bound, lines, dtypes, outputs, varying })
    }

    /// The outputs. One that is the same all along a row has a length of 1 on the folded axes.
    fn run(self) -> Result<Vec<Strided>> {
        let mut buffers = None;
        if self.bound.len() > 0 && !has_long_fold(&self.bound.traced.program) {
            if !self.bound.device.backend().streams(self.lines.axis) {
                buffers = self.in_registers()?;
            }
            if buffers.is_none() && !self.is_long_across_memory() {
                buffers = self.streamed()?;
            }
        }
        let Some(buffers) = buffers else { return self.composed() };
        let array = |(number, buffer)| {
            let shape = if self.varying[number] { self.bound.shape() } else { &self.lines.shape };
            Strided::of_results(&self.bound.device, buffer, shape, self.dtypes[number])
        };
        buffers.into_iter().enumerate().map(array).collect()
    }

    /// Whether large results would be stored along rows that are read across memory. Reductions and a map each follow
    /// it, which repays their further readings.
    fn is_long_across_memory(&self) -> bool {
        let side_by_side = |layout| self.lines.along_memory(layout, false).axis.inner;
        self.varying.contains(&true)
            && self.lines.axis.inner == 1
            && self.bound.len() >= FEWEST_ACROSS_MEMORY
            && self.bound.permuted_layout().is_some_and(|layout| side_by_side(layout) >= 8)
    }

    fn in_registers(&self) -> Result<Option<Vec<Buffer>>> {
        let Self { bound, lines, .. } = self;
        let Some(source) = bound.rows(lines.folded.clone())? else { return Ok(None) };
        let job = MapRows::new(&source, &self.outputs, lines.axis.inner)?;
        bound.device.run("map_rows", bound.len(), |on| on.map_rows(&job))
    }

    fn streamed(&self) -> Result<Option<Vec<Buffer>>> {
        let (mut bound, mut axis) = (Cow::Borrowed(&self.bound), self.lines.axis);
        // With no output for each element, their order is free.
        if let Some(layout) = self.bound.permuted_layout().filter(|_| !self.varying.contains(&true))
        {
            let moved = self.lines.along_memory(layout, false);
            (bound, axis) = (Cow::Owned(moved.arrange(&self.bound)?), moved.axis);
        }
        let source = bound.source()?;
        let job = StreamRows::new(&source, &self.outputs, axis)?;
        bound.device.run("stream_rows", bound.len(), |on| on.stream_rows(&job))
    }

    /// Each fold computes its elements afresh from the inputs, so only its results are stored.
    fn composed(self) -> Result<Vec<Strided>> {
        let Self { mut bound, lines, dtypes, outputs, varying } = self;
        let program = bound.traced.program.clone();
        let own_inputs = bound.inputs.len();
        fold_into_inputs(&mut bound, &lines)?;
        // What has one value a row reads only the folds. The inputs become positions.
        let once_a_row = |stage: &Program| {
            let mut inputs = bound.inputs.clone();
            let position = Input { memory: None, layout: Layout::contiguous(&lines.shape)? };
            inputs[..own_inputs].fill(position);
            for input in &mut inputs[own_inputs..] {
                let axes = lines.shape.iter().copied().zip(input.layout.strides().iter().copied());
                input.layout = Layout::strided(axes, input.layout.offset())?;
            }
            let traced = bound.traced.with_program(without_buffers(stage, own_inputs));
            Ok(Bound { inputs, traced, ..bound.clone() })
        };
        if !varying.contains(&false) {
            let is_large = bound.len() >= FEWEST_FOR_ROW_VALUES;
            let stages = fold_stages(&program, &bound.traced.params);
            let Some(values) = is_large.then(|| row_values(&program, &stages)).flatten() else {
                let whole = result_stage(&program, 0..program.result_words());
                bound.traced = bound.traced.with_program(whole);
                return bound.store_many(dtypes);
            };
            let types: Vec<DType> = values.widths.iter().copied().map(unsigned).collect();
            let stored = once_a_row(&values.program)?.store_many(&types)?;
            bound.inputs.truncate(own_inputs);
            stored.iter().try_for_each(|value| add_input(&mut bound, value))?;
            bound.traced = bound.traced.with_program(values.rest);
            return bound.store_many(dtypes);
        }

        let store = |(number, output): (usize, Output)| {
            let stage = result_stage(&program, output.words);
            if varying[number] {
                return bound.running(stage, dtypes[number]).store();
            }
            Ok(once_a_row(&stage)?.store_many(&dtypes[number..=number])?.remove(0))
        };
        outputs.into_iter().enumerate().map(store).collect()
    }
}

impl Operands {
    /// The values that `body` gives for each element, where its folds run along `axis`.
    pub fn map_rows(self, axis: isize, dtypes: &[DType], body: Body<'_>) -> Result<Vec<Strided>> {
        let shape = self.shape().to_vec();
        let lines = Lines::new(&shape, &axis.into())?;
        // Empty rows have no elements to give, so a fold that needs one is no error.
        let rows = Rows::trace(self, &lines, lines.axis.len.max(1), dtypes, body)?;
        if rows.bound.len() == 0 {
            return dtypes
                .iter()
                .map(|&dtype| Strided::alloc(&rows.bound.device, &shape, dtype))
                .collect();
        }
        rows.run()?.iter().map(|output| output.broadcast(&shape)).collect()
    }

    /// The values that `body` gives for each row, where its folds run over `axes`.
    pub fn reduce_rows(
        self,
        axes: &Axes,
        dtypes: &[DType],
        body: Body<'_>,
    ) -> Result<Vec<Strided>> {
        let lines = Lines::new(self.shape(), axes)?;
        self.reduce_lines(&lines, dtypes, body)
    }

    /// As `reduce_rows`, for axes that have been resolved.
    pub fn reduce_lines(
        self,
        lines: &Lines,
        dtypes: &[DType],
        body: Body<'_>,
    ) -> Result<Vec<Strided>> {
        let rows = Rows::trace(self, lines, lines.axis.len, dtypes, body)?;
        if rows.varying.contains(&true) {
            let rule = "a result of `reduce_rows` may read its inputs only through reductions: \
                        reduce it, or use `map_rows`";
            return Err(Error::InvalidArgument(rule.into()));
        }
        rows.run()?.iter().map(|output| output.reshape(&lines.shape)).collect()
    }
}
