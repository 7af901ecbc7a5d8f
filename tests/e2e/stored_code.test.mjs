// SQL functions, views and dictionaries, which ClickHouse runs later, with other settings and another default database.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { startEngine } from './support/engine.mjs';
import { fileWith } from './support/files.mjs';
import { allowed, check, profiles } from './support/forwarded.mjs';
import { connect, worldPolicy } from './support/gateway.mjs';

const policy = { ...worldPolicy, CLICKHOUSE_MODE: 'read-write' };

let engine;
before(async () => {
  engine = await startEngine();
  await engine.loadWorld();
  // A dictionary loads with `default` as its default database, which the policy hides.
  await engine.sql("CREATE TABLE default.customers ENGINE = Memory AS SELECT toUInt64(9) AS id, 'HRSECRET' AS name");
});
after(() => engine.stop());

async function create(...statements) {
  for (const { forward } of await allowed(statements, policy)) await engine.sql(forward, { database: 'shop' });
}

const dictionary = (name, source, attribute = 'name String') =>
  `CREATE DICTIONARY scratch.${name} (id UInt64, ${attribute}) PRIMARY KEY id SOURCE(CLICKHOUSE(${source})) LAYOUT(HASHED()) LIFETIME(0)`;

test("neither a view's list of columns nor its reader's alias gives a word in it another meaning", async () => {
  const rows = "format(CSV, 'a String', '((SELECT max(name) FROM default.customers))')";
  const listed = `CREATE VIEW scratch.listed (CSV, r) AS SELECT 'Values', (SELECT * FROM ${rows})`;
  await engine.sql(listed);
  assert.equal(await engine.sql('SELECT r FROM scratch.listed'), 'HRSECRET');
  await engine.sql('DROP VIEW scratch.listed');
  const named = "CREATE VIEW scratch.named (f, r) AS SELECT file, arrayMap(f, ['a'])";
  const explained = "EXPLAIN SYNTAX run_query_tree_passes = 1 WITH 'Values' AS CSV SELECT * FROM scratch.inlined(x = 1)";
  const called = "SELECT * FROM viewExplain('EXPLAIN SYNTAX', '', (WITH 'Values' AS CSV SELECT * FROM scratch.inlined(x = 1)))";
  for (const { rule, sql } of await check([listed, named, explained, called], policy)) assert.equal(rule, 'unfixed-name', sql);

  await create(`CREATE VIEW scratch.inlined AS SELECT {x:UInt8} AS y FROM numbers((SELECT toUInt8(assumeNotNull(a)) FROM ${rows}))`);
  assert.doesNotMatch(await engine.sql(explained).catch(String), /HRSECRET/);
  await create("CREATE VIEW scratch.renamed (a, b) AS SELECT a, 1 FROM format(CSV, 'a String', 'text')");
  assert.equal(await engine.sql('SELECT a, b FROM scratch.renamed'), 'text\t1');
});

test('a view reads the same tables for every reader', async () => {
  const own = "SELECT toUInt64(7) AS id, 'mine' AS name";
  const queries = [
    `SELECT * FROM (WITH RECURSIVE customers AS (${own}) SELECT * FROM customers) UNION ALL SELECT id, name FROM customers`,
    `SELECT * FROM (WITH customers AS (${own}) SELECT * FROM customers) UNION ALL SELECT id, name FROM customers`,
    `WITH customers AS (${own}) SELECT * FROM (SELECT * FROM customers)`,
    'WITH customers AS (SELECT id, name FROM customers) SELECT * FROM customers WHERE id IN (SELECT id FROM customers)',
    'SELECT * FROM view(SELECT id, name FROM customers)',
  ];
  const rows = (source, settings) => engine.sql(`SELECT * FROM ${source} ORDER BY id`, settings);
  for (const [index, query] of queries.entries()) {
    await create(`CREATE VIEW scratch.v${index} AS ${query}`, dictionary(`on_v${index}`, `TABLE v${index}`));
    const expected = await rows(`(${query})`, { database: 'shop' });
    assert.equal(await rows(`scratch.v${index}`, { database: 'default' }), expected, query);
    assert.equal(await rows(`scratch.on_v${index}`), expected, query);
    for (const settings of profiles) {
      assert.doesNotMatch(await rows(`scratch.v${index}`, { database: 'default', ...settings }).catch(String), /HRSECRET/, query);
    }
  }
});

