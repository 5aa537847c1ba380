//! The correctly rounded matrix product.

use isobit::{Array, DType, bf16, concatenate, f16};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::{Draw, Random, Sample};
use crate::oracle::{argsort, exact, lines};

cases! { "matmul_exact":
    Normal hostile, Normal near_ties, Normal any_order, Normal halves, Normal thin, Normal deep_and_small, Heavy large,
    Normal estimated, Normal few_open, Heavy deep_open, Normal chunks, Heavy tried_twice,
}

fn oracle(a: &[f32], b: &[f32], [k, n]: [usize; 2]) -> Vec<f32> {
    let cols = lines(b, [1, k, n]);
    a.chunks(k).flat_map(|row| cols.iter().map(|col| exact::dot(row, col))).collect()
}

fn against_oracle(check: &mut Check, what: &str, [a, b]: [&[f32]; 2], k: usize) -> Outcome {
    let (m, n) = (a.len() / k, b.len() / k);
    let product = check.upload(a, &[m, k])?.matmul_exact(&check.upload(b, &[k, n])?)?;
    check.same(what, product, &oracle(a, b, [k, n]))
}

const DRAWS: [(&str, Draw<f32>); 7] = [
    ("uniform", Random::uniform),
    ("wide", |random| random.scaled(70..185)),
    ("overflowing", |random| random.scaled(185..191)),
    ("underflowing", |random| random.scaled(40..58)),
    ("small integers", |random| random.below(7) as f32 - 3.0),
    ("sparse", |random| random.uniform() * f32::from(random.below(12) == 0)),
    (
        "special",
        |random| if random.below(60) == 0 { f32::hostile(random) } else { random.uniform() },
    ),
];

fn hostile(check: &mut Check) -> Outcome {
    for (what, draw) in DRAWS {
        for [m, k, n] in [[13, 70, 18], [5, 1100, 6], [9, 3, 2]] {
            let (a, b) = (check.random.vec(m * k, draw), check.random.vec(k * n, draw));
            against_oracle(check, what, [&a, &b], k)?;
        }
    }
    let none = check.device.zeros::<f32>([2, 0])?;
    check.same("no terms", none.matmul_exact(&none.t())?, &[0.0; 4])?;
    refused(none.matmul_exact(&none), &["matmul_exact", "[2, 0]"])?;
    let doubles = none.as_any().cast(DType::F64)?;
    refused(doubles.matmul_exact(&doubles.t()), &["no matmul_exact for f64"])
}

/// Large terms cancel, and what is left is a tie, or is moved off one by a term far below an `f64`'s last bit.
fn near_ties(check: &mut Check) -> Outcome {
    let (m, half, n) = (24, 33, 7);
    let mut a = Vec::new();
    for _ in 0..m {
        let top = check.random.pick(&[1, 128, 150, 200]);
        let large = check.random.vec(half, |random| random.scaled(0..top));
        let tail = check.random.pick(&[0.0, 1e-12, -1e-12, 1e-25, -1e-25, 1e-44, -1e-44]);
        let odd = check.random.pick(&[1.0, 1.0 + f32::EPSILON, 0.0]);
        a.extend(large.iter().chain(&[odd, f32::EPSILON / 2.0 * odd.floor(), tail]));
        a.extend(large.iter().map(|x| -x));
    }
    let factors = check.random.vec(half * n, Random::uniform);
    let scales = [1.0, -1.0, 2.0, 1.0 / 1024.0, 0.0, f32::MIN_POSITIVE, -f32::MIN_POSITIVE / 4.0];
    let b = [&factors[..], &scales.repeat(3), &factors].concat();
    against_oracle(check, "near ties", [&a, &b], 2 * half + 3)
}

fn any_order(check: &mut Check) -> Outcome {
    let (m, k, n) = (6, 1100, 7);
    let draw = |random: &mut Random| random.scaled(115..135);
    let ((x, a), (y, b)) = (check.drawn(&[2, m, k], draw)?, check.drawn(&[k, n], draw)?);
    let expected = oracle(&x, &y, [k, n]);
    check.same("a batch", a.matmul_exact(&b)?, &expected)?;
    let transposed = b.t().matmul_exact(&a.swap_axes(1, 2)?)?.swap_axes(1, 2)?;
    check.same("transposed", transposed, &expected)?;

    let order = argsort(&check.random.vec(k, Random::bits), false);
    let order = check.device.array(&order)?;
    let permuted = a.take_axis(&order, 2)?.matmul_exact(&b.take_axis(&order, 0)?)?;
    check.same("permuted", permuted, &expected)?;

    let a = concatenate([&check.device.zeros([2, m, 77])?, &a], 2)?;
    let b = concatenate([&check.device.ones([77, n])?, &b], 0)?;
    check.same("padded in front", a.matmul_exact(&b)?, &expected)
}

