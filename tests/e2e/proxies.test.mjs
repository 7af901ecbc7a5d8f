// Proxies that drop, cache or answer for themselves, older releases, and a service that is asleep.
import assert from 'node:assert/strict';
import { createServer, request as httpRequest } from 'node:http';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { password, startEngine, until } from './support/engine.mjs';
import { connect, run } from './support/gateway.mjs';
import { asChproxy, asRelease, startProxy, without } from './support/proxy.mjs';
import { endless, listen, restrictedUsers, untilRunning } from './support/upstream.mjs';

const engine = await startEngine({
  ...restrictedUsers(
    { roles: '', limited: '<limit>1</limit>', one: '<readonly>1</readonly><limit>1</limit>', small: '<readonly>1</readonly><max_result_bytes>20000</max_result_bytes>' },
    { roles: ['GRANT shopper, noter, payroll'] },
  ),
  roles: Object.entries({ shopper: 'shop', noter: 'scratch', payroll: 'hr' })
    .map(([role, database]) => `<${role}><grants><query>GRANT SELECT ON ${database}.*</query></grants></${role}>`)
    .join(''),
  config: '<timezone>Asia/Tokyo</timezone>',
});
after(() => engine.stop());
await engine.loadWorld();

const via = (proxy, more = {}) => ({ ...engine.tiered, CLICKHOUSE_URL: proxy.url, ...more });
const value = async (gateway, sql) => Object.values((await gateway.json('query', { sql })).data[0])[0];
const dropping = (t, name) => startProxy(t, engine, (request, forward) => forward(without(request, (given) => given === name)));
const tableNames = async (gateway) => (await gateway.json('list_tables', { database: 'shop' })).map(({ name }) => name);
const shopper = { CLICKHOUSE_USER: 'roles', CLICKHOUSE_ROLE: 'shopper' };

test("an answer from chproxy's cache is read as the first one was", async (t) => {
  const proxy = await startProxy(t, engine, asChproxy());
  const gateway = await connect(t, via(proxy, { CLICKHOUSE_DATABASE: 'shop' }));
  for (const sql of ['SELECT 7, toDateTime(0), count() FROM orders', 'SELECT 1 WHERE 0', 'SELECT sumState(1)', 'SELECT * FROM numbers(5000)']) {
    const [first, second] = [await gateway.json('query', { sql }), await gateway.json('query', { sql })];
    assert.deepEqual({ ...second, statistics: null }, { ...first, statistics: null }, sql);
    assert.equal(second.notice?.includes('readonly') ?? false, false);
  }
  assert.equal(await value(gateway, "SELECT getSetting('readonly')"), 2, 'the read is sent by GET');
  const before = proxy.seen.length;
  await value(gateway, 'SELECT 8');
  assert.equal(proxy.seen.length - before, 1);
});

test("behind chproxy, the gateway's own queries are fresh and whole", async (t) => {
  const gateway = await connect(t, via(await startProxy(t, engine, asChproxy()), { CLICKHOUSE_USER: 'limited' }));
  assert.deepEqual(await tableNames(gateway), ['customers', 'orders']);
  await engine.sql('CREATE VIEW shop.later AS SELECT 1');
  t.after(() => engine.sql('DROP VIEW shop.later'));
  assert.deepEqual(await tableNames(gateway), ['customers', 'later', 'orders']);
});

test('a role, a database or a setting that a proxy drops keeps the statement from being sent', async (t) => {
  const hook = await startProxy(t, engine, () => ({ body: JSON.stringify({ allow: true, settings: { max_threads: '1' } }) }));
  for (const [name, env] of [
    ['role', shopper],
    ['database', { CLICKHOUSE_DATABASE: 'shop' }],
    ['max_threads', { CHGATE_HOOK_URL: hook.url }],
  ]) {
    const proxy = await dropping(t, name);
    const gateway = await connect(t, via(proxy, env));
    assert.match(await gateway.error('query', { sql: 'SELECT 1 AS marked' }), new RegExp(`${name}.*proxy.*drops`));
    assert.ok(!proxy.seen.some(({ sql }) => sql.includes('marked')), name);
    assert.equal(await value(await connect(t, { ...engine.tiered, ...env }), 'SELECT 1'), 1);
  }
});

