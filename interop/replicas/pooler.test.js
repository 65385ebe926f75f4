// todo behind PgBouncer in transaction mode, where each transaction may get another connection.

import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { connectAgent } from "../harness/agent.js";
import { scratchDir } from "../harness/paths.js";
import { launch, run } from "../harness/process.js";
import { build, freePort, startServer } from "../harness/server.js";
import { todosIn } from "../harness/todo.js";
import { startPostgres, unprivileged } from "./postgres.js";

async function startPgBouncer(postgres) {
  const [owner, port] = [unprivileged(), await freePort()];
  const settings = [
    "[databases]",
    `* = host=127.0.0.1 port=${postgres.port}`,
    "[pgbouncer]",
    "listen_addr = 127.0.0.1",
    `listen_port = ${port}`,
    "unix_socket_dir =",
    "auth_type = scram-sha-256",
    "auth_file = users.txt",
    "pool_mode = transaction",
    "default_pool_size = 3",
    "server_round_robin = 1",
  ];
  writeFileSync(join(owner.cwd, "pgbouncer.ini"), `${settings.join("\n")}\n`);
  writeFileSync(join(owner.cwd, "users.txt"), `"app" "${postgres.password}"\n`);
  const pooler = launch("pgbouncer", ["pgbouncer.ini"], owner);
  await pooler.until("connections", () => pooler.output.includes("process up"));
  return { url: `postgres://app:${postgres.password}@127.0.0.1:${port}/postgres`, stop: () => pooler.stop() };
}

test("todo signs in, writes and reads through PgBouncer and PostgreSQL 18", async (t) => {
  const program = await build("todo");
  const postgres = await startPostgres({ version: 18 });
  t.after(postgres.stop);
  const pooler = await startPgBouncer(postgres);
  t.after(pooler.stop);

  const [cwd, user] = [scratchDir(), { email: "ada@example.com", password: randomUUID() }];
  await run(program, ["add-user", user.email, "--database-url", pooler.url], { cwd, input: user.password });
  const env = { TODO_KEY: randomBytes(32).toString("base64"), TODO_DATABASE_URL: pooler.url };
  const server = await startServer(program, [], { cwd, env });
  t.after(() => server.stop());
  const agent = await connectAgent(`${server.origin}/__clank/mcp`, user);
  t.after(agent.close);

  const titles = [..."abcdefgh"];
  for (const added of await Promise.all(titles.map((title) => agent.call("todos_add", { title })))) todosIn(added);
  const todos = todosIn(await agent.call("todos_list", {}));
  assert.deepEqual(todos.map(({ title }) => title).sort(), titles);
  for (const { _id: id } of todos) {
    todosIn(await agent.call("todos_toggle", { id, version: 1 }));
    todosIn(await agent.call("todos_remove", { id, version: 2 }));
  }
  assert.deepEqual(todosIn(await agent.call("todos_list", {})), []);
});
