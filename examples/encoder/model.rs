//! Where the weights and the vocabulary come from: a folder, or a seed.

use std::fs;
use std::path::Path;

use isobit::Device;
use isobit::safetensors::Archive;
use isobit_benches::encoder::{Config, Encoder};

use crate::tokenizer::Tokenizer;

const WEIGHTS: &str = "model.safetensors";
const VOCABULARY: &str = "vocab.txt";

/// Fails unless the folder has both files.
pub fn check_folder(folder: &Path) -> Result<(), String> {
    match [WEIGHTS, VOCABULARY].into_iter().find(|file| !folder.join(file).is_file()) {
        None => Ok(()),
        Some(file) => Err(format!(
            "there is no file {}: the first argument must be a folder with the {WEIGHTS} and {VOCABULARY} \
             of sentence-transformers/all-MiniLM-L6-v2",
            folder.join(file).display()
        )),
    }
}

/// The tokenizer of the folder, or one that spells.
pub fn tokenizer(folder: Option<&Path>) -> Result<Tokenizer, String> {
    let Some(folder) = folder else { return Ok(Tokenizer::spelling()) };
    let path = folder.join(VOCABULARY);
    let vocabulary = fs::read_to_string(&path).map_err(|error| error.to_string());
    let tokenizer = vocabulary.and_then(|vocabulary| Tokenizer::new(&vocabulary));
    tokenizer.map_err(|error| format!("{}: {error}", path.display()))
}

/// The model of the folder, or a seeded one.
pub fn encoder(folder: Option<&Path>, config: Config, device: &Device) -> isobit::Result<Encoder> {
    let Some(folder) = folder else { return Encoder::seeded(device, config) };
    let mut archive = Archive::open(folder.join(WEIGHTS))?;
    Encoder::new(config, |name, _| archive.read(device, name))
}
