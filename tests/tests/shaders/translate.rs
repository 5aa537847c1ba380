//! WGSL to HLSL and MSL, with the options that wgpu-hal gives naga for a module of ours: one that
//! is trusted, has one bind group, and does not clear its workgroup memory.

use std::error::Error;

use isobit_wgpu::{Binding, Shader};
use naga::back::pipeline_constants::process_overrides;
use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, ResourceBinding, ShaderStage};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The module as a backend of wgpu-hal hands it to naga's writer.
fn prepare(shader: &Shader) -> Result<(Module, ModuleInfo)> {
    let module = naga::front::wgsl::parse_str(&shader.text)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
    let entry = Some((ShaderStage::Compute, shader.kernel.entry));
    let (module, info) = process_overrides(&module, &info, entry, &Default::default())?;
    Ok((module.into_owned(), info.into_owned()))
}

/// Gives the next free number, and counts it as taken.
fn next(counter: &mut u8) -> u8 {
    *counter += 1;
    *counter - 1
}

/// The HLSL, and the name that the entry point has in it.
pub fn to_hlsl(shader: &Shader, shader_model: hlsl::ShaderModel) -> Result<(String, String)> {
    let mut options = hlsl::Options {
        shader_model,
        fake_missing_bindings: false,
        zero_initialize_workgroup_memory: false,
        restrict_indexing: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let [mut constant_views, mut read_views, mut write_views] = [0; 3];
    for (binding, kind) in (0..).zip(&shader.bindings) {
        let register = next(match kind {
            Binding::Uniform => &mut constant_views,
            Binding::Storage { writable: true } => &mut write_views,
            Binding::Storage { writable: false } | Binding::Texture => &mut read_views,
        });
        let target = hlsl::BindTarget {
            register: register.into(),
            // wgpu-hal clamps the indices into a uniform buffer that has a dynamic offset.
            restrict_indexing: matches!(kind, Binding::Uniform),
            ..Default::default()
        };
        options.binding_map.insert(ResourceBinding { group: 0, binding }, target);
    }
    let register = constant_views.into();
    options.special_constants_binding = Some(hlsl::BindTarget { register, ..Default::default() });

    let (module, info) = prepare(shader)?;
    let entry_point = Some((ShaderStage::Compute, shader.kernel.entry.into()));
    let pipeline = hlsl::PipelineOptions { entry_point, ..Default::default() };
    let mut text = String::new();
    let mut written =
        hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None)?;
    Ok((text, written.entry_point_names.remove(0)?))
}

pub fn to_msl(shader: &Shader, lang_version: (u8, u8)) -> Result<String> {
    let mut resources = msl::EntryPointResources::default();
    let [mut buffers, mut textures] = [0; 2];
    for (binding, kind) in (0..).zip(&shader.bindings) {
        let mut target = msl::BindTarget::default();
        match kind {
            Binding::Texture => target.texture = Some(next(&mut textures)),
            _ => target.buffer = Some(next(&mut buffers)),
        }
        target.mutable = matches!(kind, Binding::Storage { writable: true });
        resources.resources.insert(ResourceBinding { group: 0, binding }, target);
    }
    resources.sizes_buffer = Some(buffers);
    let options = msl::Options {
        lang_version,
        per_entry_point_map: [(shader.kernel.entry.into(), resources)].into(),
        fake_missing_bindings: false,
        bounds_check_policies: naga::proc::BoundsCheckPolicies {
            index: naga::proc::BoundsCheckPolicy::Unchecked,
            buffer: naga::proc::BoundsCheckPolicy::Unchecked,
            image_load: naga::proc::BoundsCheckPolicy::Unchecked,
            binding_array: naga::proc::BoundsCheckPolicy::Unchecked,
        },
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        ..Default::default()
    };

    let (module, info) = prepare(shader)?;
    let entry_point = Some((ShaderStage::Compute, shader.kernel.entry.into()));
    let pipeline =
        msl::PipelineOptions { entry_point, vertex_pulling_transform: true, ..Default::default() };
    let (text, mut written) = msl::write_string(&module, &info, &options, &pipeline)?;
    written.entry_point_names.remove(0)?;
    Ok(text)
}
