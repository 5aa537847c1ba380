//! Folds, sorts and running sums of segments.

use std::cmp::Ordering::{Greater, Less};

use isobit::DType::{Bf16, F16, F32, F64, I8, I16, I32, I64, U8, U64};
use isobit::{AnyArray, DType, Segments, Sort, fuse, s};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::{Random, Style};
use crate::oracle::{exact, group, lines};

cases! { "segments":
    Quick singles, Normal doubles, Normal other_types, Normal extremes, Normal sorts, Normal cumsums, Normal views,
    Normal offsets, Normal wide_rows, Normal transposed, Normal few_long, Heavy huge, Normal narrow_rows,
}

/// Values in segments, on the host and on the device.
struct Sample {
    offsets: Vec<usize>,
    segments: Segments,
    /// The bits of each column.
    columns: Vec<Vec<u64>>,
    array: AnyArray,
    what: String,
}

/// Short segments, some around the length at which threads start to share one, and a long one. Some rows at each end
/// are in none.
fn mixed(random: &mut Random, shortest: usize) -> Vec<usize> {
    let mut lengths = random.vec(300, |random| shortest + random.below(12));
    lengths.extend([
        31, 32, 33, 64, 65, 128, 129, 255, 256, 257, 511, 600, 5000, shortest, 2, shortest,
    ]);
    lengths.iter().scan(3, |end, len| Some(std::mem::replace(end, *end + len))).collect()
}

impl Sample {
    fn new(
        check: &mut Check,
        dtype: DType,
        style: Style,
        inner: usize,
        shortest: usize,
    ) -> Outcome<Self> {
        let offsets = mixed(&mut check.random, shortest);
        Self::of(check, dtype, style, inner, offsets)
    }

    fn of(
        check: &mut Check,
        dtype: DType,
        style: Style,
        inner: usize,
        offsets: Vec<usize>,
    ) -> Outcome<Self> {
        let rows = offsets[offsets.len() - 1] + 2;
        let (bits, array) = check.styled(&[rows, inner], dtype, style)?;
        let words = Vec::from_iter(offsets.iter().map(|&offset| offset as u32));
        let segments = Segments::new(&check.device.array(&words)?)?;
        let what = format!("{style:?} {dtype} in {inner} columns");
        Ok(Self { offsets, segments, columns: lines(&bits, [1, rows, inner]), array, what })
    }

    fn folds(&self, fold: &dyn Fn(&[u64]) -> u64) -> Vec<u64> {
        let of_segment = |ends: &[usize]| {
            Vec::from_iter(self.columns.iter().map(|column| fold(&column[ends[0]..ends[1]])))
        };
        self.offsets.windows(2).flat_map(of_segment).collect()
    }

    /// The array whose segments `change` has replaced. Other rows stay, or with `clears` become 0.
    fn changed(&self, change: &dyn Fn(&[u64]) -> Vec<u64>, clears: bool) -> Vec<u64> {
        let (rows, inner) = (self.columns[0].len(), self.columns.len());
        let mut changed = if clears { vec![vec![0; rows]; inner] } else { self.columns.clone() };
        for (new, old) in changed.iter_mut().zip(&self.columns) {
            for ends in self.offsets.windows(2) {
                new[ends[0]..ends[1]].copy_from_slice(&change(&old[ends[0]..ends[1]]));
            }
        }
        crate::oracle::from_lines(&changed, [1, rows, inner])
    }

    fn check_extremes(&self, check: &mut Check) -> Outcome {
        let Self { array, segments, .. } = self;
        let maxima = self.folds(&|group| group::extreme(group, array.dtype(), Greater));
        check.same_bits("maxima", &array.segment_max(segments, None)?, &maxima)?;
        let places = self.folds(&|group| group::arg_extreme(group, array.dtype(), Less));
        check.same_bits("places", &array.segment_argmin(segments)?, &places)
    }

    fn check_totals(&self, check: &mut Check) -> Outcome {
        let Self { array, segments, what, .. } = self;
        check.same_bits(
            what,
            &array.segment_sum(segments)?,
            &self.folds(&|group| group::sum(group, array.dtype())),
        )?;
        check.same_bits(
            what,
            &array.segment_mean(segments)?,
            &self.folds(&|group| group::mean(group, array.dtype())),
        )
    }
}

fn floats(check: &mut Check, dtype: DType) -> Outcome {
    for style in Style::ALL {
        Sample::new(check, dtype, style, 1, 0)?.check_totals(check)?;
        Sample::new(check, dtype, style, 3, 0)?.check_totals(check)?;
    }
    // So many threads share this segment that they need several totals.
    let offsets = (0..9000).chain([150_000]).collect();
    Sample::of(check, dtype, Style::Plain, 1, offsets)?.check_totals(check)
}

fn singles(check: &mut Check) -> Outcome {
    floats(check, F32)
}

fn doubles(check: &mut Check) -> Outcome {
    floats(check, F64)
}

