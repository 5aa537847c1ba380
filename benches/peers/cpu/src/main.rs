//! Times the CPU backend and its peers on the same data and threads, as the median of 15 calls.

use std::hint::black_box;
use std::time::Instant;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use isobit::Device;
use rayon::prelude::*;

/// Milliseconds. `prepare` is not timed.
fn time<I, R>(prepare: impl Fn() -> I, mut call: impl FnMut(I) -> R) -> f64 {
    let mut once = |input| {
        let start = Instant::now();
        black_box(call(black_box(input)));
        start.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<f64> = (0..16).map(|_| once(prepare())).skip(1).collect();
    times.sort_by(f64::total_cmp);
    times[7]
}

fn main() -> isobit::Result<()> {
    let uniform = |i: u32| {
        let bits = i.wrapping_mul(0x9E37_79B1);
        ((bits ^ bits >> 15).wrapping_mul(0x846C_A68B) as i32 >> 8) as f32 / 8_388_608.0
    };
    let values: Vec<f32> = (0..1 << 24).map(uniform).collect();
    let (a, n) = (Device::cpu().array(&values)?, 1024);
    let square = Device::cpu().array(&values[..n * n])?.reshape([n, n])?;
    let (theirs, mut out) = (Mat::from_fn(n, n, |i, j| values[i * n + j]), Mat::zeros(n, n));
    let product = |m: &Mat<f32>| matmul(&mut out, Accum::Replace, m, m, 1.0, Par::rayon(0));
    println!("{}, {}", Device::cpu().info().name, Device::cpu().info().detail);
    for (case, ours, peer, time) in [
        (
            "sum/2^24",
            time(|| &a, |a| a.sum()),
            "iter().sum()",
            time(|| &values, |x| x.iter().sum::<f32>()),
        ),
        (
            "sort/2^24",
            time(|| &a, |a| a.sort()),
            "par_sort_by",
            time(|| values.clone(), |mut x| x.par_sort_by(f32::total_cmp)),
        ),
        ("matmul/1024", time(|| &square, |a| a.matmul(a)), "faer", time(|| &theirs, product)),
    ] {
        println!("{case:12} {ours:8.3} ms   {peer:12} {time:8.3} ms   ratio {:.2}", time / ours);
    }
    Ok(())
}
