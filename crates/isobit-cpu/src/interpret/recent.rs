//! The translations that a thread has made lately. Making one costs more than running it on a small
//! array does.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use isobit_core::{Program, float_mode};
use rustc_hash::FxBuildHasher;

use super::registers::Code;
use super::translate::{Known, Translation, Varies, Wanted};

/// A translation has one place among so many, and takes it from any other.
const PLACES: usize = 512;
/// That of a longer program is not kept, so that all together stay within some megabytes.
const MOST_STEPS: usize = 512;

/// A translation, with all that it depends on.
struct Entry {
    program: Arc<Program>,
    params: Vec<u32>,
    inputs: Vec<Varies>,
    of_blocks: (bool, u64),
    wanted: Vec<Wanted>,
    code: Arc<Code>,
}

impl Entry {
    /// The parameters are compared as iterators, since `memcmp` is very slow on an empty slice with AVX-512.
    fn is_for(&self, program: &Arc<Program>, known: Known<'_>, wanted: &[Wanted]) -> bool {
        self.program == *program
            && self.params.iter().eq(known.params)
            && self.inputs == known.inputs
            && self.of_blocks == (known.has_long_rows, known.steady_inputs)
            && self.wanted == wanted
    }
}

thread_local! {
    static ENTRIES: RefCell<Vec<Option<Entry>>> = const { RefCell::new(Vec::new()) };
}

/// The code that gives the wanted results of a program.
pub fn code_of(program: &Arc<Program>, known: Known<'_>, wanted: &[Wanted]) -> Arc<Code> {
    let key = (program, known.params, known.inputs, wanted.len());
    let place = FxBuildHasher.hash_one(key) as usize % PLACES;
    // A thread that is ending may have dropped its entries already.
    let kept = ENTRIES.try_with(|entries| match entries.borrow().get(place) {
        Some(Some(entry)) if entry.is_for(program, known, wanted) => Some(entry.code.clone()),
        _ => None,
    });
    if let Ok(Some(code)) = kept {
        return code;
    }

    let translation = float_mode::with_default(|| Translation::new(program, known, wanted));
    let narrow = if let [only] = wanted { only.narrow } else { None };
    let code = Arc::new(Code::new(&translation, narrow));
    if program.steps().len() <= MOST_STEPS && !translation.has_read_table {
        let entry = Entry {
            program: program.clone(),
            params: known.params.to_vec(),
            inputs: known.inputs.to_vec(),
            of_blocks: (known.has_long_rows, known.steady_inputs),
            wanted: wanted.to_vec(),
            code: code.clone(),
        };
        let _ = ENTRIES.try_with(|entries| {
            let mut entries = entries.borrow_mut();
            entries.resize_with(PLACES, || None);
            entries[place] = Some(entry);
        });
    }
    code
}
