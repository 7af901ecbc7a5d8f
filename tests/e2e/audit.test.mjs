// What the trail holds after real calls, and what its readers make of it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';

import { assertValid, auditJson, isDecision, linesOf, newTrail } from './support/audit.mjs';
import { password, root, startEngine, until } from './support/engine.mjs';
import { connect, run, worldPolicy } from './support/gateway.mjs';
import { identities, serve, toolCall } from './support/http.mjs';

const engine = await startEngine();
after(() => engine.stop());
await engine.loadWorld();

const admin = { ...engine.tiered, ...worldPolicy, CLICKHOUSE_MODE: 'admin', CLICKHOUSE_ALLOW_DELETE: 'true' };
const pick = (record, ...keys) => keys.map((key) => record[key]);

function assertHas(record, expected) {
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, record[key]])), expected);
}

describe('a day on a shared gateway', () => {
  const trail = newTrail();
  const roles = { analyst: 'mode = "read-only"\nmax_rows = 2', owner: 'mode = "admin"\nallow_delete = true' };
  const traceId = '4bf92f3577b34da6a3ce929d0e0e4736';
  const markup = '</td><script>alert(1)</script>\u001b[2J\u202e';
  const data = "(7, 'seventh', 1, '2024-03-01')";
  let records, capture;
  const decisionOn = (text) => records.find((record) => isDecision(record) && record.sql?.includes(text));
  const following = (decision, type) => records.find((r) => r.audit === type && r.query_id === decision.query_id);

  before(async () => {
    const gateway = await serve({ after() {} }, { ...admin, ...identities(roles), ...trail.env });
    const call = (token, tool, args, headers) => gateway.post(toolCall(tool, args), { token, headers });
    try {
      const traceparent = `00-${traceId}-00f067aa0ba902b7-01`;
      await call('analyst', 'query', { sql: 'SELECT name FROM customers WHERE id < 100' }, { traceparent });
      await call('analyst', 'query', { sql: 'select name from customers\nwhere id < 2 -- one' });
      await call('analyst', 'query', { sql: 'SELECT * FROM hr.salaries' });
      await call('analyst', 'query', { sql: 'SELECT no_such_column FROM orders' });
      await call('analyst', 'query', { sql: 'SELECT FROM WHERE (' });
      await call('analyst', 'describe_table', { database: 'ledger', table: 'entries' });
      await call('owner', 'execute', { sql: `INSERT INTO scratch.notes VALUES ${data}` });
      await call('owner', 'execute', { sql: `DELETE FROM scratch.notes WHERE body = '${markup}'` });
      await call('owner', 'execute', { sql: 'DROP TABLE ledger.entries' });
      await call('owner', 'query', { sql: 'TRUNCATE TABLE scratch.notes' });
      await call('owner', 'preview', { sql: 'DROP TABLE scratch.notes' });
      await call('a-wrong-token', 'query', { sql: 'SELECT 1' });
      gateway.child.kill('SIGHUP');
      await gateway.line((line) => line.audit === 'reload');
    } finally {
      await gateway.stop();
    }
    records = trail.records();
    capture = trail.save('stderr.log', gateway.stderr.map((line) => `${JSON.stringify(line)}\n`).join(''));
  });

  test('a decision says who ran what, on which tables, and an outcome how it ended', () => {
    const decision = decisionOn('id < 100');
    assertHas(decision, {
      decision: 'ALLOW',
      tool: 'query',
      capability: 'read',
      database: null,
      destructive: false,
      reason: undefined,
      identity: 'analyst',
      role: 'analyst',
      address: '127.0.0.1',
      trace_id: traceId,
      class: 'read',
      kind: 'SELECT',
      objects: [{ database: 'shop', name: 'customers', access: 'read', columns: ['id', 'name'] }],
    });
    assert.match(decision.request_id, /^\d+$/);
    assertHas(following(decision, 'outcome'), { status: 'ok', rows: 2, truncated: true, error_code: null });
    assert.equal(decisionOn('id < 2').fingerprint, decision.fingerprint);
    assert.notEqual(decisionOn('salaries').fingerprint, decision.fingerprint);
    assert.notEqual(decisionOn('INSERT').policy_hash, decision.policy_hash);
    assertHas(following(decisionOn('no_such_column'), 'outcome'), { status: 'error', error_code: 47 });
  });

  test('refusals, inline data, approvals and the life of the process are there', () => {
    assertHas(decisionOn('salaries'), { decision: 'DENY', rule: 'allow-list' });
    assert.match(decisionOn('salaries').reason, /hr/);
    assertHas(decisionOn('FROM WHERE'), { decision: 'DENY', class: 'invalid' });
    const sha256 = createHash('sha256').update(data).digest('hex');
    assertHas(decisionOn('INSERT'), { data_bytes: data.length, data_sha256: sha256, capability: 'write' });
    assertHas(following(decisionOn('DELETE'), 'approval'), { outcome: 'approved', approvedBy: 'flag-only' });
    const others = records.filter((record) => !record.query_id).map((record) => record.audit);
    assert.deepEqual(others, ['start', 'auth_failure', 'reload', 'stop']);
    assert.doesNotMatch(readFileSync(capture, 'utf8'), new RegExp(`seventh|a-wrong-token|${password}`));
  });

  test('stderr has the same records, and holds a head for the file', async () => {
    const copies = linesOf(capture).map((line) => JSON.parse(line)).filter((line) => line.audit);
    copies.forEach(assertValid);
    const content = (record) => JSON.stringify(record).split(',"sink":')[0];
    assert.deepEqual(copies.map(content), records.map(content));

    const head = copies.at(-1).file_hash;
    assert.match(await trail.assertWhole(trail.file, '--expect-head', head), new RegExp(`^head: ${head}$`, 'm'));
    const cut = trail.save('cut.log', `${linesOf(trail.file).slice(0, -1).join('\n')}\n`);
    assertHas(await trail.verify(cut, '--expect-head', head), { status: 1 });
  });

  test('the documented recipe loads it into ClickHouse, where it joins to system.query_log', async () => {
    const recipe = readFileSync(join(root, 'docs/audit.md'), 'utf8').split('## Loading it into ClickHouse')[1];
    const [create, load, costs] = [...recipe.matchAll(/```\w+\n(.*?)```/gs)].map((block) => block[1]);
    trail.save('audit.log.copy', `${readFileSync(capture)}{"ts":"2026-01-01T00:00:00.000Z","audit":"outc`);
    await engine.sql(create);
    const lines = execFileSync('sh', ['-c', load.split(' |\n')[0]], { cwd: trail.folder });
    await engine.sql(lines, { query: new URLSearchParams(load.match(/\?(query=.*)"/)[1]).get('query') });
    assert.equal(await engine.sql('SELECT count() FROM audit_trail FINAL'), String(records.length));
    const refused = await engine.sql("SELECT DISTINCT objects.name FROM audit_trail WHERE rule = 'allow-list'");
    assert.equal(refused, "['salaries']");

    await until(async () => {
      await engine.sql('SYSTEM FLUSH LOGS');
      return /^analyst\t3\t\d+\nowner\t2\t\d+$/.test(await engine.sql(costs));
    }, 'each statement that ran to join');
    const { query_id } = decisionOn('id < 2');
    assert.match(await engine.sql(`SELECT any(query) FROM system.query_log WHERE query_id = '${query_id}'`), /id < 2/);
  });

  test('the report counts each record once, and filters', async () => {
    const report = await auditJson(['report', trail.file, capture]);
    assertHas(report.totals, { decisions: 11, allowed: 6, refused: 4, dry_runs: 1, failed: 1, auth_failures: 1 });
    assert.deepEqual(
      report.tables.map((row) => pick(row, 'identity', 'database', 'table', 'reads', 'writes', 'refused', 'lookups', 'failed').join(' ')),
      [
        'analyst hr salaries 0 0 1 0 0',
        'analyst ledger entries 0 0 0 1 0',
        'analyst shop customers 2 0 0 0 0',
        'analyst shop orders 0 0 0 0 1',
        'owner ledger entries 0 0 1 0 0',
        'owner scratch notes 0 2 1 0 0',
      ],
    );
    assert.deepEqual(report.refusals.map((row) => row.rule), ['allow-list', 'protected', 'read-tool', 'syntax']);
    assert.deepEqual(
      report.destructive.map((row) => pick(row, 'decision', 'approval', 'outcome')),
      [['ALLOW', 'flag-only', 'ok'], ['DENY', null, null], ['DENY', null, null]],
    );
    assert.deepEqual(report.without_outcome, []);

    const decisions = async (...filter) => (await auditJson(['report', trail.file, ...filter])).totals.decisions;
    const { ts } = decisionOn('DELETE');
    const later = records.filter((record) => isDecision(record) && record.ts >= ts).length;
    assert.equal(await decisions('--identity', 'owner'), 5);
    assert.equal(await decisions('--since', ts), later);
    assert.equal(await decisions('--until', ts), 11 - later);
    assert.equal(await decisions('--since', '1h', '--until', records.at(-1).ts.slice(0, 10)), 11);
    assert.match((await run(['audit', 'report', trail.file, '--since', 'soon'])).stderr, /--since takes a time/);
  });

  test('SQL stays text in a page and on a terminal', async () => {
    const page = (await run(['audit', 'report', trail.file, '--html'])).stdout;
    assert.ok(page.includes('&#60;/td&#62;&#60;script&#62;alert(1)'));
    assert.doesNotMatch(page, /<script|src=|href=|url\(/);
    const table = (await run(['audit', 'report', trail.file])).stdout;
    assert.ok(table.includes('</script>\\u001b[2J\\u202e'));
  });

  test('replay finds what a new policy would decide differently', async () => {
    const replay = (newRoles, ...args) =>
      auditJson(['replay', '--policy', identities(newRoles).CHGATE_POLICY, trail.file, ...args], admin);
    const changes = ({ changed }) => changed.map((row) => pick(row, 'tool', 'new_decision', 'new_rule').join(' '));

    // Other caps give other hashes, so every call is judged again.
    const capped = await replay({ analyst: 'mode = "read-only"', owner: `${roles.owner}\nmax_rows = 5` });
    assertHas(capped.totals, { decisions: 11, unchanged: 11 });
    assert.deepEqual(changes(await replay({ analyst: 'databases = ["shop"]', owner: 'mode = "read-write"' })), [
      'describe_table DENY allow-list',
      'execute DENY mode',
    ]);
    assert.deepEqual(new Set(changes(await replay({ analyst: roles.analyst }))),
      new Set(['execute DENY identity', 'preview DENY identity']));
    assertHas((await replay({ analyst: roles.analyst, boss: roles.owner }, '--role', 'boss')).totals, { changed: 0 });
    const costly = await replay({ ...roles, analyst: 'max_scan_rows = 1' });
    assert.deepEqual(costly.undecided.map((row) => /max_scan_rows/.test(row.why)), [true, true, true]);
  });
});

test('secrets never appear, wherever they stand', async (t) => {
  const trail = newTrail();
  const flags = { CLICKHOUSE_ALLOW_WRITE_ACCESS: 'true', CLICKHOUSE_ALLOW_DROP: 'true' };
  const gateway = await connect(t, { ...engine.official, ...flags, ...trail.env });
  // HOST becomes the test's own engine.
  const calls = [
    ["CREATE USER u IDENTIFIED BY 'SECRET'"],
    ["CREATE USER u IDENTIFIED WITH sha256_hash BY 'SECRET' SALT 'SECRET'"],
    ['ALTER USER u IDENTIFIED WITH plaintext_password BY $$SECRET$$'],
    ["CREATE USER u IDENTIFIED BY 'SECRET' oops ("],
    ["CREATE USER u IDENTIFIED BY 'SECRET"],
    ['CREATE USER u IDENTIFIED BY SECRET'],
    ['CREATE USER u IDENTIFIED BY "SECRET"'],
    ["SELECT 1; CREATE USER u IDENTIFIED BY 'SECRET'"],
    ["SELEC * FROM s3('http://HOST/k', 'id', 'SECRET')"],
    ["SELECT * FROM s3('http://HOST/k', 'id', 'SECRET', 'CSV')"],
    ["SELECT * FROM s3 'http://HOST/k', 'id', 'SECRET')"],
    ["SELECT * FROM s3(creds, secret_access_key = 'SECRET')"],
    ["SELECT * FROM s3('http://HOST/k?X-Amz-Signature=SECRET')"],
    ["SELECT * FROM url('http://me:SECRET@HOST/', CSV)"],
    ["SELECT * FROM url('http://HOST/', CSV, headers('Authorization' = 'Bearer SECRET'))"],
    ["SELECT * FROM mysql('HOST', 'd', 't', 'me', concat('SEC', 'SECRET'))"],
    ["SELECT * FROM remote('HOST', shop, orders, 'me', 'SECRET')"],
    ["SELECT * FROM azureBlobStorage('BlobEndpoint=http://HOST/;AccountKey=SECRET', 'c', 'b')"],
    ["CREATE TABLE scratch.t (a Int8) ENGINE = PostgreSQL('HOST', 'd', 't', 'me', 'SECRET')"],
    ["CREATE TABLE scratch.t (a Int8) ENGINE = Kafka('HOST') SETTINGS kafka_sasl_password = 'SECRET'"],
    ["CREATE DICTIONARY scratch.d (a UInt64) PRIMARY KEY a SOURCE(HTTP(URL 'http://HOST' PASSWORD 'SECRET'))"],
    [`CREATE DICTIONARY scratch.d (a UInt64) PRIMARY KEY a SOURCE(CLICKHOUSE(QUERY "SELECT encrypt('m', 'a', 'SECRET')"))`],
    ["CREATE DICTIONARY scratch.d (a UInt64) PRIMARY KEY a SOURCE(CLICKHOUSE(QUERY 'SELECT encrypt(m, a, $k$SECRET$k$)'))"],
    ["SELECT * FROM s3('http://HOST/k', 'parquet', 'SECRET', 'CSV', 'a UInt8')"],
    ["CREATE DICTIONARY scratch.d (a UInt64) PRIMARY KEY a SOURCE(CLICKHOUSE(QUERY $$SELECT HMAC(m, a, k), 'SECRET' k$$))"],
    ["INSERT INTO scratch.none (id, password) SELECT DISTINCT ON (1) 1, 'SECRET'"],
    ["SELECT * FROM url('http://me:123,SECRET@HOST/', CSV)"],
    ["SELECT * FROM azureBlobStorage('http://HOST/a/c/b', 'sig=SECRET&sp=r')"],
    ["CREATE NAMED COLLECTION c AS anything = 'SECRET'"],
    ["BACKUP TABLE shop.orders TO S3('http://HOST/k', 'id', 'SECRET') SETTINGS password = 'SECRET'"],
    ["SELECT throwIf(1, 'x'), decrypt('aes-256-ecb', 'text', 'SECRET')"],
    ["SELECT 1 -- the password is SECRET"],
    ["SELECT no_such_column /* SECRET */ FROM shop.orders"],
    ["INSERT INTO scratch.notes (id) VALUES ('SECRET')"],
    ["INSERT INTO scratch.notes (id) FORMAT CSV SECRET"],
    ["INSERT scratch.notes oops VALUES ('SECRET')"],
    ['SELECT {api_token:UInt8}', { api_token: 'SECRET' }],
    ["SELECT encrypt('aes-256-ecb', 'text', {k:String})", { k: 'SECRET' }],
    ["INSERT INTO scratch.notes (body) VALUES (encrypt('aes-256-ofb', 'x', {k:String}))", { k: 'SECRET' }],
    ['CREATE USER u IDENTIFIED BY {p:String}', { p: 'SECRET' }],
    ['SELECT {p:String} oops (', { p: 'SECRET' }],
    ['SELECT 1', { unused: 'SECRET' }],
  ];
  for (const [sql, params] of calls) {
    await gateway.call('run_query', { query: sql.replace('HOST', `127.0.0.1:${engine.port}`), params });
  }
  await gateway.client.close();

  assert.equal(trail.records().filter(isDecision).length, calls.length);
  const written = [...linesOf(trail.file), ...gateway.stderr.map((line) => JSON.stringify(line))];
  assert.deepEqual(written.filter((line) => line.includes('SECRET') || line.includes(password)), []);
});

test('what ClickHouse hides in its own log is hidden in the trail', async (t) => {
  const names = async (table) => (await engine.sql(`SELECT name FROM system.${table}`)).split('\n');
  const calls = [
    ...(await names('table_functions')).map((name) => `SELECT * FROM ${name}`),
    ...(await names('table_engines')).map((name) => `CREATE TABLE t (a Int8) ENGINE = ${name}`),
    ...(await names('database_engines')).map((name) => `CREATE DATABASE d ENGINE = ${name}`),
    ...['S3', 'AzureBlobStorage'].map((name) => `BACKUP TABLE t TO ${name}`),
  ];
  const ciphers = ['HMAC', 'encrypt', 'decrypt', 'tryDecrypt', 'aes_encrypt_mysql', 'aes_decrypt_mysql'];
  const options = `password secret_access_key session_token account_key connection_string datasource connection_settings
    key_hex role_arn external_id catalog_credential auth_header aws_access_key_id aws_secret_access_key
    onelake_client_secret onelake_bearer_token google_adc_client_secret google_adc_refresh_token dlf_access_key_secret
    google_adc_credentials_file kafka_sasl_password rabbitmq_password nats_password nats_token nats_credential_file
    after_processing_move_secret_access_key after_processing_move_connection_string`.split(/\s+/);
  const assigned = options.map((name, at) => `${name} = 'v${at}v'`).join(', ');
  const statements = [
    ...[...calls, ...ciphers.map((name) => `SELECT ${name}`)].map((call) => `${call}('v0v', 'v1v', 'v2v', 'v3v', 'v4v', 'v5v')`),
    ...calls.map((call) => `${call}(named, ${assigned})`),
    ...['Kafka', 'NATS', 'RabbitMQ', 'S3Queue', 'AzureQueue'].map((name) => `CREATE TABLE t (a Int8) ENGINE = ${name} SETTINGS ${assigned}`),
    `CREATE DATABASE d ENGINE = DataLakeCatalog SETTINGS ${assigned}`,
    `CREATE TABLE t (a Int8) ENGINE = MergeTree SETTINGS disk = disk(${assigned})`,
    `CREATE DICTIONARY d (a Int8) PRIMARY KEY a SOURCE(HTTP(${assigned.replaceAll(/[=,]/g, '')}))`,
  ].map((sql) => `EXPLAIN AST ${sql}`);
  // EXPLAIN AST only parses.
  for (const [at, sql] of statements.entries()) await engine.sql(sql, { query_id: `masked-${at}` }).catch(() => {});
  await engine.sql('SYSTEM FLUSH LOGS');
  const log = await engine.sql(`SELECT DISTINCT substring(query_id, 8), query FROM system.query_log
    WHERE query_id LIKE 'masked-%' AND query LIKE '%[HIDDEN]%' FORMAT JSONCompact`);
  const logged = JSON.parse(log).data;
  assert.ok(logged.length > 100);

  const trail = newTrail();
  const gateway = await connect(t, { ...engine.official, ...trail.env });
  for (const [at] of logged) await gateway.call('run_query', { query: statements[at] });
  await gateway.client.close();
  const decisions = trail.records().filter(isDecision);
  assert.equal(decisions.length, logged.length);
  const leaks = decisions.flatMap(({ sql }, at) =>
    (sql.match(/(\w+ =? )?'v\d+v'/g) ?? [])
      .filter((value) => !logged[at][1].includes(/'.*/.exec(value)[0]))
      .map((value) => `${sql.split(/\((named|'v0v|'.HIDDEN)|SETTINGS/)[0]}: ${value}`),
  );
  assert.deepEqual(leaks, []);
});

test('no padding keeps the end of a statement that runs out of the trail', async (t) => {
  const gateway = await connect(t, engine.tiered);
  const masked = `SELECT length([${Array(30_000).fill(0)}] AS password) FROM system.one WHERE dummy = 0`;
  await gateway.json('query', { sql: masked });
  await gateway.line((line) => line.decision === 'ALLOW' && line.sql.endsWith('FROM system.one WHERE dummy = 0'));
  assert.match(await gateway.error('query', { sql: `SELECT '${'\\N'.repeat(1_000_000)}' FROM system.one` }), /too long for the audit trail/);
});

test('no padding keeps parameters or tables out of the trail, or the end of a previewed statement', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, CHGATE_PROFILE: 'agent' });
  const padding = { a: 'x'.repeat(100_000), b: 'x'.repeat(100_000), c: 'x'.repeat(62_000) };
  const sql = 'SELECT length({a:String} || {b:String} || {c:String}) FROM shop.{t:Identifier}';
  await gateway.json('query', { sql, params: { ...padding, t: 'orders' } });
  await gateway.line((line) => line.decision === 'ALLOW' && line.parameters.t === 'orders' && !line.abridged);

  const tables = Array.from({ length: 300 }, (_, i) => `c${i} AS (SELECT 1 FROM {d:Identifier}.t${i})`);
  const crowded = { sql: `WITH ${tables} SELECT 1 FROM shop.orders`, params: { d: 'd'.repeat(900) } };
  assert.match(await gateway.error('query', crowded), /too long for the audit trail/);

  await gateway.call('preview', { sql: `DELETE FROM shop.orders WHERE has([${Array(30_000).fill(0)}] AS password, 1) AND id = 77` });
  await gateway.line((line) => line.decision === 'DRY_RUN' && line.sql.endsWith('AND id = 77'));
});

test('a call whose parameters outlast the timeout is refused for that', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, CHGATE_PROFILE: 'agent', CLICKHOUSE_TIMEOUT_MS: '1000' });
  // Each value is tried for each alternative of each type, which takes some ten seconds.
  const uses = Array.from({ length: 24 }, (_, i) => `{p:Variant(${'Array(UInt256), '.repeat(55)}T${i})}`);
  assert.match(await gateway.error('query', { sql: `SELECT ${uses}`, params: { p: [...Array(300).fill(`1${'0'.repeat(76)}`), 'x'] } }), /rule: budget/);
});

test('a statement whose masking outlasts the timeout is refused', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, CHGATE_PROFILE: 'agent', CLICKHOUSE_TIMEOUT_MS: '1000' });
  // Each different nesting costs the parser a new lookahead, so all of them take minutes.
  const nested = (seed) => [...createHash('sha512').update(`${seed}`).digest()].reduce((x, byte) => (byte % 2 ? `[${x}]` : `f(${x})`), 'a');
  const slow = (seed) => Array.from({ length: 10 }, (_, i) => `INTERVAL (${nested(seed * 10 + i)}) DAY`);
  const comments = Array.from({ length: 700 }, (_, i) => `COMMENT COLUMN query 'SELECT ${slow(i)}, password = 1'`);
  await gateway.error('query', { sql: `EXPLAIN AST ALTER TABLE shop.orders ${comments}, DELETE WHERE encrypt('m', a, {k:String})`, params: { k: 'hunter2' } });
  const { parameters } = await gateway.line((line) => line.decision === 'DENY' && line.rule === 'budget');
  assert.deepEqual(parameters, { k: '[HIDDEN]' });
});

