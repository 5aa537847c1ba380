//! Results do not follow the host's floating-point mode, and the mode is left as it was.
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

use std::arch::asm;

use isobit::{Array, Complex32, Ddof, Device, ExactSum, Result, Triangle, map, s};

/// Each mode's name, and its value in the control register.
#[cfg(target_arch = "x86_64")]
const MODES: [(&str, u64); 5] = [
    ("flush to zero", 0x9FC0),
    ("round down", 0x3F80),
    ("round up", 0x5F80),
    ("round towards zero", 0x7F80),
    ("trap on invalid, zero division and overflow", 0x1900),
];
#[cfg(target_arch = "aarch64")]
const MODES: [(&str, u64); 5] = [
    ("flush to zero", 1 << 24),
    ("round up", 1 << 22),
    ("round down", 2 << 22),
    ("round towards zero", 3 << 22),
    ("default NaN", 1 << 25),
];

/// Sets this thread's mode, and gives the one that it had.
fn swap_mode(mode: u64) -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: both operands are words on the stack. While the mode is set, this file does no float
    // arithmetic of its own.
    unsafe {
        let (mut old, new) = (0u32, mode as u32);
        asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new);
        u64::from(old & !0x3F)
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: while the mode is set, this file does no float arithmetic of its own.
    unsafe {
        let old;
        asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) mode);
        old
    }
}

/// Runs `work` with the caller and all of rayon's threads in `mode`, and checks that they stay so.
fn in_mode<R: Send>(mode: u64, work: impl FnOnce() -> R + Send) -> R {
    let enter = move |_| {
        swap_mode(mode);
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).start_handler(enter).build().unwrap();
    let result = pool.install(work);
    assert_eq!(pool.broadcast(|_| swap_mode(mode)), [mode; 3]);
    result
}

/// Floats with any sign and significand, and these biased exponents.
fn floats(device: &Device, shape: &[usize], lowest: u32, highest: u32) -> Result<Array<f32>> {
    let float = |i: usize| {
        let bits = (i as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let exponent = lowest + (bits >> 16) as u32 % (highest - lowest + 1);
        f32::from_bits((bits >> 32) as u32 & 0x807F_FFFF | exponent << 23)
    };
    device.array(&Vec::from_iter((0..shape.iter().product()).map(float)))?.reshape(shape)
}

/// The bits of every kind of float work, by name. `len` elements go through each vector operation.
fn tour(device: &Device, len: usize) -> Result<Vec<(&'static str, Vec<u32>)>> {
    let mut results = Vec::new();
    let mut keep = |name, result: Array<f32>| -> Result<()> {
        results.push((name, result.to_vec()?.into_iter().map(f32::to_bits).collect()));
        Ok(())
    };
    // Subnormals, ordinary values, and everything up to NaNs.
    for (lowest, highest) in [(0, 3), (120, 134), (0, 255)] {
        let a = floats(device, &[len], lowest, highest)?;
        let b = a.slice(s![..;-1])?;
        keep("arithmetic", map((&a, &b), |a, b| (a + b).fma(a, b * 0.3) / a.abs().sqrt())?)?;
        keep("functions", map(&a, |a| a.sin() + a.cos() * a.exp() - a.log())?)?;
        keep("degrees", a.to_degrees()?)?;
        keep("real less complex", map(&a, |a| (a - a.cast::<Complex32>()).imag())?)?;
        keep("complex quotient", map((&a, &b), |a, b| (a / a.complex(b)).imag())?)?;
        keep("sum", a.sum()?)?;
        keep("cumsum", a.cumsum()?)?;
        keep("dot", a.dot(&device.full([len], f32::INFINITY)?.minimum(a.abs()?)?)?)?;
        keep("var", a.slice(s![..7])?.var(Ddof(4))?)?;
        let first = a.slice(s![..1])?;
        keep("dot with infinity", first.dot(&device.array(&[f32::INFINITY])?)?)?;
        keep("exact sum", device.array(&[ExactSum::from(first.item()?).to_f32()])?)?;
        keep("text", device.array(a.slice(s![..20])?.to_string().as_bytes())?.cast()?)?;

        let square = floats(device, &[150, 150], lowest, highest.min(140))?;
        let wide = floats(device, &[2, 2100], lowest, highest)?;
        keep("product", square.matmul(&floats(device, &[150, 70], 125, 127)?)?)?;
        keep("long product", wide.matmul(&floats(device, &[2100, 2], 125, 127)?)?)?;
        keep("solve", square.solve(&square.slice(s![.., ..40])?)?)?;
        let diagonal = square.abs()?.sum_axis(1)?.diagflat()?;
        let root = map((&square, &diagonal), |a, diagonal| a + diagonal * 64.0)?.cholesky()?;
        keep("triangular", root.solve_triangular(&square, Triangle::Lower)?)?;
    }
    Ok(results)
}

fn same_in_every_mode(open: impl Fn() -> Result<Device> + Sync, len: usize, modes: &[(&str, u64)]) {
    let expected = tour(&Device::cpu(), len).unwrap();
    for &(name, mode) in modes {
        let got = in_mode(mode, || tour(&open()?, len)).unwrap();
        for (got, expected) in got.iter().zip(&expected) {
            assert!(got == expected, "{} differs under \"{name}\"", got.0);
        }
    }
}

#[test]
fn the_cpu_gives_the_same_bits_in_every_mode() {
    same_in_every_mode(|| Ok(Device::cpu()), 140_000, &MODES);
}

#[test]
fn a_caller_outside_rayon_keeps_its_mode() {
    for (name, mode) in MODES {
        let a = Device::cpu().array(&[-100f32, 1.0]).unwrap();
        let usual = swap_mode(mode);
        let (exp, sin) = (a.exp().unwrap().to_vec().unwrap(), a.sin().unwrap().to_vec().unwrap());
        assert_eq!(swap_mode(usual), mode);
        assert_eq!([exp[0].to_bits(), sin[1].to_bits()], [0x1B, 0x3F57_6AA4], "{name}");
    }
}

/// The probe and the shader compiler use the host's floats.
#[cfg(feature = "wgpu")]
#[test]
#[ignore = "it needs an adapter; `cargo xtask test` runs it"]
fn wgpu_keeps_its_fast_paths_in_any_mode() {
    let usual = Device::open("wgpu").unwrap();
    for (name, mode) in &MODES[..4] {
        let opened = in_mode(*mode, || Device::open("wgpu")).unwrap();
        assert_eq!(opened.info().detail, usual.info().detail, "{name}");
    }
}