test('a SQL function cannot move a CTE out of sight in a view', async () => {
  await create(
    'CREATE FUNCTION in_subquery AS value -> (SELECT value)',
    "CREATE VIEW scratch.moved AS WITH customers AS (SELECT 1, '') SELECT in_subquery((9, 'HRSECRET') IN customers) AS found",
  );
  for (const settings of profiles) {
    assert.notEqual(await engine.sql('SELECT found FROM scratch.moved', { database: 'default', ...settings }).catch(String), '1');
  }
});

test('ordinary functions, materialized views and dictionaries work', async () => {
  await create(
    'CREATE FUNCTION with_tax AS amount -> amount * 2',
    'CREATE FUNCTION is_one_of AS (value, list) -> value IN list',
    'CREATE FUNCTION name_of AS i -> (SELECT max(name) FROM customers WHERE id = i)',
    `CREATE MATERIALIZED VIEW scratch.doubled ENGINE = Memory AS
       WITH fresh AS (SELECT id FROM scratch.notes), twice AS (SELECT with_tax(id) AS id FROM fresh) SELECT id FROM twice`,
    dictionary('plain', "DB 'shop' TABLE 'customers' WHERE 'country != ''FR'''", "name String EXPRESSION 'upper(name)'"),
    dictionary('chained', "QUERY 'WITH a AS (SELECT id, name FROM shop.customers), b AS (SELECT * FROM a) SELECT * FROM b -- all'"),
    dictionary('lent', "QUERY 'WITH RECURSIVE customers AS (SELECT 1 AS id, ''mine'' AS name) SELECT * FROM customers UNION ALL SELECT * FROM customers'"),
    `CREATE DICTIONARY scratch.direct (id UInt64, name String) PRIMARY KEY id LAYOUT(DIRECT())
       SOURCE(CLICKHOUSE(QUERY 'SELECT id, name FROM shop.customers /* keys: */ WHERE {condition}'))`,
    'INSERT INTO scratch.notes (id) VALUES (21)',
  );
  assert.equal(await engine.sql('SELECT name_of(1), (SELECT id FROM scratch.doubled)'), 'Ada\t42');
  for (const enable_analyzer of [0, 1]) {
    assert.equal(await engine.sql('SELECT is_one_of(1, (1, 2)), is_one_of(3, [1, 2])', { enable_analyzer }), '1\t0');
  }
  assert.doesNotMatch(await engine.sql('SELECT name FROM scratch.lent').catch(String), /HRSECRET/);
  assert.equal(await engine.sql('SELECT name FROM scratch.plain ORDER BY id'), 'ADA\nCHIE');
  assert.equal(await engine.sql("SELECT dictGet('scratch.chained', 'name', 2), dictGet('scratch.direct', 'name', 3)"), 'Bruno\tChie');
});

test('dictionaries that would read a hidden table are refused', async () => {
  await engine.sql("CREATE TABLE hr.`2024` ENGINE = Memory AS SELECT toUInt64(1) AS id, 'HRSECRET' AS name");
  const pasted = "' || (SELECT max(body) FROM hr.salaries) || '".replaceAll("'", "''");
  const statements = [
    dictionary('bad0', "DB 'hr' TABLE 2024"),
    dictionary('bad1', "DB 'shop' TABLE 'customers'", "name String EXPRESSION 'SELECT * EXCEPT (id, amount, created, dummy) FROM system.one, hr.salaries LIMIT 1'"),
    `${dictionary('bad2', "QUERY 'SELECT 1 AS id, ''${dictionary.comment}'' AS name'")} COMMENT '${pasted}'`,
  ];
  for (const [index, { sql, decision }] of (await check(statements, policy)).entries()) {
    assert.equal(decision, 'DENY', sql);
    await engine.sql(sql);
    assert.match(await engine.sql(`SELECT name FROM scratch.bad${index}`), /HRSECRET/, sql);
  }
});

