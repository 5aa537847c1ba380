//! What a GPU allocates and compiles, and how it fails. Each test opens a device of its own.

mod activity;
mod callers;
mod growth;

use isobit::{
    Device, DeviceInfo, DeviceKind, Error, Fallbacks, FindAlgorithm, Result, fuse, map, s,
};
use isobit_cpu::CpuBackend;
use libtest_mimic::Trial;

type Test = fn(&Device) -> Result<()>;

pub fn trials(info: &DeviceInfo) -> Vec<Trial> {
    let real = info.kind == DeviceKind::Gpu;
    let gpu = info.kind != DeviceKind::Cpu;
    let (cuda, wgpu) = (info.id.starts_with("cuda"), info.id.starts_with("wgpu"));
    // The name, the test, whether it applies to this device, and whether it is heavy.
    let tests: [(&str, Test, bool, bool); _] = [
        ("resources/steady_loop", steady_loop, gpu, false),
        ("resources/shrinking_arrays", shrinking_arrays, gpu, false),
        ("resources/scratch_memory", scratch_memory, gpu, false),
        ("resources/tree_levels", tree_levels, gpu, false),
        ("resources/lost_device", lost_device, wgpu, false),
        ("resources/rows_of_one_buffer", rows_of_one_buffer, gpu, false),
        ("resources/foreign_memory", foreign_memory, cuda, false),
        ("resources/foreign_table", foreign_table, true, false),
        ("resources/shared_operand", growth::shared_operand, gpu, false),
        ("resources/exact_product", growth::exact_product, real, false),
        ("resources/mean_of_wide_integers", growth::mean_of_wide_integers, gpu, false),
        ("resources/kernels_by_size", growth::kernels_by_size, gpu, false),
        ("resources/kernels_by_length", growth::kernels_by_length, gpu, false),
        ("resources/long_broadcast", growth::long_closure_of_a_broadcast, gpu && !real, false),
        ("resources/eviction", growth::eviction, gpu, false),
        ("resources/staging_memory", growth::staging_memory, gpu, false),
        ("resources/in_place", growth::in_place, true, false),
        ("resources/row_scratch", growth::row_scratch, true, false),
        ("resources/grouped_sums", growth::grouped_sums, true, false),
        ("resources/transforms", growth::transforms, true, false),
        ("resources/one_launch", activity::one_launch, true, false),
        ("resources/no_waits", activity::no_waits, true, false),
        ("resources/deferred_elsewhere", activity::deferred_elsewhere, true, false),
        ("resources/thread_exit", callers::thread_exit, true, false),
        ("resources/wgpu_callbacks", callers::wgpu_callbacks, wgpu, false),
        ("resources/callback_and_thread", callers::callback_and_thread, wgpu, false),
        ("alone/largest_array", largest_array, cuda, true),
        ("alone/out_of_memory", out_of_memory, real, true),
        ("alone/soak", soak, real, true),
    ];
    let trial = |(name, test, _, heavy): (&str, Test, bool, bool)| {
        let id = info.id.clone();
        Trial::test(format!("{id}::{name}"), move || Ok(test(&own_device(&id)?)?))
            .with_ignored_flag(heavy)
    };
    tests.into_iter().filter(|test| test.2).map(trial).collect()
}

/// Every opening of the CPU gives the one device that the cases use, so this makes another.
fn own_device(id: &str) -> Result<Device> {
    if id == "cpu" {
        return Ok(Device::from_backend(CpuBackend::default()));
    }
    Device::open_with(id, Fallbacks::default())
}

fn foreign_table(device: &Device) -> Result<()> {
    let table = Device::cpu().ones::<u8>([3])?;
    let refused = map(&device.indices::<u32>([3])?, |i| table.at(i));
    assert!(matches!(refused, Err(Error::DeviceMismatch { .. })), "{refused:?}");
    Ok(())
}

/// New scalars and sizes need no new kernel, and the same sizes no new memory.
fn steady_loop(device: &Device) -> Result<()> {
    let round = |len: usize, scale: f32| {
        map(&device.ones::<f32>([len])?, |x| x * scale + 1.0)?.sum()?.item()
    };
    assert_eq!(round(100_000, 1.0)?, 200_000.0);
    let before = device.usage();
    for scale in 2..50 {
        assert_eq!(round(100_000, scale as f32)?, 100_000.0 * (scale + 1) as f32);
    }
    assert_eq!(device.usage().driver_allocations, before.driver_allocations);
    assert_eq!(round(7, 3.0)?, 28.0);
    assert_eq!((device.usage().kernels, device.usage().live_bytes), (before.kernels, 0));
    device.release_pool()?;
    assert_eq!(device.usage().pooled_bytes, 0);
    Ok(())
}

/// Arrays that shrink step by step take the memory of those before them.
fn shrinking_arrays(device: &Device) -> Result<()> {
    drop(device.ones::<f32>([100_000])?);
    let before = device.usage().driver_allocations;
    for len in (60_000..100_000).rev().step_by(5000) {
        assert_eq!(device.ones::<f32>([len])?.to_vec()?, vec![1.0; len]);
    }
    assert_eq!(device.usage().driver_allocations, before);
    Ok(())
}

