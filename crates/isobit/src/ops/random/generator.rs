//! The state of a generator, and its typed draws.

use std::ops::RangeBounds;

use isobit_core::{Result, trace};

use super::distribution::Distribution;
use crate::array::{AnyArray, Array};
use crate::device::Device;
use crate::element::{Element, Float, Integer, Real};
use crate::expr::{Expr, Value};

/// A place in a stream of random words: those of Philox4x32-10, which are the same on every device. It is not for
/// cryptography.
///
/// A draw of an array takes its elements' words in row-major order, and moves the generator past them. So two draws of
/// one kind give what one longer draw gives.
#[doc = example!(
    "let mut generator = Generator::new(7);",
    "let whole = generator.normal::<f32>(&device, [1000])?;",
    "",
    "// Another device or process draws a shard alone.",
    "let mut jumped = Generator::new(7);",
    "jumped.skip::<f32>(600);",
    "assert_eq!(jumped.normal::<f32>(&device, [400])?.to_vec()?, whole.to_vec()?[600..]);"
)]
///
/// An element takes one word, or two in a type of 64 bits. One of [`integers`](Self::integers) takes two, or four if
/// the range has over 2^32 values. It starts at the next multiple of that number.
///
/// The methods that end in `_at` draw inside a closure, where no array of samples is needed. They do not move the
/// generator, and all kinds read the same words. So give each use a stream of its own, or
/// [`skip`](Self::skip) after it.
#[doc = example!(
    "let [x, y] = [0, 1].map(|stream| Generator { stream, ..Generator::new(7) });",
    "let hits = fuse(&device.indices::<u64>([100_000])?, |i| {",
    "    x.uniform_at::<f32>(i).hypot(y.uniform_at::<f32>(i)).less(1.0)",
    "})?;",
    "let pi = 4.0 * hits.count_nonzero()?.item()? as f64 / 100_000.0;",
    "assert!((pi - std::f64::consts::PI).abs() < 0.02);"
)]
///
/// The three fields are all of its state: store them to go on later. It is not `Copy`, since a copy repeats its
/// numbers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Generator {
    /// The key.
    pub seed: u64,
    /// Which of the seed's independent streams it reads.
    pub stream: u64,
    /// The number of the next word. After 2^64 words, a stream starts again.
    pub position: u64,
}

impl Generator {
    /// The start of stream 0.
    #[doc = example!("assert_eq!(Generator::new(7), Generator { seed: 7, stream: 0, position: 0 });")]
    pub const fn new(seed: u64) -> Self {
        Self { seed, stream: 0, position: 0 }
    }

