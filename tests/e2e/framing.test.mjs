// However a server or a proxy frames ClickHouse's answer, the rows are the same, and a cut one is never taken as whole.
import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { after, test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';

import { startEngine } from './support/engine.mjs';
import { connect } from './support/gateway.mjs';
import { listen } from './support/upstream.mjs';

const engine = await startEngine();
after(() => engine.stop());

/** The engine's answer to a request that came with `sql`, with ClickHouse's own headers only. */
async function relay(request, sql) {
  const headers = { authorization: request.headers.authorization };
  const answer = await fetch(engine.url + request.url, { method: 'POST', headers, body: sql });
  const own = [...answer.headers].filter(([name]) => name.startsWith('x-clickhouse-'));
  return { status: answer.status, own, bytes: Buffer.from(await answer.arrayBuffer()) };
}

/** A gateway whose answers `frame(socket, head, body, sql)` writes. `head` lacks framing and its last line break. */
async function through(t, frame) {
  const server = createServer(async (request) => {
    const sql = Buffer.concat(await request.toArray());
    const { status, own, bytes } = await relay(request, sql);
    const head = `HTTP/1.1 ${status} \r\n${own.map(([name, value]) => `${name}: ${value}\r\n`).join('')}`;
    const body = bytes.toString('latin1');
    request.socket.setDefaultEncoding('latin1').setNoDelay();
    await frame(request.socket, head, body, sql.toString());
    request.socket.end();
  });
  return connect(t, { ...engine.official, CLICKHOUSE_PORT: `${await listen(t, server)}` });
}

const closing = 'Connection: close\r\n';
const sized = (head, body) => `${head}${closing}Content-Length: ${body.length}\r\n\r\n${body}`;
const chunked = (head, body) =>
  `${head}${closing}Transfer-Encoding: chunked\r\n\r\n` +
  body.replace(/.{1,7}/gs, (part) => `${part.length};note=1\r\n${part}\r\n`) +
  '0\r\nX-Trailer: 1\r\n\r\n';

const framings = {
  'with a length': (socket, head, body) => socket.write(sized(head, body)),
  'ended by closing': (socket, head, body) => socket.write(`${head}\r\n${body}`),
  'after an interim status': (socket, head, body) => socket.write(`HTTP/1.1 103 Hints\r\n\r\n${sized(head, body)}`),
  'after an hour of progress headers': (socket, head, body) =>
    socket.write(sized(head + 'X-ClickHouse-Progress: {"read_rows":"1"}\r\n'.repeat(36_000), body)),
  'in small chunks, a byte at a time': async (socket, head, body) => {
    for (const byte of chunked(head, body)) await nextTurn(socket.write(byte));
  },
};
const query = 'SELECT number AS counted, toString(number) FROM numbers(50)';

for (const [name, frame] of Object.entries(framings)) {
  test(`an answer ${name} gives its rows or its error`, async (t) => {
    const gateway = await through(t, frame);
    const rows = Array.from({ length: 50 }, (_, n) => [n, `${n}`]);
    assert.deepEqual((await gateway.json('run_query', { query })).rows, rows);
    assert.match(await gateway.error('run_query', { query: 'SELECT nothing' }), /UNKNOWN_IDENTIFIER/);
  });
}

const lastRowBytes = 11;
const faults = {
  'ends a row before its length': (head, body) => sized(head, body).slice(0, -lastRowBytes),
  'lacks its last chunk': (head, body) => chunked(head, body).replace(/0\r\nX-Trailer.*/s, ''),
  'has a line without end': (head) => `${head}X-Long: ${'x'.repeat(200_000)}`,
};

for (const [name, spoil] of Object.entries(faults)) {
  test(`an answer that ${name} is an error`, async (t) => {
    const gateway = await through(t, (socket, head, body, sql) =>
      socket.write((sql.includes('counted') ? spoil : sized)(head, body)),
    );
    assert.match(await gateway.error('run_query', { query }), /was lost|gave no HTTP answer/);
  });
}

test('a head that is not valid HTTP is named as that', async (t) => {
  const gateway = await through(t, (socket, head, body) => socket.write(chunked(`${head}Content-Length: 5\r\n`, body)));
  assert.match(await gateway.error('run_query', { query }), /not valid HTTP \(bad Transfer-Encoding\)/);
});

test('a short answer after a long one, on one connection, is not waited out', async (t) => {
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    if (body.includes('counted')) return response.writeHead(403).end('no');
    const { status, own, bytes } = await relay(request, body);
    response.writeHead(status, own).end(bytes);
  });
  server.keepAliveTimeout = 0;
  const gateway = await connect(t, { ...engine.official, CLICKHOUSE_PORT: `${await listen(t, server)}` });
  assert.match(await gateway.error('run_query', { query }), /HTTP status 403: no/);
});
