//! Finding a step that has been recorded already. Many calls trace their steps anew, so this is
//! much of what a small one costs.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::ir::Step;

/// A hash table of indices into a graph's steps, with linear probing.
#[derive(Default)]
pub struct Known {
    /// One more than a step's index, or 0. The length is a power of two, and at most half are taken.
    slots: Vec<u32>,
}

impl Known {
    pub fn new() -> Self {
        // Few closures outgrow this, and it is still quick to clear.
        Self { slots: vec![0; 256] }
    }

    /// The index of a step that equals `step` and is in scope. With none, `step` is noted as the next of `steps`.
    #[inline(always)]
    pub fn find_or_add(
        &mut self,
        step: &Step,
        steps: &[Step],
        out_of_scope: &[bool],
    ) -> Option<u32> {
        if 2 * steps.len() >= self.slots.len() {
            self.grow(steps);
        }
        let mut place = self.first_place(step);
        while let Some(index) = self.slots[place].checked_sub(1) {
            if steps[index as usize] == *step {
                if !out_of_scope[index as usize] {
                    return Some(index);
                }
                // The new step takes the place of its twin, so repeats of a loop make no long probes.
                break;
            }
            place = (place + 1) & (self.slots.len() - 1);
        }
        self.slots[place] = steps.len() as u32 + 1;
        None
    }

    #[inline(always)]
    fn first_place(&self, step: &Step) -> usize {
        FxBuildHasher.hash_one(step) as usize & (self.slots.len() - 1)
    }

    #[cold]
    fn grow(&mut self, steps: &[Step]) {
        let old =
            std::mem::replace(&mut self.slots, vec![0; (4 * steps.len()).next_power_of_two()]);
        for slot in old.into_iter().filter(|&slot| slot > 0) {
            let mut place = self.first_place(&steps[slot as usize - 1]);
            while self.slots[place] > 0 {
                place = (place + 1) & (self.slots.len() - 1);
            }
            self.slots[place] = slot;
        }
    }
}
