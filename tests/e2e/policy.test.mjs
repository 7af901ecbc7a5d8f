// The policy's tables and rewritten statements, against the real engine.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';

import { root, scratchFolder, startEngine } from './support/engine.mjs';
import { check } from './support/forwarded.mjs';
import { connect, worldPolicy } from './support/gateway.mjs';
import { seeded } from './support/statements.mjs';

let engine;
before(async () => {
  engine = await startEngine();
  await engine.loadWorld();
});
after(() => engine.stop());

const column = async (sql) => (await engine.sql(sql)).split('\n');
const readLines = (text) => text.trim().split('\n').map((line) => JSON.parse(line));

for (const [table, statement] of Object.entries({
  table_functions: (name) => `SELECT * FROM ${name}('a')`,
  table_engines: (name) => `CREATE TABLE t (a UInt8) ENGINE = ${name}`,
  database_engines: (name) => `CREATE DATABASE d ENGINE = ${name}`,
  dictionary_sources: (name) => `CREATE DICTIONARY d (a UInt8) PRIMARY KEY a SOURCE(${name}())`,
})) {
  test(`every name in system.${table} has a class`, async () => {
    const names = [...(await column(`SELECT name FROM system.${table}`)), 'madeUp'];
    const unclassed = (await check(names.map(statement))).filter(({ rule }) => rule === 'unknown' || rule === 'syntax');
    assert.deepEqual(unclassed.map(({ sql }) => sql), [statement('madeUp')]);
  });
}

test('every function that takes a function, a dictionary or a structure is watched', async () => {
  const functions = (condition) => column(`SELECT name FROM system.functions WHERE ${condition}`);
  const statements = [
    ...(await functions('higher_order')).map((name) => `SELECT ${name}(file, ['a'])`),
    ...(await functions("match(syntax, '^\\\\w+\\\\(.?(dict_name|dictionary_name|structure|join_storage)')")).map(
      (name) => `SELECT ${name}(concat('a', 'b'), 1)`,
    ),
  ];
  assert.ok(statements.length > 70);
  assert.deepEqual((await check(statements)).filter(({ decision }) => decision !== 'DENY').map(({ sql }) => sql), []);
});

// The prefixes in the allow-list could take in a new setting whose value is SQL or a path.
test('of the settings that hold free text, only these are allowed', async () => {
  const names = await column("SELECT name FROM system.settings WHERE type IN ('String', 'Map', 'URI') ORDER BY name");
  const decisions = await check(names.map((name) => `SELECT 1 SETTINGS ${name} = 'a'`));
  const plainText = /^(format_custom_|output_format_(avro|json|orc|pretty|sql|image)_)|_representation$|_(method|codec|name)$/;
  assert.deepEqual(
    names.filter((name, index) => decisions[index].decision === 'ALLOW' && !plainText.test(name)),
    [
      'column_names_for_schema_inference',
      'exclude_materialize_skip_indexes_on_insert',
      'force_data_skipping_indices',
      'format_regexp',
      'ignore_data_skipping_indices',
      'insert_deduplication_token',
      'log_comment',
      'query_cache_tag',
    ],
  );
});

const analytics = join(root, '../shared/corpus/analytics.jsonl');
test('every analyst query of the public corpus is allowed', { skip: !existsSync(analytics) }, async () => {
  const queries = readLines(readFileSync(analytics, 'utf8')).filter(({ valid }) => valid);
  const decisions = await check(queries.map(({ sql }) => sql));
  assert.deepEqual(decisions.filter(({ decision }) => decision !== 'ALLOW').map(({ reason }) => reason), []);
});

test('an allowed read is never stopped by the readonly level that goes with it', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, ...worldPolicy });
  const cases = ['cases', 'rule-cases'].flatMap((name) => readLines(readFileSync(join(root, `tests/corpus/${name}.jsonl`), 'utf8')));
  for (const { sql } of cases.filter(({ needs, runnable, database }) => needs === 'read-only' && runnable !== false && !database)) {
    assert.doesNotMatch((await gateway.call('query', { sql })).text, /READONLY|SYNTAX_ERROR/, sql);
  }
});

test('with a hidden default database, CTEs, aliases and IN columns give the answers they give without the gateway', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, ...worldPolicy, CLICKHOUSE_DATABASE: 'hr' });
  for (const sql of [
    'WITH salaries AS (SELECT 7 AS a) SELECT salaries.a AS n FROM salaries UNION ALL SELECT a FROM salaries s',
    'WITH salaries AS (SELECT 7 AS a) SELECT (SELECT a FROM salaries) AS n WHERE 7 IN salaries',
    'WITH RECURSIVE salaries AS (SELECT 1 AS a UNION ALL SELECT a + 1 FROM salaries WHERE a < 4) SELECT sum(a) AS n FROM salaries',
    'WITH (1, 2) AS salaries SELECT countIf(id IN salaries) AS n FROM shop.orders',
    "SELECT id AS n FROM shop.orders o WHERE 'new' IN tags AND 'gift' NOT IN o.tags",
    "SELECT id AS n FROM shop.orders WHERE 'A1' IN items.sku",
    'SELECT sum(id) AS n FROM (SELECT id, (1, 2) AS salaries FROM shop.orders WHERE id IN salaries)',
  ]) {
    const expected = await engine.sql(sql, { database: 'hr' });
    assert.equal((await gateway.json('query', { sql })).data.map(({ n }) => n).join('\n'), expected, sql);
  }
});

