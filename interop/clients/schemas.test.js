// Schemas derived from Rust types, and the results that both TypeScript clients check against them.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import * as current from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { LEGACY, MODERN } from "../harness/agent.js";
import { build, startServer } from "../harness/server.js";

const server = await startServer(await build("conformance-server"), ["--derived-schemas"]);
after(() => server.stop());

const visit = {
  place: [52.5, 13.4],
  room: ["B", 12],
  priority: "High",
  email: "ada@example.test",
  phone: "555-0100",
  notes: { any: ["thing"] },
};
const thread = { text: "a", replies: [{ text: "b", replies: [{ text: "c", replies: [] }] }] };

/** Every object in a JSON value, the value itself included. */
function* objectsIn(value) {
  if (typeof value !== "object" || value === null) return;
  if (!Array.isArray(value)) yield value;
  for (const member of Object.values(value)) yield* objectsIn(member);
}

for (const [name, sdk, version] of [
  ["client 2", current, MODERN],
  ["client 2", current, LEGACY],
  ["SDK 1", { Client, StreamableHTTPClientTransport }, LEGACY],
]) {
  test(`${name} under ${version}`, async (t) => {
    const options = version === MODERN ? { versionNegotiation: { mode: "auto" } } : {};
    const client = new sdk.Client({ name: "interop", version: "1.0.0" }, options);
    const transport = new sdk.StreamableHTTPClientTransport(new URL("/mcp", server.origin));
    await client.connect(transport);
    t.after(() => client.close());
    assert.equal(transport.protocolVersion, version);

    // Once it has listed the tools, the client checks every result against its output schema.
    const tools = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));
    const call = (name, args) => client.callTool({ name, arguments: args });
    const value = async (name, args) => (await call(name, args)).structuredContent.value;

    await t.test("the schemas have nothing that a provider refuses", () => {
      for (const schema of objectsIn([tools.visit, tools.update, tools.thread.outputSchema])) {
        for (const keyword of ["$ref", "oneOf", "const", "nullable"]) assert.equal(schema[keyword], undefined);
        if (schema.type === "array") assert.equal(typeof schema.items, "object");
        if (schema.type === "integer") assert.equal(schema.format, undefined);
      }
      assert.deepEqual(tools.visit.inputSchema.properties.priority.enum, ["Low", "High"]);
    });

    await t.test("the SDK's validator takes good arguments and refuses bad ones", () => {
      const fits = (name, args) => new AjvJsonSchemaValidator().getValidator(tools[name].inputSchema)(args).valid;
      assert.ok(fits("visit", visit) && fits("thread", thread) && fits("update", { due: null }));
      assert.ok(!fits("visit", { ...visit, phone: "5550100" }));
      assert.ok(!fits("thread", { text: "a", replies: [{ replies: [] }] }));
    });

    await t.test("tuples, enums, formats and recursion come back whole", async () => {
      assert.deepEqual(await value("visit", visit), visit);
      const other = { ...visit, priority: null, email: "jürgen@example.test" };
      assert.deepEqual(await value("visit", other), other);
      assert.deepEqual(await value("thread", thread), thread);
    });

    await t.test("null clears a field", async () => {
      assert.equal(await value("update", { due: null, owner: null, rank: null }), "Some(None) Some(None) 0");
      assert.equal(await value("update", {}), "None None 0");
    });

    await t.test("an explicit result fits its own schema", async () => {
      assert.deepEqual((await call("count", { count: 3 })).structuredContent, { count: 3 });
    });

    await t.test("a refusal names its cause", async () => {
      for (const [change, cause] of [
        [{ email: "not an address" }, /email/],
        [{ priority: "Urgent" }, /Low.*High/],
      ]) {
        const result = await call("visit", { ...visit, ...change });
        assert.equal(result.isError, true);
        assert.match(result.content[0].text, cause);
      }
    });
  });
}
