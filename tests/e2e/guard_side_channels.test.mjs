// Ways to hidden data that do not name it: dictionaries of columns, settings, views, errors, logs and counters.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { until } from './support/engine.mjs';
import { connect } from './support/gateway.mjs';
import { analyzers, policyFile, secretWord, shopRules, startWorld } from './support/guarded_worlds.mjs';
import { endless, untilRunning } from './support/upstream.mjs';

const engine = await startWorld('crowded', '<part_log><database>system</database><table>part_log</table></part_log>');
after(() => engine.stop());
for (const sql of [
  'CREATE DATABASE scratch',
  'CREATE DATABASE hr',
  'CREATE TABLE hr.orders ENGINE = Memory AS SELECT 1 AS id',
  `CREATE TABLE shop.coded (id UInt32, tenant String, kind LowCardinality(String), small LowCardinality(UInt8),
     either Variant(LowCardinality(String), UInt8), any Dynamic, doc JSON(a LowCardinality(String))) ENGINE = MergeTree ORDER BY id`,
  `INSERT INTO shop.coded SELECT number, if(number = 0, 'a', 'b'), toLowCardinality(if(number = 0, 'YQ==', 'SECRET!')) AS text, 1,
     text, text, toJSONString(map('a', text)) FROM numbers(2)`,
  'CREATE TABLE shop.notes ENGINE = MergeTree ORDER BY id AS SELECT id, tenant, note FROM shop.events',
  'CREATE VIEW shop.numbered AS SELECT id, tenant, toUInt8(note) AS n FROM shop.notes',
  "CREATE TABLE shop.numbered_too (id UInt32, tenant String, n UInt8) ENGINE = Merge(shop, '^numbered$')",
  'CREATE TABLE shop.blocked ENGINE = Memory AS SELECT toUInt32(number) AS id, 1 AS flag FROM numbers(5, 10)',
  'CREATE VIEW shop.unblocked AS SELECT id, note FROM shop.orders LEFT JOIN shop.blocked USING id WHERE ifNull(flag, 0) = 0 OR flag IS NULL',
  'CREATE FUNCTION is_free AS (x) -> x IN (SELECT number FROM numbers(20))',
  'CREATE FUNCTION is_among AS (x, t) -> x IN t',
  `CREATE TABLE shop.visits (id UInt32, stops Nested(city String), listed String ALIAS toString(stops), \`a$b/c\` String,
     length UInt64 DEFAULT length(\`a$b/c\`)) ENGINE = MergeTree ORDER BY (id, \`a$b/c\`)`,
  "INSERT INTO shop.visits (id, stops.city) VALUES (1, ['SECRET'])",
  "CREATE DICTIONARY shop.pins (id UInt64, pin UInt16) PRIMARY KEY id SOURCE(CLICKHOUSE(DB 'shop' TABLE 'cards')) LAYOUT(FLAT()) LIFETIME(0)",
  'CREATE VIEW shop.staff AS SELECT id FROM hr.orders',
  'CREATE VIEW shop.with_pin AS SELECT count() AS n FROM shop.cards WHERE pin > 0',
  'CREATE VIEW shop.large AS SELECT id FROM shop.orders WHERE total > 5',
  'CREATE TABLE scratch.inbox (id UInt32) ENGINE = Memory',
  'CREATE MATERIALIZED VIEW scratch.checker ENGINE = Memory AS SELECT toUInt8(c.password_hash) AS n FROM scratch.inbox AS i JOIN shop.customers AS c ON c.id = i.id',
  'CREATE TABLE scratch.outbox (id UInt32) ENGINE = Memory',
  "CREATE MATERIALIZED VIEW hr.watcher ENGINE = Memory AS SELECT toUInt8(concat('SECRET', toString(id))) AS n FROM scratch.outbox",
]) {
  await engine.sql(sql, { allow_suspicious_low_cardinality_types: 1 });
}

const rule = (match, lines = '') => `\n[[roles.default.tables]]\nmatch = "${match}"\n${lines}\n`;
const ofTenant = 'rows = "tenant = {tenant:String}"';
const rules = shopRules('default') + rule('shop.coded', ofTenant) + rule('shop.numbered*', ofTenant) + rule('shop.with_pin') +
  rule('shop.visits', 'hide = ["stops", "a$b/c"]');
function open(t, text, env = {}) {
  const role = '[roles.default]\nmode = "read-write"\ndatabases = ["shop", "scratch"]\nsystem_tables = "scoped"\nattributes = { tenant = "a" }\n';
  return connect(t, { ...engine.tiered, CLICKHOUSE_DATABASE: 'shop', ...policyFile(role + text), ...env });
}
const writer = await open({ after }, rules);
const rowsOf = async (gateway, sql) => (await gateway.json('query', { sql })).data.map(Object.values);

for (const user of Object.keys(analyzers)) {
  const gateway = await open({ after }, rules, { CLICKHOUSE_USER: user });

  test(`no function runs over the dictionary of hidden rows, with the ${user} analyzer`, async () => {
    for (const value of ['kind', 'either', 'any', 'doc.a']) {
      assert.deepEqual(await rowsOf(gateway, `SELECT base64Decode(${value}) FROM coded`), [['a']], value);
    }
    assert.deepEqual(await rowsOf(gateway, 'SELECT small + 1, variantType(either) FROM coded'), [[2, 'LowCardinality(String)']]);
    const sql = 'WITH x -> base64Decode(x) AS COUNT SELECT kind, COUNT(*) FROM (SELECT kind FROM coded)';
    assert.doesNotMatch((await gateway.call('query', { sql })).text, secretWord);
  });

  test(`a view's expressions run on visible rows only, with the ${user} analyzer`, async () => {
    for (const table of ['numbered', 'numbered_too']) {
      assert.deepEqual(await rowsOf(gateway, `SELECT count() FROM ${table} WHERE n = 1`), [[9]], table);
    }
  });

  test(`an alias may have the name of a column, with the ${user} analyzer`, async () => {
    const definition = "WITH 'a' AS name SELECT count() FROM system.tables WHERE create_table_query LIKE 'CREATE VIEW shop.large %'";
    assert.deepEqual(await rowsOf(gateway, definition), [[1]]);
    assert.deepEqual(await rowsOf(gateway, "WITH 'b' AS tenant SELECT tenant, max(customers.id), count() FROM customers"), [['b', 20, 20]]);
    assert.deepEqual(await rowsOf(gateway, "WITH 1 AS id SELECT id, (3, '***1003', 0, '1') IN shop.cards"), [[1, 1]]);
  });
}

