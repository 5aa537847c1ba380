//! Loading kernels, laying out their arguments, and launching them.

use std::ffi::{CString, c_void};
use std::ptr::{self, null_mut};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUfunction_attribute as Attribute};
use isobit_core::{Error, Result};
use isobit_gpu::Kernel;
use isobit_gpu::launcher::{Argument, Launch, Launcher, MAX_OUTPUTS};

use crate::CudaBackend;
use crate::codegen::arguments::{Address, Arguments, Field, Pattern, layout_checks};
use crate::runtime::bind::{Bound, SOURCE_IN_MEMORY};
use crate::runtime::driver::Driver;

/// The constant that lets a kernel start while the one before it still runs. The kernel must call
/// `wait_for_previous_kernel` before it touches memory that an earlier kernel uses.
pub const LAUNCHED_EARLY: &str = "LAUNCHED_EARLY";

/// The constant that gives the number of blocks in a cluster. Over 1, it needs `Hardware::clusters`.
pub const CLUSTER: &str = "CLUSTER";

/// The shared memory that the driver takes from each block.
const RESERVED_SHARED: usize = 1 << 10;

/// A kernel on the device.
pub struct Loaded {
    module: sys::CUmodule,
    function: sys::CUfunction,
    driver: Option<Arc<Driver>>,
}

// SAFETY: the handles name driver objects that any thread may use, and they never change.
unsafe impl Send for Loaded {}
// SAFETY: as for `Send`.
unsafe impl Sync for Loaded {}

impl Drop for Loaded {
    fn drop(&mut self) {
        if let Some(driver) = &self.driver {
            let _ = driver.synchronize();
            // SAFETY: the module is unloaded once, after its launches have ended.
            let _ = driver.call(|_| unsafe { sys::cuModuleUnload(self.module) });
        }
    }
}

/// The shape of a launch.
#[derive(Clone, Copy)]
pub struct Grid {
    pub blocks: usize,
    /// The length of its second axis, up to [`Grid::LARGEST_BATCH`].
    pub batch: usize,
    pub threads: u32,
    /// Dynamic shared memory. It must be the same for every launch of one kernel.
    pub shared_bytes: u32,
}

impl Grid {
    pub const LARGEST_BATCH: usize = 65_535;

    pub fn new(blocks: usize, threads: u32) -> Self {
        Self { blocks, batch: 1, threads, shared_bytes: 0 }
    }

    /// A thread for each of `count` things.
    pub fn covering(count: usize, threads: u32) -> Self {
        Self::new(count.div_ceil(threads as usize), threads)
    }
}

/// The memory of a kernel's `Arguments`.
struct Packed<'a> {
    start: *const c_void,
    size: usize,
    fields: &'a [Field],
}

impl Launcher for CudaBackend {
    unsafe fn queue(&self, launch: Launch<'_>) -> Result<()> {
        let (mut words, mut fields): (Vec<u64>, _) = (Vec::new(), Vec::new());
        for &(name, argument) in launch.arguments {
            let offset = size_of_val(&*words);
            match argument {
                Argument::Buffer(buffer) => words.push(self.address_or_null(buffer)?),
                Argument::Number(number) => words.push(number as u64),
                Argument::Pattern(pattern) => words.extend(Pattern::new(pattern).words()),
                Argument::Outputs(buffers) => {
                    let addresses =
                        (0..MAX_OUTPUTS).map(|output| self.address_or_null(buffers.get(output)));
                    words.extend(addresses.collect::<Result<Vec<Address>>>()?);
                }
            }
            fields.push(Field { name, offset, size: size_of_val(&*words) - offset });
        }
        let grid = Grid::new(launch.blocks, launch.kernel.constant("THREADS").unwrap_or(1));
        let bound = launch
            .source
            .map(|source| self.bind_to(launch.kernel.clone(), source, None))
            .transpose()?;
        let kernel = bound.as_ref().map_or(&launch.kernel, |bound| &bound.kernel);
        let packed =
            Packed { start: words.as_ptr().cast(), size: size_of_val(&*words), fields: &fields };
        // SAFETY: `packed` describes `words`. The caller vouches for their values.
        unsafe { self.launch_packed(kernel, grid, bound.as_ref(), &packed) }
    }
}

impl CudaBackend {
    /// Queues a kernel, with the source that it was made from if it reads one.
    ///
    /// # Safety
    ///
    /// The arguments and `grid` must keep the kernel inside the allocations that they point to.
    pub(crate) unsafe fn launch<A: Arguments>(
        &self,
        kernel: &Kernel,
        grid: Grid,
        source: Option<&Bound>,
        arguments: &A,
    ) -> Result<()> {
        let packed = Packed {
            start: ptr::from_ref(arguments).cast(),
            size: size_of::<A>(),
            fields: A::FIELDS,
        };
        // SAFETY: `arguments` has that size and those fields. The caller vouches for their values.
        unsafe { self.launch_packed(kernel, grid, source, &packed) }
    }

