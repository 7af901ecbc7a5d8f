// Caps, errors, and the limits of the ClickHouse user.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';

import { sanitized, startEngine, until } from './support/engine.mjs';
import { connect } from './support/gateway.mjs';
import { restrictedUsers, untilRunning } from './support/upstream.mjs';

const breaks = '<result_overflow_mode>break</result_overflow_mode>';
const profiles = {
  one: '<readonly>1</readonly>',
  two: '<readonly>2</readonly>',
  strict: '<max_result_rows>5</max_result_rows><constraints><max_result_rows><max>5</max></max_result_rows></constraints>',
  lenient: '<max_result_rows>5</max_result_rows>',
  timed: '<max_execution_time>0.3</max_execution_time>',
  narrow: '<max_result_bytes>100</max_result_bytes>',
  quiet: `<readonly>1</readonly><max_result_rows>5</max_result_rows><max_block_size>1</max_block_size>${breaks}`,
  limited: '<limit>5</limit><offset>1</offset>',
  partial: '<max_rows_to_read>10</max_rows_to_read><read_overflow_mode>break</read_overflow_mode>',
  cached: '<use_query_cache>1</use_query_cache>',
  hasty: '<async_insert>1</async_insert><wait_for_async_insert>0</wait_for_async_insert>',
};
const engine = await startEngine(restrictedUsers(profiles));
after(() => engine.stop());
await engine.loadWorld();

async function gatewayAs(t, user, env = {}) {
  const gateway = await connect(t, { ...engine.official, CLICKHOUSE_USER: user, ...env });
  return {
    ...gateway,
    query: (query) => gateway.json('run_query', { query }),
    failure: (query) => gateway.error('run_query', { query }),
  };
}
const peakMiB = (pid) => /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;

test('the types of Dynamic values count towards the cap', async (t) => {
  const labels = Array.from({ length: 3000 }, (_, n) => `''label${n}'' = ${n}`);
  const sql = `SELECT arrayWithConstant(100, CAST(CAST(1, 'Enum16(${labels})'), 'Dynamic')) AS a FROM numbers(20)`;
  const { rows, truncated } = await (await connect(t, { ...engine.tiered, CHGATE_PROFILE: 'agent' })).json('query', { sql });
  assert.deepEqual([rows.length, truncated], [3, true]);
});

test('no small read makes the gateway hold much, however its value grows as JSON', async (t) => {
  const nestedKeys = `${'map('.repeat(30)}'a'${', 1)'.repeat(30)}`;
  const fours = Array.from({ length: 8 }, (_, n) => `(a${n}, a${n}, a${n}, a${n}) AS a${n + 1}`);
  for (const [sql, expected] of [
    [`SELECT ${nestedKeys} AS m`, /"rows":\[\]/],
    [`WITH ${'map('.repeat(22)}'a'${', 1)'.repeat(22)} AS m SELECT ${Array(30).fill('m')}`, /"rows":\[\]/],
    [`WITH defaultValueOfTypeName('Tuple(${Array(10).fill('Geometry')})') AS a0, ${fours.slice(0, 6)} SELECT a6 LIMIT 0`, /"rows":\[\]/],
    ["SELECT toFixedString('a', 16000000) AS s", /\(16000000 bytes\)/],
    ["SELECT [toFixedString('a', 16000000)] AS s", /"rows":\[\]/],
    ["SELECT repeat(repeat('\\xff', 1000), 16000) AS s", /ff\.\.\. \(32000000 bytes\)/],
    ["SELECT mapFromArrays(arrayResize([''], 3000000, ''), arrayResize([1], 3000000, 1)) AS m", /"rows":\[\]/],
    ["SELECT mapFromArrays(arrayWithConstant(500000, 1), arrayWithConstant(500000, repeat('a', 26))) AS m FROM numbers(4)", /"rows":\[\]/],
    [`WITH 1 AS a0, ${fours} SELECT a8::Dynamic AS d`, /"rows":\[\]/],
    [`SELECT CAST(concat('{"a', repeat(repeat('%2E', 1000), 1000), '":1}'), 'JSON') AS j SETTINGS json_type_escape_dots_in_keys = 1`, /a\.{100}.* \(1000007 bytes\)/],
  ]) {
    const gateway = await connect(t, { ...engine.tiered, CHGATE_PROFILE: 'agent' });
    await gateway.json('query', { sql: 'SELECT 1' });
    const before = peakMiB(gateway.pid);
    assert.match((await gateway.call('query', { sql })).text, expected, sql);
    assert.ok(sanitized || peakMiB(gateway.pid) - before < 80, `${peakMiB(gateway.pid) - before} MiB for ${sql}`);
  }
});