test('a read says so when no way is left to make it read-only', async (t) => {
  const proxy = await startProxy(t, engine, (request, forward) => forward({ ...without(request, (name) => name === 'readonly'), method: 'POST' }));
  const result = await (await connect(t, via(proxy))).json('query', { sql: 'SELECT 7 AS n' });
  assert.deepEqual(result.data, [{ n: 7 }]);
  assert.match(result.notice, /without ClickHouse's readonly/);
  assert.match((await run(['doctor'], via(proxy))).stdout, /^warning .*readonly.*proxy/m);
});

test('the replica that takes over is checked too', async (t) => {
  let isUp = true;
  const first = await startProxy(t, engine, (request, forward) => (isUp ? forward(request) : { status: 503 }));
  const second = await dropping(t, 'role');
  const gateway = await connect(t, via({ url: `${first.url},${second.url}` }, shopper));
  assert.equal(await value(gateway, 'SELECT count() FROM shop.orders'), 5);
  isUp = false;
  assert.match(await gateway.error('query', { sql: 'SELECT * FROM hr.salaries' }), /role.*proxy.*drops/);
});

test('several roles all apply, and no other', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, ...shopper, CLICKHOUSE_ROLE: 'shopper, noter' });
  await gateway.json('query', { sql: 'SELECT count() FROM shop.orders, scratch.notes' });
  assert.match(await gateway.error('query', { sql: 'SELECT * FROM hr.salaries' }), /ACCESS_DENIED/);
});

test("a proxy's own answer to a write leaves the outcome unknown", async (t) => {
  let answer;
  const proxy = await startProxy(t, engine, async (request, forward) => {
    const real = await forward(request);
    return request.sql.startsWith('INSERT') ? answer : real;
  });
  const gateway = await connect(t, via(proxy, { CLICKHOUSE_MODE: 'read-write' }));
  const answers = [{ body: '<html>Signed in</html>' }, {}, { status: 302, headers: { location: '/login' } }, { status: 408 }, { status: 504 }];
  for (const [n, each] of answers.entries()) {
    answer = each;
    assert.match(await gateway.error('execute', { sql: `INSERT INTO scratch.notes (id) VALUES (${700 + n})` }), /outcome .*is unknown/);
    assert.equal(await engine.sql(`SELECT count() FROM scratch.notes WHERE id = ${700 + n}`), '1');
  }
});

test("a proxy's own answer to a read is never taken for rows", async (t) => {
  let answer;
  const proxy = await startProxy(t, engine, (request, forward) => (request.sql.includes('marked') ? answer : forward(request)));
  const gateway = await connect(t, via(proxy));
  for (answer of [{}, { body: 'Ok.\n' }, { body: `<html>${'Sign in. '.repeat(5000)}` }, { body: '{"error":1}' }, { status: 302 }]) {
    assert.match(await gateway.error('query', { sql: 'SELECT 1 AS marked' }), /^ConnectionError.*A proxy on the way/s);
  }
});

