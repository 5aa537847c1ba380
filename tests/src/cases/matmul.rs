//! Matrix products.

use isobit::{AnyArray, Array, Complex32, Element, concatenate, s, stack};

use crate::Outcome;
use crate::check::Check;
use crate::data::{Random, Sample};
use crate::oracle::linear::matmul;

cases! { "matmul":
    Quick square, Normal shapes, Normal layouts, Normal large_tiles, Normal hostile, Normal batches, Normal rows_alone, Normal complex, Normal vectors,
    Normal crossed_batches, Normal tilings, Normal thin, Normal short_chains, Normal small_results,
    Normal complex_layouts, Normal deep_tilings, Normal few_vectors,
}

/// Their products are exact, so an adapter with no fused `fma` runs its tiled kernel too.
fn short(random: &mut Random) -> f32 {
    f32::from_bits(random.scaled(120..130).to_bits() & 0xFFFF_E000)
}

/// The same matrix, stored by columns.
fn by_columns(a: &Array<f32>) -> Outcome<Array<f32>> {
    Ok(a.t().copy()?.t())
}

fn product(
    check: &mut Check,
    [m, k, n]: [usize; 3],
    draw: fn(&mut Random) -> f32,
    all_layouts: bool,
) -> Outcome {
    let ((x, a), (y, b)) = (check.drawn(&[m, k], draw)?, check.drawn(&[k, n], draw)?);
    let expected = matmul(&x, &y, [m, k, n]);
    check.same(format!("{m} x {k} x {n}"), a.matmul(&b)?, &expected)?;
    if all_layouts {
        check.same(
            format!("{m} x {k} x {n}, by columns"),
            by_columns(&a)?.matmul(&by_columns(&b)?)?,
            &expected,
        )?;
    }
    Ok(())
}

fn square(check: &mut Check) -> Outcome {
    product(check, [68, 1100, 72], short, false)?;
    product(check, [68, 132, 72], Random::uniform, false)
}

fn shapes(check: &mut Check) -> Outcome {
    let shapes = [
        [0, 3, 2],
        [2, 0, 3],
        [1, 1, 1],
        [3, 7, 5],
        [63, 17, 65],
        [5, 1023, 3],
        [5, 1025, 3],
        [3, 70_001, 2],
        [301, 1030, 1],
        [1, 1030, 301],
        [260, 2052, 4],
    ];
    shapes.into_iter().try_for_each(|shape| {
        [short, Random::uniform].into_iter().try_for_each(|draw| product(check, shape, draw, false))
    })
}

fn layouts(check: &mut Check) -> Outcome {
    [[64, 1040, 36], [33, 45, 31], [132, 40, 4], [131, 41, 3]]
        .into_iter()
        .try_for_each(|shape| product(check, shape, short, true))?;
    let (_, a) = check.drawn(&[40, 50], short)?;
    let (left, right) = (a.slice(s![1..;3, 2..32;2])?, a.slice(s![5..20;-1, 1..])?);
    check.same(
        "slices",
        left.matmul(&right)?,
        &matmul(&left.to_vec()?, &right.to_vec()?, [13, 15, 49]),
    )
}

/// Enough tiles to fill a large GPU: with blocks side by side, and with several in one tile.
fn large_tiles(check: &mut Check) -> Outcome {
    product(check, [1540, 20, 1412], short, true)?;
    product(check, [1539, 21, 1411], short, true)?;
    // Each row of the product is known from a few rows of `a`, repeated.
    for [copies, k, n] in [[48, 2052, 1028], [200, 1025, 2817], [200, 1028, 2820]] {
        if check.device.info().kind != isobit::DeviceKind::Software {
            let ((x, a), (y, b)) =
                (check.drawn(&[16, k], Random::uniform)?, check.drawn(&[k, n], Random::uniform)?);
            let got =
                a.broadcast_to([copies, 16, k])?.reshape([copies * 16, k])?.matmul(&b)?.to_vec()?;
            crate::check::compare(
                "repeated rows",
                &got,
                &matmul(&x, &y, [16, k, n]).repeat(copies),
                |_| String::new(),
            )?;
        }
    }
    Ok(())
}

/// Shapes for which a large CUDA device takes each of its tilings.
fn tilings(check: &mut Check) -> Outcome {
    let shapes = [[1020, 20, 1000], [508, 20, 764], [16_380, 20, 28], [28, 36, 1028]];
    shapes.into_iter().try_for_each(|shape| product(check, shape, short, true))
}

