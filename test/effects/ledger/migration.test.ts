import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { folder } from "../../support/effects.ts";
import { checkUpgrade, RELEASED_STORE } from "../../support/released-store.ts";

test.each([
  { name: "as it is", edit: undefined },
  { name: "with every step edited at the same time", edit: (source) => `${source} // edited` },
])("a store of format 1 repeats none of its calls when its program runs $name", async ({ edit }) => {
  const store = join(folder(), "store.db");
  copyFileSync(RELEASED_STORE, store);
  await checkUpgrade(store, edit);
});
