import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { startEngine, until } from './support/engine.mjs';
import { connect, worldPolicy } from './support/gateway.mjs';

const engine = await startEngine({
  config: `<remote_servers><main><shard><replica><host>127.0.0.1</host><port>9</port></replica></shard></main></remote_servers>`,
});
after(() => engine.stop());
await engine.loadWorld();

const world = { ...engine.tiered, ...worldPolicy };
const admin = { ...world, CLICKHOUSE_MODE: 'admin', CLICKHOUSE_ALLOW_DELETE: 'true' };
const customers = { database: 'shop', table: 'customers' };

for (const sdk of [1, 2, 'stateless']) {
  test(`every tool answers the client ${sdk}`, async (t) => {
    const gateway = await connect(t, admin, { sdk });
    const databases = await gateway.json('list_databases');
    assert.deepEqual(databases, ['ledger', 'scratch', 'shop'].map((name) => ({ name, engine: 'Atomic' })));

    const [table] = await gateway.json('list_tables', { database: 'shop' });
    assert.deepEqual({ ...table, total_bytes: table.total_bytes > 0 }, { name: 'customers', engine: 'MergeTree', total_rows: 3, total_bytes: true });
    const columns = await gateway.json('describe_table', customers);
    assert.deepEqual(columns[0], { name: 'id', type: 'UInt64', default_kind: '', default_expression: '', comment: '' });
    assert.deepEqual(columns.map((column) => column.name), ['id', 'name', 'country', 'email']);
    assert.match((await gateway.call('show_create_table', customers)).text, /^CREATE TABLE shop.customers\n/);

    const [stats] = await gateway.json('table_stats', { database: 'shop', table: 'orders' });
    assert.deepEqual(Object.keys(stats), ['parts', 'rows', 'bytes_on_disk', 'min_time', 'max_time']);
    assert.deepEqual([stats.parts, stats.rows], [3, 5]);
    assert.ok((await gateway.json('server_metrics')).some(({ metric, value }) => metric === 'Query' && value > 0));
    assert.deepEqual(await gateway.json('cluster_info'), [{ cluster: 'main', shard_num: 1, replica_num: 1, host_name: '127.0.0.1', port: 9, is_local: 0 }]);
    assert.deepEqual(await gateway.json('running_queries'), []);

    const { statistics, ...read } = await gateway.json('query', { sql: 'SELECT name FROM customers WHERE id = 1' });
    assert.deepEqual(read, { rows: 1, data: [{ name: 'Ada' }], truncatedAtMaxRows: false });
    assert.deepEqual(Object.keys(statistics), ['elapsed', 'rows_read', 'bytes_read']);
    const created = await gateway.json('execute', { sql: `create table scratch.by_${sdk} (a UInt8) ORDER BY a` });
    assert.deepEqual(created, { executed: true, class: 'write', keyword: 'CREATE' });
    const dropped = await gateway.json('execute', { sql: `DROP TABLE scratch.by_${sdk}`, database: 'scratch' });
    assert.deepEqual(dropped, { executed: true, class: 'destructive', keyword: 'DROP' });
    assert.equal((await gateway.json('execute', { sql: 'SELECT 1', database: null })).rows, 1);
  });
}

test('tools have titles, true hints and plain types, and execute is listed only where it can write', async (t) => {
  const { tools } = await (await connect(t, admin)).client.listTools();
  assert.equal(
    tools.map((tool) => tool.name).join(' '),
    'list_databases list_tables describe_table show_create_table table_stats running_queries server_metrics ' +
      'cluster_info query execute preview',
  );
  for (const { name, title, description, annotations, inputSchema, outputSchema } of tools) {
    assert.ok(title && description && !outputSchema, name);
    const writes = name === 'execute';
    assert.deepEqual(annotations, { title, readOnlyHint: !writes, destructiveHint: writes, idempotentHint: !writes, openWorldHint: true });
    assert.ok(Object.values(inputSchema.properties).every((property) => property.type === 'string'), name);
  }

  const reader = await connect(t, { ...world, CLICKHOUSE_MAX_ROWS: '77' });
  assert.ok((await reader.client.listTools()).tools.every((tool) => tool.name !== 'execute'));
  assert.match(await reader.error('execute', { sql: 'TRUNCATE TABLE orders' }), /^Policy denied: /);
  assert.match(reader.client.getInstructions(), /read-only.*shop, scratch, ledger|read-only.*ledger, scratch, shop/s);
  assert.match(reader.client.getInstructions(), /77 rows/);
});

