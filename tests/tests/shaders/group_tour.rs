//! Calls that reach every kernel that folds groups or selects, on a backend that runs nothing.

use isobit::backend::job::{Ending, GroupFold, ReduceSegments};
use isobit::backend::trace::{Wide, trace};
use isobit::backend::{Backend, Layout, Operand, Source, Width};
use isobit::{AnyArray, DType, Device, OutOfRange, Result, s};

pub fn groups(device: &Device) -> Result<()> {
    let indices = AnyArray::zeros(device, [600], DType::U32)?;
    for dtype in [DType::F32, DType::F64, DType::I64] {
        let values = AnyArray::zeros(device, [600], dtype)?;
        values.clone().add_at(&indices, &values, None, Some(OutOfRange::Skip))?;
        AnyArray::zeros(device, [20_000], dtype)?.add_at(
            &indices,
            &values,
            None,
            Some(OutOfRange::Skip),
        )?;
        values.median(..)?;
    }
    let many = device.zeros::<u32>([1 << 22])?;
    device.zeros::<f32>([5000])?.add_at_with(&many, 1.0, OutOfRange::Skip)?;
    for dtype in [DType::F32, DType::F64] {
        let (values, indices) =
            (AnyArray::zeros(device, [1 << 16], dtype)?, many.slice(s![..1 << 16])?);
        values.clone().add_at(indices.as_any(), &values, None, Some(OutOfRange::Skip))?;
    }
    // With every count read as zero, no offsets pass their check. So the other folds are asked for as jobs.
    let (backend, bytes): (&dyn Backend, _) = (device.backend(), 1 << 16);
    let (buffer, mut results) = (backend.alloc(bytes)?, backend.alloc(bytes)?);
    let jobs = [
        (GroupFold::Max, Ending::Total, 1, 0),
        (GroupFold::ArgMax, Ending::Total, 2, 0),
        (GroupFold::SumF32, Ending::Mean, 1, 40),
        (GroupFold::Dot, Ending::Total, 1, 0),
        (GroupFold::DotF64, Ending::Total, 1, 0),
    ];
    for (fold, ending, columns, steps) in jobs {
        let element =
            |x: &[Wide], _: &[_]| vec![(0..steps).fold(x[0].low, |word, _| word * word + 1); 4];
        let (program, _) = trace(vec![Some(Width::Word)], Vec::new(), element)?;
        let operand = Operand { buffer: Some(&buffer), layout: Layout::contiguous(&[4000])? };
        let source = Source::new(&program, &[], &[4000], vec![operand], Vec::new())?;
        backend.reduce_segments(
            &ReduceSegments::new(&source, &buffer, [2, columns], 2000, fold, ending)?,
            &mut results,
        )?;
    }
    Ok(())
}
