//! The benchmark cases of isobit, shared by `isobit bench` and the criterion benchmarks.
//!
//! A case is named `family/size`, or `family/size/variant`. A size is a number or `2^N`. Where a
//! family takes a shape, its sizes are joined by `x`, and one size alone stands for every side.

mod data;
pub mod encoder;
mod families;
mod fusion;
mod groups;
mod matrices;
mod shapes;
mod signal;
pub mod sweep;
mod timing;

use isobit::{Device, Error, Result};

use timing::Timed;

/// The cases that have a speed target, then their harder variants, then other closures and
/// reductions, then the classic algorithms.
pub const STANDARD: &[&str] = &[
    "sum/2^20",
    "sum/2^24",
    "sum/2^28",
    "argmax/2^28",
    "sort/2^20",
    "sort/2^24",
    "sort/2^28",
    "sort-pairs/2^28",
    "sort-rows512/2^26",
    "top100/2^26",
    "cumsum-u32/2^28",
    "cumsum/2^28",
    "nonzero/2^28",
    "find/2^30",
    "add/8192",
    "sin/8192",
    "fused/8192",
    "transpose/8192",
    "sum-axis0/8192",
    "sum-axis1/8192",
    "sum-rows16/2^26",
    "matmul/1024",
    "matmul/4096",
    "matvec/8192",
    "gram/2^20x64",
    "solve/4096",
    "cholesky/4096",
    "round-trip/1024",
    "upload/2^26",
    "softmax/16384x4096",
    "softmax/2^19x128",
    "layer-norm/65536x768",
    "var-axis1/65536x768",
    "norm-axis1/65536x768",
    "take-rows/50257x768",
    "put1024/2^26",
    "encoder/1x32",
    "encoder/32x128",
    "encoder/256x128",
    "sort-i64/2^26",
    "argsort-f64/2^26",
    "argsort/16384x4096",
    "histogram100/2^26",
    "concatenate/4x4096x4096",
    "stack/256x4096",
    "add-transposed/8192",
    "square/2^26",
    "tanh/2^26",
    "pow/2^26",
    "atan2/2^26",
    "hypot/2^26",
    "sum-f64/2^26",
    "sum-axis1-f64/2^20x64",
    "sum-complex/2^26",
    "sum-axis1/2^24x3",
    "sum-axis0/8x2^23",
    "sum-transposed/8192",
    "mean-axis1/65536x768",
    "dot/2^26",
    "norm/2^26",
    "var/2^26",
    "cumsum-i64/2^26",
    "cumsum-lognormal/2^26",
    "cumsum-probabilities/256x128256",
    "matmul/16x4096x4096",
    "matmul-complex/2048",
    "bmm/2^18x4x4x4",
    "solve/12288",
    "cholesky/12288",
    "triangular/4096x4096",
    "add-f64/2^26",
    "divide-f64/2^26",
    "exp-f64/2^26",
    "log-f64/2^26",
    "sin-f64/2^26",
    "dot-f64/2^26",
    "cumsum-f64/2^26",
    "erf/2^26",
    "sum-bf16/2^28",
    "matmul-exact/2048",
    "matmul-exact/4096",
    "matmul-exact/8192",
    "matmul-f64/4096",
    "matmul-i8/4096",
    "solve-f64/4096",
    "cholesky-f64/4096",
    "solve-batch/65536x16",
    "qr/16384x1024",
    "add-at16/2^26",
    "add-at1024/2^26",
    "add-at1048576/2^26",
    "add-at-rows/2^20x64",
    "segment-sum/2^20x64",
    "segment-sort/2^20x64",
    "spmv/2^22x27",
    "spmv-f64/2^22x27",
    "median/2^26",
    "uniform/2^28",
    "normal/2^28",
    "fft/65536x1024",
    "fft/2^24",
    "fft2/4096",
    "sum/2^28/normal",
    "sum/2^28/constant",
    "sum/2^28/sorted",
    "sum/2^28/few",
    "sum/2^28/bits",
    "sort/2^28/normal",
    "sort/2^28/constant",
    "sort/2^28/sorted",
    "sort/2^28/few",
    "sort/2^28/bits",
    "matmul/4095",
    "matmul/4096/tn",
    "matmul/4096/nt",
    "matmul-exact/4096/integers",
    "matmul-exact/4096/ties",
    "matmul-exact/4096/sparse",
    "matmul-exact/4096/orthogonal",
    "matmul-exact/4096/cancelling",
    "matmul-f64/1024",
    "matmul-i8/4096/nn",
    "add-at1048576/2^26/hot",
    "add-at1048576/2^26/skewed",
    "add-at16777216/2^26",
    "segment-sum/2^23x8",
    "segment-sum/64x2^20",
    "segment-sum/2^22x64/mixed",
    "segment-sort/64x2^20",
    "segment-sort/2^22x64/mixed",
    "segment-cumsum/2^20x64",
    "median/16384x4096",
    "fft/2^22x16",
    "fft/16384x4096",
    "fft/65536x1000",
    "fft/65536x1020",
    "fft/65536x1009",
    "fft/1000003",
    "fft-axis0/1024x65536",
    "fft-f64/32768x1024",
    "rfft/65536x1024",
    "irfft/65536x1024",
    "log-softmax/65536x768",
    "logsumexp-axis1/65536x768",
    "rms-norm/65536x768",
    "sum-axes02/256x512x512",
    "add-assign/8192",
    "sincos/8192",
    "stencil/8192",
    "iterate100/2^24",
    "bincount1024/2^26",
    "ladder/2^24/interleaved",
    "ladder/2^24/atomic-all",
    "ladder/2^24/atomic-tree",
    "ladder/2^24/atomic-warp",
    "ladder/2^24/shared",
    "ladder/2^24/register",
    "sum-i32/2^24",
    "argmax-tree/2^24",
    "argmax/2^24",
    "sort-heap/2^24",
    "find-texture/2^30",
];

