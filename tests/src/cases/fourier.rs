//! Fourier transforms.

use std::ops::RangeInclusive;

use isobit::{AnyArray, DType, Fft, Scaling, s};
use rayon::prelude::*;

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::Sample;
use crate::oracle::field::Field;
use crate::oracle::fourier::{Recipe, relative_error, scaled};
use crate::oracle::{from_lines, lines};

type Single = [f32; 2];
type Double = [f64; 2];

cases! { "fourier":
    Quick kernels,
    Normal every_single_length = |check| lengths::<Single>(check, 1..=300),
    Normal every_double_length = |check| lengths::<Double>(check, 1..=300),
    Normal single_blocks = blocks::<Single>, Normal double_blocks = blocks::<Double>,
    Normal single_options = options::<Single>, Normal double_options = options::<Double>,
    Normal long_lines, Normal two_large_primes = |check| long_line::<Single>(check, 257 * 263), Normal extremes, Normal views, Normal frequencies, Normal errors,
    Normal many_primes,
    Heavy longest_singles = longest::<Single>, Heavy longest_doubles = longest::<Double>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Fft,
    Ifft,
    Rfft,
    Irfft,
}

fn uniform<T: Field>(check: &mut Check, len: usize) -> Vec<T> {
    check.random.vec(len, |random| T::of_parts([random.uniform_f64(), random.uniform_f64()]))
}

fn real_part<T: Field>(z: T) -> T {
    T::of_parts([z.parts()[0], 0.0])
}

/// What the contract makes of one line, as complex numbers.
fn expected_line<T: Field>(
    recipe: &mut Recipe<T>,
    line: &[T],
    kind: Kind,
    len: usize,
    scaling: Scaling,
) -> Vec<T> {
    let given = |j: usize| line.get(j).copied().unwrap_or_default();
    let term = |j: usize| match kind {
        Kind::Fft => given(j),
        Kind::Ifft => given(j).conj(),
        Kind::Rfft => real_part(given(j)),
        Kind::Irfft if j == 0 || 2 * j == len => real_part(given(j)),
        Kind::Irfft if 2 * j < len => given(j).conj(),
        Kind::Irfft => given(len - j),
    };
    let scale = match (scaling, kind) {
        (Scaling::Ortho, _) => (1.0 / len as f64).sqrt(),
        (Scaling::Forward, Kind::Fft | Kind::Rfft)
        | (Scaling::Backward, Kind::Ifft | Kind::Irfft) => 1.0 / len as f64,
        _ => 1.0,
    };
    let result = |z: T| match kind {
        Kind::Fft | Kind::Rfft => scaled(z, scale),
        Kind::Ifft => scaled(z.conj(), scale),
        Kind::Irfft => real_part(scaled(z, scale)),
    };
    let kept = if kind == Kind::Rfft { len / 2 + 1 } else { len };
    recipe
        .transform(&Vec::from_iter((0..len).map(term)))
        .into_iter()
        .take(kept)
        .map(result)
        .collect()
}

/// The same along an axis of an array. It gives the new shape too.
fn expected<T: Field>(
    (x, shape): (Vec<T>, Vec<usize>),
    kind: Kind,
    (axis, len): (usize, usize),
    scaling: Scaling,
) -> (Vec<T>, Vec<usize>) {
    let [outer, inner] = [&shape[..axis], &shape[axis + 1..]].map(|axes| axes.iter().product());
    let mut recipe = Recipe::default();
    let of_line = |line: &Vec<T>| expected_line(&mut recipe, line, kind, len, scaling);
    let results = Vec::from_iter(lines(&x, [outer, shape[axis], inner]).iter().map(of_line));
    let kept = results[0].len();
    (
        from_lines(&results, [outer, kept, inner]),
        [&shape[..axis], &[kept], &shape[axis + 1..]].concat(),
    )
}

/// The transform of complex numbers, or for `rfft` of their real parts, as complex numbers.
fn run(x: &AnyArray, kind: Kind, options: Fft) -> isobit::Result<AnyArray> {
    match kind {
        Kind::Fft => x.fft(options),
        Kind::Ifft => x.ifft(options),
        Kind::Rfft => x.real()?.rfft(options),
        Kind::Irfft => x.irfft(options)?.cast(x.dtype()),
    }
}

