//! Statistics and sums of lines that are too long for registers, where a backend may take shortcuts.

use isobit::{Ddof, map_rows, reduce_rows};

use crate::Outcome;
use crate::check::Check;
use crate::data::Random;
use crate::oracle::exact::{self, Sum};
use crate::oracle::{canonical, canonical_f64, from_lines, map_lines, reduce_lines};

cases! { "long_lines":
    Quick quick = |check| statistics(check, &[[1, 9001, 1]], 2),
    Normal statistics = |check| statistics(check, &[[1, 40_001, 1], [1, 4100, 3]], KINDS),
    Normal doubles, Normal one_open, Normal choices, Normal one_reading, Normal row_values,
    Normal far_means, Normal double_deviations, Normal across_memory,
}

const KINDS: usize = 12;

fn line(random: &mut Random, len: usize, kind: usize) -> Vec<f32> {
    let mut line = random.vec(len, |random| match kind {
        0 => random.uniform(),
        // The squares underflow, are subnormal, or overflow, unless they are scaled.
        1 => random.uniform() * 1e-30,
        2 => random.uniform() * 1e-21,
        3 => random.uniform() * 1e25,
        4 => random.scaled(0..2),
        // The scale takes bits from the smallest.
        5 => random.scaled(0..180),
        6 => 1e6 + random.uniform(),
        7 => random.scaled(90..160),
        _ => 0.0,
    });
    match kind {
        // The squares add up to a tie, which the last term breaks unless the scale flushes it to zero.
        8 => line[..4].copy_from_slice(&[4096.0, 1.0, 0.0, 1e-45]),
        9 => line[..4].copy_from_slice(&[4096.0, 1.0, 1e-30, 0.0]),
        // The mean is subnormal before it is scaled.
        10 => line[len / 2] = 1e-36,
        11 => line[len / 3] = f32::INFINITY,
        _ => {}
    }
    line
}

/// The line over the power of two of its largest element, and that power.
fn scaled(line: &[f32]) -> (Vec<f32>, f32) {
    let largest = line.iter().map(|x| x.abs().to_bits()).max().unwrap_or(0);
    let scale = f32::from_bits((largest >> 23).clamp(1, 253) << 23);
    (line.iter().map(|x| x * (1.0 / scale)).collect(), scale)
}

fn norm(line: &[f32]) -> f32 {
    let (x, scale) = scaled(line);
    canonical(exact::dot(&x, &x).sqrt() * scale)
}

fn deviation(line: &[f32]) -> f32 {
    let ((x, scale), len) = (scaled(line), line.len());
    let mean = Sum::of(&x).over_f32(len);
    let d: Vec<f32> = x.iter().map(|x| x - mean).collect();
    let squares: Vec<f64> = d.iter().map(|&d| f64::from(d) * f64::from(d)).collect();
    let residue = Sum::of(&d).over_f32(len);
    let share = (len as f64 / (len - 1) as f64) as f32;
    let variance = (-residue).mul_add(residue * share, Sum::of(&squares).over_f32(len - 1));
    canonical(if variance < 0.0 { 0.0 } else { variance }.sqrt() * scale)
}

/// They have the bits of their recipes. A block with several lines has neighbouring kinds.
fn statistics(check: &mut Check, blocks: &[[usize; 3]], kinds: usize) -> Outcome {
    for &block @ [_, len, inner] in blocks {
        for kind in 0..kinds {
            let lines: Vec<Vec<f32>> =
                (0..inner).map(|i| line(&mut check.random, len, (kind + i) % KINDS)).collect();
            let a = check.upload(&from_lines(&lines, block), &block)?;
            let norms: Vec<f32> = lines.iter().map(|line| norm(line)).collect();
            let deviations: Vec<f32> = lines.iter().map(|line| deviation(line)).collect();
            check.same(format!("norm of kind {kind}"), a.norm_axis(1)?, &norms)?;
            check.same(format!("std of kind {kind}"), a.std_axis(Ddof(1), 1)?, &deviations)?;
        }
    }
    Ok(())
}

/// Means on both sides of the size from which their rounding changes the variance, and lines of one value.
fn far_means(check: &mut Check) -> Outcome {
    let centres = [3.0, 300.0, 500.0, 3e3, 1e4, 3e4, 1e6, 1e7, 1e9];
    for block @ [outer, len, inner] in [[centres.len(), 25_000, 1], [1, 3100, centres.len()]] {
        let around = |centre: f32| check.random.vec(len, |random| centre + random.uniform());
        let lines = centres.map(around);
        let a = check.upload(&from_lines(&lines, block), &block)?;
        let expected = lines.map(|line| deviation(&line));
        check.same("all lines", a.std_axis(Ddof(1), 1)?, &expected)?;
        for (number, expected) in (0..).zip(expected) {
            let alone = a.slice_axis(number, if outer > inner { 0 } else { 2 })?;
            check.same(format!("line {number}"), alone.std(Ddof(1))?, &[expected])?;
        }
    }
    Ok(())
}

