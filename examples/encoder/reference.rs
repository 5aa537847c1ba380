//! The model in plain `f64` on the host, for one sentence at a time. The tests compare with it.

use std::collections::HashMap;
use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

use isobit_benches::encoder::Config;

/// One row for each token.
type States = Vec<Vec<f64>>;

pub struct Reference {
    pub config: Config,
    /// Each weight's elements in row-major order, by its name.
    pub weights: HashMap<String, Vec<f64>>,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

/// The error function, by a series whose terms all have one sign.
fn erf(x: f64) -> f64 {
    let x = x.clamp(-6.0, 6.0);
    let (mut term, mut sum) = (x, x);
    for n in 1..200 {
        term *= 2.0 * x * x / f64::from(2 * n + 1);
        sum += term;
    }
    FRAC_2_SQRT_PI * (-x * x).exp() * sum
}

impl Reference {
    fn parameters(&self, name: &str) -> [&[f64]; 2] {
        ["weight", "bias"].map(|part| &self.weights[&format!("{name}.{part}")][..])
    }

    fn dense(&self, name: &str, input: &[f64]) -> Vec<f64> {
        let [weight, bias] = self.parameters(name);
        weight.chunks(input.len()).zip(bias).map(|(row, bias)| dot(row, input) + bias).collect()
    }

    fn norm(&self, name: &str, input: &[f64]) -> Vec<f64> {
        let [weight, bias] = self.parameters(name);
        let len = input.len() as f64;
        let mean = input.iter().sum::<f64>() / len;
        let centred: Vec<f64> = input.iter().map(|x| x - mean).collect();
        let deviation = (dot(&centred, &centred) / len + 1e-12).sqrt();
        (0..input.len()).map(|i| centred[i] / deviation * weight[i] + bias[i]).collect()
    }

    /// What one token's query gathers from all tokens, with the heads side by side.
    fn attend(&self, query: &[f64], keys: &States, values: &States) -> Vec<f64> {
        let size = self.config.width / self.config.heads;
        let mut mixed = Vec::new();
        for start in (0..self.config.width).step_by(size) {
            let head = start..start + size;
            let score = |key: &Vec<f64>| dot(&query[head.clone()], &key[head.clone()]);
            let shares: Vec<f64> =
                keys.iter().map(|key| (score(key) / (size as f64).sqrt()).exp()).collect();
            let total: f64 = shares.iter().sum();
            for column in head {
                let column: Vec<f64> = values.iter().map(|value| value[column]).collect();
                mixed.push(dot(&shares, &column) / total);
            }
        }
        mixed
    }

    fn layer(&self, number: usize, states: &States) -> States {
        let name = |part: &str| format!("encoder.layer.{number}.{part}");
        let project = |part: &str| -> States {
            states.iter().map(|state| self.dense(&name(part), state)).collect()
        };
        let (keys, values) = (project("attention.self.key"), project("attention.self.value"));
        let next = |state: &Vec<f64>| {
            let query = self.dense(&name("attention.self.query"), state);
            let mixed = self.attend(&query, &keys, &values);
            let attended = self.dense(&name("attention.output.dense"), &mixed);
            let state = self.norm(&name("attention.output.LayerNorm"), &add(&attended, state));
            let mut inner = self.dense(&name("intermediate.dense"), &state);
            inner.iter_mut().for_each(|x| *x *= (1.0 + erf(*x / SQRT_2)) / 2.0);
            let output = self.dense(&name("output.dense"), &inner);
            self.norm(&name("output.LayerNorm"), &add(&output, &state))
        };
        states.iter().map(next).collect()
    }

    pub fn embed(&self, ids: &[u32]) -> Vec<f64> {
        let width = self.config.width;
        let row = |kind: &str, number: usize| {
            &self.weights[&format!("embeddings.{kind}_embeddings.weight")][number * width..]
                [..width]
        };
        let look_up = |(position, &id): (usize, &u32)| {
            let word = add(row("word", id as usize), row("token_type", 0));
            self.norm("embeddings.LayerNorm", &add(&word, row("position", position)))
        };
        let mut states: States = ids.iter().enumerate().map(look_up).collect();
        for number in 0..self.config.layers {
            states = self.layer(number, &states);
        }
        let sum = states.iter().fold(vec![0.0; width], |sum, state| add(&sum, state));
        let mean: Vec<f64> = sum.iter().map(|x| x / ids.len() as f64).collect();
        let length = dot(&mean, &mean).sqrt();
        mean.iter().map(|x| x / length).collect()
    }
}
