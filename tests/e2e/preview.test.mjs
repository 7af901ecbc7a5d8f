// The preview tool, the preview command and the cost guard, on a real engine.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { scratchFolder, startEngine, userXml } from './support/engine.mjs';
import { connect, run, worldPolicy } from './support/gateway.mjs';

const engine = await startEngine({
  profiles: '<locked><readonly>1</readonly></locked>',
  users: userXml('viewer', { profile: 'locked' }),
});
let visits = 0;
const outside = createServer((request, response) => response.end(`${++visits}\n`)).listen(0, '127.0.0.1');
await once(outside, 'listening');
const outsideUrl = `http://127.0.0.1:${outside.address().port}/`;
const secretUrl = outsideUrl.replace('//', '//me:TOPSECRET@');

await engine.loadWorld();
for (const sql of [
  'CREATE VIEW shop.names AS SELECT id, name FROM shop.customers',
  'CREATE VIEW scratch.short_names AS SELECT name FROM shop.names',
  'CREATE VIEW hr.contacts AS SELECT email FROM shop.customers',
  'CREATE MATERIALIZED VIEW shop.countries ENGINE = MergeTree ORDER BY country AS SELECT country FROM shop.customers',
  `CREATE DICTIONARY shop.by_id (id UInt64, name String) PRIMARY KEY id
   SOURCE(CLICKHOUSE(DB 'shop' TABLE 'customers')) LAYOUT(FLAT()) LIFETIME(0)`,
  `CREATE TABLE scratch.feed (n UInt64) ENGINE = URL('${secretUrl}', CSV)`,
  `CREATE VIEW scratch.over_url (n UInt64) AS SELECT n FROM url('${secretUrl}', CSV, 'n UInt64')`,
  `CREATE DICTIONARY scratch.remote_words (n UInt64, word String) PRIMARY KEY n
   SOURCE(HTTP(URL '${outsideUrl}' FORMAT 'CSV' CREDENTIALS(USER 'me' PASSWORD 'TOPSECRET'))) LAYOUT(FLAT()) LIFETIME(0)`,
  `CREATE MATERIALIZED VIEW scratch.pulled REFRESH AFTER 1 YEAR (n UInt64) ENGINE = Memory EMPTY
   AS SELECT n FROM url('${secretUrl}', CSV, 'n UInt64')`,
  'CREATE TABLE scratch.big ENGINE = MergeTree ORDER BY n AS SELECT number AS n, number % 7 AS m FROM numbers(200000)',
  'CREATE VIEW shop.pay AS SELECT amount FROM hr.salaries',
  `CREATE TABLE scratch.kinds ENGINE = MergeTree ORDER BY tuple() AS SELECT * FROM values(
   'text String, maybe Nullable(UInt8), price Decimal(12, 2), at DateTime, list Array(Int32), real Float64',
   ('1', 1, 1.25, '2024-01-01 00:00:00', [1], 0.5), ('a', NULL, 3, '2024-01-01 10:00:00', [1, -1], 0.1), ('300', 2, 300, 0, [], nan))`,
]) await engine.sql(sql);

const env = { ...engine.tiered, ...worldPolicy };
const gateway = await connect({ after }, env);
const preview = (sql, through = gateway) => through.json('preview', { sql });
after(() => {
  outside.close();
  return engine.stop();
});

test('a previewed SQL function is gone by the next preview', async () => {
  for (let n = 0; n < 2; n++) assert.equal((await preview("CREATE FUNCTION planted AS x -> 'PLANTED'")).error, null);
  assert.doesNotMatch(JSON.stringify(await preview('CREATE VIEW shop.uses (a String) AS SELECT planted(1) AS a')), /PLANTED/);
});

test('a read-only caller sees what a DROP would cost, and that is audited', async () => {
  const found = await preview('DROP TABLE orders');
  const size = await engine.sql("SELECT count(), sum(bytes_on_disk) FROM system.parts WHERE table = 'orders' AND active");
  assert.deepEqual(
    [found.class, found.kind, found.decision, found.needs, found.rows_affected, `${found.parts}\t${found.bytes}`],
    ['destructive', 'DROP TABLE', 'DENY', 'admin+delete', 5, size],
  );
  assert.equal(found.schema_before, await engine.sql('SHOW CREATE shop.orders FORMAT TSVRaw'));
  assert.deepEqual([found.schema_after, found.error, found.unknown], [null, null, {}]);
  assert.match(found.warnings.join(), /cannot be undone/);
  assert.equal(await engine.sql('SELECT count() FROM shop.orders'), '5');
  await gateway.line((line) => line.tool === 'preview' && line.decision === 'DRY_RUN' && line.sql === 'DROP TABLE orders');
});

