//! What each family of single operations calls. All of it is the public API.

use isobit::{
    ArgAlgorithm, Array, Device, FindAlgorithm, Generator, Ladder, LadderKernel, Result, Sort,
    SortAlgorithm, fuse, map,
};

use crate::Work::{self, Bytes, Flops};
use crate::{Prepared, data};

/// A case that runs `call` on `input`.
pub fn case<T: isobit::Element, R>(
    input: Array<T>,
    work: Work,
    call: impl Fn(&Array<T>) -> Result<R> + 'static,
) -> Option<Prepared> {
    Some(Prepared {
        work,
        device: input.device().clone(),
        call: Box::new(move || call(&input).map(drop)),
    })
}

/// The number in a family such as `top100`, if it has this `prefix`.
pub fn numbered(family: &str, prefix: &str) -> Option<usize> {
    family.strip_prefix(prefix)?.parse().ok()
}

/// The case, or `None` if there is no such family or variant.
pub fn prepare(
    device: &Device,
    family: &str,
    n: usize,
    variant: Option<&str>,
) -> Result<Option<Prepared>> {
    let uniform = |shape: &[usize]| data::uniform(device, shape, 1);
    let other = |shape: &[usize]| data::uniform(device, shape, 2);
    let small_integers = || data::random(device, n, 1, |bits| (bits >> 24).cast::<i32>());
    let (square, cube) = (n.saturating_mul(n).min(1 << 50), n.saturating_pow(3).min(1 << 60));
    Ok(match (family, variant) {
        ("sum", _) => {
            data::floats(device, n, variant)?.and_then(|a| case(a, Bytes(4 * n), |a| a.sum()))
        }
        ("sort", _) => {
            data::floats(device, n, variant)?.and_then(|a| case(a, Bytes(8 * n), Array::sort))
        }
        ("matmul", None | Some("tn" | "nt")) => {
            let (a, b) = (uniform(&[n, n])?, other(&[n, n])?);
            let (a, b) = (
                if variant == Some("tn") { a.t() } else { a },
                if variant == Some("nt") { b.t() } else { b },
            );
            case(a, Flops(2 * cube), move |a| a.matmul(&b))
        }
        ("ladder", Some(name)) => {
            match LadderKernel::ALL.iter().find(|kernel| kernel.name() == name) {
                Some(&kernel) => case(small_integers()?, Bytes(4 * n), move |a| {
                    a.sum_ladder(Ladder::new(kernel))
                }),
                None => None,
            }
        }
        (_, Some(_)) => None,
        ("sum-i32", _) => case(small_integers()?, Bytes(4 * n), |a| a.sum()),
        ("argmax", _) => case(uniform(&[n])?, Bytes(4 * n), |a| a.argmax()),
        ("argmax-tree", _) => {
            case(uniform(&[n])?, Bytes(4 * n), |a| a.argmax_with(ArgAlgorithm::Tree))
        }
        ("sort-heap", _) => case(uniform(&[n])?, Bytes(8 * n), |a| {
            a.sort_with(Sort::ascending().algorithm(SortAlgorithm::Heap))
        }),
        ("sort-pairs", _) => {
            let values = device.arange::<u32>(n)?;
            case(uniform(&[n])?, Bytes(16 * n), move |a| a.sort_by_key(&values))
        }
        ("sort-rows512", _) => case(uniform(&[n / 512, 512])?, Bytes(8 * n), Array::argsort),
        ("cumsum-u32", _) => {
            case(data::random(device, n, 1, |bits| bits)?, Bytes(8 * n), |a| a.cumsum())
        }
        ("cumsum", _) => case(uniform(&[n])?, Bytes(8 * n), |a| a.cumsum()),
        ("nonzero", _) => {
            case(uniform(&[n])?, Bytes(6 * n), |a| fuse(a, |a| a.greater(0.0))?.nonzero())
        }
        ("find", _) => case(data::bytes(device, n)?, Bytes(n), |a| a.find("A")),
        ("find-texture", _) => case(data::bytes(device, n)?, Bytes(n), |a| {
            a.find_with("A", FindAlgorithm::Texture { run: 64 })
        }),
        ("add", _) => {
            let b = other(&[n, n])?;
            case(uniform(&[n, n])?, Bytes(12 * square), move |a| a + &b)
        }
        ("sin", _) => case(uniform(&[n, n])?, Bytes(8 * square), Array::sin),
        ("fused", _) => {
            let b = other(&[n, n])?;
            case(uniform(&[n, n])?, Bytes(12 * square), move |a| {
                map((a, &b), |a, b| a * b.cos() + b * a.sin())
            })
        }
        ("transpose", _) => case(uniform(&[n, n])?, Bytes(8 * square), |a| a.t().copy()),
        ("sum-axis0", _) => case(uniform(&[n, n])?, Bytes(4 * square), |a| a.sum_axis(0)),
        ("sum-axis1", _) => case(uniform(&[n, n])?, Bytes(4 * square), |a| a.sum_axis(1)),
        ("sum-rows16", _) => case(uniform(&[n / 16, 16])?, Bytes(4 * n + n / 4), |a| a.sum_axis(1)),
        ("matvec", _) => {
            let x = other(&[n])?;
            case(uniform(&[n, n])?, Bytes(4 * square), move |a| a.matmul(&x))
        }
        ("gram", _) => case(uniform(&[n, 64])?, Flops(2 * 64 * 64 * n), |a| a.t().matmul(a)),
        ("solve", _) => {
            let b = other(&[n])?;
            case(uniform(&[n, n])?, Flops(2 * cube / 3), move |a| a.solve(&b))
        }
        ("cholesky", _) => {
            let (a, eye) = (uniform(&[n, n])?, device.eye::<f32>(n)?);
            case(
                map((&a, &a.t(), &eye), |a, t, eye| a + t + eye * (2 * n) as f32)?,
                Flops(cube / 3),
                Array::cholesky,
            )
        }
        ("uniform", _) => case(uniform(&[1])?, Bytes(4 * n), move |a| {
            Generator::new(1).uniform::<f32>(a.device(), [n])
        }),
        ("normal", _) => case(uniform(&[1])?, Bytes(4 * n), move |a| {
            Generator::new(1).normal::<f32>(a.device(), [n])
        }),
        ("round-trip", _) => case(uniform(&[n])?, Bytes(4 * n), |a| a.sum()?.item()),
        ("upload", _) => {
            let host = uniform(&[n])?.to_vec()?;
            case(uniform(&[1])?, Bytes(4 * n), move |a| a.device().array(&host))
        }
        _ => match (numbered(family, "top"), numbered(family, "closure")) {
            (Some(k), _) => case(uniform(&[n])?, Bytes(4 * n), move |a| a.top_k(k)),
            // Multiplications and subtractions in turn, which keep each element below 2 in size.
            (_, Some(steps)) => case(uniform(&[n])?, Flops(n.saturating_mul(steps)), move |a| {
                map(a, |a| (0..steps / 2).fold(a, |x, _| x * x - 1.7))
            }),
            (None, None) => None,
        },
    })
}
