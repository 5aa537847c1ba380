//! The types, layouts, buffers and operations of `isobit::backend`.

use isobit::backend::job::{self, KeyOrder, Matrix};
use isobit::backend::{self, Buffer, Layout, Op, Width};
use isobit::{Complex32, DType, Element, Result};

#[test]
fn constants() {
    assert_eq!(isobit::MAX_RANK, 8usize);
    assert_eq!(backend::MAX_RANK, 8usize);
    assert_eq!(backend::MAX_LEN, 1u64 << 40);
    assert_eq!(backend::NAN_F32, 0x7FC0_0000u32);
    assert_eq!(backend::NAN_F64, 0x7FF8_0000_0000_0000u64);
    assert_eq!(job::MATMUL_BLOCK, 1024usize);
    assert_eq!(job::PANEL, 32usize);
    assert_eq!(job::MAX_PATTERN, 1024usize);
    assert_eq!(job::Factor::MAX_ORDER, 65_535u64);
    assert_eq!(job::Find::MAX_RUN, 4096u32);
    assert_eq!(job::Positions::TILE, 256usize);
    assert_eq!(job::Sort::MAX_ROW, 2048usize);
}

#[test]
fn types_and_widths() {
    let types = [
        (bool::DTYPE, DType::Bool, "bool", 1),
        (u8::DTYPE, DType::U8, "u8", 1),
        (i32::DTYPE, DType::I32, "i32", 4),
        (u32::DTYPE, DType::U32, "u32", 4),
        (i64::DTYPE, DType::I64, "i64", 8),
        (u64::DTYPE, DType::U64, "u64", 8),
        (f32::DTYPE, DType::F32, "f32", 4),
        (f64::DTYPE, DType::F64, "f64", 8),
        (Complex32::DTYPE, DType::Complex32, "complex32", 8),
    ];
    for (of_element, dtype, name, bytes) in types {
        assert_eq!(of_element, dtype);
        assert_eq!(dtype.to_string(), name);
        assert_eq!(dtype.width().bytes(), bytes);
        let words = match dtype.width() {
            Width::Byte | Width::Word => 1,
            Width::Pair => 2,
        };
        assert_eq!(dtype.width().words(), words);
    }
}

#[test]
fn layouts() -> Result<()> {
    let packed = Layout::contiguous(&[2, 3])?;
    assert_eq!(packed.shape(), [2, 3]);
    assert_eq!(packed.strides(), [3, 1]);
    assert_eq!(packed.len(), 6);
    assert!(packed.is_contiguous() && !packed.is_empty());
    assert_eq!(packed.broadcast_to(&[4, 2, 3])?.strides(), [0, 3, 1]);

    let reversed = Layout::strided([(2, 3), (3, -1)], 2)?;
    assert_eq!(reversed.offset(), 2);
    assert_eq!(reversed.position(5), 3);
    assert_eq!(reversed.axes().len(), 2);
    assert_eq!(reversed.axes().next_back(), Some((3, -1)));
    assert!(!reversed.is_contiguous());
    Ok(())
}

#[test]
fn buffers() -> Result<()> {
    let mut buffer = Buffer::new([1u8; 8], 8);
    buffer.memory_mut::<[u8; 8]>()?[0] = 2;
    assert_eq!(buffer.memory::<[u8; 8]>()?[..2], [2, 1]);
    assert!(buffer.memory::<String>().is_err());
    assert_eq!(buffer.bytes(), 8);
    buffer.must_hold(2, 4)?;
    assert!(buffer.must_hold(3, 4).is_err());

    let matrix =
        Matrix { buffer: &buffer, offset: 1, batch_stride: 0, row_stride: 5, col_stride: 1 };
    assert_eq!(matrix.transposed().from(2, 3).offset, 1 + 2 + 3 * 5);
    Ok(())
}

#[test]
fn ranks_of_keys() {
    let float = |value: f32| KeyOrder::Float.rank(value.to_bits());
    assert!(KeyOrder::Unsigned.rank(1) < KeyOrder::Unsigned.rank(u32::MAX));
    assert!(KeyOrder::Signed.rank(u32::MAX) < KeyOrder::Signed.rank(1));
    assert!(float(-1.0) < float(0.0) && float(f32::INFINITY) < float(f32::NAN));
    assert_eq!(float(-0.0), float(0.0));
    assert_eq!(float(-f32::NAN), float(f32::NAN));
}

#[test]
fn operations() {
    let bits = f32::to_bits;
    let top = 1 << 31;
    let cases: [(Op, &[u32], u32); 28] = [
        (Op::Add, &[u32::MAX, 2], 1),
        (Op::Sub, &[1, 2], u32::MAX),
        (Op::Mul, &[top + 1, 6], 6),
        (Op::MulHigh, &[top + 1, 6], 3),
        (Op::Div, &[7, 0], 0),
        (Op::And, &[6, 3], 2),
        (Op::Or, &[6, 3], 7),
        (Op::Xor, &[6, 3], 5),
        (Op::Shl, &[1, 33], 2),
        (Op::Shr, &[top, 31], 1),
        (Op::Sar, &[top, 31], u32::MAX),
        (Op::LeadingZeros, &[1], 31),
        (Op::CountOnes, &[7], 3),
        (Op::Eq, &[4, 4], 1),
        (Op::Less, &[top, 1], 0),
        (Op::LessSigned, &[top, 1], 1),
        (Op::Min, &[top, 1], 1),
        (Op::Max, &[top, 1], top),
        (Op::Select, &[2, 5, 6], 5),
        (Op::FloatAdd, &[bits(0.1), bits(0.2)], bits(0.1 + 0.2)),
        (Op::FloatMul, &[bits(0.1), bits(0.2)], bits(0.1 * 0.2)),
        (Op::FloatDiv, &[0, 0], 0x7FC0_0000),
        (Op::Fma, &[bits(2.0), bits(3.0), bits(1.0)], bits(7.0)),
        (Op::Sqrt, &[bits(9.0)], bits(3.0)),
        (Op::Sin, &[bits(1.0)], bits(0.84147096)),
        (Op::Cos, &[bits(1.0)], bits(0.5403023)),
        (Op::Exp, &[bits(-100.0)], 0x1B),
        (Op::Log, &[bits(2.0)], bits(std::f32::consts::LN_2)),
    ];
    for (op, arguments, expected) in cases {
        assert_eq!(op.arity(), arguments.len(), "{op:?}");
        let argument = |index: usize| *arguments.get(index).unwrap_or(&arguments[0]);
        assert_eq!(op.apply(argument(0), argument(1), argument(2)), expected, "{op:?}");
        if matches!(op, Op::Sin | Op::Cos | Op::Exp | Op::Log) {
            let expansion = op.expansion().unwrap();
            assert_eq!(expansion.apply(arguments[0].into()), u64::from(expected), "{op:?}");
        }
    }
}
