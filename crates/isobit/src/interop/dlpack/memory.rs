//! Memory as the backends that DLPack can name share it.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

use isobit_core::{Buffer, Error, Result};
use isobit_cpu::CpuBackend;
#[cfg(feature = "cuda-unpinned")]
use isobit_cuda::CudaBackend;

use super::abi::{self, Place};
use crate::Device;

/// What keeps shared memory alive.
type Owner = Box<dyn Send + Sync>;

/// A backend whose memory other libraries can address.
#[derive(Clone, Copy)]
pub enum Space<'a> {
    Host(PhantomData<&'a CpuBackend>),
    #[cfg(feature = "cuda-unpinned")]
    Cuda(&'a CudaBackend),
}

impl<'a> Space<'a> {
    pub fn of(device: &'a Device) -> Result<Self> {
        #[cfg(feature = "cuda-unpinned")]
        if let Ok(cuda) = device.backend_as("CUDA") {
            return Ok(Self::Cuda(cuda));
        }
        device.backend_as::<CpuBackend>("CPU").map(|_| Self::Host(PhantomData)).map_err(|_| {
            Error::InvalidArgument(format!(
                "DLPack cannot share the memory of {device}: copy the array through the CPU"
            ))
        })
    }

    pub fn place(self) -> Result<Place> {
        match self {
            Self::Host(_) => Ok(Place { kind: abi::CPU, ordinal: 0 }),
            #[cfg(feature = "cuda-unpinned")]
            Self::Cuda(cuda) => {
                Ok(Place { kind: abi::CUDA, ordinal: cuda.stream()?.context().ordinal() as i32 })
            }
        }
    }

    /// Whether it can read memory that is in this place.
    pub fn reaches(self, place: Place) -> Result<bool> {
        match self {
            Self::Host(_) => Ok([abi::CPU, abi::CUDA_PINNED].contains(&place.kind)),
            #[cfg(feature = "cuda-unpinned")]
            Self::Cuda(_) => {
                let is_cuda = [abi::CUDA, abi::CUDA_MANAGED].contains(&place.kind);
                Ok(is_cuda && place.ordinal == self.place()?.ordinal)
            }
        }
    }

    /// A buffer that has the `bytes` bytes at `address`, and the number of its bytes that come before those.
    ///
    /// # Safety
    ///
    /// The bytes must be in memory that this reaches, stay there until `owner` is dropped, and not be written while
    /// they are read.
    pub unsafe fn borrow(
        self,
        address: usize,
        bytes: usize,
        owner: Owner,
    ) -> Result<(Buffer, usize)> {
        match self {
            Self::Host(_) => {
                let start = with_exposed_provenance_mut(address);
                // SAFETY: the caller vouches for the bytes.
                Ok((unsafe { isobit_cpu::borrow(start, bytes, owner) }, 0))
            }
            #[cfg(feature = "cuda-unpinned")]
            Self::Cuda(cuda) => {
                // Kernels take a buffer to start at a multiple of 16.
                let before = address % 16;
                // SAFETY: the caller vouches for the bytes. CUDA aligns every allocation to 256, so those before
                // them are in the same one.
                let buffer =
                    unsafe { cuda.borrow((address - before) as u64, before + bytes, owner) };
                Ok((buffer?, before))
            }
        }
    }

    /// The address of `buffer`, and what keeps it.
    pub fn share(self, buffer: Arc<Buffer>) -> Result<(*mut c_void, Owner)> {
        match self {
            Self::Host(_) => {
                Ok((isobit_cpu::address(&buffer)?.cast_mut().cast(), Box::new(buffer)))
            }
            #[cfg(feature = "cuda-unpinned")]
            Self::Cuda(cuda) => {
                let (address, owner) = cuda.share(buffer)?;
                Ok((with_exposed_provenance_mut(address as usize), owner))
            }
        }
    }
}
