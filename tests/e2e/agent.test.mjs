// The agent profile's tools for finding, inspecting and querying tables.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { scratchFolder, startEngine, until } from './support/engine.mjs';
import { connect } from './support/gateway.mjs';
import { restrictedUsers } from './support/upstream.mjs';
import { loadWarehouse, tablesWithEmails, warehouseDatabases } from './support/warehouse.mjs';

const engine = await startEngine(
  restrictedUsers({ old: '<enable_analyzer>0</enable_analyzer><readonly>1</readonly>', merged: '<final>1</final>', counted: '<log_queries>1</log_queries>' }),
);
after(() => engine.stop());
await loadWarehouse(engine, { fillers: 60 });
const agent = { ...engine.tiered, CHGATE_PROFILE: 'agent', CLICKHOUSE_DATABASE: 'crm', CLICKHOUSE_DATABASE_ALLOWLIST: warehouseDatabases.join() };

/** A gateway with `text`, the text of a call that must succeed. */
async function open(t, more = {}, options = {}) {
  const gateway = await connect(t, { ...agent, ...more }, options);
  async function text(name, args) {
    const result = await gateway.call(name, args);
    assert.ok(!result.isError, result.text);
    return result.text;
  }
  return { ...gateway, text };
}
const tablesIn = (text) => [...text.matchAll(/^\w+\.\w+/gm)].map(([name]) => name);

/** The rows that each query of the user `counted` has read since the last call. */
async function newQueries() {
  await until(async () => (await engine.sql("SELECT count() FROM system.processes WHERE user = 'counted'")) === '0');
  await engine.flushLogs();
  const rows = await engine.sql("SELECT read_rows FROM system.query_log WHERE user = 'counted' AND type != 'QueryStart'");
  await engine.sql('TRUNCATE TABLE system.query_log');
  return rows.split('\n').filter(Boolean).map(Number);
}

for (const sdk of [1, 2, 'stateless']) {
  test(`the six tools take at most 5,000 bytes, and a result stands once, for the client ${sdk}`, async (t) => {
    const gateway = await open(t, { CLICKHOUSE_MODE: 'read-write' }, { sdk });
    const { tools } = await gateway.client.listTools();
    assert.equal(tools.map(({ name }) => name).join(' '), 'search_schema inspect_table query preview diagnose execute');
    assert.ok(JSON.stringify(tools).length <= 5000);
    const result = await gateway.call('query', { sql: 'SELECT id, plan FROM contacts WHERE id = {id:UInt32}', params: { id: 1 } });
    assert.equal(result.text, '{"columns":["id","plan"],"types":["UInt32","LowCardinality(String)"],"rows":[[1,"team"]]}');
    assert.deepEqual([result.content.length, result.structuredContent], [1, undefined]);
  });
}

test('execute changes things, and only where the mode allows', async (t) => {
  const insert = { sql: 'INSERT INTO crm.leads SELECT {id:UInt32}, {mail:String}', params: { id: 1, mail: 'a' } };
  const reader = await open(t);
  assert.ok((await reader.client.listTools()).tools.every(({ name }) => name !== 'execute'));
  assert.match(await reader.error('execute', insert), /^Policy denied/);
  const writer = await open(t, { CLICKHOUSE_MODE: 'read-write' });
  assert.match(await writer.error('query', insert), /Use `execute`/);
  assert.deepEqual(await writer.json('execute', insert), { executed: true, kind: 'INSERT', rows_written: 1 });
  assert.equal(await engine.sql('SELECT count() FROM crm.leads'), '1');
});

