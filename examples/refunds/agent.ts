// An agent refunds three orders. One reply is lost, one refund needs approval, and each is paid once.
//   node agent.ts                    with a scripted model, and no key
//   ESG_MODEL=NAME node agent.ts     with a real one
import { Workspace } from "esg";
import { AgentHarness } from "esg/agent";
import { z } from "zod";
import { type Refund, startBank } from "./bank.ts";
import { script } from "./script.ts";

using bank = await startBank({ losesReplyFor: "A-2" });

await using workspace = await Workspace.open({
  tools: {
    returns: {
      effect: "read",
      description: "The returned orders, as { order, amount }[]",
      run: () => [
        { order: "A-1", amount: 25 },
        { order: "A-2", amount: 40 },
        { order: "A-3", amount: 900 },
      ],
    },
    refund: {
      effect: "once",
      description: "Refunds an order, and gives { receipt }",
      input: z.object({ order: z.string(), amount: z.number() }),
      // An order is refunded once, however the model rewrites its code.
      key: ({ order }: Refund) => order,
      approval: ({ amount }: Refund) => amount > 500,
      run: async (refund: Refund) => (await fetch(bank.url, { method: "POST", body: JSON.stringify(refund) })).json(),
      // After a lost reply, esg asks the bank what happened before it would try again.
      check: async ({ order }: Refund) => {
        const paid = (await (await fetch(bank.url)).json()) as Refund[];
        const result = paid.find((refund) => refund.order === order);
        return result ? { done: true, result } : { done: false };
      },
    },
  },
});

const harness = new AgentHarness({ workspace, model: process.env.ESG_MODEL || script });
let result = await harness.run("Refund every returned order.");

while (result.status === "held") {
  for (const { id, description, hold } of result.waiting) {
    console.log(`Held (${hold.code}): ${description}`);
    // Here your application would ask a person. With a store, the answer can come days later, in another process.
    if (hold.code === "needs-approval") await workspace.approve(id);
    else await workspace.deny(id, "It may have been paid already.");
  }
  result = await harness.run();
}

console.log(`${result.status}: ${result.status === "done" ? result.text : result.message}`);
console.log("The ledger:");
for (const { state, description } of await workspace.calls()) console.log(`  ${state}  ${description}`);
console.log(`The bank paid: ${bank.paid.map(({ order, amount }) => `${amount} for ${order}`).join(", ")}`);
