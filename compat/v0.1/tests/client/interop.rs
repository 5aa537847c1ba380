//! Sharing arrays with `ndarray`, wgpu and cudarc, through the versions that isobit re-exports.

use std::error::Error;
use std::sync::Arc;

use isobit::cudarc::driver::{CudaContext, CudaStream, CudaView, CudaViewMut};
use isobit::{Device, ndarray, wgpu};

use crate::check;

#[test]
fn with_ndarray() -> isobit::Result<()> {
    let host = ndarray::arr2(&[[1i32, 2], [3, 4]]);
    let a = Device::cpu().array_from_ndarray(&host.t())?;
    assert_eq!(a.to_vec()?, [1, 3, 2, 4]);
    let back: ndarray::ArrayD<i32> = a.t().to_ndarray()?;
    assert_eq!(back, host.into_dyn());
    Ok(())
}

#[test]
fn the_cpu_lends_nothing() -> isobit::Result<()> {
    let cpu = Device::cpu();
    let mut a = cpu.zeros::<f32>([2])?;
    assert!(cpu.cuda_stream().is_err());
    assert!(cpu.wgpu_device().is_err());
    assert!(a.with_cuda(|_| ()).is_err());
    assert!(a.with_cuda_mut(|_| ()).is_err());
    assert!(a.with_wgpu(|_| ()).is_err());
    assert!(a.with_wgpu_mut(|_| ()).is_err());
    Ok(())
}

#[test]
#[ignore = "needs a wgpu device"]
fn needs_wgpu() -> Result<(), Box<dyn Error>> {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let wanted = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
    let (gpu, queue) = pollster::block_on(adapter.request_device(&wanted))?;
    let device = Device::from_wgpu(&adapter, gpu.clone(), queue.clone())?;
    assert_eq!(device.wgpu_device()?, (&gpu, &queue));

    let usage =
        wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
    let description =
        wgpu::BufferDescriptor { label: None, size: 32, usage, mapped_at_creation: false };
    let buffer = gpu.create_buffer(&description);
    queue.write_buffer(&buffer, 0, [1u32, 2, 3].map(u32::to_le_bytes).as_flattened());
    let mut doubled = (device.wrap_wgpu::<u32>(buffer, 3)? * 2)?;
    let before = doubled.clone();
    doubled.with_wgpu_mut(|buffer: &wgpu::Buffer| {
        let mut encoder = gpu.create_command_encoder(&Default::default());
        encoder.clear_buffer(buffer, 4, Some(4));
        queue.submit([encoder.finish()]);
    })?;
    assert!(doubled.with_wgpu(wgpu::Buffer::size)? >= 12);
    check(Ok(doubled), &[2, 0, 6]);
    check(Ok(before), &[2, 4, 6]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA device"]
fn needs_cuda() -> Result<(), Box<dyn Error>> {
    // cudarc panics where there is no driver, and isobit says what is missing.
    Device::open("cuda")?;
    let stream = CudaContext::new(0)?.new_stream()?;
    let device = Device::from_cuda(stream.clone())?;
    let shared: &Arc<CudaStream> = device.cuda_stream()?;
    assert_eq!(shared.cu_stream(), stream.cu_stream());

    let mut doubled = (device.wrap_cuda(stream.clone_htod(&[1u32, 2, 3])?)? * 2)?;
    let before = doubled.clone();
    doubled
        .with_cuda_mut(|mut values: CudaViewMut<'_, u32>| stream.memset_zeros(&mut values))??;
    check(Ok(doubled), &[0, 0, 0]);
    let read = before.with_cuda(|values: CudaView<'_, u32>| stream.clone_dtoh(&values))??;
    assert_eq!(read, [2, 4, 6]);
    Ok(())
}
