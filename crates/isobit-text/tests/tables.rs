//! Tables as people save them.

mod common;

use common::{in_pieces, read};
use num_complex::Complex32;

/// The rows of a text, with `|` between them, and its notes.
#[track_caller]
fn rows(text: &str, flags: &str) -> (String, String) {
    let table = read::<f32>(text, flags).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    let width = table.shape.get(1).copied().unwrap_or(1);
    let row = |row: &[f32]| row.iter().map(f32::to_string).collect::<Vec<_>>().join(" ");
    (table.values.chunks(width).map(row).collect::<Vec<_>>().join("|"), table.notes)
}

#[track_caller]
fn gives(text: &str, flags: &str, expected: &str, note: &str) {
    let (rows, notes) = rows(text, flags);
    assert_eq!(rows, expected, "{text:?} {flags}");
    assert!(notes.contains(note) && note.is_empty() == notes.is_empty(), "{text:?}: {notes}");
}

#[track_caller]
fn fails(text: &str, flags: &str, words: &[&str]) {
    let error = read::<f32>(text, flags).expect_err(text);
    assert!(words.iter().all(|word| error.contains(word)), "{text:?} gave {error}");
}

#[test]
fn untidy_texts_give_the_clean_result() {
    for text in [
        "Run of 3 May 2024\n\nx,y\n1.5, -2\n,\n3 ,4 # last\n",
        "\"x\",\"y\"\n\"1,5\",\"-2\"\n\"3\",\"4\"",
        "1,5;-2;\r3;4;\r",
        "  1,5   -2\n  3\t 4  ",
        "1.5,\t-2\n3,\t4",
        "# made by hand\n+1.5e0\t-2\n3\t4",
        "sep=;\r\nx;y;;\r\nm;s;;\r\n1,5;\u{2212}2;;\r\n3;4;;\r\n;;;\r\n",
        "\"Sales\n2020\",y\n1.5,-2 # a \"quote, and a comma\n#,\"open\n3,4",
        "NA,EU\n1.5,-2\n3,4",
        "25%,75%\n1.5,-2\n3,4",
        "x,y\n,kg\n1.5,-2\n3,4",
        "x,y\n1.5,-2,\n3,4,",
        "x,y,\n1.5,-2,\n3,4, # a, b",
        "Sales,Costs\n\n2020-01,2020-02\n1.5,-2\n3,4",
    ] {
        assert_eq!(rows(text, "").0, "1.5 -2|3 4", "{text:?}");
    }
    assert_eq!(rows("\t1\n\t2\t\n", "").0, "1|2");
    assert_eq!(read::<f32>("# nothing\n\n", "").unwrap().shape, [0]);
}

#[test]
fn clean_texts_get_no_note() {
    gives("1,2\n3,4", "", "1 2|3 4", "");
    gives("1,234;0,125;inf\n######\n", "", "1.234|0.125|inf", "");
    gives(
        "\n0.1 0.33333334 1e30 1.2621775e-29\n\n",
        "",
        "0.1|0.33333334|1000000000000000000000000000000|0.000000000000000000000000000012621775",
        "",
    );
    gives("1.000000014901161194e-01", "", "0.1", "");
}

#[test]
fn row_labels_are_skipped() {
    for text in [
        ",a,b\n0,1.5,2\n1,2.5,3",
        "\ta\tb\n2020-01-01\t1.5\t2\n2020-01-02\t2.5\t3",
        ",0,1\n0,1.5,2\n1,2.5,3",
        ",,a,b\nx,0,1.5,2\nx,1,2.5,3",
        ",Unnamed: 0,a,b\n0,7,1.5,2\n1,8,2.5,3",
        "\"\",\"a\",\"b\"\n\"1\",1.5,2\n\"2\",2.5,3",
        "\"\";\"a\";\"b\"\n\"1\";1,5;2\n\"2\";2,5;3",
        "\"a\" \"b\"\n\"1\" 1.5 2\n\"2\" 2.5 3",
        "a\tb\nMazda RX4\t1.5\t2\nDatsun 710\t2.5\t3",
    ] {
        gives(text, "", "1.5 2|2.5 3", "row labels");
    }
    gives(",a\n0,1.5\n1,2.5", "--columns 0-", "0 1.5|1 2.5", "header");
    gives("a b\n1 1.5 2\n2 2.5 3", "", "1 1.5 2|2 2.5 3", "--columns 1-");
    gives(",Title,\n1,2,3\n4,5,6", "", "1 2 3|4 5 6", "header");
}

