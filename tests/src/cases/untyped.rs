//! The errors that `AnyArray` gives where `Array` would not compile.

use isobit::{AnyArray, DType, Ddof, OutOfRange, Sort};

use crate::Outcome;
use crate::check::{Check, refused};

cases! { "untyped": Normal missing_operations, Normal mixed_types }

fn ones<const N: usize>(check: &Check, dtypes: [DType; N]) -> [AnyArray; N] {
    dtypes.map(|dtype| AnyArray::ones(&check.device, [2, 2], dtype).expect("four elements fit"))
}

fn missing_operations(check: &mut Check) -> Outcome {
    let [flags, whole, float, complex] =
        ones(check, [DType::Bool, DType::I32, DType::F32, DType::Complex32]);
    for (result, operation, dtype) in [
        (&flags + &flags, "add", DType::Bool),
        (-&flags, "neg", DType::Bool),
        (flags.sum(..), "sum", DType::Bool),
        (AnyArray::indices(&check.device, [2], None, DType::Bool), "indices", DType::Bool),
        (whole.sqrt(), "sqrt", DType::I32),
        (whole.softmax(-1), "softmax", DType::I32),
        (whole.logsumexp(..), "logsumexp", DType::I32),
        (whole.var(Ddof(0), 0), "var", DType::I32),
        (whole.to_bits(), "to_bits", DType::I32),
        (&float << &float, "shl", DType::F32),
        (!&float, "not", DType::F32),
        (AnyArray::from_bits(&float), "from_bits", DType::F32),
        (float.bincount_with(2, OutOfRange::Skip), "bincount", DType::F32),
        (whole.take(&float, None, None), "index", DType::F32),
        (complex.max(..), "max", DType::Complex32),
        (complex.sort(Sort::ascending()), "sort", DType::Complex32),
    ] {
        refused(result, &[operation, &dtype.to_string()])?;
    }
    Ok(())
}

fn mixed_types(check: &mut Check) -> Outcome {
    let [whole, mut float] = ones(check, [DType::I32, DType::F32]);
    for result in [
        (&float + &whole).map(drop),
        (&float * 2).map(drop),
        float.dot(&whole).map(drop),
        float.matmul(&whole).map(drop),
        float.layer_norm(&whole, 0.0f32, 0.0).map(drop),
        float.take(&whole, None, Some(OutOfRange::Fill(&whole))).map(drop),
        AnyArray::concatenate([&float, &whole], 0).map(drop),
        float.downcast::<i32>().map(drop),
        float.add_assign(&whole),
        float.put(&whole, 7, None, None),
        float.assign([], 7),
    ] {
        refused(result, &["f32", "i32"])?;
    }
    refused(whole.select(&float, &float), &["select", "bool", "i32"])?;
    refused(AnyArray::from_bytes(&check.device, &[0; 6], DType::F32), &["6 bytes", "f32"])?;
    refused(AnyArray::from_bytes(&check.device, &[1, 2], DType::Bool), &["byte 1 is 2"])?;
    check.same("unchanged", float.downcast::<f32>()?, &[1.0; 4])
}
