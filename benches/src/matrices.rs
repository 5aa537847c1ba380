//! The families of products and solvers beyond `f32`'s recipes. All of it is the public API.

use isobit::{AnyArray, Array, DType, Device, Expr, Result, concatenate, map};

use crate::Prepared;
use crate::Work::{Bytes, Flops};
use crate::data::{self, hash, len_of, standard_normal};
use crate::families::case;

/// Normal values that use all the bits of an `f64`.
fn doubles(device: &Device, n: usize, seed: u32) -> Result<Array<f64>> {
    let element = |bits| data::with_further_bits(standard_normal(bits), bits);
    data::random(device, n * n, seed, element)?.reshape([n, n])
}

/// The operands of a correctly rounded product, or `None` if there is no such variant.
fn exact_operands(
    device: &Device,
    n: usize,
    variant: Option<&str>,
) -> Result<Option<[Array<f32>; 2]>> {
    let both = |element: fn(Expr<u32>) -> Expr<f32>| -> Result<_> {
        let drawn = |seed| data::random(device, n * n, seed, element)?.reshape([n, n]);
        Ok([drawn(1)?, drawn(2)?])
    };
    Ok(Some(match variant {
        None => both(standard_normal)?,
        Some("integers") => both(|bits| (bits >> 28).cast::<f32>() - 8.0)?,
        // Sums of 4096 such products have about 25 bits.
        Some("ties") => both(|bits| (bits >> 25).cast::<f32>() + 32.0)?,
        Some("sparse") => {
            both(|bits| (hash(bits, 7) % 100).equal(0).cast::<f32>() * standard_normal(bits))?
        }
        Some("orthogonal") => {
            let q = data::normal(device, &[n, n], 1)?.qr()?.0;
            [q.t().copy()?, q]
        }
        // Every sum cancels to 0, and its terms range too widely for any estimate to show that.
        Some("cancelling") => {
            let [a, b] = both(|bits| (standard_normal(bits) * 10.0).exp())?;
            let (a, b) = (a.slice_axis(..n / 2, 1)?, b.slice_axis(..n / 2, 0)?);
            [concatenate([&a, &a], 1)?, concatenate([&b, &(&b * -1.0)?], 0)?]
        }
        Some(_) => return Ok(None),
    }))
}

/// The case, or `None` if there is no such family with this many sides, or no such variant.
pub fn prepare(
    device: &Device,
    family: &str,
    sides: &[usize],
    variant: Option<&str>,
) -> Result<Option<Prepared>> {
    let cube = len_of(&[sides[0]; 3]).min(1 << 60);
    Ok(match (family, sides, variant) {
        ("matmul-exact", &[n], _) => exact_operands(device, n, variant)?
            .and_then(|[a, b]| case(a, Flops(2 * cube), move |a| a.matmul_exact(&b))),
        // The right operand is a transposed view, as cuBLAS needs it, but for the variant `nn`.
        ("matmul-i8", &[n], None | Some("nn")) => {
            let bytes = |seed| data::random(device, n * n, seed, Expr::cast::<i8>)?.reshape([n, n]);
            let b = if variant.is_some() { bytes(2)? } else { bytes(2)?.t() };
            case(bytes(1)?, Flops(2 * cube), move |a| a.matmul_widening(&b))
        }
        (_, _, Some(_)) => None,
        ("matmul-f64", &[n], _) => {
            let b = doubles(device, n, 2)?;
            case(doubles(device, n, 1)?, Flops(2 * cube), move |a| a.as_any().matmul(b.as_any()))
        }
        ("solve-f64", &[n], _) => {
            let b = data::normal(device, &[n], 2)?.as_any().cast(DType::F64)?;
            case(doubles(device, n, 1)?, Flops(2 * cube / 3), move |a| a.as_any().solve(&b))
        }
        ("cholesky-f64", &[n], _) => {
            let (a, eye) = (data::uniform(device, &[n, n], 1)?, device.eye::<f32>(n)?);
            let definite =
                map((&a, &a.t(), &eye), |a, t, eye| (a + t + eye * (2 * n) as f32).cast::<f64>())?;
            case(definite, Flops(cube / 3), |a| AnyArray::cholesky(a.as_any()))
        }
        ("solve-batch", &[batch, n], _) => {
            let b = data::normal(device, &[batch, n, 1], 2)?;
            case(
                data::normal(device, &[batch, n, n], 1)?,
                Bytes(4 * batch * n * (n + 2)),
                move |a| a.solve(&b),
            )
        }
        ("qr", &[rows, cols], _) => {
            let (long, short) = (rows.max(cols), rows.min(cols));
            case(
                data::normal(device, sides, 1)?,
                Flops(4 * short * short * (3 * long - short) / 3),
                Array::qr,
            )
        }
        _ => None,
    })
}