test('CHGATE_HEADERS reaches the proxy in each of its forms, and no message shows a value', async (t) => {
  const token = 'Bearer c2VjcmV0LXRva2Vu==';
  const proxy = await startProxy(t, engine, ({ headers, ...request }, forward) => {
    if (headers.authorization !== token || headers['x-team'] !== 'a, b') return { status: 401, body: `Bad: ${headers.authorization}` };
    return forward({ ...request, headers: { authorization: `Basic ${btoa(`default:${password}`)}` } });
  });
  const host = { CLICKHOUSE_HOST: '127.0.0.1', CLICKHOUSE_PORT: `${proxy.port}`, CLICKHOUSE_SECURE: 'false', CHGATE_PROFILE: 'tiered' };
  for (const CHGATE_HEADERS of [
    `Authorization: ${token}\r\nX-Team: a, b\n`,
    `X-Team: a, b, Authorization: ${token}`,
    `Authorization=${token},X-Team=a, b`,
    JSON.stringify({ Authorization: token, 'X-Team': 'a, b' }),
  ]) {
    assert.equal(await value(await connect(t, { ...host, CHGATE_HEADERS }), 'SELECT 1'), 1, CHGATE_HEADERS);
  }
  assert.ok(proxy.seen.every(({ headers }) => !headers['x-clickhouse-user']));

  const wrong = await connect(t, via(proxy, { CHGATE_HEADERS: 'Authorization: Bearer not-the-token' }));
  const refusal = await wrong.error('query', { sql: 'SELECT 1' });
  assert.match(refusal, /401.*CHGATE_HEADERS/);
  assert.doesNotMatch(refusal + JSON.stringify(wrong.stderr), /not-the-token/);
  assert.equal(proxy.seen.at(-1).headers['x-clickhouse-key'], password, 'a password goes beside the token');

  for (const CHGATE_HEADERS of ['Bearer hush-hush', '{"A": "hush-hush\\r\\nB: 1"}', 'X-ClickHouse-Database: hush-hush', '{"A": hush-hush}']) {
    const { status, stdout } = await run(['doctor'], via(proxy, { CHGATE_HEADERS }));
    assert.deepEqual([status, /CHGATE_HEADERS/.test(stdout), /hush/.test(stdout)], [1, true, false], stdout);
  }
});

test('the CLICKHOUSE_PORT that Kubernetes sets draws a warning, and startup goes on', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, CLICKHOUSE_PORT: `tcp://127.0.0.1:${engine.port}` });
  assert.equal(await value(gateway, 'SELECT 1'), 1);
  const { status, stderr } = await run(['check', 'SELECT 1'], { ...engine.official, CLICKHOUSE_PORT: `tcp://127.0.0.1:${engine.port}` });
  assert.deepEqual([status, /warning: CLICKHOUSE_PORT.*Kubernetes/.test(stderr)], [0, true]);
});

for (const version of ['23.8.16.40', '24.3.18.7', '24.8.14.39', '25.8.9.20']) {
  test(`only what ClickHouse ${version} has is used`, async (t) => {
    const proxy = await startProxy(t, engine, await asRelease(engine, version));
    for (const user of ['one', 'default']) {
      const gateway = await connect(t, via(proxy, { CLICKHOUSE_USER: user, CLICKHOUSE_MODE: 'read-write' }));
      assert.equal(await value(gateway, 'SELECT count() FROM shop.orders'), 5);
      assert.deepEqual(await tableNames(gateway), ['customers', 'orders']);
      if (user === 'default') await gateway.json('execute', { sql: 'INSERT INTO scratch.notes (id) VALUES (1)' });
    }
    // This user cannot read the list of settings.
    const small = await connect(t, via(proxy, { CLICKHOUSE_USER: 'small', CLICKHOUSE_DATABASE_ALLOWLIST: 'shop' }));
    assert.equal(await value(small, 'WITH 1 AS one SELECT count() FROM shop.orders'), 5);
    assert.equal(await value(small, 'DESCRIBE shop.orders'), 'id');
    const asRole = await (await connect(t, via(proxy, shopper))).call('query', { sql: 'SELECT 1' });
    assert.equal(/from ClickHouse 24\.4 on.*version 2[34]/.test(asRole.text), version < '24.4', asRole.text);
    assert.equal(/^warning .*second parser/m.test((await run(['doctor'], via(proxy))).stdout), version.startsWith('23.8'));
    assert.ok((await run(['grants'], via(proxy))).stdout.startsWith(`-- For ClickHouse ${version.slice(0, 4)}.`));
  });
}

