// The system tables within a caller's scope.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { startCluster } from './support/cluster.mjs';
import { connect, run } from './support/gateway.mjs';
import { identities, serve } from './support/http.mjs';
import { startProxy } from './support/proxy.mjs';
import { endless, untilRunning } from './support/upstream.mjs';

const cluster = await startCluster();
after(() => cluster.stop());
const [engine] = cluster.nodes;
await Promise.all(cluster.nodes.map((node) => node.loadWorld()));
for (const sql of [
  'CREATE VIEW shop.payroll AS SELECT count() AS n FROM hr.salaries',
  'CREATE MATERIALIZED VIEW hr.watcher ENGINE = Memory AS SELECT id FROM shop.orders',
  'CREATE TABLE shop.clicks (id UInt8) ENGINE = Null',
  'CREATE TABLE shop.seen (id UInt8) ENGINE = Null',
  'CREATE MATERIALIZED VIEW hr.between TO shop.seen AS SELECT id FROM shop.clicks',
  'INSERT INTO shop.clicks VALUES (1)',
  'CREATE FUNCTION top_pay AS () -> (SELECT count() FROM hr.salaries)',
  "SELECT count() AS by_a_stranger FROM shop.orders WHERE toString(id) != 'PRIVATE' AND $$PRIVATE$$ != ''",
  'SELECT count() AS outside_the_scope FROM hr.salaries',
  'SELECT count() AS outside_the_scope FROM shop.customers',
]) {
  await engine.sql(sql);
}
await engine.sql('SELECT no_such_column AS outside_the_scope FROM hr.salaries').catch(() => {});

const role = 'databases = ["shop"]\ndeny_tables = ["shop.customers"]\nsystem_tables = "scoped"';
const server = await serve({ after }, { ...engine.tiered, ...identities({ first: role, second: role }), CLICKHOUSE_DATABASE: 'shop' });
const [first, second] = await Promise.all(['first', 'second'].map((token) => server.connect({ after }, { token })));
const rowsOf = async (gateway, sql) => (await gateway.json('query', { sql })).data;
const columnOf = async (gateway, sql) => (await rowsOf(gateway, sql)).map((row) => Object.values(row)[0]);
const flushLogs = () => Promise.all(cluster.nodes.map((node) => node.flushLogs()));
const hiddenName = /\bhr\b|salaries|watcher|customers|scratch|ledger|PRIVATE|outside_the_scope|_chgate_/;

test('each scoped table can be read whole, and names nothing that is hidden', async () => {
  await rowsOf(first, 'SHOW TABLES');
  await first.json('list_tables', { database: 'shop' });
  await first.error('query', { sql: 'SELECT * FROM salarie' });
  await flushLogs();
  const tables = `databases tables columns parts parts_columns projection_parts detached_parts merges moves mutations replicas
    replication_queue distribution_queue data_skipping_indices projections dropped_tables kafka_consumers asynchronous_inserts
    dictionaries view_refreshes query_log processes clusters disks macros`.split(/\s+/).map((name) => `system.${name}`);
  const standard = ['schemata', 'tables', 'views', 'columns', 'key_column_usage', 'referential_constraints', 'statistics'];
  for (const table of [...tables, ...standard.map((name) => `information_schema.${name}`), 'INFORMATION_SCHEMA.TABLES']) {
    const text = JSON.stringify(await rowsOf(first, `SELECT * FROM ${table}`));
    assert.equal(text.match(new RegExp(`.{0,200}(${hiddenName.source}).{0,40}`))?.[0], undefined, table);
  }
  assert.deepEqual(await columnOf(first, "SELECT create_query FROM system.functions WHERE name = 'top_pay'"), ['']);
});

test('a release without CHECK GRANT is asked for it once', async (t) => {
  const isCheck = ({ sql }) => sql.startsWith('CHECK GRANT');
  const proxy = await startProxy(t, engine, (request, forward) => forward(isCheck(request) ? { ...request, sql: 'CHECK' } : request));
  const gateway = await connect(t, {
    ...engine.tiered, CLICKHOUSE_URL: proxy.url, CLICKHOUSE_DATABASE_ALLOWLIST: 'shop', CHGATE_SYSTEM_TABLES: 'scoped',
  });
  assert.deepEqual(await columnOf(gateway, "SELECT as_select FROM system.tables WHERE name = 'payroll'"), ['']);
  assert.equal(proxy.seen.filter(isCheck).length, 1);
});

test('the rows about visible objects are there', async () => {
  assert.deepEqual(await columnOf(first, 'SELECT name FROM system.databases'), ['shop']);
  const size = "SELECT sum(rows), sum(bytes) > 0 FROM system.parts WHERE active AND database = 'shop' AND table = 'orders'";
  assert.equal(Object.values((await rowsOf(first, size))[0]).join('\t'), await engine.sql(size));
  const definition = "SELECT create_table_query FROM system.tables WHERE database = 'shop' AND name = 'orders'";
  assert.deepEqual(await columnOf(first, definition), [await engine.sql(`${definition} FORMAT TSVRaw`)]);
  assert.deepEqual(await columnOf(first, "SELECT count() FROM system.tables WHERE throwIf(database = 'hr') = 1"), [0]);
});

test('the other system tables, and other ways to the scoped ones, are refused', async () => {
  for (const source of ['system.users', 'system.errors', 'system.zookeeper', 'system.server_settings', "merge('system', '.*')",
    "merge('system', '^metrics$|^users$')", "merge('system', '^text_log')", 'loop(system.tables)', 'clusterAllReplicas(both, system.users)']) {
    assert.match(await first.error('query', { sql: `SELECT * FROM ${source} LIMIT 1` }), /scope|guarded/, source);
  }
});

