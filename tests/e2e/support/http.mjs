// The built program on a network transport, reached by the official MCP clients or by bare HTTP.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { createConnection } from 'node:net';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';

import { StreamableHTTPClientTransport as Streamable2 } from '@modelcontextprotocol/client';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport as Sse1 } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport as Streamable1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

import { scratchFolder, until } from './engine.mjs';
import { jsonLines, newClient, start, toolCalls } from './gateway.mjs';

/** Spread this into a gateway's variables for a static token. Its helpers then send that token by default. */
export const staticToken = { CLICKHOUSE_MCP_AUTH_TOKEN: 'a-static-token-for-the-tests-only' };

/** Variables for a policy file with these roles (name to TOML lines). Each gets an identity whose token is its name. */
export function identities(roles) {
  const file = join(scratchFolder(), 'policy.toml');
  const tables = Object.entries(roles).map(([name, lines]) => {
    const hash = createHash('sha256').update(name).digest('hex');
    return `[roles.${name}]\n${lines}\n[[identities]]\nname = "${name}"\ntoken_sha256 = "${hash}"\nrole = "${name}"\n`;
  });
  writeFileSync(file, tables.join('\n'));
  return { CHGATE_POLICY: file };
}

let lastId = 0;
export const rpc = (method, params) => ({ jsonrpc: '2.0', id: ++lastId, method, params });
export const toolCall = (name, args) => rpc('tools/call', { name, arguments: args });

const bearer = (token) => (token ? { authorization: `Bearer ${token}` } : {});

/** One request, with any headers, `host` included. A header set to undefined is left out. */
export async function send(url, { method = 'GET', headers = {}, body, token, ...options } = {}) {
  const sent = Object.entries({ ...bearer(token), ...headers }).filter(([, value]) => value !== undefined);
  const request = (String(url).startsWith('https') ? secureRequest : plainRequest)(url, {
    method,
    headers: Object.fromEntries(sent),
    ...options,
  });
  const [response] = await once(request.end(body), 'response');
  // The gateway may answer, and close, before all of the body is sent.
  request.on('error', () => {});
  const text = await readText(response);
  const json = text && response.headers['content-type'] === 'application/json' ? JSON.parse(text) : undefined;
  return { status: response.statusCode, headers: response.headers, text, json };
}

/** Connects an official client for the length of test `t`. A URL that ends in /sse takes the older transport. */
export async function connectHttp(t, url, { token, sdk = 1, client = newClient(sdk), ...options } = {}) {
  const Streamable = client instanceof Client1 ? Streamable1 : Streamable2;
  const Transport = url.endsWith('/sse') ? Sse1 : Streamable;
  const transport = new Transport(new URL(url), { requestInit: { headers: bearer(token) }, ...options });
  t.after(() => client.close());
  await client.connect(transport);
  return { client, transport, ...toolCalls(client) };
}

/**
 * Starts a gateway on a free loopback port for the length of test `t`, or with `{ after }` from node:test for a whole
 * file. `env` must set up authentication. When it is stopped it must exit with 0, which also catches sanitizer reports.
 */
export async function serve(t, env, { args = [] } = {}) {
  const child = start(args, { CLICKHOUSE_MCP_SERVER_TRANSPORT: 'http', CLICKHOUSE_MCP_BIND_PORT: '0', ...env });
  const stderr = jsonLines(child.stderr);
  const closed = once(child, 'close');
  async function stop() {
    child.kill('SIGTERM');
    const [status, signal] = await closed;
    if (status !== 0)
      throw new Error(`the gateway ended with ${status ?? signal}: ${JSON.stringify(stderr.slice(-5))}`);
  }
  t.after(stop);
  const line = (matches) => until(() => stderr.find(matches), `a line on stderr: ${matches}`);
  const listening = await until(() => {
    if (child.exitCode !== null) throw new Error(`the gateway did not start: ${JSON.stringify(stderr)}`);
    return stderr.find((entry) => entry.message?.startsWith('Listening on '));
  }, 'the gateway');
  const url = listening.message.slice('Listening on '.length);
  const { origin, port } = new URL(url);
  const token = env.CLICKHOUSE_MCP_AUTH_TOKEN;
  const request = (path, options) => send(origin + path, { token, ...options });

  return {
    url,
    origin,
    port: Number(port),
    pid: child.pid,
    child,
    stderr,
    line,
    stop,
    request,
    connect: (test, { path, ...options } = {}) => connectHttp(test, path ? origin + path : url, { token, ...options }),
    /** POSTs one JSON-RPC message, or text as it is, to /mcp. */
    post: (message, { headers, path = '/mcp', ...options } = {}) =>
      request(path, {
        method: 'POST',
        body: typeof message === 'string' ? message : JSON.stringify(message),
        headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers },
        ...options,
      }),
    /** The value of one series, such as `chgate_calls_running`, or 0 if there is none yet. */
    async metric(series, options) {
      const { status, text } = await request('/metrics', options);
      if (status !== 200) throw new Error(`/metrics answered ${status}`);
      const found = text.split('\n').find((sample) => sample.startsWith(`${series} `));
      return found ? Number(found.slice(series.length)) : 0;
    },
  };
}

/** A bare connection to a gateway, for the length of test `t`. `received()` is all that has come back so far. */
export async function openSocket(t, gateway, bytes = '') {
  const socket = createConnection(gateway.port, '127.0.0.1');
  t.after(() => socket.destroy());
  let received = '';
  socket.setEncoding('latin1').on('data', (chunk) => (received += chunk));
  const closed = new Promise((resolve) => socket.on('close', () => resolve(received)));
  await once(socket, 'connect');
  // A reset shows as `closed`.
  socket.on('error', () => {}).write(bytes);
  return { socket, closed, received: () => received };
}

/** The head of a POST to /mcp with the static token. `framing` is the header lines that announce its body. */
export const postHead = (framing) =>
  `POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${staticToken.CLICKHOUSE_MCP_AUTH_TOKEN}\r\n` +
  `Content-Type: application/json\r\nAccept: */*\r\n${framing}\r\n\r\n`;

export function rawPost(message) {
  const body = JSON.stringify(message);
  return postHead(`Content-Length: ${body.length}`) + body;
}

/** The rows of a bare reply to the tool `query`. */
export function rowsOf(reply) {
  if (!reply.json?.result || reply.json.result.isError) throw new Error(`${reply.status} ${reply.text}`);
  return JSON.parse(reply.json.result.content[0].text).data;
}