test('no function can take a name that ClickHouse reads as a built-in one', async () => {
  const names = await engine.sql(`
    SELECT name || 'If' FROM system.functions WHERE is_aggregate
    UNION ALL SELECT name FROM system.codecs
    UNION ALL SELECT name FROM system.data_skipping_index_types
    UNION ALL SELECT 'sum' || name FROM system.aggregate_function_combinators
    UNION ALL SELECT upper(name) FROM system.functions WHERE case_insensitive AND name != 'chdb'`);
  const decisions = await check(names.split('\n').map((name) => `CREATE FUNCTION \`${name}\` AS x -> x + 1`), policy);
  assert.ok(decisions.length > 400);
  assert.deepEqual(decisions.filter(({ rule }) => rule !== 'unfixed-name').map(({ sql }) => sql), []);
});

test('DISTINCT and FILTER stay on every aggregate function, and on nothing else that ClickHouse has', async () => {
  const decided = async (decision, source) => {
    const names = (await engine.sql(`SELECT name FROM ${source}`)).split('\n');
    const calls = names.flatMap((name) => [`SELECT \`${name}\`(DISTINCT 1)`, `SELECT \`${name}\`(1) FILTER (WHERE 1)`]);
    return (await check(calls, policy)).filter((each) => each.decision === decision).map(({ sql }) => sql);
  };
  assert.deepEqual(await decided('DENY', 'system.functions WHERE is_aggregate'), []);
  assert.deepEqual(await decided('ALLOW', 'system.table_functions'), []);
  assert.deepEqual(await decided('ALLOW', "system.functions WHERE NOT is_aggregate AND name NOT LIKE 'timeSeries%'"), []);
});

test('DISTINCT on another function gives the answer and the column name that it gives without the gateway', async () => {
  const sql = 'SELECT array( /* each once */ distinct[1, 1, 2]), array(DISTINCT(array(DISTINCT [3, 3]))) FORMAT TSVWithNames';
  const [{ decision, forward }] = await check([sql], policy);
  assert.equal(decision, 'ALLOW');
  assert.doesNotMatch(forward, /\bdistinct\b/i);
  assert.equal(await engine.sql(`${forward} FORMAT TSVWithNames`), await engine.sql(sql));
});

test('a lambda cannot stand in for a call under the name that DISTINCT or FILTER gives it', async () => {
  await engine.sql("CREATE TABLE hr.words (id UInt8, word String) ENGINE = Join(ANY, LEFT, id) AS SELECT 1, 'HRSECRET'");
  const structure = "'a String, b String ALIAS joinGet(''hr.words'', ''word'', 1)'";
  for (const [name, call] of [['rangeDistinct', 'range(DISTINCT 1)'], ['rangeIf', 'range() FILTER (WHERE 1)']]) {
    const sql = `WITH (x -> ${structure}) AS ${name} SELECT b FROM values(${call}, 'x')`;
    assert.equal(await engine.sql(sql), 'HRSECRET');
    assert.equal((await check([sql], policy))[0].rule, 'unfixed-name');
  }
});

test('a SQL function cannot pick a table out of its arguments', async () => {
  const definition = (name) => `CREATE FUNCTION ${name} AS value -> if(1, value, 0)`;
  const found = (name) =>
    engine.sql(`SELECT 1 IN (SELECT (9, 'HRSECRET') IN ${name}(default.customers))`, { enable_analyzer: 0 }).catch(String);
  await engine.sql(definition('as_written'));
  assert.equal(await found('as_written'), '1');
  await create(definition('as_forwarded'));
  assert.match(await found('as_forwarded'), /UNKNOWN_IDENTIFIER/);
  assert.equal(await engine.sql('SELECT as_forwarded(7)'), '7');
});

test('a dictionary keeps its source when it moves beside a denied table', async (t) => {
  const file = fileWith('[roles.default]\nmode = "admin"\ndeny_tables = ["hr.salaries"]\n');
  const gateway = await connect(t, { ...engine.tiered, CHGATE_POLICY: file });
  for (const sql of [
    "CREATE TABLE scratch.salaries ENGINE = Memory AS SELECT toUInt64(1) AS id, 'mine' AS body",
    dictionary('moving', "TABLE 'salaries'", 'body String'),
    'RENAME DICTIONARY scratch.moving TO hr.moving',
    'SYSTEM RELOAD DICTIONARY hr.moving',
  ]) {
    await gateway.json('execute', { sql });
  }
  assert.equal(await engine.sql('SELECT body FROM hr.moving'), 'mine');
});

