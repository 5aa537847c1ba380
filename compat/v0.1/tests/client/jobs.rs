//! Building each job by hand and giving it to a backend, as one that wraps another does.

use std::any::Any;
use std::collections::HashSet;
use std::sync::Arc;

use frozen_backend::Interpreter;
use isobit::backend::job::{Axis, Combine, Factor, Find, Fold, KeyOrder, Ladder, LadderKernel};
use isobit::backend::job::{Matmul, Matrix, Payload, Positions, Reduce, Scan, Scatter};
use isobit::backend::job::{Sort, Sorted, Substitute};
use isobit::backend::{Backend, Buffer, Checked, Layout, Operand, Program, Source, Width};
use isobit::{Device, Result, map};

use crate::frozen_device;

on_both_backends!(memory, sources, sorting, searching, linear);

/// The program of `x + x` for `u64`, as a backend receives it.
fn doubling() -> Result<Arc<Program>> {
    let device = frozen_device();
    map(&device.array(&[1u64, 2])?, |x| x + x)?.to_vec()?;
    let backend: &dyn Any = device.backend();
    Ok(backend.downcast_ref::<Interpreter>().unwrap().last_mapped().unwrap())
}

fn upload(backend: &dyn Backend, words: &[u32]) -> Result<Buffer> {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    backend.upload(&bytes)
}

#[track_caller]
fn holds(backend: &dyn Backend, buffer: &Buffer, expected: &[u32]) {
    let mut words = vec![[0; 4]; expected.len()];
    backend.download(buffer, 0, words.as_flattened_mut()).unwrap();
    let words: Vec<u32> = words.into_iter().map(u32::from_le_bytes).collect();
    assert_eq!(words, expected);
}

#[test]
fn programs() -> Result<()> {
    let program = doubling()?;
    assert_eq!(program.inputs(), [Some(Width::Pair)]);
    assert_eq!(program.tables(), []);
    assert_eq!(program.params(), 0);
    assert_eq!(program.results().len(), 2);
    assert!(program.results().iter().all(|&node| (node as usize) < program.nodes().len()));
    assert!(program.is_function() && !program.is_copy());
    assert_eq!(program.apply(3 << 31), 3u64 << 32);
    assert_eq!(program.evaluate(&[], |_input: usize| 21u64, |_table: usize, _: u64| 0u64), 42u128);
    // A backend caches its kernels under their programs.
    assert_eq!(HashSet::from([Program::clone(&program), Program::clone(&*doubling()?)]).len(), 1);
    Ok(())
}

fn memory(device: &Device) -> Result<()> {
    let backend = device.backend();
    assert_eq!(backend.info(), device.info());
    let buffer = backend.alloc(12)?;
    assert!(buffer.bytes() >= 12);
    let mut tail = [0; 2];
    backend.download(&backend.upload(b"abc")?, 1, &mut tail)?;
    assert_eq!(&tail, b"bc");
    backend.synchronize()?;
    backend.release_pool()?;
    let _: isobit::Usage = backend.usage();

    let words = &upload(backend, &[1, 2, 3])?;
    let ladder = Ladder { words, len: 3, kernel: LadderKernel::Register, threads: 2, blocks: 1 };
    // A backend may decline this job.
    if let Some(totals) = backend.ladder(&ladder.check()?)? {
        holds(backend, &totals, &[6]);
    }
    Ok(())
}

fn sources(device: &Device) -> Result<()> {
    let backend = device.backend();
    let program = &doubling()?;
    let pairs = upload(backend, &[1, 0, 3, 0, 2, 0])?;
    let operand = Operand { buffer: Some(&pairs), layout: Layout::contiguous(&[3])? };
    let source = &Source::new(program, &[], &[3], vec![operand], Vec::new())?;
    assert_eq!(source.program(), program);
    assert_eq!(source.shape(), [3]);
    assert_eq!(source.len(), 3);
    assert_eq!(source.operands().len(), 1);
    assert!(source.params().is_empty() && source.tables().is_empty() && !source.is_empty());
    assert!(source.as_copy(Width::Pair).is_none());
    holds(backend, &backend.map(source, Width::Word)?, &[2, 6, 4]);
    holds(backend, &backend.mark(source)?, &[0]);

    // The elements are doubled on the way in, and the results on the way out.
    let axis = Axis { outer: 1, len: 3, inner: 1 };
    let finish = program;
    let width = Width::Word;
    let reduce = Reduce { source, axis, fold: Fold::Add, divisor: 1, finish, width, tree: false };
    let reduce: Checked<Reduce<'_>> = reduce.check()?;
    assert_eq!(reduce.axis.lines(), 1);
    holds(backend, &backend.reduce(&reduce)?, &[24]);
    let scan = Scan { source, axis, fold: Fold::Max, finish, width };
    holds(backend, &backend.scan(&scan.check()?)?, &[4, 12, 12]);

    // These elements are positions with no values, so the job is refused.
    let mut target = backend.alloc(32)?;
    let scatter = Scatter { source, combine: Combine::Write, width }.check();
    assert!(scatter.and_then(|job| backend.scatter(&job, &mut target)).is_err());
    Ok(())
}

fn sorting(device: &Device) -> Result<()> {
    let backend = device.backend();
    let job = Sort {
        keys: &upload(backend, &[5, 9, 7])?,
        payload: Payload::Index,
        rows: 1,
        len: 3,
        order: KeyOrder::Unsigned,
        descending: true,
        key_bytes: 4,
        heap: false,
    };
    let Sorted { keys, payload } = backend.sort(&job.check()?)?;
    holds(backend, &keys, &[9, 7, 5]);
    holds(backend, &payload.unwrap(), &[1, 2, 0]);
    Ok(())
}

fn searching(device: &Device) -> Result<()> {
    let backend = device.backend();
    let text = &backend.upload(b"banana")?;
    let find = Find { text, len: 6, pattern: b"ana", texture_run: None };
    let bits = &backend.find(&find.check()?)?;
    holds(backend, bits, &[0b1010]);
    let ends = &upload(backend, &[2, 0])?;
    let positions = Positions { bits, words: 1, ends, count: 2, width: Width::Word };
    holds(backend, &backend.positions(&positions.check()?)?, &[1, 3]);
    Ok(())
}

fn linear(device: &Device) -> Result<()> {
    let backend = device.backend();
    let mut values = upload(backend, &[1.0, 3.0, 2.0, 2.0].map(f32::to_bits))?;
    let a = Matrix { buffer: &values, offset: 0, batch_stride: 0, row_stride: 2, col_stride: 1 };
    let product = Matmul { a, b: a.transposed(), batch: 1, m: 2, n: 2, k: 2 };
    holds(backend, &backend.matmul(&product.check()?)?, &[10.0, 8.0, 8.0, 8.0].map(f32::to_bits));

    let mut sides = upload(backend, &[7.0, 4.0].map(f32::to_bits))?;
    let substitute = Substitute { triangle: a, n: 2, cols: 1, upper: true, unit: false };
    backend.substitute(&substitute.check()?, &mut sides)?;
    holds(backend, &sides, &[1.0, 2.0].map(f32::to_bits));

    let rows = backend.factor(&Factor { n: 2, cholesky: false }.check()?, &mut values)?;
    holds(backend, &rows, &[1, 0]);
    holds(backend, &values, &[2.0, 2.0, 0.5, 2.0].map(f32::to_bits));
    Ok(())
}
