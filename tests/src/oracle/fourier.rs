//! The recipe of the Fourier transform as a recursion, and the transform itself in sums of two `f64`s.

use std::collections::HashMap;

use isobit::DType;

use super::field::Field;
use super::from_lines;
use super::precise::Big;

/// The largest prime that is a radix, the values of `k` that share a coarse twiddle, and the terms in a chain.
const LARGEST_RADIX: usize = 251;
const FINE: usize = 2048;
const CHAIN: usize = 8;

fn precise_root(power: usize, order: usize) -> [Big; 2] {
    let angle = Big::pi() * (2 * (power % order)) as f64 / order as f64;
    [angle.cos(), -angle.sin()]
}

/// `exp(-2 pi i power / order)` to the powers from 0 up to `count`.
fn precise_powers(power: usize, order: usize, count: usize) -> impl Iterator<Item = [Big; 2]> {
    let [c, d] = precise_root(power, order);
    let next = move |[a, b]: &[Big; 2]| Some([a * &c - b * &d, a * &d + b * &c]);
    std::iter::successors(Some([1.0.into(), 0.0.into()]), next).take(count)
}

/// The same, correctly rounded. What is far below any part of a root is an error in a zero.
fn powers<T: Field>(power: usize, order: usize, count: usize) -> Vec<T> {
    let precision = 1 - T::EPSILON.log2() as i64;
    let rounded = |root: [Big; 2]| T::of_parts(root.map(|part| part.rounded(precision, -120)));
    precise_powers(power, order, count).map(rounded).collect()
}

fn product<T: Field>(a: T, b: T) -> T {
    T::default().with_term(a, b)
}

/// Those powers as the recipe makes them: a coarse root times a fine one.
fn twiddles<T: Field>(power: usize, order: usize, count: usize) -> Vec<T> {
    let fine = powers::<T>(power, order, count.min(FINE));
    let coarse = powers::<T>(power * FINE, order, count.div_ceil(FINE));
    (0..count).map(|k| product(coarse[k / FINE], fine[k % FINE])).collect()
}

fn chirp<T: Field>(len: usize) -> Vec<T> {
    let roots = twiddles::<T>(1, 2 * len, 2 * len);
    (0..len).map(|j| roots[j * j % (2 * len)]).collect()
}

/// `z * factor + sum`, by an `fma` for each part.
fn add_times<T: Field>(z: T, factor: f64, sum: T) -> T {
    let fma = |z: f64, sum: f64| match T::DTYPE {
        DType::Complex64 => z.mul_add(factor, sum),
        _ => (z as f32).mul_add(factor as f32, sum as f32).into(),
    };
    T::of_parts([0, 1].map(|part| fma(z.parts()[part], sum.parts()[part])))
}

/// The last step of a transform.
pub fn scaled<T: Field>(z: T, scale: f64) -> T {
    add_times(z, scale, T::default())
}

/// The transform of an odd number of terms, which have had their twiddles.
fn odd_butterfly<T: Field>(x: &[T], roots: &[T]) -> Vec<T> {
    let radix = x.len();
    let terms = Vec::from_iter(1..=radix / 2);
    let sum_of_chains = |first: T, with_term: &dyn Fn(T, usize) -> T| {
        let chain = |(number, terms): (usize, &[usize])| {
            let start = if number == 0 { first } else { T::default() };
            terms.iter().fold(start, |chain, &j| with_term(chain, j))
        };
        terms.chunks(CHAIN).enumerate().map(chain).reduce(T::plus).unwrap()
    };
    let mut y = vec![T::default(); radix];
    for m in 0..=radix / 2 {
        let root = |j: usize| roots[j * m % radix].parts();
        let even =
            sum_of_chains(x[0], &|chain, j| add_times(x[j].plus(x[radix - j]), root(j)[0], chain));
        if m == 0 {
            y[0] = even;
            continue;
        }
        let difference = |j: usize| x[j].plus(x[radix - j].negated());
        let [real, imag] =
            sum_of_chains(T::default(), &|chain, j| add_times(difference(j), root(j)[1], chain))
                .parts();
        y[m] = even.plus(T::of_parts([-imag, real]));
        y[radix - m] = even.plus(T::of_parts([imag, -real]));
    }
    y
}

/// Transforms by the recipe, with no last step. It keeps the constants of each length.
#[derive(Default)]
pub struct Recipe<T> {
    /// For a length, the roots of its last radix, and then the twiddles of each `j` from 1.
    stages: HashMap<usize, Vec<Vec<T>>>,
    /// For a large prime, its chirp and its filter.
    convolutions: HashMap<usize, [Vec<T>; 2]>,
}

