//! Every operation of isobit, by family. To add one, add an entry to its family:
//!
//! ```text
//! softmax[T: f32](a = draw.operand(T)?, axis = draw.axis(a.shape())) => a.softmax(axis);
//! ```
//!
//! The brackets hold the types to draw, each with the trait that it has or the one type that it is.
//! From there on `T` is a `DType`. The arguments are drawn next, and the call comes last.
//!
//! A call goes to `AnyArray`, which every typed method calls too, so that it is compiled only once.

/// A [`Table`] of operations on arrays. It starts with the name that its entries give the `Draw`.
macro_rules! operations {
    (|$draw:ident| $(
        $name:ident [$($alias:ident: $bound:ident),*] ($($argument:ident = $value:expr),* $(,)?)
        => $call:expr;
    )*) => {
        &[$({
            use $crate::differential::answer::{Output, outputs};

            #[allow(non_snake_case, unused_mut)]
            fn run($draw: &mut $crate::differential::draw::Draw) -> isobit::Result<Vec<Output>> {
                $(let $alias = $draw.dtype(all_dtypes!($bound));)*
                $(
                    let mut $argument = $value;
                    $draw.note(stringify!($argument), &$argument);
                )*
                outputs($call)
            }

            $crate::differential::table::Operation { name: stringify!($name), run }
        }),*]
    };
}

#[macro_use]
mod expressions;

mod arrays;
mod closures;
mod elementwise;
mod folds;
mod groups;
mod in_place;
mod index;
mod linear;
mod order;
mod signal;

use isobit::Result;

pub use elementwise::{FUNCTIONS_IN_CLOSURES, OPERATORS_IN_CLOSURES};
pub use expressions::{ExprOperation, ONLY_IN_CLOSURES, ROW_REDUCTIONS, Signature};

use super::answer::Output;
use super::draw::Draw;
use crate::data::Random;

/// Draws its arguments, and calls isobit.
pub struct Operation {
    pub name: &'static str,
    pub run: fn(&mut Draw) -> Result<Vec<Output>>,
}

pub type Table = &'static [Operation];

/// Operations that belong together.
pub struct Family {
    pub name: &'static str,
    /// How often it is drawn, against the other families.
    weight: usize,
    pub operations: Table,
}

pub static FAMILIES: &[Family] = &[
    Family { name: "create", weight: 1, operations: arrays::CREATE },
    Family { name: "view", weight: 2, operations: arrays::VIEWS },
    Family { name: "arrange", weight: 2, operations: arrays::ARRANGEMENTS },
    Family { name: "host", weight: 1, operations: arrays::HOST },
    Family { name: "function", weight: 4, operations: elementwise::FUNCTIONS },
    Family { name: "operator", weight: 2, operations: elementwise::OPERATORS },
    Family { name: "convert", weight: 1, operations: elementwise::CONVERSIONS },
    Family { name: "scalar", weight: 1, operations: elementwise::WITH_SCALARS },
    Family { name: "in_place", weight: 2, operations: in_place::ASSIGNMENTS },
    Family { name: "closure", weight: 3, operations: closures::MAPS },
    Family { name: "rows", weight: 4, operations: closures::ROWS },
    Family { name: "reduce", weight: 6, operations: folds::REDUCTIONS },
    Family { name: "scan", weight: 4, operations: folds::SCANS },
    Family { name: "statistics", weight: 2, operations: folds::STATISTICS },
    Family { name: "normalise", weight: 2, operations: folds::NORMALISATIONS },
    Family { name: "classic", weight: 1, operations: folds::CLASSIC },
    Family { name: "sort", weight: 3, operations: order::SORTS },
    Family { name: "search", weight: 2, operations: order::SEARCHES },
    Family { name: "index", weight: 3, operations: index::INDEXING },
    Family { name: "put", weight: 2, operations: in_place::PUTS },
    Family { name: "at", weight: 2, operations: groups::AT_PLACES },
    Family { name: "group", weight: 3, operations: groups::GROUPS },
    Family { name: "find", weight: 1, operations: index::FIND },
    Family { name: "matmul", weight: 2, operations: linear::PRODUCTS },
    Family { name: "solve", weight: 2, operations: linear::SOLVERS },
    Family { name: "signal", weight: 1, operations: signal::TRANSFORMS },
];

/// The tables of operations on expressions.
pub static IN_CLOSURES: [&[ExprOperation]; 4] =
    [FUNCTIONS_IN_CLOSURES, OPERATORS_IN_CLOSURES, ONLY_IN_CLOSURES, ROW_REDUCTIONS];

/// Gives the results that the chain has kept.
pub static REREAD: Operation = Operation {
    name: "reread",
    run: |draw| Ok(draw.kept().iter().map(|kept| Output::Array(kept.array.clone())).collect()),
};

pub fn pick_family(random: &mut Random) -> &'static Family {
    let mut ticket = random.below(FAMILIES.iter().map(|family| family.weight).sum());
    for family in FAMILIES {
        if ticket < family.weight {
            return family;
        }
        ticket -= family.weight;
    }
    unreachable!("the ticket is below the sum of the weights")
}

pub fn pick<T>(table: &'static [T], random: &mut Random) -> &'static T {
    &table[random.below(table.len())]
}
