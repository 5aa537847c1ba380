//! The families of row closures, updates in place and whole programs. All of it is the public API.

use std::cell::RefCell;

use isobit::{Array, Ddof, Device, OutOfRange, Result, iterate, map, map_many};

use crate::Work::{self, Bytes, Flops};
use crate::encoder::{Config, Encoder};
use crate::families::{case, numbered};
use crate::{Prepared, data};

/// How many rows `take-rows` takes.
const TAKEN_ROWS: usize = 16384;
const EPSILON: f32 = 1e-5;

/// The case, or `None` if there is no such family with this many sides.
pub fn prepare(device: &Device, family: &str, sides: &[usize]) -> Result<Option<Prepared>> {
    match (family, sides) {
        ("encoder", &[n]) => encoder(device, n, n),
        ("encoder", &[sentences, tokens]) => encoder(device, sentences, tokens),
        ("sum-axes02", &[n]) => sum_outer_axes(device, &[n, n, n]),
        ("sum-axes02", [_, _, _]) => sum_outer_axes(device, sides),
        (_, &[rows, columns]) => of_matrix(device, family, rows, columns),
        (_, &[n]) => match of_vector(device, family, n)? {
            None => of_matrix(device, family, n, n),
            found => Ok(found),
        },
        _ => Ok(None),
    }
}

/// A case that changes `target`. Nothing else holds its memory, so no call copies it.
fn in_place(
    target: Array<f32>,
    work: Work,
    call: impl Fn(&mut Array<f32>) -> Result<()> + 'static,
) -> Option<Prepared> {
    let device = target.device().clone();
    let target = RefCell::new(target);
    Some(Prepared { work, device, call: Box::new(move || call(&mut target.borrow_mut())) })
}

/// The families with a count in their name, such as `put1024`.
fn of_vector(device: &Device, family: &str, len: usize) -> Result<Option<Prepared>> {
    if let Some(count) = numbered(family, "put") {
        let places = data::indices(device, count, len)?;
        let values = data::normal(device, &[count], 2)?;
        let put = move |a: &mut Array<f32>| a.put_with(&places, &values, OutOfRange::Clip);
        return Ok(in_place(data::normal(device, &[len], 1)?, Bytes(12 * count), put));
    }
    if let Some(rounds) = numbered(family, "iterate") {
        // From a start below 1 in size, these steps keep each element below 2.
        let run = move |a: &Array<f32>| map(a, |a| iterate(rounds, a, |x, _| x * x - 1.7));
        let work = Flops(rounds.saturating_mul(2 * len));
        return Ok(case(data::uniform(device, &[len], 1)?, work, run));
    }
    if let Some(bins) = numbered(family, "bincount") {
        let count = move |a: &Array<u32>| a.bincount_with(bins, OutOfRange::Clip);
        return Ok(case(data::indices(device, len, bins)?, Bytes(4 * len), count));
    }
    Ok(None)
}

fn of_matrix(
    device: &Device,
    family: &str,
    rows: usize,
    columns: usize,
) -> Result<Option<Prepared>> {
    let matrix = |seed| data::normal(device, &[rows, columns], seed);
    let row = |seed| data::normal(device, &[columns], seed);
    // The work of reading or writing the whole matrix this many times.
    let passes = |count: usize| Bytes(data::len_of(&[count, rows, columns, 4]));
    Ok(match family {
        "softmax" => case(matrix(1)?, passes(2), Array::softmax),
        "log-softmax" => case(matrix(1)?, passes(2), Array::log_softmax),
        "logsumexp-axis1" => case(matrix(1)?, passes(1), |a| a.logsumexp_axis(1)),
        "var-axis1" => case(matrix(1)?, passes(1), |a| a.var_axis(Ddof(0), 1)),
        "norm-axis1" => case(matrix(1)?, passes(1), |a| a.norm_axis(1)),
        "layer-norm" => {
            let (weight, bias) = (row(2)?, row(3)?);
            case(matrix(1)?, passes(2), move |a| a.layer_norm(&weight, &bias, EPSILON))
        }
        "rms-norm" => {
            let weight = row(2)?;
            case(matrix(1)?, passes(2), move |a| a.rms_norm(&weight, EPSILON))
        }
        "take-rows" => {
            let taken = data::indices(device, TAKEN_ROWS, rows)?;
            let work = Bytes(8 * TAKEN_ROWS * columns);
            case(matrix(1)?, work, move |a| a.take_axis_with(&taken, 0, OutOfRange::Clip))
        }
        "add-assign" => {
            let other = matrix(2)?;
            in_place(matrix(1)?, passes(3), move |a| a.add_assign(&other))
        }
        "sincos" => case(matrix(1)?, passes(3), |a| map_many(a, |a| (a.sin(), a.cos()))),
        "stencil" => case(matrix(1)?, passes(2), laplacian),
        _ => None,
    })
}

/// The five-point Laplacian of a grid with zeros around it.
fn laplacian(grid: &Array<f32>) -> Result<Array<f32>> {
    let rows = grid.device().indices_axis::<i32>(grid.shape(), 0)?;
    let columns = grid.device().indices_axis::<i32>(grid.shape(), 1)?;
    map((grid, &*rows, &*columns), |centre, i, j| {
        let vertical = grid.at([i - 1, j]) + grid.at([i + 1, j]);
        let horizontal = grid.at([i, j - 1]) + grid.at([i, j + 1]);
        vertical + horizontal - centre * 4.0
    })
}

fn sum_outer_axes(device: &Device, shape: &[usize]) -> Result<Option<Prepared>> {
    let input = data::normal(device, shape, 1)?;
    let work = Bytes(4 * input.len());
    Ok(case(input, work, |a| a.sum_axes([0, 2])))
}

/// One pass of all-MiniLM-L6-v2, with seeded weights, over random tokens that are on the device.
fn encoder(device: &Device, sentences: usize, tokens: usize) -> Result<Option<Prepared>> {
    let config = Config { positions: Config::MINI_LM.positions.max(tokens), ..Config::MINI_LM };
    let ids =
        data::indices(device, sentences.saturating_mul(tokens), config.vocabulary)?.to_vec()?;
    let model = Encoder::seeded(device, config)?;
    let batch = model.batch(&ids.chunks(tokens).map(<[u32]>::to_vec).collect::<Vec<_>>())?;
    Ok(Some(Prepared {
        work: Flops(config.flops(sentences, tokens)),
        device: device.clone(),
        call: Box::new(move || model.embed(&batch).map(drop)),
    }))
}
