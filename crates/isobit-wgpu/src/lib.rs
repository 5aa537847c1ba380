//! The wgpu backend of isobit, for Vulkan, Metal and DX12. It needs neither subgroups nor 64-bit
//! types, and trusts the adapter's float unit only as far as a probe at start-up confirms it.
//!
//! It is internal to isobit and has no stable interface: use that crate's `wgpu` feature.
//!
//! The modules here plan dispatches; the shaders are in `isobit-shaders`.

mod adapter;
mod binder;
mod classic;
mod compile;
mod fold;
mod launch;
mod linear;
mod map;
mod memory;
mod pretend;
mod probe;
mod product_probe;
mod queue;
mod select;
mod sort;
mod transfer;

use std::sync::Arc;

use isobit_core::job::{
    Factor, Find, Ladder, Matmul, Positions, Reduce, Scan, Scatter, Sort, Sorted, Substitute,
};
use isobit_core::{
    Backend, Buffer, Checked, DeviceInfo, DeviceKind, Fallbacks, Result, Source, Usage, Width,
};
use isobit_gpu::{KernelCache, Pool};
pub use wgpu;
#[doc(hidden)]
pub use {compile::Binding, compile::Shader, pretend::Pretence, probe::Tiers};

/// A wgpu device.
pub struct WgpuBackend {
    info: DeviceInfo,
    limits: wgpu::Limits,
    tiers: probe::Tiers,
    products: product_probe::Verdicts,
    /// Whether subgroups can be used, and always have 32 threads.
    warps: bool,
    queue: queue::Queue,
    compiler: compile::Compiler,
    kernels: KernelCache<compile::Pipeline>,
    pool: Arc<Pool<wgpu::Buffer>>,
    staging: transfer::Staging,
}

impl WgpuBackend {
    /// The kind of each adapter, real GPUs first, or why there is none.
    pub fn list() -> Result<Vec<DeviceKind>> {
        Ok(adapter::all()?.iter().map(adapter::kind).collect())
    }

    /// Opens adapter number `ordinal` of [`list`](Self::list), with all of its limits.
    pub fn open(ordinal: usize, fallbacks: Fallbacks) -> Result<Self> {
        let id = format!("wgpu:{ordinal}");
        let (adapter, device, queue) = adapter::open(&id, ordinal)?;
        let backend = Self::new(id, &adapter, device, queue, fallbacks)?;
        backend.queue.watch_device();
        Ok(backend)
    }

    /// Works on a device of the caller's, which keeps its own error handlers.
    pub fn on_device(
        adapter: &wgpu::Adapter,
        device: wgpu::Device,
        queue: wgpu::Queue,
        fallbacks: Fallbacks,
    ) -> Result<Self> {
        Self::new("wgpu".into(), adapter, device, queue, fallbacks)
    }

    fn new(
        id: String,
        adapter: &wgpu::Adapter,
        device: wgpu::Device,
        queue: wgpu::Queue,
        fallbacks: Fallbacks,
    ) -> Result<Self> {
        let limits = adapter::usable_limits(&id, device.limits(), fallbacks)?;
        let (about, has_f64) =
            (adapter.get_info(), device.features().contains(wgpu::Features::SHADER_F64));
        let sizes = [about.subgroup_min_size, about.subgroup_max_size];
        let warps = device.features().contains(adapter::SUBGROUPS)
            && sizes == [32; 2]
            && !fallbacks.baseline;
        let mut info = DeviceInfo::new(&id, about.name, adapter::kind(adapter));
        info.max_array_bytes = memory::largest_array(&limits);
        let mut backend = Self {
            pool: Pool::new(info.max_array_bytes as usize, !fallbacks.no_pool),
            info,
            limits,
            warps,
            tiers: probe::Tiers::default(),
            products: product_probe::Verdicts::default(),
            queue: queue::Queue::new(id, device, queue, adapter::kind(adapter)),
            compiler: compile::Compiler::default(),
            kernels: KernelCache::default(),
            staging: transfer::Staging::default(),
        };
        if !fallbacks.integer {
            backend.tiers = probe::run(&backend, has_f64 && !fallbacks.no_f64)?;
        }
        backend.info.detail =
            format!("{}, {} {}, {}", about.backend, about.driver, about.driver_info, backend.tiers);
        backend.pool.release();
        Ok(backend)
    }

    /// The device and queue that all work goes to.
    pub fn device(&self) -> (&wgpu::Device, &wgpu::Queue) {
        (&self.queue.device, &self.queue.raw)
    }

    fn is_software(&self) -> bool {
        self.info.kind == DeviceKind::Software
    }
}

impl Backend for WgpuBackend {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn alloc(&self, bytes: usize) -> Result<Buffer> {
        memory::alloc(self, bytes)
    }

    fn upload(&self, data: &[u8]) -> Result<Buffer> {
        transfer::upload(self, data)
    }

    fn download(&self, buffer: &Buffer, offset: usize, out: &mut [u8]) -> Result<()> {
        transfer::download(self, buffer, offset, out)
    }

    fn synchronize(&self) -> Result<()> {
        self.queue.synchronize()
    }

    fn map(&self, source: &Source<'_>, width: Width) -> Result<Buffer> {
        map::map(self, source, width)
    }

    fn scatter(&self, job: &Checked<Scatter<'_>>, target: &mut Buffer) -> Result<()> {
        map::scatter(self, job, target)
    }

    fn reduce(&self, job: &Checked<Reduce<'_>>) -> Result<Buffer> {
        if job.tree { classic::tree(self, job) } else { fold::reduce(self, job) }
    }

    fn scan(&self, job: &Checked<Scan<'_>>) -> Result<Buffer> {
        fold::scan(self, job)
    }

    fn sort(&self, job: &Checked<Sort<'_>>) -> Result<Sorted> {
        if job.heap { classic::heap(self, job) } else { sort::sort(self, job) }
    }

    fn mark(&self, source: &Source<'_>) -> Result<Buffer> {
        select::mark(self, source)
    }

    fn find(&self, job: &Checked<Find<'_>>) -> Result<Buffer> {
        match job.texture_run {
            Some(run) => classic::texture(self, job, run as usize),
            None => select::find(self, job),
        }
    }

    fn positions(&self, job: &Checked<Positions<'_>>) -> Result<Buffer> {
        select::positions(self, job)
    }

    fn matmul(&self, job: &Checked<Matmul<'_>>) -> Result<Buffer> {
        linear::matmul(self, job)
    }

    fn factor(&self, job: &Checked<Factor>, matrix: &mut Buffer) -> Result<Buffer> {
        linear::factor(self, job, matrix)
    }

    fn substitute(&self, job: &Checked<Substitute<'_>>, sides: &mut Buffer) -> Result<()> {
        linear::substitute(self, job, sides)
    }

    fn ladder(&self, job: &Checked<Ladder<'_>>) -> Result<Option<Buffer>> {
        classic::ladder(self, job).map(Some)
    }

    fn usage(&self) -> Usage {
        let mut usage = self.pool.usage();
        usage.kernels = self.kernels.entries().len() as u64;
        usage
    }

    fn release_pool(&self) -> Result<()> {
        self.pool.release();
        self.staging.release();
        self.queue.free_dropped()
    }
}