/// One side is a few lanes wide, or fewer, and each operand is stored in either order.
fn thin(check: &mut Check) -> Outcome {
    let shapes = [
        [1, 2050, 3],
        [2, 5, 2],
        [1, 1031, 67],
        [3, 1029, 1500],
        [13, 31, 70],
        [2, 3, 130],
        [20, 1027, 35],
    ];
    let mirrored = shapes.map(|[m, k, n]| [n, k, m]);
    for [m, k, n] in shapes.into_iter().chain(mirrored) {
        let ((x, a), (y, b)) = (check.drawn(&[m, k], short)?, check.drawn(&[k, n], short)?);
        let expected = matmul(&x, &y, [m, k, n]);
        let (lefts, rights) = ([by_columns(&a)?, a], [by_columns(&b)?, b]);
        for order in 0..4 {
            let product = lefts[order / 2].matmul(&rights[order % 2])?;
            check.same(format!("{m} x {k} x {n}, order {order}"), product, &expected)?;
        }
    }
    let ((x, a), (y, b)) = (check.drawn(&[3, 2, 9], short)?, check.drawn(&[3, 70, 9], short)?);
    let one = |i: usize| matmul(&y[i * 630..], &transposed(&x[i * 18..], 2, 9), [70, 9, 2]);
    let expected: Vec<f32> = (0..3).flat_map(|i| transposed(&one(i), 70, 2)).collect();
    check.same("a batch", a.matmul(&b.swap_axes(1, 2)?)?, &expected)
}

/// The transpose of the `rows x cols` matrix that starts `x`.
fn transposed(x: &[f32], rows: usize, cols: usize) -> Vec<f32> {
    (0..rows * cols).map(|at| x[at % rows * cols + at / rows]).collect()
}

/// Subnormal operands, products and sums, overflow, and signed zeros.
fn hostile(check: &mut Check) -> Outcome {
    let draws: [fn(&mut Random) -> f32; 6] = [
        f32::hostile,
        |random| random.scaled(55..70),
        |random| short(random) * 1e-19,
        |random| short(random) * f32::from_bits(188 << 23),
        |random| random.pick(&[0.0, -0.0, 1.0, -1.0]),
        |random| random.pick(&[1e-40, 1e30, 0.0, -1e30]),
    ];
    draws.into_iter().try_for_each(|draw| {
        [[67, 3, 69], [9, 1031, 7]]
            .into_iter()
            .try_for_each(|shape| product(check, shape, draw, false))
    })
}

fn batches(check: &mut Check) -> Outcome {
    let ((x, a), (y, b)) =
        (check.drawn(&[2, 1, 5, 1030], short)?, check.drawn(&[3, 1030, 7], short)?);
    let one = |i: usize| matmul(&x[i / 3 * 5150..], &y[i % 3 * 7210..], [5, 1030, 7]);
    check.same("batches", a.matmul(&b)?, &(0..6).flat_map(one).collect::<Vec<_>>())?;
    let vector = a.slice(s![0, 0, 0])?;
    check.same(
        "vector",
        vector.matmul(&b)?,
        &(0..3).flat_map(|i| one(i)[..7].to_vec()).collect::<Vec<_>>(),
    )?;
    check.same("two vectors", vector.matmul(&vector)?, &matmul(&x, &x, [1, 1030, 1]))
}

/// A row has the same bits alone and in any batch.
fn rows_alone(check: &mut Check) -> Outcome {
    let ((_, a), (_, b)) =
        (check.drawn(&[130, 1100], Random::uniform)?, check.drawn(&[1100, 70], Random::uniform)?);
    let whole = a.matmul(&b)?.to_vec()?;
    for (start, end) in [(0, 1), (129, 130), (3, 10), (1, 100)] {
        check.same("rows", a.slice(s![start..end])?.matmul(&b)?, &whole[start * 70..end * 70])?;
    }
    check.same("batches of rows", a.reshape([13, 10, 1100])?.matmul(&b)?, &whole)
}

fn complex(check: &mut Check) -> Outcome {
    let draw = |random: &mut Random| Complex32::new(random.uniform(), random.uniform());
    let ((x, a), (y, b)) = (check.drawn(&[9, 600], draw)?, check.drawn(&[11, 600], draw)?);
    let element = |e: usize| {
        let (row, col) = (bytemuck::cast_slice(&x[e / 11 * 600..]), &y[e % 11 * 600..][..600]);
        let part = |pick: fn(&Complex32) -> [f32; 2]| {
            matmul(row, &col.iter().flat_map(pick).collect::<Vec<_>>(), [1, 1200, 1])[0]
        };
        Complex32::new(part(|z| [z.re, -z.im]), part(|z| [z.im, z.re]))
    };
    check.each("complex", a.matmul(&b.t())?, &(0..99).collect::<Vec<_>>(), element)
}