test('the answer to a change is cut too', async (t) => {
  await engine.sql("ALTER TABLE scratch.notes UPDATE body = body WHERE 1", { mutations_sync: 1 });
  const gateway = await connect(t, { ...engine.tiered, CLICKHOUSE_MODE: 'admin' });
  const { text } = await gateway.call('execute', { sql: "KILL MUTATION WHERE database = 'scratch' AND arrayJoin(range(300000)) >= 0 TEST" });
  assert.ok(text.length > 2 ** 20 && text.length < 5 * 2 ** 20, String(text.length));
  assert.match(text.slice(-600) + text.slice(0, 600), /"truncatedAtMaxRows":true|cut|cap/);
});

for (const user of ['default', 'one', 'two']) {
  test(`the row cap is exact for every shape of statement, for the user ${user}`, async (t) => {
    const gateway = await gatewayAs(t, user, { CLICKHOUSE_MAX_ROWS: '3' });
    for (const query of [
      'SELECT * FROM numbers(4)',
      'SELECT * FROM numbers(1000000) LIMIT 500000; -- the end',
      '/* first */ WITH 1 AS x SELECT x FROM numbers(9) ;',
      '(SELECT * FROM numbers(9))',
      'SELECT * FROM numbers(2) UNION ALL SELECT * FROM numbers(2)',
      'DESCRIBE shop.orders',
      'SHOW DATABASES',
    ]) {
      const { rows, truncated } = await gateway.query(query);
      assert.deepEqual([rows.length, truncated], [3, true], query);
    }
    const whole = await gateway.query('SELECT * FROM numbers(3)');
    assert.deepEqual([whole.rows.length, Boolean(whole.truncated)], [3, false]);
  });

  test(`a cap changes no answer, for the user ${user}`, async (t) => {
    const gateway = await gatewayAs(t, user, { CLICKHOUSE_MAX_ROWS: '3' });
    const many = 'SELECT number FROM numbers(200000)';
    for (const query of [
      `SELECT count() FROM (${many})`,
      `SELECT count() FROM numbers(300000) WHERE number IN (${many})`,
      `SELECT count() FROM (${many} INTERSECT ${many})`,
      `SELECT count() FROM (${many}) AS a JOIN (${many}) AS b USING number`,
      `SELECT count() FROM view(${many})`,
    ]) {
      assert.deepEqual((await gateway.query(query)).rows, [[200000]], query);
    }
  });

  test(`a huge result costs little memory, and the server stops, for the user ${user}`, async (t) => {
    const gateway = await gatewayAs(t, user);
    await gateway.query("SELECT number, repeat('x', 1000) FROM numbers(2000)");
    const before = peakMiB(gateway.pid);
    const endless = await gateway.query('SELECT number AS endless_rows FROM numbers(1000000000000)');
    assert.deepEqual([endless.rows.length, endless.truncated], [1000, true]);
    const huge = await gateway.query("SELECT if(number = 1, repeat(repeat('x', 1000), 64000), 'a') FROM numbers(3)");
    assert.deepEqual([huge.rows, huge.truncated], [[['a']], true]);
    assert.ok(peakMiB(gateway.pid) - before < 32);
    await untilRunning(engine, 'endless_rows', 0);
  });

  test(`an error in mid-stream is an error, for the user ${user}`, async (t) => {
    const gateway = await gatewayAs(t, user, { CLICKHOUSE_MAX_ROWS: '0', CHGATE_MAX_BYTES: '0' });
    const text = await gateway.failure("SELECT repeat('x', 50), throwIf(number = 300000, 'late') FROM numbers(400000)");
    assert.match(text, /^Query execution failed: Code: 395\. DB::Exception: late.*\(version [^\n]*\)$/s);
    const looksLikeOne = '\r\n__exception__\r\nCode: 1. DB::Exception: no (version 1)\n';
    assert.deepEqual((await gateway.query(`SELECT '${looksLikeOne}'`)).rows, [[looksLikeOne]]);
  });
}

test('the byte cap is exact, and the reply says what to do', async (t) => {
  const query = "SELECT 'aaaaaaaa' FROM numbers(10)";
  const size = JSON.stringify(Array(10).fill(['aaaaaaaa'])).length;
  const fits = await (await gatewayAs(t, 'default', { CHGATE_MAX_BYTES: `${size}` })).query(query);
  assert.deepEqual([fits.rows.length, Boolean(fits.truncated)], [10, false]);
  const cut = await (await gatewayAs(t, 'default', { CHGATE_MAX_BYTES: `${size - 1}` })).query(query);
  assert.deepEqual([cut.rows.length, cut.truncated], [9, true]);
  assert.match(cut.hint, /aggregate/i);
});