test('rows and parts of each kind of change', async () => {
  for (const [sql, rows, parts] of [
    ["DELETE FROM orders WHERE status = 'paid'", 3, 2],
    ['ALTER TABLE orders DROP PARTITION 202402', 2, 1],
    ['ALTER TABLE orders DROP PARTITION ALL', 5, 3],
    [`ALTER TABLE orders DROP PART '${await engine.sql('SELECT _part FROM shop.orders WHERE id = 5')}'`, 1, 1],
    ['ALTER TABLE scratch.notes REPLACE PARTITION 202401 FROM ledger.entries', 3, 1],
    ['ALTER TABLE scratch.notes ATTACH PARTITION 202401 FROM ledger.entries', 2, 1],
    ['ALTER TABLE scratch.notes MODIFY COLUMN body String TTL created + INTERVAL 1 DAY', 4, 2],
    ['DROP TABLE orders, scratch.notes', 9, 5],
    ['DROP DATABASE ledger', 3, 2],
    ['DROP VIEW names', 0, 0],
    ['CREATE TABLE scratch.copy ENGINE = Memory AS SELECT * FROM orders', 5, null],
    ['WITH paid AS (SELECT id FROM orders WHERE id > 1) INSERT INTO scratch.notes (id) SELECT id FROM paid', 4, null],
    ['CREATE MATERIALIZED VIEW scratch.ids ENGINE = Memory POPULATE AS SELECT id FROM orders', 5, null],
    ['INSERT INTO scratch.feed VALUES (1), (2)', 2, null],
  ]) {
    const found = await preview(sql);
    assert.deepEqual([found.rows_affected, found.parts, found.error], [rows, parts, null], `${sql}: ${JSON.stringify(found)}`);
  }
  const merge = await preview('OPTIMIZE TABLE scratch.notes FINAL DEDUPLICATE');
  assert.deepEqual([merge.rows_affected, merge.effects[0].action, merge.effects[0].rows], [null, 'deduplicate', 1]);
  const rewrite = await preview('ALTER TABLE orders DELETE WHERE id = 1, MATERIALIZE COLUMN status');
  assert.equal(rewrite.rows_affected, null);
});

test('values that would not survive a new type', async () => {
  for (const [change, rows] of [
    ['text UInt8', 2],
    ['text LowCardinality(String)', 0],
    ["text Enum8('a' = 1)", 2],
    ['text FixedString(1)', 1],
    ['maybe UInt8 DEFAULT 0', 1],
    ['maybe Nullable(String)', 0],
    ['price Decimal(12, 1)', 1],
    ['price UInt8', 2],
    ['at Date', 1],
    ['list Array(UInt32)', 1],
    ['list Array(String)', 0],
    ['real Float32', 1],
  ]) {
    const found = await preview(`ALTER TABLE scratch.kinds MODIFY COLUMN ${change}`);
    assert.equal(found.rows_affected, rows, `${change}: ${JSON.stringify(found)}`);
  }
});

test('dependents are named within the scope, and counted outside it', async () => {
  const dropped = await preview('DROP TABLE customers');
  assert.deepEqual(dropped.dependents, ['scratch.short_names', 'shop.by_id', 'shop.countries', 'shop.names']);
  assert.equal(dropped.hidden_dependents, 1);
  assert.match(dropped.error, /HAVE_DEPENDENT_OBJECTS/);
  assert.doesNotMatch(JSON.stringify(dropped), /hr\.|contacts/);

  const narrowed = await preview('ALTER TABLE customers DROP COLUMN country');
  assert.deepEqual([narrowed.dependents, narrowed.hidden_dependents], [['shop.countries'], 0]);
  assert.match(narrowed.error, /materialized view/);
  const renamed = await preview('ALTER TABLE customers RENAME COLUMN email TO mail');
  assert.deepEqual([renamed.dependents, renamed.hidden_dependents, renamed.error], [[], 1, null]);
  assert.deepEqual((await preview('DROP DATABASE shop')).dependents, ['scratch.short_names']);
});