test("an error brings no secret of a stored definition, and no row's value, into the trail", async (t) => {
  const trail = newTrail();
  const gateway = await connect(t, { ...admin, ...trail.env });
  for (const sql of [
    'CREATE TABLE scratch.sealed (s String) ENGINE = Memory',
    "CREATE VIEW scratch.opened AS WITH 'hunter2hunter2__' AS k SELECT decrypt('aes-128-ecb', s, k) AS x FROM scratch.sealed",
    'ALTER TABLE scratch.sealed RENAME COLUMN s TO z',
    "INSERT INTO scratch.sealed VALUES ('hunter2')",
    `CREATE TABLE scratch.fetched (s String) ENGINE = URL('${engine.url}/missing?hunter2', CSV)`,
  ]) await engine.sql(sql);
  for (const sql of ['SELECT * FROM scratch.opened', 'SELECT * FROM scratch.fetched', 'SELECT toUInt8(z) FROM scratch.sealed']) {
    assert.match(await gateway.error('query', { sql }), /hunter2/);
  }
  await gateway.error('query', { sql: 'SELECT * FROM scratch.absent' });
  await gateway.client.close();
  const errors = trail.records().filter(({ audit }) => audit === 'outcome').map(({ error }) => error);
  assert.doesNotMatch(errors.join(), /hunter2/);
  assert.match(errors[2], /Cannot parse string \.\.\. \(CANNOT_PARSE_TEXT\)$/);
  assert.match(errors[3], /'scratch\.absent'.*UNKNOWN_TABLE/);
});

