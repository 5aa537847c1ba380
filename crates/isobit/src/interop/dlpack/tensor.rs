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
    /// The tensor must be valid, and the caller's to give away. Each of its `bool`s must be 0 or 1. Nothing may write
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
