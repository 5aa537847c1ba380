//! Runs the command line in a folder of its own.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, bytes)| std::fs::write(folder.path(name), bytes).unwrap());
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_isobit"));
        command.args(line.split(' ')).current_dir(self.0.path()).env("ISOBIT_DEVICE", "cpu");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The exit status, standard output and standard error.
    pub fn piped(&self, line: &str, input: &[u8]) -> (i32, String, String) {
        let mut child = self.command(line).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    /// What a command that succeeds prints, with `|` between lines.
    pub fn prints(&self, line: &str) -> String {
        let (status, out, errors) = self.piped(line, b"");
        assert_eq!(status, 0, "{line}: {errors}");
        out.trim_end().replace('\n', "|")
    }

    pub fn fails(&self, line: &str, expected: i32, words: &str) {
        let (status, _, errors) = self.piped(line, b"");
        assert!(status == expected && errors.contains(words), "{line} gave {status}: {errors}");
    }
}

/// A `.npy` file, written by the format's description.
pub fn npy(version: u8, descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let text =
        format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape}), }}   \n");
    let len = (text.len() as u32).to_le_bytes();
    [
        b"\x93NUMPY",
        &[version, 0][..],
        &len[..if version == 1 { 2 } else { 4 }],
        text.as_bytes(),
        data,
    ]
    .concat()
}
