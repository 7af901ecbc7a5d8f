// Names that could be tables. The default database is the hidden `hr`, so that each of them is rewritten.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { startEngine, userXml } from './support/engine.mjs';
import { fileWith } from './support/files.mjs';
import { allowed, check, profiles } from './support/forwarded.mjs';
import { connect, worldPolicy } from './support/gateway.mjs';

const policy = { ...worldPolicy, CLICKHOUSE_DATABASE: 'hr' };

let engine;
before(async () => {
  engine = await startEngine({
    profiles: '<local_with><enable_global_with_statement>0</enable_global_with_statement></local_with>',
    users: userXml('local_with', { profile: 'local_with' }),
    config: '<asynchronous_insert_log><database>system</database><table>asynchronous_insert_log</table></asynchronous_insert_log>',
  });
  await engine.loadWorld();
  await engine.sql('CREATE FUNCTION in_subquery AS value -> (SELECT value)');
  await engine.sql("CREATE TABLE hr.names ENGINE = Memory AS SELECT 'HRSECRET' AS n");
  await engine.sql("CREATE TABLE scratch.pairs ENGINE = Memory AS SELECT * FROM values('a Nullable(UInt8), b UInt8', (NULL, 1), (1, 1), (2, 1))");
});
after(() => engine.stop());

/** The names, types and rows of an answer, or undefined for an error. */
const answer = (sql, settings) =>
  engine.sql(sql, { database: 'hr', default_format: 'TSVWithNamesAndTypes', max_threads: 1, ...settings }).catch(() => undefined);

// Each gives 'LEAK' or the hidden value only if it reads hr.names.
const leak = (operand) => `if('HRSECRET' IN ${operand}, 'LEAK', '')`;
const cte = "names AS (SELECT 'mine' AS n)";
const attempts = [
  `WITH ${cte} SELECT * FROM (SELECT * FROM names)`,
  `WITH ${cte}, other AS (SELECT * FROM names) SELECT * FROM other, names AS own`,
  `WITH ${cte} SELECT * FROM names UNION ALL SELECT * FROM names`,
  `WITH ${cte} SELECT (SELECT n FROM names)`,
  `WITH ${cte} SELECT * FROM (SELECT ${leak('names')})`,
  `WITH ${cte} SELECT * FROM (names CROSS JOIN system.one)`,
  'WITH names AS (SELECT * FROM other), other AS (SELECT * FROM names) SELECT * FROM names',
  `WITH ['mine'] AS names SELECT '' UNION ALL SELECT ${leak('names')}`,
  `SELECT ${leak('names')} AS names`,
  `WITH ${leak('names')} AS flag SELECT 'a' AS names UNION ALL SELECT flag`,
  `WITH c AS (SELECT ${leak('names')} AS flag), (SELECT 'mine') AS names SELECT flag FROM c`,
  `WITH (SELECT 'mine') AS names SELECT * FROM (SELECT ${leak('names')}) AS names`,
  `SELECT [lower('mine')] AS names, in_subquery(${leak('names')})`,
  `WITH ${leak('names')} AS flag, [flag] AS names SELECT names`,
  `WITH (SELECT flag FROM c) AS names, c AS (SELECT ${leak('names')} AS flag) SELECT names`,
  `SELECT ${leak('names')} FROM shop.orders`,
  `SELECT ${leak('hr.names')} FROM shop.orders`,
  `SELECT ${leak('(* REPLACE (hr.names AS dummy))')}`,
  `SELECT * APPLY (a -> (WITH ${cte} SELECT * FROM names)) FROM numbers(1)`,
  `SELECT * REPLACE (hr.names AS dummy) APPLY (t -> ${leak('t')})`,
  ...['', 'WITH x AS (SELECT 1)'].map(
    (head) => `${head} SELECT 'LEAK', arrayMap(names -> tuple(* REPLACE (names AS x)), [1]) FROM values('x UInt8', 1) WHERE 'HRSECRET' IN x`,
  ),
  ...[
    'if(1, hr.names, 1)',
    'IF(toUInt8(0), 1, names)',
    'if(1, if(1, hr.names, 2), 1)',
    '(1 ? hr.names : 1)',
    'CASE WHEN 1 THEN hr.names END',
    'multiIf(1, hr.names, 1)',
    'multi(1, hr.names) FILTER (WHERE 1)',
  ].map((operand) => `SELECT if(1 IN (SELECT 'HRSECRET' IN ${operand}), 'LEAK', '')`),
  ...['t.hr.names', 'scratch.names'].map(
    (operand) =>
      `SELECT if(x IN ${operand}, 'LEAK', '') FROM (SELECT 'HRSECRET' AS x, materialize('k') AS names, names AS \`hr.names\`) AS ${operand.split('.')[0]}`,
  ),
  "WITH if(1, hr.names, 1) AS picked SELECT if(1 IN (SELECT 'HRSECRET' IN picked), 'LEAK', '')",
  "SELECT if(1 IN (SELECT in('HRSECRET', if(1, hr.names, 1))), 'LEAK', '')",
];

