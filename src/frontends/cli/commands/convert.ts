import type { Command } from "commander";
import { addCommonOptions } from "../../common/options.ts";
import type { ConvertOptions } from "../convert.ts";

const EXAMPLES = `
A name that ends in .ipynb is a notebook. Any other is a program file.

Examples:
  esg convert steps.js steps.ipynb
  esg convert analysis.ipynb analysis.ts
  esg convert analysis.ipynb results.ipynb --run --allow-read data`;

export function register(program: Command): void {
  addCommonOptions(
    program
      .command("convert")
      .description("turn a program into a Jupyter notebook, or a notebook into a program")
      .argument("<from>")
      .argument("<to>")
      .option("--run", "bring the program up to date, and put its results in the notebook")
      .option("--overwrite", "replace <to> if it exists; a notebook keeps its metadata"),
    { omit: ["file"] },
  )
    .addHelpText("after", EXAMPLES)
    .action(async (from: string, to: string, flags: ConvertOptions) => {
      await (await import("../convert.ts")).convert(from, to, flags);
    });
}
