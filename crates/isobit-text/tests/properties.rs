//! What holds for any text. The seed is fixed; the fuzzer looks further.

mod common;

use common::{in_pieces, read};
use isobit_text::{Number, write_csv};
use num_bigint::BigInt;
use num_complex::Complex32;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Zeros of each sign, infinities, and the `f32` whose shortest text rounds wrongly through `f64`.
static SPECIAL_WORDS: [u64; 5] = [0, 1 << 63, 1 << 31, 0xFF80_0000_7F80_0000, 0x15AE_43FD];

fn written<T: Number>(values: &[T], columns: usize) -> Vec<u8> {
    let mut text = Vec::new();
    write_csv(&mut text, values, columns).unwrap();
    text
}

/// A float from any bits, with no payload if it is a NaN.
fn single(bits: u32) -> f32 {
    let value = f32::from_bits(bits);
    if value.is_nan() { f32::NAN.copysign(value) } else { value }
}

/// How far `digits` times ten to the `exponent` is from a float, in units of 10^-60 times 2^-200.
fn distance(digits: u64, exponent: i32, float: f64) -> BigInt {
    let ten_to = |power: i32| BigInt::from(10).pow(power as u32);
    let significand = float.to_bits() & ((1 << 52) - 1) | 1 << 52;
    let shift = (float.to_bits() >> 52) as i32 - 1075 + 200;
    let decimal = (digits * ten_to(exponent + 60)) << 200;
    let difference: BigInt = decimal - ((significand * ten_to(60)) << shift);
    difference.magnitude().clone().into()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_matrix_in_any_dress_reads_back(
        (cols, values) in (2..5usize, 2..5usize).prop_flat_map(|(rows, cols)| {
            (Just(cols), prop::collection::vec(prop::num::f32::ANY, rows * cols))
        }),
        (delimiter, point) in select(vec![
            (",", "."), (", ", "."), (";", "."), (";", ","), ("\t", ","), ("  ", "."), (" ", ","),
        ]),
        quote in select(vec!["", "", "\""]),
        end in select(vec!["\n", "\r\n", "\r", "\n\n", " # note, \"1\n"]),
        head in select(vec!["", "\u{FEFF}", "\u{FEFF}Größe\n", "# note, 1\n"]),
        encoding in 0..3,
    ) {
        let values: Vec<f32> = values.into_iter().map(|x| if x.is_nan() { f32::NAN } else { x }).collect();
        let cell = |x: &f32| format!("{quote}{x:?}{quote}").replace('.', point);
        let row = |row: &[f32]| row.iter().map(cell).collect::<Vec<_>>().join(delimiter) + end;
        let text = head.to_owned() + &values.chunks(cols).map(row).collect::<String>();
        let units = "\u{FEFF}".encode_utf16().chain(text.encode_utf16());
        let bytes: Vec<u8> = match encoding {
            0 => text.clone().into_bytes(),
            1 => units.flat_map(u16::to_le_bytes).collect(),
            _ => units.flat_map(u16::to_be_bytes).collect(),
        };
        let table = read::<f32>(&bytes, "").unwrap();
        prop_assert_eq!(table.shape, [values.len() / cols, cols]);
        prop_assert_eq!(format!("{:?}", table.values), format!("{values:?}"));
        prop_assert!(!table.notes.contains("--dtype f64"), "{}", table.notes);
    }

    #[test]
    fn any_text_gives_an_array_or_a_place_in_pieces_of_any_length(
        text in "([-0-9a,;.\"# \t\r\n]|NA|[01],|[01]\n){0,30}",
        flags in select(vec![
            "", "--header", "--no-header", "--missing NA", "--columns 1,0", "--columns a", "--delimiter space",
        ]),
        len in 1..4usize,
    ) {
        let whole = read::<f32>(&text, flags);
        prop_assert_eq!(format!("{:?}", in_pieces::<f32>(text.as_bytes(), flags, len)), format!("{whole:?}"));
        match whole {
            Ok(table) => prop_assert_eq!(table.shape.iter().product::<usize>(), table.values.len()),
            Err(why) => prop_assert!(why.starts_with("line ") || why.starts_with("--columns"), "{}", why),
        }
    }

    #[test]
    fn a_decimal_gives_the_nearest_float(digits in 1..u64::MAX, dropped in 0..64u32, exponent in -25..19i32) {
        let digits = u64::max(digits >> dropped, 1);
        let text = format!("{digits}e{exponent:+03}");
        let distance = |float: f64| distance(digits, exponent, float);
        let narrow = read::<f32>(&text, "").unwrap().values[0];
        for other in [narrow.next_down(), narrow.next_up()] {
            prop_assert!(distance(narrow.into()) <= distance(other.into()), "{}", text);
        }
        let wide = read::<f64>(&text, "").unwrap().values[0];
        for other in [wide.next_down(), wide.next_up()] {
            prop_assert!(distance(wide) <= distance(other), "{}", text);
        }
    }

    #[test]
    fn what_is_written_reads_back_bit_for_bit(
        words in prop::collection::vec(prop_oneof![any::<u64>(), select(&SPECIAL_WORDS[..])], 6),
        columns in select(vec![1, 2, 3, 6]),
    ) {
        let both_halves = |&x: &u64| Complex32::new(single(x as u32), single((x >> 32) as u32));
        let complex: Vec<Complex32> = words.iter().map(both_halves).collect();
        let bits = |values: &[Complex32]| values.iter().map(|z| (z.re.to_bits(), z.im.to_bits())).collect::<Vec<_>>();
        prop_assert_eq!(bits(&read(written(&complex, columns), "").unwrap().values), bits(&complex));

        let singles: Vec<f32> = complex.iter().map(|z| z.re).collect();
        let bits = |values: &[f32]| values.iter().map(|x| x.to_bits()).collect::<Vec<_>>();
        prop_assert_eq!(bits(&read(written(&singles, columns), "").unwrap().values), bits(&singles));
        // NumPy and pandas read an `f32` through `f64`.
        let doubles = read::<f64>(written(&singles, columns), "").unwrap().values;
        prop_assert_eq!(bits(&doubles.iter().map(|&x| x as f32).collect::<Vec<_>>()), bits(&singles));

        let doubles: Vec<f64> = words.iter().map(|&x| f64::from_bits(x)).filter(|x| !x.is_nan()).collect();
        let again = read::<f64>(written(&doubles, 1), "").unwrap().values;
        prop_assert_eq!(format!("{again:?}"), format!("{doubles:?}"));
        prop_assert_eq!(read::<u64>(written(&words, columns), "").unwrap().values, words);
    }
}

