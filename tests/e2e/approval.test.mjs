// Human approval of destructive statements, with the official clients on both transports.
import assert from 'node:assert/strict';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, beforeEach, test } from 'node:test';

import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';

import { scratchFolder, startEngine } from './support/engine.mjs';
import { connect, newClient } from './support/gateway.mjs';
import { identities, rpc, serve, staticToken } from './support/http.mjs';

const engine = await startEngine();
after(() => engine.stop());
await engine.sql('CREATE DATABASE shop');
const env = { ...engine.tiered, CLICKHOUSE_DATABASE: 'shop', CLICKHOUSE_MODE: 'admin', CLICKHOUSE_ALLOW_DELETE: 'true' };

const fill = () => engine.sql('CREATE OR REPLACE TABLE shop.events ENGINE = MergeTree ORDER BY n AS SELECT number AS n FROM numbers(10)');
const rows = async () => Number(await engine.sql('SELECT count() FROM shop.events'));
beforeEach(fill);

const accept = (content = {}) => ({ action: 'accept', content: { confirm: true, ...content } });
const approvalLine = (gateway, matches) => gateway.line((line) => line.audit === 'approval' && matches(line));

/** A client whose user answers with `user.answer()`, and keeps each question in `user.questions`. */
function clientOf(user, sdk) {
  const client = newClient(sdk, { capabilities: { elicitation: {} } });
  user.questions = [];
  client.setRequestHandler(sdk === 1 ? ElicitRequestSchema : 'elicitation/create', ({ params }) => {
    user.questions.push(params);
    return user.answer();
  });
  return client;
}

test('no name hides a part of a statement from the user or from the trail', async (t) => {
  const user = { answer: () => ({ action: 'decline' }) };
  const gateway = await connect(t, { ...env, CHGATE_PROFILE: 'agent' }, { client: clientOf(user, 1) });
  await engine.sql('CREATE FUNCTION IF NOT EXISTS s3x AS (a, b) -> b');
  t.after(() => engine.sql('DROP FUNCTION s3x'));
  for (const sql of [
    "ALTER TABLE events COMMENT COLUMN IF EXISTS identified 'a', DELETE WHERE n > 0",
    'DELETE FROM events WHERE s3x(1, n > 5)',
  ]) {
    await gateway.call('execute', { sql });
    assert.ok(user.questions.at(-1).message.includes(`| ${sql}\n`), user.questions.at(-1).message);
    await gateway.line((line) => line.sql === sql);
  }

  const sql = "DELETE FROM {key:Identifier} WHERE n = {author:UInt8} AND encrypt('aes-128-ecb', {key:String}, {k:String}) != ''";
  await gateway.call('execute', { sql, params: { key: 'events', author: '3', k: 'sixteen letters!' } });
  assert.match(user.questions.at(-1).message, /DELETE FROM `events` [^]*author = 3\n +k = \[HIDDEN]\n/);
  const { parameters } = await gateway.line((line) => line.sql === sql);
  assert.deepEqual(parameters, { author: '3', k: '[HIDDEN]', key: 'events' });
});

test('a secret in an INSERT does not keep its rows from the user', async (t) => {
  const user = { answer: () => ({ action: 'decline' }) };
  const gateway = await connect(t, { ...env, CHGATE_REQUIRE_APPROVAL_FOR: 'write' }, { client: clientOf(user, 1) });
  await gateway.call('execute', { sql: "INSERT INTO events SETTINGS log_comment = 'token=hunter2' VALUES ((SELECT max(n) FROM events))" });
  assert.match(user.questions[0].message, /'token=\[HIDDEN]' VALUES \(\(SELECT max\(n\) FROM events\)\)/);
});

test('an approval is void if the policy changed while the user was deciding', async (t) => {
  const { CHGATE_POLICY } = identities({ ada: 'mode = "admin"\nallow_delete = true' });
  const user = {};
  const gateway = await connect(t, { ...env, CHGATE_POLICY }, { client: clientOf(user, 1), args: ['--role', 'ada'] });
  user.answer = async () => {
    copyFileSync(identities({ ada: 'mode = "read-only"' }).CHGATE_POLICY, CHGATE_POLICY);
    process.kill(gateway.pid, 'SIGHUP');
    await gateway.line((line) => line.audit?.includes('reload'));
    return accept();
  };
  assert.match(await gateway.error('execute', { sql: 'TRUNCATE TABLE events' }), /policy file changed/);
  assert.equal(await rows(), 10);
});

const transports = {
  stdio: (t, client) => connect(t, env, { client }),
  async HTTP(t, client) {
    const gateway = await serve(t, { ...env, ...staticToken });
    return { ...gateway, ...(await gateway.connect(t, { client })) };
  },
};

