// Rules that reach their data through something else: patterns, views, Merge tables, SQL functions and defaults.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { connect } from './support/gateway.mjs';
import { analyzers, policyFile, secretWord, shopRules, startWorld } from './support/guarded_worlds.mjs';
import { endless, untilRunning } from './support/upstream.mjs';

const engine = await startWorld('crowded');
after(() => engine.stop());

const passing = {
  all: 'VIEW p.all AS SELECT * FROM p.people',
  some: 'VIEW p.some AS SELECT tenant, email, host, id FROM p.people FINAL',
  again: 'VIEW p.again AS SELECT * FROM p.some',
  merged: "TABLE p.merged AS p.people ENGINE = Merge(p, '^people$')",
};
const computing = {
  joined: 'VIEW p.joined AS SELECT * FROM p.people AS a JOIN p.people AS b ON a.id = b.id',
  packed: 'VIEW p.packed AS SELECT id, tenant, toJSONString(tuple(*)) AS j FROM p.people',
  matched: "VIEW p.matched AS SELECT id, tenant, concat(COLUMNS('mail'), '') AS j FROM p.people",
  swapped: 'VIEW p.swapped (id, email, tenant) AS SELECT id, tenant, email FROM p.people',
  relabelled: "VIEW p.relabelled AS SELECT id, 'a' AS tenant FROM p.people",
  chosen: "VIEW p.chosen AS SELECT id, tenant FROM p.people WHERE email LIKE 'a%'",
  sized: 'VIEW p.sized AS SELECT id, tenant, `email.size` FROM p.people',
  over: "TABLE p.over (id UInt32, tenant String) ENGINE = Merge(p, '^relabelled$')",
  looking: "TABLE p.looking (id UInt32, tenant String, j String ALIAS joinGet('p.lookup', 'email', id)) ENGINE = Merge(p, '^people$')",
};
for (const sql of [
  'CREATE DATABASE p',
  `CREATE TABLE p.people (id UInt32, tenant String, email String, host String MATERIALIZED splitByChar('@', email)[2])
     ENGINE = ReplacingMergeTree ORDER BY id`,
  "INSERT INTO p.people VALUES (1, 'a', 'ann@SECRET'), (2, 'SECRET-b', 'bob@SECRET')",
  'CREATE TABLE p.lookup ENGINE = Join(ANY, LEFT, id) AS SELECT id, tenant, email FROM p.people',
  ...Object.values({ ...passing, ...computing }).map((definition) => `CREATE ${definition}`),

  'CREATE TABLE shop.pay_local (id UInt32, salary UInt32, note String) ENGINE = MergeTree ORDER BY (id, salary) SAMPLE BY salary',
  "INSERT INTO shop.pay_local VALUES (1, 51234, ''), (2, 98765, '')",
  "CREATE TABLE shop.pay_merge AS shop.pay_local ENGINE = Merge(shop, '^pay_local$')",
  'CREATE TABLE shop.pay_buffer AS shop.pay_local ENGINE = Buffer(shop, pay_local, 1, 10, 100, 1, 10, 100, 1000)',
  'CREATE MATERIALIZED VIEW shop.pay_view TO shop.pay_local AS SELECT id, id AS salary, note FROM shop.orders',

  "CREATE TABLE shop.owners ENGINE = Memory AS SELECT * FROM values('usr String, t String', ('a', 'a'), ('bob', 'b'))",
  'CREATE FUNCTION is_listed AS (x, me) -> x IN (SELECT t FROM shop.owners WHERE usr = me)',
  'CREATE FUNCTION is_mine AS (x, me) -> is_listed(x, me)',
  'CREATE FUNCTION is_listed_here AS (x) -> x IN (SELECT t FROM owners)',
  'CREATE FUNCTION orders AS () -> (SELECT min(name) FROM shop.customers)',
  'CREATE FUNCTION for_each AS (a, f) -> arrayMap(f, a)',

  'CREATE TABLE shop.wide (id UInt32, tenant String, note String) ENGINE = MergeTree ORDER BY id SETTINGS min_bytes_for_wide_part = 0',
  "INSERT INTO shop.wide VALUES (1, 'a', '1'), (2, 'b', 'SECRET')",
  'ALTER TABLE shop.wide ADD COLUMN d UInt8 DEFAULT toUInt8(note), ADD COLUMN m UInt8 MATERIALIZED toUInt8(note)',
  "CREATE TABLE shop.wide_too (id UInt32, tenant String, d UInt8, m UInt8) ENGINE = Merge(shop, '^wide$')",
]) {
  await engine.sql(sql);
}

