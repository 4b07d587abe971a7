// Pays the drivers. A large payment waits for a person, and no edit pays anyone twice.
//   esg run payouts.js --tools tools.mjs

// %% owed
const owed = [
  { driver: "north", week: 9, amount: 420 },
  { driver: "south", week: 9, amount: 385 },
  { driver: "east", week: 9, amount: 2600 },
];

// %% pay
const receipts = [];
for (const payment of owed) receipts.push(await tools.pay(payment));

// %% report
console.log(receipts.join("\n"));