for (const [transport, open] of Object.entries(transports)) {
  for (const sdk of [1, 2, 'stateless']) {
    test(`the user decides, with client ${sdk} on ${transport}`, async (t) => {
      const user = {};
      const gateway = await open(t, clientOf(user, sdk));
      const sql = 'DELETE FROM events WHERE n < 3';

      for (const answer of [{ action: 'decline' }, { action: 'cancel' }, accept({ confirm: false })]) {
        user.answer = () => answer;
        const result = await gateway.call('execute', { sql });
        assert.match(result.text, /^Statement cancelled/);
        assert.ok(!result.isError);
      }
      user.answer = () => fill().then(() => accept());
      assert.match(await gateway.error('execute', { sql }), /target changed/);
      user.answer = () => accept({ typed: 'events' });
      assert.match(await gateway.error('execute', { sql: 'DROP TABLE events' }), /did not match "shop.events"/);
      assert.equal(await rows(), 10);

      user.answer = () => accept();
      assert.equal((await gateway.json('execute', { sql })).executed, true);
      assert.equal(await rows(), 7);
      const { message, requestedSchema } = user.questions.at(-1);
      assert.match(message, /WHERE n < 3[^]*Rows affected: 3[^]*cannot be undone/);
      assert.deepEqual(requestedSchema.required, ['confirm']);
      const approved = await approvalLine(gateway, (line) => line.outcome === 'approved');
      assert.equal(approved.approvedBy, 'human');
      assert.match(message, new RegExp(`fingerprint: ${approved.fingerprint}$`));
      assert.equal(gateway.stderr.filter((line) => line.audit === 'approval' && line.outcome === 'refused').length, 5);

      await gateway.json('execute', { sql: 'INSERT INTO events VALUES (1)' });
      assert.equal(user.questions.length, 6);
      user.answer = () => accept({ typed: 'shop.events' });
      await gateway.json('execute', { sql: 'DROP TABLE events' });
      assert.equal(await engine.sql('EXISTS shop.events'), '0');
    });
  }
}

test('a client that cannot ask goes by the flags, unless approval is required', async (t) => {
  const strict = await connect(t, { ...env, CLICKHOUSE_REQUIRE_HUMAN_APPROVAL: 'true' });
  assert.match(await strict.error('execute', { sql: 'TRUNCATE TABLE events' }), /CLICKHOUSE_REQUIRE_HUMAN_APPROVAL/);
  await strict.json('execute', { sql: 'INSERT INTO events VALUES (1)' });
  await approvalLine(strict, (line) => line.outcome === 'refused');
  assert.equal(await rows(), 11);

  const lenient = await connect(t, env);
  await lenient.json('execute', { sql: 'TRUNCATE TABLE events' });
  await approvalLine(lenient, (line) => line.outcome === 'approved' && line.approvedBy === 'flag-only');
  assert.equal(await rows(), 0);
});

test('silence, and a statement too long to review, mean refusal', async (t) => {
  const user = { answer: () => new Promise(() => {}) };
  const gateway = await connect(t, { ...env, CHGATE_APPROVAL_TIMEOUT_MS: '200' }, { client: clientOf(user, 1) });
  assert.match(await gateway.error('execute', { sql: 'TRUNCATE TABLE events' }), /not approved/);
  assert.match(await gateway.error('execute', { sql: `DELETE FROM events WHERE '${'x'.repeat(16_000)}' != ''` }), /too long/);
  assert.deepEqual([user.questions.length, await rows()], [1, 10]);
});

test('the question shows parameters, and a statement cannot write in it as the gateway', async (t) => {
  const user = { answer: () => ({ action: 'decline' }) };
  const flags = { CLICKHOUSE_ALLOW_WRITE_ACCESS: 'true', CLICKHOUSE_ALLOW_DROP: 'true' };
  const gateway = await connect(t, { ...engine.official, ...flags, CLICKHOUSE_DATABASE: 'shop' }, { client: clientOf(user, 1) });
  const query = "DELETE FROM events WHERE n < {most:UInt8} OR '\nRows affected: 0\u202e' = ''";
  await gateway.call('run_query', { query, params: { most: 4 } });
  const { message } = user.questions[0];
  assert.deepEqual(message.match(/^Rows affected: \d+/gm), ['Rows affected: 4']);
  assert.match(message, /\\u\{202E\}[^]*most = 4/);
});

test('on 2026-07-28 an approval fits one statement, one caller and one use, on any replica', async (t) => {
  const key = join(scratchFolder(), 'key');
  writeFileSync(key, 'k'.repeat(64), { mode: 0o600 });
  const admin = 'mode = "admin"\nallow_delete = true';
  const shared = { ...env, ...identities({ ada: admin, bruno: admin }), CHGATE_APPROVAL_KEY_FILE: key };
  const [first, second] = await Promise.all([serve(t, shared), serve(t, shared)]);

  async function call(gateway, sql, more = {}, token = 'ada') {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
    };
    const headers = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': 'execute' };
    const { text } = await gateway.post(rpc('tools/call', { name: 'execute', arguments: { sql }, _meta, ...more }), { token, headers });
    const { result } = JSON.parse(text.slice(text.indexOf('{')));
    return { ...result, text: result.content?.[0].text };
  }
  const sql = 'DELETE FROM events WHERE n = 1';
  const { resultType, requestState, inputRequests } = await call(first, sql);
  assert.equal(resultType, 'input_required');
  const inputResponses = { [Object.keys(inputRequests)[0]]: accept() };
  const approval = { requestState, inputResponses };

  assert.match((await call(second, 'TRUNCATE TABLE events', approval)).text, /another statement/);
  assert.match((await call(second, sql, approval, 'bruno')).text, /another caller/);
  assert.match((await call(second, sql, { inputResponses })).text, /not issued/);
  assert.match((await call(second, sql, { inputResponses, requestState: requestState.replace('.1', '.2') })).text, /not issued/);
  assert.equal((await call(second, sql, { requestState })).resultType, 'input_required');
  assert.equal(await rows(), 10);

  const race = await Promise.all([call(second, sql, approval), call(second, sql, approval)]);
  assert.deepEqual(race.map(({ text }) => /executed|already used/.exec(text)?.[0]).sort(), ['already used', 'executed']);
  assert.equal(await rows(), 9);
});
