// Builds the workspace's programs and starts them on loopback.

import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { WORKSPACE } from "./paths.js";
import { launch, run } from "./process.js";

/** Builds one binary of a package, and returns its path. */
export async function build(pkg, binary = pkg, cargoArgs = []) {
  const args = ["build", "--package", pkg, "--bin", binary, "--message-format=json-render-diagnostics", ...cargoArgs];
  const { stdout } = await run("cargo", args, { cwd: WORKSPACE, timeoutMs: 1_200_000 });
  const messages = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return messages.findLast((message) => message.executable).executable;
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

function accepts(port) {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

/**
 * Starts `program --port N …args` and waits until it accepts connections. The result is that of
 * `launch`, with `port` and `origin`. Give `port` to start a server again where it was.
 */
export async function startServer(program, args = [], { port, ...options } = {}) {
  port ??= await freePort();
  const server = launch(program, ["--port", port, ...args], options);
  await server
    .until(`port ${port}`, () => accepts(port))
    .catch(async (error) => {
      await server.stop();
      throw error;
    });
  return Object.assign(server, { port, origin: `http://127.0.0.1:${port}` });
}

/** Serves a Node request handler on a free loopback port. */
export async function serve(handler) {
  // Closing an idle connection would race with a client that comes back after a token's lifetime.
  const server = createHttpServer({ keepAliveTimeout: 0 }, handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  const stop = () => server.close().closeAllConnections();
  return { port, origin: `http://127.0.0.1:${port}`, stop };
}
