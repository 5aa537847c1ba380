//! `f64`, `complex128` and the narrow types in `run`, and the operations that NumPy's users expect.

mod common;

use common::{Folder, npy};

fn data() -> Folder {
    let bytes =
        |values: &[f64]| -> Vec<u8> { values.iter().flat_map(|x| x.to_le_bytes()).collect() };
    Folder::with(&[
        ("d.npy", &npy(1, "<f8", false, "3,", &bytes(&[1e200, 0.1, -1e200]))),
        ("z.npy", &npy(1, "<c16", false, "2,", &bytes(&[0.1, 2.0, -4.0, -0.0]))),
        ("h.npy", &npy(1, "<f2", false, "2,", &[0x00, 0x3C, 0xFF, 0x7B])),
        ("b.npy", &npy(1, "|i1", false, "2,", &[100, 0x80])),
        ("m.csv", b"1,2,4\n0,-3,5\n"),
        ("v.csv", b"5,nan,7,5\n"),
        ("n.csv", b"2,0,1\n"),
    ])
}

/// Checks each command against the rows that it prints, with `|` between them.
fn gives(cases: &[(&str, &str)]) {
    let folder = data();
    for (line, expected) in cases {
        assert_eq!(folder.prints(&format!("run {line}")), *expected, "{line}");
    }
}

#[test]
fn wide_files_keep_their_precision() {
    gives(&[
        ("add d.npy 0.2", "1e200|0.30000000000000004|-1e200"),
        ("cumsum d.npy", "1e200|1e200|0.1"),
        ("exp 1 --dtype f64", "2.718281828459045"),
        ("powi -2 3 --dtype f64", "-8.0"),
        ("real z.npy", "0.1|-4.0"),
        ("sum z.npy", "-3.9+2.0j"),
        ("vdot z.npy z.npy", "20.01+0.0j"),
        ("dot z.npy z.npy", "12.01+0.4j"),
        ("sqrt -4 --dtype complex128", "0.0+2.0j"),
        ("real z.npy --dtype complex32", "0.1|-4.0"),
    ]);
}

#[test]
fn narrow_files_are_widened_unless_their_type_is_named() {
    gives(&[
        ("add b.npy b.npy", "200|-256"),
        ("add b.npy b.npy --dtype i8", "-56|0"),
        ("add h.npy h.npy", "2.0|131008.0"),
        ("sum h.npy --dtype f16", "65505.0"),
        ("copy 0.1 --dtype bf16", "0.100097656"),
    ]);
    let folder = data();
    folder.prints("run copy h.npy --dtype f16 -o out.npy");
    assert!(std::fs::read(folder.path("out.npy")).unwrap().ends_with(b"\n\x00\x3C\xFF\x7B"));
    folder.prints("run copy m.csv --dtype bf16 -o out.safetensors");
    assert_eq!(folder.prints("run max out.safetensors --dtype bf16"), "5.0");
    folder.fails("run copy m.csv --dtype bf16 -o out.npy", 2, "no bf16");
    folder.fails("run add h.npy h.npy --dtype f16", 2, "--dtype f32");
    folder.fails("run copy 200 --dtype i8", 2, "does not fit i8");
}

#[test]
fn everyday_operations_have_numpys_names() {
    gives(&[
        ("floor_divide -7 2 --dtype i32", "-4"),
        ("remainder -7 2", "1.0"),
        ("power 3 4 --dtype i16", "81"),
        ("arccos 1", "0.0"),
        ("prod m.csv --axis 1", "8.0|-0.0"),
        ("cumprod n.csv", "2.0|0.0|0.0"),
        ("nanmax v.csv", "7.0"),
        ("arange 10 0 -4 --dtype i32", "10|6|2"),
        ("linspace 0 1 3", "0.0|0.5|1.0"),
        ("roll n.csv -1", "0.0|1.0|2.0"),
        ("repeat n.csv n.csv", "2.0|2.0|1.0"),
        ("diff n.csv -k 2", "3.0"),
        ("isin n.csv m.csv", "true|true|true"),
        ("unique_inverse v.csv", "0|2|1|0"),
        ("vecdot m.csv n.csv", "6.0|5.0"),
        ("tensordot m.csv m.csv", "55.0"),
    ]);
}

/// The expected values follow from Philox's first known answer: 6627e8d5 e169c58d bc57ac4c 9b00dbd8.
#[test]
fn random_arrays_come_from_their_seed() {
    gives(&[
        ("random_bits 2 --seed 0", "1713891541|3781805453"),
        ("random_bits 1 --seed 0 --position 3 --dtype u8", "216"),
        ("uniform 1 --seed 0", "0.39904642"),
        ("integers -10 10 2 --seed 0", "7|2"),
        ("integers -10 10 2 --seed 0 --dtype i32", "7|2"),
        ("permutation 2 --seed 0", "1|0"),
    ]);
    let folder = data();
    // SciPy gives this as the inverse of the distribution function.
    let normal: f64 = folder.prints("run normal 1 --seed 0 --dtype f64").parse().unwrap();
    assert!((normal + 1.177_591_239_054_273).abs() < 1e-14, "{normal}");
    assert_ne!(folder.prints("run uniform 1 --seed 0 --stream 1"), "0.39904642");
    folder.fails("run uniform 3", 2, "needs --seed");
    folder.fails("run sum m.csv --seed 1", 2, "takes no --seed");
    folder.fails(
        "run normal 3 --seed 1 --dtype i32",
        2,
        "no normal for i32: --dtype can be f32, f64",
    );
    folder.fails("run integers 0 300 3 --seed 1 --dtype u8", 2, "does not fit u8");
}
