//! The forms of `take`, `put` and `bincount` that never wait, and their indices that are out of range.

use isobit::{AnyArray, DType, Error, OutOfRange};

use crate::Outcome;
use crate::check::{Check, refused};

cases! { "bounds":
    Normal take, Normal take_axis, Normal put, Normal put_axis, Normal put_many, Normal bincount, Normal deferred,
    Normal empty_axis,
}

const INDEX_TYPES: [DType; 5] = [DType::U8, DType::I32, DType::U32, DType::I64, DType::U64];
const MODES: [OutOfRange; 4] =
    [OutOfRange::Clip, OutOfRange::Wrap, OutOfRange::Skip, OutOfRange::Defer];

/// Indices into an axis of length `len`, with many duplicates and many at the edges of it and of `dtype`.
fn drawn_indices(
    check: &mut Check,
    shape: &[usize],
    len: usize,
    dtype: DType,
) -> Outcome<(Vec<i128>, AnyArray)> {
    let end = len as i64;
    let bits = check.random.vec(shape.iter().product(), |random| {
        let (inside, few, any) =
            (random.below(len) as i64, random.below(3) as i64, random.bits() as i64);
        let edge = random.pick(&[
            -1,
            end - 1,
            end,
            -end,
            -end - 1,
            2 * end,
            1 << 31,
            1 << 32,
            i64::MIN,
            i64::MAX,
        ]);
        random.pick(&[inside, inside, inside - end, few, edge, any]) as u64
    });
    let value = |&bits: &u64| match dtype {
        DType::U8 => i128::from(bits as u8),
        DType::I32 => i128::from(bits as i32),
        DType::U32 => i128::from(bits as u32),
        DType::I64 => i128::from(bits as i64),
        _ => i128::from(bits),
    };
    Ok((bits.iter().map(value).collect(), check.upload_bits(&bits, shape, dtype)?))
}

/// The place that an index names, if any.
fn place(index: i128, len: usize, mode: OutOfRange) -> Option<usize> {
    let len = len as i128;
    match mode {
        OutOfRange::Clip => Some(index.clamp(0, len - 1) as usize),
        OutOfRange::Wrap => Some(index.rem_euclid(len) as usize),
        _ => (-len..len).contains(&index).then(|| index.rem_euclid(len) as usize),
    }
}

/// Takes the error that `Defer` has left, which must name one of the `bad` indices.
fn settle(result: &AnyArray, mode: OutOfRange, bad: &[i128], axis_len: usize) {
    if mode == OutOfRange::Defer && !bad.is_empty() {
        let error = result.to_bytes().err();
        let named = |index, len| bad.contains(&index) && len == axis_len;
        assert!(
            matches!(error, Some(Error::IndexOutOfRange { index, len }) if named(index, len)),
            "{error:?}"
        );
    }
}

fn outside(indices: &[i128], len: usize) -> Vec<i128> {
    indices.iter().copied().filter(|&index| place(index, len, OutOfRange::Skip).is_none()).collect()
}

/// Each mode of `take`, the mode that places its indices alike, and the bits that it gives elsewhere.
fn take_modes(fill: &AnyArray, bits: u64) -> [(OutOfRange<&AnyArray>, OutOfRange, u64); 5] {
    [
        (OutOfRange::Clip, OutOfRange::Clip, 0),
        (OutOfRange::Wrap, OutOfRange::Wrap, 0),
        (OutOfRange::Skip, OutOfRange::Skip, 0),
        (OutOfRange::Defer, OutOfRange::Defer, 0),
        (OutOfRange::Fill(fill), OutOfRange::Skip, bits),
    ]
}

fn take(check: &mut Check) -> Outcome {
    let dtypes = [DType::U64, DType::F32, DType::U8, DType::F32, DType::U64];
    for (index_type, dtype) in INDEX_TYPES.into_iter().zip(dtypes) {
        let (x, a) = check.drawn_bits(&[7, 11], dtype)?;
        let (fill_bits, fill) = check.drawn_bits(&[], dtype)?;
        let (indices, at) = drawn_indices(check, &[3, 67], 77, index_type)?;
        for (mode, alike, otherwise) in take_modes(&fill, fill_bits[0]) {
            let got = a.take(&at, None, Some(mode))?;
            settle(&got, alike, &outside(&indices, 77), 77);
            let expected =
                indices.iter().map(|&index| place(index, 77, alike).map_or(otherwise, |i| x[i]));
            check.same_bits(
                &format!("{mode:?} by {index_type}"),
                &got,
                &Vec::from_iter(expected),
            )?;
        }
    }
    Ok(())
}

