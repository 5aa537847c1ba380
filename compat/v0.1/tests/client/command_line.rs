//! Every form of the command line. `ISOBIT_BINARY` names the program.

use std::fs::{self, File};
use std::process::{Command, Output};
use std::str::FromStr;

use isobit::{Complex32, DType, Device, Element, Result, npy};
use serde_json::Value;

use crate::path;

/// The program with these words, in the folder of inputs, and with every GPU hidden from it.
fn command(words: &str) -> Command {
    let binary = std::env::var_os("ISOBIT_BINARY").expect("ISOBIT_BINARY must name the program");
    let mut command = Command::new(binary);
    command.args(words.split_whitespace()).current_dir(path("inputs"));
    command.env("WGPU_BACKEND", "none").env("CUDA_VISIBLE_DEVICES", "");
    command.env_remove("ISOBIT_DEVICE").env_remove("ISOBIT_FORCE");
    command
}

/// Runs a command that must end with `status`, and gives its standard output.
#[track_caller]
fn ends_with(status: i32, command: &mut Command) -> String {
    let Output { status: got, stdout, stderr } = command.output().unwrap();
    assert_eq!(got.code(), Some(status), "{command:?}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

#[track_caller]
fn output(words: &str) -> String {
    ends_with(0, &mut command(words))
}

/// The elements of a file and the numbers of a list, each as `Debug` prints them.
fn both_as<T: Element + FromStr>(file: npy::Reader<File>, list: &str) -> Result<[String; 2]> {
    let got = file.read::<T>(&Device::cpu())?.to_vec()?;
    let parse = |word: &str| word.parse().unwrap_or_else(|_| panic!("{word} is no {}", T::DTYPE));
    let expected: Vec<T> = list.split_whitespace().map(parse).collect();
    Ok([format!("{got:?}"), format!("{expected:?}")])
}

#[test]
fn every_operation_of_run() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let result = folder.path().join("result.npy");
    let table = fs::read_to_string(path("operations.txt")).unwrap();
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (words, expected) = line.split_once(" => ").unwrap();
        let (header, list) = expected.split_once(':').unwrap();
        let printed = ends_with(0, command(&format!("run {words}")).arg("-o").arg(&result));
        assert_eq!(printed, "", "{words}");

        let file = npy::Reader::open(&result)?;
        assert_eq!(format!("{} {:?}", file.dtype(), file.shape()), header, "{words}");
        let [got, expected] = match file.dtype() {
            DType::Bool => both_as::<bool>(file, list)?,
            DType::U8 => both_as::<u8>(file, list)?,
            DType::I32 => both_as::<i32>(file, list)?,
            DType::U32 => both_as::<u32>(file, list)?,
            DType::I64 => both_as::<i64>(file, list)?,
            DType::U64 => both_as::<u64>(file, list)?,
            DType::F32 => both_as::<f32>(file, list)?,
            DType::F64 => both_as::<f64>(file, list)?,
            DType::Complex32 => both_as::<Complex32>(file, list)?,
            other => panic!("{words} gave {other}"),
        };
        assert_eq!(got, expected, "{words}");
        fs::remove_file(&result).unwrap();
    }
    Ok(())
}

#[test]
fn printed_results() {
    assert_eq!(output("run sum m.csv"), "15.0\n");
    assert_eq!(output("run copy m.csv --dtype i32"), "3 0 5\n-2 4 5\n");
    assert_eq!(output("run divide 1 3"), "0.33333334\n");
    assert_eq!(output("run arange 2 --dtype u8"), "0\n1\n");
    assert_eq!(output("run ones 2 1 2 --dtype bool"), "true true\n\ntrue true\n");
    assert_eq!(output("run complex 1 -2"), "1.0-2.0j\n");
    assert_eq!(output("run divide -1 0"), "-inf\n");
    assert_eq!(output("run divide 0 0"), "NaN\n");
}

#[test]
fn standard_input_and_the_long_output_flag() -> Result<()> {
    let piped = |words: &str, name: &str| {
        let input = File::open(path("inputs").join(name)).unwrap();
        ends_with(0, command(words).stdin(input))
    };
    assert_eq!(piped("run sum -", "m.csv"), "15.0\n");
    assert_eq!(piped("run sum -", "fortran.npy"), "21\n");
    assert_eq!(piped("run count - --pattern an", "words.txt"), "2\n");
    assert!(piped("compare -", "m.csv").contains("15.0"));

    let folder = tempfile::tempdir().unwrap();
    let result = folder.path().join("result.npy");
    ends_with(0, command("run max m.csv --output").arg(&result));
    assert_eq!(npy::read::<f32>(&Device::cpu(), result)?.item()?, 5.0);
    Ok(())
}

