// Checks that our crates fit into other people's builds. `.ci/lint` runs it. It mostly resolves
// dependencies, and compiles only the SQLite adapter.

import assert from "node:assert/strict";
import { copyFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratchDir, WORKSPACE } from "../harness/paths.js";
import { run } from "../harness/process.js";

/** @type {(cwd: string, command: string) => Promise<string>} */
const cargo = async (cwd, command) => (await run("cargo", command.split(" "), { cwd, timeoutMs: 1_200_000 })).stdout;

const metadata = JSON.parse(await cargo(WORKSPACE, "metadata --format-version 1 --all-features --locked"));
const published = metadata.packages.filter(({ source, publish }) => !source && publish?.length !== 0);
const libraries = published.filter(({ targets }) => targets.some(({ kind }) => kind.includes("lib")));

/**
 * Makes an app that has some of our libraries, with all their features, and one more dependency.
 * @param {{name: string, manifest_path: string, features: object}[]} ours
 * @param {string} dependency A line of Cargo.toml.
 * @returns {string} Its folder.
 */
function app(ours, dependency) {
  const folder = scratchDir();
  const lines = ours.map(({ name, manifest_path, features }) => {
    const all = JSON.stringify(Object.keys(features));
    return `${name} = { path = ${JSON.stringify(dirname(manifest_path))}, features = ${all} }`;
  });
  const head = ["[package]", 'name = "app"', 'edition = "2024"', "[lib]", 'path = "lib.rs"', "[dependencies]"];
  writeFileSync(join(folder, "Cargo.toml"), [...head, ...lines, dependency].join("\n"));
  writeFileSync(join(folder, "lib.rs"), "");
  // Cargo keeps these versions where it can, as it does for an app that adds a dependency.
  copyFileSync(join(WORKSPACE, "Cargo.lock"), join(folder, "Cargo.lock"));
  return folder;
}

// A build links one SQLite, and sqlx's macros count even for an app that uses only PostgreSQL.
for (const dependency of [
  'sqlx = { version = "0.9", default-features = false, features = ["postgres", "macros"] }',
  'sqlx = { version = "0.9", features = ["sqlite"] }',
  'sqlx = { version = "0.8", features = ["sqlite"] }',
  'diesel = { version = "2.4", features = ["sqlite"] }',
]) {
  await cargo(app(libraries, dependency), "update rusqlite");
}

// With the features of two providers, rustls's `ClientConfig::builder()` panics.
const tree = "tree --invert rustls --depth 0 --edges normal --format {f}";
const features = (await cargo(app(libraries, ""), tree)).trim().split(",");
assert.deepEqual(features, ["std", "tls12"], "our libraries must switch on no provider of rustls");

// The oldest version that a manifest allows is the one in Cargo.lock, which every test uses.
const untested = [];
for (const { id, name: crate, dependencies } of published) {
  const resolved = metadata.resolve.nodes.find((node) => node.id === id).dependencies;
  for (const { name, req, kind, source } of dependencies) {
    if (!source || kind === "dev" || name === "rusqlite") continue;
    const oldest = [...req.match(/\d+/g), 0, 0].slice(0, 3).join(".");
    const locked = metadata.packages.filter((it) => it.name === name && resolved.includes(it.id));
    const versions = locked.map(({ version }) => version.split("+")[0]);
    if (!versions.includes(oldest)) untested.push(`${crate} allows ${name} ${oldest}: require ${versions[0]}`);
  }
}
assert.equal(untested.length, 0, untested.join("\n"));

// rusqlite has a wide range, so its oldest version is compiled too.
const sqlite = libraries.find(({ name }) => name === "mcp-backend-sqlite");
const [oldest] = sqlite.dependencies.find(({ name }) => name === "rusqlite").req.match(/[\d.]+/);
const folder = app([sqlite], `rusqlite = "=${oldest}"`);
await cargo(folder, `check --package ${sqlite.name}`);
assert.match(await cargo(folder, `tree --package ${sqlite.name} --depth 1`), RegExp(`rusqlite v${oldest}`));
