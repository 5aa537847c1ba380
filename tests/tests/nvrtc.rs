//! Compiles every CUDA kernel, with no GPU, by touring the API on a backend that runs nothing.

#[path = "shaders/group_tour.rs"]
mod group_tour;
#[path = "shaders/signal_tour.rs"]
mod signal_tour;

use std::any::Any;

use isobit::backend::job::{Find, Positions};
use isobit::backend::{Backend, Width};
use isobit::{
    AnyArray, ArgAlgorithm, Complex32, DType, Device, Error, FindAlgorithm, Ladder, LadderKernel,
    OutOfRange, PartialSums, Result, Sort, SortAlgorithm, concatenate, f16, iterate, map, map_many,
    map_rows, s,
};
use isobit_cuda::CudaBackend;
use libtest_mimic::{Arguments, Completion, Failed, Trial};

/// Only a GPU with full-rate `f64` runs these files and entry points.
const NEED_FAST_F64: [&str; 9] = [
    "dot_warps",
    "sum_warps",
    "fold/stream.cu",
    "fold/scan_floats.cu",
    "linalg/exact.cu",
    "linalg/measure.cu",
    "linalg/estimate.cu",
    "linalg/chunks.cu",
    "linalg/decide.cu",
];

fn elementwise(device: &Device) -> Result<()> {
    let (a, n) = (device.zeros::<f32>([100, 100])?, device.zeros::<i64>([100, 100])?);
    map((&a, &a.t()), |a, b| (a.sin() + b.cos()).exp().log().sqrt().fma(a, b) / a)?;
    map(&a, |a| a.pow(a).atan2(a.tanh()).hypot(a.round()).cast::<f64>())?;
    map(&a, |a| a.powi(2).powi(3).powi(-3))?;
    map((&n, &n.cast::<u8>()?), |n, b| ((n / (n + 1)) >> b.cast::<i64>()).less(n % 3))?;
    (a.cast::<Complex32>()? / Complex32::I)?;
    map(&vec![a.t(); 45][..], |x| x.iter().fold(x[0], |sum, &x| sum + x))?;
    map(&a, |a| (0..20_000).fold(a.sin().cos().exp().log(), |x, _| x + a))?;
    map((&a, &a.slice(s![..;2, ..1])?.reshape([50, 1, 1])?, &a.t()), |a, b, c| a + b + c)?;
    a.t().copy()?;
    n.t().copy()?;
    a.cast::<u8>()?.t().copy()?;
    concatenate([&a, &a], 1)?;
    a.clone().put(&n, 1.0)?;
    n.bincount(9)?;
    n.bincount(9000)?;
    Ok(())
}

fn folds(device: &Device) -> Result<()> {
    let a = device.zeros::<f32>([3000, 3000])?;
    let (n, wide) = (a.cast::<u32>()?, a.cast::<f64>()?);
    a.sum()?;
    a.sum_axis(0)?;
    a.t().max()?;
    a.argmax()?;
    a.dot(&a)?;
    a.var(isobit::Ddof(0))?;
    a.slice(s![.., ..3])?.mean_axis(1)?;
    a.flatten()?.softmax()?;
    n.sum()?;
    wide.sum()?;
    wide.argmin_axis(0)?;
    a.cumsum()?;
    a.cumsum_axis(1)?;
    a.cumsum_axis(0)?;
    n.cumsum()?;
    n.cumsum_axis(1)?;
    wide.cummax()?;
    PartialSums::along(wide.as_any(), 0)?.round()?;
    Ok(())
}

