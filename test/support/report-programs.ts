import { programOf } from "./cli.ts";

/** One step fails, and blocks two others. */
export const SMALL = programOf({
  settings: 'const taxRate = 0.2\nconst currency = "EUR"',
  load: `const orders = [
  { id: 1, region: "North", quantity: 3, price: 19.5 },
  { id: 2, region: "South", quantity: 1, price: 120 },
  { id: 3, region: "North", quantity: 12, price: 4.25 },
]
console.log(\`Read \${orders.length} orders\`)`,
  price: "for (const order of orders) order.total = order.quantity * order.price * (1 + taxRate)",
  group: "const byRegion = Object.groupBy(orders, (order) => order.region)",
  format: "const money = (amount) => `${amount.toFixed(2)} ${currency}`",
  largest: "const largest = Math.max(...orders.map((order) => order.total))\nmoney(largest)",
  lines: `const lines = []
for (const [region, group] of Object.entries(byRegion)) {
  for (const order of group) {
    lines.push(\`\${region}: \${order.totl.toFixed(2)}\`)
  }
}`,
  check: "console.assert(lines.length === 3)",
  summary: 'console.log(lines.join("\\n"), money(largest))',
});

/** 200 steps: five strands that join now and then, and a setting that half of the steps read. */
export const LARGE = (() => {
  const strands = ["sales", "stock", "staff", "sites", "costs"];
  const steps: Record<string, string> = { config: "const config = { rate: 2 }" };
  for (let at = 0; at < 199; at++) {
    const round = Math.floor(at / 5);
    const [own, other] = [strands[at % 5], strands[(at + 1) % 5]];
    const rate = at % 2 ? "config.rate" : "1";
    let code = `const ${own}${round} = ${own}${round - 1}.map((n) => n + ${rate})`;
    if (round === 0) code = `const ${own}0 = [1, 2, config.rate]`;
    else if (at === 172) code = `const ${own}${round} = ${own}${round - 1}.mpa(String)`;
    else if (at % 7 === 0) code += `.concat(${other}${round - 1}.length)`;
    else if (at % 11 === 0) code = `${own}${round - 1}.push(0)\nconst ${own}${round} = ${own}${round - 1}`;
    steps[`${own}_${round}`] = code;
  }
  return programOf(steps);
})();
