import { InvalidArgumentError, Option } from "commander";
import { type ModelPrice, PRICE_FORMAT, parsePrice } from "../../llm/prices.ts";

/** The flag `--price` of the commands that ask a model. */
export function priceOption(): Option {
  const description = "the model's price in US dollars for a million tokens (default: from a bundled list)";
  return new Option("--price <in,out[,cached]>", description).argParser((text): ModelPrice => {
    const price = parsePrice(text);
    if (!price) throw new InvalidArgumentError(PRICE_FORMAT);
    return price;
  });
}
