// Definitions that the gateway sees only in part. Narrower grants, above all, must never make it show more.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { startEngine, userXml } from './support/engine.mjs';
import { connect, run } from './support/gateway.mjs';
import { policyFile } from './support/guarded_worlds.mjs';

const userWith = (name, ...grants) => userXml(name, { extra: `<grants>${grants.map((sql) => `<query>${sql}</query>`).join('')}</grants>` });
const selectOn = (table) => `GRANT SELECT ON shop.${table}`;
const engine = await startEngine({
  profiles: '<breaking><max_rows_in_set>1000</max_rows_in_set><set_overflow_mode>break</set_overflow_mode></breaking>',
  users:
    userWith('narrow', 'GRANT SELECT(id, hint) ON shop.accounts', ...['everyone', 'outer', 'merged', 'feed', 'plain', 'sales'].map(selectOn)) +
    userXml('breaking', { profile: 'breaking' }) +
    userWith('looker', 'GRANT dictGet ON shop.emails') +
    userWith('revoked', selectOn('*'), 'REVOKE ALL ON shop.people') +
    userWith('wide', selectOn('*'), 'GRANT SELECT ON system.*'),
});
after(() => engine.stop());
const definer = 'DEFINER = default SQL SECURITY DEFINER';
for (const sql of [
  'CREATE DATABASE shop',
  `CREATE TABLE shop.accounts (id UInt32, password_hash String, \`half.way\` String MATERIALIZED upper(password_hash),
    hint String MATERIALIZED left(\`half.way\`, 6)) ENGINE = MergeTree ORDER BY id`,
  "INSERT INTO shop.accounts VALUES (1, 'secret')",
  "CREATE TABLE shop.people (id UInt32, email String, low String DEFAULT lower(email)) ENGINE = MergeTree ORDER BY id",
  "INSERT INTO shop.people (id, email) VALUES (1, 'SECRET@x')",
  'CREATE TABLE shop.plain ENGINE = Memory AS SELECT toUInt32(7) AS id',
  `CREATE VIEW shop.everyone ${definer} AS SELECT * FROM merge('shop', '^peo')`,
  `CREATE VIEW shop.sales ${definer} AS SELECT * FROM merge('shop', '^pla')`,
  "CREATE DICTIONARY shop.emails (id UInt64, email String) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'people')) LAYOUT(DIRECT())",
  'CREATE VIEW shop.renamed (key) AS SELECT id FROM shop.plain',
  "CREATE TABLE shop.merged (id UInt32) ENGINE = Merge(shop, '^(plain|people)$')",
  `CREATE VIEW shop.outer ${definer} AS SELECT * FROM shop.merged`,
  `CREATE MATERIALIZED VIEW shop.feed TO shop.people (id UInt32, email String, low String) ${definer} AS SELECT id FROM shop.plain`,
]) {
  await engine.sql(sql);
}

async function asUser(t, user, match, lines) {
  const policy = policyFile(`[[roles.default.tables]]\nmatch = "shop.${match}"\n${lines}\n`);
  const gateway = await connect(t, { ...engine.tiered, CLICKHOUSE_USER: user, CLICKHOUSE_DATABASE: 'shop', ...policy });
  return {
    rows: async (sql) => (await gateway.json('query', { sql })).data.map(Object.values),
    error: (sql) => gateway.error('query', { sql }),
  };
}

test('a column is redacted though the hidden one that it is computed from is out of sight', async (t) => {
  const { rows } = await asUser(t, 'narrow', 'accounts', 'hide = ["password_*"]');
  assert.deepEqual(await rows('SELECT id, hint FROM accounts'), [[1, '***']]);
});

test('a column is redacted though the hidden one that it is computed from is named like a literal', async (t) => {
  for (const name of ['inf', 'NaN', 'true']) {
    await engine.sql(`CREATE OR REPLACE TABLE shop.literals (\`${name}\` String, z String DEFAULT concat(\`${name}\`, '!')) ENGINE = Memory`);
    await engine.sql(`INSERT INTO shop.literals (\`${name}\`) VALUES ('SECRET')`);
    const { rows } = await asUser(t, 'default', 'literals', `hide = ["${name}"]`);
    assert.deepEqual(await rows('SELECT z FROM literals'), [['***']], name);
  }
});

test("no mask has a window, whose rows the caller's condition would choose", async (t) => {
  const mask = (sql) => `mask = { id = { sql = "${sql}" } }`;
  const policy = policyFile(`[[roles.default.tables]]\nmatch = "shop.people"\n${mask('avg(id) OVER ()')}`);
  assert.match((await run(['check', 'SELECT 1'], policy)).stderr, /has a window function/);
  await engine.sql('CREATE FUNCTION usual AS (x) -> avg(x) OVER ()');
  const { error } = await asUser(t, 'default', 'people', mask('usual(id)'));
  assert.match(await error('SELECT id FROM people'), /has a window function/);
});

