// Streamable HTTP in every revision, the older SSE transport, sessions and replicas.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { after, test } from 'node:test';

import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';

import { startEngine, until } from './support/engine.mjs';
import { newClient } from './support/gateway.mjs';
import { connectHttp, identities, rowsOf, rpc, serve, staticToken, toolCall } from './support/http.mjs';

const engine = await startEngine();
after(() => engine.stop());
const env = { ...engine.tiered, ...staticToken, CLICKHOUSE_MODE: 'admin', CLICKHOUSE_ALLOW_DELETE: 'true' };
const gateway = await serve({ after }, env);
const replica = await serve({ after }, env);

const select = (value) => toolCall('query', { sql: `SELECT ${value} AS n` });
const initialize = (protocolVersion, capabilities = {}) =>
  rpc('initialize', { protocolVersion, capabilities, clientInfo: { name: 'bare', version: '7' } });

async function openSession(server, { revision = '2025-11-25', capabilities, token } = {}) {
  const reply = await server.post(initialize(revision, capabilities), token && { token });
  assert.equal(reply.json.result.protocolVersion, revision);
  return { 'mcp-session-id': reply.headers['mcp-session-id'] };
}

for (const [name, options] of Object.entries({
  'the 1.x client': { sdk: 1 },
  'the 2.x client': { sdk: 2 },
  'the 2.x client speaking 2026-07-28': { sdk: 'stateless' },
  'the 1.x client over SSE': { path: '/sse' },
})) {
  test(`${name} lists tools, gets its own answers and is refused`, async (t) => {
    const { client, json, error } = await gateway.connect(t, options);
    assert.ok((await client.listTools()).tools.some((tool) => tool.name === 'query'));
    const numbers = [1, 2, 3, 4, 5, 6];
    const results = await Promise.all(numbers.map((n) => json('query', { sql: `SELECT ${n} AS n` })));
    assert.deepEqual(
      results.map((result) => result.data[0].n),
      numbers,
    );
    assert.match(await error('query', { sql: 'SELECT 1; SELECT 2' }), /^Refused/);
  });
}

test('each revision with sessions is served', async () => {
  for (const revision of ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25']) {
    const headers = { ...(await openSession(gateway, { revision })), 'mcp-protocol-version': revision };
    const noted = await gateway.post({ jsonrpc: '2.0', method: 'notifications/initialized' }, { headers });
    assert.deepEqual([noted.status, noted.text], [202, '']);
    assert.deepEqual(rowsOf(await gateway.post(select(1), { headers })), [{ n: 1 }]);
    const unknown = await gateway.post(rpc('no/such'), { headers });
    assert.deepEqual([unknown.status, unknown.json.error.code], [200, -32601]);
  }
  const future = await gateway.post(select(1), { headers: { 'mcp-protocol-version': '2099-01-01' } });
  assert.deepEqual([future.status, future.json.error.data.requested], [400, '2099-01-01']);
});

test('a batch is answered up to 2025-03-26, and refused from then on', async () => {
  const batch = [select(1), { jsonrpc: '2.0', method: 'notifications/initialized' }, rpc('ping'), 5];
  const headers = await openSession(gateway, { revision: '2025-03-26' });
  const { json } = await gateway.post(batch, { headers });
  assert.deepEqual(
    json.map((reply) => reply.id ?? reply.error.code),
    [batch[0].id, batch[2].id, -32600],
  );
  assert.equal((await gateway.post([batch[1]], { headers })).status, 202);
  assert.equal((await gateway.post([], { headers })).status, 400);
  assert.equal((await gateway.post(Array(33).fill(rpc('ping')), { headers })).status, 413);
  assert.equal((await gateway.post(batch, { headers: await openSession(gateway) })).status, 400);
});

test('2026-07-28 headers must say what the body says', async () => {
  const call = select(1);
  call.params._meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  const good = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': 'query' };
  const post = (changes) => gateway.post(call, { headers: { ...good, ...changes } });
  for (const changes of [{}, { 'mcp-name': `=?base64?${btoa('query')}?=` }, { 'mcp-session-id': 'ignored' }]) {
    const reply = await post(changes);
    assert.deepEqual(rowsOf(reply), [{ n: 1 }]);
    assert.equal(reply.headers['mcp-session-id'], undefined);
  }
  for (const changes of [
    { 'mcp-protocol-version': undefined },
    { 'mcp-protocol-version': '2025-11-25' },
    { 'mcp-method': undefined },
    { 'mcp-method': 'tools/list' },
    { 'mcp-name': undefined },
    { 'mcp-name': 'execute' },
    { 'mcp-name': 'quer%79' },
    { 'mcp-name': '=?base64?cXVlcnk?=' },
    { 'mcp-name': '=?base64?=' },
    { 'mcp-name': ['query', 'execute'] },
  ]) {
    const { status, json } = await post(changes);
    assert.deepEqual([status, json.error?.code, json.id], [400, -32020, call.id], JSON.stringify(changes));
  }
  const older = await gateway.post(select(1), { headers: { 'mcp-name': 'list_tables' } });
  assert.equal(older.json.error.code, -32020);
});

