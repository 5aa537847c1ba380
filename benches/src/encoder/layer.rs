//! One transformer layer: self-attention, then a feed-forward block.

use isobit::{Array, INFERRED, Result, fuse, map, s};

use super::Config;
use super::gelu::gelu;
use super::weights::{Dense, Loader, Norm};

/// A layer's weights. The states that it reads and gives have the shape `[sentences * tokens, width]`.
pub struct Layer {
    heads: usize,
    /// The queries, keys and values, side by side.
    projection: Dense,
    attention_output: Dense,
    attention_norm: Norm,
    expansion: Dense,
    contraction: Dense,
    output_norm: Norm,
}

impl Layer {
    pub fn load(loader: &mut Loader<'_>, config: Config, number: usize) -> Result<Self> {
        let Config { width, inner, heads, .. } = config;
        let name = |part: &str| format!("encoder.layer.{number}.{part}");
        let projections =
            ["attention.self.query", "attention.self.key", "attention.self.value"].map(name);
        Ok(Self {
            heads,
            projection: loader.dense(&projections, width, width)?,
            attention_output: loader.dense(&[name("attention.output.dense")], width, width)?,
            attention_norm: loader.norm(&name("attention.output.LayerNorm"), width)?,
            expansion: loader.dense(&[name("intermediate.dense")], width, inner)?,
            contraction: loader.dense(&[name("output.dense")], inner, width)?,
            output_norm: loader.norm(&name("output.LayerNorm"), width)?,
        })
    }

    /// The queries, keys and values, as `[3, sentences, heads, tokens, head width]`. The kernel that
    /// adds the bias also stores them in that order, so no later product copies an operand.
    fn project(&self, states: &Array<f32>, sentences: usize, tokens: usize) -> Result<Array<f32>> {
        let product = states.matmul(&self.projection.weight)?;
        let by_token = product.reshape([sentences, tokens, 3, self.heads, INFERRED])?;
        let by_head = by_token.permute([2, 0, 3, 1, 4])?;
        let bias = self.projection.bias.reshape([3, 1, self.heads, 1, INFERRED])?;
        map((&by_head, &bias), |x, bias| x + bias)
    }

    /// Self-attention, with the heads side by side again.
    fn attend(&self, states: &Array<f32>, mask: &Array<f32>) -> Result<Array<f32>> {
        let (sentences, tokens) = (mask.shape()[0], mask.shape()[1]);
        let projected = self.project(states, sentences, tokens)?;
        let queries = projected.slice(s![0])?;
        let keys = projected.slice(s![1])?;
        let values = projected.slice(s![2])?;

        let scale = 1.0 / (queries.shape()[3] as f32).sqrt();
        let mask = mask.reshape([sentences, 1, 1, tokens])?;
        let scores = queries.matmul(&keys.swap_axes(-1, -2)?)?;
        let attention = fuse((&scores, &mask), |score, mask| score.fma(scale, mask))?.softmax()?;
        let mixed = attention.matmul(&values)?;
        mixed.swap_axes(1, 2)?.reshape(states.shape())
    }

    pub fn apply(&self, states: &Array<f32>, mask: &Array<f32>) -> Result<Array<f32>> {
        let mixed = self.attend(states, mask)?;
        let states = add_and_norm(&mixed, &self.attention_output, states, &self.attention_norm)?;
        let expanded = states.matmul(&self.expansion.weight)?;
        let activated = map((&expanded, &self.expansion.bias), |x, bias| gelu(x + bias))?;
        add_and_norm(&activated, &self.contraction, &states, &self.output_norm)
    }
}

/// `norm(dense(input) + residual)`, as a product and one more kernel.
fn add_and_norm(
    input: &Array<f32>,
    dense: &Dense,
    residual: &Array<f32>,
    norm: &Norm,
) -> Result<Array<f32>> {
    let product = input.matmul(&dense.weight)?;
    let sum = fuse((&product, &dense.bias, residual), |x, bias, residual| x + bias + residual)?;
    norm.apply(&sum)
}