test('a dictionary that the user can call but not list is closed', async (t) => {
  const { error } = await asUser(t, 'looker', 'people', 'rows = "id > 1"');
  assert.match(await error("SELECT dictGet('shop.emails', 'email', 1)"), /rule: guarded-table/);
});

test("a view that leaves its database open is followed only if it lies in the caller's", async (t) => {
  await engine.sql('CREATE DATABASE staging');
  await engine.sql('CREATE TABLE staging.people AS shop.people');
  const { rows, error } = await asUser(t, 'default', 'people', 'rows = "id > 1"');
  for (const source of ["merge('^people$')", "merge(currentDatabase(), '^people$')", "merge('', '^people$')", 'loop(people)']) {
    await engine.sql(`CREATE OR REPLACE VIEW staging.current AS SELECT email FROM ${source} LIMIT 1`, { database: 'staging' });
    assert.match(await error('SELECT * FROM staging.current'), /is closed/, source);
  }
  await engine.sql("CREATE VIEW shop.nearby AS SELECT id FROM merge('^plain$')", { database: 'shop' });
  await engine.sql("CREATE VIEW staging.named AS SELECT id FROM merge(shop, '^plain$')");
  assert.deepEqual(await rows('SELECT id FROM nearby UNION ALL SELECT id FROM staging.named'), [[7], [7]]);
});

test('a view is closed if one of its settings can hold SQL', async (t) => {
  await engine.sql(`CREATE VIEW shop.filtered AS SELECT id FROM shop.plain
    SETTINGS additional_table_filters = {'shop.plain': 'id IN (SELECT toUInt8(email) FROM shop.people)'}`);
  await engine.sql("CREATE VIEW shop.tuned AS SELECT id FROM shop.plain SETTINGS max_threads = 1, join_algorithm = 'hash,full_sorting_merge', log_comment = 'a b'");
  const { rows, error } = await asUser(t, 'default', 'people', 'rows = "id > 1"');
  assert.match(await error('SELECT * FROM filtered'), /is closed/);
  assert.deepEqual(await rows('SELECT * FROM tuned SETTINGS max_threads = 1'), [[7]]);
});

test('the SQL that is written for a wide table, or for a long type, has a limit', async (t) => {
  const many = (count, item, separator = ', ') => Array.from({ length: count }, (_, n) => item(n)).join(separator);
  await engine.sql(`CREATE TABLE shop.wide (id UInt8, country Enum16(${many(250, (n) => `'Country number ${n}'`)}),
    ${many(600, (n) => `column_${n} UInt8`)}, ${many(40, (n) => `computed_${n} UInt8 MATERIALIZED 1`)}) ENGINE = Memory`);
  await engine.sql('INSERT INTO shop.wide (id) VALUES (1), (2)');
  const { rows, error } = await asUser(t, 'default', 'wide', 'rows = "id > 1"');
  assert.match(await error(many(99, () => 'SELECT * FROM wide', ' UNION ALL ')), /more than 4 MiB/);
  assert.match(await error(`SELECT ${many(20_000, () => '*')}, ${many(40, (n) => `computed_${n}`)} FROM wide`), /more than 4 MiB/);
  for (const operator of [' OR ', ' AND ']) {
    assert.deepEqual(await rows(`SELECT id FROM wide WHERE ${many(100, () => "country = 'Country number 0'", operator)}`), [[2]]);
  }
});

test('a table that is not loaded yet is guarded as it will be afterwards', async (t) => {
  for (const sql of [
    'CREATE DATABASE lazy ENGINE = Atomic SETTINGS lazy_load_tables = 1',
    'CREATE TABLE lazy.t_stored (id UInt32, pin UInt32, copy UInt32 DEFAULT pin) ENGINE = MergeTree ORDER BY pin SAMPLE BY pin',
    "CREATE TABLE lazy.t_merged (id UInt32, pin UInt32, copy UInt32) ENGINE = Merge(lazy, '^t_stored$')",
    'INSERT INTO lazy.t_stored (id, pin) VALUES (1, 1234)',
    'DETACH DATABASE lazy',
    'ATTACH DATABASE lazy',
  ]) {
    await engine.sql(sql);
  }
  assert.equal(await engine.sql("SELECT DISTINCT engine FROM system.tables WHERE database = 'lazy'"), 'TableProxy');
  const gateway = await connect(t, { ...engine.tiered, ...policyFile('[[roles.default.tables]]\nmatch = "lazy.t_*"\nhide = ["pin"]\n') });
  assert.match(await gateway.error('query', { sql: 'SELECT id FROM lazy.t_stored SAMPLE 0.5' }), /SAMPLE could tell/);
  assert.deepEqual((await gateway.json('query', { sql: 'SELECT * FROM lazy.t_merged' })).data, [{ id: 1, copy: 0 }]);
});

