//! Long rows against the standard library's stable sort, with ranks that crowd in awkward ways.

use super::buckets::sort_long_row;

/// A well-mixed function of a number.
fn mixed(number: u64) -> u64 {
    let once = (number ^ number >> 31).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (once ^ once >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9).rotate_left(27)
}

/// Sorts ranks with their indices, which show whether ties keep their order.
fn check(name: &str, rank_at: fn(u64) -> u64) {
    for len in [30, 1000, 5000, 32_769, 400_003] {
        let items: Vec<(u64, u64)> = (0..len).map(|index| (rank_at(index), index)).collect();
        let mut expected = items.clone();
        expected.sort_by_key(|item| item.0);
        for threads in [1, 3] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let (mut row, mut spare) = (items.clone(), items.clone());
            let is_in_spare =
                pool.install(|| sort_long_row(&mut row, &mut spare, 8, |item| item.0));
            let sorted = if is_in_spare { spare } else { row };
            assert!(sorted == expected, "{name}: {len} items on {threads} threads");
        }
    }
}

#[test]
fn ranks_of_every_width() {
    check("one bit", |index| mixed(index) >> 63);
    check("9 bits", |index| mixed(index) >> 55);
    check("13 bits", |index| mixed(index) >> 51);
    check("22 bits", |index| mixed(index) >> 42);
    check("33 bits", |index| mixed(index) >> 31);
    check("64 bits", mixed);
    check("descending", |index| !index);
}

#[test]
fn crowded_ranks() {
    check("few and far apart", |index| mixed(mixed(index) % 20));
    check("a few hundred", |index| mixed(mixed(index) % 300));
    check("one outlier", |index| if index == 7 { u64::MAX } else { mixed(index) >> 40 });
    check("one outlier below equals", |index| u64::from(index != 29) << 50);
    check("every scale", |index| mixed(index) >> (mixed(!index) % 64));
    check("half are equal", |index| if index % 2 == 0 { 1 << 63 } else { mixed(index) });
    check("top bytes repeat", |index| mixed(index) % 256 * (0x010101 << 40) + mixed(!index) % 999);
}