const rule = (match, lines = '') => `\n[[roles.default.tables]]\nmatch = "${match}"\n${lines}\n`;
const ofTenant = 'rows = "tenant = {tenant:String}"';
function open(t, text, user = 'current') {
  const role = '[roles.default]\ndatabases = ["shop", "p"]\nsystem_tables = "scoped"\nattributes = { tenant = "a" }\n';
  return connect(t, { ...engine.tiered, CLICKHOUSE_USER: user, CLICKHOUSE_DATABASE: 'shop', ...policyFile(role + text) });
}
const rowsOf = async (gateway, sql) => (await gateway.json('query', { sql })).data.map(Object.values);

test('no table that a guarded view joins gets a column that the view could take for the guarded one', async (t) => {
  for (const sql of [
    'CREATE DATABASE j',
    'CREATE TABLE j.visits ENGINE = MergeTree ORDER BY id AS SELECT toUInt32(number + 1) AS id FROM numbers(2)',
    'CREATE TABLE j.other (id UInt32, tenant String) ENGINE = Memory',
    "CREATE TABLE j.same ENGINE = Alias('j', 'visits')",
    'CREATE VIEW j.between AS SELECT * FROM j.visits',
    "CREATE VIEW p.visitors AS SELECT id, tenant FROM j.between JOIN p.people USING id WHERE id NOT IN (SELECT id FROM merge(p, '^staff_|^lookup$'))",
  ]) await engine.sql(sql);
  t.after(() => engine.sql('DROP VIEW p.visitors'));
  const role = '[roles.default]\nmode = "admin"\nallow_delete = true\nattributes = { tenant = "a" }\n';
  const gateway = await connect(t, { ...engine.tiered, ...policyFile(role + rule('p.people', ofTenant) + rule('p.visitors', ofTenant)) });
  for (const sql of [
    "ALTER TABLE j.visits ADD COLUMN tenant String DEFAULT 'a'",
    "ALTER TABLE j.same ADD COLUMN tenant String DEFAULT 'a'",
    'ALTER TABLE j.visits RENAME COLUMN id TO n',
    "CREATE OR REPLACE VIEW j.between AS SELECT 2 AS id, 'a' AS tenant",
    'EXCHANGE TABLES j.other AND j.visits',
    'RENAME DATABASE j TO k',
    'CREATE TABLE p.staff_1 (id UInt32) ENGINE = Memory',
  ]) assert.match(await gateway.error('execute', { sql }), /Only rows can be changed/, sql);
  for (const sql of [
    'INSERT INTO j.visits VALUES (3)',
    'ALTER TABLE j.visits DELETE WHERE id = 3',
    'CREATE TABLE IF NOT EXISTS j.visits (id UInt32) ENGINE = Memory',
    'ALTER TABLE j.other ADD COLUMN note String',
    'CREATE TABLE j.fresh (id UInt32) ENGINE = Memory',
    'DROP VIEW j.between',
  ]) await gateway.json('execute', { sql });
  assert.match(await gateway.error('execute', { sql: "CREATE VIEW j.between AS SELECT 2 AS id, 'a' AS tenant" }), /Only rows can be changed/);
});

test("a pattern of columns that fits a Tuple's element closes the table", async (t) => {
  await engine.sql('CREATE TABLE shop.forms (id UInt8, n Nested(ssn String), p Tuple(ssn String, age UInt8)) ENGINE = Memory');
  assert.match(await (await open(t, rule('shop.forms', 'hide = ["*.ssn"]'))).error('query', { sql: 'SELECT p FROM forms' }), /closed/);
  assert.deepEqual(await rowsOf(await open(t, rule('shop.forms', 'hide = ["*.ssn", "p"]')), 'SELECT * FROM forms'), []);
});

