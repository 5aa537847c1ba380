//! Several expressions as one value: the results of a closure, or the state of a loop.

use isobit_core::DType;
use isobit_core::job::Output;
use isobit_core::trace::{self, Wide, Word};

use crate::array::{AnyArray, Array};
use crate::element::Element;
use crate::engine::{Elements, words_of};
use crate::expr::{Expr, Value};

/// Seals [`Exprs`], and does its work.
pub trait Sealed: Sized {
    /// The type of each expression, in order.
    fn dtypes() -> Vec<DType>;
    /// The value of each stored part.
    fn values(self) -> Vec<Wide>;
    fn from_values(values: &mut dyn Iterator<Item = Wide>) -> Self;
}

/// An [`Expr`], or a tuple of up to eight or an array of such values. It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not made of `Expr`s",
    label = "this needs an `Expr`, or a tuple or an array of them",
    note = "`Expr::from` makes one of a scalar; an `Array` must be passed among the inputs"
)]
pub trait Exprs: Sealed {
    /// The same, with an [`Array`] in the place of each `Expr`.
    type Arrays;

    #[doc(hidden)]
    fn arrays(arrays: &mut dyn Iterator<Item = AnyArray>) -> Self::Arrays;
}

/// The type of each of the [`values`](Sealed::values) of an `E`.
pub fn stored_types<E: Exprs>() -> Vec<DType> {
    E::dtypes().into_iter().flat_map(Elements::stored_types).collect()
}

const ONE_EACH: &str = "there is one for each of the types";

impl<T: Element> Sealed for Expr<T> {
    fn dtypes() -> Vec<DType> {
        vec![T::DTYPE]
    }

    fn values(self) -> Vec<Wide> {
        self.value.stored_parts()
    }

    fn from_values(values: &mut dyn Iterator<Item = Wide>) -> Self {
        Self::new(Value::next(values, T::DTYPE))
    }
}

impl<T: Element> Exprs for Expr<T> {
    type Arrays = Array<T>;

    fn arrays(arrays: &mut dyn Iterator<Item = AnyArray>) -> Array<T> {
        Array::new(arrays.next().expect(ONE_EACH))
    }
}

impl<E: Exprs, const N: usize> Sealed for [E; N] {
    fn dtypes() -> Vec<DType> {
        E::dtypes().repeat(N)
    }

    fn values(self) -> Vec<Wide> {
        self.into_iter().flat_map(E::values).collect()
    }

    fn from_values(values: &mut dyn Iterator<Item = Wide>) -> Self {
        std::array::from_fn(|_| E::from_values(values))
    }
}

impl<E: Exprs, const N: usize> Exprs for [E; N] {
    type Arrays = [E::Arrays; N];

    fn arrays(arrays: &mut dyn Iterator<Item = AnyArray>) -> Self::Arrays {
        std::array::from_fn(|_| E::arrays(arrays))
    }
}

macro_rules! tuples {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<$($type: Exprs),*> Sealed for ($($type,)*) {
            fn dtypes() -> Vec<DType> {
                [$($type::dtypes()),*].concat()
            }

            fn values(self) -> Vec<Wide> {
                [$(self.$index.values()),*].concat()
            }

            fn from_values(values: &mut dyn Iterator<Item = Wide>) -> Self {
                ($($type::from_values(values),)*)
            }
        }

        impl<$($type: Exprs),*> Exprs for ($($type,)*) {
            type Arrays = ($($type::Arrays,)*);

            fn arrays(arrays: &mut dyn Iterator<Item = AnyArray>) -> Self::Arrays {
                ($($type::arrays(arrays),)*)
            }
        }
    )*};
}

for_tuples!(tuples);

/// Inside a closure, applies `body` to `state` for `rounds` rounds, and gives the last state. `body`
/// also gets the round's number, from 0.
///
/// `body` is called once, and the kernel has a loop, so it compiles as fast for any count. Another
/// count is another kernel, and each round counts toward the closure's limit on steps.
#[doc = example!(
    "let a = device.array(&[2.0f32, 9.0])?;",
    "let roots = map(&a, |a| iterate(20, a, |x, _round| (x + a / x) * 0.5))?;",
    "assert_eq!(roots.to_vec()?[1], 3.0);"
)]
pub fn iterate<S: Exprs>(rounds: usize, state: S, body: impl FnOnce(S, Expr<u32>) -> S) -> S {
    let typed = |values: Vec<Wide>| S::from_values(&mut values.into_iter());
    let round = Box::new(|values, number: Word| {
        body(typed(values), Expr::new(Value::new(number, DType::U32))).values()
    });
    typed(iterate_values(rounds, &stored_types::<S>(), state.values(), round))
}

/// The work of [`iterate`], which is compiled once.
fn iterate_values(
    rounds: usize,
    dtypes: &[DType],
    state: Vec<Wide>,
    body: Box<dyn FnOnce(Vec<Wide>, Word) -> Vec<Wide> + '_>,
) -> Vec<Wide> {
    let parts = Output::in_turn(dtypes.iter().map(|dtype| dtype.width()));
    let values_of = |words: Vec<Word>| {
        let value = |part: &Output| {
            Wide::stored(part.size.width(), |word| words[part.words.start + word as usize])
        };
        parts.iter().map(value).collect()
    };
    let round = |words, number| words_of(&body(values_of(words), number), dtypes);
    values_of(trace::iterate(rounds, words_of(&state, dtypes), round))
}
