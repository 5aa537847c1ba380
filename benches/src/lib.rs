//! The benchmark cases of isobit, shared by `isobit bench` and the criterion benchmarks.
//!
//! A case is named `family/size`, or `family/size/variant`. A size is a number or `2^N`.

mod data;
mod families;

use std::time::Instant;

use isobit::{Device, Error, Result};

/// The cases that have a speed target, then their harder variants, then the classic algorithms.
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
        let size = size.and_then(|size| match size.strip_prefix("2^") {
            Some(power) => 2usize.checked_pow(power.parse().ok()?),
            None => size.parse().ok(),
        });
        let size = size.filter(|size| (1..=1 << 40).contains(size)).ok_or_else(|| unknown(name))?;
        families::prepare(device, family, size, variant)?.ok_or_else(|| unknown(name))
    }

    /// The seconds that `calls` calls take, with the device idle at both ends.
    pub fn time(&self, calls: u64) -> Result<f64> {
        self.device.synchronize()?;
        let start = Instant::now();
        (0..calls).try_for_each(|_| (self.call)())?;
        self.device.synchronize()?;
        Ok(start.elapsed().as_secs_f64())
    }

    /// The seconds of one call: the median of 15 batches of 10, after a warm-up. A call of over
    /// 50 ms is timed three times, alone.
    pub fn measure(&self) -> Result<f64> {
        self.time(1)?;
        let (batches, calls) = if self.time(1)? > 0.05 { (3, 1) } else { (15, 10) };
        self.time(calls)?;
        let mut times = (0..batches).map(|_| self.time(calls)).collect::<Result<Vec<f64>>>()?;
        times.sort_by(f64::total_cmp);
        Ok(times[batches / 2] / calls as f64)
    }
}

fn unknown(name: &str) -> Error {
    Error::InvalidArgument(format!(
        "unknown case {name:?}: use one of these, at any size: {}",
        STANDARD.join(" ")
    ))
}
