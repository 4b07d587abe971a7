// Stands in for a model, so that the example needs no key. It retries as models do: by writing the loop anew.
import { scriptedModel } from "esg/agent";

const execute = (id: string, code: string) => ({ toolCalls: [{ name: "execute_code", input: { id, code } }] });

export const script = scriptedModel([
  execute("returns", "const returns = await tools.returns()"),
  execute("refund", "for (const { order, amount } of returns) await tools.refund({ order, amount })"),
  execute(
    "refund_all",
    `const receipts = [];
for (const item of returns) {
  const { receipt } = await tools.refund({ amount: item.amount, order: item.order });
  receipts.push(receipt);
}`,
  ),
  "Every returned order has been refunded.",
]);
