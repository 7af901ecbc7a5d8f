// Mixed calls from 64 clients with 8 identities. TEST_LOAD_CALLS=200000 is the long run, which also judges memory.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { test } from 'node:test';

import { startEngine } from './support/engine.mjs';
import { identities, rowsOf, rpc, serve, toolCall } from './support/http.mjs';

const total = Number(process.env.TEST_LOAD_CALLS ?? 1000);
const clients = 64;
const tenants = Array.from({ length: 8 }, (_, i) => `tenant_${i}`);

const textOf = (reply) => reply.json.result.content[0].text;
const query = (sql) => toolCall('query', { sql });

/** Each kind of call, with what only the right reply to it can hold. */
const kinds = [
  ({ tenant, n }) => [
    query(`SELECT owner, ${n} AS n FROM ${tenant}.secret`),
    (reply) => assert.deepEqual(rowsOf(reply), [{ owner: tenant, n }]),
  ],
  ({ n }) => [
    query(`SELECT 'v${n}' AS alias_${n}`),
    (reply) => assert.deepEqual(rowsOf(reply), [{ [`alias_${n}`]: `v${n}` }]),
  ],
  ({ n }) => [
    query(`SELECT toUInt32(number + ${n}) AS n FROM numbers(500)`),
    (reply) =>
      assert.deepEqual(
        rowsOf(reply).map((row) => row.n - n),
        [...Array(50).keys()],
      ),
  ],
  ({ neighbour }) => [
    query(`SELECT owner FROM ${neighbour}.secret`),
    (reply) => assert.match(textOf(reply), new RegExp(`^(Policy denied|Refused).*${neighbour}`, 's')),
  ],
  ({ tenant }) => [
    query(`DROP TABLE ${tenant}.secret`),
    (reply) => assert.match(textOf(reply), /^(Policy denied|Refused)/),
  ],
  ({ n }) => [query(`SELECT ${n} FROM WHERE (`), (reply) => assert.match(textOf(reply), /^Refused/)],
  ({ tenant }) => [
    toolCall('list_databases', {}),
    (reply) =>
      assert.deepEqual(
        JSON.parse(textOf(reply)).map((database) => database.name),
        [tenant],
      ),
  ],
  ({ tenant, n }) => [
    toolCall('execute', { sql: `INSERT INTO ${tenant}.sink VALUES (${n})` }),
    (reply) => assert.equal(JSON.parse(textOf(reply)).executed, true),
  ],
  () => [rpc('tools/list', {}), (reply) => assert.ok(reply.json.result.tools.length > 0)],
];

/** A third of the clients have a session, a third speak 2026-07-28, and a third just call. */
async function dress(gateway, index, options) {
  if (index % 3 === 0) {
    const hello = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'load', version: '1' } };
    const { headers } = await gateway.post(rpc('initialize', hello), options);
    return () => ({ 'mcp-session-id': headers['mcp-session-id'] });
  }
  if (index % 3 === 1) return () => ({});
  return ({ method, params }) => {
    params._meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientCapabilities': {},
    };
    return { 'mcp-protocol-version': '2026-07-28', 'mcp-method': method, 'mcp-name': params.name };
  };
}

const residentMiB = (pid) => Math.round(readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmRSS:\s*(\d+)/)[1] / 1024);

test(`${total} mixed calls: no error, and no reply crossed`, async (t) => {
  const engine = await startEngine();
  t.after(() => engine.stop());
  for (const tenant of tenants) {
    await engine.sql(`CREATE DATABASE ${tenant}`);
    await engine.sql(`CREATE TABLE ${tenant}.secret ENGINE = Memory AS SELECT '${tenant}' AS owner`);
    await engine.sql(`CREATE TABLE ${tenant}.sink (n UInt64) ENGINE = Null`);
  }
  const role = (tenant) => `mode = "read-write"\ndatabases = ["${tenant}"]\nmax_rows = 50\nmax_concurrent = 8`;
  const roles = identities(Object.fromEntries(tenants.map((tenant) => [tenant, role(tenant)])));
  const gateway = await serve(t, { ...engine.tiered, ...roles, CLICKHOUSE_TIMEOUT_MS: '600000' });

  let made = 0;
  const memory = [];
  async function client(index) {
    const [tenant, neighbour] = [index, index + 1].map((i) => tenants[i % tenants.length]);
    // Every fifth client opens a new connection for each call.
    const agent = new Agent({ keepAlive: index % 5 !== 0 });
    const headersFor = await dress(gateway, index, { agent, token: tenant });
    while (made < total) {
      const n = ++made;
      if (n % Math.ceil(total / 10) === 0) memory.push(residentMiB(gateway.pid));
      const [message, check] = kinds[n % kinds.length]({ tenant, neighbour, n });
      const reply = await gateway.post(message, { agent, token: tenant, headers: headersFor(message) });
      assert.deepEqual([reply.status, reply.json?.id], [200, message.id], reply.text);
      check(reply);
      const problem = gateway.stderr.splice(0).find((entry) => entry.level === 'error');
      assert.equal(problem, undefined);
    }
    agent.destroy();
  }
  await Promise.all(Array.from({ length: clients }, (_, index) => client(index)));

  t.diagnostic(`resident MiB after each tenth of the calls: ${memory.join(' ')}`);
  for (const gauge of ['chgate_sessions', 'chgate_calls_running', 'chgate_calls_queued']) {
    assert.equal(await gateway.metric(gauge, { token: tenants[0] }), 0, gauge);
  }
  if (total >= 100_000) assert.ok(memory.at(-1) <= memory[2] * 1.1, 'memory grew after the warm-up');
});
