//! Sums of products in SIMD lanes, with their rounding errors and a bound on what those lose.

use bytemuck::cast_slice;
use pulp::Simd;

use super::expansion::SMALLEST_PRODUCT;

/// For each lane of a vector: its sum, the sum of that sum's errors, and the sum of their sizes.
type Vector<S> = [<S as Simd>::f64s; 3];

/// The rounded sums and their errors (Knuth's TwoSum).
#[inline(always)]
fn two_sum<S: Simd>(simd: S, a: S::f64s, b: S::f64s) -> [S::f64s; 2] {
    let sum = simd.add_f64s(a, b);
    let b_part = simd.sub_f64s(sum, a);
    let a_part = simd.sub_f64s(sum, b_part);
    [sum, simd.add_f64s(simd.sub_f64s(a, a_part), simd.sub_f64s(b, b_part))]
}

#[inline(always)]
fn plus_products<S: Simd>(
    simd: S,
    [sum, error, size]: Vector<S>,
    a: S::f64s,
    b: S::f64s,
) -> Vector<S> {
    let (product, zero) = (simd.mul_f64s(a, b), simd.splat_f64s(0.0));
    let [sum, lost] = two_sum(simd, sum, product);
    let lost = simd.add_f64s(lost, simd.mul_add_f64s(a, b, simd.neg_f64s(product)));

    // The error of a product that underflows may be lost too, so such a sum never counts as exact.
    let is_zero = simd.or_m64s(simd.equal_f64s(a, zero), simd.equal_f64s(b, zero));
    let is_large = simd.less_than_f64s(simd.splat_f64s(SMALLEST_PRODUCT), simd.abs_f64s(product));
    let unseen =
        simd.select_f64s(simd.or_m64s(is_zero, is_large), zero, simd.splat_f64s(f64::MIN_POSITIVE));
    [
        sum,
        simd.add_f64s(error, lost),
        simd.add_f64s(size, simd.add_f64s(simd.abs_f64s(lost), unseen)),
    ]
}

#[inline(always)]
fn plus_sums<S: Simd>(simd: S, own: Vector<S>, other: Vector<S>) -> Vector<S> {
    let [sum, lost] = two_sum(simd, own[0], other[0]);
    let error = simd.add_f64s(own[1], simd.add_f64s(other[1], lost));
    [sum, error, simd.add_f64s(own[2], simd.add_f64s(other[2], simd.abs_f64s(lost)))]
}

/// The three fields of a [`Vector`], for any number of lanes.
pub struct Sums([Vec<f64>; 3]);

impl Sums {
    pub fn new(lanes: usize) -> Self {
        Self(std::array::from_fn(|_| vec![0.0; lanes]))
    }

    /// A copy of the first lanes.
    pub fn first(&self, lanes: usize) -> Self {
        Self(self.0.each_ref().map(|field| field[..lanes].to_vec()))
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        for field in &mut self.0 {
            match &mut field[..] {
                [only] => *only = 0.0,
                all => all.fill(0.0),
            }
        }
    }

    /// The lanes from `first` to `end`, as far as a vector has room for them.
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, first: usize, end: usize) -> Vector<S> {
        let [sums, errors, sizes] = &self.0;
        [
            simd.partial_load_f64s(&sums[first..end]),
            simd.partial_load_f64s(&errors[first..end]),
            simd.partial_load_f64s(&sizes[first..end]),
        ]
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, simd: S, first: usize, end: usize, vector: Vector<S>) {
        for (field, values) in self.0.iter_mut().zip(vector) {
            simd.partial_store_f64s(&mut field[first..end], values);
        }
    }

    /// Adds a product to each lane from `first` on.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, first: usize, a: &[f64], b: &[f64]) {
        let ((a_whole, a_rest), (b_whole, b_rest)) = (S::as_simd_f64s(a), S::as_simd_f64s(b));
        let [sums, errors, sizes] =
            self.0.each_mut().map(|field| S::as_mut_simd_f64s(&mut field[first..]).0);
        let vectors = sums.iter_mut().zip(errors).zip(sizes);
        for (((sum, error), size), (&a, &b)) in vectors.zip(a_whole.iter().zip(b_whole)) {
            [*sum, *error, *size] = plus_products(simd, [*sum, *error, *size], a, b);
        }
        if !a_rest.is_empty() {
            let (start, end) = (first + a.len() - a_rest.len(), first + a.len());
            let (a, b) = (simd.partial_load_f64s(a_rest), simd.partial_load_f64s(b_rest));
            self.store(simd, start, end, plus_products(simd, self.load(simd, start, end), a, b));
        }
    }

    /// Adds all products to the first lane. Their own sums stay in registers.
    #[inline(always)]
    pub fn add_run<S: Simd>(&mut self, simd: S, a: &[f64], b: &[f64]) {
        let ((a_whole, a_rest), (b_whole, b_rest)) = (S::as_simd_f64s(a), S::as_simd_f64s(b));
        let (a_rest, b_rest) = (simd.partial_load_f64s(a_rest), simd.partial_load_f64s(b_rest));
        let mut vector = plus_products(simd, [simd.splat_f64s(0.0); 3], a_rest, b_rest);
        for (&a, &b) in a_whole.iter().zip(b_whole) {
            vector = plus_products(simd, vector, a, b);
        }
        // If the compiler sees one lane taken out, it shuffles the sums apart, also in the loop above.
        let mut vector = std::hint::black_box(vector);
        for level in 0..S::F64_LANES.ilog2() {
            let mut turned = vector;
            for field in &mut turned {
                *field = simd.rotate_right_f64s(*field, 1 << level);
            }
            vector = plus_sums(simd, vector, turned);
        }
        let [sums, errors, sizes] = &mut self.0;
        let total = std::array::from_fn(|field| cast_slice(&vector[field..])[0]);
        [sums[0], errors[0], sizes[0]] =
            plus_sums(pulp::Scalar, [sums[0], errors[0], sizes[0]], total);
    }

    /// Merges the upper half of the lanes into the lower, until `inner` are left.
    #[inline(always)]
    pub fn fold<S: Simd>(&mut self, simd: S, inner: usize) {
        let mut lanes = self.0[0].len();
        while lanes > inner {
            lanes /= 2;
            for first in (0..lanes).step_by(S::F64_LANES) {
                let (lower, upper) =
                    (self.load(simd, first, lanes), self.load(simd, lanes + first, 2 * lanes));
                self.store(simd, first, lanes, plus_sums(simd, lower, upper));
            }
        }
    }

    /// Adds the sums of as many lanes.
    pub fn merge(&mut self, other: &Self) {
        let (simd, lanes) = (pulp::Scalar, self.0[0].len());
        for lane in 0..lanes {
            let merged =
                plus_sums(simd, self.load(simd, lane, lanes), other.load(simd, lane, lanes));
            self.store(simd, lane, lanes, merged);
        }
    }

    /// Writes the result of each column, or a NaN where it is undecided. No error has met more than
    /// `steps` additions.
    #[inline(always)]
    pub fn round(&self, steps: usize, out: &mut [f64]) {
        let [sums, errors, sizes] = &self.0;
        for (out, ((sum, error), size)) in out.iter_mut().zip(sums.iter().zip(errors).zip(sizes)) {
            // The errors of products that underflow add up to less than the smallest normal number.
            let bound = steps as f64 * f64::EPSILON * size + f64::MIN_POSITIVE;
            let doubt = if *size == 0.0 { 0.0 } else { bound };
            let (below, above) = (sum + (error - doubt), sum + (error + doubt));
            *out = if below == above { above } else { f64::NAN };
        }
    }
}
