//! Archives, compressed files and written tables. `samples/make.py` wrote the samples.

mod common;

use std::io::Write;

use common::{Folder, npy};
use flate2::Compression;
use flate2::write::GzEncoder;

const NPZ: &[u8] = include_bytes!("samples/types.npz");
const COMPRESSED: &[u8] = include_bytes!("samples/compressed.npz");
const SAFETENSORS: &[u8] = include_bytes!("samples/types.safetensors");

/// Each array that all three samples have, with what it holds.
const ARRAYS: [(&str, &str); 13] = [
    ("bool", "true false|false true"),
    ("uint8", "0 1|2 255"),
    ("int8", "-128 1|2 127"),
    ("uint16", "0 1|2 65535"),
    ("int16", "-32768 1|2 32767"),
    ("uint32", "0 1|2 4294967295"),
    ("int32", "-2147483648 1|2 2147483647"),
    ("uint64", "0 1|2 18446744073709551615"),
    ("int64", "-9223372036854775808 1|2 9223372036854775807"),
    ("float16", "-0.0 5.9604645e-8|-inf 1.5"),
    ("float32", "-0.0 1e-45|-inf 1.5"),
    ("float64", "-0.0 5e-324|-inf 1.5"),
    ("complex64", "1.5-2.0j 0.0+0.0j|inf-0.0j 0.0+0.1j"),
];

fn samples() -> Folder {
    Folder::with(&[
        ("a.npz", NPZ),
        ("c.npz", COMPRESSED),
        ("a.safetensors", SAFETENSORS),
        ("frame.csv.gz", include_bytes!("samples/frame.csv.gz")),
        ("dates.npy", include_bytes!("samples/dates.npy")),
    ])
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn other_programs_files_are_read() {
    let folder = samples();
    for file in ["a.npz", "c.npz", "a.safetensors"] {
        for (name, expected) in ARRAYS {
            assert_eq!(
                folder.prints(&format!("run copy {file}:{name}")),
                expected,
                "{file}:{name}"
            );
        }
        folder.fails(&format!("run sum {file}"), 2, "pick one as FILE:NAME");
        folder.fails(&format!("run sum {file}:nothing"), 2, "no array \"nothing\", only [\"b");
    }
    for (line, expected) in [
        ("copy c.npz:fortran", "-2147483648 1|2 2147483647"),
        ("copy a.safetensors:bfloat16", "-0.0|1.5|3.0040553e38"),
        ("sum a.safetensors:dense/kernel:0", "7"),
        ("copy frame.csv.gz --columns low,high --missing NA", "1.5 2.0|NaN 3.0"),
    ] {
        assert_eq!(folder.prints(&format!("run {line}")), expected, "{line}");
    }
    assert_eq!(folder.piped("run sum -- -:uint8", COMPRESSED).1, "258\n");
    assert_eq!(folder.piped("run sum -- -:uint8", &gzip(SAFETENSORS)).1, "258\n");
    assert_eq!(folder.piped("run sum -", &gzip(&npy(1, "|u1", false, "2,", &[3, 4]))).1, "7\n");
    folder.fails("run sum a.safetensors:float8", 2, "F8_E4M3");
    folder.fails("run sum dates.npy", 2, "holds dates");
}

#[test]
fn every_format_reads_back_what_it_wrote() {
    let folder = samples();
    for (name, expected) in ARRAYS
        .into_iter()
        .filter(|array| !["int8", "uint16", "int16", "float16"].contains(&array.0))
    {
        for (output, input) in [
            ("o.npz", "o.npz:arr_0"),
            ("z.npz:x --compress", "z.npz:x"),
            ("o.safetensors:w", "o.safetensors"),
            ("o.csv", &format!("o.csv --dtype {name}")),
            ("o.csv.gz", &format!("o.csv.gz --dtype {name}")),
        ] {
            assert_eq!(folder.prints(&format!("run copy a.npz:{name} -o {output}")), "");
            assert_eq!(folder.prints(&format!("run copy {input}")), expected, "{output}");
        }
    }
    folder.prints("run copy a.npz:float32 -o o.csv");
    assert_eq!(std::fs::read_to_string(folder.path("o.csv")).unwrap(), "-0.0,1e-45\n-inf,1.5\n");
}

#[test]
fn a_write_that_would_lose_something_says_so() {
    let payload = npy(1, "<f4", false, "1,", &0x7FC0_0001u32.to_le_bytes());
    let folder = Folder::with(&[("a.npz", NPZ), ("old.csv", b"1"), ("nan.npy", &payload)]);
    folder.fails("run ones 2 -o a.npz:new", 2, "would drop its array \"bool\"");
    folder.fails("run sort a.npz:uint8 -o ./a.npz", 2, "would drop its array");
    folder.fails("run ones 2 2 2 -o old.csv", 2, "shape [2, 2, 2]");
    folder.fails("run ones 2 -o m.safetensors:__metadata__", 2, "keeps the name");
    folder.fails("run ones 2 -o o.npy --compress", 2, "--compress is for");
    assert_eq!(std::fs::read(folder.path("a.npz")).unwrap(), NPZ);
    assert_eq!(std::fs::read(folder.path("old.csv")).unwrap(), b"1");
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 3);
    assert!(folder.piped("run copy nan.npy -o old.csv", b"").2.contains("only the sign of a NaN"));
}

