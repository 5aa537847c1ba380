//! Calls that between them take every branch of every template. Their results do not matter.

use isobit::backend::job::Positions;
use isobit::backend::{Backend, Width};
use isobit::{
    AnyArray, ArgAlgorithm, DType, Ddof, Device, FindAlgorithm, Ladder, LadderKernel, Result, Sort,
    SortAlgorithm, concatenate, f16, fuse, iterate, map, map_many, map_rows, reduce_rows, s,
};

pub fn run(device: &Device) -> Result<()> {
    elementwise(device)?;
    closures(device)?;
    rows(device)?;
    moves(device)?;
    folds(device)?;
    scans(device)?;
    further_types(device)?;
    orders(device)?;
    selections(device)?;
    crate::group_tour::groups(device)?;
    crate::signal_tour::signals(device)?;
    products(device)?;
    further_products(device)?;
    factorisations(device)
}

fn elementwise(device: &Device) -> Result<()> {
    let a = device.zeros::<f32>([100, 100])?;
    let n = device.zeros::<i64>([100, 100])?;
    let bytes = n.cast::<u8>()?;
    map((&a, &a.t()), |a, b| a.fma(a * b, b).sqrt() / a + b)?;
    a.sin()?;
    a.cos()?;
    a.exp()?;
    a.t().log()?;
    a.pow(&a)?;
    map(&a, |a| a.tanh().atan2(a))?;
    a.hypot(&a)?;
    map((&n, &bytes), |n, b| ((n / (n + 1)) >> b.cast::<i64>()).less(n % 3))?;
    map(&a.cast::<i32>()?, |n| (n / 3).minimum(n * n))?;
    map(&vec![a.t(); 45][..], |x| x.iter().fold(x[0], |sum, &x| sum + x))?;
    let columns = (0..9).map(|col| n.slice(s![.., col])).collect::<Result<Vec<_>>>()?;
    map(&columns[..], |x| x.iter().fold(x[0], |sum, &x| sum + x))?;
    device.arange::<u32>(100)?;
    // Closures that are too long to compile, without and with the long operations.
    map(&a, |a| (0..1000).fold(a, |sum, _| sum + a))?;
    map(&a, |a| (0..1000).fold(a.sin().cos().exp().log(), |sum, _| sum + a))?;
    Ok(())
}

fn closures(device: &Device) -> Result<()> {
    let mut a = device.zeros::<f32>([100, 100])?;
    map_many(&a, |a| (a.to_bits(), a.to_bits().cast::<u64>(), a.to_bits().equal(0)))?;
    map_many(&a.t(), |x| (iterate(9, x, |x, round| x + a.at([round, round])), x * x))?;
    a.add_assign(1.0)?;
    device.zeros::<u8>([100])?.add_assign(1)?;
    device.zeros::<i64>([100])?.add_assign(1)
}

fn rows(device: &Device) -> Result<()> {
    let (short, long) = (device.zeros::<f32>([9, 4])?, device.zeros::<f32>([9, 1001])?);
    short.softmax()?;
    short.rms_norm(1.0, 0.0)?;
    map_rows(&short, -1, |a| a.fma(a, a.max()))?;
    reduce_rows((&long, &long), -1, |a, b| (a.dot(b), a.cast::<f64>().sum()))?;
    map_rows(&long.cast::<i64>()?, 0, |n| n.sum() - n.max() + n)?;
    Ok(())
}

