//! A sentence encoder: BERT as in sentence-transformers/all-MiniLM-L6-v2, on the public API alone.
//!
//! A pass takes twelve operations for each layer and four more, and never waits for the device. A
//! sentence has the same bits alone, padded and in any batch.

mod gelu;
mod layer;
mod weights;

use isobit::{Array, Device, Error, INFERRED, OutOfRange, Result, fuse, map_rows, s};

use layer::Layer;
pub use weights::seeded_weight;
use weights::{Loader, Norm};

/// The sizes of a model.
#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// The number of different tokens.
    pub vocabulary: usize,
    /// The most tokens in a sentence.
    pub positions: usize,
    /// The number of layers.
    pub layers: usize,
    /// The length of a token's state, and of an embedding.
    pub width: usize,
    /// The number of attention heads, which must divide the width.
    pub heads: usize,
    /// The width inside the feed-forward block.
    pub inner: usize,
}

impl Config {
    /// The sizes of all-MiniLM-L6-v2.
    pub const MINI_LM: Self =
        Self { vocabulary: 30522, positions: 512, layers: 6, width: 384, heads: 12, inner: 1536 };

    /// The floating-point operations in the matrix products of one pass.
    pub fn flops(&self, sentences: usize, tokens: usize) -> usize {
        let dense = self.width * (4 * self.width + 2 * self.inner);
        let attention = 2 * self.width * tokens;
        (2 * self.layers * (dense + attention)).saturating_mul(sentences * tokens)
    }
}

/// Sentences on a device, padded to one length. Both arrays have the shape `[sentences, tokens]`.
pub struct Batch {
    ids: Array<u32>,
    /// This is 0 at a token and -infinity at padding, which so gets an attention of exactly 0.
    mask: Array<f32>,
}

/// A model whose weights are on a device.
pub struct Encoder {
    config: Config,
    words: Array<f32>,
    /// Each position's embedding plus that of the first token type, which every token has.
    positions: Array<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Encoder {
    /// Asks `weight` for each array, by the name and shape that it has in a published BERT model.
    pub fn new(
        config: Config,
        mut weight: impl FnMut(&str, &[usize]) -> Result<Array<f32>>,
    ) -> Result<Self> {
        let mut loader = Loader(&mut weight);
        let mut embeddings = |kind: &str, rows: usize| {
            loader.array(&format!("embeddings.{kind}_embeddings.weight"), &[rows, config.width])
        };
        let words = embeddings("word", config.vocabulary)?;
        let first_type = embeddings("token_type", 2)?.slice(s![0])?;
        let positions = (embeddings("position", config.positions)? + first_type)?;
        let norm = loader.norm("embeddings.LayerNorm", config.width)?;
        let layers = (0..config.layers).map(|number| Layer::load(&mut loader, config, number));
        Ok(Self { config, words, positions, norm, layers: layers.collect::<Result<_>>()? })
    }

    /// A model with the weights of [`seeded_weight`].
    pub fn seeded(device: &Device, config: Config) -> Result<Self> {
        Self::new(config, |name, shape| seeded_weight(device, name, shape))
    }

    /// Checks sentences of token ids, pads them to the longest, and uploads them.
    pub fn batch(&self, sentences: &[Vec<u32>]) -> Result<Batch> {
        let Config { vocabulary, positions, .. } = self.config;
        let Some(longest) = sentences.iter().map(Vec::len).max() else {
            return Err(Error::InvalidArgument("a batch needs a sentence".into()));
        };
        let (mut ids, mut mask) = (Vec::new(), Vec::new());
        for sentence in sentences {
            let len = sentence.len();
            if !(1..=positions).contains(&len) {
                let why = format!("a sentence must have 1 to {positions} tokens, not {len}");
                return Err(Error::InvalidArgument(why));
            }
            if let Some(&id) = sentence.iter().find(|&&id| id as usize >= vocabulary) {
                return Err(Error::IndexOutOfRange { index: id.into(), len: vocabulary });
            }
            let end = ids.len() + longest;
            ids.extend(sentence);
            mask.resize(ids.len(), 0.0);
            ids.resize(end, 0);
            mask.resize(end, f32::NEG_INFINITY);
        }
        let (device, shape) = (self.words.device(), [sentences.len(), longest]);
        let ids = device.array(&ids)?.reshape(shape)?;
        let mask = device.array(&mask)?.reshape(shape)?;
        Ok(Batch { ids, mask })
    }

    /// The states that enter the first layer.
    fn look_up(&self, ids: &Array<u32>) -> Result<Array<f32>> {
        // The ids were checked on the host, so none is clipped, and the lookup need not wait.
        let words = self.words.take_axis_with(ids, 0, OutOfRange::Clip)?;
        let positions = self.positions.slice_axis(..ids.shape()[1], 0)?;
        let placed = fuse((&words, &positions), |word, position| word + position)?;
        self.norm.apply(&placed)?.reshape([ids.len(), self.config.width])
    }

    /// One embedding of length 1 for each sentence, as `[sentences, width]`.
    pub fn embed(&self, batch: &Batch) -> Result<Array<f32>> {
        let mut states = self.look_up(&batch.ids)?;
        for layer in &self.layers {
            states = layer.apply(&states, &batch.mask)?;
        }
        pool(&states, &batch.mask)
    }
}

/// The mean of each sentence's states, scaled to length 1. The scaling cancels the mean's divisor, so
/// the sum stands for it.
fn pool(states: &Array<f32>, mask: &Array<f32>) -> Result<Array<f32>> {
    let states = states.reshape([mask.shape(), &[INFERRED]].concat())?;
    let mask = mask.expand_dims(-1)?;
    let kept = fuse((&states, &mask), |state, mask| mask.equal(0.0).select(state, 0.0))?;
    map_rows(&kept.sum_axis(1)?, -1, |sum| sum / sum.dot(sum).sqrt())
}
