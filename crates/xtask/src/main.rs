//! The project's chores: `cargo xtask setup`, `test`, `thorough`, `compatibility`, `portability` and `bundle`.

mod bundle;
mod compatibility;
mod portability;
mod setup;
mod test;

use std::path::Path;
use std::process::{Command, ExitCode};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The workspace's folder.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap_or(Path::new("."))
}

/// A command of plain words, to be run in the workspace's folder.
fn command(words: &str) -> Command {
    let mut words = words.split(' ');
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).current_dir(root());
    command
}

fn run(command: &mut Command) -> Result {
    let words: Vec<_> = [command.get_program()]
        .into_iter()
        .chain(command.get_args())
        .map(|word| word.to_string_lossy())
        .collect();
    let line = words.join(" ");
    eprintln!("$ {line}");
    let status = command.status().map_err(|error| format!("`{line}` did not start: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("`{line}` failed: {status}").into()) }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let done = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["setup"] => setup::Setup::new().report(),
        ["test"] => test::usual(),
        ["thorough"] => test::thorough(),
        ["compatibility"] => compatibility::check_all(),
        ["portability"] => portability::check(),
        ["portability", "--every-shader"] => portability::every_shader(),
        ["bundle"] => bundle::make(),
        _ => Err(
            "use `cargo xtask` with setup, test, thorough, compatibility, portability or bundle"
                .into(),
        ),
    };
    done.inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
