//! What a case works with: a device, seeded data, and comparisons that feed a digest.

use std::fmt::Display;

use isobit::{AnyArray, Array, DType, Device, Element, Error};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::data::{Random, Sample, Style};
use crate::oracle::field::Field;
use crate::oracle::functions::ulps;
use crate::{Failure, Outcome};

pub struct Check {
    pub device: Device,
    pub random: Random,
    digest: Option<Xxh3>,
}

pub fn bytes<T: Element>(values: &[T]) -> &[u8] {
    bytemuck::cast_slice(values)
}

/// Fails unless the bits are the same. `context` describes the input at an index.
pub fn compare<T: Element>(
    what: impl Display,
    got: &[T],
    expected: &[T],
    context: impl Fn(usize) -> String,
) -> Outcome {
    let show = |i: usize| [got, expected].map(|values| format!("{:?}", values[i]));
    compare_bytes(&what, T::DTYPE, [bytes(got), bytes(expected)], &show, &context)
}

/// The work of [`compare`], which is compiled once. `show` gives both elements at an index as text.
fn compare_bytes(
    what: &dyn Display,
    dtype: DType,
    [got, expected]: [&[u8]; 2],
    show: &dyn Fn(usize) -> [String; 2],
    context: &dyn Fn(usize) -> String,
) -> Outcome {
    if got == expected {
        return Ok(());
    }
    let [got, expected] = [got, expected].map(|bytes| Vec::from_iter(bytes.chunks(dtype.bytes())));
    if got.len() != expected.len() {
        return Err(Failure(format!("{what}: {} elements, not {}", got.len(), expected.len())));
    }
    let wrong: Vec<usize> = (0..got.len()).filter(|&i| got[i] != expected[i]).collect();
    let (first, [got_text, expected_text]) = (wrong[0], show(wrong[0]));
    Err(Failure(format!(
        "{what}: {} of {} {dtype} differ; [{first}] is {got_text} (bytes {:02x?}), not \
         {expected_text} (bytes {:02x?}) {}",
        wrong.len(),
        got.len(),
        got[first],
        expected[first],
        context(first)
    )))
}

/// Fails unless `result` is an error whose message has each of `words`.
pub fn refused<T>(result: Result<T, Error>, words: &[&str]) -> Outcome {
    match result.map_err(|error| error.to_string()) {
        Err(message) if words.iter().all(|word| message.contains(word)) => Ok(()),
        Err(message) => Err(Failure(format!("the error {message:?} lacks one of {words:?}"))),
        Ok(_) => Err(Failure(format!("no error, where one with {words:?} was due"))),
    }
}

impl Check {
    pub fn new(device: &Device, name: &str) -> Self {
        Self { device: device.clone(), random: Random(xxh3_64(name.as_bytes())), digest: None }
    }

    pub fn digest(&self) -> Option<u64> {
        self.digest.as_ref().map(Xxh3::digest)
    }

    pub fn upload<T: Element>(&self, values: &[T], shape: &[usize]) -> Outcome<Array<T>> {
        Ok(self.device.array(values)?.reshape(shape)?)
    }

    /// Values from `draw`, on the host and on the device.
    pub fn drawn<T: Element>(
        &mut self,
        shape: &[usize],
        draw: impl Fn(&mut Random) -> T,
    ) -> Outcome<(Vec<T>, Array<T>)> {
        let values = self.random.vec(shape.iter().product(), draw);
        let array = self.upload(&values, shape)?;
        Ok((values, array))
    }

    pub fn hostile<T: Sample>(&mut self, shape: &[usize]) -> Outcome<(Vec<T>, Array<T>)> {
        self.drawn(shape, T::hostile)
    }

    /// Downloads a result, and adds it to the digest.
    pub fn record<T: Element>(&mut self, got: &Array<T>) -> Outcome<Vec<T>> {
        let values = got.to_vec()?;
        self.add_to_digest(got.shape(), bytes(&values));
        Ok(values)
    }

    pub fn same<T: Element>(
        &mut self,
        what: impl Display,
        got: Array<T>,
        expected: &[T],
    ) -> Outcome {
        compare(what, &self.record(&got)?, expected, |_| format!("in shape {:?}", got.shape()))
    }

    /// As `same`, for a function of each of `inputs`.
    pub fn each<I: Copy + std::fmt::Debug, T: Element>(
        &mut self,
        what: impl Display,
        got: Array<T>,
        inputs: &[I],
        oracle: impl Fn(I) -> T,
    ) -> Outcome {
        let expected: Vec<T> = inputs.iter().map(|&input| oracle(input)).collect();
        compare(what, &self.record(&got)?, &expected, |i| format!("for {:?}", inputs[i]))
    }