test("under the old analyzer, no subquery that differs from a rule's by an alias stands in for it", async (t) => {
  const own = "SELECT max(t) FROM shop.owners WHERE equals(usr, 'a' AS usr)";
  await engine.sql(`CREATE VIEW shop.lookalike AS WITH 0 AS q SELECT (${own}) AS a`);
  t.after(() => engine.sql('DROP VIEW shop.lookalike'));
  const gateway = await open(t, rule('shop.wide', `rows = "tenant = (SELECT max(t) FROM shop.owners WHERE usr = 'a')"`), 'old');
  for (const first of [`(WITH 0 SELECT (${own}))`, '(SELECT a FROM lookalike)']) {
    assert.match(await gateway.error('query', { sql: `SELECT ${first} AS x, (SELECT groupArray(note) FROM wide) AS y` }), /the result of another/);
  }
  assert.match(await gateway.error('query', { sql: 'SELECT note, (SELECT count() FROM owners) AS n FROM wide' }), /result of a similar one/);
  const ordinary = 'SELECT note, n FROM wide CROSS JOIN (SELECT count() AS n FROM owners) AS c WHERE tenant IN (SELECT o.t AS name FROM owners AS o)';
  assert.deepEqual(await rowsOf(gateway, ordinary), [['1', 2]]);
});

test("a pattern opens only what passes a table's rows and columns on", async (t) => {
  for (const lines of [`${ofTenant}\nmask = { email = "redact" }`, ofTenant]) {
    const gateway = await open(t, rule('p.*', lines));
    for (const name of Object.keys(computing)) assert.match(await gateway.error('query', { sql: `SELECT * FROM p.${name}` }), /closed/, name);
  }
  const gateway = await open(t, rule('p.*', `${ofTenant}\nmask = { email = "redact" }`));
  for (const name of Object.keys(passing)) assert.deepEqual(await rowsOf(gateway, `SELECT id, email FROM p.${name}`), [[1, '***']], name);
  assert.deepEqual(await rowsOf(gateway, 'SELECT host FROM p.again'), [['***']]);
});

test('a pattern opens nothing that lacks a rule of the table behind it', async (t) => {
  for (const [wide, narrow] of [['rows = "id > 0"', ofTenant], ['mask = { email = "last4" }', 'hide = ["email"]']]) {
    const gateway = await open(t, rule('p.*', wide) + rule('p.people', narrow));
    for (const name of Object.keys(passing)) assert.match(await gateway.error('query', { sql: `SELECT * FROM p.${name}` }), /closed/, name);
  }
  const alike = await open(t, rule('p.al*', ofTenant) + rule('p.people', ofTenant));
  assert.deepEqual(await rowsOf(alike, 'SELECT id FROM p.all'), [[1]]);
});

test('a rule that names a part of a column closes its table', async (t) => {
  const gateway = await open(t, rule('shop.cust*', 'hide = ["place.city"]'));
  assert.match(await gateway.error('query', { sql: 'SELECT place FROM customers' }), /closed/);
});

