//! Calls from awkward places.

use std::cell::RefCell;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use isobit::{Device, Result, map};

/// A little of everything that keeps state for a thread. It gives 3 * 32^3 * `factor`.
fn tour(device: &Device, factor: f32) -> Result<f32> {
    let a = device.array(&[1f32; 1024])?.reshape([32, 32])?;
    map(&a.matmul(&a)?, |x| x * 3.0 * factor)?.sort()?.sum()?.item()
}

/// A thread-local that is dropped after all those that isobit and its dependencies have made.
pub fn thread_exit(device: &Device) -> Result<()> {
    struct Late(Device, Sender<Result<f32>>);
    impl Drop for Late {
        fn drop(&mut self) {
            // `cumsum` needs a kernel that the thread has not built yet.
            let scanned = self.0.ones::<f32>([9]).and_then(|ones| ones.cumsum());
            self.1.send(scanned.and_then(|_| tour(&self.0, 2.0))).unwrap();
        }
    }
    thread_local!(static LATE: RefCell<Option<Late>> = const { RefCell::new(None) });

    let (device, (sender, results)) = (device.clone(), channel());
    let thread = std::thread::spawn(move || {
        LATE.set(Some(Late(device.clone(), sender)));
        tour(&device, 1.0)
    });
    assert_eq!(thread.join().unwrap()?, 98_304.0);
    assert_eq!(results.recv().unwrap()?, 196_608.0);
    Ok(())
}

/// wgpu runs a user's callbacks inside the submissions and waits that isobit makes.
pub fn wgpu_callbacks(device: &Device) -> Result<()> {
    const ROUNDS: usize = 100;
    let (sender, results) = channel();
    let device = device.clone();
    let thread = std::thread::spawn(move || -> Result<()> {
        for round in 0..ROUNDS {
            // An upload is a submission. None is waited for until there are too many.
            device.array(&[1f32; 4096])?.sum()?;
            let (inner, sender) = (device.clone(), sender.clone());
            device.wgpu_device()?.1.on_submitted_work_done(move || {
                let released = if round % 10 == 0 { inner.release_pool() } else { Ok(()) };
                sender.send(released.and_then(|()| tour(&inner, 1.0))).unwrap();
            });
        }
        device.synchronize()
    });
    for _ in 0..ROUNDS {
        let result = results.recv_timeout(Duration::from_secs(300)).expect("no deadlock");
        assert_eq!(result?, 98_304.0);
    }
    thread.join().unwrap()
}

/// Once a callback inside a submission has called isobit, other threads can submit again.
pub fn callback_and_thread(device: &Device) -> Result<()> {
    let (sender, results) = channel();
    let inner = device.clone();
    device.array(&[1u8])?;
    device.wgpu_device()?.1.on_submitted_work_done(move || {
        let first = tour(&inner, 1.0);
        let (done, other) = channel();
        std::thread::spawn(move || done.send(tour(&inner, 1.0)));
        sender.send((first, other.recv_timeout(Duration::from_secs(300)))).unwrap();
    });
    // Each upload is a submission, and one of them runs the callback.
    let (first, other) = loop {
        std::thread::sleep(Duration::from_millis(10));
        device.array(&[1u8])?;
        if let Ok(both) = results.try_recv() {
            break both;
        }
    };
    assert_eq!([first?, other.expect("no deadlock")?], [98_304.0; 2]);
    Ok(())
}
