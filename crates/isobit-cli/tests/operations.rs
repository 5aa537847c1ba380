//! Lists of axes, normalisations, modes of indexing and views, in `run` and in `compare`.

mod common;

use common::{Folder, npy};

fn data() -> Folder {
    let cube: Vec<u8> = (0..12u8).flat_map(|i| f32::from(i).to_le_bytes()).collect();
    let huge = [1 << 63, u64::MAX].map(u64::to_le_bytes);
    Folder::with(&[
        ("cube.npy", &npy(1, "<f4", false, "2, 3, 2", &cube)),
        ("thin.npy", &npy(1, "|u1", false, "1, 2, 1", &[1, 2])),
        ("huge.npy", &npy(1, "<u8", false, "2,", huge.as_flattened())),
        ("m.csv", b"1,2,4\n0,-3,5\n"),
        ("w.csv", b"2,1,-1\n"),
        ("b.csv", b"0.5,0,10\n"),
        ("small.csv", b"0.001,-0.001\n"),
        ("v.csv", b"5,6,7\n"),
        ("i.csv", b"-1,4,1\n"),
        ("lines.csv", b"0,3\n-4,1\n"),
        ("keys.csv", b"1,0,1,4\n"),
    ])
}

/// Checks each command against `TYPE SHAPE: ELEMENTS`.
fn gives(cases: &[(&str, &str)]) {
    let folder = data();
    for (line, expected) in cases {
        folder.prints(&format!("run {line} -o out.npy"));
        let file = isobit::npy::Reader::open(folder.path("out.npy")).unwrap();
        let elements = folder.prints("run ravel out.npy").replace('|', " ");
        assert_eq!(format!("{} {:?}: {elements}", file.dtype(), file.shape()), *expected, "{line}");
    }
}

#[test]
fn reductions_take_lists_of_axes_and_keep_them() {
    gives(&[
        ("sum cube.npy --axis 0,2", "f32 [3]: 14.0 22.0 30.0"),
        ("sum cube.npy --axis -1,-3 --keepdims", "f32 [1, 3, 1]: 14.0 22.0 30.0"),
        ("sum cube.npy --keepdims --dtype u8", "u64 [1, 1, 1]: 66"),
        ("sum 5 --keepdims", "f32 []: 5.0"),
        ("mean cube.npy --axis 0,2 --dtype i64", "f64 [3]: 3.5 5.5 7.5"),
        ("min cube.npy --axis 1,2", "f32 [2]: 0.0 6.0"),
        ("max cube.npy --axis=0,1 --keepdims", "f32 [1, 1, 2]: 10.0 11.0"),
        ("any cube.npy --axis 0,1,2", "bool []: true"),
        ("all cube.npy --axis 0,2", "bool [3]: false true true"),
        ("count_nonzero cube.npy --axis 1,2 --keepdims", "u64 [2, 1, 1]: 5 6"),
        ("var cube.npy --axis 0,2 --keepdims", "f32 [1, 3, 1]: 9.25 9.25 9.25"),
        ("std thin.npy --dtype f32 --keepdims", "f32 [1, 1, 1]: 0.5"),
        ("norm -3 --keepdims", "f32 []: 3.0"),
        ("argmax cube.npy --axis 0,2", "u32 [3]: 3 3 3"),
        ("argmin m.csv --axis 1 --keepdims", "u32 [2, 1]: 0 1"),
        ("argmin m.csv --keepdims", "u64 [1, 1]: 4"),
    ]);
}

/// NumPy computed these in `f64`.
#[test]
fn normalisations_are_near_numpys() {
    let folder = data();
    let numbers = |text: &str| -> Vec<f64> {
        text.split([' ', '|']).map(|word| word.parse().unwrap()).collect()
    };
    for (line, expected) in [
        ("softmax m.csv", "0.04201007 0.1141952 0.8437947 0.006690621 0.0003331064 0.9929763"),
        ("softmax m.csv --axis 0", "0.7310586 0.9933071 0.2689414 0.2689414 0.006692851 0.7310586"),
        ("log_softmax m.csv", "-3.169846 -2.169846 -0.169846 -5.007049 -8.007049 -0.00704851"),
        (
            "log_softmax m.csv --axis -2",
            "-0.3132617 -0.006715348 -1.313262 -1.313262 -5.006715 -0.3132617",
        ),
        ("logsumexp m.csv", "5.366763"),
        ("logsumexp cube.npy --axis 0,2", "7.315737 9.315737 11.31574"),
        ("std cube.npy --axis 0,2 -k 1", "3.511885 3.511885 3.511885"),
        ("norm cube.npy --axis 0,2", "9.273618 12.56981 16.18641"),
        ("layer_norm m.csv", "-1.069042 -0.2672604 1.336302 -0.2020304 -1.111167 1.313198"),
        ("layer_norm m.csv w.csv", "-2.138083 -0.2672604 -1.336302 -0.4040608 -1.111167 -1.313198"),
        (
            "layer_norm m.csv w.csv b.csv --epsilon 1",
            "-1.168115 -0.2085144 8.957428 0.1133054 -1.06341 8.743243",
        ),
        ("rms_norm m.csv", "0.3779642 0.7559284 1.511857 0 -0.8911324 1.485221"),
        (
            "rms_norm m.csv w.csv --epsilon 0.5",
            "0.7302967 0.7302967 -1.460593 0 -0.8721028 -1.453505",
        ),
        ("rms_norm small.csv", "0.3015113 -0.3015113"),
        ("layer_norm small.csv", "0.3015113 -0.3015113"),
    ] {
        let got = numbers(&folder.prints(&format!("run {line}")));
        let expected = numbers(expected);
        let is_near =
            |(got, expected): (&f64, &f64)| (got - expected).abs() <= 1e-6 * expected.abs() + 2e-7;
        assert!(
            got.len() == expected.len() && got.iter().zip(&expected).all(is_near),
            "{line}: {got:?}"
        );
    }
}