test("the caller's functions get no value of a hidden row that an ARRAY JOIN repeated", async (t) => {
  await engine.sql(`CREATE TABLE shop.papers ENGINE = MergeTree ORDER BY () AS
    SELECT * FROM values('title String, tenants Array(String)', ('apples', ['a', 'c', 'd']), ('SECRET', ['b', 'c']), ('pears', ['a', 'd', 'e']))`);
  await engine.sql('CREATE VIEW shop.by_tenant AS SELECT title, tenant FROM shop.papers ARRAY JOIN tenants AS tenant');
  for (const [table, rows] of [['by_tenant', ofTenant], ['papers', 'rows = "arrayJoin(tenants) = {tenant:String}"']]) {
    for (const user of Object.keys(analyzers)) {
      const gateway = await open(t, rule(`shop.${table}`, rows), { CLICKHOUSE_USER: user });
      assert.deepEqual(await rowsOf(gateway, `SELECT IPv4StringToNum(nullIf(least(title, 'X'), 'X')) FROM ${table}`), [[null], [null]]);
    }
  }
});

test("an alias with a dot gets no dictionary of a tuple's hidden rows", async (t) => {
  await engine.sql(`CREATE TABLE shop.places (tenant String, p Tuple(addr Tuple(city LowCardinality(String)))) ENGINE = MergeTree ORDER BY ()
    AS SELECT tenant, tuple(tuple(kind)) FROM shop.coded`);
  const gateway = await open(t, rule('shop.places', ofTenant));
  const [[, decoded]] = await rowsOf(gateway, 'SELECT p, base64Decode(`p.addr`.city) FROM places AS `p.addr`');
  assert.equal(decoded, 'a');
});

test('a closed SQL function stays closed inside a string', async () => {
  await engine.sql('CREATE FUNCTION kind_of AS (i) -> (SELECT max(kind) FROM shop.coded WHERE id = i)');
  await engine.sql('CREATE FUNCTION second_kind AS () -> kind_of(1)');
  await engine.sql("CREATE DICTIONARY shop.kinds (id UInt64, k String) PRIMARY KEY id SOURCE(CLICKHOUSE(QUERY 'SELECT 1, second_kind()')) LAYOUT(FLAT()) LIFETIME(0)");
  for (const sql of [
    "SELECT s FROM values('a UInt8, s String ALIAS kind_of(1)', 1)",
    "SELECT * FROM format(Values, 's String', '(second_kind())')",
    'SELECT k FROM shop.kinds',
  ]) {
    assert.match(await engine.sql(sql), secretWord);
    // A gateway of its own, which has not cached the functions.
    assert.match(await (await open({ after }, rules)).error('query', { sql }), /rule: guarded-table/, sql);
  }
  assert.deepEqual(await rowsOf(writer, "SELECT s FROM values('a UInt8, s UInt8 ALIAS a + 1', 1)"), [[2]]);
});

test("an insert takes no limit that would count the hidden rows which a materialized view reads", async () => {
  await writer.json('execute', { sql: 'CREATE TABLE scratch.arrivals ENGINE = MergeTree ORDER BY id SETTINGS min_bytes_for_wide_part = 0 AS SELECT id FROM customers' });
  for (const sql of ['INSERT INTO scratch.arrivals SETTINGS max_rows_to_read = 5 VALUES (1)', 'INSERT INTO scratch.arrivals SELECT 1 SETTINGS max_rows_to_group_by = 1',
    'CREATE TABLE scratch.refilled ENGINE = MergeTree ORDER BY () SETTINGS max_rows_to_read = 5 AS SELECT 1 AS id']) {
    assert.match(await writer.error('execute', { sql }), /would reach the materialized views/, sql);
  }
  const agent = await open({ after }, rule('shop.customers', ofTenant), { CHGATE_PROFILE: 'agent' });
  const filled = await agent.call('execute', { sql: 'CREATE TABLE scratch.tally ENGINE = Memory AS SELECT * FROM numbers(4321)' });
  assert.equal(filled.isError, false, filled.text);
  assert.doesNotMatch(filled.text, /"rows_written":4321/);
  await writer.json('execute', { sql: 'INSERT INTO scratch.arrivals SETTINGS async_insert = 0, input_format_null_as_default = 1 VALUES (1)' });
});

