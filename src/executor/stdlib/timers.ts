const timers: object = {
  setTimeout,
  clearTimeout,
  setInterval,
  clearInterval,
  setImmediate,
  clearImmediate,
  get promises(): object {
    return require("node:timers/promises");
  },
};

export default timers;