/// A long text is split in batches between its quotes and comments, and cell by cell near them.
#[test]
fn a_long_text_reads_the_same_across_every_buffer() {
    for (delimiter, end) in [(",", "\n"), (";", "\r\n"), ("  \t", " \n"), ("\t", "\r")] {
        let (mut text, mut expected) = (String::new(), Vec::new());
        for row in 0..1500u32 {
            let cells: Vec<u32> =
                (0..600).map(|column| (row + 7) * (column + 3) % 100_003).collect();
            let quote = if row % 97 == 50 { "\"" } else { "" };
            let texts: Vec<String> =
                cells.iter().map(|cell| format!("{quote}{cell}{quote}")).collect();
            text += &texts.join(delimiter);
            text += if row % 211 == 100 { " # a, \"comment" } else { "" };
            text += end;
            expected.extend(cells);
        }
        let table = in_pieces::<u32>(text.as_bytes(), "", 100_000).unwrap();
        assert!(table.shape == [1500, 600] && table.values == expected, "{delimiter:?} {end:?}");
        let error = read::<u32>(text + "x", "").unwrap_err();
        assert!(error.starts_with("line 1501, column 1"), "{error}");
    }
}

/// One column is split many lines at a time.
#[test]
fn a_long_column_keeps_its_lines() {
    for end in ["\n", "\r\n", "\r", " \n"] {
        let line = |i: u32| if i == 70_000 { end.to_owned() } else { format!("{i}{end}") };
        let text: String = (1..=200_000).map(line).collect();
        let table = in_pieces::<u32>(text.as_bytes(), "", 1001).unwrap();
        assert!(table.values.into_iter().eq((1..=200_000).filter(|&i| i != 70_000)), "{end:?}");
        assert_eq!(table.notes, "skipped the empty row in line 70000");
        let error = read::<u32>(text + "1,2", "").unwrap_err();
        assert!(error.starts_with("line 200001, column 2"), "{error}");
    }
}