fn vectors(check: &mut Check) -> Outcome {
    let draws: [fn(&mut Random) -> f32; 3] =
        [Random::uniform, |random| random.scaled(55..70), |random| random.scaled(180..192)];
    draws.into_iter().try_for_each(|draw| {
        [[301, 2060, 1], [70, 4, 1]]
            .into_iter()
            .try_for_each(|shape| product(check, shape, draw, true))
    })
}

/// Up to four vectors, and a matrix whose rows start anywhere and stand next to NaNs that no chain may meet.
fn few_vectors(check: &mut Check) -> Outcome {
    let draws: [fn(&mut Random) -> f32; 3] =
        [Random::uniform, |random| random.scaled(55..70), |random| random.scaled(180..192)];
    for ([m, k, n], draw) in [[70, 1061, 1], [65, 2047, 2], [131, 35, 4]]
        .into_iter()
        .flat_map(|shape| draws.map(|draw| (shape, draw)))
    {
        let (x, (y, b)) = (check.random.vec(m * k, draw), check.drawn(&[k, n], draw)?);
        let framed: Vec<f32> =
            x.chunks(k).flat_map(|row| [&[f32::NAN], row, &[f32::NAN]].concat()).collect();
        let a = check.upload(&framed, &[m, k + 2])?.slice_axis(1..=k as isize, 1)?;
        let expected = matmul(&x, &y, [m, k, n]);
        check.same("by rows", a.matmul(&b)?, &expected)?;
        check.same("by columns", by_columns(&a)?.matmul(&b)?, &expected)?;
    }
    Ok(())
}

/// Each operand repeats along a batch axis of the other, so that the batch is done in pieces.
fn crossed_batches(check: &mut Check) -> Outcome {
    let [m, k, n] = [8, 700, 7];
    for [outer, middle, inner] in [[2, 10, 11], [3, 2, 1]] {
        let (x, a) = check.drawn(&[outer, middle, 1, m, k], short)?;
        let (y, b) = check.drawn(&[inner, k, n], short)?;
        let products =
            x.chunks(m * k).flat_map(|x| y.chunks(k * n).map(|y| matmul(x, y, [m, k, n])));
        let expected: Vec<f32> = products.flatten().collect();
        check.same("real", a.matmul(&b)?, &expected)?;

        let backwards = a.slice(s![.., ..;-1])?.matmul(&b)?;
        check.same("reversed", backwards.slice(s![.., ..;-1])?, &expected)?;
        // Zeros in the imaginary parts add nothing, but they halve the length of a block.
        let (a, b) = (a.slice_axis(..500, -1)?, b.slice_axis(..500, -2)?);
        let complex = a.cast::<Complex32>()?.matmul(&b.cast()?)?;
        check.same("complex", complex.real()?, &a.matmul(&b)?.to_vec()?)?;
    }
    Ok(())
}