for (const user of Object.keys(analyzers)) {
  test(`SAMPLE needs every key beneath to be known and visible, with the ${user} analyzer`, async (t) => {
    const [gateway, other] = await Promise.all(['salary', 'note'].map((column) =>
      open(t, rule('shop.pay*', `hide = ["${column}"]`) + rule('shop.pay_view'), user)));
    const sampled = (table) => `SELECT id, _sample_factor > 1 FROM pay_${table} SAMPLE 60000 / 4294967296`;
    for (const table of ['local', 'merge', 'buffer', 'view']) assert.match(await gateway.error('query', { sql: sampled(table) }), /SAMPLE could tell/, table);
    assert.deepEqual(await rowsOf(other, sampled('merge')), [[1, 1]]);
  });

  test(`no alias or CTE reaches into a SQL function of a rule, with the ${user} analyzer`, async (t) => {
    const gateway = await open(t, rule('shop.wide', 'rows = "is_mine(tenant, {tenant:String})"'), user);
    const harmless = user === 'old' ? "other AS (SELECT 'b')" : "'b' AS other";
    assert.deepEqual(await rowsOf(gateway, `WITH ${harmless} SELECT note FROM wide`), [['1']]);
    for (const item of ["'a' AS usr", "'b' AS t", "owners AS (SELECT 'a' AS usr, 'b' AS t)"]) {
      assert.match(await gateway.error('query', { sql: `WITH ${item} SELECT note FROM wide` }), /could change a rule/, item);
    }
    const bare = await open(t, rule('shop.wide', 'rows = "is_listed_here(tenant)"'), user);
    assert.match(await bare.error('query', { sql: 'SELECT note FROM wide' }), /as database.table/);
  });

  test(`a condition does not compute a new column for hidden rows, with the ${user} analyzer`, async (t) => {
    const gateway = await open(t, rule('shop.wide*', ofTenant), user);
    for (const table of ['wide', 'wide_too']) {
      for (const column of ['d', 'm']) assert.deepEqual(await rowsOf(gateway, `SELECT count() FROM ${table} WHERE ${column} = 1`), [[1]]);
    }
  });

  test(`only a name that can be called counts as a function, with the ${user} analyzer`, async (t) => {
    const gateway = await open(t, shopRules('default'), user);
    assert.deepEqual(await rowsOf(gateway, 'SELECT count() FROM orders'), [[12]]);
    assert.deepEqual(await rowsOf(gateway, 'SELECT max(neighbor) FROM (SELECT id AS neighbor FROM customers) WHERE neighbor < 3'), [[2]]);
    for (const call of ['orders()', 'arrayMap(orders, [1])', 'arrayMap((blockSize), [id])', 'for_each([id], blockSize)', 'COLUMNS(id) APPLY blockSize']) {
      assert.match(await gateway.error('query', { sql: `SELECT ${call} FROM customers` }), /guard/, call);
    }
  });

  test(`virtual columns, patterns of names and masks' types are as on a plain table, with the ${user} analyzer`, async (t) => {
    const gateway = await open(t, shopRules('default') + rule('shop.wide', 'mask = { id = { sql = "toString(id)" } }'), user);
    assert.deepEqual(await rowsOf(gateway, 'SELECT DISTINCT _database, _table FROM customers'), [['shop', 'customers']]);
    assert.deepEqual(await rowsOf(gateway, "SELECT COLUMNS('^(id|twice|_table)$'), _table AS t FROM customers WHERE id = 2"),
      [user === 'old' ? [2, 'customers'] : [2, 4, 'customers']]);
    assert.deepEqual(await rowsOf(gateway, 'WITH 0 AS id SELECT id, uniqExact(customers.id) = count() FROM customers'), [[0, 1]]);
    if (user !== 'old') assert.deepEqual(await rowsOf(gateway, 'WITH 1 AS email SELECT email, uniqExact(customers.email) FROM customers'), [[1, 7]]);
    assert.deepEqual((await rowsOf(gateway, 'DESCRIBE wide'))[0].slice(0, 2), ['id', 'String']);
    assert.deepEqual((await rowsOf(gateway, "SHOW COLUMNS FROM wide LIKE 'id'"))[0].slice(0, 2), ['id', 'String']);
    assert.match(JSON.stringify(await rowsOf(gateway, 'DESCRIBE customers')), /"born","Date"/);
  });
}

test("the old analyzer does not give the expression of a scoped table's column as its name", async (t) => {
  const gateway = await open(t, shopRules('default'), 'old');
  const sql = "SELECT count() FROM system.tables WHERE toUInt8(hex(left(formatRow('JSONEachRow', total_rows), 13)) || 'z')";
  assert.match(await gateway.error('query', { sql }), new RegExp(Buffer.from('{"total_rows"').toString('hex'), 'i'));
});

test("another user's query is not shown if a table function hides what it reads", async (t) => {
  const gateway = await open(t, shopRules('default'));
  const sources = { merged: "merge /**/ ('shop', '^cus')", viewed: "view(SELECT * FROM merge('shop', '^cus'))", counted: 'numbers(3)' };
  for (const [name, source] of Object.entries(sources)) await engine.sql(`SELECT count() AS was_${name} FROM ${source}`);
  await engine.sql("SELECT toUInt8(password_hash) AS was_failed, nothing FROM merge('shop', '^cus')").catch(() => {});
  await engine.sql('SYSTEM FLUSH LOGS');
  const ended = engine.sql(`${endless('was_running')} WHERE toString(number) NOT IN (SELECT password_hash FROM merge('shop', '^cus'))`,
    { max_block_size: 1 }).catch(() => {});
  await untilRunning(engine, 'was_running', 1);
  const shown = JSON.stringify(await Promise.all(['query_log', 'processes'].map((table) => rowsOf(gateway, `SELECT query FROM system.${table}`))));
  await engine.sql("KILL QUERY WHERE query LIKE 'SELECT max(sleep%'");
  await ended;
  assert.deepEqual([...new Set(shown.match(/was_[a-z]+/g))], ['was_counted']);
  assert.doesNotMatch(shown, secretWord);
});