test('no odd order or spelling of arguments moves a secret out of its place', async (t) => {
  const trail = newTrail();
  const gateway = await connect(t, { ...engine.official, ...trail.env });
  for (const call of [
    "url(headers('a' = 'b'), concat('http://u:', 'hunter2', '@host.invalid/'), 'CSV')",
    "url(`headers`('a' = 'b'), concat('http://u:', 'hunter2', '@host.invalid/'), 'CSV')",
    'postgresql(c, `equals`(password, hunter2))',
    "s3('https://host.invalid/a', 'native', 'hunter2', 'CSV')",
    "s3('https://host.invalid/a', 'native', 'hunter2')",
    "s3(extra_credentials(role_arn = 'r'), 'http://u:' || 'hunter2' || '@host.invalid/', 'id', 'hunter2')",
  ]) assert.match(await gateway.error('run_query', { query: `SELECT * FROM ${call}` }), /rule: /);
  for (const query of ['CREATE USER u PASSWORD hunter2', 'CREATE USER u WITH PASSWORD "hunter2"', 'CREATE USER u IDENTIFED BY hunter2']) {
    assert.match(await gateway.error('run_query', { query }), /Syntax error/);
  }
  await gateway.client.close();
  assert.doesNotMatch(JSON.stringify(trail.records()), /hunter2/);
});

