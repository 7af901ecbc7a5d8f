// The gateway as an OAuth resource server, against a real provider.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { test } from 'node:test';

import { ClientCredentialsProvider } from '@modelcontextprotocol/sdk/client/auth-extensions.js';

import { freePort, scratchFolder, until } from './support/engine.mjs';
import { fileWith } from './support/files.mjs';
import { run } from './support/gateway.mjs';
import { rpc, serve, toolCall } from './support/http.mjs';
import { clientSecret, newKey, signToken, startIssuer } from './support/issuer.mjs';
import { application, listen, replyJson, startOpenId } from './support/providers.mjs';
import { recordFor } from './support/sign_in.mjs';

const resource = 'https://gate.test/mcp';
const rsa = newKey('RS256');
const jwtProvider = { FASTMCP_SERVER_AUTH: 'fastmcp.server.auth.providers.jwt.JWTVerifier' };

const now = () => Math.floor(Date.now() / 1000);
const claimsOf = (iss, changes) => ({ iss, aud: resource, sub: 'ada', scope: 'query', exp: now() + 3600, ...changes });
const trusting = ({ url }) => ({
  CHGATE_OAUTH_ISSUER: url,
  CHGATE_OAUTH_RESOURCE: resource,
  CHGATE_OAUTH_SCOPES: 'query',
});
const ping = (gateway, token) => gateway.post(rpc('ping'), { token });
const status = async (gateway, token) => (await ping(gateway, token)).status;

test('an official client finds the issuer from a 401, gets a token and is answered', async (t) => {
  const issuer = await startIssuer(t, [rsa]);
  const port = await freePort();
  const gateway = await serve(t, {
    ...trusting(issuer),
    CHGATE_OAUTH_RESOURCE: `http://127.0.0.1:${port}/mcp`,
    CLICKHOUSE_MCP_BIND_PORT: String(port),
  });
  assert.deepEqual(issuer.requests, [], 'startup does not contact the issuer');
  assert.equal(
    (await ping(gateway)).headers['www-authenticate'],
    `Bearer resource_metadata="${gateway.origin}/.well-known/oauth-protected-resource", scope="query"`,
  );
  assert.deepEqual((await gateway.request('/.well-known/oauth-protected-resource')).json, {
    resource: gateway.url,
    authorization_servers: [issuer.url],
    scopes_supported: ['query'],
    bearer_methods_supported: ['header'],
  });

  const authProvider = new ClientCredentialsProvider({
    clientId: 'app',
    clientSecret,
    scope: 'query',
    expectedIssuer: issuer.url,
  });
  const session = await gateway.connect(t, { authProvider });
  assert.deepEqual((await session.json('query', { sql: 'SELECT 7 AS n' })).data, [{ n: 7 }]);
  assert.equal((await gateway.line((line) => line.tool === 'query')).identity, 'oauth:app');
  assert.equal(issuer.requests.filter((path) => path === '/jwks').length, 1, 'the keys are kept');
});

