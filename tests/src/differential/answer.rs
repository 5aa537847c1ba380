//! What a step gives, and how the answers of two devices are compared.

use isobit::{AnyArray, AnyLu, Array, Complex32, DType, Error, ExactSum, Result};

use super::value::Scalar;

/// One of the results of an operation.
pub enum Output {
    Array(AnyArray),
    /// A value on the host, written so that other bits give other text.
    Text(String),
}

/// What an operation may return.
pub trait IntoOutputs {
    fn into_outputs(self) -> Result<Vec<Output>>;
}

/// The outputs of a call. It is not inlined, since every entry of the table ends in it.
#[inline(never)]
pub fn outputs(result: Result<impl IntoOutputs>) -> Result<Vec<Output>> {
    result?.into_outputs()
}

fn arrays(arrays: &[&AnyArray]) -> Vec<Output> {
    arrays.iter().map(|&array| Output::Array(array.clone())).collect()
}

impl IntoOutputs for AnyArray {
    fn into_outputs(self) -> Result<Vec<Output>> {
        Ok(vec![Output::Array(self)])
    }
}

impl IntoOutputs for (AnyArray, AnyArray) {
    fn into_outputs(self) -> Result<Vec<Output>> {
        Ok(arrays(&[&self.0, &self.1]))
    }
}

impl IntoOutputs for (Array<f32>, Array<u8>, Array<i64>, Array<Complex32>) {
    fn into_outputs(self) -> Result<Vec<Output>> {
        Ok(arrays(&[self.0.as_any(), self.1.as_any(), self.2.as_any(), self.3.as_any()]))
    }
}

impl IntoOutputs for Vec<AnyArray> {
    fn into_outputs(self) -> Result<Vec<Output>> {
        Ok(self.into_iter().map(Output::Array).collect())
    }
}

impl IntoOutputs for AnyLu {
    fn into_outputs(self) -> Result<Vec<Output>> {
        Ok(arrays(&[self.rows().as_any(), &self.l()?, &self.u()?]))
    }
}

impl IntoOutputs for (AnyLu, AnyArray) {
    fn into_outputs(self) -> Result<Vec<Output>> {
        let mut outputs = self.0.into_outputs()?;
        outputs.push(Output::Array(self.1));
        Ok(outputs)
    }
}

macro_rules! as_text {
    ($($type:ty),*) => {$(
        impl IntoOutputs for $type {
            fn into_outputs(self) -> Result<Vec<Output>> {
                Ok(vec![Output::Text(format!("{self:?}"))])
            }
        }
    )*};
}

as_text!((), Option<u64>, String, Scalar, ExactSum);

/// An [`Output`] on the host.
#[derive(PartialEq)]
pub enum Download {
    Array { dtype: DType, shape: Vec<usize>, bytes: Vec<u8> },
    Text(String),
}

impl Download {
    pub fn of(output: &Output) -> Result<Self> {
        Ok(match output {
            Output::Array(array) => Self::Array {
                dtype: array.dtype(),
                shape: array.shape().to_vec(),
                bytes: array.to_bytes()?,
            },
            Output::Text(text) => Self::Text(text.clone()),
        })
    }

    fn summary(&self) -> String {
        match self {
            Self::Array { dtype, shape, .. } => format!("{dtype}{shape:?}"),
            Self::Text(text) => text.clone(),
        }
    }

    /// Says how this differs from `expected`, which it does.
    fn difference(&self, expected: &Self) -> String {
        match (self, expected) {
            (Self::Array { dtype, shape, bytes }, Self::Array { bytes: expected_bytes, .. })
                if self.summary() == expected.summary() =>
            {
                differing_elements(*dtype, shape, bytes, expected_bytes)
            }
            _ => format!("it is {}, and on the CPU {}", self.summary(), expected.summary()),
        }
    }
}

fn differing_elements(dtype: DType, shape: &[usize], got: &[u8], expected: &[u8]) -> String {
    if dtype == DType::Complex64 {
        return differing_elements(DType::F64, &[shape, &[2]].concat(), got, expected);
    }
    let width = dtype.bytes();
    let element = |bytes: &[u8], i: usize| Scalar::from_bytes(dtype, &bytes[i * width..][..width]);
    let differs = |&i: &usize| element(got, i).bits != element(expected, i).bits;
    let wrong: Vec<usize> = (0..got.len() / width).filter(differs).collect();
    let first = wrong[0];
    format!(
        "in {} of the elements of {dtype}{shape:?}. The first is {:?}: {:?}, and on the CPU {:?}",
        wrong.len(),
        coordinates(first, shape),
        element(got, first),
        element(expected, first),
    )
}

fn coordinates(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut coordinates = vec![0; shape.len()];
    for (coordinate, len) in coordinates.iter_mut().zip(shape).rev() {
        *coordinate = index % len;
        index /= len;
    }
    coordinates
}

/// How a step ended on one device.
pub enum Answer {
    Results(Vec<Download>),
    Error(Error),
    Panic(String),
}

impl Answer {
    pub fn summary(&self) -> String {
        match self {
            Self::Results(results) => {
                results.iter().map(Download::summary).collect::<Vec<_>>().join(", ")
            }
            Self::Error(error) => format!("the error \"{error}\""),
            Self::Panic(message) => format!("the panic \"{message}\""),
        }
    }

    /// The error, if it says that the step is too large for the device.
    pub fn limit(&self) -> Option<&Error> {
        match self {
            Self::Error(error @ (Error::TooLarge { .. } | Error::OutOfMemory { .. })) => {
                Some(error)
            }
            _ => None,
        }
    }

    /// Says how this differs from the CPU's answer. A panic never passes, even on both devices.
    pub fn difference(&self, expected: &Self) -> Option<String> {
        match (self, expected) {
            (Self::Results(got), Self::Results(expected)) if got.len() == expected.len() => {
                let wrong = (0..got.len()).find(|&i| got[i] != expected[i])?;
                Some(format!("Result {wrong} differs: {}", got[wrong].difference(&expected[wrong])))
            }
            (Self::Error(got), Self::Error(expected)) if got == expected => None,
            _ => Some(format!("It gives {}, and the CPU {}", self.summary(), expected.summary())),
        }
    }
}
