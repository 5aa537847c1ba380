//! The owner of a DLPack tensor.

use std::ffi::c_void;
use std::fmt;
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null_mut};

use isobit_core::{Error, Result};

use super::abi::{self, Description, Unversioned, Versioned};

/// A DLPack tensor that has not been handed on. Dropping it calls its deleter.
pub struct Tensor(NonNull<Versioned>);

// SAFETY: a tensor is only read, and DLPack lets any thread call its deleter.
unsafe impl Send for Tensor {}
// SAFETY: as for `Send`.
unsafe impl Sync for Tensor {}

/// One of DLPack's structures, and what keeps the memory that it describes.
#[repr(C)]
struct Holding<H> {
    header: H,
    _owner: Box<dyn Send + Sync>,
}

impl<H> Holding<H> {
    /// Leaks both. The header's deleter must be [`delete`](Self::delete).
    fn leak(header: H, owner: Box<dyn Send + Sync>) -> NonNull<H> {
        NonNull::from(Box::leak(Box::new(Self { header, _owner: owner }))).cast()
    }

    unsafe extern "C" fn delete(header: *mut H) {
        // SAFETY: a deleter is called once, with the pointer that `leak` made of a box of this type.
        drop(unsafe { Box::from_raw(header.cast::<Self>()) });
    }
}

/// The owner of a tensor of a version before 1.0.
struct Legacy(NonNull<Unversioned>);

// SAFETY: as for `Tensor`.
unsafe impl Send for Legacy {}
// SAFETY: as for `Tensor`.
unsafe impl Sync for Legacy {}

impl Drop for Legacy {
    fn drop(&mut self) {
        // SAFETY: this owns the tensor, and does not use it again.
        unsafe {
            if let Some(delete) = self.0.as_ref().deleter {
                delete(self.0.as_ptr());
            }
        }
    }
}

/// A tensor, and what it is passed to when this is dropped.
struct Released(Option<Tensor>, fn(Tensor));

impl Drop for Released {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(self.1);
    }
}

impl Tensor {
    /// A tensor whose description stays valid while `owner` lives.
    pub(super) fn new(description: Description, flags: u64, owner: Box<dyn Send + Sync>) -> Self {
        let header = Versioned {
            version: abi::VERSION,
            context: null_mut(),
            deleter: Some(Holding::delete),
            flags,
            description,
        };
        Self(Holding::leak(header, owner))
    }

    /// The same tensor, which is passed to `release` where it would be deleted.
    #[doc(hidden)]
    #[must_use]
    pub fn released_by(self, release: fn(Self)) -> Self {
        let (description, flags) = (*self.description(), self.header().flags);
        Self::new(description, flags, Box::new(Released(Some(self), release)))
    }

    fn header(&self) -> &Versioned {
        // SAFETY: this owns a valid tensor of our major version.
        unsafe { self.0.as_ref() }
    }

    pub(super) fn description(&self) -> &Description {
        &self.header().description
    }

    /// Takes a `DLManagedTensorVersioned`. One of another major version than 1 is deleted, and is an error.
    ///
    /// # Safety
    ///
    /// The tensor must be valid, and the caller's to give away. Each `bool` that is shared must be 0 or 1. Nothing may write
    /// between its first and last element while an operation reads an array that shares them.
    pub unsafe fn from_raw(pointer: NonNull<c_void>) -> Result<Self> {
        // SAFETY: every version starts with its number.
        let [major, minor] = unsafe { pointer.cast::<[u32; 2]>().read() };
        let tensor = Self(pointer.cast());
        if major != abi::VERSION[0] {
            return Err(Error::InvalidArgument(format!(
                "the tensor is of DLPack {major}.{minor}, and isobit reads none after version 1"
            )));
        }
        Ok(tensor)
    }

    /// Takes a `DLManagedTensor`, of the versions before 1.0.
    ///
    /// # Safety
    ///
    /// As for [`from_raw`](Self::from_raw).
    pub unsafe fn from_raw_unversioned(pointer: NonNull<c_void>) -> Self {
        let legacy = Legacy(pointer.cast());
        // SAFETY: the caller vouches for the tensor.
        let description = unsafe { legacy.0.as_ref() }.description;
        Self::new(description, 0, Box::new(legacy))
    }

    /// Hands it on as a `DLManagedTensorVersioned`, whose deleter the receiver must call.
    #[must_use]
    pub fn into_raw(self) -> NonNull<c_void> {
        ManuallyDrop::new(self).0.cast()
    }

    /// Hands it on as a `DLManagedTensor`. That cannot say that shared memory is only to be read, so export a copy
    /// to a consumer that might write.
    #[must_use]
    pub fn into_raw_unversioned(self) -> NonNull<c_void> {
        let header = Unversioned {
            description: *self.description(),
            context: null_mut(),
            deleter: Some(Holding::delete),
        };
        Holding::leak(header, Box::new(self)).cast()
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        // SAFETY: this owns the tensor, and does not use it again. Every version has its deleter in this place.
        unsafe {
            if let Some(delete) = (*self.0.as_ptr()).deleter {
                delete(self.0.as_ptr());
            }
        }
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({:p})", self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::super::{Copying, import};
    use super::*;
    use crate::{DType, Device};

    /// A vector of two `f32`s after `change`, and a count of its owners.
    fn tensor(change: impl FnOnce(&mut Description)) -> (Tensor, Arc<()>) {
        static VALUES: [f32; 2] = [1.0, 2.0];
        let mut description = Description {
            data: VALUES.as_ptr().cast_mut().cast(),
            place: abi::Place { kind: abi::CPU, ordinal: 0 },
            rank: 1,
            dtype: DType::F32.into(),
            shape: &2,
            strides: std::ptr::null(),
            byte_offset: 0,
        };
        change(&mut description);
        let owner = Arc::new(());
        (Tensor::new(description, 0, Box::new(owner.clone())), owner)
    }

    #[test]
    fn a_tensor_that_is_refused_is_deleted() {
        type Change = fn(&mut Description);
        let faults: [(Change, &str); 5] = [
            (|description| description.place.kind = 10, "of type 10"),
            (|description| description.rank = 9, "rank is 9"),
            (|description| description.shape = &-1, "negative"),
            (|description| description.data = null_mut(), "no memory"),
            (
                |description| (description.shape, description.strides) = (&(1 << 39), &(1 << 39)),
                "overflow",
            ),
        ];
        for (change, words) in faults {
            let (tensor, owner) = tensor(change);
            let error = import(&Device::cpu(), tensor, Copying::Never).unwrap_err();
            assert!(error.to_string().contains(words), "{error}");
            assert_eq!(Arc::strong_count(&owner), 1);
        }
    }

    #[test]
    fn a_later_major_version_is_refused_and_deleted() {
        let (tensor, owner) = tensor(|_| ());
        let pointer = tensor.into_raw();
        // SAFETY: this is a tensor of ours, which starts with its version.
        let taken = unsafe {
            pointer.cast::<u32>().write(2);
            Tensor::from_raw(pointer)
        };
        assert!(taken.unwrap_err().to_string().contains("DLPack 2.0"));
        assert_eq!(Arc::strong_count(&owner), 1);
    }

    #[test]
    fn a_stride_wraps_in_bytes() {
        let (tensor, _) = tensor(|description| {
            (description.byte_offset, description.strides) = (4, &((u64::MAX / 4) as i64));
        });
        let array = import(&Device::cpu(), tensor, Copying::Never).unwrap();
        assert_eq!(array.to_string(), "[2.0 1.0]");
    }
}
