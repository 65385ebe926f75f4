//! How many crates each package brings, and how long it takes to build from nothing.

use std::{collections::BTreeSet, path::Path, process::Command, time::Instant};

use crate::{Result, heading};

const OURS: [&str; 8] = [
    "mcp-foundation",
    "token-rotation",
    "mcp-apps",
    "contract-revision",
    "mcp-parity",
    "oauth-server",
    "mcp-protocol-core",
    "hello",
];
const PEERS: [&str; 2] = ["peer-rmcp", "peer-tower-mcp"];

pub fn run() -> Result {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    heading("Footprint", &["Package", "Crates", "Clean debug build, s"]);
    for (workspace, packages) in [(&*here.join("../.."), &OURS[..]), (here, &PEERS)] {
        for package in packages {
            let target = tempfile::tempdir()?;
            let cargo = |arguments: &[&str]| -> Result<String> {
                let mut command = Command::new("taskset");
                command.args(["-c", "0,1", "cargo"]).args(arguments).args([
                    "--offline",
                    "--package",
                    package,
                ]);
                // The same profile for all, whatever their workspace sets.
                let output = command
                    .current_dir(workspace)
                    .env("CARGO_TARGET_DIR", target.path())
                    .env("CARGO_PROFILE_DEV_DEBUG", "false")
                    .output()?;
                output
                    .status
                    .success()
                    .then_some(())
                    .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
                Ok(String::from_utf8(output.stdout)?)
            };
            let tree = cargo(&["tree", "--edges", "normal,build", "--prefix", "none"])?;
            let crates: BTreeSet<Vec<_>> = tree
                .lines()
                .map(|line| line.split(' ').take(2).collect())
                .collect();
            let start = Instant::now();
            cargo(&["build"])?;
            println!(
                "| `{package}` | {} | {:.0} |",
                crates.len() - 1,
                start.elapsed().as_secs_f64()
            );
        }
    }
    Ok(())
}