test('arguments stay text', async (t) => {
  const table = "odd` '\\ \t name";
  await engine.sql("CREATE TABLE scratch.`odd\\` '\\\\ \\t name` (a UInt8) ENGINE = Memory");
  const gateway = await connect(t, world);
  assert.equal((await gateway.json('describe_table', { database: 'scratch', table }))[0].name, 'a');
  assert.match((await gateway.call('show_create_table', { database: 'scratch', table })).text, /^CREATE TABLE scratch.`odd/);
  assert.deepEqual(await gateway.json('describe_table', { database: 'shop', table: "x' OR database = 'hr" }), []);
  assert.doesNotMatch(await gateway.error('show_create_table', { database: 'shop', table: 'salaries' }), /hr\./);
  assert.match(await gateway.error('list_tables', { database: '' }), /`database` must be a string of 1 to/);
});

test('each refusal has its first words and an audit line, and changes nothing', async (t) => {
  const gateway = await connect(t, { ...world, CLICKHOUSE_MODE: 'admin' });
  const insert = "INSERT INTO scratch.notes (id) VALUES (9)";
  const refusals = [
    ['query', { sql: insert }, 'Refused', 'read-tool'],
    ['query', { sql: 'SELECT 1; SELECT 2' }, 'Refused', 'syntax'],
    ['query', { sql: 'SELECT * FROM hr.salaries' }, 'Policy denied', 'allow-list'],
    ['execute', { sql: 'DROP TABLE scratch.notes' }, 'Policy denied', 'delete-flag'],
    ['execute', { sql: 'INSERT INTO ledger.entries (id) VALUES (9)' }, 'Refused', 'protected'],
    ['execute', { sql: insert, database: 'ledger' }, 'Policy denied', 'protected-argument'],
    ['execute', { sql: insert, database: 'hr' }, 'Policy denied', 'allow-list'],
    ['list_tables', { database: 'hr' }, 'Policy denied', 'allow-list'],
    ...['describe_table', 'show_create_table', 'table_stats'].map((tool) => [tool, { database: 'hr', table: 'salaries' }, 'Policy denied', 'allow-list']),
  ];
  for (const [tool, args, start] of refusals) assert.ok((await gateway.error(tool, args)).startsWith(`${start}: `), JSON.stringify(args));

  const decisions = () => gateway.stderr.filter((line) => line.audit === 'clickhouse-mcp');
  await until(() => decisions().length === refusals.length);
  assert.deepEqual(decisions().map((line) => [line.tool, line.decision, line.rule]), refusals.map(([tool, , , rule]) => [tool, 'DENY', rule]));
  const { ts, capability, database, destructive, reason } = decisions()[3];
  assert.match(ts, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
  assert.deepEqual([capability, database, destructive], ['admin', null, true]);
  assert.match(reason, /CLICKHOUSE_ALLOW_DELETE/);
  assert.equal(await engine.sql('SELECT (SELECT count() FROM scratch.notes), (SELECT count() FROM ledger.entries)'), '4\t3');
});

test('a syntax error points at its place', async (t) => {
  const text = await (await connect(t, world)).error('query', { sql: 'SELECT id\nFROM orders WHERE ) = 1' });
  assert.match(text, /line 2, column 19/);
  assert.match(text, /^(.*)\) = 1\n( *)\^/m);
});

test('a dry run changes nothing, and reads still run', async (t) => {
  const gateway = await connect(t, { ...admin, CLICKHOUSE_DRY_RUN: 'true' });
  const [line, preview] = (await gateway.call('execute', { sql: 'DELETE FROM scratch.notes WHERE id = 2' })).text.split('\n');
  assert.equal(line, '[dry-run] Would execute (destructive/DELETE): DELETE FROM scratch.notes WHERE id = 2');
  assert.equal(JSON.parse(preview).rows_affected, 2);
  await gateway.line((record) => record.decision === 'DRY_RUN');
  assert.deepEqual((await gateway.json('query', { sql: 'SELECT count() AS n FROM scratch.notes' })).data, [{ n: 4 }]);
});

test('running queries are shown only as far as the caller may see', async (t) => {
  const slow = (table) => `SELECT count() FROM ${table}, system.numbers WHERE number + id = 0 /* ${'x'.repeat(300)} */ AND '${'y'.repeat(300)}' != ''`;
  const running = ['shop.orders', 'hr.salaries'].map((table) =>
    engine.sql(slow(table), { query_id: table, max_execution_speed: 1e6, timeout_before_checking_execution_speed: 0, max_execution_time: 60 }).catch(() => {}),
  );
  t.after(async () => {
    await engine.sql("KILL QUERY WHERE query_id IN ('shop.orders', 'hr.salaries')");
    await Promise.all(running);
  });
  await until(async () => (await engine.sql("SELECT count() FROM system.processes WHERE query_id LIKE '%.%'")) === '2');

  const everything = await (await connect(t, engine.tiered)).json('running_queries');
  assert.ok(everything.some((row) => row.query.includes('hr.salaries')));
  const scoped = await (await connect(t, world)).json('running_queries');
  assert.deepEqual(scoped.map((row) => row.query_id), ['shop.orders']);
  assert.deepEqual(Object.keys(scoped[0]), ['query_id', 'user', 'elapsed', 'memory', 'read_rows', 'query']);
  assert.equal(scoped[0].query.length, 200);
});

test('the row cap leaves listings alone, and the byte cap says when it cuts one', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, CLICKHOUSE_MAX_ROWS: '1', CHGATE_MAX_BYTES: '1000' });
  assert.equal((await gateway.json('describe_table', customers)).length, 4);
  const cut = await gateway.call('list_tables', { database: 'system' });
  assert.ok(cut.text.length <= 1000 && JSON.parse(cut.text).length > 1);
  assert.equal(JSON.parse(cut.content[1].text).truncated, true);
});
