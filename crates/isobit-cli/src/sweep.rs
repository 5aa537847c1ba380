//! `isobit bench --sweep`.

use isobit::{Device, Error};
use isobit_benches::sweep::{self, Case, Operand};
use serde_json::{Value, json};

use crate::report::Result;

/// The cases of `seed` whose operation or family is among `names`, or all if there are none.
pub fn chosen(seed: u64, largest_bytes: usize, names: &[String]) -> Result<Vec<Case>> {
    let mut cases = sweep::cases(seed, largest_bytes);
    let is_named = |case: &Case, name: &String| name == case.op() || name == case.family();
    if let Some(name) = names.iter().find(|name| !cases.iter().any(|case| is_named(case, name))) {
        let mut families: Vec<&str> = cases.iter().map(Case::family).collect();
        families.dedup();
        let known = families.join(" ");
        let message = format!("the sweep has no {name:?}: name an operation, or one of: {known}");
        return Err(Error::InvalidArgument(message).into());
    }
    cases.retain(|case| names.is_empty() || names.iter().any(|name| is_named(case, name)));
    Ok(cases)
}

fn described(operand: &Operand) -> Value {
    json!({
        "dtype": operand.dtype.to_string(),
        "shape": operand.shape,
        "view": operand.view.to_string(),
        "data": operand.data.to_string(),
        "positive": operand.is_positive,
    })
}

/// Times the cases. Their JSON has all that a peer needs to replay them.
pub fn run(device: &Device, cases: &[Case], as_json: bool) -> Result<()> {
    let mut results = Vec::new();
    for case in cases {
        let measured = case.measure(device);
        device.release_pool()?;
        let seconds = match measured {
            Err(error @ (Error::TooLarge { .. } | Error::OutOfMemory { .. })) => {
                note!("skipped {case}: {error}");
                continue;
            }
            measured => measured?,
        };
        if !as_json {
            say!("{:72} {device:7} {:10.4} ms", case.to_string(), seconds * 1e3);
        }
        let operands = [&case.first].into_iter().chain(&case.second);
        results.push(json!({
            "case": case.to_string(),
            "family": case.family(),
            "op": case.op(),
            "operands": operands.map(described).collect::<Vec<_>>(),
            "axis": case.axis,
            "count": case.count,
            "device": device.info().id,
            "name": device.info().name,
            "seconds": seconds,
        }));
    }
    if as_json {
        say!("{:#}", Value::from(results));
    }
    Ok(())
}