for (const CLICKHOUSE_USER of ['default', 'old']) {
  test(`one search finds names and comments within the scope, for the user ${CLICKHOUSE_USER}`, async (t) => {
    const gateway = await open(t, { CLICKHOUSE_USER });
    const search = (pattern, detail) => gateway.text('search_schema', { pattern, detail });
    const found = await search('emails');
    assert.ok(found.length < 1500);
    assert.deepEqual(tablesIn(found).sort(), tablesWithEmails);
    assert.match(found, /^crm\.contacts \(900 rows\): email String$/m);
    assert.equal(tablesIn(found).at(-1), 'billing.invoices', 'a comment counts for less than a name');
    for (const pattern of ['EMAIL', 'e-mail', '%email%', '.*email.*', '*email*']) assert.equal(await search(pattern), found, pattern);

    assert.equal(tablesIn(await search('plan email'))[0], 'crm.contacts', 'more words count for more');
    assert.deepEqual(tablesIn(await search('otel.*')).sort(), ['otel.logs', 'otel.spans']);
    assert.deepEqual(tablesIn(await search('hits.user_id')), ['web.hits']);
    assert.match(await search('cost'), /llm\.observations \(\d+ rows, needs FINAL\): total_usd Decimal\(18, 6\) "What the call cost"/);
    assert.match(await search('contacts', 'full'), /id UInt32, full_name String, email String, plan/);
    assert.match(await search('contcts'), /^No table or column matches\. Did you mean crm\.contacts\?/);
    for (const pattern of ['staff', 'hr.*', 'private', "zz')--", '[(\\']) assert.match(await search(pattern), /^No table or column matches\. Without/);

    assert.match(await search('created'), /^60 tables match.*\n10 more are not shown/s);
    assert.equal(tablesIn(await search('created', 'names')).length, 60);
    const overview = await search('');
    assert.match(overview, /^otel: 2 tables, .*\n {2}spans \(240000 rows\), logs \(20000 rows\)$/m);
    assert.doesNotMatch(overview, /hr|system/);
  });

  test(`a table is inspected in about 3,000 bytes, for the user ${CLICKHOUSE_USER}`, async (t) => {
    const gateway = await open(t, { CLICKHOUSE_USER });
    const inspect = (table) => gateway.text('inspect_table', { table });
    const spans = await inspect('otel.spans');
    for (const expected of [
      /^otel\.spans: MergeTree, 240000 rows, [\d.]+ MiB "One row for each span"/,
      /PARTITION BY toYYYYMM\(Timestamp\) ORDER BY \(ServiceName, SpanName, Timestamp\)/,
      /Skip indexes: bloom_filter on TraceId/,
      /Time range of Timestamp: 2025-03-01 00:00:00\.0+ to 2025-03-20 10:39:53/,
      /Duration UInt64 "Nanoseconds"/,
      // The first rows hold one service, and only the last one has the key carrier.name.
      /values: "cart","checkout","frontend","payment","search","shipping"/,
      /keys: "carrier\.name","http\.response\.status_code","url\.path"/,
    ]) assert.match(spans, expected);
    assert.doesNotMatch(spans, /FINAL|TraceId String values/);
    assert.match(await inspect('`otel`."logs"'), /LogAttributes JSON paths: "retry\.attempt"/);
    assert.match(await inspect('llm.observations'), /Needs FINAL.*ReplacingMergeTree\(version\)/s);
    assert.match(await inspect('web.daily_users'), /read with uniqMerge\(users\)/);
    assert.match(await inspect('contacts'), /^crm\.contacts: /);
    const wide = await inspect('web.hits');
    assert.ok(wide.length < 3300 && wide.includes('ScrollId Int32') && wide.includes('"Chrome","Firefox","Safari"'), wide);
    assert.match(await gateway.error('inspect_table', { table: 'otel.span' }), /There is no table otel\.span\. Did you mean otel\.spans\?/);
    assert.match(await gateway.error('inspect_table', { table: 'hr.staff' }), /^Policy denied/);
  });
}

test('odd names and values stay text, and a table that reads outside is not sampled', async (t) => {
  await engine.sql("CREATE TABLE staging.`a.b\\` c` (`x y` LowCardinality(Nullable(String)) COMMENT 'one\\ntwo', doc String) ENGINE = Memory");
  await engine.sql(`INSERT INTO staging.\`a.b\\\` c\` VALUES ('"\\n', '{"k": 1}'), (NULL, '{"l": 2}')`);
  await engine.sql("CREATE TABLE staging.outside (a String) ENGINE = URL('http://127.0.0.1:1/secret', CSV)");
  const gateway = await open(t);
  const odd = await gateway.text('inspect_table', { table: 'staging.`a.b\\` c`' });
  assert.ok(odd.includes('`x y` LowCardinality(Nullable(String)) "one\\ntwo" values: "\\"\\n"'), odd);
  assert.match(odd, /doc String JSON text with keys: "k","l"/);
  const outside = await gateway.text('inspect_table', { table: 'staging.outside' });
  assert.match(outside, /no sample: reading this engine/);
  assert.doesNotMatch(outside, /secret/);
});

