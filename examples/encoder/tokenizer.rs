//! BERT's uncased WordPiece tokenizer. Text that looks like a special token, such as `[SEP]`, is only text.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

/// A word with more characters than this is unknown.
const LONGEST_WORD: usize = 100;

/// Turns text into token ids.
pub struct Tokenizer {
    ids: HashMap<String, u32>,
    unknown: u32,
    start: u32,
    end: u32,
}

impl Tokenizer {
    /// Takes the text of a `vocab.txt`, in which a token's id is the number of its line, from 0.
    pub fn new(vocabulary: &str) -> Result<Self, String> {
        let ids: HashMap<String, u32> = vocabulary.lines().map(String::from).zip(0..).collect();
        let special =
            |token: &str| ids.get(token).copied().ok_or(format!("it has no token {token}"));
        Ok(Self {
            unknown: special("[UNK]")?,
            start: special("[CLS]")?,
            end: special("[SEP]")?,
            ids,
        })
    }

    /// A stand-in for a model that has no vocabulary. It spells words of ASCII one character at a time.
    pub fn spelling() -> Self {
        let characters: String = ('!'..='~').map(|c| format!("{c}\n##{c}\n")).collect();
        let vocabulary = format!("[PAD]\n[UNK]\n[CLS]\n[SEP]\n{characters}");
        Self::new(&vocabulary).expect("it has the special tokens")
    }

    /// At most `limit` ids, of which two mark the start and the end, and how many were cut off.
    pub fn encode(&self, text: &str, limit: usize) -> (Vec<u32>, usize) {
        let mut ids = vec![self.start];
        for word in spaced(text).split_whitespace() {
            ids.extend(self.pieces(word).unwrap_or_else(|| vec![self.unknown]));
        }
        let cut = (ids.len() + 1).saturating_sub(limit);
        ids.truncate(ids.len() - cut);
        ids.push(self.end);
        (ids, cut)
    }

    /// Covers a word from the left, each time with the longest piece that the vocabulary has.
    fn pieces(&self, word: &str) -> Option<Vec<u32>> {
        if word.chars().count() > LONGEST_WORD {
            return None;
        }
        let (mut pieces, mut rest) = (Vec::new(), word);
        while !rest.is_empty() {
            let prefix = if pieces.is_empty() { "" } else { "##" };
            let piece = |len| Some((len, self.ids.get(&format!("{prefix}{}", rest.get(..len)?))?));
            let (len, &id) = (1..=rest.len()).rev().find_map(piece)?;
            pieces.push(id);
            rest = &rest[len..];
        }
        Some(pieces)
    }
}

/// The text in lower case and without accents, with spaces around each character that is a word alone.
fn spaced(text: &str) -> String {
    let visible = text.chars().filter(|&c| !is_dropped(c));
    let bare = visible.nfd().filter(|c| c.general_category() != GeneralCategory::NonspacingMark);
    let mut spaced = String::new();
    for c in bare.flat_map(char::to_lowercase) {
        if is_punctuation(c) || is_ideograph(c) {
            spaced.extend([' ', c, ' ']);
        } else {
            spaced.push(c);
        }
    }
    spaced
}

fn is_dropped(c: char) -> bool {
    use GeneralCategory::{Control, Format, PrivateUse};
    match c {
        '\t' | '\n' | '\r' => false,
        char::REPLACEMENT_CHARACTER => true,
        _ => matches!(c.general_category(), Control | Format | PrivateUse),
    }
}

/// BERT also counts the symbols of ASCII, such as `$` and `+`.
fn is_punctuation(c: char) -> bool {
    c.is_ascii_punctuation() || c.general_category_group() == GeneralCategoryGroup::Punctuation
}

/// Whether `c` lies in one of the blocks of CJK ideographs that BERT knows. Kana and Hangul do not.
fn is_ideograph(c: char) -> bool {
    matches!(
        u32::from(c),
        0x3400..=0x4DBF
            | 0x4E00..=0x9FFF
            | 0xF900..=0xFAFF
            | 0x20000..=0x2A6DF
            | 0x2A700..=0x2CEAF
            | 0x2F800..=0x2FA1F
    )
}