test('SHOW lists only what is in scope, and errors name nothing else', async (t) => {
  const file = join(scratchFolder(), 'policy.toml');
  writeFileSync(file, '[roles.analyst]\ndatabases = ["shop", "ledger"]\ndeny_tables = ["shop.customers"]\n');
  const env = { ...engine.tiered, CLICKHOUSE_DATABASE: 'shop', CHGATE_POLICY: realpathSync(file) };
  const gateway = await connect(t, env, { args: ['serve', '--role', 'analyst'] });
  const names = async (sql) => (await gateway.json('query', { sql })).data.map(({ name }) => name);
  assert.deepEqual(await names('SHOW DATABASES'), ['ledger', 'shop']);
  assert.deepEqual(await names("SHOW DATABASES NOT LIKE 's%' LIMIT 5"), ['ledger']);
  assert.deepEqual(await names('SHOW FULL TABLES'), ['orders']);
  for (const sql of ['SHOW DATABASES', 'SHOW TABLES', 'SHOW TEMPORARY TABLES']) {
    const { statistics } = await gateway.json('query', { sql });
    assert.deepEqual([statistics.rows_read, statistics.bytes_read], [null, null], sql);
  }
  assert.deepEqual(await names("SHOW TABLES WHERE ('shop' AS database) = 'shop'"), ['orders']);
  assert.deepEqual(await names("SHOW TABLES WHERE NOT throwIf(name = 'customers' OR database = 'hr')"), ['orders']);
  assert.deepEqual(await names('SHOW TABLES WHERE arrayExists(((a, b) -> 1) AS equals, [1], [1])'), ['orders']);
  assert.match(await gateway.error('query', { sql: "SHOW TABLES WHERE has(dependencies_database, 'hr')" }), /UNKNOWN_IDENTIFIER/);
  for (const sql of ['SELECT * FROM salarie', 'SELECT * FROM customer', 'DESCRIBE customer', 'SHOW CREATE salarie']) {
    assert.doesNotMatch(await gateway.error('query', { sql }), /salaries|customers/);
  }
  assert.match(await gateway.error('query', { sql: 'SELECT * FROM order' }), /Maybe you meant shop\.orders/);
});

test('the database argument of a change is protected in any case', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, CLICKHOUSE_MODE: 'read-write', CLICKHOUSE_PROTECTED_DATABASES: 'LEDGER' });
  assert.match(await gateway.error('execute', { sql: 'OPTIMIZE TABLE scratch.notes', database: 'ledger' }), /is protected/);
});

test('the row cap is exact for any shape of query', async (t) => {
  const random = seeded(1);
  const shapes = [
    (n) => `SELECT number FROM numbers(${n})`,
    (n) => `SELECT number FROM numbers(${n}) SETTINGS max_block_size = 2`,
    (n) => `SELECT number FROM numbers(${n}) SETTINGS max_result_rows = 100000, limit = 100000`,
    (n) => `(SELECT number FROM numbers(${n >> 1})) UNION ALL SELECT number FROM numbers(${n - (n >> 1)}) -- end`,
    (n) => `SELECT number FROM numbers(${n + 100}) EXCEPT SELECT number FROM numbers(100)`,
    (n) => `WITH c AS (SELECT 1 AS a FROM numbers(${n})) SELECT a FROM c ORDER BY a LIMIT 1 WITH TIES FORMAT CSV`,
    (n) => `SELECT number % ${n || 1} AS k, count() FROM numbers(${n * 50}) GROUP BY k LIMIT 1000000`,
  ];
  for (const cap of [1, 7, 100]) {
    const gateway = await connect(t, { ...engine.tiered, CLICKHOUSE_MAX_ROWS: String(cap) });
    for (const rows of [0, cap - 1, cap, cap + 1, ...Array.from({ length: 4 }, () => Math.floor(random() * cap * 4))]) {
      for (const sql of shapes.map((shape) => shape(rows))) {
        const { data, truncatedAtMaxRows } = await gateway.json('query', { sql });
        assert.deepEqual([data.length, truncatedAtMaxRows], [Math.min(rows, cap), rows > cap], `${sql} under ${cap}`);
      }
    }
  }
});
