//! The parts of complex numbers in memory.

use std::marker::PhantomData;

use isobit_core::ir::Step;
use isobit_core::{Buffer, Node, Result, Source};

use crate::memory::{view, view_mut};
use crate::scalar::Real;

/// One part of each element of the input.
#[derive(Clone, Copy)]
pub struct Input<'a, T> {
    values: &'a [T],
    offset: usize,
    stride: isize,
}

impl<'a, T: Real> Input<'a, T> {
    /// Part 0 or 1 of a source's elements, if it is 0, or lies in memory at even steps.
    pub fn of(source: &Source<'a>, part: usize, zero: &'a [T; 1]) -> Result<Option<Self>> {
        let (program, words) = (source.program(), size_of::<T>() / 4);
        let step =
            |word: usize| program.steps()[program.result_steps()[part * words + word] as usize];
        if (0..words).all(|word| step(word) == Step::Word(Node::Const(0))) {
            return Ok(Some(Self { values: zero, offset: 0, stride: 0 }));
        }
        let Step::Word(Node::Input { input, word }) = step(0) else { return Ok(None) };
        let is_whole = words == 1
            || [step(0), step(1)] == [0, 1].map(|word| Step::Word(Node::Input { input, word }));
        let operand = &source.operands()[input as usize];
        let (Some(buffer), Some(width), &[stride], true) =
            (operand.buffer, program.inputs()[input as usize], operand.layout.strides(), is_whole)
        else {
            return Ok(None);
        };
        let each = width.words() / words;
        let offset = operand.layout.offset() * each + word as usize;
        Ok(Some(Self { values: view(buffer)?, offset, stride: stride * each as isize }))
    }

    #[inline(always)]
    pub fn at(&self, index: usize) -> T {
        self.values[self.offset.wrapping_add_signed(index as isize * self.stride)]
    }

    /// Fills `out` from `index` on.
    #[inline(always)]
    pub fn read(&self, index: usize, out: &mut [T]) {
        let start = self.offset.wrapping_add_signed(index as isize * self.stride);
        match self.stride {
            1 => out.copy_from_slice(&self.values[start..][..out.len()]),
            2 => {
                let run = &self.values[start..][..2 * out.len() - 1];
                out.iter_mut().enumerate().for_each(|(lane, out)| *out = run[2 * lane]);
            }
            _ => (index..).zip(out).for_each(|(index, out)| *out = self.at(index)),
        }
    }
}

/// A buffer of results, which several threads write.
pub struct Output<'a, T> {
    start: *mut T,
    len: usize,
    buffer: PhantomData<&'a mut Buffer>,
}

// SAFETY: the memory is borrowed exclusively, and those who write to it keep to different elements.
unsafe impl<T> Sync for Output<'_, T> {}

impl<'a, T: Real> Output<'a, T> {
    pub fn new(buffer: &'a mut Buffer) -> Result<Self> {
        let values = view_mut::<T>(buffer)?;
        Ok(Self { start: values.as_mut_ptr(), len: values.len(), buffer: PhantomData })
    }

    /// # Safety
    ///
    /// No other thread may write this place.
    #[inline(always)]
    pub unsafe fn set(&self, place: usize, value: T) {
        assert!(place < self.len);
        // SAFETY: the place is in the buffer, and the caller vouches that it is this thread's.
        unsafe { self.start.add(place).write(value) }
    }

    /// Lets `write` fill `len` places from `first` on.
    ///
    /// # Safety
    ///
    /// No other thread may write them.
    #[inline(always)]
    pub unsafe fn fill(&self, first: usize, len: usize, write: impl FnOnce(&mut [T])) {
        assert!(first <= self.len && len <= self.len - first);
        // SAFETY: the places are in the buffer, and the caller vouches that they are this thread's.
        write(unsafe { std::slice::from_raw_parts_mut(self.start.add(first), len) });
    }
}
