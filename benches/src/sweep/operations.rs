//! The operations of the sweep. Each has the same name in `benches/peers/sweep.py`.

use isobit::DType::{self, Bf16, Bool, Complex32, Complex64, F16, F32, F64, I8, I16, I32, I64, U8};
use isobit::{
    AnyArray, AnyCsr, Array, Ddof, Device, Fft, Generator, OutOfRange, Result, Segments, Side,
    Sort, Triangle, lexsort, map,
};

use super::case::Data;

/// The types to draw from. `f32` is the likeliest, and the types that PyTorch lacks are left out.
const ANY: &[DType] = &[F32, F32, F32, Bool, U8, I32, I64, F64, Complex32];
const SUMMABLE: &[DType] = &[F32, F32, F32, U8, I32, I64, F64, Complex32];
const NUMBER: &[DType] = &[F32, F32, F32, U8, I32, I64, Complex32];
const ORDERED: &[DType] = &[F32, F32, F32, U8, I32, I64, F64];
const REAL: &[DType] = &[F32, F32, F32, U8, I32, I64];
const INTEGER: &[DType] = &[U8, I32, I64];
const FLAGS: &[DType] = &[Bool, Bool, F32];
const MATRIX: &[DType] = &[F32, F32, F32, Complex32];
const FLOAT: &[DType] = &[F32];
const FLOATS: &[DType] = &[F32, F64];
const COMPLEX: &[DType] = &[Complex32, Complex64];
const WIDE: &[DType] = &[F64, F64, Complex64];
const BEYOND_FLOAT: &[DType] = &[F64, Complex32, Complex64];
/// NumPy has no `bf16`, so that is only a type to cast to.
const NARROW: &[DType] = &[I8, I16, F16];

/// The shapes that an operation takes, and whether it takes an axis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Vector,
    /// A vector or a matrix, whose rows are grouped.
    Rows,
    Whole,
    WholeOrAxis,
    Axis,
    LastAxis,
    Matrices,
    Product,
    Batch,
    MatrixVector,
    Square,
    /// A matrix that is no wider than it is tall.
    Tall,
    /// A batch of small square matrices.
    Squares,
}

/// An operation's second array.
#[derive(Clone, Copy)]
pub enum Second {
    Nothing,
    /// One of the first's type, shape and data.
    Same,
    /// The right side of a product or a system.
    Right,
    /// A vector as long as the last axis.
    Row,
    /// Normal values in the first's shape.
    Exponents,
    Mask,
    /// A vector of places on the axis.
    Indices,
    /// Places on the axis, in the first's shape.
    IndicesAlong,
    /// The edges of `count` bins.
    Edges,
    /// A number below `count` for each row.
    Keys,
    /// The offsets of `count` segments of rows.
    Offsets,
}

/// What an operation is called with.
pub struct Arguments {
    pub a: AnyArray,
    pub b: AnyArray,
    pub axis: Option<isize>,
    pub count: usize,
    /// A sparse matrix and a vector, once a call has made them.
    pub sparse: Option<(AnyCsr, AnyArray)>,
}

/// `add_at` or one of its kin.
type AtIndices =
    fn(&mut AnyArray, &AnyArray, AnyArray, Option<isize>, Option<OutOfRange>) -> Result<()>;

/// A random draw that needs only a shape and a type.
type Draw = fn(&Device, &mut Generator, Vec<usize>, DType) -> Result<AnyArray>;

impl Arguments {
    /// A random array like the first.
    fn drawn(&self, draw: Draw) -> Result<AnyArray> {
        draw(self.a.device(), &mut Generator::new(1), self.a.shape().to_vec(), self.a.dtype())
    }

    /// The same, of integers up to `count`.
    fn integers(&self) -> Result<AnyArray> {
        let (a, range) = (&self.a, 0..=self.count as i128);
        AnyArray::random_integers(a.device(), &mut Generator::new(1), a.shape(), range, a.dtype())
    }

