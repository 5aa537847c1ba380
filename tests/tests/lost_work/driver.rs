//! A software Vulkan driver with faults of our choosing. It stands between wgpu and the real one.

use std::ffi::{CStr, c_char};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use ash::vk;
use isobit::{Device, wgpu};
use wgpu::hal::{api::Vulkan, vulkan};

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    None,
    /// The next submission runs nothing and reports success, as a command buffer that Metal kills.
    Kill,
    /// No submission ends, and at this time the device is reset.
    Hang(Instant),
    /// The next wait finds that the device has been reset.
    ResetInWait,
}

pub static FAULT: Mutex<Fault> = Mutex::new(Fault::None);

static LOADER: OnceLock<ash::Entry> = OnceLock::new();
static GET_DEVICE_PROC_ADDR: OnceLock<vk::PFN_vkGetDeviceProcAddr> = OnceLock::new();
static QUEUE_SUBMIT: OnceLock<vk::PFN_vkQueueSubmit> = OnceLock::new();
static WAIT_SEMAPHORES: OnceLock<vk::PFN_vkWaitSemaphores> = OnceLock::new();

type Function = unsafe extern "system" fn();

unsafe extern "system" fn queue_submit(
    queue: vk::Queue,
    count: u32,
    submits: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    assert_eq!(count, 1);
    // SAFETY: the caller passes one valid description.
    let mut submit = unsafe { *submits };
    let mut fault = FAULT.lock().unwrap();
    match *fault {
        Fault::Hang(reset) if Instant::now() < reset => return vk::Result::SUCCESS,
        Fault::Hang(_) => return vk::Result::ERROR_DEVICE_LOST,
        Fault::Kill => {
            submit.command_buffer_count = 0;
            *fault = Fault::None;
        }
        Fault::None | Fault::ResetInWait => {}
    }
    // SAFETY: these are the caller's arguments, with at most fewer command buffers.
    unsafe { QUEUE_SUBMIT.get().unwrap()(queue, 1, &raw const submit, fence) }
}

unsafe extern "system" fn wait_semaphores(
    device: vk::Device,
    info: *const vk::SemaphoreWaitInfo<'_>,
    timeout: u64,
) -> vk::Result {
    // SAFETY: these are the caller's arguments.
    let waited = unsafe { WAIT_SEMAPHORES.get().unwrap()(device, info, timeout) };
    let mut fault = FAULT.lock().unwrap();
    match *fault {
        Fault::ResetInWait => *fault = Fault::Hang(Instant::now()),
        Fault::Hang(reset) if Instant::now() >= reset && timeout > 1_000_000_000 => {}
        _ => return waited,
    }
    vk::Result::ERROR_DEVICE_LOST
}

/// Keeps the driver's `real` function, and gives ours in its place.
///
/// # Safety
///
/// `F` must be the type of `real`.
unsafe fn replace<F: Copy>(kept: &OnceLock<F>, real: Function, ours: F) -> Function {
    // SAFETY: both are function pointers, and the caller vouches for the type.
    unsafe {
        kept.get_or_init(|| std::mem::transmute_copy(&real));
        std::mem::transmute_copy(&ours)
    }
}

/// Our function of this name if there is one, or else `real`.
///
/// # Safety
///
/// `name` must be the C string under which the driver gave `real`.
unsafe fn intercept(name: *const c_char, real: Function) -> Function {
    // SAFETY: each name stands with the type that Vulkan gives it.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkGetDeviceProcAddr" => replace(&GET_DEVICE_PROC_ADDR, real, get_device_proc_addr),
            b"vkQueueSubmit" => replace(&QUEUE_SUBMIT, real, queue_submit),
            b"vkWaitSemaphores" => replace(&WAIT_SEMAPHORES, real, wait_semaphores),
            _ => real,
        }
    }
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> Option<Function> {
    // SAFETY: these are the caller's arguments.
    unsafe { Some(intercept(name, GET_DEVICE_PROC_ADDR.get()?(device, name)?)) }
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> Option<Function> {
    // SAFETY: these are the caller's arguments.
    unsafe { Some(intercept(name, LOADER.get()?.get_instance_proc_addr(instance, name)?)) }
}

/// lavapipe behind this driver, if it is installed.
pub fn adapter() -> Option<wgpu::Adapter> {
    let (version, flags) = (vk::API_VERSION_1_3, wgpu::InstanceFlags::empty());
    // SAFETY: the loader is the system's and is never unloaded. The instance is made from `entry`,
    // with the version and the extensions that wgpu is told of.
    let instance = unsafe {
        let loader = ash::Entry::load().ok()?;
        LOADER.get_or_init(|| loader);
        let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
        let extensions = vulkan::Instance::desired_extensions(&entry, version, flags).ok()?;
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let application = vk::ApplicationInfo::default().api_version(version);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&names);
        let raw = entry.create_instance(&info, None).ok()?;
        let (budget, swapchain) = Default::default();
        let hal = vulkan::Instance::from_raw(
            entry, raw, version, 0, None, extensions, flags, budget, false, swapchain, None, None,
        );
        wgpu::Instance::from_hal::<Vulkan>(hal.ok()?)
    };
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN));
    adapters.into_iter().find(|adapter| adapter.get_info().name.starts_with("llvmpipe"))
}

/// A new device with no fault yet.
pub fn open(adapter: &wgpu::Adapter) -> Device {
    *FAULT.lock().unwrap() = Fault::None;
    let descriptor =
        wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    Device::from_wgpu(adapter, device, queue).unwrap()
}