test("a similar scalar subquery does not give a rule's its result", async (t) => {
  await engine.sql("CREATE TABLE shop.turns ENGINE = Memory AS SELECT arrayJoin(['a', 'b']) AS tenant");
  const turn = (clause) => `(SELECT tenant FROM shop.turns ORDER BY tenant ${clause})`;
  assert.equal(await engine.sql(`SELECT ${turn('OFFSET 1')} || ${turn('LIMIT 1')}`), 'bb');
  await engine.sql(`CREATE VIEW shop.in_turn AS SELECT tenant FROM shop.coded WHERE tenant = ${turn('LIMIT 1')}`);
  for (const [table, rows] of [['coded', `tenant = ${turn('LIMIT 1')}`], ['in_turn', '1']]) {
    const gateway = await open(t, rule(`shop.${table}`, `rows = "${rows}"`));
    const count = `(SELECT count() FROM ${table})`;
    for (const similar of [turn('OFFSET 1'), `(SELECT count() FROM ${table} WHERE NOT ignore(${turn('OFFSET 1')}))`]) {
      assert.match(await gateway.error('query', { sql: `SELECT tenant FROM ${table} WHERE NOT ignore(${similar})` }), /result of a similar one/);
    }
    assert.deepEqual(await rowsOf(gateway, `SELECT DISTINCT tenant FROM ${table} WHERE ${count} > 0 AND tenant IN (SELECT tenant FROM turns)`), [['a']]);
  }
});

test('a guarded view or dictionary shows neither the literals of its query nor the values that it repeated', async (t) => {
  const rows = "values('tenant String, title String', ('a', 'mine'), ('b', 'SECRET'))";
  const repeating = `SELECT tenant, title FROM ${rows} ARRAY JOIN [1, 2] AS copy`;
  await engine.sql(`CREATE VIEW shop.spelt_view AS SELECT * FROM ${rows}`);
  await engine.sql(`CREATE TABLE shop.spelt_table AS ${rows}`);
  await engine.sql(`CREATE DICTIONARY shop.spelt_direct (tenant String, title String) PRIMARY KEY tenant
    SOURCE(CLICKHOUSE(QUERY '${repeating.replaceAll("'", "''")}')) LAYOUT(COMPLEX_KEY_DIRECT())`);
  const names = ['spelt_view', 'spelt_table', 'spelt_direct'];
  const gateway = await open(t, names.map((name) => `[[roles.default.tables]]\nmatch = "shop.${name}"\nrows = "tenant = 'a'"\n`).join(''));
  for (const name of names) {
    assert.doesNotMatch(JSON.stringify(await rowsOf(gateway, `SHOW CREATE TABLE ${name}`)), /SECRET/, name);
    await rowsOf(gateway, `SELECT IPv4StringToNum(nullIf(least(title, 'a'), 'a')) FROM ${name}`);
  }
  const listed = await rowsOf(gateway, "SELECT create_table_query, as_select FROM system.tables WHERE name LIKE 'spelt%'");
  assert.deepEqual(listed, Array(3).fill(['', '']));
});

test("a caller's view keeps no limit that would count the hidden rows read beside it", async () => {
  const query = 'SELECT count() AS c FROM numbers(1) SETTINGS max_rows_to_read = 5';
  for (const sql of [`CREATE VIEW scratch.limited AS ${query}`, `CREATE VIEW scratch.limited AS SELECT * FROM view(${query})`]) {
    assert.match(await writer.error('execute', { sql }), /In a view, the setting max_rows_to_read/);
  }
  // A rule with the same subquery would get this one's result.
  const merged = 'SELECT (SELECT count() FROM shop.blocked) SETTINGS final = 1';
  assert.match(await writer.error('execute', { sql: `CREATE VIEW scratch.limited AS ${merged}` }), /In a view, the setting final/);
});

test('no view stores a pattern that a guarded table could match later', async (t) => {
  const gateway = await open(t, rule('shop.later_*', ofTenant));
  const read = "SELECT id FROM merge('shop', '^(orders|later_2)$')";
  await gateway.json('query', { sql: read });
  assert.match(await gateway.error('execute', { sql: `CREATE VIEW scratch.waiting AS ${read}` }), /rule: guarded-table/);
  assert.match(await gateway.error('query', { sql: `SELECT id FROM merge('shop', '^orders${'x?'.repeat(5000)}')` }), /limit is 8192 bytes/);
});

test("a profile that demands the key's use does not name a hidden column of it", async (t) => {
  const gateway = await open(t, rule('shop.coded', 'hide = ["id"]'), { CHGATE_ALLOW_SETTINGS: 'force_primary_key' });
  const old = await open(t, rule('shop.coded', 'hide = ["id"]'), { CLICKHOUSE_USER: 'old' });
  // The error's name stands at its end, and says whether its start may be shown.
  const padded = `SELECT (SELECT max(toUInt8(toString(kind) || '${'x'.repeat(70_000)}')) FROM coded)`;
  assert.match(await old.error('query', { sql: padded }), /: Code: 6\. The error is too long[^.]*\.$/);
  const error = await gateway.error('query', { sql: 'SELECT kind FROM coded SETTINGS force_primary_key = 1' });
  assert.match(error, /INDEX_NOT_USED/);
  assert.doesNotMatch(error, /\bid\b/);
});

test('running_queries lists no insert, whose figures count what its views read', async () => {
  await engine.sql('CREATE TABLE scratch.slowly (n UInt8) ENGINE = Null');
  const sleeping = 'SELECT sleep(1) AS slowly FROM numbers(3) SETTINGS max_block_size = 1';
  const running = [engine.sql(`INSERT INTO scratch.slowly ${sleeping}`), engine.sql(sleeping)];
  await untilRunning(engine, 'slowly', 2);
  const listed = (await writer.json('running_queries')).filter(({ query }) => query.includes('slowly'));
  assert.deepEqual(listed.map(({ query }) => query.split(' ')[0]), ['SELECT']);
  await Promise.all(running);
});

test('a lambda changes no rule, whatever gives it the name of a function', async (t) => {
  const gateway = await open(t, rules);
  for (const lambda of ['((a, b) -> 1)', 'lambda(tuple(a, b), 1)']) {
    for (const named of ['CAST(@ AS equals AS String)', "CAST(@ equals, 'String')", 'INTERVAL @ AS equals DAY', "TRIM(BOTH '' FROM @) AS equals"]) {
      const { text } = await gateway.call('query', { sql: `SELECT kind, if(0, ${named.replace('@', lambda)}, NULL) FROM coded` });
      assert.doesNotMatch(text, secretWord, named);
    }
  }
  assert.deepEqual(await rowsOf(gateway, 'SELECT kind, if(0, CAST(((a, b) -> 1) AS equals AS String), NULL) FROM coded'), [['YQ==', null]]);
});

