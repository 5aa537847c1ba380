//! Where each fold of a kernel keeps its state and its bins.

use std::collections::BTreeMap;

use isobit_core::ir::Step;
use isobit_core::job::Fold;
use isobit_core::{Node, Program};
use isobit_gpu::fold::describe;
use minijinja::Value;

/// Each fold, at the number that [`describe`] gives it.
const BY_NUMBER: [Fold; 6] =
    [Fold::Add, Fold::Max, Fold::ArgMax, Fold::SumF32, Fold::Dot, Fold::SumF64];
/// The bits that a fold takes in a kernel's constant.
const BITS: u32 = 3;

/// The constant `FOLD_LIST` that names these folds. Each is one more than its number, and the first is the lowest.
pub fn fold_list(folds: &[Fold]) -> u32 {
    folds.iter().rev().fold(0, |list, &fold| list << BITS | (describe(fold).0 + 1))
}

/// The rows of exact.wgsl's bins that a fold has, without its row of flags.
pub fn bin_rows(fold: Fold) -> usize {
    match fold {
        Fold::Add | Fold::Max | Fold::ArgMax => 0,
        Fold::SumF32 => 32,
        Fold::Dot => 35,
        Fold::SumF64 => 132,
    }
}

/// Whether fold number `number` of `program` takes elements whose high word is 0.
pub fn takes_words(program: &Program, number: usize) -> bool {
    let is_zero = |&step: &u32| program.steps()[step as usize] == Step::Word(Node::Const(0));
    program.result_steps().get(2 * number + 1).is_none_or(is_zero)
}

/// The values that fold.wgsl is written in terms of.
pub fn describe_folds(mut list: u32, program: &Program) -> [(&'static str, Value); 3] {
    let (mut folds, mut word, mut row) = (Vec::new(), 0, 0);
    while list != 0 {
        let fold = BY_NUMBER[list as usize % (1 << BITS) - 1];
        let ((kind, words), rows) = (describe(fold), bin_rows(fold));
        let fields: BTreeMap<&str, Value> = BTreeMap::from([
            ("kind", kind.into()),
            ("is_exact", (rows > 0).into()),
            ("is_word", takes_words(program, folds.len()).into()),
            ("word", word.into()),
            ("words", words.into()),
            ("row", row.into()),
            ("rows", rows.into()),
        ]);
        folds.push(Value::from(fields));
        word += words;
        row += rows + 1;
        list >>= BITS;
    }
    [("FOLDS", folds.into()), ("STATE_WORDS", word.into()), ("BIN_ROWS", row.into())]
}