#[test]
fn modes_say_what_a_bad_index_does() {
    gives(&[
        ("take v.csv i.csv --mode clip", "f32 [3]: 5.0 7.0 6.0"),
        ("take v.csv i.csv --mode wrap", "f32 [3]: 7.0 6.0 6.0"),
        ("take v.csv huge.npy --mode wrap", "f32 [2]: 7.0 5.0"),
        ("take v.csv i.csv --mode skip", "f32 [3]: 7.0 0.0 6.0"),
        ("take v.csv -2 --mode defer", "f32 []: 6.0"),
        ("take v.csv -2 --mode raise", "f32 []: 6.0"),
        ("take v.csv i.csv --fill -inf", "f32 [3]: 7.0 -inf 6.0"),
        ("take m.csv i.csv --axis 1 --fill -9 --dtype i32", "i32 [2, 3]: 4 -9 2 5 -9 -3"),
        ("take_along_axis m.csv lines.csv --mode wrap", "f32 [2, 2]: 1.0 1.0 5.0 -3.0"),
        ("take_along_axis m.csv lines.csv --fill nan", "f32 [2, 2]: 1.0 NaN NaN -3.0"),
        ("put v.csv i.csv w.csv --mode clip", "f32 [3]: 2.0 -1.0 1.0"),
        ("put v.csv i.csv w.csv --mode wrap", "f32 [3]: 5.0 -1.0 2.0"),
        ("put m.csv i.csv 9 --axis 1 --mode skip", "f32 [2, 3]: 1.0 9.0 9.0 0.0 9.0 9.0"),
        ("bincount keys.csv -k 3", "u64 [5]: 1 2 0 0 1"),
        ("bincount keys.csv -k 3 --mode skip", "u64 [3]: 1 2 0"),
        ("bincount keys.csv -k 3 --mode clip", "u64 [3]: 1 2 1"),
        ("bincount keys.csv -k 3 --mode wrap", "u64 [3]: 1 3 0"),
        ("bincount keys.csv -k 6 --mode raise", "u64 [6]: 1 2 0 0 1 0"),
    ]);
}

#[test]
fn a_bad_index_leaves_no_result() {
    let folder = data();
    for line in ["take v.csv i.csv", "put v.csv i.csv 0", "bincount keys.csv -k 3"] {
        for mode in ["raise", "defer"] {
            folder.fails(&format!("run {line} --mode {mode} -o out.npy"), 2, "index 4");
            assert!(!folder.path("out.npy").exists());
        }
    }
}

#[test]
fn views_bits_and_indices() {
    gives(&[
        ("swapaxes m.csv 0 -1", "f32 [3, 2]: 1.0 0.0 2.0 -3.0 4.0 5.0"),
        ("squeeze thin.npy", "u8 [2]: 1 2"),
        ("squeeze thin.npy --axis -1", "u8 [1, 2]: 1 2"),
        ("squeeze thin.npy --axis 0,2", "u8 [2]: 1 2"),
        ("expand_dims thin.npy --axis -1", "u8 [1, 2, 1, 1]: 1 2"),
        ("reshape m.csv -1 2 --dtype i32", "i32 [3, 2]: 1 2 4 0 -3 5"),
        ("slice m.csv newaxis 1 None 1:", "f32 [1, 1, 2]: -3.0 5.0"),
        ("to_bits w.csv", "u32 [3]: 1073741824 1065353216 3212836864"),
        ("to_bits 1 --dtype f64", "u64 []: 4607182418800017408"),
        ("from_bits 1065353216", "f32 []: 1.0"),
        ("from_bits huge.npy", "f64 [2]: -0.0 NaN"),
        ("indices 2 3", "i64 [2, 3]: 0 1 2 3 4 5"),
        ("indices 2 3 --axis 0", "i64 [2, 3]: 0 0 0 1 1 1"),
        ("indices 2 2 --axis -1 --dtype f32", "f32 [2, 2]: 0.0 1.0 0.0 1.0"),
    ]);
}

