//! The fast paths of the cube root. They take Newton's method, where the recipe takes a logarithm and an exponential.

use super::number::{Argument, Number, Rounded, two_to};
use super::plain::Plain;
use super::twofold::Twofold;
use crate::recipe::estimate::DoubleLane;

/// `m^(-1/3)` for `m` from 1 to 2, to 2^-14.
const GUESS: [f64; 5] = [1.66627874, -1.16239736, 0.684652708, -0.216361855, 0.027782801];
/// `2^(-1/3)` and `4^(-1/3)`.
const OF_TWO: f64 = 0.79370053;
const OF_FOUR: f64 = 0.62996052;
/// `((1 - e)^(-1/3) - 1) / e`. For an `e` under 2^-12.8, that gives the power to 2^-54.
const SERIES: [f64; 3] = [1.0 / 3.0, 2.0 / 9.0, 14.0 / 81.0];
/// The recipe of an `f64` is off by less than 2^-72, as `exp` and `log` are, and the estimate by less than 2^-98.
const MARGIN: f64 = two_to(-71);

/// The size of a normal number, as `8^power * cube` with a cube from 1 to 8.
struct Reduced<L: DoubleLane> {
    power: L,
    cube: Plain<L>,
    /// `cube^(-2/3)`, to 2^-50.
    inverse_square: Plain<L>,
}

impl<L: DoubleLane> Reduced<L> {
    #[inline(always)]
    fn of(size: Plain<L>) -> Self {
        let [low, high] = L::words(size.0);
        let biased = high.shr(20);
        // This divides any exponent by 3.
        let third = biased.mul_low(21_846).shr(16);
        let rest = biased.sub(third.mul_low(3));
        let near_one = high.and((1 << 20) - 1).or(1023 << 20);
        let fraction = Plain::<L>(L::of_words(low, near_one));
        let cube = Plain(L::of_words(low, near_one.add(rest.shl(20))));

        let of_power = Plain::of(OF_TWO).provided(rest.and(1), Plain::of(OF_FOUR));
        let guess = fraction.horner(&GUESS) * of_power.provided(rest, Plain::of(1.0));
        let error = (-(cube * guess)).fma(guess.squared(), Plain::of(1.0));
        let inverse = (guess * error).fma(error.horner(&SERIES), guess);
        Self { power: third.sub(1023 / 3), cube, inverse_square: inverse.squared() }
    }
}

/// The root of the size of `x` with its sign, and the results for special arguments.
#[inline(always)]
pub fn with_special_values<L: DoubleLane, N: Number<Lane = L>>(
    x: Argument<N>,
    root: Rounded<L>,
) -> Rounded<L> {
    let is_its_own = x.has_size(0.0).or(x.has_size(f64::INFINITY));
    x.finish(root.times_sign(x.bits.high).except(is_its_own, x.bits), x.is_nan())
}

#[inline(always)]
pub fn estimate_f32<L: DoubleLane>(x: Argument<Plain<L>>) -> Rounded<L> {
    let Reduced { power, cube, inverse_square } = Reduced::of(x.size);
    with_special_values(x, (cube * inverse_square).scaled(power).rounded().provided(x.is_held()))
}

/// One more step, from the exact rest of the cube. A subnormal is left to the recipe.
#[inline(always)]
pub fn estimate_f64<L: DoubleLane>(x: Argument<Twofold<L>>) -> Rounded<L> {
    let Reduced { power, cube, inverse_square } = Reduced::of(x.size.high);
    let rough = Twofold::exact(cube * inverse_square);
    let cubed = rough.squared() * rough;
    let step = ((cube - cubed.high) - cubed.low()) * (inverse_square * Plain::of(1.0 / 3.0));
    let root = rough.with(Some(step)).scaled(power);
    let is_normal = x.is_below(f64::MIN_POSITIVE).xor(1);
    with_special_values(x, root.rounded_within(MARGIN).provided(is_normal))
}