/// Compares a transform along the middle axis of a block with the recipe, and gives it.
fn against_recipe<T: Field>(
    check: &mut Check,
    x: &[T],
    block: [usize; 3],
    kind: Kind,
) -> Outcome<Vec<T>> {
    let got = run(&check.upload_floats(x, &block)?, kind, Fft::along(1).lengths([block[1]]))?;
    let (results, _) =
        expected((x.to_vec(), block.to_vec()), kind, (1, block[1]), Scaling::Backward);
    check.same_floats(&format!("{kind:?} of {block:?}"), &got, &results)?;
    Ok(results)
}

fn of_uniform<T: Field>(check: &mut Check, block: [usize; 3], kind: Kind) -> Outcome {
    let x = uniform::<T>(check, block.iter().product());
    against_recipe(check, &x, block, kind).map(drop)
}

/// Fails unless `y` is as close to the transform of `x` as the contract says, at every `step`th term.
fn must_be_accurate<T: Field>(x: &[T], y: &[T], step: usize) {
    let is_smooth = (2..=251).fold(x.len(), |rest, factor| {
        std::iter::successors(Some(rest), |rest| (rest % factor == 0).then_some(rest / factor))
            .last()
            .unwrap()
    }) == 1;
    let bound = if is_smooth { 0.5 } else { 0.75 } * (1.0 + (x.len() as f64).log2()).sqrt();
    let error = relative_error(x, y, step) / T::EPSILON;
    assert!(error <= bound, "a length of {} has an error of {error} epsilons", x.len());
}

/// One call for each kernel: rounds in one pass and in two, a large radix, and a convolution.
fn kernels(check: &mut Check) -> Outcome {
    for block in [[5, 120, 1], [1, 1024, 6], [3, 38, 1], [2, 257, 1]] {
        of_uniform::<Single>(check, block, Kind::Fft)?;
    }
    of_uniform::<Double>(check, [3, 34 * 6, 1], Kind::Ifft)
}

/// So many lines of a prime length that a CPU with a few threads takes them in pieces.
fn many_primes(check: &mut Check) -> Outcome {
    of_uniform::<Double>(check, [2, 257, 264], Kind::Fft)?;
    of_uniform::<Single>(check, [33, 257, 16], Kind::Ifft)
}

/// A GPU compiles kernels for most lengths, so they are tried side by side.
fn lengths<T: Field + Send + Sync>(check: &mut Check, lengths: RangeInclusive<usize>) -> Outcome {
    let inputs = Vec::from_iter(lengths.map(|len| uniform::<T>(check, len)));
    let try_line = |x: &Vec<T>| -> Outcome<_> {
        let y = expected_line(&mut Recipe::default(), x, Kind::Fft, x.len(), Scaling::Backward);
        must_be_accurate(x, &y, 1);
        Ok((check.upload_floats(x, &[x.len()])?.fft(Fft::default())?, y))
    };
    for (got, y) in inputs.par_iter().map(try_line).collect::<Outcome<Vec<_>>>()? {
        check.same_floats("fft", &got, &y)?;
    }
    Ok(())
}

/// The oracle takes each line alone, so these show that no line depends on its batch.
fn blocks<T: Field>(check: &mut Check) -> Outcome {
    let blocks = [
        [700, 2, 1],
        [300, 16, 1],
        [37, 26, 1],
        [19, 512, 1],
        [3, 1024, 1],
        [2, 4096, 1],
        [2, 3125, 1],
        [5, 8, 2],
        [4, 100, 3],
        [2, 7, 333],
        [3, 64, 20],
        [1, 2310, 5],
        [150, 17, 1],
        [2, 251, 13],
        [2, 19 * 23 * 4, 2],
        [2, 263 * 6, 3],
    ];
    for (number, block) in blocks.into_iter().enumerate() {
        of_uniform::<T>(
            check,
            block,
            [Kind::Fft, Kind::Ifft, Kind::Rfft, Kind::Fft, Kind::Irfft][number % 5],
        )?;
    }
    Ok(())
}

