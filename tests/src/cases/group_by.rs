//! Groups of equal keys, and sorts by several keys.

use std::cmp::Ordering::{Equal, Greater, Less};

use isobit::DType::{F32, F64, I8, I64, U64};
use isobit::{AnyArray, lexsort};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::Style;
use crate::oracle::{group, lines};

cases! { "group_by": Normal folds, Normal any_order, Normal several_keys }

fn folds(check: &mut Check) -> Outcome {
    let rows = 4000;
    for (key_type, style, dtype, inner) in
        [(F32, Style::Hostile, F32, 1), (I64, Style::Cancelling, F64, 3)]
    {
        let (keys, on_device) = check.styled(&[rows], key_type, style)?;
        let (bits, values) = check.styled(&[rows, inner], dtype, Style::Wide)?;
        let (order, columns) =
            (group::argsort(&keys, key_type, false), lines(&bits, [1, rows, inner]));
        let is_same = |&a: &u64, &b: &u64| {
            group::order(keys[a as usize], keys[b as usize], key_type) == Equal
        };
        let members = Vec::from_iter(order.chunk_by(is_same));
        let expected = |fold: &dyn Fn(&[u64]) -> u64| {
            let of = |rows: &[u64], column: &[u64]| {
                fold(&Vec::from_iter(rows.iter().map(|&row| column[row as usize])))
            };
            Vec::from_iter(
                members.iter().flat_map(|rows| columns.iter().map(move |column| of(rows, column))),
            )
        };

        let (distinct, groups) = on_device.group_by()?;
        check.same_bits(
            "keys",
            &distinct,
            &Vec::from_iter(members.iter().map(|rows| keys[rows[0] as usize])),
        )?;
        check.same(
            "counts",
            groups.counts()?,
            &Vec::from_iter(members.iter().map(|rows| rows.len() as u64)),
        )?;
        check.same_bits(
            "sums",
            &values.group_sum(&groups)?,
            &expected(&|group| group::sum(group, dtype)),
        )?;
        check.same_bits(
            "means",
            &values.group_mean(&groups)?,
            &expected(&|group| group::mean(group, dtype)),
        )?;
        check.same_bits(
            "min",
            &values.group_min(&groups)?,
            &expected(&|group| group::extreme(group, dtype, Less)),
        )?;
        check.same_bits(
            "max",
            &values.group_max(&groups)?,
            &expected(&|group| group::extreme(group, dtype, Greater)),
        )?;
        refused(distinct.group_sum(&groups), &["group_sum", "[4000]"])?;
    }
    let none = check.device.zeros::<f32>([0])?;
    check.same("no keys", none.group_max(&none.group_by()?.1)?, &[])?;
    refused(check.device.zeros::<f32>([2, 2])?.group_by(), &["group_by", "rank 1"])
}

fn any_order(check: &mut Check) -> Outcome {
    let keys = check.styled(&[9000], I64, Style::Plain)?.1;
    let values = check.styled(&[9000], F32, Style::Cancelling)?.1;
    let shuffle = check.drawn_bits(&[9000], U64)?.1;
    let shuffled = |x: &AnyArray| shuffle.sort_by_key(x, Default::default()).map(|both| both.1);
    let expected = check.record(&values.group_mean(&keys.group_by()?.1)?.downcast::<f32>()?)?;
    check.same(
        "shuffled",
        shuffled(&values)?.group_mean(&shuffled(&keys)?.group_by()?.1)?.downcast()?,
        &expected,
    )
}

fn several_keys(check: &mut Check) -> Outcome {
    let (types, len) = ([I8, F64, F32], 2500);
    let mut keys = Vec::new();
    for dtype in types {
        keys.push(check.styled(&[2, len], dtype, Style::Cancelling)?);
    }
    let of_row = |row: usize| {
        let mut places = Vec::from_iter(0..len as u32);
        for ((bits, _), dtype) in keys.iter().zip(types) {
            places.sort_by(|&a, &b| {
                group::order(bits[row * len + a as usize], bits[row * len + b as usize], dtype)
            });
        }
        places
    };
    check.same(
        "lexsort",
        lexsort(keys.iter().map(|key| &key.1))?,
        &[of_row(0), of_row(1)].concat(),
    )?;
    refused(lexsort([&keys[0].1, &keys[1].1.t()]), &["lexsort", "[2, 2500]", "[2500, 2]"])?;
    refused(lexsort([]), &["at least one key"])
}