test('a preview reaches no further than its caller', async () => {
  for (const sql of [
    'DROP TABLE hr.salaries',
    'DELETE FROM orders WHERE id IN (SELECT id FROM hr.salaries)',
    `INSERT INTO scratch.feed SELECT * FROM url('${outsideUrl}', CSV, 'n UInt64')`,
  ]) assert.match(await gateway.error('preview', { sql }), /^(Refused|Policy denied)/, sql);
  for (const sql of ['SELECT * FROM pay', 'SELECT * FROM salarie', 'DROP TABLE salaries', 'CREATE TABLE scratch.t AS salarie']) {
    assert.doesNotMatch(JSON.stringify(await preview(sql)), /hr\b/, sql);
  }
  assert.equal((await preview('TRUNCATE TABLE ledger.entries')).needs, 'never');
});

test('a rehearsal contacts nothing, fills nothing and shows no secret', async (t) => {
  const make = 'CREATE TABLE scratch.t ENGINE = Memory AS';
  const permitted = await connect(t, { ...env, CHGATE_URL_PREFIXES: outsideUrl });
  const found = await Promise.all([
    preview('CREATE VIEW scratch.v AS SELECT n, (SELECT max(n) FROM scratch.feed) AS top FROM scratch.over_url'),
    preview("CREATE VIEW scratch.v AS SELECT dictGet('scratch.remote_words', 'word', 1) AS word"),
    preview('DROP DICTIONARY scratch.remote_words'),
    preview('ALTER TABLE scratch.feed ADD COLUMN m UInt8'),
    preview('DROP VIEW scratch.over_url'),
    preview('DROP VIEW scratch.pulled'),
    preview('DROP DATABASE scratch'),
    preview(`CREATE VIEW scratch.v AS SELECT * FROM url('${outsideUrl}', CSV)`, permitted),
  ]);
  assert.match(found[0].schema_after, /`n` UInt64,\s+`top`/);
  assert.match(found[1].schema_after, /`word` String/);
  assert.match(found[3].schema_before, /ENGINE = URL/);
  for (const { unknown } of [found[3], found[7]]) assert.ok(unknown.schema_after);
  assert.doesNotMatch(JSON.stringify(found), /TOPSECRET/);
  assert.equal(visits, 0);

  // Making a single row would throw.
  const filled = await preview(`${make} SELECT throwIf(number = 0) AS n FROM numbers(1)`);
  assert.deepEqual([filled.error, filled.unknown.schema_after], [null, undefined]);
  assert.match((await preview('ALTER TABLE scratch.t ADD COLUMN m UInt8')).error, /UNKNOWN_TABLE/);
});

test('replicas, clusters and disks are rehearsed in their plain forms', async (t) => {
  const keeper = await connect(t, { ...env, CHGATE_ALLOW_FUNCTIONS: 'ReplicatedReplacingMergeTree,ReplicatedMergeTree' });
  for (const [written, plain] of [
    ["ReplicatedReplacingMergeTree('/tables/{shard}/t', '{replica}', version)", 'ReplacingMergeTree(version)'],
    ["ReplicatedMergeTree('/tables/{shard}/t', '{replica}')", 'MergeTree'],
    ['ReplicatedSummingMergeTree(version)', 'SummingMergeTree(version)'],
  ]) {
    const found = await preview(`CREATE TABLE scratch.t ON CLUSTER main (d Date, version UInt8) ENGINE = ${written}
      ORDER BY d TTL d + INTERVAL 1 DAY TO VOLUME 'default' SETTINGS storage_policy = 'default'`, keeper);
    assert.ok(found.schema_after?.includes(`ENGINE = ${plain}\n`), JSON.stringify(found));
    assert.match(found.warnings.join(), /every server of the cluster main/);
  }
});

test('a count that cannot end leaves the rest known', async (t) => {
  const hurried = await connect(t, { ...env, CLICKHOUSE_TIMEOUT_MS: '5000' });
  const endless = 'id IN (SELECT number FROM numbers(100000) WHERE sleepEachRow(0.1) SETTINGS max_block_size = 1)';
  const found = await preview(`ALTER TABLE orders DELETE WHERE ${endless}, DROP PARTITION 202401`, hurried);
  assert.deepEqual([found.rows_affected, ...found.effects.map(({ rows }) => rows)], [null, null, 2]);
  assert.match(found.unknown.rows_affected, /time limit/);
});