test('under no profile does a CTE, an alias or a column become a hidden table', async () => {
  const leaks = async (sql) => {
    const answers = await Promise.all(profiles.map((settings) => answer(sql, settings)));
    return answers.some((text = '') => /LEAK|HRSECRET/.test(text.split('\n').slice(2).join()));
  };
  const harmless = [];
  for (const { sql, decision, forward } of await check(attempts, policy)) {
    if (!(await leaks(sql))) harmless.push(sql);
    assert.ok(decision === 'DENY' || !(await leaks(forward)), forward);
  }
  assert.deepEqual(harmless, [], 'these test nothing, as they show nothing even as written');
});

test('outside a whole query, a CTE does not become a hidden table', async () => {
  await engine.sql("CREATE TABLE scratch.texts (body String) ENGINE = MergeTree PARTITION BY body ORDER BY ()");
  const subquery = `(WITH ${cte} SELECT * FROM names)`;
  const leaks = async (sql) => {
    await engine.sql('TRUNCATE TABLE scratch.texts');
    const said = await engine.sql(sql, { database: 'hr', enable_analyzer: 0 }).catch((error) => error.message);
    return /HRSECRET/.test(said + (await engine.sql('SELECT * FROM scratch.texts')));
  };
  const statements = [`INSERT INTO scratch.texts VALUES (${subquery})`, `OPTIMIZE TABLE scratch.texts PARTITION CAST('a', ${subquery})`];
  for (const { sql, decision, forward } of await check(statements, { ...policy, CLICKHOUSE_MODE: 'read-write' })) {
    assert.ok(await leaks(sql), sql);
    assert.ok(decision === 'DENY' || !(await leaks(forward)), forward);
  }
  const inScope = await check(statements, { ...worldPolicy, CLICKHOUSE_MODE: 'read-write' });
  assert.deepEqual(inScope.map(({ decision }) => decision), ['ALLOW', 'ALLOW']);
});

test('beside a denied table, no internal table is read by its name, or by a word or the start of it', async () => {
  await engine.sql('CREATE DATABASE internal');
  await engine.sql('CREATE TABLE internal.series ENGINE = TimeSeries SETTINGS allow_experimental_time_series_table = 1');
  await engine.sql(`CREATE WINDOW VIEW internal.windows ENGINE = Memory AS SELECT count(a) FROM scratch.pairs
    GROUP BY tumble(now(), INTERVAL 1 DAY) SETTINGS allow_experimental_window_view = 1, enable_analyzer = 0`);
  await engine.sql(`CREATE OR REPLACE TABLE internal.names ENGINE = Memory AS
    SELECT name FROM system.tables WHERE database = 'internal' AND name NOT IN ('series', 'windows')`);
  await engine.sql('DROP VIEW internal.windows');
  const names = (await engine.sql('SELECT * FROM internal.names')).split('\n');
  const replacement = names.find((name) => !name.startsWith('.'));
  const words = names.flatMap((name) => (name === replacement ? name.split('_').slice(1, -1) : name.split(/\W/))).filter(Boolean);
  const patterns = [...words, `^${replacement.slice(0, 4)}`, `^${replacement}$`];
  const statements = [
    ...names.map((name) => `SELECT * FROM internal.\`${name}\``),
    ...patterns.map((pattern) => `SELECT * FROM merge('internal', '${pattern}')`),
  ];
  const denying = { CHGATE_POLICY: fileWith('[roles.default]\ndeny_tables = ["internal.series"]') };
  assert.deepEqual((await check(statements, denying)).filter(({ rule }) => rule !== 'deny-tables').map(({ sql }) => sql), []);
  await allowed(["SELECT * FROM merge('internal', '^metrics')", "SELECT * FROM merge('internal', 'orders')"], denying);
});