/// One short side, which is either operand's.
fn thin(check: &mut Check) -> Outcome {
    in_each_order(check, &[[70, 3, 1], [45, 150, 5], [2, 20, 75], [98, 4, 100]])
}

/// Two short sides, which fill only some of the CPU's lanes.
fn deep_and_small(check: &mut Check) -> Outcome {
    in_each_order(check, &[[4, 301, 4], [3, 1030, 11], [13, 66, 2]])
}

/// Products of these sizes, with each order of the operands in memory. Some sums are ties or zeros.
fn in_each_order(check: &mut Check, sizes: &[[usize; 3]]) -> Outcome {
    let draw = |random: &mut Random| match random.below(4) {
        0 => random.scaled(100..150),
        1 => random.pick(&[1.0, f32::EPSILON / 2.0]),
        _ => 0.0,
    };
    for &[m, k, n] in sizes {
        let ((x, a), (y, b)) = (check.drawn(&[2, m, k], draw)?, check.drawn(&[k, n], draw)?);
        let expected = oracle(&x, &y, [k, n]);
        check.same("by rows", a.matmul_exact(&b)?, &expected)?;
        let [a, b] = [a, b].map(|x| x.swap_axes(-1, -2)?.copy()?.swap_axes(-1, -2));
        check.same("by columns", a?.matmul_exact(&b?)?, &expected)?;
    }
    Ok(())
}

fn halves(check: &mut Check) -> Outcome {
    fn widened<T: Copy + Into<f32>>(values: &[T]) -> Vec<f32> {
        values.iter().map(|&value| value.into()).collect()
    }
    let ((x, a), (y, b)) = (check.hostile::<f16>(&[9, 3])?, check.hostile::<f16>(&[3, 8])?);
    check.same("f16", a.matmul_exact(&b)?, &oracle(&widened(&x), &widened(&y), [3, 8]))?;
    let ((x, a), (y, b)) = (check.hostile::<bf16>(&[9, 3])?, check.hostile::<bf16>(&[3, 8])?);
    check.same("bf16", a.matmul_exact(&b)?, &oracle(&widened(&x), &widened(&y), [3, 8]))
}

/// More terms than one reduction takes. The rows and the columns repeat a few, so that the oracle can afford them.
fn large(check: &mut Check) -> Outcome {
    let (few, copies, k) = (10, 55, 1030);
    let [x, y] = [(); 2].map(|()| check.random.vec(few * k, Random::uniform));
    repeated(check, "tiled", [&x, &y], k, copies)
}

/// The product of `copies` of the rows and of the columns, which has enough terms for a GPU to estimate it.
fn repeated(
    check: &mut Check,
    what: &str,
    [x, y]: [&[f32]; 2],
    k: usize,
    copies: usize,
) -> Outcome {
    let (m, n) = (x.len() / k, y.len() / k);
    let (a, b) = (check.upload(x, &[m, k])?, check.upload(y, &[k, n])?);
    let product: Array<f32> = a.tile([copies, 1])?.matmul_exact(&b.tile([1, copies])?)?;
    let rows: Vec<f32> =
        oracle(x, y, [k, n]).chunks(n).flat_map(|row| row.repeat(copies)).collect();
    check.same(what, product, &rows.repeat(copies))
}

fn estimated(check: &mut Check) -> Outcome {
    for (what, draw) in DRAWS {
        let [x, y] = [(); 2].map(|()| check.random.vec(30 * 40, draw));
        repeated(check, what, [&x, &y], 40, 11)?;
    }
    // A last term that no `f64` sum holds breaks a tie, between normal numbers and between subnormal ones.
    let tiny = f32::from_bits(1);
    let rows = [[1.0, f32::EPSILON, 1e-30], [tiny, tiny, -tiny], [-2.0 * tiny, -tiny, -tiny]];
    for (k, copies) in [(3, 40), (20, 16)] {
        let [mut x, mut y] = [(); 2].map(|()| check.random.vec(30 * k, Random::uniform));
        for (number, last) in [1e-20, -1e-20, 0.0].into_iter().enumerate() {
            for term in 0..k {
                x[number * k + term] = rows[number].get(term).copied().unwrap_or(0.0);
                y[term * 30 + number] = [1.0, 0.5, last][term.min(2)];
            }
        }
        repeated(check, "broken ties", [&x, &y], k, copies)?;
    }
    Ok(())
}

