//! Memory and kernels grow no faster than the job.

use isobit::{
    Array, Complex32, Device, DeviceKind, Expr, OutOfRange, Result, Segments, fuse, map, s,
};

/// The most memory that `job` holds beyond what is live before it.
fn peak_of<T>(device: &Device, job: impl FnOnce() -> Result<T>) -> Result<u64> {
    device.release_pool()?;
    let before = device.usage().live_bytes;
    job()?;
    Ok(device.usage().peak_bytes - before)
}

pub fn shared_operand(device: &Device) -> Result<()> {
    let rows = device.ones::<f32>([400, 1, 64])?;
    let matrix = device.ones::<f32>([64, 64])?;
    let bytes = 4 * (2 * rows.len() + matrix.len()) as u64;
    let reversed = matrix.slice(s![..;-1])?;
    for shared in [&reversed, &reversed.broadcast_to([400, 64, 64])?] {
        assert!(peak_of(device, || rows.matmul(shared))? < 2 * bytes);
    }
    let (rows, matrix) = (rows.cast::<Complex32>()?, matrix.cast::<Complex32>()?);
    assert!(peak_of(device, || rows.matmul(&matrix))? < 4 * bytes);

    // Each operand repeats along one batch axis. Copies for all batches would take 20 MB.
    let left = device.ones::<f32>([50, 1, 1, 1000])?;
    let right = device.ones::<f32>([50, 1000, 1])?;
    assert!(peak_of(device, || left.matmul(&right))? < 5 << 20);
    Ok(())
}

pub fn exact_product(device: &Device) -> Result<()> {
    let (n, result) = (3000, 4 * 3000 * 3000);
    for device in [device.clone(), Device::open_with(&device.info().id, "no-f64".parse()?)?] {
        let a = device.ones::<f32>([n, n])?;
        assert!(peak_of(&device, || a.t().matmul_exact(&a))? <= result + 2 * 3 * result);
        let (deep, operands) = (device.ones::<f32>([1 << 16, 200])?, 2 * 4 * (200 << 16));
        assert!(peak_of(&device, || deep.t().matmul_exact(&deep))? <= 2 * operands);
    }
    Ok(())
}

pub fn mean_of_wide_integers(device: &Device) -> Result<()> {
    let a = device.ones::<i64>([1000, 1000])?;
    assert!(peak_of(device, || a.mean())? < 1 << 20);
    assert!(peak_of(device, || a.t().mean_axis(1))? < 1 << 20);
    Ok(())
}

/// From short to long and back, `map` needs one kernel, and `sum` one more for long inputs.
pub fn kernels_by_size(device: &Device) -> Result<()> {
    let lengths = [2, 7, 100, 3000, 50_000, 1_000_000, 333, 5];
    let arrays = lengths.map(|len| device.array(&vec![1f32; len]));
    let arrays: Vec<Array<f32>> = arrays.into_iter().collect::<Result<_>>()?;
    arrays[0].slice(s![0])?.item()?;

    let before = device.usage().kernels;
    for a in &arrays {
        map(a, |a| a * 3.0)?;
    }
    assert_eq!(device.usage().kernels, before + 1);
    for a in &arrays {
        assert_eq!(fuse(a, |a| a * 3.0)?.sum()?.item()?, 3.0 * a.len() as f32);
    }
    assert!(device.usage().kernels <= before + 3);
    Ok(())
}

/// However long and varied closures are, they share a few kernels.
pub fn kernels_by_length(device: &Device) -> Result<()> {
    let a = device.array(&[0f32, 1.0])?;
    let add = |count: u32| map(&a, |a| (0..count).fold(a, |sum, _| sum + 1.0))?.to_vec();
    add(10_000)?;
    let before = device.usage().kernels;
    for count in [10_001, 30_000, 100_000] {
        assert_eq!(add(count)?, [count as f32, count as f32 + 1.0]);
    }
    assert_eq!(device.usage().kernels, before);
    Ok(())
}

/// The `baseline` fallback keeps 64 kernels. Evicted ones may still have work queued.
pub fn eviction(device: &Device) -> Result<()> {
    let device = Device::open_with(&device.info().id, "baseline".parse()?)?;
    let a = device.array(&[1u32])?;
    let add = |count: u32| map(&a, |a| (0..count).fold(a, |sum, _| sum + a));
    let builds = |count: u32| -> Result<u64> {
        let before = device.usage().kernels;
        add(count)?;
        Ok(device.usage().kernels - before)
    };
    let sums = (0..70).map(add).collect::<Result<Vec<_>>>()?;
    assert_eq!([builds(69)?, builds(30)?, builds(0)?], [0, 0, 1]);
    device.release_pool()?;
    assert_eq!([builds(69)?, builds(31)?], [0, 1]);
    for (count, sum) in (0..).zip(sums) {
        assert_eq!(sum.item()?, count + 1);
    }
    Ok(())
}

pub fn staging_memory(device: &Device) -> Result<()> {
    let values = vec![7u8; 3 << 20];
    assert_eq!(device.array(&values)?.to_vec()?, values);
    assert!(device.usage().staging_bytes >= 3 << 20);
    device.release_pool()?;
    assert_eq!(device.usage().staging_bytes, 0);
    Ok(())
}

