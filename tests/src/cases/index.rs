//! Moves: transposes, gathers, writes, joins and constructors.

use isobit::{Complex32, concatenate, map, s, stack};

use crate::Outcome;
use crate::check::Check;
use crate::data::Sample;
use crate::oracle::map_lines;

cases! { "index":
    Quick transpose_f32 = transpose::<f32>, Normal transpose_u8 = transpose::<u8>, Normal transpose_f64 = transpose::<f64>,
    Quick moves_f32 = moves::<f32>, Normal moves_u8 = moves::<u8>, Normal moves_complex = moves::<Complex32>,
    Normal constructors, Normal copy_on_write, Normal many_inputs, Normal broadcasting, Normal reads_at_offsets,
    Normal repeated_along_rows,
}

fn transpose<T: Sample>(check: &mut Check) -> Outcome {
    for [batch, rows, cols] in [
        [1, 0, 5],
        [1, 1, 70],
        [1, 16, 16],
        [1, 63, 65],
        [1, 64, 128],
        [3, 130, 33],
        [1, 300, 1001],
    ] {
        let (x, a) = check.hostile::<T>(&[batch, rows, cols])?;
        let at =
            |i: usize, row: usize| x[(i / (rows * cols) * rows + row) * cols + i / rows % cols];
        let all: Vec<usize> = (0..x.len()).collect();
        check.each("transpose", a.permute([0, 2, 1])?.copy()?, &all, |i| at(i, i % rows))?;
        check.each("rotate", a.slice(s![.., ..;-1])?.permute([0, 2, 1])?.copy()?, &all, |i| {
            at(i, rows - 1 - i % rows)
        })?;
    }
    Ok(())
}

fn moves<T: Sample>(check: &mut Check) -> Outcome {
    let block = [5, 41, 3];
    let ((x, a), (picks, indices)) = (
        check.hostile::<T>(&block)?,
        check.drawn(&[2, 30], |random| random.below(82) as i32 - 41)?,
    );
    let place = |index: i32| index.rem_euclid(41) as usize;
    check.same(
        "take_axis",
        a.take_axis(&indices, 1)?,
        &map_lines(&x, block, |line| picks.iter().map(|&i| line[place(i)]).collect()),
    )?;
    check.each("take", a.take(&indices.cast::<i64>()?)?, &picks, |i| {
        x[i.rem_euclid(615) as usize]
    })?;

    let ((y, values), mut written, mut expected) =
        (check.hostile::<T>(&[5, 2, 30, 3])?, a.clone(), x.clone());
    written.put_axis(&indices, &values, 1)?;
    (0..y.len())
        .for_each(|i| expected[(i / 180 * 41 + place(picks[i / 3 % 60])) * 3 + i % 3] = y[i]);
    check.same("put_axis", written.clone(), &expected)?;

    written.assign(s![1..4, 2..;13], values.slice(s![0, 0, ..3])?)?;
    (0..27)
        .for_each(|i| expected[((1 + i / 9) * 41 + 2 + 13 * (i / 3 % 3)) * 3 + i % 3] = y[i % 9]);
    check.same("assign", written, &expected)?;

    let joined = concatenate([&a, &a.slice(s![.., 0..0])?, &a.slice(s![.., ..7;-1])?], 1)?;
    check.same(
        "concatenate",
        joined,
        &map_lines(&x, block, |line| line.iter().chain(line[..7].iter().rev()).copied().collect()),
    )?;
    check.same("stack", stack([&a, &a], -1)?, &x.iter().flat_map(|&x| [x, x]).collect::<Vec<_>>())
}

fn constructors(check: &mut Check) -> Outcome {
    let device = check.device.clone();
    check.same("zeros", device.zeros::<u8>([3, 3])?, &[0; 9])?;
    check.same("ones", device.ones::<Complex32>([5])?, &[Complex32::ONE; 5])?;
    check.same("full", device.full([], -0.0f64)?, &[-0.0])?;
    check.same("eye", device.eye::<f32>(2)?, &[1.0, 0.0, 0.0, 1.0])?;
    check.same("arange", device.arange::<i64>(5000)?, &(0..5000).collect::<Vec<_>>())?;
    // An infinity or a NaN stays on the diagonal.
    let diagonal = device.array(&[f32::INFINITY, f32::NAN])?.diagflat()?;
    check.same("diagflat", diagonal.clone(), &[f32::INFINITY, 0.0, 0.0, f32::NAN])?;
    check.same("diagonal", diagonal.diagonal()?, &[f32::INFINITY, f32::NAN])
}

