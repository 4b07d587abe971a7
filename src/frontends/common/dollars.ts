import { InvalidArgumentError } from "commander";

const MAX_DOLLARS = 100_000;

/** Parses the value of a budget flag. */
export function dollars(text: string): number {
  const amount = Number(text.trim().replace(/^\$/, ""));
  if (amount > 0 && amount <= MAX_DOLLARS) return amount;
  throw new InvalidArgumentError(`Give an amount in US dollars, above 0 and up to ${MAX_DOLLARS}, such as 0.50.`);
}
