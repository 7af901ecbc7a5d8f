// The catalogue tools of the official and tiered profiles, where an empty or a short answer could mislead.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { scratchFolder, startEngine, until } from './support/engine.mjs';
import { connect, worldPolicy } from './support/gateway.mjs';
import { policyFile } from './support/guarded_worlds.mjs';
import { listen, restrictedUsers } from './support/upstream.mjs';

const limits = {
  rows: '<max_result_rows>1000</max_result_rows>',
  limit: '<limit>100</limit>',
  locked_rows: '<max_result_rows>1000</max_result_rows><readonly>1</readonly>',
  locked_limit: '<limit>100</limit><readonly>1</readonly>',
};
const engine = await startEngine(restrictedUsers({ ...limits, old_analyzer: '<enable_analyzer>0</enable_analyzer>' }));
after(() => engine.stop());
await engine.loadWorld();
const tiered = { ...engine.tiered, ...worldPolicy };
const official = { ...engine.official, ...worldPolicy };
const blocks = async (gateway, ...call) => (await gateway.call(...call)).content.map((block) => block.text);

test("tables are listed whole, whatever the ClickHouse user's own row limits are", async (t) => {
  await engine.sql('CREATE DATABASE wide');
  const columns = Array.from({ length: 30 }, (_, i) => `c${i} UInt8`);
  for (let i = 0; i < 50; i++) await engine.sql(`CREATE TABLE wide.t${i} (${columns}) ENGINE = Null`);
  for (const user of Object.keys(limits)) {
    const gateway = await connect(t, { ...engine.official, CLICKHOUSE_USER: user });
    const tables = [];
    let page_token;
    do {
      const page = await gateway.json('list_tables', { database: 'wide', page_token });
      tables.push(...page.tables);
      page_token = page.next_page_token;
    } while (page_token);
    assert.deepEqual(tables.map((table) => table.columns.length), Array(50).fill(30), user);
  }
});

test('a misspelt name gives the same result, and the near names that the caller may see', async (t) => {
  const gateway = await connect(t, tiered);
  const misspelt = { database: 'shop', table: 'Custmers' };
  const notice = 'There is no table shop.Custmers. Did you mean shop.customers?';
  assert.deepEqual(await blocks(gateway, 'describe_table', misspelt), ['[]', notice]);
  assert.equal((await blocks(gateway, 'table_stats', misspelt))[1], notice);
  await engine.sql('CREATE TABLE scratch.partless ENGINE = Memory AS SELECT 1 AS id');
  assert.match((await blocks(gateway, 'table_stats', { database: 'scratch', table: 'partless' }))[1], /A Memory table has no parts/);
  assert.equal((await blocks(gateway, 'show_create_table', misspelt))[1], notice);
  assert.match((await blocks(gateway, 'describe_table', { database: 'shop', table: 'notes' }))[1], /mean scratch\.notes\?/);
  assert.deepEqual(await blocks(gateway, 'describe_table', { database: 'shop', table: 'salaries' }), ['[]', 'There is no table shop.salaries.']);

  await engine.sql('CREATE DATABASE vacant');
  for (const profile of [engine.tiered, engine.official]) {
    const open = await connect(t, profile);
    assert.equal((await blocks(open, 'list_tables', { database: 'shpo' }))[1], 'There is no database shpo. Did you mean shop?');
    assert.equal((await blocks(open, 'list_tables', { database: 'vacant' })).length, 1);
  }
  const pages = await connect(t, official);
  assert.match((await blocks(pages, 'list_tables', { database: 'shop', like: 'order' }))[1], /mean shop\.orders\?/);
  assert.equal((await blocks(pages, 'list_tables', { database: 'shop', like: 'x%' })).length, 1);
});

test("a table's time range is its dates or times, or null", async (t) => {
  const gateway = await connect(t, tiered);
  const cases = [
    ['Date', 'PARTITION BY toYYYYMM(at)', ['2024-01-05 00:00:00', '2024-03-09 00:00:00']],
    ['DateTime', 'PARTITION BY toYYYYMM(at)', ['2024-01-05 10:00:00', '2024-03-09 11:00:00']],
    ['DateTime', '', [null, null]],
  ];
  for (const [i, [type, partitioning, expected]] of cases.entries()) {
    await engine.sql(`CREATE TABLE scratch.range${i} (at ${type}) ENGINE = MergeTree ${partitioning} ORDER BY at`);
    const range = async () => (await gateway.json('table_stats', { database: 'scratch', table: `range${i}` })).flatMap((row) => [row.min_time, row.max_time]);
    assert.deepEqual(await range(), [null, null]);
    await engine.sql(`INSERT INTO scratch.range${i} SELECT toDateTime(arrayJoin(['2024-01-05 10:00:00', '2024-03-09 11:00:00']))`);
    assert.deepEqual(await range(), expected);
  }
});

