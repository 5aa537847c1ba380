//! Products that are large enough for a GPU's tiles and estimates.
//!
//! The rows and the columns of each repeat a few at random, so that the oracle can afford them.

use isobit::{AnyArray, DType, s};

use crate::Outcome;
use crate::check::Check;
use crate::data::{Draw, Random, Sample};
use crate::oracle::exact;
use crate::oracle::linear::matmul;

cases! { "matmul_tiles":
    Normal exact, Normal doubles, Normal integers, Heavy large_exact, Heavy large_doubles, Heavy large_integers,
    Heavy short_exact, Heavy small_exact, Normal short_rows, Heavy large_singles,
}

/// The different lines of each operand.
const FEW: usize = 13;

/// A product of lines that repeat, where all values are the bits of their type.
struct Repeated<'a> {
    dtype: DType,
    /// The different rows and columns.
    lines: [Vec<Vec<u64>>; 2],
    multiply: fn(&AnyArray, &AnyArray) -> isobit::Result<AnyArray>,
    oracle: &'a dyn Fn(&[u64], &[u64]) -> u64,
}

impl Repeated<'_> {
    /// Checks a batch of `m x n` results. With `every_layout`, each operand is also transposed, and off its alignment.
    fn check(&self, check: &mut Check, [batch, m, n]: [usize; 3], every_layout: bool) -> Outcome {
        let ([rows, cols], k) = (&self.lines, self.lines[0][0].len());
        let table = Vec::from_iter(
            rows.iter().flat_map(|row| cols.iter().map(|col| (self.oracle)(row, col))),
        );
        let picks =
            [batch * m, n].map(|len| check.random.vec(len, |random| random.below(FEW) as u32));
        let of_row =
            |&row: &u32| picks[1].iter().map(move |&col| row as usize * FEW + col as usize);
        let expected = Vec::from_iter(picks[0].iter().flat_map(of_row).map(|place| table[place]));

        let operand = |side: usize| -> Outcome<AnyArray> {
            let few = check.upload_bits(&self.lines[side].concat(), &[FEW, k], self.dtype)?;
            Ok(few.take(&check.untyped(&picks[side])?, Some(0), None)?)
        };
        let (a, b) = (operand(0)?.reshape([batch, m, k])?, operand(1)?.t());
        check.same_bits("along the inner dimension", &(self.multiply)(&a, &b)?, &expected)?;
        if every_layout {
            let across = a.swap_axes(1, 2)?.copy()?.swap_axes(1, 2)?;
            check.same_bits("across it", &(self.multiply)(&across, &b.copy()?)?, &expected)?;
            let a = AnyArray::concatenate([&a.slice(s![.., .., ..1])?, &a], 2)?.slice(s![
                ..,
                ..,
                1..
            ])?;
            let b = AnyArray::concatenate([&b.slice(s![.., ..1])?, &b], 1)?.slice(s![.., 1..])?;
            check.same_bits("not aligned", &(self.multiply)(&a, &b)?, &expected)?;
        }
        Ok(())
    }
}

/// Lines of every kind that an estimate treats in a way of its own. Those of the first few nearly cancel.
fn exact_lines(random: &mut Random, k: usize, is_row: bool) -> Vec<Vec<u64>> {
    let draws: [Draw<f32>; FEW] = [
        Random::uniform,
        |random| random.scaled(120..130),
        |random| random.scaled(90..160),
        Random::uniform,
        |random| random.scaled(115..130),
        |random| random.scaled(40..58),
        |random| random.scaled(185..191),
        |random| random.below(7) as f32 - 3.0,
        |random| random.below(1024) as f32,
        |random| random.uniform() * f32::from(random.below(40) == 0),
        |random| f32::from_bits(random.bits() as u32 & 0x80FF_FFFF),
        |random| if random.below(300) == 0 { f32::hostile(random) } else { random.uniform() },
        |_| -0.0,
    ];
    let mut lines = draws.map(|draw| random.vec(k, draw));
    for line in &mut lines[..3] {
        for i in 0..k / 2 {
            line[k - 1 - i] = if is_row { line[i] } else { -line[i] };
        }
    }
    lines[0][0] *= 1.0 + f32::EPSILON;
    lines[11][k / 3] = if is_row { f32::INFINITY } else { f32::MAX };
    lines.map(|line| line.iter().map(|x| x.to_bits().into()).collect()).into()
}

fn exact_product(check: &mut Check, [batch, m, k, n]: [usize; 4], every_layout: bool) -> Outcome {
    let floats =
        |line: &[u64]| Vec::from_iter(line.iter().map(|&bits| f32::from_bits(bits as u32)));
    let oracle =
        &|row: &[u64], col: &[u64]| exact::dot(&floats(row), &floats(col)).to_bits().into();
    let lines = [true, false].map(|is_row| exact_lines(&mut check.random, k, is_row));
    Repeated { dtype: DType::F32, lines, multiply: AnyArray::matmul_exact, oracle }.check(
        check,
        [batch, m, n],
        every_layout,
    )
}