fn moves(device: &Device) -> Result<()> {
    let mut a = device.zeros::<f32>([100, 100])?;
    let n = device.zeros::<i64>([100, 100])?;
    let bytes = device.zeros::<u8>([100, 100])?;
    a.t().copy()?;
    n.t().copy()?;
    bytes.t().copy()?;
    let (words, pairs) = (device.zeros::<f32>([200, 200])?, device.zeros::<i64>([200, 200])?);
    (&words + &words.t())?;
    words.t().is_nan()?;
    let few_rows = device.zeros::<f32>([9000, 2])?.t();
    (&few_rows + 1.0)?;
    map(&vec![words.t(); 4][..], |x| x.iter().fold(x[0], |sum, &x| sum + x))?;
    map((&pairs.t(), &words), |n, a| n + a.sin().cast::<i64>())?;
    concatenate([&bytes, &bytes], 1)?;
    concatenate([&n, &n], 1)?;
    concatenate([&bytes.slice(s![.., ..3])?, &bytes], 1)?;
    a.take(&n)?;
    a.put(&n, 1.0)?;
    a.put(&n, a.t())?;
    a.put(&n.slice(s![0])?, device.zeros::<f32>([100])?)?;
    n.bincount(9)?;
    n.bincount(9000)?;
    let dense = device.zeros::<u32>([1000])?;
    fuse(&dense, |n| (0..40).fold(n, |sum, _| sum * 3 + n))?.histogram(&dense)?;
    Ok(())
}

fn folds(device: &Device) -> Result<()> {
    let a = device.zeros::<f32>([600, 600])?;
    let words = a.cast::<u32>()?;
    let wide = a.cast::<f64>()?;
    a.sum()?;
    a.sum_axis(0)?;
    a.slice(s![.., 1..])?.sum_axis(0)?;
    a.mean_axis(1)?;
    a.t().max()?;
    a.argmax()?;
    a.dot(&a)?;
    fuse(&a, |a| a.exp())?.sum()?;
    words.sum()?;
    wide.sum()?;
    wide.slice(s![..2, ..100])?.sum_axis(1)?;
    wide.argmin_axis(0)?;
    a.is_nan()?.any()?;
    a.argmax_with(ArgAlgorithm::Tree)?;
    // Several folds in one reading, with bins that are shared and that are not.
    a.var(Ddof(0))?;
    a.slice(s![.., 1..])?.var(Ddof(0))?;
    a.reshape([40, 9000])?.norm_axis(1)?;
    reduce_rows(&a.reshape([9000, 40])?, 0, |a| (a.sum(), a.dot(a), a.cast::<i64>().sum()))?;
    let words = device.zeros::<i32>([5000])?;
    for &kernel in LadderKernel::ALL {
        words.sum_ladder(Ladder::new(kernel))?;
    }
    Ok(())
}

fn scans(device: &Device) -> Result<()> {
    let a = device.zeros::<f32>([600, 600])?;
    a.cumsum()?;
    a.cumsum_axis(0)?;
    a.cast::<u32>()?.cumsum()?;
    a.cast::<u8>()?.cumsum_axis(0)?;
    a.cast::<f64>()?.cummax()?;
    a.cast::<f64>()?.cummax_axis(1)?;
    a.slice(s![.., 1..])?.cumsum_axis(1)?;
    a.cast::<i32>()?.cummax()?;
    a.cast::<i64>()?.cumsum()?;
    fuse(&a.cast::<u32>()?, |x| (0..40).fold(x, |x, _| x * x + 1))?.cumsum()?;
    Ok(())
}

fn further_types(device: &Device) -> Result<()> {
    let (wide, half) =
        (AnyArray::zeros(device, [300, 300], DType::F64)?, device.zeros::<f16>([300, 300])?);
    (&wide.fma(&wide, &wide)? / (&wide * (&wide + wide.sqrt()?.floor()?)?)?)?;
    wide.exp()?.atan()?.remainder(&wide)?;
    half.cast::<f32>()?.erf()?.asin()?.cast::<f16>()?.t().copy()?;
    half.sum()?;
    half.slice(s![.., 1..])?.max_axis(0)?;
    wide.dot(&wide)?;
    wide.slice(s![.., ..3])?.vecdot(&wide.slice(s![.., 3..6])?, 1)?;
    wide.cumsum(None)?;
    fuse(&wide.downcast::<f64>()?, |x| {
        (0..2).fold(x, |x, _| x.maximum(x.cast::<f32>().cast::<f64>()))
    })?
    .as_any()
    .cumsum(None)?;
    wide.cumsum(Some(0))?;
    wide.reshape([9000, 10])?.vecdot(&wide.reshape([9000, 10])?, 0)?;
    wide.cumprod(None)?;
    wide.prod(..)?;
    // Its steps are too many to compile.
    let z = wide.complex(&wide)?;
    z.pow(&z)?;
    Ok(())
}

