//! Folds at places, by segment and by key, selection, and Matrix Market files.

#[expect(dead_code)]
mod common;

use common::Folder;

const GENERAL: &str = "\
%%MatrixMarket matrix coordinate real general
% a note
2 3 4
1 1 1e30
2 3 0.5
1 2 1
1 3 -1e30
";

fn data() -> Folder {
    Folder::with(&[
        ("v.csv", b"3,1,4,1.5\n"),
        ("i.csv", b"2,0,2,-1\n"),
        ("bins.csv", b"2,0,2,0\n"),
        ("offsets.csv", b"0,3,3,4\n"),
        ("edges.csv", b"0,2,4\n"),
        ("t.csv", b"id,value\n9007199254740993,1\n9007199254740992,2\n9007199254740993,4\n"),
        ("ones.csv", b"1,1,1\n"),
        ("a.mtx", GENERAL.as_bytes()),
    ])
}

#[test]
fn grouped_operations_have_names() {
    let folder = data();
    for (line, expected) in [
        ("add_at v.csv i.csv v.csv", "4.0 1.0 11.0 3.0"),
        ("min_at v.csv i.csv 2", "2.0 1.0 2.0 1.5"),
        ("max_at v.csv offsets.csv 2 --mode skip", "3.0 1.0 4.0 2.0"),
        ("bincount bins.csv v.csv", "2.5 0.0 7.0"),
        ("histogram v.csv edges.csv bins.csv", "0.0 4.0"),
        ("segment_sum v.csv offsets.csv", "8.0 0.0 1.5"),
        ("segment_mean v.csv edges.csv", "2.0 2.75"),
        ("segment_min v.csv edges.csv", "1.0 1.5"),
        ("segment_max v.csv offsets.csv -9", "4.0 -9.0 1.5"),
        ("segment_argmin v.csv edges.csv", "1 1"),
        ("segment_argmax v.csv edges.csv", "0 0"),
        ("segment_cumsum v.csv offsets.csv", "3.0 4.0 8.0 1.5"),
        ("segment_sort v.csv offsets.csv", "1.0 3.0 4.0 1.5"),
        ("segment_argsort v.csv offsets.csv --descending", "2 0 1 0"),
        ("group_keys t.csv:id", "9007199254740992 9007199254740993"),
        ("group_keys v.csv", "1.0 1.5 3.0 4.0"),
        ("group_keys t.csv --columns value --dtype u8", "1 2 4"),
        ("merged_sum 1e30 v.csv -1e30", "9.5"),
        ("group_counts t.csv:id", "1 2"),
        ("group_sum t.csv:value t.csv:id", "2.0 5.0"),
        ("group_mean t.csv:value t.csv:id", "2.0 2.5"),
        ("group_min t.csv:value t.csv:id", "2.0 1.0"),
        ("group_max t.csv:value t.csv:id", "2.0 4.0"),
        ("lexsort v.csv bins.csv", "1 3 0 2"),
        ("kth v.csv -k 1", "1.5"),
        ("median v.csv", "2.25"),
        ("quantile v.csv 0.5 --axis 0", "2.25"),
        ("matmul a.mtx ones.csv", "1.0 0.5"),
    ] {
        assert_eq!(folder.prints(&format!("run {line}")).replace('|', " "), expected, "{line}");
    }
    folder.fails("run segment_sum ones.csv offsets.csv", 2, "offset 3 is 4");
    folder.fails("run segment_max v.csv offsets.csv", 2, "segment 1 is empty");
    folder.fails("run sum a.mtx", 2, "sparse matrix");
    folder.fails("run matmul a.mtx ones.csv --dtype i32", 2, "real entries");
    assert_eq!(folder.piped("compare matmul - ones.csv", GENERAL.as_bytes()).0, 0);
}

/// The status, and the elements or else the error.
fn dense(text: &str, dtype: &str) -> (i32, String) {
    let text = format!("%%MatrixMarket matrix {text}");
    let (status, out, errors) =
        data().piped(&format!("run to_dense - --dtype {dtype}"), text.as_bytes());
    (status, out.split_whitespace().collect::<Vec<_>>().join(" ") + &errors)
}

#[test]
fn each_kind_of_matrix_is_filled_in() {
    for (text, dtype, expected) in [
        ("coordinate integer symmetric\n2 2 2\n1 1 4\n2 1 -3\n", "i64", "4 -3 -3 0"),
        ("coordinate integer skew-symmetric\n2 2 1\n2 1 3\n", "f32", "0.0 -3.0 3.0 0.0"),
        ("coordinate pattern symmetric\n2 2 1\n2 1", "u8", "0 1 1 0"),
        (
            "COORDINATE Real General\r\n%\r\n\r\n 1 2 2 \r\n\r\n1\t2\t.5\r\n1 2 1E1\r\n\r\n",
            "f64",
            "0.0 10.5",
        ),
        ("coordinate real general\n1 1 0\n", "i32", "0"),
        ("coordinate real general\n1 1 1\n1 1 -Infinity\n", "f32", "-inf"),
        (
            "coordinate unsigned-integer general\n1 1 1\n1 1 18446744073709551615\n",
            "u64",
            "18446744073709551615",
        ),
    ] {
        assert_eq!(dense(text, dtype), (0, expected.into()), "{text}");
    }
    let marked = Folder::with(&[("a.mtx", &[b"\xEF\xBB\xBF", GENERAL.as_bytes()].concat())]);
    assert_eq!(marked.prints("run to_dense a.mtx"), data().prints("run to_dense a.mtx"));
}

#[test]
fn a_damaged_matrix_is_refused_with_the_cause() {
    for (text, dtype, cause) in [
        ("array real general\n1 1\n5\n", "f32", "dense array"),
        ("coordinate real general\n% and nothing more", "f32", "numbers of rows"),
        ("coordinate real general\n2 2 99999999999\n1 1 1\n", "f32", "too short"),
        ("coordinate real general\n2 2 2\n1 1 1.25\n", "f32", "2 entries, and 1 lines"),
        ("coordinate real general\n2 2 1\n1 1 1\n2 2 1\n", "f32", "1 entries, and 2 lines"),
        ("coordinate real general\n2 2 2\n1 1 1,5\n2 2 1\n", "f32", "line 3"),
        ("coordinate real general\n2 2 2\n1 1 1\n0 1 1\n", "f32", "line 4"),
        ("coordinate real general\n2 2 1\n3 1 1\n", "f32", "3, 1 is outside"),
        ("coordinate real general\n2 2 1\n1 1 1e99\n", "f32", "range of f32"),
        ("coordinate real general\n2 2 1\n1 1 1e999\n", "f64", "range of f64"),
        ("coordinate integer general\n2 2 1\n1 1 300\n", "u8", "range of u8"),
        ("coordinate real symmetric\n2 3 1\n1 1 1\n", "f32", "2 rows and 3 columns"),
        ("coordinate complex hermitian\n2 2 1\n1 1 1 0\n", "f64", "complex entries"),
    ] {
        let (status, message) = dense(text, dtype);
        assert!(status == 2 && message.contains(cause), "{text} gave {status}: {message}");
    }
}