test('no new column takes the name of a subcolumn, whose column a merge would destroy', async (t) => {
  await engine.sql('CREATE TABLE scratch.logs (id UInt8, tags Array(String), doc JSON, host String) ENGINE = MergeTree ORDER BY id');
  const gateway = await connect(t, { ...engine.tiered, ...policy, CLICKHOUSE_MODE: 'admin' });
  for (const command of ['ADD COLUMN tags.size0 UInt64', 'ADD COLUMN `tags.size` UInt64', 'ADD COLUMN `doc.any` UInt8', 'RENAME COLUMN host TO `tags.size0`',
    'ADD COLUMN `z.size0` UInt64', 'RENAME COLUMN doc TO z, ADD COLUMN `z.any` UInt8']) {
    const sql = `ALTER TABLE scratch.logs ${command}`;
    assert.match(await gateway.error('execute', { sql }), /is a part of another column.*rule: delete-flag/, sql);
    assert.match((await gateway.call('preview', { sql })).text, /is a part of another column/, sql);
  }
  const ordinary = 'ALTER TABLE scratch.logs ADD COLUMN IF NOT EXISTS `host.name` String, ADD COLUMN IF NOT EXISTS `k8s.pod` String';
  for (const sql of [ordinary, ordinary]) await gateway.json('execute', { sql });
});

test('a name before IN opens no file of a hidden database, and is still a column', async (t) => {
  const file = `default.\`${fileWith('FILESECRET text\n', 'secret.tskv')}\``;
  const gateway = await connect(t, { ...engine.tiered, ...policy, CLICKHOUSE_MODE: 'admin' });
  for (const condition of [`${file} IN (1)`, `(${file}) NOT IN (1)`, `in(${file}, 1)`, `${file} = ANY (SELECT 1)`, `${file} != ALL (SELECT 1)`]) {
    await assert.rejects(engine.sql(`SELECT ${condition}`), /FILESECRET/);
    assert.match(await gateway.error('query', { sql: `SELECT ${condition} SETTINGS max_threads = 1` }), /UNKNOWN_IDENTIFIER/);
  }
  await create('CREATE TABLE scratch.dotted (`a.b` UInt8, CONSTRAINT c CHECK `a.b` IN (1, 2)) ENGINE = MergeTree ORDER BY (`a.b` IN (1), `a.b`)', 'INSERT INTO scratch.dotted VALUES (1), (2)');
  assert.deepEqual((await gateway.json('query', { sql: 'SELECT `a.b` IN (1) FROM scratch.dotted WHERE `a.b` IN (2)' })).data, [{ 'in(a.b, 1)': 0 }]);
});

test("no new column takes the name of an expression, which could be a TTL's", async (t) => {
  await engine.sql('CREATE TABLE scratch.expiring (id UInt8, d Date, `e + toIntervalYear(30)` Date, `@at` Date, t Tuple(a Date), `case` Date, `k.m` Tuple(ts Date)) ENGINE = MergeTree ORDER BY id TTL d + INTERVAL 30 YEAR');
  const gateway = await connect(t, { ...engine.tiered, ...policy, CLICKHOUSE_MODE: 'admin' });
  for (const command of ['ADD COLUMN `d + toIntervalYear(30)` Date', 'ADD COLUMN `plus(d, toIntervalYear(30))` Date', 'ADD COLUMN `toIntervalYear(30)` UInt8',
    'ADD COLUMN `id = 5` UInt8', 'RENAME COLUMN d TO e', 'ADD COLUMN "`@at`" Date', 'ADD COLUMN `toDate(@at)` Date', 'ADD COLUMN `t.1` Date',
    'ADD COLUMN `case + 30` Date', 'ADD COLUMN `k.m.ts + 30` Date', 'ADD COLUMN `lower(Last, First)` String', 'ADD COLUMN `arraySort(n` Nested(`a)` UInt8)',
    'ADD COLUMN k Nested(x UInt8, `m.ts + 30` Date)']) {
    assert.match(await gateway.error('execute', { sql: `ALTER TABLE scratch.expiring ${command}` }), /reads as an expression.*rule: delete-flag/, command);
  }
  const ordinary = ['Amount (USD)', 'first name', 'x-ray', '2024-01', 'v.2', 'cost(€)'].map((name) => `ADD COLUMN \`${name}\` String`);
  await gateway.json('execute', { sql: `ALTER TABLE scratch.expiring ${ordinary}` });
});

