//! The commands, as a user runs them.

mod common;

use common::{Folder, npy};
use serde_json::Value;

fn data() -> Folder {
    Folder::with(&[
        ("a.csv", b"4,2\n2,10\n"),
        ("v.csv", b"3\n-1\n3\n0\n"),
        ("i.csv", b"1,0\n"),
        ("u.csv", b"2,3\n0,4\n"),
        ("text", b"banana"),
        ("whole.npy", &npy(1, "<i8", false, "2,", [1i64, 7].map(i64::to_le_bytes).as_flattened())),
        (
            "huge.npy",
            &npy(1, "<u8", false, "2,", [1 << 63, u64::MAX].map(u64::to_le_bytes).as_flattened()),
        ),
        ("bytes.npy", &npy(1, "|u1", false, "2,", &[1, 2])),
        ("words.npy", &npy(1, "<i4", false, "2,", &[0; 8])),
        ("close.csv", b"64,64.00001,64"),
        ("cube.npy", &npy(1, "<f4", false, "2, 2, 2", &[0; 32])),
        (
            "wide.npy",
            &npy(1, "<f8", false, "2,", [0.25f64, 4.0].map(f64::to_le_bytes).as_flattened()),
        ),
    ])
}

#[test]
fn operations_have_numpys_names() {
    let folder = data();
    for (line, expected) in [
        ("sum a.csv", "18.0"),
        ("sum a.csv --axis -1", "6.0|12.0"),
        ("mean v.csv --dtype int64", "1.25"),
        ("argmin v.csv", "1"),
        ("max a.csv --axis 0", "4.0|10.0"),
        ("count_nonzero v.csv", "3"),
        ("all v.csv", "false"),
        ("var i.csv -k 1", "0.5"),
        ("cumsum a.csv", "4.0|6.0|8.0|18.0"),
        ("cummax v.csv --dtype i32", "3|3|3|3"),
        ("sort a.csv", "2.0 4.0|2.0 10.0"),
        ("argsort v.csv --descending", "0|2|3|1"),
        ("topk v.csv -k 3", "0|2|3"),
        ("unique_counts v.csv", "1|1|2"),
        ("sort_by_key i.csv wide.npy", "4.0|0.25"),
        ("bincount i.csv -k 3", "1|1|0"),
        ("histogram v.csv -k 2", "2|2"),
        ("histogram 1e8 -k 1", "1"),
        ("searchsorted_right wide.npy 4", "2"),
        ("nonzero_map v.csv", "0|1|2|-1"),
        ("add a.csv i.csv", "5.0 2.0|3.0 10.0"),
        ("divide 1 i.csv", "1.0|inf"),
        ("true_divide i.csv 2", "0.5|0.0"),
        ("subtract 9 whole.npy", "8|2"),
        ("sum 5", "5.0"),
        ("fmod v.csv -2 --dtype i32", "1|-1|1|0"),
        ("powi i.csv -1", "1.0|inf"),
        ("powi -1 4294967296", "1.0"),
        ("powi -2 -4294967297", "-0.0"),
        ("powi -1 huge.npy", "1.0|-1.0"),
        ("arctan2 0 -1", "3.1415927"),
        ("sqrt wide.npy --dtype f32", "0.5|2.0"),
        ("clip v.csv 0 1", "1.0|0.0|1.0|0.0"),
        ("where i.csv a.csv 0", "4.0 0.0|2.0 0.0"),
        ("complex i.csv -2", "1.0-2.0j|0.0-2.0j"),
        ("less i.csv 1", "false|true"),
        ("take a.csv i.csv --axis 0", "2.0 10.0|4.0 2.0"),
        ("put v.csv i.csv 7", "7.0|7.0|3.0|0.0"),
        ("extract v.csv v.csv", "3.0|-1.0|3.0"),
        ("concatenate i.csv i.csv i.csv --dtype u8", "1|0|1|0|1|0"),
        ("stack i.csv i.csv --axis 1", "1.0 1.0|0.0 0.0"),
        ("slice a.csv ::-1 1", "10.0|2.0"),
        ("assign v.csv 9 1::2", "3.0|9.0|3.0|9.0"),
        ("reshape v.csv 2 1 2", "3.0 -1.0||3.0 0.0"),
        ("eye 2 --dtype i32", "1 0|0 1"),
        ("full 7 2", "7.0|7.0"),
        ("matmul a.csv i.csv", "4.0|2.0"),
        ("matmul a.csv a.csv --dtype i8", "20 28|28 104"),
        ("matmul_exact a.csv i.csv --dtype bf16", "4.0|2.0"),
        ("matmul_widening a.csv a.csv --dtype u8", "20 28|28 104"),
        ("det a.csv --dtype f64", "36.0"),
        ("slogdet a.csv", "1.0|3.583519"),
        ("qr_q u.csv", "1.0 0.0|0.0 1.0"),
        ("qr_r u.csv", "2.0 3.0|0.0 4.0"),
        ("lstsq u.csv a.csv", "1.25 -2.75|0.5 2.5"),
        ("lu_status a.csv", "0"),
        ("cholesky_status a.csv", "0"),
        ("dot v.csv v.csv", "19.0"),
        ("cholesky a.csv", "2.0 0.0|1.0 3.0"),
        ("solve a.csv a.csv", "1.0 0.0|0.0 1.0"),
        ("find text --pattern ana", "1|3"),
        ("count text --pattern a", "3"),
        ("find_first text --pattern x", ""),
        ("sum v.csv --algorithm atomic-all", "5"),
        ("argmax v.csv --algorithm tree", "0"),
        ("sort i.csv --algorithm heap", "0.0|1.0"),
        ("find text --pattern n --algorithm texture", "2|4"),
    ] {
        assert_eq!(folder.prints(&format!("run {line}")), expected, "{line}");
    }
}

