// What an operator can teach: tools of their own, instructions, and the choice of tools.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { scratchFolder, startEngine, until } from './support/engine.mjs';
import { connect, run } from './support/gateway.mjs';

const engine = await startEngine();
after(() => engine.stop());
await engine.loadWorld();

const policy = `
[roles.default]
databases = ["shop", "scratch"]
instructions = "Amounts are in euros."

[roles.writer]
mode = "read-write"

[roles.kiosk]
tools = ["customer_names", "list_databases"]

[tools.customer_names]
description = "The names of some customers."
sql = """
SELECT name FROM shop.customers
WHERE id IN {ids:Array(UInt32)} AND ({unless:Nullable(String)} IS NULL OR name != {unless:Nullable(String)}) ORDER BY id"""
arguments = { ids = "Their ids" }

[tools.payroll]
description = "How many salaries there are."
sql = "SELECT count() FROM hr.salaries"

[tools.count_rows]
description = "Counts a table's rows."
sql = "SELECT count() FROM {database:Identifier}.{table:Identifier}"

[tools.add_note]
description = "Adds a note."
sql = "INSERT INTO scratch.notes (id, body) SELECT {id:UInt32}, {body:String}"
`;

function withPolicy(text, more = {}) {
  const file = join(scratchFolder(), 'policy.toml');
  writeFileSync(file, text);
  return { ...engine.tiered, CHGATE_PROFILE: 'agent', CHGATE_POLICY: file, ...more };
}
const toolNames = async (gateway) => (await gateway.client.listTools()).tools.map((tool) => tool.name);

test("a tool's placeholders are its typed arguments, and their values stay data", async (t) => {
  for (const CHGATE_PROFILE of ['agent', 'official', 'tiered']) {
    const gateway = await connect(t, withPolicy(policy, { CHGATE_PROFILE }));
    const tool = (await gateway.client.listTools()).tools.find(({ name }) => name === 'customer_names');
    assert.deepEqual([tool.description, tool.annotations.readOnlyHint], ['The names of some customers.', true]);
    assert.deepEqual(tool.inputSchema, {
      type: 'object',
      properties: {
        ids: { type: 'array', items: { type: 'integer', minimum: 0 }, description: 'Their ids (Array(UInt32))' },
        unless: { type: 'string', description: 'Nullable(String)' },
      },
      required: ['ids'],
    });
    const names = async (args) => (await gateway.json('customer_names', args)).rows.flat();
    assert.deepEqual(await names({ ids: [1, 2], toolCallId: 'x' }), ['Ada', 'Bruno']);
    assert.deepEqual(await names({ ids: '[1, 2]', unless: 'Ada' }), ['Bruno']);
    assert.deepEqual(await names({ ids: [1], unless: "x' OR 1 --" }), ['Ada']);
    assert.match(await gateway.error('customer_names'), /`ids` is required/);
    assert.match(await gateway.error('customer_names', { ids: ['one'] }), /`ids` does not fit Array\(UInt32\)/);
    assert.equal((await gateway.line((record) => record.tool === 'customer_names')).decision, 'ALLOW');
  }
});

test("a tool is judged under the caller's policy, and is listed only where it could run", async (t) => {
  const reader = await connect(t, withPolicy(policy));
  assert.deepEqual((await toolNames(reader)).slice(5), ['count_rows', 'customer_names']);
  assert.doesNotMatch(await reader.error('payroll'), /hr|salaries/);
  assert.equal((await reader.line((record) => record.tool === 'payroll')).decision, 'DENY');
  assert.match(await reader.error('add_note', { id: 77, body: 'no' }), /^Policy denied: .*\(rule: mode\)/);
  assert.deepEqual((await reader.json('count_rows', { database: 'shop', table: 'customers' })).rows, [[3]]);
  assert.match(await reader.error('count_rows', { database: 'hr', table: 'salaries' }), /allow-list/);

  const writer = await connect(t, withPolicy(policy), { args: ['--role', 'writer'] });
  assert.deepEqual((await toolNames(writer)).slice(6), ['add_note', 'count_rows', 'customer_names', 'payroll']);
  assert.deepEqual(await writer.json('add_note', { id: 77, body: "it's" }), { executed: true, kind: 'INSERT', rows_written: 1 });
  assert.equal(await engine.sql("SELECT count() FROM scratch.notes WHERE id = 77 AND body = 'it''s'"), '1');
});

test('a reload changes the tools', async (t) => {
  const env = withPolicy(policy);
  const gateway = await connect(t, env);
  writeFileSync(env.CHGATE_POLICY, '[roles.default]\n[tools.seven]\ndescription = "Seven."\nsql = "SELECT 7"');
  process.kill(gateway.pid, 'SIGHUP');
  await until(async () => (await toolNames(gateway)).includes('seven'));
  assert.deepEqual((await gateway.json('seven')).rows, [[7]]);
  assert.match(await gateway.error('customer_names', { ids: [1] }), /^Unknown tool/);
});

