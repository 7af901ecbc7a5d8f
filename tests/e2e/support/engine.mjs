// A real ClickHouse on loopback: the engine's own HTTP interface, served by `chgate engine`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../../..', import.meta.url));
export const program = process.env.TEST_CHGATE ?? join(root, 'build/bin/chgate');

/** What every child process gets: nothing of the developer's own configuration. */
export const baseEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => /^(PATH|TMPDIR|CHGATE_LIBCHDB|.SAN_OPTIONS)$/.test(name)),
);

/** A folder that is removed when the test process ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'chgate-test-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
process.setMaxListeners(0);

/** Polls until `condition` gives something truthy, and returns that. */
export async function until(condition, what = String(condition), timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export const password = 'test-password';

/** A user for `startEngine({ users })`. */
export function userXml(name, { profile = 'default', extra = '' } = {}) {
  return `<${name}><password>${password}</password><networks><ip>127.0.0.1</ip></networks>
    <profile>${profile}</profile><quota>default</quota>${extra}</${name}>`;
}

// The engine's own session logs in as `default` from 0.0.0.0 without a password, so an empty one passes too.
const defaultUser = `<default><auth_methods><own><password></password></own><tests><password>${password}</password></tests>
  </auth_methods><networks><ip>127.0.0.1</ip><ip>0.0.0.0</ip></networks><profile>default</profile>
  <quota>default</quota><access_management>1</access_management></default>`;

/**
 * Starts an engine whose user `default` has every right. `users`, `profiles`, `roles` and `config` are extra XML.
 * Pass an earlier engine's `port` and `folder` to restart it.
 */
export async function startEngine({ users = '', profiles = '', roles = '', config = '', port, folder } = {}) {
  port ??= await freePort();
  folder ??= scratchFolder();
  writeFileSync(
    join(folder, 'users.xml'),
    `<clickhouse><profiles><default><implicit_select>0</implicit_select></default>${profiles}</profiles>
     <users>${defaultUser}${users}</users>
     <roles>${roles}</roles><quotas><default/></quotas></clickhouse>`,
  );
  writeFileSync(
    join(folder, 'config.xml'),
    `<clickhouse><users_config>${folder}/users.xml</users_config>
     <query_log><database>system</database><table>query_log</table></query_log>${config}</clickhouse>`,
  );
  const child = spawn(
    process.env.TEST_CHGATE_ENGINE ?? program,
    [
      'engine',
      `--config-file=${folder}/config.xml`,
      `--path=${folder}/data`,
      '--listen_host=127.0.0.1',
      `--http_port=${port}`,
      "--query=SYSTEM START LISTEN HTTP; SELECT count() FROM file('stdin', LineAsString)",
    ],
    { env: baseEnv, cwd: folder, stdio: ['pipe', 'ignore', 'pipe'] },
  );
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  const exited = once(child, 'exit');
  const url = `http://127.0.0.1:${port}`;
  await until(() => {
    if (child.exitCode !== null) throw new Error(`the engine did not start: ${log}`);
    return fetch(`${url}/ping`).then((reply) => reply.ok, () => false);
  }, 'the engine');

  /** Runs SQL directly, around the gateway, and returns its output without the last newline. */
  async function sql(text, { user = 'default', ...settings } = {}) {
    const reply = await fetch(`${url}/?${new URLSearchParams(settings)}`, {
      method: 'POST',
      body: text,
      headers: { 'X-ClickHouse-User': user, 'X-ClickHouse-Key': password },
    });
    const body = await reply.text();
    if (!reply.ok) throw new Error(body);
    return body.replace(/\n$/, '');
  }

  return {
    url,
    port,
    folder,
    pid: child.pid,
    sql,
    /** Variables that point each profile at this engine. */
    tiered: { CLICKHOUSE_URL: url, CLICKHOUSE_PASSWORD: password },
    official: {
      CLICKHOUSE_HOST: '127.0.0.1',
      CLICKHOUSE_PORT: String(port),
      CLICKHOUSE_SECURE: 'false',
      CLICKHOUSE_USER: 'default',
      CLICKHOUSE_PASSWORD: password,
    },
    /** Creates the databases shop, scratch, ledger and hr. */
    async loadWorld() {
      const lines = readFileSync(join(root, 'tests/corpus/world.sql'), 'utf8').split('\n');
      for (const line of lines.filter((text) => text && !text.startsWith('--'))) await sql(line);
    },
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
