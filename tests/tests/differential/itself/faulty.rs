//! A backend that forwards only the released methods to the CPU, and may have a planted fault.

use isobit::backend::job::{
    Factor, Find, Matmul, Positions, Reduce, Scan, Scatter, Sort, Sorted, Substitute,
};
use isobit::backend::{Backend, Buffer, Checked, Source, Width};
use isobit::{Device, DeviceInfo, DeviceKind, Result};

/// The CPU backend, but that `spoil` sees the bytes of each matrix product.
struct Faulty {
    info: DeviceInfo,
    cpu: Device,
    spoil: fn(&mut [u8]) -> Result<()>,
}

pub fn faulty(spoil: fn(&mut [u8]) -> Result<()>) -> Device {
    let info = DeviceInfo::new("faulty", "a CPU with a planted fault", DeviceKind::Cpu);
    Device::from_backend(Faulty { info, cpu: Device::cpu(), spoil })
}

/// A device with no fault. It composes what the CPU does in one kernel or in place.
pub fn right() -> Device {
    faulty(|_| Ok(()))
}

macro_rules! as_on_the_cpu {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> Result<$result> {
            self.cpu.backend().$name($($argument),*)
        }
    )*};
}

impl Backend for Faulty {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn matmul(&self, job: &Checked<Matmul<'_>>) -> Result<Buffer> {
        let product = self.cpu.backend().matmul(job)?;
        let mut bytes = vec![0; product.bytes()];
        self.download(&product, 0, &mut bytes)?;
        (self.spoil)(&mut bytes)?;
        self.upload(&bytes)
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
        factor(job: &Checked<Factor>, matrix: &mut Buffer) -> Buffer;
        substitute(job: &Checked<Substitute<'_>>, sides: &mut Buffer) -> ();
    }
}
