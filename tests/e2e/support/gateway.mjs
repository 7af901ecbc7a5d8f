// The built program, driven by the official MCP clients or as a command.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

import { Client as Client2 } from '@modelcontextprotocol/client';
import { StdioClientTransport as Stdio2 } from '@modelcontextprotocol/client/stdio';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as Stdio1 } from '@modelcontextprotocol/sdk/client/stdio.js';

import { baseEnv, program, until } from './engine.mjs';

/** The policy that tests/corpus/world.sql is made for. */
export const worldPolicy = {
  CLICKHOUSE_DATABASE: 'shop',
  CLICKHOUSE_DATABASE_ALLOWLIST: 'shop,scratch,ledger',
  CLICKHOUSE_PROTECTED_DATABASES: 'ledger,system,information_schema,INFORMATION_SCHEMA',
};

/** Collects a stream of JSON lines. A line that is not JSON fails the test. */
export function jsonLines(stream) {
  const lines = [];
  createInterface({ input: stream }).on('line', (line) => lines.push(JSON.parse(line)));
  return lines;
}

/** Shorthands for calling tools on a connected client. */
export function toolCalls(client) {
  async function call(name, args = {}, options = undefined) {
    const request = { name, arguments: args };
    const result = await (client instanceof Client1
      ? client.callTool(request, undefined, options)
      : client.callTool(request, options));
    return { ...result, text: result.content[0].text };
  }
  return {
    call,
    /** The parsed text of a call that must succeed. */
    async json(name, args) {
      const result = await call(name, args);
      assert.ok(!result.isError, result.text);
      return JSON.parse(result.text);
    },
    /** The text of a call that must fail. */
    async error(name, args) {
      const result = await call(name, args);
      assert.ok(result.isError, `expected an error, got ${result.text}`);
      return result.text;
    },
  };
}

/** An unconnected official client. `sdk` is 1, 2, or 'stateless' for 2.x speaking 2026-07-28. */
export function newClient(sdk = 1, options = {}) {
  const pinned = sdk === 'stateless' ? { versionNegotiation: { mode: { pin: '2026-07-28' } } } : {};
  return new (sdk === 1 ? Client1 : Client2)({ name: 'e2e', version: '1.0' }, { ...pinned, ...options });
}

/** Starts a gateway on stdio for the length of test `t`. Pass `client` to use one that you prepared. */
export async function connect(t, env, { sdk = 1, args = [], client = newClient(sdk) } = {}) {
  const Transport = client instanceof Client1 ? Stdio1 : Stdio2;
  const transport = new Transport({ command: program, args, env: { ...baseEnv, ...env }, stderr: 'pipe' });
  const stderr = jsonLines(transport.stderr);
  t.after(() => client.close());
  await client.connect(transport);
  return {
    client,
    pid: transport.pid,
    stderr,
    ...toolCalls(client),
    /** Waits for a line on stderr that `matches`. */
    line: (matches) => until(() => stderr.find(matches), `a line on stderr: ${matches}`),
  };
}

/** Starts the program with bare pipes. */
export function start(args, env = {}) {
  return spawn(program, args, { env: { ...baseEnv, ...env } });
}

/** Runs a command to its end. */
export async function run(args, env = {}, input = '') {
  const child = start(args, env);
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys(output)) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  // A command that stops early does not read its input.
  child.stdin.on('error', () => {}).end(input);
  const [status] = await once(child, 'close');
  return { status, ...output };
}