fn copy_on_write(check: &mut Check) -> Outcome {
    let mut a = check.device.arange::<i32>(6)?;
    let (clone, mut view) = (a.clone(), a.slice(s![..3])?);
    a.assign(s![1..], a.slice(s![..-1])?)?;
    view.assign(s![0], 9)?;
    check.same("shifted", a, &[0, 0, 1, 2, 3, 4])?;
    check.same("view", view, &[9, 1, 2])?;
    check.same("clone", clone, &[0, 1, 2, 3, 4, 5])?;
    let mut repeated = check.device.array(&[1, 2])?.broadcast_to([2, 2])?;
    repeated.assign(s![0, 0], 7)?;
    check.same("broadcast", repeated, &[7, 2, 1, 2])
}

/// More inputs than an adapter has bindings, and than CUDA passes as arguments.
fn many_inputs(check: &mut Check) -> Outcome {
    let (mut arrays, mut expected) = (Vec::new(), vec![0i32; 37]);
    for _ in 0..45 {
        let (x, a) = check.hostile::<i32>(&[38])?;
        expected
            .iter_mut()
            .zip(&x[1..])
            .for_each(|(sum, &x)| *sum = sum.wrapping_mul(3).wrapping_add(x));
        arrays.push(a.slice(s![1..])?);
    }
    check.same(
        "45 inputs",
        map(&arrays[..], |x| x[1..].iter().fold(x[0], |sum, &x| sum * 3 + x))?,
        &expected,
    )
}

fn broadcasting(check: &mut Check) -> Outcome {
    let ((x, a), (y, b)) = (
        check.hostile::<i32>(&[2, 1, 2, 1, 2, 1, 2, 1])?,
        check.hostile::<i32>(&[3, 1, 3, 1, 3, 1, 3])?,
    );
    let digits = |i: usize, base: usize, skip: usize| {
        (0..4).fold(0, |at, place| at + i / 6usize.pow(place) % 6 / skip % base * base.pow(place))
    };
    let all: Vec<usize> = (0..1296).collect();
    check.each("rank 8", (&a - &b)?, &all, |i| x[digits(i, 2, 3)].wrapping_sub(y[digits(i, 3, 1)]))
}

/// Inputs and indices that are the same along each row, or along several. The rows are short, long, and
/// long enough to be shared between threads.
fn repeated_along_rows(check: &mut Check) -> Outcome {
    for [groups, rows, len] in [[5, 61, 8], [2, 9, 341], [3, 1, 1025], [2, 3, 30_011]] {
        let (x, a) = check.hostile::<i64>(&[groups, rows, len])?;
        let (y, by_row) = check.hostile::<i64>(&[groups, rows, 1])?;
        let (z, by_group) = check.hostile::<i64>(&[groups, 1, 1])?;
        let all: Vec<usize> = (0..x.len()).collect();
        let mixed = map((&a, &by_row, &by_group), |a, row, group| a + (row ^ group).maximum(row))?;
        check.each("map", mixed, &all, |i| {
            let (row, group) = (y[i / len], z[i / len / rows]);
            x[i].wrapping_add((row ^ group).max(row))
        })?;
        check.each("copy", by_row.broadcast_to(a.shape())?.copy()?, &all, |i| y[i / len])?;

        let count = groups * rows;
        let mut matrix = a.reshape([count, len])?;
        let (places, indices) = check.drawn(&[count], |random| random.below(count) as u32)?;
        let taken = matrix.take_axis(&indices, 0)?;
        check.each("take", taken, &all, |i| x[places[i / len] as usize * len + i % len])?;

        let mut expected = x.clone();
        for (&place, &value) in places.iter().zip(&y) {
            expected[place as usize * len..][..len].fill(value);
        }
        matrix.put_axis(&indices, &by_row.reshape([count, 1])?, 0)?;
        check.same("put", matrix, &expected)?;
    }
    Ok(())
}

/// Transfers that start off a word's edge, and that are longer than one staging buffer.
fn reads_at_offsets(check: &mut Check) -> Outcome {
    let (x, a) = check.drawn(&[(33 << 20) + 5], |random| random.bits() as u8)?;
    [(0, x.len()), (1, 2), (3, 70_001), (7, x.len() - 1)]
        .into_iter()
        .try_for_each(|(start, end)| check.same("bytes", a.slice(s![start..end])?, &x[start..end]))
}
