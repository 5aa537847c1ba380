//! Opening devices, what they say of themselves, and errors.

use std::error::Error as StdError;
use std::io::ErrorKind;

use isobit::{Array, Device, DeviceInfo, DeviceKind, Error, Fallbacks, Result, Usage, npy};
use isobit::{ExactSum, Fused, Lu};

use crate::{check, frozen_device, matrix, path};

#[test]
fn opening() -> Result<()> {
    let cpu = Device::cpu();
    assert_eq!(Device::open("cpu")?, cpu);
    assert_eq!(Device::open_with("cpu", Fallbacks::default())?, cpu.clone());
    assert_eq!(cpu.to_string(), "cpu");
    assert!(matches!(Device::open("no such device"), Err(Error::InvalidArgument(_))));
    assert!(matches!(Device::open("cuda:999"), Err(Error::Unavailable { .. })));
    assert!(matches!(Device::open("wgpu:999"), Err(Error::Unavailable { .. })));

    let auto = Device::auto()?;
    assert_eq!(Device::auto()?, auto);
    check(auto.array(&[1e30f32, 1.0, -1e30])?.sum(), &[1.0]);
    let all: Vec<Result<Device>> = Device::all();
    assert_eq!(all.last(), Some(&Ok(cpu)));
    Ok(())
}

#[test]
fn description_and_usage() -> Result<()> {
    let cpu = Device::cpu();
    let DeviceInfo { id, name, kind, detail, max_array_bytes, .. } = cpu.info().clone();
    assert_eq!(id, "cpu");
    assert_eq!(kind, DeviceKind::Cpu);
    assert_ne!(DeviceKind::Gpu, DeviceKind::Software);
    assert!(!name.is_empty() && !detail.is_empty());
    assert!(max_array_bytes >= 1u64 << 30);

    let _held = cpu.zeros::<u8>([4096])?;
    cpu.synchronize()?;
    assert!(cpu.usage().live_bytes >= 4096);

    // The frozen backend has the provided `usage` and `release_pool`.
    let frozen = frozen_device();
    frozen.release_pool()?;
    let Usage { live_bytes, pooled_bytes, peak_bytes, driver_allocations, kernels, .. } =
        frozen.usage();
    assert_eq!([live_bytes, pooled_bytes, peak_bytes, driver_allocations, kernels], [0u64; 5]);
    Ok(())
}

#[test]
fn fallbacks() -> Result<()> {
    let mut all = Fallbacks::default();
    assert_eq!("".parse(), Ok(all));
    all.integer = true;
    all.no_f64 = true;
    all.baseline = true;
    all.no_pool = true;
    assert_eq!("integer, no-f64,baseline,no-pool".parse::<Fallbacks>()?, all);
    assert!(matches!("no such path".parse::<Fallbacks>(), Err(Error::InvalidArgument(_))));
    Ok(())
}

#[test]
fn each_fault_has_its_error() -> Result<()> {
    let cpu = Device::cpu();
    let two = cpu.zeros::<f32>([2])?;
    let three = cpu.zeros::<f32>([3])?;
    let Err(Error::ShapeMismatch { op: _, left, right }) = &two + &three else { panic!() };
    assert_eq!([left, right], [[2], [3]]);

    let elsewhere = two.to_device(&frozen_device())?;
    let Err(Error::DeviceMismatch { left, right }) = &two + &elsewhere else { panic!() };
    assert_eq!([left, right], ["cpu", "interpreter"]);

    assert_eq!(two.sum_axis(1).unwrap_err(), Error::AxisOutOfRange { axis: 1, rank: 1 });
    let past_the_end = two.take(&cpu.array(&[2i32])?);
    assert_eq!(past_the_end.unwrap_err(), Error::IndexOutOfRange { index: 2i128, len: 2 });
    assert!(matches!(cpu.zeros::<f32>([0])?.max(), Err(Error::Empty { op: _ })));
    assert!(matches!(two.item(), Err(Error::InvalidArgument(_))));
    assert!(matches!(
        cpu.zeros::<u8>([1; 9]),
        Err(Error::TooLarge { what: _, size: 9u64, limit: 8u64, remedy: _ })
    ));
    assert!(matches!(
        npy::read::<f32>(&cpu, path("stored/absent.npy")),
        Err(Error::Io { kind: ErrorKind::NotFound, message: _ })
    ));

    let ones = matrix(&cpu, 2, &[1.0f32; 4])?;
    assert_eq!(ones.inv().unwrap_err(), Error::Singular { pivot: 1 });
    assert_eq!(ones.cholesky().unwrap_err(), Error::NotPositiveDefinite { pivot: 1 });
    Ok(())
}

#[test]
fn a_backend_can_make_its_errors() {
    let errors = [
        Error::OutOfMemory { device: "mine".into(), bytes: 1u64 },
        Error::Unavailable { device: "mine".into(), reason: "unplugged".into() },
        Error::DeviceFailed { device: "mine".into(), reason: "unplugged".into() },
        Error::Unsupported { device: "mine".into(), op: "sort" },
    ];
    for error in errors {
        let boxed: Box<dyn StdError + Send + Sync> = error.into();
        assert!(boxed.to_string().contains("mine"));
    }
}

#[test]
fn values_cross_threads() -> Result<()> {
    fn cross<T: Clone + Send + Sync + 'static>(value: T) -> T {
        std::thread::spawn(move || value.clone()).join().unwrap()
    }
    let device: Device = cross(Device::cpu());
    let a: Array<f32> = cross(device.eye(2)?);
    let fused: Fused<f32> = cross(isobit::fuse(&a, |a| a + 1.0)?);
    let lu: Lu = cross(a.lu()?);
    let sum: ExactSum = cross(a.exact_sum()?);
    check(fused.sum(), &[6.0]);
    check(lu.u(), &[1.0, 0.0, 0.0, 1.0]);
    assert_eq!(sum.to_f32(), 2.0);
    Ok(())
}
