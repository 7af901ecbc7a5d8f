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

/** What tests need of any server. */
function serverAt(url, owner, secret) {
  const { hostname, protocol, port } = new URL(url);
  const secure = protocol === 'https:';

  /** Runs SQL directly, around the gateway, and returns its output without the last newline. */
  async function sql(text, { user = owner, ...settings } = {}) {
    const reply = await fetch(`${url}/?${new URLSearchParams(settings)}`, {
      method: 'POST',
      body: text,
      headers: { 'X-ClickHouse-User': user, 'X-ClickHouse-Key': secret },
    });
    const body = await reply.text();
    if (!reply.ok) throw new Error(body);
    return body.replace(/\n$/, '');
  }

  const portNumber = Number(port || (secure ? 443 : 80));
  return {
    url,
    port: portNumber,
    sql,
    /** Variables that point each profile at this server. */
    tiered: { CLICKHOUSE_URL: url, CLICKHOUSE_PASSWORD: secret, ...(owner === 'default' ? {} : { CLICKHOUSE_USER: owner }) },
    official: {
      CLICKHOUSE_HOST: hostname,
      CLICKHOUSE_PORT: String(portNumber),
      CLICKHOUSE_SECURE: String(secure),
      CLICKHOUSE_USER: owner,
      CLICKHOUSE_PASSWORD: secret,
    },
    /** Waits for every query to end first, as ClickHouse logs a query only after it has answered. */
    async flushLogs() {
      await until(async () => (await sql('SELECT count() FROM system.processes WHERE http_method != 0')) === '1', 'the running queries to end');
      await sql('SYSTEM FLUSH LOGS');
    },
    /** Creates the databases shop, scratch, ledger and hr. */
    async loadWorld() {
      const lines = readFileSync(join(root, 'tests/corpus/world.sql'), 'utf8').split('\n');
      for (const line of lines.filter((text) => text && !text.startsWith('--'))) await sql(line);
    },
  };
}

let externalUrl = process.env.TEST_CLICKHOUSE_URL;

/** The server of TEST_CLICKHOUSE_URL, emptied of every database, table and SQL function. */
async function takeExternalServer() {
  const { origin, username, password: given } = new URL(externalUrl);
  externalUrl = undefined;
  const server = serverAt(origin, decodeURIComponent(username) || 'default', decodeURIComponent(given));
  const quoted = 'toJSONString(name)';
  for (const listing of [
    `SELECT 'DROP DATABASE ' || ${quoted} FROM system.databases WHERE lower(name) NOT IN ('default', 'system', 'information_schema')`,
    `SELECT if(engine = 'Dictionary', 'DROP DICTIONARY', 'DROP TABLE') || ' IF EXISTS default.' || ${quoted} FROM system.tables WHERE database = 'default'`,
    `SELECT 'DROP FUNCTION ' || ${quoted} FROM system.functions WHERE origin = 'SQLUserDefined'`,
  ]) {
    const drops = (await server.sql(`${listing} FORMAT TSVRaw`)).split('\n').filter(Boolean);
    for (const drop of drops) await server.sql(drop, { check_table_dependencies: 0 });
  }
  return { ...server, stop: async () => {} };
}

/**
 * Starts an engine whose user `default` has every right. `users`, `profiles`, `roles` and `config` are extra XML.
 * Pass an earlier engine's `port` and `folder` to restart it.
 * With TEST_CLICKHOUSE_URL, a file's first call without options gets that server instead.
 */
export function startEngine(options) {
  if (externalUrl && !options) return takeExternalServer();
  if (process.env.TEST_CLICKHOUSE_URL) console.log('This needs a configuration of its own, so it runs on the embedded engine.');
  return startOwnEngine(options);
}

async function startOwnEngine({ users = '', profiles = '', roles = '', config = '', port, folder } = {}) {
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

  return {
    ...serverAt(url, 'default', password),
    folder,
    pid: child.pid,
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}

/** Whether the program runs under a sanitizer, which changes its use of memory. */
export const sanitized = Object.keys(baseEnv).some((name) => name.endsWith('SAN_OPTIONS'));
