//! Your own CUDA kernel between two isobit operations, on your stream and with no copy.

use isobit::Device;
use isobit::cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use isobit::cudarc::nvrtc::Ptx;

/// `values[thread] += 0.5`.
const KERNEL: &str = "
.version 7.0
.target sm_75
.address_size 64
.visible .entry add_half(.param .u64 values) {
    .reg .u32 thread;
    .reg .u64 at;
    ld.param.u64 at, [values];
    mov.u32 thread, %tid.x;
    mad.wide.u32 at, thread, 4, at;
    red.add.f32 [at], 0f3F000000;
    ret;
}";

/// Runs the example.
pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    // cudarc panics where there is no driver, and isobit says what is missing.
    Device::open("cuda")?;
    let context = CudaContext::new(0)?;
    let stream = context.new_stream()?;
    let kernel = context.load_module(Ptx::from_src(KERNEL))?.load_function("add_half")?;

    let device = Device::from_cuda(stream.clone())?;
    let yours = device.wrap_cuda(stream.clone_htod(&[3.0f32, 1.0, 2.0])?)?;
    let mut sorted = yours.sort()?;
    let before = sorted.clone();
    sorted.with_cuda_mut(|mut values| {
        let grid = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (3, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: the kernel takes one pointer, and each of its three threads has an element.
        unsafe { stream.launch_builder(&kernel).arg(&mut values).launch(grid).map(drop) }
    })??;
    let sums = sorted.cumsum()?.with_cuda(|values| stream.clone_dtoh(&values))??;

    assert_eq!(sums, [1.5, 4.0, 7.5]);
    assert_eq!(before.to_vec()?, [1.0, 2.0, 3.0]);
    println!("{sums:?}");
    Ok(())
}