test('each check of a token refuses by itself, and no token reaches the log', async (t) => {
  const issuer = await startIssuer(t, [rsa]);
  const gateway = await serve(t, { ...trusting(issuer), CHGATE_OAUTH_ALGORITHMS: 'RS256' });
  const claims = claimsOf(issuer.url);
  const signed = (changes, header) => signToken(rsa, { ...claims, ...changes }, header);
  const [header, , signature] = signed().split('.');
  const publicPem = rsa.publicKey.export({ type: 'spki', format: 'pem' });

  for (const token of [
    await issuer.token('app', resource),
    signed({ aud: ['other', resource], scope: undefined, scp: ['other', 'query'] }),
    signed({ nbf: now() + 20, iat: now() + 20, exp: 253402300799.5 }, { kid: undefined }),
  ]) {
    assert.equal(await status(gateway, token), 200);
  }

  const refused = [
    [await issuer.token('app', 'https://other.test/'), 401, /another audience/],
    [await issuer.token('app', resource, 'other'), 403, /lacks the scope query/],
    [signed({ scope: 'query2' }), 403, /lacks the scope/],
    [signed({ aud: undefined }), 401, /another audience/],
    [signed({ iss: `${issuer.url}/` }), 401, /another issuer/],
    [signed({ exp: now() - 1 }), 401, /expired/],
    [signed({ exp: undefined }), 401, /no expiry/],
    [signed({ exp: String(now() + 3600) }), 401, /no expiry/],
    [signed({ nbf: now() + 3000 }), 401, /not valid yet/],
    [signed({}, { crit: ['x'], x: 1 }), 401, /extension/],
    [signed({}, { alg: 'none' }).replace(/[^.]*$/, ''), 401, /algorithm/],
    [signToken({ alg: 'HS256', kid: rsa.kid, secret: publicPem }, claims), 401, /algorithm/],
    [signToken({ ...rsa, alg: 'RS512' }, claims), 401, /algorithm/],
    [signToken(newKey('RS256'), claims), 401, /not signed by/],
    [[header, signed({ sub: 'root' }).split('.')[1], signature].join('.'), 401, /not signed by/],
    [signToken(rsa, ['not an object']), 401, /another issuer/],
    [`${Buffer.from('['.repeat(3000)).toString('base64url')}.e30.AAAA`, 401, /not a signed JWT/],
    ['an-opaque-token', 401, /not a signed JWT/],
  ];
  for (const [token, expected, cause] of refused) {
    const reply = await ping(gateway, token);
    const error = expected === 401 ? 'invalid_token' : 'insufficient_scope';
    assert.deepEqual([reply.status, reply.json.error], [expected, error], String(cause));
    assert.match(reply.json.error_description, cause);
    assert.match(
      reply.headers['www-authenticate'],
      new RegExp(`^Bearer error="${error}", .*resource_metadata="https://gate.test/`),
    );
  }
  await gateway.line((line) => line.audit === 'auth_failure');
  await gateway.stop();
  for (const [token] of refused) assert.ok(!JSON.stringify(gateway.stderr).includes(token.slice(-40)));
});

test('an ID token is refused where the audience is a client’s ID, and access tokens of every make pass', async (t) => {
  const issuer = await startIssuer(t, [rsa]);
  const variables = { CHGATE_OAUTH_ISSUER: issuer.url, CHGATE_OAUTH_AUDIENCE: 'app' };
  const gateway = await serve(t, variables);
  const lenient = await serve(t, { ...variables, CHGATE_OAUTH_ACCEPT_ID_TOKENS: 'true' });
  const signed = (more, header) =>
    signToken(rsa, claimsOf(issuer.url, { aud: 'app', scope: undefined, iat: now(), ...more }), header);
  for (const more of [{}, { nonce: 'n' }, { azp: 'app' }, { typ: 'ID' }, { at_hash: 'h', client_id: 'app' }]) {
    assert.match((await ping(gateway, signed(more))).json.error_description, /ID token/, JSON.stringify(more));
    assert.equal(await status(lenient, signed(more)), 200);
  }
  for (const more of [{ scp: 'x' }, { azp: 'other' }, { azp: 'app', azpacr: '1' }, { typ: 'Bearer', nonce: 'n' }]) {
    assert.equal(await status(gateway, signed(more)), 200, JSON.stringify(more));
  }
  assert.equal(await status(gateway, signed({}, { typ: 'at+jwt' })), 200);
});

test('the scopes that clients request may differ from those that a token needs, as with Entra', async (t) => {
  const issuer = await startIssuer(t, [rsa]);
  const full = `${resource}/read`;
  for (const scopes of [{ CHGATE_OAUTH_SCOPES: 'read', CHGATE_OAUTH_REQUEST_SCOPES: full }, { CHGATE_OAUTH_SCOPES: full }]) {
    const gateway = await serve(t, { ...trusting(issuer), ...scopes });
    assert.deepEqual((await gateway.request('/.well-known/oauth-protected-resource')).json.scopes_supported, [full]);
    const statusWith = (scp) => status(gateway, signToken(rsa, claimsOf(issuer.url, { scope: undefined, scp })));
    assert.deepEqual([await statusWith('write read'), await statusWith('write')], [200, 403]);
  }
});

