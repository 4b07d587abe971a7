// A payment service on this machine. It pays whatever it is sent, twice if asked twice, and loses one reply.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface Refund {
  order: string;
  amount: number;
}

export async function startBank({ losesReplyFor }: { losesReplyFor: string }) {
  const paid: (Refund & { receipt: string })[] = [];
  const server = createServer(async (request, response) => {
    if (request.method === "GET") return void response.end(JSON.stringify(paid));
    const refund = { ...((await json(request)) as Refund), receipt: `r_${paid.length + 1}` };
    paid.push(refund);
    if (refund.order === losesReplyFor) response.destroy();
    else response.end(JSON.stringify(refund));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/refunds`,
    paid,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