/// What one call must do at the least.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    /// Bytes read and written.
    Bytes(usize),
    /// Floating-point operations.
    Flops(usize),
}

/// A case whose data is on its device.
pub struct Prepared {
    /// What one call does.
    pub work: Work,
    device: Device,
    call: Box<dyn Fn() -> Result<()>>,
}

impl Prepared {
    /// Makes the data of the case called `name`.
    pub fn new(name: &str, device: &Device) -> Result<Self> {
        let mut parts = name.splitn(3, '/');
        let (family, size, variant) =
            (parts.next().unwrap_or_default(), parts.next(), parts.next());
        let size =
            size.map(|size| if family == "gram" { size.trim_end_matches("x64") } else { size });
        let sides = size.and_then(parse_sides).ok_or_else(|| unknown(name))?;
        let mut case = None;
        if let [size] = sides[..] {
            case = families::prepare(device, family, size, variant)?;
        }
        if case.is_none() && variant.is_none() {
            case = fusion::prepare(device, family, &sides)?;
        }
        if case.is_none() && variant.is_none() {
            case = shapes::prepare(device, family, &sides)?;
        }
        if case.is_none() && variant.is_none() {
            case = signal::prepare(device, family, &sides)?;
        }
        if case.is_none() {
            case = matrices::prepare(device, family, &sides, variant)?;
        }
        if case.is_none() {
            case = groups::prepare(device, family, &sides, variant)?;
        }
        case.ok_or_else(|| unknown(name))
    }

    /// The seconds that `calls` calls take, with the device idle at both ends.
    pub fn time(&self, calls: u64) -> Result<f64> {
        self.timed().batch(calls)
    }

    /// The seconds of one call: the median of 15 batches of 10, after a warm-up. A call of over
    /// 50 ms is timed three times, alone.
    pub fn measure(&self) -> Result<f64> {
        self.timed().thoroughly()
    }

    fn timed(&self) -> Timed<'_> {
        Timed { device: &self.device, call: &self.call }
    }
}

/// The sides of a size such as `2^19x128`. None is 0, and their product is at most 2^40.
fn parse_sides(size: &str) -> Option<Vec<usize>> {
    let parse = |side: &str| match side.strip_prefix("2^") {
        Some(power) => 2usize.checked_pow(power.parse().ok()?),
        None => side.parse().ok(),
    };
    let sides: Vec<usize> = size.split('x').map(parse).collect::<Option<_>>()?;
    (1..=1 << 40).contains(&data::len_of(&sides)).then_some(sides)
}

fn unknown(name: &str) -> Error {
    Error::InvalidArgument(format!(
        "unknown case {name:?}: use one of these, at any size: {}",
        STANDARD.join(" ")
    ))
}
