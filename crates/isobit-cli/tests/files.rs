//! Reading and writing files.

mod common;

use common::{Folder, npy};

#[test]
fn npy_files_open_in_every_form() {
    let columns = [1, 2, 3, 4, 5, 6].map(i64::to_le_bytes);
    let folder = Folder::with(&[
        (
            "big.npy",
            &npy(1, ">f4", false, "3,", [1.0f32, -2.5, 640.0].map(f32::to_be_bytes).as_flattened()),
        ),
        ("fortran.npy", &npy(2, "<i8", true, "3, 2", columns.as_flattened())),
        ("scalar.npy", &npy(3, "<f8", false, "", &(-6.25f64).to_le_bytes())),
        ("python2.npy", &npy(1, "=i4", false, "1L, 2L", &[7, 0, 0, 0, 8, 0, 0, 0])),
        ("bare.npy", &npy(1, "f4", false, "1,", &2.5f32.to_le_bytes())),
        ("named.npy", &npy(1, "float32", false, "1,", &2.5f32.to_le_bytes())),
        ("empty.npy", &npy(1, "<f4", false, "0, 3", &[])),
        ("half.npy", &npy(1, "<f2", false, "1,", &[0x00, 0xC1])),
        ("short.npy", &npy(1, ">i2", false, "1,", &[0xFF, 0xFE])),
        (
            "complex.npy",
            &npy(1, ">c16", false, "1,", [1.5f64, -2.0].map(f64::to_be_bytes).as_flattened()),
        ),
    ]);
    for (line, expected) in [
        ("sum big.npy", "638.5"),
        ("copy fortran.npy", "1 4|2 5|3 6"),
        ("copy python2.npy", "7 8"),
        ("add bare.npy named.npy", "5.0"),
        ("copy scalar.npy", "-6.25"),
        ("sum empty.npy --axis 0", "0.0|0.0|0.0"),
        ("copy half.npy", "-2.5"),
        ("copy short.npy", "-2"),
        ("copy complex.npy --dtype complex32", "1.5-2.0j"),
    ] {
        assert_eq!(folder.prints(&format!("run {line}")), expected, "{line}");
    }
    assert_eq!(folder.prints("run sum complex.npy"), "1.5-2.0j");
    assert_eq!(
        folder.piped("run sum -", &std::fs::read(folder.path("big.npy")).unwrap()).1,
        "638.5\n"
    );
}

#[test]
fn a_second_array_gets_a_note() {
    let one = npy(1, "|u1", false, "2,", &[3, 4]);
    for line in ["run sum -", "run max - --axis 0"] {
        let (status, _, errors) = Folder::with(&[]).piped(line, &one.repeat(2));
        assert!(status == 0 && errors.contains("only the first"), "{errors}");
        assert_eq!(Folder::with(&[]).piped(line, &one).2, "");
    }
}

#[test]
fn damaged_files_are_refused() {
    let huge = npy(1, "<f4", false, "1000000, 1000000", &[0; 8]);
    let folder = Folder::with(&[
        ("huge.npy", &huge),
        ("cut.npy", &huge[..30]),
        ("overflow.npy", &npy(1, "<f4", false, "4294967296, 4294967296, 4", &[])),
        ("header.npy", b"\x93NUMPY\x02\x00\xFF\xFF\xFF\xFF"),
        ("objects.npy", &npy(1, "|O", false, "1,", &[0; 8])),
        ("text.npy", b"1,2,3,4,5,6"),
    ]);
    for (name, words) in [
        ("huge", "truncated"),
        ("cut", "inside its header"),
        ("overflow", "limit"),
        ("header", "4294967295 bytes"),
        ("objects", "|O"),
        ("text", "no .npy file"),
    ] {
        folder.fails(&format!("run sort {name}.npy"), 2, words);
    }
    let (status, _, errors) = folder.piped("run sort -", &huge);
    assert!(status == 2 && errors.contains("truncated"), "{errors}");
}

#[test]
fn text_from_standard_input_comes_with_its_notes() {
    let (status, out, errors) =
        Folder::with(&[]).piped("run sum -", b"Weights\r\n1,5;2\r\n3;16777217\r\n");
    assert_eq!((status, out.as_str()), (0, "16777222.0\n"));
    assert!(
        errors.contains("line 1 as a header") && errors.contains("changes 16777217"),
        "{errors}"
    );
}