#[test]
fn errors_name_their_cause() {
    let folder = data();
    for (line, words) in [
        ("cumsum m.csv --axis 0,1", "cumsum takes one axis, not a list of 2"),
        ("softmax m.csv --axis 0,1", "softmax takes one axis"),
        ("sum m.csv --axis 0,-2", "axis 0 is named twice"),
        ("sum m.csv --axis 0,2", "axis 2"),
        ("sum m.csv --axis 0,", "--axis"),
        ("sum m.csv --axis 0 --axis 1", "multiple times"),
        ("sort m.csv --keepdims", "takes no --keepdims"),
        ("argmax m.csv --keepdims --algorithm tree", "drop --keepdims"),
        ("softmax thin.npy", "no softmax for u8: pass --dtype f32"),
        ("softmax m.csv --epsilon 1", "takes no --epsilon"),
        ("layer_norm m.csv --epsilon -1e-5", "epsilon must be finite and not negative"),
        ("layer_norm m.csv small.csv", "[2, 3] and [2]"),
        ("layer_norm m.csv thin.npy", "are f32 and u8"),
        ("rms_norm m.csv w.csv b.csv", "cannot take 3 operands"),
        ("take v.csv i.csv --mode nearest", "raise, clip, wrap, skip, defer"),
        ("take v.csv i.csv --mode clip --fill 0", "cannot be used with"),
        ("take thin.npy i.csv --fill 300", "300 does not fit u8"),
        ("take v.csv i.csv --fill none", "--fill needs a value of f32"),
        ("put v.csv i.csv 0 --fill 0", "takes no --fill"),
        ("bincount keys.csv --mode clip", "needs -k LENGTH"),
        ("swapaxes m.csv 0", "cannot take 2 operands"),
        ("squeeze thin.npy --axis 1", "does not have length 1"),
        ("expand_dims m.csv", "needs --axis"),
        ("reshape m.csv -1 -1", "only one length"),
        ("reshape m.csv -1 4", "cannot infer a length"),
        ("reshape m.csv -2 3", "cannot take \"-2\""),
        ("to_bits thin.npy", "no to_bits for u8"),
        ("from_bits cube.npy", "takes u32 or u64, not f32"),
        ("indices 2 --dtype bool", "no indices for bool"),
        ("indices 2 --axis 1", "axis 1"),
    ] {
        folder.fails(&format!("run {line}"), 2, words);
    }
}

#[test]
fn compare_takes_the_operations_of_run() {
    let folder = data();
    let table = folder.prints("compare sum cube.npy --axis 0,1,2 --keepdims");
    assert!(table.contains("result: f32 [1, 1, 1]") && table.contains(" 66.0 "), "{table}");
    assert!(folder.prints("compare softmax m.csv --axis 0").contains("digest"));
    let (status, table, errors) = folder.piped("compare max -", b"3,9,4");
    assert!(status == 0 && table.contains(" 9.0 "), "{table}{errors}");

    folder.fails("compare take v.csv i.csv --mode defer", 2, "index 4");
    folder.fails("compare m.csv v.csv", 2, "unknown operation \"m.csv\"");
    folder.fails("compare m.csv --axis 0", 2, "--axis needs an operation");
    folder.fails("compare count - --pattern a", 2, "must be a file");
}

#[test]
fn transforms_take_axes_lengths_and_scalings() {
    let folder = data();
    let parts = |line: &str| {
        folder.prints(&format!("run {line} -o out.npy"));
        ["real", "imag"].map(|part| folder.prints(&format!("run {part} out.npy")))
    };
    assert_eq!(
        parts("fft m.csv --axis 0"),
        ["1.0 -1.0 9.0|1.0 5.0 -1.0", "0.0 0.0 0.0|0.0 0.0 0.0"]
    );
    assert_eq!(parts("ifft keys.csv --norm ortho"), ["3.0|0.0|-1.0|0.0", "0.0|-2.0|0.0|2.0"]);
    assert_eq!(parts("rfft2 m.csv --length 1,4"), ["7.0 -3.0 3.0", "0.0 -2.0 0.0"]);
    assert_eq!(folder.prints("run irfft out.npy --length 4"), "1.0 2.0 4.0 0.0");
    gives(&[
        ("fftshift m.csv --axis 1", "f32 [2, 3]: 4.0 1.0 2.0 5.0 0.0 -3.0"),
        ("fftfreq 4 0.5 --dtype f64", "f64 [4]: 0.0 0.5 -1.0 -0.5"),
        ("rfftfreq 4", "f32 [3]: 0.0 0.25 0.5"),
    ]);
    folder.fails("run irfft m.csv", 2, "--dtype complex32");
    folder.fails("run fft m.csv --length 2,2", 2, "a length for each");
    folder.fails("run sum m.csv --norm ortho", 2, "takes no --norm");
}