test("the instructions state the release and the default database, then the role's own", async (t) => {
  const release = (await engine.sql('SELECT version()')).split('.').slice(0, 2).join('.');
  const instructions = async (env) => (await connect(t, withPolicy(policy, env))).client.getInstructions();
  const text = await instructions({ CLICKHOUSE_DATABASE: 'shop' });
  assert.ok(text.includes(`ClickHouse ${release}. Default database: shop.`), text);
  assert.ok(text.endsWith('\n\nAmounts are in euros.'));
  assert.match(await instructions({ CLICKHOUSE_DATABASE: 'hr' }), /Default database: none that you may use/);
});

test('a list of tools is exactly what is offered, in any profile', async (t) => {
  const kiosk = await connect(t, withPolicy(policy), { args: ['--role', 'kiosk'] });
  assert.deepEqual(await toolNames(kiosk), ['customer_names', 'list_databases']);
  for (const name of ['query', 'payroll']) assert.match(await kiosk.error(name, { sql: 'SELECT 1' }), /^Unknown tool/);
  const { decision, rule, reason } = await kiosk.line((line) => line.tool === 'payroll');
  assert.deepEqual([decision, rule, reason], ['DENY', 'parameters', 'Unknown tool: payroll']);

  const limited = await connect(t, withPolicy(policy, { CHGATE_TOOLS: 'query,customer_names' }), { args: ['--role', 'kiosk'] });
  assert.deepEqual(await toolNames(limited), ['customer_names']);

  const official = await connect(t, { ...engine.official, CHGATE_TOOLS: 'run_query, search_schema' });
  assert.deepEqual(await toolNames(official), ['run_query', 'search_schema']);
  assert.match((await official.call('search_schema', { pattern: 'customers' })).text, /shop\.customers/);
  assert.match(await official.error('list_databases'), /^Unknown tool/);
});

test('every built-in tool can be named in the list', async (t) => {
  const all = new Set();
  const everything = { ...engine.tiered, CLICKHOUSE_MODE: 'read-write', CHDB_ENABLED: 'true' };
  for (const CHGATE_PROFILE of ['agent', 'official', 'tiered']) {
    for (const name of await toolNames(await connect(t, { ...everything, CHGATE_PROFILE }))) all.add(name);
  }
  assert.deepEqual(await toolNames(await connect(t, { ...everything, CHGATE_TOOLS: [...all].join() })), [...all]);
});

test('a faulty tool stops startup, with its line and the cause', async () => {
  const tool = (lines, name = 't') => `[roles.default]\n[tools.${name}]\n${lines}`;
  const faults = [
    [tool('description = "d"\nsql = "SELEC 1"'), /line 4: sql in \[tools\.t\] does not parse/],
    [tool('description = "d"\nsql = "SELECT {id}"'), /line 4: .*does not parse/],
    [tool('description = "d"\nsql = "SELECT 1; SELECT 2"'), /line 4: .*does not parse/],
    [tool('description = "d"\nsql = "USE shop"'), /line 4: .*does not last/],
    [tool('sql = "SELECT 1"'), /description in \[tools\.t\] is missing/],
    [tool('description = "d"\nquery = "SELECT 1"'), /line 4: unknown key query/],
    [tool('description = "d"\nsql = "SELECT {a:UInt8}"\narguments = { b = "x" }'), /no placeholder \{b:Type\}/],
    [tool('description = "d"\nsql = "SELECT 1"', 'query'), /line 2: .*built-in tool/],
    [tool('description = "d"\nsql = "SELECT 1"', '"top ten"'), /line 2: .*letters, digits/],
    ['[roles.default]\ntools = ["qeury"]', /line 2: .*there is no \[tools\.qeury\]/],
  ];
  for (const [text, cause] of faults) {
    const { status, stderr } = await run(['check', 'SELECT 1'], withPolicy(text));
    assert.equal(status, 2, text);
    assert.match(stderr, cause);
  }
  assert.match((await run(['check', 'SELECT 1'], { CHGATE_TOOLS: 'qeury' })).stderr, /CHGATE_TOOLS .*no tool qeury/);
});

test("a tuple's items have one type in the schema, and values of that type are bound", async (t) => {
  const path = join(scratchFolder(), 'policy.toml');
  writeFileSync(path, '[roles.default]\n[tools.echo]\ndescription = "Echoes."\nsql = "SELECT {p:Tuple(String, UInt8, Bool, Array(UInt8))}"');
  const gateway = await connect(t, { ...engine.tiered, CHGATE_POLICY: path });
  const { inputSchema } = (await gateway.client.listTools()).tools.find(({ name }) => name === 'echo');
  assert.deepEqual(inputSchema.properties.p.items, { type: 'string' });
  for (const p of [['a', '7', 'true', '[1]'], ['a', 7, true, [1]]]) {
    assert.deepEqual((await gateway.json('echo', { p })).rows, [[['a', 7, true, [1]]]]);
  }
});