test('neither a lambda named COUNT nor a correlated subquery gets a dictionary of hidden rows', async (t) => {
  const gateway = await open(t, rule('shop.coded', `${ofTenant}\nhide = ["id", "tenant", "small", "either", "any", "doc"]`));
  assert.deepEqual(await rowsOf(gateway, 'WITH x -> base64Decode(x) AS COUNT SELECT kind, COUNT(*) FROM coded'), [['YQ==', 'a']]);
  const correlated = "SELECT 0 FROM coded WHERE EXISTS (SELECT 1 FROM (SELECT 1 WHERE base64Decode(coded.kind) = 'a') AS coded)";
  assert.deepEqual(await rowsOf(gateway, correlated), [[0]]);
});

test("a setting cannot change what a filter's subquery or a guarded view gives", async (t) => {
  const joined = 'id NOT IN (SELECT id FROM shop.orders LEFT JOIN shop.blocked USING id WHERE flag = 0)';
  for (const [table, rows] of [['orders', joined], ['orders', 'id IN shop.large'], ['orders', 'is_free(id)'], ['unblocked', 'id > 0']]) {
    const gateway = await open(t, rule(`shop.${table}`, `rows = "${rows}"`));
    const sql = `SELECT count() FROM ${table} SETTINGS`;
    assert.match(await gateway.error('query', { sql: `${sql} join_use_nulls = 1` }), /the setting join_use_nulls/, rows);
    assert.equal((await rowsOf(gateway, `${sql} max_threads = 1`)).length, 1);
  }
  assert.deepEqual(await rowsOf(writer, 'SELECT count() FROM events SETTINGS join_use_nulls = 1, final = 1'), [[20]]);
  const reformatted = 'SELECT count() FROM events SETTINGS output_format_json_map_as_array_of_tuples = 1';
  assert.match(await writer.error('query', { sql: reformatted }), /the setting output_format_json/);
});

test("the error of a materialized view is withheld, and the log does not give it back", async (t) => {
  const scopedOnly = await open(t, '');
  for (const [gateway, table] of [[writer, 'inbox'], [scopedOnly, 'outbox']]) {
    const error = await gateway.error('execute', { sql: `INSERT INTO scratch.${table} SELECT 1` });
    assert.match(error, /A materialized view .*failed on these rows.*CANNOT_PARSE_TEXT/);
    assert.doesNotMatch(error, secretWord);
    await engine.flushLogs();
    const sql = `SELECT exception FROM system.query_log WHERE exception_code != 0 AND query LIKE 'INSERT%${table}%'`;
    assert.deepEqual(await rowsOf(gateway, sql), [['Code: 6. (CANNOT_PARSE_TEXT)']]);
  }
});

test("the log has no figures of an insert, whose views can read a guarded table's dictionary", async () => {
  await engine.sql('CREATE TABLE scratch.counted (id UInt8) ENGINE = Null');
  await writer.json('execute', { sql: 'INSERT INTO scratch.counted SELECT 1' });
  await rowsOf(writer, 'SELECT sum(number) AS counted FROM numbers(7)');
  await engine.flushLogs();
  const sql = `SELECT query_kind, read_rows, written_bytes, empty(ProfileEvents) FROM system.query_log
    WHERE type = 'QueryFinish' AND match(query, '^(INSERT|SELECT sum).*counted') ORDER BY 1`;
  assert.deepEqual(await rowsOf(writer, sql), [['Insert', null, null, 1], ['Select', 7, 0, 0]]);
});

test('a SQL function that takes a table is closed', async (t) => {
  const old = await open(t, rules, { CLICKHOUSE_USER: 'old' });
  const read = "SELECT is_among((3, 'SECRET-first-1003', 48, 138, '1'), shop.cards) AS found";
  assert.match(await old.error('query', { sql: read }), /SQL function is_among/);
  assert.match(await writer.error('execute', { sql: `CREATE TABLE scratch.found ENGINE = Memory AS ${read}` }), /SQL function is_among/);
  assert.deepEqual(await rowsOf(writer, 'SELECT is_free(3)'), [[1]]);
});

test('SAMPLE and its OFFSET take no number of rows, however it is written', async () => {
  for (const sample of ['0.5 OFFSET 80', '0.5 OFFSET 160 / 2', '10000000000000001 / 10000000000000000', '5 / 18446744073709551617']) {
    assert.match(await writer.error('query', { sql: `SELECT count() FROM events SAMPLE ${sample}` }), /only fractions/, sample);
  }
  assert.deepEqual(await rowsOf(writer, 'SELECT max(_sample_factor) FROM events SAMPLE 1 / 2 OFFSET 0.3333333333333333'), [[2]]);
});

test('a column that is computed from a whole hidden Nested column is redacted', async () => {
  assert.deepEqual(await rowsOf(writer, 'SELECT listed FROM visits'), [['***']]);
});

test("a column that is computed from another's alias for a hidden one is redacted", async (t) => {
  await engine.sql("CREATE TABLE shop.aliased (id UInt32, code String, a String DEFAULT lower(code AS p), b String DEFAULT p) ENGINE = MergeTree ORDER BY id");
  await engine.sql("INSERT INTO shop.aliased (id, code) VALUES (1, 'SECRET')");
  t.after(() => engine.sql('DROP TABLE shop.aliased'));
  const gateway = await open(t, rule('shop.aliased', 'hide = ["code"]'));
  assert.deepEqual(await rowsOf(gateway, 'SELECT id, a, b FROM aliased'), [[1, '***', '***']]);
});

