//! Counted loops in closures.

use isobit::{Expr, fuse, iterate, map, map_many};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::{Random, pairs};
use crate::oracle::functions::Function;
use crate::oracle::{canonical, exact};

cases! { "loops":
    Normal states, Normal swaps, Normal nested, Normal functions, Normal unused, Normal many_rounds,
    Normal errors,
}

fn states(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<i64>(&[131])?;
    let (y, b) = check.hostile::<f32>(&[131])?;
    for rounds in [0, 1, 9] {
        let (wide, float, byte, flag) = map_many((&a, &b), |a, b| {
            let start = (a, b, Expr::from(200u8), Expr::from(false));
            iterate(rounds, start, |(wide, float, byte, flag), round| {
                let next = wide * 0x1_0000_0003 + round.cast::<i64>();
                (next, float * 0.5 + b, byte + wide.cast::<u8>(), flag ^ wide.less(0))
            })
        })?;
        let plain = |(a, b): (i64, f32)| {
            (0..rounds as i64).fold((a, b, 200u8, false), |(wide, float, byte, flag), round| {
                let next = wide.wrapping_mul(0x1_0000_0003).wrapping_add(round);
                (next, canonical(float * 0.5 + b), byte.wrapping_add(wide as u8), flag ^ (wide < 0))
            })
        };
        let both = pairs(&x, &y);
        check.each("i64", wide, &both, |pair| plain(pair).0)?;
        check.each("f32", float, &both, |pair| plain(pair).1)?;
        check.each("u8", byte, &both, |pair| plain(pair).2)?;
        check.each("bool", flag, &both, |pair| plain(pair).3)?;
    }
    Ok(())
}

/// All of the state changes at once, and parts of it that start equal stay apart.
fn swaps(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<u64>(&[67])?;
    let ([first, second, third], (low, high), (kept, last)) = map_many(&a, |a| {
        let turned = iterate(4, [a, a + 1, a + 2], |[x, y, z], _| [y, z, x]);
        let fibonacci = iterate(10, (a, a), |(x, y), _| (y, x + y));
        (turned, fibonacci, iterate(6, (a, Expr::from(0u32)), |(x, _), round| (x, round)))
    })?;
    for (got, added) in [(first, 1), (second, 2), (third, 0), (kept, 0)] {
        check.each("turned", got, &x, |x| x.wrapping_add(added))?;
    }
    check.each("low", low, &x, |x| x.wrapping_mul(89))?;
    check.each("high", high, &x, |x| x.wrapping_mul(144))?;
    check.each("last round", last, &x, |_| 5)
}

/// The steps `a * a` and `a << 3` are first met inside a loop, and again after it.
fn nested(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<u32>(&[131])?;
    let fused = fuse(&a, |a| {
        let outer = iterate(3, a, |x, i| {
            let inner = iterate(4, x, |y, j| y * 3 + (i * 10 + j) + (x ^ (a * a)));
            iterate(2, inner, |y, _| y ^ (y >> 5) ^ (a << 3)) + x
        });
        outer + a * a + (a << 3)
    })?;
    let plain = |a: u32| {
        let square = a.wrapping_mul(a);
        let outer = (0..3).fold(a, |x, i| {
            let inner = (0..4).fold(x, |y, j| {
                y.wrapping_mul(3).wrapping_add(i * 10 + j).wrapping_add(x ^ square)
            });
            (0..2).fold(inner, |y, _| y ^ (y >> 5) ^ (a << 3)).wrapping_add(x)
        });
        outer.wrapping_add(square).wrapping_add(a << 3)
    };
    check.each("nested", fused.to_array()?, &x, plain)?;
    let again = map((&*fused, &*fused), |f, g| iterate(2, f, |x, _| x * 3 + g))?;
    check.each("fused into a loop", again, &x, |x| plain(x).wrapping_mul(13))?;
    let running = x.iter().scan(0, |high, &x| {
        *high = plain(x).max(*high);
        Some(*high)
    });
    check.same("scan", fused.cummax()?, &Vec::from_iter(running))
}

fn functions(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<f32>(&[131])?;
    let got = map(&a, |a| iterate(5, a, |x, _| (x.sin() * 9.0).exp() / 3.0))?;
    let round = |x: f32| canonical(Function::Exp.rounded(Function::Sin.rounded(x) * 9.0) / 3.0);
    check.each("rounds", got, &x, |x| (0..5).fold(x, |x, _| round(x)))
}

/// Nothing reads one loop, and only the next round reads a part of another's state.
fn unused(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<u32>(&[67])?;
    let got = map(&a, |a| {
        let _ = iterate(5, a, |x, _| x * x);
        let (total, ..) =
            iterate(4, (a, a, a), |(total, step, idle), _| (total + step, step * 2, idle * total));
        total + iterate(3, a, |_, _| Expr::from(9))
    })?;
    check.each("total", got, &x, |x| x.wrapping_mul(16).wrapping_add(9))
}

fn many_rounds(check: &mut Check) -> Outcome {
    const ROUNDS: usize = 20_000;
    let (x, a) = check.drawn(&[3, 90], Random::uniform)?;
    let fused = fuse(&a, |a| iterate(ROUNDS, a, |x, _| x * 1.0001 + a))?;
    let values: Vec<f32> = x.iter().map(|&a| (0..ROUNDS).fold(a, |x, _| x * 1.0001 + a)).collect();
    check.same("map", fused.to_array()?, &values)?;
    check.same("sum", fused.sum()?, &[exact::sum(&values)])?;
    check.same("rows", fused.sum_axis(1)?, &Vec::from_iter(values.chunks(90).map(exact::sum)))
}

fn errors(check: &mut Check) -> Outcome {
    let a = check.device.ones::<u32>([2])?;
    for rounds in [1 << 22, 1 << 32, usize::MAX] {
        refused(fuse(&a, |a| iterate(rounds, a, |x, _| x * x + a)), &["steps in a closure"])?;
        refused(fuse(&a, |a| iterate(rounds, a, |x, _| x)), &["steps in a closure"])?;
    }
    let nested = fuse(&a, |a| iterate(1 << 12, a, |x, _| iterate(1 << 12, x, |y, _| y + a)));
    refused(nested, &["steps in a closure"])?;
    let escaped = fuse(&a, |a| {
        let mut inside = a;
        let last = iterate(3, a, |x, _| {
            inside = x + a;
            inside
        });
        last + inside
    });
    refused(escaped, &["iterate"])?;
    check.same("afterwards", map(&a, |a| iterate(3, a, |x, _| x + a))?, &[4, 4])
}