test('a session belongs to its identity, and ends with DELETE', async (t) => {
  const shared = await serve(t, { ...engine.tiered, ...identities({ ada: '', bob: '' }) });
  const headers = await openSession(shared, { token: 'ada' });
  const status = async (token) => (await shared.post(select(1), { headers, token })).status;
  const end = async (token) => (await shared.request('/mcp', { method: 'DELETE', headers, token })).status;
  assert.deepEqual([await status('bob'), await end('bob'), await status('ada')], [404, 404, 200]);
  assert.deepEqual([await end('ada'), await status('ada')], [200, 404]);

  const { transport } = await shared.connect(t, { path: '/sse', token: 'ada' });
  const path = transport._endpoint.pathname + transport._endpoint.search;
  assert.match(path, /^\/messages\/\?session_id=\w{32}$/);
  assert.equal((await shared.post(select(1), { path, token: 'bob' })).status, 404);
  assert.equal((await shared.post(select(1), { path })).status, 401);
  assert.equal((await shared.post('{}', { path, token: 'ada' })).status, 400);
  assert.equal(await shared.metric('chgate_sessions', { token: 'ada' }), 1);
  await transport.close();
  await until(async () => (await shared.metric('chgate_sessions', { token: 'ada' })) === 0);
});

test('a call needs no session, or may bring any other', async () => {
  for (const headers of [
    {},
    { 'mcp-session-id': 'from-the-server-that-ran-here-before' },
    await openSession(replica),
  ]) {
    assert.deepEqual(rowsOf(await gateway.post(select(2), { headers })), [{ n: 2 }]);
  }
  await gateway.line((record) => record.decision === 'ALLOW' && record.client === 'bare/7');
});

/** Sends each request to the next of `replicas` in turn. */
async function startBalancer(t, replicas) {
  let turn = 0;
  const balancer = createServer((incoming, outgoing) => {
    const { port } = replicas[turn++ % replicas.length];
    const options = { host: '127.0.0.1', port, path: incoming.url, method: incoming.method, headers: incoming.headers };
    incoming.pipe(request(options, (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers))));
  }).listen(0, '127.0.0.1');
  t.after(() => balancer.close().closeAllConnections());
  await once(balancer, 'listening');
  return `http://127.0.0.1:${balancer.address().port}/mcp`;
}

test('two replicas behind a balancer serve every call, page tokens included', async (t) => {
  await engine.sql('CREATE DATABASE paged');
  for (const name of 'abcd') await engine.sql(`CREATE TABLE paged.${name} (x UInt8) ENGINE = Memory`);
  const replicas = await Promise.all([1, 2].map(() => serve(t, { ...engine.official, ...staticToken })));
  const url = await startBalancer(t, replicas);
  for (const sdk of [1, 'stateless']) {
    const { json } = await connectHttp(t, url, { sdk, token: staticToken.CLICKHOUSE_MCP_AUTH_TOKEN });
    let names = '';
    let page = {};
    do {
      page = await json('list_tables', { database: 'paged', page_size: 1, page_token: page.next_page_token });
      names += page.tables[0].name;
    } while (page.next_page_token);
    assert.equal(names, 'abcd');
  }
  for (const each of replicas) await each.line((record) => record.tool === 'list_tables');
});

/** A 1.x client whose human gives `answer()`. */
function clientWithHuman(answer) {
  const client = newClient(1, { capabilities: { elicitation: {} } });
  client.setRequestHandler(ElicitRequestSchema, answer);
  return client;
}

async function tableToEmpty(name) {
  await engine.sql(`CREATE TABLE default.${name} ENGINE = MergeTree ORDER BY number AS SELECT number FROM numbers(3)`);
  return { sql: `TRUNCATE TABLE default.${name}`, rows: () => engine.sql(`SELECT count() FROM default.${name}`) };
}

for (const path of ['/mcp', '/sse']) {
  test(`a call on ${path} asks the human, and lends out its worker meanwhile`, async (t) => {
    const single = await serve(t, { ...env, CLICKHOUSE_MCP_MAX_WORKERS: '1', CHGATE_MAX_QUEUE: '1' });
    const { sql, rows } = await tableToEmpty(`asked_${path.slice(1)}`);
    let meanwhile;
    const client = clientWithHuman(async () => {
      meanwhile = rowsOf(await single.post(select(3)));
      return { action: 'accept', content: { confirm: true } };
    });
    const { json } = await single.connect(t, { client, path });
    assert.equal((await json('execute', { sql })).executed, true);
    assert.deepEqual([meanwhile, await rows()], [[{ n: 3 }], '0']);
  });
}

test("a replica asks the human of another replica's session", async (t) => {
  const { sql, rows } = await tableToEmpty('moved');
  const session = await openSession(gateway, { capabilities: { elicitation: {} } });
  const client = clientWithHuman(() => ({ action: 'decline' }));
  const { call } = await replica.connect(t, { client, sessionId: session['mcp-session-id'] });
  assert.match((await call('execute', { sql })).text, /^Statement cancelled/);
  assert.equal(await rows(), '3');
});

test('a drain refuses a call that still waits for its human', async (t) => {
  const leaving = await serve(t, { ...env, CHGATE_DRAIN_TIMEOUT_MS: '600000' });
  const { sql, rows } = await tableToEmpty('unanswered');
  const client = clientWithHuman(() => new Promise(() => leaving.child.kill('SIGTERM')));
  const { call } = await leaving.connect(t, { client });
  assert.match((await call('execute', { sql })).text, /shutting down/);
  assert.equal(await rows(), '3');
});