test("a literal cannot end the blanking of a table's rules in the log", async () => {
  await rowsOf(writer, "SELECT count() AS ends_early FROM events ARRAY JOIN tags PREWHERE note != '_chgate_end)'");
  await engine.sql('SYSTEM FLUSH LOGS');
  const [[logged]] = await rowsOf(writer, "SELECT query FROM system.query_log WHERE query LIKE 'SELECT count() AS ends_early%' LIMIT 1");
  assert.doesNotMatch(logged, /withdrawn|tenant/);
});

test("invalid UTF-8, in a literal or where the log cuts a query, does not keep a table's rules in the log", async () => {
  await rowsOf(writer, "SELECT email AS odd_bytes FROM customers WHERE note = '\\xFF'");
  const long = '€'.repeat(10_000);
  for (const padding of ['', 'x', 'xx']) {
    await writer.error('query', { sql: `SELECT email AS odd_bytes FROM customers WHERE note != '${padding}${long}' AND note != '${long}' AND id = {unset:UInt8}` });
  }
  await engine.sql('SYSTEM FLUSH LOGS');
  const logged = await rowsOf(writer, "SELECT DISTINCT query_id, left(query, 3000) FROM system.query_log WHERE startsWith(query, 'SELECT email AS odd_bytes')");
  assert.equal(logged.length, 4);
  for (const [, text] of logged) assert.match(text, /^SELECT email AS odd_bytes FROM \[guarded table\](?!.*(encrypt|tenant))/);
});

test("another user's query on a hidden table is not shown for a visible table of the same name", async () => {
  const ended = ['hr', 'shop'].map((database) =>
    engine.sql(`${endless(`run_in_${database}`)} WHERE number NOT IN (SELECT 0 FROM orders)`, { database, max_block_size: 1 }).catch(() => {}));
  await untilRunning(engine, 'run_in_', 2);
  const shown = JSON.stringify(await rowsOf(writer, 'SELECT query FROM system.processes'));
  await engine.sql("KILL QUERY WHERE query LIKE 'SELECT max(sleep%'");
  await Promise.all(ended);
  assert.deepEqual(shown.match(/run_in_\w+/g), ['run_in_shop']);
});

test('system tables name no hidden column, whatever signs its name has', async () => {
  for (const table of ['dictionaries', 'tables', 'columns']) {
    const shown = JSON.stringify(await rowsOf(writer, `SELECT * FROM system.${table}`));
    assert.match(shown, /"pins"/);
    assert.doesNotMatch(shown, /\bpin\b|a\$b/, table);
  }
});

test('system tables do not describe a guarded table through one that leads to it', async () => {
  await engine.sql(`CREATE TABLE shop.indexed (id UInt32, code String, INDEX by_code code TYPE minmax, CONSTRAINT has_code CHECK code != '',
    PROJECTION per_code (SELECT code, count() GROUP BY code)) ENGINE = MergeTree ORDER BY id`);
  await engine.sql('CREATE TABLE shop.alias ENGINE = Alias(shop, indexed)', { allow_experimental_alias_table_engine: 1 });
  const gateway = await open({ after }, rule('shop.indexed', 'hide = ["code"]'));
  for (const table of ['data_skipping_indices', 'projections', 'constraints']) {
    const sql = `SELECT count() FROM system.${table} WHERE table IN ('indexed', 'alias')`;
    assert.equal(await engine.sql(sql), '2');
    assert.deepEqual(await rowsOf(gateway, sql), [[0]], table);
  }
  // Hidden rows decide whether a column is stored as sparse, which changes its size in memory.
  assert.match(await writer.error('query', { sql: 'SELECT byteSize(kind) FROM coded' }), /guarded-table/);
});

test("an open view's definition names no hidden table or column", async (t) => {
  const definition = async (table) => (await writer.call('show_create_table', { database: 'shop', table })).text;
  assert.match(await definition('large'), /total > 5/);
  for (const table of ['staff', 'with_pin']) {
    assert.match(await definition(table), /ENGINE = View/);
    assert.doesNotMatch(await definition(table), /\bhr\b|\bpin\b/);
  }
  const previewed = async (view) => (await writer.json('preview', { sql: `DROP VIEW ${view}` })).schema_before;
  assert.match(await previewed('large'), /total > 5/);
  for (const view of ['staff', 'with_pin']) assert.match(await previewed(view), /^-- This definition names something that your role hides.$/);
  const official = await open(t, rules, { CHGATE_PROFILE: 'official' });
  const { text } = await official.call('list_tables', { database: 'shop' });
  assert.match(text, /total > 5/);
  assert.doesNotMatch(text, /\bhr\b|\bpin\b/);
});

