// The protocol itself, over bare pipes.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';

import Ajv from 'ajv';
import Ajv2020 from 'ajv/dist/2020.js';

import { baseEnv, program, root, sanitized, scratchFolder, startEngine, until } from './support/engine.mjs';
import { connect, jsonLines, run, start } from './support/gateway.mjs';

const engine = await startEngine();
after(() => engine.stop());

const request = (id, method, params) => ({ jsonrpc: '2.0', id, method, params });
const query = (id, sql) => request(id, 'tools/call', { name: 'query', arguments: { sql } });
const hello = (protocolVersion) => ({ protocolVersion, capabilities: {}, clientInfo: { name: 'raw', version: '1' } });
const meta = (revision) => ({
  _meta: { 'io.modelcontextprotocol/protocolVersion': revision, 'io.modelcontextprotocol/clientCapabilities': {} },
});
const slow = (mark) => `SELECT sum(sleepEachRow(0.05)), '${mark}' FROM numbers(2000) SETTINGS max_block_size = 1`;
const running = (mark, count) =>
  until(async () => (await engine.sql(`SELECT count() FROM system.processes WHERE query LIKE '%sleep%${mark}%' AND query_id != queryID()`)) === String(count));

function open(t, env = {}) {
  const child = start([], { ...engine.tiered, ...env });
  t.after(() => child.kill());
  const replies = jsonLines(child.stdout);
  const log = jsonLines(child.stderr);
  const send = (message) => child.stdin.write(`${typeof message === 'string' ? message : JSON.stringify(message)}\n`);
  /** Sends a message and gives the next reply. */
  const ask = (message) => {
    const index = replies.length;
    send(message);
    return until(() => replies[index]);
  };
  return { child, replies, log, send, ask };
}

test('each revision is agreed to, and an unknown one gets the newest with a handshake', async (t) => {
  const { ask } = open(t);
  for (const revision of ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25']) {
    assert.equal((await ask(request(1, 'initialize', hello(revision)))).result.protocolVersion, revision);
    assert.equal((await ask(query('q', 'SELECT 1'))).result.isError, false);
  }
  assert.equal((await ask(request(1, 'initialize', hello('2099-01-01')))).result.protocolVersion, '2025-11-25');
  assert.deepEqual(await ask(request(2, 'ping')), { jsonrpc: '2.0', id: 2, result: {} });
});

test('2026-07-28 needs no handshake', async (t) => {
  const { ask } = open(t);
  const { result } = await ask(request(1, 'tools/call', { name: 'query', arguments: { sql: 'SELECT 1' }, ...meta('2026-07-28') }));
  assert.deepEqual([result.resultType, JSON.parse(result.content[0].text).rows], ['complete', 1]);
  const { error } = await ask(request(2, 'tools/list', meta('2099-01-01')));
  assert.deepEqual([error.code, error.data.requested, error.data.supported[0]], [-32022, '2099-01-01', '2026-07-28']);
  assert.equal((await ask(request(3, 'server/discover', {}))).error.code, -32602);
});

const schemas = join(root, '../shared/mcp-schema');
for (const revision of ['2025-06-18', '2025-11-25', '2026-07-28']) {
  test(`results fit the published schema of ${revision}`, { skip: !existsSync(schemas) && 'no schemas beside the checkout' }, async (t) => {
    const schema = JSON.parse(readFileSync(join(schemas, `${revision}.json`), 'utf8'));
    const ajv = new (schema.$defs ? Ajv2020 : Ajv)({ strict: false, validateFormats: false }).addSchema(schema, 'mcp');
    const { ask } = open(t, { CHGATE_PROFILE: 'official', CHDB_ENABLED: 'true' });
    const stateless = revision === '2026-07-28';
    for (const [type, method, params] of [
      stateless ? ['DiscoverResult', 'server/discover'] : ['InitializeResult', 'initialize', hello(revision)],
      ['ListToolsResult', 'tools/list'],
      ['CallToolResult', 'tools/call', { name: 'run_query', arguments: { query: 'SELECT 1' } }],
      ['CallToolResult', 'tools/call', { name: 'run_query', arguments: { query: 'SELEC' } }],
      ['ListPromptsResult', 'prompts/list'],
      ['GetPromptResult', 'prompts/get', { name: 'chdb_initial_prompt' }],
    ]) {
      const { result } = await ask(request(1, method, { ...params, ...(stateless && meta(revision)) }));
      assert.ok(ajv.validate(`mcp#/${schema.$defs ? '$defs' : 'definitions'}/${type}`, result), `${type}: ${ajv.errorsText()}`);
    }
  });
}