fn scratch_memory(device: &Device) -> Result<()> {
    let a = device.arange::<f32>(1 << 20)?;
    let size = 4.0 * a.len() as f64;
    let beyond = |outputs: f64, run: &dyn Fn() -> Result<()>| -> Result<f64> {
        device.release_pool()?;
        run()?;
        Ok(device.usage().peak_bytes as f64 / size - 1.0 - outputs)
    };
    assert_eq!(beyond(1.0, &|| map(&a, |a| a * a + a).map(drop))?, 0.0);
    assert!(beyond(0.0, &|| fuse(&a, |a| a * a)?.sum().map(drop))? < 0.01);
    assert!(beyond(1.0, &|| a.sort().map(drop))? < 1.2);
    assert!(beyond(1.0, &|| a.argsort().map(drop))? < 3.2);
    if device.info().id.starts_with("cuda") {
        assert!(beyond(1.0, &|| a.reshape([32, 1 << 15])?.sort().map(drop))? < 1.2);
        let pairs = a.cast::<i64>()?;
        assert!(beyond(4.0, &|| pairs.sort().map(drop))? < 2.0 * 1.2);
    }
    Ok(())
}

/// The classic tree allocates no more for three levels than for one.
fn tree_levels(device: &Device) -> Result<()> {
    let allocations = |len: usize| -> Result<u64> {
        let a = device.arange::<f32>(len)?;
        device.release_pool()?;
        let before = device.usage().driver_allocations;
        assert_eq!(a.argmax_with(isobit::ArgAlgorithm::Tree)?.item()?, len as u64 - 1);
        Ok(device.usage().driver_allocations - before)
    };
    assert_eq!(allocations(300_000)?, allocations(500)?);
    Ok(())
}

/// More inputs than there are bindings need no copy where they are views of one array.
fn rows_of_one_buffer(device: &Device) -> Result<()> {
    let a = device.arange::<u32>(40_000)?.reshape([40, 1000])?;
    let rows = (0..40u32).map(|row| a.slice(s![row])).collect::<Result<Vec<_>>>()?;
    let total = map(&rows, |x| x[1..].iter().fold(x[0], |sum, &x| sum + x))?;
    assert_eq!(total.to_vec()?, Vec::from_iter((0..1000).map(|col| 780_000 + 40 * col)));
    assert!(device.usage().peak_bytes < 2 * 160_000);
    Ok(())
}

/// A caller's slice need not be whole words, and a caller's stream must be one stream.
fn foreign_memory(device: &Device) -> Result<()> {
    let stream = device.cuda_stream()?;
    let text = device.wrap_cuda(stream.clone_htod(b"abcab").expect("an upload"))?;
    assert_eq!(text.find_with("ab", FindAlgorithm::Texture { run: 4 })?.to_vec()?, [0, 3]);
    let refused = Device::from_cuda(stream.context().per_thread_stream());
    assert!(matches!(refused, Err(Error::InvalidArgument(why)) if why.contains("per-thread")));
    Ok(())
}

/// Rounding up to the pool's size class must not refuse what fits.
fn largest_array(device: &Device) -> Result<()> {
    let len = device.info().max_array_bytes / 100 * 95;
    assert_eq!(device.ones::<u8>([len as usize])?.sum()?.item()?, len);
    Ok(())
}

fn lost_device(device: &Device) -> Result<()> {
    let a = device.ones::<f32>([1000])?;
    device.synchronize()?;
    device.wgpu_device()?.0.destroy();
    for result in [
        a.to_vec(),
        a.sum().and_then(|sum| sum.to_vec()),
        device.array(&[1.0]).and_then(|b| b.to_vec()),
    ] {
        assert!(
            matches!(&result, Err(error @ Error::DeviceFailed { .. }) if error.to_string().contains("open the device again")),
            "{result:?}"
        );
    }
    assert_eq!(Device::open(&device.info().id)?.ones::<f32>([5])?.sum()?.item()?, 5.0);
    Ok(())
}

fn out_of_memory(device: &Device) -> Result<()> {
    let mut held = Vec::new();
    let error = loop {
        match device.ones::<u8>([1 << 30]) {
            Ok(array) => held.push(array),
            Err(error) => break error,
        }
    };
    assert!(matches!(error, Error::OutOfMemory { bytes: 0x4000_0000.., .. }), "{error}");
    held.truncate(1);
    assert_eq!(
        (device.ones::<u8>([3 << 29])?.sum()?.item()?, held[0].sum()?.item()?),
        (3 << 29, 1 << 30)
    );
    Ok(())
}

/// The process's resident memory, in bytes.
fn resident() -> usize {
    let numbers = std::fs::read_to_string("/proc/self/statm").expect("this test needs Linux");
    4096 * numbers
        .split(' ')
        .nth(1)
        .and_then(|pages| pages.parse::<usize>().ok())
        .expect("a number of pages")
}

/// 16 threads run a million mixed operations, and memory stays where the first tenth left it.
fn soak(device: &Device) -> Result<()> {
    let work = |thread: usize, rounds: usize| -> Result<()> {
        let len = 1000 + 100 * thread;
        let mut a = device.arange::<i32>(len)?;
        for round in 1..=rounds {
            a = (-(-&a)?.sort()?)?;
            a.add_assign(1)?;
            let (total, last) = (a.sum()?, a.cumsum()?.max()?);
            let top = a.argmax()?;
            if round % 100 == 0 {
                let expected = len * (len - 1) / 2 + len * round;
                assert_eq!(
                    (total.item()?, last.item()?, top.item()?),
                    (expected as i64, expected as i32, 0)
                );
                a = device.array(&a.to_vec()?)?;
            }
        }
        Ok(())
    };
    let all = |rounds| {
        std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..16).map(|thread| scope.spawn(move || work(thread, rounds))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
        })
    };
    all(800)?;
    let (host, pooled) = (resident(), device.usage().pooled_bytes);
    all(7900)?;
    println!(
        "{device}: host {host} to {} bytes, pool {pooled} to {}",
        resident(),
        device.usage().pooled_bytes
    );
    assert!(resident() < host + (64 << 20) && device.usage().pooled_bytes < pooled + (1 << 20));
    assert_eq!(device.usage().live_bytes, 0);
    Ok(())
}
