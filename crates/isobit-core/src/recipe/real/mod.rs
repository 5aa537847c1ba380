//! The real functions, each written once over a `Number`. The type of number decides what the steps become:
//!
//! | Number | Carries | Is |
//! | --- | --- | --- |
//! | `Plain` | one `f64`, good to 2^-46 | the fast path of an `f32` function |
//! | `Soft` | 64 bits in integer steps, good to 2^-59 | its recipe |
//! | `Twofold` | the sum of two `f64`s | the recipe of an `f64` function, or the fast path of a correctly rounded one |
//!
//! Only the cube root, and the error function of an `f64`, have fast paths with steps of their own.
//!
//! No function has a branch. Special arguments take the same steps, and their results are chosen at the end.

mod circular;
mod coefficients;
mod correct;
mod cube_root;
mod error_estimate;
mod error_function;
mod exponential;
mod logarithm;
mod number;
mod plain;
mod power;
mod soft;
mod twofold;

pub use number::{Bits, Rounded};
pub use power::complex_power;

use self::number::{Argument, Number};
use self::plain::Plain;
use self::soft::Soft;
use self::twofold::Twofold;
use super::estimate::{DoubleLane, Estimate};
use super::multiword;
use crate::ir::Function;
use crate::trace::Word;

/// One of the functions that every type of number has.
#[inline(always)]
fn evaluate<N: Number>(function: Function, x: Bits<N::Lane>) -> Rounded<N::Lane> {
    let x = Argument::<N>::new(x);
    match function {
        Function::Tan => circular::tan(x, x.size.quarter_turns(x.bits)),
        Function::Asin => circular::asin(x),
        Function::Acos => circular::acos(x),
        Function::Atan => circular::atan(x),
        Function::Sinh => exponential::sinh(x),
        Function::Cosh => exponential::cosh(x),
        Function::Exp2 => exponential::exp2(x),
        Function::Expm1 => exponential::expm1(x),
        Function::Asinh => logarithm::asinh(x),
        Function::Acosh => logarithm::acosh(x),
        Function::Atanh => logarithm::atanh(x),
        Function::Log2 => logarithm::log2(x),
        Function::Log10 => logarithm::log10(x),
        Function::Log1p => logarithm::log1p(x),
        Function::Cbrt => logarithm::cbrt(x),
        Function::Erf => error_function::erf(x),
        Function::Erfc => error_function::erfc(x),
        _ => unreachable!("each float type has its own steps for this function"),
    }
}

/// The fast path of one of [`Function::GENERIC`], for an `f32`.
#[inline(always)]
pub fn estimate_f32<L: DoubleLane>(function: Function, x: L) -> Estimate<L> {
    let Rounded { bits, decided } = match function {
        Function::Cbrt => cube_root::estimate_f32(Argument::new(Bits::of_word(x))),
        _ => evaluate::<Plain<L>>(function, Bits::of_word(x)),
    };
    Estimate { value: bits.high, decided }
}

/// Its recipe.
pub fn recipe_f32(function: Function, x: Word) -> Word {
    evaluate::<Soft>(function, Bits::of_word(x)).bits.high
}

/// The fast path of an `f64` function. Unless it [has a slow path](Function::has_slow_f64_path), this is its recipe.
#[inline(always)]
pub fn estimate_f64<L: DoubleLane>(function: Function, a: Bits<L>, b: Bits<L>) -> Rounded<L> {
    let (x, y) = (Argument::<Twofold<L>>::new(a), Argument::<Twofold<L>>::new(b));
    match function {
        Function::Sin => correct::sin(x),
        Function::Cos => correct::cos(x),
        Function::Exp => correct::exp(x),
        Function::Log => correct::log(x),
        Function::Cbrt => cube_root::estimate_f64(x),
        Function::Erf => error_estimate::erf(x),
        Function::Erfc => error_estimate::erfc(x),
        Function::Tanh => exponential::tanh(x),
        Function::Atan2 => power::atan2(x, y),
        Function::Hypot => power::hypot(x, y),
        Function::Fmod => power::fmod(x, y),
        Function::Pow => power::pow(x, y),
        _ => evaluate::<Twofold<L>>(function, a),
    }
}

/// The recipe of an `f64` function that has a slow path.
pub fn slow_path_f64<L: DoubleLane>(function: Function, x: Bits<L>) -> Bits<L> {
    match function {
        Function::Sin => multiword::sin(x),
        Function::Cos => multiword::cos(x),
        Function::Exp => multiword::exp(x),
        Function::Log => multiword::log(x),
        Function::Tan => circular::tan_of_any_size(x),
        Function::Cbrt | Function::Erf | Function::Erfc => evaluate::<Twofold<L>>(function, x).bits,
        _ => unreachable!("{function:?} has no slow path"),
    }
}