test('a bad message gets an error that names its fault, and the server goes on', async (t) => {
  const { ask, send } = open(t, { CHGATE_MAX_MESSAGE_BYTES: '100000' });
  for (const [message, id, code, cause] of [
    ['{"jsonrpc": oops}', undefined, -32700, /Not JSON.*column 13/],
    [query(6, 'SELECT \ud800'), 6, -32700, /Not JSON.*surrogate/],
    ['['.repeat(5000), undefined, -32700, /deeper than 64/],
    ['[]', undefined, -32600, /Invalid request/],
    ['42', undefined, -32600, /Invalid request/],
    [{ id: 1, method: 'ping' }, 1, -32600, /jsonrpc/],
    [request({}, 'ping'), undefined, -32600, /id/],
    [request(2, 'no/such'), 2, -32601, /no\/such/],
    [request(3, 'tools/call', []), 3, -32602, /params must be an object/],
    [request(4, 'tools/call', { name: 'query', arguments: 'x' }), 4, -32602, /arguments must be an object/],
    [query(5, 'x'.repeat(1_000_000)), 5, -32600, /longer than 100000 bytes \(CHGATE_MAX_MESSAGE_BYTES\)/],
    [{ method: 'ping', params: { pad: 'x'.repeat(1_000_000), id: 1 }, jsonrpc: '2.0', id: 'last' }, 'last', -32600, /longer than/],
    [{ method: 'ping', params: { pad: 'x'.repeat(1_000_000), id: 1 } }, undefined, -32600, /longer than/],
  ]) {
    const reply = await ask(message);
    assert.deepEqual([reply.id, reply.error.code], [id, code]);
    assert.match(reply.error.message, cause);
  }
  send('\r');
  send({ jsonrpc: '2.0', method: 'notifications/unknown' });
  assert.equal((await ask(`\ufeff${JSON.stringify(request(6, 'ping'))}\r`)).id, 6);
});

test('a batch gets one array of answers', async (t) => {
  const replies = await open(t).ask([request(1, 'ping'), { jsonrpc: '2.0', method: 'notifications/initialized' }, query(2, 'SELECT 1')]);
  assert.deepEqual(replies.map((reply) => [reply.id, 'result' in reply]), [[1, true], [2, true]]);
  assert.match((await open(t).ask(Array(33).fill(request(1, 'ping')))).error.message, /32 messages at most/);
});

test('a slow call holds up no other, and cancelling kills it without an answer', async (t) => {
  const { ask, send, replies, log } = open(t);
  send(query('slow', slow('cancelled')));
  await running('cancelled', 1);
  assert.equal((await ask(query('fast', 'SELECT 1'))).id, 'fast');
  send({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 'slow' } });
  await running('cancelled', 0);
  await until(() => log.some((line) => line.status === 'cancelled'));
  await ask(request('last', 'ping'));
  assert.deepEqual(replies.map((reply) => reply.id), ['fast', 'last']);
});

test('calls past the workers wait, those past the queue are refused, and lookups pass both', async (t) => {
  const { ask, send, replies } = open(t, { CLICKHOUSE_MCP_MAX_WORKERS: '1', CHGATE_MAX_QUEUE: '1' });
  send(query(1, slow('queued')));
  send(query(2, 'SELECT 2'));
  assert.match((await ask(query(3, 'SELECT 3'))).error.message, /CHGATE_MAX_QUEUE/);
  assert.equal((await ask(request(4, 'tools/call', { name: 'list_databases' }))).id, 4);
  await ask({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 1 } });
  assert.deepEqual(replies.map((reply) => reply.id), [3, 4, 2]);
});

test('many calls at once each get their own answer', async (t) => {
  const gateway = await connect(t, engine.tiered);
  const numbers = [...Array(100).keys()];
  const answers = await Promise.all(numbers.map((n) => gateway.json('query', { sql: `SELECT ${n} AS n` })));
  assert.deepEqual(answers.map((answer) => answer.data[0].n), numbers);
});