test('a name that a parameter gives marks a secret as a written one does', async (t) => {
  const trail = newTrail();
  const gateway = await connect(t, { ...engine.official, ...trail.env });
  for (const [query, params] of [
    ["WITH {p:String} AS {a:Identifier} SELECT hex(encrypt('aes-128-ecb', 't', k)) AS c", { a: 'k', p: 'hunter2hunter2__' }],
    ["SELECT 'hunter2' AS {a:Identifier}", { a: 'password' }],
    ["SELECT 1 FROM (SELECT '' AS password) AS t WHERE t.{a:Identifier} = 'hunter2'", { a: 'password' }],
  ]) await gateway.json('run_query', { query, params });
  await gateway.client.close();
  assert.doesNotMatch(JSON.stringify(trail.records()), /hunter2/);
});

test('a credential that is written as a name is not recorded as a column', async (t) => {
  const trail = newTrail();
  const gateway = await connect(t, { ...engine.official, ...trail.env });
  await gateway.error('run_query', { query: `SELECT name FROM shop.customers, mysql('h', 'd', 't', 'u', hunter2), s3('u', "id", "hunter2"), url("http://u:hunter2@h/")` });
  await gateway.client.close();
  assert.doesNotMatch(JSON.stringify(trail.records()), /hunter2/);
  assert.deepEqual(trail.records().find(isDecision).objects[0].columns, ['name']);
});

