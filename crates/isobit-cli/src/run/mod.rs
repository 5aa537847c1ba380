//! `isobit run`.

#[macro_use]
mod call;
mod conversion;
mod elementwise;
mod folds;
mod search;
mod shaping;
mod stream;

use std::path::PathBuf;

use call::{Call, Op};
use isobit::DType;

use crate::DeviceOption;
use crate::any::parse_dtype;
use crate::input::{Files, TextFlags};
use crate::output::Output;
use crate::report::{Failure, Result};

#[derive(clap::Args)]
pub struct Options {
    /// The operation, by NumPy's name; --help lists them
    op: String,
    /// Text, .npy, .npz or .safetensors files, - for standard input, or numbers. FILE:NAME picks an
    /// array or a column
    #[arg(value_name = "FILE", required = true, allow_negative_numbers = true)]
    operands: Vec<PathBuf>,
    /// Write the result to this .npy, .npz, .safetensors or .csv file, and print nothing
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Compress the .npz file that is written
    #[arg(long, requires = "output")]
    compress: bool,
    #[command(flatten)]
    device: DeviceOption,
    /// Convert the data: bool, u8, i32, u32, i64, u64, f32, f64 or complex32
    #[arg(long, value_parser = parse_dtype)]
    dtype: Option<DType>,
    /// The axis to work along; a negative one counts from the last
    #[arg(long, allow_negative_numbers = true)]
    axis: Option<isize>,
    /// tuned, or a classic one: tree, heap, texture, or a kernel of `isobit reduce`
    #[arg(long, value_name = "NAME")]
    algorithm: Option<String>,
    /// Sort from the largest
    #[arg(long)]
    descending: bool,
    /// The k of topk, the bins of histogram, the least length of bincount, or the ddof of var and std
    #[arg(short)]
    k: Option<usize>,
    /// The bytes that find looks for
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pattern: Option<std::ffi::OsString>,
    #[command(flatten)]
    text: TextFlags,
}

fn ops() -> impl Iterator<Item = &'static Op> {
    [folds::OPS, elementwise::OPS, shaping::OPS, search::OPS].into_iter().flatten()
}

/// Every operation, with its operands and options.
pub fn help() -> String {
    let mut lines: Vec<(String, &str)> = Vec::new();
    for op in ops() {
        match lines.last_mut() {
            Some((names, usage)) if *usage == op.usage && names.len() < 60 => {
                *names += &format!(", {}", op.name())
            }
            _ => lines.push((op.name().into(), op.usage)),
        }
    }
    lines.iter().fold("Operations:\n".into(), |text, (names, usage)| {
        format!("{text}  {names}\n      {usage}\n")
    })
}

/// Fails unless the options are among those in the operation's usage.
fn check_usage(op: &Op, options: &Options) -> Result<()> {
    let wrong = |what: String| {
        Err(Failure::usage(format!(
            "{} {what}; use: isobit run {} {}",
            options.op, options.op, op.usage
        )))
    };
    let given = [
        ("--axis", options.axis.is_some()),
        ("--algorithm", options.algorithm.as_deref().is_some_and(|name| name != "tuned")),
        ("--descending", options.descending),
        ("-k", options.k.is_some()),
        ("--pattern", options.pattern.is_some()),
    ];
    let words: Vec<&str> = op.usage.split(' ').collect();
    for (flag, given) in given {
        if given && !words.iter().any(|word| word.trim_matches(['[', ']']) == flag) {
            return wrong(format!("takes no {flag}"));
        }
        if !given && words.contains(&flag) {
            return wrong(format!("needs {flag}"));
        }
    }
    let operands: Vec<&str> = words
        .into_iter()
        .take_while(|word| !word.trim_start_matches('[').starts_with('-'))
        .collect();
    let (least, count) =
        (operands.iter().filter(|word| !word.starts_with('[')).count(), options.operands.len());
    if count < least || (count > operands.len() && !op.usage.contains("...")) {
        return wrong(format!("cannot take {count} operands"));
    }
    Ok(())
}

pub fn run(options: &Options) -> Result<()> {
    let op =
        ops().find(|op| op.names.split(' ').any(|name| name == options.op)).ok_or_else(|| {
            let names: Vec<&str> = ops().map(Op::name).collect();
            Failure::usage(format!(
                "unknown operation {:?}; use one of: {}",
                options.op,
                names.join(" ")
            ))
        })?;
    check_usage(op, options)?;
    let output = options
        .output
        .as_ref()
        .map(|path| Output::new(path, options.compress, &options.operands))
        .transpose()?;
    let call =
        Call { op, options, files: Files::new(&options.text), device: options.device.open()? };
    let result = (op.run)(&call)?;
    call.files.must_have_used_flags()?;
    output.map_or_else(|| result.print(), |output| output.write(&result))
}