/// So few segments that a GPU gives each a quarter of a warp, or a whole one.
fn few_long(check: &mut Check) -> Outcome {
    for offsets in [vec![0, 700, 701, 701, 2100, 4200], (0..20).map(|n| n * n * 2).collect()] {
        for (dtype, inner) in [(F32, 1), (F64, 1), (F64, 3)] {
            for style in Style::ALL {
                Sample::of(check, dtype, style, inner, offsets.clone())?.check_totals(check)?;
            }
        }
    }
    Ok(())
}

/// Rows that fill SIMD lanes, with columns left over, and rows that are longer than one of the CPU's blocks.
fn wide_rows(check: &mut Check) -> Outcome {
    for (inner, offsets) in [(19, vec![1, 1, 4, 70, 300, 301]), (4200, vec![0, 3, 3, 5])] {
        for style in Style::ALL {
            Sample::of(check, F32, style, inner, offsets.clone())?.check_totals(check)?;
        }
    }
    Ok(())
}

/// Matrices that are large enough to be folded column by column.
fn transposed(check: &mut Check) -> Outcome {
    let mut sample = Sample::new(check, F32, Style::Wide, 9, 0)?;
    sample.array = sample.array.t().copy()?.t();
    sample.check_totals(check)?;

    let sample = Sample::new(check, F32, Style::Spiked, 9, 1)?;
    Sample { array: sample.array.t().copy()?.t(), ..sample }.check_extremes(check)
}

/// Rows that fill only a part of a vector on the CPU, or leave such a part.
fn narrow_rows(check: &mut Check) -> Outcome {
    for (dtype, inner) in [(F32, 2), (F64, 5), (F32, 7), (F32, 14)] {
        let sample =
            Sample::of(check, dtype, Style::Spiked, inner, vec![0, 1, 7, 30, 31, 200, 1300])?;
        sample.check_totals(check)?;
        sample.check_extremes(check)?;
    }
    Ok(())
}

fn other_types(check: &mut Check) -> Outcome {
    for (dtype, inner) in [(I8, 1), (I64, 2), (U64, 1), (Bf16, 1)] {
        Sample::new(check, dtype, Style::Wide, inner, 0)?.check_totals(check)?;
    }
    for dtype in [F32, F64] {
        let real = Sample::new(check, dtype, Style::Wide, 3, 0)?;
        let imag = Sample::of(check, dtype, Style::Plain, 3, real.offsets.clone())?;
        let means = real.array.complex(&imag.array)?.segment_mean(&real.segments)?;
        check.same_bits(
            "real parts",
            &means.real()?,
            &real.folds(&|group| group::mean(group, dtype)),
        )?;
        check.same_bits(
            "imaginary parts",
            &means.imag()?,
            &imag.folds(&|group| group::mean(group, dtype)),
        )?;
    }
    Ok(())
}

fn extremes(check: &mut Check) -> Outcome {
    for (dtype, inner) in [(F32, 1), (F64, 2), (U8, 1)] {
        for style in [Style::Cancelling, Style::Spiked] {
            let sample = Sample::new(check, dtype, style, inner, 1)?;
            let Sample { array, segments, what, .. } = &sample;
            let expected = |fold: fn(&[u64], DType, _) -> u64, beyond| {
                sample.folds(&|group| fold(group, dtype, beyond))
            };
            check.same_bits(
                what,
                &array.segment_min(segments, None)?,
                &expected(group::extreme, Less),
            )?;
            check.same_bits(
                what,
                &array.segment_argmin(segments)?,
                &expected(group::arg_extreme, Less),
            )?;
            check.same_bits(
                what,
                &array.segment_argmax(segments)?,
                &expected(group::arg_extreme, Greater),
            )?;

            let sample = Sample::new(check, dtype, style, inner, 0)?;
            let (bits, start) = check.styled(&[], dtype, Style::Plain)?;
            let expected =
                sample.folds(&|group| group::extreme(&[group, &bits].concat(), dtype, Greater));
            check.same_bits(
                what,
                &sample.array.segment_max(&sample.segments, Some(&start))?,
                &expected,
            )?;
        }
    }
    Ok(())
}

fn sorts(check: &mut Check) -> Outcome {
    for (dtype, inner, descending) in
        [(F32, 1, false), (F32, 1, true), (I64, 2, true), (F16, 1, true), (I16, 1, false)]
    {
        let sample = Sample::new(check, dtype, Style::Hostile, inner, 0)?;
        let Sample { array, segments, what, .. } = &sample;
        let options = if descending { Sort::descending() } else { Sort::ascending() };
        let sorted = sample.changed(&|group| group::sorted(group, dtype, descending), false);
        check.same_bits(what, &array.segment_sort(segments, options)?, &sorted)?;
        let places = sample.changed(&|group| group::argsort(group, dtype, descending), true);
        check.same_bits(what, &array.segment_argsort(segments, options)?, &places)?;
    }
    // These are all of one class.
    let alike = Sample::of(check, F32, Style::Cancelling, 1, vec![0, 9, 25, 37])?;
    let sorted = alike.changed(&|group| group::sorted(group, F32, false), false);
    check.same_bits(
        "alike",
        &alike.array.segment_sort(&alike.segments, Sort::ascending())?,
        &sorted,
    )
}