impl<T: Field> Recipe<T> {
    pub fn transform(&mut self, x: &[T]) -> Vec<T> {
        let len = x.len();
        let Some(radix) = (2..=len).find(|&factor| len.is_multiple_of(factor)) else {
            return x.to_vec();
        };
        let span = len / radix;
        let every_nth = |j: usize| Vec::from_iter(x[j..].iter().copied().step_by(radix));
        let parts = Vec::from_iter((0..radix).map(|j| self.transform(&every_nth(j))));
        if radix > LARGEST_RADIX {
            return self.join_by_convolutions(&parts);
        }
        let table = self.stages.entry(len).or_insert_with(|| {
            let of_input =
                |j| if j == 0 { powers(1, radix, radix) } else { twiddles(j, len, span) };
            (0..radix).map(of_input).collect()
        });
        let mut y = vec![T::default(); len];
        for k in 0..span {
            if radix == 2 {
                let (a, b, twiddle) = (parts[0][k], parts[1][k], table[1][k]);
                [y[k], y[span + k]] = match span {
                    1 => [a.plus(b), a.plus(b.negated())],
                    _ => [a.with_term(b, twiddle), a.with_term(b, twiddle.negated())],
                };
                continue;
            }
            let input = |j: usize| {
                if j == 0 || span == 1 { parts[j][k] } else { product(parts[j][k], table[j][k]) }
            };
            let outputs = odd_butterfly(&Vec::from_iter((0..radix).map(input)), &table[0]);
            outputs.into_iter().enumerate().for_each(|(m, output)| y[m * span + k] = output);
        }
        y
    }

    /// A stage with a large radix, on the transforms that it joins.
    fn join_by_convolutions(&mut self, parts: &[Vec<T>]) -> Vec<T> {
        let (radix, span) = (parts.len(), parts[0].len());
        if span == 1 {
            return self.by_convolution(&parts.concat());
        }
        let roots = twiddles::<T>(1, radix * span, radix * span);
        let inputs =
            |k: usize| Vec::from_iter((0..radix).map(|j| product(parts[j][k], roots[j * k])));
        let outputs = Vec::from_iter((0..span).map(|k| self.by_convolution(&inputs(k))));
        from_lines(&outputs, [1, radix, span])
    }

    /// Bluestein's method.
    fn by_convolution(&mut self, x: &[T]) -> Vec<T> {
        let (len, padded) = (x.len(), (2 * x.len() - 1).next_power_of_two());
        let [chirp, filter] = self.convolutions.remove(&len).unwrap_or_else(|| {
            let wide = chirp::<[f64; 2]>(len);
            let tap = |i: usize| wide.get(i.min(padded - i)).map_or([0.0; 2], |z| z.conj());
            let spectrum = Recipe::default().transform(&Vec::from_iter((0..padded).map(tap)));
            let term = |z: [f64; 2]| T::of_parts(scaled(z, 1.0 / padded as f64));
            [chirp(len), spectrum.into_iter().map(term).collect()]
        });
        let mut signal = Vec::from_iter(x.iter().zip(&chirp).map(|(&x, &c)| product(x, c)));
        signal.resize(padded, T::default());
        let spectrum = self.transform(&signal);
        let filtered =
            Vec::from_iter(spectrum.iter().zip(&filter).map(|(&z, &f)| product(z, f).conj()));
        let convolved = self.transform(&filtered);
        let y = convolved.iter().zip(&chirp).map(|(z, &c)| product(z.conj(), c)).collect();
        self.convolutions.insert(len, [chirp, filter]);
        y
    }
}

/// A number as a sum of two `f64`s, of which the second is what the first has lost.
type Twofold = [f64; 2];

fn sum(a: Twofold, b: Twofold) -> Twofold {
    let high = a[0] + b[0];
    let from_b = high - a[0];
    let low = (a[0] - (high - from_b)) + (b[0] - from_b) + a[1] + b[1];
    [high + low, low - ((high + low) - high)]
}

fn times(a: Twofold, b: Twofold) -> Twofold {
    let high = a[0] * b[0];
    [high, a[0].mul_add(b[0], -high) + a[0] * b[1] + a[1] * b[0]]
}

/// The relative RMS error of `y` as the transform of `x`, at every `step`th term. The true terms are by Horner's rule.
pub fn relative_error<T: Field>(x: &[T], y: &[T], step: usize) -> f64 {
    let (mut errors, mut sizes) = (0.0, 0.0);
    for (got, root) in y.iter().step_by(step).zip(precise_powers(step, x.len(), x.len())) {
        let [c, d] = root.map(|part| [part.to_f64(), (&part - part.to_f64()).to_f64()]);
        let horner = |[a, b]: [Twofold; 2], term: &T| {
            let [real, imag] = term.parts().map(|part| [part, 0.0]);
            let minus_d = d.map(|part| -part);
            [
                sum(sum(times(a, c), times(b, minus_d)), real),
                sum(sum(times(a, d), times(b, c)), imag),
            ]
        };
        for (exact, got) in x.iter().rfold([[0.0; 2]; 2], horner).into_iter().zip(got.parts()) {
            errors += sum(exact, [-got, 0.0])[0].powi(2);
            sizes += exact[0].powi(2);
        }
    }
    (errors / sizes).sqrt()
}