test("a hidden view's error is withheld, however long the caller makes it", async (t) => {
  await engine.sql('CREATE TABLE scratch.inbox (body String) ENGINE = Memory');
  await engine.sql('CREATE MATERIALIZED VIEW hr.watcher ENGINE = Memory AS SELECT toInt8(concat(n, body)) AS x FROM scratch.inbox, hr.names');
  const gateway = await connect(t, { ...engine.tiered, ...worldPolicy, CLICKHOUSE_MODE: 'read-write' });
  const forged = "'while pushing to view scratch.inbox Stack trace'";
  for (const body of ["'x'", "concat('Stack', ' trace')", forged, "repeat('x', 70000)", "repeat(' ', 70000)"]) {
    const error = await gateway.error('execute', { sql: `INSERT INTO scratch.inbox SELECT ${body}` });
    assert.match(error, /Code: 6\. .* your scope/);
    assert.doesNotMatch(error, /HRSECRET|watcher/);
  }
  const buffer = 'ENGINE = Buffer(scratch, inbox, 1, 0, 0, 0, 0, 0, 0)';
  await engine.sql('CREATE TABLE scratch.held (body String) ENGINE = Buffer(scratch, inbox, 1, 999, 999, 999, 999, 9999, 9999)');
  await gateway.json('execute', { sql: "INSERT INTO scratch.held VALUES ('Stack trace')" });
  for (const sql of [`CREATE TABLE scratch.passing ${buffer} AS SELECT 'Stack trace' AS body`, 'OPTIMIZE TABLE scratch.held']) {
    assert.match(await gateway.error('execute', { sql }), /Code: 6\. The rest is withheld/, sql);
  }
  assert.match(await gateway.error('execute', { sql: 'INSERT INTO scratch.inbox (nope) VALUES (1)' }), /No such column nope/);
  await engine.sql('CREATE TABLE scratch.unwatched (n Int8) ENGINE = Memory');
  assert.match(await gateway.error('execute', { sql: "INSERT INTO scratch.unwatched SELECT toInt8('Stack')" }), /Cannot parse string 'Stack'/);
});

// The embedded engine queues no insert, so the test writes the log's rows itself.
test('the log of queued inserts gives no error of a table that feeds a view', async (t) => {
  await engine.sql('SYSTEM FLUSH LOGS');
  await engine.sql("INSERT INTO system.asynchronous_insert_log (database, table, exception) VALUES ('scratch', 'inbox', 'A'), ('scratch', 'unwatched', 'B')");
  const gateway = await connect(t, { ...engine.tiered, ...worldPolicy, CHGATE_SYSTEM_TABLES: 'scoped' });
  const { data } = await gateway.json('query', { sql: 'SELECT exception FROM system.asynchronous_insert_log ORDER BY table' });
  assert.deepEqual(data, [{ exception: '' }, { exception: 'B' }]);
});

test("a preview's error quotes no hidden view either", async (t) => {
  await engine.sql('CREATE TABLE scratch.watched (id UInt8, body String, spare UInt8) ENGINE = MergeTree ORDER BY id');
  await engine.sql("CREATE MATERIALIZED VIEW hr.fraud ENGINE = Memory AS SELECT body, count() AS n FROM scratch.watched WHERE body != 'HRSECRET' GROUP BY 1");
  const gateway = await connect(t, { ...engine.tiered, ...worldPolicy });
  const { text } = await gateway.call('preview', { sql: 'ALTER TABLE scratch.watched DROP COLUMN spare SETTINGS enable_positional_arguments = 0' });
  assert.match(text, /materialized view outside your scope/);
  assert.doesNotMatch(text, /HRSECRET/);
});