test('an opaque token is checked by introspection, until the issuer revokes it', async (t) => {
  const issuer = await startOpenId(t, 'https://gate.test/unused', { resource });
  const variables = {
    ...trusting(issuer),
    CHGATE_OAUTH_INTROSPECTION_CLIENT_ID: application.id,
    CHGATE_OAUTH_INTROSPECTION_CLIENT_SECRET: application.secret,
  };
  const tokenFor = async (form) =>
    (await issuer.post('/token', { grant_type: 'client_credentials', resource, scope: 'query', ...form })).access_token;
  const token = await tokenFor();
  assert.doesNotMatch(token, /\./);

  const caching = await serve(t, { ...variables, CHGATE_OAUTH_INTROSPECTION_CACHE_MS: '600000' });
  assert.deepEqual([await status(caching, token), await status(caching, token)], [200, 200]);
  assert.equal(issuer.requests.filter((path) => path.endsWith('/introspection')).length, 1);

  const gateway = await serve(t, { ...variables, CHGATE_OAUTH_INTROSPECTION_CACHE_MS: '0' });
  assert.equal(await status(gateway, await tokenFor({ resource: 'https://other.test/' })), 401);
  assert.equal(await status(gateway, await tokenFor({ scope: 'other' })), 403);
  assert.equal(await status(gateway, 'made-up'), 401);
  issuer.away = true;
  assert.equal(await status(gateway, token), 503);
  issuer.away = false;
  assert.equal(await status(gateway, token), 200);
  await issuer.post('/token/revocation', { token });
  assert.equal(await status(gateway, token), 401);
});

test('a token that was accepted stops working when it expires', async (t) => {
  const issuer = await startIssuer(t, [rsa]);
  const gateway = await serve(t, trusting(issuer));
  const token = await until(async () => {
    const brief = signToken(rsa, claimsOf(issuer.url, { exp: Date.now() / 1000 + 0.5 }));
    return (await status(gateway, brief)) === 200 && brief;
  });
  await until(async () => (await status(gateway, token)) === 401);
});

test('every algorithm works, but not with a short RSA key', async (t) => {
  const keys = [
    ...['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512'].map((alg) => ({ ...rsa, alg })),
    ...['ES256', 'ES384', 'ES512', 'EdDSA'].map((alg) => newKey(alg)),
  ];
  const short = newKey('RS256', 'short', 1024);
  const issuer = await startIssuer(t, [rsa, ...keys.slice(6), short]);
  const gateway = await serve(t, trusting(issuer));
  for (const key of keys) {
    const [header, , signature] = signToken(key, claimsOf(issuer.url, { sub: 'other' })).split('.');
    const token = signToken(key, claimsOf(issuer.url));
    assert.equal(await status(gateway, token), 200, key.alg);
    assert.equal(await status(gateway, [header, token.split('.')[1], signature].join('.')), 401, key.alg);
  }
  assert.equal(await status(gateway, signToken(short, claimsOf(issuer.url))), 401);
});

test('a new key works at once, a withdrawn one stops, and made-up ones cause few fetches', async (t) => {
  const issuer = await startIssuer(t, [newKey('ES256', 'first')]);
  const gateway = await serve(t, trusting(issuer));
  const fetches = () => issuer.requests.filter((path) => path === '/jwks').length;
  const first = await issuer.token('app', resource);
  assert.deepEqual(await Promise.all([1, 2, 3, 4].map(() => status(gateway, first))), [200, 200, 200, 200]);
  assert.equal(fetches(), 1);

  const started = Date.now();
  issuer.useKeys([newKey('ES256', 'second')]);
  assert.equal(await status(gateway, await issuer.token('app', resource)), 200);
  assert.equal(await status(gateway, first), 401);

  const stranger = newKey('ES256');
  for (let i = 0; i < 50; i++) {
    assert.equal(await status(gateway, signToken({ ...stranger, kid: `made-up-${i}` }, claimsOf(issuer.url))), 401);
  }
  assert.ok(fetches() <= 3 + (Date.now() - started) / 1000, `${fetches()} fetches`);
});