/// Lengths that cut and pad, each scaling, and several axes in any order.
fn options<T: Field>(check: &mut Check) -> Outcome {
    let calls: [(&[(usize, usize)], Scaling); 5] = [
        (&[(2, 9)], Scaling::Ortho),
        (&[(1, 1)], Scaling::Forward),
        (&[(0, 269)], Scaling::Backward),
        (&[(2, 20), (0, 3)], Scaling::Forward),
        (&[(0, 4), (1, 6), (2, 12)], Scaling::Ortho),
    ];
    let shape = vec![4, 6, 12];
    let x = uniform::<T>(check, 4 * 6 * 12);
    for kind in [Kind::Fft, Kind::Ifft, Kind::Rfft, Kind::Irfft] {
        for (axes, scaling) in calls {
            let (&last, others) = axes.split_last().unwrap();
            let other_kind =
                if matches!(kind, Kind::Fft | Kind::Rfft) { Kind::Fft } else { Kind::Ifft };
            let mut steps = Vec::from_iter(others.iter().rev().map(|&axis| (other_kind, axis)));
            steps.insert(if kind == Kind::Irfft { steps.len() } else { 0 }, (kind, last));
            let take = |array, (kind, axis)| expected(array, kind, axis, scaling);
            let (results, new_shape) = steps.into_iter().fold((x.clone(), shape.clone()), take);

            let (numbers, lengths): (Vec<isize>, Vec<usize>) =
                axes.iter().map(|&(axis, len)| (axis as isize, len)).unzip();
            let options = Fft::along(numbers).lengths(lengths).scaling(scaling);
            let got = run(&check.upload_floats(&x, &shape)?, kind, options)?;
            assert_eq!(got.shape(), new_shape);
            check.same_floats(&format!("{kind:?} along {axes:?}"), &got, &results)?;
        }
    }
    Ok(())
}

fn long_line<T: Field>(check: &mut Check, len: usize) -> Outcome {
    let x = uniform::<T>(check, len);
    let y = against_recipe(check, &x, [1, len, 1], Kind::Fft)?;
    must_be_accurate(&x, &y, (len / 50) | 1);
    Ok(())
}

/// Their last stages have coarse twiddles.
fn long_lines(check: &mut Check) -> Outcome {
    for len in [1 << 14, 49 * 25 * 9, 4099, 2053 * 17, 257 * 24] {
        long_line::<Single>(check, len)?;
    }
    long_line::<Double>(check, 1 << 13)?;
    long_line::<Double>(check, 1031)
}

fn longest<T: Field>(check: &mut Check) -> Outcome {
    let lengths =
        [1 << 24, 7 * 7 * 125 * 27 * 16, 1_000_003, 65_537 * 12, 251 * 241 * 8, 257 * 263 * 6];
    lengths.into_iter().try_for_each(|len| long_line::<T>(check, len))?;
    of_uniform::<T>(check, [4096, 1024, 1], Kind::Rfft)?;
    of_uniform::<T>(check, [1, 4096, 1024], Kind::Ifft)
}

/// Lines that underflow, overflow or are not finite, among ordinary ones. WGSL redoes only the tiles that have tiny values.
fn extremes(check: &mut Check) -> Outcome {
    for block @ [lines, len, _] in [[200, 60, 1], [300, 19, 1], [7, 257, 1]] {
        let mut x = uniform::<Single>(check, lines * len);
        let line_of = |place: usize| place / len;
        for (place, z) in x.iter_mut().enumerate() {
            *z = match line_of(place) {
                0 => z.map(|part| part * 1e-38),
                1 => z.map(|part| part * 1e38),
                2 => [f32::hostile(&mut check.random), -0.0],
                3 => [-0.0; 2],
                4 if place % len == 3 => [f32::INFINITY, 1.0],
                // These cancel to subnormals.
                line if line == lines - 1 => z.map(|part| 2e-34 + part * 1e-39),
                _ => *z,
            };
        }
        against_recipe(check, &x, block, Kind::Ifft)?;
    }
    for scale in [1e-308, 1e308] {
        let x = Vec::from_iter(
            uniform::<Double>(check, 60).into_iter().map(|z| z.each(|part| part * scale)),
        );
        against_recipe(check, &x, [1, 60, 1], Kind::Fft)?;
    }
    Ok(())
}

