//! Byte search.

use isobit_core::job::{Find, Fold, MAX_PATTERN};
use isobit_core::{DType, Error, Result};

use crate::array::{AnyArray, Array};
use crate::element::Index;
use crate::engine::{Marks, Reduction, Strided, first_true, must_index};

/// A shorter text is one tile, whose matches are marked as quickly as they are listed.
const SHORTEST_LISTED: usize = 1 << 17;

/// How a search is done. It never changes the result, and the CPU always searches in its own way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FindAlgorithm {
    /// The fastest: 16 bytes a load.
    #[default]
    Tuned,
    /// The classic scan through a texture.
    Texture {
        /// The bytes that each thread walks: a multiple of 4, from 4 to 4096.
        run: u32,
    },
}

/// The run of the texture scan, if that is asked for, once the arguments are checked.
fn checked(pattern: &[u8], algorithm: FindAlgorithm) -> Result<Option<u32>> {
    if pattern.is_empty() {
        return Err(Error::InvalidArgument("the pattern is empty".into()));
    }
    Error::limit(
        "the pattern's length",
        pattern.len(),
        MAX_PATTERN as u64,
        "search for a part of it",
    )?;
    Ok(match algorithm {
        FindAlgorithm::Tuned => None,
        FindAlgorithm::Texture { run }
            if run.is_multiple_of(4) && (4..=Find::MAX_RUN).contains(&run) =>
        {
            Some(run)
        }
        FindAlgorithm::Texture { run } => {
            let most = Find::MAX_RUN;
            return Err(Error::InvalidArgument(format!(
                "a run of {run} is no multiple of 4 from 4 to {most}"
            )));
        }
    })
}

fn matches(text: &AnyArray, pattern: &[u8], algorithm: FindAlgorithm) -> Result<Marks> {
    let texture_run = checked(pattern, algorithm)?;
    let (device, len) = (text.device(), text.len());
    if pattern.len() > len {
        return Marks::none(device);
    }
    let text = text.stored()?.packed()?;
    let job = Find { text: &text.buffer, len, pattern, texture_run }.check()?;
    Marks::new(device, device.run("find", len, |on| on.find(&job))?, len)
}

/// The offsets of the matches, if they are few and the backend can list those in one pass.
fn few_offsets(text: &Strided, pattern: &[u8], index: DType) -> Result<Option<Strided>> {
    let (device, len) = (&text.device, text.len());
    // They take no more memory than a mark for each byte would.
    let most = len / 8 / index.bytes();
    let job = Find { text: &text.buffer, len, pattern, texture_run: None }.check()?;
    let found = device.run("find_few", len, |on| on.find_few(&job, most, index.width()))?;
    let Some([offsets, count]) = found else { return Ok(None) };
    let count = Strided::new(device, count, &[], DType::U64)?.read(0)? as usize;
    // A copy lets go of the room that was not needed.
    (count <= most).then(|| Strided::new(device, offsets, &[count], index)?.copy()).transpose()
}

fn offsets(
    text: &AnyArray,
    pattern: &[u8],
    algorithm: FindAlgorithm,
    index: DType,
) -> Result<AnyArray> {
    if checked(pattern, algorithm)?.is_some() || text.len() < SHORTEST_LISTED {
        return matches(text, pattern, algorithm)?.positions(index).map(AnyArray::new);
    }
    must_index(text.len(), index)?;
    let text = text.stored()?.packed()?;
    match few_offsets(&text, pattern, index)? {
        Some(offsets) => Ok(offsets),
        None => matches(&AnyArray::new(text), pattern, algorithm)?.positions(index),
    }
    .map(AnyArray::new)
}

impl Array<u8> {
    /// Every row-major offset at which `pattern` starts, ascending, with overlaps. The pattern has
    /// 1 to [`MAX_PATTERN`] bytes. It waits for the number of matches.
    #[doc = example!("assert_eq!(device.array(b\"banana\")?.find(\"ana\")?.to_vec()?, [1, 3]);")]
    pub fn find(&self, pattern: impl AsRef<[u8]>) -> Result<Array<u32>> {
        self.find_with(pattern, FindAlgorithm::Tuned)
    }

    /// [`find`](Self::find) with offsets of a chosen type.
    #[doc = example!("assert_eq!(device.array(b\"banana\")?.find_as::<u64>(\"n\")?.to_vec()?, [2, 4]);")]
    pub fn find_as<I: Index>(&self, pattern: impl AsRef<[u8]>) -> Result<Array<I>> {
        offsets(&self.any, pattern.as_ref(), FindAlgorithm::Tuned, I::DTYPE).map(Array::new)
    }

    /// [`find`](Self::find) with a chosen algorithm.
    #[doc = example!(
        "let text = device.array(b\"banana\")?;",
        "assert_eq!(text.find_with(\"n\", FindAlgorithm::Texture { run: 64 })?.to_vec()?, [2, 4]);"
    )]
    pub fn find_with(
        &self,
        pattern: impl AsRef<[u8]>,
        algorithm: FindAlgorithm,
    ) -> Result<Array<u32>> {
        offsets(&self.any, pattern.as_ref(), algorithm, DType::U32).map(Array::new)
    }

    /// The number of offsets that [`find`](Self::find) gives.
    #[doc = example!("assert_eq!(device.array(b\"banana\")?.count(\"ana\")?.item()?, 2);")]
    pub fn count(&self, pattern: impl AsRef<[u8]>) -> Result<Array<u64>> {
        let words = matches(&self.any, pattern.as_ref(), FindAlgorithm::Tuned)?.words;
        let ones = words.lazy()?.then(DType::U32, |word| word.low.count_ones().into())?;
        Reduction::new(Fold::Add, DType::U64).run(&ones, None).map(AnyArray::new).map(Array::new)
    }

    /// The first offset that [`find`](Self::find) gives. It waits for the device.
    #[doc = example!("assert_eq!(device.array(b\"banana\")?.find_first(\"nan\")?, Some(2));")]
    pub fn find_first(&self, pattern: impl AsRef<[u8]>) -> Result<Option<u64>> {
        let words = matches(&self.any, pattern.as_ref(), FindAlgorithm::Tuned)?.words;
        let first =
            first_true(&words.lazy()?.then(DType::Bool, |word| word.low.is_nonzero().into())?)?;
        first
            .map(|word| Ok(32 * word as u64 + u64::from(words.read(word)?.trailing_zeros())))
            .transpose()
    }
}