#[test]
fn a_header_of_numbers_needs_its_flag() {
    gives("0\n1.5\n2.5", "", "0|1.5|2.5", "--header");
    gives("0\n1.5\n2.5", "--header", "1.5|2.5", "");
    gives("0\n1.5\n2.5", "--no-header", "0|1.5|2.5", "");
    gives("2019,2020\n5,3", "", "2019 2020|5 3", "--header");
    gives("400,450\n0.5,0.25", "", "400 450|0.5 0.25", "--header");
    gives("Title\n0,1\n5,3\n7,2", "--header", "5 3|7 2", "line 1 as a header");
    gives("a,b\n0,1\n5,3", "--header", "0 1|5 3", "");
    gives("0,1", "--header", "", "no rows");
    fails("a,b\n1,2", "--no-header", &["line 1, column 1: \"a\""]);
    fails("name,7,3\nann,1,2", "", &["line 1, column 1", "--header"]);
}

#[test]
fn a_header_is_found_in_a_comment_and_below_a_title() {
    gives("# a,b\n1.5,2\n3,4", "", "1.5 2|3 4", "");
    gives("# a,b\n1.5,2\n3,4", "--header", "1.5 2|3 4", "comment in line 1");
    gives("# made\r\n# a b\r\n0 1\r\n3 4", "--columns b", "1|4", "comment in line 2");
    gives("#,a\n1,5\n2,6", "--columns a", "5|6", "comment in line 1");
    gives("# made\n0\n1.5", "--header", "1.5", "line 2 as a header");
    gives("Sales,,\n2020,2021,2022\n1.5,2,3", "--header", "1.5|2|3", "line 2 as a header");
    gives("Sales,,\n2020,2021,2022\n1.5,2,3", "", "2020 2021 2022|1.5 2 3", "--header");
    gives(",A,A\n,0,1\n0,1.5,2", "--missing NA", "1.5|2", "row labels");
    gives("\"\",\"1\",\"2\"\n\"1\",15,2", "--missing NA", "15|2", "row labels");
    gives(",1,2\n1,15,2", "--missing NA", "NaN 1 2|1 15 2", "--header");
    gives("\"5\",\"3\"\n1.5,2", "", "5 3|1.5 2", "--header");
    gives("\"a\" \"b\"\n\"1\" \"x\" 2\n\"2\" \"y\" 3", "--columns b --header", "2|3", "");
    gives(",a\n0,\n1,2", "--missing NA", "NaN|2", "row labels");
    gives("a b c\n1  3\n4  6", "--missing NA", "1 3|4 6", "3 names");
}

#[test]
fn labels_do_not_hide_the_delimiter() {
    gives("date,v\nJan 1 2020,15\nJan 2 2020,25", "--columns 1 --header", "15|25", "");
    gives("\"x\"\n\"a\" 1,5\n\"b\" 2,25", "", "1.5|2.25", "row labels");
    gives("a 1,5\nb 2,25", "--columns 1", "5|25", "--delimiter space");
    gives("a\tb\n1,5\t\n2,5\t3,5", "--missing NA --header", "1.5 NaN|2.5 3.5", "");
    gives("1 #N/A\n2 3", "--missing #N/A", "1 NaN|2 3", "");
    gives("\"#1\",5\n\"#2\",6", "--columns 1", "5|6", "");
    gives("x\n1,5\n2,25", "--columns 0", "1|2", "--delimiter ';'");
    fails("x\n1,5\n2,25", "--columns x", &["--delimiter ';'"]);
    fails("x,y,note\n1,2,a\n3,4,b\n5,6\n7,8", "--columns 0-1", &["line 4, column 3"]);
    fails("1,2,a\n3,4,b\n5,6", "--columns 0-1", &["line 3, column 3"]);
    let labelled = ("0.123456,".repeat(60) + "cat\n").repeat(9000);
    assert_eq!(read::<f32>(&labelled, "--columns 0-59").unwrap().shape, [9000, 60]);
}

#[test]
fn missing_values_are_errors_or_nan() {
    for (text, place, as_nan) in [
        ("a\n1.5\n\"\"\n3.5", "line 3, column 1", "1.5|NaN|3.5"),
        ("a\n\"\"\n3.5", "line 2, column 1", "NaN|3.5"),
        ("a,b\n1.5,\n2.5,", "line 2, column 2", "1.5 NaN|2.5 NaN"),
        ("a\tb\n1.5\t\n2.5\t", "line 2, column 2", "1.5 NaN|2.5 NaN"),
        ("1\t2\t\n3\t4\t5", "line 1, column 3", "1 2 NaN|3 4 5"),
        ("1\t2\n\t4", "line 2, column 1", "1 2|NaN 4"),
        ("1,2,3\n4,,6", "line 2, column 2", "1 2 3|4 NaN 6"),
        ("p q r\nNA NA 4\n5 6 7", "line 2, column 1", "NaN NaN 4|5 6 7"),
        ("p\nNA\n5\n7", "line 2, column 1", "NaN|5|7"),
        ("NA\n5\n7", "line 1, column 1", "NaN|5|7"),
        ("a,b\nNA,\n5,7", "line 2, column 1", "NaN NaN|5 7"),
        ("a\nNA\nNA", "line 2, column 1", "NaN|NaN"),
    ] {
        fails(text, "", &[place, "--missing"]);
        assert_eq!(rows(text, "--missing NA").0, as_nan, "{text:?}");
    }
    gives("-999,1\n-999.0,#N/A", "--missing -999 --missing #N/A", "NaN 1|NaN NaN", "");
    assert!(read::<i32>("1,NA", "--missing NA").unwrap_err().contains("i32 has no NaN"));
}