test('the tables of a data lake catalogue are listed', async (t) => {
  const table = {
    'metadata-location': 's3://lake/sales/trips/metadata/1.json',
    metadata: {
      location: 's3://lake/sales/trips',
      'current-schema-id': 0,
      'format-version': 2,
      schemas: [{ 'schema-id': 0, type: 'struct', fields: [{ id: 1, name: 'fare', required: true, type: 'long' }] }],
    },
  };
  // Plays an Iceberg REST catalogue, and the storage behind it, which holds nothing.
  const answers = {
    '/v1/config': { defaults: {}, overrides: {} },
    '/v1/namespaces': { namespaces: [['sales']] },
    '/v1/namespaces?parent=sales': { namespaces: [] },
    '/v1/namespaces/sales/tables': { identifiers: [{ namespace: ['sales'], name: 'trips' }] },
    '/v1/namespaces/sales/tables/trips': table,
  };
  const port = await listen(t, createServer(({ url }, response) => {
    const answer = answers[url] ?? answers[url.split('?')[0]];
    response.writeHead(answer ? 200 : 404, { 'Content-Type': 'application/json' }).end(JSON.stringify(answer ?? {}));
  }));
  await engine.sql(
    `CREATE DATABASE lake ENGINE = DataLakeCatalog('http://127.0.0.1:${port}/v1', 'key', 'secret')
     SETTINGS catalog_type = 'rest', warehouse = 'lake', storage_endpoint = 'http://127.0.0.1:${port}/lake'`,
    { allow_experimental_database_iceberg: 1 },
  );
  t.after(() => engine.sql('DROP DATABASE lake'));
  const scope = { CLICKHOUSE_DATABASE_ALLOWLIST: 'lake' };
  const gateway = await connect(t, { ...engine.tiered, ...scope });
  assert.deepEqual((await gateway.json('list_tables', { database: 'lake' })).map(({ name }) => name), ['sales.trips']);
  assert.deepEqual((await gateway.json('query', { sql: 'SHOW TABLES FROM lake' })).data, [{ name: 'sales.trips' }]);
  const counted = "SELECT count() AS n FROM system.tables WHERE database = 'lake' SETTINGS show_data_lake_catalogs_in_system_tables = 1";
  assert.deepEqual((await (await connect(t, engine.tiered)).json('query', { sql: counted })).data, [{ n: 1 }]);
  const page = await (await connect(t, { ...engine.official, ...scope })).json('list_tables', { database: 'lake' });
  assert.deepEqual(page.tables.map(({ name }) => name), ['sales.trips']);

  const agent = await connect(t, { ...engine.tiered, ...scope, CHGATE_PROFILE: 'agent' });
  assert.match((await agent.call('search_schema', { pattern: 'trips' })).text, /data lake lake is searched only by a pattern such as lake\.\*/);
  assert.match((await agent.call('search_schema', { pattern: 'lake.*' })).text, /lake\.`sales\.trips`/);
});

test("another user's query is not shown if any name in it could mean a hidden table", async (t) => {
  await engine.sql("CREATE TABLE hr.names ENGINE = Log AS SELECT 'Ada' AS name");
  const conditions = { bare: 'name NOT IN hr.names', called: 'notIn(name, hr.names)', aliased: 'name NOT IN (hr.names AS h)', plain: "name != ''" };
  conditions.long = `name != ''${' '.repeat(17_000)}AND name NOT IN hr.names`;
  conditions.listed = "name NOT IN (SELECT name FROM system.columns WHERE table = 'salaries')";
  const running = Object.entries(conditions).map(([id, condition]) =>
    engine
      .sql(`SELECT max(sleep(0.1)), any(toString(number) AS name) FROM numbers(1200) WHERE ${condition}`, { query_id: `other-${id}`, max_block_size: 1 })
      .catch(() => {}),
  );
  t.after(() => engine.sql("KILL QUERY WHERE query_id LIKE 'other-%'").then(() => Promise.all(running)));
  await until(async () => (await engine.sql("SELECT count() FROM system.processes WHERE query_id LIKE 'other-%'")) === '6');
  for (const CHGATE_SYSTEM_TABLES of ['listed', 'scoped']) {
    const gateway = await connect(t, { ...tiered, CHGATE_SYSTEM_TABLES });
    assert.deepEqual((await gateway.json('running_queries')).map((row) => row.query_id), ['other-plain']);
  }
});

test('no error of a listing quotes the names that the role denies', async (t) => {
  const denying = policyFile('[roles.default]\ndeny_tables = ["shop.customers", "hr.*"]');
  for (const CLICKHOUSE_USER of ['default', 'old_analyzer']) {
    const gateway = await connect(t, { ...engine.tiered, ...denying, CLICKHOUSE_DATABASE: 'shop', CLICKHOUSE_USER });
    for (const listed of ['TABLES', 'DATABASES', 'DICTIONARIES']) {
      for (const rest of ['WHERE nope', "LIMIT 'a'", 'WHERE nope(name)', 'WHERE name + 1', 'WHERE count() > 0']) {
        const error = await gateway.error('query', { sql: `SHOW ${listed} ${rest}` });
        assert.match(error, /Code: /);
        assert.doesNotMatch(error, /customers|\bhr\b/);
      }
    }
  }
});

