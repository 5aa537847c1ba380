//! Finds and calls NVRTC. cudarc can only load it by a fixed list of names, which misses CUDA 13,
//! conda prefixes and pip wheels.

use std::env;
use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use libloading::Library;

type Handle = *mut c_void;
type Strings = *const *const c_char;
type GetNumbers = unsafe extern "C" fn(*mut u32) -> c_int;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Handle, *mut u8) -> c_int;

/// The CUDA major versions that work, newest first.
const MAJORS: [u32; 2] = [13, 12];

/// A loaded NVRTC. The library is never unloaded.
pub struct Nvrtc {
    pub version: (u32, u32),
    /// The architectures that it compiles for: 90 is sm_90.
    archs: Vec<u32>,
    create: unsafe extern "C" fn(
        *mut Handle,
        *const c_char,
        *const c_char,
        c_int,
        Strings,
        Strings,
    ) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Strings) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    log: (GetSize, GetBytes),
    cubin: (GetSize, GetBytes),
}

fn file_name(major: u32) -> String {
    if cfg!(windows) { format!("nvrtc64_{major}0_0.dll") } else { format!("libnvrtc.so.{major}") }
}

/// The library of built-in functions that stands beside NVRTC.
fn builtins_name((major, minor): (u32, u32), windows: bool) -> String {
    if windows {
        format!("nvrtc-builtins64_{major}{minor}.dll")
    } else {
        format!("libnvrtc-builtins.so.{major}.{minor}")
    }
}

fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    let mut paths: Vec<_> = named.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Where to look. The empty path stands for the system's own search.
fn folders() -> Vec<PathBuf> {
    let variables = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"];
    let mut prefixes: Vec<PathBuf> =
        variables.iter().filter_map(env::var_os).map(PathBuf::from).collect();
    // This finds the wheels of a Python environment that was not activated.
    let program = env::args_os().next().map(PathBuf::from).unwrap_or_default();
    prefixes.extend(program.ancestors().nth(2).and_then(|prefix| std::path::absolute(prefix).ok()));
    prefixes.extend(children(Path::new("/usr/local"), "cuda"));
    prefixes.extend(["/opt/cuda", "/usr/local"].map(PathBuf::from));
    prefixes.extend(env::home_dir().map(|home| home.join(".local")));
    let path = env::var_os("PATH").unwrap_or_default();
    prefixes.extend(env::split_paths(&path).filter_map(|bin| Some(bin.parent()?.to_owned())));

    let mut folders = vec![PathBuf::new()];
    for prefix in prefixes.into_iter().filter(|prefix| prefix.is_absolute()) {
        folders.extend(["lib64", "lib", "bin", "bin/x64"].map(|folder| prefix.join(folder)));
        for python in
            children(&prefix.join("lib"), "python3").into_iter().chain([prefix.join("Lib")])
        {
            for packages in ["site-packages", "dist-packages"] {
                let wheels = ["cu13/lib", "cu13/bin/x86_64", "cuda_nvrtc/lib", "cuda_nvrtc/bin"];
                folders
                    .extend(wheels.map(|wheel| python.join(packages).join("nvidia").join(wheel)));
            }
        }
    }
    folders
}

/// Why this version cannot be used with a driver for CUDA `driver_major`, if it cannot.
fn objection((major, minor): (u32, u32), driver_major: u32) -> Option<String> {
    // Up to 12.2, the cross terms of a 64-bit product can be added to the wrong word.
    let why = match () {
        () if (major, minor) < (12, 3) => "those before 12.3 miscompile integer products".into(),
        () if major > driver_major => format!("this driver runs none after {driver_major}"),
        () => return None,
    };
    Some(format!("NVRTC is version {major}.{minor}, and {why}"))
}

/// The newest of `archs` whose machine code a GPU of architecture `gpu` runs: one of the same major
/// version, and of no later minor one.
fn best_arch(archs: &[u32], gpu: u32) -> Option<u32> {
    archs.iter().copied().filter(|&arch| arch / 10 == gpu / 10 && arch <= gpu).max()
}

impl Nvrtc {
    /// The newest NVRTC that serves a driver for CUDA `driver_major` and a GPU of architecture
    /// `gpu`, with the architecture to compile for; or why there is none.
    pub fn find(driver_major: u32, gpu: u32) -> Result<(Self, u32), String> {
        let chosen = env::var_os("ISOBIT_NVRTC").filter(|path| !path.is_empty()).map(PathBuf::from);
        Self::find_at(chosen, driver_major, gpu)
    }

    fn find_at(
        chosen: Option<PathBuf>,
        driver_major: u32,
        gpu: u32,
    ) -> Result<(Self, u32), String> {
        let in_folders = |folders: Vec<PathBuf>| -> Vec<PathBuf> {
            MAJORS
                .iter()
                .flat_map(|&major| folders.iter().map(move |f| f.join(file_name(major))))
                .collect()
        };
        let candidates = match &chosen {
            Some(folder) if folder.is_dir() => in_folders(vec![folder.clone()]),
            Some(file) => vec![file.clone()],
            None => in_folders(folders()),
        };
        let mut problem = match &chosen {
            Some(path) => format!("ISOBIT_NVRTC is {}, where there is no NVRTC", path.display()),
            None => "NVRTC was not found".to_owned(),
        };
        for nvrtc in candidates.iter().filter_map(|path| Self::load(path).ok()) {
            let (major, minor) = nvrtc.version;
            problem = match (objection(nvrtc.version, driver_major), best_arch(&nvrtc.archs, gpu)) {
                (Some(objection), _) => objection,
                (None, None) => format!("NVRTC {major}.{minor} cannot compile for sm_{gpu}"),
                (None, Some(arch)) => return Ok((nvrtc, arch)),
            };
        }
        let wheel = if driver_major == 12 { "nvidia-cuda-nvrtc-cu12" } else { "nvidia-cuda-nvrtc" };
        Err(format!("{problem}; run `pip install -U {wheel}`, or set ISOBIT_NVRTC to the library"))
    }