fn double_line(random: &mut Random, len: usize, kind: usize) -> Vec<f64> {
    let mut line = random.vec(len, |random| match kind {
        0 | 1 => random.uniform_f64(),
        2 => random.uniform_f64() * 1e-310,
        3 => random.uniform_f64() * f64::MAX,
        // The scale takes bits from the smallest.
        4 => random.scaled_f64(-1023..300),
        5 => 5e6 + random.uniform_f64(),
        6 => 1e9 + random.uniform_f64(),
        7 => 1e15 + random.uniform_f64(),
        _ => 0.0,
    });
    match kind {
        1 => line[len / 3] = f64::INFINITY,
        // The mean is subnormal before it is scaled.
        8 => line[len / 2] = 1e-306,
        // The mean is a tie, which the last term breaks unless the scale flushes it to zero.
        9 => line[..3].copy_from_slice(&[len as f64, len as f64 * f64::EPSILON / 2.0, 5e-324]),
        _ => {}
    }
    line
}

/// The recipe of `std` in `f64`, whose squares are rounded.
fn double_deviation(line: &[f64]) -> f64 {
    let (largest, len) = (line.iter().map(|x| x.abs().to_bits()).max().unwrap_or(0), line.len());
    let scale = f64::from_bits((largest >> 52).clamp(1, 2045) << 52);
    let x: Vec<f64> = line.iter().map(|x| x * (1.0 / scale)).collect();
    let mean = Sum::of(&x).over_f64(len);
    let d: Vec<f64> = x.iter().map(|x| x - mean).collect();
    let squares: Vec<f64> = d.iter().map(|d| d * d).collect();
    let (residue, share) = (Sum::of(&d).over_f64(len), len as f64 / (len - 1) as f64);
    let variance = (-residue).mul_add(residue * share, Sum::of(&squares).over_f64(len - 1));
    canonical_f64(if variance < 0.0 { 0.0 } else { variance }.sqrt() * scale)
}

fn double_deviations(check: &mut Check) -> Outcome {
    const KINDS: usize = 11;
    for block @ [_, len, _] in [[KINDS, 9001, 1], [1, 3100, KINDS]] {
        let lines =
            Vec::from_iter((0..KINDS).map(|kind| double_line(&mut check.random, len, kind)));
        let a = check.untyped(&from_lines(&lines, block))?.reshape(block)?;
        let expected = Vec::from_iter(lines.iter().map(|line| double_deviation(line)));
        check.same(format!("{block:?}"), a.std(Ddof(1), 1)?.downcast()?, &expected)?;
    }
    Ok(())
}

/// A large array whose rows are columns in memory.
fn across_memory(check: &mut Check) -> Outcome {
    let block @ [_, len, inner] = [1, 1 << 17, 33];
    let (x, a) = check.drawn(&[len, inner], |random| random.below(1000) as i32)?;
    let got = map_rows(&a.t(), 1, |a| a.max() - a)?;
    let below_largest = |line: &[i32]| {
        let largest = crate::oracle::largest(line);
        line.iter().map(|x| largest - x).collect()
    };
    check.same("differences", got.t(), &map_lines(&x, block, below_largest))
}

/// Sums and means at ties, at the ends of the range, and with terms that are not finite.
fn doubles(check: &mut Check) -> Outcome {
    let (tiny, nan) = (f64::from_bits(1), f64::NAN);
    let terms: [&[f64]; 9] = [
        &[f64::MAX, f64::MAX, -f64::MAX],
        &[f64::MAX, f64::MAX, f64::NEG_INFINITY],
        &[f64::MAX, 2f64.powi(970)],
        &[f64::INFINITY, f64::NEG_INFINITY],
        &[1.0, -nan],
        &[1.0, f64::EPSILON / 2.0, tiny],
        &[3.0 * tiny, -tiny, 7.0 * tiny],
        &[-tiny],
        &[-0.0, -0.0],
    ];
    for len in [6, 30_000] {
        let mut lines: Vec<Vec<f64>> = Vec::new();
        for terms in terms {
            let line = lines.push_mut(vec![0.0; len]);
            terms.iter().enumerate().for_each(|(i, &term)| line[i * len / 3] = term);
        }
        // Whole numbers of 53 bits and a little more make many ties.
        let whole = |random: &mut Random| (random.bits() as i64 >> 10) as f64;
        lines.extend((0..1 + 3000 / len).map(|_| check.random.vec(len, whole)));
        // Each line is summed alone too, so that no undecided line shares its block.
        let a = check.upload(&lines.concat(), &[lines.len(), len])?;
        let sums: Vec<Sum> = lines.iter().map(|line| Sum::of(line)).collect();
        for (number, sum) in sums.iter().enumerate().take(60) {
            let alone = a.slice_axis(number as isize, 0)?;
            check.same(format!("sum {number}"), alone.sum()?, &[sum.over_f64(1)])?;
            check.same(format!("mean {number}"), alone.mean()?, &[sum.over_f64(len)])?;
        }
        check.each("means", a.mean_axis(1)?, &Vec::from_iter(0..sums.len()), |i| {
            sums[i].over_f64(len)
        })?;
    }
    Ok(())
}

