//! How many kernels a call launches, and how often it waits.

use isobit::{Csr, Device, Error, OutOfRange, Result, fuse, map, map_many};

/// The launches and the waits of `job`.
fn counts<T>(device: &Device, job: impl FnOnce() -> Result<T>) -> Result<[u64; 2]> {
    let before = device.usage();
    job()?;
    let after = device.usage();
    Ok([after.launches - before.launches, after.waits - before.waits])
}

pub fn one_launch(device: &Device) -> Result<()> {
    let a = device.arange::<f32>(5 * 768)?.reshape([5, 768])?;
    assert_eq!(counts(device, || a.softmax())?, [1, 0]);
    assert_eq!(counts(device, || a.layer_norm(2.0, 1.0, 1e-5))?, [1, 0]);
    assert_eq!(
        counts(device, || map_many(&a, |a| (a + 1.0, a.greater(7.0), a.cast::<i64>())))?,
        [1, 0]
    );
    let doubled = fuse(&a, |a| a * 2.0)?;
    assert_eq!(counts(device, || doubled.softmax())?, [1, 0]);
    assert_eq!(counts(device, || map((&doubled.t(), &a.t()), |d, a| d - a))?, [1, 0]);
    assert_eq!(counts(device, || a.to_vec())?, [0, 1]);
    Ok(())
}

pub fn no_waits(device: &Device) -> Result<()> {
    let (mut a, at) = (device.arange::<i32>(100)?, device.array(&[3, 99, 3])?);
    assert_eq!(counts(device, || a.take_with(&at, OutOfRange::Fill(1)))?[1], 0);
    // The checks that `Defer` leaves are read at the next wait, which is after all of these.
    let takes = [OutOfRange::Clip, OutOfRange::Wrap, OutOfRange::Skip, OutOfRange::Defer];
    let puts = [OutOfRange::Clip, OutOfRange::Wrap, OutOfRange::Skip, OutOfRange::Defer];
    for (take, put) in takes.into_iter().zip(puts) {
        let [_, waits] = counts(device, || {
            a.take_with(&at, take)?;
            a.take_axis_with(&at, 0, take)?;
            a.take_along_axis_with(&at, 0, take)?;
            a.put_with(&at, 7, put)?;
            a.put_axis_with(&at, 8, 0, put)?;
            a.add_at_with(&at, 9, put)?;
            a.max_at_axis_with(&at, 9, 0, put)?;
            at.bincount_weighted_with(&at.cast::<f32>()?, 100_000, put)?;
            at.bincount_with(100, put)
        })?;
        assert_eq!(waits, 0, "{take:?}");
    }
    assert!(counts(device, || a.take(&at))?[1] > 0);
    let (matrix, groups) = (Csr::from_triplets([100; 2], &at, &at, &at)?, at.group_by()?.1);
    assert_eq!(counts(device, || matrix.matmul(&a)?.median().and(at.group_max(&groups)))?[1], 0);
    let signal = device.ones::<f32>([2, 257 * 6])?;
    assert_eq!(counts(device, || signal.rfft()?.irfft())?[1], 0);
    Ok(())
}

/// Only `synchronize` reports the error of another thread, even one that has ended.
pub fn deferred_elsewhere(device: &Device) -> Result<()> {
    let (a, at) = (device.array(&[5, 6, 7])?, device.array(&[1, 3])?);
    let taken =
        std::thread::scope(|scope| scope.spawn(|| a.take_with(&at, OutOfRange::Defer)).join());
    assert_eq!(taken.expect("the thread does not panic")?.to_vec()?, [6, 0]);
    assert_eq!(device.synchronize(), Err(Error::IndexOutOfRange { index: 3, len: 3 }));
    device.synchronize()
}
