// The operator's hook, between a real client and the real engine.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { after, beforeEach, test } from 'node:test';

import { root, startEngine, userXml } from './support/engine.mjs';
import { connect } from './support/gateway.mjs';
import { identities, serve } from './support/http.mjs';

const role = (name, grant) => `<${name}><grants><query>GRANT ${grant}</query></grants></${name}>`;
const engine = await startEngine({
  roles: role('everything', 'SELECT, INSERT ON *.*') + role('notes_only', 'SELECT ON scratch.notes'),
  users: userXml('gateway', { extra: '<grants><query>GRANT everything, notes_only</query></grants>' }),
});
after(() => engine.stop());
await engine.loadWorld();

const replying = (body) => (response) => response.end(typeof body === 'string' ? body : JSON.stringify(body));
let asked;
let respond;
beforeEach(() => {
  asked = [];
  respond = replying({ allow: true });
});
const hook = createServer(async (request, response) => {
  asked.push({ url: request.url, authorization: request.headers.authorization, ...(await json(request)) });
  respond(response);
});
await once(hook.listen(0, '127.0.0.1'), 'listening');
after(() => hook.close().closeAllConnections());

const variables = {
  ...engine.tiered,
  ...identities({ writer: 'mode = "read-write"\ndatabases = ["shop", "scratch"]' }),
  CLICKHOUSE_USER: 'gateway',
  CLICKHOUSE_ROLE: 'everything',
  CHGATE_HOOK_URL: `http://gate:hunter2@127.0.0.1:${hook.address().port}/ask?key=a`,
  CHGATE_HOOK_TIMEOUT_MS: '30000',
};
const gateway = await serve({ after }, variables);
const insert = (id) => ({ sql: `INSERT INTO scratch.notes (id) VALUES (${id})` });
const inserted = async (id) => (await engine.sql(`SELECT count() FROM scratch.notes WHERE id = ${id}`)) !== '0';

test('it is asked about every request, with the identity and the decision', async (t) => {
  const caller = await gateway.connect(t, { token: 'writer' });
  await caller.client.listTools();
  await caller.json('list_tables', { database: 'shop' });
  await caller.json('query', { sql: 'SELECT count() FROM shop.orders' });

  assert.deepEqual(
    asked.map(({ request, decision }) => [request.method, decision?.decision]),
    [
      ['initialize', undefined],
      ['tools/list', undefined],
      ['tools/call', 'ALLOW'],
      ['tools/call', 'ALLOW'],
    ],
  );
  const { request, decision, ...rest } = asked.at(-1);
  assert.deepEqual(rest, {
    url: '/ask?key=a',
    authorization: `Basic ${btoa('gate:hunter2')}`,
    version: 1,
    identity: 'writer',
    role: 'writer',
    address: '127.0.0.1',
  });
  assert.equal(request.params.arguments.sql, 'SELECT count() FROM shop.orders');
  assert.deepEqual([decision.class, decision.kind], ['read', 'SELECT']);
  assert.deepEqual(decision.objects, [{ database: 'shop', name: 'orders', access: 'read' }]);
});

test('it can refuse, and cannot allow what the policy refused', async (t) => {
  const caller = await gateway.connect(t, { token: 'writer' });
  assert.match(await caller.error('query', { sql: 'SELECT * FROM hr.salaries' }), /^Policy denied/);
  assert.equal(asked.at(-1).decision.decision, 'DENY');

  respond = replying({ allow: false, reason: 'Closed for stocktaking', audit: { shift: 'night' } });
  assert.match(await caller.error('execute', insert(80)), /Closed for stocktaking/);
  assert.ok(!(await inserted(80)));
  const record = await gateway.line((line) => line.rule === 'hook' && line.tool === 'execute');
  assert.deepEqual([record.decision, record.hook], ['DENY', { shift: 'night' }]);
  await caller.error('list_databases');
  await caller.error('preview', insert(80));
  await assert.rejects(caller.client.listTools(), /Closed for stocktaking/);
});