/// Two sums of one column need their exact forms, while its neighbours do not.
fn one_open(check: &mut Check) -> Outcome {
    let block @ [_, len, _] = [1, 5000, 5];
    let mut x = check.random.vec(5 * len, Random::uniform);
    for (row, term) in [(7, 1e30), (900, 1e15), (3000, -1e30), (4999, -1e15)] {
        x[5 * row + 2] = term;
    }
    let a = check.upload(&x, &block)?;
    let got = map_rows(&a, 1, |a| a * a.sum() + (a * 0.5).mean())?;
    let expected = map_lines(&x, block, |line| {
        let halves: Vec<f32> = line.iter().map(|x| x * 0.5).collect();
        let (sum, mean) = (exact::sum(line), Sum::of(&halves).over_f32(len));
        line.iter().map(|x| x * sum + mean).collect()
    });
    check.same("both sums", got, &expected)
}

/// A reduction that only one side of a choice reads is needed by some lines, by all, or by none.
fn choices(check: &mut Check) -> Outcome {
    let block = [2, 4000, 3];
    let (x, a) = check.drawn(&block, |random| random.below(1_000_000) as i64)?;
    let highest: Vec<i64> = reduce_lines(&x, block, crate::oracle::largest);
    for limit in [-1, highest[0], 1_000_000] {
        let got = map_rows(&a, 1, |a| {
            let is_high = a.max().greater(limit);
            a + is_high.select(7, (a ^ 5).sum())
        })?;
        let expected = map_lines(&x, block, |line| {
            let is_high = line.iter().any(|&x| x > limit);
            let added = if is_high { 7 } else { line.iter().map(|x| x ^ 5).sum() };
            line.iter().map(|x| x + added).collect()
        });
        check.same("choice", got, &expected)?;
    }
    Ok(())
}

/// Reductions of every kind that do not need each other, and then some that read the first ones' results.
fn one_reading(check: &mut Check) -> Outcome {
    for block in [[1, 70_001, 1], [5, 9001, 1], [2, 1500, 3], [1, 1100, 70]] {
        let (x, a) = check.drawn(&block, |random| random.scaled(90..160))?;
        let each = |fold: &dyn Fn(&[f32]) -> f32| reduce_lines(&x, block, fold);
        let largest = |line: &[f32]| line.iter().copied().fold(f32::MIN, f32::max);

        let (sum, squares, most) = reduce_rows(&a, 1, |a| (a.sum(), a.dot(a), a.max()))?;
        check.same("sum", sum, &each(&exact::sum))?;
        check.same("squares", squares, &each(&|line| exact::dot(line, line)))?;
        check.same("maximum", most, &each(&largest))?;

        let (bits, mean) = reduce_rows(&a, 1, |a| (a.to_bits().cast::<u64>().sum(), a.mean()))?;
        let add_bits = |line: &[f32]| line.iter().map(|x| u64::from(x.to_bits())).sum::<u64>();
        check.same("integers", bits, &reduce_lines(&x, block, add_bits))?;
        check.same("mean", mean, &each(&|line| Sum::of(line).over_f32(line.len())))?;

        let later = reduce_rows(&a.t().copy()?.t(), 1, |a| {
            let below = a - a.max();
            below.sum() + below.min()
        })?;
        let expected = |line: &[f32]| {
            let most = largest(line);
            let below: Vec<f32> = line.iter().map(|x| x - most).collect();
            exact::sum(&below) + below.iter().copied().fold(0.0, f32::min)
        };
        check.same("a second level", later, &each(&expected))?;
    }
    Ok(())
}

/// Words and pairs that follow from the reductions alone, in an array so large that they are worked out once a line.
fn row_values(check: &mut Check) -> Outcome {
    for block in [[5, 30_001, 1], [1, 3500, 41]] {
        let (x, a) = check.drawn(&block, Random::uniform)?;
        let (scaled, marked) = map_rows(&a, 1, |a| {
            let bits = a.to_bits().cast::<u64>();
            (a / a.dot(a).sqrt() + a.max(), bits ^ (bits.sum() * 3))
        })?;
        let expected = map_lines(&x, block, |line| {
            let (norm, most) =
                (exact::dot(line, line).sqrt(), line.iter().copied().fold(-1.0, f32::max));
            line.iter().map(|x| x / norm + most).collect()
        });
        check.same("floats", scaled, &expected)?;
        let expected = map_lines(&x, block, |line| {
            let bits = || line.iter().map(|x| u64::from(x.to_bits()));
            let mark = bits().sum::<u64>() * 3;
            bits().map(|bits| bits ^ mark).collect()
        });
        check.same("pairs", marked, &expected)?;
    }
    Ok(())
}