test('keys are refreshed in time, and outlast an issuer that is away', async (t) => {
  const issuer = await startIssuer(t, [newKey('ES256', 'first')]);
  const first = await issuer.token('app', resource);
  issuer.answers = () => false;
  const gateway = await serve(t, { ...trusting(issuer), CHGATE_OAUTH_KEY_REFRESH_MS: '20' });
  assert.equal(await status(gateway, first), 503);
  await gateway.line((line) => /issuer's keys: .* answered 503/.test(line.message));

  // This issuer has only the metadata of RFC 8414.
  issuer.answers = (path) => !path.includes('openid-configuration');
  await until(async () => (await status(gateway, first)) === 200);
  issuer.useKeys([newKey('ES256', 'second')]);
  await until(async () => (await status(gateway, first)) === 401);

  const second = await issuer.token('app', resource);
  issuer.answers = () => false;
  const seen = issuer.requests.length;
  await until(async () => {
    assert.equal(await status(gateway, second), 200);
    return issuer.requests.length > seen;
  });
});

test('an issuer that calls itself otherwise is not trusted, and the log says what to set', async (t) => {
  const issuer = await startIssuer(t, [rsa]);
  const gateway = await serve(t, trusting({ url: `${issuer.url}/` }));
  assert.equal(await status(gateway, await issuer.token('app', resource)), 503);
  await gateway.line((line) => line.message?.includes(`calls itself "${issuer.url}"`));
});

test('over TLS, the issuer needs a certificate that is trusted', async (t) => {
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => join(scratchFolder(), name));
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=issuer -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-out', cert, '-keyout', key], { stdio: 'ignore' });
  const issuer = await startIssuer(t, [rsa], { tls: { cert: readFileSync(cert), key: readFileSync(key) } });
  for (const [trust, expected] of [
    [{}, 503],
    [{ CHGATE_OAUTH_CA_CERT: cert }, 200],
    [{ SSL_CERT_FILE: cert }, 200],
  ]) {
    const gateway = await serve(t, { ...trusting(issuer), ...trust });
    assert.equal(await status(gateway, signToken(rsa, claimsOf(issuer.url))), expected, JSON.stringify(trust));
  }
});

test('claims choose the role, and a caller who matches none is refused', async (t) => {
  const clients = {
    ada: { groups: ['staff', 'analysts'] },
    bo: { realm_access: { roles: ['writer'] } },
    both: { groups: 'analysts', realm_access: { roles: ['writer'] } },
    eve: { groups: ['analysts-old'] },
  };
  const issuer = await startIssuer(t, [rsa], { clients });
  const policy = join(scratchFolder(), 'policy.toml');
  writeFileSync(
    policy,
    `roles = { reader = {}, writer = { mode = "read-write" } }
     identities = [{ name = "analysts", claim = "groups", value = "analysts", role = "reader" },
                   { name = "writers", claim = "realm_access.roles", value = "writer", role = "writer" }]`,
  );
  const gateway = await serve(t, { ...trusting(issuer), CHGATE_POLICY: policy });
  for (const [client, identity, role] of [
    ['ada', 'analysts:ada', 'reader'],
    ['bo', 'writers:bo', 'writer'],
    ['both', 'analysts:both', 'reader'],
  ]) {
    await gateway.post(toolCall('query', { sql: 'not SQL' }), { token: await issuer.token(client, resource) });
    assert.equal((await gateway.line((line) => line.identity === identity)).role, role);
  }
  const reply = await ping(gateway, await issuer.token('eve', resource));
  assert.deepEqual([reply.status, reply.json.error], [403, 'access_denied']);
});

test('an unverified email chooses no identity', async (t) => {
  const issuer = await startIssuer(t, [rsa]);
  const policy = `roles = { reader = {} }
                  identities = [{ name = "ada", claims = { email = "ada@example.test" }, role = "reader" }]`;
  const gateway = await serve(t, { ...trusting(issuer), CHGATE_POLICY: fileWith(policy) });
  const statusIf = (email_verified) =>
    status(gateway, signToken(rsa, claimsOf(issuer.url, { email: 'ada@example.test', email_verified })));
  assert.deepEqual(await Promise.all([true, undefined, false, 'false'].map(statusIf)), [200, 200, 403, 403]);
});

test('two people of one client are two callers, also where `sub` is a number or is missing', async (t) => {
  const issuer = await startIssuer(t, [rsa]);
  const unnamed = claimsOf(issuer.url, { sub: undefined, client_id: 'app' });
  const url = await listen(t, async (request, response) => {
    const username = new URLSearchParams(await readText(request)).get('token');
    replyJson(response, { ...unnamed, active: true, username });
  });
  const gateway = await serve(t, {
    ...trusting(issuer),
    CHGATE_OAUTH_INTROSPECTION_URL: url,
    CHGATE_OAUTH_INTROSPECTION_CLIENT_ID: application.id,
    CHGATE_OAUTH_INTROSPECTION_CLIENT_SECRET: application.secret,
  });
  const jwt = (claims) => signToken(rsa, { ...unnamed, ...claims });
  for (const [token, identity] of [
    ['ada', 'oauth:app/ada'],
    [jwt({ sub: 7 }), 'oauth:7'],
    [jwt({ preferred_username: 'bo' }), 'oauth:app/bo'],
    [jwt({ sub: 'cy', username: 'bo' }), 'oauth:cy'],
    [jwt({}), 'oauth:app'],
  ]) {
    assert.equal((await recordFor(gateway, token)).identity, identity);
  }
  const opened = await gateway.post(rpc('initialize', { protocolVersion: '2025-06-18' }), { token: 'ada' });
  const headers = { 'mcp-session-id': opened.headers['mcp-session-id'] };
  assert.equal((await gateway.post(rpc('ping'), { token: 'bo', headers })).status, 404);
});