#[test]
fn help_and_version() {
    for flag in ["--help", "-h", "help"] {
        let help = output(flag);
        for name in ["devices", "compare", "run", "bench", "reduce", "check"] {
            assert!(help.contains(name), "{flag} omits {name}");
        }
    }
    assert!(output("run --help").contains("cumsum"));
    assert!(output("--version").starts_with("isobit "));
    assert_eq!(output("-V"), output("--version"));
}

#[test]
fn devices() {
    assert!(output("devices").contains("cpu"));
    let listed: Vec<Value> = serde_json::from_str(&output("devices --json")).unwrap();
    let cpu = listed.last().unwrap();
    assert_eq!(cpu["device"], "cpu");
    assert_eq!(cpu["kind"], "cpu");
    assert_eq!(cpu["available"], true);
    assert!(cpu["name"].is_string() && cpu["detail"].is_string());
    assert!(cpu["max_array_bytes"].is_u64());
    let cuda = listed.iter().find(|device| device["device"] == "cuda").unwrap();
    assert_eq!(cuda["available"], false);
    assert!(cuda["reason"].is_string());
}

#[test]
fn compare() {
    assert!(output("compare m.csv").contains("15.0"));
    assert!(output("compare").contains("matmul"));
}

#[test]
fn check() {
    assert!(output("check").contains("sort/floats"));
}

#[test]
fn bench() {
    let cases = "sum/2^6 sum/64/normal sum/64/constant sum/64/sorted sum/64/few sum/64/bits \
        sum-i32/64 argmax/64 argmax-tree/64 sort/64 sort/64/few sort-heap/64 sort-pairs/64 \
        sort-rows512/512 top100/128 cumsum/64 cumsum-u32/64 nonzero/64 find/64 find-texture/64 \
        add/8 sin/8 fused/8 transpose/8 sum-axis0/8 sum-axis1/8 sum-rows16/64 matmul/8 \
        matmul/8/tn matmul/8/nt matvec/8 gram/2^3x64 solve/8 cholesky/8 round-trip/64 upload/64 \
        ladder/64/register ladder/64/shared ladder/64/atomic-warp ladder/64/atomic-tree \
        ladder/64/atomic-all ladder/64/interleaved";
    let printed = output(&format!("bench {cases} --json --device cpu"));
    let results: Vec<Value> = serde_json::from_str(&printed).unwrap();
    assert_eq!(results.len(), cases.split_whitespace().count());
    for (result, case) in results.iter().zip(cases.split_whitespace()) {
        assert_eq!(result["case"], case);
        assert_eq!(result["device"], "cpu");
        assert!(result["name"].is_string() && result["seconds"].is_f64());
        assert!(result["bytes"].is_u64() || result["flops"].is_u64());
    }
    assert_eq!(results[0]["bytes"], 4 * 64);
    assert!(output("bench round-trip").contains("round-trip/1024"));
}

#[test]
fn reduce() {
    // The elements are the top bytes of a hash of their index.
    let element = |i: u32| (i ^ (i >> 13)).wrapping_mul(0x9E37_79B1) >> 24;
    let total = (0..1000).map(element).sum::<u32>().to_string();
    let kernels = "0 1 2 3 4 9 register shared atomic-warp atomic-tree atomic-all interleaved";
    let mut forms: Vec<String> =
        kernels.split(' ').map(|name| format!("--kernel {name}")).collect();
    forms.push("--threads=64 --maxblocks=4 --cpufinal --cputhresh=2 --device=cpu".into());
    for flags in forms {
        let printed = output(&format!("reduce --n 1000 {flags}"));
        assert!(printed.split_whitespace().any(|word| word == total), "{flags}: {printed}");
    }
}

#[test]
fn bad_usage_or_input_ends_with_2() {
    for words in [
        "no-such-command",
        "run no_such_operation m.csv",
        "run sum",
        "run sum absent.csv",
        "run sum ragged.csv",
        "run sum truncated.npy",
        "run sum m.csv --axis 2",
        "run sum m.csv --dtype no_such_type",
        "run sum m.csv --algorithm no_such_algorithm",
        "run sum m.csv --device no_such_device",
        "run add m.csv a.csv",
        "run topk m.csv",
        "run take a.csv 4",
        "run cholesky a.csv",
        "compare absent.csv",
        "bench no-such-case",
        "reduce --threads 3",
        "reduce --kernel no_such_kernel",
    ] {
        ends_with(2, &mut command(words));
    }
}

/// The forms that would take minutes are here too: a form that was not understood would end with 2.
#[test]
fn a_missing_device_ends_with_3() {
    for words in ["run sum m.csv", "bench", "bench sort", "reduce", "check", "check --all"] {
        for device in ["cuda", "cuda:9", "wgpu", "wgpu:9"] {
            ends_with(3, command(words).args(["--device", device]));
        }
    }
    ends_with(3, command("run sum m.csv").env("ISOBIT_DEVICE", "cuda"));
    let overridden =
        ends_with(0, command("run sum m.csv --device cpu").env("ISOBIT_DEVICE", "cuda"));
    assert_eq!(overridden, "15.0\n");
}
