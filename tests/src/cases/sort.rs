//! Sorts, and what follows from order.

use isobit::{DeviceKind, Ordered, Side, Sort, SortAlgorithm};

use crate::Outcome;
use crate::check::Check;
use crate::data::{LENGTHS, Random, Sample};
use crate::oracle::{argsort, gather, map_lines, order};

cases! { "sort":
    Quick floats, Normal lengths, Normal long, Normal patterns, Normal axes, Normal wide_values, Normal close_keys,
    Normal keys_u8 = typed::<u8>, Normal keys_i32 = typed::<i32>, Normal keys_u32 = typed::<u32>,
    Normal keys_i64 = typed::<i64>, Normal keys_u64 = typed::<u64>, Normal keys_f64 = typed::<f64>,
    Normal top_k_f32 = top_k::<f32>, Normal top_k_i64 = top_k::<i64>,
    Normal top_share_u8 = top_share::<u8>, Normal top_share_f32 = top_share::<f32>, Normal top_share_f64 = top_share::<f64>,
    Normal unique_f32 = unique::<f32>, Normal unique_i64 = unique::<i64>,
    Normal searchsorted_f32 = searchsorted::<f32>, Normal searchsorted_u64 = searchsorted::<u64>, Normal histograms,
    Normal rows_u8 = rows::<u8>, Normal rows_f32 = rows::<f32>,
    Normal rows_i64 = rows::<i64>, Normal rows_f64 = rows::<f64>,
    Normal long_rows, Normal long_pairs, Normal shared_tops,
    Quick pairs = |check| hostile::<f64>(check, [2, 5003, 1], true),
    Normal even_edges,
}

/// `sort`, `argsort` and `sort_by_key` along the middle axis.
pub fn all_three<T: Ordered>(
    check: &mut Check,
    x: &[T],
    block: [usize; 3],
    descending: bool,
    algorithm: SortAlgorithm,
) -> Outcome {
    let options = if descending { Sort::descending() } else { Sort::ascending() }
        .axis(1)
        .algorithm(algorithm);
    let (a, indices) =
        (check.upload(x, &block)?, map_lines(x, block, |line| argsort(line, descending)));
    let [_, len, inner] = block;
    let flat =
        |(i, &k): (usize, &u32)| ((i / inner / len * len + k as usize) * inner + i % inner) as u32;
    let places: Vec<u32> = indices.iter().enumerate().map(flat).collect();
    check.same("sort", a.sort_with(options)?, &gather(x, &places))?;
    check.same("argsort", a.argsort_with(options)?, &indices)?;
    let (y, b) = check.drawn(&block, |random| random.bits() as u32)?;
    let (keys, values) = a.sort_by_key_with(&b, options)?;
    check.same("keys", keys, &gather(x, &places))?;
    check.same("values", values, &gather(&y, &places))
}

fn hostile<T: Ordered + Sample>(check: &mut Check, block: [usize; 3], descending: bool) -> Outcome {
    let x = check.random.vec(block.iter().product(), T::hostile);
    all_three(check, &x, block, descending, SortAlgorithm::Tuned)
}

fn floats(check: &mut Check) -> Outcome {
    hostile::<f32>(check, [1, 30_011, 1], false)?;
    hostile::<f32>(check, [9, 700, 1], false)
}

fn lengths(check: &mut Check) -> Outcome {
    LENGTHS.iter().try_for_each(|&len| {
        [false, true]
            .into_iter()
            .try_for_each(|descending| hostile::<f32>(check, [1, len, 1], descending))
    })
}

/// Long enough for the largest tiles.
fn long(check: &mut Check) -> Outcome {
    hostile::<f32>(check, [1, (1 << 22) + 77, 1], false)
}

/// Keys on both sides of 0 whose differences just fit, or just pass, a whole number of bytes.
fn close_keys(check: &mut Check) -> Outcome {
    for span in [1 << 8, 1 << 16, 1 << 24] {
        for (rows, len, excess) in [(7, 300, 0), (7, 300, 1), (1, 140_001, 1)] {
            let (least, greatest) = (-3, span - 4 + excess);
            let draw = |random: &mut Random| least + random.below(span as usize) as i32;
            let mut x = check.random.vec(rows * len, draw);
            x[..2].copy_from_slice(&[greatest, least]);
            all_three(check, &x, [rows, len, 1], span == 1 << 16, SortAlgorithm::Tuned)?;
        }
    }
    Ok(())
}

