// A real OpenID provider on loopback, and tokens that it would never issue, signed with its keys.
import { constants, createHmac, generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';

import Provider from 'oidc-provider';

const curves = { ES256: 'P-256', ES384: 'P-384', ES512: 'P-521' };

export function newKey(alg, kid = alg, modulusLength = 2048) {
  const type = alg === 'EdDSA' ? 'ed25519' : alg in curves ? 'ec' : 'rsa';
  return { alg, kid, ...generateKeyPairSync(type, { modulusLength, namedCurve: curves[alg] }) };
}

/** A JWT with any claims. `key` is from newKey, or `{ alg, secret }`. */
export function signToken({ alg, kid, privateKey, secret }, claims, header = {}) {
  const text = [{ alg, kid, ...header }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  const hash = alg === 'EdDSA' ? null : `sha${alg.slice(2)}`;
  const pss = alg.startsWith('PS')
    ? { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: constants.RSA_PSS_SALTLEN_DIGEST }
    : {};
  const signature = secret
    ? createHmac(hash, secret).update(text).digest()
    : sign(hash, Buffer.from(text), { key: privateKey, dsaEncoding: 'ieee-p1363', ...pss });
  return `${text}.${signature.toString('base64url')}`;
}

export const clientSecret = 'test-client-secret';

function newProvider(url, keys, clients) {
  return new Provider(url, {
    jwks: { keys: keys.map(({ kid, privateKey }) => ({ kid, ...privateKey.export({ format: 'jwk' }) })) },
    clientDefaults: {
      id_token_signed_response_alg: keys[0].alg,
      grant_types: ['client_credentials'],
      response_types: [],
    },
    clients: Object.keys(clients).map((id) => ({ client_id: id, client_secret: clientSecret })),
    extraTokenClaims: (_, token) => clients[token.clientId],
    ttl: { ClientCredentials: 3600 },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: () => ({
          scope: 'query other',
          accessTokenFormat: 'jwt',
          jwt: { sign: { alg: keys[0].alg } },
        }),
      },
    },
  });
}

/** Starts a provider that signs with the first of `keys`. `clients` maps each client's id to its tokens' extra claims. */
export async function startIssuer(t, keys, { clients = { app: {} }, tls } = {}) {
  let handle;
  const listener = (request, response) => {
    issuer.requests.push(request.url);
    if (issuer.answers(request.url)) handle(request, response);
    else response.writeHead(503).end();
  };
  const server = tls ? createSecureServer(tls, listener) : createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;

  const issuer = {
    url,
    requests: [],
    /** Replace it to have the provider fail on some paths. */
    answers: () => true,
    useKeys: (newKeys) => (handle = newProvider(url, newKeys, clients).callback()),
    async token(client, resource, scope = 'query') {
      const reply = await fetch(`${url}/token`, {
        method: 'POST',
        headers: { authorization: `Basic ${btoa(`${client}:${clientSecret}`)}` },
        body: new URLSearchParams({ grant_type: 'client_credentials', resource, scope }),
      });
      if (!reply.ok) throw new Error(await reply.text());
      return (await reply.json()).access_token;
    },
  };
  issuer.useKeys(keys);
  return issuer;
}