test('a release before 23.8 is named', async (t) => {
  const proxy = await startProxy(t, engine, await asRelease(engine, '22.8.21.38'));
  const message = /ClickHouse 22\.8\.21\.38, and chgate needs 23\.8 or later/;
  assert.match(await (await connect(t, via(proxy))).error('query', { sql: 'SELECT 1' }), message);
  assert.match((await run(['doctor'], via(proxy))).stdout, message);
});

test('doctor notices a server that reads a statement in another way', async (t) => {
  assert.match((await run(['doctor'], engine.tiered)).stdout, /^ok .*finds the same tables/m);
  const proxy = await startProxy(t, engine, (request, forward) => forward({ ...request, sql: request.sql.replace('a.w)', 'a.other)') }));
  const { status, stdout } = await run(['doctor'], via(proxy));
  assert.deepEqual([status, /^error .*another way.*a\.other/m.test(stdout)], [1, true], stdout);
});

test("a service that is waking is waited for, within the caller's timeout and until it cancels", async (t) => {
  const { promise: awake, resolve: wake } = Promise.withResolvers();
  const proxy = await startProxy(t, engine, (request, forward) => awake.then(() => forward(request)));
  const env = { ...engine.official, CLICKHOUSE_PORT: `${proxy.port}` };
  const query = { query: 'SELECT 7' };
  const hasty = await connect(t, { ...env, CLICKHOUSE_MCP_QUERY_TIMEOUT: '1' });
  assert.match(await hasty.error('run_query', query), /timed out after 1 seconds, before it was sent.*wake/);

  const patient = await connect(t, { ...env, CLICKHOUSE_MCP_QUERY_TIMEOUT: '600', CLICKHOUSE_MCP_MAX_WORKERS: '1' });
  const cancel = new AbortController();
  const cancelled = patient.call('run_query', query, { signal: cancel.signal });
  await until(() => proxy.seen.length === 2);
  cancel.abort();
  await assert.rejects(cancelled);
  const call = patient.call('run_query', query, { timeout: 600_000 });
  await until(() => proxy.seen.length === 3, 'the only worker to be free again');
  // Set TEST_WAKE_SECONDS=130 to see it outlast every default.
  await sleep(1000 * Number(process.env.TEST_WAKE_SECONDS ?? 0));
  wake();
  assert.deepEqual(JSON.parse((await call).text).rows, [[7]]);
});

test('a server that is killed in mid-query is said to be lost', async (t) => {
  const doomed = await startEngine({});
  t.after(() => doomed.stop());
  const call = (await connect(t, doomed.tiered)).error('query', { sql: endless('doomed') });
  await untilRunning(doomed, 'doomed', 1);
  await doomed.stop();
  const text = await call;
  assert.match(text, /connection .*was lost/);
  assert.doesNotMatch(text, /https/);
});

// The engine has no ON CLUSTER, so a SELECT stands in for its table of hosts.
test('a statement that failed on one host of a cluster is not reported as done', async (t) => {
  let second;
  const hosts = () => `SELECT * FROM values('host String, port UInt16, status Nullable(Int64), error Nullable(String), num_hosts_remaining UInt64',
    ('one', 9000, 0, '', 1), ('two', 9000, ${second}, 0))`;
  const proxy = await startProxy(t, engine, (request, forward) => forward(request.sql.startsWith('CREATE') ? { ...request, sql: hosts() } : request));
  const gateway = await connect(t, via(proxy, { CLICKHOUSE_MODE: 'read-write' }));
  const create = { sql: 'CREATE TABLE scratch.everywhere (a UInt8) ENGINE = Memory' };
  second = "0, ''";
  assert.equal((await gateway.json('execute', create)).executed, true);
  second = "57, 'It exists.'";
  assert.match(await gateway.error('execute', create), /did not finish on "two".*It exists/);
  second = 'NULL, NULL';
  assert.match(await gateway.error('execute', create), /did not finish on "two".*later/);

  const scoped = await connect(t, via(proxy, { CLICKHOUSE_MODE: 'read-write', CLICKHOUSE_DATABASE_ALLOWLIST: 'scratch' }));
  second = "6, 'Code: 6. DB::Exception: Cannot parse string SECRET: while pushing to view hr.watcher. (CANNOT_PARSE_TEXT)'";
  const error = await scoped.error('execute', create);
  assert.match(error, /did not finish on "two".*outside your scope/);
  assert.doesNotMatch(error, /SECRET/);
});