/// The same stack of matrices in each way that memory can hold it.
fn views<T: Element>(a: &Array<T>) -> Outcome<[(&'static str, Array<T>); 5]> {
    let flat = a.flatten()?;
    let shifted = concatenate([&flat.slice(s![..1])?, &flat], 0)?.slice(s![1..])?;
    Ok([
        ("by rows", a.clone()),
        ("by columns", a.swap_axes(1, 2)?.copy()?.swap_axes(1, 2)?),
        ("interleaved", a.t().copy()?.t()),
        ("stepped", stack([a, a], -1)?.slice_axis(0, -1)?),
        ("unaligned", shifted.reshape(a.shape())?),
    ])
}

/// Multiplies two stacks by rows, then with each other view of one and of the other.
fn in_every_view<T: Element>(
    check: &mut Check,
    a: &Array<T>,
    b: &Array<T>,
    expected: &[T],
) -> Outcome {
    let what = format!("{:?} by {:?}", a.shape(), b.shape());
    let multiply = |a: &Array<T>, b: &Array<T>| {
        AnyArray::from(a.clone()).matmul(&b.clone().into())?.downcast::<T>()
    };
    for (name, left) in &views(a)? {
        check.same(format!("{what}, the left {name}"), multiply(left, b)?, expected)?;
    }
    for (name, right) in &views(b)?[1..] {
        check.same(format!("{what}, the right {name}"), multiply(a, right)?, expected)?;
    }
    Ok(())
}

fn batch_product(
    check: &mut Check,
    [batch, m, k, n]: [usize; 4],
    draw: fn(&mut Random) -> f32,
) -> Outcome {
    let ((x, a), (y, b)) = (check.drawn(&[batch, m, k], draw)?, check.drawn(&[batch, k, n], draw)?);
    let products = x.chunks(m * k).zip(y.chunks(k * n)).flat_map(|(x, y)| matmul(x, y, [m, k, n]));
    in_every_view(check, &a, &b, &products.collect::<Vec<_>>())
}

/// Inner dimensions so short that each thread reads its own operands.
fn short_chains(check: &mut Check) -> Outcome {
    let shapes = [
        [301, 4, 4, 4],
        [50, 3, 3, 3],
        [3, 9, 7, 35],
        [5, 6, 13, 9],
        [2, 37, 24, 12],
        [2, 1, 1, 70],
    ];
    shapes.into_iter().try_for_each(|shape| batch_product(check, shape, short))?;
    let draws: [fn(&mut Random) -> f32; 3] =
        [Random::uniform, f32::hostile, |random| random.scaled(55..70)];
    draws.into_iter().try_for_each(|draw| batch_product(check, [70, 4, 4, 8], draw))
}

/// Small results of long chains: several to a block of threads, many tiles, and hundreds of blocks.
fn small_results(check: &mut Check) -> Outcome {
    // WGSL gives each of these a whole tile, which takes a software adapter minutes.
    if check.device.info().kind == isobit::DeviceKind::Software {
        return Ok(());
    }
    let shapes = [[2201, 1, 19, 2], [1101, 1, 1030, 1], [150, 30, 40, 29], [1, 17_000, 70, 3]];
    shapes.into_iter().try_for_each(|shape| batch_product(check, shape, short))?;
    product(check, [1, 300_001, 2], short, true)
}

/// The tilings of a large CUDA device that `tilings` does not reach, and tiles whose blocks run side by side.
fn deep_tilings(check: &mut Check) -> Outcome {
    let shapes =
        [[16_380, 36, 28], [28, 36, 4300], [5599, 21, 93], [515, 35, 601], [36, 33_800, 20]];
    shapes.into_iter().try_for_each(|shape| product(check, shape, short, true))?;
    if check.device.info().kind == isobit::DeviceKind::Software {
        return Ok(());
    }
    // The largest tile, over two blocks. The rows of `a` repeat.
    let [copies, rows, k, n] = [120, 17, 1028, 2040];
    let ((x, a), (y, b)) =
        (check.drawn(&[rows, k], Random::uniform)?, check.drawn(&[k, n], Random::uniform)?);
    let a = a.broadcast_to([copies, rows, k])?.reshape([copies * rows, k])?;
    let expected = matmul(&x, &y, [rows, k, n]).repeat(copies);
    for b in [by_columns(&b)?, b] {
        crate::check::compare("repeated rows", &a.matmul(&b)?.to_vec()?, &expected, |_| {
            String::new()
        })?;
    }
    Ok(())
}

/// Complex products that are tiny, thin and large.
fn complex_layouts(check: &mut Check) -> Outcome {
    let plain: fn(&mut Random) -> f32 = short;
    let shapes = [
        ([40, 3, 5, 2], f32::hostile as fn(&mut Random) -> f32),
        ([2, 5, 7, 33], plain),
        ([3, 70, 530, 1], plain),
        ([2, 9, 35, 7], f32::hostile),
        ([2, 290, 35, 451], plain),
        ([33, 33, 516, 36], plain),
    ];
    for ([batch, m, k, n], draw) in shapes {
        let draw = |random: &mut Random| Complex32::new(draw(random), draw(random));
        let ((x, a), (y, b)) =
            (check.drawn(&[batch, m, k], draw)?, check.drawn(&[batch, k, n], draw)?);
        let pairs = x.chunks(m * k).zip(y.chunks(k * n));
        let expected: Vec<_> = pairs.flat_map(|(x, y)| complex_product(x, y, [m, k, n])).collect();
        in_every_view(check, &a, &b, &expected)?;
    }
    // Enough of the largest tiles to fill a large GPU.
    let draw = |random: &mut Random| Complex32::new(short(random), short(random));
    let ((x, a), (y, b)) = (check.drawn(&[2040, 18], draw)?, check.drawn(&[18, 1020], draw)?);
    check.same("large", a.matmul(&b)?, &complex_product(&x, &y, [2040, 18, 1020]))
}

/// The real product of twice the depth, in which each row of `y` is followed by `i` times itself.
fn complex_product(x: &[Complex32], y: &[Complex32], [m, k, n]: [usize; 3]) -> Vec<Complex32> {
    let times_i = |z: &Complex32| Complex32::new(-z.im, z.re);
    let rows = y.chunks(n).flat_map(|row| row.iter().copied().chain(row.iter().map(times_i)));
    let rows: Vec<Complex32> = rows.collect();
    let parts =
        matmul::<f32>(bytemuck::cast_slice(x), bytemuck::cast_slice(&rows), [m, 2 * k, 2 * n]);
    bytemuck::pod_collect_to_vec(&parts)
}