test("FastMCP's JWT settings work with a key set, a public key or a secret", async (t) => {
  const issuer = await startIssuer(t, [rsa]);
  const pem = rsa.publicKey.export({ type: 'spki', format: 'pem' });
  const shared = { alg: 'HS512', secret: 'a-secret-that-is-shared' };
  const cases = [
    [rsa, { FASTMCP_SERVER_AUTH_JWT_JWKS_URI: `${issuer.url}/jwks` }],
    [rsa, { FASTMCP_SERVER_AUTH_JWT_PUBLIC_KEY: pem }],
    [rsa, { FASTMCP_SERVER_AUTH_JWT_PUBLIC_KEY: pem.replaceAll('\n', '\\n') }],
    [shared, { FASTMCP_SERVER_AUTH_JWT_PUBLIC_KEY: shared.secret, FASTMCP_SERVER_AUTH_JWT_ALGORITHM: 'HS512' }],
  ];
  for (const [key, variables] of cases) {
    const gateway = await serve(t, {
      ...jwtProvider,
      ...variables,
      FASTMCP_SERVER_AUTH_JWT_ISSUER: issuer.url,
      FASTMCP_SERVER_AUTH_JWT_AUDIENCE: JSON.stringify(['other', resource]),
      FASTMCP_SERVER_AUTH_JWT_REQUIRED_SCOPES: 'query',
    });
    const statusWith = (changes) => status(gateway, signToken(key, claimsOf(issuer.url, changes)));
    const statuses = await Promise.all([{}, { iss: 'x' }, { aud: 'x' }, { scope: 'x' }].map(statusWith));
    assert.deepEqual(statuses, [200, 401, 401, 403], JSON.stringify(variables));
    assert.equal(await status(gateway, signToken({ alg: 'HS512', secret: pem }, claimsOf(issuer.url))), 401);
  }
});

test('the same subject from two issuers is two callers', async (t) => {
  const key = { alg: 'HS256', secret: 'a-secret-that-is-shared' };
  const gateway = await serve(t, {
    ...jwtProvider,
    FASTMCP_SERVER_AUTH_JWT_PUBLIC_KEY: key.secret,
    FASTMCP_SERVER_AUTH_JWT_ALGORITHM: key.alg,
    FASTMCP_SERVER_AUTH_JWT_ISSUER: '["https://a.test", "https://b.test"]',
  });
  for (const [issuer, identity] of [['https://a.test', 'oauth:42'], ['https://b.test', 'oauth:https://b.test#42']]) {
    assert.equal((await recordFor(gateway, signToken(key, claimsOf(issuer, { sub: '42' })))).identity, identity);
  }
  const lookalike = signToken(key, claimsOf('https://a.test', { sub: 'https://b.test#42' }));
  assert.equal((await recordFor(gateway, lookalike)).identity, 'oauth:https://a.test#https://b.test#42');
});

test('authentication that is missing or cannot be honoured stops startup', async () => {
  for (const [variables, message] of [
    [{}, /Authentication is required.*CLICKHOUSE_MCP_AUTH_TOKEN/],
    [{ CLICKHOUSE_MCP_AUTH_DISABLED: '1' }, /Authentication is required/],
    [{ FASTMCP_SERVER_AUTH: 'fastmcp.server.auth.providers.discord.DiscordProvider' }, /CHGATE_OAUTH_ISSUER/],
    [{ ...jwtProvider, FASTMCP_SERVER_AUTH_JWT_PUBLIC_KEY: 'hunter2' }, /JWT_PUBLIC_KEY is not a public key/],
  ]) {
    const ended = await run([], {
      CLICKHOUSE_MCP_SERVER_TRANSPORT: 'http',
      CLICKHOUSE_MCP_BIND_PORT: '0',
      ...variables,
    });
    assert.equal(ended.status, 1);
    assert.match(ended.stderr, message);
    assert.doesNotMatch(ended.stderr, /hunter2/);
  }
});