fn take_axis(check: &mut Check) -> Outcome {
    for (block @ [outer, len, inner], index_type) in
        [([3, 9, 5], DType::I32), ([1, 9, 64], DType::I64)]
    {
        let (x, a) = check.drawn_bits(&block, DType::F32)?;
        let (fill_bits, fill) = check.drawn_bits(&[], DType::F32)?;
        let (shared, shared_at) = drawn_indices(check, &[4, 5], len, index_type)?;
        let (own, own_at) = drawn_indices(check, &[outer, 20, inner], len, index_type)?;
        for (mode, alike, otherwise) in take_modes(&fill, fill_bits[0]) {
            let expected = |index: &dyn Fn(usize) -> i128| -> Vec<u64> {
                let read = |i: usize, k: usize| x[(i / inner / 20 * len + k) * inner + i % inner];
                (0..own.len())
                    .map(|i| place(index(i), len, alike).map_or(otherwise, |k| read(i, k)))
                    .collect()
            };
            let got = a.take(&shared_at, Some(1), Some(mode))?;
            assert_eq!(got.shape(), [outer, 4, 5, inner]);
            settle(&got, alike, &outside(&shared, len), len);
            check.same_bits(
                &format!("take_axis, {mode:?}"),
                &got,
                &expected(&|i| shared[i / inner % 20]),
            )?;
            let got = a.take_along_axis(&own_at, -2, Some(mode))?;
            settle(&got, alike, &outside(&own, len), len);
            check.same_bits(&format!("take_along_axis, {mode:?}"), &got, &expected(&|i| own[i]))?;
        }
    }
    Ok(())
}

/// Writes 67 slices of a block in each mode. With no `axis`, the block must be one line.
fn puts(
    check: &mut Check,
    block: [usize; 3],
    count: usize,
    axis: Option<isize>,
    [index_type, dtype]: [DType; 2],
) -> Outcome {
    let [outer, len, inner] = block;
    let (x, a) = check.drawn_bits(&block, dtype)?;
    let (indices, at) = drawn_indices(check, &[count], len, index_type)?;
    let (y, values) = check.drawn_bits(&[outer, count, inner], dtype)?;
    let values = if axis.is_some() { values } else { values.flatten()? };
    for (number, mode) in MODES.into_iter().enumerate() {
        // The target is shared, or its own, or its own and transposed.
        let mut target = [a.clone(), a.copy()?, a.t().copy()?.t()]
            .into_iter()
            .nth(number % 3)
            .expect("one of three");
        target.put(&at, &values, axis, Some(mode))?;
        settle(&target, mode, &outside(&indices, len), len);
        let mut expected = x.clone();
        for (i, &value) in y.iter().enumerate() {
            if let Some(k) = place(indices[i / inner % count], len, mode) {
                expected[(i / inner / count * len + k) * inner + i % inner] = value;
            }
        }
        check.same_bits(&format!("{mode:?} by {index_type}"), &target, &expected)?;
    }
    check.same_bits("the shared array", &a, &x)
}

/// The last write wins, on a short axis and on a long one.
fn put(check: &mut Check) -> Outcome {
    let dtypes = [DType::F32, DType::U8, DType::U64, DType::F32, DType::F32];
    for (index_type, dtype) in INDEX_TYPES.into_iter().zip(dtypes) {
        for len in [13, 1001] {
            puts(check, [1, len, 1], 67, None, [index_type, dtype])?;
        }
    }
    Ok(())
}

fn put_axis(check: &mut Check) -> Outcome {
    puts(check, [3, 13, 5], 67, Some(1), [DType::I32, DType::U8])?;
    puts(check, [2, 1001, 3], 67, Some(-2), [DType::I32, DType::U64])
}