#[test]
fn damaged_and_foreign_files_are_refused_with_the_cause() {
    let mut flipped = NPZ.to_vec();
    let ones = flipped.windows(4).position(|bytes| bytes == [0, 1, 2, 255]).unwrap();
    flipped[ones] = 9;
    let text = gzip(b"1,2\n3,4\n");
    let workbook: Vec<u8> =
        NPZ.iter().map(|&byte| if byte == b'y' { b'z' } else { byte }).collect();
    let folder = Folder::with(&[
        ("flipped.npz", &flipped),
        ("cut.npz", &NPZ[..NPZ.len() / 2]),
        ("cut.safetensors", &SAFETENSORS[..SAFETENSORS.len() - 1]),
        ("pointer.safetensors", b"version https://git-lfs.github.com/spec/v1"),
        ("cut.gz", &text[..text.len() - 3]),
        ("twice.gz", &gzip(&text)),
        ("book.xlsx", &workbook),
        ("t.parquet", b"PAR1\x15\x04"),
        ("wide.csv", b"1\0,\x002\0"),
    ]);
    for (file, cause) in [
        ("flipped.npz:uint8", "checksum"),
        ("cut.npz", "truncated"),
        ("cut.safetensors:uint8", "truncated"),
        ("pointer.safetensors", "no .safetensors file"),
        ("cut.gz", "gzip data is truncated"),
        ("twice.gz", "compressed twice"),
        ("book.xlsx", "save a workbook as CSV"),
        ("t.parquet", "Parquet"),
        ("wide.csv", "UTF-16 with no byte-order mark"),
    ] {
        folder.fails(&format!("run sum {file}"), 2, cause);
    }
}

/// The status and the errors of a command that may map only 400 MB.
#[cfg(target_os = "linux")]
fn capped(folder: &Folder, line: &str) -> (Option<i32>, String) {
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "ulimit -v 400000 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_isobit")]);
    shell.args(line.split(' ')).args(["--device", "cpu"]).current_dir(folder.path(""));
    let output = shell.env("RAYON_NUM_THREADS", "2").output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[cfg(target_os = "linux")]
#[test]
fn files_that_claim_or_expand_too_much_are_refused_under_a_memory_cap() {
    let header =
        br#"{"x":{"dtype":"U8","shape":[1000000000000],"data_offsets":[0,1000000000000]}}"#;
    let claim = [&(header.len() as u64).to_le_bytes()[..], header].concat();
    // Each member of a gzip file expands in turn.
    let digits = gzip(&b"0\n".repeat(1 << 19)).repeat(1000);
    let nested = [&b"\0\0\x40\0\0\0\0\0{\"x\":"[..], &[b'['; 1 << 22]].concat();
    let folder = Folder::with(&[
        ("claim.safetensors", &claim),
        ("long.safetensors", b"\xFF\xFF\xFF\x7F\0\0\0\0{}"),
        ("digits.gz", &digits),
        ("nested.safetensors", &nested),
    ]);
    folder.prints("run zeros 300000000 --dtype u8 -o zeros.npz --compress");
    for (file, cause) in [
        ("claim.safetensors", "claims 1000000000000 bytes"),
        ("long.safetensors", "claims 2147483647 bytes"),
        ("digits.gz", "past the limit"),
        ("nested.safetensors", "values, past the limit"),
        ("zeros.npz", "past the limit"),
    ] {
        let (status, errors) = capped(&folder, &format!("run copy {file}"));
        assert!(status == Some(2) && errors.contains(cause), "{file} gave {status:?}: {errors}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_memory_is_a_message_and_not_an_abort() {
    // The result has 1,000 values for each row of this, and so needs 800 MB.
    let folder = Folder::with(&[("a.csv", "1\n".repeat(100_000).as_bytes())]);
    let columns = ["0"; 1000].join(",");
    let (status, errors) =
        capped(&folder, &format!("run sort a.csv --dtype f64 --columns {columns}"));
    assert!(status == Some(3) && errors.contains("out of memory"), "{status:?}: {errors}");
}
