use isobit::{DType, Device, npy};
use proptest::prelude::*;

use super::from_text;

/// The shape, the bits and the notes.
type Read = (Vec<usize>, Vec<u32>, Vec<String>);

fn floats(bytes: &[u8]) -> Result<Read, String> {
    let (array, notes) = from_text(bytes, DType::F32)?;
    let values = array.cast::<f32>().unwrap().to_vec().unwrap();
    Ok((array.shape().to_vec(), values.into_iter().map(f32::to_bits).collect(), notes))
}

#[test]
fn long_decimals_are_rounded_once() {
    assert_eq!(
        floats(b"0.7,12.340000000000001705,-2.5e-3").unwrap().1,
        [0x3F33_3333, 0x4145_70A4, 0xBB23_D70A]
    );
}

#[test]
fn untidy_texts_give_the_clean_result() {
    let clean = floats(b"1.5,-2\n3,4").unwrap();
    for text in [
        "Run of 3 May 2024\n\nx,y\n1.5, -2\n,\n3 ,4 # last\n",
        "\"x\",\"y\"\n\"1,5\",\"-2\"\n\"3\",\"4\"",
        "1,5;-2;\r3;4;\r",
        "  1,5   -2\n  3\t 4  ",
        "1.5,\t-2\n3,\t4",
        "# made by hand\n+1.5e0\t-2\n3\t4",
    ] {
        let read = floats(text.as_bytes()).unwrap();
        assert_eq!((read.0, read.1), (clean.0.clone(), clean.1.clone()), "{text}");
    }
    assert_eq!(floats(b"# nothing\n\n").unwrap().0, [0]);
}

#[test]
fn doubtful_readings_get_a_note() {
    let notes = |text: &str| floats(text.as_bytes()).unwrap().2.concat();
    assert!(notes("\"1,234\",\"12,000\"").contains("thousands"));
    assert!(notes("1 1e50").contains("column 2: f32 changes 1e50 to inf"));
    assert_eq!(notes("1,234;0,125;inf\n######\n"), "");
}

#[test]
fn ambiguous_texts_name_the_place() {
    for (text, place) in [
        ("1,2,3\n4,,6", "line 2, column 2: the cell is empty"),
        ("1\t2\n\t4", "line 2, column 1: the cell is empty"),
        ("a,b\n1,2\n\n3", "line 4, column 2: the row has 1 cells"),
        ("1,2\n3,4,5", "line 2, column 3"),
        ("1,two,3\n4,5,6", "line 1, column 2: \"two\""),
        ("name,x\nann,1\nbob,2", "line 2, column 1: \"ann\""),
        ("1\n#N/A\n3", "line 2, column 1"),
        ("1\n#SPILL!\n3", "line 2, column 1"),
        ("1,2\n####,3", "line 2, column 1"),
        ("1\t \t3", "line 1, column 2: the cell is empty"),
        ("1.5;1,234", "line 1, column 2"),
        ("only words", "line 1, column 1"),
    ] {
        let message = floats(text.as_bytes()).unwrap_err();
        assert!(message.contains(place), "{text:?} gave {message}");
    }
    assert!(
        from_text(b"1 300", DType::U8).err().unwrap().contains("column 2: 300 does not fit u8")
    );
}

#[test]
fn notes_tell_of_headers_and_changed_numbers() {
    let notes = floats(b"title\nx\n16777216\n16777217").unwrap().2.join("\n");
    assert!(
        ["line 1 as a header", "line 2 as a header", "line 4, column 1: f32 changes 16777217"]
            .iter()
            .all(|part| notes.contains(part))
    );
    assert!(floats(b"price\n1,05\n2,5").unwrap().2[1].contains("decimal"));
    assert!(floats(b"1,2\n3,4").unwrap().2.is_empty());
}

proptest! {
    #[test]
    fn any_matrix_in_any_dress_reads_back(
        (cols, values) in (2..5usize, 2..5usize).prop_flat_map(|(rows, cols)| (Just(cols), prop::collection::vec(prop::num::f32::ANY, rows * cols))),
        (delimiter, point) in prop::sample::select(vec![(",", "."), (", ", "."), (";", "."), (";", ","), ("\t", ","), ("  ", "."), (" ", ",")]),
        end in prop::sample::select(vec!["\n", "\r\n", "\n\n"]),
        head in prop::sample::select(vec!["", "\u{FEFF}", "\u{FEFF}Größe\n", "# note, 1\n"]),
        encoding in 0..3,
    ) {
        let values: Vec<f32> = values.into_iter().map(|x| if x.is_nan() { f32::NAN } else { x }).collect();
        let row = |row: &[f32]| row.iter().map(|x| format!("{x:?}").replace('.', point)).collect::<Vec<_>>().join(delimiter) + end;
        let text = head.to_owned() + &values.chunks(cols).map(row).collect::<String>();
        let bytes: Vec<u8> = match encoding {
            0 => text.into_bytes(),
            1 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        };
        let read = floats(&bytes).unwrap();
        prop_assert_eq!(read.0, [values.len() / cols, cols]);
        prop_assert_eq!(read.1, values.iter().map(|x| x.to_bits()).collect::<Vec<_>>());
    }

    #[test]
    fn any_text_gives_an_array_or_a_place(text in "[-0-9a,;.\"# \t\r\n]{0,40}") {
        match floats(text.as_bytes()) {
            Ok((shape, values, _)) => prop_assert_eq!(shape.iter().product::<usize>(), values.len()),
            Err(message) => prop_assert!(message.starts_with("line "), "{}", message),
        }
    }

    #[test]
    fn a_damaged_npy_file_is_read_within_its_size_or_refused(at in 0..152usize, byte: u8, cut in 0..200usize) {
        let mut bytes = Vec::new();
        npy::write_to(&mut bytes, &Device::cpu().arange::<i32>(6).unwrap().reshape([2, 3]).unwrap()).unwrap();
        bytes[at] = byte;
        bytes.truncate(cut);
        match npy::Reader::new(&bytes[..], "input", None).and_then(|reader| reader.read::<u8>(&Device::cpu())) {
            Ok(array) => prop_assert!(array.len() <= 24),
            Err(error) => prop_assert!(error.to_string().starts_with("input: "), "{}", error),
        }
    }
}
