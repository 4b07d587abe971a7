/** Opens GitBook's published OpenAPI document, beside parsing its JSON. */
import { readFileSync } from "node:fs";
import { toolsFromOpenApi } from "#dist/tools.js";
import { compare, ms, type Row, timed, times } from "./measure.ts";

export async function openApi(): Promise<Row[]> {
  const text = readFileSync(new URL(import.meta.resolve("@gitbook/api/spec/openapi.json")), "utf8");
  const operations = text.split('"operationId"').length - 1;
  const { time, wrong } = await compare(
    {
      parse: () => timed(() => JSON.parse(text) && operations),
      esg: () => timed(async () => Object.keys(await toolsFromOpenApi(text)).length),
    },
    () => operations,
  );
  const ratio = time.esg / time.parse;
  const work = `Opening an OpenAPI document of ${operations} operations`;
  const figures = `esg ${ms(time.esg)}, JSON.parse ${ms(time.parse)}`;
  return [{ work, figures, result: times(ratio), target: "under 10×", met: ratio < 10, wrong }];
}
