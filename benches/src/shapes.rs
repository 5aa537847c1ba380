//! The families that bring other types, shapes and views to the operations. All of it is the public API.

use isobit::{
    AnyArray, Array, Complex32, Ddof, Device, Expr, Result, Triangle, bf16, concatenate, map, stack,
};

use crate::Prepared;
use crate::Work::{Bytes, Flops};
use crate::data::{self, hash, len_of, standard_normal};
use crate::families::{case, numbered};

/// The case, or `None` if there is no such family with this many sides.
pub fn prepare(device: &Device, family: &str, sides: &[usize]) -> Result<Option<Prepared>> {
    match *sides {
        [n] => match of_vector(device, family, n)? {
            None => of_square(device, family, n),
            found => Ok(found),
        },
        [rows, columns] => of_matrix(device, family, rows, columns),
        _ => of_several(device, family, sides),
    }
}

fn random_bits(device: &Device, len: usize) -> Result<Array<i64>> {
    data::random(device, len, 1, |bits| bits.cast::<i64>() << 32 | hash(bits, 2).cast::<i64>())
}

/// Random `i64`s, cast.
fn doubles(device: &Device, shape: &[usize]) -> Result<Array<f64>> {
    random_bits(device, len_of(shape))?.cast::<f64>()?.reshape(shape)
}

/// Normal values that use all the bits of an `f64`.
fn normal_doubles(device: &Device, len: usize, seed: u32) -> Result<Array<f64>> {
    data::random(device, len, seed, |bits| data::with_further_bits(standard_normal(bits), bits))
}

fn complex(device: &Device, shape: &[usize], seed: u32) -> Result<Array<Complex32>> {
    let element = |bits: Expr<u32>| standard_normal(bits).complex(standard_normal(hash(bits, 5)));
    data::random(device, len_of(shape), seed, element)?.reshape(shape)
}

fn of_vector(device: &Device, family: &str, n: usize) -> Result<Option<Prepared>> {
    let normal = |seed| data::normal(device, &[n], seed);
    let with_other =
        |a: Array<f32>, bytes: usize, call: fn(&Array<f32>, &Array<f32>) -> Result<Array<f32>>| {
            normal(2).map(|b| case(a, Bytes(bytes * n), move |a| call(a, &b)))
        };
    let of_doubles = |bytes: usize,
                      is_positive: bool,
                      call: fn(&AnyArray, &AnyArray) -> Result<AnyArray>|
     -> Result<_> {
        let [a, b] = [normal_doubles(device, n, 1)?, normal_doubles(device, n, 2)?];
        let a = if is_positive { a.as_any().abs()?.downcast()? } else { a };
        Ok(case(a, Bytes(bytes * n), move |a| call(a.as_any(), b.as_any())))
    };
    if let Some(bins) = numbered(family, "histogram") {
        let edges = map(&device.indices::<f32>([bins + 1])?, |i| i * (8.0 / bins as f32) - 4.0)?;
        return Ok(case(normal(1)?, Bytes(4 * n), move |a| a.histogram(&edges)));
    }
    Ok(match family {
        "sort-i64" => case(random_bits(device, n)?, Bytes(16 * n), Array::sort),
        "argsort-f64" => case(doubles(device, &[n])?, Bytes(12 * n), Array::argsort),
        "square" => case(normal(1)?, Bytes(8 * n), |a| a.powi(2)),
        "tanh" => case(normal(1)?, Bytes(8 * n), Array::tanh),
        "pow" => with_other(normal(1)?.abs()?, 12, |a, b| a.pow(b))?,
        "atan2" => with_other(normal(1)?, 12, |a, b| a.atan2(b))?,
        "hypot" => with_other(normal(1)?, 12, |a, b| a.hypot(b))?,
        "sum-f64" => case(doubles(device, &[n])?, Bytes(8 * n), |a| a.sum()),
        "sum-complex" => case(complex(device, &[n], 1)?, Bytes(8 * n), |a| a.sum()),
        "dot" => with_other(normal(1)?, 8, Array::dot)?,
        "norm" => case(normal(1)?, Bytes(4 * n), Array::norm),
        "var" => case(normal(1)?, Bytes(4 * n), |a| a.var(Ddof(0))),
        "cumsum-i64" => case(random_bits(device, n)?, Bytes(16 * n), |a| a.cumsum()),
        "add-f64" => of_doubles(24, false, |a, b| a + b)?,
        "divide-f64" => of_doubles(24, false, |a, b| a / b)?,
        "exp-f64" => of_doubles(16, false, |a, _| a.exp())?,
        "log-f64" => of_doubles(16, true, |a, _| a.log())?,
        "sin-f64" => of_doubles(16, false, |a, _| a.sin())?,
        "dot-f64" => of_doubles(16, false, AnyArray::dot)?,
        "cumsum-f64" => of_doubles(16, false, |a, _| a.cumsum(None))?,
        "erf" => case(normal(1)?, Bytes(8 * n), Array::erf),
        "sum-bf16" => case(normal(1)?.cast::<bf16>()?, Bytes(2 * n), |a| a.sum()),
        "cumsum-lognormal" => {
            case(map(&normal(1)?, |x| (x * 5.0).exp())?, Bytes(8 * n), |a| a.cumsum())
        }
        _ => None,
    })
}