    fn load(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: these are NVIDIA's libraries, whose initialisers have no preconditions. Each
        // symbol has the type that nvrtc.h gives it, and stays valid as nothing is unloaded.
        unsafe {
            let library = Box::leak(Box::new(Library::new(path)?));
            let (mut major, mut minor) = (0, 0);
            let version = library
                .get::<unsafe extern "C" fn(*mut u32, *mut u32) -> c_int>(b"nvrtcVersion")?;
            version(&raw mut major, &raw mut minor);
            // NVRTC opens this companion by its bare name, which works once it is loaded.
            let builtins = path.with_file_name(builtins_name((major, minor), cfg!(windows)));
            std::mem::forget(Library::new(builtins));
            let mut count = 0;
            library.get::<GetNumbers>(b"nvrtcGetNumSupportedArchs")?(&raw mut count);
            let mut archs = vec![0; count as usize];
            library.get::<GetNumbers>(b"nvrtcGetSupportedArchs")?(archs.as_mut_ptr());
            Ok(Self {
                version: (major, minor),
                archs,
                create: *library.get(b"nvrtcCreateProgram")?,
                compile: *library.get(b"nvrtcCompileProgram")?,
                destroy: *library.get(b"nvrtcDestroyProgram")?,
                log: (
                    *library.get(b"nvrtcGetProgramLogSize")?,
                    *library.get(b"nvrtcGetProgramLog")?,
                ),
                cubin: (*library.get(b"nvrtcGetCUBINSize")?, *library.get(b"nvrtcGetCUBIN")?),
            })
        }
    }

    /// Compiles `source`, which may include the named `headers`. An error holds the log.
    pub fn compile(
        &self,
        source: &str,
        headers: &[(&str, &str)],
        options: &[String],
    ) -> Result<Vec<u8>, String> {
        fn strings<'a>(all: impl Iterator<Item = &'a str>) -> (Vec<*const c_char>, Vec<CString>) {
            let owned: Vec<_> = all.map(|text| CString::new(text).unwrap_or_default()).collect();
            (owned.iter().map(|text| text.as_ptr()).collect(), owned)
        }
        let source = strings([source].into_iter());
        let names = strings(headers.iter().map(|header| header.0));
        let texts = strings(headers.iter().map(|header| header.1));
        let options = strings(options.iter().map(String::as_str));
        let mut program = null_mut();
        // SAFETY: the strings and pointer arrays outlive the calls and have the stated lengths;
        // each output is sized by NVRTC first; the program is destroyed once, at the end.
        unsafe {
            let (count, name) = (headers.len() as c_int, c"kernel.cu".as_ptr());
            let status = (self.create)(
                &raw mut program,
                source.0[0],
                name,
                count,
                texts.0.as_ptr(),
                names.0.as_ptr(),
            );
            if status != 0 {
                return Err(format!("nvrtcCreateProgram gave status {status}"));
            }
            let compiled =
                (self.compile)(program, options.0.len() as c_int, options.0.as_ptr()) == 0;
            let (get_size, get_bytes) = if compiled { self.cubin } else { self.log };
            let mut size = 0;
            get_size(program, &raw mut size);
            let mut bytes = vec![0; size];
            get_bytes(program, bytes.as_mut_ptr());
            (self.destroy)(&raw mut program);
            if compiled {
                Ok(bytes)
            } else {
                Err(String::from_utf8_lossy(&bytes).replace('\0', ""))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_library_comes_with_the_remedy() {
        let error = Nvrtc::find_at(Some("/no/such/nvrtc".into()), 12, 90).err().unwrap();
        assert!(
            error.contains("/no/such/nvrtc")
                && error.contains("pip install -U nvidia-cuda-nvrtc-cu12")
        );
    }

    #[test]
    fn a_gpu_gets_the_newest_code_that_it_runs() {
        let archs = [75, 80, 86, 89, 90, 100];
        let best = [75, 87, 90, 103, 120].map(|gpu| best_arch(&archs, gpu));
        assert_eq!(best, [Some(75), Some(86), Some(90), Some(100), None]);
    }

    #[test]
    fn the_builtins_have_the_names_in_nvidias_wheels() {
        assert_eq!(builtins_name((13, 0), true), "nvrtc-builtins64_130.dll");
        assert_eq!(builtins_name((12, 9), false), "libnvrtc-builtins.so.12.9");
    }

    #[test]
    fn a_library_that_miscompiles_is_refused() {
        assert!(objection((12, 2), 13).unwrap().contains("before 12.3"));
        assert_eq!([objection((12, 3), 12), objection((13, 0), 13)], [None, None]);
    }

    #[test]
    fn a_library_newer_than_the_driver_is_refused() {
        let error = Nvrtc::find(11, 90).err().unwrap();
        let reason = Nvrtc::find(u32::MAX, 90)
            .map_or("NVRTC".into(), |found| format!("NVRTC is version {}.", found.0.version.0));
        assert!(error.contains(&reason) && error.contains("pip install"), "{error}");
    }
}