#[test]
fn flags_say_how_to_read_a_text() {
    let folder = Folder::with(&[
        ("t.csv", b"day|x|y\nMon|1|-\nTue|2|4\n"),
        ("u.csv", b"day,x,y\nMon,1,3\nTue,2,4\n"),
        ("zero.csv", b"0\n1.5\n2.5\n3.5\n"),
        ("i.csv", b"1\n"),
        ("a.npy", &npy(1, "|u1", false, "2,", &[3, 4])),
    ]);
    for (line, expected) in [
        ("copy t.csv --delimiter | --columns y,1 --missing -", "NaN 1.0|4.0 2.0"),
        ("dot u.csv:x u.csv:y", "11.0"),
        ("take u.csv i.csv --columns y", "4.0"),
        ("add a.npy u.csv --columns x", "4|6"),
        ("mean zero.csv", "1.875"),
        ("mean zero.csv --header", "2.5"),
    ] {
        assert_eq!(folder.prints(&format!("run {line}")), expected, "{line}");
    }
    assert!(folder.prints("compare u.csv --columns 1-").contains("10.0"));
    folder.fails("run sum u.csv --no-header", 2, "u.csv: line 1, column 1");
    folder.fails("run sum a.npy --columns 0", 2, "--columns is for tables of text");
    folder.fails("run sum a.npy:x", 2, "no names");
    folder.fails("run sum u.csv --delimiter 5", 2, "belongs to numbers");
}

#[test]
fn long_texts_are_reduced_in_pieces() {
    let len: i64 = 600_000;
    let value = |i: i64| if i % 299_999 == 299_998 { i64::MAX } else { -i };
    let text: String = (0..len).map(|i| format!("{},{}\n", value(i), i % 3)).collect();
    let folder = Folder::with(&[("a.csv", text.as_bytes())]);
    let total: i128 = (0..len).map(|i| i128::from(value(i))).sum();
    // No tie is near, so a quotient with 40 more bits rounds as the exact one does.
    let mean = ((total << 40) / i128::from(len)) as f64 / 2f64.powi(40);
    for (line, expected) in [
        ("sum a.csv:1", "600000.0".to_owned()),
        ("mean a.csv:1 --dtype f64", "1.0".into()),
        ("mean a.csv:0 --dtype i64", format!("{mean:?}")),
        ("argmax a.csv --dtype i64", (2 * 299_998).to_string()),
        ("count_nonzero a.csv:1", "400000".into()),
    ] {
        assert_eq!(folder.prints(&format!("run {line}")), expected, "{line}");
    }
}

#[test]
fn output_is_a_npy_file_and_a_failure_leaves_the_old_one() {
    let folder = Folder::with(&[("a.csv", b"2,1\n3,4")]);
    assert_eq!(folder.prints("run argsort a.csv -o out.npy"), "");
    let written = std::fs::read(folder.path("out.npy")).unwrap();
    assert!(written.starts_with(
        b"\x93NUMPY\x01\x00\x76\x00{'descr': '<u4', 'fortran_order': False, 'shape': (2,2,), }"
    ));
    assert_eq!(
        written[127..],
        [b"\n", [1u32, 0, 0, 1].map(u32::to_le_bytes).as_flattened()].concat()
    );
    folder.fails("run take a.csv 9 -o out.npy", 2, "index 9");
    folder.fails("run sum a.csv -o nowhere/out.npy", 2, "nowhere/out.npy");
    assert_eq!(std::fs::read(folder.path("out.npy")).unwrap(), written);
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::with(&[]);
    let mut child = folder.command("run arange 1000000").spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn a_closed_pipe_is_no_verdict() {
    let folder = Folder::with(&[]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = folder.command("check --device cpu").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(2), 0));
}

#[test]
fn long_files_are_read_in_pieces() {
    let rows = (1 << 23) + 5;
    let mut values = vec![1.0f32; 2 * rows];
    // In Fortran order these ties are [rows - 1, 0] and [rows - 2, 1]; the second is in the last piece.
    (values[0], values[rows - 1], values[2 * rows - 2], values[2 * rows - 1]) =
        (-2e30, 1e30, 1e30, 0.0);
    let mut bytes = vec![3u8; 2 * rows];
    bytes[(1 << 24) - 2..][..4].copy_from_slice(b"edge");
    bytes[2 * rows - 4..].copy_from_slice(b"edge");
    let shape = format!("{rows}, 2");
    let folder = Folder::with(&[
        ("a.npy", &npy(1, "<f4", true, &shape, bytemuck::cast_slice(&values))),
        ("b.npy", &npy(1, "|u1", false, &shape, &bytes)),
        ("raw", &bytes),
    ]);
    let total: u64 = bytes.iter().map(|&byte| u64::from(byte)).sum();
    for (line, expected) in [
        ("sum a.npy", format!("{:?}", (2 * rows - 4) as f32)),
        ("argmax a.npy", (2 * rows - 3).to_string()),
        ("min a.npy", "-2e30".into()),
        ("count_nonzero a.npy", (2 * rows - 1).to_string()),
        ("all a.npy", "false".into()),
        ("sum b.npy", total.to_string()),
        ("mean b.npy --dtype i64", format!("{:?}", total as f64 / (2 * rows) as f64)),
        ("argmax b.npy", (1 << 24).to_string()),
        ("find raw --pattern edge", format!("{}|{}", (1 << 24) - 2, 2 * rows - 4)),
    ] {
        assert_eq!(folder.prints(&format!("run {line}")), expected, "{line}");
    }
}
