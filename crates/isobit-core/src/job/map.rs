//! Elementwise work that a backend may decline. None of these jobs has a stable interface.

use std::ops::Range;

use super::{Axis, Checked, require};
use crate::{Program, Result, Size, Source, Width};

/// One of several results of a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Output {
    /// How much of it is stored. Only [`MapMany`] stores halves.
    pub size: Size,
    /// Its place among the program's result words.
    pub words: Range<usize>,
}

impl Output {
    /// Outputs of these sizes, whose words follow one another.
    pub fn in_turn(sizes: impl IntoIterator<Item = impl Into<Size>>) -> Vec<Self> {
        let mut end = 0;
        let next = |size: Size| {
            let start = end;
            end += size.width().words();
            Self { size, words: start..end }
        };
        sizes.into_iter().map(Into::into).map(next).collect()
    }

    /// Whether it can differ along a row, given the program's [`Program::varying`].
    pub fn varies(&self, program: &Program, varying: &[bool]) -> bool {
        program.result_steps()[self.words.clone()].iter().any(|&step| varying[step as usize])
    }
}

fn must_cover(source: &Source<'_>, outputs: &[Output]) -> Result<()> {
    let words = outputs.last().map(|last| last.words.end);
    require(!source.is_empty() && words == Some(source.program().result_words()), "no outputs")
}

fn varying(source: &Source<'_>, outputs: &[Output]) -> Vec<bool> {
    let steps = source.program().varying();
    outputs.iter().map(|output| output.varies(source.program(), &steps)).collect()
}

fn output_bytes(
    outputs: &[Output],
    varying: &[bool],
    rows: usize,
    len: usize,
) -> impl Iterator<Item = usize> {
    let counts = varying.iter().map(move |&varies| if varies { rows * len } else { rows });
    outputs.iter().zip(counts).map(|(output, count)| count * output.size.bytes())
}

/// Stores each output of each element, row-major, in a buffer for each output.
#[derive(Debug)]
#[non_exhaustive]
pub struct MapMany<'a> {
    /// The elements.
    pub source: &'a Source<'a>,
    /// What is stored of each.
    pub outputs: &'a [Output],
}

impl<'a> MapMany<'a> {
    /// Checks the job.
    pub fn new(source: &'a Source<'a>, outputs: &'a [Output]) -> Result<Checked<Self>> {
        must_cover(source, outputs)?;
        Ok(Checked(Self { source, outputs }))
    }
}

/// Runs a program whose folds each combine a row: the last axis of a [`Source::of_rows`].
///
/// An output that [varies](Output::varies) is row-major `outer x len x inner`, where row `r` is
/// `[r / inner, .., r % inner]`. Any other has one element for each row.
#[derive(Debug)]
#[non_exhaustive]
pub struct MapRows<'a> {
    /// The elements.
    pub source: &'a Source<'a>,
    /// What is stored.
    pub outputs: &'a [Output],
    /// For each output, whether it varies along a row.
    pub varying: Vec<bool>,
    /// The number of rows.
    pub rows: usize,
    /// The length of a row.
    pub len: usize,
    /// The distance between two elements of a row, in an output.
    pub inner: usize,
}

impl<'a> MapRows<'a> {
    /// Checks the job.
    pub fn new(
        source: &'a Source<'a>,
        outputs: &'a [Output],
        inner: usize,
    ) -> Result<Checked<Self>> {
        must_cover(source, outputs)?;
        let len = source.shape()[source.shape().len() - 1];
        let rows = source.len() / len;
        require(rows.is_multiple_of(inner), "the rows must fill the outputs")?;
        let varying = varying(source, outputs);
        Ok(Checked(Self { source, outputs, varying, rows, len, inner }))
    }

    /// The size of each output, in bytes.
    pub fn output_bytes(&self) -> impl Iterator<Item = usize> {
        output_bytes(self.outputs, &self.varying, self.rows, self.len)
    }
}

/// Runs a program whose folds each combine a line of `axis`, and reads the line again for each fold that needs
/// an earlier one.
///
/// An output that [varies](Output::varies) has the elements' order. Any other is row-major `outer x inner`.
#[derive(Debug)]
#[non_exhaustive]
pub struct StreamRows<'a> {
    /// The elements.
    pub source: &'a Source<'a>,
    /// What is stored.
    pub outputs: &'a [Output],
    /// For each output, whether it varies along a line.
    pub varying: Vec<bool>,
    /// The lines.
    pub axis: Axis,
}

impl<'a> StreamRows<'a> {
    /// Checks the job.
    pub fn new(source: &'a Source<'a>, outputs: &'a [Output], axis: Axis) -> Result<Checked<Self>> {
        must_cover(source, outputs)?;
        axis.covers(source)?;
        Ok(Checked(Self { source, outputs, varying: varying(source, outputs), axis }))
    }

    /// The size of each output, in bytes.
    pub fn output_bytes(&self) -> impl Iterator<Item = usize> {
        output_bytes(self.outputs, &self.varying, self.axis.lines(), self.axis.len)
    }
}

/// Stores element `i` of a [`Source::updating`] as element `i` of the target, which is also its
/// input 0.
#[derive(Debug)]
#[non_exhaustive]
pub struct Update<'a> {
    /// The elements.
    pub source: &'a Source<'a>,
    /// The width of the target's elements.
    pub width: Width,
}

impl<'a> Update<'a> {
    /// Checks the job.
    pub fn new(source: &'a Source<'a>, width: Width) -> Result<Checked<Self>> {
        let own = &source.operands()[0];
        let in_order = own.layout.is_contiguous() && own.layout.offset() == 0;
        let is_target = own.buffer.is_none()
            && source.program().input_sizes().next() == Some(Some(width.into()));
        require(!source.is_empty() && in_order && is_target, "input 0 must be the target")?;
        Ok(Checked(Self { source, width }))
    }
}
