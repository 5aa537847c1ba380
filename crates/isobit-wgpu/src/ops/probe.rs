//! The check at start-up that decides how far the adapter's float unit is trusted.

use isobit_core::ir::{Function, Typed};
use isobit_core::recipe::ELEMENTARY;
use isobit_core::recipe::estimate::estimate;
use isobit_core::trace::{Wide, Word, function};
use isobit_core::{Backend, DeviceInfo, DeviceKind, Op, Result};
use isobit_gpu::Kernel;
use isobit_gpu::emit::FloatUnit;

use crate::WgpuBackend;
use crate::codegen::tiers::Tiers;
use crate::ops::probe_f64;
use crate::runtime::launch::Launch;

const CASES: usize = 4096;
/// The words that probe.wgsl writes for each case.
const RESULTS: usize = 12;
const THREADS: u32 = 64;
const SIGN: u32 = 1 << 31;
/// What a function of the probe gives when it leaves a result to the integer code.
const UNDECIDED: u32 = u32::MAX;
/// The functions that probe.wgsl also tries where `f64` runs at its full rate. `powi` has no other steps.
const FULL_RATE_FUNCTIONS: [Function; 3] = [Function::Tanh, Function::Atan2, Function::Pow];
/// Words in the names of the GPUs whose `f64` is so fast. No API tells the rate.
const FULL_RATE_MODELS: [&str; 14] = [
    "P100", "GP100", "V100", "V100S", "GV100", "A30", "A100", "A800", "H100", "H200", "GH200",
    "B200", "GB200", "Instinct",
];

/// A word that looks random.
pub fn scramble(n: usize) -> u32 {
    let mixed = (n as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 32) as u32
}

/// Floats from 2^-16 to 2^16. Many have short significands, so that ties and cancellations occur.
fn ordinary(n: usize) -> u32 {
    let (bits, choice) = (scramble(2 * n), scramble(2 * n + 1));
    let dropped = if choice & 1 == 0 { 0 } else { (choice >> 8) % 24 };
    ((bits & 0x807F_FFFF) | (111 + (choice >> 16) % 32) << 23) >> dropped << dropped
}

/// The operand that probe.wgsl makes of an ordinary one: mostly a zero, a subnormal, an infinity, a NaN
/// or a value near an end of the range, with the same sign.
fn special(bits: u32) -> u32 {
    const SIZES: [u32; 7] = [0, 0, 0x0040_0001, 0x0080_0001, 0x7F7F_FFFF, 0x7F80_0000, 0x7FC0_0000];
    SIZES.get((bits >> 23) as usize % 8).map_or(bits, |size| bits & SIGN | size)
}

/// The shader that tries the fast paths in `f64` that `unit` takes, or else the `f32` arithmetic.
pub fn kernel(unit: FloatUnit) -> Result<Kernel> {
    let (fast_f64, full_rate) = (unit >= FloatUnit::SlowDouble, unit == FloatUnit::Double);
    // The expression compiler writes the functions that a kernel's program names.
    let palette = |x: Wide| {
        let x = ELEMENTARY.into_iter().fold(x.low, |x, op| Word::apply(op, [x; 3])).into();
        let called = FULL_RATE_FUNCTIONS.into_iter().filter(|_| full_rate);
        called.fold(x, |x, function| Typed::Call(function).of(&[x, x]))
    };
    let program = fast_f64.then(|| function(palette)).transpose()?;
    let kernel = Kernel::new("runtime/probe", "probe")
        .with("THREADS", THREADS)
        .with("FAST_F64", fast_f64)
        .with("FULL_RATE", full_rate)
        .with("HARDWARE", true)
        .with("FUSED", true);
    Ok(Kernel { program, ..kernel })
}

fn evaluate(
    gpu: &WgpuBackend,
    unit: FloatUnit,
    operands: &[[u32; 4]],
) -> Result<Vec<[u32; RESULTS]>> {
    let mut results = vec![[0; RESULTS]; CASES];
    let input = gpu.upload(bytemuck::cast_slice(operands))?;
    let out = gpu.alloc(size_of_val(&*results))?;
    let buffers = [Some(&input), Some(&input), Some(&out)];
    Launch::new(&kernel(unit)?, &[], &buffers).run(gpu, CASES / THREADS as usize)?;
    gpu.download(&out, 0, bytemuck::cast_slice_mut(&mut results))?;
    Ok(results)
}