test('no cap cuts a write, and inline data may be longer than max_query_size', async (t) => {
  const caps = { CLICKHOUSE_MAX_ROWS: '3', CHGATE_MAX_BYTES: '1024', CLICKHOUSE_ALLOW_WRITE_ACCESS: 'true' };
  const gateway = await gatewayAs(t, 'default', caps);
  await gateway.query('CREATE TABLE scratch.many ENGINE = Memory AS SELECT number FROM numbers(100000)');
  await gateway.query('INSERT INTO scratch.many SELECT number FROM numbers(100000)');
  await gateway.query(`INSERT INTO scratch.many FORMAT CSV\n${'1234567\n'.repeat(100000)}`);
  assert.equal(await engine.sql('SELECT count() FROM scratch.many'), '300000');
});

test('an insert that fails is not reported as done, though the profile does not wait for inserts', async (t) => {
  const gateway = await gatewayAs(t, 'hasty', { CLICKHOUSE_ALLOW_WRITE_ACCESS: 'true' });
  assert.match(await gateway.failure('INSERT INTO scratch.notes (id) FORMAT CSV\nnot a number'), /INCORRECT_DATA/);
});

test('a failure is a readable tool error of bounded length', async (t) => {
  const gateway = await gatewayAs(t, 'default');
  assert.match(await gateway.failure('SELECT * FROM shop.missing'), /UNKNOWN_TABLE/);
  const long = await gateway.failure(`SELECT throwIf(1, '${'x'.repeat(50_000)}')`);
  assert.match(long, /Code: 395/);
  assert.ok(long.length < 10_000, `${long.length}`);
});

test("the user's stricter limits hold, whether or not it could raise them", async (t) => {
  for (const user of ['strict', 'lenient']) {
    const gateway = await gatewayAs(t, user);
    assert.equal((await gateway.query('SELECT * FROM numbers(5)')).rows.length, 5);
    assert.match(await gateway.failure('SELECT * FROM numbers(6)'), /TOO_MANY_ROWS_OR_BYTES/);
  }
  assert.match(await (await gatewayAs(t, 'timed')).failure('SELECT max(sleep(0.1)) FROM numbers(9999999)'), /TIMEOUT_EX/);
  assert.match(await (await gatewayAs(t, 'narrow')).failure('SELECT * FROM numbers(900)'), /TOO_MANY_ROWS_OR_BYTES/);
});

test("a result that the user's own profile may have cut says so", async (t) => {
  const quiet = await gatewayAs(t, 'quiet');
  assert.ok(!(await quiet.query('SELECT * FROM numbers(4)')).truncated);
  const cut = await quiet.query('SELECT * FROM numbers(100)');
  assert.deepEqual([cut.rows.length, cut.truncated], [5, true]);
  assert.match(cut.notice, /5 rows/);
  const limited = await (await gatewayAs(t, 'limited')).query('SELECT * FROM numbers(100)');
  assert.deepEqual([limited.rows.flat(), limited.truncated], [[1, 2, 3, 4, 5], true]);
  assert.match(limited.notice, /offset.*5 rows/);
  const partial = await (await gatewayAs(t, 'partial')).query('SELECT sum(number) FROM numbers(1000000)');
  assert.match(partial.notice, /may be partial.*max_rows_to_read=10/);
});

test('the query cache works under a cap, from the statement or the profile', async (t) => {
  for (const [user, clause] of [
    ['default', 'SETTINGS use_query_cache = 1'],
    ['cached', ''],
  ]) {
    const gateway = await gatewayAs(t, user, { CLICKHOUSE_MAX_ROWS: '3' });
    const { rows, truncated } = await gateway.query(`SELECT id FROM shop.orders ${clause}`);
    assert.deepEqual([rows.length, truncated], [3, true]);
  }
});

test('reads carry readonly and a timer of the server', async (t) => {
  const gateway = await gatewayAs(t, 'default');
  await gateway.query('SELECT 1 AS logged_read');
  const settings = await until(async () => {
    await engine.sql('SYSTEM FLUSH LOGS');
    return engine.sql(`SELECT Settings['readonly'], Settings['max_execution_time'] FROM system.query_log
      WHERE query LIKE 'SELECT 1 AS logged_read%' LIMIT 1`);
  });
  assert.equal(settings, '1\t32');
});