#[test]
fn empty_rows_get_a_note() {
    gives("1,2\n,\n3,4", "", "1 2|3 4", "empty row in line 2");
    gives("1\n\n3\n####\n5\n\n", "", "1|3|5", "2 empty rows, from line 2");
    gives("1,2\n,\n3,4", "--missing NA", "1 2|NaN NaN|3 4", "");
    gives("1.5,\n2.5,", "", "1.5|2.5", "--missing");
    gives("1.5\t\n2.5\t", "", "1.5|2.5", "--missing");
    gives("1,2\t\n3,4\t", "", "1 2|3 4", "");
}

#[test]
fn lost_digits_get_a_note() {
    for (text, note) in [
        ("1e-50", "column 1: f32 changes 1e-50 to 0.0; --dtype f64"),
        ("1 1e50", "column 2: f32 changes 1e50 to inf; --dtype f64"),
        ("1.234567e-44", "--dtype f64"),
        ("1700000000.25", "--dtype f64"),
        ("200000,01;", "changes 200000,01 to 200000.02; --dtype f64"),
        ("0.1234567890123", "--dtype f64"),
        ("16777216\n16777217", "line 2, column 1: f32 changes 16777217 to 16777216; --dtype i64"),
        ("1e-400", "no type"),
    ] {
        assert!(rows(text, "").1.contains(note), "{text}: {}", rows(text, "").1);
    }
    assert!(read::<f64>("9007199254740993", "").unwrap().notes.contains("--dtype i64"));
    assert_eq!(read::<f64>("1700000000.25,1e-50", "").unwrap().notes, "");
}

#[test]
fn doubtful_marks_get_a_note() {
    gives("\"1,234\",\"12,000\"", "", "1.234|12", "thousands");
    gives("1.234;2\n5;12.000", "", "1.234 2|5 12", "thousands");
    gives("price\n1,05\n2,5", "", "1 5|2 5", "--delimiter ';'");
    gives("price\n1,05\n2,5", "--delimiter ; --header", "1.05|2.5", "");
    gives("price\n1,200.50\n2,100.00", "", "1 200.5|2 100", "thousands");
    gives("1 000\n2 500", "", "1 0|2 500", "thousands");
}