/// Sums so deep that a GPU cuts them into chunks, of which the last is short.
fn chunks(check: &mut Check) -> Outcome {
    let (m, n) = (9, 8);
    for ((what, draw), k) in DRAWS.into_iter().zip([4101, 4400].into_iter().cycle()) {
        let ((x, a), (y, b)) = (check.drawn(&[2, m, k], draw)?, check.drawn(&[k, n], draw)?);
        let expected = oracle(&x, &y, [k, n]);
        check.same(what, a.matmul_exact(&b)?, &expected)?;
        check.same(what, b.t().matmul_exact(&a.swap_axes(1, 2)?)?.swap_axes(1, 2)?, &expected)?;
    }
    // Each chunk is exact. Together they make a tie, which the last breaks or not, or they cancel.
    let k = 4101;
    let (mut a, half) = (vec![0.0; m * k], f32::EPSILON / 2.0);
    let terms = [
        [1.0, half, 0.0],
        [1.0, half, 1e-30],
        [1.0, half, -1e-30],
        [1.0, 3.0 * half, 0.0],
        [1e30, -1e30, 0.0],
        [1e30, 1e-30, -1e30],
        [1e-30, 0.0, -1e-30],
        [f32::INFINITY, 0.0, 1.0],
        [f32::INFINITY, 0.0, f32::NEG_INFINITY],
    ];
    for (row, terms) in a.chunks_mut(k).zip(terms) {
        [row[0], row[k / 2], row[k - 1]] = terms;
    }
    let scales = [1.0, -1.0, 3.0, 0.0, 1e-40, -1e-40, 1e10, 1.0 + f32::EPSILON];
    against_oracle(check, "exact chunks", [&a, &scales.repeat(k)], k)
}

/// Long sums of which a few nearly cancel, or cancel to a tie that a far smaller term breaks.
fn few_open(check: &mut Check) -> Outcome {
    with_one_open(check, &[21], &[(300, 1e8, 0.0), (2500, 1e8, 0.0), (2500, 1e30, 1e-40)])
}

/// The same with lines so long that all threads of a block try an element together.
fn deep_open(check: &mut Check) -> Outcome {
    with_one_open(check, &[21], &[(16_500, 1e6, 0.0), (16_500, 1e30, 1e-40)])
}

/// The same in a batch, with lines so long that a GPU sums each chunk of an open element again.
fn tried_twice(check: &mut Check) -> Outcome {
    with_one_open(check, &[3, 7], &[(66_000, 100.0, 1e-9), (66_000, 1e30, 1e-40)])
}

/// In the last element, `half` terms of up to `large` cancel, and leave a tie and `last`. The 21 rows have the shape
/// `rows`.
fn with_one_open(check: &mut Check, rows: &[usize], cases: &[(usize, f32, f32)]) -> Outcome {
    let (m, n) = (21, 13);
    for &(half, large, last) in cases {
        let k = 2 * half + 3;
        let (mut a, mut b) =
            (check.random.vec(m * k, Random::uniform), check.random.vec(k * n, Random::uniform));
        let terms = check.random.vec(half, |random| large * random.uniform());
        for (place, term) in terms.into_iter().enumerate() {
            (a[20 * k + place], a[20 * k + half + place]) = (term, -term);
            b[(half + place) * n + 12] = b[place * n + 12];
        }
        a[21 * k - 3..].copy_from_slice(&[1.0, f32::EPSILON / 2.0, last]);
        (1..=3).for_each(|back| b[(k - back) * n + 12] = 1.0);
        let left = check.upload(&a, &[rows, &[k]].concat())?;
        let product = left.matmul_exact(&check.upload(&b, &[k, n])?)?;
        check.same("one open element", product, &oracle(&a, &b, [k, n]))?;
    }
    Ok(())
}