#[test]
fn bad_usage_says_what_would_work() {
    let folder = data();
    for (line, words) in [
        ("run true_divide whole.npy 2", "--dtype f32"),
        ("run true_divide words.npy whole.npy", "--dtype f32"),
        ("run dot cube.npy cube.npy", "use matmul"),
        ("run summ a.csv", "one of: sum"),
        ("run add a.csv", "isobit run add A B"),
        ("run sin a.csv --axis 0", "takes no --axis"),
        ("run topk a.csv", "needs -k"),
        ("run inv whole.npy", "--dtype f32"),
        ("run add a.csv wide.npy", "--dtype f64, which holds both"),
        ("run matmul a.csv wide.npy", "--dtype f64, which holds both"),
        ("run matmul_exact a.csv wide.npy", "--dtype f32 rounds"),
        ("run histogram words.npy wide.npy", "--dtype f64, which holds both"),
        ("run less bytes.npy whole.npy", "--dtype i64, which holds both"),
        ("run less huge.npy whole.npy", "no type that holds both"),
        ("run less bytes.npy 300", "300 does not fit u8; pass --dtype i64"),
        ("run fmod a.csv 2", "--dtype i64 converts the data, and drops fractions"),
        ("run histogram close.csv -k 8", "no width"),
        ("run add a.csv v.csv", "[2, 2] and [4]"),
        ("run take v.csv 4", "index 4"),
        ("run sum missing.csv", "missing.csv"),
        ("run sort a.csv --algorithm tree", "heap"),
        ("run find text --pattern=", "empty"),
        ("run sum a.csv --device tpu", "cuda[:N]"),
        ("bench nothing/5", "sum/2^20"),
        ("bench --sweep 1 nothing", "the sweep has no \"nothing\""),
        ("bench --largest 8", "--sweep"),
        ("reduce --kernel=5", "9 (interleaved)"),
        ("reduce --threads 48", "256 or 512"),
        ("reduce --threads=1024", "256 or 512"),
    ] {
        folder.fails(line, 2, words);
    }
    folder.fails("run sum a.csv --device cuda:99", 3, "unavailable");
    folder.fails("reduce --device wgpu:99", 3, "unavailable");
}

