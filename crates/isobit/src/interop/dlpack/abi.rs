//! The structures and codes of DLPack 1.0.

use std::ffi::c_void;

use isobit_core::{DType, Kind};

/// The version that we write. Any of the same major version has the same structures.
pub const VERSION: [u32; 2] = [1, 0];

/// The flags of a [`Versioned`] tensor.
pub const READ_ONLY: u64 = 1;
pub const IS_COPIED: u64 = 2;

/// The kinds of device.
pub const CPU: i32 = 1;
#[cfg(feature = "cuda-unpinned")]
pub const CUDA: i32 = 2;
pub const CUDA_PINNED: i32 = 3;
#[cfg(feature = "cuda-unpinned")]
pub const CUDA_MANAGED: i32 = 13;

/// `DLDevice`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Place {
    pub kind: i32,
    pub ordinal: i32,
}

/// `DLDataType`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl From<DType> for DataType {
    fn from(dtype: DType) -> Self {
        let code = match dtype.kind() {
            Kind::Signed => 0,
            Kind::Unsigned => 1,
            Kind::Half if dtype == DType::Bf16 => 4,
            Kind::Half | Kind::F32 | Kind::F64 => 2,
            Kind::Complex32 | Kind::Complex64 => 5,
            Kind::Bool => 6,
        };
        Self { code, bits: 8 * dtype.bytes() as u8, lanes: 1 }
    }
}

/// `DLTensor`. Strides count elements, and null ones are row-major.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Description {
    pub data: *mut c_void,
    pub place: Place,
    pub rank: i32,
    pub dtype: DataType,
    pub shape: *const i64,
    pub strides: *const i64,
    pub byte_offset: u64,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
pub struct Versioned {
    pub version: [u32; 2],
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub description: Description,
}

/// `DLManagedTensor`, of the versions before 1.0.
#[repr(C)]
pub struct Unversioned {
    pub description: Description,
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}
