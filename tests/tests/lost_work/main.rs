//! A wgpu device that drops work or is reset gives `DeviceFailed`.

mod driver;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use driver::{FAULT, Fault};
use isobit::{Array, Device, Error, Result};
use libtest_mimic::{Arguments, Completion, Trial};

static PANICS: AtomicUsize = AtomicUsize::new(0);

/// An array that has been read once, so that the staging buffer holds its bytes.
fn read_once(device: &Device) -> Result<Array<u32>> {
    let a = device.array(&[1, 2, 3])?;
    assert_eq!(a.to_vec()?, [1, 2, 3]);
    Ok(a)
}

fn inject(fault: Fault) {
    *FAULT.lock().unwrap() = fault;
}

fn assert_failed<T: std::fmt::Debug>(device: &Device, result: Result<T>) {
    assert!(matches!(result, Err(Error::DeviceFailed { .. })), "{result:?}");
    assert!(matches!(device.ones::<u8>([1]), Err(Error::DeviceFailed { .. })));
}

fn killed_download(device: &Device) -> Result<()> {
    let doubled = (read_once(device)? * 2)?;
    inject(Fault::Kill);
    assert_failed(device, doubled.to_vec());
    Ok(())
}

fn killed_earlier(device: &Device) -> Result<()> {
    let doubled = (read_once(device)? * 2)?;
    inject(Fault::Kill);
    // Lending a buffer submits what is queued.
    doubled.with_wgpu(|_| ())?;
    assert_failed(device, (doubled + 1)?.to_vec());
    Ok(())
}

fn killed_before_synchronize(device: &Device) -> Result<()> {
    (read_once(device)? * 2)?;
    inject(Fault::Kill);
    assert_failed(device, device.synchronize());
    Ok(())
}

fn reset_after_a_hang(device: &Device) -> Result<()> {
    let doubled = (read_once(device)? * 2)?;
    let before = PANICS.load(SeqCst);
    inject(Fault::Hang(Instant::now() + Duration::from_millis(500)));
    assert_failed(device, doubled.to_vec());
    assert_eq!(PANICS.load(SeqCst), before);
    Ok(())
}

fn reset_in_a_wait(device: &Device) -> Result<()> {
    let doubled = (read_once(device)? * 2)?;
    // wgpu asks the driver only about work that is still running.
    device.ones::<f32>([1 << 22])?.sin()?;
    inject(Fault::ResetInWait);
    assert_failed(device, doubled.to_vec());
    Ok(())
}

fn main() {
    let usual_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        PANICS.fetch_add(1, SeqCst);
        usual_hook(info);
    }));
    type Test = fn(&Device) -> Result<()>;
    let tests: [(&str, Test); 5] = [
        ("killed_download", killed_download),
        ("killed_earlier", killed_earlier),
        ("killed_before_synchronize", killed_before_synchronize),
        ("reset_after_a_hang", reset_after_a_hang),
        ("reset_in_a_wait", reset_in_a_wait),
    ];
    let adapter = driver::adapter();
    let trials = tests.map(|(name, test)| {
        let adapter = adapter.clone();
        Trial::ignorable_test(name, move || match adapter {
            Some(adapter) => Ok(test(&driver::open(&adapter)).map(|()| Completion::Completed)?),
            None if std::env::var_os("CI").is_some() => Err("CI needs lavapipe".into()),
            None => Ok(Completion::ignored_with("it needs lavapipe")),
        })
    });
    // The tests share one driver.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials.into()).exit()
}