fn double_product(check: &mut Check, [batch, m, k, n]: [usize; 4], every_layout: bool) -> Outcome {
    let floats = |line: &[u64]| Vec::from_iter(line.iter().map(|&bits| f64::from_bits(bits)));
    let oracle =
        &|row: &[u64], col: &[u64]| matmul(&floats(row), &floats(col), [1, k, 1])[0].to_bits();
    let draws: [Draw<f64>; 5] = [
        Random::uniform_f64,
        |random| random.scaled_f64(-30..30),
        |random| random.scaled_f64(-545..-510),
        |random| if random.below(500) == 0 { f64::hostile(random) } else { random.uniform_f64() },
        |random| random.pick(&[-0.0, -0.0, -1.0, 1.0]),
    ];
    let mut line =
        |number: usize| check.random.vec(k, |random| draws[number % draws.len()](random).to_bits());
    let lines = [(); 2].map(|()| (0..FEW).map(&mut line).collect());
    Repeated { dtype: DType::F64, lines, multiply: AnyArray::matmul, oracle }.check(
        check,
        [batch, m, n],
        every_layout,
    )
}

/// Bytes are widened.
fn integer_product(
    check: &mut Check,
    dtype: DType,
    [batch, m, k, n]: [usize; 4],
    every_layout: bool,
) -> Outcome {
    let extended = |&x: &u64| if dtype == DType::I8 { x as i8 as u64 } else { x };
    let oracle = &|row: &[u64], col: &[u64]| {
        let products = row.iter().zip(col).map(|(x, y)| extended(x).wrapping_mul(extended(y)));
        products.fold(0, u64::wrapping_add) & u64::MAX >> (64 - 8 * dtype.bytes().max(4))
    };
    let mut line = |_| check.random.vec(k, |random| random.bits() >> (64 - 8 * dtype.bytes()));
    let lines = [(); 2].map(|()| (0..FEW).map(&mut line).collect());
    let multiply = if dtype.bytes() == 1 { AnyArray::matmul_widening } else { AnyArray::matmul };
    Repeated { dtype, lines, multiply, oracle }.check(check, [batch, m, n], every_layout)
}

fn exact(check: &mut Check) -> Outcome {
    exact_product(check, [2, 35, 1901, 33], false)
}

fn doubles(check: &mut Check) -> Outcome {
    double_product(check, [2, 19, 1050, 21], false)
}

fn integers(check: &mut Check) -> Outcome {
    integer_product(check, DType::I8, [2, 35, 4201, 37], false)?;
    integer_product(check, DType::U64, [1, 35, 50, 37], false)
}

/// The CPU has a loop for each of these lengths of a row, but for the last.
fn short_rows(check: &mut Check) -> Outcome {
    (2..=9).try_for_each(|k| double_product(check, [2, 203, k, 1], false))
}

/// The batch, the rows, the inner dimension and the columns, for each size of tile, and for thin and deep products.
const SHAPES: [[usize; 4]; 11] = [
    [1, 2040, 2100, 2044],
    [1, 1411, 333, 1501],
    [1, 1000, 4100, 1024],
    [3, 330, 96, 400],
    [1, 64, 40_001, 70],
    [700, 20, 33, 17],
    [5000, 4, 7, 5],
    [1, 5, 3000, 9000],
    [1, 9000, 1500, 1],
    [1, 14, 20_000, 3000],
    [1, 3000, 3, 2000],
];

/// Many sums of a few terms.
fn short_exact(check: &mut Check) -> Outcome {
    let shapes = [[2, 900, 4, 600], [1, 300_000, 15, 2], [1, 70, 9, 7000]];
    shapes.into_iter().try_for_each(|shape| exact_product(check, shape, true))
}

/// Sizes that CUDA takes in one launch, with tiles of several shapes.
fn small_exact(check: &mut Check) -> Outcome {
    let shapes = [
        [1, 30, 930, 930],
        [1, 103, 32, 4757],
        [1, 9001, 40, 13],
        [1, 3, 17, 30_000],
        [2, 9, 4096, 8],
        [1, 257, 300, 255],
        [40, 33, 1, 35],
    ];
    shapes.into_iter().try_for_each(|shape| exact_product(check, shape, true))
}

fn large_exact(check: &mut Check) -> Outcome {
    SHAPES.into_iter().try_for_each(|shape| exact_product(check, shape, true))
}

fn large_doubles(check: &mut Check) -> Outcome {
    SHAPES.into_iter().try_for_each(|shape| double_product(check, shape, true))
}

fn large_integers(check: &mut Check) -> Outcome {
    for dtype in [DType::I8, DType::U8, DType::I32, DType::U64] {
        SHAPES
            .into_iter()
            .try_for_each(|shape| integer_product(check, dtype, shape, dtype != DType::U8))?;
    }
    Ok(())
}

/// Enough of the largest tiles to fill a GPU, with three blocks of terms, in each order of the operands in memory.
fn large_singles(check: &mut Check) -> Outcome {
    let floats =
        |line: &[u64]| Vec::from_iter(line.iter().map(|&bits| f32::from_bits(bits as u32)));
    let k = 2060;
    let oracle = &|row: &[u64], col: &[u64]| {
        matmul(&floats(row), &floats(col), [1, k, 1])[0].to_bits().into()
    };
    let products: [fn(&AnyArray, &AnyArray) -> isobit::Result<AnyArray>; 4] = [
        |a, b| a.matmul(b),
        |a, b| a.matmul(&b.copy()?),
        |a, b| a.swap_axes(1, 2)?.copy()?.swap_axes(1, 2)?.matmul(b),
        |a, b| a.swap_axes(1, 2)?.copy()?.swap_axes(1, 2)?.matmul(&b.copy()?),
    ];
    for multiply in products {
        let lines = [true, false].map(|is_row| exact_lines(&mut check.random, k, is_row));
        Repeated { dtype: DType::F32, lines, multiply, oracle }.check(
            check,
            [1, 3300, 3316],
            false,
        )?;
    }
    Ok(())
}