fn closures(device: &Device) -> Result<()> {
    let mut a = device.zeros::<f32>([100, 768])?;
    a.softmax()?;
    a.softmax_axis(0)?;
    a.slice(s![.., ..5])?.layer_norm(1.0, 0.0, 1e-5)?;
    map_rows(&device.zeros::<f32>([2, 4097])?, -1, |a| {
        let wide = a.cast::<i64>();
        (a.dot(a.floor()), a.cast::<f64>().mean(), wide.sum() - wide.max() + wide)
    })?;
    map_many(&a, |x| {
        let looped = iterate(9, x, |x, round| x + a.at([round, round]));
        (looped.cast::<u64>(), looped.cast::<f64>().less(1.0), x.cast::<f64>().cast::<i32>())
    })?;
    a.put(&device.zeros::<u32>([3])?, device.zeros::<f32>([3])?)?;
    a.add_assign(1.0)
}

fn further_types(device: &Device) -> Result<()> {
    let (wide, half) =
        (AnyArray::zeros(device, [300, 300], DType::F64)?, device.zeros::<f16>([300, 300])?);
    (&wide.fma(&wide, &wide)? / (&wide * (&wide + wide.sqrt()?.floor()?)?)?)?;
    wide.exp()?.atan()?.remainder(&wide)?;
    half.cast::<f32>()?.erf()?.cast::<f16>()?.t().copy()?;
    half.sum()?;
    half.slice(s![.., 1..])?.max_axis(0)?;
    wide.dot(&wide)?;
    wide.slice(s![.., ..100])?.vecdot(&wide.slice(s![.., 100..200])?, 1)?;
    wide.slice(s![.., ..3])?.vecdot(&wide.slice(s![.., 3..6])?, 1)?;
    wide.cumsum(None)?;
    wide.cumsum(Some(0))?;
    wide.reshape([9000, 10])?.vecdot(&wide.reshape([9000, 10])?, 0)?;
    wide.cumprod(None)?;
    Ok(())
}

fn orders(device: &Device) -> Result<()> {
    let (long, text) = (device.zeros::<f32>([1 << 24])?, device.zeros::<u8>([1 << 20])?);
    let short = long.slice(s![..5000])?.cast::<i32>()?;
    long.sort()?;
    long.sort_by_key(&long)?;
    short.argsort_with(Sort::descending())?;
    long.cast::<f64>()?.reshape([4, 1 << 22])?.argsort()?;
    short.cast::<i64>()?.reshape([50, 100])?.sort()?;
    long.reshape([1 << 14, 1024])?.sort()?;
    long.reshape([1 << 16, 256])?.argsort()?;
    short.argsort_with(Sort::ascending().algorithm(SortAlgorithm::Heap))?;
    long.argmax_with(ArgAlgorithm::Tree)?;
    long.nonzero()?;
    // So many places get expansions.
    for dtype in [DType::F32, DType::F64] {
        let values = AnyArray::zeros(device, [1 << 20], dtype)?;
        let indices = device.indices::<u32>([1 << 20])?;
        values.clone().add_at(indices.as_any(), &values, None, Some(OutOfRange::Skip))?;
    }
    text.find("ab")?;
    text.find_with("ab", FindAlgorithm::Texture { run: 64 })?;
    LadderKernel::ALL
        .iter()
        .try_for_each(|&kernel| short.sum_ladder(Ladder::new(kernel)).map(drop))?;
    // With every count read as zero, no matches are marked and no positions listed unless they are asked for.
    let (backend, bits): (&dyn Backend, _) = (device.backend(), &device.backend().alloc(1024)?);
    backend.find(&Find { text: bits, len: 1024, pattern: b"ab", texture_run: None }.check()?)?;
    backend
        .positions(
            &Positions { bits, words: 256, ends: bits, count: 1, width: Width::Word }.check()?,
        )
        .map(drop)
}

fn linear(device: &Device) -> Result<()> {
    for n in [4096, 4095, 200] {
        let a = device.zeros::<f32>([n, n])?;
        a.matmul(&a)?;
        a.t().matmul(&a.t())?;
        a.matmul(&a.slice(s![0])?)?;
    }
    // Short chains, and a small result of very many blocks.
    let (tiny, long) = (device.zeros::<f32>([9, 4, 4])?, device.zeros::<f32>([1 << 20])?);
    tiny.matmul(&tiny)?;
    long.matmul(&long)?;
    for n in [3, 100, 2048] {
        let z = device.zeros::<Complex32>([n, n])?;
        z.matmul(&z)?;
    }
    // Past the tallest panel that a cluster holds whole.
    for n in [100, 12_400] {
        let a = device.zeros::<f32>([n, n])?;
        a.inv()?;
        a.cholesky()?;
    }
    Ok(())
}

