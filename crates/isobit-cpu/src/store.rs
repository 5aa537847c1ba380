//! A buffer that several threads write blocks to.

use std::marker::PhantomData;

use bytemuck::{Pod, cast_slice};
use isobit_core::{Buffer, Result, Size};

use crate::interpret::{Evaluator, Given, Wanted};
use crate::memory::view_mut;
use crate::tasks::vectorized;
use crate::walk::{Block, Run, Walk};

/// The places in a buffer that a sequence of elements goes to. Each has one of its own.
pub struct Target<'a> {
    start: *mut u8,
    size: Size,
    walk: Walk,
    buffer: PhantomData<&'a mut Buffer>,
}

// SAFETY: the memory is borrowed exclusively, and the callers that write to it keep to different elements.
unsafe impl Sync for Target<'_> {}

impl<'a> Target<'a> {
    /// `None` unless each element of `walk` has a place of its own in the buffer.
    pub fn new(buffer: &'a mut Buffer, size: Size, walk: Walk) -> Result<Option<Self>> {
        let bytes = view_mut::<u8>(buffer)?;
        let fits = walk.is_one_to_one(bytes.len() / size.bytes());
        Ok(fits.then_some(Self { start: bytes.as_mut_ptr(), size, walk, buffer: PhantomData }))
    }

    /// The whole of `buffer`, in order.
    pub fn whole(buffer: &'a mut Buffer, size: impl Into<Size>) -> Result<Self> {
        let size = size.into();
        let bytes = view_mut::<u8>(buffer)?;
        let walk = Walk::packed(bytes.len() / size.bytes());
        Ok(Self { start: bytes.as_mut_ptr(), size, walk, buffer: PhantomData })
    }

    /// What is stored of a result whose low word is this one.
    pub fn wanted(&self, word: usize) -> Wanted {
        Wanted { word, ..Wanted::low(self.size.width()) }.narrowed(self.size)
    }

    /// Evaluates a block of a program that has one result, and stores that.
    ///
    /// # Safety
    ///
    /// As for [`store`](Self::store).
    pub unsafe fn evaluate(
        &self,
        evaluator: &mut Evaluator<'_>,
        block: Block,
        given: Given<'_>,
        runs: &mut Vec<Run>,
    ) {
        let is_direct = self.size != Size::Half || evaluator.narrow().is_some();
        if let Some(range) = self.walk.packed_range(block).filter(|_| is_direct) {
            let size = self.size.bytes();
            // SAFETY: a walk gives only its own positions, which lie in the buffer. The caller vouches
            // that no other thread uses them.
            let out = unsafe {
                std::slice::from_raw_parts_mut(
                    self.start.add(range.start * size),
                    range.len() * size,
                )
            };
            return evaluator.evaluate_into(block, given, out);
        }
        evaluator.evaluate(block, given);
        self.walk.runs(block, runs);
        let Some(size) = evaluator.narrow() else {
            // SAFETY: the runs are this walk's, and the caller vouches for the rest.
            return unsafe { self.store_words(runs, evaluator.result(0)) };
        };
        assert_eq!(size, self.size, "a narrow result has the size of its target");
        vectorized(
            #[inline(always)]
            // SAFETY: the types have the target's size, the runs are this walk's, and the caller
            // vouches for the rest.
            || unsafe {
                match size {
                    Size::Byte => self.store_runs(runs, evaluator.memory(0), |byte| byte),
                    _ => self.store_runs(runs, cast_slice(evaluator.memory(0)), |half: u16| half),
                }
            },
        );
    }

    /// Stores the elements of `block`, which `words` holds as a register does. `runs` is scratch space.
    ///
    /// # Safety
    ///
    /// The block must be one of the target's shape, and no other thread may be storing its elements.
    pub unsafe fn store(&self, block: Block, words: &[u32], runs: &mut Vec<Run>) {
        self.walk.runs(block, runs);
        // SAFETY: the runs are this walk's, and the caller vouches for the rest.
        unsafe { self.store_words(runs, words) };
    }

    /// # Safety
    ///
    /// `runs` come from the target's walk, and no other thread uses their places.
    unsafe fn store_words(&self, runs: &[Run], words: &[u32]) {
        vectorized(
            #[inline(always)]
            // SAFETY: the types have the target's size, and the caller vouches for the rest.
            || unsafe {
                match self.size {
                    Size::Byte => self.store_runs(runs, words, |word| word as u8),
                    Size::Half => self.store_runs(runs, words, |word| word as u16),
                    Size::Word => self.store_runs(runs, words, |word| word),
                    Size::Pair => self.store_runs(runs, cast_slice(words), |pair: u64| pair),
                }
            },
        );
    }

    /// # Safety
    ///
    /// `T` has the target's size, `runs` come from its walk, and no other thread uses their places.
    #[inline(always)]
    unsafe fn store_runs<V: Copy, T: Pod>(&self, runs: &[Run], values: &[V], narrow: fn(V) -> T) {
        let start = self.start.cast::<T>();
        for &run in runs {
            if run.is_packed() {
                // SAFETY: a walk gives only its own positions, which lie in the buffer, and that is aligned to 8 bytes.
                let out =
                    unsafe { std::slice::from_raw_parts_mut(start.add(run.position), run.len) };
                out.iter_mut()
                    .zip(&values[run.at..])
                    .for_each(|(out, &value)| *out = narrow(value));
                continue;
            }
            for (at, position) in run.places() {
                // SAFETY: as for a packed run.
                unsafe { start.add(position).write(narrow(values[at])) };
            }
        }
    }
}