fn of_square(device: &Device, family: &str, n: usize) -> Result<Option<Prepared>> {
    let normal = |seed| data::normal(device, &[n, n], seed);
    Ok(match family {
        "add-transposed" => {
            let b = normal(2)?;
            case(normal(1)?, Bytes(len_of(&[12, n, n])), move |a| a + &b.t())
        }
        "sum-transposed" => case(normal(1)?, Bytes(len_of(&[4, n, n])), |a| a.t().sum()),
        "matmul-complex" => {
            let b = complex(device, &[n, n], 2)?;
            case(complex(device, &[n, n], 1)?, Flops(len_of(&[8, n, n, n])), move |a| a.matmul(&b))
        }
        _ => None,
    })
}

fn of_matrix(
    device: &Device,
    family: &str,
    rows: usize,
    columns: usize,
) -> Result<Option<Prepared>> {
    let normal = || data::normal(device, &[rows, columns], 1);
    let len = rows * columns;
    Ok(match family {
        "argsort" => case(normal()?, Bytes(8 * len), Array::argsort),
        "stack" => {
            let parts = (1..=rows).map(|seed| data::normal(device, &[columns], seed as u32));
            let parts = parts.collect::<Result<Vec<_>>>()?;
            case(parts[0].clone(), Bytes(8 * len), move |_| stack(&parts, 0))
        }
        "sum-axis0" => case(normal()?, Bytes(4 * (len + columns)), |a| a.sum_axis(0)),
        "sum-axis1" => case(normal()?, Bytes(4 * (len + rows)), |a| a.sum_axis(1)),
        "mean-axis1" => case(normal()?, Bytes(4 * (len + rows)), |a| a.mean_axis(1)),
        "sum-axis1-f64" => {
            case(doubles(device, &[rows, columns])?, Bytes(8 * (len + rows)), |a| a.sum_axis(1))
        }
        "cumsum-probabilities" => {
            case((&normal()? * 4.0)?.softmax()?, Bytes(8 * len), |a| a.cumsum_axis(1))
        }
        "triangular" => {
            let (lower, eye) = (data::normal(device, &[rows, rows], 2)?, device.eye::<f32>(rows)?);
            let lower = map((&lower, &eye), |a, eye| a + eye * rows as f32)?;
            case(normal()?, Flops(len_of(&[rows, len])), move |b| {
                lower.solve_triangular(b, Triangle::Lower)
            })
        }
        _ => None,
    })
}

fn of_several(device: &Device, family: &str, sides: &[usize]) -> Result<Option<Prepared>> {
    let normal = |shape: &[usize], seed| data::normal(device, shape, seed);
    Ok(match (family, sides) {
        ("concatenate", &[count, rows, columns]) => {
            let parts = (1..=count).map(|seed| normal(&[rows, columns], seed as u32));
            let parts = parts.collect::<Result<Vec<_>>>()?;
            case(parts[0].clone(), Bytes(8 * len_of(sides)), move |_| concatenate(&parts, 1))
        }
        ("matmul", &[m, k, n]) => {
            let b = normal(&[n, k], 2)?;
            case(normal(&[m, k], 1)?, Flops(2 * len_of(sides)), move |a| a.matmul(&b.t()))
        }
        ("bmm", &[batch, m, k, n]) => {
            let b = normal(&[batch, k, n], 2)?;
            case(normal(&[batch, m, k], 1)?, Bytes(4 * batch * (m * k + k * n + m * n)), move |a| {
                a.matmul(&b)
            })
        }
        _ => None,
    })
}