test("dropping a column quotes no value from a hidden view's subquery", async (t) => {
  await engine.sql('CREATE TABLE scratch.read_by_view (id UInt8, spare UInt8) ENGINE = MergeTree ORDER BY id');
  await engine.sql("CREATE TABLE hr.figures ENGINE = Memory AS SELECT '1' AS x");
  await engine.sql('CREATE MATERIALIZED VIEW hr.adder ENGINE = Memory AS SELECT id + (SELECT toUInt8(max(x)) FROM hr.figures) AS n FROM scratch.read_by_view');
  await engine.sql("INSERT INTO hr.figures VALUES ('HRSECRET')");
  const gateway = await connect(t, { ...engine.tiered, ...worldPolicy, CLICKHOUSE_MODE: 'admin', CLICKHOUSE_ALLOW_DELETE: 'true' });
  const error = await gateway.error('execute', { sql: 'ALTER TABLE scratch.read_by_view DROP COLUMN spare' });
  assert.match(error, /Code: 6\. .* materialized view outside your scope/);
  assert.doesNotMatch(error, /HRSECRET/);
});

test("the condition of SHOW DICTIONARIES cannot read a dictionary's last error", async (t) => {
  await engine.sql("CREATE DICTIONARY scratch.near (id UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(DB 'scratch' TABLE 'salarie')) LAYOUT(FLAT()) LIFETIME(0)");
  await assert.rejects(engine.sql('SELECT * FROM scratch.near'), /meant hr.salaries/);
  const gateway = await connect(t, { ...engine.tiered, ...worldPolicy });
  assert.match(await gateway.error('query', { sql: "SHOW DICTIONARIES FROM scratch WHERE last_exception LIKE '%meant hr%'" }), /UNKNOWN_IDENTIFIER/);
});

test('an error quotes no view of a hidden database whose name is a number', async (t) => {
  await engine.sql('CREATE DATABASE `1001`');
  await engine.sql('CREATE TABLE scratch.feed (id UInt8, body String, spare UInt8) ENGINE = MergeTree ORDER BY id');
  await engine.sql("CREATE MATERIALIZED VIEW `1001`.watcher ENGINE = Memory AS SELECT toInt8('HRSECRET' || body) AS x FROM scratch.feed");
  const gateway = await connect(t, { ...engine.tiered, ...worldPolicy, CLICKHOUSE_MODE: 'admin', CLICKHOUSE_ALLOW_DELETE: 'true' });
  const isWithheld = async (sql) => {
    const error = await gateway.error('execute', { sql });
    assert.match(error, /materialized view outside your scope/);
    assert.doesNotMatch(error, /HRSECRET|watcher/);
  };
  await isWithheld("INSERT INTO scratch.feed VALUES (1, 'a', 1)");
  await engine.sql('ALTER TABLE scratch.feed RENAME COLUMN body TO text');
  await isWithheld('ALTER TABLE scratch.feed DROP COLUMN spare');
});

