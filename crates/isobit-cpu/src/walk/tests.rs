//! Runs against the positions that a layout defines.

use super::*;

#[test]
fn runs_give_each_element_its_position_once() {
    let layouts: [&[(usize, isize)]; 4] = [
        &[(401, 1), (2, 401), (2, 802), (2, 1604)],
        &[(5, 3), (37, -15), (3, 1), (2, 700)],
        &[(9, 100), (8, 0), (3, 7)],
        &[(7, 2), (40, 14)],
    ];
    for axes in layouts {
        let walk = Walk::new(&Layout::strided(axes.iter().copied(), 1000).unwrap());
        let mut expected = vec![1000];
        for &(len, stride) in axes {
            let line = |start: usize| (0..len).map(move |i| moved(start, i, stride));
            expected = expected.into_iter().flat_map(line).collect();
        }
        for (first, count) in [(0, 216), (3, 200), (11, 31), (8, 1), (5, expected.len() - 5)] {
            let mut runs = Vec::new();
            walk.runs(Block::linear(first, count), &mut runs);
            let mut places: Vec<_> = runs.iter().flat_map(|run| run.places()).collect();
            places.sort_unstable();
            let wanted = expected[first..][..count].iter().copied().enumerate();
            assert_eq!(places, Vec::from_iter(wanted), "{axes:?} from {first}");
        }
    }
}