/// A closure a little past the compiler's bound still needs no temporary for a huge broadcast.
/// The bound here is a software adapter's.
pub fn long_closure_of_a_broadcast(device: &Device) -> Result<()> {
    let len = (device.info().max_array_bytes / 15) as usize;
    let one = device.ones::<u32>([1])?.broadcast_to([len])?;
    // A scalar counts towards a closure's length even if it is unused, and then costs nothing.
    let fused = fuse(&one, |x| {
        for scalar in 0..4000u32 {
            let _ = Expr::from(scalar);
        }
        x
    })?;
    let sum = || fused.sum()?.item().map(|sum| assert_eq!(sum, len as u64));
    assert!(peak_of(device, sum)? < 4 << 20);
    Ok(())
}

pub fn in_place(device: &Device) -> Result<()> {
    let mut a = device.ones::<f32>([1024, 1024])?;
    let (at, row) = (device.array(&[5, 1000, 5])?, device.ones::<f32>([1024])?);
    let most = 4 * a.len() as u64 / 16;
    assert!(peak_of(device, || a.put_with(&at, 3.0, OutOfRange::Skip))? < most);
    assert!(peak_of(device, || a.put_axis_with(&at, 2.0, 0, OutOfRange::Defer))? < most);
    assert!(peak_of(device, || a.add_assign(&row))? < most);
    let mut transposed = a.t();
    drop(a);
    assert!(peak_of(device, || transposed.mul_assign(2.0))? < most);
    assert_eq!(transposed.slice(s![4..6, 0])?.to_vec()?, [4.0, 8.0]);
    Ok(())
}

/// Beyond its result, a row closure takes under 1% of its input or 4 MiB.
pub fn row_scratch(device: &Device) -> Result<()> {
    for len in [3, 768, 100_000] {
        let a = device.ones::<f32>([(4 << 20) / len, len])?;
        // The pool rounds sizes up, so the result is measured too.
        let result = peak_of(device, || a.copy())?;
        let most = result + (result / 100).max(4 << 20);
        assert!(peak_of(device, || a.softmax())? < most, "softmax of {len}");
        assert!(peak_of(device, || a.layer_norm(1.0, 0.0, 1e-5))? < most, "layer_norm of {len}");
        let columns = a.reshape([len, a.shape()[0]])?;
        assert!(peak_of(device, || columns.softmax_axis(0))? < most, "columns of {len}");
        let most = peak_of(device, || a.slice_axis(0, 1)?.copy())? + (result / 100).max(4 << 20);
        assert!(peak_of(device, || a.max_axis(1))? < most, "max of {len}");
        assert!(peak_of(device, || a.var_axis(isobit::Ddof(0), 1))? < most, "var of {len}");
    }
    Ok(())
}

/// A grouped sum takes at most four times its values and its target, and a few values take little of a large target.
pub fn grouped_sums(device: &Device) -> Result<()> {
    let len = 1 << 18;
    let values = device.ones::<f32>([len])?;
    for places in [10, len / 12, len / 5, len / 4, len, 4 * len] {
        let indices = map(&device.indices::<u32>([len])?, |i| i * 7 % places as u32)?;
        let mut target = device.zeros::<f32>([places])?;
        // The pool rounds each size up by as much as an eighth.
        let most = 4 * 4 * (len + places) as u64 * 9 / 8;
        assert!(peak_of(device, || target.add_at(&indices, &values))? <= most, "{places} places");
        assert!(peak_of(device, || target.max_at(&indices, &values))? <= most, "{places} places");
        let mut doubles = device.zeros::<f64>([places])?;
        assert!(peak_of(device, || doubles.add_at(&indices, 1.0))? <= 2 * most, "{places} f64s");
        if places > len {
            let few = indices.slice(s![..100])?;
            assert!(peak_of(device, || target.add_at(&few, 1.0))? < 1 << 16);
        }
    }
    let segments =
        Segments::new(&device.array(&Vec::from_iter((0..len as u32 / 8).chain([len as u32])))?)?;
    assert!(peak_of(device, || values.segment_sum(&segments))? <= 2 * 4 * len as u64);
    // A row that stands for every index is not written out for each.
    let mut cube = device.zeros::<i32>([4, 64, 64])?;
    let (indices, row) = (device.zeros::<u32>([1000])?, device.ones::<i32>([64])?);
    assert!(peak_of(device, || cube.add_at_axis(&indices, &row, 0))? < 1 << 20);
    Ok(())
}

/// A transform needs one more array at the most, and its tables stay until the pool is released.
pub fn transforms(device: &Device) -> Result<()> {
    let len = if device.info().kind == DeviceKind::Software { 1 << 12 } else { 1 << 22 };
    let signal = device.ones::<Complex32>([len])?;
    let size = 8 * len as u64;
    assert!(peak_of(device, || signal.fft())? <= 4 * size);
    let with_tables = device.usage().live_bytes;
    signal.ifft()?;
    assert_eq!(device.usage().live_bytes, with_tables);
    device.release_pool()?;
    assert!(device.usage().live_bytes < with_tables);
    Ok(())
}