test("it sets one call's audit fields, settings, role and timeout", async (t) => {
  const caller = await gateway.connect(t, { token: 'writer' });
  const sql = "SELECT currentRoles() AS roles, getSetting('max_block_size') = 77 AS changed";
  respond = replying({
    allow: true,
    reason: null,
    audit: { ticket: 12, identity: 'root' },
    settings: { max_block_size: 77 },
    clickhouse_role: 'notes_only',
  });
  assert.deepEqual((await caller.json('query', { sql })).data, [{ roles: ['notes_only'], changed: 1 }]);
  const record = await gateway.line((line) => line.hook?.ticket);
  assert.deepEqual([record.identity, record.hook], ['writer', { ticket: '12', identity: 'root' }]);
  assert.match(await caller.error('query', { sql: 'SELECT * FROM shop.orders' }), /ACCESS_DENIED/);

  // This engine has no custom settings, so it is its error that shows one arriving.
  respond = replying({ allow: true, settings: { SQL_tenant: 'a' } });
  assert.match(await caller.error('query', { sql }), /Code: 115.*SQL_tenant/);

  respond = replying({ allow: true, timeout_ms: 100 });
  assert.match(await caller.error('query', { sql: 'SELECT sleep(3)' }), /time/i);
  respond = replying({ allow: true });
  assert.deepEqual((await caller.json('query', { sql })).data, [{ roles: ['everything'], changed: 0 }]);
});

test('an answer that cannot be honoured in full is a refusal', async (t) => {
  const caller = await gateway.connect(t, { token: 'writer' });
  const settings = [
    'readonly',
    'database',
    'query',
    'user',
    'role',
    'param_t',
    'enable_analyzer',
    'dialect',
    'profile',
    'a = 1, b',
  ];
  const answers = [
    ...['', 'OK', '[]', {}, { allow: 'true' }, { allow: true, refuse: true }].map(replying),
    ...[
      { timeout_ms: 0 },
      { timeout_ms: '5' },
      { clickhouse_role: 1 },
      { audit: { a: [] } },
      { reason: 'x'.repeat(2 << 20) },
    ].map((more) => replying({ allow: true, ...more })),
    ...settings.map((name) => replying({ allow: true, settings: { [name]: '0' } })),
    (response) => response.writeHead(500).end('{"allow":true}'),
    (response) => response.writeHead(307, { location: '/ask' }).end(),
    (response) => response.destroy(),
  ];
  for (const [i, answer] of answers.entries()) {
    respond = answer;
    assert.match(await caller.error('execute', insert(81)), /hook gave no usable answer/, `answer ${i}`);
  }
  assert.ok(!(await inserted(81)));
  await gateway.line((line) => /CHGATE_HOOK_URL: the setting readonly/.test(line.message));
  assert.doesNotMatch(JSON.stringify(gateway.stderr), /hunter2/);

  respond = replying({ allow: true });
  await caller.json('execute', insert(81));
  hook.closeAllConnections();
  await caller.json('list_databases');
});

test('a hook that hangs, or drips its answer, is a refusal', async (t) => {
  function drip(response) {
    const timer = setInterval(() => response.write(' '), 20);
    response.on('close', () => clearInterval(timer));
  }
  for (respond of [() => {}, drip]) {
    const connecting = connect(t, { ...variables, CHGATE_HOOK_TIMEOUT_MS: '200' }, { args: ['--role', 'writer'] });
    await assert.rejects(connecting, /hook gave no usable answer/);
  }
});

test('the example asks for a ticket with every change', async (t) => {
  const example = spawn(process.execPath, [join(root, 'examples/hook.mjs'), '0']);
  t.after(() => example.kill());
  const [url] = await once(createInterface({ input: example.stdout }), 'line');
  const caller = await connect(t, { ...variables, CHGATE_HOOK_URL: url }, { args: ['--role', 'writer'] });

  assert.deepEqual((await caller.json('query', { sql: "SELECT getSetting('log_comment') AS c" })).data, [
    { c: 'local' },
  ]);
  assert.match(await caller.error('execute', insert(82)), /needs a ticket/);
  await caller.client.callTool({ name: 'execute', arguments: insert(82), _meta: { ticket: 'T-1' } });
  assert.ok(await inserted(82));
  await caller.line((line) => line.hook?.ticket === 'T-1');

  example.kill();
  await once(example, 'exit');
  assert.match(await caller.error('list_databases'), /hook gave no usable answer/);
});
