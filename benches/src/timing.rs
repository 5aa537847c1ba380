//! How a call is timed.

use std::time::{Duration, Instant};

use isobit::{Device, DeviceKind, Result};

/// How long a standard case runs before it is timed, and how long a case of the sweep does.
const WARM_UP: Duration = Duration::from_millis(100);
const BRIEF_WARM_UP: Duration = Duration::from_millis(20);
/// The same for a GPU under wgpu. While a shader is compiled, Vulkan's driver may let an idle H100 fall from
/// 1980 to 375 MHz, and it takes up to 300 ms of work to rise again.
const WGPU_WARM_UP: Duration = Duration::from_millis(500);

/// The most batches that are timed, the fewest, and the most calls in one.
const BATCHES: usize = 15;
const FEWEST_BATCHES: usize = 3;
const CALLS: u64 = 10;

/// A call, and the device that it works on.
pub struct Timed<'a> {
    pub device: &'a Device,
    pub call: &'a dyn Fn() -> Result<()>,
}

impl Timed<'_> {
    /// The seconds that `calls` calls take, with the device idle at both ends.
    pub fn batch(&self, calls: u64) -> Result<f64> {
        self.device.synchronize()?;
        let start = Instant::now();
        (0..calls).try_for_each(|_| (self.call)())?;
        self.device.synchronize()?;
        Ok(start.elapsed().as_secs_f64())
    }

    /// The seconds of one call: the median of 15 batches of 10, or of three calls if one takes over 50 ms.
    pub fn thoroughly(&self) -> Result<f64> {
        self.batch(1)?;
        let is_slow = self.batch(1)? > 0.05;
        let (batches, calls) = if is_slow { (FEWEST_BATCHES, 1) } else { (BATCHES, CALLS) };
        self.warm_up(WARM_UP, calls)?;
        self.median(batches, calls)
    }

    /// As `thoroughly`, with only the calls that fit 5 ms in a batch, and the batches that fit 0.1 s.
    pub fn briefly(&self) -> Result<f64> {
        self.batch(1)?;
        let once = self.warm_up(BRIEF_WARM_UP, 1)?;
        let calls = ((0.005 / once) as u64).clamp(1, CALLS);
        let batches = ((0.1 / once) as usize).clamp(FEWEST_BATCHES, BATCHES);
        self.median(batches, calls)
    }

    /// Runs batches for the `usual` time, and gives the seconds of the last.
    fn warm_up(&self, usual: Duration, calls: u64) -> Result<f64> {
        let info = self.device.info();
        let is_wgpu = info.kind == DeviceKind::Gpu && info.id.starts_with("wgpu");
        let end = Instant::now() + if is_wgpu { WGPU_WARM_UP } else { usual };
        loop {
            let seconds = self.batch(calls)?;
            if Instant::now() >= end {
                return Ok(seconds);
            }
        }
    }

    fn median(&self, batches: usize, calls: u64) -> Result<f64> {
        let mut times = (0..batches).map(|_| self.batch(calls)).collect::<Result<Vec<f64>>>()?;
        times.sort_by(f64::total_cmp);
        Ok(times[batches / 2] / calls as f64)
    }
}