test('a caller sees its own queries whole, and the others without their literals', async () => {
  await rowsOf(first, "SELECT count() AS by_the_first FROM orders WHERE toString(id) != 'mine'");
  await flushLogs();
  const logged = (gateway, alias, from = 'system.query_log') =>
    rowsOf(gateway, `SELECT query, read_rows > 0 AS counted FROM ${from} WHERE type = 'QueryFinish' AND query LIKE 'SELECT count() AS ${alias}%'`);
  const text = 'SELECT count() AS by_the_first FROM orders WHERE toString(id) != ';
  assert.deepEqual(await logged(first, 'by_the_first'), [{ query: `${text}'mine'`, counted: 1 }]);
  assert.deepEqual(await logged(second, 'by_the_first'), [{ query: `${text}?`, counted: 1 }]);
  for (const from of ["merge('system', '^query_log')", "clusterAllReplicas(both, merge('system', '^query_log'))"]) {
    assert.equal((await logged(second, 'by_a_stranger', from)).length, 1, from);
    assert.deepEqual(await logged(second, 'outside', from), []);
  }
});

test("neither the log nor a counter tells whether a denied table's name starts with some letters", async () => {
  for (const start of ['cust', 'zzzz']) await rowsOf(first, `SELECT count() AS probing FROM system.tables WHERE startsWith(name, '${start}')`);
  await flushLogs();
  const figures = "SELECT DISTINCT read_rows FROM system.query_log WHERE type = 'QueryFinish' AND startsWith(query, 'SELECT count() AS probing')";
  assert.deepEqual(await columnOf(first, figures), [null]);
  assert.match(await engine.sql(figures), /^\d+$/);
});

test("on stdio, the queries of a gateway with another scope are not one's own", async (t) => {
  const scoped = (databases) => connect(t, { ...engine.tiered, CHGATE_SYSTEM_TABLES: 'scoped', CLICKHOUSE_DATABASE_ALLOWLIST: databases });
  const [ofHr, ofShop] = await Promise.all([scoped('hr'), scoped('shop')]);
  await rowsOf(ofHr, 'SELECT count() AS by_personnel FROM hr.salaries');
  await flushLogs();
  const sql = "SELECT 1 FROM system.query_log WHERE type = 'QueryFinish' AND query LIKE 'SELECT count() AS by_personnel%'";
  assert.deepEqual([(await rowsOf(ofHr, sql)).length, (await rowsOf(ofShop, sql)).length], [1, 0]);
});

test('a hidden database is not taken for the visible one that its name starts with', async () => {
  for (const [index, database] of ['`shop.archive`', '`shop\\`.x`'].entries()) {
    await engine.sql(`CREATE DATABASE ${database}`);
    await engine.sql(`CREATE TABLE ${database}.layoffs ENGINE = Memory AS SELECT 1 AS id, 2 AS severance`);
    await engine.sql(`CREATE VIEW shop.archived${index} AS SELECT id FROM ${database}.layoffs WHERE severance > 0`);
    await rowsOf(first, `SELECT * FROM shop.archived${index}`);
    await flushLogs();
    const logged = await rowsOf(first, `SELECT tables, columns FROM system.query_log WHERE query LIKE 'SELECT * FROM shop.archived${index}%'`);
    await engine.sql(`DROP VIEW shop.archived${index}`);
    await engine.sql(`DROP DATABASE ${database}`);
    assert.notDeepEqual(logged, []);
    assert.doesNotMatch(JSON.stringify(logged), /layoffs|severance/);
  }
});

test('running queries are shown if they stay in scope', async () => {
  const running = [endless('in_scope'), `${endless('outside_the_scope')} WHERE number NOT IN (SELECT 0 FROM hr.salaries)`];
  const ended = running.map((sql) => engine.sql(sql, { max_block_size: 1 }).catch(() => {}));
  await untilRunning(engine, 'in_scope', 1);
  await untilRunning(engine, 'outside_the_scope', 1);
  const shown = JSON.stringify(await rowsOf(second, 'SHOW PROCESSLIST'));
  await engine.sql("KILL QUERY WHERE query LIKE 'SELECT max(sleep%'");
  await Promise.all(ended);
  assert.match(shown, /in_scope/);
  assert.doesNotMatch(shown, hiddenName);
});

test('clusterAllReplicas() runs on each replica, scoped or not', async (t) => {
  const sql = 'SELECT uniqExact(tcpPort()) AS replicas, uniqExact(database) > 1 AS all FROM clusterAllReplicas(both, system, parts)';
  assert.deepEqual(await rowsOf(first, sql), [{ replicas: 2, all: 0 }]);
  assert.deepEqual(await rowsOf(await connect(t, engine.tiered), sql), [{ replicas: 2, all: 1 }]);
});

test("the queries of the engine's own dashboards are allowed", async () => {
  const lines = await engine.sql(`SELECT replaceAll(query, '{rounding:UInt32}', '60') AS sql FROM system.dashboards FORMAT JSONEachRow`);
  for (const env of [{}, { CLICKHOUSE_DATABASE_ALLOWLIST: 'shop', CHGATE_SYSTEM_TABLES: 'scoped' }]) {
    const decisions = (await run(['check', '--jsonl', '-'], env, lines)).stdout.trim().split('\n').map((line) => JSON.parse(line));
    assert.ok(decisions.length > 50);
    assert.deepEqual(decisions.filter(({ decision }) => decision !== 'ALLOW').map(({ reason }) => reason), []);
  }
});