fn further_linear(device: &Device) -> Result<()> {
    for dtype in [DType::F64, DType::I8, DType::U64] {
        let a = AnyArray::zeros(device, [2048, 2048], dtype)?;
        a.matmul(&a)?;
        a.matmul(&a.slice(s![0])?)?;
        a.slice(s![.., ..3])?.matmul(&a.slice(s![..3])?)?;
    }
    let a = AnyArray::zeros(device, [2048, 2048], DType::Complex64)?;
    a.matmul(&a.slice(s![0])?)?;
    let a = device.zeros::<f32>([2048, 2048])?;
    a.matmul_exact(&a)?;
    a.slice(s![..30])?.matmul_exact(&a.slice(s![.., ..100])?)?;
    a.reshape([1 << 20, 4])?.qr()?;
    a.reshape([16, 1 << 18])?.matmul_exact(&a.reshape([1 << 18, 16])?)?;
    for (dtype, n) in
        [(DType::F64, 1100), (DType::Complex64, 100), (DType::F32, 100), (DType::Complex32, 5)]
    {
        let a = AnyArray::zeros(device, [2, n, n], dtype)?;
        a.inv()?;
        a.cholesky()?;
    }
    Ok(())
}

fn compile_all(arch: u32) -> Result<Completion, Failed> {
    let device = match CudaBackend::compile_only(arch, Default::default()) {
        Ok(backend) => Device::from_backend(backend),
        Err(error @ Error::Unavailable { .. })
            if !std::env::var("ISOBIT_REQUIRE_NVRTC").is_ok_and(|set| set == "1") =>
        {
            return Ok(Completion::ignored_with(error));
        }
        Err(error) => return Err(error.into()),
    };
    [
        elementwise,
        closures,
        folds,
        further_types,
        orders,
        group_tour::groups,
        signal_tour::signals,
        linear,
        further_linear,
    ]
    .into_iter()
    .try_for_each(|tour| tour(&device))?;
    let built = (device.backend() as &dyn Any)
        .downcast_ref::<CudaBackend>()
        .ok_or("no CUDA backend")?
        .kernels_built();
    for (file, text) in isobit_kernels::FILES {
        for line in text.lines().filter(|line| line.starts_with("KERNEL(")) {
            let entry = line.split([')', '(']).nth(2).ok_or(line)?.trim();
            if arch != 90 && (NEED_FAST_F64.contains(file) || NEED_FAST_F64.contains(&entry)) {
                continue;
            }
            assert!(
                built.contains(&(file.trim_end_matches(".cu"), entry)),
                "the tour missed {entry} in {file}"
            );
        }
    }
    Ok(Completion::Completed)
}

/// A GPU that is newer than the NVRTC at hand does not open, so `Device::auto` passes it over.
fn refuse_unknown_gpu() -> Result<Completion, Failed> {
    if let Err(error) = CudaBackend::compile_only(75, Default::default()) {
        return Ok(Completion::ignored_with(error));
    }
    match CudaBackend::compile_only(990, Default::default()).err() {
        Some(Error::Unavailable { reason, .. }) if reason.contains("cannot compile for sm_990") => {
            Ok(Completion::Completed)
        }
        other => Err(format!("it gave {other:?}").into()),
    }
}

fn main() {
    let trials = [75, 90].map(|arch| {
        Trial::ignorable_test(format!("every_kernel_compiles_for_sm_{arch}"), move || {
            compile_all(arch)
        })
    });
    let mut trials = Vec::from(trials);
    trials.push(Trial::ignorable_test("an_unknown_gpu_is_refused", refuse_unknown_gpu));
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
