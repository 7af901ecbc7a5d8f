// What the gateway cannot see or cannot rely on: a shard's table, an attribute's type, a SQL function and an estimate.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { startCluster } from './support/cluster.mjs';
import { password, userXml } from './support/engine.mjs';
import { connect, run } from './support/gateway.mjs';
import { policyFile } from './support/guarded_worlds.mjs';

const cluster = await startCluster({ users: userXml('old', { profile: 'old' }), profiles: '<old><enable_analyzer>0</enable_analyzer></old>' });
after(() => cluster.stop());
const [near, far] = cluster.nodes;
const local = (name) => `CREATE TABLE shop.${name} (id UInt32, email String, low String MATERIALIZED lower(email)) ENGINE = MergeTree ORDER BY id`;
const spread = (name, base) => `CREATE TABLE shop.${name} (id UInt32, email String, low String) ENGINE = Distributed(far, shop, ${base})`;
const keyed = (name, pin) => `CREATE TABLE shop.${name} ENGINE = MergeTree ORDER BY (pin, id) SETTINGS index_granularity = 4
  AS SELECT number AS id, ${pin} AS pin FROM numbers(400)`;
await cluster.onEach('CREATE DATABASE shop');
for (const name of ['unseen_local', 'seen_local', 'namesake']) {
  await far.sql(local(name));
  await far.sql(`INSERT INTO shop.${name} VALUES (1, 'SECRET@x')`);
}
for (const sql of [
  local('seen_local'), spread('seen', 'seen_local'), spread('unseen', 'unseen_local'), spread('namesake', 'namesake'), spread('open', 'seen_local'),
  keyed('key_fine', 'number'), keyed('key_coarse', 'intDiv(number, 100)'),
  'CREATE TABLE shop.big ENGINE = MergeTree ORDER BY id AS SELECT number AS id FROM numbers(100000)',
  'CREATE VIEW shop.big_view AS SELECT id FROM shop.big',
  'CREATE TABLE shop.sums (id UInt32, n UInt32) ENGINE = SummingMergeTree ORDER BY id',
  'CREATE FUNCTION is_mine AS (x) -> x < 3',
]) {
  await near.sql(sql);
}

const rule = (match, lines) => `\n[[roles.default.tables]]\nmatch = "shop.${match}"\n${lines}\n`;
const envOf = (text) => ({ CLICKHOUSE_URL: near.url, CLICKHOUSE_PASSWORD: password, CLICKHOUSE_DATABASE: 'shop', ...policyFile(`[roles.default]\n${text}`) });
const rowsOf = async (gateway, sql) => (await gateway.json('query', { sql })).data.map(Object.values);
const masked = 'mask = { email = "redact" }';

