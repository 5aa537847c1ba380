//! Embeds sentences with all-MiniLM-L6-v2 on every device, and shows that the bits agree.
//!
//! The model itself is in benches/src/encoder.rs, where it is also timed.

mod model;
#[cfg(test)]
mod reference;
#[cfg(test)]
mod tests;
mod tokenizer;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use isobit::{Array, Device};
use isobit_benches::encoder::Config;
use xxhash_rust::xxh3::xxh3_64;

/// The most tokens of a sentence that are read, as in the published model.
const MOST_TOKENS: usize = 256;
/// The most sentences in one pass. This bounds the memory, and changes no bit.
const BATCH: usize = 32;

const DEMO: [&str; 4] = [
    "The cat sleeps on the warm windowsill.",
    "A kitten is napping in the sun by the window.",
    "Interest rates rose again this quarter.",
    "Borrowing money has become more expensive.",
];

/// Prints how alike sentences are, and a digest of their embeddings for each device.
#[derive(Parser)]
struct Options {
    /// A folder with model.safetensors and vocab.txt of all-MiniLM-L6-v2 [default: seeded weights]
    model_dir: Option<PathBuf>,
    /// The sentences [default: a few built-in ones]
    text: Vec<String>,
}

/// The embeddings, one in each row.
fn embed(
    folder: Option<&Path>,
    sentences: &[Vec<u32>],
    device: &Device,
) -> isobit::Result<Array<f32>> {
    let encoder = model::encoder(folder, Config::MINI_LM, device)?;
    let passes = sentences.chunks(BATCH).map(|part| encoder.embed(&encoder.batch(part)?));
    isobit::concatenate(&passes.collect::<isobit::Result<Vec<_>>>()?, 0)
}

fn digest(embeddings: &Array<f32>) -> isobit::Result<u64> {
    let bytes: Vec<u8> = embeddings.to_vec()?.into_iter().flat_map(f32::to_le_bytes).collect();
    Ok(xxh3_64(&bytes))
}

/// The embeddings have length 1, so their dot products are the cosines.
fn print_similarities(texts: &[&str], embeddings: &Array<f32>) -> isobit::Result<()> {
    let cosines = embeddings.matmul(&embeddings.t())?.to_vec()?;
    println!("cosine similarities:");
    for (row, text) in cosines.chunks(texts.len()).zip(texts) {
        let cells: String = row.iter().map(|cosine| format!("{cosine:7.3}")).collect();
        let start: String = text.chars().take(60).collect();
        let dots = if start.len() < text.len() { "..." } else { "" };
        println!("{cells}  {start:?}{dots}");
    }
    Ok(())
}

/// Whether all devices agree.
fn run(options: &Options) -> Result<bool, Box<dyn Error>> {
    let folder = options.model_dir.as_deref();
    match folder {
        Some(folder) => model::check_folder(folder)?,
        None => println!(
            "no model folder was given: the weights are seeded, and the similarities mean nothing"
        ),
    }
    let given: Vec<&str> = options.text.iter().map(String::as_str).collect();
    let texts = if given.is_empty() { &DEMO[..] } else { &given };
    let tokenizer = model::tokenizer(folder)?;
    let mut sentences = Vec::new();
    for (number, text) in (1..).zip(texts) {
        let (ids, cut) = tokenizer.encode(text, MOST_TOKENS);
        if cut > 0 {
            eprintln!(
                "note: sentence {number} is cut from {} tokens to {MOST_TOKENS}",
                ids.len() + cut
            );
        }
        sentences.push(ids);
    }

    let on_cpu = embed(folder, &sentences, &Device::cpu())?;
    print_similarities(texts, &on_cpu)?;
    let expected = digest(&on_cpu)?;
    println!("cpu: digest {expected:016x}");

    let mut agree = true;
    for device in Device::all() {
        match device {
            Ok(device) if device == Device::cpu() => {}
            Ok(device) => {
                let found = digest(&embed(folder, &sentences, &device)?)?;
                let verdict = if found == expected { "identical bits" } else { "DIFFERENT bits" };
                println!("{device} ({}): digest {found:016x}, {verdict}", device.info().name);
                agree &= found == expected;
            }
            Err(error) => println!("skipped: {error}"),
        }
    }
    Ok(agree)
}

fn main() -> ExitCode {
    run(&Options::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(2, |agree| u8::from(!agree))
        .into()
}