    /// Moves past `count` elements of [`bits`](Self::bits), [`uniform`](Self::uniform) or [`normal`](Self::normal) in
    /// this type, as a draw of them would. It takes no time.
    #[doc = example!(
        "let (mut drawing, mut skipping) = (Generator::new(7), Generator::new(7));",
        "drawing.bits::<i64>(&device, [5])?;",
        "skipping.skip::<i64>(5);",
        "assert_eq!((drawing.position, skipping.position), (10, 10));"
    )]
    pub fn skip<T: Real>(&mut self, count: u64) {
        self.advance(count, T::DTYPE.width().words() as u64);
    }

    /// The same for [`integers`](Self::integers) in this range.
    #[doc = example!(
        "let mut generator = Generator::new(7);",
        "let all = generator.clone().integers(&device, [5], 0..1000)?;",
        "generator.skip_integers(4, 0..1000)?;",
        "assert_eq!(generator.integers(&device, [], 0..1000)?.item()?, all.to_vec()?[4]);"
    )]
    pub fn skip_integers<T: Integer>(
        &mut self,
        count: u64,
        range: impl RangeBounds<T>,
    ) -> Result<()> {
        self.advance(count, Distribution::integers(range, T::DTYPE)?.words());
        Ok(())
    }

    /// Random bits. A `u32` is one word, a type of 64 bits has its low word first, and a narrow one has the low bits of
    /// a word.
    #[doc = example!("assert_eq!(Generator::new(0).bits::<u32>(&device, [2])?.to_vec()?, [0x6627_E8D5, 0xE169_C58D]);")]
    pub fn bits<T: Integer>(
        &mut self,
        device: &Device,
        shape: impl AsRef<[usize]>,
    ) -> Result<Array<T>> {
        AnyArray::random_bits(device, self, shape, T::DTYPE).map(Array::new)
    }

    /// Uniform floats from 0 up to 1, which is left out. They are multiples of 2^-24, or in `f64` of 2^-53.
    #[doc = example!(
        "let first = Generator::new(0).uniform::<f32>(&device, [])?;",
        "assert_eq!(first.item()?, 0x66_27E8 as f32 / 16_777_216.0);"
    )]
    pub fn uniform<F: Float>(
        &mut self,
        device: &Device,
        shape: impl AsRef<[usize]>,
    ) -> Result<Array<F>> {
        AnyArray::random_uniform(device, self, shape, F::DTYPE).map(Array::new)
    }

    /// Normal floats with a mean of 0 and a variance of 1. None is 0, or above 6.34 in size, or in `f64` above 9.16.
    #[doc = example!(
        "let samples = Generator::new(7).normal::<f32>(&device, [100, 100])?;",
        "assert!(samples.mean()?.item()?.abs() < 0.04);"
    )]
    pub fn normal<F: Float>(
        &mut self,
        device: &Device,
        shape: impl AsRef<[usize]>,
    ) -> Result<Array<F>> {
        AnyArray::random_normal(device, self, shape, F::DTYPE).map(Array::new)
    }

    /// Uniform integers in a range, which must not be empty. The chances of two values differ by at most a part in
    /// 2^32. A range gives the same numbers in every type that holds it.
    #[doc = example!(
        "let dice = Generator::new(7).integers(&device, [600], 1..=6u8)?;",
        "assert_eq!(dice.unique()?.0.to_vec()?, [1, 2, 3, 4, 5, 6]);"
    )]
    pub fn integers<T: Integer>(
        &mut self,
        device: &Device,
        shape: impl AsRef<[usize]>,
        range: impl RangeBounds<T>,
    ) -> Result<Array<T>> {
        let [start, end] =
            [range.start_bound(), range.end_bound()].map(|end| end.map(|&end| end.into()));
        AnyArray::random_integers(device, self, shape, (start, end), T::DTYPE).map(Array::new)
    }

    /// The numbers below `len` in a random order: the [`argsort`](Array::argsort) of as many random `u64`s. To shuffle
    /// an array, [`take`](Array::take) them from it.
    #[doc = example!(
        "let order = Generator::new(7).permutation(&device, 5)?;",
        "assert_eq!(order.sort()?.to_vec()?, [0, 1, 2, 3, 4]);"
    )]
    pub fn permutation(&mut self, device: &Device, len: usize) -> Result<Array<u32>> {
        AnyArray::random_permutation(device, self, len).map(Array::new)
    }

    /// An element of a distribution. If that is not valid, the call that has the closure fails.
    fn at<T: Element>(&self, distribution: Result<Distribution>, index: Expr<u64>) -> Expr<T> {
        let drawn = distribution.map(|distribution| self.element(distribution, index.value.bits));
        Expr::new(drawn.map_err(trace::fail).unwrap_or(Value::new(0, T::DTYPE)))
    }

    /// In a closure, the element that [`bits`](Self::bits) would now give at this row-major index.
    #[doc = example!(
        "let word = map(&device.array(&[1u64])?, |i| Generator::new(0).bits_at::<u32>(i))?;",
        "assert_eq!(word.item()?, 0xE169_C58D);"
    )]
    pub fn bits_at<T: Integer>(&self, index: impl Into<Expr<u64>>) -> Expr<T> {
        self.at(Distribution::bits(T::DTYPE), index.into())
    }

    /// In a closure, the element that [`uniform`](Self::uniform) would now give at this row-major index.
    #[doc = example!(
        "let mut generator = Generator::new(7);",
        "let fused = fuse(&device.indices::<u64>([50])?, |i| generator.uniform_at::<f32>(i))?;",
        "assert_eq!(fused.sum()?.item()?, generator.uniform::<f32>(&device, [50])?.sum()?.item()?);"
    )]
    pub fn uniform_at<F: Float>(&self, index: impl Into<Expr<u64>>) -> Expr<F> {
        self.at(Distribution::uniform(F::DTYPE), index.into())
    }

    /// In a closure, the element that [`normal`](Self::normal) would now give at this row-major index.
    #[doc = example!(
        "let mut generator = Generator::new(7);",
        "let last = map(&device.array(&[49u64])?, |i| generator.normal_at::<f32>(i))?;",
        "assert_eq!(last.item()?, generator.normal::<f32>(&device, [50])?.to_vec()?[49]);"
    )]
    pub fn normal_at<F: Float>(&self, index: impl Into<Expr<u64>>) -> Expr<F> {
        self.at(Distribution::normal(F::DTYPE), index.into())
    }

    /// In a closure, the element that [`integers`](Self::integers) would now give at this row-major index.
    #[doc = example!(
        "let (generator, data) = (Generator::new(7), device.array(&[5, 5, 5])?);",
        "let resampled = map(&device.indices::<u64>([2])?, |i| data.at([generator.integers_at(i, 0..3u32)]))?;",
        "assert_eq!(resampled.to_vec()?, [5, 5]);"
    )]
    pub fn integers_at<T: Integer>(
        &self,
        index: impl Into<Expr<u64>>,
        range: impl RangeBounds<T>,
    ) -> Expr<T> {
        self.at(Distribution::integers(range, T::DTYPE), index.into())
    }
}