test('last4 gives no more of binary data than of text', async (t) => {
  await engine.sql("CREATE TABLE shop.tokens ENGINE = Memory AS SELECT arrayJoin([unhex('4142434445808182838485868746'), 'Ærlighet på']) AS s");
  const { rows } = await asUser(t, 'default', 'tokens', 'mask = { s = "last4" }');
  assert.deepEqual(await rows('SELECT s FROM tokens'), [['***DE\ufffdF'], ['***t på']]);
});

test('masks treat every type that can hold text or NULL alike', async (t) => {
  const types = ['Nullable(String)', 'SimpleAggregateFunction(anyLast, Nullable(String))', 'Variant(String, UInt8)', 'Dynamic'];
  await engine.sql(`CREATE TABLE shop.kinds (id UInt8, ${types.map((type, i) => `c${i} ${type}`)}) ENGINE = Memory`);
  await engine.sql(`INSERT INTO shop.kinds VALUES (1, ${types.map(() => "'abcdefg'")}), (2, ${types.map(() => 'NULL')})`);
  const masked = async (mask) => (await asUser(t, 'default', 'kinds', `mask = { "c*" = "${mask}" }`)).rows;
  for (const mask of ['hash', 'last4']) {
    const rows = await masked(mask);
    const [texts, nulls] = await rows('SELECT * EXCEPT id FROM kinds ORDER BY id');
    assert.match(texts[0], /^([0-9a-f]{16}|\*\*\*defg)$/);
    assert.deepEqual([texts, nulls], [types.map(() => texts[0]), types.map(() => null)]);
  }
  assert.deepEqual(await (await masked('redact'))('SELECT c0, c1 FROM kinds WHERE id = 1'), [['***', '***']]);
});