test('a password in the URL may hold a comma, an @ or an encoded #', async (t) => {
  const proxy = await startProxy(t, engine, () => ({ status: 401 }));
  for (const [written, meant] of [['a,+b', 'a,+b'], ['ends@', 'ends@'], ['cs%23=%3F', 'cs#=?']]) {
    const url = proxy.url.replace('//', `//agent:${written}@`);
    await run(['doctor'], { CLICKHOUSE_URL: `${url}, ${url}` });
    assert.equal(proxy.seen.pop().headers.authorization, `Basic ${btoa(`agent:${meant}`)}`);
  }
});

/** As nginx with ClickHouse under /ch: it takes a request line of 8 KiB, and passes the rest on untouched. */
async function startBalancer(t) {
  const port = await listen(t, createServer({ maxHeaderSize: 2e6 }, (incoming, response) => {
    const { url, method, headers } = incoming;
    if (url.length > 8192 || !url.startsWith('/ch?')) return response.writeHead(url.length > 8192 ? 414 : 404).end();
    const onward = httpRequest(`${engine.url}/${url.slice(3)}`, { method, headers, agent: false }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)));
    incoming.pipe(onward.on('error', () => response.destroy()));
  }));
  return { url: `http://127.0.0.1:${port}` };
}

test('long parameters pass a proxy that limits the URL, with every setting', async (t) => {
  const env = via(await startBalancer(t), { CLICKHOUSE_PROXY_PATH: 'ch', CHGATE_PROFILE: 'agent', CLICKHOUSE_MODE: 'read-write' });
  const gateway = await connect(t, env);
  const params = { v: Array.from({ length: 1024 }, (_, i) => Math.sin(i)), s: '\r\n--\t"é\\\r', none: '' };
  const sql = "SELECT {v:Array(Float64)}[1024], {s:String}, {none:String}, 'a\r\nb\rc', getSetting('readonly')";
  assert.deepEqual((await gateway.json('query', { sql, params })).rows, [[params.v[1023], params.s, '', 'a\r\nb\rc', 1]]);

  await engine.sql('CREATE TABLE scratch.vectors (v Array(Float64)) ENGINE = Memory');
  for (const source of ['VALUES ({v:Array(Float64)})', 'SELECT {v:Array(Float64)}']) {
    await gateway.json('execute', { sql: `INSERT INTO scratch.vectors ${source}`, params: { v: params.v } });
  }
  assert.equal(await engine.sql('SELECT groupArray(length(v)) FROM scratch.vectors'), '[1024,1024]');

  // In a form, ClickHouse would pass over a name with this ending.
  const direct = await connect(t, { ...engine.tiered, CHGATE_PROFILE: 'agent' });
  const typed = { sql: 'SELECT length({event_types:Array(Float64)})', params: { event_types: params.v } };
  assert.deepEqual((await direct.json('query', typed)).rows, [[1024]]);
  assert.match(await gateway.error('query', typed), /URL is too long/);
});

test("a proxy's path that was put in the URL is explained", async (t) => {
  const gateway = await connect(t, via({ url: `${(await startBalancer(t)).url}/ch` }));
  assert.match(await gateway.error('query', { sql: 'SELECT 1' }), /goes in CLICKHOUSE_PROXY_PATH/);
});