    /// Combines the rows into `count` rows of zeros.
    fn at_keys(&self, combine: AtIndices) -> Result<()> {
        let shape = [&[self.count], &self.a.shape()[1..]].concat();
        let mut target = AnyArray::zeros(self.a.device(), shape, self.a.dtype())?;
        combine(&mut target, &self.b, self.a.clone(), Some(0), Some(OutOfRange::Skip))
    }

    fn segments(&self) -> Result<Segments> {
        Segments::from_any(&self.b)
    }

    /// The product of a matrix whose rows are the segments. Its columns are scattered, and it has one for each entry.
    fn sparse_product(&mut self) -> Result<AnyArray> {
        if let Some((matrix, vector)) = &self.sparse {
            return matrix.matmul(vector);
        }
        let len = self.a.len();
        let columns =
            map(&self.a.device().indices::<u64>([len])?, |entry| entry * 1_000_003 % len as u64)?;
        let matrix =
            AnyCsr::from_parts([self.b.len() - 1, len], &self.b, columns.as_any(), &self.a)?;
        self.sparse = Some((matrix, self.a.copy()?));
        self.sparse_product()
    }

    fn along(&self) -> isize {
        self.axis.unwrap_or(-1)
    }

    fn ascending(&self) -> Sort {
        Sort::ascending().axis(self.along())
    }

    fn floats(&self) -> Result<(Array<f32>, Array<f32>)> {
        Ok((self.a.downcast()?, self.b.downcast()?))
    }
}

pub struct Operation {
    pub family: &'static str,
    pub name: &'static str,
    pub types: &'static [DType],
    pub form: Form,
    pub second: Second,
    pub call: fn(&mut Arguments) -> Result<()>,
    /// The data of the first array, where the operation needs a certain kind.
    pub data: Option<Data>,
    pub is_positive: bool,
    /// The largest `count`, or 0 if it takes none.
    pub largest_count: usize,
    /// The bytes that it makes of each element, if those can be more than the element's.
    pub result_bytes: usize,
    /// Whether it changes the first array.
    pub writes: bool,
}

const USUAL: Operation = Operation {
    family: "",
    name: "",
    types: FLOAT,
    form: Form::Whole,
    second: Second::Nothing,
    call: |_| Ok(()),
    data: None,
    is_positive: false,
    largest_count: 0,
    result_bytes: 0,
    writes: false,
};

/// A line is a name, the types, the form, the second array, any other fields, and the call.
macro_rules! operations {
    ($x:ident; $($family:literal { $(
        $name:literal, $types:expr, $form:ident, $second:ident $(, $field:ident: $value:expr)* => $call:expr;
    )* })*) => {
        pub const OPERATIONS: &[Operation] = &[$($(Operation {
            family: $family,
            name: $name,
            types: $types,
            form: Form::$form,
            second: Second::$second,
            call: |$x| $call.map(drop),
            $($field: $value,)*
            ..USUAL
        }),*),*];
    };
}