test('without the library, or as a read-only user, the rest still works', async (t) => {
  const bare = await connect(t, { ...env, CHGATE_LIBCHDB: join(scratchFolder(), 'libchdb.so'), CLICKHOUSE_USER: 'viewer' });
  const found = await preview('ALTER TABLE customers DROP COLUMN name', bare);
  assert.deepEqual([found.rows_affected, found.parts, found.dependents.length, found.schema_after], [3, 1, 3, null]);
  assert.match(found.schema_before, /^CREATE TABLE shop.customers/);
  assert.match(found.unknown.schema_after, /libchdb/);
});

test('a read has an estimate, or its error', async () => {
  const { estimate, needs, decision } = await preview('SELECT id, amount FROM orders WHERE created < toDate(\'2024-02-01\')');
  assert.deepEqual(estimate.columns, [{ name: 'id', type: 'UInt64' }, { name: 'amount', type: 'Decimal(12, 2)' }]);
  assert.deepEqual([estimate.rows, estimate.parts, needs, decision], [2, 1, 'read-only', 'ALLOW']);
  assert.match((await preview('SELECT missing FROM orders')).error, /UNKNOWN_IDENTIFIER/);
  assert.equal((await preview('SHOW TABLES')).estimate, null);
  const longTypes = "SELECT *, *, *, * FROM (SELECT CAST(1, 'Enum8(''' || repeat('a', 500000) || ''' = 1)') AS c)";
  assert.match((await preview(longTypes)).unknown.estimate, /too long for a preview/);
});

test('dry-run answers with its line and the preview, parameters included', async (t) => {
  const flags = { CLICKHOUSE_ALLOW_WRITE_ACCESS: 'true', CLICKHOUSE_ALLOW_DROP: 'true', CLICKHOUSE_DRY_RUN: 'true' };
  const dry = await connect(t, { ...engine.official, ...worldPolicy, ...flags });
  const query = 'ALTER TABLE {t:Identifier} DELETE WHERE status = {s:String}';
  const [line, json] = (await dry.call('run_query', { query, params: { t: 'orders', s: 'paid' } })).text.split('\n');
  assert.equal(line, `[dry-run] Would execute (destructive/ALTER): ${query}`);
  const found = JSON.parse(json);
  assert.deepEqual([found.decision, found.rows_affected, found.unknown], ['DRY_RUN', 3, {}]);
});

test('the cost guard refuses large scans and names the key', async (t) => {
  const limit = { CHGATE_MAX_SCAN_ROWS: '50000' };
  const guarded = await connect(t, { ...env, ...limit });
  const scan = 'SELECT sum(m) FROM scratch.big';
  assert.match(await guarded.error('query', { sql: scan }), /about 200000 rows.*50000.*Filter scratch.big on its primary key \(n\)/);
  const ranges = [0, 1, 2].map((i) => `${scan} WHERE n BETWEEN ${i * 50000} AND ${i * 50000 + 30000}`).join(' UNION ALL ');
  for (const sql of [`SELECT (${scan})`, `EXPLAIN ANALYZE ${scan}`, `DESCRIBE (SELECT (${scan}))`, `${scan} LIMIT 1`, ranges, 'SELECT sum(number) FROM numbers(100000)']) {
    assert.match(await guarded.error('query', { sql }), /would scan/, sql);
  }
  for (const sql of [`${scan} WHERE n < 100`, 'SELECT * FROM scratch.big LIMIT 10', 'SELECT count() FROM scratch.big', 'SELECT 1', `EXPLAIN ${scan}`, 'SHOW TABLES']) {
    await guarded.json('query', { sql });
  }
  assert.match(await guarded.error('query', { sql: 'SELECT missing FROM orders' }), /UNKNOWN_IDENTIFIER/);

  const read = await preview(scan, guarded);
  assert.deepEqual([read.decision, read.rule, read.estimate.rows], ['DENY', 'cost', 200000]);
  assert.match((await preview('DELETE FROM scratch.big WHERE m = 1', guarded)).unknown.rows_affected, /would scan/);
  assert.equal((await preview('TRUNCATE TABLE scratch.big', guarded)).rows_affected, 200000);

  const locked = await connect(t, { ...env, ...limit, CLICKHOUSE_USER: 'viewer' });
  assert.match(await locked.error('query', { sql: scan }), /about 200000 rows/);
  await locked.json('query', { sql: `${scan} WHERE n < 100` });
});

