// node-redis's Bloom commands under RESP2 and RESP3.
import assert from 'node:assert/strict';
import { createClient, RESP_TYPES } from 'redis';

const url = process.env.REDIS_URL ?? 'redis://127.0.0.1:6379';
const [seen, copy] = ['example:node', 'example:node:copy'];

for (const RESP of [2, 3]) {
  const client = await createClient({ url, RESP, socket: { reconnectStrategy: false } }).connect();
  await client.del([seen, copy]);

  await client.bf.reserve(seen, 0.0001, 1000);
  assert.equal(await client.bf.add(seen, '/a'), true);
  assert.equal(await client.bf.add(seen, '/a'), false);
  assert.deepEqual(await client.bf.mAdd(seen, ['/a', '/b']), [false, true]);
  assert.deepEqual(await client.bf.insert(seen, ['/b', '/c'], { NOCREATE: true }), [false, true]);
  assert.equal(await client.bf.exists(seen, '/c'), true);
  assert.deepEqual(await client.bf.mExists(seen, ['/a', '/z']), [true, false]);
  assert.equal(await client.bf.card(seen), 3);

  const { Size, ...info } = await client.bf.info(seen);
  assert.ok(Size > 0);
  assert.deepEqual(info, {
    Capacity: 1000,
    'Number of filters': 1,
    'Number of items inserted': 3,
    'Expansion rate': 2,
  });

  // Chunks are binary, so they must come back as buffers.
  const binary = client.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer });
  let dump = await binary.bf.scanDump(seen, 0);
  while (dump.iterator !== 0) {
    await client.bf.loadChunk(copy, dump.iterator, dump.chunk);
    dump = await binary.bf.scanDump(seen, dump.iterator);
  }
  assert.deepEqual(await client.bf.mExists(copy, ['/a', '/z']), [true, false]);

  console.log(`RESP${RESP}: copied a filter of ${await client.bf.card(copy)} items`);
  await client.del([seen, copy]);
  await client.close();
}