/// A view or a real input gives the bits of its packed complex copy.
fn views(check: &mut Check) -> Outcome {
    for dtype in [DType::Complex32, DType::Complex64] {
        let values = uniform::<Double>(check, 24 * 30);
        let x = check.upload_floats(&values, &[24, 30])?.cast(dtype)?;
        let views = [
            x.t().slice(s![..24])?,
            x.slice(s![1.., 3..27])?,
            x.slice(s![2, ..24])?.flip(0)?,
            x.slice(s![.., 5])?.broadcast_to([3, 24])?,
            x.imag()?.slice(s![.., ..24])?,
            AnyArray::indices(&check.device, [2, 24], None, dtype)?,
        ];
        for view in views {
            let of_copy = view.cast(dtype)?.copy()?.fft(Fft::default())?;
            assert_eq!(view.fft(Fft::default())?.to_bytes()?, of_copy.to_bytes()?, "{view:?}");
            check.record_floats(&of_copy)?;
        }
        assert_eq!(x.fft(Fft::along([]))?.to_bytes()?, x.to_bytes()?);
        let empty = AnyArray::zeros(&check.device, [0, 5], dtype)?;
        assert_eq!(empty.irfft(Fft::default())?.shape(), [0, 8]);
        assert_eq!(empty.fft(Fft::along(0).lengths([3]))?.to_bytes()?, vec![0; 15 * dtype.bytes()]);
    }
    Ok(())
}

fn frequencies(check: &mut Check) -> Outcome {
    for len in [1usize, 2, 7, 1000] {
        let step = 1.0 / (len as f64 * 0.3);
        let cycles = Vec::from_iter(
            (0..len as i64).map(|i| if 2 * i < len as i64 { i } else { i - len as i64 }),
        );
        let all = AnyArray::fftfreq(&check.device, len, 0.3, DType::F64)?;
        let values = Vec::from_iter(cycles.iter().map(|&cycles| cycles as f64 * step));
        check.same_floats("fftfreq", &all, &values)?;
        let half = Vec::from_iter((0..=len / 2).map(|cycles| (cycles as f64 * step) as f32));
        check.same_floats(
            "rfftfreq",
            &AnyArray::rfftfreq(&check.device, len, 0.3, DType::F32)?,
            &half,
        )?;

        let mut ascending = values.clone();
        ascending.sort_by(f64::total_cmp);
        check.same_floats("fftshift", &all.fftshift(..)?, &ascending)?;
        check.same_floats("ifftshift", &all.fftshift(0)?.ifftshift(0)?, &values)?;
    }
    let grid = check.device.arange::<u8>(6)?.reshape([2, 3])?;
    check.same("fftshift", grid.fftshift(..)?, &[5, 3, 4, 2, 0, 1])?;
    check.same("ifftshift", grid.ifftshift(1)?, &[1, 2, 0, 4, 5, 3])
}

fn errors(check: &mut Check) -> Outcome {
    let zeros = |shape: &[usize], dtype| AnyArray::zeros(&check.device, shape, dtype);
    let (real, complex) = (zeros(&[4, 1], DType::F32)?, zeros(&[4, 1], DType::Complex32)?);
    refused(zeros(&[4], DType::I32)?.fft(Fft::default()), &["no fft for i32"])?;
    refused(complex.rfft(Fft::default()), &["no rfft for complex32"])?;
    refused(real.irfft(Fft::default()), &["no irfft for f32"])?;
    refused(zeros(&[], DType::F32)?.fft(Fft::default()), &["axis -1"])?;
    refused(zeros(&[3, 0], DType::F32)?.ifft(Fft::default()), &["ifft", "length of 0", "axis 1"])?;
    refused(complex.irfft(Fft::default()), &["irfft", "length of 0"])?;
    refused(real.fft(Fft::along([0, -2])), &["axis 0 is named twice"])?;
    refused(real.fft(Fft::along(..).lengths([4])), &["a length for each", "[0, 1]"])?;
    refused(real.rfft(Fft::along([])), &["at least one axis"])?;
    refused(real.fft(Fft::default().lengths([usize::MAX])), &["the length of a transform"])?;
    refused(check.device.fftfreq(0, 1.0f32), &["fftfreq", "length of 1 or more"])?;
    refused(check.device.rfftfreq(8, 0.0f32), &["rfftfreq", "spacing"])
}