function script(text) {
  const file = join(scratchFolder(), 'migration.sql');
  writeFileSync(file, text);
  return file;
}

test('each statement of a script builds on those before it', async () => {
  const file = script(`\uFEFF-- Swap the notes for a new table.
    CREATE TABLE scratch.fresh AS scratch.notes;
    ALTER TABLE scratch.fresh ADD COLUMN author String;
    CREATE VIEW scratch.authors AS SELECT author FROM scratch.fresh;
    INSERT INTO scratch.fresh SELECT *, '' FROM scratch.notes;
    DELETE FROM scratch.fresh WHERE author = '';
    RENAME TABLE scratch.notes TO scratch.old, scratch.fresh TO scratch.notes;
    ALTER TABLE scratch.notes DROP COLUMN author;
    DROP TABLE scratch.old;
    CREATE DATABASE IF NOT EXISTS scratch`.replaceAll('\n', '\r\n'));
  const { status, stdout } = await run(['preview', '--json', '--file', file], env);
  const found = stdout.trim().split('\n').map((line) => JSON.parse(line));
  assert.deepEqual(found.map(({ line, error, unknown }) => [line, error, unknown.error]), found.map((_, i) => [i + 2, null, undefined]));
  assert.deepEqual(found.map(({ rows_affected: rows }) => rows), [null, null, null, 4, null, null, null, 4, null]);
  assert.match(found[4].unknown.rows_affected, /earlier statement/);
  assert.deepEqual(found[5].dependents, ['scratch.authors']);
  assert.equal(status, 0);
  assert.equal(await engine.sql('EXISTS scratch.fresh'), '0');
});

test('the command prints a diff, and its status gates a migration', async () => {
  const added = await run(['preview', "ALTER TABLE customers ADD COLUMN `a\x1b[2J` UInt8 AFTER id"], env);
  assert.match(added.stdout, /^ {6}`id` UInt64,\n\+ {5}`a\\u\{1B\}\[2J` UInt8,\n {6}`name`/m);
  assert.equal(added.status, 0);

  const twice = script('ALTER TABLE orders DROP COLUMN tags;\nALTER TABLE orders DROP COLUMN tags;\nDROP TABLE hr.salaries;\nDROP TABEL x y');
  const failing = await run(['preview', '--file', twice], env);
  assert.match(failing.stdout, /migration.sql:2:\n.*\n.*\n.*\nWould fail:/);
  assert.match(failing.stdout, /Statements: 4. Would fail or be refused in any mode: 3/);
  assert.equal(failing.status, 1);

  assert.equal((await run(['preview', '--file', `${twice}.missing`], env)).status, 2);
  assert.equal((await run(['preview', 'DROP TABLE orders'], { ...env, CLICKHOUSE_PASSWORD: 'wrong' })).status, 3);
});

test('a change to very many objects is reported as not checked', async () => {
  const result = await preview(`DROP TABLE IF EXISTS ${Array.from({ length: 1001 }, (_, index) => `t${index}`)}`);
  assert.equal(result.rows_affected, null);
  assert.match(result.unknown.error, /more than 1000 objects/);
  for (const sql of [`ALTER TABLE orders UPDATE ${Array(1001).fill('amount = 1')} WHERE 1`, `ALTER TABLE orders MODIFY TTL ${Array(1001).fill('d')}`]) {
    assert.match((await preview(sql)).unknown.error, /more than 1000 objects/);
  }
});

test('commands that would repeat a long type very often are not tried', async () => {
  const labels = Array.from({ length: 250 }, (_, index) => `'country_${index}' = ${index}`);
  await engine.sql(`CREATE TABLE shop.labelled (id UInt8, a Enum16(${labels})) ENGINE = MergeTree ORDER BY id AS SELECT 1, 1`);
  const result = await preview(`ALTER TABLE labelled UPDATE a = 1 WHERE 1${', UPDATE a = 1 WHERE 1'.repeat(600)}`);
  assert.equal(result.rows_affected, null);
  assert.match(result.unknown.rows_affected, /would be too long/);
  const retyped = await preview(`ALTER TABLE labelled ${Array(600).fill('MODIFY COLUMN a Int8')}`);
  assert.match(retyped.unknown.rows_affected, /would be too long/);
  assert.equal((await preview('ALTER TABLE labelled UPDATE a = 2 WHERE 1')).rows_affected, 1);
});
