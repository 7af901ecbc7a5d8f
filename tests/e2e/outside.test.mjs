// The operator's lists of folders and URLs, against the real engine.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';

import { scratchFolder } from './support/engine.mjs';
import { connect } from './support/gateway.mjs';

const smuggled = "((SELECT concat('SEC', 'RET')))";

test('a URL prefix opens what is under it, and no redirect leads out of it', async (t) => {
  const asked = [];
  const site = createServer((request, response) => {
    asked.push(request.url);
    if (request.url === '/open/moved.csv') response.writeHead(302, { location: '/closed/a.csv' }).end();
    else if (request.url === '/open/bucket.csv') response.writeHead(307, { location: `${base}/closed/a.csv` }).end();
    else response.end(request.url.endsWith('.csv') ? 'hello\n' : smuggled);
  }).listen(0, '127.0.0.1');
  await once(site, 'listening');
  t.after(() => site.close().closeAllConnections());
  const base = `http://127.0.0.1:${site.address().port}`;
  const gateway = await connect(t, { CHGATE_URL_PREFIXES: `${base}/open` });
  const read = (path, rest = '') => ({ sql: `SELECT * FROM url('${base}${path}', CSV, 'a String') ${rest}` });

  assert.deepEqual((await gateway.json('query', read('/open/a.csv'))).data, [{ a: 'hello' }]);
  assert.match(await gateway.error('query', read('/open/moved.csv')), /^ClickHouseError: .*redirect/is);
  assert.match(await gateway.error('query', read('/open/moved.csv', 'SETTINGS max_http_get_redirects = 5')), /rule: setting/);
  for (const path of ['/closed/a.csv', '/opened/a.csv', '/open/../closed/a.csv', '/open/%2e%2e/closed/a.csv', '/open/{..,x}/closed/a.csv', `/open/a.csv,${base}/closed/a.csv`]) {
    assert.match(await gateway.error('query', read(path)), /rule: url/, path);
  }
  assert.deepEqual((await gateway.json('query', read('/open/get?fields=a,b&at=10:00&as=.csv'))).data, [{ a: 'hello' }]);
  const request = String.raw`'t\r\n\r\nDELETE /closed/a.csv HTTP/1.1\r\nHost: h'`;
  for (const keys of [`'k', 's', ${request}, CSV`, `${request}, 's', CSV`, `CSV, 's', ${request}, CSV`, `NOSIGN, CSV, ${request}, CSV, 'a String'`]) {
    assert.match(await gateway.error('query', { sql: `SELECT * FROM s3('${base}/open/a.csv', ${keys})` }), /can start another request/, keys);
  }
  const closed = await connect(t, {});
  assert.match(await closed.error('query', read('/open/a.csv')), /none is listed in the operator's CHGATE_URL_PREFIXES/);
  const values = await gateway.error('query', { sql: `SELECT * FROM url('${base}/open/a.values', auto, 'a String')` });
  assert.doesNotMatch(values, /SECRET/);
  const writer = await connect(t, { CHGATE_URL_PREFIXES: `${base}/open`, CLICKHOUSE_MODE: 'read-write' });
  await writer.json('execute', { sql: `CREATE VIEW fetched AS SELECT * FROM url('${base}/open/a.csv')` });
  const insert = `INSERT INTO FUNCTION null('a String') SELECT * FROM url('${base}/open/a.values', auto, 'a String') FORMAT CSV`;
  assert.match(await writer.error('execute', { sql: insert }), /Interpreting expressions is disabled/);
  await gateway.error('query', { sql: `SELECT * FROM s3('${base}/open/bucket.csv', NOSIGN, CSV, 'a\nString')` });
  assert.ok(asked.includes('/open/bucket.csv'));
  assert.deepEqual(asked.filter((path) => !path.startsWith('/open/')), []);

  const elsewhere = "WHERE _path = 'open/../closed/a.csv'";
  await gateway.call('query', { sql: `SELECT * FROM s3('${base}/open/**', NOSIGN, CSV, 'a String') ${elsewhere}` });
  await writer.json('execute', { sql: `CREATE TABLE stored (a String) ENGINE = S3('${base}/open/**', NOSIGN, CSV)` });
  await writer.call('query', { sql: `SELECT * FROM stored ${elsewhere}` });
  assert.deepEqual(asked.filter((path) => path.includes('closed')), []);
  // A wildcard also lists the bucket.
  assert.deepEqual(asked.filter((path) => !/^\/open[/?]/.test(path)), []);
});

test('a file root opens what is under it, and no link, glob or content leads out of it', async (t) => {
  const folder = scratchFolder();
  const open = join(folder, 'open');
  mkdirSync(join(open, 'links'), { recursive: true });
  writeFileSync(join(folder, 'closed.csv'), 'SECRET\n');
  writeFileSync(join(open, 'a.csv'), 'hello\n');
  writeFileSync(join(open, 'a.values'), smuggled);
  symlinkSync(join(folder, 'closed.csv'), join(open, 'links/out.csv'));
  symlinkSync(join(folder, 'closed.csv'), join(open, 'links/é.csv'));
  const gateway = await connect(t, { CHGATE_FILE_ROOTS: open });
  const read = (path, format = 'CSV') => ({ sql: `SELECT * FROM file('${path}', ${format}, 'a String')` });

  for (const path of ['a.csv', `${open}/a.csv`, '*.csv']) {
    assert.deepEqual((await gateway.json('query', read(path))).data, [{ a: 'hello' }], path);
  }
  for (const path of ['../closed.csv', `${folder}/closed.csv`, `${open}/{..,x}/closed.csv`, 'links/out.csv', 'links/?.csv', '*/*.csv', '**']) {
    assert.match(await gateway.error('query', read(path)), /rule: file/, path);
  }
  assert.doesNotMatch(await gateway.error('query', read('a.values', 'auto')), /SECRET/);

  // A stored read has no setting that turns the expressions of Values off.
  mkdirSync(join(open, 'folder.csv'));
  writeFileSync(join(open, 'folder.csv/a.values'), smuggled);
  writeFileSync(join(open, 'a.JSON'), '{"a": "hello"}\n');
  const writer = await connect(t, { CHGATE_FILE_ROOTS: open, CLICKHOUSE_MODE: 'read-write' });
  const stored = async (name, source) => {
    await writer.json('execute', { sql: `CREATE VIEW ${name} AS SELECT toString(tuple(*).1) AS a FROM file(${source})` });
    return (await writer.json('query', { sql: `SELECT a FROM ${name} SETTINGS readonly = 2` })).data;
  };
  await assert.rejects(stored('of_folder', "'folder.csv', auto, 'a String'"), /Expected end of line/);
  assert.deepEqual(await stored('of_csv', "'a.csv'"), [{ a: 'hello' }]);
  assert.deepEqual(await stored('of_json', "'a.JSON'"), [{ a: 'hello' }]);
  const lift = 'CREATE FUNCTION lift AS x -> (SELECT x SETTINGS input_format_values_interpret_expressions = 1)';
  assert.match(await writer.error('execute', { sql: lift }), /rule: setting/);
});
