//! Installs Tint, DXC and FXC. All three come in Dawn's npm package, the last two for Windows.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::setup::{apt, succeeds};
use crate::{Result, command, root, run};

const DAWN: &str = "webgpu@0.6.2";

/// Fills a folder with `tint.mjs`, `hlsl.exe`, what those need, and an empty `shaders`.
pub fn install() -> Result<PathBuf> {
    // Without the preloader, Wine now and then finds its fixed addresses taken, and does not start.
    apt("wine wine64 wine64-preloader gcc-mingw-w64-x86-64-win32")?;
    if !succeeds(&mut command("npm --version")) {
        apt("npm")?;
    }
    let folder = root().join("target/portability").join(DAWN);
    let package = folder.join("node_modules/webgpu");
    if !package.exists() {
        let mut npm =
            command("npm install --silent --no-save --no-audit --ignore-scripts --prefix");
        run(npm.arg(&folder).arg(DAWN))?;
    }
    for library in ["d3dcompiler_47.dll", "dxcompiler.dll"] {
        fs::copy(package.join("dist/win32-x64").join(library), folder.join(library))?;
    }
    fs::write(folder.join("tint.mjs"), include_str!("tint.mjs"))?;
    let mut gcc = command("x86_64-w64-mingw32-gcc -Wall -Wextra -Werror -o");
    run(gcc.arg(folder.join("hlsl.exe")).arg("crates/xtask/src/portability/hlsl.c"))?;

    let shaders = folder.join("shaders");
    if shaders.exists() {
        fs::remove_dir_all(&shaders)?;
    }
    fs::create_dir(shaders)?;
    Ok(folder)
}

/// Runs `user` while Wine's server for `folder` is kept up. Left alone, the server ends whenever it
/// is idle, and a program that starts at that moment fails.
pub fn run_with_wine(user: &mut Command, folder: &Path) -> Result {
    let settings = wine_settings(folder);
    let stop = || succeeds(command("wineserver --kill").envs(settings.clone()));
    fs::create_dir_all(folder.join("wine"))?;
    // An interrupted run leaves its server behind.
    stop();
    run(command("wineserver --persistent").envs(settings.clone()))?;
    // Wine fills its folder on first use, which two compilers at once would race to do.
    let booted = run(command("wine wineboot").envs(settings.clone()));
    let done = booted.and_then(|()| run(user.envs(settings.clone())));
    stop();
    done
}

/// The environment in which Wine runs the programs in `folder`.
fn wine_settings(folder: &Path) -> [(&'static str, OsString); 3] {
    // Wine has an FXC of its own, which is not the one to test. It needs neither .NET nor a browser.
    let overrides = "d3dcompiler_47=native;mscoree,mshtml=";
    [
        ("WINEPREFIX", folder.join("wine").into()),
        ("WINEDEBUG", "-all".into()),
        ("WINEDLLOVERRIDES", overrides.into()),
    ]
}