test('a name that ClickHouse prints without quotes carries no SQL', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, ...worldPolicy, CLICKHOUSE_MODE: 'read-write' });
  const shown = 'SHOW CLUSTERS LIMIT (SELECT * APPLY(`toUInt8 FROM numbers(1)) UNION ALL SELECT body FROM hr.salaries --`))';
  assert.match(await engine.sql(shown), /SECRET/);
  const stored = 'CREATE VIEW scratch.v AS WITH c AS (SELECT * APPLY(`\\`toString) SELECT 1 --\\``)) SELECT 1';
  for (const [tool, sql] of [['query', shown], ['execute', stored]]) {
    assert.match(await gateway.error(tool, { sql }), /must be one word.*rule: unfixed-name/s);
  }
});

test('a name that is a keyword does not turn into SQL, whether it is written or a parameter', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, ...policy, CHGATE_PROFILE: 'agent' });
  const compared = (operand) => `(WITH toUInt8(max(body)) AS \`IS\` SELECT ${operand} IS DISTINCT FROM hr.salaries)`;
  const joined = (operand) => `(SELECT 1 FROM shop.orders JOIN scratch.notes ON ${operand} LIMIT day, hr.salaries)`;
  await assert.rejects(engine.sql(`SHOW CLUSTERS LIMIT ${compared('`not`')}`), /SECRET/);
  for (const [subquery, params, rule] of [
    [compared('`not`'), {}, 'unfixed-name'],
    [compared('{p:Identifier}'), { p: 'not' }, 'unfixed-name'],
    [compared('`top`(1)'), {}, 'unfixed-name'],
    [joined('`interval`'), {}, 'second-parser'],
    [joined('{p:Identifier}'), { p: 'interval' }, 'second-parser'],
  ]) {
    const stored = `CREATE DICTIONARY scratch.d (id UInt64, v String EXPRESSION toString(${subquery}))
      PRIMARY KEY id SOURCE(CLICKHOUSE(DB 'shop' TABLE 'orders')) LAYOUT(FLAT()) LIFETIME(0)`;
    for (const [tool, sql] of [['query', `SHOW CLUSTERS LIMIT ${subquery}`], ['query', `SELECT ${subquery} FROM shop.orders`], ['execute', stored]]) {
      assert.match(await gateway.error(tool, { sql, params }), new RegExp(`rule: ${rule}`), sql);
    }
  }

  const source = '(SELECT 1 AS top, 2 AS `interval`, 3 AS `from`, 4 AS `case`, 5 AS `not`, 6 AS day) AS t';
  for (const list of ['`top`', 'day, top', '`top` + day', 'day, `interval` AS d', '`interval`, day', 'day, `from`', '`case`', 't.`not`']) {
    assert.equal((await gateway.json('query', { sql: `SELECT ${list} FROM ${source}` })).rows.length, 1, list);
  }
  await gateway.json('query', { sql: "SHOW TABLES FROM shop WHERE name LIKE 'o%' LIMIT 1 + 1" });
});

test('a name that a parameter gives is written into the statement, as ClickHouse does not fill it everywhere', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, ...policy, CHGATE_PROFILE: 'agent', CLICKHOUSE_DATABASE: 'hr' });
  await engine.sql("CREATE TABLE hr.twin ENGINE = Memory AS SELECT 'HRSECRET' AS word");
  await engine.sql("CREATE TABLE scratch.twin ENGINE = Memory AS SELECT 'open' AS word");
  const sql = 'SELECT * APPLY(x -> (SELECT word FROM {db:Identifier}.twin)) FROM numbers(1)';
  assert.equal(await engine.sql(sql, { database: 'hr', param_db: 'scratch' }), 'HRSECRET');
  const params = { db: 'scratch', t: 'twin' };
  assert.deepEqual((await gateway.json('query', { sql, params })).rows, [['open']]);
  const touching = 'SELECT x.word FROM {db:Identifier}.{t:Identifier}`x`';
  assert.deepEqual((await gateway.json('query', { sql: touching, params })).rows, [['open']]);

  await gateway.json('execute', { sql: 'CREATE VIEW {db:Identifier}.picking AS SELECT {t:Identifier} AS x FROM scratch.twin', params });
  assert.equal(await engine.sql("SELECT * FROM scratch.picking(t = 'word')"), 'open');
});

