//! The example of the README.

use isobit::{Device, map};

fn main() -> isobit::Result<()> {
    let device = Device::auto()?; // CUDA, else wgpu on a real GPU, else the CPU
    let a = device.array(&[1e30f32, 1.0, -1e30, 2.0])?.reshape([2, 2])?;
    assert_eq!(a.sum()?.item()?, 3.0); // the exact sum, rounded once
    let b = map(&a, |a| a.sin() * 2.0 + 1.0)?; // one kernel
    println!("{}", b.t().matmul(&b)?.sort()?); // the same bits on every device
    Ok(())
}

#[test]
fn it_runs_and_the_readme_shows_it() {
    main().unwrap();
    let shown = include_str!("../README.md")
        .split("```rust\n")
        .nth(1)
        .and_then(|rest| rest.split("```").next());
    assert!(include_str!("quickstart.rs").contains(shown.unwrap()));
}