/// Up to 4096 writes are one kernel. More go through a table of writers, or on a long axis a sort.
fn put_many(check: &mut Check) -> Outcome {
    puts(check, [1, 3001, 1], 4096, None, [DType::U32, DType::U8])?;
    puts(check, [1, 3001, 1], 4097, None, [DType::I64, DType::F32])?;
    puts(check, [1, 30_001, 1], 4097, None, [DType::I32, DType::U8])?;
    puts(check, [3, 1001, 11], 200, Some(1), [DType::U64, DType::U64])
}

/// A negative number does not count from the end.
fn bincount(check: &mut Check) -> Outcome {
    for (index_type, len) in INDEX_TYPES.into_iter().zip([200, 13, 1, 5000, 13]) {
        let (numbers, a) = drawn_indices(check, &[3, 667], len, index_type)?;
        let is_inside = |number: &i128| (0..len as i128).contains(number);
        let bad: Vec<i128> = numbers.iter().copied().filter(|number| !is_inside(number)).collect();
        for mode in MODES {
            let moves = matches!(mode, OutOfRange::Clip | OutOfRange::Wrap);
            let mut counts = vec![0; len];
            let counted = numbers.iter().filter(|number| moves || is_inside(number));
            counted.filter_map(|&number| place(number, len, mode)).for_each(|bin| counts[bin] += 1);
            let got = a.bincount_with(len, mode)?;
            settle(&got, mode, &bad, len);
            check.same_bits(&format!("{mode:?} of {index_type}"), &got, &counts)?;
        }
    }
    Ok(())
}

fn deferred(check: &mut Check) -> Outcome {
    let a = check.upload(&[5, 6, 7], &[3])?;
    let take = |indices: &[i32]| a.take_with(&a.device().array(indices)?, OutOfRange::Defer);
    check.same("no bad index", take(&[-3, 2, 0])?, &[5, 7, 5])?;

    // The earliest error survives later checks, and comes once, from any result that this thread reads.
    let results = [take(&[1])?, take(&[0, -4])?, take(&[9])?, take(&[2])?];
    let elsewhere = std::thread::scope(|scope| scope.spawn(|| a.to_vec()).join());
    assert_eq!(elsewhere.expect("the thread does not panic"), Ok(vec![5, 6, 7]));
    assert_eq!(a.to_vec(), Err(Error::IndexOutOfRange { index: -4, len: 3 }));
    for (got, expected) in results.into_iter().zip([&[6][..], &[5, 0], &[0], &[7]]) {
        check.same("after the error", got, expected)?;
    }

    // A call that fails at once leaves no error behind.
    let (mut target, bad) = (a.clone(), check.upload(&[8, 9], &[2])?);
    refused(target.put_with(&bad, &a, OutOfRange::Defer), &["put", "[2]", "[3]"])?;
    refused(a.take_axis_with(&bad, 1, OutOfRange::Defer), &["axis 1"])?;
    check.same("unchanged", target, &[5, 6, 7])?;
    check.same("filled", a.take_along_axis_with(&bad, 0, OutOfRange::Fill(-1))?, &[-1, -1])
}

fn empty_axis(check: &mut Check) -> Outcome {
    let (mut none, at) = (check.device.zeros::<i32>([0])?, check.upload(&[0, 1], &[2])?);
    for mode in [OutOfRange::Clip, OutOfRange::Wrap] {
        refused(none.put_with(&at, 1, mode), &["length 0"])?;
        refused(at.bincount_with(0, mode), &["length 0"])?;
    }
    refused(none.take_with(&at, OutOfRange::Clip), &["length 0"])?;
    refused(
        none.take_with(&at, OutOfRange::Defer).and_then(|got| got.to_vec()),
        &["out of range", "length 0"],
    )?;
    check.same("skip", none.take_with(&at, OutOfRange::Skip)?, &[0, 0])?;
    check.same("fill", none.take_with(&at, OutOfRange::Fill(4))?, &[4, 4])?;
    check.same("no bins", at.bincount_with(0, OutOfRange::Skip)?, &[])?;
    check.same("no numbers", none.bincount_with(2, OutOfRange::Defer)?, &[0, 0])?;
    check.same("no indices", at.take_with(&none, OutOfRange::Defer)?, &[])?;
    let mut target = at.clone();
    target.put_with(&none, 9, OutOfRange::Defer)?;
    check.same("no writes", target, &[0, 1])?;
    none.put_with(&at, 1, OutOfRange::Skip)?;
    check.same("no places", none, &[])
}