test('a search is one query, a sample is bounded, and a notice costs no query once the catalogue is cached', async (t) => {
  await engine.sql('CREATE TABLE staging.large (n UInt32, kind UInt8, at DateTime) ENGINE = MergeTree ORDER BY n');
  await engine.sql('INSERT INTO staging.large SELECT number, intDiv(number, 1000000), number FROM numbers(3000000)');
  const gateway = await open(t, { CLICKHOUSE_USER: 'counted' });
  await gateway.text('search_schema', { pattern: 'warm up' });
  await newQueries();
  await gateway.text('search_schema', { pattern: 'email phone' });
  assert.equal((await newQueries()).length, 1);

  assert.match(await gateway.text('inspect_table', { table: 'staging.large' }), /Time range of at in the sample.*values: 0,1,2/s);
  assert.ok((await newQueries()).reduce((a, b) => a + b) < 1_000_000);

  const read = () => gateway.json('query', { sql: 'SELECT count() FROM llm.observations' });
  for (let i = 0; i < 6; i++) assert.equal((await read()).notices.length, 1);
  // The catalogue takes two queries, and can expire once on a slow machine.
  assert.ok((await newQueries()).length <= 10);
});

test('a result is short: clipped cells, advice for states, and notices before the rows', async (t) => {
  const gateway = await open(t);
  const states = await gateway.json('query', { sql: 'SELECT * FROM web.daily_users LIMIT 5' });
  assert.deepEqual(states.types, ['Date', 'AggregateFunction(uniq, UInt64)']);
  assert.match(states.rows[0][1], /use uniqMerge/);
  const long = await gateway.json('query', { sql: 'SELECT input FROM llm.observations FINAL LIMIT 1' });
  assert.match(long.rows[0][0], /^Summarize.{900,1000}\(12600 bytes\)$/);
  assert.match((await gateway.json('query', { sql: 'SHOW CREATE TABLE web.hits' })).rows[0][0], /ScrollId.*ENGINE/s);

  const cut = await gateway.text('query', { sql: 'SELECT * FROM llm.observations' });
  assert.ok(cut.length > 35_000 && cut.length <= 40_000, String(cut.length));
  assert.match(cut.slice(0, 1000), /^\{"notices":\[.*without FINAL.*cut at 40000 bytes.*"truncated":true/);
});

test('a row or a header that would fill the memory ends the result', async (t) => {
  const gateway = await open(t);
  const copies = (count) => Array.from({ length: count }, (_, index) => `a AS a${index}`);
  const wide = await gateway.json('query', { sql: `SELECT repeat(repeat('a', 1000), 6000) AS a, ${copies(3)}` });
  assert.deepEqual([wide.rows, wide.truncated], [[], true]);
  const typed = await gateway.json('query', { sql: `SELECT CAST(1, 'Enum8(''${'x'.repeat(100_000)}'' = 1)') AS a, ${copies(20)}` });
  assert.deepEqual([typed.columns, typed.truncated], [[], true]);
  assert.match(typed.notices[0], /names and types alone pass the cap/);

  const typedQuery = `SELECT ${copies(10)} FROM (SELECT CAST(1, 'Enum8(''' || repeat('x', 1000000) || ''' = 1)') AS a)`;
  for (const sql of [typedQuery, `CREATE TABLE staging.typed ENGINE = Memory AS ${typedQuery}`]) {
    assert.match((await gateway.call('preview', { sql })).text, /too long for a preview/);
  }
  const doubling = Array(8).fill().reduce((x) => `(${x} BETWEEN 0 AND 1)`, `'${'x'.repeat(20_000)}'`);
  assert.match(await gateway.error('query', { sql: `SELECT 1 AS top, \`top\`, ${doubling}` }), /too long to check/);
  const tiered = await connect(t, engine.tiered);
  const dynamic = "CAST(CAST(x % 2 + 1, 'Enum8(''a'' = 1, ''b'' = 2, ''' || repeat('x', 100000) || ''' = 3)'), 'Dynamic')";
  assert.equal((await tiered.json('query', { sql: `SELECT arrayMap(x -> ${dynamic}, range(400))` })).truncatedAtMaxRows, true);
});

test('a read without the FINAL that it needs gets a notice', async (t) => {
  await engine.sql('CREATE TABLE staging.balances (id UInt8, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id');
  const gateway = await open(t);
  const notices = async (sql, through = gateway) => (await through.json('query', { sql })).notices ?? [];
  for (const sql of [
    'SELECT count() FROM llm.observations',
    'SELECT count() FROM contacts WHERE id IN (SELECT id FROM staging.balances)',
    'SELECT count() FROM llm.observations AS a FINAL JOIN llm.observations AS b USING id',
  ]) assert.match((await notices(sql)).join(), /^\S+ is a (Replacing|Collapsing)MergeTree and was read without FINAL/, sql);
  for (const sql of [
    'SELECT count() FROM llm.observations FINAL',
    'SELECT count() FROM llm.observations SETTINGS final = 1',
    'DESCRIBE llm.observations',
    'SELECT count() FROM contacts',
  ]) assert.deepEqual(await notices(sql), [], sql);
  assert.deepEqual(await notices('SELECT count() FROM llm.observations', await open(t, { CLICKHOUSE_USER: 'merged' })), []);
});

test('an error says what to try', async (t) => {
  const gateway = await open(t);
  const advice = [
    ['SELECT * FROM contact', /Did you mean crm\.contacts\?$/],
    ['SELECT * FROM web.contacts', /Did you mean crm\.contacts\?$/],
    ['SELECT * FROM public.contacts', /Did you mean crm\.contacts\?$/],
    ['SELECT * FROM crm.staff', /There is no table crm\.staff\.$/],
    ['SELECT c.FullName FROM contacts AS c', /Did you mean full_name\?$/],
    ['SELECT k FROM otel.spans ARRAY JOIN mapKeys(SpanAttributes) k', /needs AS, as in: .*mapKeys\(SpanAttributes\) AS k$/],
    ["SELECT 'é' FORM contacts\nWHER id = 1", /write FROM for FORM.*\n.*write WHERE for WHER/],
    ['SELECT plan FROM contacts GROUP BY plan, ORDER BY plan', /remove a comma/],
    ['SELECT plan FROM contacts GROUP plan', /add BY/],
    ['SELECT count(id FROM contacts', /close the bracket, as in: SELECT count\(id\) FROM/],
    ['SELECT id FROM contacts LIMIT 1 ORDER BY id', /in this order/],
    ['SELECT id FROM llm.observations FINAL o', /FINAL comes after the alias/],
    ["SELECT email->>'a' FROM contacts", /JSONExtractString/],
    ['SELECT id FROM contacts WHERE id = ?', /\{name:Type\}/],
    ['SELECT * FROM contacts, unnest([1])', /ARRAY JOIN/],
    ['```sql\nSELECT 1\n```', /Markdown/],
    ["SELECT uniqExact(SpanId) FROM otel.spans SETTINGS max_rows_to_read = 10", /sorting key \(ServiceName, SpanName, Timestamp\)/],
  ];
  for (const [sql, expected] of advice) assert.match(await gateway.error('query', { sql }), expected, sql);
  assert.doesNotMatch(await gateway.error('query', { sql: 'SELECT 1 FROM contacts WHERE id IN null(plan)' }), /nullBY/);
  await engine.sql(`CREATE VIEW staging.fetched AS SELECT * FROM url('${engine.url}/ping', LineAsString)`);
  t.after(() => engine.sql('DROP VIEW staging.fetched'));
  assert.match(await gateway.error('query', { sql: 'SELECT * FROM staging.fetched' }), /add SETTINGS readonly = 2/);
  assert.equal((await gateway.json('query', { sql: 'SELECT * FROM staging.fetched SETTINGS readonly = 2' })).rows.length, 1);
  const hasty = await open(t, { CLICKHOUSE_TIMEOUT_MS: '1500' });
  const slow = 'SELECT max(sleepEachRow(0.1)) FROM otel.spans SETTINGS max_block_size = 1';
  assert.match(await hasty.error('query', { sql: slow }), /Try to read less/);
});

test('the preview of a read says how much of each table it scans, and which key would narrow it', async (t) => {
  const gateway = await open(t);
  const scan = async (condition) => (await gateway.json('preview', { sql: `SELECT max(Duration) FROM otel.spans WHERE ${condition}` })).estimate.tables;
  const [whole] = await scan('Duration > 5');
  assert.deepEqual([whole.table, whole.rows, whole.total_rows, whole.percent], ['otel.spans', 240000, 240000, 100]);
  assert.match(whole.narrowed_by, /primary key \(ServiceName, .*partition key toYYYYMM\(Timestamp\)/);
  const [narrowed] = await scan("ServiceName = 'cart'");
  assert.ok(narrowed.percent > 10 && narrowed.percent < 25);
});

test('no tool shows a hidden column, a masked value or a trace of a hidden row', async (t) => {
  await engine.sql(`CREATE TABLE crm.members (tenant LowCardinality(String), joined Date, tier LowCardinality(String),
    diagnosis LowCardinality(String), secret_score UInt8 COMMENT 'confidential', tags Map(String, String),
    INDEX by_score secret_score TYPE minmax GRANULARITY 1) ENGINE = MergeTree PARTITION BY toYear(joined) ORDER BY (tenant, secret_score)`);
  await engine.sql(`INSERT INTO crm.members SELECT 'ours', '2024-05-01', 'gold', 'asthma', 7, map('own', '') FROM numbers(10)
    UNION ALL SELECT 'theirs', '1999-01-01', 'platinum', 'asthma', 7, map('foreign', '') FROM numbers(4311)`);
  const CHGATE_POLICY = join(scratchFolder(), 'policy.toml');
  writeFileSync(CHGATE_POLICY, `[roles.default]
    system_tables = "scoped"
    deny_tables = ["crm.leads"]
    [[roles.default.tables]]
    match = "crm.members"
    rows = "tenant = 'ours'"
    hide = ["secret_*"]
    mask = { diagnosis = "redact" }`);
  const gateway = await open(t, { CHGATE_POLICY });
  const inspected = await gateway.text('inspect_table', { table: 'crm.members' });
  for (const expected of [/rows of crm\.members are filtered/, /diagnosis .*\(masked\)/, /values: "gold"/, /keys: "own"/, /2024-05-01 to 2024-05-01/]) {
    assert.match(inspected, expected);
  }
  assert.match((await gateway.json('query', { sql: 'SELECT diagnosis FROM members' })).notices.join(), /filtered.*masked/);
  assert.match(await gateway.text('search_schema', { pattern: 'diagnosis' }), /crm\.members \(rows filtered\): diagnosis .*\(masked\)/);

  const replies = [inspected];
  for (const [name, args] of [
    ['search_schema', {}],
    ['search_schema', { pattern: 'members', detail: 'full' }],
    ['search_schema', { pattern: 'score confidential email lead' }],
    ['search_schema', { pattern: 'laeds' }],
    ['query', { sql: 'SELECT secretscor FROM members' }],
    ['query', { sql: 'SELECT 1 FROM laeds' }],
    ['preview', { sql: "SELECT tier FROM members WHERE tier != ''" }],
    ['diagnose', { topic: 'disk' }],
    ['diagnose', { topic: 'queries' }],
  ]) replies.push((await gateway.call(name, args)).text);
  assert.doesNotMatch(replies.join('\n'), /secret_|confidential|asthma|theirs|platinum|foreign|1999|\b4321\b|leads/);
});