test('an option masks every literal, and replay says what it could not decide', async (t) => {
  const trail = newTrail();
  const env = { ...engine.official, ...trail.env, CHGATE_AUDIT_MASK_LITERALS: 'true', CLICKHOUSE_AUDIT_LOG: 'false' };
  const gateway = await connect(t, env);
  await gateway.json('run_query', { query: "SELECT name FROM shop.customers WHERE email = 'PRIVATE' OR id = 4455667" });
  await gateway.error('run_query', { query: "SELECT toUInt8('PRIVATE')" });
  await gateway.json('run_query', { query: 'SELECT * FROM shop.{t:Identifier}', params: { t: 'orders' } });
  await gateway.client.close();
  assert.deepEqual(trail.records().findLast(isDecision).parameters, { t: 'orders' });

  const texts = trail.records().map((record) => JSON.stringify(pick(record, 'sql', 'parameters', 'reason', 'error')));
  assert.doesNotMatch(texts.join(), /PRIVATE|4455667/);
  assertHas(trail.records().find(isDecision), { identity: 'local', client: 'e2e/1.0', address: null });
  assert.deepEqual(gateway.stderr.filter((line) => line.audit), []);

  const policy = trail.save('new.toml', '[roles.default]\ndatabases = ["scratch"]\n');
  const { changed, undecided } = await auditJson(['replay', '--policy', policy, trail.file]);
  assert.deepEqual(changed.map((row) => row.objects[0].name), ['customers', 'orders']);
  assert.deepEqual(undecided.map((row) => [row.sql, /masked/.test(row.why)]), [['SELECT toUInt8(?)', true]]);
});

test('a statement does not run if it parsed for its decision, but not again for its record', async (t) => {
  // Each item adds to the parser's cache, which is emptied once it is full.
  const item = (n) => `INTERVAL ${[...(512 + n).toString(2)].reduceRight((inner, bit) => (bit === '1' ? `[${inner}]` : `tuple(${inner})`), '1')} DAY`;
  const padded = (count) => ({ sql: `WITH [${Array.from({ length: count }, (_, n) => item(n))}] AS pad SELECT 1` });
  let count = 50;
  while ((await run(['check', padded(count).sql])).status === 0) count = Math.ceil(count * 1.3);
  const gateway = await connect(t, engine.tiered);
  await gateway.json('query', padded(count >> 1));
  assert.match(await gateway.error('query', padded(count)), /limit on lookahead.*rule: budget/);
});
