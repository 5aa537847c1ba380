//! The recipe of `qr` and `lstsq`, on matrices that are lists of their columns.

use super::exact;
use super::field::Field;
use super::linear::{matmul, substitute};

type Columns<T> = Vec<Vec<T>>;

fn real<T: Field>(x: f64) -> T {
    T::of_parts([x, 0.0])
}

fn is_single<T: Field>() -> bool {
    T::EPSILON > f64::EPSILON
}

/// `fma` in the type of the parts.
fn fma<T: Field>(a: f64, b: f64, c: f64) -> f64 {
    if is_single::<T>() { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) }
}

/// The sums of the chunks of `len` terms, where `step` adds a term to a chain.
fn chunk_sums<T: Field>(len: usize, step: impl Fn(T, usize) -> T) -> Vec<T> {
    let chain = |first: usize, lane: usize| {
        (first + lane..len.min(first + 256)).step_by(32).fold(T::default(), &step)
    };
    (0..len)
        .step_by(256)
        .map(|first| (0..32).map(|lane| chain(first, lane)).fold(T::default(), T::plus))
        .collect()
}

/// The conjugate of `x` times `y`, over the elements after `j`, in the order of a panel's sums.
fn dot<T: Field>(x: &[T], y: &[T], j: usize) -> T {
    let mut sums =
        chunk_sums(x.len(), |sum: T, i| if i > j { sum.with_term(x[i].conj(), y[i]) } else { sum });
    while sums.len() > 1 {
        sums = chunk_sums(sums.len(), |sum: T, i| sum.plus(sums[i]));
    }
    sums[0]
}

/// The reflections of a panel, which act on the rows from `first` on.
struct Block<T> {
    first: usize,
    vectors: Columns<T>,
    /// The rows of `S`.
    upper: Vec<Vec<T>>,
}

impl<T: Field> Block<T> {
    /// Factors a panel in place.
    fn new(panel: &mut [Vec<T>], first: usize) -> Self {
        let (mut vectors, mut diagonal) = (Columns::new(), Vec::new());
        for j in 0..panel.len() {
            let (row, column) = (first + j, panel[j].clone());
            let ([alpha, imag], below) = (column[row].parts(), &column[row + 1..]);
            let x = &column[first..];
            let cleared = fma::<T>(imag, imag, dot(x, x, j).parts()[0]);
            let mut vector = vec![T::default(); column.len() - first];
            let mut beta = alpha;
            if cleared < 2f64.powi(if is_single::<T>() { -100 } else { -900 }) {
                diagonal.push(real(1.0));
            } else {
                beta =
                    real::<T>(-fma::<T>(alpha, alpha, cleared).sqrt().copysign(alpha)).parts()[0];
                let gap = T::of_parts([alpha - beta, imag]);
                vector[j] = gap;
                vector[j + 1..].copy_from_slice(below);
                diagonal.push(gap.conj().each(|part| part * -beta));
                for later in &mut panel[j + 1..] {
                    let sum = dot(x, &later[first..], j).with_term(gap.conj(), later[row]);
                    let coefficient = sum.over(gap.each(|part| part * beta));
                    for (own, &factor) in later[row..].iter_mut().zip(&vector[j..]) {
                        *own = own.with_term(factor, coefficient);
                    }
                }
            }
            panel[j][row..].fill(T::default());
            panel[j][row] = real(beta);
            vectors.push(vector);
        }
        let entry =
            |i: usize, j: usize| if i == j { diagonal[i] } else { chain(&vectors[i], &vectors[j]) };
        let upper =
            (0..panel.len()).map(|i| (0..panel.len()).map(|j| entry(i, j)).collect()).collect();
        Self { first, vectors, upper }
    }

    /// Multiplies a column by the reflections, or by their inverse.
    fn reflect(&self, column: &mut [T], is_inverse: bool) {
        let (column, width) = (&mut column[self.first..], self.vectors.len());
        let dots = Vec::from_iter(self.vectors.iter().map(|vector| chain(vector, column)));
        let adjoint = Vec::from_iter(
            (0..width).map(|i| self.upper.iter().map(|row| row[i].conj()).collect()),
        );
        let coefficients =
            substitute(if is_inverse { &adjoint } else { &self.upper }, &dots, !is_inverse, false);
        let changes = matmul(&coefficients, &self.vectors.concat(), [1, width, column.len()]);
        column.iter_mut().zip(changes).for_each(|(own, change)| *own = own.plus(change.negated()));
    }
}

