// An example for CHGATE_HOOK_URL. Run it with `node examples/hook.mjs [PORT]`.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

function answer({ identity, request, decision }) {
  // Requests that reach no data, such as tools/list, have no decision.
  if (!decision) return { allow: true };

  const ticket = request.params?._meta?.ticket;
  if (decision.class !== 'read' && typeof ticket !== 'string') {
    return { allow: false, reason: 'A change needs a ticket number in _meta.ticket.' };
  }
  return { allow: true, audit: { ticket }, timeout_ms: 10_000, settings: { log_comment: identity } };
}

const server = createServer(async (request, response) => {
  try {
    const body = JSON.stringify(answer(await json(request)));
    response.writeHead(200, { 'content-type': 'application/json' }).end(body);
  } catch {
    // The gateway takes this for a refusal.
    response.writeHead(400).end();
  }
});
server.listen(process.argv[2] ?? 8799, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