test('a Distributed table that withholds columns is closed while its local table is out of sight', async (t) => {
  const env = envOf(['seen', 'unseen', 'namesake'].map((name) => rule(name, masked)).join('') + rule('sums', 'rows = "n > 0"'));
  const gateway = await connect(t, env);
  assert.deepEqual(await rowsOf(gateway, 'SELECT * FROM seen'), [[1, '***', '***']]);
  for (const name of ['unseen', 'namesake']) assert.match(await gateway.error('query', { sql: `SELECT * FROM ${name}` }), /out of the gateway's sight/);
  const { stdout } = await run(['doctor'], env);
  assert.match(stdout, /error .*shop.unseen is closed.*Create that table on this server/);
  assert.match(stdout, /shop.sums combines rows/);
  const filtered = await connect(t, envOf(rule('unseen', 'rows = "id = 1"')));
  assert.deepEqual(await rowsOf(filtered, 'SELECT id FROM unseen WHERE id < 5'), [[1]]);
  // On the shard it could be a view, whose join the setting would change.
  assert.match(await filtered.error('query', { sql: 'SELECT id FROM unseen SETTINGS join_use_nulls = 1' }), /join_use_nulls.*rule: guarded-table/s);
});

test('a pattern that fits an element closes the table, however deep or oddly named the element is', async (t) => {
  const shapes = [['Nested(ssn String)', '*.ssn'], ['Tuple(card Tuple(number String))', '*.card.number'], ['Tuple(`e-mail` String)', '*.e-mail']];
  for (const [index, [type, pattern]] of shapes.entries()) {
    await near.sql(`CREATE TABLE shop.compound${index} (id UInt8, n ${type}) ENGINE = MergeTree ORDER BY id SETTINGS flatten_nested = 0`);
    const closed = await connect(t, envOf(rule(`compound${index}`, `hide = ["${pattern}"]`)));
    assert.match(await closed.error('query', { sql: `SELECT n FROM compound${index}` }), /rule: guarded-table/, type);
  }
  const open = await connect(t, envOf(rule('compound*', 'hide = ["*.other"]')));
  assert.deepEqual(await rowsOf(open, 'SELECT n FROM compound1'), []);
});

test('a redacted member of a Nested column is as long as the open ones', async (t) => {
  await near.sql('CREATE TABLE shop.baskets (items Nested(sku String, tag LowCardinality(String), count UInt8)) ENGINE = MergeTree ORDER BY ()');
  await near.sql("INSERT INTO shop.baskets VALUES (['SECRET', 'SECRET'], ['SECRET', 'SECRET'], [1, 2])");
  for (const CLICKHOUSE_USER of ['default', 'old']) {
    const some = await connect(t, { ...envOf(rule('baskets', 'mask = { "items.sku" = "redact", "items.tag" = "redact" }')), CLICKHOUSE_USER });
    assert.deepEqual(await rowsOf(some, 'SELECT items.sku, items.tag, items.count FROM baskets ARRAY JOIN items'), [['', '', 1], ['', '', 2]]);
    assert.deepEqual(await rowsOf(some, 'SELECT items.sku FROM baskets'), [[['', '']]]);
  }
  const all = await connect(t, envOf(rule('baskets', 'mask = { items = "redact" }')));
  assert.deepEqual(await rowsOf(all, 'SELECT * FROM baskets'), [[[], [], []]]);
});

test('the old analyzer takes a guarded table in a GLOBAL JOIN', async (t) => {
  const gateway = await connect(t, { ...envOf(rule('seen', masked)), CLICKHOUSE_USER: 'old' });
  assert.deepEqual(await rowsOf(gateway, 'SELECT o.id, s.low FROM open AS o GLOBAL JOIN seen AS s ON o.id = s.id'), [[1, '***']]);
});

test("under the old analyzer, no alias reaches a shard's copy of a rule", async (t) => {
  await cluster.onEach("CREATE TABLE shop.owned_local ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id, 'b' AS tenant");
  await near.sql('CREATE TABLE shop.owned (id UInt8, tenant String, owner String ALIAS lower(tenant)) ENGINE = Distributed(far, shop, owned_local)');
  const gateway = await connect(t, { ...envOf(rule('owned', `rows = "owner = 'a'"`)), CLICKHOUSE_USER: 'old' });
  assert.match(await gateway.error('query', { sql: "WITH 'a' AS tenant SELECT id FROM owned" }), /old analyzer copies an alias/);
  assert.deepEqual(await rowsOf(gateway, 'WITH own AS (SELECT id FROM owned) SELECT count() FROM own'), [[0]]);

  await near.sql("CREATE TABLE shop.owned_merged AS merge(shop, '^owned$')");
  await near.sql('CREATE MATERIALIZED VIEW shop.owned_fed TO shop.owned (id UInt8, tenant String) AS SELECT 1 AS id FROM shop.sums');
  for (const name of ['owned_merged', 'owned_fed']) {
    const indirect = await connect(t, { ...envOf(rule(name, 'rows = "id > 0"')), CLICKHOUSE_USER: 'old' });
    assert.match(await indirect.error('query', { sql: `WITH 'a' AS tenant SELECT id FROM ${name}` }), /old analyzer copies an alias/);
  }
});

test('a computed column is followed through a table function and through a materialized view', async (t) => {
  const columns = '(id UInt32, email String, low String)';
  await near.sql(local('computing'));
  await near.sql("INSERT INTO shop.computing VALUES (1, 'SECRET@x')");
  await near.sql(`CREATE TABLE shop.merged ${columns} AS merge(shop, '^computing$')`);
  await near.sql(`CREATE MATERIALIZED VIEW shop.fed TO shop.computing ${columns} AS SELECT id FROM shop.sums`);
  const gateway = await connect(t, envOf(['computing', 'merged', 'fed'].map((name) => rule(name, masked)).join('')));
  for (const name of ['merged', 'fed']) assert.deepEqual(await rowsOf(gateway, `SELECT id, low FROM ${name}`), [[1, '***']], name);
});

test('an attribute reaches ClickHouse unchanged, or not at all', async (t) => {
  const envFor = (type, value) => envOf(`attributes = { org = "${value}" }${rule('key_fine', `rows = "id = {org:${type}}"`)}`);
  for (const type of ['INT', 'Int', 'INTEGER UNSIGNED', 'Nullable( UInt32 )', 'Decimal(9,0)', 'Date']) {
    assert.match((await run(['check', 'SELECT 1'], envFor(type, 2))).stderr, /could change an attribute's value/, type);
  }
  for (const [type, fits, wraps] of [['UInt128', 2n ** 128n - 1n, 2n ** 128n], ['Int8', -128, 128], ['Int256', -(2n ** 255n), -(2n ** 255n) - 1n], ['UInt8', 0, -1]]) {
    const ask = async (value) => (await connect(t, envFor(type, value))).call('query', { sql: 'SELECT count() FROM key_fine' });
    assert.ok(!(await ask(fits)).isError, type);
    assert.match((await ask(wraps)).text, /yours is not/, type);
  }
});

test('a role cannot redefine the SQL function of its filter', async () => {
  const env = envOf(`mode = "admin"\nallow_delete = true${rule('key_fine', 'rows = "is_mine(id)"')}`);
  for (const sql of ['CREATE OR REPLACE FUNCTION is_mine AS x -> 1', 'DROP FUNCTION is_mine']) {
    assert.match((await run(['check', sql], env)).stdout, /cannot create or drop one/, sql);
  }
});

test('the cost guard counts no hidden row, whatever stands beside the table', async (t) => {
  await near.sql(`CREATE TABLE shop.mixed ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 4
    AS SELECT number AS id, number < 4 AS mine FROM numbers(48)`);
  await near.sql('CREATE VIEW shop.mine AS SELECT * FROM shop.mixed');
  await near.sql('CREATE VIEW shop.first AS SELECT id FROM shop.mixed WHERE id < 2');
  const viewer = await connect(t, envOf(`max_scan_rows = 50${rule('mine', 'rows = "mine"')}`));
  assert.deepEqual(await rowsOf(viewer, 'SELECT sum(a.id) FROM mine AS a JOIN first AS b ON a.id = b.id'), [[1]]);

  // The text that stands in for the table is no secret, and the caller can put it into a string.
  const gateway = await connect(t, envOf(`max_scan_rows = 50${rule('mixed', 'rows = "mine"')}`));
  const beside = (text) => `SELECT length($$${text}$$) > 0 AS filled, sum(a.id) FROM mixed AS a, numbers(30) AS b`;
  await rowsOf(gateway, beside('a first try'));
  await near.sql('SYSTEM FLUSH LOGS');
  const sent = await near.sql("SELECT query FROM system.query_log WHERE query LIKE 'SELECT length(%a first try%' LIMIT 1 FORMAT TSVRaw");
  const [standIn] = sent.match(/(view)?\(WITH 0 AS _chgate_begin.*_chgate_end\)/);
  assert.deepEqual(await rowsOf(gateway, beside(standIn)), [[1, 180]]);
});

test('the cost guard does not follow a hidden key, and still holds for the other tables', async (t) => {
  const gateway = await connect(t, envOf(`max_scan_rows = 50${rule('key_*', 'hide = ["pin"]')}`));
  for (const table of ['key_fine', 'key_coarse']) {
    assert.deepEqual(await rowsOf(gateway, `SELECT sum(id) FROM ${table} WHERE id = 7`), [[7]]);
    assert.match(await gateway.error('query', { sql: `SELECT sum(id) FROM ${table}` }), /would scan more rows than the limit/);
  }
  const few = 'FROM key_fine WHERE id = 0';
  for (const sql of [`SELECT sum(id) FROM big_view WHERE id NOT IN (SELECT id ${few})`, `SELECT (SELECT sum(id) FROM big), count() ${few}`]) {
    assert.match(await gateway.error('query', { sql }), /would scan more rows than the limit/, sql);
  }
  assert.deepEqual(await rowsOf(gateway, `SELECT count() FROM big WHERE id > (SELECT max(id) + 200000 ${few})`), [[0]]);
});
