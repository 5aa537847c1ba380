//! What the shader of a Fourier transform is told of its rounds.

use std::collections::BTreeMap;

use isobit_core::job::Stage;
use isobit_gpu::fourier::Rounds;
use minijinja::Value;

fn numbers<const N: usize>(fields: [(&'static str, usize); N]) -> BTreeMap<&'static str, Value> {
    fields.into_iter().map(|(name, number)| (name, number.into())).collect()
}

/// The values that rounds.wgsl is written in terms of, for these constants `ROUNDS` and `SPAN`.
pub fn describe_rounds(list: u32, span: u32) -> [(&'static str, Value); 2] {
    let rounds = Rounds::of_constant(list);
    let rows: usize = rounds.held.iter().product();
    let (mut described, mut parts, mut start) = (Vec::new(), 1, 0);
    for &held in &rounds.held {
        let mut stages = Vec::new();
        for Stage { radix, span: done, .. } in Stage::all(held) {
            stages.push(Value::from(numbers([("radix", radix), ("done", done), ("start", start)])));
            start = Stage { radix, span: span as usize * parts * done, start }.end();
        }
        let part_rows = rows / (parts * held);
        let distance = part_rows | usize::from(parts == 1 && held > 1);
        let mut round = numbers([
            ("held", held),
            ("parts", parts),
            ("part_rows", part_rows),
            ("distance", distance),
        ]);
        round.insert("stages", stages.into());
        described.push(Value::from(round));
        parts *= held;
    }
    [("ROWS", rows.into()), ("ROUND_LIST", described.into())]
}