    /// As `launch`.
    ///
    /// # Safety
    ///
    /// As for `launch`, and `arguments` must describe live memory.
    unsafe fn launch_packed(
        &self,
        kernel: &Kernel,
        grid: Grid,
        source: Option<&Bound>,
        arguments: &Packed<'_>,
    ) -> Result<()> {
        assert_eq!(source.is_some(), kernel.constant(SOURCE_IN_MEMORY).is_some());
        Error::limit(
            "the number of blocks",
            grid.blocks,
            i32::MAX as u64,
            "work in smaller pieces",
        )?;
        let loaded = self.kernels.get(kernel, || {
            let source_bytes = source.map(|source| size_of_val(&*source.words));
            self.load(kernel, grid, &layout_checks(arguments.size, arguments.fields, source_bytes))
        })?;
        self.activity.note_launch();
        let Some(driver) = &self.driver else { return Ok(()) };
        let source_address =
            self.address_or_null(source.and_then(|source| source.in_memory.as_ref()))?;
        let arguments = arguments.start;
        let mut parameters: [*const c_void; 2] = match source {
            None => [arguments, ptr::null()],
            Some(Bound { in_memory: None, words, .. }) => [words.as_ptr().cast(), arguments],
            Some(_) => [ptr::from_ref(&source_address).cast(), arguments],
        };
        let early = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let cluster_blocks = kernel.constant(CLUSTER).unwrap_or(1);
        let cluster = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue {
                clusterDim: sys::CUlaunchAttributeValue_union__bindgen_ty_1 {
                    x: cluster_blocks,
                    y: 1,
                    z: 1,
                },
            },
        };
        let is_early = kernel.constant(LAUNCHED_EARLY) == Some(1) && self.hardware.arch >= 90;
        let mut both = [early, cluster];
        let attributes = &mut both[usize::from(!is_early)..1 + usize::from(cluster_blocks > 1)];
        let config = sys::CUlaunchConfig {
            gridDimX: grid.blocks as u32,
            gridDimY: grid.batch as u32,
            gridDimZ: 1,
            blockDimX: grid.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: grid.shared_bytes,
            hStream: driver.stream.cu_stream(),
            attrs: attributes.as_mut_ptr(),
            numAttrs: attributes.len() as u32,
        };
        // SAFETY: the driver only reads the parameters, before it returns. The kernel compiled, so
        // they have the sizes that it expects. The caller vouches for their values.
        driver.call(|_| unsafe {
            sys::cuLaunchKernelEx(
                &raw const config,
                loaded.function,
                parameters.as_mut_ptr().cast(),
                null_mut(),
            )
        })
    }

    fn load(&self, kernel: &Kernel, grid: Grid, checks: &str) -> Result<Loaded> {
        let cubin = self.compiler.compile(kernel, checks).map_err(|log| Error::DeviceFailed {
            device: self.info.id.clone(),
            reason: format!(
                "{} did not compile {}.cu; try a newer one:\n{log}",
                self.compiler.describe(),
                kernel.file
            ),
        })?;
        let mut loaded = Loaded { module: null_mut(), function: null_mut(), driver: None };
        let Some(driver) = &self.driver else { return Ok(loaded) };
        let entry = CString::new(kernel.entry).unwrap_or_default();
        // SAFETY: the image is NVRTC's output, checksummed if it came from disk, and each handle
        // is used only after the call that sets it has succeeded.
        unsafe {
            driver
                .call(|_| sys::cuModuleLoadData(&raw mut loaded.module, cubin.as_ptr().cast()))?;
            loaded.driver = Some(driver.clone());
            driver.call(|_| {
                sys::cuModuleGetFunction(&raw mut loaded.function, loaded.module, entry.as_ptr())
            })?;
            let shared = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            driver.call(|_| {
                sys::cuFuncSetAttribute(loaded.function, shared, grid.shared_bytes as i32)
            })?;
            // Shared memory that the resident blocks do not need serves as cache, which bounds the
            // loads in flight. On an H100 that takes `sum/2^28` from 0.386 ms to 0.355.
            if let Some(resident) = kernel.constant("RESIDENT") {
                let (mut fixed, size) = (0, Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
                driver.call(|_| sys::cuFuncGetAttribute(&raw mut fixed, size, loaded.function))?;
                let needed = resident as usize
                    * (fixed as usize + grid.shared_bytes as usize + RESERVED_SHARED);
                let percent =
                    (100 * needed / (self.hardware.shared_bytes + RESERVED_SHARED)).min(100);
                let carveout = Attribute::CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
                driver
                    .call(|_| sys::cuFuncSetAttribute(loaded.function, carveout, percent as i32))?;
            }
        }
        Ok(loaded)
    }
}
