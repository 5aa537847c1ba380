//! Every operation of isobit, by family. To add one, add an entry to its family:
//!
//! ```text
//! max_axis[T: Ordered](a: T = draw.operand(T)?, axis = draw.axis(&a.shape)) => a.max_axis(axis);
//! ```
//!
//! The brackets hold the types to draw, each with the trait that it has or the one type that it is.
//! The arguments are drawn next, and there `T` is a `DType`. The call comes last. There `T` is a
//! type, and so an argument that is marked `: T` is an `&Array<T>`, an `Expr<T>` or a `T`.

/// One [`Operation`] of a [`Context`].
macro_rules! operation {
    (
        $context:ty, $draw:ident, $name:expr, [$($alias:ident: $bound:ident),*]
        ($($argument:ident $(: $type:ty)? = $value:expr),* $(,)?) => $call:expr
    ) => {
        $crate::differential::table::Operation::<$context> {
            name: $name,
            #[allow(non_snake_case, unused_mut, unused_variables)]
            run: |$draw| {
                use $crate::differential::table;
                $(let $alias = table::Context::dtype($draw, dtypes!($bound));)*
                $(
                    let mut $argument = $value;
                    table::Context::note($draw, stringify!($argument), &$argument);
                )*
                operation!(@typed [$($alias: $bound),*] {
                    $($(let $argument = $argument.of::<$type>();)?)*
                    table::Erase::erase($call)
                })
            },
        }
    };
    (@typed [] $body:expr) => { $body };
    (@typed [$alias:ident: $bound:ident $(, $($rest:tt)*)?] $body:expr) => {
        typed!($alias: $bound = $alias, operation!(@typed [$($($rest)*)?] $body))
    };
}

/// A [`Table`] of operations on arrays. It starts with the name that its entries give the `Draw`.
macro_rules! operations {
    (|$draw:ident| $($name:ident $types:tt $arguments:tt => $call:expr;)*) => {
        &[$(&[operation!(
            $crate::differential::draw::Draw, $draw, stringify!($name), $types $arguments => $call
        )]),*]
    };
}

mod arrays;
mod elementwise;
mod folds;
mod index;
mod linear;
mod order;

use std::fmt::Debug;

use isobit::{DType, Element, Expr, Result};

pub use elementwise::{FUNCTIONS_IN_CLOSURES, OPERATORS_IN_CLOSURES};

use super::answer::{IntoOutputs, Output};
use super::draw::Draw;
use super::erased::AnyExpr;
use crate::data::Random;

/// Where an operation gets its arguments: a chain for arrays, or a closure for expressions.
pub trait Context: 'static {
    /// What an operation gives here.
    type Output;

    /// Draws one of `choices`.
    fn dtype(&mut self, choices: &[DType]) -> DType;

    /// Records an argument, for the report of a failure.
    fn note(&mut self, name: &str, value: &dyn Debug);
}

/// Draws its arguments, and calls isobit.
pub struct Operation<C: Context> {
    pub name: &'static str,
    pub run: fn(&mut C) -> Result<C::Output>,
}

/// A list of entries, each of which has one form or more.
pub type Table<C = Draw> = &'static [&'static [Operation<C>]];

/// Turns what a call returns into the output of a [`Context`].
pub trait Erase<Output> {
    fn erase(self) -> Result<Output>;
}

impl<R: IntoOutputs> Erase<Vec<Output>> for Result<R> {
    #[inline(never)]
    fn erase(self) -> Result<Vec<Output>> {
        self?.into_outputs()
    }
}

impl<T: Element> Erase<AnyExpr> for Expr<T> {
    #[inline(never)]
    fn erase(self) -> Result<AnyExpr> {
        Ok(AnyExpr::new(self))
    }
}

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
    Family { name: "host", weight: 1, operations: arrays::HOST },
    Family { name: "function", weight: 4, operations: elementwise::FUNCTIONS },
    Family { name: "operator", weight: 2, operations: elementwise::OPERATORS },
    Family { name: "in_place", weight: 1, operations: elementwise::IN_PLACE },
    Family { name: "closure", weight: 2, operations: elementwise::CLOSURES },
    Family { name: "reduce", weight: 4, operations: folds::REDUCTIONS },
    Family { name: "scan", weight: 3, operations: folds::SCANS },
    Family { name: "fused_reduce", weight: 2, operations: folds::FUSED_REDUCTIONS },
    Family { name: "fused_scan", weight: 1, operations: folds::FUSED_SCANS },
    Family { name: "statistics", weight: 2, operations: folds::STATISTICS },
    Family { name: "classic", weight: 1, operations: folds::CLASSIC },
    Family { name: "sort", weight: 3, operations: order::SORTS },
    Family { name: "search", weight: 2, operations: order::SEARCHES },
    Family { name: "index", weight: 3, operations: index::INDEXING },
    Family { name: "find", weight: 1, operations: index::FIND },
    Family { name: "matmul", weight: 2, operations: linear::PRODUCTS },
    Family { name: "solve", weight: 3, operations: linear::SOLVERS },
];

/// Gives the results that the chain has kept.
pub static REREAD: Operation<Draw> =
    Operation { name: "reread", run: |draw| Ok(draw.kept().cloned().map(Output::Array).collect()) };

pub fn pick_family(random: &mut Random) -> &'static Family {
    let tickets = |family: &'static Family| std::iter::repeat_n(family, family.weight);
    random.pick(&FAMILIES.iter().flat_map(tickets).collect::<Vec<_>>())
}

pub fn pick<C: Context>(table: Table<C>, random: &mut Random) -> &'static Operation<C> {
    let forms = random.pick(table);
    &forms[random.below(forms.len())]
}