fn arithmetic(gpu: &WgpuBackend) -> Result<Tiers> {
    let (add, mul) = (|a, b| Op::FloatAdd.apply(a, b, 0), |a, b| Op::FloatMul.apply(a, b, 0));
    let case = |i: usize| {
        let (a, b) = (ordinary(3 * i), ordinary(3 * i + 1));
        [a, b, if i.is_multiple_of(4) { mul(a, b) ^ SIGN } else { ordinary(3 * i + 2) }, 0]
    };
    let operands: Vec<[u32; 4]> = (0..CASES).map(case).collect();
    let mut tiers = Tiers { hardware: true, fused: true, specials: true, ..gpu.tiers };
    for (&[a, b, c, _], got) in operands.iter().zip(evaluate(gpu, FloatUnit::Single, &operands)?) {
        let (quotient, root) = (Op::FloatDiv.apply(a, b, 0), Op::Sqrt.apply(a & !SIGN, 0, 0));
        let plain =
            [add(a, b), mul(a, b), quotient, root, add(mul(a, b), c), add(add(a, b), a ^ SIGN)];
        let fused = Op::Fma.apply(a, b, c);
        tiers.hardware &= got[..6] == plain;
        tiers.fused &= tiers.hardware && got[6..8] == [fused, Op::Fma.apply(b, c, fused)];

        tiers.int64 &= got[11] == Op::MulHigh.apply(a, b, 0);

        // The quick forms are right wherever they have no doubt, and have one about every NaN.
        let [a, b, c] = [a, b, c].map(special);
        let expected = [add(a, b), mul(a, b), Op::Fma.apply(a, b, c)];
        let agrees = |i: usize| got[8 + i] == UNDECIDED || got[8 + i] == expected[i];
        tiers.specials &= tiers.hardware && agrees(0) && agrees(1) && (agrees(2) || !tiers.fused);
    }
    Ok(tiers)
}

/// Whether the fast paths of [`ELEMENTARY`] are right, and whether those of the others are too.
fn functions(gpu: &WgpuBackend, unit: FloatUnit) -> Result<(bool, bool)> {
    // Angles next to large multiples of pi/2 show an `f64` fma that is split or reordered.
    let angle = |i: usize| (f64::from(scramble(i) % 41_000) * std::f64::consts::FRAC_PI_2) as f32;
    let power = |i: usize| scramble(i) as i32 as f32 / 2f32.powi(25);
    let case = |i: usize| {
        let angle = if i.is_multiple_of(2) { angle(i).to_bits() } else { ordinary(i) };
        [angle, power(i).to_bits(), ordinary(i) & !SIGN, 0]
    };
    let operands: Vec<[u32; 4]> = (0..CASES).map(case).collect();
    let agrees = |(operands, got): (&[u32; 4], &[u32; RESULTS])| {
        let [a, b, c, _] = operands.map(|bits| f64::from(f32::from_bits(bits)));
        let expected = [a.sin(), a.cos(), b.exp(), c.ln()].map(|y| y as f32);
        expected
            .into_iter()
            .zip(*got)
            .all(|(expected, got)| got == UNDECIDED || got == expected.to_bits())
    };
    let agrees_with_host = |(&[_, b, c, _], got): (&[u32; 4], &[u32; RESULTS])| {
        FULL_RATE_FUNCTIONS.into_iter().zip(&got[ELEMENTARY.len()..]).all(|(function, &got)| {
            let expected = estimate(function, c, b);
            got == UNDECIDED || expected.decided == 0 || got == expected.value
        })
    };
    let results = evaluate(gpu, unit, &operands)?;
    let cases = || operands.iter().zip(&results);
    let fast_f64 = cases().all(agrees);
    Ok((fast_f64, fast_f64 && unit == FloatUnit::Double && cases().all(agrees_with_host)))
}

fn has_full_rate(info: &DeviceInfo) -> bool {
    let mut words = info.name.split(|letter: char| !letter.is_alphanumeric());
    info.kind == DeviceKind::Software || words.any(|word| FULL_RATE_MODELS.contains(&word))
}

/// The tiers that pass. The backend's own say whether to try 64-bit integers.
pub fn run(gpu: &WgpuBackend, try_f64: bool) -> Result<Tiers> {
    let mut tiers = arithmetic(gpu)?;
    tiers.exact_f64 = try_f64 && tiers.int64 && probe_f64::is_exact(gpu)?;
    if !(try_f64 && tiers.fused) {
        return Ok(tiers);
    }
    let unit = if has_full_rate(&gpu.info) { FloatUnit::Double } else { FloatUnit::SlowDouble };
    let (fast_f64, full_rate_f64) = functions(gpu, unit)?;
    Ok(Tiers { fast_f64, full_rate_f64, ..tiers })
}
