//! Leaving out the steps that no result needs.

use rustc_hash::FxHashMap;

use super::Step;

/// For each step, whether `results` need it.
fn needed(steps: &[Step], results: &[u32]) -> Vec<bool> {
    let mut needed = vec![false; steps.len()];
    results.iter().for_each(|&result| needed[result as usize] = true);
    // The later step that each variable or loop needs: its assignment, or its end.
    let mut closing = FxHashMap::default();
    for (index, step) in steps.iter().enumerate().rev() {
        if let Step::Assign([opening, ..]) | Step::End(opening) = *step {
            closing.insert(opening, index as u32);
        }
        if needed[index] {
            step.arguments().iter().for_each(|&argument| needed[argument as usize] = true);
        }
    }

    // Only those lead forward, so the steps that they add are followed one by one.
    let open = closing.iter().filter(|&(&opening, _)| needed[opening as usize]);
    let mut unvisited: Vec<u32> = open.map(|(_, &closing)| closing).collect();
    while let Some(index) = unvisited.pop() {
        if !std::mem::replace(&mut needed[index as usize], true) {
            unvisited.extend(steps[index as usize].arguments().iter().chain(closing.get(&index)));
        }
    }
    needed
}

/// Keeps the steps that `results` need, and renumbers `results` to match.
pub fn keep_needed(steps: &mut Vec<Step>, results: &mut [u32]) {
    let needed = needed(steps, results);
    if !needed.contains(&false) {
        return;
    }
    let (mut kept, mut renumbered) = (0, vec![0; steps.len()]);
    for index in (0..steps.len()).filter(|&index| needed[index]) {
        renumbered[index] = kept as u32;
        steps[kept] = steps[index];
        steps[kept].indices_mut().iter_mut().for_each(|read| *read = renumbered[*read as usize]);
        kept += 1;
    }
    steps.truncate(kept);
    results.iter_mut().for_each(|index| *index = renumbered[*index as usize]);
}