#[test]
fn columns_are_picked_by_name_or_number() {
    let text = "date,city,# sold,price\n2020-01-01 12:00,\"Paris, TX\",3,1.5\n2020-01-02 12:00,Flat #4,4,2.5";
    fails(text, "", &["line 2, column 1: \"2020-01-01 12:00\"", "--columns"]);
    gives(text, "--columns price --header", "1.5|2.5", "");
    gives(text, "--columns 2- --header", "3 1.5|4 2.5", "");
    gives(text, "--columns price,2-3 --header", "1.5 3 1.5|2.5 4 2.5", "");
    fails(text, "--columns cost", &["no column \"cost\"", "\"# sold\", \"price\"", "0 to 3"]);
    fails("1,2\n3,4", "--columns 2", &["no column \"2\"", "0 to 1"]);
    fails("a,a\n1,2", "--columns a", &["both column 0 and column 1"]);
    gives("name,2019,2020\nann,1,2\nbob,3,4", "--columns 2020", "2|4", "header");
    gives(",0,1\n0,5,6\n1,7,8", "--columns 1", "5|7", "named 1 is number 2");
    gives("x;y\nm;s\nann;1,5", "--columns y", "1.5", "header");
    gives("id,colour,v\n1,#ff0000,2", "--columns v,id --header", "2|1", "");
    gives("colour,v\n#ff0000,2\nred,3", "--columns v", "3", "start with #: 1, from line 2");
    gives("name,x\nann,1\nTotal,1", "--columns x", "1|1", "line 3 as data; if it is a total");
    fails("name;x\nann;1.200,5", "--columns x", &["line 2, column 2", "thousands"]);
    fails("name,x\nann,NA\nbob,2", "--columns x", &["line 2, column 2"]);
    gives("a,b\n,1\n,2", "--columns b --header", "1|2", "");
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (text, place, cause) in [
        ("a,b\n1,2\n\n3", "line 4, column 2", "the row has 1 cells"),
        ("1,2\r3,4,5", "line 2, column 3", "the row has 3 cells"),
        ("a,b,c\n1,NA\n3,4,5", "line 2, column 2", "\"NA\""),
        ("1,two,3\n4,5,6", "line 1, column 2", "\"two\""),
        ("p\nabout 1.5\n2", "line 2, column 1", "\"about 1.5\""),
        ("p\n１．５\n2", "line 2, column 1", "digits 0 to 9"),
        ("1\n(2)", "line 2, column 1", "minus sign"),
        ("p\n1.5x\n2", "line 2, column 1", "\"1.5x\""),
        ("\"a\nb\",c\n1,2\nx,3", "line 4, column 1", "\"x\""),
        ("1\n#N/A\n3", "line 2, column 1", "--missing '#N/A'"),
        ("1\n#SPILL!\n3", "line 2, column 1", "#SPILL!"),
        ("1;2\n#WERT!;3", "line 2, column 1", "#WERT!"),
        ("1\n1.#INF", "line 2, column 1", "1.#INF"),
        ("1,2\n####,3", "line 2, column 1", "too narrow"),
        ("1\t \t3", "line 1, column 2", "the cell is empty"),
        ("1.5;1,234", "line 1, column 2", "\"1,234\" has a comma"),
        ("1,234;1.5", "line 1, column 1", "\"1,234\" has a comma"),
        ("a|b\n1|2", "line 2, column 1", "--delimiter '|'"),
        ("\"1,200,000\"\n5", "line 1, column 1: \"1,200,000\"", "thousands"),
        ("1\u{A0}200,5;3\n1;2", "line 1, column 1", "thousands"),
        ("$5\n6", "line 1, column 1", "currency"),
        ("a\n5%\n6%", "line 2, column 1", "percent"),
        ("true,false", "line 1, column 1", "--dtype bool"),
        ("1+2j", "line 1, column 1", "--dtype complex32"),
        ("1\n\"2\n3\n", "line 2, column 1", "quote"),
        ("only words", "line 1, column 1", "no numbers"),
        ("1\n\u{1B}[2J", "line 2, column 1", "\"\\u{1b}[2J\""),
        ("1\0,\x002\0", "it has zero bytes", "UTF-16 with no byte-order mark"),
    ] {
        fails(text, "", &[place, cause]);
    }
    gives("1|2\n3|4", "--delimiter |", "1 2|3 4", "");
    let error = read::<u8>("1 300", "").unwrap_err();
    assert!(error.contains("column 2: 300 does not fit u8; pass --dtype i64"), "{error}");
}

#[test]
fn a_text_that_ends_inside_a_character_names_its_line() {
    for len in 0..70 {
        let text = [&b"1\n"[..], &b"2".repeat(len), b"\xC8"].concat();
        assert!(read::<f32>(text, "").unwrap_err().starts_with("line 2, column 1"), "{len}");
    }
}

#[test]
fn texts_past_a_limit_are_refused() {
    fails(&format!("1\n\"{}", "2\n".repeat(1 << 20)), "", &["line 2, column 1", "limit"]);
    fails(&format!("{}1", "title\n".repeat(10_001)), "", &["no numbers within the limit"]);
}

#[test]
fn a_row_may_be_longer_than_the_sample() {
    let row = "-1.5e3,".repeat(700_000) + "2\n";
    let table = in_pieces::<f32>(row.repeat(2).as_bytes(), "", 1000).unwrap();
    assert_eq!((table.shape, table.notes), (vec![2, 700_001], String::new()));
    assert_eq!(table.values[700_000..][..2], [2.0, -1500.0]);
    fails(&format!("{row}1,2"), "", &["line 2, column 3"]);
}

#[test]
fn numbers_are_rounded_once() {
    // The last two lie just off halfway between two `f32`s, and `f64` rounds them onto it.
    let text = "0.7,12.340000000000001705,-2.5e-3,1.00000005960464477539062500001,7.038531e-26";
    let bits: Vec<u32> =
        read::<f32>(text, "").unwrap().values.iter().map(|x| x.to_bits()).collect();
    assert_eq!(bits, [0x3F33_3333, 0x4145_70A4, 0xBB23_D70A, 0x3F80_0001, 0x15AE_43FD]);
    assert_eq!(
        read::<u64>("18446744073709551615,3.0,1e3", "").unwrap().values,
        [u64::MAX, 3, 1000]
    );
    assert_eq!(read::<bool>("a,b,c\nTRUE,false,2", "").unwrap().values, [true, false, true]);
    let complex = read::<Complex32>("(1e-3-2e+1j) 2i 4", "").unwrap().values;
    assert_eq!(complex, [Complex32::new(1e-3, -20.0), Complex32::new(0.0, 2.0), 4.0.into()]);
}