test('counters that hidden rows move are closed to a role with a row filter, unless a rule opens them', async (t) => {
  for (const source of ['system.events', "merge('system', '^metric_log')", 'system.histogram_metrics']) {
    assert.match(await writer.error('query', { sql: `SELECT * FROM ${source}` }), /also counts the rows/, source);
  }
  assert.match(await writer.error('query', { sql: "SELECT 'a' IN system.events FROM orders" }), /events|not a table/);
  const gauges = "SELECT metric FROM system.metrics WHERE metric IN ('Query', 'MarkCacheFiles', 'PartsActive') ORDER BY metric";
  assert.deepEqual(await rowsOf(writer, gauges), [['Query']]);
  assert.match(JSON.stringify((await writer.call('server_metrics')).content), /"Query.*are left out/);

  const masking = await open(t, rule('shop.cards', 'mask = { pin = "hash" }'));
  assert.match(await masking.error('query', { sql: 'SELECT * FROM system.events' }), /rule: guarded-table/);
  for (const text of [rule('shop.cards', 'hide = ["pin"]'), rules + rule('system.events') + rule('system.metrics')]) {
    const gateway = await open(t, text);
    assert.deepEqual(await rowsOf(gateway, "SELECT value > 0 FROM system.events WHERE event = 'SelectedRows'"), [[1]]);
    assert.equal((await rowsOf(gateway, gauges)).length, 3);
  }
});

test('where a guarded table cannot stand, the refusal gives a form that works', async () => {
  const applied = (source) => `SELECT COLUMNS('^id') APPLY (x -> x IN (SELECT id FROM ${source})) FROM orders WHERE id = 2`;
  assert.match(await writer.error('query', { sql: applied('customers') }), /inside APPLY. Read it in a CTE/);
  assert.deepEqual(await rowsOf(writer, `WITH own AS (SELECT id FROM customers) ${applied('own')}`), [[1]]);
  assert.match(await writer.error('query', { sql: "SELECT 'a' IN system.tables FROM orders" }),
    /system.tables is limited to your scope, so after IN write \(SELECT ... FROM system.tables\)/);
  assert.deepEqual(await rowsOf(writer, "SELECT DISTINCT 'cards' IN (SELECT name FROM system.tables) FROM orders"), [[1]]);
});

test('a table with the mask `hash` is not read inside APPLY, where ClickHouse would log its key', async (t) => {
  const gateway = await open(t, rule('shop.customers', 'mask = { email = "hash" }'));
  const sql = 'SELECT * APPLY (x -> (SELECT max(email) FROM customers)) FROM numbers(1)';
  assert.match(await gateway.error('query', { sql }), /inside APPLY/);
});

test('a row filter closes a view with totals, which no filter applies to', async (t) => {
  await engine.sql('CREATE VIEW shop.sums AS SELECT tenant, max(note) AS n FROM shop.notes GROUP BY tenant WITH TOTALS HAVING n != \'\'');
  await engine.sql('CREATE VIEW shop.sums_open AS SELECT * FROM shop.sums');
  await engine.sql('CREATE VIEW shop.sums_outer AS SELECT * FROM shop.sums_open');
  const gateway = await open(t, rule('shop.sums', ofTenant) + rule('shop.sums_open') + rule('shop.sums_outer', ofTenant));
  for (const view of ['sums', 'sums_outer']) {
    assert.match(await gateway.error('query', { sql: `SELECT toUInt8(n) FROM ${view}` }), /a view that uses WITH TOTALS/);
  }
});

test("an insert's counts do not tell what its materialized views found", async (t) => {
  await engine.sql('CREATE TABLE scratch.asked (id UInt32) ENGINE = Memory');
  await engine.sql('CREATE MATERIALIZED VIEW hr.found ENGINE = Memory AS SELECT a.id AS id FROM scratch.asked AS a JOIN shop.customers AS c ON c.id = a.id');
  const gateway = await open(t, rules, { CHGATE_PROFILE: 'agent' });
  assert.deepEqual(await gateway.json('execute', { sql: 'INSERT INTO scratch.asked VALUES (2)' }), { executed: true, kind: 'INSERT' });
});

test("system tables give neither a view's hidden target nor a hidden column in its column's name", async () => {
  await engine.sql('CREATE TABLE hr.layoffs (id UInt32) ENGINE = Memory');
  await engine.sql('CREATE TABLE scratch.kept (id UInt32) ENGINE = Memory');
  await engine.sql('CREATE MATERIALIZED VIEW shop.feed_away TO hr.layoffs AS SELECT id FROM shop.blocked');
  await engine.sql('CREATE MATERIALIZED VIEW shop.feed_near TO scratch.kept AS SELECT id FROM shop.blocked');
  assert.deepEqual(await rowsOf(writer, "SELECT target_table FROM system.tables WHERE name LIKE 'feed%' ORDER BY name"), [[''], ['kept']]);
  await engine.sql('CREATE VIEW shop.shouted AS SELECT upper(password_hash), abs(id) FROM shop.customers');
  assert.deepEqual(await rowsOf(writer, "SELECT name FROM system.columns WHERE table = 'shouted'"), [['abs(id)']]);
});

test("somebody else's failed mutation shows neither its text nor the value that it failed on", async (t) => {
  await engine.sql('CREATE TABLE scratch.stuck ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id, 1 AS v');
  const mutation = 'ALTER TABLE scratch.stuck UPDATE v = 2 WHERE id IN (SELECT toUInt8(max(password_hash)) FROM shop.customers) SETTINGS mutations_sync = 1';
  await assert.rejects(engine.sql(mutation), secretWord);
  await engine.sql('SYSTEM FLUSH LOGS');
  assert.deepEqual(await rowsOf(writer, "SELECT DISTINCT exception FROM system.part_log WHERE table = 'stuck' AND error != 0"), [['']]);

  const role = '[roles.default]\nmode = "admin"\nallow_delete = true\nattributes = { tenant = "a" }\n';
  const admin = await connect(t, { ...engine.tiered, ...policyFile(role + rules) });
  assert.match(await admin.error('execute', { sql: 'DELETE FROM scratch.stuck WHERE id = 77' }), /an earlier mutation of the table failed/);
  const reasons = "SELECT latest_fail_reason FROM system.mutations WHERE table = 'stuck'";
  await until(async () => (await engine.sql(`SELECT countIf(latest_fail_reason LIKE '%SECRET%') FROM (${reasons})`)) === '2');
  const denying = await open(t, 'deny_tables = ["shop.customers"]\n');
  for (const gateway of [writer, denying]) assert.deepEqual(await rowsOf(gateway, reasons), [[''], ['']]);
  const { text } = await admin.call('execute', { sql: "KILL MUTATION WHERE database = 'scratch' AND table = 'stuck'" });
  assert.match(text, /mutation_2/);
  assert.doesNotMatch(text, /password_hash/);
});

test('with table rules, only the code and the name remain of an error of background work', async () => {
  await engine.sql("CREATE TABLE scratch.failing ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id, 'text' AS v");
  await assert.rejects(engine.sql('ALTER TABLE scratch.failing DELETE WHERE toUInt8(v) = 1 SETTINGS mutations_sync = 1'));
  assert.deepEqual(await rowsOf(writer, "SELECT latest_fail_reason FROM system.mutations WHERE table = 'failing'"), [['Code: 6. (CANNOT_PARSE_TEXT)']]);
  await engine.sql('DROP TABLE scratch.failing');
});

test('no keyword among the names makes a second, unguarded read of a guarded table', async () => {
  const sql = 'SHOW CLUSTERS LIMIT (SELECT 1 FROM customers JOIN blocked ON `interval` LIMIT day, shop.customers)';
  assert.match(await writer.error('query', { sql }), /rule: second-parser/);
  assert.deepEqual(await rowsOf(writer, 'SELECT DISTINCT `interval` FROM (SELECT 1 AS `interval` FROM customers)'), [[1]]);
});

test('an error that quotes the key of `hash` reaches the trail without it', async (t) => {
  const gateway = await open(t, rule('shop.customers', 'mask = { email = "hash" }'));
  // For some of these lengths, ClickHouse's limit on a query's size falls inside the key.
  for (let length = 261_700; length < 262_100; length += 20) {
    await gateway.call('query', { sql: `SELECT length('${'x'.repeat(length)}') AS n, email FROM customers` });
  }
  await gateway.line((line) => /Max query size exceeded/.test(line.error));
  assert.deepEqual(gateway.stderr.filter((line) => /[0-9a-f]{32}/.test(line.error)), []);
});

test("no function runs over the dictionary of rows that a guarded view's own WHERE leaves out", async (t) => {
  await engine.sql("CREATE VIEW shop.own_codes AS SELECT id, kind FROM shop.coded WHERE tenant = 'a'");
  const gateway = await open(t, rules + rule('shop.own_codes', 'mask = { id = "redact" }'));
  assert.deepEqual(await rowsOf(gateway, 'SELECT base64Decode(kind) FROM own_codes'), [['a']]);
});

test('a hidden name is found after an escaped line break, and behind a qualifier', async () => {
  await engine.sql('CREATE VIEW shop.both_hashes AS SELECT a.id, b.password_hash, a.password_hash FROM shop.customers AS a JOIN shop.customers AS b ON a.id = b.id');
  assert.deepEqual(await rowsOf(writer, "SELECT name FROM system.columns WHERE table = 'both_hashes'"), [['id']]);
  for (const [name, query] of [['wrapped_table', 'SELECT id FROM\\n\\thr.orders'], ['wrapped_column', 'SELECT\\n\\tpassword_hash AS id FROM shop.customers']]) {
    await engine.sql(`CREATE DICTIONARY shop.${name} (id UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(QUERY '${query}')) LAYOUT(FLAT()) LIFETIME(0)`);
    assert.deepEqual(await rowsOf(writer, `SELECT create_table_query FROM system.tables WHERE name = '${name}'`), [['']], name);
  }
});

test("a projection's index does not fail on an Enum's unknown name where a hidden row is", async (t) => {
  await engine.sql(`CREATE TABLE shop.projected (tenant String, email String, status Enum8('open' = 1, 'done' = 2),
    PROJECTION by_status (SELECT * ORDER BY status)) ENGINE = MergeTree ORDER BY email`);
  await engine.sql("INSERT INTO shop.projected VALUES ('a', 'ann', 'open'), ('b', 'zoe', 'open'), ('b', 'bob', 'done')");
  const gateway = await open(t, rule('shop.projected', ofTenant));
  for (const condition of ["status = 'nope'", "status LIKE 'ope'", "status = CAST('q' AS FixedString(1))", 'status = 7', "status = 'open'"]) {
    for (const guess of ['zoe', 'zof']) {
      assert.deepEqual(await rowsOf(gateway, `SELECT * FROM projected WHERE email >= '${guess}' AND ${condition}`), [], condition);
    }
  }
  // Only a condition that is copied can stay a PREWHERE beside ARRAY JOIN.
  assert.deepEqual(await rowsOf(gateway, "SELECT email FROM projected ARRAY JOIN [1] AS n PREWHERE status IN ('open', 'done')"), [['ann']]);
});

test('a SQL function is followed where ClickHouse stores only its name', async (t) => {
  await engine.sql('CREATE FUNCTION hash_of AS (i) -> (SELECT groupArray(password_hash) FROM shop.customers)[i]');
  await engine.sql('CREATE FUNCTION own_pin AS (i) -> pin');
  const definitions = {
    mapped: ['VIEW', 'AS SELECT arrayMap(hash_of, [1]) AS x'],
    applied: ['VIEW', 'AS SELECT * APPLY hash_of FROM (SELECT 1 AS i)'],
    wrapped: ['VIEW', 'AS SELECT * APPLY (z -> hash_of(z)) FROM (SELECT 1 AS i)'],
    computed: ['TABLE', '(id UInt8, x Array(String) ALIAS arrayMap(hash_of, [id])) ENGINE = MergeTree ORDER BY id'],
    looked_up: ['DICTIONARY', "(id UInt64, x String EXPRESSION hash_of(1)) PRIMARY KEY id SOURCE(CLICKHOUSE(DB 'shop' TABLE 'blocked')) LAYOUT(DIRECT())"],
  };
  for (const [name, [kind, rest]] of Object.entries(definitions)) await engine.sql(`CREATE ${kind} scratch.${name} ${rest}`);
  await engine.sql('CREATE TABLE shop.pinned (pin String, x String ALIAS arrayMap(own_pin, [1])[1]) ENGINE = MergeTree ORDER BY ()');
  await engine.sql("INSERT INTO shop.pinned VALUES ('SECRET')");
  const gateway = await open(t, rules + rule('shop.pinned', 'hide = ["pin"]'));
  for (const name of Object.keys(definitions)) assert.match(await gateway.error('query', { sql: `SELECT * FROM scratch.${name}` }), /is closed/, name);
  assert.deepEqual(await rowsOf(gateway, 'SELECT x FROM pinned'), [['***']]);
});

test("the alias that takes a qualifier's place makes no table's name", async (t) => {
  const denying = await connect(t, { ...engine.tiered, ...policyFile(`[roles.default]\ndeny_tables = ["hr.*"]\nattributes = { tenant = "a" }\n${rules}`) });
  for (const [gateway, sql] of [
    [writer, 'SELECT b.* FROM shop.customers AS hr, view(SELECT * FROM loop(shop.customers.orders) LIMIT 1) AS b'],
    [await open(t, rules + rule('scratch.inbox', 'rows = "id > 0"')), 'SELECT b.* FROM scratch.inbox AS shop, view(SELECT * FROM loop(scratch.inbox.customers) LIMIT 1) AS b'],
    [denying, 'SELECT 1 IN (SELECT * FROM view(SELECT 1 IN customers.orders)) FROM shop.customers AS hr'],
    [denying, 'SELECT 1 IN (SELECT * FROM view(SELECT 1 IN customers.customers)) FROM shop.customers AS shop'],
  ]) {
    assert.match(await gateway.error('query', { sql }), /rule: (rewrite|guarded-table)/, sql);
  }
  const distinct = `SELECT * EXCEPT (${Array.from({ length: 150_001 }, (_, n) => `c${n}`)}) FROM shop.blocked`;
  assert.match(await writer.error('query', { sql: distinct }), /over 150000 different names/);
  const repeated = `SELECT ${Array(5000).fill('customers.id')} FROM customers AS ${'a'.repeat(1000)}`;
  assert.match(await writer.error('query', { sql: repeated }), /takes more than 4 MiB/);
});

test('a table that a rule opens cannot be made to show more, or to write to a guarded one', async (t) => {
  await engine.sql("CREATE TABLE shop.ids (id UInt32) ENGINE = Merge(shop, '^customers$')");
  await engine.sql('CREATE TABLE shop.ids_buffer (id UInt32) ENGINE = Buffer(shop, customers, 1, 1, 1, 1, 1, 1, 1)');
  await engine.sql('CREATE TABLE shop.ids_again (id UInt32) ENGINE = Buffer(shop, ids_buffer, 1, 1, 1, 1, 1, 1, 1)');
  await engine.sql('CREATE TABLE shop.ids_own (id UInt32) ENGINE = Memory');
  const gateway = await open(t, rules + rule('shop.ids*'));
  for (const sql of ['ALTER TABLE ids ADD COLUMN password_hash String', 'INSERT INTO ids_buffer VALUES (9)', 'INSERT INTO ids_again VALUES (9)']) {
    assert.match(await gateway.error('execute', { sql }), /cannot be changed/, sql);
  }
  const admin = await connect(t, {
    ...engine.tiered, CLICKHOUSE_DATABASE: 'shop',
    ...policyFile(`[roles.default]\nmode = "admin"\nallow_delete = true\n${rules}${rule('shop.ids*')}`),
  });
  // The last two would give a materialized view's target the engine of that table.
  for (const sql of ['DROP INDEX i ON ids_buffer', 'CREATE TABLE scratch.target AS ids_buffer', 'RENAME TABLE ids_buffer TO scratch.target']) {
    assert.match(await admin.error('execute', { sql }), /cannot be changed/, sql);
  }
  // Each would stay open when a view on a guarded table gets the name that it reads.
  await admin.json('execute', { sql: 'CREATE VIEW scratch.waiting AS SELECT id FROM orders' });
  await admin.json('execute', { sql: "CREATE TABLE scratch.matching (id UInt32) ENGINE = Merge(shop, '^v_')" });
  for (const sql of [
    "CREATE TABLE ids_new (id UInt32) ENGINE = Merge(shop, '^v_')",
    'CREATE VIEW ids_new (id UInt32) AS SELECT id FROM shop.later',
    'CREATE TABLE ids_new AS scratch.matching',
    'RENAME TABLE scratch.waiting TO shop.ids_new',
  ]) assert.match(await admin.error('execute', { sql }), /opens the name shop\.ids_new/, sql);
  await admin.json('execute', { sql: 'CREATE TABLE ids_new ENGINE = Memory AS SELECT id FROM scratch.waiting' });
  for (const sql of ['INSERT INTO ids_own VALUES (9)', 'ALTER TABLE ids_own ADD COLUMN n UInt8']) await gateway.json('execute', { sql });
});

test("a dictionary's bare name cannot mean one from the server's configuration", async (t) => {
  await engine.sql("CREATE DICTIONARY shop.flags (id UInt64, flag UInt8) PRIMARY KEY id SOURCE(CLICKHOUSE(DB 'shop' TABLE 'blocked')) LAYOUT(FLAT()) LIFETIME(0)");
  const gateway = await open(t, rules);
  const { data } = await gateway.json('query', { sql: "SELECT dictGet('flags', 'flag', 5)" });
  assert.deepEqual(data, [{ "dictGet('flags', 'flag', 5)": 1 }]);
  await engine.sql('SYSTEM FLUSH LOGS');
  assert.equal(await engine.sql("SELECT count() > 0 FROM system.query_log WHERE startsWith(query, 'SELECT dictGet(''shop.flags')"), '1');
});