test('a materialized view with a mask is closed while its target is out of sight', async (t) => {
  const as = (user) => asUser(t, user, 'feed', 'mask = { email = "redact" }');
  assert.match(await (await as('narrow')).error('SELECT low FROM feed'), /out of the gateway's sight/);
  assert.deepEqual(await (await as('wide')).rows('SELECT low FROM feed'), [['***']]);
});

test("a pattern that is read with another user's rights is closed unless every table that it could match is in sight", async (t) => {
  const as = (user) => asUser(t, user, 'people', 'rows = "id > 1"');
  for (const user of ['narrow', 'revoked']) {
    const { rows, error } = await as(user);
    for (const view of ['everyone', 'outer']) assert.match(await error(`SELECT * FROM ${view}`), /is closed/, `${user} ${view}`);
    assert.deepEqual(await rows('SELECT id FROM merged'), [[7]]);
  }
  assert.deepEqual(await (await as('wide')).rows('SELECT id FROM sales, renamed WHERE id = key'), [[7]]);
});

test('a definition is withheld wherever it names something hidden', async (t) => {
  await engine.sql('CREATE DATABASE hr');
  await engine.sql('CREATE TABLE hr.layoffs (id UInt32) ENGINE = Memory');
  const source = "SOURCE(CLICKHOUSE(QUERY 'SELECT id FROM shop.accounts WHERE notEmpty(password_hash)'))";
  const definitions = {
    open_pattern: ['VIEW', "AS SELECT id FROM merge('hr', '^layoffs$')"],
    open_merge: ['VIEW', "AS SELECT id FROM merge('shop', '^accounts$') WHERE password_hash != ''"],
    open_matcher: ['VIEW', "AS SELECT id FROM shop.accounts WHERE notEmpty(COLUMNS('^password_hash$'))"],
    open_source: ['DICTIONARY', `(id UInt64) PRIMARY KEY id ${source} LAYOUT(DIRECT())`],
    checked: ['TABLE', '(id UInt32, CONSTRAINT c CHECK id IN hr.layoffs) ENGINE = MergeTree ORDER BY id'],
  };
  const policy = policyFile(`[roles.default]\ndatabases = ["shop"]\n[[roles.default.tables]]\nmatch = "shop.accounts"\nhide = ["password_*"]
    [[roles.default.tables]]\nmatch = "shop.open_*"\n`);
  const gateway = await connect(t, { ...engine.tiered, ...policy });
  for (const [name, [kind, rest]] of Object.entries(definitions)) {
    await engine.sql(`CREATE ${kind} shop.${name} ${rest}`);
    const shown = (await gateway.json('query', { sql: `SHOW CREATE TABLE shop.${name}` })).data[0].statement;
    const { schema_before: before } = await gateway.json('preview', { sql: `DROP ${kind} shop.${name}` });
    assert.doesNotMatch(shown + before, /layoffs|password_hash/, name);
  }
  const official = await connect(t, { ...engine.tiered, ...policy, CHGATE_PROFILE: 'official' });
  const { tables } = await official.json('list_tables', { database: 'shop' });
  assert.match(tables.find(({ name }) => name === 'plain').create_table_query, /ENGINE = Memory/);
  assert.equal(tables.find(({ name }) => name === 'checked').create_table_query, '');
});

test('system tables show no definition or query that could name what the grants keep out of the catalogue', async (t) => {
  await engine.sql('CREATE TABLE default.layoffs (id UInt32) ENGINE = Memory');
  await engine.sql('CREATE TABLE shop.aliased ENGINE = Buffer(default, layoffs, 1, 1, 1, 1, 1, 1, 1)');
  await engine.sql('CREATE VIEW shop.leavers AS SELECT id FROM hr.layoffs');
  await assert.rejects(engine.sql('SELECT typo FROM hr.layoffs'));
  await engine.sql('WITH unused AS (SELECT * FROM hr.layoffs) SELECT id FROM shop.plain');
  await engine.sql('SELECT id AS in_scope FROM shop.plain');
  await engine.sql('SYSTEM FLUSH LOGS');
  const policy = policyFile('[roles.default]\ndatabases = ["shop"]\nsystem_tables = "scoped"\n');
  for (const user of ['default', 'wide']) {
    const gateway = await connect(t, { ...engine.tiered, CLICKHOUSE_USER: user, ...policy });
    const shown = async (sql) => JSON.stringify((await gateway.json('query', { sql })).data);
    const definitions = await shown("SELECT create_table_query, engine_full, as_select FROM system.tables WHERE name IN ('aliased', 'leavers', 'plain')");
    assert.match(definitions, /CREATE TABLE shop.plain/);
    const queries = await shown('SELECT query FROM system.query_log');
    assert.match(queries, /AS in_scope/, user);
    assert.doesNotMatch(definitions + queries, /layoffs/, user);
  }
});

test("a profile's limit cannot cut a filter's subquery short", async (t) => {
  await engine.sql('CREATE TABLE shop.spread ENGINE = MergeTree ORDER BY id AS SELECT number * 10000 AS id FROM numbers(30)');
  const filter = 'rows = "id NOT IN (SELECT number FROM numbers(1, 300000))"';
  assert.deepEqual(await (await asUser(t, 'default', 'spread', filter)).rows('SELECT id FROM spread'), [[0]]);
  assert.match(await (await asUser(t, 'breaking', 'spread', filter)).error('SELECT id FROM spread'), /SET_SIZE_LIMIT_EXCEEDED/);
});

test('a role with table rules stores no setting, and filters no system table', async (t) => {
  const policy = policyFile('[roles.default]\nmode = "admin"\n[[roles.default.tables]]\nmatch = "shop.people"\nrows = "id > 1"\n');
  const gateway = await connect(t, { ...engine.tiered, CLICKHOUSE_PROTECTED_DATABASES: 'hr', ...policy });
  for (const sql of ['ALTER USER u SETTINGS max_block_size = 1', 'CREATE ROW POLICY p ON system.functions USING 0 TO ALL']) {
    assert.match(await gateway.error('execute', { sql }), /cannot set either/, sql);
  }
});

test('a computed column is redacted if it names a hidden one as dummy.column', async (t) => {
  await engine.sql('CREATE TABLE shop.qualified (pin String, copy String MATERIALIZED dummy.pin) ENGINE = MergeTree ORDER BY ()');
  await engine.sql("INSERT INTO shop.qualified VALUES ('SECRET')");
  assert.deepEqual(await (await asUser(t, 'default', 'qualified', 'hide = ["pin"]')).rows('SELECT copy FROM qualified'), [['***']]);
});

test('a view whose definition is too long to read is refused', async (t) => {
  const columns = Array.from({ length: 40 }, (_, n) => `a AS b${n}`);
  await engine.sql(`CREATE VIEW shop.huge AS WITH defaultValueOfTypeName('Enum8(''' || repeat('a', 500000) || ''' = 1)') AS a SELECT ${columns}`);
  const { error } = await asUser(t, 'default', 'people', 'rows = "id > 1"');
  assert.match(await error('SELECT 1 FROM huge'), /its answer is over 32 MiB/);
  await engine.sql('DROP VIEW shop.huge');
});
