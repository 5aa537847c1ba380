//! Tests that alter a template, or that lie to a real adapter about its `fma`.

use isobit::{Device, DeviceKind, s};
use libtest_mimic::{Completion, Failed, Trial};

use crate::devices::{self, Templates};
use crate::platforms::INSTANCE;

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::test("an_undefined_name_is_an_error", an_undefined_name_is_an_error),
        Trial::ignorable_test("a_product_notices_a_split_fma", || product_with_fma(false)),
        Trial::ignorable_test("a_product_keeps_a_fused_fma", || product_with_fma(true)),
    ]
}

/// The templates, with `edit` applied to those of these names.
fn edited(names: &[&str], edit: impl Fn(&str) -> String) -> Templates {
    let text_of = |file, text| if names.contains(&file) { edit(text) } else { String::from(text) };
    isobit_shaders::FILES.iter().map(|&(file, text)| (file, text_of(file, text))).collect()
}

fn an_undefined_name_is_an_error() -> Result<(), Failed> {
    for slip in [
        "// ${MISSPELT}\n",
        "# if MISSPELT\n# endif\n",
        "# if THREADS == MISSPELT\n# endif\n",
        "// ${1 if not MISSPELT else 2}\n",
    ] {
        let device = devices::metal().open(edited(&["map/map"], |text| format!("{text}{slip}")))?;
        let error = device.arange::<u32>(4).err().ok_or(format!("{slip:?} was rendered"))?;
        assert!(error.to_string().contains("undefined"), "{error}");
    }
    Ok(())
}

/// Stand-ins for a driver's `fma`. A module's own function hides the built-in one.
const FUSED_FMA: &str = "
fn fma(a: f32, b: f32, c: f32) -> f32 {
    return real(soft_fma(bitcast<u32>(a), bitcast<u32>(b), bitcast<u32>(c)));
}";
const SPLIT_FMA: &str = "fn fma(a: f32, b: f32, c: f32) -> f32 { return real(fenced(a * b)) + c; }";
const VECTOR_FMA: &str = "
fn vector_fma(a: vec4<f32>, b: vec4<f32>, c: vec4<f32>) -> vec4<f32> {
    var sum = c;
    for (var i = 0; i < 4; i++) { sum[i] = fma(a[i], b[i], c[i]); }
    return sum;
}";

/// The bits of products that take large and small tiles, each way to read an operand, `matvec` and `direct`.
fn products(device: &Device) -> isobit::Result<Vec<u32>> {
    let values: Vec<f32> = (1..=136 * 12).map(|i| 1.0 / i as f32).collect();
    let a = device.array(&values)?.reshape([136, 12])?;
    let unaligned = a.slice(s![..3, 1..])?;
    let mut results = a.t().matmul(&a)?.to_vec()?;
    results.extend(a.matmul(&a.t())?.to_vec()?);
    results.extend(a.slice(s![.., 1..])?.matmul(&unaligned.t())?.to_vec()?);
    let wide = a.reshape([48, 34])?;
    results.extend(wide.t().matmul(&wide)?.to_vec()?);
    results.extend(a.matmul(&a.slice(s![0])?)?.to_vec()?);
    Ok(results.into_iter().map(f32::to_bits).collect())
}

/// A device whose start-up probe passed has product kernels that fuse, or that do not. Products
/// are right either way, and leave the float unit's `fma` only where they must.
fn product_with_fma(fuses: bool) -> Result<Completion, Failed> {
    let Ok(adapter) = pollster::block_on(INSTANCE.request_adapter(&Default::default())) else {
        return Ok(Completion::ignored_with("there is no wgpu adapter"));
    };
    let fma = if fuses { FUSED_FMA } else { SPLIT_FMA };
    let templates = edited(&["linalg/matmul", "linalg/matvec", "linalg/direct"], |text| {
        format!("{}{fma}{VECTOR_FMA}", text.replace("fma(vec4(", "vector_fma(vec4("))
    });
    let mut profile = devices::metal();
    // A software adapter is slow to compile the unrolled kernel of a GPU.
    profile.kind = DeviceKind::Software;
    let device = profile.open_on(&adapter, templates)?;

    assert_eq!(products(&device)?, products(&Device::cpu())?);
    let shaders = devices::shaders_of(&device)?;
    for entry in ["matmul", "matvec", "direct", "redo"] {
        let mut kernels = shaders.iter().map(|shader| &shader.kernel);
        let fell_back =
            kernels.any(|kernel| kernel.entry == entry && kernel.constants.contains(&("FUSED", 0)));
        assert_eq!(fell_back, !fuses, "{entry}");
    }
    Ok(Completion::Completed)
}