fn patterns(check: &mut Check) -> Outcome {
    let patterns: [fn(usize) -> f32; 4] =
        [|_| 2.5, |i| i as f32, |i| -(i as f32), |i| (i * i % 3) as f32];
    patterns.into_iter().try_for_each(|key| {
        all_three(
            check,
            &(0..70_001).map(key).collect::<Vec<_>>(),
            [1, 70_001, 1],
            false,
            SortAlgorithm::Tuned,
        )
    })
}

fn axes(check: &mut Check) -> Outcome {
    for block in [
        [3, 0, 2],
        [5, 1, 3],
        [3000, 2, 1],
        [70, 33, 3],
        [5, 512, 1],
        [3, 2048, 1],
        [3, 2049, 2],
        [257, 2050, 1],
    ] {
        hostile::<f32>(check, block, block[0] == 3)?;
    }
    Ok(())
}

fn typed<T: Ordered + Sample>(check: &mut Check) -> Outcome {
    hostile::<T>(check, [1, 20_003, 1], false)?;
    hostile::<T>(check, [7, 100, 1], true)
}

/// Rows for a sorting network, for each size of tile, and for several tiles.
fn rows<T: Ordered + Sample>(check: &mut Check) -> Outcome {
    for (rows, len) in
        [(5, 257), (3, 1024), (3, 1025), (2, 4096), (2, 4097), (16, 9001), (3, 16_385)]
    {
        hostile::<T>(check, [rows, len, 1], len % 2 == 0)?;
    }
    Ok(())
}

/// Enough keys for the largest tiles, in an odd number of rows.
fn long_rows(check: &mut Check) -> Outcome {
    hostile::<i32>(check, [61, 70_001, 1], true)
}

fn long_pairs(check: &mut Check) -> Outcome {
    hostile::<f64>(check, [1, (1 << 22) + 5, 1], false)
}

fn wide_values(check: &mut Check) -> Outcome {
    let ((x, a), (y, b)) = (check.hostile::<f32>(&[5000])?, check.hostile::<f64>(&[5000])?);
    check.same("f64 values", a.sort_by_key(&b)?.1, &gather(&y, &argsort(&x, false)))?;
    let (y, b) = check.hostile::<bool>(&[5000])?;
    check.same("bool values", a.sort_by_key(&b)?.1, &gather(&y, &argsort(&x, false)))
}

fn top_k<T: Ordered + Sample>(check: &mut Check) -> Outcome {
    let cases = [
        ([1, 9, 1], 0),
        ([1, 9, 1], 9),
        ([20, 300, 2], 7),
        ([1, 300_007, 1], 1),
        ([1, 300_007, 1], 100),
        ([1, 270_000, 1], 16_000),
        ([3, 50_001, 2], 33),
    ];
    top_k_of::<T>(check, &cases)
}

/// A large share of the row.
fn top_share<T: Ordered + Sample>(check: &mut Check) -> Outcome {
    top_k_of::<T>(check, &[([1, 9001, 1], 9000), ([2, 50_001, 3], 9000)])
}

fn top_k_of<T: Ordered + Sample>(check: &mut Check, cases: &[([usize; 3], usize)]) -> Outcome {
    for &(block, k) in cases {
        // Each value stands a few times, so that ties cross the edge of the selection.
        let pool = check.random.vec(1 + block[1] / 3, T::hostile);
        let pool: Vec<T> = pool
            .into_iter()
            .enumerate()
            .filter(|&(i, x)| i < 20 || !crate::oracle::is_nan(x))
            .map(|x| x.1)
            .collect();
        let (x, a) = check.drawn(&block, |random| random.pick(&pool))?;
        let (values, indices) = a.top_k_axis(k, 1)?;
        check.same(
            "indices",
            indices,
            &map_lines(&x, block, |line| argsort(line, true)[..k].to_vec()),
        )?;
        check.same(
            "values",
            values,
            &map_lines(&x, block, |line| gather(line, &argsort(line, true)[..k])),
        )?;
    }
    Ok(())
}

fn unique<T: Ordered + Sample>(check: &mut Check) -> Outcome {
    for len in [0, 1, 30_000] {
        let (x, a) = check.hostile::<T>(&[len])?;
        let sorted = gather(&x, &argsort(&x, false));
        let runs: Vec<&[T]> = sorted.chunk_by(|&a, &b| order(a, b).is_eq()).collect();
        let (values, counts) = a.unique()?;
        check.each("values", values, &runs, |run| run[0])?;
        check.each("counts", counts, &runs, |run| run.len() as u64)?;
    }
    Ok(())
}