fn orders(device: &Device) -> Result<()> {
    let heap = Sort::ascending().algorithm(SortAlgorithm::Heap);
    for len in [100, 2500, 20_000] {
        let floats = device.zeros::<f32>([len])?;
        let signed = device.zeros::<i32>([len])?;
        let unsigned = device.zeros::<u32>([len])?;
        floats.sort()?;
        signed.argsort_with(Sort::descending())?;
        unsigned.sort_by_key(&floats)?;
        signed.argsort_with(heap)?;
        floats.sort_by_key_with(&floats, heap)?;
    }
    device.zeros::<f64>([2, 5000])?.argsort()?;
    device.zeros::<i64>([200_000])?.sort()?;
    device.zeros::<u64>([3000])?.sort()?;
    Ok(())
}

fn selections(device: &Device) -> Result<()> {
    let text = device.zeros::<u8>([5000])?;
    text.nonzero()?;
    text.find("ab")?;
    device.zeros::<u8>([200_000])?.find("ab")?;
    text.find_with("ab", FindAlgorithm::Texture { run: 64 })?;
    // With every count read as zero, no positions are listed unless they are asked for.
    let backend: &dyn Backend = device.backend();
    let bits = &backend.alloc(1024)?;
    let job = Positions { bits, words: 256, ends: bits, count: 1, width: Width::Word };
    backend.positions(&job.check()?).map(drop)
}

fn products(device: &Device) -> Result<()> {
    // Large tiles, and then small ones with rows that are aligned and rows that are not.
    let tall = device.zeros::<f32>([1536, 40])?;
    tall.matmul(&tall.t())?;
    for n in [60, 61] {
        let a = device.zeros::<f32>([n, n])?;
        a.matmul(&a)?;
        a.t().matmul(&a.t())?;
    }
    // Short chains, read four floats at a time and singly.
    for n in [4, 5] {
        let tiny = device.zeros::<f32>([9, n, n])?;
        tiny.matmul(&tiny)?;
    }
    // A vector and a thin matrix, over more than one block.
    let long = device.zeros::<f32>([100, 2048])?;
    long.matmul(&long.slice(s![0])?)?;
    long.matmul(&long.slice(s![..9])?.t())?;
    long.t().matmul(&long.slice(s![.., ..3])?)?;
    Ok(())
}

fn further_products(device: &Device) -> Result<()> {
    for dtype in [DType::F64, DType::I8, DType::U8, DType::U32, DType::U64] {
        let a = AnyArray::zeros(device, [40, 5000], dtype)?;
        a.matmul(&a.t().copy()?)?;
    }
    let words = device.zeros::<u32>([40, 40])?;
    words.t().matmul(&words.slice(s![0])?)?;
    words.reshape([100, 4, 4])?.matmul(&words.reshape([100, 4, 4])?)?;
    let a = device.zeros::<f32>([200, 200])?;
    a.matmul_exact(&a).map(drop)
}

fn factorisations(device: &Device) -> Result<()> {
    let a = device.zeros::<f32>([100, 100])?;
    a.inv()?;
    a.cholesky()?;
    // A panel that is too tall for one workgroup.
    device.zeros::<f32>([1060, 1060])?.lu()?;
    AnyArray::zeros(device, [1060, 1060], DType::F64)?.lu()?;
    for (dtype, n) in [(DType::Complex32, 40), (DType::Complex64, 3), (DType::F32, 3)] {
        let batch = AnyArray::zeros(device, [2, n, n], dtype)?;
        batch.inv()?;
        batch.cholesky()?;
        batch.qr()?;
    }
    device.zeros::<f32>([70_000, 2])?.qr()?;
    Ok(())
}
