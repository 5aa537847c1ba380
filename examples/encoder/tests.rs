//! Tests on a small seeded model and a small vocabulary, so that they need no download.

use std::collections::HashMap;
use std::fs;

use isobit::Device;
use isobit::safetensors::Writer;
use isobit_benches::encoder::{Config, Encoder, seeded_weight};

use crate::model;
use crate::reference::Reference;
use crate::tokenizer::Tokenizer;

const SMALL: Config =
    Config { vocabulary: 50, positions: 40, layers: 2, width: 24, heads: 3, inner: 56 };

fn sentences() -> Vec<Vec<u32>> {
    [7, 1, 37, 12].map(|len| (0..len).map(|i| (i * 17 + len) % 50).collect()).to_vec()
}

fn embed(encoder: &Encoder, sentences: &[Vec<u32>]) -> Vec<f32> {
    let batch = encoder.batch(sentences).unwrap();
    encoder.embed(&batch).unwrap().to_vec().unwrap()
}

fn bits(values: Vec<f32>) -> Vec<u32> {
    values.into_iter().map(f32::to_bits).collect()
}

#[test]
fn a_sentence_has_the_same_bits_alone_in_a_batch_and_on_every_device() {
    let on_cpu = Encoder::seeded(&Device::cpu(), SMALL).unwrap();
    let alone = bits(sentences().chunks(1).flat_map(|one| embed(&on_cpu, one)).collect());
    for device in Device::all().into_iter().flatten() {
        let encoder = Encoder::seeded(&device, SMALL).unwrap();
        assert_eq!(bits(embed(&encoder, &sentences())), alone, "{device}");
    }
}

#[test]
fn embeddings_are_close_to_the_reference() {
    let mut weights = HashMap::new();
    let encoder = Encoder::new(SMALL, |name, shape| {
        // Larger weights here make the activation's inputs reach past where `erf` saturates.
        let gain = if name.contains("intermediate") { 6.0f32 } else { 1.0 };
        let weight = (seeded_weight(&Device::cpu(), name, shape)? * gain)?;
        weights.insert(name.into(), weight.to_vec()?.into_iter().map(f64::from).collect());
        Ok(weight)
    });
    let found = embed(&encoder.unwrap(), &sentences());
    let reference = Reference { config: SMALL, weights };
    let expected: Vec<f64> = sentences().iter().flat_map(|ids| reference.embed(ids)).collect();
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.into_iter().zip(expected) {
        assert!((f64::from(found) - expected).abs() < 1e-6, "{found} is not {expected}");
    }
}

#[test]
fn a_pass_has_twelve_launches_a_layer_and_never_waits() {
    // The shared CPU device would also count the work of the other tests.
    let device = Device::from_backend(isobit_cpu::CpuBackend::default());
    let encoder = Encoder::seeded(&device, SMALL).unwrap();
    let batch = encoder.batch(&sentences()).unwrap();
    let before = device.usage();
    encoder.embed(&batch).unwrap();
    let after = device.usage();
    assert_eq!(after.launches - before.launches, 12 * SMALL.layers as u64 + 4);
    assert_eq!(after.waits, before.waits);
}

#[test]
fn bad_sentences_are_refused() {
    let encoder = Encoder::seeded(&Device::cpu(), SMALL).unwrap();
    let error = |sentences: &[Vec<u32>]| encoder.batch(sentences).err().unwrap().to_string();
    assert!(error(&[]).contains("needs a sentence"));
    assert!(error(&[vec![1], vec![]]).contains("1 to 40 tokens, not 0"));
    assert!(error(&[vec![1; 41]]).contains("1 to 40 tokens, not 41"));
    assert!(error(&[vec![1, 50]]).contains("50"));
}

#[test]
fn a_folder_is_loaded_and_its_faults_are_named() {
    let (device, temporary) = (Device::cpu(), tempfile::tempdir().unwrap());
    let folder = temporary.path();
    assert!(model::check_folder(folder).unwrap_err().contains("model.safetensors:"));

    let mut writer = Writer::new();
    let seeded = Encoder::new(SMALL, |name, shape| {
        let weight = seeded_weight(&device, name, shape)?;
        writer.insert(name, &weight);
        Ok(weight)
    });
    writer.write(folder.join("model.safetensors")).unwrap();
    assert!(model::check_folder(folder).unwrap_err().contains("vocab.txt:"));
    fs::write(folder.join("vocab.txt"), "[UNK]\n[SEP]\n").unwrap();
    assert!(model::tokenizer(Some(folder)).err().unwrap().ends_with("no token [CLS]"));

    let load = |config| model::encoder(Some(folder), config, &device);
    assert_eq!(embed(&load(SMALL).unwrap(), &sentences()), embed(&seeded.unwrap(), &sentences()));
    let error = |config| load(config).err().unwrap().to_string();
    assert!(error(Config { layers: 3, ..SMALL }).contains("encoder.layer.2."));
    let misfit = "intermediate.dense.weight has shape [56, 24], but the model needs [64, 24]";
    assert!(error(Config { inner: 64, ..SMALL }).contains(misfit));
}

const VOCABULARY: &str =
    "[UNK] [CLS] [SEP] a ##a un una ##ble ##b ##le cafe , $ — 中 文 [ ] sep σ ##σ";

/// The tokens of `text`, with spaces between them, and how many were cut off.
fn tokens(text: &str, limit: usize) -> (String, usize) {
    let vocabulary: Vec<&str> = VOCABULARY.split(' ').collect();
    let (ids, cut) = Tokenizer::new(&vocabulary.join("\r\n")).unwrap().encode(text, limit);
    let tokens: Vec<&str> = ids.iter().map(|&id| vocabulary[id as usize]).collect();
    (tokens.join(" "), cut)
}

#[test]
fn text_is_cleaned_and_split_into_the_longest_pieces() {
    for (text, expected) in [
        ("Unable", "una ##ble"),
        ("unablex a", "[UNK] a"),
        ("CAFÉ cafe\u{301}", "cafe cafe"),
        ("a,a$a—a", "a , a $ a — a"),
        ("a中文字a", "a 中 文 [UNK] a"),
        (" a\ta\u{a0}a\r\n", "a a a"),
        ("c\0a\u{200b}f\u{fffd}e", "cafe"),
        ("ΣΣ", "σ ##σ"),
        ("[SEP]", "[ sep ]"),
        (&"a".repeat(101), "[UNK]"),
    ] {
        assert_eq!(tokens(text, 256), (format!("[CLS] {expected} [SEP]"), 0), "{text:?}");
    }
    assert_eq!(tokens("", 256), ("[CLS] [SEP]".into(), 0));
}

#[test]
fn a_long_text_is_cut_and_keeps_its_end_mark() {
    assert_eq!(tokens("a aa", 5), ("[CLS] a a ##a [SEP]".into(), 0));
    assert_eq!(tokens("a aa", 4), ("[CLS] a a [SEP]".into(), 1));
}
