export default {
  pay: {
    effect: "once",
    // One payment for a driver and a week, whichever step asks for it.
    key: ({ driver, week }) => `${driver}/${week}`,
    approval: ({ amount }) => amount > 1000,
    run: ({ driver, week, amount }) => {
      // A real tool would call a bank here. This line shows each time that it really runs.
      console.error(`[bank] paid ${amount} to ${driver}`);
      return `receipt ${driver}/${week}`;
    },
  },
};