fn searchsorted<T: Ordered + Sample>(check: &mut Check) -> Outcome {
    for len in [0, 1, 255, 256, 3000] {
        let ((x, a), (y, b)) = (check.hostile::<T>(&[len])?, check.hostile::<T>(&[2000])?);
        let (sorted, count) =
            (a.sort()?, |keep: &dyn Fn(T) -> bool| x.iter().filter(|&&x| keep(x)).count() as u32);
        check.each("left", sorted.searchsorted(&b, Side::Left)?, &y, |y| {
            count(&|x| order(x, y).is_lt())
        })?;
        check.each("right", sorted.searchsorted(&b, Side::Right)?, &y, |y| {
            count(&|x| order(x, y).is_le())
        })?;
    }
    Ok(())
}

fn histograms(check: &mut Check) -> Outcome {
    for (len, bins) in [(0, 3), (100_000, 10), (100_000, 5000)] {
        let ((x, a), mut counts) =
            (check.drawn(&[len], |random| random.below(bins - 1) as i32)?, vec![0; bins]);
        x.iter().for_each(|&x| counts[x as usize] += 1);
        check.same("bincount", a.bincount(bins)?, &counts)?;
    }
    let edges = [-1.0, -0.5, 0.0, 1e-40, 0.25, 0.25, 1.0f32];
    let draw = |random: &mut Random| {
        let choices = [random.uniform(), f32::hostile(random), random.pick(&edges)];
        random.pick(&choices)
    };
    let (x, a) = check.drawn(&[50_000], draw)?;
    let count = |bin: &[f32]| {
        x.iter().filter(|&&x| bin[0] <= x && (x < bin[1] || (x == 1.0 && bin[1] == 1.0))).count()
            as u64
    };
    check.same(
        "histogram",
        a.histogram(&check.device.array(&edges)?)?,
        &edges.windows(2).map(count).collect::<Vec<_>>(),
    )
}

/// The elements are edges, their neighbours, and hostile values.
fn counts_between<T: Ordered + Sample>(
    check: &mut Check,
    edges: &[T],
    near: impl Fn(T) -> [T; 2],
) -> Outcome {
    let mut x: Vec<T> =
        edges.iter().flat_map(|&edge| [&near(edge)[..], &[edge]].concat()).collect();
    x.extend(check.random.vec(3000, T::hostile));
    let last = edges.len() - 1;
    let count = |bin: usize| {
        let is_in = |&&x: &&T| {
            let is_on_last_edge = bin + 1 == last && x == edges[last];
            edges[bin] <= x && (x < edges[bin + 1] || is_on_last_edge)
        };
        x.iter().filter(is_in).count() as u64
    };
    let got = check.device.array(&x)?.histogram(&check.device.array(edges)?)?;
    check.each("histogram", got, &Vec::from_iter(0..last), count)
}

/// Edges that are even, nearly even, or too close or too far apart for an `f32` to tell.
fn even_edges(check: &mut Check) -> Outcome {
    for (first, width, bins) in
        [(-4.0, 0.08, 100), (1e6, 0.1, 30), (0.0, 1e-44, 7), (-3e38, 6e37, 10), (0.0, 1.0, 1)]
    {
        let mut edges: Vec<f32> =
            (0..=bins).map(|i| (first + width * f64::from(i)) as f32).collect();
        counts_between(check, &edges, |edge| [edge.next_down(), edge.next_up()])?;
        edges[bins as usize / 2] -= 0.4 * width as f32;
        counts_between(check, &edges, |edge| [edge.next_down(), edge.next_up()])?;
    }
    let doubles: Vec<f64> = (0..=50).map(|i| f64::from(i) * 0.1 - 1.0).collect();
    counts_between(check, &doubles, |edge| [edge.next_down(), edge.next_up()])?;
    for (first, width) in [(-300, 7), (1 << 60, 1 << 45), (1 << 60, 3)] {
        let edges: Vec<i64> = (0..=90).map(|i| first + i * width).collect();
        counts_between(check, &edges, |edge| [edge - 1, edge + 1])?;
    }
    counts_between::<u8>(check, &[1, 64, 128, 192, 254], |edge| [edge - 1, edge + 1])
}

/// Keys whose top bytes each look random, and yet take few values together. The lengths depend on the device, so
/// there is no digest.
fn shared_tops(check: &mut Check) -> Outcome {
    let mut own = Check::new(&check.device, "shared_tops");
    let longest = if check.device.info().kind == DeviceKind::Software { 3000 } else { 200_000 };
    for (len, distinct) in [(3000, 1000), (longest / 2, 60), (longest, 300)] {
        let tops = own.random.vec(distinct, |random| random.bits() << 24);
        let (keys, array) =
            own.drawn(&[len], |random| random.pick(&tops) | random.below(1 << 12) as u64)?;
        own.same(len, array.argsort()?, &argsort(&keys, false))?;
    }
    Ok(())
}