for (const [how, end] of [
  ['SIGTERM', (child) => child.kill()],
  ['a client that goes away', (child) => [child.stdin, child.stdout].forEach((stream) => stream.destroy())],
]) {
  test(`${how} ends the server and its queries`, async (t) => {
    const { child, send } = open(t);
    send(query(1, slow('ended')));
    await running('ended', 1);
    end(child);
    assert.deepEqual(await once(child, 'exit'), [0, null]);
    await running('ended', 0);
  });
}

test('SIGTERM ends a server whose output nobody reads', async (t) => {
  const child = start([], engine.tiered);
  t.after(() => child.kill('SIGKILL'));
  const log = jsonLines(child.stderr);
  child.stdin.write(`${JSON.stringify(query(1, "SELECT repeat('x', 900000)"))}\n`);
  await until(() => log.some((line) => line.status === 'ok'));
  child.kill();
  assert.deepEqual(await once(child, 'exit'), [0, null]);
});

test('a message with too many values is refused before a tree is built of it', async (t) => {
  const { ask, child, log } = open(t);
  const reply = await ask(`{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":[${'{"":{}},'.repeat(2_000_000)}0]}}`);
  assert.equal(reply.id, 1);
  assert.match(reply.error.message, /over 300000 JSON values/);
  await until(() => log.some((line) => line.decision === 'DENY' && line.rule === 'budget'));
  const peakKiB = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]);
  assert.ok(peakKiB < 128 * 1024, `${peakKiB} KiB`);
});

test('piped requests are answered before the server ends', async () => {
  const { status, stdout } = await run([], engine.tiered, JSON.stringify(query(1, 'SELECT sleep(0.2)')));
  assert.deepEqual([status, JSON.parse(stdout).result.isError], [0, false]);
});

test('requests in a plain file are answered too', () => {
  const path = join(scratchFolder(), 'requests.jsonl');
  writeFileSync(path, [1, 2, 3].map((id) => JSON.stringify(query(id, 'SELECT 1'))).join('\n'));
  const options = { env: { ...baseEnv, ...engine.tiered }, stdio: [openSync(path), 'pipe', 'ignore'], encoding: 'utf8' };
  const replies = execFileSync(program, options).trim().split('\n');
  assert.deepEqual(replies.map((line) => JSON.parse(line).id).sort(), [1, 2, 3]);
});

test('every call is answered when the system allows no more threads', { skip: sanitized }, async (t) => {
  const { child, replies, ask, send } = open(t);
  let stderr = '';
  child.stderr.on('data', (chunk) => (stderr += chunk));
  await ask(query('first', 'SELECT sleep(0.1)'));
  // Too little room for another thread's stack.
  const mappedKiB = Number(/VmSize:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]);
  execFileSync('prlimit', [`--pid=${child.pid}`, `--as=${(mappedKiB + 6000) * 1024}`]);
  const ids = Array.from({ length: 8 }, (_, n) => n + 1);
  for (const id of ids) send(query(id, 'SELECT sleep(0.1)'));
  await until(() => replies.length > ids.length);
  assert.deepEqual(replies.slice(1).filter(({ result }) => result?.isError === false).map(({ id }) => id).sort(), ids);
  assert.match(stderr, /Starting a thread failed/);
});

test('closed input ends the server, and a closed stderr keeps it from starting', () => {
  const status = (redirection) =>
    spawnSync('sh', ['-c', `exec "$0" ${redirection}`, program], { env: baseEnv, timeout: 60_000 }).status;
  assert.deepEqual([status('<&-'), status('2>&-')], [0, 1]);
});

test('a bad variable stops the start with a JSON line that names it', async () => {
  for (const variable of [{ CLICKHOUSE_MODE: 'root' }, { CLICKHOUSE_MAX_ROWS: 'many' }, { CHGATE_MAX_BYTE: '1' }]) {
    const { status, stdout, stderr } = await run([], variable);
    assert.deepEqual([status, stdout], [1, '']);
    assert.ok(JSON.parse(stderr).message.includes(Object.keys(variable)[0]), stderr);
  }
});