fn cumsums(check: &mut Check) -> Outcome {
    for (dtype, style, inner) in
        [(F32, Style::Cancelling, 1), (F64, Style::Spiked, 1), (I32, Style::Wide, 2)]
    {
        let sample =
            Sample::of(check, dtype, style, inner, vec![2, 2, 3, 10, 15, 15, 700, 1300, 1301])?;
        let prefixes = |group: &[u64]| {
            (1..=group.len())
                .map(|len| group::wrapped(group::sum(&group[..len], dtype), dtype))
                .collect()
        };
        let sums = sample.array.segment_cumsum(&sample.segments)?;
        check.same_bits(&sample.what, &sums, &sample.changed(&prefixes, false))?;
    }
    Ok(())
}

fn views(check: &mut Check) -> Outcome {
    let sample = Sample::new(check, F32, Style::Wide, 2, 0)?;
    let expected = sample.folds(&|group| group::sum(group, F32));
    let (array, segments) = (sample.array.downcast::<f32>()?, &sample.segments);
    check.same_bits(
        "transposed",
        array.t().copy()?.t().segment_sum(segments)?.as_any(),
        &expected,
    )?;
    let seconds = lines(&expected, [1, segments.len(), 2]).remove(1);
    let column = array.slice(s![.., 1])?;
    check.same_bits("stepped", column.segment_sum(segments)?.as_any(), &seconds)?;
    for steps in [40, 4000] {
        let same = fuse(&column, |x| (0..steps).fold(x, |x, _| x.maximum(f32::MIN)))?;
        check.same_bits("fused", same.segment_sum(segments)?.as_any(), &seconds)?;
    }
    Ok(())
}

fn offsets(check: &mut Check) -> Outcome {
    let device = check.device.clone();
    let of = |offsets: &[i64]| Segments::new(&device.array(offsets)?);
    refused(of(&[0, 5, 3, 2]), &["must not decrease", "offset 2 is 3, after 5"])?;
    refused(of(&[-1, 5]), &["offset 0 is -1", "negative"])?;
    refused(of(&[-2, -1]), &["offset 0 is -2", "negative"])?;
    refused(of(&[0, 1 << 40]), &["offset 1", "limit"])?;
    refused(of(&[]), &["n + 1"])?;
    refused(Segments::new(&device.zeros::<i64>([2, 2])?), &["rank 1"])?;

    let a = device.array(&[3.0f32, 1.0, 2.0])?;
    refused(a.segment_sum(&of(&[0, 3, 4, 9])?), &["segment_sum", "offset 2 is 4", "length 3"])?;
    refused(a.slice(s![0])?.segment_sort(&of(&[0])?), &["segment_sort", "scalar"])?;
    refused(a.segment_sort_with(&of(&[0])?, Sort::ascending().axis(1)), &["first axis", "axis 1"])?;
    let gaps = of(&[0, 2, 2, 3])?;
    refused(a.segment_max(&gaps), &["segment 1 is empty", "start value"])?;
    refused(a.segment_argmin(&gaps), &["segment 1 is empty"])?;
    refused(a.segment_min_with(&gaps, a.slice(s![..2])?), &["segment_min", "[3]", "[2]"])?;
    check.same("a start for each", a.segment_min_with(&gaps, &a)?, &[1.0, 1.0, 2.0])?;
    check.same("no segments", a.segment_max(&of(&[2])?)?, &[])?;
    let (none, empty) = (device.zeros::<f32>([0])?, of(&[0, 0, 0])?);
    check.same("no rows", none.segment_mean(&empty)?, &[crate::oracle::NAN; 2])?;
    check.same("no rows", none.segment_sort(&empty)?, &[])
}

/// Two segments of 2^26 rows, between millions of short ones. Each repeats a list of values.
fn huge(check: &mut Check) -> Outcome {
    let (distinct, repeats) = (1 << 12, 1 << 14);
    let (list, on_device) = check.drawn(&[distinct], |random| random.scaled(110..140))?;
    let values = on_device.broadcast_to([3 * repeats, distinct])?.flatten()?;
    let third = (distinct * repeats) as u32;
    let offsets =
        Vec::from_iter([0].into_iter().chain((third..=2 * third).step_by(16)).chain([3 * third]));
    let segments = Segments::new(&check.device.array(&offsets)?)?;
    let each = |of_long: f32, fold: &dyn Fn(&[f32]) -> f32| {
        [vec![of_long], Vec::from_iter(list.chunks(16).map(fold)).repeat(repeats), vec![of_long]]
            .concat()
    };
    check.same(
        "sums",
        values.segment_sum(&segments)?,
        &each(exact::sum(&list) * repeats as f32, &exact::sum),
    )?;
    let place = |group: &[f32]| crate::oracle::arg_extreme(group, Greater) as f32;
    check.same("argmax", values.segment_argmax(&segments)?.cast()?, &each(place(&list), &place))?;
    let firsts = check.device.array(&offsets[..segments.len()])?;
    let least = crate::oracle::smallest;
    check.same("sorts", values.segment_sort(&segments)?.take(&firsts)?, &each(least(&list), &least))
}
