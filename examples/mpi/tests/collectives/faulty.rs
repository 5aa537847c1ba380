//! A device that fails after a number of calls.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use isobit::backend::job::{
    Factor, Find, Matmul, Positions, Reduce, Scan, Scatter, Sort, Sorted, Substitute,
};
use isobit::backend::{Backend, Buffer, Checked, Source, Width};
use isobit::{Device, DeviceInfo, DeviceKind, Error, Result};

/// The calls that still work.
pub static CALLS_LEFT: AtomicUsize = AtomicUsize::new(usize::MAX);

struct Faulty(DeviceInfo, Device);

macro_rules! as_on_the_cpu {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> Result<$result> {
            let lost = |_| Error::DeviceFailed { device: "faulty".into(), reason: "it was lost".into() };
            CALLS_LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).map_err(lost)?;
            self.1.backend().$name($($argument),*)
        }
    )*};
}

impl Backend for Faulty {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    as_on_the_cpu! {
        alloc(bytes: usize) -> Buffer;
        upload(data: &[u8]) -> Buffer;
        download(buffer: &Buffer, offset: usize, out: &mut [u8]) -> ();
        synchronize() -> ();
        map(source: &Source<'_>, width: Width) -> Buffer;
        scatter(job: &Checked<Scatter<'_>>, target: &mut Buffer) -> ();
        reduce(job: &Checked<Reduce<'_>>) -> Buffer;
        scan(job: &Checked<Scan<'_>>) -> Buffer;
        sort(job: &Checked<Sort<'_>>) -> Sorted;
        mark(source: &Source<'_>) -> Buffer;
        find(job: &Checked<Find<'_>>) -> Buffer;
        positions(job: &Checked<Positions<'_>>) -> Buffer;
        matmul(job: &Checked<Matmul<'_>>) -> Buffer;
        factor(job: &Checked<Factor>, matrix: &mut Buffer) -> Buffer;
        substitute(job: &Checked<Substitute<'_>>, sides: &mut Buffer) -> ();
    }
}

pub fn device() -> Device {
    Device::from_backend(Faulty(
        DeviceInfo::new("faulty", "a test", DeviceKind::Cpu),
        Device::cpu(),
    ))
}