/// The conjugate of `x` times `y`: the exact sum of the chains of whole blocks of 64, and then that of the rest.
fn chain<T: Field>(x: &[T], y: &[T]) -> T {
    let of_block = |(x, y): (&[T], &[T])| {
        matmul(&Vec::from_iter(x.iter().map(|x| x.conj())), y, [1, x.len(), 1])[0]
    };
    let mut chains = Vec::from_iter(x.chunks(64).zip(y.chunks(64)).map(of_block));
    let rest = chains.split_off(x.len() / 64);
    let part = |number: usize| {
        let sum = exact::Sum::of(&Vec::from_iter(chains.iter().map(|chain| chain.parts()[number])));
        if is_single::<T>() { sum.over_f32(1).into() } else { sum.over_f64(1) }
    };
    rest.into_iter().fold(T::of_parts([part(0), part(1)]), T::plus)
}

/// Scales a column so that its largest part is from 1 to 2 in size, and gives the power of two that was taken out.
fn scale<T: Field>(column: &mut [T]) -> f64 {
    let largest =
        column.iter().flat_map(|x| x.parts()).fold(0.0, |most: f64, part| most.max(part.abs()));
    let reach = if is_single::<T>() { 126 } else { 1022 };
    let power = 2f64.powi(((largest.to_bits() >> 52) as i32 - 1023).clamp(-reach, reach));
    column.iter_mut().for_each(|x| *x = x.each(|part| part / power));
    power
}

pub struct Factors<T> {
    blocks: Vec<Block<T>>,
    /// The columns of `R` for the scaled matrix, with the zeros below them, and the powers of two.
    columns: Columns<T>,
    powers: Vec<f64>,
}

impl<T: Field> Factors<T> {
    pub fn new(mut columns: Columns<T>) -> Self {
        let powers = columns.iter_mut().map(|column| scale(column)).collect();
        let (steps, mut blocks) = (columns.len().min(columns[0].len()), Vec::new());
        for first in (0..steps).step_by(32) {
            let (panel, later) = columns[first..].split_at_mut((steps - first).min(32));
            let block = Block::new(panel, first);
            later.iter_mut().for_each(|column| block.reflect(column, true));
            blocks.push(block);
        }
        Self { blocks, columns, powers }
    }

    fn steps(&self) -> usize {
        self.columns.len().min(self.columns[0].len())
    }

    pub fn q(&self) -> Columns<T> {
        let column = |j: usize| {
            let mut column =
                Vec::from_iter((0..self.columns[0].len()).map(|i| real(f64::from(i == j))));
            self.blocks[..=j / 32].iter().rev().for_each(|block| block.reflect(&mut column, false));
            column
        };
        (0..self.steps()).map(column).collect()
    }

    pub fn r(&self) -> Columns<T> {
        let unscaled = |(column, power): (&Vec<T>, &f64)| {
            column[..self.steps()].iter().map(|x| x.each(|part| part * power)).collect()
        };
        self.columns.iter().zip(&self.powers).map(unscaled).collect()
    }

    /// The least-squares solution, for a matrix that is not wide, and far from the ends of the range.
    pub fn solve(&self, b: &[T]) -> Vec<T> {
        let (n, mut b) = (self.steps(), b.to_vec());
        let power = scale(&mut b);
        self.blocks.iter().for_each(|block| block.reflect(&mut b, true));
        let rows =
            Vec::from_iter((0..n).map(|i| self.columns.iter().map(|column| column[i]).collect()));
        let x = substitute(&rows, &b[..n], true, false);
        x.iter().zip(&self.powers).map(|(x, own)| x.each(|part| part * (power / own))).collect()
    }
}

/// The solution of the least norm, for a wide matrix with these rows.
pub fn least_norm<T: Field>(rows: &[Vec<T>], b: &[T]) -> Vec<T> {
    let conjugates = |lines: &[Vec<T>]| {
        Vec::from_iter(lines.iter().map(|line| line.iter().map(|x| x.conj()).collect()))
    };
    let factors = Factors::new(conjugates(rows));
    let (y, q) = (substitute(&conjugates(&factors.r()), b, false, false), factors.q());
    let of_row = |i: usize| {
        matmul(&Vec::from_iter(q.iter().map(|column| column[i])), &y, [1, y.len(), 1])[0]
    };
    (0..rows[0].len()).map(of_row).collect()
}
