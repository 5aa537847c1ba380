//! Finds or installs what the tests use beyond Rust. All of it is optional.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, command, root, run};

const SWIFTSHADER: &str = "/usr/lib/chromium/vk_swiftshader_icd.json";
const NVRTC_WHEEL: &str = "nvidia-cuda-nvrtc==13.0.88";

pub fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}

/// Installs Debian packages, as root or through a `sudo` that needs no password.
pub fn apt(packages: &str) -> Result {
    let installed = |package| {
        let state =
            command("dpkg-query --show --showformat=${db:Status-Status}").arg(package).output();
        state.is_ok_and(|state| state.stdout == b"installed")
    };
    if packages.split(' ').all(installed) {
        return Ok(());
    }
    let is_root = command("id -u").output().is_ok_and(|id| id.stdout == b"0\n");
    let apt = if is_root { "apt-get -qq" } else { "sudo -n apt-get -qq" };
    run(&mut command(&format!("{apt} update")))?;
    let mut install = command(&format!("{apt} install -y --no-install-recommends {packages}"));
    run(install.env("DEBIAN_FRONTEND", "noninteractive").stdout(std::process::Stdio::null()))
}

/// What was found, and for the rest, what is skipped and how to get it.
#[derive(Default)]
pub struct Setup {
    pub adapters: usize,
    pub swiftshader: Option<&'static str>,
    pub nvrtc: Option<PathBuf>,
    pub mpi: bool,
    skipped: Vec<String>,
}

impl Setup {
    pub fn new() -> Self {
        let mut setup = Self::default();
        setup.adapters +=
            usize::from(setup.debian("the suite on lavapipe", "libvulkan1 mesa-vulkan-drivers"));
        if setup.debian("the suite on SwiftShader", "libvulkan1 chromium-common")
            && Path::new(SWIFTSHADER).exists()
        {
            (setup.adapters, setup.swiftshader) = (setup.adapters + 1, Some(SWIFTSHADER));
        }
        setup.mpi = setup.debian(
            "the tests of isobit-mpi",
            "openmpi-bin libopenmpi-dev libclang-dev pkg-config",
        );
        match nvrtc() {
            Ok(path) => setup.nvrtc = Some(path),
            Err(error) => setup.skipped.push(format!(
                "compiling the CUDA kernels, unless a toolkit is found ({error}); to get it: pip install {NVRTC_WHEEL}"
            )),
        }
        setup
    }

    /// Says what is skipped. In CI nothing may be.
    pub fn report(&self) -> Result {
        self.skipped.iter().for_each(|what| eprintln!("SKIPPED: {what}"));
        let refused = std::env::var_os("CI").is_some() && !self.skipped.is_empty();
        if refused { Err("nothing may be skipped when CI is set".into()) } else { Ok(()) }
    }

    fn debian(&mut self, what: &str, packages: &str) -> bool {
        let explain = |error: &_| {
            self.skipped
                .push(format!("{what} ({error}); to get it: sudo apt-get install {packages}"))
        };
        apt(packages).inspect_err(explain).is_ok()
    }
}

fn nvrtc() -> Result<PathBuf> {
    if let Some(path) = std::env::var_os("ISOBIT_NVRTC") {
        return Ok(path.into());
    }
    let folder = root().join("target/nvrtc");
    let library = folder.join("nvidia/cu13/lib/libnvrtc.so.13");
    if !library.exists() {
        if !succeeds(&mut command("python3 -m pip --version")) {
            apt("python3-pip")?;
        }
        run(command("python3 -m pip install --quiet --upgrade --only-binary :all: --target")
            .arg(&folder)
            .arg(NVRTC_WHEEL))?;
    }
    Ok(library)
}
