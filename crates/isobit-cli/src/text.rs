//! Elements as text. This is the one place where a run-time type picks a Rust type.

use std::any::Any;
use std::io::{self, Write};
use std::marker::PhantomData;

use isobit::{AnyArray, Complex32, Complex64, DType, Device, Element, bf16, f16};
use isobit_text::{Number, Table};

use crate::report::{Failure, Result, unreadable};

/// Takes the elements of one type from text to a device, and from a device to the host.
pub trait Codec {
    /// The scalar that `text` spells. It prints a note if the type changes that value.
    fn parse(&self, text: &str, device: &Device) -> Result<AnyArray>;

    /// About `len` more cells of the table in the file `name`, as a vector.
    fn read(
        &self,
        table: &mut Table<'_>,
        name: &str,
        len: usize,
        device: &Device,
    ) -> Result<AnyArray>;

    /// The elements of an array of this type.
    fn download(&self, array: &AnyArray) -> Result<Box<dyn Values>>;
}

/// Elements on the host, in row-major order.
pub trait Values {
    fn bytes(&self) -> &[u8];

    /// One element as it is printed.
    fn cell(&self, index: usize) -> String;

    fn write_csv(&self, out: &mut dyn Write, columns: usize) -> io::Result<()>;
}

pub fn codec(dtype: DType) -> Result<&'static dyn Codec> {
    Ok(match dtype {
        DType::Bool => &Typed::<bool>(PhantomData),
        DType::I8 => &Typed::<i8>(PhantomData),
        DType::U8 => &Typed::<u8>(PhantomData),
        DType::I16 => &Typed::<i16>(PhantomData),
        DType::U16 => &Typed::<u16>(PhantomData),
        DType::I32 => &Typed::<i32>(PhantomData),
        DType::U32 => &Typed::<u32>(PhantomData),
        DType::I64 => &Typed::<i64>(PhantomData),
        DType::U64 => &Typed::<u64>(PhantomData),
        DType::F16 => &Typed::<f16>(PhantomData),
        DType::Bf16 => &Typed::<bf16>(PhantomData),
        DType::F32 => &Typed::<f32>(PhantomData),
        DType::F64 => &Typed::<f64>(PhantomData),
        DType::Complex32 => &Typed::<Complex32>(PhantomData),
        DType::Complex64 => &Typed::<Complex64>(PhantomData),
        _ => return Err(Failure::usage(format!("{dtype} has no form as text"))),
    })
}

/// Waits for the elements of an array of any type, and copies them to the host.
pub fn values(array: &AnyArray) -> Result<Box<dyn Values>> {
    codec(array.dtype())?.download(array)
}

struct Typed<T>(PhantomData<T>);

impl<T: Element + Number> Codec for Typed<T> {
    fn parse(&self, text: &str, device: &Device) -> Result<AnyArray> {
        let unfit = || Failure::usage(isobit_text::unfit(text, <T as Element>::DTYPE));
        let value = T::parse(text).ok_or_else(unfit)?;
        if let Some(loss) = isobit_text::loss(text, value) {
            note!("note: {loss}");
        }
        Ok(AnyArray::from(device.array(&[value])?).reshape([])?)
    }

    fn read(
        &self,
        table: &mut Table<'_>,
        name: &str,
        len: usize,
        device: &Device,
    ) -> Result<AnyArray> {
        let values = table.read::<T>(len).map_err(|why| unreadable(name, why))?;
        Ok(device.array(&values)?.into())
    }

    fn download(&self, array: &AnyArray) -> Result<Box<dyn Values>> {
        Ok(Box::new(array.downcast::<T>()?.to_vec()?))
    }
}

impl<T: Element + Number> Values for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }

    fn cell(&self, index: usize) -> String {
        let value = &self[index];
        let sign = |is_negative: bool| if is_negative { '-' } else { '+' };
        if let Some(z) = (value as &dyn Any).downcast_ref::<Complex32>() {
            return format!("{:?}{}{:?}j", z.re, sign(z.im.is_sign_negative()), z.im.abs());
        }
        if let Some(z) = (value as &dyn Any).downcast_ref::<Complex64>() {
            return format!("{:?}{}{:?}j", z.re, sign(z.im.is_sign_negative()), z.im.abs());
        }
        format!("{value:?}")
    }

    fn write_csv(&self, out: &mut dyn Write, columns: usize) -> io::Result<()> {
        isobit_text::write_csv(out, self, columns)
    }
}

#[test]
fn every_type_has_its_own_codec() {
    for &dtype in DType::ALL {
        let one = codec(dtype).unwrap().parse("1", &Device::cpu()).unwrap();
        assert_eq!(one.dtype(), dtype);
    }
}
