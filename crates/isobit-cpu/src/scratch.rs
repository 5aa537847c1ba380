//! Working space that each thread keeps. Fresh pages cost more than most work on them does.

use std::cell::RefCell;

/// The most blocks that a thread keeps.
const KEPT: usize = 4;
/// The words in the largest block that is kept, which holds a matrix product's packed panels.
const LARGEST_KEPT: usize = (2 << 20) + Scratch::LINE_WORDS;

thread_local! {
    static SPARE: RefCell<Vec<Vec<u32>>> = const { RefCell::new(Vec::new()) };
}

/// Words with any contents, which start a cache line.
pub struct Scratch {
    space: Vec<u32>,
    start: usize,
    len: usize,
}

impl Scratch {
    /// The words in a cache line.
    pub const LINE_WORDS: usize = 16;

    pub fn new(len: usize) -> Self {
        // A thread that is ending may have dropped its spare space already.
        let kept = SPARE.try_with(|spare| spare.borrow_mut().pop());
        let mut space = kept.ok().flatten().unwrap_or_default();
        if space.len() < len + Self::LINE_WORDS {
            space = vec![0; len + Self::LINE_WORDS];
        }
        let start = space.as_ptr().addr().wrapping_neg() / 4 % Self::LINE_WORDS;
        Self { space, start, len }
    }

    #[inline(always)]
    pub fn words(&self) -> &[u32] {
        &self.space[self.start..][..self.len]
    }

    #[inline(always)]
    pub fn words_mut(&mut self) -> &mut [u32] {
        &mut self.space[self.start..][..self.len]
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.space.len() > LARGEST_KEPT {
            return;
        }
        let space = std::mem::take(&mut self.space);
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            spare.truncate(KEPT - 1);
            spare.push(space);
        });
    }
}