operations! { x;
    "arithmetic" {
        "add", NUMBER, Whole, Same => &x.a + &x.b;
        "subtract-row", NUMBER, Whole, Row => &x.a - &x.b;
        "multiply", NUMBER, Whole, Same => &x.a * &x.b;
        "divide", MATRIX, Whole, Exponents => &x.a / &x.b;
        "remainder", INTEGER, Whole, Same => &x.a % &x.b;
        "xor", INTEGER, Whole, Same => &x.a ^ &x.b;
        "add-assign", NUMBER, Whole, Same, writes: true => x.a.add_assign(&x.b);
        "abs", NUMBER, Whole, Nothing => x.a.abs();
        "floor", FLOAT, Whole, Nothing => x.a.floor();
        "sqrt", FLOAT, Whole, Nothing, is_positive: true => x.a.sqrt();
        "polynomial", FLOAT, Whole, Same => x.floats().and_then(|(a, b)| map((&a, &b), |a, b| (a * b + a) * b - 1.0));
    }
    "comparisons" {
        "less", ORDERED, Whole, Same => x.a.less(&x.b);
        "equal", ANY, Whole, Same => x.a.equal(&x.b);
        "maximum", ORDERED, Whole, Same => x.a.maximum(&x.b);
        "clamp", FLOAT, Whole, Nothing => x.a.clamp(-1f32, 1f32);
        "is-nan", FLOAT, Whole, Nothing => x.a.is_nan();
        "select", ORDERED, Whole, Same => x.a.less(&x.b).and_then(|mask| mask.select(&x.b, &x.a));
    }
    "casts" {
        "cast-f32", &[Bool, U8, I32, I64, F64], Whole, Nothing, result_bytes: 4 => x.a.cast(F32);
        "cast-f64", REAL, Whole, Nothing, result_bytes: 8 => x.a.cast(F64);
        "cast-i32", &[F32, F32, U8, I64, F64], Whole, Nothing, result_bytes: 4 => x.a.cast(I32);
    }
    "functions" {
        "sin", FLOAT, Whole, Nothing => x.a.sin();
        "cos", FLOAT, Whole, Nothing => x.a.cos();
        "exp", FLOAT, Whole, Nothing => x.a.exp();
        "log", FLOAT, Whole, Nothing, is_positive: true => x.a.log();
        "tanh", FLOAT, Whole, Nothing => x.a.tanh();
        "pow", FLOAT, Whole, Exponents, is_positive: true => x.a.pow(&x.b);
        "powi", FLOAT, Whole, Nothing, largest_count: 4 => x.a.powi(x.count as i32 + 1);
        "atan2", FLOAT, Whole, Same => x.a.atan2(&x.b);
        "hypot", FLOAT, Whole, Same => x.a.hypot(&x.b);
    }
    "copies" {
        "copy", ANY, Whole, Nothing => x.a.copy();
        "transpose", ANY, Matrices, Nothing => x.a.swap_axes(-1, -2).and_then(|a| a.copy());
        "concatenate", ANY, Axis, Same, result_bytes: 16 => AnyArray::concatenate([&x.a, &x.b], x.along());
        "stack", ANY, Axis, Nothing, largest_count: 8, result_bytes: 64 => AnyArray::stack(vec![&x.a; x.count + 1], x.along());
    }
    "reductions" {
        "sum", SUMMABLE, WholeOrAxis, Nothing => x.a.sum(x.axis);
        "sum-floats", &[F32, F32, F64], WholeOrAxis, Nothing => x.a.sum(x.axis);
        "mean", SUMMABLE, WholeOrAxis, Nothing => x.a.mean(x.axis);
        "max", ORDERED, WholeOrAxis, Nothing => x.a.max(x.axis);
        "argmin", ORDERED, WholeOrAxis, Nothing => x.a.argmin(x.axis, DType::U64);
        "argmax", ORDERED, WholeOrAxis, Nothing => x.a.argmax(x.axis, DType::U64);
        "any", FLAGS, WholeOrAxis, Nothing => x.a.any(x.axis);
        "all", FLAGS, WholeOrAxis, Nothing => x.a.all(x.axis);
        "count-nonzero", ANY, WholeOrAxis, Nothing => x.a.count_nonzero(x.axis);
    }
    "statistics" {
        "dot", FLOAT, Vector, Same => x.a.dot(&x.b);
        "norm", FLOAT, WholeOrAxis, Nothing => x.a.norm(x.axis);
        "var", FLOAT, WholeOrAxis, Nothing => x.a.var(Ddof(0), x.axis);
        "std", FLOAT, WholeOrAxis, Nothing => x.a.std(Ddof(1), x.axis);
        "softmax", FLOAT, Axis, Nothing => x.a.softmax(x.along());
        "log-softmax", FLOAT, Axis, Nothing => x.a.log_softmax(x.along());
        "logsumexp", FLOAT, Axis, Nothing => x.a.logsumexp(x.axis);
        "layer-norm", FLOAT, LastAxis, Row => x.a.layer_norm(&x.b, &x.b, 1e-5);
        "rms-norm", FLOAT, LastAxis, Row => x.a.rms_norm(&x.b, 1e-5);
    }
    "scans" {
        "cumsum", REAL, WholeOrAxis, Nothing => x.a.cumsum(x.axis);
        "cumsum-floats", FLOAT, WholeOrAxis, Nothing => x.a.cumsum(x.axis);
        "cummax", ORDERED, Axis, Nothing => x.a.cummax(x.axis);
    }
    "sorts" {
        "sort", ORDERED, Axis, Nothing => x.a.sort(x.ascending());
        "sort-vector", ORDERED, Vector, Nothing => x.a.sort(x.ascending());
        "argsort", ORDERED, Axis, Nothing, result_bytes: 8 => x.a.argsort(x.ascending());
        "sort-by-key", ORDERED, Vector, Same, result_bytes: 8 => x.a.sort_by_key(&x.b, x.ascending());
        "top-k", ORDERED, Axis, Nothing, largest_count: 1024, result_bytes: 8 => x.a.top_k(x.count, x.along());
        "unique", ORDERED, Whole, Nothing, result_bytes: 8 => x.a.unique();
    }
    "searches" {
        "searchsorted", FLOAT, Whole, Edges, largest_count: 1 << 20, result_bytes: 8 => x.b.searchsorted(&x.a, Side::Left);
        "histogram", FLOAT, Whole, Edges, largest_count: 1 << 12 => x.a.histogram(&x.b);
        "bincount", &[I32, I64], Vector, Nothing, largest_count: 1 << 20, data: Some(Data::Below(0)) => x.a.bincount(0);
        "nonzero", FLAGS, Whole, Nothing, result_bytes: 8 => x.a.nonzero(DType::U32);
        "extract", ANY, Whole, Mask => x.a.extract(&x.b);
        "find", &[U8], Vector, Nothing => x.a.downcast::<u8>().and_then(|a| a.find("A"));
    }
    "indexing" {
        "take", ANY, Axis, Indices, result_bytes: 8 => x.a.take(&x.b, x.axis, None);
        "take-along-axis", ANY, Axis, IndicesAlong, result_bytes: 8 => x.a.take_along_axis(&x.b, x.along(), Some(OutOfRange::Clip));
        "put", FLOAT, Axis, Indices, result_bytes: 8, writes: true => x.a.put(&x.b, 1f32, x.axis, Some(OutOfRange::Clip));
    }
    "products" {
        "matmul", MATRIX, Product, Right => x.a.matmul(&x.b);
        "matmul-floats", FLOAT, Product, Right => x.a.matmul(&x.b);
        "matmul-batch", MATRIX, Batch, Right => x.a.matmul(&x.b);
        "matvec", MATRIX, MatrixVector, Right => x.a.matmul(&x.b);
        "matmul-wide", WIDE, Product, Right => x.a.matmul(&x.b);
        "matvec-wide", WIDE, MatrixVector, Right => x.a.matmul(&x.b);
        "matmul-exact", FLOAT, Product, Right => x.a.matmul_exact(&x.b);
        "matmul-widening", &[I8, U8], Product, Right, result_bytes: 4 => x.a.matmul_widening(&x.b);
    }
    "solvers" {
        "solve", FLOAT, Square, Right, data: Some(Data::Normal) => x.a.solve(&x.b);
        "inv", FLOAT, Square, Nothing, data: Some(Data::Normal) => x.a.inv();
        "cholesky", FLOAT, Square, Nothing, data: Some(Data::Definite) => x.a.cholesky();
        "solve-triangular", FLOAT, Square, Right, data: Some(Data::Definite) => x.a.solve_triangular(&x.b, Triangle::Lower);
        "solve-wide", BEYOND_FLOAT, Square, Right, data: Some(Data::Normal) => x.a.solve(&x.b);
        "cholesky-wide", &[F64], Square, Nothing, data: Some(Data::Definite) => x.a.cholesky();
        "inv-batch", FLOATS, Squares, Nothing, data: Some(Data::Normal) => x.a.inv_with_status();
        "det", FLOATS, Squares, Nothing, data: Some(Data::Normal) => x.a.det();
        "slogdet", FLOATS, Square, Nothing, data: Some(Data::Normal) => x.a.slogdet();
        "qr", FLOATS, Tall, Nothing, data: Some(Data::Normal) => x.a.qr();
        "lstsq", FLOATS, Tall, Right, data: Some(Data::Normal) => x.a.lstsq(&x.b);
    }
    "further functions" {
        "tan", FLOATS, Whole, Nothing => x.a.tan();
        "asin", FLOATS, Whole, Nothing => x.a.asin();
        "acos", FLOATS, Whole, Nothing => x.a.acos();
        "atan", FLOATS, Whole, Nothing => x.a.atan();
        "sinh", FLOATS, Whole, Nothing => x.a.sinh();
        "cosh", FLOATS, Whole, Nothing => x.a.cosh();
        "asinh", FLOATS, Whole, Nothing => x.a.asinh();
        "acosh", FLOATS, Whole, Nothing => x.a.acosh();
        "atanh", FLOATS, Whole, Nothing => x.a.atanh();
        "exp2", FLOATS, Whole, Nothing => x.a.exp2();
        "expm1", FLOATS, Whole, Nothing => x.a.expm1();
        "log2", FLOATS, Whole, Nothing, is_positive: true => x.a.log2();
        "log10", FLOATS, Whole, Nothing, is_positive: true => x.a.log10();
        "log1p", FLOATS, Whole, Nothing, is_positive: true => x.a.log1p();
        "erf", FLOATS, Whole, Nothing => x.a.erf();
        "erfc", FLOATS, Whole, Nothing => x.a.erfc();
        "sigmoid", FLOATS, Whole, Nothing => x.a.sigmoid();
        "gelu", FLOATS, Whole, Nothing => x.a.gelu();
        "cbrt", FLOATS, Whole, Nothing => x.a.cbrt();
        "copysign", FLOATS, Whole, Same => x.a.copysign(&x.b);
        "nextafter", FLOATS, Whole, Same => x.a.nextafter(&x.b);
        "logaddexp", FLOATS, Whole, Same => x.a.logaddexp(&x.b);
        "signbit", FLOATS, Whole, Nothing => x.a.signbit();
        "floor-divide", &[F32, F64, I32, I64], Whole, Same => x.a.floor_divide(&x.b);
        "floor-remainder", &[F32, F64, I32, I64], Whole, Same => x.a.remainder(&x.b);
        "integer-power", &[I32], Whole, Nothing, largest_count: 4 => x.a.wrapping_pow(x.count as i32 + 1);
        "complex-exp", COMPLEX, Whole, Nothing => x.a.exp();
        "complex-log", COMPLEX, Whole, Nothing => x.a.log();
        "complex-sqrt", COMPLEX, Whole, Nothing => x.a.sqrt();
        "complex-tanh", COMPLEX, Whole, Nothing => x.a.tanh();
        "complex-asin", COMPLEX, Whole, Nothing => x.a.asin();
        "complex-pow", COMPLEX, Whole, Exponents => x.a.pow(&x.b);
    }
    "further types" {
        "multiply-wide", &[F64, Complex64], Whole, Same => &x.a * &x.b;
        "add-narrow", &[I8, I16], Whole, Same => &x.a + &x.b;
        "exp-f64", &[F64], Whole, Nothing => x.a.exp();
        "cos-f64", &[F64], Whole, Nothing => x.a.cos();
        "cast-narrow", NARROW, Whole, Nothing, result_bytes: 4 => x.a.cast(F32);
        "cast-bf16", FLOAT, Whole, Nothing => x.a.cast(Bf16);
        "sum-narrow", NARROW, WholeOrAxis, Nothing => x.a.sum(x.axis);
        "max-narrow", NARROW, WholeOrAxis, Nothing => x.a.max(x.axis);
        "sort-narrow", NARROW, Axis, Nothing, result_bytes: 8 => x.a.sort(x.ascending());
        "cumsum-wide", &[F64, F64, Complex32, Complex64], WholeOrAxis, Nothing => x.a.cumsum(x.axis);
        "var-f64", &[F64], WholeOrAxis, Nothing => x.a.var(Ddof(0), x.axis);
        "softmax-f64", &[F64], Axis, Nothing => x.a.softmax(x.along());
    }
    "further folds" {
        "vecdot", &[F32, F64, F64, Complex32], Axis, Same => x.a.vecdot(&x.b, x.along());
        "partial-sum", FLOATS, WholeOrAxis, Nothing => isobit::PartialSums::along(&x.a, x.axis).and_then(|sums| sums.round());
        "prod", FLOATS, WholeOrAxis, Nothing => x.a.prod(x.axis);
        "cumprod", FLOATS, Axis, Nothing => x.a.cumprod(x.axis);
        "nansum", FLOATS, WholeOrAxis, Nothing => x.a.nansum(x.axis);
        "nanmean", FLOATS, WholeOrAxis, Nothing => x.a.nanmean(x.axis);
        "nanmin", FLOATS, WholeOrAxis, Nothing => x.a.nanmin(x.axis);
        "nanmax", FLOATS, WholeOrAxis, Nothing => x.a.nanmax(x.axis);
        "tensordot", FLOAT, Product, Right => x.a.tensordot(&x.b, [1], [0]);
    }
    "arrangements" {
        "flip", ANY, Axis, Nothing => x.a.flip(x.axis).and_then(|a| a.copy());
        "roll", ANY, Axis, Nothing, largest_count: 64 => x.a.roll(x.count as isize, x.axis);
        "tile", ANY, Whole, Nothing, largest_count: 4, result_bytes: 40 => x.a.tile([x.count + 1]);
        "repeat", ANY, Axis, Nothing, largest_count: 4, result_bytes: 40 => x.a.repeat(x.count + 1, x.axis);
        "diff", NUMBER, Axis, Nothing => x.a.diff(1, x.along());
        "tril", ANY, Matrices, Nothing => x.a.tril(0);
        "linspace", FLOATS, Vector, Nothing => AnyArray::linspace(x.a.device(), 0.0, 1.0, x.a.len(), true, x.a.dtype());
        "isin", FLOAT, Whole, Edges, largest_count: 1 << 12, result_bytes: 16 => x.a.isin(&x.b);
        "unique-all", ORDERED, Whole, Nothing, result_bytes: 32 => x.a.unique_all();
        "nonzero-by-axis", FLAGS, Whole, Nothing, result_bytes: 32 => x.a.nonzero_by_axis();
    }
    "random" {
        "random-bits", &[U8, I32, I64], Whole, Nothing => x.drawn(AnyArray::random_bits);
        "uniform", FLOATS, Whole, Nothing => x.drawn(AnyArray::random_uniform);
        "normal", FLOATS, Whole, Nothing => x.drawn(AnyArray::random_normal);
        "integers", &[I32, I64], Whole, Nothing, largest_count: 1 << 20 => x.integers();
        "permutation", &[I32], Vector, Nothing, result_bytes: 32
            => AnyArray::random_permutation(x.a.device(), &mut Generator::new(1), x.a.len());
    }
    "transforms" {
        "fft", COMPLEX, Axis, Nothing, result_bytes: 64 => x.a.fft(Fft::along(x.along()));
        "ifft", COMPLEX, LastAxis, Nothing, result_bytes: 64 => x.a.ifft(Fft::default());
        "rfft", FLOATS, Axis, Nothing, result_bytes: 64 => x.a.rfft(Fft::along(x.along()));
        "irfft", COMPLEX, LastAxis, Nothing, result_bytes: 128
            => x.a.irfft(Fft::default().lengths([2 * x.a.shape()[x.a.rank() - 1]]));
        "fft2", COMPLEX, Matrices, Nothing, result_bytes: 64 => x.a.fft(Fft::along([-2, -1]));
        "fftshift", ANY, Axis, Nothing => x.a.fftshift(x.axis);
        "fftfreq", FLOATS, Vector, Nothing => AnyArray::fftfreq(x.a.device(), x.a.len(), 1.0, x.a.dtype());
    }
    "groups" {
        "add-at", NUMBER, Rows, Keys, largest_count: 1 << 24, result_bytes: 16 => x.at_keys(AnyArray::add_at);
        "add-at-floats", FLOATS, Vector, Keys, largest_count: 1 << 24, result_bytes: 16 => x.at_keys(AnyArray::add_at);
        "min-at", REAL, Rows, Keys, largest_count: 1 << 24, result_bytes: 16 => x.at_keys(AnyArray::min_at);
        "max-at", ORDERED, Vector, Keys, largest_count: 1 << 24, result_bytes: 16 => x.at_keys(AnyArray::max_at);
        "bincount-weighted", FLOATS, Vector, Keys, largest_count: 1 << 20, result_bytes: 16
            => x.b.bincount_weighted(&x.a, 0);
        "histogram-weighted", FLOAT, Vector, Edges, largest_count: 1 << 12, result_bytes: 16
            => x.a.histogram_weighted(&x.b, &x.a);
        "segment-sum", FLOATS, Rows, Offsets, largest_count: 1 << 22
            => x.segments().and_then(|s| x.a.segment_sum(&s));
        "segment-mean", FLOATS, Rows, Offsets, largest_count: 1 << 22
            => x.segments().and_then(|s| x.a.segment_mean(&s));
        "segment-max", FLOATS, Rows, Offsets, largest_count: 1 << 22
            => x.segments().and_then(|s| x.a.segment_max(&s, None));
        "segment-argmin", FLOAT, Vector, Offsets, largest_count: 1 << 22, result_bytes: 16
            => x.segments().and_then(|s| x.a.segment_argmin(&s));
        "segment-cumsum", FLOAT, Vector, Offsets, largest_count: 1 << 22, result_bytes: 16
            => x.segments().and_then(|s| x.a.segment_cumsum(&s));
        "segment-sort", ORDERED, Vector, Offsets, largest_count: 1 << 22, result_bytes: 32
            => x.segments().and_then(|s| x.a.segment_sort(&s, x.ascending()));
        "group-sum", FLOATS, Vector, Keys, largest_count: 1 << 20, result_bytes: 32
            => x.b.group_by().and_then(|(_, groups)| x.a.group_sum(&groups));
        "lexsort", ORDERED, Vector, Same, result_bytes: 32 => lexsort([&x.a, &x.b]);
        "sparse-matmul", FLOATS, Vector, Offsets, largest_count: 1 << 22, result_bytes: 32 => x.sparse_product();
        "kth", ORDERED, Axis, Nothing, largest_count: 1 << 20, result_bytes: 8 => x.a.kth(x.count - 1, x.axis);
        "median", ORDERED, WholeOrAxis, Nothing, result_bytes: 8 => x.a.median(x.axis);
        "quantile", FLOATS, WholeOrAxis, Nothing, result_bytes: 128 => x.a.quantile(0.9, x.axis);
    }
}