#[test]
fn with_no_gpu_the_cpu_is_used_and_the_reasons_are_given() {
    let folder = data();
    let without_gpus = |line| {
        let mut command = folder.command(line);
        command
            .env_remove("ISOBIT_DEVICE")
            .env("CUDA_VISIBLE_DEVICES", "")
            .env("WGPU_BACKEND", "none");
        let output = command.output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    };
    let devices: Value = serde_json::from_str(&without_gpus("devices --json")).unwrap();
    assert_eq!([0, 1, 2].map(|i| devices[i]["available"] == true), [false, false, true]);
    assert!(devices[0]["reason"].as_str().is_some_and(|reason| !reason.is_empty()));
    assert_eq!(without_gpus("run sum a.csv"), "18.0\n");
    let table = without_gpus("compare a.csv");
    assert!(
        table.contains("not used: cuda")
            && table.contains("not used: wgpu")
            && table.contains("Only the CPU"),
        "{table}"
    );
    assert!(without_gpus("check").contains("ok      sort/floats"));
}

#[test]
fn compare_lists_each_operation_on_each_device() {
    let table = data().prints("compare wide.npy");
    let rows = |operation: &str| {
        table.split('|').filter(|row| row.starts_with(operation)).collect::<Vec<_>>()
    };
    assert!(
        rows("sum ").iter().all(|row| row.contains(" 4.25 "))
            && rows("matmul ").iter().all(|row| row.contains(" 16.0625 ")),
        "{table}"
    );
    assert!(
        !rows("sum ").is_empty()
            && rows("sum ").len() == rows("sort ").len()
            && !table.contains("NO")
    );
}

#[test]
fn bench_prints_json_for_every_family() {
    let small = |case: &&str| {
        let mut parts: Vec<&str> = case.split('/').collect();
        let count = if parts[0] == "gram" { 1 } else { parts[1].split('x').count() };
        let sides = vec!["8"; count].join("x");
        let is_length = parts[1].starts_with("2^") && !parts[1].contains('x');
        parts[1] = if is_length { "1024" } else { &sides };
        parts.join("/")
    };
    let cases: Vec<String> = isobit_benches::STANDARD.iter().map(small).collect();
    let results: Vec<Value> = serde_json::from_str(
        &data().prints(&format!("bench --json {}", cases.join(" "))).replace('|', ""),
    )
    .unwrap();
    assert_eq!(
        results.iter().map(|result| result["case"].as_str().unwrap()).collect::<Vec<_>>(),
        cases
    );
    assert!(results.iter().all(|result| result["device"] == "cpu" && result["seconds"].is_f64()));
}

#[test]
fn a_sweep_times_the_cases_that_its_seed_draws() {
    let sweep = |arguments: &str| -> Vec<Value> {
        let text = data().prints(&format!("bench --json --largest 1 --sweep {arguments}"));
        serde_json::from_str(&text.replace('|', "")).unwrap()
    };
    let softmax_operands = |results: &[Value]| -> Vec<Value> {
        let of_softmax = results.iter().filter(|result| result["op"] == "softmax");
        of_softmax.map(|result| result["operands"].clone()).collect()
    };
    let all = sweep("7");
    assert!(all.len() >= 150);
    assert!(all.iter().all(|result| result["seconds"].is_f64()));

    let chosen = sweep("7 softmax");
    assert_eq!(chosen.len(), 2);
    assert_eq!(softmax_operands(&chosen), softmax_operands(&all));
    assert_ne!(softmax_operands(&sweep("8 softmax")), softmax_operands(&all));
}

#[test]
fn reduce_prints_the_classic_lines() {
    let folder = data();
    let text = folder
        .prints("reduce --n=70001 --kernel 3 --threads 128 --maxblocks=7 --cpufinal --cputhresh 2");
    for part in [
        "70001 elements|128 threads (max)|7 blocks",
        "Reduction, Throughput = ",
        "Size = 70001 Elements, NumDevsUsed = 1, Workgroup = 128",
        "Test passed",
    ] {
        assert!(text.contains(part), "{text}");
    }
    let result = |side: &str| {
        text.split('|').find_map(|line| line.strip_prefix(side)).unwrap().parse::<f64>().unwrap()
    };
    assert_eq!(result("GPU result = "), result("CPU result = "));
    assert!((result("CPU result = ") / 70_001.0 - 127.5).abs() < 2.0);
}

#[test]
fn a_server_with_no_display_sees_no_errors() {
    let mut command = Folder::with(&[]).command("devices");
    for name in ["XDG_RUNTIME_DIR", "WAYLAND_DISPLAY", "DISPLAY", "NODEVICE_SELECT"] {
        command.env_remove(name);
    }
    let output = command.current_dir(".").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success());
}
