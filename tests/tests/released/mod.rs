//! The suite on a backend that offers only the methods of version 0.1.0. It is the CPU's, except that
//! small maps run the program's lowering to words.

use std::sync::atomic::{AtomicUsize, Ordering};

use isobit::backend::job::{
    Factor, Find, Matmul, Positions, Reduce, Scan, Scatter, Sort, Sorted, Substitute,
};
use isobit::backend::{Backend, Buffer, Checked, Program, Source, Width};
use isobit::{Device, DeviceInfo, Result, Usage};
use isobit_parity::{Case, Size, cases};
use libtest_mimic::Trial;

/// The most nodes that a map evaluates one at a time, over all of its elements.
const MOST_NODES: usize = 1 << 20;
/// The most maps of one case that do so. A case of a long queue has very many.
const MOST_MAPS: usize = 2000;
/// The most bytes in a buffer that such a map reads.
const MOST_BYTES: usize = 1 << 20;

pub fn trials() -> Vec<Trial> {
    let trial = |case: Case| {
        Trial::test(format!("released::{}", case.name()), move || {
            Ok(case.run(&Device::from_backend(Released(Device::cpu(), AtomicUsize::new(0))))?)
        })
    };
    cases().filter(|case| case.size() != Size::Heavy).map(trial).collect()
}

/// The CPU, and a count of the maps that it has run.
struct Released(Device, AtomicUsize);

/// Fails unless the program has a lowering of the released form.
fn must_be_released(program: &Program) {
    let results = program.results().len();
    assert!((1..=4).contains(&results), "a program has {results} results");
}

/// The element at `position`, or 0 past the end.
fn load(bytes: &[u8], position: u64, width: Width) -> u64 {
    let element = bytes.chunks_exact(width.bytes()).nth(position as usize).unwrap_or_default();
    element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Released {
    fn contents(&self, buffer: &Buffer) -> Result<Vec<u8>> {
        let mut bytes = vec![0; buffer.bytes()];
        self.download(buffer, 0, &mut bytes).map(|()| bytes)
    }

    fn evaluate(&self, source: &Source<'_>, width: Width) -> Result<Buffer> {
        let (program, operands) = (source.program(), source.operands());
        let inputs = operands
            .iter()
            .map(|operand| operand.buffer.map_or(Ok(Vec::new()), |buffer| self.contents(buffer)));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let tables =
            source.tables().iter().map(|table| self.contents(table)).collect::<Result<Vec<_>>>()?;
        let mut out = Vec::new();
        for index in 0..source.len() {
            let input = |number: usize| {
                let position = operands[number].layout.position(index) as u64;
                program.inputs()[number]
                    .map_or(position, |width| load(&inputs[number], position, width))
            };
            let gather =
                |number: usize, position| load(&tables[number], position, program.tables()[number]);
            out.extend(
                &program.evaluate(source.params(), input, gather).to_le_bytes()[..width.bytes()],
            );
        }
        self.upload(&out)
    }
}

/// Passes methods on to the CPU. The block names the programs among their arguments.
macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) -> $out:ty { $($program:expr),* })*) => {$(
        fn $name(&self, $($argument: $type),*) -> $out {
            $(must_be_released($program);)*
            self.0.backend().$name($($argument),*)
        }
    )*};
}

impl Backend for Released {
    fn map(&self, source: &Source<'_>, width: Width) -> Result<Buffer> {
        must_be_released(source.program());
        let inputs = source.operands().iter().filter_map(|operand| operand.buffer);
        let is_small = source.len().saturating_mul(source.program().nodes().len()) <= MOST_NODES
            && inputs
                .chain(source.tables().iter().copied())
                .all(|buffer| buffer.bytes() <= MOST_BYTES);
        let is_early = is_small && self.1.fetch_add(1, Ordering::Relaxed) < MOST_MAPS;
        if is_early { self.evaluate(source, width) } else { self.0.backend().map(source, width) }
    }

    forward! {
        info() -> &DeviceInfo {}
        alloc(bytes: usize) -> Result<Buffer> {}
        upload(data: &[u8]) -> Result<Buffer> {}
        download(buffer: &Buffer, offset: usize, out: &mut [u8]) -> Result<()> {}
        synchronize() -> Result<()> {}
        scatter(job: &Checked<Scatter<'_>>, target: &mut Buffer) -> Result<()> { job.source.program() }
        reduce(job: &Checked<Reduce<'_>>) -> Result<Buffer> { job.source.program(), job.finish }
        scan(job: &Checked<Scan<'_>>) -> Result<Buffer> { job.source.program(), job.finish }
        sort(job: &Checked<Sort<'_>>) -> Result<Sorted> {}
        mark(source: &Source<'_>) -> Result<Buffer> { source.program() }
        find(job: &Checked<Find<'_>>) -> Result<Buffer> {}
        positions(job: &Checked<Positions<'_>>) -> Result<Buffer> {}
        matmul(job: &Checked<Matmul<'_>>) -> Result<Buffer> {}
        factor(job: &Checked<Factor>, matrix: &mut Buffer) -> Result<Buffer> {}
        substitute(job: &Checked<Substitute<'_>>, sides: &mut Buffer) -> Result<()> {}
        usage() -> Usage {}
        release_pool() -> Result<()> {}
    }
}