    /// Fails unless each element is within `bound` ULPs of its exact value. That comes with the size
    /// whose ULP is meant.
    pub fn near(
        &mut self,
        what: &str,
        got: Array<f32>,
        exact: &[(f64, f64)],
        bound: f64,
    ) -> Outcome {
        let (values, shape) = (self.record(&got)?, got.shape());
        assert_eq!(values.len(), exact.len(), "{what}");
        for (i, (&value, &(exact, size))) in values.iter().zip(exact).enumerate() {
            let error = ulps(value, exact, size);
            assert!(
                error <= bound,
                "{what}: [{i}] of {shape:?} is {value:e}, {error} ULPs from {exact:e}"
            );
        }
        Ok(())
    }

    /// A vector that is to be used by its run-time type.
    pub fn untyped<T: Element>(&self, values: &[T]) -> Outcome<AnyArray> {
        Ok(self.device.array(values)?.into())
    }

    /// Downloads floats or the parts of complex numbers, adds them to the digest, and widens them.
    pub fn record_floats(&mut self, got: &AnyArray) -> Outcome<Vec<f64>> {
        let stored = got.to_bytes()?;
        self.add_to_digest(got.shape(), &stored);
        Ok(match got.dtype() {
            DType::F32 | DType::Complex32 => {
                stored.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x).into()).collect()
            }
            _ => stored.as_chunks().0.iter().map(|&x| f64::from_le_bytes(x)).collect(),
        })
    }

    /// Real or complex floats on the device, with their type as a run-time value.
    pub fn upload_floats<T: Field>(&self, values: &[T], shape: &[usize]) -> Outcome<AnyArray> {
        Ok(AnyArray::from_bytes(&self.device, bytemuck::cast_slice(values), T::DTYPE)?
            .reshape(shape)?)
    }

    /// As `same`, for such floats.
    pub fn same_floats<T: Field>(&mut self, what: &str, got: &AnyArray, expected: &[T]) -> Outcome {
        let (stored, shape) = (got.to_bytes()?, got.shape());
        self.add_to_digest(shape, &stored);
        assert_eq!(got.dtype(), T::DTYPE, "{what}");
        let values: Vec<T> = bytemuck::pod_collect_to_vec(&stored);
        let show = |i: usize| [&values, expected].map(|values| format!("{:?}", values[i].parts()));
        compare_bytes(&what, T::DTYPE, [&stored, bytemuck::cast_slice(expected)], &show, &|_| {
            format!("in shape {shape:?}")
        })
    }

    /// An array of a type that is chosen at run time, from the low bits of each value.
    pub fn upload_bits(&self, bits: &[u64], shape: &[usize], dtype: DType) -> Outcome<AnyArray> {
        let size = dtype.bytes();
        let mut bytes = Vec::with_capacity(bits.len() * size);
        bits.iter().for_each(|bits| bytes.extend_from_slice(&bits.to_le_bytes()[..size]));
        Ok(AnyArray::from_bytes(&self.device, &bytes, dtype)?.reshape(shape)?)
    }

    /// Random bits of any type but `bool`, on the host and on the device.
    pub fn drawn_bits(&mut self, shape: &[usize], dtype: DType) -> Outcome<(Vec<u64>, AnyArray)> {
        let spare = 64 - 8 * dtype.bytes();
        let bits = self.random.vec(shape.iter().product(), |random| random.bits() >> spare);
        let array = self.upload_bits(&bits, shape, dtype)?;
        Ok((bits, array))
    }

    /// Real numbers of one style, on the host and on the device.
    pub fn styled(
        &mut self,
        shape: &[usize],
        dtype: DType,
        style: Style,
    ) -> Outcome<(Vec<u64>, AnyArray)> {
        let bits = self.random.vec(shape.iter().product(), |random| style.draw(random, dtype));
        let array = self.upload_bits(&bits, shape, dtype)?;
        Ok((bits, array))
    }

    /// As `same`, for an array of any type and the zero-extended bits of its elements.
    pub fn same_bits(&mut self, what: &str, got: &AnyArray, expected: &[u64]) -> Outcome {
        let (stored, dtype, shape) = (got.to_bytes()?, got.dtype(), got.shape());
        self.add_to_digest(shape, &stored);
        let extended =
            |element: &[u8]| element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let bits: Vec<u64> = stored.chunks(dtype.bytes()).map(extended).collect();
        compare(what, &bits, expected, |_| format!("in {dtype} of shape {shape:?}"))
    }

    fn add_to_digest(&mut self, shape: &[usize], bytes: &[u8]) {
        let digest = self.digest.get_or_insert_default();
        digest.update(format!("{shape:?}").as_bytes());
        digest.update(bytes);
    }
}
