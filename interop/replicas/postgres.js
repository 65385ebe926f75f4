// PostgreSQL servers of the test's own, on loopback, with a password and TLS.

import { randomUUID } from "node:crypto";
import { chmodSync, chownSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchDir } from "../harness/paths.js";
import { launch, run } from "../harness/process.js";
import { freePort } from "../harness/server.js";

/** PostgreSQL and PgBouncer refuse to run as root. */
const NOBODY = 65534;

/** A new folder, as the options that run a program in it as its owner. */
export function unprivileged() {
  const cwd = scratchDir();
  if (process.getuid() !== 0) return { cwd };
  chownSync(cwd, NOBODY, NOBODY);
  return { cwd, uid: NOBODY, gid: NOBODY };
}

const NEW = "req -x509 -nodes -days 2";
const ELLIPTIC = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";
const SELF_SIGNED = `${NEW} -newkey rsa:2048 -text -subj /CN=localhost -keyout server.key -out server.crt`;

/** The `openssl` commands that make each kind of server.crt. */
const CERTIFICATES = {
  issued: [
    `${NEW} ${ELLIPTIC} -subj /CN=authority -keyout authority.key -out authority.crt`,
    `${NEW} ${ELLIPTIC} -subj /CN=server -keyout server.key -out server.crt -CA authority.crt -CAkey authority.key` +
      " -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
  ],
  // This is the usual recipe. It marks the certificate as an authority, and gives no alternative name.
  selfSigned: [SELF_SIGNED],
  expired: [SELF_SIGNED, "x509 -in server.crt -signkey server.key -days 0 -out server.crt"],
};

/**
 * @param {object} [options]
 * @param {15 | 18} [options.version]
 * @param {keyof typeof CERTIFICATES} [options.certificate]
 * @param {Record<string, string>} [options.settings]
 * @param {{server: string, password: string}} [options.standbyOf]
 */
export async function startPostgres({ version = 15, certificate = "issued", settings, standbyOf } = {}) {
  const [owner, port, password] = [unprivileged(), await freePort(), standbyOf?.password ?? randomUUID()];
  const { cwd } = owner;
  const program = (name) => (version === 18 ? join(process.env.POSTGRESQL_18, name) : name);

  for (const command of CERTIFICATES[certificate]) await run("openssl", command.split(" "), owner);

  if (standbyOf) {
    const copy = ["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"];
    await run(program("pg_basebackup"), [...copy, `--dbname=${standbyOf.server}?sslmode=disable`], owner);
  } else {
    writeFileSync(join(cwd, "password"), password);
    chmodSync(join(cwd, "password"), 0o644);
    const access = ["--username=app", "--pwfile=password", "--auth=scram-sha-256"];
    await run(program("initdb"), ["--pgdata=data", ...access, "--encoding=UTF8", "--locale=C", "--no-sync"], owner);
  }

  const flags = Object.entries({
    port,
    listen_addresses: "127.0.0.1",
    unix_socket_directories: "",
    max_connections: 200,
    shared_buffers: "32MB",
    dynamic_shared_memory_type: "mmap",
    ssl: "on",
    ssl_cert_file: join(cwd, "server.crt"),
    ssl_key_file: join(cwd, "server.key"),
    ...settings,
  }).map(([name, value]) => `--${name}=${value}`);
  let server;
  const postgres = {
    /** The URL without a database. */
    server: `postgres://app:${password}@localhost:${port}`,
    port,
    password,
    /** The file for `sslrootcert`. */
    authority: join(cwd, certificate === "issued" ? "authority.crt" : "server.crt"),
    async start() {
      server = launch(program("postgres"), ["-D", "data", ...flags], owner);
      await server.until("connections", () => /ready to accept (read-only )?connections/.test(server.output));
    },
    /** Ends it without a checkpoint, as a crash would, so that the next start replays its log. */
    stop: () => server.stop("SIGQUIT"),
  };
  await postgres.start();
  return postgres;
}