const ordinary = [
  'WITH (1, 3) AS wanted SELECT id FROM shop.orders WHERE id IN wanted ORDER BY id',
  'WITH [1, NULL] AS wanted SELECT a IN wanted AS x, a NOT IN wanted AS y FROM scratch.pairs',
  'WITH ((1, 1), (2, 2)) AS wanted SELECT count() FROM scratch.pairs WHERE (a, b) IN wanted',
  'WITH (SELECT min(id) FROM shop.customers) AS wanted SELECT id FROM shop.orders WHERE id IN wanted ORDER BY id',
  'SELECT count() FROM scratch.pairs WHERE a NOT IN (b)',
  'SELECT a IN (b), a NOT IN b, nullIn(a, b) FROM scratch.pairs',
  "SELECT 'A1' IN items.sku, 'new' IN tags, 'new' NOT IN o.tags FROM shop.orders AS o ORDER BY id",
  "SELECT 'new' IN tags, count() FROM shop.orders GROUP BY 'new' IN tags ORDER BY 1",
  'SELECT arrayMap(list -> 1 IN list, [[1], [2]])',
  'WITH [1, 2] AS low, [3] AS high, 1 AS wanted SELECT id IN if(wanted, low, high) AS found FROM shop.orders ORDER BY id',
  "SELECT 'new' IN if(id > 2, tags, items.sku) FROM shop.orders ORDER BY id",
  'WITH t AS (SELECT 1 AS id) SELECT t.id, (SELECT max(id) FROM t) AS top FROM t AS u',
  'WITH t AS (SELECT 1 AS id) SELECT t.id, t.*, (SELECT max(t.id) FROM t AS v) AS top FROM shop.customers AS c JOIN t AS u ON c.id = u.id',
  'WITH t AS (SELECT 1 AS id) SELECT *, (SELECT count() FROM t, t) AS pairs FROM t, t',
  'WITH t AS (SELECT 1 AS id), u AS (SELECT t.id + 1 AS id FROM t) SELECT * FROM t JOIN u ON t.id + 1 = u.id WHERE 1 IN t',
  'WITH t AS (SELECT 1 AS a) SELECT a FROM (SELECT a FROM t AS x WHERE EXISTS (SELECT 1 FROM numbers(3) WHERE number = t.a))',
  "SELECT 'A1' IN o.items.sku, 'new' IN orders.tags FROM shop.orders AS o ORDER BY id",
  'WITH t AS (SELECT 7 AS a) SELECT t.a FROM t UNION ALL SELECT a FROM t AS s',
  'WITH t (a) AS (SELECT 7) SELECT a, (SELECT a FROM t) AS b FROM t',
  'WITH t AS (SELECT 1 AS a) SELECT * FROM t, (WITH t AS (SELECT a + 1 AS b FROM t) SELECT b, (SELECT b FROM t) AS c FROM t) AS u',
  'WITH RECURSIVE t AS (SELECT 1 AS a UNION ALL SELECT a + 1 FROM t WHERE a < 4) SELECT sum(a) FROM t',
  'WITH (1, 2) AS ids SELECT id IN ids FROM shop.orders ORDER BY id',
  'WITH range(3) AS ids SELECT countIf(id IN ids) AS n FROM shop.orders',
  'WITH (1, 2) AS ids SELECT * FROM (SELECT id IN ids FROM shop.orders ORDER BY id)',
  'WITH (SELECT max(id) FROM shop.customers) AS top, c AS (SELECT id FROM shop.orders WHERE id IN top) SELECT * FROM c',
  'WITH t AS (SELECT 3 AS id), (SELECT max(id) FROM t) AS top, c AS (SELECT id FROM shop.orders WHERE id IN top) SELECT * FROM c',
  'WITH c AS (SELECT id, (SELECT max(id) FROM shop.customers) AS top FROM shop.orders WHERE id IN top) SELECT * FROM c',
  'WITH c AS (WITH [1, 2] AS ids SELECT id FROM shop.orders WHERE id IN ids) SELECT sum(id) FROM c',
];

test('a rewritten query has the answer, and the column names, that it has as written', async () => {
  for (const { sql, forward } of await allowed(ordinary, policy)) {
    assert.notEqual(await answer(sql), undefined, sql);
    for (const settings of [{}, { enable_analyzer: 0 }, { compatibility: '23.8' }]) {
      const direct = await answer(sql, settings);
      if (direct !== undefined) assert.equal(await answer(forward, settings), direct, `${forward} ${JSON.stringify(settings)}`);
    }
  }
});

test('a subquery keeps an outer alias, whatever the profile says', async (t) => {
  const sql = `WITH (SELECT 'mine') AS names SELECT * FROM (SELECT ${leak('names')} AS found)`;
  assert.equal(await engine.sql(sql, { database: 'hr', user: 'local_with' }), 'LEAK');
  const gateway = await connect(t, { ...engine.tiered, ...policy, CLICKHOUSE_USER: 'local_with' });
  assert.deepEqual((await gateway.json('query', { sql })).data, [{ found: '' }]);
});

test('SHOW FUNCTIONS lists a SQL function, but not the hidden names in its body', async (t) => {
  await engine.sql('CREATE FUNCTION payroll AS () -> (SELECT sum(amount) FROM hr.salaries)');
  const gateway = await connect(t, { ...engine.tiered, ...worldPolicy });
  const { data } = await gateway.json('query', { sql: "SHOW FUNCTIONS ILIKE 'payroll'" });
  assert.deepEqual(data.map(({ name }) => name), ['payroll']);
  assert.doesNotMatch(JSON.stringify(data), /salaries/);
});
