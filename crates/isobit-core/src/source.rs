//! A program bound to its operands: the input of most primitives.

use std::ops::Range;
use std::sync::Arc;

use crate::{Buffer, Error, Layout, Program, Result, Width};

/// A view of a buffer, as one input of a [`Source`].
#[derive(Clone, Debug)]
pub struct Operand<'a> {
    /// The memory, or `None` for an input whose value is its own position.
    pub buffer: Option<&'a Buffer>,
    /// The position of each element.
    pub layout: Layout,
}

/// A sequence of elements that exists only as a recipe: element `i` is the program's result on
/// element `i`, in row-major order, of each operand.
///
/// There is at least one operand. All have one shape, of rank 1 or more, in which every two axes
/// that can be merged are.
#[derive(Debug)]
pub struct Source<'a> {
    program: &'a Arc<Program>,
    params: &'a [u32],
    operands: Vec<Operand<'a>>,
    tables: Vec<&'a Buffer>,
    len: usize,
}

impl<'a> Source<'a> {
    /// Binds a program to operands of shape `shape`, and checks that they lie in their buffers.
    pub fn new(
        program: &'a Arc<Program>,
        params: &'a [u32],
        shape: &[usize],
        operands: Vec<Operand<'a>>,
        tables: Vec<&'a Buffer>,
    ) -> Result<Self> {
        Self::checked(program, params, shape, operands, tables, 0)?.merged()
    }

    /// As [`Source::new`], for [`Update`](crate::job::Update): operand 0 comes without its buffer.
    #[doc(hidden)]
    pub fn updating(
        program: &'a Arc<Program>,
        params: &'a [u32],
        shape: &[usize],
        operands: Vec<Operand<'a>>,
        tables: Vec<&'a Buffer>,
    ) -> Result<Self> {
        Self::checked(program, params, shape, operands, tables, 1)?.merged()
    }

    /// As [`Source::new`], for [`MapRows`](crate::job::MapRows): the axes `row` become one axis,
    /// which comes last. It is `None` if strides cannot express that.
    #[doc(hidden)]
    pub fn of_rows(
        program: &'a Arc<Program>,
        params: &'a [u32],
        shape: &[usize],
        operands: Vec<Operand<'a>>,
        tables: Vec<&'a Buffer>,
        row: Range<usize>,
    ) -> Result<Option<Self>> {
        let mut source = Self::checked(program, params, shape, operands, tables, 0)?;
        for Operand { layout, .. } in &mut source.operands {
            let mut axes: Vec<_> = layout.axes().collect();
            axes[row.start..].rotate_left(row.len());
            *layout = Layout::strided(axes, layout.offset())?;
        }
        let others = shape.len() - row.len();
        source.merge(others..shape.len());
        if source.shape().len() != others + 1 {
            return Ok(None);
        }
        source.merge(0..others);
        Ok(Some(source))
    }

    /// Checks all operands but the first `unbound`, which have no buffers yet.
    fn checked(
        program: &'a Arc<Program>,
        params: &'a [u32],
        shape: &[usize],
        operands: Vec<Operand<'a>>,
        tables: Vec<&'a Buffer>,
        unbound: usize,
    ) -> Result<Self> {
        let misfit = || Error::InvalidArgument("the operands do not fit the program".into());
        let supplied = (operands.len(), tables.len(), params.len());
        let expected = (program.inputs().len(), program.tables().len(), program.params());
        if supplied != expected || operands.is_empty() {
            return Err(misfit());
        }
        let len = Layout::len_of(shape)?;
        for (number, (operand, size)) in operands.iter().zip(program.input_sizes()).enumerate() {
            let needs_buffer = size.is_some() && number >= unbound;
            if operand.layout.shape() != shape || operand.buffer.is_some() != needs_buffer {
                return Err(misfit());
            }
            if let (Some(buffer), Some(size)) = (operand.buffer, size) {
                buffer.must_hold(operand.layout.extent()?, size.bytes())?;
            }
        }
        Ok(Self { program, params, operands, tables, len })
    }

    /// This with as few axes as strides allow, and at least one.
    fn merged(mut self) -> Result<Self> {
        if self.len <= 1 {
            for Operand { layout, .. } in &mut self.operands {
                *layout = Layout::strided([(self.len, 1)], layout.offset())?;
            }
        }
        self.merge(0..self.shape().len());
        Ok(self)
    }

    /// Merges each two neighbours among `axes` that walk as one in every operand.
    fn merge(&mut self, axes: Range<usize>) {
        for axis in axes.rev().skip(1) {
            if self.operands.iter().all(|operand| operand.layout.joins(axis)) {
                self.operands.iter_mut().for_each(|operand| operand.layout.join(axis));
            }
        }
    }

    /// What is computed for each element.
    pub fn program(&self) -> &'a Arc<Program> {
        self.program
    }

    /// The values of the program's parameters.
    pub fn params(&self) -> &[u32] {
        self.params
    }

    /// One operand for each of the program's inputs.
    pub fn operands(&self) -> &[Operand<'a>] {
        &self.operands
    }

    /// One buffer for each of the program's tables.
    pub fn tables(&self) -> &[&'a Buffer] {
        &self.tables
    }

    /// The shape that the operands share.
    pub fn shape(&self) -> &[usize] {
        self.operands[0].layout.shape()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The one operand, if the program only copies it and it is stored with `width`.
    pub fn as_copy(&self, width: Width) -> Option<(&'a Buffer, &Layout)> {
        let only = &self.operands[0];
        let plain = self.program.is_copy() && self.program.inputs()[0] == Some(width);
        plain.then_some((only.buffer?, &only.layout))
    }
}