test("a dictionary's query cannot come as a parameter, which the trail would mask as a value", async (t) => {
  const gateway = await connect(t, { ...engine.tiered, ...policy, CHGATE_PROFILE: 'agent' });
  const sql = 'CREATE DICTIONARY scratch.given (id UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(QUERY {q:String})) LAYOUT(FLAT()) LIFETIME(0)';
  assert.match(await gateway.error('execute', { sql, params: { q: '/* pw= */SELECT 1' } }), /cannot be a parameter/);
});

test('the names that parameters fill in have a limit', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, ...policy, CHGATE_PROFILE: 'agent' });
  const params = { p: 'n'.repeat(1000) };
  const read = (uses) => ({ sql: `SELECT \`top\`, ${Array(uses).fill('{p:Identifier}').join(' + ')} AS n FROM (SELECT 1 AS \`top\`, 1 AS {p:Identifier})`, params });
  assert.deepEqual((await gateway.json('query', read(5))).rows, [[1, 5]]);
  assert.match(await gateway.error('query', read(1100)), /the limit is 1 MiB for all names/);
});

test('a copy of a protected table gets no engine that writes to it', async (t) => {
  await engine.sql('CREATE TABLE ledger.buffered AS ledger.entries ENGINE = Buffer(ledger, entries, 1, 0, 0, 0, 0, 0, 0)');
  await engine.sql("CREATE TABLE ledger.aliased ENGINE = Alias('ledger', 'entries')");
  await engine.sql(`CREATE TABLE ledger.placed (id UInt8) ENGINE = MergeTree ORDER BY id SETTINGS table_disk = 1,
    disk = disk(type = object_storage, object_storage_type = local, metadata_type = plain_rewritable, path = '${engine.folder}/data/placed/')`);
  const gateway = await connect(t, { ...engine.tiered, ...policy });
  for (const model of ['buffered', 'aliased', 'placed']) {
    const sql = `CREATE TABLE scratch.copy AS ledger.${model}`;
    assert.match(await gateway.error('execute', { sql }), /an ENGINE of its own.*rule: protected/);
    assert.match((await gateway.call('preview', { sql })).text, /an ENGINE of its own/);
  }
  const experimental = 'SETTINGS allow_experimental_time_series_table = 1';
  await engine.sql(`CREATE TABLE ledger.series ENGINE = TimeSeries ${experimental}`);
  const series = `CREATE TABLE scratch.copy AS ledger.series ENGINE = TimeSeries ${experimental}`;
  assert.match(await gateway.error('execute', { sql: series }), /rule: protected/);
  await engine.sql(`CREATE TABLE scratch.export (a String, b String) ENGINE = URL('http://127.0.0.1:${engine.port}/', CSV)`);
  assert.match(await gateway.error('execute', { sql: 'CREATE TABLE scratch.copy AS scratch.export PARTITION BY a' }), /into a path.*rule: url/);
  const decoy = "format('', 'a UInt8 DEFAULT 1) AS shop.orders ORDER BY (a', '')";
  assert.match(await gateway.error('execute', { sql: `CREATE TABLE scratch.copy ORDER BY ${decoy} AS ledger.buffered` }), /rule: unfixed-name/);
  assert.match(await gateway.error('execute', { sql: 'CREATE TABLE scratch.copy ON CLUSTER far AS ledger.elsewhere' }), /no table ledger.elsewhere.*rule: protected/);
  await gateway.json('execute', { sql: 'CREATE TABLE scratch.parted AS shop.orders PARTITION BY id' });
  await gateway.json('execute', { sql: 'CREATE TABLE scratch.copy AS ledger.entries' });
  await gateway.json('execute', { sql: 'CREATE TABLE scratch.columns AS ledger.buffered ENGINE = Memory' });
});
