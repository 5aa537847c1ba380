//! Drawing a case. It uses integers alone, so a seed gives the same cases on every host.

use isobit::DType;

use super::case::{Case, Data, Operand, View};
use super::operations::{Form, Operation, Second};

/// At this size, every device's time is that of making the call.
const SMALLEST_BYTES: usize = 1 << 14;
/// No product takes more multiplications than one of two such matrices, and no system is larger.
const LARGEST_SIDE: usize = 4096;

/// The SplitMix64 generator of Steele, Lea and Flood.
struct Random(u64);

impl Random {
    /// A generator that has absorbed all of `words`.
    fn new(words: impl Iterator<Item = u64>) -> Self {
        words.fold(Self(0), |mut random, word| Self(random.next() ^ word))
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let x = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        x ^ (x >> 31)
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.next() % limit as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A size from `low` to `high`, with each octave equally likely. One in four is a power of two.
    fn size(&mut self, low: usize, high: usize) -> usize {
        let high = high.max(1);
        let low = low.min(high);
        let octaves = (high.ilog2() - low.ilog2()).max(1) as usize;
        let start = 1 << (low.ilog2() as usize + self.below(octaves));
        let size = if self.below(4) == 0 { 2 * start } else { start + self.below(start) };
        size.clamp(low, high)
    }

    /// A shape of `rank` sides with at most `len` elements, and over half as many.
    fn shape(&mut self, len: usize, rank: usize) -> Vec<usize> {
        let mut left = len;
        let mut shape = Vec::new();
        for later_sides in (1..rank).rev() {
            let side = self.size(2, left >> later_sides);
            shape.push(side);
            left /= side;
        }
        shape.insert(self.below(rank), left);
        shape
    }

    fn view(&mut self, rank: usize) -> View {
        use View::*;
        match rank {
            1 => self.pick(&[Plain, Plain, Plain, Stepped, Offset]),
            _ => self.pick(&[Plain, Plain, Plain, Plain, Transposed, Stepped, Broadcast, Offset]),
        }
    }
}

/// The shapes of two matrices, or two batches of them, whose largest has at most `len` elements.
fn factors(random: &mut Random, len: usize, is_batch: bool) -> [Vec<usize>; 2] {
    let batch = if is_batch { random.size(2, len / 16) } else { 1 };
    let area = len / batch;
    let longest = random.size(area.isqrt(), area / 2);
    let middle = area / longest;
    let affordable = LARGEST_SIDE.pow(3) / (batch * longest * middle);
    let mut sides = [longest, middle, random.size(middle.isqrt(), middle.min(affordable))];
    sides.rotate_left(random.below(3));
    let [m, k, n] = sides;
    if is_batch { [vec![batch, m, k], vec![batch, k, n]] } else { [vec![m, k], vec![k, n]] }
}

/// The shape of the first operand, and that of the second if the form fixes one.
fn shapes(random: &mut Random, form: Form, len: usize) -> (Vec<usize>, Vec<usize>) {
    match form {
        Form::Vector => (vec![len], Vec::new()),
        Form::Rows => {
            let rank = random.pick(&[1, 2]);
            (random.shape(len, rank), Vec::new())
        }
        Form::Whole | Form::WholeOrAxis | Form::Axis | Form::LastAxis => {
            let rank = random.pick(&[1, 2, 2, 2, 3, 3, 4]);
            (random.shape(len, rank), Vec::new())
        }
        Form::Matrices => {
            let rank = random.pick(&[2, 2, 3]);
            (random.shape(len, rank), Vec::new())
        }
        Form::Product | Form::Batch => {
            let [left, right] = factors(random, len, form == Form::Batch);
            (left, right)
        }
        Form::MatrixVector => {
            let shape = random.shape(len, 2);
            (shape.clone(), vec![shape[1]])
        }
        Form::Square => {
            let side = (len.isqrt() / 4).clamp(4, LARGEST_SIDE);
            (vec![side, side], vec![side, random.size(1, side)])
        }
        Form::Tall => {
            let cols = random.size(2, (len.isqrt() / 4).min(LARGEST_SIDE));
            let rows = len / (16 * cols);
            (vec![rows, cols], vec![rows, random.size(1, cols)])
        }
        Form::Squares => {
            let side = random.size(2, len.isqrt().min(128) / 2);
            (vec![len / (4 * side * side), side, side], Vec::new())
        }
    }
}

/// The case of `operation` for these seeds.
pub fn case(operation: &'static Operation, seeds: [u64; 2], largest_bytes: usize) -> Case {
    let name = operation.name.bytes().map(u64::from);
    let random = &mut Random::new(seeds.into_iter().chain(name));
    let dtype = random.pick(operation.types);
    let bytes = random.size(SMALLEST_BYTES, largest_bytes);
    let len = (bytes / dtype.bytes().max(operation.result_bytes)).max(64);
    let (mut shape, right_shape) = shapes(random, operation.form, len);

    let rank = shape.len();
    let view = match random.view(rank) {
        // A repeated row is singular, and a write to a view would copy it first.
        View::Broadcast if matches!(operation.form, Form::Square | Form::Tall) => View::Plain,
        _ if operation.writes => View::Plain,
        view => view,
    };
    if view == View::Stepped && 2 * bytes > largest_bytes && right_shape.is_empty() {
        // The view's buffer is twice its size. A batch is halved by its matrices, which must stay square.
        let halved = if operation.form == Form::Squares { 0 } else { rank - 1 };
        shape[halved] = shape[halved].div_ceil(2);
    }
    let axis = match operation.form {
        Form::WholeOrAxis if rank == 1 || random.below(3) == 0 => None,
        Form::WholeOrAxis | Form::Axis => Some(random.below(rank)),
        Form::LastAxis => Some(rank - 1),
        _ => None,
    };
    let groups_rows = matches!(operation.second, Second::Keys | Second::Offsets);
    let line = axis.map_or(if groups_rows { shape[0] } else { len }, |axis| shape[axis]);
    let count = random.size(1, operation.largest_count.min(line));
    let data = match operation.data {
        Some(Data::Below(_)) => Data::Below(count),
        Some(data) => data,
        None => random.pick(&[Data::Normal, Data::Normal, Data::Wide, Data::Few]),
    };

    let like_first = |shape: &[usize]| Operand::plain(dtype, shape, data);
    let indices = |shape: &[usize]| Operand::plain(DType::I64, shape, Data::Below(line));
    let second = match operation.second {
        Second::Nothing => None,
        Second::Same => Some(like_first(&shape)),
        Second::Right => Some(Operand::plain(dtype, &right_shape, Data::Normal)),
        Second::Row => Some(like_first(&shape[rank - 1..])),
        Second::Exponents => Some(Operand::plain(dtype, &shape, Data::Normal)),
        Second::Mask => Some(Operand { dtype: DType::Bool, ..like_first(&shape) }),
        Second::Indices => Some(indices(&[random.size(1 + line / 64, line)])),
        Second::IndicesAlong => Some(indices(&shape)),
        Second::Edges => Some(Operand::plain(dtype, &[count + 1], Data::Ascending)),
        Second::Keys => Some(Operand::plain(DType::I64, &[line], Data::Below(count))),
        Second::Offsets => Some(Operand::plain(DType::I64, &[count + 1], Data::Offsets(line))),
    };
    Case {
        operation,
        first: Operand { view, is_positive: operation.is_positive, ..like_first(&shape) },
        second,
        axis: axis.map(|axis| axis as isize),
        count: if operation.largest_count > 0 { count } else { 0 },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sweep::operations::OPERATIONS;

    #[test]
    fn a_batch_of_squares_is_square_in_every_view() {
        let mut stepped = 0;
        for operation in OPERATIONS.iter().filter(|operation| operation.form == Form::Squares) {
            for seed in 0..200 {
                let first = case(operation, [seed, 0], 2 * SMALLEST_BYTES).first;
                assert_eq!(first.shape[1], first.shape[2], "{} at seed {seed}", operation.name);
                stepped += usize::from(first.view == View::Stepped);
            }
        }
        assert!(stepped > 0);
    }
}
