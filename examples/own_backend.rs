//! A backend of your own, under the parity suite. This one sorts and marks in its own way, and
//! leaves memory and the other primitives to the CPU backend.

use isobit::backend::job::{
    Factor, Find, Matmul, Payload, Positions, Reduce, Scan, Scatter, Sort, Sorted, Substitute,
};
use isobit::backend::{Backend, Buffer, Checked, Source, Width};
use isobit::{Device, DeviceInfo, DeviceKind, Result};
use isobit_parity::{Failure, Size, cases};

struct Mine {
    info: DeviceInfo,
    cpu: Device,
    /// A fault to plant: ties come out in reverse order.
    unstable: bool,
}

impl Mine {
    fn read(&self, buffer: &Buffer) -> Result<Vec<u32>> {
        let mut bytes = vec![0; buffer.bytes()];
        self.download(buffer, 0, &mut bytes)?;
        Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
    }

    fn write(&self, words: impl Iterator<Item = u32>) -> Result<Buffer> {
        self.upload(&words.flat_map(u32::to_le_bytes).collect::<Vec<u8>>())
    }
}

macro_rules! as_on_the_cpu {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> Result<$result> {
            self.cpu.backend().$name($($argument),*)
        }
    )*};
}

impl Backend for Mine {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn sort(&self, job: &Checked<Sort<'_>>) -> Result<Sorted> {
        let keys = self.read(job.keys)?;
        let mut order: Vec<usize> = (0..job.rows * job.len).collect();
        let flip = if job.descending { u32::MAX } else { 0 };
        order.sort_by_key(|&i| {
            (i / job.len, job.order.rank(keys[i]) ^ flip, if self.unstable { !i } else { i })
        });
        let arranged = |words: &[u32]| self.write(order.iter().map(|&i| words[i]));
        let payload = match job.payload {
            Payload::None => None,
            Payload::Index => Some(self.write(order.iter().map(|i| (i % job.len) as u32))?),
            Payload::Values(values) => Some(arranged(&self.read(values)?)?),
        };
        Ok(Sorted { keys: arranged(&keys)?, payload })
    }

    fn mark(&self, source: &Source<'_>) -> Result<Buffer> {
        let elements = self.read(&self.map(source, Width::Word)?)?;
        self.write(
            elements.chunks(32).map(|run| run.iter().rev().fold(0, |word, x| word << 1 | (x & 1))),
        )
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
        find(job: &Checked<Find<'_>>) -> Buffer;
        positions(job: &Checked<Positions<'_>>) -> Buffer;
        matmul(job: &Checked<Matmul<'_>>) -> Buffer;
        factor(job: &Checked<Factor>, matrix: &mut Buffer) -> Buffer;
        substitute(job: &Checked<Substitute<'_>>, sides: &mut Buffer) -> ();
    }
}

fn check(unstable: bool) -> Result<(), Failure> {
    let info = DeviceInfo::new("mine", "an example", DeviceKind::Cpu);
    let device = Device::from_backend(Mine { info, cpu: Device::cpu(), unstable });
    cases().filter(|case| case.size() == Size::Quick).try_for_each(|case| case.run(&device))
}

fn main() -> Result<(), Failure> {
    check(false)?;
    println!("It passes. With an unstable sort: {:?}", check(true));
    Ok(())
}

#[test]
fn the_suite_passes_a_right_backend_and_fails_a_wrong_one() {
    assert_eq!(check(false), Ok(()));
    assert!(check(true).unwrap_err().to_string().starts_with("sort:"));
}