test('every profile shows the row of WITH TOTALS, and what shaped a result', async (t) => {
  const sql = 'SELECT number % 2 AS k, count() AS n FROM numbers(5) GROUP BY k WITH TOTALS ORDER BY k';
  const partial = "SELECT count() FROM numbers(1000000) SETTINGS max_rows_to_read = 100000, read_overflow_mode = 'break'";
  const [first, second, agent] = await Promise.all([official, tiered, { ...tiered, CHGATE_PROFILE: 'agent' }].map((env) => connect(t, env)));
  assert.deepEqual((await first.json('run_query', { query: sql })).totals, [0, 5]);
  assert.deepEqual((await second.json('query', { sql })).totals, { k: 0, n: 5 });
  assert.deepEqual((await agent.json('query', { sql })).totals, [0, 5]);
  assert.match((await first.json('run_query', { query: partial })).notice, /read_overflow_mode/);
  assert.match((await second.json('query', { sql: partial })).notice, /read_overflow_mode/);
  assert.match((await agent.json('query', { sql: partial })).notices[0], /read_overflow_mode/);
});

test('a table that ClickHouse cannot describe is named, and the others are listed', async (t) => {
  t.after(async () => {
    // With the loop in place, dropping the database fails for some orders of its tables.
    await engine.sql('RENAME TABLE looped.pong TO looped.freed');
    await engine.sql('DROP DATABASE looped');
  });
  for (const statement of [
    'CREATE DATABASE looped',
    "CREATE TABLE looped.apples ENGINE = MergeTree ORDER BY pips AS SELECT 1 AS pips",
    "CREATE TABLE looped.merged (pips UInt8) ENGINE = Merge('looped', '^apples$')",
    "CREATE TABLE looped.ping (pips UInt8) ENGINE = Merge('looped', '^pong$')",
    'CREATE MATERIALIZED VIEW looped.feed TO looped.ping AS SELECT pips FROM looped.apples',
    "CREATE TABLE looped.pong (pips UInt8) ENGINE = Merge('looped', '^ping$')",
    'CREATE TABLE looped.quinces (pips UInt8) ENGINE = Log',
  ]) await engine.sql(statement);
  const policyFile = (rules, database = 'looped') => {
    const path = join(scratchFolder(), 'policy.toml');
    writeFileSync(path, `[roles.default]\ndatabases = ["${database}"]\n${rules}`);
    return { CHGATE_POLICY: path };
  };
  const sound = ['apples', 'merged', 'quinces'];
  const all = /Left out, .*: looped\.feed, looped\.ping, looped\.pong\. /;
  for (const [env, named] of [
    [{}, all],
    [{ CLICKHOUSE_USER: 'locked_rows' }, all],
    [policyFile('deny_tables = ["looped.ping"]'), /Left out, .*: looped\.feed, looped\.pong\. /],
  ]) {
    const [rows, notice] = await blocks(await connect(t, { ...engine.tiered, ...env }), 'list_tables', { database: 'looped' });
    assert.match(notice ?? rows, named);
    assert.deepEqual(JSON.parse(rows).map(({ name }) => name), sound);

    const pages = await connect(t, { ...engine.official, ...env });
    assert.match((await blocks(pages, 'list_tables', { database: 'looped' })).at(-1), named);
    const tables = [];
    let page_token;
    do {
      const page = await pages.json('list_tables', { database: 'looped', page_size: 1, page_token });
      tables.push(...page.tables);
      page_token = page.next_page_token;
    } while (page_token);
    assert.deepEqual(tables.map(({ name, columns }) => [name, columns[0].name]), sound.map((name) => [name, 'pips']));

    const agent = await connect(t, { ...engine.tiered, ...env, CHGATE_PROFILE: 'agent' });
    for (const search of [{}, { pattern: 'pips' }, { pattern: 'looped.*', detail: 'full' }]) {
      const [text, note] = await blocks(agent, 'search_schema', search);
      assert.match(note ?? text, named);
      for (const name of sound) assert.ok(text.includes(name), text);
    }
  }
  // Table rules make a listing look at other databases' tables too.
  await engine.sql('CREATE TABLE default.pears (pips UInt8) ENGINE = Log');
  t.after(() => engine.sql('DROP TABLE default.pears'));
  const guarded = policyFile('[[roles.default.tables]]\nmatch = "default.pears"\nrows = "pips > 0"', 'default');
  assert.match((await blocks(await connect(t, { ...engine.official, ...guarded }), 'list_tables', { database: 'default' }))[0], /"pears"/);
});
