export const fix = (..._: unknown[]): never => {
  throw new Error("pending");
};
